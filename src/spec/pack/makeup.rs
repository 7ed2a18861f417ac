//! What a state's type is made of, which decides how much it takes to trust its items.
//!
//! Types are known by their names. A name that is not recognised only costs time.

use std::any::type_name;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::decode::WrongGuess;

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
    /// skips. Such a state reads back if its `Hash` writes just what its `Serialize` does.
    Structs,
    /// Anything else, which has to be read back.
    Unknown,
}

impl Makeup {
    pub fn of<T: DeserializeOwned>() -> Makeup {
        let names = type_name::<T>().split(['<', '>', '(', ')', ',', ' ']);
        let standard = [&INTEGERS[..], &TEXTS, &LISTS, &["", "bool", MAP, OPTION]].concat();
        if names.into_iter().all(|name| standard.contains(&name)) {
            Makeup::Standard
        } else if T::deserialize(Audit { expected: type_name::<T>(), depth: 0 }).is_ok() {
            Makeup::Structs
        } else {
            Makeup::Unknown
        }
    }
}

/// Makes a value with one of each part, and fails at any part that is not plain.
struct Audit {
    /// A type that is read as another has a conversion, which may do anything.
    expected: &'static str,
    depth: usize,
}

impl<'de> de::Deserializer<'de> for Audit {
    type Error = WrongGuess;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, WrongGuess> {
        let (name, depth) = (type_name::<V::Value>(), self.depth + 1);
        let (head, arguments) = name.split_once('<').unwrap_or((name, ""));
        let parts = |left| Parts { left, bytes: 0, depth };
        match head {
            _ if name != self.expected || depth > MOST_DEPTH => Err(WrongGuess),
            "()" => visitor.visit_unit(),
            "bool" => visitor.visit_bool(false),
            _ if INTEGERS.contains(&head) || BYTES.contains(&head) => visitor.visit_u8(0),
            _ if TEXTS.contains(&head) => visitor.visit_str("a"),
            _ if LISTS.contains(&head) => visitor.visit_seq(parts(1)),
            _ if head.starts_with('(') => visitor.visit_seq(parts(usize::MAX)),
            MAP => visitor.visit_map(parts(1)),
            OPTION => visitor
                .visit_some(Audit { expected: arguments.strip_suffix('>').unwrap_or(""), depth }),
            _ if is_derived(type_name::<V>()) => {
                let mut fields = parts(usize::MAX);
                let value = visitor.visit_seq(&mut fields)?;
                if fields.bytes == size_of::<V::Value>() { Ok(value) } else { Err(WrongGuess) }
            }
            _ => Err(WrongGuess),
        }
    }
}

/// As `bank::_::<impl serde::de::Deserialize<'_> for bank::Bank>::deserialize::__Visitor`.
fn is_derived(visitor: &str) -> bool {
    let rest = visitor.split_once("::_::<impl ").map_or("", |(_, rest)| rest);
    rest.split(['<', ' ']).next().is_some_and(|it| it.ends_with("::Deserialize"))
        && rest.contains(">::deserialize::__Visitor")
}

/// Elements, fields or entries, and the size of those so far.
struct Parts {
    left: usize,
    bytes: usize,
    depth: usize,
}

impl Parts {
    fn next<'de, T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, WrongGuess> {
        self.bytes += size_of::<T::Value>();
        seed.deserialize(Audit { expected: type_name::<T::Value>(), depth: self.depth })
    }
}

impl<'de> de::SeqAccess<'de> for Parts {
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

impl<'de> de::MapAccess<'de> for Parts {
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

    use serde::Deserialize;

    use super::Makeup::{self, Standard, Structs, Unknown};

    #[test]
    #[expect(dead_code, reason = "only the types matter")]
    fn only_types_that_can_hide_nothing_are_trusted() {
        #[derive(Deserialize)]
        struct Id(u64);
        #[derive(Deserialize)]
        struct Shop<T> {
            orders: BTreeMap<String, Option<T>>,
            next: (Id, Vec<u8>),
        }
        #[derive(Deserialize)]
        struct Skips(u64, #[serde(skip)] u8);
        #[derive(Deserialize)]
        struct Padded(u64, u8);
        #[derive(Deserialize)]
        struct Reads(#[serde(deserialize_with = "u64::deserialize")] u64);
        #[derive(Deserialize)]
        #[serde(from = "u64")]
        struct Converts(u64);
        impl From<u64> for Converts {
            fn from(number: u64) -> Self {
                Converts(number.min(9))
            }
        }
        #[derive(Deserialize)]
        struct Tree(Vec<Tree>);
        #[derive(Deserialize)]
        enum Either {
            Left(u64),
        }

        assert_eq!(Makeup::of::<BTreeMap<String, (i64, bool)>>(), Standard);
        assert_eq!([Makeup::of::<Vec<u8>>(), Makeup::of::<Shop<Id>>()], [Structs; 2]);
        let unknown = [
            Makeup::of::<Shop<Skips>>(),
            Makeup::of::<Shop<Padded>>(),
            Makeup::of::<Shop<Reads>>(),
            Makeup::of::<Shop<Converts>>(),
            Makeup::of::<Converts>(),
            Makeup::of::<Shop<Tree>>(),
            Makeup::of::<Shop<Either>>(),
            Makeup::of::<Shop<[u64; 2]>>(),
        ];
        assert_eq!(unknown, [Unknown; 8]);
    }
}
