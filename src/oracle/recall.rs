//! A memo of whole steps, for long traces that keep coming back to the same states.

use std::hash::{Hash, Hasher};

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexMap, IndexSet};

use crate::trace::Step;
use crate::value::{Json, Text};

/// How many steps go by before any is noted, so that short traces pay nothing.
const WARM_UP: u32 = 1000;

/// How many misses the memo takes before it is emptied, and the most bytes in one step's note.
const CAPACITY: u32 = 8192;
const MAX_BYTES: usize = 1024;

/// How many steps it is left alone after it has missed more often than it has hit.
const REST: u32 = 32 * CAPACITY;

/// Where steps that had exactly one explanation have led.
pub(super) struct Recall<S> {
    states: IndexSet<S, RandomState>,
    steps: IndexMap<(usize, Text, Json, Json), usize, RandomState>,
    /// The state that the last step led to, which saves hashing it.
    last: usize,
    hits: u32,
    misses: u32,
    resting: u32,
}

/// A key of [`Recall::steps`], borrowed.
#[derive(Hash)]
struct Key<'a>(usize, &'a Text, &'a Json, &'a Json);

impl Equivalent<(usize, Text, Json, Json)> for Key<'_> {
    fn equivalent(&self, key: &(usize, Text, Json, Json)) -> bool {
        (self.0, self.1, self.2, self.3) == (key.0, &key.1, &key.2, &key.3)
    }
}

impl<S: Clone + Eq + Hash> Recall<S> {
    pub fn new() -> Self {
        let (states, steps) = Default::default();
        Recall { states, steps, last: 0, hits: 0, misses: 0, resting: WARM_UP }
    }

    /// Moves `state` on by a step that has been noted there, or gives false.
    pub fn repeat(&mut self, state: &mut S, step: &Step, seen: &Json) -> bool {
        if self.resting > 0 {
            self.resting -= 1;
            return false;
        }
        let from = match self.states.get_index(self.last) {
            Some(last) if last == state => Some(self.last),
            _ => self.states.get_index_of(state),
        };
        let key = from.map(|from| Key(from, &step.operation, &step.request, seen));
        let Some(&to) = key.and_then(|key| self.steps.get(&key)) else {
            self.misses += 1;
            if self.misses == CAPACITY {
                let resting = if self.hits < self.misses { REST } else { 0 };
                *self = Recall { resting, ..Recall::new() };
            }
            return false;
        };
        if from != Some(to) {
            state.clone_from(&self.states[to]);
        }
        (self.last, self.hits) = (to, self.hits.saturating_add(1));
        true
    }

    /// Notes a step that could not be repeated.
    pub fn note(&mut self, from: &S, step: &Step, seen: &Json, to: &S) {
        if self.resting > 0 {
            return;
        }
        let mut size = Size(0);
        (from, &step.request, seen, to).hash(&mut size);
        if size.0 > MAX_BYTES {
            self.resting = CAPACITY;
            return;
        }
        let from = self.states.insert_full(from.clone()).0;
        self.last = self.states.insert_full(to.clone()).0;
        self.steps
            .insert((from, step.operation.clone(), step.request.clone(), seen.clone()), self.last);
    }
}

/// Counts the bytes that are hashed, which is all that is known of a state's size.
struct Size(usize);

impl Hasher for Size {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}
