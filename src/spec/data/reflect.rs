//! The structure of a Rust type, learned from what its `Deserialize` asks for.
//!
//! Each probe heads straight for one part of the type, notes what is asked there, and gives up.
//! So a part that validates its input, as a UUID does, hides nothing of the others.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::{TOKEN_PREFIX, bad, token_type};
use crate::model::{BadValue, Shape};

/// How deep a made-up value may nest; a recursive enum's first variant need not end.
const MAX_FILLER_DEPTH: usize = 16;

/// A type, with its parts: fields, variants, or a key and a value.
pub(in crate::spec) struct Type {
    kind: Kind,
    parts: Vec<Type>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Leaf(&'static str),
    Token(&'static str),
    Optional,
    List,
    Map,
    Tuple(usize),
    Record(&'static [&'static str]),
    Enum(&'static [&'static str]),
}

const UNIT: Kind = Kind::Leaf("()");

impl Type {
    pub fn of<T: DeserializeOwned>() -> Type {
        Type::at(&|probe| drop(T::deserialize(probe)), &[], &[])
    }

    fn at(start: &dyn Fn(Probe), path: &[usize], enclosing: &[&'static str]) -> Type {
        let found = Cell::new((Kind::Leaf("json"), ""));
        start(Probe { path: Some(path), depth: 0, found: &found });
        let (kind, visitor) = found.get();
        let count = match kind {
            Kind::Leaf(_) | Kind::Token(_) => 0,
            _ if enclosing.contains(&visitor) => {
                return Type { kind: Kind::Leaf("recursive"), parts: Vec::new() };
            }
            Kind::Optional | Kind::List => 1,
            Kind::Map => 2,
            Kind::Tuple(len) => len,
            Kind::Record(names) | Kind::Enum(names) => names.len(),
        };
        let enclosing = [enclosing, &[visitor]].concat();
        let part = |index| Type::at(start, &[path, &[index]].concat(), &enclosing);
        Type { kind, parts: (0..count).map(part).collect() }
    }

    /// The fields, if this is a struct. `()` has none.
    pub fn fields(&self) -> Option<Vec<(&'static str, &Type)>> {
        match self.kind {
            Kind::Record(names) => Some(names.iter().copied().zip(&self.parts).collect()),
            UNIT => Some(Vec::new()),
            _ => None,
        }
    }

    pub fn is_unit(&self) -> bool {
        self.kind == UNIT
    }

    pub fn is_optional(&self) -> bool {
        self.kind == Kind::Optional
    }

    pub fn shape(&self, tokens: &[&str]) -> Shape {
        match self.kind {
            Kind::Leaf("bool") => Shape::Bool,
            Kind::Leaf("int" | "decimal") => Shape::Number,
            Kind::Leaf("string") => Shape::String,
            Kind::Enum(_) if self.parts.iter().all(Type::is_unit) => Shape::String,
            Kind::Token(name) => token_type(tokens, name).map_or(Shape::Other, Shape::Token),
            Kind::Optional => self.parts[0].shape(tokens),
            Kind::Map => Shape::Map,
            _ => Shape::Other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = || self.parts.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let named = |names: &[&str]| {
            let parts = names.iter().zip(&self.parts);
            let mut parts: Vec<_> = parts.map(|(name, part)| format!("{name}: {part}")).collect();
            parts.sort();
            parts.join(", ")
        };
        match self.kind {
            Kind::Leaf(name) | Kind::Token(name) => f.write_str(name),
            Kind::Optional => write!(f, "{}?", parts()),
            Kind::List => write!(f, "list<{}>", parts()),
            Kind::Map => write!(f, "map<{}>", parts()),
            Kind::Tuple(_) => write!(f, "({})", parts()),
            Kind::Record(names) => write!(f, "{{ {} }}", named(names)),
            Kind::Enum(names) => write!(f, "enum {{ {} }}", named(names)),
        }
    }
}

#[derive(Clone, Copy)]
struct Probe<'p> {
    /// The way to the part sought, or `None` to make up a value so as to get past a tuple's element.
    path: Option<&'p [usize]>,
    depth: usize,
    found: &'p Cell<(Kind, &'static str)>,
}

impl<'p> Probe<'p> {
    /// Gives up if this is the part sought. Otherwise says which of its parts to head for.
    fn meet<V>(self, kind: Kind) -> Result<Parts<'p>, BadValue> {
        let (sought, path) = match self.path {
            Some([]) => {
                self.found.set((kind, type_name::<V>()));
                return Err(bad("found"));
            }
            Some([first, rest @ ..]) => (Some(*first), Some(rest)),
            None if self.depth > MAX_FILLER_DEPTH => return Err(bad("too deep")),
            None => (None, None),
        };
        let depth = self.depth + usize::from(path.is_none());
        Ok(Parts { probe: Probe { path, depth, ..self }, kind, sought, next: 0 })
    }
}

macro_rules! leaves {
    ($($name:literal: $($method:ident)* => $visit:ident $filler:tt;)*) => {
        $($(fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
            self.meet::<V>(Kind::Leaf($name))?;
            visitor.$visit $filler
        })*)*
    };
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = BadValue;

    leaves! {
        "bool": deserialize_bool => visit_bool(false);
        "int": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
            => visit_u64(1);
        "decimal": deserialize_f32 deserialize_f64 => visit_f64(1.0);
        "string": deserialize_char deserialize_str deserialize_string deserialize_identifier
            => visit_str("1");
        "bytes": deserialize_bytes deserialize_byte_buf => visit_bytes(&[]);
        "()": deserialize_unit => visit_unit();
        "json": deserialize_any deserialize_ignored_any => visit_u64(1);
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, v: V) -> Result<V::Value, BadValue> {
        self.deserialize_unit(v)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        match self.meet::<V>(Kind::Optional)? {
            Parts { sought: None, .. } => visitor.visit_none(),
            parts => visitor.visit_some(parts.probe),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        if let Some(name) = name.strip_prefix(TOKEN_PREFIX) {
            self.meet::<V>(Kind::Token(name))?;
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        visitor.visit_seq(self.meet::<V>(Kind::List)?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        visitor.visit_map(self.meet::<V>(Kind::Map)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, v: V) -> Result<V::Value, BadValue> {
        v.visit_seq(self.meet::<V>(Kind::Tuple(len))?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        match self.meet::<V>(Kind::Record(fields))? {
            parts @ Parts { sought: None, .. } => visitor.visit_seq(parts),
            parts => visitor.visit_map(parts),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        visitor.visit_enum(self.meet::<V>(Kind::Enum(variants))?)
    }
}

/// The parts of a compound, of which `probe` goes into the one `sought`.
struct Parts<'p> {
    probe: Probe<'p>,
    kind: Kind,
    sought: Option<usize>,
    next: usize,
}

impl<'p> Parts<'p> {
    fn advance(&mut self) -> Probe<'p> {
        let path = self.probe.path.filter(|_| self.sought == Some(self.next));
        self.next += 1;
        Probe { path, ..self.probe }
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = BadValue;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, BadValue> {
        let is_over = self.kind == Kind::List && (self.sought.is_none() || self.next > 0);
        (!is_over).then(|| seed.deserialize(self.advance())).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = BadValue;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, BadValue> {
        match (self.kind, self.sought.filter(|_| self.next == 0)) {
            (_, None) => Ok(None),
            (Kind::Record(names), Some(index)) => {
                self.next = index;
                seed.deserialize(names[index].into_deserializer()).map(Some)
            }
            _ => seed.deserialize(self.advance()).map(Some),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, BadValue> {
        seed.deserialize(self.advance())
    }

    /// Goes to a map's value without making up a key, which the key's type might refuse.
    fn next_entry_seed<K: DeserializeSeed<'de>, V: DeserializeSeed<'de>>(
        &mut self,
        key: K,
        value: V,
    ) -> Result<Option<(K::Value, V::Value)>, BadValue> {
        match self.sought {
            Some(0) => drop(key.deserialize(self.probe)?),
            Some(_) => drop(value.deserialize(self.probe)?),
            None => {}
        }
        Ok(None)
    }
}

impl<'de, 'p> de::EnumAccess<'de> for Parts<'p> {
    type Error = BadValue;
    type Variant = Probe<'p>;

    fn variant_seed<V: DeserializeSeed<'de>>(
        self,
        seed: V,
    ) -> Result<(V::Value, Probe<'p>), BadValue> {
        let Kind::Enum(names) = self.kind else { return Err(bad("not an enum")) };
        let name = names.get(self.sought.unwrap_or(0)).ok_or_else(|| bad("no variants"))?;
        Ok((seed.deserialize(de::value::StrDeserializer::<BadValue>::new(name))?, self.probe))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = BadValue;

    fn unit_variant(self) -> Result<(), BadValue> {
        self.meet::<()>(UNIT).map(drop)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, BadValue> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, BadValue> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
