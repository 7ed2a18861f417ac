//! Reads the parts of a target file that describe one request and its response.

use toml::de::DeValue;

use super::View;
use super::node::{Node, Read};
use super::read::Reader;
use super::route::{Body, Fields, JsonTemplate, Route};
use super::template::{Part, Template};
use crate::value::{Json, Text, pointer_part};

pub(super) const ROUTE_KEYS: &[&str] = &["request", "headers", "query", "json", "form", "text"];

impl Reader {
    /// Reads `"METHOD /path"`, or a table with no keys but `keys`.
    pub(super) fn route(&mut self, node: Node, keys: &[&str]) -> Read<Route> {
        let line = match node.value.is_table() {
            true => node.allow(keys).and_then(|()| node.require("request"))?,
            false => node,
        };
        let malformed = || line.expected("a method and a path, such as \"GET /accounts\"");
        let source = line.string().map_err(|_| malformed())?.trim();
        let (method, url) = source.split_once(char::is_whitespace).ok_or_else(malformed)?;
        let url = url.trim_start();
        if !method.bytes().all(|byte| byte.is_ascii_alphabetic()) || !url.starts_with(['/', '$']) {
            return Err(malformed());
        }
        // The `?` of `{name?}` does not begin the query.
        let mark = url.match_indices('?').find(|(at, _)| !url[at + 1..].starts_with('}'));
        let (path, inline_query) = mark.map_or((url, ""), |(at, _)| (&url[..at], &url[at + 1..]));
        let path = self.template(line, path)?;
        let mut query = Vec::new();
        for (name, value) in form_urlencoded::parse(inline_query.as_bytes()) {
            query.push((Text::from(name), self.template(line, &value)?));
        }
        query.extend(node.read("query", |node| self.fields(node))?.unwrap_or_default());
        let headers = node.read("headers", |node| self.headers(node))?.unwrap_or_default();
        let shared_headers = self.headers_beside(&headers);
        let mut body = self.body(node)?;

        let method = Text::from(method.to_ascii_uppercase());
        let left_over: Fields =
            self.unplaced().map(|name| (name.clone(), Template::parameter(name))).collect();
        let is_in_query = matches!(method.as_str(), "GET" | "HEAD" | "DELETE");
        if is_in_query || body.is_none() {
            self.placed.extend(left_over.iter().map(|(name, _)| name.clone()));
        }
        if is_in_query {
            query.extend(left_over);
        } else if body.is_none() && !left_over.is_empty() {
            let fields = left_over.into_iter().map(|(name, value)| {
                (Template::of(vec![Part::Text(name.into())]), JsonTemplate::String(value))
            });
            body = Some(Body::Json(JsonTemplate::Object(fields.collect())));
        }
        Ok(Route { source: source.into(), method, path, query, shared_headers, headers, body })
    }

    pub(super) fn headers(&mut self, table: Node) -> Read<Fields> {
        for header in table.fields()? {
            let name = ureq::http::HeaderName::try_from(header.key)
                .map_err(|_| header.error(format!("`{}` is not a header's name", header.key)))?;
            if name == "content-length" || name == "transfer-encoding" {
                return Err(header.error(format!("`{}` is set from the body", header.key)));
            }
        }
        self.fields(table)
    }

    /// The shared headers that `own` does not replace, and whose parameters are known here.
    pub(super) fn headers_beside(&mut self, own: &Fields) -> Fields {
        let is_known = |name| self.parameters.iter().any(|parameter| parameter.name == name);
        let applies = |(name, value): &&(Text, Template)| {
            !own.iter().any(|(other, _)| other.eq_ignore_ascii_case(name))
                && value.placeholders().all(|hole| is_known(hole.name.clone()))
        };
        let headers: Fields = self.shared_headers.iter().filter(applies).cloned().collect();
        let holes = headers.iter().flat_map(|(_, value)| value.placeholders());
        self.placed.extend(holes.map(|hole| hole.name.clone()));
        headers
    }

    fn body(&mut self, node: Node) -> Read<Option<Body>> {
        let mut given = ["json", "form", "text"].into_iter().filter_map(|key| node.get(key));
        let Some(body) = given.next() else { return Ok(None) };
        if let Some(second) = given.next() {
            return Err(
                second.error(format!("`{}` and `{}` both set the body", body.key, second.key))
            );
        }
        Ok(Some(match body.key {
            "json" => Body::Json(self.json(body)?),
            "form" => Body::Form(self.fields(body)?),
            _ => Body::Text(self.template(body, body.string()?)?),
        }))
    }

    fn json(&mut self, node: Node) -> Read<JsonTemplate> {
        Ok(match node.value {
            DeValue::Array(_) => JsonTemplate::Array(
                node.items()?.into_iter().map(|item| self.json(item)).collect::<Read<_>>()?,
            ),
            DeValue::Table(_) => {
                let fields = node.fields()?.into_iter();
                let read =
                    fields.map(|field| Ok((self.template(field, field.key)?, self.json(field)?)));
                JsonTemplate::Object(read.collect::<Read<_>>()?)
            }
            DeValue::String(_) | DeValue::Datetime(_) => {
                JsonTemplate::String(self.template(node, &node.scalar()?)?)
            }
            _ => JsonTemplate::Fixed(
                Json::parse(&node.scalar()?).map_err(|_| node.expected("a finite number"))?,
            ),
        })
    }
}

/// The `response` and `statuses` of `table`, each in place of that of `shared`.
pub(super) fn view(table: Node, shared: &View) -> Read<View> {
    let mut view = shared.clone();
    if let Some(response) = table.get("response") {
        view.moves.clear();
        moves(response, String::new(), &mut view.moves)?;
    }
    if let Some(statuses) = table.get("statuses") {
        if !view.moves.iter().any(|(to, _)| to == "/status") {
            return Err(statuses.error("`statuses` needs `response = { status = \"/body/...\" }`"));
        }
        let fields = statuses.fields()?.into_iter();
        let read = fields.map(|field| Ok((field.key.into(), field.whole_number(100..=999)?)));
        view.statuses = read.collect::<Read<_>>()?;
    }
    Ok(view)
}

fn moves(node: Node, to: String, found: &mut Vec<(String, String)>) -> Read<()> {
    if node.value.is_table() {
        let mut fields = node.fields()?.into_iter();
        return fields.try_for_each(|f| moves(f, format!("{to}/{}", pointer_part(f.key)), found));
    }
    let from = node.value.as_str().unwrap_or("");
    match from.split('/').collect::<Vec<_>>()[..] {
        ["", "status" | "headers" | "body", ref rest @ ..] if rest.len() < 32 => {
            found.push((to, from.to_owned()));
            Ok(())
        }
        _ => Err(node.expected("a JSON pointer that starts with `/status`, `/headers` or `/body`")),
    }
}
