//! Sends one client's HTTP requests, each at most once.

use std::io::Read;
use std::time::{Duration, Instant};

use ureq::config::AutoHeaderValue;
use ureq::http::{Request, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::transport::{Connector, RustlsConnector};
use ureq::{Agent, Error};

use super::instance::Instance;
use super::socket::{OneHost, Sockets};
use crate::run::DriverError;
use crate::target::{Http, HttpRequest, HttpResponse};

/// Servers close idle connections after as little as two seconds, so we let go sooner.
const MAX_IDLE: Duration = Duration::from_secs(1);

pub(super) struct Caller {
    agent: Agent,
    sockets: Sockets,
    max_response: u64,
}

/// Why a request has no response.
pub(super) enum Failure {
    /// It could not be put into HTTP.
    Unsendable(String),
    /// There was no connection, so nothing was sent.
    Unreachable(String),
    Timeout,
    /// A connection that had been idle closed before any response. The server may have closed it
    /// just before the request, or because of it.
    Stale,
    Disconnected(String),
    /// The response is malformed or too large.
    Malformed(String),
}

/// The target's `base_url`, without a final `/`.
pub(super) fn base_url(instance: &Instance, http: &Http, run: &str) -> String {
    let mut url = http.base_url.fill(instance.values(run));
    url.truncate(url.trim_end_matches('/').len());
    url
}

/// The `host:port` of a URL.
pub(super) fn address(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let default = match uri.scheme_str()? {
        "http" => 80,
        "https" => 443,
        _ => return None,
    };
    let host = uri.authority()?.as_str().rsplit('@').next()?;
    match uri.port_u16() {
        Some(_) => Some(host.to_owned()),
        None => (Some(host) == uri.host()).then(|| format!("{host}:{default}")),
    }
}

impl Caller {
    pub fn new(instance: &Instance, http: &Http) -> Result<Caller, DriverError> {
        let target = instance.target();
        let mut tls = TlsConfig::builder();
        if let Some(file) = &http.ca_file {
            let path = target.folder.join(file.fill(instance.values("")));
            let roots = certificates(&path).map_err(|cause| {
                instance.error(format!("cannot use `ca_file` {}: {cause}", path.display()))
            })?;
            tls = tls.root_certs(roots);
        }
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .allow_non_standard_methods(true)
            .accept_encoding(AutoHeaderValue::None)
            .user_agent(concat!("statewalk/", env!("CARGO_PKG_VERSION")))
            .max_idle_age(MAX_IDLE)
            .output_buffer_size(32 << 10)
            .tls_config(tls.build())
            .build();
        let sockets = Sockets::new(instance.setup.launch.limits.clone());
        let connector = sockets.clone().chain(RustlsConnector::default());
        let agent = Agent::with_parts(config, connector, OneHost::default());
        Ok(Caller { agent, sockets, max_response: target.max_response })
    }

    pub fn send(
        &mut self,
        base_url: &str,
        request: &HttpRequest,
        keeps_alive: bool,
        limit: Duration,
    ) -> Result<HttpResponse, Failure> {
        let mut head =
            Request::builder().method(&*request.method).uri([base_url, &request.path].concat());
        for (name, value) in &request.headers {
            head = head.header(name.as_str(), value.as_bytes());
        }
        if !keeps_alive {
            head = head.header("connection", "close");
        }
        let unsendable = |cause: ureq::http::Error| Failure::Unsendable(cause.to_string());
        // Some servers refuse these without a length.
        let empty = matches!(&*request.method, "POST" | "PUT" | "PATCH").then_some("");
        self.sockets.begin(limit);
        let response = match request.body.as_deref().or(empty) {
            Some(body) => self.agent.run(head.body(body).map_err(unsendable)?),
            None => self.agent.run(head.body(()).map_err(unsendable)?),
        };
        let (head, reader) = response.map_err(|error| self.failure(error))?.into_parts();

        let mut body = Vec::new();
        let read = reader.into_reader().take(self.max_response + 1).read_to_end(&mut body);
        read.map_err(|error| self.failure(error.into()))?;
        if body.len() as u64 > self.max_response {
            return Err(Failure::Malformed(format!(
                "the response's body has more than {} bytes, the target's `max_response_bytes`",
                self.max_response
            )));
        }
        let headers = head.headers.iter().map(|(name, value)| {
            (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        Ok(HttpResponse { status: head.status.as_u16(), headers: headers.collect(), body })
    }

    fn failure(&self, error: Error) -> Failure {
        let progress = self.sockets.progress();
        let is_tls = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::InvalidData;
        match error {
            Error::Http(_) | Error::BadUri(_) => Failure::Unsendable(error.to_string()),
            Error::Protocol(_) if !progress.has_sent => Failure::Unsendable(error.to_string()),
            Error::Io(cause) if !progress.has_sent || is_tls(&cause) => {
                Failure::Unreachable(cause.to_string())
            }
            _ if !progress.has_sent => Failure::Unreachable(error.to_string()),
            Error::Timeout(_) => Failure::Timeout,
            Error::Io(_) if progress.has_received => {
                Failure::Disconnected("the connection closed in the middle of the response".into())
            }
            Error::Io(_) if !progress.has_connected => Failure::Stale,
            Error::Io(_) => Failure::Disconnected("the connection closed with no response".into()),
            _ => Failure::Malformed(format!("the response is not valid HTTP: {error}")),
        }
    }

    /// Waits until `deadline` for the requests that timed out. True if each has been answered.
    pub fn await_overdue(&self, deadline: Instant) -> bool {
        self.sockets.await_overdue(deadline)
    }
}

fn certificates(path: &std::path::Path) -> Result<RootCerts, Box<dyn std::error::Error>> {
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path)?) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate);
        }
    }
    match certificates.is_empty() {
        true => Err("it holds no certificate in PEM form".into()),
        false => Ok(RootCerts::new_with_certs(&certificates)),
    }
}
