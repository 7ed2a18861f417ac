//! The set of states that a system may be in, narrowed call by call.

use std::sync::Arc;

use serde::Serialize;

use super::event::{Clock, Event, Request, bad_step};
use super::history::{Frontier, Judge};
use super::recall::Recall;
use super::rejection::{Attempt, Cause, Doubt, Placed, Reason, Rejected, Rejection};
use super::rules::{Effect, Listener, Rules};
use super::search::{Aim, Detail, Survivor};
use super::shared::{Fact, facts_of, take_common};
use crate::limits::Limits;
use crate::model::Model;
use crate::trace::{Reply, Step};
use crate::value::{Json, Token};

/// The work that one call may take to find every survivor, before one explanation has to do.
pub(super) const BUDGET: u64 = 100_000;

/// How many events are kept since the system's state was last certain.
const MAX_BACKLOG: usize = 1024;

/// The states that a system may be in, given the calls so far. Cheap to clone.
///
/// Each method judges more calls. If they are rejected, the profile stays as it was.
///
/// ```
/// use statewalk::{Contract, Profile, json};
///
/// let register = Contract::load("models/register.contract", &[])?;
/// let mut profile = Profile::new(&register)?;
/// profile.lost("Write", json!({ "value": 7 }))?;
/// profile.allows("Read", (), json!({ "value": 7 }))?;
/// assert!(profile.allows("Read", (), json!({ "value": null })).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Profile<'m, M: Model> {
    pub(super) rules: Arc<Rules<'m, M>>,
    limits: Limits,
    pub(super) detail: Detail,
    pub(super) clock: Clock,
    pub(super) frontier: Frontier<M::State>,
    /// Whether `frontier` has every survivor. Otherwise it has one, and if that one fails, the
    /// backlog is searched for another.
    is_exact: bool,
    backlog: Option<Backlog<M::State>>,
    /// What has been covered since it was last taken, if that is being tracked.
    facts: Option<Vec<Fact<M::State>>>,
    recall: Recall<M::State>,
}

/// An exact frontier, and the events since.
#[derive(Clone)]
struct Backlog<S> {
    base: Arc<Frontier<S>>,
    events: Vec<Arc<Event>>,
}

impl<M: Model> Clone for Profile<'_, M> {
    fn clone(&self) -> Self {
        Profile {
            rules: Arc::clone(&self.rules),
            limits: self.limits.clone(),
            frontier: self.frontier.clone(),
            backlog: self.backlog.clone(),
            facts: self.facts.clone(),
            recall: Recall::new(),
            ..*self
        }
    }
}

impl<'m, M: Model> Profile<'m, M> {
    /// A system that is in one of the model's initial states.
    pub fn new(model: &'m M) -> Result<Self, Rejection> {
        match model.initial() {
            Ok(states) => Self::from_states(model, states),
            Err(fault) => Err(bad_start(Json::Null, vec![Reason::Fault(fault)])),
        }
    }

    /// A system that is in one of these states. No response has shown their tokens.
    pub fn from_states(
        model: &'m M,
        states: impl IntoIterator<Item = M::State>,
    ) -> Result<Self, Rejection> {
        let rules = Rules::new(model);
        let (mut survivors, mut flawed, mut doubt) = (Vec::new(), None, None);
        for state in states {
            match rules.flaw(&state) {
                Some(Reason::Fault(fault)) if fault.is_limit() => {
                    doubt = Some(Doubt::Limit(fault.clone()));
                    flawed = Some((model.state_to_json(&state), vec![Reason::Fault(fault)]));
                }
                Some(flaw) => flawed = flawed.or(Some((model.state_to_json(&state), vec![flaw]))),
                None => survivors.push(Survivor {
                    world: rules.world(state),
                    spent: Vec::new(),
                    facts: Default::default(),
                }),
            }
        }
        if survivors.is_empty() {
            let (state, reasons) = flawed.unwrap_or_default();
            return Err(bad_start(state, reasons));
        }
        Ok(Profile {
            rules: Arc::new(rules),
            limits: Limits::default(),
            detail: Detail::Steps,
            clock: Clock::default(),
            frontier: Frontier { survivors, lost: Vec::new(), doubt },
            is_exact: true,
            backlog: None,
            facts: None,
            recall: Recall::new(),
        })
    }

    /// Gives up on a hard history at these limits. By default only memory is limited.
    pub fn with_limits(self, limits: &Limits) -> Self {
        Profile { limits: limits.clone(), ..self }
    }

    /// Gives tokens of the starting state the values that earlier calls showed them to have.
    pub fn knowing(mut self, tokens: &[(Token, Json)]) -> Self {
        for survivor in &mut self.frontier.survivors {
            self.rules.reveal(&mut survivor.world, tokens);
        }
        self
    }

    /// Also notes what the calls from here on cover, for [`take_facts`](Self::take_facts).
    pub fn tracking(mut self) -> Self {
        for survivor in &mut self.frontier.survivors {
            survivor.facts.insert(Arc::new(Fact::State(survivor.world.state.clone())));
        }
        self.facts = Some(Vec::new());
        self.commit_facts();
        self
    }

    /// Judges a call and its response.
    pub fn allows(
        &mut self,
        operation: &str,
        request: impl Serialize,
        response: impl Serialize,
    ) -> Result<(), Rejection> {
        let step = self.step(operation, request)?;
        let response = self.json(&step, response)?;
        self.allows_step(&step.answered(response))
    }

    /// Notes a call whose response never came. It takes effect at any time from now, or never.
    pub fn lost(&mut self, operation: &str, request: impl Serialize) -> Result<(), Rejection> {
        self.allows_step(&self.step(operation, request)?.lost())
    }

    /// Judges a step with its reply, and the state that it reports, if it does.
    pub fn allows_step(&mut self, step: &Step) -> Result<(), Rejection> {
        self.allows_concurrent(std::slice::from_ref(step))
    }

    /// Judges steps that ran at once, after all earlier ones. Some order of them must explain
    /// their replies; if they have `start` and `end`, an order that agrees with those.
    pub fn allows_concurrent(&mut self, steps: &[Step]) -> Result<(), Rejection> {
        if let [step] = steps
            && self.follow(step)
        {
            return Ok(());
        }
        let mut clock = self.clock;
        let steps = steps.iter().map(|step| (step.clone(), None)).collect();
        let events = clock.events(self.rules.model, steps)?;
        if !self.narrow(&events, BUDGET)? {
            self.find_witness(events)?;
        }
        self.clock = clock;
        Ok(())
    }

    /// The distinct states that explain the replies so far. Lost calls and actions that no reply
    /// depends on may have moved the system on; [`possibilities`](Self::possibilities) has those too.
    pub fn states(&self) -> Vec<&M::State> {
        let states = self.frontier.survivors.iter().map(|survivor| &survivor.world.state);
        states.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Whether the profile holds every possible state. Where there are too many to list, it holds
    /// one, and looks for another if that one fails. Verdicts are the same either way, but no
    /// more facts are noted.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// What every surviving explanation has covered since this was last called. A fact can come
    /// long after its call, when the explanations that lacked it have died, and can come again.
    pub fn take_facts(&mut self) -> Vec<Fact<M::State>> {
        self.facts.as_mut().map_or_default(std::mem::take)
    }

    pub(super) fn is_tracking(&self) -> bool {
        self.facts.is_some()
    }

    pub(super) fn judge(&self) -> Judge<'_, 'm, M> {
        Judge { rules: &self.rules, limits: &self.limits, detail: self.detail }
    }

    /// The usual case, with no search: the state is certain, and one branch fits the response.
    /// If not, this changes nothing and gives false.
    pub(super) fn follow(&mut self, step: &Step) -> bool {
        let (Some(Reply::Response(seen)), [survivor]) =
            (&step.reply, &mut self.frontier.survivors[..])
        else {
            return false;
        };
        let rules = &*self.rules;
        let is_certain = self.is_exact && self.frontier.lost.is_empty() && rules.actions.is_empty();
        if !is_certain || step.state.is_some() {
            return false;
        }
        let can_recall = self.facts.is_none() && rules.model.signature().tokens.is_empty();
        if can_recall && self.recall.repeat(&mut survivor.world.state, step, seen) {
            self.clock.steps += 1;
            return true;
        }
        let unread = self.facts.is_none().then(|| Request::unread(rules.model, step)).flatten();
        let Some(request) = unread.or_else(|| Request::of(rules.model, step).ok()) else {
            return false;
        };
        let (mut found, mut count, mut facts) = (None, 0, None);
        let from = &survivor.world;
        let mut hear = |effect: Effect<M::State>| match effect {
            Effect::Fits { taken, next } => {
                if let Some(taken) = taken.filter(|_| self.facts.is_some()) {
                    let to = &next.as_ref().unwrap_or(from).state;
                    facts = Some(facts_of(rules.model, &from.state, taken, to));
                }
                (found, count) = (next, count + 1);
            }
            Effect::Unsure(_) => count = 2,
            Effect::Misses(..) | Effect::Fails(_) => {}
        };
        rules.apply(from, &request, Some(seen), &mut Listener::new(&mut hear));
        if count != 1 {
            return false;
        }
        if can_recall {
            self.recall.note(&from.state, step, seen, &found.as_ref().unwrap_or(from).state);
        }
        if let Some(next) = found {
            survivor.world = next;
        }
        if let (Some(all), Some(facts)) = (&mut self.facts, facts) {
            all.extend(facts);
        }
        self.clock.steps += 1;
        true
    }

    /// Finds every survivor of `events`. If that takes more work than `budget`, or the profile is
    /// no longer exact, this changes nothing and gives false.
    pub(super) fn narrow(&mut self, events: &[Arc<Event>], budget: u64) -> Result<bool, Rejection> {
        if !self.is_exact {
            return Ok(false);
        }
        let aim = match self.facts {
            Some(_) => Aim::Paths,
            None if events.iter().all(|event| event.end.is_none()) => Aim::Closure,
            None => Aim::All,
        };
        let Some(next) = self.judge().advance(&self.frontier, events, aim, budget)? else {
            return Ok(false);
        };
        let before = std::mem::replace(&mut self.frontier, next);
        let is_long = |backlog: &Backlog<_>| backlog.events.len() > MAX_BACKLOG;
        if self.frontier.survivors.len() == 1 || self.backlog.as_ref().is_some_and(is_long) {
            self.backlog = None;
        } else {
            let begun = || Backlog { base: Arc::new(before), events: Vec::new() };
            self.backlog.get_or_insert_with(begun).events.extend_from_slice(events);
        }
        self.commit_facts();
        Ok(true)
    }

    /// An order that explains the backlog and then `events`.
    pub(super) fn explain(&self, events: &[Arc<Event>]) -> Result<Vec<Placed>, Rejection> {
        match &self.backlog {
            Some(backlog) => {
                self.judge().explain(&backlog.base, &[&backlog.events, events].concat())
            }
            None => self.judge().explain(&self.frontier, events),
        }
    }

    /// Goes on with just one explanation: that of the calls so far, if it can be carried on.
    fn find_witness(&mut self, events: Vec<Arc<Event>>) -> Result<(), Rejection> {
        let judge = self.judge();
        let carried = judge.advance(&self.frontier, &events, Aim::One, BUDGET).ok().flatten();
        let next = match (carried, &self.backlog) {
            (Some(next), _) => next,
            (None, Some(backlog)) => {
                judge.witness(&backlog.base, &[&backlog.events, &events[..]].concat())?
            }
            (None, None) => judge.witness(&self.frontier, &events)?,
        };
        let before = std::mem::replace(&mut self.frontier, next);
        let begun = || Backlog { base: Arc::new(before), events: Vec::new() };
        self.backlog.get_or_insert_with(begun).events.extend(events);
        self.is_exact = false;
        Ok(())
    }

    fn commit_facts(&mut self) {
        if let Some(facts) = &mut self.facts {
            let common = take_common(&mut self.frontier.survivors);
            facts.extend(common.into_iter().map(Arc::unwrap_or_clone));
        }
    }

    fn step(&self, operation: &str, request: impl Serialize) -> Result<Step, Rejection> {
        let mut step = Step::new(operation, Json::Object(Default::default()));
        match self.json(&step, request)? {
            Json::Null => {}
            request => step.request = request,
        }
        Ok(step)
    }

    fn json(&self, step: &Step, value: impl Serialize) -> Result<Json, Rejection> {
        // By way of text, as `serde_json::Value` would round long decimals.
        let json = serde_json::to_string(&value).and_then(|text| Json::parse(&text));
        json.map_err(|error| bad_step(self.clock.steps, None, step, error.to_string()))
    }
}

fn bad_start(state: Json, reasons: Vec<Reason>) -> Rejection {
    let cause = match &reasons[..] {
        [Reason::Fault(fault)] if fault.is_limit() => Cause::Doubt(Doubt::Limit(fault.clone())),
        _ => Cause::ContractFault,
    };
    let attempts = vec![Attempt { step: None, call: String::new(), state, reasons }];
    Rejected { attempts, ..Rejected::new(cause) }.into()
}
