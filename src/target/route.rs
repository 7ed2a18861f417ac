//! How a call becomes an HTTP request.

use percent_encoding::utf8_percent_encode;

use super::template::{COMPONENT, Form, Template, Values, plain_text};
use crate::value::{Json, Text};

/// An HTTP request, as it is sent or received.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HttpRequest {
    /// The method, in capitals.
    pub method: Text,
    /// The path and query, percent-encoded.
    pub path: String,
    /// The headers' names and values.
    pub headers: Vec<(Text, String)>,
    /// The body, if there is one.
    pub body: Option<String>,
}

impl HttpRequest {
    /// The value of the first header with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

/// A request with holes.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// The method and path as the file has them, for messages.
    pub source: String,
    pub(super) method: Text,
    pub(super) path: Template,
    pub(super) query: Fields,
    /// Those of the whole target that apply here.
    pub(super) shared_headers: Fields,
    pub(super) headers: Fields,
    pub(super) body: Option<Body>,
}

pub(super) type Fields = Vec<(Text, Template)>;

#[derive(Clone, Debug)]
pub(super) enum Body {
    Json(JsonTemplate),
    Form(Fields),
    Text(Template),
}

#[derive(Clone, Debug)]
pub(super) enum JsonTemplate {
    Fixed(Json),
    String(Template),
    Array(Vec<JsonTemplate>),
    Object(Vec<(Template, JsonTemplate)>),
}

impl Route {
    /// The request for these values, or why there is none.
    pub(crate) fn request(&self, values: Values) -> Result<HttpRequest, String> {
        let mut needed = self.path.placeholders().filter(|hole| hole.form != Form::Optional);
        if let Some(hole) = needed.find(|hole| *hole.value(values) == Json::Null) {
            return Err(format!("`{}` is none, but the path needs it", hole.name));
        }
        let mut path = String::new();
        self.path.fill_path(values, &mut path);
        let query = encode_fields(&self.query, values);
        if !query.is_empty() {
            path.extend(["?", &query]);
        }

        let mut headers = Vec::new();
        for (name, template) in self.shared_headers.iter().chain(&self.headers) {
            if !template.is_none(values) {
                let value = template.fill(values);
                if value.chars().any(|c| c.is_ascii_control() && c != '\t') {
                    return Err(format!("the header `{name}` cannot hold a control character"));
                }
                headers.push((name.clone(), value));
            }
        }

        let mut request = HttpRequest { method: self.method.clone(), path, headers, body: None };
        let (content_type, body) = match &self.body {
            None => return Ok(request),
            Some(Body::Json(json)) => {
                ("application/json", json.fill(values).map(|j| j.to_string()))
            }
            Some(Body::Form(fields)) => {
                ("application/x-www-form-urlencoded", Some(encode_fields(fields, values)))
            }
            Some(Body::Text(text)) => ("text/plain; charset=utf-8", Some(text.fill(values))),
        };
        if body.is_some() && request.header("content-type").is_none() {
            request.headers.push((Text::new_static("Content-Type"), content_type.into()));
        }
        Ok(HttpRequest { body, ..request })
    }
}

/// `a=1&b=2`. A list repeats its field, and `none` omits it.
fn encode_fields(fields: &Fields, values: Values) -> String {
    let mut pairs = Vec::new();
    for (name, template) in fields.iter().filter(|(_, template)| !template.is_none(values)) {
        let name = utf8_percent_encode(name, COMPONENT);
        let pair = |value: &str| format!("{name}={}", utf8_percent_encode(value, COMPONENT));
        match template.whole_value().map(|hole| hole.value(values)) {
            Some(Json::Array(items)) => pairs.extend(items.iter().map(|i| pair(&plain_text(i)))),
            _ => pairs.push(pair(&template.fill(values))),
        }
    }
    pairs.join("&")
}

impl JsonTemplate {
    /// The value, or `None` if it is to be left out.
    fn fill(&self, values: Values) -> Option<Json> {
        Some(match self {
            JsonTemplate::Fixed(value) => value.clone(),
            JsonTemplate::String(template) if template.is_none(values) => {
                if template.placeholders().any(|hole| hole.form == Form::Optional) {
                    return None;
                }
                Json::Null
            }
            JsonTemplate::String(template) => match template.whole_value() {
                Some(hole) => hole.value(values).clone(),
                None => template.fill(values).into(),
            },
            JsonTemplate::Array(items) => {
                Json::Array(items.iter().filter_map(|item| item.fill(values)).collect())
            }
            JsonTemplate::Object(fields) => {
                let fields = fields.iter();
                let filled = fields.filter_map(|(k, v)| Some((k.fill(values), v.fill(values)?)));
                Json::Object(filled.collect())
            }
        })
    }
}
