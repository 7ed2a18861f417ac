//! Whether any response can tell two patterns apart.

use super::assignment::Assignment;
use super::{Pattern, STATUS, is_error_status};
use crate::value::{Decimal, Json, Text};

impl Pattern {
    /// True only if no whole response fits both. Where that is hard to tell, as between two
    /// regexes, the answer is false.
    ///
    /// A token counts as any value but `null`. To compare tokens whose values are known to
    /// differ, first replace them with [`map_tokens`](Self::map_tokens).
    pub fn is_disjoint(&self, other: &Pattern) -> bool {
        match (self, other) {
            (Pattern::OneOf(options), other) | (other, Pattern::OneOf(options)) => {
                options.iter().all(|option| option.is_disjoint(other))
            }
            _ => {
                apart(self, other)
                    || (!self.has_status() && is_error(other))
                    || (!other.has_status() && is_error(self))
            }
        }
    }
}

/// Whether every response that fits has an error status.
fn is_error(pattern: &Pattern) -> bool {
    fn only_errors(status: &Pattern) -> bool {
        match status {
            Pattern::Is(code) => is_error_status(code),
            Pattern::Between(low, _) => *low >= Decimal::from(400),
            Pattern::OneOf(options) => options.iter().all(only_errors),
            _ => false,
        }
    }
    match pattern {
        Pattern::Is(json) => json.get(STATUS).is_some_and(is_error_status),
        _ => field(pattern, STATUS).is_some_and(only_errors),
    }
}

fn apart(left: &Pattern, right: &Pattern) -> bool {
    use Pattern::*;
    match (left, right) {
        (Any, _) | (_, Any) => false,
        (OneOf(options), other) | (other, OneOf(options)) => {
            options.iter().all(|option| apart(option, other))
        }
        (Absent, other) | (other, Absent) => !allows_nothing(other),
        (whole @ Is(Json::Array(_) | Json::Object(_)), other)
        | (other, whole @ Is(Json::Array(_) | Json::Object(_))) => {
            whole.opened().is_some_and(|parts| apart(&parts, other))
        }
        (Is(a), Is(b)) => a != b,
        (Is(value), other) | (other, Is(value)) => !other.matches(value),
        (Between(low, high), Between(other_low, other_high)) => {
            high < other_low || other_high < low
        }
        (Record(_) | Map(_), Record(_) | Map(_)) => {
            let differs = |(name, part): (Text, &Pattern), other| {
                field(other, &name).is_some_and(|theirs| apart(part, theirs))
            };
            sizes_differ(left, right)
                || fields(left).any(|it| differs(it, right))
                || (matches!(left, Map(_)) && fields(right).any(|it| differs(it, left)))
        }
        (List(a) | Unordered(a), List(b) | Unordered(b)) if a.len() != b.len() => true,
        (List(a), List(b)) => a.iter().zip(b).any(|(a, b)| apart(a, b)),
        (List(a) | Unordered(a), List(b) | Unordered(b)) => {
            let all: Vec<usize> = (0..b.len()).collect();
            Assignment::find(a.len(), &|_| &all, &mut |i, j| !apart(&a[i], &b[j])).is_err()
        }
        (Joined(a), Joined(b)) => match (plain_text(a), plain_text(b)) {
            (Some(text), _) => !right.matches(&text),
            (_, Some(text)) => !left.matches(&text),
            _ => {
                let start = |parts: &[Pattern]| -> String {
                    parts
                        .iter()
                        .map_while(Pattern::exact)
                        .map(Json::to_key)
                        .collect::<Vec<_>>()
                        .concat()
                };
                let (a, b) = (start(a), start(b));
                !a.starts_with(b.as_str()) && !b.starts_with(a.as_str())
            }
        },
        _ => kind(left).zip(kind(right)).is_some_and(|(a, b)| a != b),
    }
}

fn allows_nothing(pattern: &Pattern) -> bool {
    Pattern::Record(vec![(Text::default(), pattern.clone())]).matches(&crate::json!({}))
}

fn plain_text(parts: &[Pattern]) -> Option<Json> {
    let parts = parts.iter().map(|part| part.exact().map(Json::to_key));
    parts.collect::<Option<Vec<_>>>().map(|parts| parts.concat().into())
}

/// Whether one map needs more entries than the other can have.
fn sizes_differ(left: &Pattern, right: &Pattern) -> bool {
    let (Pattern::Map(a), Pattern::Map(b)) = (left, right) else { return false };
    let least = |entries: &[(Pattern, Pattern)]| {
        entries.iter().filter(|(_, value)| !allows_nothing(value)).count()
    };
    a.len() != b.len() && (least(a) > b.len() || least(b) > a.len())
}

/// The parts of a record or map whose names are known.
fn fields(pattern: &Pattern) -> impl Iterator<Item = (Text, &Pattern)> {
    let (record, map): (&[_], &[_]) = match pattern {
        Pattern::Record(fields) => (fields, &[]),
        Pattern::Map(entries) => (&[], entries),
        _ => (&[], &[]),
    };
    let entries = map.iter().filter_map(|(key, value)| Some((key.exact()?.to_key(), value)));
    record.iter().map(|(name, field)| (name.clone(), field)).chain(entries)
}

/// What a record or map demands of the field `name`, if anything.
fn field<'p>(pattern: &'p Pattern, name: &str) -> Option<&'p Pattern> {
    static ABSENT: Pattern = Pattern::Absent;
    let is_closed =
        || matches!(pattern, Pattern::Map(all) if all.iter().all(|(key, _)| key.exact().is_some()));
    let named = fields(pattern).find(|(it, _)| it == name).map(|(_, part)| part);
    named.or_else(|| is_closed().then_some(&ABSENT))
}

/// The JSON type of all that fits, as [`Json::kind`] names it.
fn kind(pattern: &Pattern) -> Option<&'static str> {
    let example = match pattern {
        Pattern::Like(example) => return Some(example.kind()),
        Pattern::Record(_) | Pattern::Map(_) => Json::Object(Default::default()),
        Pattern::List(_) | Pattern::Unordered(_) => Json::Array(Vec::new()),
        Pattern::Between(..) => Json::Int(0),
        Pattern::Contains(_) | Pattern::Joined(_) => Json::from(""),
        _ => return None,
    };
    Some(example.kind())
}
