//! Steps, entries and scenarios to and from JSON.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Dropped, Entry, Expectation, Reply, Scenario, Step};
use crate::value::{Json, Object, Text};

/// JSON that is not a step. It holds the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadStep(pub String);

impl Step {
    /// A call with no reply yet.
    pub fn new(operation: impl Into<Text>, request: Json) -> Step {
        Step { operation: operation.into(), request, ..Step::default() }
    }

    /// The step, answered.
    pub fn answered(self, response: Json) -> Step {
        Step { reply: Some(Reply::Response(response)), ..self }
    }

    /// The step, with no answer arriving.
    pub fn lost(self) -> Step {
        Step { reply: Some(Reply::Lost), ..self }
    }

    /// The response, if one arrived.
    pub fn response(&self) -> Option<&Json> {
        match &self.reply {
            Some(Reply::Response(response)) => Some(response),
            _ => None,
        }
    }

    /// The call as people read it: `Deposit(accountId: "alice", amount: 10)`.
    pub fn readable(&self) -> String {
        let fields = self.request.as_object().into_iter().flatten();
        let arguments = fields.map(|(k, v)| format!("{}: {}", k.escape_debug(), v.brief()));
        format!("{}({})", self.operation.escape_debug(), arguments.collect::<Vec<_>>().join(", "))
    }

    /// The call and its reply, as people read them.
    pub fn with_reply(&self) -> String {
        let reply = self.reply.as_ref().map(|_| format!(" -> {}", self.readable_reply()));
        self.readable() + &reply.unwrap_or_default()
    }

    /// The reply as people read it. An HTTP response's headers would crowd out the rest, so they
    /// are left out.
    pub fn readable_reply(&self) -> String {
        match (&self.reply, self.drop) {
            (None, _) => "no reply".into(),
            (Some(Reply::Response(Json::Object(fields))), _) if fields.get("status").is_some() => {
                let rest = fields.iter().filter(|(name, _)| name != "headers");
                Json::Object(rest.cloned().collect()).brief()
            }
            (Some(Reply::Response(response)), _) => response.brief(),
            (Some(Reply::Lost), Some(Dropped::Request)) => "request dropped".into(),
            (Some(Reply::Lost), Some(Dropped::Response)) => "response dropped".into(),
            (Some(Reply::Lost), None) => "lost".into(),
        }
    }

    /// Reads a step. Fields that it does not know are left to their owners.
    pub fn from_json(json: Json) -> Result<Step, BadStep> {
        let Json::Object(fields) = json else { return Err(wrong("a step", "an object", &json)) };
        let mut step = Step { request: Object::default().into(), ..Step::default() };
        let mut is_lost = false;
        for (name, value) in fields {
            let time = |value: &Json| {
                let bad = || wrong(&format!("`{name}`"), "a number of up to 28 digits", value);
                value.as_decimal().ok_or_else(bad)
            };
            match (name.as_str(), value) {
                ("response", value) => step.reply = Some(Reply::Response(value)),
                (_, Json::Null) => {}
                ("operation", Json::String(operation)) => step.operation = operation,
                ("request", value @ Json::Object(_)) => step.request = value,
                ("state", value @ Json::Object(_)) => step.state = Some(value),
                ("lost", Json::Bool(lost)) => is_lost = lost,
                ("client", value) => step.client = Some(value),
                ("start", value) => step.start = Some(time(&value)?),
                ("end", value) => step.end = Some(time(&value)?),
                ("bind", Json::Object(labels)) => {
                    step.bind = labels.into_iter().map(binding).collect::<Result<_, _>>()?;
                }
                ("expect", Json::Array(all)) => {
                    step.expect = all.iter().map(expectation).collect::<Result<_, _>>()?;
                }
                ("poll_until", Json::Array(patterns)) => step.poll_until = patterns,
                ("drop", value) => {
                    step.drop = Some(match value.as_str() {
                        Some("request") => Dropped::Request,
                        Some("response") => Dropped::Response,
                        _ => return Err(wrong("`drop`", r#""request" or "response""#, &value)),
                    });
                }
                ("operation", value) => return Err(wrong("`operation`", "a string", &value)),
                ("lost", value) => return Err(wrong("`lost`", "true or false", &value)),
                ("request" | "state" | "bind", value) => {
                    return Err(wrong(&format!("`{name}`"), "an object", &value));
                }
                ("expect" | "poll_until", value) => {
                    return Err(wrong(&format!("`{name}`"), "an array", &value));
                }
                _ => {}
            }
        }
        if step.operation.is_empty() {
            return Err(BadStep("a step needs an `operation`".into()));
        }
        if is_lost {
            if step.response().is_some_and(|response| *response != Json::Null) {
                return Err(BadStep("a step cannot both be `lost` and have a `response`".into()));
            }
            step.reply = Some(Reply::Lost);
        }
        match (step.start, step.end) {
            (Some(start), Some(end)) if end < start && !is_lost => {
                Err(BadStep(format!("`end` ({end}) is before `start` ({start})")))
            }
            _ => Ok(step),
        }
    }
}

fn wrong(what: &str, expected: &str, seen: &Json) -> BadStep {
    BadStep(format!("{what} must be {expected}, not {}", seen.brief()))
}

fn binding((label, place): (Text, Json)) -> Result<(Text, Text), BadStep> {
    let is_pointer = |pointer: &str| pointer.is_empty() || pointer.starts_with('/');
    match place {
        Json::String(place) if is_pointer(crate::pattern::split_place(&place).0) => {
            Ok((label, place))
        }
        _ => Err(wrong("each value in `bind`", r#"a JSON pointer, such as "/body/id""#, &place)),
    }
}

fn expectation(json: &Json) -> Result<Expectation, BadStep> {
    let outcome = json.get("outcome").and_then(Json::as_str);
    let outcome =
        outcome.ok_or_else(|| wrong("each of `expect`", "an object with an `outcome`", json))?;
    let response = json.get("response").cloned().unwrap_or_else(|| crate::json!({"$any": true}));
    Ok(Expectation { outcome: outcome.into(), response })
}

impl Entry {
    /// Reads a step, or an array of steps.
    pub fn from_json(json: Json) -> Result<Entry, BadStep> {
        match json {
            Json::Array(steps) => {
                steps.into_iter().map(Step::from_json).collect::<Result<_, _>>().map(Entry::Group)
            }
            _ => Step::from_json(json).map(Entry::Step),
        }
    }
}

impl From<Step> for Entry {
    fn from(step: Step) -> Entry {
        Entry::Step(step)
    }
}

impl<E: Into<Entry>> FromIterator<E> for Scenario {
    fn from_iter<I: IntoIterator<Item = E>>(entries: I) -> Scenario {
        Scenario { name: String::new(), entries: entries.into_iter().map(Into::into).collect() }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("operation", &self.operation)?;
        map.serialize_entry("request", &self.request)?;
        if let Some(dropped) = self.drop {
            let half = if dropped == Dropped::Request { "request" } else { "response" };
            map.serialize_entry("drop", half)?;
        }
        if !self.bind.is_empty() {
            let bind = self.bind.iter().map(|(label, at)| (label.clone(), at.clone().into()));
            map.serialize_entry("bind", &Json::Object(bind.collect()))?;
        }
        if !self.poll_until.is_empty() {
            map.serialize_entry("poll_until", &self.poll_until)?;
        }
        if !self.expect.is_empty() {
            map.serialize_entry("expect", &self.expect)?;
        }
        match &self.reply {
            Some(Reply::Response(response)) => map.serialize_entry("response", response)?,
            Some(Reply::Lost) => map.serialize_entry("lost", &true)?,
            None => {}
        }
        let (start, end) = (self.start.map(Json::from), self.end.map(Json::from));
        let rest =
            [("state", &self.state), ("client", &self.client), ("start", &start), ("end", &end)];
        for (name, value) in rest {
            value.iter().try_for_each(|value| map.serialize_entry(name, value))?;
        }
        map.end()
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Entry::Step(step) => step.serialize(serializer),
            Entry::Group(steps) => steps.serialize(serializer),
        }
    }
}
