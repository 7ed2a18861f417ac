//! A state from its items, on the guess that its `Hash` and `Deserialize` are both derived.
//! The caller checks the guess.

use std::any::type_name;
use std::fmt::Display;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::encode::Strings;

/// `most_len` keeps a wrong guess from building a huge collection.
#[inline]
pub(super) fn decode<T: DeserializeOwned>(
    items: impl Items,
    strings: Strings,
    most_len: usize,
) -> Option<T> {
    T::deserialize(&mut Decoder { items, strings, most_len }).ok()
}

pub(super) trait Items: Iterator<Item = u64> {}

impl<I: Iterator<Item = u64>> Items for I {}

struct Decoder<'i, I> {
    items: I,
    strings: Strings<'i>,
    most_len: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("the items are not those of this type")]
pub(super) struct WrongGuess;

impl de::Error for WrongGuess {
    fn custom<T: Display>(_: T) -> Self {
        WrongGuess
    }
}

impl serde::ser::Error for WrongGuess {
    fn custom<T: Display>(_: T) -> Self {
        WrongGuess
    }
}

type Decoded<T> = Result<T, WrongGuess>;

impl<'i, I: Items> Decoder<'i, I> {
    /// An item that says what follows. Running out of these ends a wrong guess at a recursive type.
    #[inline]
    fn next(&mut self) -> Decoded<u64> {
        self.items.next().ok_or(WrongGuess)
    }

    /// A row has zeros past the end of its items. With no error to pass up, this is much faster.
    #[inline]
    fn number(&mut self) -> u64 {
        self.items.next().unwrap_or(0)
    }

    #[inline]
    fn parts(&mut self, left: usize) -> Parts<'_, 'i, I> {
        Parts { decoder: self, left }
    }

    #[inline]
    fn counted_parts(&mut self) -> Decoded<Parts<'_, 'i, I>> {
        let len = self.next()?;
        if len <= self.most_len as u64 { Ok(self.parts(len as usize)) } else { Err(WrongGuess) }
    }
}

macro_rules! leaves {
    ($decoder:ident; $($method:ident => $visit:ident($value:expr);)*) => {
        $(#[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            let $decoder = self;
            visitor.$visit($value)
        })*
    };
}

impl<'de, I: Items> de::Deserializer<'de> for &mut Decoder<'_, I> {
    type Error = WrongGuess;

    serde::forward_to_deserialize_any! { f32 f64 bytes byte_buf identifier ignored_any }

    leaves! { it;
        deserialize_bool => visit_bool(it.number() != 0);
        deserialize_i8 => visit_i8(it.number() as i8);
        deserialize_i16 => visit_i16(it.number() as i16);
        deserialize_i32 => visit_i32(it.number() as i32);
        deserialize_i64 => visit_i64(it.number() as i64);
        deserialize_i128 => visit_i128(i128::from(it.number()) | i128::from(it.number()) << 64);
        deserialize_u8 => visit_u8(it.number() as u8);
        deserialize_u16 => visit_u16(it.number() as u16);
        deserialize_u32 => visit_u32(it.number() as u32);
        deserialize_u64 => visit_u64(it.number());
        deserialize_u128 => visit_u128(u128::from(it.number()) | u128::from(it.number()) << 64);
        deserialize_char => visit_char(char::from_u32(it.number() as u32).ok_or(WrongGuess)?);
        deserialize_str => visit_str(it.strings.get(it.next()?).ok_or(WrongGuess)?);
        deserialize_string => visit_str(it.strings.get(it.next()?).ok_or(WrongGuess)?);
        deserialize_seq => visit_seq(it.counted_parts()?);
        deserialize_map => visit_map(it.counted_parts()?);
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Decoded<V::Value> {
        Err(WrongGuess)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        if self.next()? == 0 { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Decoded<V::Value> {
        // To serde an array is a tuple, but to `Hash` it is a slice, which has a length.
        if type_name::<V::Value>().as_bytes()[0] == b'[' {
            self.next()?;
        }
        visitor.visit_seq(self.parts(len))
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_seq(self.parts(len))
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_seq(self.parts(fields.len()))
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        let index = if variants.len() > 1 { self.next()? } else { 0 };
        visitor.visit_enum(Variant { decoder: self, index })
    }
}

/// The elements, fields or entries that are left.
struct Parts<'d, 'i, I> {
    decoder: &'d mut Decoder<'i, I>,
    left: usize,
}

impl<'de, I: Items> de::SeqAccess<'de> for Parts<'_, '_, I> {
    type Error = WrongGuess;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Decoded<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de, I: Items> de::MapAccess<'de> for Parts<'_, '_, I> {
    type Error = WrongGuess;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Decoded<Option<K::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Decoded<V::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

struct Variant<'d, 'i, I> {
    decoder: &'d mut Decoder<'i, I>,
    index: u64,
}

impl<'de, I: Items> de::EnumAccess<'de> for Variant<'_, '_, I> {
    type Error = WrongGuess;
    type Variant = Self;

    #[inline]
    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Decoded<(V::Value, Self)> {
        Ok((seed.deserialize(self.index.into_deserializer())?, self))
    }
}

impl<'de, I: Items> de::VariantAccess<'de> for Variant<'_, '_, I> {
    type Error = WrongGuess;

    #[inline]
    fn unit_variant(self) -> Decoded<()> {
        Ok(())
    }

    #[inline]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Decoded<T::Value> {
        seed.deserialize(self.decoder)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Decoded<V::Value> {
        visitor.visit_seq(self.decoder.parts(len))
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Decoded<V::Value> {
        self.tuple_variant(fields.len(), visitor)
    }
}
