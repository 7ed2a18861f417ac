//! Small random graphs, judged by trying every set of edges as the loop, and running it with
//! tokens that have real, never-reused identities.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use statewalk::Verdict;

const FAIRNESS: [&str; 3] = ["", "fair", "strong fair"];

/// Node `n` holds `tokens[n]` tokens. One past the last node is beyond the bound.
struct Graph {
    tokens: Vec<usize>,
    /// An index into `FAIRNESS`, and how many tokens the operation takes.
    operations: Vec<(usize, usize)>,
    edges: Vec<Edge>,
    triggers: Vec<usize>,
    goals: Vec<usize>,
}

struct Edge {
    from: usize,
    to: usize,
    operation: usize,
    /// Places in the list of tokens.
    arguments: Vec<usize>,
    drops: Vec<usize>,
}

impl Graph {
    fn random(random: &mut Rng) -> Graph {
        let (nodes, most_tokens) = (random.usize(1..=5), random.usize(0..=3));
        let mut tokens: Vec<_> =
            (0..=nodes).map(|_| random.usize(most_tokens / 2..=most_tokens)).collect();
        tokens[0] = tokens[0].max(most_tokens.min(1));
        let operations: Vec<_> = (0..4)
            .map(|_| ([0, 1, 1, 2, 2][random.usize(..5)], random.usize(..=most_tokens.min(2))))
            .collect();
        let edges = (0..random.usize(2..=11)).filter_map(|index| {
            let (from, operation) = (index % nodes, random.usize(..operations.len()));
            let to = if random.u8(..12) == 0 { nodes } else { random.usize(..nodes) };
            let arguments = (0..operations[operation].1)
                .map(|_| random.choice(0..tokens[from]))
                .collect::<Option<_>>()?;
            let mut places: Vec<_> = (0..tokens[from]).collect();
            random.shuffle(&mut places);
            let count =
                tokens[from].saturating_sub(tokens[to]).max(usize::from(random.u8(..3) == 0));
            let mut drops: Vec<_> = places.into_iter().take(count).collect();
            drops.sort_by(|a, b| b.cmp(a));
            Some(Edge { from, to, operation, arguments, drops })
        });
        let edges = edges.collect();
        let triggers = (0..nodes).filter(|_| random.bool()).collect();
        let goals = (0..nodes).filter(|_| random.u8(..3) == 0).collect();
        Graph { tokens, operations, edges, triggers, goals }
    }

    fn beyond(&self) -> usize {
        self.tokens.len() - 1
    }

    fn contract(&self) -> String {
        let fill = |node: usize| {
            format!("for _ in ids.len()..{} {{ ids.push(Id.fresh()) }}", self.tokens[node])
        };
        let (triggers, goals) = (&self.triggers, &self.goals);
        let mut text = format!(
            "const P: list<int> = {triggers:?}\nconst Q: list<int> = {goals:?}
            liveness L {{ at in P leads_to at in Q }}
            token Id = 0\nstate at: int = 0\nstate ids: list<Id> = []
            init {{ {} }}\nbound {{ at < {} }}\n",
            fill(0),
            self.beyond(),
        );
        for (operation, &(fairness, arity)) in self.operations.iter().enumerate() {
            let parameters: Vec<_> = (0..arity).map(|n| format!("p{n} in ids")).collect();
            writeln!(
                text,
                "{} operation Op{operation}({}) {{ either {{",
                FAIRNESS[fairness],
                parameters.join(", ")
            )
            .unwrap();
            for (index, edge) in
                self.edges.iter().enumerate().filter(|(_, e)| e.operation == operation)
            {
                writeln!(text, "require at == {}\nat = {}", edge.from, edge.to).unwrap();
                text.extend(
                    edge.arguments
                        .iter()
                        .enumerate()
                        .map(|(n, place)| format!("require p{n} == ids[{place}]\n")),
                );
                text.extend(edge.drops.iter().map(|place| format!("ids.remove_at({place})\n")));
                writeln!(text, "{}\nrespond e{index}\n}} or {{", fill(edge.to)).unwrap();
            }
            text += "require at < 0\nrespond never } or { require at < 0\nrespond never } }\n";
        }
        text
    }

    /// The nodes that `start` reaches by the edges that `allows`.
    fn reach(
        &self,
        start: impl IntoIterator<Item = usize>,
        allows: impl Fn(usize, &Edge) -> bool,
    ) -> BTreeSet<usize> {
        let mut nodes = BTreeSet::from_iter(start);
        for _ in 0..self.beyond() {
            for (index, edge) in self.edges.iter().enumerate() {
                if nodes.contains(&edge.from) && edge.to != self.beyond() && allows(index, edge) {
                    nodes.insert(edge.to);
                }
            }
        }
        nodes
    }

    /// Whether it is fair to go round `walk` for ever, or to idle at `start` if that is empty.
    fn is_fair(&self, start: usize, walk: &[usize]) -> bool {
        let (mut ids, mut issued): (Vec<usize>, _) = ((0..self.tokens[start]).collect(), 10);
        let call = |edge: &Edge, ids: &[usize]| {
            (edge.operation, edge.arguments.iter().map(|&p| ids[p]).collect::<Vec<_>>())
        };
        let possible = |node: usize, ids: &[usize]| -> BTreeSet<_> {
            self.edges
                .iter()
                .filter(|e| e.from == node && e.to != node)
                .map(|e| call(e, ids))
                .collect()
        };
        // Only what is older than the last few turns, and still there after them, lasts for ever.
        let (mut offers, mut taken, mut old) = (Vec::new(), BTreeSet::new(), Vec::new());
        for turn in 0..12 {
            if turn == 6 {
                (offers, taken, old) = (vec![possible(start, &ids)], BTreeSet::new(), ids.clone());
            }
            for edge in walk.iter().map(|&index| &self.edges[index]) {
                taken.extend((edge.from != edge.to).then(|| call(edge, &ids)));
                edge.drops.iter().for_each(|&place| _ = ids.remove(place));
                while ids.len() < self.tokens[edge.to] {
                    issued += 1;
                    ids.push(issued);
                }
                offers.push(possible(edge.to, &ids));
            }
        }
        offers.iter().flatten().all(|call| {
            let lasts = call.1.iter().all(|id| old.contains(id) && ids.contains(id));
            let is_owed = [false, offers.iter().all(|offer| offer.contains(call)), true];
            !lasts || !is_owed[self.operations[call.0].0] || taken.contains(call)
        })
    }

    /// A closed walk from `start` that takes just the edges in `set`, if there is one.
    fn tour(&self, start: usize, set: u32) -> Option<Vec<usize>> {
        let chosen: Vec<_> = (0..self.edges.len()).filter(|index| set >> index & 1 == 1).collect();
        let reach = |node| self.reach([node], |index, _| chosen.contains(&index));
        let is_on_loop = |e: &Edge| {
            reach(start).contains(&e.from) && e.to != self.beyond() && reach(e.to).contains(&start)
        };
        if !chosen.iter().all(|&index| is_on_loop(&self.edges[index])) {
            return None;
        }
        let (mut walk, mut at, mut random) = (Vec::new(), start, Rng::with_seed(0));
        while at != start || chosen.iter().any(|index| !walk.contains(index)) {
            let options: Vec<_> =
                chosen.iter().filter(|&&index| self.edges[index].from == at).collect();
            walk.push(*random.choice(options).unwrap());
            at = self.edges[*walk.last().unwrap()].to;
        }
        Some(walk)
    }

    fn verdict(&self) -> Verdict {
        let is_unmet = |node: &usize| !self.goals.contains(node);
        let triggered = self
            .reach([0], |_, _| true)
            .into_iter()
            .filter(|n| self.triggers.contains(n) && is_unmet(n));
        let owing = self.reach(triggered, |_, edge| is_unmet(&edge.to));
        let inside = self
            .edges
            .iter()
            .enumerate()
            .filter(|(_, e)| owing.contains(&e.from) && owing.contains(&e.to));
        let inside: u32 = inside.map(|(index, _)| 1 << index).sum();
        let can_idle = owing.iter().any(|&node| self.is_fair(node, &[]));
        let mut sets = (1..=inside).filter(|set| set & !inside == 0);
        let is_fair_loop = |set: u32| {
            let start = self.edges[set.trailing_zeros() as usize].from;
            self.tour(start, set).is_some_and(|walk| self.is_fair(start, &walk))
        };
        if can_idle || sets.any(is_fair_loop) {
            Verdict::Violated
        } else if self
            .edges
            .iter()
            .any(|edge| owing.contains(&edge.from) && edge.to == self.beyond())
        {
            Verdict::Inconclusive
        } else {
            Verdict::Holds
        }
    }
}

#[test]
fn verdicts_agree_with_brute_force_and_counterexamples_are_fair() {
    let cases = std::env::var("PROPTEST_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let (mut verdicts, mut renumbering_loops) = (BTreeSet::new(), 0);
    for seed in 0..cases {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let source = graph.contract();
        let result = crate::judge(&source);
        assert_eq!(result.verdict, graph.verdict(), "seed {seed}\n{source}");
        verdicts.insert(result.verdict);

        let Some(witness) = result.witness else { continue };
        let number = |step: &statewalk::check::WitnessStep| {
            step.outcome.as_ref().unwrap()[1..].parse().unwrap()
        };
        let steps: Vec<usize> = witness.steps.iter().map(number).collect();
        let nodes: Vec<_> =
            [0].into_iter().chain(steps.iter().map(|&index| graph.edges[index].to)).collect();
        let from = witness.loop_from.unwrap();
        let owed =
            nodes.iter().rposition(|node| graph.goals.contains(node)).map_or(0, |last| last + 1);
        let is_path =
            steps.iter().zip(&nodes).all(|(&index, &node)| graph.edges[index].from == node);
        assert!(is_path && nodes[from] == nodes[steps.len()], "seed {seed}\n{source}");
        assert!(
            nodes[owed..=from].iter().any(|node| graph.triggers.contains(node)),
            "seed {seed}\n{source}"
        );
        assert!(graph.is_fair(nodes[from], &steps[from..]), "seed {seed}\n{source}");
        renumbering_loops +=
            usize::from(steps[from..].iter().any(|&index| !graph.edges[index].drops.is_empty()));
    }
    assert_eq!(verdicts.len(), 3);
    assert!(renumbering_loops > 30, "{renumbering_loops}");
}
