//! What evaluations gave, filed under the bits that they read.
//!
//! Each question, such as one call, has a decision tree: a test picks a child by a few bits of the
//! row, in the order that the evaluator read them (after LTSmin's and ProB's transition caches).
//! The trees of all workers lie in one array of atomic words, and only ever gain nodes, so
//! following one takes no lock.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::bits;
use super::footprint::Footprint;

/// A node is a word. A test has its first child's address in the low half, then the mask and the
/// position of its bits. A leaf has no mask, and its answer in the low half; 0 is no answer yet.
const MASK_SHIFT: u32 = 32;
const POSITION_SHIFT: u32 = 40;
const MASK: u64 = 0xff << MASK_SHIFT;
/// A leaf that stands for bits that its path has not tested. Its low half is the address of its
/// answer, all the bits that were read, and their values. It is split when another needs its place.
const GUARDED: u64 = 1 << 63;

/// Down to this depth, every bit that was read is tested. Past it, memory matters more.
const EAGER_DEPTH: usize = 6;
/// The most bits that a test takes at each depth; the last goes for all deeper ones.
const TEST_WIDTHS: [usize; 4] = [8, 6, 5, 4];

const FEWEST_WORDS: usize = 1 << 12;
const MOST_WORDS: usize = 1 << 23;

pub struct Memo {
    /// The roots, then nodes and records.
    words: Box<[AtomicU64]>,
    roots: usize,
    used: Used,
}

#[repr(align(128))] // Writing this must not slow the reading of its neighbours.
struct Used(AtomicUsize);

impl Memo {
    pub fn new(roots: usize) -> Memo {
        let words = bytemuck::zeroed_slice_box(roots + FEWEST_WORDS);
        Memo { words, roots, used: Used(roots.into()) }
    }

    pub fn roots(&self) -> usize {
        self.roots
    }

    pub fn is_crowded(&self) -> bool {
        self.used.0.load(Ordering::Relaxed) > self.words.len() / 4 * 3
    }

    /// Grows; or, at the greatest size, forgets all, since a search moves on to other states.
    pub fn make_room(&mut self) {
        let factor = if self.words.len() < MOST_WORDS / 16 { 4 } else { 2 };
        let mut words: Box<[AtomicU64]> =
            bytemuck::zeroed_slice_box((factor * self.words.len()).min(MOST_WORDS));
        let used = self.used.0.get_mut();
        *used = if self.words.len() < MOST_WORDS { self.words.len().min(*used) } else { 0 };
        words[..*used].swap_with_slice(&mut self.words[..*used]);
        *used = self.roots.max(*used);
        self.words = words;
    }

    /// The answer that `tree` has for `row`, or 0.
    #[inline(always)]
    pub fn find(&self, tree: usize, row: &[u64]) -> u32 {
        let mut node = if tree < self.roots { self.word(tree) } else { 0 };
        while node & MASK != 0 {
            node = self.word(child(node, row));
        }
        if node & GUARDED == 0 {
            node as u32
        } else {
            self.answer_if_fits(node as u32 as usize, row)
        }
    }

    #[inline]
    fn answer_if_fits(&self, guard: usize, row: &[u64]) -> u32 {
        let fits =
            |(at, word)| word & self.word(guard + 1 + 2 * at) == self.word(guard + 2 + 2 * at);
        if row.iter().enumerate().all(fits) { self.word(guard) as u32 } else { 0 }
    }

    #[inline(always)]
    pub fn word(&self, address: usize) -> u64 {
        self.words[address].load(Ordering::Acquire)
    }

    /// Stores a record, and gives its address, which is past all roots.
    pub fn store(&self, record: &[u64]) -> Option<u32> {
        let address = self.allocate(record.len())?;
        let words = self.words[address..].iter().zip(record);
        words.for_each(|(word, &value)| word.store(value, Ordering::Relaxed));
        Some(address as u32)
    }

    /// Files `answer` under the bits of `row` that were read. Without room, it does nothing.
    pub fn insert(
        &self,
        tree: usize,
        row: &[u64],
        footprint: &Footprint,
        answer: u32,
    ) -> Option<()> {
        let mut untested = smallvec::SmallVec::<[u64; 8]>::from_slice(&footprint.read);
        let (mut address, mut depth) = (Some(tree).filter(|&tree| tree < self.roots)?, 0);
        loop {
            let node = self.word(address);
            if node & MASK != 0 {
                let position = position(node);
                untested[position / 64] &= !((node & MASK) >> MASK_SHIFT << (position % 64));
                (address, depth) = (child(node, row), depth + 1);
                continue;
            }
            let guard = (node & GUARDED != 0).then_some(node as u32 as usize);
            if guard.map_or(node != 0, |guard| self.answer_if_fits(guard, row) != 0) {
                return Some(());
            }
            let width = TEST_WIDTHS[depth.min(TEST_WIDTHS.len() - 1)];
            let replacement = match next_test(&footprint.runs, &untested, width) {
                None => answer.into(),
                Some(_) if guard.is_none() && depth >= EAGER_DEPTH => {
                    let pairs = footprint
                        .read
                        .iter()
                        .zip(row)
                        .flat_map(|(&read, word)| [read, word & read]);
                    let record: smallvec::SmallVec<[u64; 16]> =
                        [answer.into()].into_iter().chain(pairs).collect();
                    GUARDED | u64::from(self.store(&record)?)
                }
                Some(run) => {
                    let (first, mask) = (self.allocate(1 << run.len())?, bits::low_bits(run.len()));
                    if let Some(guard) = guard {
                        let value =
                            self.word(guard + 2 + run.start / 64 * 2) >> (run.start % 64) & mask;
                        self.words[first + value as usize].store(node, Ordering::Relaxed);
                    }
                    first as u64 | mask << MASK_SHIFT | (run.start as u64) << POSITION_SHIFT
                }
            };
            // If another worker got here first, the next turn follows its node.
            let _ = self.words[address].compare_exchange(
                node,
                replacement,
                Ordering::Release,
                Ordering::Relaxed,
            );
        }
    }

    fn allocate(&self, words: usize) -> Option<usize> {
        let fits = |used: usize| Some(used + words).filter(|&end| end <= self.words.len());
        self.used.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).ok()
    }
}

#[inline(always)]
fn position(test: u64) -> usize {
    (test >> POSITION_SHIFT) as usize
}

#[inline(always)]
fn child(test: u64, row: &[u64]) -> usize {
    let word = if let &[word] = row { word } else { row[position(test) / 64] };
    let value = word.wrapping_shr(position(test) as u32) & (test >> MASK_SHIFT) & 0xff;
    test as u32 as usize + value as usize
}

/// The first bits that were read and are untested: at most `width` neighbours in one word.
fn next_test(runs: &[Range<usize>], untested: &[u64], width: usize) -> Option<Range<usize>> {
    let words = runs.iter().flat_map(|run| bits::masks(run.clone()));
    let (word, left) =
        words.map(|(word, mask)| (word, untested[word] & mask)).find(|(_, left)| *left != 0)?;
    let start = left.trailing_zeros() as usize;
    let width = width.min((left >> start).trailing_ones() as usize);
    Some(word * 64 + start..word * 64 + start + width)
}
