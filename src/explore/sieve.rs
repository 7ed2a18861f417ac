//! From a block's successors to a chunk's candidates, one short loop at a time.
//!
//! `WORDS` is the width of a row, or 0 for any.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

use super::chunk::{CUT, Chunk, LOOP, Totals};
use super::shard::{Entries, shard_of};
use crate::model::packing::{Standing, Successors, row_at, same, width};

const RECENT_WORDS: usize = 1 << 15;

pub(super) struct Sieve {
    /// Rows that this worker lately passed on, by hash. Most duplicates are near each other, and
    /// end here. A worker takes chunks in order, so the copy that it drops is never the first.
    recent: Vec<u64>,
    recent_mask: usize,
    /// The key of each successor.
    keys: Vec<u64>,
    /// The index of each that is a candidate.
    chosen: Vec<u32>,
    /// The counts of candidates and of steps after each source, or zeros if it has no successor.
    ends: [(u32, u32); Successors::MOST_SOURCES],
}

#[inline(always)]
fn recent_place(key: u64, mask: usize) -> usize {
    (key >> 16) as usize & mask
}

impl Sieve {
    /// `visited` is any row that has been stored.
    pub fn new(visited: &[u64]) -> Sieve {
        let rows = (RECENT_WORDS / visited.len()).next_power_of_two();
        Sieve {
            recent: visited.repeat(rows),
            recent_mask: rows - 1,
            keys: Vec::new(),
            chosen: Vec::new(),
            ends: [(0, 0); _],
        }
    }

    /// Starts on a block.
    #[inline(never)]
    pub fn hash<const WORDS: usize>(&mut self, out: &Successors, entries: Entries) {
        let (words, len) = (width::<WORDS>(out.words), out.origins.len());
        if self.keys.len() < len {
            self.keys.resize(len, 0);
            self.chosen.resize(len, 0);
        }
        self.ends[..out.counts.len()].fill((0, 0));
        let (recent, mask, rows) = (&self.recent[..], self.recent_mask, &out.rows[..len * words]);
        for (index, key) in self.keys[..len].iter_mut().enumerate() {
            *key = entries.key(row_at(rows, index, words));
            prefetch_index(recent, recent_place(*key, mask) * words);
        }
    }

    /// Whether the successor at `index`, which is `row`, was lately passed on.
    #[inline(always)]
    pub fn is_recent(&self, index: usize, row: &[u64]) -> bool {
        same(row_at(&self.recent, recent_place(self.keys[index], self.recent_mask), row.len()), row)
    }

    /// Chooses the successors that are neither cut nor recent, and returns how many.
    /// Which those are is hard to predict, so this does not branch on it.
    #[inline(never)]
    pub fn choose_unfamiliar<const WORDS: usize>(&mut self, out: &Successors) -> usize {
        let (words, len) = (width::<WORDS>(out.words), out.origins.len());
        let (rows, keys) = (&out.rows[..len * words], &self.keys[..len]);
        let (recent, mask, chosen) = (&mut self.recent[..], self.recent_mask, &mut self.chosen[..]);
        let mut count = 0;
        for (index, origin) in out.origins.iter().enumerate() {
            let (row, is_cut) = (row_at(rows, index, words), origin.standing == Standing::Cut);
            let slot = &mut recent[recent_place(keys[index], mask) * words..][..words];
            chosen[count] = index as u32;
            count += usize::from(!is_cut & !same(slot, row));
            for at in 0..words {
                slot[at] = select_unpredictable(is_cut, slot[at], row[at]);
            }
            self.ends[usize::from(origin.source)].0 = count as u32;
        }
        count
    }

    /// Chooses every successor that is neither cut nor a loop, and returns how many. If they have
    /// labels, all become the chunk's steps.
    #[inline(never)]
    pub fn choose_all<const WORDS: usize>(
        &mut self,
        out: &Successors,
        sources: &[u64],
        chunk: &mut Chunk,
    ) -> usize {
        let (words, first) = (width::<WORDS>(out.words), chunk.totals_so_far().candidates);
        let mut count = 0;
        for (index, origin) in out.origins.iter().enumerate() {
            let source = usize::from(origin.source);
            let candidate = if origin.standing == Standing::Cut {
                CUT
            } else if same(row_at(&out.rows, index, words), row_at(sources, source, words)) {
                LOOP
            } else {
                self.chosen[count as usize] = index as u32;
                count += 1;
                first + count - 1
            };
            chunk.steps.extend(out.labels.get(index).map(|&label| (label, candidate)));
            self.ends[source] = (count, chunk.steps.len() as u32);
        }
        count as usize
    }

    /// Ends the block, by adding the `count` that were chosen to the chunk.
    #[inline(never)]
    pub fn pour<const WORDS: usize>(&self, count: usize, out: &Successors, chunk: &mut Chunk) {
        let words = width::<WORDS>(out.words);
        let Totals { candidates: first, mut transitions, mut steps } = chunk.totals_so_far();
        let (buckets, start) = (&mut chunk.buckets[..], chunk.rows.len());
        chunk.rows.resize(start + count * words, 0);
        let places = &mut chunk.rows[start..];
        for (at, &index) in self.chosen[..count].iter().enumerate() {
            let key = self.keys[index as usize];
            let bucket = &mut buckets[shard_of(key, buckets.len())];
            // Buckets are too many and too short for the processor to foresee.
            prefetch_index(&*bucket, bucket.len() + 8);
            bucket.push((key, first + at as u32));
            places[at * words..][..words].copy_from_slice(row_at(&out.rows, index as usize, words));
        }
        let mut candidates = first;
        chunk.totals.reserve(out.counts.len());
        for (count, &(chosen, listed)) in out.counts.iter().zip(&self.ends) {
            (candidates, steps) = (candidates.max(first + chosen), steps.max(listed));
            transitions += count;
            chunk.totals.push(Totals { candidates, transitions, steps });
        }
    }
}
