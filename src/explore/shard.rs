//! One shard of the visited set: an open-addressing table of 64-bit entries.

use std::hash::BuildHasher;

use memmap2::MmapMut;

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

pub(super) fn id_entry(key: u64, id: u32) -> u64 {
    key & !u64::from(u32::MAX) | (u64::from(id) + 1)
}

pub(super) fn entry_id(entry: u64) -> u32 {
    (entry as u32).wrapping_sub(1)
}

/// The memory is mapped directly, to get huge pages and to hand it back as soon as it is outgrown.
pub(super) struct Shard {
    memory: MmapMut,
    pub len: usize,
}

const PAGE_SLOTS: usize = 512;

impl Shard {
    pub fn new(entries: usize) -> std::io::Result<Shard> {
        let memory = MmapMut::map_anon(slots_for(entries) * 8)?;
        // Only a hint: without huge pages the table is slower, not wrong.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Shard { memory, len: 0 })
    }

    pub fn slots(&self) -> &[u64] {
        bytemuck::cast_slice(&self.memory)
    }

    pub fn slots_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// How many bytes making room for `entries` in all would add.
    pub fn growth(&self, entries: usize) -> usize {
        let fits = entries * 5 <= self.slots().len() * 4;
        if fits { 0 } else { slots_for(entries) * 8 - self.memory.len() }
    }

    /// Makes room, so that it can come to hold `entries` without any moving.
    pub fn reserve(&mut self, entries: usize) -> std::io::Result<()> {
        if self.growth(entries) > 0 {
            let mut grown = Shard::new(entries)?;
            grown.refill(self.slots());
            grown.len = self.len;
            *self = grown;
        }
        Ok(())
    }

    /// Fills an empty table from another's slots. Which slots are taken is random, so this is
    /// written to need no branch on that.
    fn refill(&mut self, old: &[u64]) {
        let slots = self.slots_mut();
        let mut taken = vec![0_u64; slots.len() / 64];
        let mut entries = [0; PAGE_SLOTS];
        for page in old.chunks_exact(PAGE_SLOTS) {
            let mut count = 0;
            for &entry in page {
                entries[count % PAGE_SLOTS] = entry;
                count += usize::from(entry != 0);
            }
            for &entry in &entries[..count] {
                let home = home(slots, entry);
                let (mut word, mut free) = (home / 64, !taken[home / 64] & u64::MAX << (home % 64));
                while free == 0 {
                    word = (word + 1) % taken.len();
                    free = !taken[word];
                }
                taken[word] |= free & free.wrapping_neg();
                slots[word * 64 + free.trailing_zeros() as usize] = entry;
            }
        }
    }

    /// Adds entries that are known to be new, and to fit.
    pub fn add_distinct(&mut self, entries: impl Iterator<Item = u64>) {
        let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut self.memory);
        for entry in entries {
            let (Ok(slot) | Err(slot)) = probe(slots, entry, |_| false);
            slots[slot] = entry;
            self.len += 1;
        }
    }
}

/// A table starts four sevenths full and grows at four fifths: at most 14 bytes a state.
fn slots_for(entries: usize) -> usize {
    (entries * 7 / 4 + 1).next_multiple_of(PAGE_SLOTS)
}

#[inline]
pub(super) fn home(slots: &[u64], key: u64) -> usize {
    (((key >> 32) * slots.len() as u64) >> 32) as usize
}

/// The slot whose entry `matches`, or else the empty slot where `key` belongs.
#[inline]
pub(super) fn probe(
    slots: &[u64],
    key: u64,
    matches: impl Fn(u64) -> bool,
) -> Result<usize, usize> {
    let mut slot = home(slots, key);
    loop {
        match slots[slot] {
            0 => return Err(slot),
            entry if matches(entry) => return Ok(slot),
            _ => slot = if slot + 1 == slots.len() { 0 } else { slot + 1 },
        }
    }
}
