//! Makes a call in the way that the target binds it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Transcript;
use super::adapter::Adapter;
use super::child::printable;
use super::http::{Caller, Failure, base_url};
use super::instance::Instance;
use crate::run::{Answer, Client, DriverError, Loss};
use crate::target::{
    Binding, HttpRequest, HttpResponse, Route, Transport, Values, View, parse_duration,
};
use crate::trace::Dropped;
use crate::value::{Json, Object, Text};

pub(super) struct WireClient {
    link: Link,
    instance: Arc<Instance>,
    run: Text,
    /// What its lost calls may yet do.
    pub doubt: Doubt,
    /// What the last call sent and received, if anyone wants to know.
    pub transcript: Option<Transcript>,
}

enum Link {
    Http { caller: Caller, base_url: String },
    Adapter(Adapter),
}

/// A greater doubt includes the lesser.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    #[default]
    None,
    /// A call timed out. It is over once its answer comes.
    Overdue,
    /// A call may land at any time.
    Unbounded,
}

impl WireClient {
    pub fn new(instance: &Arc<Instance>, run: &Text) -> Result<WireClient, DriverError> {
        let link = match &instance.target().transport {
            Transport::Process(words) => Link::Adapter(Adapter::start(instance, words, run)?),
            Transport::Http(http) => Link::Http {
                caller: Caller::new(instance, http)?,
                base_url: base_url(instance, http, run),
            },
        };
        let (instance, run) = (Arc::clone(instance), run.clone());
        Ok(WireClient { link, instance, run, doubt: Doubt::None, transcript: None })
    }

    /// Moves to the namespace `run`. False if only a new client can do that.
    pub fn enter(&mut self, run: &Text) -> bool {
        self.run = run.clone();
        let target = self.instance.target();
        match (&mut self.link, &target.transport) {
            (Link::Http { base_url: url, .. }, Transport::Http(http)) => {
                let old = std::mem::replace(url, base_url(&self.instance, http, run));
                // The namespace may be in the host's name.
                old.split('/').take(3).eq(url.split('/').take(3))
            }
            _ => !target.has_namespaces,
        }
    }

    /// Waits until `deadline` for overdue answers. False if the client is of no more use.
    pub fn settle(&mut self, deadline: Instant) -> bool {
        let is_sound = match &mut self.link {
            Link::Http { caller, .. } => caller.await_overdue(deadline),
            Link::Adapter(adapter) => adapter.is_sound(&self.instance, deadline),
        };
        if is_sound && self.doubt == Doubt::Overdue {
            self.doubt = Doubt::None;
        }
        is_sound
    }

    /// Tells the adapter to reset, if there is one.
    pub fn reset_adapter(&mut self) -> Result<(), DriverError> {
        match &mut self.link {
            Link::Adapter(adapter) => adapter.reset(&self.instance),
            Link::Http { .. } => Ok(()),
        }
    }

    /// Sends a `ready` or `reset` request. The error says why it did not get a status that `fits`.
    pub fn send_own(
        &mut self,
        route: &Route,
        limit: Duration,
        fits: impl Fn(&HttpRequest, u16) -> bool,
    ) -> Result<u16, String> {
        let request = route.request(self.instance.values(&self.run))?;
        let result = match self.send(&request, limit) {
            // Unlike a call, these can safely be made twice.
            Err(Failure::Stale) => self.send(&request, limit),
            result => result,
        };
        let problem = match result {
            Ok(response) if fits(&request, response.status) => return Ok(response.status),
            Ok(response) => {
                format!("status {} {}", response.status, self.instance.excerpt(&response.text()))
            }
            Err(Failure::Timeout) => Loss::Timeout(limit).to_string(),
            Err(Failure::Stale) => Loss::Stale.to_string(),
            Err(
                Failure::Unsendable(why)
                | Failure::Unreachable(why)
                | Failure::Disconnected(why)
                | Failure::Malformed(why),
            ) => why,
        };
        Err(format!("`{}`: {}", route.source, problem.trim_end()))
    }

    fn send(&mut self, request: &HttpRequest, limit: Duration) -> Result<HttpResponse, Failure> {
        let Link::Http { caller, base_url } = &mut self.link else {
            return Err(Failure::Unsendable("the target has no `base_url`".into()));
        };
        let setup = &self.instance.setup;
        let keeps_alive = !setup.closes_silently.load(Ordering::Relaxed);
        let result = caller.send(base_url, request, keeps_alive, limit);
        if matches!(result, Err(Failure::Stale)) {
            setup.closes_silently.store(true, Ordering::Relaxed);
        }
        if let Some(transcript) = &mut self.transcript {
            let line = format!("{} {base_url}{}", request.method, request.path);
            transcript.sent =
                message(line, &request.headers, request.body.as_deref().unwrap_or(""));
            transcript.received = result.as_ref().map_or(String::new(), |response| {
                message(response.status.to_string(), &response.headers, &response.text())
            });
        }
        result
    }

    fn request(
        &mut self,
        route: &Route,
        view: &View,
        values: Values,
    ) -> Result<Answer, DriverError> {
        let unsendable = |why| DriverError::new(format!("cannot send `{}`: {why}", route.source));
        let request = route.request(values).map_err(unsendable)?;
        let limit = self.instance.target().timeout;
        let loss = match self.send(&request, limit) {
            Ok(response) => return Ok(self.read(&response, view)),
            Err(Failure::Unsendable(why)) => return Err(unsendable(why)),
            Err(Failure::Malformed(why)) => return Ok(Answer::Failed(why)),
            Err(Failure::Timeout) => Loss::Timeout(limit),
            Err(Failure::Stale) => Loss::Stale,
            Err(Failure::Disconnected(how)) => Loss::Disconnected(how),
            Err(Failure::Unreachable(why)) => {
                // A client that is refused would otherwise lose thousands of calls a second.
                std::thread::sleep(Duration::from_millis(50));
                Loss::Disconnected(format!("cannot connect to the service: {why}"))
            }
        };
        Ok(Answer::Lost(loss))
    }

    fn read(&self, response: &HttpResponse, view: &View) -> Answer {
        let is_listed = |status: i64| match &self.instance.target().transport {
            Transport::Http(http) => http.lost.contains(&status),
            Transport::Process(_) => false,
        };
        let status = i64::from(response.status);
        match view.read(response) {
            Ok(seen)
                if is_listed(status)
                    || seen.get("status").and_then(Json::as_int).is_some_and(is_listed) =>
            {
                Answer::Lost(Loss::Status(seen))
            }
            Ok(seen) => seen.into(),
            Err(_) if is_listed(status) => {
                Answer::Lost(Loss::Status(reply(status, &response.text())))
            }
            Err(cause) => Answer::Failed(format!(
                "the response (status {status}) says that it is JSON, but it is not ({cause}): {}",
                self.instance.excerpt(&response.text())
            )),
        }
    }

    fn perform(&mut self, operation: &str, request: &Json) -> Result<Answer, DriverError> {
        let (instance, run) = (Arc::clone(&self.instance), self.run.clone());
        let (target, values) = (instance.target(), Values { request, ..instance.values(&run) });
        match (target.operations.get(operation), &mut self.link) {
            (Some(Binding::Request(route, view)), _) => self.request(route, view, values),
            (Some(Binding::Command { command, status }), _) => {
                let command = instance.command(command, values);
                let words = [command.get_program()].into_iter().chain(command.get_args());
                let line = format!("run {:?}", words.collect::<Vec<_>>());
                let what = format!("the command for `{operation}`");
                let printed = instance.run(&what, command, target.timeout)?;
                self.note(|| (line, printed.clone()));
                Ok(reply(*status, printed.trim_end()).into())
            }
            (Some(Binding::Wait { time, status }), _) => {
                let time = time.fill(values);
                let time = parse_duration(&time).ok_or_else(|| {
                    DriverError::new(format!("`{operation}` cannot wait for `{time}`"))
                })?;
                let end = Instant::now() + time;
                instance.wait(time, || (Instant::now() >= end).then_some(()))?;
                self.note(|| (format!("wait {time:?}"), String::new()));
                Ok(reply(*status, "").into())
            }
            (None, Link::Adapter(adapter)) => {
                let line =
                    format!(r#"{{"operation":{},"request":{request}}}"#, Json::from(operation));
                let answer = adapter.ask(&instance, &line, target.timeout);
                if let Some(transcript) = &mut self.transcript {
                    let received = answer.as_ref().map_or_default(Json::to_string);
                    *transcript = Transcript { sent: line, received };
                }
                Ok(adapter.read_answer(&instance, answer))
            }
            (None, Link::Http { .. }) => {
                Err(DriverError::new(format!("the target does not bind `{operation}`")))
            }
        }
    }

    fn note(&mut self, sent_and_received: impl FnOnce() -> (String, String)) {
        if let Some(transcript) = &mut self.transcript {
            (transcript.sent, transcript.received) = sent_and_received();
        }
    }

    /// What a lost call comes to. A service of ours that has died has failed, faults or none.
    fn lost(&mut self, loss: Loss) -> Result<Answer, DriverError> {
        let instance = &self.instance;
        let doubt =
            if matches!(loss, Loss::Timeout(_)) { Doubt::Overdue } else { Doubt::Unbounded };
        self.doubt = self.doubt.max(doubt);
        instance.check_limits()?;
        // A process's sockets close a moment before it can be seen to have ended.
        let has_hung_up = matches!(loss, Loss::Disconnected(_) | Loss::Stale);
        let moment = if has_hung_up && instance.target().start.is_some() { 100 } else { 0 };
        Ok(match (instance.wait(Duration::from_millis(moment), || instance.death())?, loss) {
            (Some(death), _) => Answer::Failed(instance.error(death).to_string()),
            (None, Loss::Disconnected(how)) => {
                Answer::Lost(Loss::Disconnected(instance.error(how).to_string()))
            }
            (None, loss) => Answer::Lost(loss),
        })
    }
}

impl Client for WireClient {
    fn call(
        &mut self,
        operation: &str,
        request: &Json,
        drop: Option<Dropped>,
    ) -> Result<Answer, DriverError> {
        if drop == Some(Dropped::Request) {
            return Ok(Answer::Lost(Loss::Dropped));
        }
        let performed = self.perform(operation, request);
        let setup = Arc::clone(&self.instance.setup);
        let secrets = &setup.secrets;
        if let Some(Transcript { sent, received }) = &mut self.transcript {
            (*sent, *received) =
                (printable(&secrets.hide(sent)), printable(&secrets.hide(received)));
        }
        let hidden =
            |error: DriverError| DriverError { message: secrets.hide(&error.message), ..error };
        match performed.map_err(hidden)? {
            // The whole response has been read first, so the call cannot land any later.
            Answer::Response { .. } if drop.is_some() => Ok(Answer::Lost(Loss::Dropped)),
            Answer::Response { mut response, mut state } => {
                state.iter_mut().chain([&mut response]).for_each(|v| secrets.hide_in_response(v));
                Ok(Answer::Response { response, state })
            }
            Answer::Lost(mut loss) => {
                if let Loss::Status(response) = &mut loss {
                    secrets.hide_in_response(response);
                }
                self.lost(loss)
            }
            Answer::Failed(why) => {
                self.instance.check_limits().map(|()| Answer::Failed(secrets.hide(&why)))
            }
        }
    }
}

/// A response that did not come over HTTP, in the same shape.
fn reply(status: i64, body: &str) -> Json {
    let body = Json::parse(body).unwrap_or_else(|_| body.into());
    let headers = Object::default().into();
    Object::from_iter([("body", body), ("headers", headers), ("status", status.into())]).into()
}

/// An HTTP message, for people.
fn message(first_line: String, headers: &[(Text, String)], body: &str) -> String {
    let headers = headers.iter().map(|(name, value)| format!("\n{name}: {value}"));
    let gap = if body.is_empty() { "" } else { "\n\n" };
    first_line + &headers.collect::<String>() + gap + body
}
