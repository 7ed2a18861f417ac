//! Puts a fake on a socket.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::{Duration, Instant};

use tiny_http::{Header, Response, Server};

use super::{Fake, error};
use crate::limits::Limits;
use crate::model::Model;
use crate::simulate::CallError;
use crate::target::{HttpRequest, HttpResponse};
use crate::trace::Step;

const MAX_BODY: u64 = 16 << 20;
/// Threads that read and write sockets, so that a slow client holds up no other.
const WORKERS: usize = 16;
/// How often an idle server looks for an interrupt.
const IDLE: Duration = Duration::from_millis(20);
/// The most actions run between two requests, since some contracts never run out of them.
const MAX_ACTIONS_AT_ONCE: usize = 1000;

/// How a fake behaves on the network.
#[derive(Clone, Debug, Default)]
pub struct ServerOptions {
    /// The origins whose pages may call, such as `http://localhost:5173`; `*` is any.
    pub origins: Vec<String>,
    /// The time that each background action takes. With none, all that are pending run between
    /// requests.
    pub action_time: Duration,
}

type Exchange = (HttpRequest, SyncSender<HttpResponse>);

impl<M: Model> Fake<'_, M> {
    /// Answers requests, one at a time, until `limits` has an interrupt or its time is up.
    ///
    /// Each call goes to `record` before it is answered. An action that fails goes to `warn`, and
    /// changes nothing.
    pub fn serve(
        &mut self,
        listener: TcpListener,
        options: &ServerOptions,
        limits: &Limits,
        record: &mut dyn FnMut(Step) -> io::Result<()>,
        warn: &mut dyn FnMut(CallError),
    ) -> io::Result<()> {
        let (sender, exchanges) = mpsc::channel();
        let _workers = Workers::start(listener, sender)?;
        let mut idle_since = Instant::now();
        while limits.expired().is_none() {
            if !self.may_act() {
                idle_since = Instant::now();
            } else if idle_since.elapsed() >= options.action_time {
                let count = if options.action_time.is_zero() { MAX_ACTIONS_AT_ONCE } else { 1 };
                (0..count).try_for_each(|_| self.act()).unwrap_or_else(&mut *warn);
                idle_since = Instant::now();
            }
            let is_due = self.may_act() && !options.action_time.is_zero();
            let until_action = options.action_time.saturating_sub(idle_since.elapsed());
            let wait = if is_due { until_action.min(IDLE) } else { IDLE };
            let (request, reply) = match exchanges.recv_timeout(wait) {
                Ok(exchange) => exchange?,
                Err(_) => continue,
            };
            if !self.may_act() {
                idle_since = Instant::now();
            }
            let (response, step) = self.answer_across_origins(&request, &options.origins);
            step.map(&mut *record).transpose()?;
            // The worker is waiting for this.
            let _ = reply.send(response);
        }
        Ok(())
    }

    /// The fake serves no pages, so every request that names an origin is from another.
    fn answer_across_origins(
        &mut self,
        request: &HttpRequest,
        origins: &[String],
    ) -> (HttpResponse, Option<Step>) {
        let Some(origin) = request.header("origin") else {
            return self.answer(request);
        };
        // A browser sends some calls without asking first, so leaving out headers is not enough.
        if !origins.iter().any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(origin)) {
            let message = format!("calls from {origin} need `--allow-origin {origin}`");
            return (error(403, &message), None);
        }
        let asked = request.header("access-control-request-method");
        let (mut response, step) = match asked.filter(|_| request.method == "OPTIONS") {
            None => self.answer(request),
            Some(method) => {
                let headers = request.header("access-control-request-headers").unwrap_or("");
                let headers = vec![
                    ("access-control-allow-methods".into(), method.into()),
                    ("access-control-allow-headers".into(), headers.into()),
                ];
                (HttpResponse { status: 204, headers, body: Vec::new() }, None)
            }
        };
        let names: Vec<_> = response.headers.iter().map(|(name, _)| name.as_str()).collect();
        let exposed = names.join(", ");
        response.headers.extend([
            ("access-control-expose-headers".into(), exposed),
            ("access-control-allow-origin".into(), origin.into()),
            ("access-control-allow-credentials".into(), "true".into()),
            ("vary".into(), "origin".into()),
        ]);
        (response, step)
    }
}

/// The threads that talk to clients. Dropping this lets them end.
struct Workers(Arc<Server>);

impl Workers {
    fn start(
        listener: TcpListener,
        exchanges: Sender<io::Result<Exchange>>,
    ) -> io::Result<Workers> {
        let server = Arc::new(Server::from_listener(listener, None).map_err(io::Error::other)?);
        for _ in 0..WORKERS {
            let (server, exchanges) = (Arc::clone(&server), exchanges.clone());
            std::thread::spawn(move || {
                loop {
                    match server.recv() {
                        Ok(request) => drop(exchange(request, &exchanges)),
                        Err(cause) => return drop(exchanges.send(Err(cause))),
                    }
                }
            });
        }
        Ok(Workers(server))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        (0..WORKERS).for_each(|_| self.0.unblock());
    }
}

/// Has one request answered. An error means that the client has gone.
fn exchange(
    mut client: tiny_http::Request,
    exchanges: &Sender<io::Result<Exchange>>,
) -> io::Result<()> {
    let request = match read(&mut client) {
        Ok(request) => request,
        // Unlike `into_writer`, this does not wait for the rest of the body.
        Err(refusal) => return client.respond(outgoing(refusal)),
    };
    let is_head = request.method == "HEAD";
    let (reply, response) = mpsc::sync_channel(1);
    let response = exchanges.send(Ok((request, reply))).ok().and_then(|()| response.recv().ok());
    let response = outgoing(response.unwrap_or_else(|| error(503, "the fake is stopping")));
    // `respond` writes over 1 KiB in pieces, and Nagle's algorithm holds the second for 40 ms.
    let mut bytes = Vec::new();
    response.raw_print(&mut bytes, client.http_version().clone(), &[], is_head, None)?;
    let mut writer = client.into_writer();
    writer.write_all(&bytes)?;
    writer.flush()
}

fn read(client: &mut tiny_http::Request) -> Result<HttpRequest, HttpResponse> {
    let too_large = || error(413, "a request's body may have at most 16 MiB");
    if client.body_length().is_some_and(|length| length as u64 > MAX_BODY) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    let read = client.as_reader().take(MAX_BODY + 1).read_to_end(&mut body);
    read.map_err(|cause| error(400, &format!("the body cannot be read: {cause}")))?;
    if body.len() as u64 > MAX_BODY {
        return Err(too_large());
    }
    if client.body_length().is_some_and(|length| body.len() < length) {
        return Err(error(400, "the body is shorter than its `Content-Length`"));
    }
    let headers = client.headers().iter();
    let headers =
        headers.map(|header| (header.field.as_str().as_str().into(), header.value.to_string()));
    Ok(HttpRequest {
        method: client.method().as_str().into(),
        path: client.url().to_owned(),
        headers: headers.collect(),
        body: Some(String::from_utf8(body).map_err(|_| error(400, "the body is not UTF-8"))?),
    })
}

fn outgoing(response: HttpResponse) -> Response<io::Cursor<Vec<u8>>> {
    // A client would wait for a body that these statuses never carry.
    let body = if matches!(response.status, 204 | 304) { Vec::new() } else { response.body };
    let mut sent = Response::from_data(body).with_status_code(response.status);
    for (name, value) in response.headers.iter().filter(|(name, _)| name != "content-length") {
        let Ok(header) = Header::from_bytes(name.as_str(), value.as_str()) else {
            return outgoing(error(500, &format!("the header `{name}` is not printable ASCII")));
        };
        sent.add_header(header);
    }
    sent.with_chunked_threshold(usize::MAX)
}
