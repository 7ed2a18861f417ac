//! The contract as a fake of its HTTP service.

mod server;
mod tokens;

pub use server::ServerOptions;
use tokens::Issued;

use super::{CallError, Harness};
use crate::fixture::{Fixture, Leniency, Refusal};
use crate::json;
use crate::model::Model;
use crate::pattern::Pattern;
use crate::target::{HttpRequest, HttpResponse, Routed, Router};
use crate::trace::Step;
use crate::value::{Json, Text, TokenType};

/// Past this many namespaces, the oldest but the first is forgotten.
const MAX_NAMESPACES: usize = 1024;

/// A stateful fake of an HTTP service, made of its contract and its target read backwards.
///
/// Each `{run}` namespace has a state of its own. The trace and the fixture are the first one's.
pub struct Fake<'m, M: Model> {
    model: &'m M,
    router: Router<'m>,
    fixture: Option<(Fixture, Leniency)>,
    seed: u64,
    worlds: Vec<World<'m, M>>,
    /// The world that was called last, which requests without a namespace go to.
    latest: usize,
}

/// One namespace.
struct World<'m, M: Model> {
    /// Empty until a request names one.
    run: Text,
    harness: Harness<'m, M>,
    issued: Issued,
    /// Whether an action might change the state.
    may_act: bool,
    /// Calls and actions draw from streams of their own, so that what the actions do does not
    /// depend on how often a client polls.
    call_seeds: fastrand::Rng,
    actions_taken: u64,
}

impl<'m, M: Model> Fake<'m, M> {
    /// A fake in the fixture's state, or else the first initial one. `seed` picks its branches.
    pub fn new(
        model: &'m M,
        router: Router<'m>,
        fixture: Option<(Fixture, Leniency)>,
        seed: u64,
    ) -> Result<Self, Refusal> {
        let mut fake = Fake { model, router, fixture, seed, worlds: Vec::new(), latest: 0 };
        fake.add_world()?;
        Ok(fake)
    }

    fn add_world(&mut self) -> Result<(), Refusal> {
        let harness = match &self.fixture {
            Some((fixture, leniency)) => Harness::from_fixture(self.model, fixture, *leniency)?,
            None => Harness::new(self.model)?,
        };
        // A client may know a seeded token's value before any response has shown it.
        let mut issued = Issued::default();
        for token in harness.tokens() {
            issued.value(self.model.signature(), *token);
        }
        if self.worlds.len() == MAX_NAMESPACES {
            self.worlds.remove(1);
        }
        let (run, call_seeds) = (Text::default(), fastrand::Rng::with_seed(self.seed));
        self.worlds.push(World {
            run,
            harness,
            issued,
            may_act: true,
            call_seeds,
            actions_taken: 0,
        });
        Ok(())
    }

    /// Answers a request. If that was a call, it is given too, as a step of the trace.
    pub fn answer(&mut self, request: &HttpRequest) -> (HttpResponse, Option<Step>) {
        let calls = match self.router.route(request) {
            Ok(calls) => calls,
            Err(_) if self.router.is_ready_probe(request) => {
                return (HttpResponse::json(200, &json!({ "ready": true })), None);
            }
            Err(refusal) => return (error(refusal.status, &refusal.message), None),
        };
        let mut first_refusal = None;
        for call in calls {
            let problem = match self.perform(call) {
                Ok((response, step)) => return (response, (self.latest == 0).then_some(step)),
                Err(problem) => problem,
            };
            let status = match problem {
                CallError::Request(_) => 400,
                CallError::Impossible(_) => 409,
                CallError::Unspecified(_) => 422,
                _ => 500,
            };
            let refusal = error(status, &problem.to_string());
            // Another route may take arguments of these types.
            if status != 400 {
                return (refusal, None);
            }
            first_refusal.get_or_insert(refusal);
        }
        (first_refusal.expect("a routed request has a call"), None)
    }

    fn perform(&mut self, call: Routed) -> Result<(HttpResponse, Step), CallError> {
        if !call.run.is_empty() {
            let found = self.worlds.iter().rposition(|w| w.run == call.run || w.run.is_empty());
            if found.is_none() {
                self.add_world()?;
            }
            self.latest = found.unwrap_or(self.worlds.len() - 1);
            self.worlds[self.latest].run = call.run;
        }
        let (signature, world) = (self.model.signature(), &mut self.worlds[self.latest]);
        let operation = &signature.operation(call.operation).name;
        world.harness.randomize(world.call_seeds.u64(..));
        let known = |of: TokenType, value: &_| world.issued.token(of, value);
        let answer = world.harness.call_with_tokens(operation, &call.request, &known)?;
        world.harness.forget_changes();
        world.may_act |= !answer.changes.is_empty();
        let mut seen = answer.response_with(|token| world.issued.value(signature, token));
        // A body that is left out would be read as empty text, which is not `none`.
        if let (Pattern::Record(fields), Json::Object(seen)) = (&answer.pattern, &mut seen)
            && fields.iter().any(|(name, body)| name == "body" && *body == Pattern::Is(Json::Null))
        {
            seen.insert("body", Json::Null);
        }
        let response = call.view.write(&seen).unwrap_or_else(|why| error(500, &why));
        Ok((response, Step::new(operation.clone(), call.request).answered(seen)))
    }

    /// Whether an action might change the state.
    pub fn may_act(&self) -> bool {
        self.worlds.iter().any(|world| world.may_act)
    }

    /// Runs one pending action in each namespace. An error is the contract's.
    pub fn act(&mut self) -> Result<(), CallError> {
        for world in self.worlds.iter_mut().filter(|world| world.may_act) {
            world.harness.randomize(self.seed.rotate_left(32) ^ world.actions_taken);
            world.may_act = false;
            world.harness.forget_changes();
            if world.harness.run_action()?.is_some() {
                (world.may_act, world.actions_taken) = (true, world.actions_taken + 1);
            }
        }
        Ok(())
    }

    /// The state now.
    pub fn capture(&self) -> Result<Fixture, Refusal> {
        self.worlds[0].harness.capture()
    }
}

fn error(status: u16, message: &str) -> HttpResponse {
    HttpResponse::json(status, &json!({ "error": message }))
}
