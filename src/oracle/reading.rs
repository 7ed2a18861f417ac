//! A recorded trace on its way through a profile: judged as it streams by while that is cheap,
//! and otherwise held for one search at its end.

use std::sync::Arc;

use foldhash::HashMap;

use super::event::{Event, bad_step};
use super::profile::Profile;
use super::rejection::{Cause, Placed, Rejected, Rejection};
use crate::model::Model;
use crate::trace::{Entry, Scenario, Step};
use crate::value::{Decimal, Json, Text};

/// The work that an entry may take while a trace streams. Past it, the rest of the trace is held
/// and searched for one explanation, which is far cheaper than keeping all of them.
const STREAMING_BUDGET: u64 = 4000;

/// The work that overlapping calls may take when every explanation of them is wanted.
const COVERAGE_BUDGET: u64 = 4_000_000;

/// How many steps are read between looks at the limits.
const STEPS_PER_LOOK: usize = 256;

/// How many steps with times may wait before it is worth finding out if they can stream.
const MAX_WAITING: usize = 8192;

/// A trace that is being read.
pub(super) struct Reading<'m, M: Model> {
    pub profile: Profile<'m, M>,
    /// The events that wait for one search at the end, once the trace has ceased to stream.
    held: Option<Vec<Arc<Event>>>,
    /// The steps with times since the last entry without. They may come in any order.
    timed: Vec<(Step, Option<usize>)>,
    /// The last `end` of all steps with times, and of those before `timed`.
    busy_until: Option<Decimal>,
    judged_until: Option<Decimal>,
    /// The values that `bind` has named.
    labels: HashMap<Text, Json>,
    entries: usize,
}

impl<'m, M: Model> Reading<'m, M> {
    pub fn new(profile: Profile<'m, M>, holds_all: bool) -> Self {
        let (held, labels) = (holds_all.then(Vec::new), HashMap::default());
        Reading {
            profile,
            held,
            timed: Vec::new(),
            busy_until: None,
            judged_until: None,
            labels,
            entries: 0,
        }
    }

    /// Judges a whole trace, and gives the order of what was held.
    pub fn all(&mut self, trace: &Scenario) -> Result<Vec<Placed>, Rejection> {
        trace.entries.iter().try_for_each(|entry| self.push(entry.clone(), None, &|| false))?;
        self.finish()
    }

    /// Takes the next entry. `is_in_order` says if the steps with times come in order of start.
    pub fn push(
        &mut self,
        entry: Entry,
        line: Option<usize>,
        is_in_order: &dyn Fn() -> bool,
    ) -> Result<(), Rejection> {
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
                if step.start.is_none() || step.start <= self.judged_until {
                    let index = self.profile.clock.steps + self.timed.len();
                    let message = match step.start {
                        None => "it has an `end` but no `start`",
                        _ => {
                            "it overlaps an earlier call, but between them is an entry with no `start`"
                        }
                    };
                    return Err(bad_step(index, line, &step, message.into()));
                }
                if self.timed.len() >= MAX_WAITING && step.start > self.busy_until && is_in_order()
                {
                    self.judge_timed()?;
                }
                self.busy_until = self.busy_until.max(step.response().and(step.end));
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

    /// Judges what is left, and gives the order of what was held.
    pub fn finish(&mut self) -> Result<Vec<Placed>, Rejection> {
        self.end_timed()?;
        let order = self.held.as_ref().map(|held| self.profile.explain(held)).transpose()?;
        Ok(order.unwrap_or_default())
    }

    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    fn has_tokens(&self) -> bool {
        !self.profile.rules.model.signature().tokens.is_empty()
    }

    fn end_timed(&mut self) -> Result<(), Rejection> {
        if self.timed.is_empty() {
            return Ok(());
        }
        // Overlapping calls have far too many explanations to keep them all for nothing.
        if !self.profile.is_tracking() {
            self.held.get_or_insert_default();
        }
        self.judge_timed()
    }

    fn judge_timed(&mut self) -> Result<(), Rejection> {
        self.judged_until = self.busy_until;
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
            for (label, place) in &step.bind {
                let value = |response| model.signature().bound_value(label, place, response);
                self.labels.extend(step.response().and_then(value).map(|it| (label.clone(), it)));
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
