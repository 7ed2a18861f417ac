//! JSON as a Rust value.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::{TOKEN_PREFIX, bad};
use crate::model::{BadValue, Signature};
use crate::value::{Json, Text, pointer_part};

/// Gives the rank of the value found in the place of a token of the named type.
type Ranks<'r> = &'r dyn Fn(&str, &Json) -> Result<i32, BadValue>;

/// Reads `json`, whose tokens are written by rank.
pub(in crate::spec) fn from_json<T: DeserializeOwned>(
    json: &Json,
    signature: &Signature,
) -> Result<T, BadValue> {
    from_json_with(json, &|name, json| {
        let token = json.token_label().and_then(|label| signature.token_from_label(label));
        let token = token.filter(|token| signature.token(token.of).name == name);
        let message = || format!("expected a token such as {name}#1, found {}", json.readable());
        token.map(|token| token.rank).ok_or_else(|| bad(message()))
    })
}

/// Reads part of a response which, unlike a request, may have fields that `T` does not know.
pub(in crate::spec) fn from_response<T: DeserializeOwned>(json: &Json) -> Option<T> {
    serde_json::from_str(&json.to_string()).ok()
}

/// Reads `json`, asking `ranks` about each token.
pub(in crate::spec) fn from_json_with<T: DeserializeOwned>(
    json: &Json,
    ranks: Ranks,
) -> Result<T, BadValue> {
    T::deserialize(Reader { json, is_key: false, ranks })
}

#[derive(Clone, Copy)]
struct Reader<'j> {
    json: &'j Json,
    /// An object's key is a string, whatever type it stands for.
    is_key: bool,
    ranks: Ranks<'j>,
}

impl<'j> Reader<'j> {
    fn part<'de, T: DeserializeSeed<'de>>(
        self,
        seed: T,
        json: &Json,
        is_key: bool,
        place: &dyn std::fmt::Display,
    ) -> Result<T::Value, BadValue> {
        seed.deserialize(Reader { json, is_key, ranks: self.ranks }).map_err(|error| BadValue {
            path: format!("/{}{}", pointer_part(&place.to_string()), error.path),
            ..error
        })
    }

    /// Calls `read` with what a key's text spells, or with this value if it is not a key.
    fn unquoted<T>(self, read: impl FnOnce(Reader) -> T) -> T {
        let spelled = self.json.as_str().filter(|_| self.is_key).and_then(|t| Json::parse(t).ok());
        read(Reader {
            json: spelled.as_ref().unwrap_or(self.json),
            is_key: false,
            ranks: self.ranks,
        })
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        match self.json {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Int(value) => visitor.visit_i64(*value),
            Json::String(text) => visitor.visit_str(text),
            Json::Decimal(_) | Json::HugeNumber(_) => {
                let text = self.json.to_string();
                match (text.parse(), text.parse(), text.parse()) {
                    (Ok(whole), _, _) => visitor.visit_u64(whole),
                    (_, Ok(whole), _) => visitor.visit_u128(whole),
                    (_, _, Ok(whole)) => visitor.visit_i128(whole),
                    _ => visitor.visit_f64(text.parse().map_err(bad)?),
                }
            }
            Json::Array(items) => {
                let mut access = Items { reader: self, items, next: 0 };
                let value = visitor.visit_seq(&mut access)?;
                if access.next < items.len() {
                    return Err(bad(format!("expected only {} elements", access.next)));
                }
                Ok(value)
            }
            Json::Object(fields) => visitor.visit_map(self.fields(fields.iter().as_slice())),
        }
    }

    fn fields(self, rest: &'j [(Text, Json)]) -> Fields<'j> {
        Fields { reader: self, rest }
    }
}

macro_rules! unquoted {
    ($($method:ident($($type:ty),*))*) => {
        $(fn $method<V: Visitor<'de>>(self, $(_: $type,)* visitor: V) -> Result<V::Value, BadValue> {
            self.unquoted(|reader| reader.visit(visitor))
        })*
    };
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = BadValue;

    serde::forward_to_deserialize_any! { char str string bytes byte_buf identifier ignored_any }

    unquoted! {
        deserialize_bool() deserialize_f32() deserialize_f64() deserialize_unit() deserialize_seq()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_unit_struct(&str) deserialize_tuple(usize) deserialize_tuple_struct(&str, usize)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        self.visit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        match self.json {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        // `Json` itself asks for its raw text under a name of serde_json's.
        if name.starts_with("$serde_json::") {
            let entry = std::iter::once((name, self.json.to_string()));
            return visitor.visit_map(de::value::MapDeserializer::new(entry));
        }
        let Some(name) = name.strip_prefix(TOKEN_PREFIX) else {
            return visitor.visit_newtype_struct(self);
        };
        let is_label = |key: &&str| {
            let rank = key.strip_prefix(name).and_then(|rest| rest.strip_prefix('#'));
            self.is_key && rank.is_some_and(|rank| rank.parse::<i32>().is_ok())
        };
        let label = self.json.as_str().filter(is_label).map(Json::token);
        let rank = (self.ranks)(name, label.as_ref().unwrap_or(self.json))?;
        visitor.visit_newtype_struct(rank.into_deserializer())
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadValue> {
        self.unquoted(|reader| match reader.json {
            Json::Array(items) => visitor.visit_map(Items { reader, items, next: 0 }),
            _ => reader.visit(visitor),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        self.unquoted(|reader| {
            let Json::Object(fields) = reader.json else {
                return Err(bad(format!("expected an object, found {}", reader.json.kind())));
            };
            match fields.iter().find(|(name, _)| !known.contains(&name.as_str())) {
                Some((name, _)) => Err(de::Error::unknown_field(name, known)),
                None => reader.visit(visitor),
            }
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, BadValue> {
        let is_key = self.is_key && !self.json.as_str().is_some_and(|key| variants.contains(&key));
        Reader { is_key, ..self }.unquoted(|reader| match reader.json {
            Json::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            Json::Object(fields) if fields.len() == 1 => visitor
                .visit_enum(MapAccessDeserializer::new(reader.fields(fields.iter().as_slice()))),
            other => Err(bad(format!("expected one of {variants:?}, found {}", other.readable()))),
        })
    }
}

/// An array, read as a sequence or as the pairs of a map.
struct Items<'j> {
    reader: Reader<'j>,
    items: &'j [Json],
    next: usize,
}

impl Items<'_> {
    fn half<'de, T: DeserializeSeed<'de>>(
        &self,
        seed: T,
        side: usize,
    ) -> Result<T::Value, BadValue> {
        match self.items.get(self.next).and_then(Json::as_array) {
            Some(pair @ [_, _]) => self.reader.part(seed, &pair[side], false, &self.next),
            _ => Err(bad("expected an object, or an array of pairs")),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = BadValue;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, BadValue> {
        let Some(item) = self.items.get(self.next) else { return Ok(None) };
        self.next += 1;
        self.reader.part(seed, item, false, &(self.next - 1)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_> {
    type Error = BadValue;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, BadValue> {
        (self.next < self.items.len()).then(|| self.half(seed, 0)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, BadValue> {
        let value = self.half(seed, 1);
        self.next += 1;
        value
    }
}

/// The fields of an object that are still to be read.
struct Fields<'j> {
    reader: Reader<'j>,
    rest: &'j [(Text, Json)],
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = BadValue;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, BadValue> {
        let Some((name, _)) = self.rest.first() else { return Ok(None) };
        self.reader.part(seed, &Json::String(name.clone()), true, name).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, BadValue> {
        let (name, value) = self.rest.split_off_first().ok_or_else(|| bad("expected a field"))?;
        self.reader.part(seed, value, false, name)
    }
}
