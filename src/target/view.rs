//! How an HTTP response becomes the value that a contract sees, and back.

use super::template::plain_text;
use crate::value::{Json, Object, Text};

/// An HTTP response, as it is sent or received.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// The headers, with their names in lower case.
    pub headers: Vec<(Text, String)>,
    /// The body, after any decompression.
    pub body: Vec<u8>,
}

/// Where a response keeps what the contract calls its status, its body and so on.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    /// Pairs of JSON pointers: into what the contract sees, and into the plain response.
    pub(super) moves: Vec<(String, String)>,
    /// The numbers that statuses in the body stand for.
    pub(super) statuses: Vec<(Text, i64)>,
}

impl HttpResponse {
    /// A response with a JSON body.
    pub(crate) fn json(status: u16, body: &Json) -> HttpResponse {
        let headers = vec![("content-type".into(), "application/json".into())];
        HttpResponse { status, headers, body: body.to_string().into_bytes() }
    }

    fn content_type(&self) -> Option<&str> {
        let header = self.headers.iter().find(|(name, _)| name == "content-type");
        header.map(|(_, value)| value.as_str())
    }

    /// The body as text: UTF-8, unless the content type says Latin-1.
    pub(crate) fn text(&self) -> std::borrow::Cow<'_, str> {
        let is_latin = |kind: &str| kind.to_ascii_lowercase().contains("iso-8859-1");
        match str::from_utf8(&self.body) {
            Ok(text) => text.into(),
            Err(_) if self.content_type().is_some_and(is_latin) => {
                self.body.iter().map(|&byte| char::from(byte)).collect()
            }
            Err(_) => String::from_utf8_lossy(&self.body),
        }
    }

    /// `{"status", "headers", "body"}`. The error is why the body is not the JSON it claims to be.
    fn plain(&self) -> Result<Json, serde_json::Error> {
        let mut headers = Object::default();
        for (name, value) in &self.headers {
            match headers.get(name).and_then(Json::as_str) {
                Some(earlier) => headers.insert(name.clone(), format!("{earlier}, {value}")),
                None => headers.insert(name.clone(), value.as_str()),
            };
        }
        let body = match (self.content_type().is_some_and(is_json), &*self.text()) {
            (false, text) => text.into(),
            (true, text) if text.trim_ascii().is_empty() => Json::Null,
            (true, text) => Json::parse(text)?,
        };
        let status = Json::Int(self.status.into());
        let fields = [("body", body), ("headers", headers.into()), ("status", status)];
        Ok(Object::from_iter(fields).into())
    }

    /// The inverse of [`plain`](Self::plain), with defaults for what is left out.
    fn from_plain(plain: &Json) -> Result<HttpResponse, String> {
        let status = plain.get("status").unwrap_or(&Json::Int(200));
        let code = status.as_int().filter(|code| (200..=999).contains(code));
        let status = code.ok_or_else(|| format!("{status} cannot be sent as an HTTP status"))?;
        let headers = plain.get("headers").and_then(Json::as_object).into_iter().flatten();
        let headers = headers
            .filter(|(_, value)| *value != Json::Null)
            .map(|(name, value)| (name.to_lowercase().into(), plain_text(value).into_owned()));
        let mut response =
            HttpResponse { status: status as u16, headers: headers.collect(), body: Vec::new() };
        let (content_type, body) = match plain.get("body") {
            None => return Ok(response),
            Some(Json::String(text)) if !response.content_type().is_some_and(is_json) => {
                ("text/plain; charset=utf-8", text.to_string())
            }
            Some(body) => ("application/json", body.to_string()),
        };
        if response.content_type().is_none() {
            response.headers.push(("content-type".into(), content_type.into()));
        }
        Ok(HttpResponse { body: body.into_bytes(), ..response })
    }
}

/// Whether a content type is `application/json`, `application/problem+json` or the like.
fn is_json(content_type: &str) -> bool {
    let kind = content_type.split([';', ',']).next().unwrap_or("").trim().to_ascii_lowercase();
    kind.ends_with("/json") || kind.ends_with("+json") || kind.contains("/x-amz-json")
}

impl View {
    /// The response as the contract sees it.
    pub(crate) fn read(&self, response: &HttpResponse) -> Result<Json, serde_json::Error> {
        let plain = response.plain()?;
        if self.moves.is_empty() {
            return Ok(plain);
        }
        let mut seen = self.unmoved(&plain);
        for (to, from) in &self.moves {
            if let Some(value) = plain.pointer(from) {
                seen.put(to, value.clone());
            }
        }
        let named = seen.get("status").map(Json::to_key);
        if let Some((_, code)) = self.statuses.iter().find(|(name, _)| Some(name) == named.as_ref())
        {
            seen.put("/status", Json::Int(*code));
        }
        // An error must not turn into a success by going unmentioned.
        let status = seen.get("status").and_then(Json::as_int);
        if response.status >= 400 && status.is_none_or(|status| status < 400) {
            seen.put("/status", Json::Int(response.status.into()));
        }
        Ok(seen)
    }

    /// A response that [`read`](Self::read) would see as `seen`.
    pub(crate) fn write(&self, seen: &Json) -> Result<HttpResponse, String> {
        let mut plain = self.unmoved(seen);
        for (to, from) in &self.moves {
            let default = (to == "/status").then_some(&Json::Int(200));
            if let Some(value) = seen.pointer(to).or(default) {
                let mut names = self.statuses.iter().filter(|_| to == "/status");
                let name = names.find(|(_, code)| Some(*code) == value.as_int());
                let name = name.map(|(name, _)| Json::parse(name).unwrap_or(name.clone().into()));
                plain.put(from, name.unwrap_or_else(|| value.clone()));
            }
        }
        let is_http = |name: &Text| matches!(name.as_str(), "status" | "headers" | "body");
        let has_no_place = match seen.as_object() {
            Some(fields) => !fields.is_empty() && !fields.iter().any(|(name, _)| is_http(name)),
            None => *seen != Json::Null,
        };
        if self.moves.is_empty() && has_no_place {
            return Ok(HttpResponse::json(200, seen));
        }
        HttpResponse::from_plain(&plain)
    }

    /// The top-level fields that no move fills, which are the same on both sides.
    fn unmoved(&self, value: &Json) -> Json {
        let fills = |to: &str, name: &str| to.split('/').nth(1).is_none_or(|top| top == name);
        let fields = value.as_object().into_iter().flatten();
        let kept = fields.filter(|(name, _)| !self.moves.iter().any(|(to, _)| fills(to, name)));
        Json::Object(kept.cloned().collect())
    }
}
