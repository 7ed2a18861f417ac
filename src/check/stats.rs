//! Why a model is as large as it is.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use crate::explore::{StateId, Store};
use crate::limits::Limits;
use crate::model::Model;
use crate::value::Text;

/// Values are counted in at most this many states, evenly spaced.
const MOST_STATES: usize = 1 << 20;
/// Each pass spans all depths, so that a count that is cut short is still a fair sample.
const PASSES: usize = 1 << 10;
/// How long to count for when the search has already passed a limit.
const PATIENCE: Duration = Duration::from_millis(500);

/// The shape of a state space.
#[derive(Clone, Debug, Serialize)]
pub struct Stats {
    /// How many states there are at each depth.
    pub levels: Vec<u64>,
    /// Each variable, in the order declared.
    pub variables: Vec<VariableStats>,
    /// In how many states values were counted. If that is not all, the counts are lower bounds.
    pub sampled: u64,
}

/// How much one variable varies.
#[derive(Clone, Debug, Serialize)]
pub struct VariableStats {
    /// Its name.
    pub name: Text,
    /// How many distinct values it takes.
    pub values: u64,
}

impl Stats {
    pub(super) fn of<M: Model>(model: &M, store: &Store<M::State>, limits: &Limits) -> Stats {
        let variables = &model.signature().variables;
        let digest = |index: usize| -> Vec<u64> {
            let state = model.state_to_json(&store.state(StateId(index as u32)));
            let hasher = foldhash::quality::FixedState::default();
            variables.iter().map(|variable| hasher.hash_one(state.get(&variable.name))).collect()
        };
        let count = store.len().min(MOST_STATES);
        let (mut seen, mut sampled) = (vec![HashSet::default(); variables.len()], 0);
        let began = Instant::now();
        for pass in (0..PASSES.min(count))
            .take_while(|_| began.elapsed() < PATIENCE || limits.exceeded().is_none())
        {
            let samples = (pass..count).into_par_iter().step_by(PASSES);
            for digests in samples.map(|n| digest(n * store.len() / count)).collect::<Vec<_>>() {
                seen.iter_mut().zip(digests).for_each(|(seen, digest)| _ = seen.insert(digest));
                sampled += 1;
            }
        }
        let variables = variables.iter().zip(seen);
        let variables = variables
            .map(|(v, seen)| VariableStats { name: v.name.clone(), values: seen.len() as u64 });
        let levels = (0..store.levels.len()).map(|depth| store.level(depth).len() as u64);
        Stats { levels: levels.collect(), variables: variables.collect(), sampled }
    }
}
