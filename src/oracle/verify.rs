//! Judging recorded traces.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::event::{Event, bad_step};
use super::profile::Profile;
use super::rejection::{Cause, Placed, Rejected, Rejection};
use super::search::Detail;
use super::shared::Fact;
use crate::limits::{Limits, Verdict};
use crate::model::Model;
use crate::trace::{self, Entry, Item, Nesting, ReadError, Scenario, Step};
use crate::value::{Decimal, Json, Text};

/// The work that an entry may take while a trace streams. Past it, the rest of the trace is held
/// and searched for one explanation, which is far cheaper than keeping all of them.
const STREAMING_BUDGET: u64 = 4000;

/// The work that overlapping calls may take when every explanation of them is wanted.
const COVERAGE_BUDGET: u64 = 4_000_000;

/// The longest trace for which [`verify`] gives a whole order with its states.
const MAX_DETAILED: usize = 2000;

/// How many steps are read between looks at the limits.
const STEPS_PER_LOOK: usize = 256;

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
    let mut reading = match Profile::new(model) {
        Ok(profile) => Reading::new(profile.with_limits(limits).tracking(), false),
        Err(rejection) => {
            return Covered { facts: Vec::new(), is_exact: true, result: Err(rejection) };
        }
    };
    let result = reading.all(trace).map(drop);
    Covered { facts: reading.profile.take_facts(), is_exact: reading.held.is_none(), result }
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
    Reading::new(Profile::new(model)?.with_limits(limits), false).all(trace)
}

/// As [`verify`], always with the whole order and its states.
pub(crate) fn explain<M: Model>(
    model: &M,
    trace: &Scenario,
    limits: &Limits,
) -> Result<Explanation, Rejection> {
    let mut profile = Profile::new(model)?.with_limits(limits);
    profile.detail = Detail::States;
    Reading::new(profile, true).all(trace)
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
            last.result = reading.finish();
        }
    };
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
                reading.as_mut().map_or(Ok(()), |reading| reading.push(entry, line))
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

/// A trace that is being read.
struct Reading<'m, M: Model> {
    profile: Profile<'m, M>,
    /// The events that wait for one search at the end, once the trace has ceased to stream.
    held: Option<Vec<Arc<Event>>>,
    /// The steps with times since the last entry without. They may come in any order.
    timed: Vec<(Step, Option<usize>)>,
    /// The last `end` of the steps with times before those.
    timed_until: Option<Decimal>,
    /// The values that `bind` has named.
    labels: HashMap<Text, Json>,
    entries: usize,
}

impl<'m, M: Model> Reading<'m, M> {
    fn new(profile: Profile<'m, M>, holds_all: bool) -> Self {
        let (held, labels) = (holds_all.then(Vec::new), HashMap::default());
        Reading { profile, held, timed: Vec::new(), timed_until: None, labels, entries: 0 }
    }

    fn all(&mut self, trace: &Scenario) -> Result<Explanation, Rejection> {
        trace.entries.iter().try_for_each(|entry| self.push(entry.clone(), None))?;
        self.finish()
    }

    fn push(&mut self, entry: Entry, line: Option<usize>) -> Result<(), Rejection> {
        self.entries += 1;
        if self.entries.is_multiple_of(STEPS_PER_LOOK)
            && let Some(stop) = self.profile.judge().limits.exceeded()
        {
            let index = self.profile.clock.steps + self.timed.len();
            let step = entry.steps().first().map(|step| (index, step.clone()));
            if step.is_some() {
                return Err(Rejected { step, line, ..Rejected::new(Cause::Stopped(stop)) }.into());
            }
        }
        match entry {
            Entry::Step(step) if step.start.is_some() || step.end.is_some() => {
                if step.start.is_none() || step.start <= self.timed_until {
                    let index = self.profile.clock.steps + self.timed.len();
                    let message = match step.start {
                        None => "it has an `end` but no `start`",
                        _ => {
                            "it overlaps an earlier call, but between them is an entry with no `start`"
                        }
                    };
                    return Err(bad_step(index, line, &step, message.into()));
                }
                self.timed.push((step, line));
                Ok(())
            }
            Entry::Step(step) => {
                self.end_timed()?;
                self.judge(vec![(step, line)])
            }
            Entry::Group(steps) => {
                self.end_timed()?;
                self.judge(steps.into_iter().map(|step| (step, line)).collect())
            }
        }
    }

    fn finish(&mut self) -> Result<Explanation, Rejection> {
        self.end_timed()?;
        let order = self.held.as_ref().map(|held| self.profile.explain(held)).transpose()?;
        Ok(Explanation { order: order.unwrap_or_default() })
    }

    fn has_tokens(&self) -> bool {
        !self.profile.rules.model.signature().tokens.is_empty()
    }

    fn end_timed(&mut self) -> Result<(), Rejection> {
        if self.timed.is_empty() {
            return Ok(());
        }
        let answered = self.timed.iter().filter(|(step, _)| step.response().is_some());
        self.timed_until = self.timed_until.max(answered.filter_map(|(step, _)| step.end).max());
        if !self.profile.is_tracking() {
            self.held.get_or_insert_default();
        }
        let timed = std::mem::take(&mut self.timed);
        self.judge(timed)
    }

    /// Judges steps that come after all earlier ones, or holds them.
    fn judge(&mut self, mut steps: Vec<(Step, Option<usize>)>) -> Result<(), Rejection> {
        if self.has_tokens() {
            self.resolve_labels(&mut steps)?;
        }
        if let (None, [(step, _)]) = (&self.held, &steps[..])
            && self.profile.follow(step)
        {
            return Ok(());
        }
        let mut events = self.profile.clock.events(self.profile.rules.model, steps)?;
        let mut judged = 0;
        if self.held.is_none() {
            let budget =
                if self.profile.is_tracking() { COVERAGE_BUDGET } else { STREAMING_BUDGET };
            events.sort_by_key(|event| event.start);
            for overlapping in overlapping_runs(&events) {
                if !self.profile.narrow(overlapping, budget)? {
                    break;
                }
                judged += overlapping.len();
            }
        }
        if judged < events.len() {
            self.held.get_or_insert_default().extend(events.drain(judged..));
        }
        Ok(())
    }

    /// Puts the values that `bind` names in the places of `{"$token": label}`.
    fn resolve_labels(&mut self, steps: &mut [(Step, Option<usize>)]) -> Result<(), Rejection> {
        let model = self.profile.rules.model;
        for (step, _) in steps.iter() {
            for (label, pointer) in &step.bind {
                let value = step.response().and_then(|response| response.pointer(pointer));
                self.labels.extend(value.map(|value| (label.clone(), value.clone())));
            }
        }
        for (index, (step, line)) in (self.profile.clock.steps..).zip(steps) {
            let Some(operation) = model.signature().find_operation(&step.operation) else {
                continue;
            };
            let (mut has_labels, mut unbound) = (false, None);
            let call = model.read_request(operation, &step.request, &mut |of, value| {
                let Some(label) = value.token_label() else { return value.clone() };
                has_labels = true;
                let ranked = model.signature().token_from_label(label);
                let literal = &model.signature().token(of).never_issued;
                let bound =
                    self.labels.get(label).or(ranked.filter(|it| it.is_stale()).map(|_| literal));
                if bound.is_none() {
                    unbound = Some(format!("no response binds {}", value.brief()));
                }
                bound.unwrap_or(literal).clone()
            });
            if let Some(message) = unbound {
                // A response that lacks what it was to bind is the fault, if there is one.
                self.held.iter().try_for_each(|held| self.profile.explain(held).map(drop))?;
                return Err(bad_step(index, *line, step, message));
            }
            if let (true, Ok(call)) = (has_labels, call) {
                step.request = call.request;
            }
        }
        Ok(())
    }
}

/// Cuts events that are in order of start wherever no answered call is under way.
fn overlapping_runs(events: &[Arc<Event>]) -> impl Iterator<Item = &[Arc<Event>]> {
    let mut busy_until = None;
    events.chunk_by(move |before, next| {
        busy_until = busy_until.max(before.end);
        before.start == next.start || Some(next.start) <= busy_until
    })
}
