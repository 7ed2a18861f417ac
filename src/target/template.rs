//! Text with holes: `{parameter}`, `{run}` and `${VARIABLE}`.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use super::Variables;
use crate::value::{Json, Text};

/// All but the characters that RFC 3986 calls unreserved.
pub(super) const COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const SEGMENTS: &AsciiSet = &COMPONENT.remove(b'/');
/// What cannot stand in a path, even when the author wrote it.
const PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`')
    .add(b'{')
    .add(b'}');

/// A string of a target file. A brace that opens no placeholder is plain text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    pub(super) parts: Vec<Part>,
    /// What matches the filled text, once a router has needed it. `None` if it is too large.
    pub(super) regex: OnceLock<Option<Regex>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Text(String),
    Variable { name: Text, default: Option<String> },
    Parameter(Placeholder),
    Run,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Placeholder {
    pub name: Text,
    pub form: Form,
}

/// What follows the name in a placeholder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Plain,
    /// `*`
    KeepsSlashes,
    /// `?`
    Optional,
    /// `|base64`
    Base64,
}

/// What fills the holes.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub request: &'a Json,
    pub run: &'a str,
    pub variables: &'a Variables,
}

static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          \$ (?<dollar> \$\{ )
        | \$\{ (?: (?<variable> [A-Za-z_][A-Za-z0-9_]* ) (?: :- (?<default> [^}]* ) )? \} )?
        | \{ (?<escaped> \{ [\w--\d]\w* [*?]? \} ) \}
        | \{ (?<name> [\w--\d]\w* ) (?<form> [*?] | \|\w+ )? \}";
    Regex::new(pattern).expect("the pattern is valid")
});

impl Template {
    /// Reads `text`. `resolve` says what a placeholder stands for; `None` leaves it as text.
    pub(super) fn parse(
        text: &str,
        mut resolve: impl FnMut(Placeholder) -> Result<Option<Part>, String>,
    ) -> Result<Template, String> {
        let mut template = Template::default();
        let mut done = 0;
        for hole in HOLE.captures_iter(text) {
            let whole = hole.get_match();
            template.push_text(&text[done..whole.start()]);
            done = whole.end();
            if let Some(plain) = hole.name("dollar").or(hole.name("escaped")) {
                template.push_text(plain.as_str());
            } else if let Some(name) = hole.name("variable") {
                let default = hole.name("default").map(|default| default.as_str().to_owned());
                template.parts.push(Part::Variable { name: name.as_str().into(), default });
            } else if let Some(name) = hole.name("name") {
                let form = match hole.name("form").map(|form| form.as_str()) {
                    None => Form::Plain,
                    Some("*") => Form::KeepsSlashes,
                    Some("?") => Form::Optional,
                    Some("|base64") => Form::Base64,
                    Some(other) => return Err(format!("`{other}` is unknown; there is `|base64`")),
                };
                match resolve(Placeholder { name: name.as_str().into(), form })? {
                    Some(part) => template.parts.push(part),
                    None => template.push_text(whole.as_str()),
                }
            } else {
                return Err("`${` must begin `${NAME}` or `${NAME:-default}`; \
                            write `$${` for the characters themselves"
                    .into());
            }
        }
        template.push_text(&text[done..]);
        Ok(template)
    }

    /// The template `{name}`.
    pub(super) fn parameter(name: &Text) -> Template {
        let placeholder = Placeholder { name: name.clone(), form: Form::Plain };
        Template::of(vec![Part::Parameter(placeholder)])
    }

    pub(super) fn of(parts: Vec<Part>) -> Template {
        Template { parts, regex: OnceLock::new() }
    }

    fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }

    /// The placeholder, if that is all there is and it stands for the value unchanged.
    pub(super) fn whole_value(&self) -> Option<&Placeholder> {
        match self.parts.as_slice() {
            [Part::Parameter(placeholder)] if placeholder.form != Form::Base64 => Some(placeholder),
            _ => None,
        }
    }

    pub(super) fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Parameter(placeholder) => Some(placeholder),
            _ => None,
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &Text> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable { name, .. } => Some(name),
            _ => None,
        })
    }

    pub(super) fn has_run(&self) -> bool {
        self.parts.contains(&Part::Run)
    }

    /// Whether a parameter that it needs is `none`.
    pub(super) fn is_none(&self, values: Values) -> bool {
        self.placeholders().any(|placeholder| *placeholder.value(values) == Json::Null)
    }

    /// The text with its holes filled. `none` is empty.
    pub(crate) fn fill(&self, values: Values) -> String {
        self.parts.iter().map(|part| part.fill(values)).collect()
    }

    /// Adds the filled text to a URL, as its path.
    pub(super) fn fill_path(&self, values: Values, url: &mut String) {
        for part in &self.parts {
            let text = part.fill(values);
            let set = match part {
                Part::Parameter(Placeholder { form: Form::KeepsSlashes, .. }) => SEGMENTS,
                Part::Parameter(_) => COMPONENT,
                _ => PATH,
            };
            match (part, &*text) {
                // Bare, these would name another resource.
                (Part::Parameter(_), "." | "..") => url.push_str(&"%2E".repeat(text.len())),
                _ => url.extend(utf8_percent_encode(&text, set)),
            }
        }
    }
}

impl Part {
    fn fill<'a>(&'a self, values: Values<'a>) -> Cow<'a, str> {
        match self {
            Part::Text(text) => text.into(),
            Part::Run => values.run.into(),
            Part::Variable { name, default } => {
                values.variables.get(name, default.as_deref()).unwrap_or_default().into()
            }
            Part::Parameter(placeholder) => {
                let text = plain_text(placeholder.value(values));
                match placeholder.form {
                    Form::Base64 => BASE64_STANDARD.encode(&*text).into(),
                    _ => text,
                }
            }
        }
    }
}

impl Placeholder {
    pub fn value<'a>(&self, values: Values<'a>) -> &'a Json {
        values.request.get(&self.name).unwrap_or(&Json::Null)
    }
}

/// A value as a URL, a header or an argument holds it: a string bare, anything else as JSON.
pub(crate) fn plain_text(value: &Json) -> Cow<'_, str> {
    match value {
        Json::Null => "".into(),
        Json::String(text) => text.as_str().into(),
        _ => value.to_string().into(),
    }
}
