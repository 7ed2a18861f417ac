//! Saying what the world looks like: seeds and fixtures.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::records::Record;
use super::{Change, Harness};
use crate::fixture::{self, Entry, Fixture, Leniency, Refusal, Slot, Status};
use crate::model::{Model, partitions};
use crate::value::{Json, Object, Text};

/// A set of changes that [`apply`](Self::apply) makes together, or not at all.
#[must_use = "a seed does nothing until it is applied"]
pub struct Seed<'h, 'm, M: Model> {
    harness: &'h mut Harness<'m, M>,
    source: Text,
    metadata: Object,
    entries: Vec<Entry>,
}

impl<M: Model> Seed<'_, '_, M> {
    /// Labels the changes in the ledger. The default is `test-seed`.
    pub fn source(self, source: &str) -> Self {
        Seed { source: source.into(), ..self }
    }

    /// Adds metadata to all of the changes.
    pub fn metadata(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.metadata.insert(name, value);
        self
    }

    /// Sets a variable, or a partition: `set("now", 5)`, `set(("accounts", "alice"), 100)`.
    pub fn set(self, slot: impl Into<Slot>, value: impl Into<Json>) -> Self {
        self.entry(Entry { slot: slot.into(), value: Some(value.into()), ..Entry::default() })
    }

    /// As [`set`](Self::set), for a value that turns stale when `lifetime` has passed.
    pub fn set_for(
        self,
        slot: impl Into<Slot>,
        value: impl Into<Json>,
        lifetime: Duration,
    ) -> Self {
        let (value, lifetime) = (Some(value.into()), Some(lifetime));
        self.entry(Entry { slot: slot.into(), value, lifetime, ..Entry::default() })
    }

    /// Marks a value as invalidated, and keeps it. It may be one that this seed sets.
    pub fn invalidate(self, slot: impl Into<Slot>) -> Self {
        self.entry(Entry { slot: slot.into(), status: Status::Invalidated, ..Entry::default() })
    }

    /// Removes a partition, empties a map, or puts any other variable back to its declared value.
    pub fn clear(self, slot: impl Into<Slot>) -> Self {
        self.entry(Entry { slot: slot.into(), status: Status::Cleared, ..Entry::default() })
    }

    /// Adds a change spelled out in full. Of two for one slot, the later wins.
    pub fn entry(mut self, entry: Entry) -> Self {
        self.entries.push(entry);
        self
    }

    /// Makes the changes, unless one does not fit or the result breaks an invariant.
    pub fn apply(self) -> Result<Vec<Change>, Refusal> {
        let mut last: BTreeMap<_, Entry> = BTreeMap::new();
        for mut entry in self.entries {
            let slot = (entry.slot.path.clone(), entry.slot.partition.as_ref().map(Json::to_key));
            let earlier = last.remove(&slot).and_then(|earlier| earlier.value);
            entry.value = entry.value.or(earlier);
            entry.metadata = merged(&self.metadata, &entry.metadata);
            last.insert(slot, entry);
        }
        self.harness.lay(&last.values().collect::<Vec<_>>(), &self.source)
    }
}

impl<'m, M: Model> Harness<'m, M> {
    /// Begins a set of changes to the state.
    pub fn seed(&mut self) -> Seed<'_, 'm, M> {
        let (source, metadata) = ("test-seed".into(), Object::default());
        Seed { harness: self, source, metadata, entries: Vec::new() }
    }

    /// Seeds what a fixture lists, as new revisions with the source `test-fixture`.
    /// What it does not list stays as it is.
    pub fn apply(&mut self, fixture: &Fixture, leniency: Leniency) -> Result<Vec<Change>, Refusal> {
        let entries = fixture.entries_for(self.model.signature(), leniency)?;
        let changes = self.lay(&entries, "test-fixture")?;
        self.metadata = merged(&self.metadata, &fixture.metadata);
        Ok(changes)
    }

    /// The state as a fixture, with its statuses, metadata and what is left of its lifetimes.
    /// [`Fixture::only`] narrows it to some paths.
    pub fn capture(&self) -> Result<Fixture, Refusal> {
        let signature = self.model.signature();
        let mut fixture = Fixture::capture(self.model, &self.state)?;
        let mut plain = std::mem::take(&mut fixture.states).into_iter().peekable();
        for (variable, declared) in self.records.variables.iter().zip(&signature.variables) {
            let type_name = Text::from(&declared.type_name);
            let blank = |partition, value| Entry {
                slot: Slot { path: variable.name.clone(), partition },
                type_name: type_name.clone(),
                value,
                ..Entry::default()
            };
            let whole = plain.next_if(|it| it.slot == Slot::from(variable.name.as_str()));
            let unmarked =
                whole.clone().unwrap_or_else(|| blank(None, variable.whole.value.clone()));
            let marked = self.marked(unmarked.clone(), &variable.whole);
            if whole.is_some() || (variable.is_partitioned && marked != unmarked) {
                fixture.states.push(marked);
            }
            while let Some(entry) = plain.next_if(|it| it.slot.path == variable.name) {
                let key = entry
                    .slot
                    .partition
                    .clone()
                    .map(|key| self.numbers.numbered_key(signature, key));
                let record = variable.record(key.as_ref()).ok_or(Refusal::Lossy)?;
                fixture.states.push(self.marked(entry, record));
            }
            // A token that has left the state has no rank to be saved under.
            let is_kept = |(key, record): &&(Json, Record)| {
                let is_cleared = [record.status, variable.whole.status].contains(&Status::Cleared);
                let is_marked = is_cleared || !record.metadata.is_empty();
                record.value.is_none() && is_marked && !super::tokens::is_in_key(signature, key)
            };
            let removed = variable.partitions.values().filter(is_kept);
            fixture
                .states
                .extend(removed.map(|(key, it)| self.marked(blank(Some(key.clone()), None), it)));
        }
        Ok(Fixture { metadata: self.metadata.clone(), ..fixture })
    }

    fn marked(&self, entry: Entry, record: &Record) -> Entry {
        Entry {
            status: record.status,
            value: entry.value.filter(|_| !record.status.is_removed()),
            metadata: record.metadata.clone(),
            lifetime: record.stale_at.and_then(|time| time.duration_since(self.now).ok()),
            ..entry
        }
    }

    fn lay(&mut self, entries: &[&Entry], source: &str) -> Result<Vec<Change>, Refusal> {
        let json =
            fixture::overlay_json(self.model, &self.records.state(), entries.iter().copied())?;
        let state = self.model.state_from_json(&json)?;
        fixture::check_invariants(self.model, &state)?;
        self.numbers.adopt(self.model.signature(), &json);
        self.state = state;
        let changes = self.differences(entries);
        Ok(self.commit(changes, source))
    }

    /// The changes that bring the records up to the state: what differs, and what `listed` names.
    /// An entry for a whole map speaks for each of its partitions that has no entry of its own.
    pub(super) fn differences(&self, listed: &[&Entry]) -> Vec<(usize, Entry)> {
        let state =
            self.numbers.numbered(self.model.signature(), self.model.state_to_json(&self.state));
        let mut changes = Vec::new();
        for (index, variable) in self.records.variables.iter().enumerate() {
            let own = listed.iter().filter(|entry| entry.slot.path == variable.name);
            let own: BTreeMap<Option<Text>, &Entry> =
                own.map(|it| (it.slot.partition.as_ref().map(Json::to_key), *it)).collect();
            let mut note =
                |partition: Option<Json>, value: Option<&Json>, listed: Option<&&Entry>| {
                    let old = variable.record(partition.as_ref());
                    if listed.is_some() || value != old.and_then(|old| old.value.as_ref()) {
                        let slot = Slot { path: variable.name.clone(), partition };
                        changes.push((index, changed(slot, value, listed.copied(), old)));
                    }
                };
            let (value, whole) = (state.get(&variable.name), own.get(&None));
            if !variable.is_partitioned {
                note(None, value, whole);
                continue;
            }
            if whole.is_some() {
                note(None, None, whole);
            }
            let mut present = BTreeSet::new();
            for (key, value) in value.into_iter().flat_map(partitions) {
                let text = Some(key.to_key());
                note(Some(key), Some(value), own.get(&text).or(whole));
                present.insert(text);
            }
            for (text, (key, record)) in &variable.partitions {
                let text = Some(text.clone());
                if record.value.is_some() && !present.contains(&text) && !own.contains_key(&text) {
                    note(Some(key.clone()), None, whole.filter(|it| it.status.is_removed()));
                }
            }
            for (text, entry) in &own {
                if text.is_some() && entry.status.is_removed() && !present.contains(text) {
                    note(entry.slot.partition.clone(), None, Some(entry));
                }
            }
        }
        changes
    }
}

/// The change that gives `slot` this value, with the status and metadata that were asked for.
pub(super) fn changed(
    slot: Slot,
    value: Option<&Json>,
    listed: Option<&Entry>,
    old: Option<&Record>,
) -> Entry {
    let asked = listed.map_or(Status::Ready, |entry| entry.status);
    let status = match (&slot.partition, value.is_some(), asked.is_removed()) {
        (Some(_), false, false) => Status::Absent,
        (Some(_), true, true) => Status::Ready,
        _ => asked,
    };
    let mut metadata = listed.map_or_default(|entry| entry.metadata.clone());
    // A mark leaves the value alone, and so what was said of it.
    if let Some((_, old)) = listed.filter(|it| it.value.is_none() && !asked.is_removed()).zip(old) {
        metadata = merged(&old.metadata, &metadata);
    }
    let lifetime = listed.and_then(|entry| entry.lifetime).filter(|_| status == Status::Ready);
    Entry { slot, status, value: value.cloned(), metadata, lifetime, ..Entry::default() }
}

fn merged(under: &Object, over: &Object) -> Object {
    under.iter().chain(over).cloned().collect()
}
