//! The one part of coverage and generation that knows the model's state type.

use foldhash::HashMap;

use super::Spot;
use crate::check::Witness;
use crate::graph::{Path, StateGraph, StateId};
use crate::limits::Limits;
use crate::model::{BadValue, Branch, Call, Model, OperationId, Predicate};
use crate::oracle::{self, Covered, Fact, Rejection};
use crate::trace::Scenario;
use crate::value::{Json, Token, TokenType};

/// A model whose states are numbers: the graph's, and after them any others that have been met.
pub(super) trait Numbered: Send + Sync {
    /// The branches of a call, each with its target in `next`; and whether some branch ended in a
    /// fault. Targets outside the graph get a number only if `keep` is set.
    fn step(&mut self, from: Spot, call: &Call, keep: bool) -> (Vec<Branch<Spot>>, bool);
    fn calls(&self, spot: Spot, operation: OperationId) -> Vec<Call>;
    fn test(&self, spot: Spot, predicate: Predicate) -> bool;
    fn value(&self, spot: Spot) -> Json;
    fn partition(&self, call: &Call) -> Option<Json>;
    fn witness(&self, path: &Path) -> Witness;
    /// What [`oracle::covered`] finds, with [`Spot::OUTSIDE`] for states that the graph lacks.
    fn judge(
        &self,
        trace: &Scenario,
        limits: &Limits,
        tokens: &[(Token, Json)],
    ) -> (Vec<Fact<Spot>>, Result<bool, Rejection>);
    fn read_request(
        &self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Call, BadValue>;
}

pub(super) struct Overlay<'g, M: Model> {
    model: &'g M,
    graph: &'g StateGraph<'g, M::State>,
    outside: Vec<M::State>,
    spots: HashMap<M::State, Spot>,
}

impl<'g, M: Model> Overlay<'g, M> {
    pub fn new(model: &'g M, graph: &'g StateGraph<'g, M::State>) -> Self {
        Overlay { model, graph, outside: Vec::new(), spots: HashMap::default() }
    }

    fn state(&self, spot: Spot) -> M::State {
        match (spot.0 as usize).checked_sub(self.graph.state_count()) {
            Some(index) => self.outside[index].clone(),
            None => self.graph.state(StateId::from(spot)),
        }
    }

    fn spot(&mut self, state: M::State, keep: bool) -> Spot {
        match self.graph.find(&state) {
            Some(id) => id.into(),
            None if !keep => Spot::OUTSIDE,
            None => *self.spots.entry(state).or_insert_with_key(|state| {
                self.outside.push(state.clone());
                Spot((self.graph.state_count() + self.outside.len() - 1) as u32)
            }),
        }
    }
}

impl<M: Model> Numbered for Overlay<'_, M> {
    fn step(&mut self, from: Spot, call: &Call, keep: bool) -> (Vec<Branch<Spot>>, bool) {
        let branches = self.model.step(&self.state(from), call, None);
        let has_fault = branches.iter().any(Result::is_err);
        let numbered = branches.into_iter().flatten().map(|branch| {
            let Branch { outcome, line, response, next, renaming, observed } = branch;
            let next = Some(next.map_or(from, |state| self.spot(state, keep)));
            Branch { outcome, line, response, next, renaming, observed }
        });
        (numbered.collect(), has_fault)
    }

    fn calls(&self, spot: Spot, operation: OperationId) -> Vec<Call> {
        self.model.calls(&self.state(spot), operation).unwrap_or_default()
    }

    fn test(&self, spot: Spot, predicate: Predicate) -> bool {
        self.model.test(&self.state(spot), predicate) == Ok(true)
    }

    fn value(&self, spot: Spot) -> Json {
        self.model.state_to_json(&self.state(spot))
    }

    fn judge(
        &self,
        trace: &Scenario,
        limits: &Limits,
        tokens: &[(Token, Json)],
    ) -> (Vec<Fact<Spot>>, Result<bool, Rejection>) {
        let spot = |state| self.graph.find(&state).map_or(Spot::OUTSIDE, Spot::from);
        let Covered { facts, is_exact, result } =
            oracle::covered_knowing(self.model, trace, limits, tokens);
        let facts = facts.into_iter().map(|fact| match fact {
            Fact::State(state) => Fact::State(spot(state)),
            Fact::Outcome(operation, name) => Fact::Outcome(operation, name),
            Fact::Transition { from, call, outcome, to } => {
                Fact::Transition { from: spot(from), call, outcome, to: spot(to) }
            }
        });
        (facts.collect(), result.map(|()| is_exact))
    }

    fn witness(&self, path: &Path) -> Witness {
        Witness::of_path(self.model, self.graph, path)
    }

    fn partition(&self, call: &Call) -> Option<Json> {
        self.model.partition(call)
    }

    fn read_request(
        &self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Call, BadValue> {
        self.model.read_request(operation, request, token)
    }
}
