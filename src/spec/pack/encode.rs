//! A state's items, taken from what its `Hash` writes.

use std::hash::{Hash, Hasher};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::MOST_ITEMS;
use super::decode::decode;
use super::mirror::Mirror;
use crate::model::Interner;
use crate::value::Text;

/// The standard library ends a string's bytes with this one, which UTF-8 never uses.
const END_OF_STRING: u8 = 0xff;
const MOST_CACHED_STRINGS: usize = 1 << 14;
const SHORT_CODES: usize = 1 << 7;

pub(super) struct Encoder<'p> {
    items: Vec<u64>,
    /// How many bytes are pending. They are a string if [`END_OF_STRING`] comes next, and otherwise
    /// a slice of integers.
    pending: usize,
    /// The pending bytes if they fit, which spares calls to copy and compare them.
    short: [[u8; 8]; 2],
    long: Vec<u8>,
    strings: Strings<'p>,
    /// Some short strings, by hash: the bytes, the length and the code.
    short_codes: [([u64; 2], u32, u32); SHORT_CODES],
    codes: foldhash::HashMap<Box<[u8]>, u32>,
}

impl<'p> Encoder<'p> {
    pub fn new(table: &'p Interner<Text>) -> Self {
        let (items, pending, short, long, codes) = Default::default();
        let (strings, short_codes) = (Strings { table, end: 0 }, [([0; 2], 0, 0); SHORT_CODES]);
        Encoder { items, pending, short, long, strings, short_codes, codes }
    }

    /// Makes the items `first`, and then those of `value`.
    #[inline]
    pub fn encode(&mut self, first: u64, value: &impl Hash) {
        (self.strings.end, self.pending) = (0, 0);
        self.items.clear();
        self.items.push(first);
        value.hash(self);
        self.end_integers();
    }

    #[inline]
    pub fn items(&self) -> &[u64] {
        &self.items
    }

    /// Whether the items give back `value`, which has just been encoded.
    #[inline]
    pub fn decodes_as<T: DeserializeOwned + Eq>(&self, value: &T) -> bool {
        let items = self.items[1..].iter().copied();
        decode(items, self.strings, MOST_ITEMS).is_some_and(|it: T| it == *value)
    }

    /// Whether `value`, which has just been encoded, serializes to the same items.
    #[inline]
    pub fn is_mirrored_by(&mut self, value: &impl Serialize) -> bool {
        let (len, strings) = (self.items.len(), self.strings);
        let is_same =
            value.serialize(Mirror(self)).is_ok() && self.items[1..len] == self.items[len..];
        self.items.truncate(len);
        self.strings = strings;
        is_same
    }

    #[inline(always)]
    fn end_integers(&mut self) {
        if self.pending != 0 {
            self.split_integers();
        }
    }

    /// A slice comes after its length, which tells how big its integers are.
    #[inline(never)]
    fn split_integers(&mut self) {
        let bytes = self
            .short
            .as_flattened()
            .get(..std::mem::take(&mut self.pending))
            .unwrap_or(&self.long);
        let len = self.items.last().map_or(0, |len| *len as usize);
        match [2, 4, 8, 16].into_iter().find(|size| len.checked_mul(*size) == Some(bytes.len())) {
            None => self.items.extend(bytes.iter().map(|byte| u64::from(*byte))),
            Some(2) => self
                .items
                .extend(bytes.as_chunks().0.iter().map(|it| u64::from(u16::from_ne_bytes(*it)))),
            Some(4) => self
                .items
                .extend(bytes.as_chunks().0.iter().map(|it| u64::from(u32::from_ne_bytes(*it)))),
            Some(_) => {
                self.items.extend(bytes.as_chunks().0.iter().map(|it| u64::from_ne_bytes(*it)))
            }
        }
    }

    #[inline(always)]
    fn end_string(&mut self) {
        let ([low, high], len) =
            (self.short.map(u64::from_le_bytes), std::mem::take(&mut self.pending));
        let hash = (low ^ high).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = (hash >> (64 - SHORT_CODES.ilog2())) as usize;
        let (known, known_len, code) = self.short_codes[place];
        // Word by word: one wide comparison would wait for the narrow stores before it.
        let difference = (known[0] ^ low) | (known[1] ^ high) | (u64::from(known_len) ^ len as u64);
        let code = if difference == 0 { code } else { self.look_up(len, place) };
        self.items.push(code.into());
        self.strings.end = self.strings.end.max(u64::from(code) + 1);
    }

    #[inline(never)]
    fn look_up(&mut self, len: usize, place: usize) -> u32 {
        let bytes = self.short.as_flattened().get(..len).unwrap_or(&self.long);
        let code = self.codes.get(bytes).copied().unwrap_or_else(|| {
            if self.codes.len() == MOST_CACHED_STRINGS {
                self.codes.clear();
            }
            // The decoder reads 255, which an empty string leaves behind, as that string.
            let code = self.strings.table.intern(&String::from_utf8_lossy(bytes).as_ref().into());
            let code = code + u32::from(code >= END_OF_STRING.into());
            self.codes.insert(bytes.into(), code);
            code
        });
        if len <= size_of_val(&self.short) {
            self.short_codes[place] = (self.short.map(u64::from_le_bytes), len as u32, code);
        }
        code
    }
}

/// Up to 16 bytes as little-endian words, read in two parts that may overlap.
#[inline(always)]
fn as_words(bytes: &[u8]) -> Option<[u64; 2]> {
    let missing_bits = 8 * 16_usize.checked_sub(bytes.len())? as u32;
    Some(if let Some((low, high)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [u64::from_le_bytes(*low), u64::from_le_bytes(*high).unbounded_shr(missing_bits)]
    } else if let Some((low, high)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        let [low, high] = [low, high].map(|it| u64::from(u32::from_le_bytes(*it)));
        [low | high << (8 * (bytes.len() - 4)), 0]
    } else {
        let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u64::from(byte) << (8 * at));
        [byte(0) | byte(1) | byte(2), 0]
    })
}

/// The strings that items may stand for.
#[derive(Clone, Copy)]
pub(super) struct Strings<'p> {
    pub table: &'p Interner<Text>,
    /// Codes from here up are refused, so that whether a wrong guess reads back cannot depend on
    /// what other states have added to the table since.
    pub end: u64,
}

impl<'p> Strings<'p> {
    #[inline]
    pub fn get(self, item: u64) -> Option<&'p str> {
        let code = match item.cmp(&END_OF_STRING.into()) {
            std::cmp::Ordering::Equal => return Some(""),
            order => item - u64::from(order.is_gt()),
        };
        self.table.try_get(code as u32).filter(|_| item < self.end).map(Text::as_str)
    }
}

/// Signed integers arrive as unsigned ones of their size.
impl Hasher for Encoder<'_> {
    fn finish(&self) -> u64 {
        0
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.end_integers();
        self.pending = bytes.len();
        match as_words(bytes) {
            Some(short) => self.short = short.map(u64::to_le_bytes),
            None => bytes.clone_into(&mut self.long),
        }
    }

    #[inline(always)]
    fn write_u8(&mut self, value: u8) {
        if value == END_OF_STRING && self.pending != 0 {
            self.end_string();
        } else {
            self.write_u64(value.into());
        }
    }

    #[inline]
    fn write_u16(&mut self, value: u16) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        self.end_integers();
        self.items.push(value);
    }

    #[inline]
    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }
}
