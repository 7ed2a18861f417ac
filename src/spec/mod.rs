//! Contracts written in Rust: closures over a state type of your own.
//!
//! ```
//! use statewalk::prelude::*;
//!
//! let mut spec = Spec::new("Counter", 0);
//! spec.operation("Add", |amount: &u32, count: &u32| {
//!     respond("ok", pattern!({ "total": count + amount })).leading_to(count + amount)
//! })
//! .parameter("amount")
//! .over([1, 2]);
//! spec.bound(|count| *count <= 10);
//! spec.reachable("Seven", |count| *count == 7);
//! ```

mod data;
mod expression;
mod model;
mod outcome;
mod pack;
mod panics;
mod patterns;
mod rule;
mod scene;
mod token;

use std::any::Any;
use std::hash::Hash;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use outcome::{Outcome, respond, update};
pub use patterns::{
    ToPattern, absent, between, contains, like, list, matches, satisfies, unordered,
};
pub use rule::Rule;
pub use scene::{either, observe};
pub use token::IsToken;

use crate::model::{BadValue, Property, PropertyKind, Signature, TokenDeclaration};
use crate::pattern::Pattern;
use crate::value::{Json, Object, Text};
use rule::AnyRule;

#[doc(hidden)]
pub mod for_macros {
    pub use serde;

    pub use super::scene::{draw, pick, ranks, wants_patterns};
    pub use super::token::read_rank;
}

/// What a state or a request must be. Derive `Clone, PartialEq, Eq, Hash, Serialize, Deserialize`.
///
/// Two states are one if they are `==`. A `HashMap` has no `Hash`, so use a `BTreeMap`:
///
/// ```compile_fail
/// statewalk::Spec::new("Bank", std::collections::HashMap::<String, i64>::new());
/// ```
pub trait Data: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

type Condition<S> = Box<dyn Fn(&S) -> bool + Send + Sync>;
type View<S> = Box<dyn Fn(&S, &[&str]) -> Result<Pattern, BadValue> + Send + Sync>;

/// A contract over the state `S`. It is a [`Model`](crate::Model), so everything else takes it.
///
/// The fields of a struct are the state's variables; any other type is one variable, `state`.
/// Closures must give equal results for equal arguments.
pub struct Spec<S> {
    name: Text,
    initial: Vec<S>,
    /// Where to start in place of `initial`.
    start: Option<S>,
    rules: Vec<Box<dyn AnyRule<S>>>,
    /// Each property with its one condition or, for liveness, a trigger and a goal per instance.
    properties: Vec<(Property, Vec<Condition<S>>)>,
    bounds: Vec<Condition<S>>,
    terminals: Vec<Condition<S>>,
    views: Vec<(Text, View<S>)>,
    tokens: Vec<TokenDeclaration>,
    token_names: Vec<&'static str>,
    state_type: data::Type,
    /// Worked out on first use, and forgotten at each declaration.
    signature: OnceLock<Signature>,
}

impl<S: Data> Spec<S> {
    /// A contract that starts in `initial`, with nothing declared.
    pub fn new(name: &str, initial: S) -> Self {
        Self::with_initial_states(name, [initial])
    }

    /// A contract that may start in any of these states.
    pub fn with_initial_states(name: &str, states: impl IntoIterator<Item = S>) -> Self {
        panics::install_hook();
        Spec {
            name: name.into(),
            initial: distinct(states.into_iter().collect()),
            start: None,
            rules: Vec::new(),
            properties: Vec::new(),
            bounds: Vec::new(),
            terminals: Vec::new(),
            views: Vec::new(),
            tokens: Vec::new(),
            token_names: Vec::new(),
            state_type: data::Type::of::<S>(),
            signature: OnceLock::new(),
        }
    }

    /// Declares a call that a client makes. The fields of the request `R` are its parameters;
    /// `()` has none. Say which requests to try with [`Rule::over`] or [`Rule::inputs`].
    #[track_caller]
    pub fn operation<R: Data, F>(&mut self, name: &str, body: F) -> &mut Rule<S, R, F>
    where
        F: Fn(&R, &S) -> Outcome<S> + Send + Sync + 'static,
    {
        self.signature.take();
        let rule = self.rules.push_mut(Box::new(Rule::new(name, Location::caller().file(), body)));
        (rule.as_mut() as &mut dyn Any).downcast_mut().expect("it was just added")
    }

    /// Declares a step that the system takes by itself, unseen. It ends with [`update`].
    #[track_caller]
    pub fn action<R: Data, F>(&mut self, name: &str, body: F) -> &mut Rule<S, R, F>
    where
        F: Fn(&R, &S) -> Outcome<S> + Send + Sync + 'static,
    {
        self.operation(name, body).unseen()
    }

    /// Claims that `holds` is true in every reachable state.
    pub fn invariant(&mut self, name: &str, holds: impl Fn(&S) -> bool + Send + Sync + 'static) {
        self.claim(name, PropertyKind::Invariant, vec![Box::new(holds)]);
    }

    /// Claims that `holds` is true in some reachable state. Generated tests aim for it too.
    pub fn reachable(&mut self, name: &str, holds: impl Fn(&S) -> bool + Send + Sync + 'static) {
        self.claim(name, PropertyKind::Reachable, vec![Box::new(holds)]);
    }

    /// Claims that wherever `trigger` holds, `goal` holds then or later.
    pub fn liveness(
        &mut self,
        name: &str,
        trigger: impl Fn(&S) -> bool + Send + Sync + 'static,
        goal: impl Fn(&S) -> bool + Send + Sync + 'static,
    ) {
        let kind = PropertyKind::Liveness(vec![Object::default().into()]);
        self.claim(name, kind, vec![Box::new(trigger), Box::new(goal)]);
    }

    /// As [`liveness`](Self::liveness), for each of some arguments.
    ///
    /// # Panics
    /// If an argument holds a token.
    #[track_caller]
    pub fn liveness_for<A: Serialize + Send + Sync + 'static>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = A>,
        trigger: impl Fn(&A, &S) -> bool + Send + Sync + 'static,
        goal: impl Fn(&A, &S) -> bool + Send + Sync + 'static,
    ) {
        let (trigger, goal) = (Arc::new(trigger), Arc::new(goal));
        let (mut instances, mut conditions) = (Vec::new(), Vec::<Condition<S>>::new());
        for argument in arguments.into_iter().map(Arc::new) {
            instances.push(match data::plain(&argument) {
                object @ Json::Object(_) => object,
                value => Object::from_iter([(rule::LONE_PARAMETER, value)]).into(),
            });
            let (trigger, goal, same) = (trigger.clone(), goal.clone(), argument.clone());
            conditions.push(Box::new(move |state| trigger(&argument, state)));
            conditions.push(Box::new(move |state| goal(&same, state)));
        }
        self.claim(name, PropertyKind::Liveness(instances), conditions);
    }

    /// Stops exploration at states where `within` is false. Several bounds must all hold.
    pub fn bound(&mut self, within: impl Fn(&S) -> bool + Send + Sync + 'static) {
        self.bounds.push(Box::new(within));
    }

    /// Says in which states having no step is not a deadlock. Of several, any one is enough.
    pub fn terminal(&mut self, is_done: impl Fn(&S) -> bool + Send + Sync + 'static) {
        self.terminals.push(Box::new(is_done));
    }

    /// Names a value of the state, for `--view` and `--where`.
    pub fn view<T: Serialize>(&mut self, name: &str, of: impl Fn(&S) -> T + Send + Sync + 'static) {
        let view: View<S> = Box::new(move |state, tokens| data::to_pattern(&of(state), tokens));
        self.views.push((name.into(), view));
    }

    /// Declares a [`token!`](crate::token) type, with a well-formed value that is never issued.
    pub fn token<T: IsToken>(&mut self, never_issued: impl Into<Json>) {
        self.declare_token(T::NAME, never_issued.into(), false);
    }

    /// As [`token`](Self::token), where a value may be issued again once it has left the state.
    pub fn reusable_token<T: IsToken>(&mut self, never_issued: impl Into<Json>) {
        self.declare_token(T::NAME, never_issued.into(), true);
    }

    fn declare_token(&mut self, name: &'static str, never_issued: Json, is_reusable: bool) {
        self.signature.take();
        self.token_names.push(name);
        self.tokens.push(TokenDeclaration { name: name.into(), never_issued, is_reusable });
    }

    fn claim(&mut self, name: &str, kind: PropertyKind, conditions: Vec<Condition<S>>) {
        self.signature.take();
        self.properties.push((Property { name: name.into(), kind }, conditions));
    }
}

/// The first of each set of equal values, in order.
fn distinct<T: Eq + Hash>(mut values: Vec<T>) -> Vec<T> {
    let is_new = |(index, value): (usize, &T)| !values[..index].contains(value);
    if values.len() > 16 || !values.iter().enumerate().all(is_new) {
        let mut seen = foldhash::HashSet::default();
        let keep: Vec<bool> = values.iter().map(|value| seen.insert(value)).collect();
        let mut keep = keep.into_iter();
        values.retain(|_| keep.next() == Some(true));
    }
    values
}
