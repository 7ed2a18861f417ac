//! A short counterexample: a path, then a fair loop.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::components::Searcher;
use super::facts::Facts;
use super::fairness::{Duties, Tally, moves};
use crate::graph::{Edge, Path, StateId, Topology};
use crate::limits::Limits;
use crate::model::{Call, Fairness, Labels, Model};
use crate::value::Json;

/// Why a counterexample to `P leads_to Q` is one.
#[derive(Clone, Debug)]
pub struct Lasso {
    /// The property's arguments, as an object.
    pub arguments: Json,
    /// P is true after this many steps, and Q is false from then on.
    pub owed_from: usize,
    /// The calls that could change a state of the loop, and why the run is fair to each.
    pub possible: Vec<PossibleStep>,
}

/// A call that could change some state of a loop.
#[derive(Clone, Debug)]
pub struct PossibleStep {
    /// The call, with its tokens labelled as in the counterexample.
    pub call: Call,
    /// Why the loop is fair to it.
    pub excuse: Excuse,
}

/// Why a loop is fair to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// The loop makes the call.
    Taken,
    /// The call is weakly fair, and not possible all the way round.
    Starved,
    /// The call is fair, but names a token that the loop replaces.
    Outlived,
    /// The call is not fair.
    Unfair,
}

/// A counterexample in a graph.
pub(super) struct Run {
    pub path: Path,
    pub loop_from: usize,
    owed_from: usize,
}

impl Run {
    /// The shortest way to a `fair` state that owes Q all along from a trigger, then a loop.
    pub fn find(graph: &Topology, duties: &Duties, facts: &[Facts], fair: &FixedBitSet) -> Run {
        let (trigger, stem) = nearest_fair(graph, facts, fair);
        let mut path = graph.path_to(trigger);
        let owed_from = path.edges.len();
        path.edges.extend(stem);
        let loop_from = path.edges.len();
        path.edges.extend(fair_loop(graph, duties, fair, path.end()));
        Run { path, loop_from, owed_from }
    }

    pub fn explain<M: Model>(
        &self,
        model: &M,
        graph: &Topology,
        duties: &Duties,
        arguments: &Json,
    ) -> Lasso {
        let (stem, round) = self.path.edges.split_at(self.loop_from);
        let entry = self.path.end();
        let mut tally = Tally::new(graph, duties);
        score(&mut tally, entry, round);
        let mut labels = Labels::default();
        stem.iter().for_each(|edge| labels.advance(&graph.label(edge.label).renaming));

        let mut excuses = std::collections::BTreeMap::new();
        for (state, taken) in visits(entry, round) {
            for id in moves(graph, state) {
                let call = &graph.label(id).call;
                let excuse = match model.signature().operation(call.operation).fairness {
                    _ if taken
                        .is_some_and(|e| e.to != state && graph.label(e.label).call == *call) =>
                    {
                        Excuse::Taken
                    }
                    Fairness::Unfair => Excuse::Unfair,
                    _ if tally.outlives(id) => Excuse::Outlived,
                    _ => Excuse::Starved,
                };
                let known = excuses
                    .entry(Call { request: labels.request(model, call), ..*call })
                    .or_insert(excuse);
                *known = excuse.min(*known);
            }
            taken.inspect(|edge| labels.advance(&graph.label(edge.label).renaming));
        }
        let possible = excuses.into_iter().map(|(call, excuse)| PossibleStep { call, excuse });
        Lasso {
            arguments: arguments.clone(),
            owed_from: self.owed_from,
            possible: possible.collect(),
        }
    }
}

/// Searches breadth first, with each trigger joining in at its own depth.
fn nearest_fair(graph: &Topology, facts: &[Facts], fair: &FixedBitSet) -> (StateId, Vec<Edge>) {
    let owes = |state: StateId| !facts[state.index()].meets_goal();
    let mut triggers =
        graph.states().filter(|&id| facts[id.index()].triggers() && owes(id)).peekable();
    let (mut arrivals, mut level) = (Arrivals::default(), Vec::new());
    for depth in 0.. {
        while let Some(trigger) = triggers.next_if(|&id| graph.depth(id) <= depth) {
            level.extend(arrivals.add(trigger, None));
        }
        if let Some(&entry) = level.iter().find(|state| fair.contains(state.index())) {
            return arrivals.way_to(entry);
        }
        for state in std::mem::take(&mut level) {
            let edges = graph.edges(state).iter().filter(|edge| owes(edge.to));
            level.extend(edges.filter_map(|&edge| arrivals.add(edge.to, Some((state, edge)))));
        }
    }
    unreachable!("every fair state was reached from a trigger")
}

/// Walks to the nearest step that makes the walk fairer, and home once it is fair, until it is both.
/// No step makes the walk neglect again a call that it has stopped neglecting, so this ends.
fn fair_loop(graph: &Topology, duties: &Duties, fair: &FixedBitSet, entry: StateId) -> Vec<Edge> {
    let (mut home, unlimited) = (
        FixedBitSet::with_capacity(fair.len()),
        Limits { max_memory: u64::MAX, ..Limits::default() },
    );
    _ = Searcher::new(graph, &unlimited).components(fair.clone(), |component| {
        if component.states.contains(&entry) {
            home.extend(component.states.iter().map(|state| state.index()));
        }
    });
    let (mut tally, mut walk) = (Tally::new(graph, duties), Vec::<Edge>::new());
    loop {
        score(&mut tally, entry, &walk);
        let here = walk.last().map_or(entry, |edge| edge.to);
        walk.extend(match tally.neglected().next() {
            Some(_) => way_within(graph, &home, here, |from, edge| tally.is_helped_by(from, edge)),
            None if here != entry => way_within(graph, &home, here, |_, edge| edge.to == entry),
            None => return walk,
        });
    }
}

/// Each state of a walk, with the step that the walk takes from it.
fn visits(start: StateId, walk: &[Edge]) -> impl Iterator<Item = (StateId, Option<&Edge>)> {
    let states = std::iter::once(start).chain(walk.iter().map(|edge| edge.to));
    // A loop's last state is its first.
    let count = walk.len() + usize::from(walk.last().is_none_or(|edge| edge.to != start));
    states.take(count).enumerate().map(|(index, state)| (state, walk.get(index)))
}

fn score(tally: &mut Tally, start: StateId, walk: &[Edge]) {
    tally.clear();
    visits(start, walk).for_each(|(state, taken)| tally.visit(state, |edge| Some(edge) == taken));
}

/// The shortest walk inside `home` that ends in a wanted step.
fn way_within(
    graph: &Topology,
    home: &FixedBitSet,
    start: StateId,
    is_wanted: impl Fn(StateId, &Edge) -> bool,
) -> Vec<Edge> {
    let mut arrivals = Arrivals::default();
    let mut queue = VecDeque::from_iter(arrivals.add(start, None));
    while let Some(state) = queue.pop_front() {
        for &edge in graph.edges(state).iter().filter(|edge| home.contains(edge.to.index())) {
            if is_wanted(state, &edge) {
                return [arrivals.way_to(state).1, vec![edge]].concat();
            }
            queue.extend(arrivals.add(edge.to, Some((state, edge))));
        }
    }
    unreachable!("a fair component is connected, and has a step for each call that it offers")
}

/// How a search first reached each state.
#[derive(Default)]
struct Arrivals(HashMap<StateId, Option<(StateId, Edge)>>);

impl Arrivals {
    /// Gives the state back if it is new.
    fn add(&mut self, state: StateId, by: Option<(StateId, Edge)>) -> Option<StateId> {
        let Entry::Vacant(place) = self.0.entry(state) else { return None };
        place.insert(by);
        Some(state)
    }

    /// Where the way to `state` began, and its steps.
    fn way_to(&self, mut state: StateId) -> (StateId, Vec<Edge>) {
        let mut edges = Vec::new();
        while let Some((from, edge)) = self.0[&state] {
            edges.push(edge);
            state = from;
        }
        edges.reverse();
        (state, edges)
    }
}
