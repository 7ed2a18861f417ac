//! The cheapest moves to repeat so that a set of moves forms a tour: the directed postman problem
//! (Edmonds and Johnson, 1973), as a min-cost flow in which a reset is a free move to the root.
//!
//! The primal-dual method alternates Dijkstra's search with a maximum flow over the arcs of zero
//! reduced cost. Its potentials are feasible throughout, so when a large network runs out of work
//! they still give a lower bound; what is left is then routed through resets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::network::{Move, Network, Node, ROOT};
use crate::limits::Limits;

/// Arc visits that any network may spend, which is enough to solve all but large ones exactly.
const BASE_WORK: u64 = 30_000_000;
/// Further visits for each arc, which keeps large networks linear.
const WORK_PER_ARC: u64 = 16;

/// What must be added to the required moves for each node to be left as often as it is entered.
pub(super) struct Balance {
    /// How many more times to make each move.
    pub repeats: Vec<u32>,
    /// How many times to reset at each node.
    pub resets: Vec<u32>,
    /// No balance has fewer repeats in all than this.
    pub least_repeats: u64,
}

/// Balances the `required` moves.
pub(super) fn balance(network: &Network, required: &[Move], limits: &Limits) -> Balance {
    let work = BASE_WORK + WORK_PER_ARC * network.move_count() as u64;
    balance_within(network, required, work, limits)
}

fn balance_within(network: &Network, required: &[Move], max_work: u64, limits: &Limits) -> Balance {
    let mut surplus = vec![0_i64; network.node_count()];
    for &step in required {
        surplus[network.to(step)] += 1;
        surplus[network.from(step)] -= 1;
    }
    let mut flow = Flow::new(network, surplus.clone(), max_work);
    let mut least_repeats = 0;
    while flow.has_work() && limits.expired().is_none() && flow.surplus.iter().any(|&left| left > 0)
    {
        flow.raise_potentials();
        let dual = surplus.iter().zip(&flow.potential).map(|(surplus, price)| -surplus * price);
        least_repeats = dual.sum::<i64>().max(least_repeats);
        flow.saturate();
    }

    let Flow { amount: mut repeats, mut surplus, .. } = flow;
    let mut resets = repeats.split_off(network.move_count());
    for &node in network.nodes() {
        resets[node] += surplus[node].max(0) as u32;
        surplus[node] = surplus[node].min(0);
    }
    for &node in network.nodes().iter().rev() {
        if let Some(step) = network.arrival(node) {
            repeats[step] += -surplus[node] as u32;
            surplus[network.from(step)] += surplus[node];
        }
    }
    resets[ROOT] = 0;
    Balance { repeats, resets, least_repeats: least_repeats as u64 }
}

/// A way to change the flow on one link: a move, or after all moves, a node's reset.
#[derive(Clone, Copy)]
struct Arc {
    to: Node,
    link: u32,
    /// Whether this takes flow back, so that it can carry only what the link does.
    undoes: bool,
}

struct Flow<'n> {
    network: &'n Network,
    amount: Vec<u32>,
    surplus: Vec<i64>,
    potential: Vec<i64>,
    /// For each node, the arcs that undo links into it which have ever carried flow.
    undoing: Vec<Vec<Arc>>,
    has_undoing: Vec<bool>,
    work_left: i64,
}

impl<'n> Flow<'n> {
    fn new(network: &'n Network, surplus: Vec<i64>, max_work: u64) -> Self {
        let (nodes, links) = (network.node_count(), network.move_count() + network.node_count());
        Flow {
            network,
            amount: vec![0; links],
            surplus,
            potential: vec![0; nodes],
            undoing: vec![Vec::new(); nodes],
            has_undoing: vec![false; links],
            work_left: max_work as i64,
        }
    }

    fn has_work(&self) -> bool {
        self.work_left > 0
    }

    /// Calls `visit` with each arc out of `node` that has room, and its reduced cost.
    fn each_arc(&self, node: Node, mut visit: impl FnMut(Arc, i64)) -> i64 {
        let moves = self.network.move_count() as u32;
        let mut offer = |arc: Arc, cost: i64| {
            if arc.to != node {
                visit(arc, cost + self.potential[node] - self.potential[arc.to]);
            }
        };
        for step in self.network.moves(node) {
            offer(Arc { to: self.network.to(step), link: step.0, undoes: false }, 1);
        }
        offer(Arc { to: ROOT, link: moves + node.0, undoes: false }, 0);
        for &arc in self.undoing[node].iter().filter(|&&arc| self.room(arc) > 0) {
            offer(arc, -i64::from(arc.link < moves));
        }
        (self.network.moves(node).len() + self.undoing[node].len() + 1) as i64
    }

    fn room(&self, arc: Arc) -> i64 {
        if arc.undoes { self.amount[arc.link as usize].into() } else { i64::MAX }
    }

    fn sources(&self) -> Vec<Node> {
        self.network.nodes().iter().copied().filter(|&node| self.surplus[node] > 0).collect()
    }

    /// Adds each node's distance from the nearest surplus to its potential.
    fn raise_potentials(&mut self) {
        let mut distance = vec![i64::MAX; self.surplus.len()];
        let mut heap = BinaryHeap::new();
        for node in self.sources() {
            distance[node] = 0;
            heap.push(Reverse((0, node)));
        }
        while let Some(Reverse((reached, node))) = heap.pop() {
            if reached == distance[node] {
                self.work_left -= self.each_arc(node, |arc, cost| {
                    if reached + cost < distance[arc.to] {
                        distance[arc.to] = reached + cost;
                        heap.push(Reverse((reached + cost, arc.to)));
                    }
                });
            }
        }
        self.network.nodes().iter().for_each(|&node| self.potential[node] += distance[node]);
    }

    /// Sends as much as can go at zero reduced cost, by Dinic's blocking flows.
    fn saturate(&mut self) {
        while self.has_work() {
            let sources = self.sources();
            let mut layers = self.layers(&sources);
            let sent: i64 = sources.into_iter().map(|node| self.drain(node, &mut layers)).sum();
            if sent == 0 {
                break;
            }
        }
    }

    fn layers(&mut self, sources: &[Node]) -> Layers {
        let mut level = vec![u32::MAX; self.surplus.len()];
        let mut layers = Layers { arcs: Vec::new(), untried: vec![0..0; level.len()] };
        let mut queue = sources.to_vec();
        sources.iter().for_each(|&node| level[node] = 0);
        let mut next = 0;
        while let Some(&node) = queue.get(next) {
            next += 1;
            let start = layers.arcs.len() as u32;
            self.work_left -= self.each_arc(node, |arc, cost| {
                if cost == 0 && level[arc.to] > level[node] {
                    layers.arcs.push(arc);
                    if level[arc.to] == u32::MAX {
                        level[arc.to] = level[node] + 1;
                        queue.push(arc.to);
                    }
                }
            });
            layers.untried[node] = start..layers.arcs.len() as u32;
        }
        layers
    }

    /// Sends the surplus of `source` down the layers, and returns how much went.
    fn drain(&mut self, source: Node, layers: &mut Layers) -> i64 {
        let before = self.surplus[source];
        let mut path: Vec<Arc> = Vec::new();
        while self.surplus[source] > 0 && self.has_work() {
            let node = path.last().map_or(source, |arc| arc.to);
            if self.surplus[node] < 0 {
                self.send(source, &path);
                path.clear();
            } else if let Some(index) = layers.untried[node].clone().next() {
                let arc = layers.arcs[index as usize];
                let leads_on = self.surplus[arc.to] < 0 || !layers.untried[arc.to].is_empty();
                if leads_on && self.room(arc) > 0 {
                    path.push(arc);
                } else {
                    layers.untried[node].start += 1;
                }
            } else if path.pop().is_none() {
                break;
            }
        }
        before - self.surplus[source]
    }

    fn send(&mut self, source: Node, path: &[Arc]) {
        let sink = path[path.len() - 1].to;
        let wanted = self.surplus[source].min(-self.surplus[sink]);
        let sent = path.iter().map(|&arc| self.room(arc)).fold(wanted, i64::min);
        self.surplus[source] -= sent;
        self.surplus[sink] += sent;
        self.work_left -= path.len() as i64;
        let mut from = source;
        for &arc in path {
            let link = arc.link as usize;
            if arc.undoes {
                self.amount[link] -= sent as u32;
            } else {
                self.amount[link] += sent as u32;
                if !std::mem::replace(&mut self.has_undoing[link], true) {
                    self.undoing[arc.to].push(Arc { to: from, link: arc.link, undoes: true });
                }
            }
            from = arc.to;
        }
    }
}

/// The arcs of zero reduced cost that lead away from the sources.
struct Layers {
    arcs: Vec<Arc>,
    untried: Vec<std::ops::Range<u32>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_network(seed: u64) -> Network {
        let mut random = fastrand::Rng::with_seed(seed);
        let nodes = random.u32(2..7);
        let mut moves: Vec<_> = (1..nodes).map(|to| (random.u32(..to), to)).collect();
        moves.extend((0..random.u32(..7)).map(|_| (random.u32(..nodes), random.u32(..nodes))));
        moves.sort();
        Network::new(nodes as usize, moves.into_iter().map(|(from, to)| (Node(from), Node(to))))
    }

    /// The fewest calls that make every move, by a search over (node, moves made).
    fn shortest_tour(network: &Network) -> u64 {
        let mut seen = std::collections::HashSet::new();
        let mut level = vec![(ROOT, 0_u32)];
        for calls in 0.. {
            if level.iter().any(|(_, made)| made.count_ones() as usize == network.move_count()) {
                return calls;
            }
            let next = level.iter().flat_map(|&(node, made)| {
                let moves = network.moves(node).chain(network.moves(ROOT));
                moves.map(move |step| (network.to(step), made | 1 << step.0))
            });
            level = next.filter(|place| seen.insert(*place)).collect();
        }
        unreachable!()
    }

    #[test]
    fn the_balance_is_the_shortest_tour_and_a_hurried_one_brackets_it() {
        for seed in 0..300 {
            let network = random_network(seed);
            let all: Vec<Move> = network.moves_within(usize::MAX).collect();
            let best = shortest_tour(&network) - all.len() as u64;
            let total = |found: &Balance| found.repeats.iter().map(|&n| u64::from(n)).sum::<u64>();
            let exact = balance(&network, &all, &Limits::default());
            assert_eq!((total(&exact), exact.least_repeats), (best, best), "seed {seed}");
            let hurried = balance_within(&network, &all, seed % 60, &Limits::default());
            assert!((hurried.least_repeats..=total(&hurried)).contains(&best), "seed {seed}");
        }
    }
}
