//! Steps made ready for judging: checked against the contract, and placed in time.

use std::sync::Arc;

use super::rejection::{Cause, Rejected, Rejection};
use crate::model::{Call, Model, OperationId};
use crate::trace::{Reply, Step};
use crate::value::{Decimal, Json, TokenType};

/// Something that an explanation must, or may, give a place in its order.
#[derive(Debug)]
pub(super) struct Event {
    /// The index of the step in its trace.
    pub index: usize,
    pub line: Option<usize>,
    pub step: Step,
    pub request: Request,
    /// Instants that only keep the order of those in the trace. A lost call never ends.
    pub start: u64,
    pub end: Option<u64>,
}

/// What an event asks of the model.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Request {
    /// A call with no tokens, which is the same in every state.
    Plain(Call),
    /// A request, with the distinct values that it has in the places of tokens.
    WithTokens(OperationId, Json, Vec<(TokenType, Json)>),
    /// No call: the system said that these were its variables.
    Report(Json),
}

impl Request {
    pub fn operation(&self) -> Option<OperationId> {
        match self {
            Request::Plain(Call { operation, .. }) | Request::WithTokens(operation, ..) => {
                Some(*operation)
            }
            Request::Report(_) => None,
        }
    }

    /// A step's call as it is, if the model can do without its being checked first.
    pub fn unread<M: Model>(model: &M, step: &Step) -> Option<Request> {
        let signature = model.signature();
        let operation = signature.find_operation(&step.operation)?;
        let is_plain = signature.tokens.is_empty() && !signature.operation(operation).is_action;
        (is_plain && model.steps_any_request())
            .then(|| Request::Plain(Call { operation, request: step.request.clone() }))
    }

    /// Checks a step's call. The error is a message for the user.
    pub fn of<M: Model>(model: &M, step: &Step) -> Result<Request, String> {
        let signature = model.signature();
        let found = signature.find_operation(&step.operation);
        let Some(operation) = found.filter(|id| !signature.operation(*id).is_action) else {
            let names = signature.operations.iter().filter(|it| !it.is_action);
            let names = names.map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(match found {
                Some(_) => "it is an action, which no client can call".into(),
                None if names.is_empty() => format!("{} has no operations", signature.name),
                None => format!("{} has no such operation, only {names}", signature.name),
            });
        };
        let mut places = Vec::new();
        let call = model.read_request(operation, &step.request, &mut |of, value| {
            let place = (of, value.clone());
            let index = places.iter().position(|it| *it == place).unwrap_or(places.len());
            places.extend((index == places.len()).then_some(place));
            signature.token_to_json(crate::value::Token { of, rank: !(index as i32) })
        });
        match call {
            Ok(call) if places.is_empty() => Ok(Request::Plain(call)),
            Ok(_) => Ok(Request::WithTokens(operation, step.request.clone(), places)),
            Err(bad) => Err(format!("bad request: {bad}")),
        }
    }
}

impl Event {
    /// The response, which a report of the state and a lost call do not have.
    pub fn seen(&self) -> Option<&Json> {
        self.step.response().filter(|_| !matches!(self.request, Request::Report(_)))
    }

    /// The independent key that the event is confined to.
    pub fn key<M: Model>(&self, model: &M) -> Option<Json> {
        match &self.request {
            Request::Plain(call) => model.partition(call),
            _ => None,
        }
    }
}

/// How far a trace has been read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub steps: usize,
    now: u64,
}

impl Clock {
    /// Makes the events of steps that all come after those before them. Among themselves they
    /// are ordered by `start` and `end`, or if none has those, are all concurrent.
    pub fn events<M: Model>(
        &mut self,
        model: &M,
        steps: Vec<(Step, Option<usize>)>,
    ) -> Result<Vec<Arc<Event>>, Rejection> {
        let mut times: Vec<Decimal> =
            steps.iter().flat_map(|(step, _)| step.start.into_iter().chain(step.end)).collect();
        times.sort_unstable();
        let is_timed = !times.is_empty() && steps.len() > 1;
        let first = self.now + 1;
        let instant = |time: Option<Decimal>| {
            first + time.map_or(0, |time| times.partition_point(|it| *it < time) as u64)
        };
        let mut events = Vec::with_capacity(steps.len());
        for (step, line) in steps {
            let index = self.steps;
            let request = match check(model, &step, is_timed) {
                Ok(request) => request,
                Err(message) => return Err(bad_step(index, line, &step, message)),
            };
            let (start, end) = match is_timed {
                true => (instant(step.start), instant(step.end)),
                false => (first, first),
            };
            let end = step.response().map(|_| end);
            let report = step.state.clone().filter(|_| end.is_some()).map(|state| {
                let (step, request) = (step.clone(), Request::Report(state));
                Event { index, line, step, request, start, end }
            });
            events.push(Event { index, line, step, request, start, end });
            events.extend(report);
            self.steps += 1;
        }
        // A lone call's state is reported after the call. Among several, at any time during it.
        if let [call, report] = &mut events[..]
            && call.index == report.index
        {
            (report.start, report.end) = (first + 1, Some(first + 1));
        }
        self.now = first + times.len() as u64 + 1;
        Ok(events.into_iter().map(Arc::new).collect())
    }
}

fn check<M: Model>(model: &M, step: &Step, is_timed: bool) -> Result<Request, String> {
    let request = Request::of(model, step)?;
    let is_variable = |name: &str| model.signature().variables.iter().any(|it| it.name == name);
    let mut reported = step.state.iter().filter_map(Json::as_object).flatten();
    if let Some((name, _)) = reported.find(|(name, _)| !is_variable(name)) {
        return Err(format!("its `state` has {name:?}, which is not a variable of the contract"));
    }
    let problem = match &step.reply {
        None => r#"it has neither a `response` nor `"lost": true`"#,
        Some(_) if is_timed && step.start.is_none() => {
            "it has no `start`, as the calls beside it do"
        }
        Some(Reply::Response(_)) if is_timed && step.end.is_none() => {
            "it has a `response` and a `start`, but no `end`"
        }
        Some(Reply::Response(_)) if is_timed && step.end < step.start => "it ends before it starts",
        Some(_) => return Ok(request),
    };
    Err(problem.into())
}

pub(super) fn bad_step(
    index: usize,
    line: Option<usize>,
    step: &Step,
    message: String,
) -> Rejection {
    Rejected { step: Some((index, step.clone())), line, ..Rejected::new(Cause::BadStep(message)) }
        .into()
}
