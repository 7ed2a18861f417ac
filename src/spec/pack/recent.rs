//! The states that one worker has lately packed, with their rows. Most successors were also
//! reached from a state nearby, and comparing two states is much cheaper than packing one.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

pub(super) struct Recent<S> {
    /// A power of two of places, each for the states whose hashes end in its index.
    states: Vec<Option<S>>,
    /// For each place, its state's hash and then its row.
    words: Vec<u64>,
    stride: usize,
    misses: usize,
}

/// Places are added as they are needed, since a worker may not live long.
const FEWEST_PLACES: usize = 1 << 6;
/// More would hit more often, but fall out of the processor's cache.
const MOST_WORDS: usize = 1 << 12;

impl<S: Eq + Hash> Recent<S> {
    pub fn new(row_words: usize) -> Self {
        Self::with_places(FEWEST_PLACES, row_words + 1)
    }

    fn with_places(places: usize, stride: usize) -> Self {
        let states = std::iter::repeat_with(|| None).take(places).collect();
        Recent { states, words: vec![0; places * stride], stride, misses: 0 }
    }

    /// The row of `state`, or else its hash.
    #[inline(always)]
    pub fn get(&self, state: &S) -> Result<&[u64], u64> {
        let hash = FixedState::default().hash_one(state);
        let place = hash as usize & (self.states.len() - 1);
        match &self.words[place * self.stride..][..self.stride] {
            [known, row @ ..] if *known == hash && self.states[place].as_ref() == Some(state) => {
                Ok(row)
            }
            _ => Err(hash),
        }
    }

    /// Swaps `state` for the one that had its place.
    pub fn insert(&mut self, hash: u64, state: &mut Option<S>, row: &[u64]) {
        self.misses += 1;
        // A wide row means a large state, of which fewer should be kept.
        if self.misses > self.states.len() && self.words.len() < MOST_WORDS {
            *self = Self::with_places(self.states.len() * 2, self.stride);
        }
        let place = hash as usize & (self.states.len() - 1);
        std::mem::swap(&mut self.states[place], state);
        let words = &mut self.words[place * self.stride..][..self.stride];
        words[0] = hash;
        words[1..].copy_from_slice(row);
    }
}
