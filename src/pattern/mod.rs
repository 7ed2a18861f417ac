//! Response patterns: what a model allows a system to answer.

mod assignment;
mod disjoint;
mod fit;
mod json;
mod mismatch;
mod places;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use fit::{Fit, NoTokens, Shown, TokenValues};
pub use mismatch::Mismatch;
pub(crate) use places::{split_place, value_at};

use crate::value::{Decimal, Json, Text, Token};

/// A set of JSON responses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// No pattern was given, so any response fits that is not an error status.
    #[default]
    Any,
    /// Exactly this value. `null` also matches an absent field.
    Is(Json),
    /// An object with at least these fields.
    Record(Vec<(Text, Pattern)>),
    /// An object with exactly these entries. A key is a string or a token.
    Map(Vec<(Pattern, Pattern)>),
    /// An array of these, in order.
    List(Vec<Pattern>),
    /// An array of these, in any order.
    Unordered(Vec<Pattern>),
    /// Any of these.
    OneOf(Vec<Pattern>),
    /// A number in this range, ends included.
    Between(Decimal, Decimal),
    /// Any value of the example's JSON type.
    Like(Json),
    /// A string with this text in it.
    Contains(Text),
    /// One string made of these parts, each a plain value or a token.
    Joined(Vec<Pattern>),
    /// A value that passes a test: a regex, or a Rust closure.
    Passes(Arc<Test>),
    /// No such field.
    Absent,
    /// The value that this token stands for, numbered as it is during the step.
    Token(Token),
}

impl Pattern {
    /// A string in which `regex` finds a match. A fake sends `example`.
    pub fn regex(regex: &str, example: Json) -> Result<Pattern, regex::Error> {
        let compiled = regex::Regex::new(regex)?;
        let passes = move |seen: &Json| seen.as_str().is_some_and(|text| compiled.is_match(text));
        let test =
            Test { name: "matches", argument: regex.into(), example, passes: Box::new(passes) };
        Ok(Pattern::Passes(Arc::new(test)))
    }

    /// Exactly `json`, in which `token` says which labels and keys are tokens.
    pub(crate) fn exactly(json: &Json, token: &dyn Fn(&str) -> Option<Token>) -> Pattern {
        let key = |key: &Text| token(key).map_or(Pattern::Is(key.clone().into()), Pattern::Token);
        match (json.token_label().and_then(token), json) {
            (Some(token), _) => Pattern::Token(token),
            (_, Json::Array(items)) => {
                Pattern::List(items.iter().map(|item| Pattern::exactly(item, token)).collect())
            }
            (_, Json::Object(fields)) => Pattern::Map(
                fields.iter().map(|(k, v)| (key(k), Pattern::exactly(v, token))).collect(),
            ),
            _ => Pattern::Is(json.clone()),
        }
    }

    /// The response that a fake sends, given each token's value.
    pub fn example(&self, value: &mut dyn FnMut(Token) -> Json) -> Json {
        match self {
            Pattern::Any => Json::Object(Default::default()),
            Pattern::Is(json) | Pattern::Like(json) => json.clone(),
            Pattern::Record(fields) => {
                let sent = fields.iter().filter(|(_, field)| !field.sends_nothing());
                Json::Object(
                    sent.map(|(name, field)| (name.clone(), field.example(value))).collect(),
                )
            }
            Pattern::Map(entries) => {
                let sent = entries.iter().filter(|(_, entry)| !entry.sends_nothing());
                Json::Object(
                    sent.map(|(k, v)| (k.example(value).to_key(), v.example(value))).collect(),
                )
            }
            Pattern::List(items) | Pattern::Unordered(items) => {
                Json::Array(items.iter().map(|item| item.example(value)).collect())
            }
            Pattern::OneOf(options) => options.first().map_or(Json::Null, |it| it.example(value)),
            Pattern::Between(low, _) => Json::from(*low),
            Pattern::Contains(text) => Json::String(text.clone()),
            Pattern::Joined(parts) => {
                let parts = parts.iter().map(|part| part.example(value).to_key());
                parts.collect::<Vec<_>>().concat().into()
            }
            Pattern::Passes(test) => test.example.clone(),
            Pattern::Absent => Json::Null,
            Pattern::Token(token) => value(*token),
        }
    }

    fn sends_nothing(&self) -> bool {
        match self {
            Pattern::OneOf(options) => options.first().is_some_and(Pattern::sends_nothing),
            _ => *self == Pattern::Absent,
        }
    }

    /// Whether `seen` has a string or array that the one here is not even the start of, so that
    /// no appending could make the two fit. This is only a hint, for ordering a search.
    pub(crate) fn strays_from(&self, seen: &Json) -> bool {
        match (self, seen) {
            (Pattern::Is(Json::String(start)), Json::String(text)) => {
                !text.starts_with(start.as_str())
            }
            (Pattern::Is(Json::Array(start)), Json::Array(items)) => !items.starts_with(start),
            (Pattern::List(start), Json::Array(items)) => {
                start.len() > items.len() || start.iter().zip(items).any(|(a, b)| !a.matches(b))
            }
            (Pattern::Record(fields), _) => (fields.iter())
                .any(|(name, field)| seen.get(name).is_some_and(|part| field.strays_from(part))),
            _ => false,
        }
    }

    /// Whether any token in the pattern passes `test`.
    pub fn has_token(&self, test: &mut dyn FnMut(Token) -> bool) -> bool {
        match self {
            Pattern::Token(token) => test(*token),
            Pattern::Record(fields) => fields.iter().any(|(_, field)| field.has_token(test)),
            Pattern::Map(entries) => {
                entries.iter().any(|(key, value)| key.has_token(test) || value.has_token(test))
            }
            Pattern::List(parts)
            | Pattern::Unordered(parts)
            | Pattern::OneOf(parts)
            | Pattern::Joined(parts) => parts.iter().any(|part| part.has_token(test)),
            _ => false,
        }
    }

    /// The pattern with each token replaced.
    pub fn map_tokens(&self, replace: &mut dyn FnMut(Token) -> Pattern) -> Pattern {
        let mut each = |parts: &[Pattern]| parts.iter().map(|p| p.map_tokens(replace)).collect();
        match self {
            Pattern::List(parts) => Pattern::List(each(parts)),
            Pattern::Unordered(parts) => Pattern::Unordered(each(parts)),
            Pattern::OneOf(parts) => Pattern::OneOf(each(parts)),
            Pattern::Joined(parts) => Pattern::Joined(each(parts)),
            Pattern::Token(token) => replace(*token),
            Pattern::Record(fields) => Pattern::Record(
                fields
                    .iter()
                    .map(|(name, field)| (name.clone(), field.map_tokens(replace)))
                    .collect(),
            ),
            Pattern::Map(entries) => Pattern::Map(
                entries
                    .iter()
                    .map(|(k, v)| (k.map_tokens(replace), v.map_tokens(replace)))
                    .collect(),
            ),
            _ => self.clone(),
        }
    }

    fn exact(&self) -> Option<&Json> {
        match self {
            Pattern::Is(json) => Some(json),
            _ => None,
        }
    }

    /// An exact array or object as a pattern of its parts, which matches the same values but for
    /// absent nulls.
    pub(crate) fn opened(&self) -> Option<Pattern> {
        let is = |json: &Json| Pattern::Is(json.clone());
        match self.exact()? {
            Json::Array(items) => Some(Pattern::List(items.iter().map(is).collect())),
            Json::Object(fields) => Some(Pattern::Map(
                fields.iter().map(|(k, v)| (Pattern::Is(k.clone().into()), is(v))).collect(),
            )),
            _ => None,
        }
    }

    /// Whether the pattern speaks of `status`, as it must to fit a response that is an error.
    fn has_status(&self) -> bool {
        match self {
            Pattern::Record(fields) => fields.iter().any(|(name, _)| name == STATUS),
            Pattern::Map(entries) => {
                entries.iter().any(|(key, _)| key.exact().and_then(Json::as_str) == Some(STATUS))
            }
            Pattern::Is(json) | Pattern::Like(json) => json.get(STATUS).is_some(),
            Pattern::Passes(test) => {
                test.example.as_object().is_none_or(|fields| fields.get(STATUS).is_some())
            }
            _ => false,
        }
    }
}

const STATUS: &str = "status";

fn is_error_status(status: &Json) -> bool {
    match status {
        Json::Int(code) => *code >= 400,
        _ => status.as_decimal().is_some_and(|code| code >= Decimal::from(400)),
    }
}

/// A test of a value that is not plain data. Two are equal if they are described alike.
pub struct Test {
    /// The matcher's name in files and messages: `matches` for a regex.
    pub name: &'static str,
    /// What the matcher was given: the regex, or a description of the closure.
    pub argument: Text,
    /// A value that passes, for a fake to send.
    pub example: Json,
    /// The test itself.
    pub passes: Box<dyn Fn(&Json) -> bool + Send + Sync>,
}

impl Test {
    fn identity(&self) -> (&str, &Text, &Json) {
        (self.name, &self.argument, &self.example)
    }
}

impl PartialEq for Test {
    fn eq(&self, other: &Self) -> bool {
        self.identity().cmp(&other.identity()) == Ordering::Equal
    }
}

impl Eq for Test {}

impl Hash for Test {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({:?})", self.name, self.argument)
    }
}
