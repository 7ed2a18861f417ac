//! The worlds that a search has met, and a memo of the moves between them.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::model::{Call, Model};
use crate::oracle::event::Event;
use crate::oracle::rejection::{Doubt, Reason};
use crate::oracle::rules::{Effect, Listener, Rules, World};
use crate::value::Json;

/// The class of all actions together.
const ACTIONS: u32 = u32::MAX;

/// Added to an event's class, this is the class of the actions that can bear on it.
const BEARING_ON: u32 = 1 << 31;

/// How often the limits are looked at while the model is being asked.
const PULSE: Duration = Duration::from_millis(1);

/// Some worlds, as a range of [`Moves::target`].
pub(super) type Targets = std::ops::Range<u32>;

/// What an event of some class does in some world.
#[derive(Clone)]
struct Memo {
    targets: Targets,
    /// The response has a sequence that the one expected here is not even the start of.
    strays: bool,
}

pub(in crate::oracle) struct Moves<'r, 'm, M: Model> {
    pub rules: &'r Rules<'m, M>,
    /// The key whose calls are being judged apart; the actions of other keys are left out.
    pub key: Option<Json>,
    /// An action turned up that has no key, so keys cannot be judged apart after all.
    pub has_stray_action: bool,
    pub doubt: Option<Doubt>,
    /// How many calls the model has run.
    pub calls_run: u64,
    worlds: IndexSet<World<M::State>, foldhash::fast::RandomState>,
    memo: HashMap<(u32, u32), Memo>,
    targets: Vec<u32>,
    last_pulse: Instant,
}

impl<'r, 'm, M: Model> Moves<'r, 'm, M> {
    pub fn new(rules: &'r Rules<'m, M>, key: Option<Json>) -> Self {
        Moves {
            rules,
            key,
            has_stray_action: false,
            doubt: None,
            calls_run: 0,
            worlds: IndexSet::default(),
            memo: HashMap::default(),
            targets: Vec::new(),
            last_pulse: Instant::now(),
        }
    }

    pub fn intern(&mut self, world: World<M::State>) -> u32 {
        self.worlds.insert_full(world).0 as u32
    }

    pub fn world(&self, id: u32) -> &World<M::State> {
        &self.worlds[id as usize]
    }

    pub fn target(&self, index: u32) -> u32 {
        self.targets[index as usize]
    }

    /// Where an event of this class can lead from a world.
    #[inline]
    pub fn of_event(&mut self, from: u32, class: u32, event: &Event) -> Targets {
        match self.memo.get(&(from, class)) {
            Some(memo) => memo.targets.clone(),
            None => self.run_event(from, class, event, false).targets,
        }
    }

    /// Whether a world has strayed from what an event, which may be far ahead, saw.
    pub fn strays_from(&mut self, from: u32, class: u32, event: &Event) -> bool {
        match self.memo.get(&(from, class)) {
            Some(memo) => memo.strays,
            None => self.run_event(from, class, event, true).strays,
        }
    }

    fn run_event(&mut self, from: u32, class: u32, event: &Event, is_peek: bool) -> Memo {
        let (mut found, mut doubt, mut strays) = (smallvec::SmallVec::<_, 1>::new(), None, None);
        let mut hear = |effect: Effect<M::State>| match effect {
            Effect::Fits { next, .. } => found.push(next),
            Effect::Misses(pattern, seen) => {
                strays = Some(strays.unwrap_or(true) && pattern.strays_from(seen));
            }
            Effect::Unsure(make) => doubt = Some(make(event.index)),
            Effect::Fails(_) => {}
        };
        let world = &self.worlds[from as usize];
        self.rules.apply(world, &event.request, event.seen(), &mut Listener::new(&mut hear));
        self.calls_run += 1;
        // A doubt counts only if the call is ever really tried here.
        if is_peek && doubt.is_some() {
            return Memo { targets: 0..0, strays: false };
        }
        self.doubt = self.doubt.take().or(doubt);
        let strays = found.is_empty() && strays == Some(true);
        Memo { targets: self.remember(from, class, found, strays), strays }
    }

    /// Where one action can lead from a world.
    pub fn of_actions(&mut self, from: u32) -> Targets {
        if self.rules.actions.is_empty() {
            return 0..0;
        }
        if let Some(memo) = self.memo.get(&(from, ACTIONS)) {
            return memo.targets.clone();
        }
        self.run_actions(from, ACTIONS, None)
    }

    /// Where one action that can bear on an event of this class can lead from a world.
    pub fn of_actions_before(&mut self, from: u32, class: u32, event: &Event) -> Targets {
        if let Some(memo) = self.memo.get(&(from, BEARING_ON | class)) {
            return memo.targets.clone();
        }
        match self.rules.localities(&self.worlds[from as usize], &event.request) {
            Some(keys) => self.run_actions(from, BEARING_ON | class, Some(&keys)),
            None => self.of_actions(from),
        }
    }

    fn run_actions(&mut self, from: u32, class: u32, keys: Option<&[Json]>) -> Targets {
        let (world, mut found) = (&self.worlds[from as usize], Vec::new());
        let locality = |call: &Call| self.rules.model.locality(call);
        let calls = self.rules.action_calls(world);
        let mut limit =
            calls.iter().find_map(|it| it.as_ref().err().filter(|it| it.is_limit())).cloned();
        for call in calls.iter().flatten() {
            if keys.is_some_and(|keys| locality(call).is_some_and(|key| !keys.contains(&key))) {
                continue;
            }
            if self.key.is_some() {
                let key = self.rules.model.partition(call);
                self.has_stray_action |= key.is_none();
                if key != self.key {
                    continue;
                }
            }
            self.calls_run += 1;
            self.rules.act(world, call, &mut |effect| match effect {
                Effect::Fits { next, .. } => found.push(next),
                Effect::Fails(Reason::Fault(fault)) if fault.is_limit() => limit = Some(fault),
                _ => {}
            });
        }
        self.doubt = self.doubt.take().or(limit.map(Doubt::Limit));
        self.remember(from, class, found, false)
    }

    fn remember(
        &mut self,
        from: u32,
        class: u32,
        found: impl IntoIterator<Item = Option<World<M::State>>>,
        strays: bool,
    ) -> Targets {
        let start = self.targets.len() as u32;
        for next in found {
            let to = next.map_or(from, |world| self.intern(world));
            self.targets.push(to);
        }
        let targets = start..self.targets.len() as u32;
        self.memo.insert((from, class), Memo { targets: targets.clone(), strays });
        targets
    }

    /// Whether it is time to look at the limits again.
    pub fn pulse(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now - self.last_pulse >= PULSE;
        if is_due {
            self.last_pulse = now;
        }
        is_due
    }

    /// The bytes that the tables which are nearly full will take when they grow.
    pub fn next_growth(&self) -> usize {
        let world_bytes = size_of::<World<M::State>>() + 24;
        super::growth(self.worlds.len(), self.worlds.capacity(), world_bytes)
            + super::growth(self.memo.len(), self.memo.capacity(), 24)
    }
}
