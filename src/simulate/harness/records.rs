//! The value, revision and status of every variable and partition.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use crate::fixture::{Entry, Slot, Status, assemble, emptied};
use crate::model::{Signature, partitions};
use crate::value::{Json, Object, Text};

/// How one variable or partition stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its value, if it has one.
    pub value: Option<Json>,
    /// How often it has changed. A map's revision also counts the changes to its partitions.
    pub revision: u64,
    /// Its status.
    pub status: Status,
    /// The metadata of its last change.
    pub metadata: Object,
    /// When it turns stale.
    pub stale_at: Option<SystemTime>,
}

impl Record {
    /// A record that has never changed.
    pub(super) fn untouched(value: Option<Json>) -> Record {
        let status = if value.is_some() { Status::Ready } else { Status::Absent };
        Record { value, revision: 0, status, metadata: Object::default(), stale_at: None }
    }
}

/// One variable. If it is a map, `whole` holds an empty one and `partitions` the contents.
pub(super) struct Variable {
    pub name: Text,
    pub is_partitioned: bool,
    pub whole: Record,
    /// Each key as JSON and its record, by the key's text.
    pub partitions: BTreeMap<Text, (Json, Record)>,
}

impl Variable {
    pub fn value(&self) -> Option<Json> {
        let whole = self.whole.value.as_ref()?;
        let present = self.partitions.values();
        let present = present.filter_map(|(key, it)| Some((key.clone(), it.value.as_ref()?)));
        Some(if self.is_partitioned { assemble(whole, present) } else { whole.clone() })
    }

    pub fn record(&self, partition: Option<&Json>) -> Option<&Record> {
        let Some(key) = partition else { return Some(&self.whole) };
        self.partitions.get(&key.to_key()).map(|(_, record)| record)
    }
}

pub(super) struct Records {
    pub variables: Vec<Variable>,
    /// When each value that is ready and has a lifetime turns stale, with its variable and key.
    expiries: BTreeSet<(SystemTime, usize, Option<Json>)>,
}

impl Records {
    pub fn new(signature: &Signature, state: &Json) -> Records {
        let variables = signature.variables.iter().map(|variable| {
            let is_partitioned = variable.is_partitioned();
            let value = state.get(&variable.name);
            let map = value.filter(|_| is_partitioned);
            let whole = if is_partitioned {
                Some(emptied(map.unwrap_or(&Json::Null)))
            } else {
                value.cloned()
            };
            let partitions = map.into_iter().flat_map(partitions);
            let partitions = partitions
                .map(|(key, value)| (key.to_key(), (key, Record::untouched(Some(value.clone())))));
            Variable {
                name: variable.name.clone(),
                is_partitioned,
                whole: Record::untouched(whole),
                partitions: partitions.collect(),
            }
        });
        Records { variables: variables.collect(), expiries: BTreeSet::new() }
    }

    pub fn state(&self) -> Json {
        let values = self.variables.iter().filter_map(|it| Some((it.name.clone(), it.value()?)));
        Json::Object(values.collect())
    }

    /// Makes the change that `entry` describes, and returns the new revision.
    pub fn write(&mut self, index: usize, entry: &Entry, now: SystemTime) -> u64 {
        let variable = &mut self.variables[index];
        let (key, record) = match &entry.slot.partition {
            None => (None, &mut variable.whole),
            Some(key) => {
                variable.whole.revision += 1;
                if variable.whole.status.is_removed() && entry.value.is_some() {
                    variable.whole.status = Status::Ready;
                }
                let new = || (key.clone(), Record::untouched(None));
                let (key, record) = variable.partitions.entry(key.to_key()).or_insert_with(new);
                (Some(&*key), record)
            }
        };
        if let Some(time) = record.stale_at {
            self.expiries.remove(&(time, index, key.cloned()));
        }
        let lifetime = entry.lifetime.filter(|_| entry.status == Status::Ready);
        record.stale_at = lifetime.and_then(|lifetime| now.checked_add(lifetime));
        self.expiries.extend(record.stale_at.map(|time| (time, index, key.cloned())));
        if key.is_some() {
            record.value.clone_from(&entry.value);
        } else if !variable.is_partitioned {
            record.value = Some(entry.value.clone().unwrap_or_default());
        }
        record.revision += 1;
        record.status = entry.status;
        record.metadata.clone_from(&entry.metadata);
        record.revision
    }

    /// The changes that turn stale each value whose time has come, earliest first.
    pub fn expired(&self, now: SystemTime) -> Vec<(usize, Entry)> {
        let due = self.expiries.iter().take_while(|(time, ..)| *time <= now);
        let stale = due.filter_map(|(_, index, key)| {
            let variable = &self.variables[*index];
            let record = variable.record(key.as_ref())?;
            let entry = Entry {
                slot: Slot { path: variable.name.clone(), partition: key.clone() },
                status: Status::Stale,
                value: record.value.clone().filter(|_| key.is_some() || !variable.is_partitioned),
                metadata: record.metadata.clone(),
                ..Entry::default()
            };
            Some((*index, entry))
        });
        stale.collect()
    }
}
