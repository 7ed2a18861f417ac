//! Items as bits. The n-th item of every state shares one column, as wide as the widest so far.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::MOST_ITEMS;
use crate::model::packing::{Repack, words_for};

/// How many widenings may follow hard on another before each makes room to spare.
const THRIFTY_WIDENINGS: u32 = 8;

#[derive(Default)]
pub(super) struct Columns {
    layout: Layout,
    /// The bits that have been set in any row of this layout.
    used: Vec<Used>,
    /// The bits that have been set in each column, in earlier layouts or by states that did not fit.
    wanted: Mutex<Vec<u64>>,
    /// How many states had been expanded at the last widening.
    widened_at: u64,
    hasty_widenings: u32,
}

#[derive(Default)]
#[repr(align(128))] // Every thread reads it, so it must not lie beside what one of them writes.
struct Used(AtomicU64);

#[derive(Clone, Default)]
struct Layout {
    columns: Vec<Column>,
    bits: usize,
}

/// A column lies within one word.
#[derive(Clone, Copy)]
struct Column {
    mask: u64,
    word: u32,
    shift: u32,
}

impl Layout {
    fn new(widths: impl Iterator<Item = u32>) -> Layout {
        let mut end = 0_u32;
        let columns = widths.map(|width| {
            let start = if end % 64 + width > 64 { end.next_multiple_of(64) } else { end };
            end = start + width;
            let mask = u64::MAX.unbounded_shr(64 - width);
            // An empty column may not start a word that no other uses.
            let start = if width == 0 { start.saturating_sub(1) } else { start };
            Column { mask, word: start / 64, shift: start % 64 }
        });
        Layout { columns: columns.collect(), bits: end as usize }
    }

    /// With the narrowest columns as wide as they can be for nothing, since widening late is costly.
    fn roomy(widths: &[u32]) -> Layout {
        let at_least = |least| Layout::new(widths.iter().map(|&width| width.max(least)));
        let tight = at_least(0);
        // The explorer is fastest with rows of under 64 bits.
        let room = if tight.bits < 64 { 63 } else { 64 * words_for(tight.bits) };
        (1..64).map(at_least).take_while(|it| it.bits <= room).last().unwrap_or(tight)
    }

    #[inline]
    fn pack(&self, items: &[u64], row: &mut [u64]) -> bool {
        let (mut at, mut word) = (0, 0);
        for (&item, column) in items.iter().zip(&self.columns) {
            if item > column.mask {
                return false;
            }
            if column.word != at {
                row[at as usize] = word;
                (at, word) = (column.word, 0);
            }
            word |= item << column.shift;
        }
        row[at as usize] = word;
        items.len() <= self.columns.len()
    }
}

impl Columns {
    pub fn bits(&self) -> usize {
        self.layout.bits
    }

    #[inline]
    pub fn pack(&self, items: &[u64], row: &mut [u64]) -> bool {
        if !self.layout.pack(items, row) {
            self.want(items);
            return false;
        }
        for (Used(used), &word) in self.used.iter().zip(&*row) {
            if word & !used.load(Relaxed) != 0 {
                used.fetch_or(word, Relaxed);
            }
        }
        true
    }

    #[cold]
    fn want(&self, items: &[u64]) {
        let mut wanted = self.wanted.lock().expect("nothing panics under this lock");
        let len = wanted.len().max(items.len());
        wanted.resize(len, 0);
        wanted.iter_mut().zip(items).for_each(|(wanted, item)| *wanted |= item);
    }

    /// The items in a row, and a zero for each column past their end.
    #[inline]
    pub fn unpack(&self, row: &[u64]) -> impl Iterator<Item = u64> {
        let word = |at: u32| row.get(at as usize).copied().unwrap_or(0);
        self.layout.columns.iter().map(move |it| word(it.word) >> it.shift & it.mask)
    }

    /// The first item.
    #[inline]
    pub fn flags(&self, row: &[u64]) -> u64 {
        row[0] & self.layout.columns[0].mask
    }

    /// Makes room for what did not fit. Each widening rewrites every row, so where they come
    /// faster than the search grows, it trades memory for fewer of them.
    pub fn widen(&mut self, expanded: u64) -> Repack {
        let is_hasty = expanded > 256 && expanded - self.widened_at < expanded / 8;
        self.hasty_widenings += u32::from(is_hasty);
        self.widened_at = expanded;
        let spare = self.hasty_widenings / THRIFTY_WIDENINGS;

        let used: Vec<_> = self.used.iter().map(|Used(word)| word.load(Relaxed)).collect();
        self.want(&self.unpack(&used).collect::<Vec<_>>());
        let masks = self.wanted.get_mut().expect("nothing panics under this lock");
        let old_len = self.layout.columns.len();
        let spare_len = if spare > 0 && masks.len() > old_len { old_len * 3 / 2 } else { old_len };
        masks.resize(masks.len().max(spare_len.min(MOST_ITEMS)), 0);
        let widths = masks.iter().map(|mask| mask.bit_width());
        let least = widths.clone().max().unwrap_or(0).min((1 << spare.min(6)) & !1);
        let widths: Vec<_> = widths.map(|width| width.max(least)).collect();
        let new = Layout::roomy(&widths);
        self.used = (0..words_for(new.bits)).map(|_| Used::default()).collect();
        let old = std::mem::replace(&mut self.layout, new.clone());
        Box::new(move |from, to| {
            for (old, new) in old.columns.iter().zip(&new.columns) {
                to[new.word as usize] |=
                    (from[old.word as usize] >> old.shift & old.mask) << new.shift;
            }
        })
    }
}
