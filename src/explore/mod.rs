//! Parallel breadth-first search.
//!
//! A level is searched in batches. Workers expand a batch's states into buckets by hash; one
//! worker then owns each shard of the visited set, so there are no locks. New states are numbered
//! by their least (parent, successor) pair, which is the order of a plain queue, so no result
//! depends on the number of threads or on where a batch ends.

mod batch;
mod chunk;
mod edges;
mod finding;
mod lookups;
mod pace;
mod rows;
mod search;
mod shard;
mod sieve;
mod store;
mod worker;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

pub(crate) use edges::Edges;
pub use edges::{Edge, LabelId};
pub(crate) use finding::{Finding, Subject};
pub(crate) use search::search;
use serde::Serialize;
pub(crate) use store::Store;

use crate::limits::{Limits, Stop};
use crate::model::OperationId;
use crate::value::Text;

/// How far to search. Threads come from the current rayon pool.
#[derive(Clone, Default)]
pub struct Options {
    /// Keep only the states of this depth or less.
    pub depth: Option<u32>,
    /// Search on past the first level with a violation.
    pub keep_going: bool,
    /// When to give up.
    pub limits: Limits,
    /// Told now and then how far the search has come.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// States found.
    pub states: u64,
    /// Transitions found.
    pub transitions: u64,
    /// The depth of the states being expanded.
    pub depth: u32,
}

/// A state's place in the order that a plain queue would find it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct StateId(pub u32);

impl StateId {
    /// The id as an index into a vector with an element for each state.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How much of the state space a search saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// All of it.
    Complete,
    /// All that lies within the bounds and the depth, which cut something.
    Bounded,
    /// A limit or a violation ended the search early.
    Stopped,
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Extent::Complete => "complete",
            Extent::Bounded => "bounded",
            Extent::Stopped => "stopped",
        })
    }
}

/// What a search learned, apart from its states and edges.
pub(crate) struct Summary<S> {
    pub extent: Extent,
    pub stop: Option<Stop>,
    pub transitions: u64,
    /// The first finding on each subject, in the order found.
    pub findings: Vec<Finding<S>>,
    /// Properties that could not be evaluated in some state.
    pub faulty_properties: BTreeSet<usize>,
    /// The outcomes that happened. Not exact if the search stopped.
    pub outcomes: BTreeSet<(OperationId, Text)>,
}
