//! Looking a batch's candidates up in one shard.

use prefetch_index::prefetch_index;

use super::chunk::Chunk;
use super::rows::Rows;
use super::shard::{Line, Shard, entry_id, first_alike, get, home, id_entry, is_full, probe, set};
use super::worker::Rules;
use crate::model::packing::same;

/// How many keys ahead a key's first line is fetched from memory, so that the cache misses overlap.
const LINE_AHEAD: usize = 28;
/// By this many ahead it has come, and shows what else to fetch.
const REST_AHEAD: usize = 12;

/// What one shard made of a batch's candidates.
#[derive(Default)]
#[repr(align(128))] // Neighbours belong to other threads.
pub(super) struct Lookups {
    /// The candidates that it did not have, in order. Until they are numbered, each has a
    /// provisional id: the count of stored states, plus its index here.
    pub unseen: Vec<Unseen>,
    /// Every candidate's id or provisional id, if edges are kept.
    pub ids: Vec<u32>,
    /// Where each chunk starts in `unseen` and in `ids`, and where the last ends.
    pub starts: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Unseen {
    pub chunk: u32,
    pub candidate: u32,
    pub slot: u32,
    pub id: u32,
}

/// What is the same for every shard.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub chunks: &'a [Chunk],
    pub rows: &'a Rows,
    pub rules: &'a Rules,
}

impl Lookups {
    /// Looks up what the chunks have for shard `index`. `HAS_IDS` is the kind of its entries.
    pub fn look_up<const HAS_IDS: bool>(
        &mut self,
        shard: &mut Shard,
        index: usize,
        around: Surroundings,
    ) {
        let Surroundings { chunks, rows, rules } = around;
        self.unseen.clear();
        self.ids.clear();
        self.starts.clear();
        let lines = shard.lines_mut();
        let (inserts, keeps_ids) = (!rules.is_last, HAS_IDS && rules.keeps_edges);
        let bucket_of = |chunk: usize| chunks.get(chunk).map_or(&[][..], |c| &c.buckets[index]);
        for (chunk_index, chunk) in chunks.iter().enumerate() {
            self.starts.push((self.unseen.len(), self.ids.len()));
            let [bucket, next, later] = [0, 1, 2].map(|on| bucket_of(chunk_index + on));
            // A cache line holds four, and the processor foresees the rest of a long bucket.
            (0..later.len().min(256)).step_by(4).for_each(|at| prefetch_index(later, at));
            let key_at =
                |at: usize| Some(bucket.get(at).or_else(|| next.get(at - bucket.len()))?.0);
            for (at, &(key, candidate)) in bucket.iter().enumerate() {
                if let Some(key) = key_at(at + LINE_AHEAD) {
                    prefetch_index(&*lines, home(lines, key));
                }
                if let Some(key) = key_at(at + REST_AHEAD) {
                    self.fetch_rest::<HAS_IDS>(lines, key, around);
                }
                let found = probe(lines, key, |entry| match HAS_IDS {
                    false => entry == key,
                    true => {
                        same(self.row(entry_id(entry), around), chunk.row(candidate, rows.words()))
                    }
                });
                let id = found.map(|slot| entry_id(get(lines, slot))).unwrap_or_else(|slot| {
                    let id = rows.len() + self.unseen.len() as u32;
                    if inserts {
                        set(lines, slot, if HAS_IDS { id_entry(key, id) } else { key });
                    }
                    let (chunk, slot) = (chunk_index as u32, slot as u32);
                    self.unseen.push(Unseen { chunk, candidate, slot, id });
                    id
                });
                if keeps_ids {
                    self.ids.push(id);
                }
            }
        }
        self.starts.push((self.unseen.len(), self.ids.len()));
        shard.len += if inserts { self.unseen.len() } else { 0 };
    }

    /// Starts to fetch the lines that `key` may overflow into, and the row that it may equal.
    #[inline(always)]
    fn fetch_rest<const HAS_IDS: bool>(&self, lines: &[Line], key: u64, around: Surroundings) {
        let at = home(lines, key);
        let step = usize::from(is_full(&lines[at]));
        prefetch_index(lines, at + step);
        prefetch_index(lines, at + 2 * step);
        if HAS_IDS && let Some(entry) = first_alike(&lines[at], key) {
            prefetch_index(self.row(entry_id(entry), around), 0);
        }
    }

    /// The row of a state with an id, or with a provisional one.
    #[inline(always)]
    fn row<'a>(&self, id: u32, Surroundings { chunks, rows, .. }: Surroundings<'a>) -> &'a [u64] {
        id.checked_sub(rows.len()).map_or_else(
            || rows.get(id),
            |index| {
                let unseen = self.unseen[index as usize];
                chunks[unseen.chunk as usize].row(unseen.candidate, rows.words())
            },
        )
    }
}
