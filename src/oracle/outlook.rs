//! What a profile says of calls that have not been made yet.

use foldhash::HashSet;

use super::event::Request;
use super::profile::{BUDGET, Profile};
use super::rejection::Reason;
use super::rules::{Effect, Listener, World};
use super::search::Survivor;
use crate::model::Model;
use crate::trace::Step;
use crate::value::{Json, Token};

/// How many pairs of a state and a set of calls made [`Profile::permits`] looks at.
const MAX_CASES: usize = 20_000;

/// A state that the system may be in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Possibility<S> {
    /// The state.
    pub state: S,
    /// Each of its drawn tokens whose value is known, in order.
    pub tokens: Vec<(Token, Json)>,
}

impl<M: Model> Profile<'_, M> {
    /// The states that the system may be in now, after any actions and late lost calls. Where
    /// there are many thousands, or the profile is not exact, these are only some of them.
    pub fn possibilities(&self) -> Vec<Possibility<M::State>> {
        let possibilities = self.closure().into_iter().map(|survivor| {
            let World { state, ledger } = survivor.world;
            let tokens = ledger.tokens().filter_map(|(token, value)| Some((token, value?.clone())));
            Possibility { state, tokens: tokens.collect() }
        });
        possibilities.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Whether these calls can be made at once: whether in each of the
    /// [`possibilities`](Self::possibilities), and in every order, each call has a branch, and
    /// none breaks an `assume`. Their replies are ignored.
    ///
    /// A fault of the contract does not forbid a call, so that making it brings the fault out.
    pub fn permits(&self, steps: &[Step]) -> bool {
        let rules = &self.rules;
        let requests = steps.iter().map(|step| Request::of(rules.model, step));
        let Ok(requests) = requests.collect::<Result<Vec<_>, _>>() else { return false };
        let is_total = |id| rules.model.signature().operation(id).is_total;
        if requests.iter().all(|request| request.operation().is_some_and(is_total)) {
            return true;
        }
        if let ([request], [only]) = (&requests[..], &self.frontier.survivors[..])
            && self.frontier.lost.is_empty()
            && rules.actions.is_empty()
        {
            return self.permits_in(&only.world, request, |_| ());
        }
        let all: Vec<usize> = (0..steps.len()).collect();
        let start = |it: Survivor<_>| (it.world, all.clone(), it.spent);
        let mut cases: Vec<_> = self.closure().into_iter().map(start).collect();
        let mut met = HashSet::default();
        while let Some((world, waiting, spent)) = cases.pop() {
            let mut reach = |next: Option<World<_>>, waiting: &[usize], lost: Option<usize>| {
                if !waiting.is_empty() && met.len() < MAX_CASES {
                    let mut spent: Vec<usize> = spent.iter().copied().chain(lost).collect();
                    spent.sort_unstable();
                    let case = (next.unwrap_or_else(|| world.clone()), waiting.to_vec(), spent);
                    cases.extend(met.insert(case.clone()).then_some(case));
                }
            };
            for &call in &waiting {
                let others: Vec<usize> = waiting.iter().copied().filter(|it| *it != call).collect();
                if !self.permits_in(&world, &requests[call], |next| reach(next, &others, None)) {
                    return false;
                }
            }
            if waiting.len() < steps.len() {
                let mut hear = |effect: Effect<M::State>, lost| {
                    if let Effect::Fits { next: next @ Some(_), .. } = effect {
                        reach(next, &waiting, lost);
                    }
                };
                for call in rules.action_calls(&world).iter().flatten() {
                    rules.act(&world, call, &mut |effect| hear(effect, None));
                }
                // Each lands at most once. Otherwise one lost increment makes cases without end.
                for lost in self.frontier.lost.iter().filter(|it| !spent.contains(&it.index)) {
                    let mut hear = |effect: Effect<M::State>| hear(effect, Some(lost.index));
                    rules.apply(&world, &lost.request, None, &mut Listener::new(&mut hear));
                }
            }
        }
        true
    }

    /// Whether `world` permits a request. `reach` hears where each of its branches leads.
    fn permits_in(
        &self,
        world: &World<M::State>,
        request: &Request,
        mut reach: impl FnMut(Option<World<M::State>>),
    ) -> bool {
        let mut is_permitted = true;
        let mut hear = |effect: Effect<M::State>| match effect {
            Effect::Fits { next, .. } => reach(next),
            Effect::Fails(Reason::NoBranch) => is_permitted = false,
            Effect::Fails(Reason::Fault(fault)) => {
                is_permitted &= fault.kind != crate::model::FaultKind::Assumption;
            }
            _ => {}
        };
        self.rules.apply(world, request, None, &mut Listener::new(&mut hear));
        is_permitted
    }

    /// The survivors, and all that lost calls and actions can make of them.
    fn closure(&self) -> Vec<Survivor<M::State>> {
        match self.frontier.lost.is_empty() && self.rules.actions.is_empty() {
            true => self.frontier.survivors.clone(),
            false => self.judge().close(&self.frontier, BUDGET).survivors,
        }
    }
}
