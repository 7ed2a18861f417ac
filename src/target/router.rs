//! A target read backwards: which call does a request stand for?

use std::cmp::Reverse;

use super::fit::{Fit, Miss, Mounted, Received};
use super::template::{Part, Template};
use super::{Binding, HttpRequest, Probe, Route, Target, TargetError, Transport, Variables, View};
use crate::model::{OperationId, Signature};
use crate::value::{Json, Text};

/// Finds the calls that requests stand for.
pub struct Router<'a> {
    signature: &'a Signature,
    routes: Vec<(OperationId, Mounted<'a>, &'a View)>,
    ready: Option<Mounted<'a>>,
    variables: Variables,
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

impl<'a> Router<'a> {
    /// The router for an HTTP target, and the contract that it was checked against.
    pub fn new(target: &'a Target, signature: &'a Signature) -> Result<Router<'a>, TargetError> {
        let Transport::Http(http) = &target.transport else {
            return Err(target.error("a fake service needs an `[http]` target"));
        };
        let base_path = path_of(&http.base_url);
        let mount = |route: &'a Route| Mounted {
            route,
            path: Template::of([&base_path[..], &route.path.parts].concat()),
        };
        let routes = signature.each_operation().filter_map(|(id, operation)| {
            match target.operations.get(&operation.name)? {
                Binding::Request(route, view) => Some((id, mount(route), view)),
                _ => None,
            }
        });
        let ready = match &target.ready {
            Some(Probe::Request(route)) => Some(mount(route)),
            _ => None,
        };
        Ok(Router { signature, routes: routes.collect(), ready, variables: target.environment() })
    }

    /// The calls that `request` may stand for, at least one, the best fit first.
    pub fn route(&self, request: &HttpRequest) -> Result<Vec<Routed<'a>>, Refusal> {
        let received = Received::new(request);
        let (mut found, mut furthest) = (Vec::new(), (Miss::Path, 0));
        let mut methods = Vec::new();
        for &(operation, ref mounted @ Mounted { route, .. }, view) in &self.routes {
            let mut fit = Fit::new(
                self.signature,
                &self.variables,
                &self.signature.operation(operation).parameters,
            );
            match fit.route(mounted, &received) {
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
        let fits = |route| {
            Fit::new(self.signature, &self.variables, &[])
                .route(route, &Received::new(request))
                .is_ok()
        };
        self.ready.as_ref().is_some_and(fits)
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
