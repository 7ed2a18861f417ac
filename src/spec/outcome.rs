//! What an operation's closure returns.

use std::panic::Location;

use crate::pattern::Pattern;

/// How one branch of a step ends: its name, the responses that fit, and the next state.
///
/// Make one with [`respond`] or [`update`].
#[must_use = "an outcome takes effect only when it is returned"]
pub struct Outcome<S> {
    // Flat and small, so that it stays in registers between a closure and the explorer.
    pub(super) ending: Ending,
    pub(super) location: &'static Location<'static>,
    /// `None` is [`Pattern::Any`].
    pub(super) response: Option<Box<Pattern>>,
    pub(super) next: Option<S>,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Impossible,
    Unspecified,
    Step(&'static str),
}

/// Ends the step with the outcome `name`, allowing any response that fits `response`.
/// The state stays as it is, unless [`then`](Outcome::then) follows.
#[inline]
#[track_caller]
pub fn respond<S>(name: &'static str, response: Pattern) -> Outcome<S> {
    let response = match response {
        // It owns nothing, and the call to drop it would cost as much as the step.
        Pattern::Any => {
            std::mem::forget(response);
            None
        }
        response => Some(Box::new(response)),
    };
    Outcome { response, ..Outcome::of(Ending::Step(name)) }
}

/// Changes the state, with the outcome `ok` and no claim about the response.
/// This is how an action, or a step of a protocol, ends.
#[inline]
#[track_caller]
pub fn update<S: Clone, T>(state: &S, change: impl FnOnce(&mut S) -> T) -> Outcome<S> {
    respond("ok", Pattern::Any).then(state, change)
}

impl<S> Outcome<S> {
    #[inline]
    #[track_caller]
    fn of(ending: Ending) -> Self {
        Outcome { ending, location: Location::caller(), response: None, next: None }
    }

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
    pub fn leading_to(self, state: S) -> Self {
        Outcome { next: Some(state), ..self }
    }

    /// This branch does not exist. [`require!`](crate::require) returns it.
    #[inline]
    #[track_caller]
    pub fn impossible() -> Self {
        Outcome::of(Ending::Impossible)
    }

    /// The contract says nothing of this call: exploration skips it, and a trace that needs it
    /// is inconclusive. [`assume!`](crate::assume) returns it.
    #[inline]
    #[track_caller]
    pub fn unspecified() -> Self {
        Outcome::of(Ending::Unspecified)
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
