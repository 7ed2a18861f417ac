//! The [`Model`] trait, which gives a contract its meaning. Everything else is written against it.

mod edit;
mod fault;
mod interner;
mod labels;
pub mod packing;
mod renaming;
mod signature;

use std::hash::Hash;

pub use edit::Edit;
pub(crate) use edit::partitions;
pub use fault::{BadValue, DeadEnd, Fault, FaultKind, Place};
pub(crate) use interner::Interner;
pub use labels::Labels;
pub use renaming::Renaming;
pub use signature::{
    Fairness, Operation, OperationId, Parameter, Property, PropertyKind, Shape, Signature,
    TokenDeclaration, Variable,
};

use crate::pattern::Pattern;
use crate::value::{Json, Text, TokenType};

/// A system's contract: its states, and what each call may answer and change.
///
/// A model is deterministic: equal arguments give equal results, in the same order. Every state
/// that it hands out has its drawn tokens numbered 1, 2, ... by age.
pub trait Model: Sync {
    /// The values of all state variables.
    type State: Clone + Eq + Hash + Send + Sync + 'static;

    /// The names and declarations.
    fn signature(&self) -> &Signature;

    /// The initial states; at least one.
    fn initial(&self) -> Result<Vec<Self::State>, Fault>;

    /// Makes `state` the only initial state.
    fn start_from(&mut self, state: Self::State);

    /// The distinct calls of an operation or action to try in `state`, in domain order.
    fn calls(&self, state: &Self::State, operation: OperationId) -> Result<Vec<Call>, Fault>;

    /// Everything that `call` may do in `state`, in order. A fault ends only its own branch.
    ///
    /// `seen` is the real response, from which observed values are taken; matching it against a
    /// branch's pattern is the caller's job.
    fn step(&self, state: &Self::State, call: &Call, seen: Option<&Json>) -> Branches<Self::State>;

    /// Why each branch that [`step`](Self::step) leaves out does not exist. This is for messages.
    fn dead_ends(&self, _state: &Self::State, _call: &Call, _seen: Option<&Json>) -> Vec<DeadEnd> {
        Vec::new()
    }

    /// Whether [`step`](Self::step) also takes a request without tokens that is not in canonical
    /// form, and gives a fault for one that is invalid. The oracle then reads a request only once.
    fn steps_any_request(&self) -> bool {
        false
    }

    /// Whether `predicate` is true in `state`.
    fn test(&self, state: &Self::State, predicate: Predicate) -> Result<bool, Fault>;

    /// Checks a request against the operation's parameters, and gives it its one canonical form.
    ///
    /// Each value in a token's place is replaced by what `token` returns for it; nothing else
    /// knows where a request's tokens are. An object key of the form `Type#n` is passed as
    /// `{"$token": "Type#n"}`, and the result goes back through [`Json::to_key`].
    fn read_request(
        &self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Call, BadValue>;

    /// The state as an object of its variables.
    fn state_to_json(&self, state: &Self::State) -> Json;

    /// Each variable as a pattern, to match what a system reports of its own state. A model that
    /// knows its sets from its lists does better than the default, which takes arrays in order.
    fn state_patterns(&self, state: &Self::State) -> Vec<(Text, Pattern)> {
        let Json::Object(variables) = self.state_to_json(state) else { return Vec::new() };
        let token = |label: &str| self.signature().token_from_label(label);
        variables.into_iter().map(|(name, json)| (name, Pattern::exactly(&json, &token))).collect()
    }

    /// The inverse of [`state_to_json`](Self::state_to_json). Gaps in token numbers are closed.
    fn state_from_json(&self, json: &Json) -> Result<Self::State, BadValue>;

    /// The state in which every variable has its declared value: what a fixture is laid over.
    fn declared_state(&self) -> Result<Self::State, Fault> {
        self.initial()?.into_iter().next().ok_or_else(|| Fault::error("there is no initial state"))
    }

    /// Where `after` differs from `before`: whole variables, or single keys of those that are maps.
    fn edits(&self, before: &Self::State, after: &Self::State) -> Vec<Edit> {
        Edit::between(self.signature(), &self.state_to_json(before), &self.state_to_json(after))
    }

    /// The independent key that `call` is confined to. Calls with different keys commute, and
    /// neither can change what the other answers, so a history can be judged key by key.
    /// If any call of a history has no key, it is judged whole.
    fn partition(&self, _call: &Call) -> Option<Json> {
        None
    }

    /// As [`partition`](Self::partition), but promising only that an action commutes with the calls
    /// and actions of other keys. So it can hold where tokens keep a history from being split.
    /// If any call has a locality, every action must.
    fn locality(&self, _call: &Call) -> Option<Json> {
        None
    }

    /// Why `predicate` is false in `state`: the element that breaks it, and its parts' values,
    /// each as source text and a value.
    fn explain(&self, _state: &Self::State, _predicate: Predicate) -> Vec<(String, Json)> {
        Vec::new()
    }

    /// Compiles an expression over the state, as given to `--view` or `--where`.
    /// The error is a message for the user.
    fn expression(&self, source: &str) -> Result<Expression<'_, Self::State>, String>;

    /// How the explorer stores and expands states. The default suits any model; one that knows
    /// its states' structure can do much better.
    fn packing(&self) -> Box<dyn packing::Packing<Self::State> + '_> {
        Box::new(packing::PlainPacking::new(self))
    }
}

/// What [`Model::step`] returns.
pub type Branches<S> = Vec<Result<Branch<S>, Fault>>;

/// A compiled expression over a state.
pub type Expression<'m, S> = Box<dyn Fn(&S) -> Result<Json, Fault> + Sync + 'm>;

/// An operation or action with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call {
    /// The operation or action.
    pub operation: OperationId,
    /// An object of the arguments, in canonical form. A token is written by its rank in the
    /// state, as [`Signature::token_to_json`] does.
    pub request: Json,
}

/// One thing that a call may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch<S> {
    /// The outcome's name.
    pub outcome: Text,
    /// The source line that responded, in the operation's file; 0 if unknown.
    pub line: u32,
    /// The responses that fit. Its tokens have their ranks in the state before the step, and
    /// those drawn by the step follow them.
    pub response: Pattern,
    /// The state afterwards, or `None` if the step wrote nothing.
    pub next: Option<S>,
    /// What became of the tokens.
    pub renaming: Renaming,
    /// The JSON pointers that the step observed, with the values that it took for them.
    pub observed: Vec<(Text, Json)>,
}

/// A question about one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    /// Do all bounds hold? True if there are none.
    Bound,
    /// Is it fine to have no step? False if nothing is declared terminal.
    Terminal,
    /// The body of the invariant or `reachable` with this index in [`Signature::properties`].
    Property(usize),
    /// `P` in the liveness property `P leads_to Q`: the property's index, then its instance's.
    Trigger(usize, usize),
    /// `Q` in `P leads_to Q`.
    Goal(usize, usize),
}
