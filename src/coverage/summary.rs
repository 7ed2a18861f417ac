//! Coverage as numbers, a table of outcomes, and a list of gaps.

use std::sync::Arc;

use serde::Serialize;

use super::{Coverage, FaultScore, OutcomeId, Reach, Spot};
use crate::graph::{Covered, Extent, Path, StateId};
use crate::trace::Step;
use crate::value::{Json, Text};

/// The gaps of each kind that [`Coverage::summary`] lists.
const GAPS_PER_KIND: usize = 1000;
/// The steps that are spelled out for each gap allowed, on average. Deep graphs have long ways.
const STEPS_PER_GAP: usize = 50;

/// A snapshot of a [`Coverage`], which is also its JSON form.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The contract's name.
    pub contract: Text,
    /// How much of the state space the totals stand for.
    pub extent: Extent,
    /// The scenarios and traces added.
    pub scenarios: u64,
    /// Their calls.
    pub calls: u64,
    /// The graph's states.
    pub states: Count,
    /// The graph's transitions.
    pub transitions: Count,
    /// The outcomes that can be reached.
    pub outcomes: Count,
    /// Each operation and action, in the order declared.
    pub operations: Vec<OperationSummary>,
    /// What is not covered: outcomes, states, then transitions, each with the missed ones first
    /// and then the nearest first.
    pub gaps: Vec<Gap>,
    /// How many more gaps there are.
    pub gaps_left_out: u64,
    /// The score against planted faults, if any were planted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faults: Option<FaultScore>,
    #[serde(skip)]
    states_reached: Arc<[Reach]>,
    #[serde(skip)]
    transitions_reached: Arc<[Reach]>,
}

impl Covered for Summary {
    fn covers_state(&self, id: StateId) -> bool {
        self.states_reached[id.index()] == Reach::Covered
    }

    fn covers_transition(&self, index: usize) -> bool {
        self.transitions_reached[index] == Reach::Covered
    }
}

/// How much of something is covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    /// How many are sure to be covered.
    pub covered: u64,
    /// How many more may be, depending on the branches that the system takes.
    #[serde(skip_serializing_if = "is_zero")]
    pub possible: u64,
    /// How many there are.
    pub total: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Count {
    /// The share that is sure to be covered, from 0 to 100. All of nothing is covered.
    pub fn percent(&self) -> f64 {
        if self.total == 0 { 100.0 } else { 100.0 * self.covered as f64 / self.total as f64 }
    }

    fn add(&mut self, reach: Reach) {
        self.covered += u64::from(reach == Reach::Covered);
        self.possible += u64::from(reach == Reach::Possible);
        self.total += 1;
    }
}

/// The coverage of one operation or action.
#[derive(Clone, Debug, Serialize)]
pub struct OperationSummary {
    /// Its name.
    pub name: Text,
    /// Whether it is an action.
    #[serde(rename = "action")]
    pub is_action: bool,
    /// Its outcomes.
    pub outcomes: Vec<OutcomeSummary>,
}

/// The coverage of one outcome.
#[derive(Clone, Debug, Serialize)]
pub struct OutcomeSummary {
    /// Its name.
    pub name: Text,
    /// Whether it is covered, and if not, whether it can be.
    pub status: Status,
    /// The transitions that have it.
    pub transitions: Count,
}

/// Whether something is covered, and if not, whether it can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Every run covers it.
    Covered,
    /// Some runs do.
    Possible,
    /// It is in the graph, and no run covers it.
    Missed,
    /// An outcome that is not in the graph, but may lie beyond what was explored.
    OutOfBounds,
    /// An outcome that no call in the domains has, in any state.
    Unreachable,
}

impl From<Reach> for Status {
    fn from(reach: Reach) -> Status {
        match reach {
            Reach::Covered => Status::Covered,
            Reach::Possible => Status::Possible,
            Reach::Missed => Status::Missed,
        }
    }
}

/// Something in the graph that is not sure to be covered.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// What sort of thing it is.
    pub kind: GapKind,
    /// [`Status::Missed`] or [`Status::Possible`].
    pub status: Status,
    /// The operation and outcome, the state, or the call and its state, as people read them.
    pub description: String,
    /// The state; or the one that the transition, or the outcome's nearest, starts in.
    pub state: StateId,
    /// How many steps the shortest way to it has.
    pub depth: u32,
    /// The state that this way starts in, if the contract has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial: Option<Json>,
    /// Those steps, actions included, which can be run as a scenario. `None` once the gaps
    /// before it have taken up too many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// The same way, in the graph.
    #[serde(skip)]
    pub path: Option<Path>,
}

/// The sorts of [`Gap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    /// An outcome.
    Outcome,
    /// A state.
    State,
    /// A transition.
    Transition,
}

impl Coverage<'_> {
    /// The counts, the outcomes, and up to 1,000 gaps of each kind.
    pub fn summary(&self) -> Summary {
        self.summary_with_gaps(GAPS_PER_KIND)
    }

    /// As [`summary`](Self::summary), with up to this many gaps of each kind.
    pub fn summary_with_gaps(&self, per_kind: usize) -> Summary {
        let Coverage { atlas, tally, .. } = self;
        let (mut states, mut transitions, mut outcomes) = <(Count, Count, Count)>::default();
        tally.states.iter().for_each(|&reach| states.add(reach));
        // For each outcome, its transitions and the first of them.
        let mut edges = vec![(Count::default(), None); atlas.outcomes().len()];
        for (index, (edge, &reach)) in atlas.graph.all_edges().iter().zip(&tally.edges).enumerate()
        {
            let (count, first) = &mut edges[atlas.answers()[edge.label.index()].outcome];
            first.get_or_insert(index);
            count.add(reach);
            transitions.add(reach);
        }

        let summarise = |operation: &crate::model::Operation| OperationSummary {
            name: operation.name.clone(),
            is_action: operation.is_action,
            outcomes: Vec::new(),
        };
        let mut operations: Vec<_> = atlas.signature.operations.iter().map(summarise).collect();
        let mut reachable = Vec::new();
        for (id, (operation, name)) in (0..).map(OutcomeId).zip(atlas.outcomes()) {
            let (reach, (transitions, first)) = (tally.outcome(id), edges[id]);
            reachable.extend(first.map(|edge| (edge, reach)));
            let status = match (first, reach, atlas.graph.extent()) {
                (None, Reach::Missed, Extent::Complete) => Status::Unreachable,
                (None, Reach::Missed, _) => Status::OutOfBounds,
                _ => {
                    outcomes.add(reach);
                    reach.into()
                }
            };
            operations[operation.0 as usize].outcomes.push(OutcomeSummary {
                name: name.clone(),
                status,
                transitions,
            });
        }

        let mut steps_left = per_kind.saturating_mul(STEPS_PER_GAP);
        let mut gaps = Vec::new();
        for (kind, found) in [
            (GapKind::Outcome, uncovered(reachable.into_iter(), per_kind)),
            (GapKind::State, uncovered(tally.states.iter().copied().enumerate(), per_kind)),
            (GapKind::Transition, uncovered(tally.edges.iter().copied().enumerate(), per_kind)),
        ] {
            gaps.extend(
                found
                    .into_iter()
                    .map(|(index, reach)| self.gap(kind, index, reach, &mut steps_left)),
            );
        }
        let all_gaps: u64 =
            [outcomes, states, transitions].iter().map(|it| it.total - it.covered).sum();
        Summary {
            contract: atlas.signature.name.clone(),
            extent: atlas.graph.extent(),
            scenarios: self.scenarios,
            calls: self.calls,
            states,
            transitions,
            outcomes,
            operations,
            gaps_left_out: all_gaps - gaps.len() as u64,
            gaps,
            faults: self.faults.as_ref().map(|faults| faults.score(atlas)),
            states_reached: tally.states[..].into(),
            transitions_reached: tally.edges[..].into(),
        }
    }

    /// `index` is a state's, or a transition's.
    fn gap(&self, kind: GapKind, index: usize, reach: Reach, steps_left: &mut usize) -> Gap {
        let (atlas, graph) = (&self.atlas, self.atlas.graph);
        let edge = (kind != GapKind::State).then(|| graph.all_edges()[index]);
        let state = if edge.is_some() { graph.source(index) } else { StateId(index as u32) };
        let value = || atlas.value(state.into()).readable();
        let description = match edge.map(|edge| (kind, edge.label)) {
            None => value(),
            Some((GapKind::Outcome, label)) => {
                let label = graph.label(label);
                format!(
                    "{} {}",
                    atlas.signature.operation(label.call.operation).name,
                    label.outcome
                )
            }
            Some((_, label)) => format!("{} in {}", atlas.describe(label.into()), value()),
        };
        let depth = graph.depth(state) + u32::from(edge.is_some());
        let path = steps_left.checked_sub(depth as usize).map(|left| {
            *steps_left = left;
            let Path { start, mut edges } = graph.path_to(state);
            edges.extend(edge);
            Path { start, edges }
        });
        let start =
            path.as_ref().filter(|_| graph.initial().len() > 1).map(|path| Spot::from(path.start));
        let (initial, steps) =
            (start.map(|spot| atlas.value(spot)), path.as_ref().map(|path| atlas.steps(path)));
        Gap { kind, status: reach.into(), description, state, depth, initial, steps, path }
    }
}

/// The first `most` items that are not covered, with the missed ones before the possible.
fn uncovered(
    all: impl Iterator<Item = (usize, Reach)> + Clone,
    most: usize,
) -> Vec<(usize, Reach)> {
    let with = |wanted| all.clone().filter(move |&(_, reach)| reach == wanted);
    with(Reach::Missed).chain(with(Reach::Possible)).take(most).collect()
}
