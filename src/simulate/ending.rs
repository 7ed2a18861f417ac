//! Where a scenario or a trace leaves the system.

use indexmap::IndexSet;

use super::harness::tokens_in;
use crate::limits::{Limits, Stop, Verdict};
use crate::model::{Branch, Call, Fault, FaultKind, Model};
use crate::oracle::{Cause, Profile, Rejection};
use crate::pattern::Pattern;
use crate::trace::{Dropped, Reply, Scenario, Step};
use crate::value::{Json, Text, Token};

/// The most states that are followed at once.
const MOST_WORLDS: usize = 10_000;

/// Why a scenario or trace has no known end.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoEnding {
    /// A step is not a call of the contract.
    #[error("{0}")]
    BadStep(String),
    /// The contract does not allow a step, or failed on it.
    #[error("{0}")]
    Impossible(String),
    /// The oracle rejects the trace, or cannot decide.
    #[error(transparent)]
    Rejected(Rejection),
    /// There are too many ways through to follow.
    #[error("there are too many ways through it to follow them all")]
    TooMany,
    /// A limit ended the work.
    #[error("it was stopped by {0}")]
    Stopped(Stop),
}

impl NoEnding {
    /// What this says of the calls; `None` if they are bad input.
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            NoEnding::BadStep(_) => None,
            NoEnding::Impossible(_) => Some(Verdict::Violated),
            NoEnding::Rejected(rejection) => Some(rejection.verdict()),
            NoEnding::TooMany | NoEnding::Stopped(_) => Some(Verdict::Inconclusive),
        }
    }

    fn of(fault: &Fault, prefix: &str) -> NoEnding {
        match fault.is_limit() {
            true => NoEnding::Stopped(Stop::Evaluation),
            false => NoEnding::Impossible(format!("{prefix}{fault}")),
        }
    }
}

impl From<Rejection> for NoEnding {
    fn from(rejection: Rejection) -> NoEnding {
        match rejection.cause {
            Cause::BadStep(_) => NoEnding::BadStep(rejection.summary()),
            _ => NoEnding::Rejected(rejection),
        }
    }
}

/// The states that `scenario` may end in: at least one.
///
/// If it has replies, it is a trace, and these are the states that explain them. If not, every
/// branch and every order of a group counts, but actions run only where a step lists one, polls,
/// or cannot happen without them.
pub fn endings<M: Model>(
    model: &M,
    scenario: &Scenario,
    limits: &Limits,
) -> Result<Vec<M::State>, NoEnding> {
    if scenario.steps().any(|step| step.reply.is_some()) {
        return trace_endings(model, scenario, limits);
    }
    let signature = model.signature();
    let start = |state| {
        let tokens = tokens_in(signature, &model.state_to_json(&state)).into_iter();
        (state, tokens.map(|token| (signature.token_to_json(token).to_key(), token)).collect())
    };
    let initial = model.initial().map_err(|fault| NoEnding::of(&fault, ""))?;
    let mut worlds: IndexSet<World<M>> = initial.into_iter().map(start).collect();
    let mut number = 0;
    for entry in &scenario.entries {
        let steps = entry.steps();
        let mut cases: IndexSet<(World<M>, Vec<usize>)> =
            worlds.into_iter().map(|world| (world, (0..steps.len()).collect())).collect();
        for _ in steps {
            let mut next = IndexSet::new();
            for (world, waiting) in &cases {
                limits.expired().map_or(Ok(()), |stop| Err(NoEnding::Stopped(stop)))?;
                for &index in waiting {
                    let player = Player { model, step: &steps[index], number: number + index + 1 };
                    let rest: Vec<_> = waiting.iter().copied().filter(|it| *it != index).collect();
                    next.extend(player.play(world)?.into_iter().map(|world| (world, rest.clone())));
                }
                if next.len() > MOST_WORLDS {
                    return Err(NoEnding::TooMany);
                }
            }
            cases = next;
        }
        worlds = cases.into_iter().map(|(world, _)| world).collect();
        if worlds.is_empty() {
            let calls = steps.iter().map(Step::readable).collect::<Vec<_>>().join(" with ");
            return Err(NoEnding::Impossible(format!(
                "step {}: {calls} cannot happen",
                number + 1
            )));
        }
        number += steps.len();
    }
    Ok(worlds.into_iter().map(|(state, _)| state).collect::<IndexSet<_>>().into_iter().collect())
}

fn trace_endings<M: Model>(
    model: &M,
    trace: &Scenario,
    limits: &Limits,
) -> Result<Vec<M::State>, NoEnding> {
    let mut profile = Profile::new(model)?.with_limits(limits);
    if trace.steps().any(|step| step.start.is_some()) {
        profile.allows_concurrent(&trace.steps().cloned().collect::<Vec<_>>())?;
    } else {
        trace.entries.iter().try_for_each(|entry| match entry.steps() {
            [step] => profile.allows_step(step),
            group => profile.allows_concurrent(group),
        })?;
    }
    if !profile.is_exact() {
        return Err(NoEnding::TooMany);
    }
    let mut states: IndexSet<M::State> = profile.states().into_iter().cloned().collect();
    if trace.steps().any(|step| step.reply == Some(Reply::Lost)) {
        states.extend(profile.possibilities().into_iter().map(|it| it.state));
    }
    Ok(states.into_iter().collect())
}

/// A state, and the token that each label stands for in it.
type World<M> = (<M as Model>::State, Vec<(Text, Token)>);

/// Plays one step of a scenario.
struct Player<'p, M> {
    model: &'p M,
    step: &'p Step,
    number: usize,
}

impl<M: Model> Player<'_, M> {
    /// Where the step leads from `world`, after the fewest actions that let it happen.
    fn play(&self, world: &World<M>) -> Result<Vec<World<M>>, NoEnding> {
        if self.step.drop == Some(Dropped::Request) {
            return Ok(vec![world.clone()]);
        }
        let (mut met, mut level) = (IndexSet::from([world.clone()]), 0..1);
        while !level.is_empty() {
            let mut ends = Vec::new();
            for world in &met[level.clone()] {
                let mut branches = self.branches(world, &self.call(world)?)?;
                branches.retain(|branch| self.ends_polling(branch));
                ends.extend(branches.into_iter().map(|it| after::<M>(world, it, &self.step.bind)));
            }
            if !ends.is_empty() {
                return Ok(ends);
            }
            for index in level.clone() {
                let next = self.after_an_action(&met[index])?;
                met.extend(next);
            }
            level = level.end..met.len();
            if met.len() > MOST_WORLDS {
                return Err(NoEnding::TooMany);
            }
        }
        Ok(Vec::new())
    }

    fn after_an_action(&self, world: &World<M>) -> Result<Vec<World<M>>, NoEnding> {
        let mut next = Vec::new();
        for (id, _) in self.model.signature().each_operation().filter(|(_, it)| it.is_action) {
            for call in self.model.calls(&world.0, id).map_err(|fault| self.meets(&fault))? {
                next.extend(
                    self.branches(world, &call)?.into_iter().map(|it| after::<M>(world, it, &[])),
                );
            }
        }
        Ok(next)
    }

    fn call(&self, (_, labels): &World<M>) -> Result<Call, NoEnding> {
        let (signature, Step { operation, request, .. }) = (self.model.signature(), self.step);
        let bad = |problem| NoEnding::BadStep(format!("step {}: {problem}", self.number));
        let id = signature.find_operation(operation);
        let id = id.ok_or_else(|| bad(format!("the contract has no operation `{operation}`")))?;
        let mut unbound = None;
        let call = self.model.read_request(id, request, &mut |of, value: &Json| {
            let label = value.token_label();
            let bound = labels.iter().rfind(|(name, it)| Some(&**name) == label && it.of == of);
            let is_stale =
                |label: &&str| signature.token_from_label(label).is_some_and(Token::is_stale);
            if let Some(label) = label.filter(|label| bound.is_none() && !is_stale(label)) {
                unbound = Some(bad(format!("no earlier step binds `{label}`")));
            }
            signature.token_to_json(bound.map_or(Token { of, rank: 0 }, |(_, token)| *token))
        });
        unbound.map_or(call.map_err(|error| bad(format!("bad request: {error}"))), Err)
    }

    fn branches(
        &self,
        (state, _): &World<M>,
        call: &Call,
    ) -> Result<Vec<Branch<M::State>>, NoEnding> {
        let mut branches = self.model.step(state, call, None);
        branches
            .retain(|it| it.as_ref().err().is_none_or(|fault| fault.kind != FaultKind::Assumption));
        branches.into_iter().collect::<Result<_, _>>().map_err(|fault| self.meets(&fault))
    }

    fn meets(&self, fault: &Fault) -> NoEnding {
        NoEnding::of(fault, &format!("step {}: ", self.number))
    }

    fn ends_polling(&self, branch: &Branch<M::State>) -> bool {
        let until = self.step.poll_until.iter();
        let mut until =
            until.filter_map(|json| Pattern::from_json(json, &mut |_| Pattern::Any).ok());
        self.step.poll_until.is_empty() || until.any(|it| !it.is_disjoint(&branch.response))
    }
}

/// The world after a branch. A label whose token leaves the state stands for the stale one.
fn after<M: Model>(world: &World<M>, branch: Branch<M::State>, bind: &[(Text, Text)]) -> World<M> {
    let shown = if bind.is_empty() { Vec::new() } else { branch.response.shown_tokens() };
    let bound = bind.iter().filter_map(|(label, pointer)| {
        Some((label.clone(), shown.iter().find(|(_, place)| place == pointer)?.0))
    });
    let renamed = |token| branch.renaming.apply(token).unwrap_or(Token { rank: 0, ..token });
    let labels = world.1.iter().cloned().chain(bound).map(|(label, token)| (label, renamed(token)));
    let labels = labels.collect();
    (branch.next.unwrap_or_else(|| world.0.clone()), labels)
}
