use rust_decimal::prelude::ToPrimitive;

use super::{Decimal, Json, Object, Text};

macro_rules! from {
    ($($source:ty => $convert:expr),* $(,)?) => {
        $(impl From<$source> for Json {
            fn from(value: $source) -> Json {
                ($convert)(value)
            }
        })*
    };
}

from! {
    bool => Json::Bool,
    i64 => Json::Int,
    i32 => |value| Json::Int(i64::from(value)),
    u32 => |value| Json::Int(i64::from(value)),
    u64 => |value| Json::from(Decimal::from(value)),
    usize => |value| Json::from(Decimal::from(value)),
    &str => |value| Json::String(Text::from(value)),
    String => |value| Json::String(Text::from(value)),
    Text => Json::String,
    Vec<Json> => Json::Array,
    Object => Json::Object,
}

impl From<Decimal> for Json {
    fn from(value: Decimal) -> Json {
        let value = value.normalize();
        match value.to_i64() {
            Some(whole) if value.scale() == 0 => Json::Int(whole),
            _ => Json::Decimal(value),
        }
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Json {
        use serde_json::Value;
        match value {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(value),
            Value::Number(number) => {
                number.as_i64().map_or_else(|| Json::number(&number.to_string()), Json::Int)
            }
            Value::String(text) => text.into(),
            Value::Array(items) => Json::Array(items.into_iter().map(Json::from).collect()),
            Value::Object(fields) => {
                Json::Object(fields.into_iter().map(|(k, v)| (k, Json::from(v))).collect())
            }
        }
    }
}
