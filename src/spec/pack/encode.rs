//! A state's items, taken from what its `Hash` writes.

use std::any::type_name;
use std::hash::{Hash, Hasher};

use crate::model::Interner;
use crate::value::Text;

/// The standard library ends a string's bytes with this one, which UTF-8 never uses.
const END_OF_STRING: u8 = 0xff;
const MOST_CACHED_STRINGS: usize = 1 << 14;

/// Whether `T` is made only of standard types, whose `Hash` and `Deserialize` are known to agree.
/// Bytes are left out, since one of them can be taken for [`END_OF_STRING`].
pub(super) fn is_standard<T>() -> bool {
    const PLAIN: &str = "bool char u16 u32 u64 u128 usize i16 i32 i64 i128 isize \
        alloc::string::String alloc::vec::Vec alloc::collections::vec_deque::VecDeque \
        alloc::collections::btree::map::BTreeMap alloc::collections::btree::set::BTreeSet \
        core::option::Option";
    let mut names =
        type_name::<T>().split(['<', '>', '(', ')', ',', ' ']).filter(|it| !it.is_empty());
    names.all(|name| PLAIN.split(' ').any(|plain| plain == name))
}

pub(super) struct Encoder<'p> {
    items: Vec<u64>,
    /// Bytes that are a string if [`END_OF_STRING`] comes next, and otherwise a slice of integers.
    bytes: Vec<u8>,
    strings: Strings<'p>,
    codes: foldhash::HashMap<Box<[u8]>, u32>,
}

impl<'p> Encoder<'p> {
    pub fn new(table: &'p Interner<Text>) -> Self {
        let (items, bytes, codes) = Default::default();
        Encoder { items, bytes, strings: Strings { table, end: 0 }, codes }
    }

    /// `first`, and then the items of `value`; and the strings among them.
    #[inline]
    pub fn encode(&mut self, first: u64, value: &impl Hash) -> (&[u64], Strings<'p>) {
        self.strings.end = 0;
        self.items.clear();
        self.items.push(first);
        value.hash(self);
        self.end_integers();
        (&self.items, self.strings)
    }

    #[inline]
    fn end_integers(&mut self) {
        if !self.bytes.is_empty() {
            self.split_integers();
        }
    }

    /// A slice comes after its length, which tells how big its integers are.
    #[inline(never)]
    fn split_integers(&mut self) {
        let (len, bytes) = (self.items.last().map_or(0, |len| *len as usize), &self.bytes);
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
        self.bytes.clear();
    }

    #[inline]
    fn end_string(&mut self) {
        let code =
            self.codes.get(self.bytes.as_slice()).copied().unwrap_or_else(|| self.new_code());
        self.items.push(code.into());
        self.strings.end = self.strings.end.max(u64::from(code) + 1);
        self.bytes.clear();
    }

    #[cold]
    fn new_code(&mut self) -> u32 {
        if self.codes.len() == MOST_CACHED_STRINGS {
            self.codes.clear();
        }
        // The decoder reads 255, which an empty string leaves behind, as that string.
        let code = self.strings.table.intern(&String::from_utf8_lossy(&self.bytes).as_ref().into());
        let code = code + u32::from(code >= END_OF_STRING.into());
        self.codes.insert(self.bytes.as_slice().into(), code);
        code
    }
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

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.end_integers();
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u8(&mut self, value: u8) {
        if value == END_OF_STRING && !self.bytes.is_empty() {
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
