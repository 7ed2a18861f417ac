//! Response patterns: what a model allows a system to answer.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::value::{Decimal, Json, Text, Token};

/// A set of JSON responses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// No pattern was given, so any response fits that is not an error status.
    #[default]
    Any,
    /// Exactly this value. `null` also matches an absent field.
    Is(Json),
    /// An object with at least these fields.
    Record(Vec<(Text, Pattern)>),
    /// An object with exactly these entries. A key is a string or a token.
    Map(Vec<(Pattern, Pattern)>),
    /// An array of these, in order.
    List(Vec<Pattern>),
    /// An array of these, in any order.
    Unordered(Vec<Pattern>),
    /// Any of these.
    OneOf(Vec<Pattern>),
    /// A number in this range, ends included.
    Between(Decimal, Decimal),
    /// Any value of the example's JSON type.
    Like(Json),
    /// A string with this text in it.
    Contains(Text),
    /// One string made of these parts, each a plain value or a token.
    Joined(Vec<Pattern>),
    /// A value that passes a test: a regex, or a Rust closure.
    Passes(Arc<Test>),
    /// No such field.
    Absent,
    /// The value that this token stands for, numbered as it is during the step.
    Token(Token),
}

/// A test of a value that is not plain data. Two are equal if they are described alike.
pub struct Test {
    /// The matcher's name in files and messages: `matches` for a regex.
    pub name: &'static str,
    /// What the matcher was given: the regex, or a description of the closure.
    pub argument: Text,
    /// A value that passes, for a fake to send.
    pub example: Json,
    /// The test itself.
    pub passes: Box<dyn Fn(&Json) -> bool + Send + Sync>,
}

impl Test {
    fn identity(&self) -> (&str, &Text, &Json) {
        (self.name, &self.argument, &self.example)
    }
}

impl PartialEq for Test {
    fn eq(&self, other: &Self) -> bool {
        self.identity().cmp(&other.identity()) == Ordering::Equal
    }
}

impl Eq for Test {}

impl Hash for Test {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({:?})", self.name, self.argument)
    }
}
