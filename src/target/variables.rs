//! The values of `${NAME}`, and keeping them out of what is printed or saved.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::utf8_percent_encode;
use regex::Regex;

use super::template::COMPONENT;
use crate::value::{Json, Text};

/// The values of a target's variables, for one instance of the system.
#[derive(Clone, Default)]
pub(crate) struct Variables(pub BTreeMap<Text, String>);

impl Variables {
    /// As in a shell, the default stands in for an empty value too.
    pub(super) fn get<'a>(&'a self, name: &str, default: Option<&'a str>) -> Option<&'a str> {
        let value = self.0.get(name).map(String::as_str);
        value.filter(|value| !value.is_empty()).or(default).or(value)
    }
}

/// Whether `name` is `PORT`, or one of `PORT2` to `PORT9`.
pub(crate) fn is_port(name: &str) -> bool {
    matches!(name.strip_prefix("PORT").map(str::as_bytes), Some([] | [b'2'..=b'9']))
}

/// Whether a variable, header or field with this name is likely to hold a credential.
pub(super) fn names_credential(name: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)key|token|secret|passw|pass$|auth([^o]|ori|$)|cred|cookie|bearer|signature")
            .expect("the pattern is valid")
    });
    WORDS.is_match(name)
}

/// The `user:password` of a URL that has one.
pub(super) fn login_in(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    authority.rsplit_once('@').map(|(login, _)| login).filter(|login| login.contains(':'))
}

/// Values from the environment, each with the `${NAME}` that is shown in its place.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Longest first, so that no secret is left half hidden by one that it contains.
    spellings: Vec<Spelling>,
}

#[derive(Clone)]
struct Spelling {
    text: String,
    shown: String,
    in_responses: bool,
}

impl Secrets {
    /// Hides `value` in messages, and if `in_responses`, in what the contract sees too.
    pub(super) fn add(&mut self, name: &str, value: &str, in_responses: bool) {
        let quoted = Json::from(value).to_string();
        let in_url = utf8_percent_encode(value, COMPONENT).to_string();
        // Output is kept by the line, so a value of several lines is hidden by the line too.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= 8);
        for text in [value, &quoted[1..quoted.len() - 1], &in_url].into_iter().chain(lines) {
            if !self.spellings.iter().any(|known| known.text == text) {
                let shown = format!("${{{name}}}");
                self.spellings.push(Spelling { text: text.to_owned(), shown, in_responses });
            }
        }
        self.spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.text.len()));
    }

    /// A message with every secret replaced.
    pub(crate) fn hide(&self, text: &str) -> String {
        self.spellings.iter().fold(text.to_owned(), |text, s| text.replace(&s.text, &s.shown))
    }

    /// Replaces the credentials that a system has echoed, since responses are saved in traces.
    pub(crate) fn hide_in_response(&self, value: &mut Json) {
        for spelling in self.spellings.iter().filter(|spelling| spelling.in_responses) {
            spelling.hide_in(value);
        }
    }
}

impl Spelling {
    fn hide_in(&self, value: &mut Json) {
        match value {
            Json::String(text) if text.contains(&self.text) => {
                *text = text.replace(&self.text, &self.shown).into();
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Json::Object(fields) => {
                let hidden = std::mem::take(fields).into_iter().map(|(name, mut value)| {
                    self.hide_in(&mut value);
                    (name.replace(&self.text, &self.shown), value)
                });
                *fields = hidden.collect();
            }
            _ => {}
        }
    }
}
