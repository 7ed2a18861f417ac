//! [`Json`] to and from text.
//!
//! Numbers are read from their raw text, since serde_json would round them to `f64`. Its
//! `arbitrary_precision` feature would do too, but changes serde_json for a user's whole build.

use std::fmt;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Decimal, Json, Object, Text};

const MAX_DEPTH: usize = 128;

/// The text without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

impl Json {
    /// Reads JSON text, nested at most 128 deep.
    pub fn parse(text: &str) -> serde_json::Result<Json> {
        let text = without_bom(text);
        // Reading raw text costs a pass for each level, so it is kept for text that needs it.
        match serde_json::from_str(text) {
            Ok(Whole(json)) => Ok(json),
            Err(_) => from_raw(serde_json::from_str(text)?, 0),
        }
    }

    /// Reads text that is known to be a JSON number.
    pub(super) fn number(text: &str) -> Json {
        match text.parse() {
            Ok(whole) => Json::Int(whole),
            Err(_) => exact_decimal(text).map_or_else(|| Json::HugeNumber(text.into()), Json::from),
        }
    }
}

/// The decimal that `text` denotes, if one holds it with no rounding.
fn exact_decimal(text: &str) -> Option<Decimal> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-") {
        return Some(Decimal::ZERO);
    }
    let zeros = (digits.len() - significant.len()) as i64;
    let power = i64::from(exponent.parse::<i32>().ok()?) + zeros - fraction.len() as i64;
    let factor = 10_i128.checked_pow(power.max(0).try_into().ok()?)?;
    let scaled = significant.parse::<i128>().ok()?.checked_mul(factor)?;
    Decimal::try_from_i128_with_scale(scaled, (-power).max(0).try_into().ok()?).ok()
}

fn from_raw(raw: &RawValue, depth: usize) -> serde_json::Result<Json> {
    let text = raw.get();
    if depth > MAX_DEPTH {
        return Err(serde::de::Error::custom(format!("JSON is nested more than {MAX_DEPTH} deep")));
    }
    Ok(match text.as_bytes()[0] {
        b'n' => Json::Null,
        b't' => Json::Bool(true),
        b'f' => Json::Bool(false),
        b'"' => Json::String(serde_json::from_str(text)?),
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            let items = items.into_iter().map(|item| from_raw(item, depth + 1));
            Json::Array(items.collect::<Result<_, _>>()?)
        }
        b'{' => serde_json::Deserializer::from_str(text).deserialize_map(Fields { depth })?,
        _ => Json::number(text),
    })
}

struct Fields {
    depth: usize,
}

impl<'de> Visitor<'de> for Fields {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, raw)) = map.next_entry::<Text, &RawValue>()? {
            fields.push((name, from_raw(raw, self.depth + 1).map_err(A::Error::custom)?));
        }
        Ok(Json::Object(fields.into_iter().collect()))
    }
}

/// A value whose numbers are all written as 64-bit integers, which serde_json reads exactly.
struct Whole(Json);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Whole, D::Error> {
        deserializer.deserialize_any(WholeVisitor).map(Whole)
    }
}

struct WholeVisitor;

impl<'de> Visitor<'de> for WholeVisitor {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON with whole numbers")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(i64::try_from(value).map_or_else(|_| value.into(), Json::Int))
    }

    fn visit_f64<E: serde::de::Error>(self, _: f64) -> Result<Json, E> {
        Err(E::custom("rounded"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Json, A::Error> {
        let mut items = Vec::new();
        while let Some(Whole(item)) = seq.next_element()? {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, Whole(value))) = map.next_entry::<Text, _>()? {
            fields.push((name, value));
        }
        Ok(Json::Object(fields.into_iter().collect()))
    }
}

/// Works with serde_json only, and not below `#[serde(flatten)]` or `#[serde(untagged)]`.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        Json::parse(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(D::Error::custom)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw = |text| RawValue::from_string(text).map_err(S::Error::custom);
        match self {
            Json::Null => serializer.serialize_unit(),
            Json::Bool(value) => serializer.serialize_bool(*value),
            Json::Int(value) => serializer.serialize_i64(*value),
            Json::Decimal(value) => raw(value.to_string())?.serialize(serializer),
            Json::HugeNumber(text) => raw(text.to_string())?.serialize(serializer),
            Json::String(text) => serializer.serialize_str(text),
            Json::Array(items) => serializer.collect_seq(items),
            Json::Object(fields) => fields.serialize(serializer),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(name, value)| (name, value)))
    }
}

/// Compact JSON text.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_one_exact_form() {
        for (written, read) in [
            ("7.0", "7"),
            ("-0.0", "0"),
            ("0.7e1", "7"),
            ("1.50", "1.5"),
            ("15E-1", "1.5"),
            ("9223372036854775807.000", "9223372036854775807"),
            ("18446744073709551615", "18446744073709551615"),
            ("0.1234567890123456789012345678", "0.1234567890123456789012345678"),
            ("1.00000000000000000000000000000000000000000000", "1"),
            ("0.12345678901234567890123456789012", "0.12345678901234567890123456789012"),
            ("1e400", "1e400"),
        ] {
            assert_eq!(Json::parse(written).unwrap().to_string(), read);
            assert_eq!(Json::parse(written).unwrap(), Json::parse(read).unwrap());
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let text = "[".repeat(10_000) + &"]".repeat(10_000);
        assert!(Json::parse(&text).unwrap_err().to_string().contains("nested more than 128"));
    }

    #[test]
    fn fields_are_sorted_and_the_last_duplicate_wins() {
        let json = Json::parse("\u{feff}{\"b\": 1, \"a\": [true, null], \"b\": 2}").unwrap();
        assert_eq!(json.to_string(), r#"{"a":[true,null],"b":2}"#);
        assert_eq!(json.pointer("/a/0"), Some(&Json::Bool(true)));
    }
}
