//! What evaluations gave, filed under the bits that they read.
//!
//! Each question, such as one call, has a decision tree: a test picks a child by a few bits of the
//! row, in the order that the evaluator read them (after LTSmin's and ProB's transition caches).
//! The trees of all workers lie in one array of atomic words, and only ever gain nodes, so
//! following one takes no lock.

mod gate;
mod lookups;

use std::alloc::{Layout, handle_alloc_error};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapRaw};
use smallvec::SmallVec;

pub use self::gate::Gate;
pub use self::lookups::{Descent, Lookup, MOST_LOOKUPS};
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
/// A test of how many ones a run has. Its low half is the address of the run's start and end, and
/// then of a child for each number.
const COUNTING: u64 = 1 << 62;

/// A position lies below those two marks. Wider rows are not filed.
const MOST_ROW_WORDS: usize = (COUNTING >> POSITION_SHIFT) as usize / 64;

/// Down to this depth, every bit that was read is tested. Past it, memory matters more.
const EAGER_DEPTH: usize = 6;
/// The most bits that a test takes at each depth; the last goes for all deeper ones.
const TEST_WIDTHS: [usize; 4] = [8, 6, 5, 4];

const FEWEST_BYTES: usize = 64 << 20;
/// Addresses are 32 bits.
const MOST_BYTES: usize = 1 << 31;

pub struct Memo {
    /// The roots, then nodes and records. Only the pages that are used take up memory.
    memory: MmapRaw,
    roots: usize,
    used: Used,
}

#[repr(align(128))] // Writing this must not slow the reading of its neighbours.
struct Used(AtomicUsize);

impl Memo {
    pub fn new(roots: usize) -> Memo {
        Memo::of_size(roots, FEWEST_BYTES)
    }

    /// An empty memo of about `bytes`, or of the usual size if that is more.
    pub fn of_size(roots: usize, bytes: usize) -> Memo {
        let least = Layout::array::<u64>(2 * roots + (1 << 17)).expect("roots are few");
        let memory = MmapMut::map_anon(bytes.clamp(FEWEST_BYTES, MOST_BYTES))
            .or_else(|_| MmapMut::map_anon(least.size()))
            .unwrap_or_else(|_| handle_alloc_error(least));
        // Only a hint, and not for the start, which is all that a small contract touches.
        #[cfg(target_os = "linux")]
        let _ = memory.advise_range(memmap2::Advice::HugePage, 1 << 20, memory.len() - (1 << 20));
        Memo { memory: memory.into(), roots, used: Used(roots.into()) }
    }

    #[inline(always)]
    #[expect(unsafe_code, reason = "a boxed slice that grows costs `broker` 4 more bytes a state")]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: The mapping has this size, is aligned to a page, starts as zeros, lives as long
        // as `self`, and is reached only through these atomics.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / 8) }
    }

    pub fn roots(&self) -> usize {
        self.roots
    }

    pub fn is_crowded(&self) -> bool {
        self.used.0.load(Ordering::Relaxed) > self.words().len() / 16 * 15
    }

    #[inline(always)]
    pub fn trees(&self) -> Trees<'_> {
        Trees { words: self.words(), roots: self.roots }
    }

    /// Stores a record, and gives its address, which is past all roots.
    pub fn store(&self, record: &[u64]) -> Option<u32> {
        let address = self.allocate(record.len())?;
        let words = self.words()[address..].iter().zip(record);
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
        if row.len() > MOST_ROW_WORDS {
            return None;
        }
        let mut untested = SmallVec::<u64, 8>::from(&footprint.read[..]);
        let (mut address, mut depth) = (Some(tree).filter(|&tree| tree < self.roots)?, 0);
        let mut uncounted: SmallVec<_, 4> = footprint.counts.iter().cloned().collect();
        let trees = self.trees();
        loop {
            let node = trees.word(address);
            if node & MASK != 0 {
                untested[position(node) / 64] &= !tested_bits(node);
                (address, depth) = (child(node, row), depth + 1);
                continue;
            }
            if node & COUNTING != 0 {
                let run;
                (run, address) = trees.counted(node, row);
                uncounted.retain(|other| *other != run);
                continue;
            }
            let guard = (node & GUARDED != 0).then_some(node as u32 as usize);
            if guard.map_or(node != 0, |guard| trees.answer_if_fits(guard, row) != 0) {
                return Some(());
            }
            let width = TEST_WIDTHS[depth.min(TEST_WIDTHS.len() - 1)];
            let test = next_test(&footprint.runs, &untested, width);
            let replacement = match test {
                // A guard holds no counts, so these come early, and one that is in the way is lost.
                // The root is left to a plain test, which a gate can make.
                _ if let Some(run) = uncounted.first().filter(|_| depth > 0 || test.is_none()) => {
                    let first = self.allocate(3 + run.len())?;
                    self.words()[first].store(run.start as u64, Ordering::Relaxed);
                    self.words()[first + 1].store(run.end as u64, Ordering::Relaxed);
                    COUNTING | first as u64
                }
                None => answer.into(),
                Some(_) if guard.is_none() && depth >= EAGER_DEPTH => {
                    let pairs = footprint
                        .read
                        .iter()
                        .zip(row)
                        .flat_map(|(&read, word)| [read, word & read]);
                    let record: SmallVec<u64, 16> =
                        [answer.into()].into_iter().chain(pairs).collect();
                    GUARDED | u64::from(self.store(&record)?)
                }
                Some(run) => {
                    let (first, mask) = (self.allocate(1 << run.len())?, bits::low_bits(run.len()));
                    if let Some(guard) = guard {
                        let value =
                            trees.word(guard + 2 + run.start / 64 * 2) >> (run.start % 64) & mask;
                        self.words()[first + value as usize].store(node, Ordering::Relaxed);
                    }
                    first as u64 | mask << MASK_SHIFT | (run.start as u64) << POSITION_SHIFT
                }
            };
            // If another worker got here first, the next turn follows its node.
            let _ = self.words()[address].compare_exchange(
                node,
                replacement,
                Ordering::Release,
                Ordering::Relaxed,
            );
        }
    }

    fn allocate(&self, words: usize) -> Option<usize> {
        let fits = |used: usize| Some(used + words).filter(|&end| end <= self.words().len());
        self.used.0.try_update(Ordering::Relaxed, Ordering::Relaxed, fits).ok()
    }
}

/// The memo, for reading. As a copy it stays in registers, which atomic loads would otherwise undo.
#[derive(Clone, Copy)]
pub struct Trees<'a> {
    words: &'a [AtomicU64],
    roots: usize,
}

impl Trees<'_> {
    /// The answer that `tree` has for `row`, or 0.
    #[inline(always)]
    pub fn find(self, tree: usize, row: &[u64]) -> u32 {
        self.find_noting(tree, row, |_, _| ())
    }

    /// [`find`](Self::find), which tells `note` the bits of each word that the answer rests on.
    #[inline(always)]
    pub fn find_noting(self, tree: usize, row: &[u64], note: impl FnMut(usize, u64)) -> u32 {
        self.follow(self.root(tree), row, note)
    }

    #[inline(always)]
    fn root(self, tree: usize) -> u64 {
        if tree < self.roots { self.word(tree) } else { 0 }
    }

    #[inline(always)]
    fn follow(self, mut node: u64, row: &[u64], mut note: impl FnMut(usize, u64)) -> u32 {
        loop {
            while node & MASK != 0 {
                note(position(node) / 64, tested_bits(node));
                node = self.word(child(node, row));
            }
            if node & (GUARDED | COUNTING) == 0 {
                return node as u32;
            }
            if node & GUARDED != 0 {
                break;
            }
            let (run, child) = self.counted(node, row);
            bits::masks(run).for_each(|(at, bits)| note(at, bits));
            node = self.word(child);
        }
        let guard = node as u32 as usize;
        (0..row.len()).for_each(|at| note(at, self.word(guard + 1 + 2 * at)));
        self.answer_if_fits(guard, row)
    }

    /// The run that a counting test looks at, and the address of its child for `row`.
    #[inline(always)]
    fn counted(self, test: u64, row: &[u64]) -> (Range<usize>, usize) {
        let first = test as u32 as usize;
        let run = self.word(first) as usize..self.word(first + 1) as usize;
        (run.clone(), first + 2 + bits::count(run, row))
    }

    #[inline(always)]
    fn answer_if_fits(self, guard: usize, row: &[u64]) -> u32 {
        let fits =
            |(at, word)| word & self.word(guard + 1 + 2 * at) == self.word(guard + 2 + 2 * at);
        if row.iter().enumerate().all(fits) { self.word(guard) as u32 } else { 0 }
    }

    /// A reader of the `len` words at `address`, which checks their bounds only once.
    #[inline(always)]
    pub fn reader(self, address: usize, len: usize) -> impl Fn(usize) -> u64 {
        let words = &self.words[address..address + len];
        move |at| words[at].load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn word(self, address: usize) -> u64 {
        self.words[address].load(Ordering::Acquire)
    }
}

#[inline(always)]
fn tested_bits(test: u64) -> u64 {
    (test & MASK) >> MASK_SHIFT << (position(test) % 64)
}

#[inline(always)]
fn position(test: u64) -> usize {
    ((test & !(GUARDED | COUNTING)) >> POSITION_SHIFT) as usize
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
