//! What a test needs of a real system, however it is reached.

use std::fmt;
use std::time::Duration;

use crate::trace::Dropped;
use crate::value::Json;

/// One instance of a system under test, or one namespace in it.
///
/// Dropping a driver stops whatever it started.
pub trait Driver: Send {
    /// Puts the system in its initial state, and waits until it is there.
    fn reset(&mut self) -> Result<Reset, DriverError>;

    /// Exactly `count` clients, which may call at the same time. They are kept, so asking again
    /// is cheap.
    fn clients(&mut self, count: usize) -> Result<Vec<&mut dyn Client>, DriverError>;

    /// A second driver that shares no state with this one, for a parallel job. It is `None` if
    /// the system has only one state to offer.
    fn another(&self) -> Result<Option<Box<dyn Driver>>, DriverError> {
        Ok(None)
    }

    /// Whether [`reset`](Self::reset) puts the system in the fixture that the test starts from,
    /// so that no calls are needed to get there.
    fn starts_from_fixture(&self) -> bool {
        false
    }
}

/// One caller of a system, which makes one call at a time.
pub trait Client: Send {
    /// Makes one call, at most once. `request` has real values in place of tokens.
    ///
    /// With `drop`, that half of the call is thrown away, and the answer is normally
    /// [`Loss::Dropped`]. An error means that the call could not be made as the target describes
    /// it, which says nothing about the system.
    fn call(
        &mut self,
        operation: &str,
        request: &Json,
        drop: Option<Dropped>,
    ) -> Result<Answer, DriverError>;
}

/// What came of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The system answered.
    Response {
        /// The response, as the contract sees it.
        response: Json,
        /// The variables that the system says it has now.
        state: Option<Json>,
    },
    /// The call took effect, will do so, or never will. Only a run with faults accepts this.
    Lost(Loss),
    /// The system did what no contract allows, such as sending a malformed body, or dying.
    Failed(String),
}

impl From<Json> for Answer {
    fn from(response: Json) -> Answer {
        Answer::Response { response, state: None }
    }
}

/// Why a call has no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    /// The driver dropped the request or the response, as it was asked to.
    Dropped,
    /// Nothing came in this time.
    Timeout(Duration),
    /// This response has a status that the target lists as lost. A run without faults judges it
    /// like any other response.
    Status(Json),
    /// The connection failed. The text says how.
    Disconnected(String),
    /// A kept-alive connection closed with no response, which a sound server may do at any time.
    /// It proves nothing, and does not happen again: later calls each get a new connection.
    Stale,
    /// An adapter said that the call was lost.
    Reported,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Loss::Dropped => f.write_str("the message was dropped on purpose"),
            Loss::Timeout(limit) => write!(f, "no response came within {limit:?}"),
            Loss::Status(response) => {
                let status = response.get("status").unwrap_or(response);
                write!(f, "status {status} counts as lost")
            }
            Loss::Disconnected(how) => f.write_str(how),
            Loss::Stale => f.write_str("a kept-alive connection closed with no response"),
            Loss::Reported => f.write_str("the adapter reported the call as lost"),
        }
    }
}

/// How far a reset can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    /// No call from before it can change what comes after.
    Clean,
    /// A call lost since the previous reset may still land. A failure after this proves nothing
    /// until it happens again.
    Unsettled,
}

/// The system could not be started, reset or called. This is never a violation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct DriverError {
    /// What went wrong.
    pub message: String,
    /// The last that the system printed; empty if nothing.
    pub output: String,
}

impl DriverError {
    /// An error with no output from the system.
    pub fn new(message: impl Into<String>) -> DriverError {
        DriverError { message: message.into(), output: String::new() }
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        if !self.output.is_empty() {
            f.write_str("\nits last output:")?;
        }
        self.output.lines().try_for_each(|line| write!(f, "\n  | {line}"))
    }
}
