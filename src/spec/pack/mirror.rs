//! What a derived `Hash` would write of a value, worked out from its `Serialize`.

use std::hash::{Hash, Hasher};

use serde::ser::{self, Impossible, Serialize};

use super::decode::WrongGuess;

/// It takes only the types of [`Makeup::Structs`](super::makeup::Makeup::Structs).
pub(super) struct Mirror<'h, H>(pub &'h mut H);

type Done = Result<(), WrongGuess>;

impl<H: Hasher> Mirror<'_, H> {
    #[inline]
    fn counted(self, len: Option<usize>) -> Result<Self, WrongGuess> {
        len.ok_or(WrongGuess)?.hash(self.0);
        Ok(self)
    }
}

macro_rules! hashed {
    ($($method:ident: $type:ty),*) => {
        $(#[inline]
        fn $method(self, value: $type) -> Done {
            value.hash(self.0);
            Ok(())
        })*
    };
}

macro_rules! methods {
    ($result:expr; $($method:ident($($type:ty),*) -> $output:ty;)*) => {
        $(#[inline]
        fn $method(self, $(_: $type),*) -> Result<$output, WrongGuess> {
            $result(self)
        })*
    };
}

impl<H: Hasher> ser::Serializer for Mirror<'_, H> {
    type Ok = ();
    type Error = WrongGuess;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), WrongGuess>;
    type SerializeStructVariant = Impossible<(), WrongGuess>;

    hashed! {
        serialize_bool: bool, serialize_char: char, serialize_str: &str,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128
    }

    methods! { Ok;
        serialize_tuple(usize) -> Self;
        serialize_tuple_struct(&str, usize) -> Self;
        serialize_struct(&str, usize) -> Self;
    }

    methods! { |_| Ok(());
        serialize_unit() -> ();
        serialize_unit_struct(&str) -> ();
    }

    methods! { |_| Err(WrongGuess);
        serialize_f32(f32) -> ();
        serialize_f64(f64) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_unit_variant(&str, u32, &str) -> ();
        serialize_tuple_variant(&str, u32, &str, usize) -> Self::SerializeTupleVariant;
        serialize_struct_variant(&str, u32, &str, usize) -> Self::SerializeStructVariant;
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.serialize_u64(0)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.0.write_u64(1);
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Done {
        Err(WrongGuess)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Self, WrongGuess> {
        self.counted(len)
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Self, WrongGuess> {
        self.counted(len)
    }
}

macro_rules! compounds {
    ($($name:ident: $($method:ident($($key:ty)?)),* $({ $more:item })?;)*) => {
        $(impl<H: Hasher> ser::$name for Mirror<'_, H> {
            type Ok = ();
            type Error = WrongGuess;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Done {
                value.serialize(Mirror(self.0))
            })*

            $($more)?

            #[inline]
            fn end(self) -> Done {
                Ok(())
            }
        })*
    };
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(&str) {
        fn skip_field(&mut self, _: &str) -> Done {
            Err(WrongGuess)
        }
    };
}
