//! What an operation's closure returns.

use std::panic::Location;

use crate::pattern::Pattern;

/// How one branch of a step ends: its name, the responses that fit, and the next state.
///
/// Make one with [`respond`] or [`update`].
#[must_use = "an outcome takes effect only when it is returned"]
pub struct Outcome<S> {
    pub(super) ending: Ending<S>,
}

pub(super) enum Ending<S> {
    Impossible(&'static Location<'static>),
    Unspecified(&'static Location<'static>),
    Step { name: &'static str, line: u32, response: Pattern, next: Option<S> },
}

/// Ends the step with the outcome `name`, allowing any response that fits `response`.
/// The state stays as it is, unless [`then`](Outcome::then) follows.
#[inline]
#[track_caller]
pub fn respond<S>(name: &'static str, response: Pattern) -> Outcome<S> {
    let line = Location::caller().line();
    Outcome { ending: Ending::Step { name, line, response, next: None } }
}

/// Changes the state, with the outcome `ok` and no claim about the response.
/// This is how an action, or a step of a protocol, ends.
#[inline]
#[track_caller]
pub fn update<S: Clone, T>(state: &S, change: impl FnOnce(&mut S) -> T) -> Outcome<S> {
    respond("ok", Pattern::Any).then(state, change)
}

impl<S> Outcome<S> {
    /// Makes the next state a copy of `state` with `change` applied. What `change` returns is dropped.
    #[inline]
    pub fn then<T>(self, state: &S, change: impl FnOnce(&mut S) -> T) -> Self
    where
        S: Clone,
    {
        let mut next = state.clone();
        change(&mut next);
        self.leading_to(next)
    }

    /// Makes `state` the next state.
    #[inline]
    pub fn leading_to(mut self, state: S) -> Self {
        if let Ending::Step { next, .. } = &mut self.ending {
            *next = Some(state);
        }
        self
    }

    /// This branch does not exist. [`require!`](crate::require) returns it.
    #[inline]
    #[track_caller]
    pub fn impossible() -> Self {
        Outcome { ending: Ending::Impossible(Location::caller()) }
    }

    /// The contract says nothing of this call: exploration skips it, and a trace that needs it
    /// is inconclusive. [`assume!`](crate::assume) returns it.
    #[inline]
    #[track_caller]
    pub fn unspecified() -> Self {
        Outcome { ending: Ending::Unspecified(Location::caller()) }
    }
}

/// Unless the condition holds, this branch does not exist.
/// A trace with a call that has no branch is a violation.
#[macro_export]
macro_rules! require {
    ($condition:expr $(,)?) => {
        match $condition {
            true => {}
            false => return $crate::spec::Outcome::impossible(),
        }
    };
}

/// Unless the condition holds, the contract says nothing of this call.
#[macro_export]
macro_rules! assume {
    ($condition:expr $(,)?) => {
        match $condition {
            true => {}
            false => return $crate::spec::Outcome::unspecified(),
        }
    };
}

/// Any one of some options: the step has a branch for each, and none if there are none.
#[macro_export]
macro_rules! choose {
    ($options:expr $(,)?) => {
        match $crate::spec::for_macros::pick($options) {
            Some(option) => option,
            None => return $crate::spec::Outcome::impossible(),
        }
    };
}
