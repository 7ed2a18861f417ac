//! The history of a harness, and its file format.

use std::fmt;
use std::time::{Duration, SystemTime};

use crate::fixture::{Entry, Fields, Refusal, seconds, write_document};
use crate::value::{Json, Text};

const FORMAT: &str = "statewalk.ledger/1";

/// One change to one variable or partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Its place in the ledger, counted from 1.
    pub position: u64,
    /// When it happened, on the harness's clock.
    pub time: SystemTime,
    /// What caused it: an operation or action, a seed's source, `test-fixture` or `clock`.
    pub source: Text,
    /// The revision that it made.
    pub revision: u64,
    /// What changed, and its new status, value and metadata. A map's values are in the changes
    /// to its partitions.
    pub entry: Entry,
}

/// The exact history of a harness, from which [`Harness::replay`](super::Harness::replay) makes
/// another just like it. Its `Display` is its file format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ledger {
    pub(super) contract: Text,
    pub(super) fingerprint: Text,
    pub(super) initial: Json,
    /// The clock's reading, since the Unix epoch.
    pub(super) clock: Duration,
    /// The highest number given to a token of each type.
    pub(super) tokens: Vec<i32>,
    pub(super) changes: Vec<Change>,
}

impl Ledger {
    /// Reads a ledger's text.
    pub fn parse(text: &str) -> Result<Ledger, Refusal> {
        let mut fields = Fields::parse(text)?;
        fields.check_format(FORMAT)?;
        let number = |json: &Json| i32::try_from(json.as_int()?).ok().filter(|it| *it >= 0);
        let numbers = |json: Json| json.as_array()?.iter().map(number).collect();
        Ok(Ledger {
            contract: fields.required("contract", Fields::text)?,
            fingerprint: fields.required("fingerprint", Fields::text)?,
            initial: fields.required("initial", |fields, name| Ok(fields.any(name)))?,
            clock: fields.required("clock", Fields::seconds)?,
            tokens: fields.take("tokens", "an array of counts", numbers)?.unwrap_or_default(),
            changes: fields.list("changes", Change::from_fields)?,
        })
    }

    /// Every change, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let head = [
            ("format", FORMAT.into()),
            ("contract", self.contract.clone().into()),
            ("fingerprint", self.fingerprint.clone().into()),
            ("clock", seconds(self.clock)),
            ("tokens", Json::Array(self.tokens.iter().copied().map(Json::from).collect())),
            ("initial", self.initial.clone()),
        ];
        write_document(f, &head, "changes", self.changes.iter().map(Change::fields))
    }
}

impl Change {
    fn from_fields(fields: &mut Fields) -> Result<Change, Refusal> {
        let time = SystemTime::UNIX_EPOCH.checked_add(fields.required("time", Fields::seconds)?);
        Ok(Change {
            position: fields.required("position", Fields::count)?,
            time: time.ok_or_else(|| Refusal::Malformed("a `time` is out of range".into()))?,
            source: fields.required("source", Fields::text)?,
            revision: fields.required("revision", Fields::count)?,
            entry: Entry::from_fields(fields)?,
        })
    }

    fn fields(&self) -> Vec<(&'static str, Json)> {
        let mut fields = vec![
            ("position", self.position.into()),
            ("time", seconds(since_epoch(self.time))),
            ("source", self.source.clone().into()),
            ("revision", self.revision.into()),
        ];
        fields.extend(self.entry.fields());
        fields
    }
}

pub(super) fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
