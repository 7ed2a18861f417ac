//! A Rust value as the pattern that matches it, and as JSON.

use std::any::type_name;

use serde::ser::{self, Serialize};

use super::{TOKEN_PREFIX, bad, token_type};
use crate::model::{BadValue, Signature};
use crate::pattern::Pattern;
use crate::value::{Json, Text, Token};

type Written = Result<Pattern, BadValue>;

/// The pattern that matches `value`: a struct is a record, and a set is unordered.
pub(in crate::spec) fn to_pattern<T: Serialize + ?Sized>(value: &T, tokens: &[&str]) -> Written {
    value.serialize(Writer { tokens })
}

/// `value` as JSON, with its tokens written by rank.
pub(in crate::spec) fn to_json<T: Serialize + ?Sized>(
    value: &T,
    tokens: &[&str],
    signature: &Signature,
) -> Result<Json, BadValue> {
    Ok(tree_to_json(to_pattern(value, tokens)?, &|token| signature.token_to_json(token)))
}

/// A value that must hold no token, as JSON.
#[track_caller]
pub(in crate::spec) fn plain(value: impl Serialize) -> Json {
    to_json(&value, &[], &Signature::default()).expect("plain data, with no token in it")
}

/// Turns what [`to_pattern`] made into JSON.
pub(in crate::spec) fn tree_to_json(tree: Pattern, token: &dyn Fn(Token) -> Json) -> Json {
    let convert = |tree| tree_to_json(tree, token);
    match tree {
        Pattern::Is(json) => json,
        Pattern::Token(found) => token(found),
        Pattern::List(items) | Pattern::Unordered(items) => {
            Json::Array(items.into_iter().map(convert).collect())
        }
        Pattern::Record(fields) => {
            Json::Object(fields.into_iter().map(|(name, value)| (name, convert(value))).collect())
        }
        Pattern::Map(entries) => Json::Object(
            entries.into_iter().map(|(k, v)| (convert(k).to_key(), convert(v))).collect(),
        ),
        _ => unreachable!("a value holds no matchers"),
    }
}

/// Visits the tokens in what [`to_pattern`] made.
pub(in crate::spec) fn each_token(tree: &Pattern, visit: &mut impl FnMut(Token)) {
    match tree {
        Pattern::Token(token) => visit(*token),
        Pattern::List(items) | Pattern::Unordered(items) => {
            items.iter().for_each(|item| each_token(item, visit));
        }
        Pattern::Record(fields) => fields.iter().for_each(|(_, value)| each_token(value, visit)),
        Pattern::Map(entries) => {
            entries.iter().flat_map(|(k, v)| [k, v]).for_each(|part| each_token(part, visit));
        }
        _ => {}
    }
}

#[derive(Clone, Copy)]
struct Writer<'t> {
    tokens: &'t [&'t str],
}

impl<'t> Writer<'t> {
    fn parts(self, name: &'static str, variant: Option<&'static str>) -> Parts<'t> {
        Parts { writer: self, name, variant, items: Vec::new(), fields: Vec::new() }
    }

    fn token(self, name: &str, rank: Pattern) -> Written {
        let Pattern::Is(Json::Int(rank)) = rank else { return Err(bad("a token is its rank")) };
        Ok(Pattern::Token(Token { of: token_type(self.tokens, name)?, rank: rank as i32 }))
    }
}

/// Serde treats all collections alike, so only a type's name tells a set from a list.
fn collection_name<T>() -> &'static str {
    type_name::<T>().split('<').next().unwrap_or_default()
}

/// Puts the elements of a hash table in an order that is the same in every run.
fn sort_unless_ordered<T>(items: &mut [Pattern]) {
    if !collection_name::<T>().contains("BTree") {
        items.sort_by_cached_key(|item| tree_to_json(item.clone(), &|token| token.rank.into()));
    }
}

fn map(entries: Vec<(Pattern, Pattern)>) -> Pattern {
    let is_key = |key: &Pattern| {
        matches!(key, Pattern::Is(Json::String(_) | Json::Int(_)) | Pattern::Token(_))
    };
    if !entries.iter().all(|(key, _)| is_key(key)) {
        return Pattern::Unordered(
            entries.into_iter().map(|(key, value)| Pattern::List(vec![key, value])).collect(),
        );
    }
    let as_text = |key| match key {
        Pattern::Is(json) => Pattern::Is(json.to_key().into()),
        token => token,
    };
    Pattern::Map(entries.into_iter().map(|(key, value)| (as_text(key), value)).collect())
}

fn tagged(variant: &str, payload: Pattern) -> Pattern {
    Pattern::Map(vec![(Pattern::Is(variant.into()), payload)])
}

fn number(value: impl ToString) -> Written {
    let text = value.to_string();
    Json::parse(&text).map(Pattern::Is).map_err(|_| bad(format!("JSON has no number {text}")))
}

macro_rules! leaves {
    ($($method:ident($type:ty) => $convert:expr;)*) => {
        $(fn $method(self, value: $type) -> Written {
            ($convert)(value)
        })*
    };
}

fn leaf(value: impl Into<Json>) -> Written {
    Ok(Pattern::Is(value.into()))
}

impl<'t> ser::Serializer for Writer<'t> {
    type Ok = Pattern;
    type Error = BadValue;
    type SerializeSeq = Parts<'t>;
    type SerializeTuple = Parts<'t>;
    type SerializeTupleStruct = Parts<'t>;
    type SerializeTupleVariant = Parts<'t>;
    type SerializeMap = Parts<'t>;
    type SerializeStruct = Parts<'t>;
    type SerializeStructVariant = Parts<'t>;

    leaves! {
        serialize_bool(bool) => leaf;
        serialize_i8(i8) => |value| leaf(i32::from(value));
        serialize_i16(i16) => |value| leaf(i32::from(value));
        serialize_i32(i32) => leaf;
        serialize_i64(i64) => leaf;
        serialize_i128(i128) => number;
        serialize_u8(u8) => |value| leaf(u32::from(value));
        serialize_u16(u16) => |value| leaf(u32::from(value));
        serialize_u32(u32) => leaf;
        serialize_u64(u64) => |value| i64::try_from(value).map_or_else(|_| leaf(value), leaf);
        serialize_u128(u128) => number;
        serialize_f32(f32) => number;
        serialize_f64(f64) => number;
        serialize_char(char) => |value| leaf(String::from(value));
        serialize_str(&str) => leaf;
        serialize_unit_struct(&'static str) => |_| leaf(Json::Null);
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Written {
        leaf(Json::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Written {
        leaf(Json::Null)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Written {
        leaf(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Written {
        let inner = value.serialize(self)?;
        match name.strip_prefix(TOKEN_PREFIX) {
            Some(name) => self.token(name, inner),
            None => Ok(inner),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Written {
        Ok(tagged(variant, value.serialize(self)?))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Written {
        let items = items.into_iter().map(|item| item.serialize(self));
        let mut items = items.collect::<Result<Vec<_>, _>>()?;
        if !collection_name::<I>().ends_with("Set") {
            return Ok(Pattern::List(items));
        }
        sort_unless_ordered::<I>(&mut items);
        Ok(Pattern::Unordered(items))
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Written {
        let entries =
            entries.into_iter().map(|(k, v)| Ok((k.serialize(self)?, v.serialize(self)?)));
        let mut written = map(entries.collect::<Result<_, BadValue>>()?);
        if let Pattern::Unordered(pairs) = &mut written {
            sort_unless_ordered::<I>(pairs);
        }
        Ok(written)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'t>, BadValue> {
        Ok(self.parts("", None))
    }

    fn serialize_tuple(self, len: usize) -> Result<Parts<'t>, BadValue> {
        self.serialize_seq(Some(len))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Parts<'t>, BadValue> {
        self.serialize_seq(len)
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Parts<'t>, BadValue> {
        Ok(self.parts(name, None))
    }

    fn serialize_tuple_struct(self, name: &'static str, len: usize) -> Result<Parts<'t>, BadValue> {
        self.serialize_struct(name, len)
    }

    fn serialize_tuple_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Parts<'t>, BadValue> {
        self.serialize_struct_variant(name, index, variant, len)
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Parts<'t>, BadValue> {
        Ok(self.parts(name, Some(variant)))
    }
}

/// A compound value being written. A map's keys and values alternate in `items`.
struct Parts<'t> {
    writer: Writer<'t>,
    name: &'static str,
    variant: Option<&'static str>,
    items: Vec<Pattern>,
    fields: Vec<(Text, Pattern)>,
}

impl Parts<'_> {
    fn push<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), BadValue> {
        self.items.push(value.serialize(self.writer)?);
        Ok(())
    }

    fn list(self) -> Written {
        let list = Pattern::List(self.items);
        Ok(if let Some(variant) = self.variant { tagged(variant, list) } else { list })
    }

    fn record(self) -> Written {
        // This is how serde_json's raw values and exact numbers, and so our decimals, arrive.
        if self.name.starts_with("$serde_json::")
            && let [(_, Pattern::Is(Json::String(text)))] = self.fields.as_slice()
        {
            return Json::parse(text).map(Pattern::Is).map_err(bad);
        }
        let record = Pattern::Record(self.fields);
        Ok(if let Some(variant) = self.variant { tagged(variant, record) } else { record })
    }
}

macro_rules! lists {
    ($($kind:ident::$method:ident),*) => {
        $(impl ser::$kind for Parts<'_> {
            type Ok = Pattern;
            type Error = BadValue;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), BadValue> {
                self.push(value)
            }

            fn end(self) -> Written {
                self.list()
            }
        })*
    };
}

lists!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! records {
    ($($kind:ident),*) => {
        $(impl ser::$kind for Parts<'_> {
            type Ok = Pattern;
            type Error = BadValue;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), BadValue> {
                self.fields.push((Text::new_static(name), value.serialize(self.writer)?));
                Ok(())
            }

            fn end(self) -> Written {
                self.record()
            }
        })*
    };
}

records!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Parts<'_> {
    type Ok = Pattern;
    type Error = BadValue;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), BadValue> {
        self.push(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), BadValue> {
        self.push(value)
    }

    fn end(self) -> Written {
        let mut items = self.items.into_iter();
        Ok(map(std::iter::from_fn(|| items.next().zip(items.next())).collect()))
    }
}
