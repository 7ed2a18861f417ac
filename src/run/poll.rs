//! Waiting for background work, and for a system to arrive at a fixture.

use std::time::{Duration, Instant};

use super::session::{Halt, Session};
use super::{Cause, Error, script, tokens};
use crate::model::{Branch, Call, Fairness, Model};
use crate::oracle::{Possibility, Profile};
use crate::trace::{Entry, Step};
use crate::value::Json;

/// How many different reads are made to learn where a system is.
const MAX_READS: usize = 200;

/// The pause before the next look: quick work is seen quickly, and slow work is not hammered.
fn pause_after(waited: Duration) -> Duration {
    (waited / 4).clamp(Duration::from_millis(1), Duration::from_millis(250))
}

impl<M: Model> Session<'_, '_, M> {
    /// Repeats a call until its response is one that it waits for. Every response is judged.
    pub fn poll(&mut self, step: Step) -> Result<(), Halt> {
        let until = script::until(&step).map_err(Error::BadInput)?;
        let (model, limit, began) = (self.rig.model, self.rig.poll_timeout, Instant::now());
        loop {
            // Taken before the call, so that a slow answer cannot use up the system's time.
            let waited = began.elapsed();
            self.call(step.clone())?;
            let Some(response) = self.response() else { return Ok(()) };
            if until.iter().any(|pattern| pattern.matches(response)) {
                self.rig.longest_wait = self.rig.longest_wait.max(waited);
                return Ok(());
            }
            let (mut may_come, mut may_stay) = (!self.profile.is_exact(), false);
            for at in self.profile.possibilities() {
                for branch in branches(model, &at, &step, response) {
                    may_come |= changes(&branch, &at.state)
                        || until.iter().any(|pattern| !pattern.is_disjoint(&branch.response));
                    may_stay |= branch.response.matches(response) && !is_busy(model, &at.state);
                }
            }
            let call = step.readable();
            if !may_come || (may_stay && (waited >= limit || self.has_had_accident)) {
                let must = if may_come { "need not" } else { "cannot" };
                let why = format!("what {call} polls for {must} happen, by the contract");
                return Err(Halt::Barred(why));
            }
            if waited >= limit {
                return Err(Halt::Failed(Cause::Stuck(call, limit)));
            }
            self.rig.pause(pause_after(waited))?;
        }
    }

    /// Makes a set-up's calls, and ends as [`arrive`](Self::arrive) does.
    pub fn set_up(
        &mut self,
        way: &[Entry],
        goal: &Profile<M>,
    ) -> Result<Possibility<M::State>, Halt> {
        let mut awaited = None;
        for entry in way {
            if let Entry::Step(Step { state: Some(state), .. }) = entry {
                awaited = Some(state);
                continue;
            }
            if let Some(state) = awaited.take() {
                match self.arrive(&self.rig.profile_of([state])?) {
                    // No read may show that state, or the system may be past it.
                    Ok(_) | Err(Halt::Barred(_)) => {}
                    Err(halt) => return Err(halt),
                }
            }
            self.play_all(std::slice::from_ref(entry))?;
        }
        self.arrive(goal)
    }

    /// Reads until the system is sure to be where `goal` is. Gives that state's tokens.
    fn arrive(&mut self, goal: &Profile<M>) -> Result<Possibility<M::State>, Halt> {
        let (model, began) = (self.rig.model, Instant::now());
        let wanted: Vec<_> = goal.possibilities().into_iter().map(|it| it.state).collect();
        let has_actions = model.signature().operations.iter().any(|it| it.is_action);
        for round in 0.. {
            let all = self.profile.possibilities();
            let is_sure = all.iter().all(|at| wanted.contains(&at.state));
            let Some(at) = all.iter().rfind(|at| goal.states().contains(&&at.state)) else { break };
            if is_sure {
                return Ok(at.clone());
            }
            if round > 0 && (!has_actions || began.elapsed() >= self.rig.poll_timeout) {
                break;
            }
            self.rig.pause(pause_after(began.elapsed()))?;
            // What only reads at the goal may write on the way there, as a cancellation does.
            let is_harmless = |step: &Step| {
                let is_read_at = |at: &Possibility<_>| {
                    tokens::call_of(model, at, step)
                        .is_some_and(|it| is_read(model, &at.state, &it))
                };
                all.iter().all(is_read_at)
            };
            for read in reads(model, &at.state).iter().take(MAX_READS) {
                let step = tokens::step_of(model, at, read).filter(is_harmless);
                let step = step.filter(|it| self.profile.permits(std::slice::from_ref(it)));
                step.map_or(Ok(()), |step| self.call(step))?;
            }
        }
        Err(Halt::Barred(
            "the system took other branches than those that lead to the fixture".into(),
        ))
    }
}

fn branches<M: Model>(
    model: &M,
    at: &Possibility<M::State>,
    step: &Step,
    seen: &Json,
) -> impl Iterator<Item = Branch<M::State>> + use<M> {
    let call = tokens::call_of(model, at, step);
    // With the response, for what it observes; without, for what it might say later.
    let both = call.map(|call| [Some(seen), None].map(|seen| model.step(&at.state, &call, seen)));
    both.into_iter().flatten().flatten().flatten()
}

fn changes<S: PartialEq>(branch: &Branch<S>, state: &S) -> bool {
    branch.next.as_ref().is_some_and(|next| next != state)
}

/// Whether fairness makes the system leave `state` by itself.
fn is_busy<M: Model>(model: &M, state: &M::State) -> bool {
    let actions = model.signature().each_operation();
    let fair = actions.filter(|(_, it)| it.is_action && it.fairness != Fairness::Unfair);
    let mut calls = fair.flat_map(|(id, _)| model.calls(state, id).unwrap_or_default());
    calls.any(|call| model.step(state, &call, None).iter().flatten().any(|it| changes(it, state)))
}

/// The calls that a client might make in `state`, in the contract's order.
pub(super) fn client_calls<M: Model>(model: &M, state: &M::State) -> Vec<Call> {
    let operations = model.signature().each_operation().filter(|(_, it)| !it.is_action);
    operations.flat_map(|(id, _)| model.calls(state, id).unwrap_or_default()).collect()
}

/// Those of them that are allowed there, and change nothing.
pub(super) fn reads<M: Model>(model: &M, state: &M::State) -> Vec<Call> {
    let mut calls = client_calls(model, state);
    calls.retain(|call| is_read(model, state, call));
    calls
}

pub(super) fn is_read<M: Model>(model: &M, state: &M::State, call: &Call) -> bool {
    let branches = model.step(state, call, None);
    let is_still = |branch: &Result<_, _>| branch.as_ref().is_ok_and(|it| !changes(it, state));
    !branches.is_empty() && branches.iter().all(is_still)
}
