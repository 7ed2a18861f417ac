//! A pattern's JSON form, as written under `expect`: plain JSON, with `$` names for matchers.

use super::Pattern;
use crate::value::{Json, Object, Text, Token};

impl Pattern {
    /// The JSON form. `token` writes a token, usually as [`Json::token`] of its label.
    pub fn to_json(&self, token: &mut dyn FnMut(Token) -> Json) -> Json {
        let mut each =
            |parts: &[Pattern]| Json::Array(parts.iter().map(|part| part.to_json(token)).collect());
        let (name, argument) = match self {
            Pattern::Is(json) => {
                return self.opened().map_or_else(|| json.clone(), |it| it.to_json(token));
            }
            Pattern::List(items) => return each(items),
            Pattern::Unordered(items) => ("$unordered", each(items)),
            Pattern::OneOf(options) => ("$one_of", each(options)),
            Pattern::Joined(parts) => ("$text", each(parts)),
            Pattern::Token(it) => return token(*it),
            Pattern::Record(fields) => {
                let object =
                    fields.iter().map(|(name, field)| (name.clone(), field.to_json(token)));
                let object = Json::Object(object.collect());
                if !fields.iter().any(|(name, _)| name.starts_with('$')) {
                    return object;
                }
                ("$record", object)
            }
            Pattern::Map(entries) => {
                let pairs = entries.iter().map(|(k, v)| vec![k.to_json(token), v.to_json(token)]);
                ("$map", Json::Array(pairs.map(Json::Array).collect()))
            }
            Pattern::Any => ("$any", true.into()),
            Pattern::Absent => ("$absent", true.into()),
            Pattern::Between(low, high) => ("$between", vec![(*low).into(), (*high).into()].into()),
            Pattern::Like(example) => ("$like", example.clone()),
            Pattern::Contains(text) => ("$contains", text.clone().into()),
            Pattern::Passes(test) => {
                let name = if test.name == "matches" { "$matches" } else { "$passes" };
                (name, vec![test.argument.clone().into(), test.example.clone()].into())
            }
        };
        Json::Object(Object::from_iter([(name, argument)]))
    }

    /// Reads the JSON form. `token` says what a label stands for: [`Pattern::Is`] of its value,
    /// or [`Pattern::Any`] if that is unknown. The error is a message for the user.
    pub fn from_json(
        json: &Json,
        token: &mut dyn FnMut(&str) -> Pattern,
    ) -> Result<Pattern, String> {
        let object = match json {
            Json::Array(items) => return each_from_json(items, token).map(Pattern::List),
            Json::Object(object) => object,
            _ => return Ok(Pattern::Is(json.clone())),
        };
        let Some((name, argument)) = object.iter().find(|(name, _)| name.starts_with('$')) else {
            return record_from_json(object, token);
        };
        let bad = || format!("{} is not a matcher", json.brief());
        Ok(match (name.as_str(), argument) {
            _ if object.len() > 1 => return Err(bad()),
            ("$token", Json::String(label)) => token(label),
            ("$any" | "$passes", _) => Pattern::Any,
            ("$absent", _) => Pattern::Absent,
            ("$like", _) => Pattern::Like(argument.clone()),
            ("$contains", Json::String(text)) => Pattern::Contains(text.clone()),
            ("$record", Json::Object(fields)) => record_from_json(fields, token)?,
            ("$unordered", Json::Array(items)) => Pattern::Unordered(each_from_json(items, token)?),
            ("$one_of", Json::Array(items)) => Pattern::OneOf(each_from_json(items, token)?),
            ("$text", Json::Array(items)) => Pattern::Joined(each_from_json(items, token)?),
            ("$map", Json::Array(pairs)) => {
                let entries = pairs.iter().map(|pair| match pair.as_array() {
                    Some([k, v]) => {
                        Ok((Pattern::from_json(k, token)?, Pattern::from_json(v, token)?))
                    }
                    _ => Err(bad()),
                });
                Pattern::Map(entries.collect::<Result<_, _>>()?)
            }
            (name, Json::Array(arguments)) => match (name, arguments.as_slice()) {
                ("$between", [low, high]) => {
                    let (low, high) = low.as_decimal().zip(high.as_decimal()).ok_or_else(bad)?;
                    Pattern::Between(low, high)
                }
                ("$matches", [Json::String(regex), example]) => {
                    Pattern::regex(regex, example.clone()).map_err(|error| error.to_string())?
                }
                _ => return Err(bad()),
            },
            _ => return Err(bad()),
        })
    }
}

type Labels<'a> = &'a mut dyn FnMut(&str) -> Pattern;

fn each_from_json(items: &[Json], token: Labels) -> Result<Vec<Pattern>, String> {
    items.iter().map(|item| Pattern::from_json(item, token)).collect()
}

fn record_from_json(fields: &Object, token: Labels) -> Result<Pattern, String> {
    let field = |(name, json): &(Text, Json)| Ok((name.clone(), Pattern::from_json(json, token)?));
    fields.iter().map(field).collect::<Result<_, _>>().map(Pattern::Record)
}
