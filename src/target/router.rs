//! A target read backwards: which call does a request stand for?

use std::borrow::Cow;
use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dashmap::DashMap;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::route::{Body, Fields, JsonTemplate};
use super::template::{Form, Part, Placeholder, Template};
use super::{Binding, HttpRequest, Probe, Route, Target, TargetError, Transport, Variables, View};
use crate::model::{OperationId, Parameter, Shape, Signature};
use crate::value::{Json, Object, Text};

/// Finds the calls that requests stand for.
pub struct Router<'a> {
    signature: &'a Signature,
    routes: Vec<(OperationId, &'a Route, &'a View)>,
    ready: Option<&'a Route>,
    /// The path of `base_url`, which comes before every route's.
    base_path: Vec<Part>,
    variables: Variables,
    compiled: DashMap<String, Option<Regex>>,
}

/// A call that a request stands for.
#[derive(Clone, Debug)]
pub struct Routed<'a> {
    /// The operation.
    pub operation: OperationId,
    /// Its arguments, not yet checked against their types.
    pub request: Json,
    /// The value of `{run}`; empty if the route has none.
    pub run: Text,
    pub(crate) view: &'a View,
}

/// Why a request stands for no call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The status to answer with.
    pub status: u16,
    /// What is wrong with the request.
    pub message: String,
}

/// How far a request got along a route. The furthest miss is the one to report.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Path,
    Method,
    /// It lacks something fixed, so it is probably meant for another operation.
    Fixed(String),
    Argument(String),
}

impl<'a> Router<'a> {
    /// The router for an HTTP target, and the contract that it was checked against.
    pub fn new(target: &'a Target, signature: &'a Signature) -> Result<Router<'a>, TargetError> {
        let Transport::Http(http) = &target.transport else {
            return Err(target.error("a fake service needs an `[http]` target"));
        };
        let routes = signature.each_operation().filter_map(|(id, operation)| {
            match target.operations.get(&operation.name)? {
                Binding::Request(route, view) => Some((id, &**route, view)),
                _ => None,
            }
        });
        let ready = match &target.ready {
            Some(Probe::Request(route)) => Some(&**route),
            _ => None,
        };
        Ok(Router {
            signature,
            routes: routes.collect(),
            ready,
            base_path: path_of(&http.base_url),
            variables: target.environment(),
            compiled: DashMap::new(),
        })
    }

    /// The calls that `request` may stand for, at least one, the best fit first.
    pub fn route(&self, request: &HttpRequest) -> Result<Vec<Routed<'a>>, Refusal> {
        let received = Received::new(request);
        let (mut found, mut furthest) = (Vec::new(), (Miss::Path, 0));
        let mut methods = Vec::new();
        for &(operation, route, view) in &self.routes {
            let mut fit = Fit::new(self, &self.signature.operation(operation).parameters);
            match fit.route(route, &received) {
                Ok(()) => {
                    let given = fit.arguments.iter().filter(|(_, v)| *v != Json::Null).count();
                    let request = fit.arguments.into();
                    found.push((
                        (fit.fixed, given),
                        Routed { operation, request, run: fit.run, view },
                    ));
                }
                Err(Miss::Method) if !methods.contains(&&*route.method) => {
                    methods.push(&route.method);
                    furthest = furthest.max((Miss::Method, 0));
                }
                Err(miss) => furthest = furthest.max((miss, fit.fixed)),
            }
        }
        found.sort_by_key(|(rank, _)| Reverse(*rank));
        let (method, path) = (&request.method, received.raw_path);
        let (status, message) = match furthest.0 {
            _ if !found.is_empty() => return Ok(found.into_iter().map(|(_, call)| call).collect()),
            Miss::Path => (404, format!("no operation is at {path}")),
            Miss::Method => (405, format!("{path} takes {}, not {method}", methods.join(", "))),
            Miss::Fixed(why) => (400, format!("no operation at {method} {path} fits: {why}")),
            Miss::Argument(why) => (400, why),
        };
        Err(Refusal { status, message })
    }

    /// Whether `request` is the target's `ready` request.
    pub fn is_ready_probe(&self, request: &HttpRequest) -> bool {
        let fits = |route| Fit::new(self, &[]).route(route, &Received::new(request)).is_ok();
        self.ready.is_some_and(fits)
    }
}

/// The parts of a URL from the first `/` after its host, less a final `/`.
fn path_of(url: &Template) -> Vec<Part> {
    let mut path = Vec::new();
    for part in &url.parts {
        match part {
            Part::Text(text) if path.is_empty() => {
                let text = text.split_once("://").map_or(&**text, |(_, rest)| rest);
                path.extend(text.find('/').map(|at| Part::Text(text[at..].to_owned())));
            }
            _ if path.is_empty() => {}
            _ => path.push(part.clone()),
        }
    }
    if let Some(Part::Text(last)) = path.last_mut() {
        last.truncate(last.trim_end_matches('/').len());
    }
    path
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
struct Received<'r> {
    request: &'r HttpRequest,
    raw_path: &'r str,
    path: String,
    query: Pairs<'r>,
    body: &'r str,
    json: std::cell::OnceCell<serde_json::Result<Json>>,
}

impl<'r> Received<'r> {
    fn new(request: &'r HttpRequest) -> Received<'r> {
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
struct Fit<'f> {
    router: &'f Router<'f>,
    parameters: &'f [Parameter],
    arguments: Object,
    run: Text,
    /// How much fixed text has matched. `/todos/search` beats `/todos/{id}` by this.
    fixed: usize,
    /// The first argument that is missing or malformed. A later miss of fixed text outweighs it.
    complaint: Option<String>,
}

impl<'f> Fit<'f> {
    fn new(router: &'f Router<'f>, parameters: &'f [Parameter]) -> Fit<'f> {
        let (arguments, run) = Default::default();
        Fit { router, parameters, arguments, run, fixed: 0, complaint: None }
    }

    fn route(&mut self, route: &Route, received: &Received) -> Result<(), Miss> {
        let path: Vec<_> = self.router.base_path.iter().chain(&route.path.parts).collect();
        if !self.capture(&path, &received.path, true) {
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
                    let parts: Vec<_> = name.parts.iter().collect();
                    let mut given = value.and_then(Json::as_object).into_iter().flatten();
                    let (key, field) = match &parts[..] {
                        [Part::Text(key)] => (key.as_str(), value.and_then(|v| v.get(key))),
                        _ => given
                            .find(|(key, _)| !is_named(key) && self.capture(&parts, key, false))
                            .map_or(("...", None), |(key, field)| (key, Some(field))),
                    };
                    self.json(template, field, &format!("{at}/{key}"))?;
                }
            }
        }
        Ok(())
    }

    fn text(&mut self, template: &Template, text: Option<&str>, place: &str) -> Result<(), Miss> {
        let parts: Vec<_> = template.parts.iter().collect();
        if text.is_some_and(|text| self.capture(&parts, text, false)) {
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

    /// Matches `text` against `parts`, and takes the values of their holes from it.
    fn capture(&mut self, parts: &[&Part], text: &str, is_path: bool) -> bool {
        let literal = |text: &str| match is_path {
            true => regex::escape(&normal_path(text)),
            false => regex::escape(text),
        };
        let pieces = parts.iter().map(|part| match part {
            Part::Text(text) => literal(text),
            Part::Variable { name, default } => {
                self.router.variables.get(name, default.as_deref()).map_or(".*?".into(), literal)
            }
            Part::Run => "(r[0-9a-f]{15}|[0-9A-Za-z]+)".into(),
            Part::Parameter(hole) if is_path && hole.form != Form::KeepsSlashes => "([^/]*)".into(),
            Part::Parameter(_) => "(.*)".into(),
        });
        let pattern = format!("(?s)^{}$", pieces.collect::<String>());
        let compiled = &self.router.compiled;
        let regex = compiled.get(&pattern).unwrap_or_else(|| {
            let regex = Regex::new(&pattern).ok();
            compiled.entry(pattern).insert(regex).downgrade()
        });
        let Some(captures) = regex.as_ref().and_then(|regex| regex.captures(text)) else {
            return false;
        };
        let mut found = captures.iter().skip(1).flatten().map(|found| found.as_str());
        for part in parts {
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
            Shape::Token(of) => self.router.signature.token(of).never_issued.as_str().is_some(),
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
