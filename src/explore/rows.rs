use std::ops::Range;

use rayon::prelude::*;

use crate::model::packing::Repack;

/// Every state's row, by id. Segments spare the copy, and the doubled memory, of a growing `Vec`.
pub(super) struct Rows {
    words: usize,
    /// A segment holds `1 << shift` rows.
    shift: u32,
    segments: Vec<Vec<u64>>,
    len: u32,
}

const SEGMENT_WORDS: usize = 1 << 18;

impl Rows {
    pub fn new(words: usize) -> Rows {
        let shift = (SEGMENT_WORDS / words).max(1).ilog2();
        Rows { words, shift, segments: Vec::new(), len: 0 }
    }

    pub fn words(&self) -> usize {
        self.words
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u64] {
        let start = (id as usize & ((1 << self.shift) - 1)) * self.words;
        &self.segments[(id >> self.shift) as usize][start..start + self.words]
    }

    /// As many of the rows with these ids as lie one after another.
    pub fn run(&self, ids: Range<u32>) -> &[u64] {
        let start = (ids.start as usize & ((1 << self.shift) - 1)) * self.words;
        let rest = &self.segments[(ids.start >> self.shift) as usize][start..];
        &rest[..rest.len().min(ids.len() * self.words)]
    }

    /// Appends rows that lie one after another.
    pub fn extend(&mut self, mut rows: &[u64]) {
        let full = self.words << self.shift;
        self.len += (rows.len() / self.words) as u32;
        while !rows.is_empty() {
            match self.segments.last_mut() {
                Some(last) if last.len() < full => {
                    let (now, later) = rows.split_at(rows.len().min(full - last.len()));
                    last.extend_from_slice(now);
                    rows = later;
                }
                Some(_) => self.segments.push(Vec::with_capacity(full)),
                None => self.segments.push(Vec::new()),
            }
        }
    }

    /// Rewrites every row at a new width, a few segments at a time to bound the extra memory.
    pub fn repack(&mut self, words: usize, repack: &Repack) {
        let old = std::mem::replace(self, Rows::new(words));
        let mut segments = old.segments.into_iter().peekable();
        while segments.peek().is_some() {
            let group: Vec<_> = segments.by_ref().take(2 * rayon::current_num_threads()).collect();
            let rewrite = |segment: Vec<u64>| {
                let mut rows = vec![0; segment.len() / old.words * words];
                let pairs = segment.chunks_exact(old.words).zip(rows.chunks_exact_mut(words));
                pairs.for_each(|(old, new)| repack(old, new));
                rows
            };
            let group: Vec<_> = group.into_par_iter().map(rewrite).collect();
            group.iter().for_each(|rows| self.extend(rows));
        }
    }
}
