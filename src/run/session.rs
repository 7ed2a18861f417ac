//! One run of one scenario: each call is made, recorded and judged.

use std::time::{Duration, Instant};

use super::race::race;
use super::rig::Rig;
use super::tokens::Bindings;
use super::{Answer, Cause, DriverError, Error, Loss};
use crate::limits::{Limits, Stop, Verdict};
use crate::model::Model;
use crate::oracle::{self, Profile, Reason, Rejection};
use crate::trace::{Entry, Reply, Step};
use crate::value::Json;

/// How often a call is made while it keeps getting lost by accident.
const TRIES: u32 = 5;

/// How long the oracle may search for the order of one step and the lost calls before it.
const JUDGING_TIME: Duration = Duration::from_secs(30);

/// Why a scenario did not reach its end.
#[derive(Debug)]
pub(super) enum Halt {
    Failed(Cause),
    /// A step could not be made where the system is.
    Barred(String),
    /// The system stopped answering, or its answers could not be judged.
    Undecided(String),
    Stopped(Stop),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Halt {
        Halt::Error(error.into())
    }
}

impl Halt {
    /// What a rejection means for the run. If `was_permitted` is false, nobody made sure that the
    /// contract allows the calls, and one that it does not allow is no fault of the system.
    pub fn of(rejection: Rejection, was_permitted: bool) -> Halt {
        let mut reasons = rejection.attempts.iter().flat_map(|attempt| &attempt.reasons);
        if matches!(rejection.cause, oracle::Cause::BadStep(_)) {
            Halt::Error(Error::BadInput(rejection.summary()))
        } else if rejection.verdict() != Verdict::Violated {
            Halt::Undecided(rejection.summary())
        } else if !was_permitted && reasons.any(|reason| *reason == Reason::NoBranch) {
            Halt::Undecided(format!("{}, but may not have been allowed", rejection.summary()))
        } else {
            Halt::Failed(Cause::Rejected(rejection))
        }
    }
}

/// Puts `answer` in `step` as its reply, and says what is wrong with it before any contract does.
pub(super) fn record(step: &mut Step, answer: Answer, accepts_losses: bool) -> Option<Cause> {
    step.reply = Some(Reply::Lost);
    match answer {
        Answer::Response { response, state } => {
            (step.reply, step.state) = (Some(Reply::Response(response)), state);
        }
        Answer::Lost(Loss::Dropped | Loss::Reported | Loss::Stale) => {}
        Answer::Lost(_) if accepts_losses => {}
        Answer::Lost(Loss::Status(response)) => step.reply = Some(Reply::Response(response)),
        Answer::Lost(loss) => return Some(Cause::Unanswered(step.readable(), loss)),
        Answer::Failed(how) => return Some(Cause::Broken(step.readable(), how)),
    }
    None
}

/// Whether the step was lost although nothing was dropped.
pub(super) fn is_accident(step: &Step) -> bool {
    step.reply == Some(Reply::Lost) && step.drop.is_none()
}

/// A scenario in progress.
pub(super) struct Session<'s, 't, M: Model> {
    pub rig: &'s mut Rig<'t, M>,
    pub profile: Profile<'t, M>,
    pub bindings: Bindings,
    pub trace: Vec<Entry>,
    pub accepts_losses: bool,
    /// Whether calls are written to the journal.
    pub is_journaled: bool,
    pub has_lost: bool,
    /// Whether a call was lost that the scenario did not plan to lose.
    pub has_had_accident: bool,
}

impl<M: Model> Session<'_, '_, M> {
    /// Plays a scenario's entries. After an accident the rest were planned for a state that the
    /// system may not be in, so a step that no longer fits is left to replanning, if any follows.
    pub fn play_all(&mut self, entries: &[Entry]) -> Result<(), Halt> {
        entries.iter().try_for_each(|entry| match self.play(entry) {
            Err(Halt::Barred(_)) if self.has_had_accident && self.rig.will_replan => {
                self.rig.passed_over += 1;
                Ok(())
            }
            result => result,
        })
    }

    fn play(&mut self, entry: &Entry) -> Result<(), Halt> {
        let model = self.rig.model;
        let resolve = |step: &Step| {
            self.bindings.resolve(model, step).map_err(|label| {
                let (call, label) = (step.readable(), label.escape_debug());
                Halt::Barred(format!("{call} takes {label}, which no response has shown"))
            })
        };
        match entry.steps() {
            [step] if step.poll_until.is_empty() => self.call(resolve(step)?)?,
            [step] => self.poll(resolve(step)?)?,
            group => {
                self.make(Entry::Group(group.iter().map(resolve).collect::<Result<_, _>>()?))?
            }
        }
        let made = self.trace.last().map_or(&[][..], Entry::steps);
        for (step, made) in entry.steps().iter().zip(made) {
            if let Some(response) = made.response().filter(|_| !step.bind.is_empty()) {
                self.bindings.bind(model, &self.profile, step, response);
            }
        }
        Ok(())
    }

    /// Makes one call, and like any client makes it again if it is lost by accident.
    pub fn call(&mut self, step: Step) -> Result<(), Halt> {
        self.make(step.into())?;
        for tries in 1.. {
            let Some(Entry::Step(last)) = self.trace.last() else { break };
            if !is_accident(last) {
                break;
            }
            if tries == TRIES {
                let call = last.readable();
                return Err(Halt::Undecided(format!("{call} was lost {TRIES} times running")));
            }
            let again = Step { reply: None, ..last.clone() };
            self.rig.pause(Duration::from_millis(4_u64.pow(tries - 1)))?;
            self.make(again.into())?;
        }
        Ok(())
    }

    /// The response to the last call.
    pub fn response(&self) -> Option<&Json> {
        self.trace.last()?.steps().last()?.response()
    }

    /// Makes a call or a race with real values, if the contract allows it here, and judges it.
    pub fn make(&mut self, mut entry: Entry) -> Result<(), Halt> {
        self.rig.check_limits()?;
        if !self.profile.permits(entry.steps()) {
            let calls: Vec<String> = entry.steps().iter().map(Step::readable).collect();
            let calls = calls.join(" racing ");
            return Err(Halt::Barred(format!(
                "the contract does not allow {calls} in every state that the system may be in"
            )));
        }
        let was_exact = self.profile.is_exact();
        let fault = self.send(&mut entry)?;
        if let Some(journal) = self.rig.journal.as_mut().filter(|_| self.is_journaled) {
            journal.write(&entry)?;
        }
        self.has_lost |= entry.steps().iter().any(|step| step.response().is_none());
        self.has_had_accident |= entry.steps().iter().any(is_accident);
        let judged = match fault {
            // An interrupt reaches the service too, if it shares our terminal.
            Some(cause) => self.rig.check_interrupt().and(Err(Halt::Failed(cause))),
            None => self.judge(entry.steps()).map_err(|rejection| Halt::of(rejection, was_exact)),
        };
        self.trace.push(entry);
        judged
    }

    fn send(&mut self, entry: &mut Entry) -> Result<Option<Cause>, DriverError> {
        let mut clients = self.rig.driver.clients(entry.steps().len())?;
        let mut note = |step: &mut Step, answer| {
            self.rig.was_stale |= answer == Answer::Lost(Loss::Stale) && !self.accepts_losses;
            record(step, answer, self.accepts_losses)
        };
        match entry {
            Entry::Step(step) => {
                let answer = clients[0].call(&step.operation, &step.request, step.drop)?;
                Ok(note(step, answer))
            }
            Entry::Group(steps) => {
                let answers = race(steps, clients, &mut self.rig.rng);
                let mut first = None;
                for ((number, step), answer) in (1..).zip(steps).zip(answers) {
                    step.client = Some(Json::Int(number));
                    first = first.or(note(step, answer?));
                }
                Ok(first)
            }
        }
    }

    fn judge(&mut self, steps: &[Step]) -> Result<(), Rejection> {
        if self.has_lost || !self.profile.is_exact() {
            let limits = within(&self.rig.limits, JUDGING_TIME);
            self.profile = self.profile.clone().with_limits(&limits);
        }
        self.profile.allows_concurrent(steps)
    }
}

/// `limits`, with no more than `time` from now.
pub(super) fn within(limits: &Limits, time: Duration) -> Limits {
    let ends = [limits.deadline, Instant::now().checked_add(time)];
    Limits { deadline: ends.into_iter().flatten().min(), ..limits.clone() }
}
