use serde::Serialize;

use crate::explore;
use crate::limits::Limits;

/// The length of a scenario that is still easy to debug.
pub(super) const SHORT: usize = 50;
/// The most that the default length stretches to, for a deep graph.
const LONG: usize = 1000;
/// The states that [`Goal::Random`] explores, only to have something to measure coverage against.
const RANDOM_GRAPH_STATES: u64 = 20_000;

/// What a suite sets out to cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// Each outcome of each operation, and each `reachable` goal: a smoke suite.
    Outcomes,
    /// Each state.
    States,
    /// Each transition, in the fewest calls.
    Transitions,
    /// Each transition, and calls that prove where it led.
    #[default]
    Effects,
    /// Each two consecutive transitions.
    Pairs,
    /// Calls made at once whose order matters, then reads.
    Races,
    /// Calls whose request or response is dropped, then a retry or reads.
    Faults,
    /// Seeded random walks, which work on unbounded contracts too.
    Random,
}

/// The most calls in one scenario.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MaxLength {
    /// 50; or for a deep graph, four times its depth, up to 1,000.
    #[default]
    Short,
    /// This many.
    Calls(std::num::NonZeroUsize),
    /// Any number.
    Unlimited,
}

/// As on the command line, 0 is no limit.
impl From<usize> for MaxLength {
    fn from(calls: usize) -> Self {
        calls.try_into().map_or(MaxLength::Unlimited, MaxLength::Calls)
    }
}

impl MaxLength {
    pub(super) fn calls(self, depth: usize) -> Option<usize> {
        match self {
            MaxLength::Short => Some((4 * depth).clamp(SHORT, LONG)),
            MaxLength::Calls(calls) => Some(calls.get()),
            MaxLength::Unlimited => None,
        }
    }
}

/// What to generate.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to cover.
    pub goal: Goal,
    /// The most calls in one scenario.
    pub max_length: MaxLength,
    /// The most calls in all, spent on outcomes first, then states, then transitions.
    ///
    /// By default 5,000 for [`Goal::Random`]. Otherwise 10 million or 20 for each transition,
    /// whichever is more, since some graphs need a number that is quadratic in their size.
    pub max_calls: Option<u64>,
    /// The most calls in one race, from 2 to [`Options::MAX_WIDTH`].
    pub width: usize,
    /// The seed of [`Goal::Random`].
    pub seed: u64,
    /// When to stop writing scenarios.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        let (goal, max_length, limits) = Default::default();
        Options { goal, max_length, max_calls: None, width: 3, seed: 0, limits }
    }
}

impl Options {
    /// The widest race.
    pub const MAX_WIDTH: usize = 6;

    /// How to explore for this goal, given how one would otherwise. Random walks do not need the
    /// graph, so for them it is cut short, which is no reason for an inconclusive verdict.
    pub fn exploration(&self, mut usual: explore::Options) -> explore::Options {
        if self.goal == Goal::Random {
            let limit = usual.limits.max_states.unwrap_or(u64::MAX);
            usual.limits.max_states = Some(limit.min(RANDOM_GRAPH_STATES));
        }
        usual
    }
}
