//! Reads a request along one route, taking the arguments out of it.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::route::{Body, Fields, JsonTemplate};
use super::template::{Form, Part, Placeholder, Template};
use super::{HttpRequest, Route, Variables};
use crate::model::{Parameter, Shape, Signature};
use crate::value::{Json, Object, Text};

/// How far a request got along a route. The furthest miss is the one to report.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Miss {
    Path,
    Method,
    /// It lacks something fixed, so it is probably meant for another operation.
    Fixed(String),
    Argument(String),
}

/// A route, with the path of `base_url` before its own.
pub(super) struct Mounted<'a> {
    pub route: &'a Route,
    pub path: Template,
}

/// One spelling for a path: all of it decoded, but for `%` itself and an encoded `/`.
fn normal_path(path: &str) -> String {
    let segments = path.split('/').map(|segment| {
        percent_decode_str(segment).decode_utf8_lossy().replace('%', "%25").replace('/', "%2F")
    });
    segments.collect::<Vec<_>>().join("/")
}

type Pairs<'r> = Vec<(Cow<'r, str>, Cow<'r, str>)>;

/// A request taken apart once, for all routes.
pub(super) struct Received<'r> {
    request: &'r HttpRequest,
    pub raw_path: &'r str,
    path: String,
    query: Pairs<'r>,
    body: &'r str,
    json: std::cell::OnceCell<serde_json::Result<Json>>,
}

impl<'r> Received<'r> {
    pub fn new(request: &'r HttpRequest) -> Received<'r> {
        let (raw_path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        Received {
            request,
            raw_path,
            path: normal_path(raw_path),
            query: form_urlencoded::parse(query.as_bytes()).collect(),
            body: request.body.as_deref().unwrap_or(""),
            json: std::cell::OnceCell::new(),
        }
    }
}

/// What has been read from a request along one route.
pub(super) struct Fit<'f> {
    signature: &'f Signature,
    variables: &'f Variables,
    parameters: &'f [Parameter],
    pub arguments: Object,
    pub run: Text,
    /// How much fixed text has matched. `/todos/search` beats `/todos/{id}` by this.
    pub fixed: usize,
    /// The first argument that is missing or malformed. A later miss of fixed text outweighs it.
    complaint: Option<String>,
}

impl<'f> Fit<'f> {
    pub fn new(
        signature: &'f Signature,
        variables: &'f Variables,
        parameters: &'f [Parameter],
    ) -> Fit<'f> {
        let (arguments, run) = Default::default();
        Fit { signature, variables, parameters, arguments, run, fixed: 0, complaint: None }
    }

    pub fn route(
        &mut self,
        Mounted { route, path }: &Mounted,
        received: &Received,
    ) -> Result<(), Miss> {
        if !self.capture(path, &received.path, true) {
            return Err(Miss::Path);
        }
        if route.method != received.request.method {
            return Err(Miss::Method);
        }
        // The fake checks no credentials, and clients choose their own content types.
        let is_read = |value: &Template| value.placeholders().next().is_some() || value.has_run();
        let tells_apart = |name: &str, value: &Template| {
            value.variables().next().is_none()
                && !["content-type", "accept"].iter().any(|n| n.eq_ignore_ascii_case(name))
        };
        let shared = route.shared_headers.iter().filter(|(_, value)| is_read(value));
        let own = route.headers.iter().filter(|(n, v)| is_read(v) || tells_apart(n, v));
        for (name, value) in shared.chain(own) {
            self.text(value, received.request.header(name), &format!("the header `{name}`"))?;
        }
        self.pairs(&route.query, &received.query, "query")?;
        match &route.body {
            None => {}
            Some(Body::Text(template)) => self.text(template, Some(received.body), "the body")?,
            Some(Body::Form(fields)) => {
                let pairs = form_urlencoded::parse(received.body.as_bytes()).collect();
                self.pairs(fields, &pairs, "form")?;
            }
            Some(Body::Json(template)) if received.body.is_empty() => {
                self.json(template, None, "")?
            }
            Some(Body::Json(template)) => {
                let body = received.json.get_or_init(|| Json::parse(received.body)).as_ref();
                let body =
                    body.map_err(|e| Miss::Argument(format!("the body is not JSON: {e}")))?;
                self.json(template, Some(body), "")?;
            }
        }
        self.complaint.take().map_or(Ok(()), |why| Err(Miss::Argument(why)))
    }

    fn pairs(&mut self, fields: &Fields, pairs: &Pairs, kind: &str) -> Result<(), Miss> {
        for (name, template) in fields {
            let mut values =
                pairs.iter().filter(|(key, _)| key == name.as_str()).map(|(_, v)| &**v);
            let parameter = template.whole_value().map(|hole| self.parameter(hole));
            match parameter.and_then(|parameter| Some((parameter, element_type(parameter)?))) {
                Some((parameter, element)) => {
                    let items: Vec<_> = values.map(|v| guess(v, element == "string")).collect();
                    let is_none = items.is_empty() && parameter.is_optional;
                    self.set(parameter, if is_none { Json::Null } else { items.into() });
                }
                None => {
                    self.text(template, values.next(), &format!("the {kind} field `{name}`"))?
                }
            }
        }
        Ok(())
    }

    fn json(
        &mut self,
        template: &JsonTemplate,
        value: Option<&Json>,
        at: &str,
    ) -> Result<(), Miss> {
        let place = || if at.is_empty() { "the body".into() } else { format!("the body's `{at}`") };
        match template {
            JsonTemplate::Fixed(fixed) if value == Some(fixed) => self.fixed += 1,
            JsonTemplate::Fixed(fixed) => {
                return Err(Miss::Fixed(format!("{} is not {fixed}", place())));
            }
            JsonTemplate::String(template) => match (template.whole_value(), value) {
                (Some(hole), Some(value)) => self.set(self.parameter(hole), value.clone()),
                _ => self.text(template, value.and_then(Json::as_str), &place())?,
            },
            JsonTemplate::Array(templates) => {
                let items = value.and_then(Json::as_array).unwrap_or_default();
                for (index, template) in templates.iter().enumerate() {
                    self.json(template, items.get(index), &format!("{at}/{index}"))?;
                }
            }
            JsonTemplate::Object(fields) => {
                let is_named = |key: &str| {
                    fields
                        .iter()
                        .any(|(name, _)| matches!(&name.parts[..], [Part::Text(n)] if n == key))
                };
                for (name, template) in fields {
                    let mut given = value.and_then(Json::as_object).into_iter().flatten();
                    let (key, field) = match &name.parts[..] {
                        [Part::Text(key)] => (key.as_str(), value.and_then(|v| v.get(key))),
                        _ => given
                            .find(|(key, _)| !is_named(key) && self.capture(name, key, false))
                            .map_or(("...", None), |(key, field)| (key, Some(field))),
                    };
                    self.json(template, field, &format!("{at}/{key}"))?;
                }
            }
        }
        Ok(())
    }

    fn text(&mut self, template: &Template, text: Option<&str>, place: &str) -> Result<(), Miss> {
        if text.is_some_and(|text| self.capture(template, text, false)) {
            return Ok(());
        }
        let problem = if text.is_some() { "has another value" } else { "is missing" };
        if template.placeholders().next().is_none() {
            return Err(Miss::Fixed(format!("{place} {problem}")));
        }
        for hole in template.placeholders() {
            let parameter = self.parameter(hole);
            if text.is_none() && parameter.is_optional {
                self.set(parameter, Json::Null);
            } else {
                self.complaint.get_or_insert_with(|| format!("{place} {problem}"));
            }
        }
        Ok(())
    }

    fn regex(&self, template: &Template, is_path: bool) -> Option<Regex> {
        let literal = |text: &str| match is_path {
            true => regex::escape(&normal_path(text)),
            false => regex::escape(text),
        };
        let pieces = template.parts.iter().map(|part| match part {
            Part::Text(text) => literal(text),
            Part::Variable { name, default } => {
                self.variables.get(name, default.as_deref()).map_or(".*?".into(), literal)
            }
            Part::Run => "(r[0-9a-f]{15}|[0-9A-Za-z]+)".into(),
            Part::Parameter(hole) if is_path && hole.form != Form::KeepsSlashes => "([^/]*)".into(),
            Part::Parameter(_) => "(.*)".into(),
        });
        Regex::new(&format!("(?s)^{}$", pieces.collect::<String>())).ok()
    }

    /// Matches `text` against a template, and takes the values of its holes from it.
    fn capture(&mut self, template: &Template, text: &str, is_path: bool) -> bool {
        let regex = template.regex.get_or_init(|| self.regex(template, is_path));
        // Most routes miss, and that is far cheaper to find than captures.
        let regex = regex.as_ref().filter(|regex| regex.is_match(text));
        let Some(captures) = regex.and_then(|regex| regex.captures(text)) else {
            return false;
        };
        let mut found = captures.iter().skip(1).flatten().map(|found| found.as_str());
        for part in &template.parts {
            match part {
                Part::Text(text) => self.fixed += text.len(),
                Part::Variable { .. } => {}
                Part::Run => self.run = found.next().unwrap_or("").into(),
                Part::Parameter(hole) => match found.next().unwrap_or("") {
                    "" if is_path && hole.form == Form::Optional => {
                        self.set(self.parameter(hole), Json::Null);
                    }
                    text if is_path => {
                        self.read(hole, &percent_decode_str(text).decode_utf8_lossy())
                    }
                    text => self.read(hole, text),
                },
            }
        }
        true
    }

    /// Takes a parameter's value from its text.
    fn read(&mut self, hole: &Placeholder, text: &str) {
        let parameter = self.parameter(hole);
        let is_string = match parameter.shape {
            Shape::String => true,
            Shape::Token(of) => self.signature.token(of).never_issued.as_str().is_some(),
            _ => false,
        };
        if hole.form != Form::Base64 {
            return self.set(parameter, guess(text, is_string));
        }
        match BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(text) => self.set(parameter, guess(&text, is_string)),
            None => self.complaint = Some(format!("`{}` is not text in base64", hole.name)),
        }
    }

    fn set(&mut self, parameter: &Parameter, value: Json) {
        let earlier = self.arguments.insert(parameter.name.clone(), value.clone());
        if earlier.is_some_and(|earlier| earlier != value) {
            self.complaint = Some(format!("`{}` has two different values", parameter.name));
        }
    }

    fn parameter(&self, hole: &Placeholder) -> &'f Parameter {
        let found = self.parameters.iter().find(|parameter| parameter.name == hole.name);
        found.expect("the target was checked against this contract")
    }
}

/// The type of a list's or set's elements.
fn element_type(parameter: &Parameter) -> Option<&str> {
    let name = parameter.type_name.trim_end_matches('?');
    name.strip_prefix("list<").or(name.strip_prefix("set<"))?.strip_suffix('>')
}

/// Text as a value: a string if it must be one, or if it is not JSON.
fn guess(text: &str, is_string: bool) -> Json {
    let parsed = if is_string { None } else { Json::parse(text).ok() };
    parsed.unwrap_or_else(|| text.into())
}
