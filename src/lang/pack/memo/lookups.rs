//! Following many trees at once, a level at a time.
//!
//! One lookup is a chain of cache misses, and of branches that cannot be predicted. Among many,
//! the misses overlap, and those that are done are sifted out without a branch.

use prefetch_index::prefetch_index;

use super::{MASK, Trees, child};
use crate::model::packing::row_at;

/// As many as fit the nearest cache, with what they fetch.
pub const MOST_LOOKUPS: usize = 512;

/// One tree's way for one row.
#[derive(Clone, Copy, Default)]
pub struct Lookup {
    node: u64,
    /// The caller's name for the question.
    pub question: u32,
    /// Which of the rows it is asked of.
    pub source: u32,
}

impl Lookup {
    /// One whose answer is 0.
    pub fn unanswered(question: u32, source: u32) -> Lookup {
        Lookup { node: 0, question, source }
    }

    /// One that has passed the first test of `tree`, which is often the only one.
    #[inline(always)]
    pub fn begin(trees: Trees, tree: usize, row: &[u64], question: u32, source: u32) -> Lookup {
        let root = trees.root(tree);
        let node = if root & MASK != 0 { trees.word(child(root, row)) } else { root };
        Lookup { node, question, source }
    }

    /// The answer, or 0.
    #[inline(always)]
    pub fn finish(self, trees: Trees, rows: &[u64], words: usize) -> u32 {
        if self.node <= u32::MAX.into() {
            return self.node as u32;
        }
        trees.follow(self.node, row_at(rows, self.source as usize, words), |_, _| ())
    }
}

/// Each lookup that is still at a test, and the address of the child that it takes.
pub struct Descent([(u32, u32); MOST_LOOKUPS]);

impl Descent {
    pub fn new() -> Descent {
        Descent([(0, 0); MOST_LOOKUPS])
    }

    /// Takes every lookup past its plain tests, and starts to fetch what its leaf points to.
    #[inline(always)]
    pub fn run(&mut self, trees: Trees, lookups: &mut [Lookup], rows: &[u64], words: usize) {
        let pending = &mut self.0;
        // A leaf has no mask, so its "child" is its record.
        let next = |lookup: &Lookup| {
            let address = child(lookup.node, row_at(rows, lookup.source as usize, words));
            prefetch_index(trees.words, address);
            (address as u32, usize::from(lookup.node & MASK != 0))
        };
        let mut count = 0;
        for (index, lookup) in (0..).zip(&*lookups) {
            let (address, goes_on) = next(lookup);
            pending[count] = (index, address);
            count += goes_on;
        }
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let (index, address) = pending[at];
                let lookup = &mut lookups[index as usize];
                lookup.node = trees.word(address as usize);
                let (address, goes_on) = next(lookup);
                pending[count] = (index, address);
                count += goes_on;
            }
        }
    }
}
