use serde::Serialize;

use super::Goal;
use crate::coverage::{Atlas, Spot, Summary};
use crate::limits::Stop;
use crate::value::Json;

/// How many groups of twins are shown, and how many states of each.
const SHOWN_TWINS: usize = 5;

/// What was generated, and what it covers.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// What the suite set out to cover.
    pub goal: Goal,
    /// The scenarios handed out.
    pub scenarios: u64,
    /// Their calls. A poll counts once.
    pub calls: u64,
    /// What they cover.
    pub coverage: Summary,
    /// The limit on a scenario's calls.
    pub max_length: Option<usize>,
    /// The limit on all calls.
    pub max_calls: u64,
    /// What planning found.
    #[serde(flatten)]
    pub findings: Findings,
    /// The limit that stopped the scenarios before the last was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
}

/// What planning a suite found out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    /// Whether the limit on calls left something out.
    pub ran_out_of_calls: bool,
    /// How many transitions are too deep for a scenario of the greatest length.
    pub too_deep: usize,
    /// Whether the contract branches in so many ways that only the nearest were planned for.
    pub too_many_branches: bool,
    /// No suite that covers every transition in reach has fewer calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_bound: Option<u64>,
    /// For [`Goal::Effects`].
    #[serde(rename = "effects", skip_serializing_if = "Option::is_none")]
    pub proofs: Option<Proofs>,
    /// For [`Goal::Pairs`]: the pairs that are in the suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<Share>,
    /// For [`Goal::Races`] and [`Goal::Faults`]: the cases that are in the suite, of those found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<Share>,
}

/// Some of a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Share {
    /// How many.
    pub covered: usize,
    /// Out of how many.
    pub total: usize,
}

impl Share {
    pub(super) fn new(covered: usize, total: usize) -> Share {
        Share { covered, total }
    }
}

/// How well a suite shows where its transitions led.
#[derive(Clone, Debug, Serialize)]
pub struct Proofs {
    /// The transitions whose target is told from every state but its twins. `None` if the
    /// contract branches: then each change is followed by reads, which prove nothing for sure.
    pub proved: Option<Share>,
    /// How many states have a twin: another that no calls can tell them from.
    pub states_with_twins: usize,
    /// The first few groups of twins, each with its first few states.
    pub twins: Vec<Vec<Json>>,
}

impl Proofs {
    pub(super) fn new(atlas: &Atlas, proved: Option<Share>, twins: Vec<Vec<Spot>>) -> Proofs {
        let values =
            |group: &Vec<_>| group.iter().take(SHOWN_TWINS).map(|&it| atlas.value(it)).collect();
        Proofs {
            proved,
            states_with_twins: twins.iter().map(Vec::len).sum(),
            twins: twins.iter().take(SHOWN_TWINS).map(values).collect(),
        }
    }
}
