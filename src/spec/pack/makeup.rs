//! What a state's type is made of, which decides how much it takes to trust its items.
//!
//! Types are known by their names. A name that is not recognised only costs time.

use std::any::type_name;
use std::cell::Cell;

use serde::de::{self, DeserializeSeed, Visitor};

use super::decode::WrongGuess;
use super::encode::Encoder;
use crate::model::Interner;
use crate::spec::Data;
use crate::spec::scene::Scene;

const INTEGERS: [&str; 10] =
    ["u16", "u32", "u64", "u128", "usize", "i16", "i32", "i64", "i128", "isize"];
const BYTES: [&str; 2] = ["u8", "i8"];
const TEXTS: [&str; 2] = ["char", "alloc::string::String"];
const LISTS: [&str; 3] = [
    "alloc::vec::Vec",
    "alloc::collections::vec_deque::VecDeque",
    "alloc::collections::btree::set::BTreeSet",
];
const MAP: &str = "alloc::collections::btree::map::BTreeMap";
const OPTION: &str = "core::option::Option";

/// Deeper than this, a type is taken to be recursive.
const MOST_DEPTH: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Makeup {
    /// Only standard types, whose `Hash` and `Deserialize` are known to agree. Bytes are left out,
    /// since one of them can be taken for the end of a string.
    Standard,
    /// Standard types, and structs that derive `Deserialize` and have no room for a field that it
    /// skips. A sample has shown that `Hash` and `Serialize` go through every field in that order,
    /// so a state reads back if the two agree on it.
    Structs,
    /// Anything else, which has to be read back.
    Unknown,
}

impl Makeup {
    pub fn of<T: Data>() -> Makeup {
        let names = type_name::<T>().split(['<', '>', '(', ')', ',', ' ']);
        let standard = [&INTEGERS[..], &TEXTS, &LISTS, &["", "bool", MAP, OPTION]].concat();
        if names.into_iter().all(|name| standard.contains(&name)) {
            Makeup::Standard
        } else if Scene::blank().enter(false, || Ok(has_sound_sample::<T>())) == Ok(true) {
            Makeup::Structs
        } else {
            Makeup::Unknown
        }
    }
}

fn has_sound_sample<T: Data>() -> bool {
    let (items, strings) = (Cell::new(Some(0)), Interner::default());
    let sample = T::deserialize(Audit { expected: type_name::<T>(), depth: 0, items: &items });
    let Ok(sample) = sample else { return false };
    let mut encoder = Encoder::new(&strings);
    encoder.encode(0, &sample);
    items.get() == Some(encoder.items().len() - 1)
        && encoder.is_mirrored_by(&sample)
        && encoder.decodes_as(&sample)
}

/// Makes a sample with one of each part, and different values in them. It fails at any part that
/// is not plain.
#[derive(Clone, Copy)]
struct Audit<'i> {
    /// A type that is read as another has a conversion, which may do anything.
    expected: &'static str,
    depth: usize,
    /// How many items the sample has so far; `None` after a failure, which a type might swallow.
    items: &'i Cell<Option<usize>>,
}

impl Audit<'_> {
    /// Counts some items, and gives a small number that differs from those before.
    fn add(self, count: usize) -> u8 {
        self.items.set(self.items.get().map(|items| items + count));
        (self.items.get().unwrap_or(0) % 100) as u8 + 1
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, WrongGuess> {
        let name = type_name::<V::Value>();
        let (head, arguments) = name.split_once('<').unwrap_or((name, ""));
        let inner = Audit { depth: self.depth + 1, ..self };
        let parts = |left| Parts { left, bytes: 0, audit: inner };
        if name != self.expected || self.depth > MOST_DEPTH {
            return Err(WrongGuess);
        } else if name == "()" {
            return visitor.visit_unit();
        } else if name.starts_with('(') {
            return visitor.visit_seq(parts(usize::MAX));
        } else if is_derived(type_name::<V>()) {
            let mut fields = parts(usize::MAX);
            let value = visitor.visit_seq(&mut fields)?;
            return if fields.bytes == size_of::<V::Value>() { Ok(value) } else { Err(WrongGuess) };
        }
        let number = self.add(if head.ends_with("128") { 2 } else { 1 });
        match head {
            "bool" => visitor.visit_bool(true),
            _ if INTEGERS.contains(&head) || BYTES.contains(&head) => visitor.visit_u8(number),
            _ if TEXTS.contains(&head) => visitor.visit_char(number.into()),
            _ if LISTS.contains(&head) => visitor.visit_seq(parts(1)),
            MAP => visitor.visit_map(parts(1)),
            OPTION => {
                let expected = arguments.strip_suffix('>').unwrap_or("");
                visitor.visit_some(Audit { expected, ..inner })
            }
            _ => Err(WrongGuess),
        }
    }
}

impl<'de> de::Deserializer<'de> for Audit<'_> {
    type Error = WrongGuess;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, WrongGuess> {
        self.visit(visitor).inspect_err(|_| self.items.set(None))
    }
}

/// As `bank::_::<impl serde::de::Deserialize<'_> for bank::Bank>::deserialize::__Visitor`.
fn is_derived(visitor: &str) -> bool {
    let rest = visitor.split_once("::_::<impl ").map_or("", |(_, rest)| rest);
    rest.split(['<', ' ']).next().is_some_and(|it| it.ends_with("::Deserialize"))
        && rest.contains(">::deserialize::__Visitor")
}

/// Elements, fields or entries, and the size of those so far.
struct Parts<'i> {
    left: usize,
    bytes: usize,
    audit: Audit<'i>,
}

impl Parts<'_> {
    fn next<'de, T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, WrongGuess> {
        self.bytes += size_of::<T::Value>();
        seed.deserialize(Audit { expected: type_name::<T::Value>(), ..self.audit })
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = WrongGuess;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, WrongGuess> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.next(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = WrongGuess;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, WrongGuess> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, WrongGuess> {
        self.next(seed)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::hash::{Hash, Hasher};

    use serde::{Deserialize, Deserializer, Serialize};

    use super::Makeup::{self, Standard, Structs, Unknown};

    macro_rules! derived {
        ($($item:item)*) => { $(#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)] $item)* };
    }

    derived! {
        struct Id(u64);
        struct Shop<T> { orders: BTreeMap<String, Option<T>>, next: (Id, Vec<u8>, u64), wide: Vec<(i128, char)> }
        struct Skips(u64, #[serde(skip)] u8);
        struct Padded(u64, u8);
        struct Reads(#[serde(deserialize_with = "u64::deserialize")] u64);
        #[serde(from = "u64")] struct Converts(u64);
        struct Tree(Vec<Tree>);
        enum Either { Left(u64) }
    }

    impl From<u64> for Converts {
        fn from(number: u64) -> Self {
            Converts(number.min(200))
        }
    }

    #[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
    struct Unwritten(u64, #[serde(skip_serializing)] u64);

    impl Hash for Unwritten {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            self.0.hash(hasher);
        }
    }

    #[derive(Clone, PartialEq, Eq, Hash, Serialize)]
    struct Unwraps(u64);

    impl<'de> Deserialize<'de> for Unwraps {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            Ok(Unwraps(u64::deserialize(from).ok().unwrap()))
        }
    }

    #[test]
    fn only_types_that_can_hide_nothing_are_trusted() {
        assert_eq!(Makeup::of::<BTreeMap<String, (i64, bool)>>(), Standard);
        assert_eq!([Makeup::of::<Vec<u8>>(), Makeup::of::<Vec<Shop<Id>>>()], [Structs; 2]);
        let unknown = [
            Makeup::of::<Shop<Skips>>(),
            Makeup::of::<Shop<Padded>>(),
            Makeup::of::<Shop<Reads>>(),
            Makeup::of::<Shop<Converts>>(),
            Makeup::of::<Converts>(),
            Makeup::of::<Shop<Tree>>(),
            Makeup::of::<Shop<Either>>(),
            Makeup::of::<Shop<[u64; 2]>>(),
            Makeup::of::<Unwritten>(),
            Makeup::of::<Shop<Unwraps>>(),
        ];
        assert_eq!(unknown, [Unknown; 10]);
    }
}
