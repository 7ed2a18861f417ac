//! The parallel engine, with its packed rows and memo, against a plain queue over `Model::step`.

use std::collections::{BTreeSet, HashMap};

use statewalk::check::{Kind, check, check_graph};
use statewalk::explore::{Extent, Options};
use statewalk::graph::StateGraph;
use statewalk::lang::State;
use statewalk::model::{Call, Fault, FaultKind, Predicate, PropertyKind};
use statewalk::value::Text;
use statewalk::{Contract, Model, Verdict};

use crate::{contract, generator, with_threads};

/// A step's call, outcome and target; a cut step has no target.
type Step = (Call, Text, Option<usize>);

#[derive(Default)]
struct Queue {
    states: Vec<State>,
    depths: Vec<u32>,
    steps: Vec<Vec<Step>>,
    /// The length of the shortest path that decides each property.
    decided: HashMap<String, usize>,
    fault_lines: BTreeSet<u32>,
}

impl Queue {
    /// None if there are more than `most` states.
    fn explore(model: &Contract, depth: Option<u32>, most: usize) -> Option<Queue> {
        let mut queue = Queue { states: model.initial().ok()?, ..Queue::default() };
        let mut ids: HashMap<_, _> = queue.states.iter().cloned().zip(0..).collect();
        for state in queue.states.clone() {
            queue.depths.push(0);
            queue.test_properties(model, &state, 0, false);
        }
        while let Some(source) = queue.states.get(queue.steps.len()).cloned() {
            let next_depth = queue.depths[queue.steps.len()] + 1;
            let mut steps = Vec::new();
            for (call, outcome, target) in queue.successors(model, &source, next_depth - 1) {
                if !ids.contains_key(&target) {
                    let is_cut = queue.note(model.test(&target, Predicate::Bound)) != Some(true)
                        || depth.is_some_and(|depth| next_depth > depth);
                    queue.test_properties(model, &target, next_depth, is_cut);
                    if !is_cut {
                        ids.insert(target.clone(), queue.states.len());
                        queue.states.push(target.clone());
                        queue.depths.push(next_depth);
                    }
                }
                steps.push((call, outcome, ids.get(&target).copied()));
            }
            queue.steps.push(steps);
            (queue.states.len() <= most).then_some(())?;
        }
        Some(queue)
    }

    fn successors(
        &mut self,
        model: &Contract,
        source: &State,
        depth: u32,
    ) -> Vec<(Call, Text, State)> {
        let (mut successors, mut has_failed) = (Vec::new(), false);
        for (operation, _) in model.signature().each_operation() {
            let calls = self.note(model.calls(source, operation));
            has_failed |= calls.is_none();
            for call in calls.unwrap_or_default() {
                for branch in model.step(source, &call, None) {
                    has_failed |= branch.as_ref().is_err_and(|f| f.kind != FaultKind::Assumption);
                    let Some(branch) = self.note(branch) else { continue };
                    let step =
                        (call.clone(), branch.outcome, branch.next.unwrap_or(source.clone()));
                    if !successors.contains(&step) {
                        successors.push(step);
                    }
                }
            }
        }
        if successors.is_empty()
            && !has_failed
            && self.note(model.test(source, Predicate::Terminal)) == Some(false)
        {
            self.decided.entry("deadlock".into()).or_insert(depth as usize);
        }
        successors
    }

    fn test_properties(&mut self, model: &Contract, state: &State, depth: u32, is_cut: bool) {
        for (index, property) in model.signature().properties.iter().enumerate() {
            let deciding = match property.kind {
                PropertyKind::Invariant => false,
                PropertyKind::Reachable if !is_cut => true,
                _ => continue,
            };
            if model.test(state, Predicate::Property(index)) == Ok(deciding) {
                self.decided.entry(property.name.to_string()).or_insert(depth as usize);
            }
        }
    }

    fn note<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        let fault = result.as_ref().err().filter(|fault| fault.kind != FaultKind::Assumption);
        self.fault_lines.extend(fault.and_then(|fault| Some(fault.place.as_ref()?.line)));
        result.ok()
    }
}

/// Whether the contract was small enough to compare.
pub fn agrees(
    model: &Contract,
    depth: Option<u32>,
    most: usize,
    threads: usize,
    name: &str,
) -> bool {
    let Some(queue) = Queue::explore(model, depth, most) else { return false };
    let options = Options { depth, keep_going: true, ..Options::default() };
    let (graph, lean) =
        with_threads(threads, || (StateGraph::build(model, &options), check(model, &options)));
    assert_eq!(graph.state_count(), queue.states.len(), "{name}");
    for (id, (state, steps)) in graph.states().zip(queue.states.iter().zip(&queue.steps)) {
        assert_eq!((&graph.state(id), graph.find(state)), (state, Some(id)), "{name}");
        assert_eq!(graph.depth(id), queue.depths[id.index()], "{name}");
        let edges = graph.edges(id).iter().map(|edge| (edge.label, Some(edge.to.index())));
        let found =
            edges.chain(graph.cuts(id).iter().map(|&label| (label, None))).map(|(label, to)| {
                (graph.label(label).call.clone(), graph.label(label).outcome.clone(), to)
            });
        let (kept, cut): (Vec<_>, Vec<_>) =
            steps.iter().cloned().partition(|step| step.2.is_some());
        assert_eq!(found.collect::<Vec<_>>(), [kept, cut].concat(), "{name}");
    }
    let is_bounded = queue.steps.iter().flatten().any(|step| step.2.is_none());
    let full = check_graph(model, &graph, &options);
    assert_eq!(format!("{lean:?}"), format!("{full:?}"), "{name}");
    assert_eq!(lean.transitions as usize, graph.transition_count(), "{name}");
    assert_eq!(lean.extent, if is_bounded { Extent::Bounded } else { Extent::Complete }, "{name}");
    for property in &lean.properties {
        if matches!(property.kind, Kind::Invariant | Kind::Reachable | Kind::Deadlock) {
            let length = property.witness.as_ref().map(|witness| witness.steps.len());
            assert_eq!(length, queue.decided.get(&property.name).copied(), "{name}");
        }
    }
    let faults =
        lean.properties.iter().filter_map(|p| Some(p.fault.as_ref()?.place.as_ref()?.line));
    assert!(queue.fault_lines.is_subset(&faults.collect()), "{name}");
    assert!(queue.fault_lines.is_empty() || lean.verdict() == Verdict::Violated, "{name}");
    true
}

#[test]
fn generated_contracts() {
    let seeds = std::env::var("SEEDS").map_or(90, |seeds| seeds.parse().unwrap());
    let compared = (0..seeds).filter(|&seed| {
        let source = generator::contract(seed);
        let (depth, threads) =
            ([None, Some(2), Some(4)][seed as usize % 3], [1, 2, 8][seed as usize / 3 % 3]);
        agrees(&contract(&source), depth, 300, threads, &format!("seed {seed}:\n{source}"))
    });
    assert!(compared.count() as u64 > seeds / 2);
}

#[test]
fn bundled_models() {
    for entry in std::fs::read_dir("models").unwrap() {
        let path = entry.unwrap().path();
        let model = Contract::load(&path, &[]).unwrap();
        let mut depths = [None, Some(8), Some(4), Some(2)].into_iter();
        assert!(depths.any(|depth| agrees(&model, depth, 500, 3, &path.to_string_lossy())));
    }
}
