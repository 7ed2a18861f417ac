//! What one call does to one explanation: the only place where the oracle asks the model.

use smallvec::SmallVec;

use super::event::Request;
use super::ledger::{Known, Ledger, Values};
use super::rejection::{Doubt, Reason};
use crate::model::{BadValue, Branch, Call, Fault, FaultKind, Model, OperationId, Predicate};
use crate::pattern::{Pattern, TokenValues as _};
use crate::value::{Json, Text, Token, TokenType};

/// The most ways to read the tokens of one request.
const MAX_READINGS: usize = 4096;

/// Where one explanation has got to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct World<S> {
    pub state: S,
    pub ledger: Ledger,
}

/// What became of one branch of a call.
pub(super) enum Effect<'a, S> {
    /// The branch explains the response. A report of the state has no call and no outcome, and
    /// `next` is `None` if nothing was changed or learned.
    Fits { taken: Option<(&'a Call, &'a Text)>, next: Option<World<S>> },
    /// The response does not fit the branch's pattern.
    Misses(&'a Pattern, &'a Json),
    /// The branch does not count. A miss also comes as this, to a listener that asks why.
    Fails(Reason),
    /// The contract cannot say all that might follow. This makes the doubt for a step's index.
    Unsure(&'a dyn Fn(usize) -> Doubt),
}

/// Hears of each [`Effect`].
pub(super) struct Listener<'l, S> {
    pub asks_why: bool,
    pub hear: &'l mut dyn FnMut(Effect<S>),
}

impl<'l, S> Listener<'l, S> {
    pub fn new(hear: &'l mut dyn FnMut(Effect<S>)) -> Self {
        Listener { asks_why: false, hear }
    }
}

/// A model, and what all explanations of a trace share.
pub(super) struct Rules<'m, M> {
    pub model: &'m M,
    pub actions: Vec<OperationId>,
    invariants: Vec<usize>,
    values: Values,
}

impl<'m, M: Model> Rules<'m, M> {
    pub fn new(model: &'m M) -> Self {
        let signature = model.signature();
        let actions = signature.each_operation().filter(|(_, it)| it.is_action).map(|(id, _)| id);
        let invariants = signature.invariants().map(|(index, _)| index).collect();
        Rules { model, actions: actions.collect(), invariants, values: Values::default() }
    }

    /// The world of a state whose tokens no response has shown.
    pub fn world(&self, state: M::State) -> World<M::State> {
        let signature = self.model.signature();
        let ledger = match signature.tokens.is_empty() {
            true => Ledger::default(),
            false => Ledger::of_state(signature, &self.model.state_to_json(&state)),
        };
        World { state, ledger }
    }

    pub fn reveal(&self, world: &mut World<M::State>, tokens: &[(crate::value::Token, Json)]) {
        for (token, value) in tokens {
            world.ledger.show(self.model.signature(), &self.values, *token, value.clone());
        }
    }

    pub fn known<'a>(&'a self, ledger: &'a Ledger) -> Known<'a> {
        Known { signature: self.model.signature(), values: &self.values, ledger }
    }

    /// A world's state as people read it, with the values of its tokens.
    pub fn state_json(&self, world: &World<M::State>) -> Json {
        self.known(&world.ledger).fill(&self.model.state_to_json(&world.state))
    }

    /// A call as people read it, with the values of its tokens.
    pub fn describe(&self, world: &World<M::State>, call: &Call) -> String {
        let request = self.known(&world.ledger).fill(&call.request);
        self.model.signature().describe(&Call { operation: call.operation, request })
    }

    /// Why an explanation that reaches `state` does not count.
    pub fn flaw(&self, state: &M::State) -> Option<Reason> {
        self.invariants.iter().find_map(|&index| {
            let name = || self.model.signature().properties[index].name.clone();
            match self.model.test(state, Predicate::Property(index)) {
                Ok(holds) => (!holds).then(|| Reason::Invariant(name())),
                Err(fault) => Some(Reason::Fault(fault)),
            }
        })
    }

    /// Makes a request in `world`. With no response, every branch fits.
    pub fn apply(
        &self,
        world: &World<M::State>,
        request: &Request,
        seen: Option<&Json>,
        listener: &mut Listener<M::State>,
    ) {
        match request {
            Request::Plain(call) => self.call(world, &world.ledger, call, seen, listener),
            Request::Report(reported) => self.report(world, reported, listener),
            Request::WithTokens(operation, request, places) => {
                let readings = self.readings(&world.ledger, places);
                if readings.len() >= MAX_READINGS {
                    (listener.hear)(Effect::Unsure(&Doubt::TooManyReadings));
                }
                for (ledger, tokens) in readings {
                    match self.read_as(*operation, request, places, &tokens) {
                        Ok(call) => self.call(world, &ledger, &call, seen, listener),
                        Err(bad) => fail(Fault::error(bad.to_string()), listener),
                    }
                }
            }
        }
    }

    /// The keys whose actions can bear on a request in `world`; `None` if any action can.
    pub fn localities(&self, world: &World<M::State>, request: &Request) -> Option<Vec<Json>> {
        match request {
            Request::Plain(call) => Some(vec![self.model.locality(call)?]),
            Request::Report(_) => None,
            Request::WithTokens(operation, request, places) => {
                let readings = self.readings(&world.ledger, places).into_iter();
                let calls = readings.map(|(_, it)| self.read_as(*operation, request, places, &it));
                calls.map(|call| self.model.locality(&call.ok()?)).collect()
            }
        }
    }

    /// The call that a request is, if the values at `places` are these tokens.
    fn read_as(
        &self,
        operation: OperationId,
        request: &Json,
        places: &[(TokenType, Json)],
        tokens: &[Token],
    ) -> Result<Call, BadValue> {
        self.model.read_request(operation, request, &mut |of, value| {
            let place = places.iter().position(|it| it.0 == of && it.1 == *value);
            let token = tokens[place.expect("a request has the same places each time")];
            self.model.signature().token_to_json(token)
        })
    }

    /// The calls that actions may make in `world`.
    pub fn action_calls(&self, world: &World<M::State>) -> Vec<Result<Call, Fault>> {
        let mut all = Vec::new();
        for &action in &self.actions {
            match self.model.calls(&world.state, action) {
                Ok(calls) => all.extend(calls.into_iter().map(Ok)),
                Err(fault) => all.push(Err(fault)),
            }
        }
        all
    }

    /// Takes an action. Nothing is seen of one, so it raises no doubts: its `assume` is a guard.
    pub fn act(
        &self,
        world: &World<M::State>,
        call: &Call,
        hear: &mut dyn FnMut(Effect<M::State>),
    ) {
        let mut filter = |effect: Effect<M::State>| match effect {
            Effect::Unsure(_) | Effect::Fails(Reason::NoBranch) => {}
            Effect::Fails(Reason::Fault(fault)) if fault.kind == FaultKind::Assumption => {}
            effect => hear(effect),
        };
        self.call(world, &world.ledger, call, None, &mut Listener::new(&mut filter));
    }

    /// Each way to read a request's values as tokens, with what that reading teaches.
    fn readings(
        &self,
        ledger: &Ledger,
        places: &[(TokenType, Json)],
    ) -> SmallVec<(Ledger, SmallVec<Token, 2>), 1> {
        let signature = self.model.signature();
        let mut readings: SmallVec<(Ledger, SmallVec<_, _>), 1> =
            SmallVec::from([(ledger.clone(), SmallVec::new())]);
        for (of, value) in places {
            let mut guesses = Vec::new();
            let room = MAX_READINGS.saturating_sub(readings.len());
            for (ledger, tokens) in &mut readings {
                if let Some(token) = ledger.find(*of, value) {
                    tokens.push(token);
                    continue;
                }
                for (token, _) in ledger.tokens_of(*of).filter(|(_, value)| value.is_none()) {
                    if guesses.len() < room && self.known(ledger).refuse(token, value).is_none() {
                        let (mut ledger, mut tokens) = (ledger.clone(), tokens.clone());
                        ledger.show(signature, &self.values, token, value.clone());
                        tokens.push(token);
                        guesses.push((ledger, tokens));
                    }
                }
                ledger.exclude(*of, value);
                tokens.push(self.values.stale(signature, *of, value));
            }
            readings.extend(guesses);
        }
        readings
    }

    /// Runs a call in `world`, whose ledger has become `ledger` by the reading of the request.
    fn call(
        &self,
        world: &World<M::State>,
        ledger: &Ledger,
        call: &Call,
        seen: Option<&Json>,
        listener: &mut Listener<M::State>,
    ) {
        let branches = self.model.step(&world.state, call, seen);
        // What stands in for a hidden value may fail where the real one would not have.
        if seen.is_none()
            && self.model.signature().operation(call.operation).observes
            && (branches.is_empty() || branches.iter().any(Result::is_err))
        {
            (listener.hear)(Effect::Unsure(&Doubt::HiddenValue));
        }
        if listener.asks_why {
            for dead_end in self.model.dead_ends(&world.state, call, seen) {
                (listener.hear)(Effect::Fails(Reason::DeadEnd(dead_end)));
            }
        }
        if branches.is_empty() {
            (listener.hear)(Effect::Fails(Reason::NoBranch));
        }
        for branch in branches {
            match branch {
                Ok(branch) => self.branch(world, ledger, call, branch, seen, listener),
                Err(fault) => fail(fault, listener),
            }
        }
    }

    fn branch(
        &self,
        world: &World<M::State>,
        ledger: &Ledger,
        call: &Call,
        branch: Branch<M::State>,
        seen: Option<&Json>,
        listener: &mut Listener<M::State>,
    ) {
        let Branch { outcome, line, response, mut next, renaming, observed } = branch;
        let signature = self.model.signature();
        let mut ways = SmallVec::from([Vec::new()]);
        if let Some(seen) = seen {
            let known = self.known(ledger);
            let fit = response.fit(seen, &known);
            if !fit.is_complete {
                (listener.hear)(Effect::Unsure(&Doubt::TooManyReadings));
            }
            ways = fit.ways;
            if ways.is_empty() {
                (listener.hear)(Effect::Misses(&response, seen));
                if let Some(mismatch) =
                    listener.asks_why.then(|| response.mismatch(seen, &known)).flatten()
                {
                    let file = signature.operation(call.operation).file.clone();
                    (listener.hear)(Effect::Fails(Reason::Mismatch {
                        outcome,
                        file,
                        line,
                        mismatch,
                    }));
                }
                return;
            }
        } else if !observed.is_empty() {
            (listener.hear)(Effect::Unsure(&Doubt::HiddenValue));
        }
        if let Some(flaw) = next.as_ref().and_then(|next| self.flaw(next)) {
            return match flaw {
                Reason::Fault(fault) => fail(fault, listener),
                flaw => (listener.hear)(Effect::Fails(flaw)),
            };
        }
        let last = ways.len() - 1;
        for (index, shown) in ways.into_iter().enumerate() {
            let mut ledger = ledger.clone();
            for (token, value) in shown {
                ledger.show(signature, &self.values, token, value);
            }
            ledger.rename(signature, &renaming);
            let state = if index == last { next.take() } else { next.clone() };
            let state = state.or_else(|| (ledger != world.ledger).then(|| world.state.clone()));
            let next = state.map(|state| World { state, ledger });
            (listener.hear)(Effect::Fits { taken: Some((call, &outcome)), next });
        }
    }

    /// Matches the variables that the system reported against those of `world`.
    fn report(&self, world: &World<M::State>, reported: &Json, listener: &mut Listener<M::State>) {
        let mut variables = self.model.state_patterns(&world.state);
        variables.retain(|(name, _)| reported.get(name).is_some());
        // In a list, so that a variable named `status` is not taken for a response's.
        let pattern = Pattern::List(vec![Pattern::Record(variables)]);
        let (seen, known) = (Json::Array(vec![reported.clone()]), self.known(&world.ledger));
        let fit = pattern.fit(&seen, &known);
        if !fit.is_complete {
            (listener.hear)(Effect::Unsure(&Doubt::TooManyReadings));
        }
        if fit.ways.is_empty()
            && listener.asks_why
            && let Some(mut mismatch) = pattern.mismatch(&seen, &known)
        {
            mismatch.path.replace_range(.."/0".len(), "");
            (listener.hear)(Effect::Fails(Reason::State(mismatch)));
        }
        for shown in fit.ways {
            let mut next = (!shown.is_empty()).then(|| world.clone());
            for (token, value) in shown {
                let ledger = &mut next.as_mut().expect("it shows a token").ledger;
                ledger.show(self.model.signature(), &self.values, token, value);
            }
            (listener.hear)(Effect::Fits { taken: None, next });
        }
    }
}

fn fail<S>(fault: Fault, listener: &mut Listener<S>) {
    match fault.kind {
        FaultKind::Assumption => {
            (listener.hear)(Effect::Unsure(&|index| Doubt::Assumption(index, fault.clone())));
        }
        FaultKind::Limit => (listener.hear)(Effect::Unsure(&|_| Doubt::Limit(fault.clone()))),
        FaultKind::Assertion | FaultKind::Error => {}
    }
    (listener.hear)(Effect::Fails(Reason::Fault(fault)));
}
