//! A model's steps as small integers: read from the graph where it has them, and asked of the
//! model where a scenario strays outside it.

mod calls;
mod overlay;
mod steps;

use foldhash::HashMap;

use super::{Mark, id};
use crate::graph::{LabelId, Path, StateGraph, StateId, Topology};
use crate::limits::Limits;
use crate::model::{Call, Model, Operation, OperationId, Predicate, Renaming, Signature};
use crate::oracle::{Fact, Rejection};
use crate::pattern::Pattern;
use crate::trace::{Scenario, Step};
use crate::value::{Json, Text, Token, pointer_part};
use overlay::{Numbered, Overlay};

id! {
    /// A state: one of the graph's, by the same number, or one outside it.
    Spot
}
id! {
    /// An operation or action with its arguments.
    CallId
}
id! {
    /// An [`Answer`]. The graph's labels come first, by the same number.
    AnswerId
}
id! {
    /// One outcome of one operation or action.
    OutcomeId
}

impl Spot {
    /// Some state outside the graph, which was not worth a number.
    pub const OUTSIDE: Spot = Spot(u32::MAX);
}

impl From<StateId> for Spot {
    fn from(id: StateId) -> Spot {
        Spot(id.0)
    }
}

impl From<Spot> for StateId {
    fn from(spot: Spot) -> StateId {
        StateId(spot.0)
    }
}

impl From<LabelId> for AnswerId {
    fn from(id: LabelId) -> AnswerId {
        AnswerId(id.0)
    }
}

/// A call with one thing that it may answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Answer {
    pub call: CallId,
    pub outcome: OutcomeId,
    pub response: Pattern,
    pub renaming: Renaming,
    /// The drawn tokens that the response holds, each with its JSON pointer.
    pub shown: Vec<(Token, Text)>,
}

/// One branch of a call in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Way {
    pub answer: AnswerId,
    pub to: Spot,
    edge: u32,
}

impl Way {
    pub fn new(answer: AnswerId, to: Spot, edge: Option<u32>) -> Way {
        Way { answer, to, edge: edge.unwrap_or(u32::MAX) }
    }

    /// The index of its transition, if the graph has it.
    pub fn edge(self) -> Option<u32> {
        (self.edge != u32::MAX).then_some(self.edge)
    }
}

pub(crate) struct Atlas<'g> {
    pub signature: &'g Signature,
    pub graph: &'g Topology,
    /// The initial state's tokens that a scenario may name by rank, as a set-up has shown them.
    pub given: Vec<crate::value::Token>,
    model: Box<dyn Numbered + 'g>,
    calls: calls::Calls,
    answers: Vec<Answer>,
    /// The call of each of the graph's labels, packed tight for scanning a state's transitions.
    label_calls: Vec<CallId>,
    /// The answers that are not the graph's labels.
    other_answers: HashMap<Answer, AnswerId>,
    outcomes: Vec<(OperationId, Text)>,
    outcome_ids: HashMap<(OperationId, Text), OutcomeId>,
    graph_call_count: usize,
    has_actions: bool,
    has_branches: bool,
    memo: steps::Memo,
}

impl<'g> Atlas<'g> {
    pub fn new<M: Model>(model: &'g M, graph: &'g StateGraph<'g, M::State>) -> Self {
        Atlas::chart(model.signature(), graph, Box::new(Overlay::new(model, graph)))
    }

    fn chart(signature: &'g Signature, graph: &'g Topology, model: Box<dyn Numbered + 'g>) -> Self {
        let mut atlas = Atlas {
            signature,
            graph,
            given: Vec::new(),
            model,
            calls: Default::default(),
            answers: Vec::new(),
            label_calls: Vec::new(),
            other_answers: HashMap::default(),
            outcomes: Vec::new(),
            outcome_ids: HashMap::default(),
            graph_call_count: 0,
            has_actions: signature.operations.iter().any(|operation| operation.is_action),
            has_branches: false,
            memo: Default::default(),
        };
        for (id, operation) in signature.each_operation() {
            operation.outcomes.iter().for_each(|name| _ = atlas.outcome(id, name));
        }
        for label in graph.labels() {
            let call = atlas.intern(label.call.clone());
            let answer =
                atlas.answer(call, &label.outcome, label.response.clone(), label.renaming.clone());
            atlas.answers.push(answer);
            atlas.label_calls.push(call);
        }
        atlas.graph_call_count = atlas.calls.len();
        atlas.survey();
        atlas
    }

    fn answer(
        &mut self,
        call: CallId,
        outcome: &Text,
        response: Pattern,
        renaming: Renaming,
    ) -> Answer {
        let mut shown =
            if self.signature.tokens.is_empty() { vec![] } else { response.shown_tokens() };
        shown.retain(|(token, _)| !token.is_stale());
        let outcome = self.outcome(self.call(call).operation, outcome);
        Answer { call, outcome, response, renaming, shown }
    }

    pub fn outcome(&mut self, operation: OperationId, name: &Text) -> OutcomeId {
        *self.outcome_ids.entry((operation, name.clone())).or_insert_with_key(|outcome| {
            self.outcomes.push(outcome.clone());
            OutcomeId(self.outcomes.len() as u32 - 1)
        })
    }

    pub fn find_outcome(&self, operation: OperationId, name: &str) -> Option<OutcomeId> {
        self.outcome_ids.get(&(operation, name.into())).copied()
    }

    /// Finds the calls that branch, and the responses that hold observed values.
    fn survey(&mut self) {
        // For each call, one more than the last state seen to make it.
        let mut last_made = vec![0; self.graph_call_count];
        let mut is_seen = vec![false; self.answers.len()];
        let mut observes = vec![None; self.outcomes.len()];
        let graph = self.graph;
        for from in self.states() {
            let labels = graph.edges(from.into()).iter().map(|edge| (edge.label, false));
            for (label, is_cut) in
                labels.chain(graph.cuts(from.into()).iter().map(|&cut| (cut, true)))
            {
                let id = AnswerId::from(label);
                let call = self.label_calls[id];
                if std::mem::replace(&mut last_made[call], from.0 + 1) == from.0 + 1 {
                    self.has_branches = true;
                    self.memo.partly_cut.extend(is_cut.then_some((from, call)));
                }
                if std::mem::replace(&mut is_seen[id], true) {
                    continue;
                }
                // Labels do not say what was observed. The model is asked only where an outcome's first did.
                let outcome = self.answers[id].outcome;
                if observes[outcome] != Some(false) {
                    let branches = self.model.step(from, self.calls.get(call), false).0;
                    let response = &mut self.answers[id].response;
                    let branch = branches.into_iter().find(|branch| branch.response == *response);
                    let observed = branch.map_or_default(|branch| branch.observed);
                    observes[outcome].get_or_insert(!observed.is_empty());
                    loosen(response, &observed);
                }
            }
        }
    }

    pub fn state_count(&self) -> usize {
        self.graph.state_count()
    }

    pub fn edge_count(&self) -> usize {
        self.graph.transition_count()
    }

    pub fn states(&self) -> impl Iterator<Item = Spot> + use<> {
        (0..self.state_count() as u32).map(Spot)
    }

    pub fn initial(&self) -> impl Iterator<Item = Spot> + use<'g> {
        self.graph.initial().map(Spot::from)
    }

    /// The depth of the deepest state.
    pub fn depth(&self) -> usize {
        self.states().last().map_or(0, |last| self.graph.depth(last.into()) as usize)
    }

    /// How many transitions start at `depth` or deeper.
    pub fn edges_from_depth(&self, depth: usize) -> usize {
        let deep =
            self.states().map(StateId::from).filter(|&id| self.graph.depth(id) as usize >= depth);
        deep.map(|id| self.graph.edges(id).len()).sum()
    }

    pub fn is_inside(&self, spot: Spot) -> bool {
        (spot.0 as usize) < self.state_count()
    }

    pub fn is_bounded(&self, spot: Spot) -> bool {
        self.is_inside(spot) || self.test(spot, Predicate::Bound)
    }

    /// Whether the calls made decide the state.
    pub fn is_deterministic(&self) -> bool {
        !self.has_actions && !self.has_branches && self.initial().count() == 1
    }

    /// Whether a belief is never more than a state.
    pub fn is_plain(&self) -> bool {
        self.is_deterministic() && self.signature.tokens.is_empty()
    }

    pub fn has_actions(&self) -> bool {
        self.has_actions
    }

    /// The calls that the graph makes are those with ids below this.
    pub fn graph_call_count(&self) -> usize {
        self.graph_call_count
    }

    pub fn answers(&self) -> &[Answer] {
        &self.answers
    }

    pub fn outcomes(&self) -> &[(OperationId, Text)] {
        &self.outcomes
    }

    pub fn call(&self, id: CallId) -> &Call {
        self.calls.get(id)
    }

    pub fn operation(&self, call: CallId) -> &'g Operation {
        self.signature.operation(self.call(call).operation)
    }

    pub fn is_action(&self, call: CallId) -> bool {
        self.has_actions && self.operation(call).is_action
    }

    pub fn partition(&self, call: CallId) -> Option<Json> {
        self.model.partition(self.call(call))
    }

    pub fn test(&self, spot: Spot, predicate: Predicate) -> bool {
        self.model.test(spot, predicate)
    }

    /// The state as an object of its variables.
    pub fn value(&self, spot: Spot) -> Json {
        self.model.value(spot)
    }

    /// `Deposit(accountId: "alice", amount: 10) ok`.
    pub fn describe(&self, answer: AnswerId) -> String {
        let Answer { call, outcome, .. } = self.answers[answer];
        format!("{} {}", self.signature.describe(self.call(call)), self.outcomes[outcome].1)
    }

    /// A path's calls and actions, as a scenario writes them.
    pub fn steps(&self, path: &Path) -> Vec<Step> {
        let steps = self.model.witness(path).steps.into_iter().map(|step| Step {
            operation: self.signature.operation(step.call.operation).name.clone(),
            request: step.call.request,
            bind: step.bind,
            ..Step::default()
        });
        steps.collect()
    }

    /// Has the oracle judge a trace, and gives what every explanation of it covers.
    pub fn judge(
        &mut self,
        trace: &Scenario,
        limits: &Limits,
        tokens: &[(Token, Json)],
    ) -> (Vec<Mark>, Result<bool, Rejection>) {
        let (facts, result) = self.model.judge(trace, limits, tokens);
        let marks = facts.into_iter().filter_map(|fact| match fact {
            Fact::State(spot) => self.is_inside(spot).then_some(Mark::State(spot)),
            Fact::Outcome(operation, name) => Some(Mark::Outcome(self.outcome(operation, &name))),
            Fact::Transition { from, call, outcome, to } => {
                let (outcome, call) = (self.outcome(call.operation, &outcome), self.intern(call));
                let mut ways = self.charted(from, call);
                let way =
                    ways.find(|way| way.to == to && self.answers[way.answer].outcome == outcome);
                way?.edge().map(Mark::Edge)
            }
        });
        (marks.collect(), result)
    }

    /// Calls `visit` with all that a branch covers.
    pub fn each_mark(&self, way: Way, mut visit: impl FnMut(Mark)) {
        visit(Mark::Outcome(self.answers[way.answer].outcome));
        way.edge().into_iter().for_each(|edge| visit(Mark::Edge(edge)));
        if self.is_inside(way.to) {
            visit(Mark::State(way.to));
        }
    }
}

/// Makes `pattern` take any value of the right type where the system chooses one.
fn loosen(pattern: &mut Pattern, observed: &[(Text, Json)]) {
    for (pointer, value) in observed {
        let found = pointer.split('/').skip(1).try_fold(&mut *pattern, |within, part| {
            if let Some(opened) = within.opened() {
                *within = opened;
            }
            match within {
                Pattern::Record(fields) => {
                    fields.iter_mut().find(|(name, _)| pointer_part(name) == part).map(|(_, it)| it)
                }
                Pattern::List(items) => items.get_mut(part.parse::<usize>().ok()?),
                _ => None,
            }
        });
        if let Some(exact @ Pattern::Is(_)) = found {
            *exact = Pattern::Like(value.clone());
        }
    }
}
