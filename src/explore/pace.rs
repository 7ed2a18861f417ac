//! How many parents to take at once. This decides speed and responsiveness, never a result.

use std::time::Duration;

/// Long enough to hide the cost of waking threads, short enough to notice a limit soon.
const BATCH_TIME: f64 = 0.01;
/// A chunk of less work than this is not worth handing to another thread.
const CHUNK_TIME: f64 = 50e-6;
/// A thread's candidates should still be in its cache when they are looked up.
const WORDS_PER_THREAD: f64 = 65_536.0;
const CHUNKS_PER_THREAD: usize = 32;

pub(super) struct Pace {
    threads: usize,
    /// The most parents for the next batch.
    pub parents: u32,
    seconds_per_parent: f64,
}

impl Pace {
    pub fn new(threads: usize) -> Pace {
        Pace { threads, parents: 1, seconds_per_parent: 0.0 }
    }

    /// How many chunks to split `parents` into. One means that the thread pool is left alone.
    pub fn parts(&self, parents: usize) -> usize {
        let worthwhile = (parents as f64 * self.seconds_per_parent / CHUNK_TIME) as usize;
        if worthwhile < 4 { 1 } else { worthwhile.min(self.threads * CHUNKS_PER_THREAD) }
    }

    /// Learns from a batch in `parts` chunks, whose steps took `words` words.
    pub fn record(&mut self, parents: usize, parts: usize, words: usize, took: Duration) {
        let (parents, threads) = (parents as f64, self.threads as f64);
        self.seconds_per_parent = took.as_secs_f64() * threads.min(parts as f64) / parents;
        let by_time = BATCH_TIME * threads / self.seconds_per_parent;
        let by_size = WORDS_PER_THREAD * threads * parents / (words as f64 + parents);
        self.parents = (by_time.min(by_size).min(4.0 * parents) as u32).max(1);
    }
}
