//! Judging recorded traces.

use std::cell::LazyCell;
use std::ops::ControlFlow;
use std::path::Path;

use super::profile::Profile;
use super::reading::Reading;
use super::rejection::{Cause, Placed, Rejected, Rejection};
use super::search::Detail;
use super::shared::Fact;
use crate::limits::{Limits, Verdict};
use crate::model::Model;
use crate::trace::{self, Entry, Item, Nesting, ReadError, Scenario};
use crate::value::{Json, Token};

/// The longest trace for which [`verify`] gives a whole order with its states.
const MAX_DETAILED: usize = 2000;

/// How a trace fits its contract.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    /// An order that explains the calls, with the lost calls and actions that it needs. It leaves
    /// out the start of a trace that was judged as it streamed by.
    pub order: Vec<Placed>,
}

/// One trace of a file, and what became of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    /// Its name, if the file gave one.
    pub name: String,
    /// How many of its steps were read.
    pub steps: usize,
    /// How it fits, or why it does not.
    pub result: Result<Explanation, Rejection>,
}

impl Judged {
    /// Whether the trace fits.
    pub fn verdict(&self) -> Verdict {
        self.result.as_ref().map_or_else(|rejection| rejection.verdict(), |_| Verdict::Holds)
    }
}

/// What a trace has covered for certain.
#[derive(Debug)]
pub struct Covered<S> {
    /// What all its explanations share, up to its rejection if it has one. A fact can come twice.
    pub facts: Vec<Fact<S>>,
    /// False if from some point on it had too many explanations to compare, so that facts from
    /// there on are missing.
    pub is_exact: bool,
    /// Whether the trace fits.
    pub result: Result<(), Rejection>,
}

/// Judges a trace as [`verify`] does, and finds what it covers.
pub fn covered<M: Model>(model: &M, trace: &Scenario, limits: &Limits) -> Covered<M::State> {
    covered_knowing(model, trace, limits, &[])
}

/// As [`covered`], where a set-up has shown these tokens of the initial state.
pub(crate) fn covered_knowing<M: Model>(
    model: &M,
    trace: &Scenario,
    limits: &Limits,
    tokens: &[(Token, Json)],
) -> Covered<M::State> {
    let mut reading = match Profile::new(model) {
        Ok(profile) => Reading::new(profile.with_limits(limits).knowing(tokens).tracking(), false),
        Err(rejection) => {
            return Covered { facts: Vec::new(), is_exact: true, result: Err(rejection) };
        }
    };
    let result = reading.all(trace).map(drop);
    Covered { facts: reading.profile.take_facts(), is_exact: !reading.is_holding(), result }
}

/// Judges a trace that starts from one of the model's initial states.
pub fn verify<M: Model>(
    model: &M,
    trace: &Scenario,
    limits: &Limits,
) -> Result<Explanation, Rejection> {
    let is_concurrent = trace.steps().any(|step| step.start.is_some())
        || trace.entries.iter().any(|entry| entry.steps().len() > 1);
    if is_concurrent && trace.steps().count() <= MAX_DETAILED {
        return explain(model, trace, limits);
    }
    Reading::new(Profile::new(model)?.with_limits(limits), false)
        .all(trace)
        .map(|order| Explanation { order })
}

/// As [`verify`], always with the whole order and its states.
pub(crate) fn explain<M: Model>(
    model: &M,
    trace: &Scenario,
    limits: &Limits,
) -> Result<Explanation, Rejection> {
    let mut profile = Profile::new(model)?.with_limits(limits);
    profile.detail = Detail::States;
    Reading::new(profile, true).all(trace).map(|order| Explanation { order })
}

/// Judges each trace in a file while reading it. A step that is not a call of the contract is an
/// error of the file.
pub fn verify_file<M: Model>(
    model: &M,
    path: impl AsRef<Path>,
    limits: &Limits,
) -> Result<Vec<Judged>, ReadError> {
    let path = path.as_ref();
    let (mut all, mut reading): (Vec<Judged>, Option<Reading<M>>) = (Vec::new(), None);
    let conclude = |all: &mut Vec<Judged>, reading: Option<Reading<M>>| {
        if let (Some(last), Some(mut reading)) = (all.last_mut(), reading) {
            last.result = reading.finish().map(|order| Explanation { order });
        }
    };
    let is_in_order = LazyCell::new(|| is_in_order_of_start(path));
    trace::stream(path, Nesting::Groups, &mut |item| {
        let result = match item {
            Item::Begin(name) => {
                conclude(&mut all, reading.take());
                all.push(Judged { name, steps: 0, result: Ok(Explanation::default()) });
                Profile::new(model)
                    .map(|it| reading = Some(Reading::new(it.with_limits(limits), false)))
            }
            Item::Entry(entry, line) => {
                all.last_mut().into_iter().for_each(|last| last.steps += entry.steps().len());
                reading
                    .as_mut()
                    .map_or(Ok(()), |reading| reading.push(entry, line, &|| *is_in_order))
            }
        };
        let Some((rejection, last)) = result.err().zip(all.last_mut()) else {
            return ControlFlow::Continue(());
        };
        let ends_file = matches!(rejection.cause, Cause::BadStep(_) | Cause::Stopped(_));
        (reading, last.result) = (None, Err(rejection));
        if ends_file { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    conclude(&mut all, reading);
    let mut rejections = all.iter().filter_map(|judged| judged.result.as_ref().err());
    let (line, message) = match rejections.find(|it| matches!(it.cause, Cause::BadStep(_))) {
        Some(bad) => (bad.line, Rejected { line: None, ..(**bad).clone() }.summary()),
        None if all.is_empty() => (None, "the file has no traces".into()),
        None => return Ok(all),
    };
    Err(ReadError { file: path.into(), line, message })
}

/// Whether the steps with times come in order of start, which takes a pass over the whole file.
fn is_in_order_of_start(path: &Path) -> bool {
    let (mut latest, mut is_in_order) = (None, true);
    let mut visit = |item| {
        match item {
            Item::Begin(_) => latest = None,
            Item::Entry(Entry::Step(step), _) if step.start.is_some() => {
                is_in_order = std::mem::replace(&mut latest, step.start) <= step.start;
            }
            Item::Entry(..) => {}
        }
        if is_in_order { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    // A pipe cannot be read twice.
    path.is_file() && trace::stream(path, Nesting::Groups, &mut visit).is_ok() && is_in_order
}
