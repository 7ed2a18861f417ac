//! One batch of parents, through its parallel phases.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::chunk::{CUT, Chunk};
use super::lookups::{Lookups, Surroundings};
use super::shard::{Entries, Shard, get, id_entry, set};
use super::store::Visited;
use super::worker::{Rules, Worker};

#[derive(Default)]
pub(super) struct Batch {
    /// Chunks past `used` are kept for their buffers.
    chunks: Vec<Chunk>,
    used: usize,
    lookups: Vec<Lookups>,
    is_parallel: bool,
}

impl Batch {
    pub fn chunks(&mut self) -> &mut [Chunk] {
        &mut self.chunks[..self.used]
    }

    /// Expands `parents`, in `parts` chunks.
    pub fn expand(
        &mut self,
        parents: Range<u32>,
        parts: usize,
        workers: &mut [Worker],
        visited: &Visited,
        rules: &Rules,
    ) {
        let size = parents.len().div_ceil(parts);
        self.used = parents.len().div_ceil(size);
        self.is_parallel = self.used > 1 && workers.len() > 1;
        self.chunks.resize_with(self.chunks.len().max(self.used), Chunk::default);
        self.each_chunk(workers, |worker, index, chunk| {
            let start = parents.start + (index * size) as u32;
            chunk.reset(start..parents.end.min(start + size as u32), visited.shards.len());
            worker.expand(chunk, visited, rules);
        });
    }

    /// How many entries the fullest shard would have, if every candidate were new.
    pub fn most_entries(&self, visited: &Visited) -> usize {
        let arrivals =
            |shard: usize| self.chunks[..self.used].iter().map(move |c| c.buckets[shard].len());
        let shards = visited.shards.iter().enumerate();
        shards.map(|(index, shard)| shard.len + arrivals(index).sum::<usize>()).max().unwrap_or(0)
    }

    /// Finds which candidates are new, numbers and tests them, and finds each step's target.
    /// The shards must have room for [`most_entries`](Self::most_entries).
    pub fn settle(&mut self, workers: &mut [Worker], visited: &mut Visited, rules: &Rules) {
        let Visited { rows, shards, entries, .. } = visited;
        let mut lookups = std::mem::take(&mut self.lookups);
        lookups.resize_with(shards.len(), Lookups::default);
        let chunks = &self.chunks[..self.used];
        let around = Surroundings { chunks, rows, rules };
        self.each_shard(shards, &mut lookups, |index, shard, lookups| match entries {
            Entries::Rows => lookups.look_up::<false>(shard, index, around),
            Entries::Ids => lookups.look_up::<true>(shard, index, around),
        });

        let has_ids = *entries == Entries::Ids;
        self.each_chunk(workers, |worker, index, chunk| {
            let earlier: usize = lookups.iter().map(|lookups| lookups.starts[index].0).sum();
            chunk.first_id = rows.len() + earlier as u32;
            number_unseen(chunk, index, &lookups, has_ids, rules.is_last);
            worker.test_unseen(chunk, rows.words(), rules);
        });

        if has_ids {
            let chunks = &self.chunks[..self.used];
            self.each_shard(shards, &mut lookups, |_, shard, lookups| {
                let lines = shard.lines_mut();
                for unseen in &mut lookups.unseen {
                    unseen.id = chunks[unseen.chunk as usize].targets[unseen.candidate as usize];
                    if !rules.is_last {
                        let slot = unseen.slot as usize;
                        set(lines, slot, id_entry(get(lines, slot), unseen.id));
                    }
                }
            });
        }
        if rules.keeps_edges {
            self.each_chunk(workers, |_, index, chunk| {
                for (bucket, lookups) in chunk.buckets.iter().zip(&lookups) {
                    let ids = &lookups.ids[lookups.starts[index].1..];
                    for (&(_, candidate), &id) in bucket.iter().zip(ids) {
                        let provisional = id.checked_sub(rows.len());
                        chunk.targets[candidate as usize] =
                            provisional.map_or(id, |index| lookups.unseen[index as usize].id);
                    }
                }
            });
        }
        self.lookups = lookups;
    }

    /// Hands out the chunks in order, which [`Worker`]'s cache of recent rows relies on.
    fn each_chunk(
        &mut self,
        workers: &mut [Worker],
        work: impl Fn(&mut Worker, usize, &mut Chunk) + Sync,
    ) {
        let chunks = self.chunks[..self.used].iter_mut().enumerate();
        if !self.is_parallel {
            return chunks.for_each(|(index, chunk)| work(&mut workers[0], index, chunk));
        }
        let queue = Mutex::new(chunks);
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        workers.par_iter_mut().with_max_len(1).for_each(|worker| {
            while let Some((index, chunk)) = next() {
                work(worker, index, chunk);
            }
        });
    }

    fn each_shard(
        &self,
        shards: &mut [Shard],
        lookups: &mut [Lookups],
        work: impl Fn(usize, &mut Shard, &mut Lookups) + Sync,
    ) {
        let work = |(index, (shard, lookups))| work(index, shard, lookups);
        if self.is_parallel {
            shards.par_iter_mut().zip(lookups).enumerate().with_max_len(1).for_each(work);
        } else {
            shards.iter_mut().zip(lookups).enumerate().for_each(work);
        }
    }
}

/// Lists the chunk's unseen candidates in order, and gives each its id.
fn number_unseen(chunk: &mut Chunk, index: usize, all: &[Lookups], has_ids: bool, is_last: bool) {
    let candidates = chunk.totals_so_far().candidates as usize;
    let mut is_unseen = smallvec::SmallVec::<u64, 128>::new();
    is_unseen.resize(candidates.div_ceil(64), 0);
    for lookups in all {
        for unseen in &lookups.unseen[lookups.starts[index].0..lookups.starts[index + 1].0] {
            is_unseen[unseen.candidate as usize / 64] |= 1 << (unseen.candidate % 64);
        }
    }
    chunk.unseen.clear();
    for (base, mut bits) in (0..).step_by(64).zip(is_unseen) {
        while bits != 0 {
            chunk.unseen.push(base + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    if has_ids {
        chunk.targets.resize(candidates, 0);
        for (id, &candidate) in (chunk.first_id..).zip(&chunk.unseen) {
            chunk.targets[candidate as usize] = if is_last { CUT } else { id };
        }
    }
}
