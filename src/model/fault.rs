use std::fmt;

use crate::pattern::Mismatch;
use crate::value::Text;

/// Why a model could not finish a branch or answer a question.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub struct Fault {
    /// What sort of fault this is.
    pub kind: FaultKind,
    /// What went wrong.
    pub message: String,
    /// Where, if known.
    pub place: Option<Box<Place>>,
}

/// The ways in which a branch ends without an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// An `assume` was false. Exploration drops the branch; a trace that needs it is inconclusive.
    Assumption,
    /// An `assert` was false.
    Assertion,
    /// An evaluation error, or a panic in a Rust contract.
    Error,
    /// The evaluator gave up at one of its limits, so what the step or property does is unknown.
    Limit,
}

/// Why a branch does not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeadEnd {
    /// A `require` is false, or a `choose` has nothing to choose from. This holds the message.
    Blocked(String, Place),
    /// The response has no value of the type that an `observe` wants.
    Unobserved(Mismatch, Place),
}

/// A place in a contract's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file, as the user named it.
    pub file: Text,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// The text of that line; empty if unknown.
    pub source: String,
}

impl Fault {
    /// An evaluation error with no place.
    pub fn error(message: impl Into<String>) -> Fault {
        Fault { kind: FaultKind::Error, message: message.into(), place: None }
    }

    pub(crate) fn is_limit(&self) -> bool {
        self.kind == FaultKind::Limit
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.place.iter().try_for_each(|place| write!(f, " at {place}"))
    }
}

impl fmt::Display for DeadEnd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DeadEnd::Blocked(message, place) => write!(f, "{message} at {place}"),
            DeadEnd::Unobserved(mismatch, Place { file, line, .. }) => {
                write!(f, "`observe` ({file}:{line}): {mismatch}")
            }
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// JSON that does not have the type that a model wants.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BadValue {
    /// The JSON pointer of the part that is wrong.
    pub path: String,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for BadValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "at {path}: {}", self.message),
        }
    }
}
