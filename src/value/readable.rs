//! Values, and the differences between them, as people read them.

use core::fmt::NumBuffer;
use std::borrow::Cow;

use super::{Json, Object};

/// One place where two values differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The place, such as `accounts.alice` or `queue[2]`.
    pub path: String,
    /// What was there, if anything.
    pub before: Option<Json>,
    /// What is there now, if anything.
    pub after: Option<Json>,
}

impl Json {
    /// The value on one line, with tokens and plain field names unquoted.
    pub fn readable(&self) -> String {
        let mut text = String::new();
        self.push_readable(&mut text);
        text
    }

    pub(crate) fn push_readable(&self, text: &mut String) {
        if let Some(label) = self.token_label() {
            return text.extend(label.escape_debug());
        }
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Json::Array(items) => {
                text.push('[');
                for (index, item) in items.iter().enumerate() {
                    text.push_str(comma(index));
                    item.push_readable(text);
                }
                text.push(']');
            }
            Json::Object(fields) => {
                text.push('{');
                for (index, (name, value)) in fields.iter().enumerate() {
                    text.extend([comma(index), &key(name), ": "]);
                    value.push_readable(text);
                }
                text.push('}');
            }
            Json::Int(number) => text.push_str(number.format_into(&mut NumBuffer::new())),
            Json::String(word) if is_plain(word) => text.extend(["\"", word, "\""]),
            _ => text.push_str(&self.to_string()),
        }
    }

    /// As [`readable`](Self::readable), with the middle of a long value left out.
    pub fn brief(&self) -> String {
        const KEPT: usize = 150;
        let text = self.readable();
        let head = text.char_indices().nth(KEPT);
        match (head, text.char_indices().nth_back(KEPT)) {
            (Some((head, _)), Some((tail, _))) if head < tail => {
                format!("{} ... {}", &text[..head], &text[tail..])
            }
            _ => text,
        }
    }

    /// The smallest places at which `after` differs from this value.
    pub fn changes(&self, after: &Json) -> Vec<Change> {
        let mut changes = Vec::new();
        compare(String::new(), Some(self), Some(after), &mut changes);
        changes
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let show = |side: &Option<Json>| side.as_ref().map_or("(absent)".into(), Json::readable);
        write!(f, "{}: {} -> {}", self.path, show(&self.before), show(&self.after))
    }
}

fn key(name: &str) -> Cow<'_, str> {
    if is_plain(name) { name.into() } else { Json::from(name).to_string().into() }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '#'))
}

/// Whether an object's only field gave way to another, as when an enum changes its variant.
fn is_other_variant(old: &Object, new: &Object) -> bool {
    old.len() == 1 && new.len() == 1 && old.iter().all(|(name, _)| new.get(name).is_none())
}

fn compare(path: String, before: Option<&Json>, after: Option<&Json>, changes: &mut Vec<Change>) {
    let is_token = |side: Option<&Json>| side.is_some_and(|json| json.token_label().is_some());
    match (before, after) {
        _ if before == after => {}
        (Some(Json::Object(old)), Some(Json::Object(new)))
            if !is_token(before) && !is_token(after) && !is_other_variant(old, new) =>
        {
            let added = new.iter().filter(|(name, _)| old.get(name).is_none());
            let dot = if path.is_empty() { "" } else { "." };
            for (name, _) in old.iter().chain(added) {
                compare(format!("{path}{dot}{}", key(name)), old.get(name), new.get(name), changes);
            }
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(format!("{path}[{index}]"), Some(old), Some(new), changes);
            }
        }
        _ => changes.push(Change { path, before: before.cloned(), after: after.cloned() }),
    }
}
