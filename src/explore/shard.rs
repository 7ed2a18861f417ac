//! One shard of the visited set: an open-addressing table of 64-bit entries.

use std::hash::BuildHasher;

use memmap2::MmapMut;
use wide::u32x8;

/// What an entry holds. Either way its high half gives its place, and 0 marks an empty slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entries {
    /// A whole row of under 64 bits, scrambled one-to-one, so equal keys are equal states.
    Rows,
    /// Half of a row's hash, and one more than its state's id. A match is confirmed on the row.
    Ids,
}

impl Entries {
    #[inline]
    pub fn key(self, row: &[u64]) -> u64 {
        let &[word] = row else {
            return foldhash::quality::FixedState::default().hash_one(row);
        };
        // Each step is invertible and keeps 0, which only a row of 64 ones could become.
        let key = word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let key = (key ^ key >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        key ^ key >> 32
    }
}

/// Which of `shards`, a power of two, has `key`.
#[inline(always)]
pub(super) fn shard_of(key: u64, shards: usize) -> usize {
    key as usize & (shards - 1)
}

pub(super) fn id_entry(key: u64, id: u32) -> u64 {
    key & !u64::from(u32::MAX) | (u64::from(id) + 1)
}

pub(super) fn entry_id(entry: u64) -> u32 {
    (entry as u32).wrapping_sub(1)
}

/// A cache line of entries, filled from the first: their high halves, and their low halves.
/// All are compared at once, since how far a probe would have to go is hard to predict.
pub(super) type Line = [[u32; LINE_SLOTS]; 2];

const LINE_SLOTS: usize = 8;
const PAGE_LINES: usize = 64;

/// The memory is mapped directly, to get huge pages and to hand it back as soon as it is outgrown.
pub(super) struct Shard {
    memory: MmapMut,
    pub len: usize,
}

impl Shard {
    pub fn new(entries: usize) -> std::io::Result<Shard> {
        let memory = MmapMut::map_anon(bytes_for(entries))?;
        // Only a hint: without huge pages the table is slower, not wrong.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Shard { memory, len: 0 })
    }

    pub fn lines(&self) -> &[Line] {
        bytemuck::cast_slice(&self.memory)
    }

    pub fn lines_mut(&mut self) -> &mut [Line] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// How many bytes making room for `entries` in all would add.
    pub fn growth(&self, entries: usize) -> usize {
        let fits = entries * 6 <= self.lines().len() * LINE_SLOTS * 5;
        if fits { 0 } else { bytes_for(entries) - self.memory.len() }
    }

    /// Makes room, so that it can come to hold `entries` without any moving.
    pub fn reserve(&mut self, entries: usize) -> std::io::Result<()> {
        if self.growth(entries) > 0 {
            let mut grown = Shard::new(entries)?;
            grown.refill(self.lines());
            grown.len = self.len;
            *self = grown;
        }
        Ok(())
    }

    /// Fills an empty table from another's lines.
    fn refill(&mut self, old: &[Line]) {
        let lines = self.lines_mut();
        let mut filled = vec![0_u8; lines.len()];
        for line in old {
            for slot in 0..first_free(line) {
                let entry = get(std::slice::from_ref(line), slot);
                let mut at = home(lines, entry);
                while usize::from(filled[at]) == LINE_SLOTS {
                    at = after(lines, at);
                }
                set(lines, at * LINE_SLOTS + usize::from(filled[at]), entry);
                filled[at] += 1;
            }
        }
    }

    /// Adds entries that are known to be new, and to fit.
    pub fn add_distinct(&mut self, entries: impl Iterator<Item = u64>) {
        let lines: &mut [Line] = bytemuck::cast_slice_mut(&mut self.memory);
        for entry in entries {
            let (Ok(slot) | Err(slot)) = probe(lines, entry, |_| false);
            set(lines, slot, entry);
            self.len += 1;
        }
    }
}

/// A table starts five eighths full and grows at five sixths: at most 13 bytes a state.
fn bytes_for(entries: usize) -> usize {
    (entries * 8 / 5 / LINE_SLOTS + 1).next_multiple_of(PAGE_LINES) * size_of::<Line>()
}

#[inline(always)]
pub(super) fn get(lines: &[Line], slot: usize) -> u64 {
    let [high, low] = &lines[slot / LINE_SLOTS];
    u64::from(high[slot % LINE_SLOTS]) << 32 | u64::from(low[slot % LINE_SLOTS])
}

#[inline(always)]
pub(super) fn set(lines: &mut [Line], slot: usize, entry: u64) {
    let [high, low] = &mut lines[slot / LINE_SLOTS];
    (high[slot % LINE_SLOTS], low[slot % LINE_SLOTS]) = ((entry >> 32) as u32, entry as u32);
}

/// The line at which the search for `key` starts.
#[inline(always)]
pub(super) fn home(lines: &[Line], key: u64) -> usize {
    (((key >> 32) * lines.len() as u64) >> 32) as usize
}

#[inline(always)]
fn after(lines: &[Line], at: usize) -> usize {
    if at + 1 == lines.len() { 0 } else { at + 1 }
}

#[inline(always)]
fn first_free([high, low]: &Line) -> usize {
    let free =
        (u32x8::from_array(*high) | u32x8::from_array(*low)).simd_eq(u32x8::splat(0)).to_bitmask();
    (free | 1 << LINE_SLOTS).trailing_zeros() as usize
}

/// A bit for each slot that has the high half of `key`.
#[inline(always)]
fn alike([high, _]: &Line, key: u64) -> u32 {
    u32x8::from_array(*high).simd_eq(u32x8::splat((key >> 32) as u32)).to_bitmask()
}

/// The first entry in `line` that has the high half of `key`.
#[inline(always)]
pub(super) fn first_alike(line: &Line, key: u64) -> Option<u64> {
    let slot = alike(line, key).trailing_zeros() as usize;
    (slot < LINE_SLOTS).then(|| get(std::slice::from_ref(line), slot)).filter(|&entry| entry != 0)
}

#[inline(always)]
pub(super) fn is_full([high, low]: &Line) -> bool {
    high[LINE_SLOTS - 1] | low[LINE_SLOTS - 1] != 0
}

/// The slot of an entry that has the high half of `key` and `matches`, or else the empty slot
/// where `key` belongs.
#[inline(always)]
pub(super) fn probe(
    lines: &[Line],
    key: u64,
    matches: impl Fn(u64) -> bool,
) -> Result<usize, usize> {
    let mut at = home(lines, key);
    loop {
        let line = &lines[at];
        let mut alike = alike(line, key);
        while alike != 0 {
            let slot = alike.trailing_zeros() as usize;
            let entry = get(std::slice::from_ref(line), slot % LINE_SLOTS);
            if entry != 0 && matches(entry) {
                return Ok(at * LINE_SLOTS + slot);
            }
            alike &= alike - 1;
        }
        match first_free(line) {
            LINE_SLOTS => at = after(lines, at),
            free => return Err(at * LINE_SLOTS + free),
        }
    }
}
