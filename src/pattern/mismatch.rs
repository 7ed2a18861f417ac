//! Patterns, and their failures to match, as people read them.

use std::fmt;

use super::Pattern;
use crate::value::{Json, Text, Token};

/// Where and how a response differs from a pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, thiserror::Error)]
pub struct Mismatch {
    /// The JSON pointer of the part that is wrong.
    pub path: String,
    /// What the pattern allows there.
    pub expected: String,
    /// What was there, if anything.
    pub seen: Option<Json>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "at {}: ", self.path.escape_debug())?;
        }
        let seen = self.seen.as_ref().map_or("nothing".into(), Json::brief);
        write!(f, "expected {}, saw {seen}", self.expected)
    }
}

impl Pattern {
    /// The pattern on one line, much as a contract writes it.
    pub fn readable(&self, token: &dyn Fn(Token) -> Text) -> String {
        let join = |parts: &[Pattern]| {
            parts.iter().map(|part| part.readable(token)).collect::<Vec<_>>().join(", ")
        };
        let braces = |entries: Vec<String>| format!("{{{}}}", entries.join(", "));
        match self {
            Pattern::Any => "anything".into(),
            Pattern::Is(json) => json.brief(),
            Pattern::Record(fields) => braces(
                (fields.iter())
                    .map(|(name, field)| {
                        format!("{}: {}", name.escape_debug(), field.readable(token))
                    })
                    .collect(),
            ),
            Pattern::Map(entries) => {
                let entry = |(k, v): &(Pattern, Pattern)| {
                    format!("{}: {}", k.readable(token), v.readable(token))
                };
                format!("map{}", braces(entries.iter().map(entry).collect()))
            }
            Pattern::List(items) => format!("[{}]", join(items)),
            Pattern::Unordered(items) => format!("unordered([{}])", join(items)),
            Pattern::OneOf(options) => format!("one_of({})", join(options)),
            Pattern::Between(low, high) => {
                format!("between({}, {})", low.normalize(), high.normalize())
            }
            Pattern::Like(example) => format!("like({})", example.brief()),
            Pattern::Contains(text) => format!("contains({})", Json::from(text.clone())),
            Pattern::Joined(parts) => format!("text({})", join(parts)),
            Pattern::Passes(test) => {
                format!("{}({})", test.name, Json::from(test.argument.clone()))
            }
            Pattern::Absent => "absent()".into(),
            Pattern::Token(it) => token(*it).into(),
        }
    }
}
