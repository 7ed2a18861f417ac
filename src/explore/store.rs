//! The states that a search found.

use std::ops::Range;

use rayon::prelude::*;

use super::StateId;
use super::rows::Rows;
use super::shard::{Entries, Shard, entry_id, get, id_entry, probe, shard_of};
use crate::model::packing::{Packing, Successors, words_for};

pub(crate) struct Store<'m, S> {
    pub(super) packing: Box<dyn Packing<S> + 'm>,
    pub(super) visited: Visited,
    /// The first id of each level.
    pub(crate) levels: Vec<u32>,
    /// Pairs of a parent and the first id that it or a later parent found. Ids rise with their
    /// parents, so these few pairs stand in for a parent link in every state.
    pub(super) marks: Vec<(u32, u32)>,
}

/// The rows, and the index that finds duplicates among them.
pub(super) struct Visited {
    pub rows: Rows,
    pub shards: Vec<Shard>,
    pub entries: Entries,
    /// Whether states must be found by id, whatever their width.
    needs_ids: bool,
}

impl Visited {
    /// How many bytes [`reserve`](Self::reserve) would add.
    pub fn growth(&self, entries: usize) -> usize {
        self.shards.iter().map(|shard| shard.growth(entries)).sum()
    }

    /// Makes room for `entries` in each shard. They grow together, so that no thread waits idle.
    pub fn reserve(&mut self, entries: usize) -> std::io::Result<()> {
        if self.growth(entries) == 0 {
            return Ok(());
        }
        self.shards.par_iter_mut().with_max_len(1).try_for_each(|shard| shard.reserve(entries))
    }

    /// Indexes the rows afresh.
    fn index(&mut self, bits: usize) -> std::io::Result<()> {
        let entries = if bits < 64 && !self.needs_ids { Entries::Rows } else { Entries::Ids };
        let count = (4 * rayon::current_num_threads()).next_power_of_two().max(16);
        self.entries = entries;
        self.shards.clear();
        for _ in 0..count {
            self.shards.push(Shard::new(self.rows.len() as usize / count)?);
        }
        const BLOCK: u32 = 1 << 14;
        let rows = &self.rows;
        let sort_block = |&start: &u32| {
            let mut buckets = vec![Vec::new(); count];
            for id in start..rows.len().min(start.saturating_add(BLOCK)) {
                let key = entries.key(rows.get(id));
                let entry = if entries == Entries::Rows { key } else { id_entry(key, id) };
                buckets[shard_of(key, count)].push(entry);
            }
            buckets
        };
        let starts: Vec<u32> = (0..rows.len()).step_by(BLOCK as usize).collect();
        for group in starts.chunks(count) {
            let blocks: Vec<_> = group.par_iter().map(sort_block).collect();
            self.shards.par_iter_mut().enumerate().try_for_each(|(index, shard)| {
                shard.reserve(
                    shard.len + blocks.iter().map(|buckets| buckets[index].len()).sum::<usize>(),
                )?;
                shard.add_distinct(blocks.iter().flat_map(|buckets| &buckets[index]).copied());
                std::io::Result::Ok(())
            })?;
        }
        Ok(())
    }
}

impl<'m, S> Store<'m, S> {
    pub(super) fn new(packing: Box<dyn Packing<S> + 'm>, needs_ids: bool) -> Self {
        let rows = Rows::new(words_for(packing.bits()));
        let visited = Visited { rows, shards: Vec::new(), entries: Entries::Ids, needs_ids };
        Store { packing, visited, levels: vec![0], marks: Vec::new() }
    }

    /// Stores the initial states, which must be distinct.
    pub(super) fn seed(&mut self, states: &[S]) -> std::io::Result<()> {
        loop {
            let words = words_for(self.packing.bits());
            let mut rows = vec![0; words * states.len()];
            let pairs = states.iter().zip(rows.chunks_exact_mut(words));
            // Every state is tried, so that one widening makes room for all.
            if pairs.fold(true, |fit, (state, row)| self.packing.pack(state, row) & fit) {
                self.visited.rows = Rows::new(words);
                self.visited.rows.extend(&rows);
                return self.visited.index(self.packing.bits());
            }
            drop(self.packing.widen());
        }
    }

    /// Widens the rows for what did not fit. After a failure they can still be read.
    pub(super) fn widen(&mut self) -> std::io::Result<()> {
        let repack = self.packing.widen();
        self.visited.shards.clear();
        self.visited.rows.repack(words_for(self.packing.bits()), &repack);
        self.visited.index(self.packing.bits())
    }

    pub(crate) fn len(&self) -> usize {
        self.visited.rows.len() as usize
    }

    pub(crate) fn packing(&self) -> &(dyn Packing<S> + 'm) {
        &*self.packing
    }

    pub(crate) fn row(&self, id: StateId) -> &[u64] {
        self.visited.rows.get(id.0)
    }

    pub(crate) fn state(&self, id: StateId) -> S {
        self.packing.unpack(self.row(id))
    }

    /// The ids of the states at `depth`.
    pub(crate) fn level(&self, depth: usize) -> Range<u32> {
        self.levels[depth]..self.levels.get(depth + 1).copied().unwrap_or(self.len() as u32)
    }

    /// A state's id, in a store that keeps ids.
    pub(crate) fn find(&self, state: &S) -> Option<StateId> {
        let Visited { rows, shards, entries, .. } = &self.visited;
        let mut row = vec![0_u64; rows.words()];
        if shards.is_empty() || !self.packing.pack(state, &mut row) {
            return None;
        }
        let key = entries.key(&row);
        let lines = shards[shard_of(key, shards.len())].lines();
        // A search that stopped may have indexed states that it did not keep.
        let is_it = |entry: u64| entry_id(entry) < rows.len() && rows.get(entry_id(entry)) == row;
        probe(lines, key, is_it).ok().map(|slot| StateId(entry_id(get(lines, slot))))
    }

    /// The states on the first shortest path to `id`, from an initial state.
    pub(crate) fn ancestry(&self, mut id: StateId) -> Vec<StateId> {
        let mut expander = self.packing.expander(None);
        let (mut path, mut out) = (vec![id], Successors::new(self.visited.rows.words()));
        while id.0 >= self.level(0).end {
            let mark = self.marks.partition_point(|&(_, first_child)| first_child <= id.0) - 1;
            let row = self.row(id);
            let parent = (self.marks[mark].0..id.0).map(StateId).find(|&parent| {
                out.clear();
                expander.expand(self.row(parent), &mut out);
                out.rows.chunks_exact(row.len()).any(|target| target == row)
            });
            // Only a model that is not deterministic can fail to repeat a step.
            let Some(parent) = parent else { break };
            id = parent;
            path.push(id);
        }
        path.reverse();
        path
    }
}
