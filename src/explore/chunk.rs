//! A run of parents and what expanding them gave: one worker's unit of work.

use std::ops::Range;

use super::finding::Findings;
use crate::model::packing::row_at;

/// In [`Chunk::steps`], in place of a candidate: the step is a self-loop.
pub(super) const LOOP: u32 = u32::MAX;
/// In place of a candidate or a target: the step is cut.
pub(super) const CUT: u32 = u32::MAX - 1;

#[derive(Default)]
#[repr(align(128))] // Neighbours belong to other threads.
pub(super) struct Chunk {
    pub parents: Range<u32>,
    /// The rows of the candidates: successors that may be new.
    pub rows: Vec<u64>,
    /// Each candidate's key and index, by shard.
    pub buckets: Vec<Vec<(u64, u32)>>,
    /// The totals after each parent.
    pub totals: Vec<Totals>,
    /// Each step's label and candidate, if edges are kept.
    pub steps: Vec<(u32, u32)>,
    pub findings: Findings,
    pub misfit: bool,
    pub was_cut: bool,

    /// The candidates that were not in the visited set, in order, and their rows.
    pub unseen: Vec<u32>,
    pub unseen_rows: Vec<u64>,
    /// The id of the first of them.
    pub first_id: u32,
    /// Each candidate's id, if the visited set has ids.
    pub targets: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub candidates: u32,
    pub transitions: u32,
    pub steps: u32,
}

impl Chunk {
    /// Readies the chunk for `parents`, keeping its buffers.
    pub fn reset(&mut self, parents: Range<u32>, shards: usize) {
        self.parents = parents;
        self.rows.clear();
        self.buckets.resize_with(shards, Vec::new);
        self.buckets.iter_mut().for_each(Vec::clear);
        self.totals.clear();
        self.steps.clear();
        self.findings.0.clear();
        self.misfit = false;
        self.was_cut = false;
    }

    /// The totals after the first `parents` parents.
    pub fn totals_after(&self, parents: usize) -> Totals {
        parents.checked_sub(1).map_or_else(Totals::default, |last| self.totals[last])
    }

    pub fn totals_so_far(&self) -> Totals {
        self.totals_after(self.totals.len())
    }

    /// Which parent, counted from the chunk's first, made a candidate.
    pub fn parent_of(&self, candidate: u32) -> usize {
        self.totals.partition_point(|totals| totals.candidates <= candidate)
    }

    #[inline]
    pub fn row(&self, candidate: u32, words: usize) -> &[u64] {
        row_at(&self.rows, candidate as usize, words)
    }
}
