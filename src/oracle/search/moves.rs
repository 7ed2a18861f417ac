//! The worlds that a search has met, and a memo of the moves between them.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::model::Model;
use crate::oracle::event::Event;
use crate::oracle::rejection::Doubt;
use crate::oracle::rules::{Effect, Listener, Rules, World};
use crate::value::Json;

/// The class of all actions together.
const ACTIONS: u32 = u32::MAX;

/// How often the limits are looked at while the model is being asked.
const PULSE: Duration = Duration::from_millis(1);

/// Some worlds, as a range of [`Moves::target`].
pub(super) type Targets = std::ops::Range<u32>;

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
    memo: HashMap<(u32, u32), Targets>,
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
            Some(targets) => targets.clone(),
            None => self.run_event(from, class, event),
        }
    }

    fn run_event(&mut self, from: u32, class: u32, event: &Event) -> Targets {
        let mut found = smallvec::SmallVec::<[_; 1]>::new();
        let mut hear = |effect: Effect<M::State>| match effect {
            Effect::Fits { next, .. } => found.push(next),
            Effect::Unsure(doubt) => _ = self.doubt.get_or_insert_with(|| doubt(event.index)),
            Effect::Fails(_) => {}
        };
        let world = &self.worlds[from as usize];
        self.rules.apply(world, &event.request, event.seen(), &mut Listener::new(&mut hear));
        self.calls_run += 1;
        self.remember(from, class, found)
    }

    /// Where one action can lead from a world.
    pub fn of_actions(&mut self, from: u32) -> Targets {
        if self.rules.actions.is_empty() {
            return 0..0;
        }
        if let Some(targets) = self.memo.get(&(from, ACTIONS)) {
            return targets.clone();
        }
        let (world, mut found) = (&self.worlds[from as usize], Vec::new());
        for call in self.rules.action_calls(world).iter().flatten() {
            if self.key.is_some() {
                let key = self.rules.model.partition(call);
                self.has_stray_action |= key.is_none();
                if key != self.key {
                    continue;
                }
            }
            self.calls_run += 1;
            self.rules.act(world, call, &mut |effect| {
                if let Effect::Fits { next, .. } = effect {
                    found.push(next);
                }
            });
        }
        self.remember(from, ACTIONS, found)
    }

    fn remember(
        &mut self,
        from: u32,
        class: u32,
        found: impl IntoIterator<Item = Option<World<M::State>>>,
    ) -> Targets {
        let start = self.targets.len() as u32;
        for next in found {
            let to = next.map_or(from, |world| self.intern(world));
            self.targets.push(to);
        }
        let targets = start..self.targets.len() as u32;
        self.memo.insert((from, class), targets.clone());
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
            + super::growth(self.memo.len(), self.memo.capacity(), 20)
    }
}
