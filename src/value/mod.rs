//! Plain values: JSON with exact numbers, and the tokens that stand in for made-up values.

mod convert;
mod object;
mod readable;
mod text;
mod token;

pub use object::Object;
pub use readable::Change;
pub use rust_decimal::Decimal;
pub use text::without_bom;
pub use token::{Token, TokenType};

/// A string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// A JSON value whose numbers are exact and have one form, so that `7.0 == 7`.
///
/// Make one with [`json!`](crate::json), [`Json::parse`] or `From`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Json {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number that fits in 64 bits.
    Int(i64),
    /// Any other number of up to 28 digits. Build it with `From`, which keeps the one form.
    Decimal(Decimal),
    /// A number that no contract can hold, as it was written.
    HugeNumber(Text),
    /// A string.
    String(Text),
    /// An array.
    Array(Vec<Json>),
    /// An object.
    Object(Object),
}

impl Json {
    /// The field `name`, if this is an object that has it.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.as_object()?.get(name)
    }

    /// The value at a JSON pointer (RFC 6901), such as `/body/items/0`.
    pub fn pointer(&self, pointer: &str) -> Option<&Json> {
        if pointer.is_empty() {
            return Some(self);
        }
        let mut parts = pointer.strip_prefix('/')?.split('/');
        parts.try_fold(self, |value, part| match value {
            Json::Array(items) => items.get(part.parse::<usize>().ok()?),
            _ => value.get(&part.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// Sets the value at a JSON pointer, making the objects and arrays that lead to it.
    pub(crate) fn put(&mut self, pointer: &str, value: Json) {
        let Some(path) = pointer.strip_prefix('/') else {
            *self = value;
            return;
        };
        let (part, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        let index = part.parse::<u8>().ok().map(usize::from);
        *self = match (std::mem::take(self), index) {
            (old, Some(index)) if old.as_object().is_none() => {
                let mut items = old.as_array().unwrap_or_default().to_vec();
                items.resize(items.len().max(index + 1), Json::Null);
                items[index].put(rest, value);
                items.into()
            }
            (old, _) => {
                let mut fields =
                    if let Json::Object(fields) = old { fields } else { Object::default() };
                let name = part.replace("~1", "/").replace("~0", "~");
                let mut field = fields.remove(&name).unwrap_or_default();
                field.put(rest, value);
                fields.insert(name, field);
                fields.into()
            }
        };
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Json::Bool(value) => Some(*value),
            _ => None,
        }
    }

    /// The number, if it is whole and fits in 64 bits.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Json::Int(value) => Some(*value),
            _ => None,
        }
    }

    /// The number, whole or not.
    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Json::Int(value) => Some(Decimal::from(*value)),
            Json::Decimal(value) => Some(*value),
            _ => None,
        }
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Json::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements, if this is an array.
    pub fn as_array(&self) -> Option<&[Json]> {
        match self {
            Json::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The fields, if this is an object.
    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Json::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The JSON type as a message names it: "a number", "an array".
    pub fn kind(&self) -> &'static str {
        match self {
            Json::Null => "null",
            Json::Bool(_) => "a boolean",
            Json::Int(_) | Json::Decimal(_) | Json::HugeNumber(_) => "a number",
            Json::String(_) => "a string",
            Json::Array(_) => "an array",
            Json::Object(_) => "an object",
        }
    }
}

/// Escapes a field name for use as one part of a JSON pointer.
pub fn pointer_part(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// Builds a [`Json`] from JSON syntax, as `serde_json::json!` does.
#[macro_export]
macro_rules! json {
    ($($json:tt)+) => {
        $crate::Json::from($crate::serde_json::json!($($json)+))
    };
}
