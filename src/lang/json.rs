//! Values to and from JSON, led by their types.

use smol_str::format_smolstr;

use super::types::{Enum, Type};
use super::value::Value;
use crate::model::BadValue;
use crate::value::{Json, Object, Token, TokenType, pointer_part};

impl Value {
    /// The value's JSON, with tokens written by rank.
    pub(crate) fn to_json(&self, ty: &Type) -> Json {
        self.to_json_with(ty, &|_| None)
    }

    /// The value's JSON, with any token that `stand_in` knows replaced.
    pub(super) fn to_json_with(&self, ty: &Type, stand_in: &dyn Fn(Token) -> Option<Json>) -> Json {
        let json = |value: &Value, ty: &Type| value.to_json_with(ty, stand_in);
        let each = |values: &[Value], types: &[Type]| {
            Json::Array(values.iter().zip(types).map(|(value, ty)| json(value, ty)).collect())
        };
        match (self, ty.present()) {
            (Value::Bool(truth), _) => Json::Bool(*truth),
            (Value::Int(number), _) => Json::Int(*number),
            (Value::Decimal(number), _) if number.scale() == 0 => {
                i64::try_from(number.mantissa()).map_or(Json::Decimal(*number), Json::Int)
            }
            (Value::Decimal(number), _) => Json::Decimal(*number),
            (Value::Text(text), _) => Json::String(text.clone()),
            (Value::Token(token), Type::Token(_, name)) => stand_in(*token)
                .unwrap_or_else(|| Json::token(format_smolstr!("{name}#{}", token.rank))),
            (Value::Variant(index, _), Type::Enum(of)) => {
                let variant = &of.variants[*index as usize];
                let payload = match self.parts() {
                    [] => return Json::String(variant.spelling.clone()),
                    [only] => json(only, &variant.payload[0]),
                    parts => each(parts, &variant.payload),
                };
                Json::Object(Object::from_iter([(variant.spelling.clone(), payload)]))
            }
            (Value::Record(parts), Type::Tuple(types)) => each(parts, types),
            (Value::Record(values), Type::Record(fields)) => {
                let fields = fields.iter().zip(&**values);
                Json::Object(fields.map(|((name, ty), v)| (name.clone(), json(v, ty))).collect())
            }
            (_, Type::List(of) | Type::Set(of)) if !self.is_none() => {
                Json::Array(self.elements().map(|element| json(element, of)).collect())
            }
            (Value::Table(table), Type::Map(key, of)) => {
                let entries = table.iter().map(|(k, v)| (json(k, key), json(v, of)));
                if key.is_object_key() {
                    return Json::Object(entries.map(|(k, v)| (k.to_key(), v)).collect());
                }
                Json::Array(entries.map(|(k, v)| Json::Array(vec![k, v])).collect())
            }
            _ => Json::Null,
        }
    }
}

type Read = Result<Value, BadValue>;

/// Gives the token that some JSON stands for, and is told whether that was an object's key.
type ReadToken<'r> = &'r mut dyn FnMut(TokenType, &Json, bool) -> Option<Token>;

/// Reads JSON as values of given types.
pub(super) struct Reader<'r> {
    token: Option<ReadToken<'r>>,
    allows_extra_fields: bool,
}

impl<'r> Reader<'r> {
    pub fn new(token: ReadToken<'r>) -> Self {
        Reader { token: Some(token), allows_extra_fields: false }
    }

    pub fn of_responses() -> Self {
        Reader { token: None, allows_extra_fields: true }
    }

    #[inline]
    pub fn read(&mut self, json: &Json, ty: &Type) -> Read {
        match (ty, json) {
            (Type::String, Json::String(text)) => Ok(Value::Text(text.clone())),
            (Type::Int, Json::Int(number)) => Ok(Value::Int(*number)),
            (Type::Decimal, Json::Int(number)) => Ok(Value::Decimal((*number).into())),
            _ => self.read_other(json, ty),
        }
    }

    fn read_other(&mut self, json: &Json, ty: &Type) -> Read {
        let value = match (ty, json) {
            (Type::Optional(_), Json::Null) => Some(Value::None),
            (Type::Optional(inner), _) => return self.read(json, inner),
            (Type::Bool, _) => json.as_bool().map(Value::Bool),
            (Type::Decimal, _) => json.as_decimal().map(Value::decimal),
            (Type::Token(..), Json::Null) => None,
            (Type::Token(of, _), _) => self.token(*of, json, false),
            (Type::Enum(of), _) => self.variant(json, of)?,
            (Type::List(of), Json::Array(items)) => Some(Value::list(self.each(items, |_| of)?)),
            (Type::Set(of), Json::Array(items)) => Some(Value::set(self.each(items, |_| of)?)),
            (Type::Tuple(types), Json::Array(items)) if items.len() == types.len() => {
                Some(Value::Record(self.each(items, |index| &types[index])?.into()))
            }
            (Type::Record(fields), Json::Object(_)) => {
                let fields = fields.iter().map(|(name, ty)| (name.as_str(), ty));
                let mut values = Vec::new();
                self.fields(json, fields, |value| values.push(value))?;
                Some(Value::Record(values.into()))
            }
            (Type::Map(key, of), Json::Object(object)) if key.is_object_key() => {
                let entries = object.iter().map(|(name, json)| {
                    let entry = self.key(name, key).and_then(|key| Ok((key, self.read(json, of)?)));
                    entry.map_err(|bad| within(name, bad))
                });
                Some(Value::Table(entries.collect::<Result<_, _>>()?))
            }
            (Type::Map(key, of), Json::Array(items)) if !key.is_object_key() => {
                let pair = Type::pair((**key).clone(), (**of).clone());
                let pairs = self.each(items, |_| &pair)?;
                let entry = |pair: &Value| (pair.parts()[0].clone(), pair.parts()[1].clone());
                Some(Value::Table(pairs.iter().map(entry).collect()))
            }
            _ => None,
        };
        value.ok_or_else(|| mismatch(json, ty))
    }

    /// Hands over the named fields of an object, in order. One that is optional may be absent.
    pub fn fields<'t>(
        &mut self,
        json: &Json,
        fields: impl Iterator<Item = (&'t str, &'t Type)> + Clone,
        mut found: impl FnMut(Value),
    ) -> Result<(), BadValue> {
        let Some(object) = json.as_object() else {
            return Err(bad(format!("expected an object, found {}", json.kind())));
        };
        let (mut used, mut missing) = (0, None);
        for (name, ty) in fields.clone() {
            let field = object.get(name);
            used += usize::from(field.is_some());
            match field {
                Some(json) => found(self.read(json, ty).map_err(|bad| within(name, bad))?),
                None if ty.is_optional() => found(Value::None),
                None => missing = missing.or(Some(name)),
            }
        }
        if used < object.len() && !self.allows_extra_fields {
            return Err(unknown_field(object, &fields.map(|(name, _)| name).collect::<Vec<_>>()));
        }
        missing.map_or(Ok(()), |name| Err(bad(format!("the field `{name}` is missing"))))
    }

    fn each<'t>(
        &mut self,
        items: &[Json],
        ty: impl Fn(usize) -> &'t Type,
    ) -> Result<Vec<Value>, BadValue> {
        let read = |(index, item)| {
            self.read(item, ty(index)).map_err(|bad| within(&usize::to_string(&index), bad))
        };
        items.iter().enumerate().map(read).collect()
    }

    fn token(&mut self, of: TokenType, json: &Json, is_key: bool) -> Option<Value> {
        self.token.as_mut()?(of, json, is_key).map(Value::Token)
    }

    fn key(&mut self, name: &str, ty: &Type) -> Read {
        let json = Json::from(name);
        match ty {
            Type::Token(of, _) => self.token(*of, &json, true).ok_or_else(|| mismatch(&json, ty)),
            Type::Int => name.parse().map(Value::Int).map_err(|_| mismatch(&json, ty)),
            _ => self.read(&json, ty),
        }
    }

    fn variant(&mut self, json: &Json, of: &Enum) -> Result<Option<Value>, BadValue> {
        let (name, payload) = match (json, json.as_object().map(|fields| fields.iter().as_slice()))
        {
            (Json::String(name), _) => (name, None),
            (_, Some([(name, payload)])) => (name, Some(payload)),
            _ => return Ok(None),
        };
        let Some(index) = of.variants.iter().position(|variant| variant.spelling == *name) else {
            return Ok(None);
        };
        let payload = match (&of.variants[index].payload[..], payload) {
            ([], None) => return Ok(Some(Value::Variant(index as u32, None))),
            ([only], Some(payload)) => self.read(payload, only).map(|value| vec![value]),
            (types @ [_, _, ..], Some(Json::Array(items))) if items.len() == types.len() => {
                self.each(items, |index| &types[index])
            }
            _ => return Ok(None),
        };
        let payload = payload.map_err(|bad| within(name, bad))?;
        Ok(Some(Value::Variant(index as u32, Some(payload.into()))))
    }
}

fn bad(message: String) -> BadValue {
    BadValue { path: String::new(), message }
}

fn within(part: &str, bad: BadValue) -> BadValue {
    BadValue { path: format!("/{}{}", pointer_part(part), bad.path), ..bad }
}

#[cold]
fn mismatch(json: &Json, ty: &Type) -> BadValue {
    let text = json.to_string();
    let found = if text.len() <= 60 { &text } else { json.kind() };
    bad(format!("expected {}, found {found}", ty.spelled_out()))
}

#[cold]
fn unknown_field(object: &Object, known: &[&str]) -> BadValue {
    let unknown = object.iter().map(|(name, _)| name).find(|name| !known.contains(&name.as_str()));
    let expected = match known {
        [] => "there are none".into(),
        _ => format!("the fields are `{}`", known.join("`, `")),
    };
    let name = unknown.map_or("", |name| name).escape_debug();
    bad(format!("unknown field `{name}`; {expected}"))
}
