//! Why a trace was not accepted.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::limits::{Stop, Verdict};
use crate::model::{DeadEnd, Fault};
use crate::pattern::Mismatch;
use crate::trace::Step;
use crate::value::{Json, Text};

/// How much of an order, and how many of its remaining calls, a message spells out.
const LISTED: usize = 12;

/// Why a trace was not accepted. Both `Display` and `Debug` print the whole explanation, so a
/// test only has to `unwrap` or return it.
#[derive(Clone, PartialEq)]
pub struct Rejection(Box<Rejected>);

/// The parts of a [`Rejection`]. Steps are counted from 0, through groups, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejected {
    /// What sort of rejection this is.
    pub cause: Cause,
    /// The first step that nothing explains, with its index, if any step is to blame.
    pub step: Option<(usize, Step)>,
    /// That step's line, if it came from a file of JSON lines.
    pub line: Option<usize>,
    /// The independent key whose calls were judged apart from the rest.
    pub key: Option<Json>,
    /// Whether that step overlaps others, which may be the ones at fault.
    pub is_concurrent: bool,
    /// The longest order that works, of the calls that were searched together.
    pub order: Vec<Placed>,
    /// Why each remaining call cannot come next, in some of the states that are left.
    pub attempts: Vec<Attempt>,
    /// How many states are left in which the next call was tried.
    pub states: usize,
}

/// What sort of thing ended the judging of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The system did what the contract does not allow.
    Mismatch,
    /// The only explanations left break an invariant or assertion, or meet an evaluation error.
    ContractFault,
    /// No explanation was found, but there may be one that the contract cannot give.
    Doubt(Doubt),
    /// A limit ended the search.
    Stopped(Stop),
    /// A step is not a call of this contract, or has no reply. This holds the message.
    BadStep(String),
}

/// Why a rejection does not prove a violation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The step with this index may have broken an `assume`.
    Assumption(usize, Fault),
    /// The response to the step with this index was lost, and it held an observed value.
    HiddenValue(usize),
    /// The step with this index shows more tokens that look alike than could be told apart.
    TooManyReadings(usize),
    /// A step, an action or an invariant met a limit on evaluation.
    Limit(Fault),
}

/// One place in an order of calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    /// The step's index, or `None` for an action.
    pub step: Option<usize>,
    /// The call, as people read it. Empty where it was not asked for.
    pub call: String,
    /// The state afterwards. Only [`verify`](super::verify) gives it, for short traces.
    pub state: Option<Json>,
}

/// A call that was tried in one state.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// The step's index, or `None` for an action.
    pub step: Option<usize>,
    /// The call and its reply, as people read them.
    pub call: String,
    /// The state, with the values of its tokens where they are known.
    pub state: Json,
    /// Why each of the call's branches fails there.
    pub reasons: Vec<Reason>,
}

/// Why one branch of a call does not explain its response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The response does not fit an outcome.
    Mismatch {
        /// The outcome's name.
        outcome: Text,
        /// The contract's source file.
        file: Text,
        /// The line that responds; 0 if unknown.
        line: u32,
        /// Where and how the response differs.
        mismatch: Mismatch,
    },
    /// The state that the system reported is not this one.
    State(Mismatch),
    /// A `require`, `choose` or `observe` leaves the branch out.
    DeadEnd(DeadEnd),
    /// The call has no branch at all.
    NoBranch,
    /// The branch leads to a state that breaks this invariant.
    Invariant(Text),
    /// The branch meets a false `assume` or `assert`, or an evaluation error.
    Fault(Fault),
}

impl Rejected {
    pub(super) fn new(cause: Cause) -> Rejected {
        let (order, attempts) = (Vec::new(), Vec::new());
        Rejected {
            cause,
            step: None,
            line: None,
            key: None,
            is_concurrent: false,
            order,
            attempts,
            states: 0,
        }
    }

    /// Violated, or inconclusive if nothing was proved. A bad step proves nothing.
    pub fn verdict(&self) -> Verdict {
        match self.cause {
            Cause::Mismatch | Cause::ContractFault => Verdict::Violated,
            Cause::Doubt(_) | Cause::Stopped(_) | Cause::BadStep(_) => Verdict::Inconclusive,
        }
    }

    /// The first reason why the step to blame fails.
    pub fn reason(&self) -> Option<&Reason> {
        self.attempts.first()?.reasons.first()
    }

    /// What happened, on one line.
    pub fn summary(&self) -> String {
        let line = self.line.map_or_default(|line| format!(" (line {line})"));
        let step = self
            .step
            .as_ref()
            .map(|(index, step)| format!("step {}{line}, {},", index + 1, step.readable()));
        let step = step.as_deref().unwrap_or("the initial state");
        match &self.cause {
            Cause::Mismatch if self.is_concurrent => {
                format!("{step} has no place in any order of the calls")
            }
            Cause::Mismatch => format!("{step} does not fit the contract"),
            Cause::ContractFault => format!("{step} meets a fault of the contract itself"),
            Cause::Doubt(doubt) => format!("{step} has no explanation, but {doubt}"),
            Cause::Stopped(stop) => {
                format!("{step} was still unexplained when {stop} ended the search")
            }
            Cause::BadStep(message) => format!("{step} cannot be judged: {message}"),
        }
    }
}

impl From<Rejected> for Rejection {
    fn from(parts: Rejected) -> Rejection {
        Rejection(Box::new(parts))
    }
}

impl Deref for Rejection {
    type Target = Rejected;

    fn deref(&self) -> &Rejected {
        &self.0
    }
}

impl DerefMut for Rejection {
    fn deref_mut(&mut self) -> &mut Rejected {
        &mut self.0
    }
}

impl std::error::Error for Rejection {}

impl fmt::Debug for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.summary())?;
        if !self.order.is_empty() {
            f.write_str("\nthe longest order that works")?;
            self.key.iter().try_for_each(|key| write!(f, ", for the key {}", key.brief()))?;
            let skipped = self.order.len().saturating_sub(LISTED);
            f.write_str(":")?;
            if skipped > 0 {
                write!(f, "\n  ... {skipped} before these")?;
            }
            for placed in &self.order[skipped..] {
                write!(f, "\n  {}: {}", numbered(placed.step), placed.call)?;
            }
        }
        let by_state = self.attempts.chunk_by(|a, b| a.state == b.state);
        for attempts in by_state.clone() {
            if attempts[0].state != Json::Null {
                write!(f, "\nin the state {}", attempts[0].state.brief())?;
            }
            for attempt in attempts.iter().take(LISTED) {
                if !attempt.call.is_empty() {
                    write!(f, "\n  {}: {}", numbered(attempt.step), attempt.call)?;
                }
                attempt.reasons.iter().take(LISTED).try_for_each(|it| write!(f, "\n    {it}"))?;
            }
            if attempts.len() > LISTED {
                write!(f, "\n  ... and {} more calls", attempts.len() - LISTED)?;
            }
        }
        match self.states.saturating_sub(by_state.count()) {
            0 => Ok(()),
            1 => write!(f, "\nand likewise in 1 other state"),
            others => write!(f, "\nand likewise in {others} other states"),
        }
    }
}

fn numbered(step: Option<usize>) -> String {
    step.map_or("action".into(), |index| format!("step {}", index + 1))
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Doubt::Assumption(index, fault) => {
                write!(f, "the contract may say nothing of step {}: {fault}", index + 1)
            }
            Doubt::Limit(fault) => write!(f, "evaluation gave up: {fault}"),
            Doubt::HiddenValue(index) => {
                write!(f, "the lost response to step {} hid an observed value", index + 1)
            }
            Doubt::TooManyReadings(index) => {
                write!(f, "step {} has too many tokens that look alike", index + 1)
            }
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::Mismatch { outcome, line: 0, mismatch, .. } => {
                write!(f, "outcome `{outcome}`: {mismatch}")
            }
            Reason::Mismatch { outcome, file, line, mismatch } => {
                write!(f, "outcome `{outcome}` ({file}:{line}): {mismatch}")
            }
            Reason::State(mismatch) => write!(f, "the reported state differs {mismatch}"),
            Reason::DeadEnd(dead_end) => write!(f, "{dead_end}"),
            Reason::NoBranch => f.write_str("no branch of the call is left"),
            Reason::Invariant(name) => write!(f, "the invariant `{name}` would be broken"),
            Reason::Fault(fault) => write!(f, "{fault}"),
        }
    }
}
