//! Operations, actions and the clock.

use std::time::Duration;

use super::seed::changed;
use super::{Change, Harness};
use crate::fixture::{self, Refusal, Slot};
use crate::model::{BadValue, Branch, Call, Fault, FaultKind, Model};
use crate::pattern::Pattern;
use crate::value::{Json, Object, Text, Token, TokenType};

/// The operation that moves a contract's time, by its one parameter's number of seconds.
const ADVANCE_TIME: &str = "AdvanceTime";

/// The most actions that [`Harness::settle`] runs.
const MAX_ACTIONS: usize = 10_000;

/// The branches of a call, and whether an assumption ruled any out.
type Choices<S> = (Vec<Branch<S>>, bool);

/// What a call or an action did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The operation or action.
    pub operation: Text,
    /// The outcome's name.
    pub outcome: Text,
    /// A response that fits. A token is `{"$token": "TodoId#1"}`, ready for a later request.
    pub response: Json,
    /// The responses that fit. Its tokens carry the harness's numbers, not ranks.
    pub pattern: Pattern,
    /// What changed.
    pub changes: Vec<Change>,
    /// The values that the step observed, by JSON pointer. The pattern need not mention them.
    observed: Vec<(Text, Json)>,
}

impl Answer {
    /// A response that fits, with each token as `show` writes it.
    pub(crate) fn response_with(&self, mut show: impl FnMut(Token) -> Json) -> Json {
        let mut response = self.pattern.example(&mut show);
        self.observed.iter().for_each(|(pointer, value)| response.put(pointer, value.clone()));
        response
    }
}

/// Why a call did not happen. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The contract has no operation of this name.
    #[error("the contract has no operation `{0}`")]
    UnknownOperation(Text),
    /// The request does not fit the parameters.
    #[error("bad request: {0}")]
    Request(#[from] BadValue),
    /// No branch of this call exists in this state, or none with the outcome asked for.
    #[error("{0} cannot happen in this state")]
    Impossible(String),
    /// An assumption does not hold, so the contract says nothing of this call.
    #[error("the contract says nothing of {0} in this state")]
    Unspecified(String),
    /// The step would break an invariant, or the contract failed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Actions went on changing the state. Those that ran stay done.
    #[error("the actions have not settled after {MAX_ACTIONS} steps")]
    Unsettled,
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        CallError::Refused(fault.into())
    }
}

impl<M: Model> Harness<'_, M> {
    /// Runs an operation. Any value in a token's place that is not the label of a token in the
    /// state is a stale token.
    pub fn call(&mut self, operation: &str, request: Json) -> Result<Answer, CallError> {
        let call = self.read_call(operation, &request)?;
        self.run(&call, None)
    }

    /// As [`call`](Self::call), taking a branch that has this outcome.
    pub fn call_with_outcome(
        &mut self,
        operation: &str,
        request: Json,
        outcome: &str,
    ) -> Result<Answer, CallError> {
        let call = self.read_call(operation, &request)?;
        self.run(&call, Some(outcome))
    }

    /// Runs one action that changes the state, if there is one.
    pub fn run_action(&mut self) -> Result<Option<Answer>, CallError> {
        let mut calls = Vec::new();
        for (id, _) in self.model.signature().each_operation().filter(|(_, it)| it.is_action) {
            calls.extend(self.model.calls(&self.state, id)?);
        }
        if let Some(random) = &mut self.random {
            random.shuffle(&mut calls);
        }
        for call in calls {
            let (mut branches, _) = self.branches(&call)?;
            branches.retain(|it| it.next.as_ref().is_some_and(|next| *next != self.state));
            if let Some(branch) = self.pick(branches) {
                return self.take(&call, branch).map(Some);
            }
        }
        Ok(None)
    }

    /// Runs pending actions until none changes the state, or for 10,000 steps.
    pub fn settle(&mut self) -> Result<Vec<Answer>, CallError> {
        let mut answers = Vec::new();
        while let Some(answer) = self.run_action()? {
            if answers.len() == MAX_ACTIONS {
                return Err(CallError::Unsettled);
            }
            answers.push(answer);
        }
        Ok(answers)
    }

    /// Moves the clock without sleeping. If the contract has `AdvanceTime`, that is called with
    /// the whole seconds that the clock passes. Then values past their lifetimes turn stale.
    pub fn advance(&mut self, by: Duration) -> Result<Vec<Change>, CallError> {
        let too_far = || CallError::Impossible(format!("a wait of {by:?}"));
        let until = self.now.checked_add(by).ok_or_else(too_far)?;
        let [from, to] = [self.now, until].map(|time| super::ledger::since_epoch(time).as_secs());
        let signature = self.model.signature();
        let clock = signature.find_operation(ADVANCE_TIME).map(|id| signature.operation(id));
        let Some(clock) = clock.filter(|clock| !clock.is_action && to > from) else {
            self.now = until;
            return Ok(self.commit(Vec::new(), "clock"));
        };
        let parameter = clock.parameters.first().map_or("seconds", |parameter| &parameter.name);
        let request = Object::from_iter([(parameter, Json::from(to - from))]).into();
        let call = self.read_call(ADVANCE_TIME, &request)?;
        let branch = self.choose(&call, None)?;
        Ok(self.take_at(until, &call, branch)?.changes)
    }

    /// As [`call`](Self::call), with `known` saying which token a value stands for.
    #[cfg(feature = "http")]
    pub(crate) fn call_with_tokens(
        &mut self,
        operation: &str,
        request: &Json,
        known: &dyn Fn(TokenType, &Json) -> Option<Token>,
    ) -> Result<Answer, CallError> {
        let call = self.read_call_with(operation, request, known)?;
        self.run(&call, None)
    }

    /// The tokens in the state.
    #[cfg(feature = "http")]
    pub(crate) fn tokens(&self) -> &[Token] {
        &self.numbers.live
    }

    fn read_call(&mut self, operation: &str, request: &Json) -> Result<Call, CallError> {
        let signature = self.model.signature();
        let by_label = |_, value: &Json| signature.token_from_label(value.token_label()?);
        self.read_call_with(operation, request, &by_label)
    }

    fn read_call_with(
        &mut self,
        operation: &str,
        request: &Json,
        known: &dyn Fn(TokenType, &Json) -> Option<Token>,
    ) -> Result<Call, CallError> {
        let signature = self.model.signature();
        let id =
            signature.find_operation(operation).filter(|id| !signature.operation(*id).is_action);
        let id = id.ok_or_else(|| CallError::UnknownOperation(operation.into()))?;
        let mut token = |of: TokenType, value: &Json| {
            let known = known(of, value).filter(|token| token.of == of).and_then(|token| {
                if token.is_stale() { Some(token) } else { self.numbers.rank(token) }
            });
            signature.token_to_json(known.unwrap_or_else(|| {
                let is_literal = *value == signature.token(of).never_issued;
                Token { of, rank: if is_literal { 0 } else { self.numbers.stale_rank(value) } }
            }))
        };
        Ok(self.model.read_request(id, request, &mut token)?)
    }

    fn branches(&self, call: &Call) -> Result<Choices<M::State>, Fault> {
        let (mut branches, mut is_assumed) = (Vec::new(), false);
        for branch in self.model.step(&self.state, call, None) {
            match branch {
                Ok(branch) => branches.push(branch),
                Err(fault) if fault.kind == FaultKind::Assumption => is_assumed = true,
                Err(fault) => return Err(fault),
            }
        }
        Ok((branches, is_assumed))
    }

    fn pick<T>(&mut self, options: Vec<T>) -> Option<T> {
        let random = self.random.as_mut().filter(|_| options.len() > 1);
        let index = random.map_or(0, |random| random.u64(..options.len() as u64));
        options.into_iter().nth(index as usize)
    }

    fn choose(
        &mut self,
        call: &Call,
        outcome: Option<&str>,
    ) -> Result<Branch<M::State>, CallError> {
        let (mut branches, is_assumed) = self.branches(call)?;
        let is_unspecified = is_assumed && branches.is_empty();
        branches.retain(|branch| outcome.is_none_or(|outcome| branch.outcome == outcome));
        self.pick(branches).ok_or_else(|| {
            let signature = self.model.signature();
            let request = self.numbers.numbered(signature, call.request.clone());
            let call = signature.describe(&Call { request, ..*call });
            match outcome {
                _ if is_unspecified => CallError::Unspecified(call),
                Some(outcome) => {
                    CallError::Impossible(format!("the outcome `{outcome}` of {call}"))
                }
                None => CallError::Impossible(call),
            }
        })
    }

    fn run(&mut self, call: &Call, outcome: Option<&str>) -> Result<Answer, CallError> {
        let branch = self.choose(call, outcome)?;
        // The clock keeps up with the contract's time, however that is moved.
        let operation = self.model.signature().operation(call.operation);
        let moves_time = operation.name == ADVANCE_TIME && branch.next.is_some();
        let seconds = operation.parameters.first().filter(|_| moves_time);
        let seconds =
            seconds.and_then(|it| u64::try_from(call.request.get(&it.name)?.as_int()?).ok());
        let until = seconds.and_then(|seconds| self.now.checked_add(Duration::from_secs(seconds)));
        self.take_at(until.unwrap_or(self.now), call, branch)
    }

    fn take(&mut self, call: &Call, branch: Branch<M::State>) -> Result<Answer, CallError> {
        self.take_at(self.now, call, branch)
    }

    fn take_at(
        &mut self,
        time: std::time::SystemTime,
        call: &Call,
        branch: Branch<M::State>,
    ) -> Result<Answer, CallError> {
        let signature = self.model.signature();
        branch.next.iter().try_for_each(|next| fixture::check_invariants(self.model, next))?;
        self.now = time;
        let pattern =
            branch.response.map_tokens(&mut |token| match self.numbers.stale_value(token) {
                Some(value) => Pattern::Is(value.clone()),
                None => Pattern::Token(self.numbers.number(token)),
            });
        let is_renumbered =
            branch.renaming.dropped.iter().any(|it| !branch.renaming.drawn.contains(it));
        self.numbers.follow(&branch.renaming);
        let before = branch.next.map(|next| std::mem::replace(&mut self.state, next));
        let changes = match before {
            None => Vec::new(),
            // The model's edits would be in terms of ranks that have shifted.
            Some(_) if is_renumbered => self.differences(&[]),
            Some(before) => {
                let edits = self.model.edits(&before, &self.state).into_iter().map(|edit| {
                    let path = signature.variables[edit.variable].name.clone();
                    let partition =
                        edit.partition.map(|it| self.numbers.numbered_key(signature, it));
                    let value = edit.value.map(|value| self.numbers.numbered(signature, value));
                    (edit.variable, changed(Slot { path, partition }, value.as_ref(), None, None))
                });
                edits.collect()
            }
        };
        let operation = signature.operation(call.operation).name.clone();
        let (changes, response) = (self.commit(changes, &operation), Json::Null);
        let Branch { outcome, observed, .. } = branch;
        let answer = Answer { operation, outcome, response, pattern, changes, observed };
        Ok(Answer { response: answer.response_with(|it| signature.token_to_json(it)), ..answer })
    }
}
