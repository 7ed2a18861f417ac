//! Scenarios and traces: the one shape that suites, recordings and failures share.

mod read;
mod step;
mod write;

pub use read::{Header, Item, Nesting, ReadError, Suite, is_ambiguous, read, stream};
pub use step::BadStep;
pub use write::{SuiteWriter, TraceWriter, write_scenario};

use crate::value::{Json, Text};

const SUITE_FORMAT: &str = "statewalk.scenarios/1";

/// One call in a scenario or trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// The operation's name. In a counterexample it can be an action's.
    pub operation: Text,
    /// The arguments by name. A token is `{"$token": label}`.
    pub request: Json,
    /// Token labels, each with the JSON pointer of its value in the response.
    pub bind: Vec<(Text, Text)>,
    /// What a generated step may answer.
    pub expect: Vec<Expectation>,
    /// The message that a runner is to drop.
    pub drop: Option<Dropped>,
    /// Repeat the call until the response fits one of these patterns, written as in `expect`.
    pub poll_until: Vec<Json>,
    /// What came back, in a trace.
    pub reply: Option<Reply>,
    /// The variables that the system said it had afterwards.
    pub state: Option<Json>,
    /// Who made the call.
    pub client: Option<Json>,
    /// When the call began, on any one scale.
    pub start: Option<crate::value::Decimal>,
    /// When its response arrived.
    pub end: Option<crate::value::Decimal>,
}

/// An outcome that a step may have.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Expectation {
    /// The outcome's name.
    pub outcome: Text,
    /// Its response pattern, in its JSON form.
    pub response: Json,
}

/// What came back from a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The system answered.
    Response(Json),
    /// No answer arrived: the call took effect some time after it began, or never.
    Lost,
}

/// The half of a call that a runner drops on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dropped {
    /// The system never sees the call.
    Request,
    /// The system answers, and the client never sees it.
    Response,
}

/// One place in a scenario.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every entry is a step")]
pub enum Entry {
    /// A call on its own.
    Step(Step),
    /// Calls that run concurrently.
    Group(Vec<Step>),
}

impl Entry {
    /// The one step, or the group's steps.
    pub fn steps(&self) -> &[Step] {
        match self {
            Entry::Step(step) => std::slice::from_ref(step),
            Entry::Group(steps) => steps,
        }
    }
}

/// Calls to make from an initial state. With their replies, they are a trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    /// What the scenario does; empty if its file gave no name.
    pub name: String,
    /// The calls, in order.
    pub entries: Vec<Entry>,
}

impl Scenario {
    /// Every step, in or out of a group.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries.iter().flat_map(Entry::steps)
    }
}
