//! The contract running in memory, for tests.

mod calls;
mod ledger;
mod records;
mod seed;
mod tokens;

use std::time::{Duration, SystemTime};

pub use calls::{Answer, CallError};
pub use ledger::{Change, Ledger};
pub use records::Record;
pub use seed::Seed;
pub(super) use tokens::tokens_in;

use crate::fixture::{self, Entry, Fixture, Leniency, Refusal, Slot};
use crate::model::Model;
use crate::value::{Json, Object};
use records::Records;
use tokens::Numbers;

/// Where every harness's clock starts, since the Unix epoch: 2000-01-01T00:00:00Z.
const START: Duration = Duration::from_secs(946_684_800);

/// A contract running in memory, with a manual clock and a ledger of every change.
///
/// A token keeps one number for as long as the harness lives: `TodoId#2` is the second one drawn.
pub struct Harness<'m, M: Model> {
    model: &'m M,
    state: M::State,
    /// The state that the ledger starts from.
    initial: Json,
    records: Records,
    numbers: Numbers,
    changes: Vec<Change>,
    now: SystemTime,
    /// The metadata of the fixtures applied.
    metadata: Object,
    random: Option<fastrand::Rng>,
    observers: Vec<Option<Observer<'m>>>,
}

type Observer<'m> = Box<dyn FnMut(&Change) + Send + 'm>;

/// Names an observer, for [`Harness::unsubscribe`].
#[derive(Debug)]
pub struct Subscription(usize);

impl<'m, M: Model> Harness<'m, M> {
    /// A harness in the model's first initial state. Where a step has several branches, it takes
    /// the first.
    pub fn new(model: &'m M) -> Result<Self, Refusal> {
        let first = model.initial()?.into_iter().next();
        Ok(Self::starting(model, first.map_or_else(|| model.declared_state(), Ok)?))
    }

    /// A harness in the state that a fixture describes, as `--from` starts.
    pub fn from_fixture(
        model: &'m M,
        fixture: &Fixture,
        leniency: Leniency,
    ) -> Result<Self, Refusal> {
        let mut harness = Self::starting(model, model.declared_state()?);
        harness.apply(fixture, leniency)?;
        Ok(harness)
    }

    /// A harness with the history in `ledger`: its positions, times, revisions and sources.
    pub fn replay(model: &'m M, ledger: &Ledger) -> Result<Self, Refusal> {
        let signature = model.signature();
        let (contract, fingerprint) = (ledger.contract.clone(), Some(ledger.fingerprint.clone()));
        Fixture { contract, fingerprint, ..Fixture::default() }
            .entries_for(signature, Leniency::default())?;
        let mut harness = Self::starting(model, model.state_from_json(&ledger.initial)?);
        for (position, change) in (1..).zip(&ledger.changes) {
            let index = fixture::variable_index(signature, &change.entry.slot.path)?;
            let is_in_order = change.position == position && change.time >= harness.now;
            harness.now = change.time;
            if !is_in_order
                || harness.records.write(index, &change.entry, change.time) != change.revision
            {
                let problem = "does not follow from those before it";
                return Err(Refusal::Malformed(format!("change {} {problem}", change.position)));
            }
        }
        let json = harness.records.state();
        harness.state = model.state_from_json(&json)?;
        fixture::check_invariants(model, &harness.state)?;
        harness.numbers.highest.iter_mut().zip(&ledger.tokens).for_each(|(to, from)| *to = *from);
        harness.numbers.adopt(signature, &json);
        harness.now = SystemTime::UNIX_EPOCH
            .checked_add(ledger.clock)
            .unwrap_or(harness.now)
            .max(harness.now);
        harness.changes.clone_from(&ledger.changes);
        Ok(harness)
    }

    fn starting(model: &'m M, state: M::State) -> Self {
        let (signature, initial) = (model.signature(), model.state_to_json(&state));
        let mut numbers = Numbers::new(signature);
        numbers.adopt(signature, &initial);
        Harness {
            model,
            state,
            records: Records::new(signature, &initial),
            initial,
            numbers,
            changes: Vec::new(),
            now: SystemTime::UNIX_EPOCH + START,
            metadata: Object::default(),
            random: None,
            observers: Vec::new(),
        }
    }

    /// Picks branches and actions at random from now on, the same way for the same seed.
    pub fn randomize(&mut self, seed: u64) {
        self.random = Some(fastrand::Rng::with_seed(seed));
    }

    /// The model's own state.
    pub fn state(&self) -> &M::State {
        &self.state
    }

    /// The state as an object of its variables, with the harness's token numbers.
    pub fn state_json(&self) -> Json {
        self.records.state()
    }

    /// The value, revision and status of a variable or a partition.
    pub fn read(&self, slot: impl Into<Slot>) -> Result<Record, Refusal> {
        let slot = slot.into();
        let index = fixture::variable_index(self.model.signature(), &slot.path)?;
        let variable = &self.records.variables[index];
        match &slot.partition {
            None => Ok(Record { value: variable.value(), ..variable.whole.clone() }),
            Some(_) if !variable.is_partitioned => Err(Refusal::not_a_map(slot)),
            Some(key) => Ok(variable.record(Some(key)).cloned().unwrap_or(Record::untouched(None))),
        }
    }

    /// The clock's reading. It starts at 2000-01-01T00:00:00Z.
    pub fn now(&self) -> SystemTime {
        self.now
    }

    /// Every change so far, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Empties the ledger, for a harness that runs long and whose history nobody reads.
    #[cfg(feature = "http")]
    pub(crate) fn forget_changes(&mut self) {
        self.changes.clear();
    }

    /// The history, to be saved and [replayed](Self::replay).
    pub fn ledger(&self) -> Ledger {
        let signature = self.model.signature();
        Ledger {
            contract: signature.name.clone(),
            fingerprint: signature.state_fingerprint().into(),
            initial: self.initial.clone(),
            clock: ledger::since_epoch(self.now),
            tokens: self.numbers.highest.clone(),
            changes: self.changes.clone(),
        }
    }

    /// Runs `act`, and returns its result with the changes that it caused.
    pub fn collect<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> (T, &[Change]) {
        let start = self.changes.len();
        (act(self), self.changes.get(start..).unwrap_or_default())
    }

    /// Tells `observer` of every later change, once the seed or step that made it is complete.
    pub fn subscribe(&mut self, observer: impl FnMut(&Change) + Send + 'm) -> Subscription {
        self.observers.push(Some(Box::new(observer)));
        Subscription(self.observers.len() - 1)
    }

    /// Stops telling an observer.
    pub fn unsubscribe(&mut self, subscription: Subscription) {
        self.observers.get_mut(subscription.0).and_then(Option::take);
    }

    /// The way that every change goes: into the records and the ledger, then to the observers.
    fn commit(&mut self, changes: Vec<(usize, Entry)>, source: &str) -> Vec<Change> {
        let start = self.changes.len();
        self.write(changes, source);
        self.write(self.records.expired(self.now), "clock");
        for change in &self.changes[start..] {
            self.observers.iter_mut().flatten().for_each(|observer| observer(change));
        }
        self.changes[start..].to_vec()
    }

    fn write(&mut self, changes: Vec<(usize, Entry)>, source: &str) {
        let (time, source) = (self.now, crate::value::Text::from(source));
        for (variable, entry) in changes {
            let revision = self.records.write(variable, &entry, time);
            let position = self.changes.len() as u64 + 1;
            self.changes.push(Change { position, time, source: source.clone(), revision, entry });
        }
    }
}
