//! Where a response shows its tokens, as a step's `bind` writes it.
//!
//! A place is a JSON pointer. For a token inside a string, `~` and a regex with one group follow,
//! as in `/headers/location~^/jobs/(.+)$`. No pointer has `~^` in it.

use std::sync::LazyLock;

use dashmap::DashMap;
use regex::Regex;

use super::Pattern;
use crate::value::{Json, Text, Token, pointer_part};

const WITHIN: &str = "~^";

/// A place's pointer, and its regex if it has one.
pub(crate) fn split_place(place: &str) -> (&str, Option<&str>) {
    place.find(WITHIN).map_or((place, None), |at| (&place[..at], Some(&place[at + 1..])))
}

/// What `response` has at a place. Part of a string is read as a number if `is_number`.
pub(crate) fn value_at(response: &Json, place: &str, is_number: bool) -> Option<Json> {
    let (pointer, regex) = split_place(place);
    let whole = response.pointer(pointer)?;
    let Some(regex) = regex else { return Some(whole.clone()) };
    static COMPILED: LazyLock<DashMap<Text, Option<Regex>>> = LazyLock::new(DashMap::new);
    let regex = COMPILED.entry(regex.into()).or_insert_with(|| Regex::new(regex).ok());
    let part = regex.as_ref()?.captures(whole.as_str()?)?.get(1)?.as_str();
    if is_number { part.parse().ok().map(Json::Int) } else { Some(part.into()) }
}

impl Pattern {
    /// Each token that every fitting response holds at one place, with that place.
    ///
    /// A token in a key or among several unordered elements has no such place, though
    /// [`fit`](Self::fit) finds its value.
    pub fn shown_tokens(&self) -> Vec<(Token, Text)> {
        let parts: Vec<(String, &Pattern)> = match self {
            Pattern::Token(token) => return vec![(*token, Text::default())],
            Pattern::Joined(parts) => return within_text(parts),
            Pattern::OneOf(options) => {
                let common = options.iter().map(Pattern::shown_tokens).reduce(|mut all, next| {
                    all.retain(|shown| next.contains(shown));
                    all
                });
                return common.unwrap_or_default();
            }
            Pattern::Record(fields) => fields.iter().map(|(k, v)| (pointer_part(k), v)).collect(),
            Pattern::Map(entries) => (entries.iter())
                .filter_map(|(key, value)| Some((pointer_part(&key.exact()?.to_key()), value)))
                .collect(),
            Pattern::Unordered(items) if items.len() > 1 => Vec::new(),
            Pattern::List(items) | Pattern::Unordered(items) => {
                items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            }
            _ => Vec::new(),
        };
        let mut shown: Vec<(Token, Text)> = Vec::new();
        for (name, part) in parts {
            let below = part.shown_tokens().into_iter();
            shown.extend(below.map(|(token, rest)| (token, format!("/{name}{rest}").into())));
        }
        // A plain pointer comes first, since it asks less of a runner.
        shown.sort_by_key(|(token, place)| (*token, place.contains(WITHIN)));
        shown.dedup_by_key(|(token, _)| *token);
        shown
    }
}

/// The tokens in joined text. Several can be told apart only where a `/` parts each from the next.
fn within_text(parts: &[Pattern]) -> Vec<(Token, Text)> {
    let (mut tokens, mut around) = (Vec::new(), vec![String::new()]);
    for part in parts {
        match part {
            Pattern::Token(token) => {
                tokens.push(*token);
                around.push(String::new());
            }
            Pattern::Is(text) => around[tokens.len()] += &regex::escape(&text.to_key()),
            _ => return Vec::new(),
        }
    }
    if around.iter().take(tokens.len()).skip(1).any(|between| !between.contains('/')) {
        return Vec::new();
    }
    let place = |(index, token)| {
        let (before, after) = around.split_at(index + 1);
        (token, format!("{WITHIN}{}(.+){}$", before.join(".+"), after.join(".+")).into())
    };
    tokens.into_iter().enumerate().map(place).collect()
}
