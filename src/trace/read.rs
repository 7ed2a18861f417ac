//! Reading every shape of scenario and trace file, an entry at a time.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Entry, SUITE_FORMAT, Scenario};
use crate::value::{Json, Text};

/// The most bytes on one line of a `.jsonl` file.
const MAX_LINE: u64 = 64 << 20;

/// A file's scenarios, and what it says of their contract.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suite {
    /// Empty unless the file is a generated suite.
    pub header: Header,
    /// The scenarios or traces.
    pub scenarios: Vec<Scenario>,
}

/// The contract that a suite was generated from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Its name.
    pub contract: Option<Text>,
    /// Its [fingerprint](crate::model::Signature::fingerprint).
    pub fingerprint: Option<Text>,
}

/// What `[[a, b], [c, d]]` means, where nothing else in the file settles it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// One scenario of two groups.
    Groups,
    /// Two scenarios.
    Scenarios,
}

/// One piece of a file that is being streamed.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every item is an entry")]
pub enum Item {
    /// A scenario with this name begins. One comes before any entry.
    Begin(String),
    /// The scenario's next entry, with its line if the file is JSON lines.
    Entry(Entry, Option<usize>),
}

/// A file that cannot be read as scenarios.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ReadError {
    /// The file.
    pub file: PathBuf,
    /// The line, counted from 1, if known.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        write!(f, ": {}", self.message)
    }
}

/// Reads a whole file: a scenario, a trace, an array of them, a suite, or `.jsonl` lines.
pub fn read(path: impl AsRef<Path>, nesting: Nesting) -> Result<Suite, ReadError> {
    let mut scenarios: Vec<Scenario> = Vec::new();
    let header = stream(path.as_ref(), nesting, &mut |item| {
        match (item, scenarios.last_mut()) {
            (Item::Begin(name), _) => scenarios.push(Scenario { name, entries: Vec::new() }),
            (Item::Entry(entry, _), Some(scenario)) => scenario.entries.push(entry),
            (Item::Entry(..), None) => unreachable!("a scenario begins before its entries"),
        }
        ControlFlow::Continue(())
    })?;
    Ok(Suite { header, scenarios })
}

/// As [`read`], handing each piece to `visit` as it is read, until that breaks.
pub fn stream(
    path: &Path,
    nesting: Nesting,
    visit: &mut dyn FnMut(Item) -> ControlFlow<()>,
) -> Result<Header, ReadError> {
    let mut reader = Reader::new(nesting, visit);
    match reader.file(path) {
        Err((line, message)) if !reader.is_stopped => {
            Err(ReadError { file: path.into(), line, message })
        }
        _ => Ok(reader.header),
    }
}

/// Whether the file's meaning depends on the [`Nesting`]. A pipe, which this would use up, is not
/// looked at.
pub fn is_ambiguous(path: &Path) -> bool {
    let stop = &mut |_| ControlFlow::Break(());
    let mut reader = Reader::new(Nesting::Groups, stop);
    path.is_file() && reader.file(path).is_err() && reader.needed_nesting
}

/// A message, with its line if known.
type Problem = (Option<usize>, String);

struct Reader<'v> {
    visit: &'v mut dyn FnMut(Item) -> ControlFlow<()>,
    nesting: Nesting,
    needed_nesting: bool,
    header: Header,
    has_begun: bool,
    /// The visitor broke off. That unwinds as an error, which is then dropped.
    is_stopped: bool,
}

impl<'v> Reader<'v> {
    fn new(nesting: Nesting, visit: &'v mut dyn FnMut(Item) -> ControlFlow<()>) -> Self {
        let (needed_nesting, header, has_begun, is_stopped) = Default::default();
        Reader { visit, nesting, needed_nesting, header, has_begun, is_stopped }
    }

    fn file(&mut self, path: &Path) -> Result<(), Problem> {
        let io = |error: std::io::Error| (None, error.to_string());
        let mut input = BufReader::with_capacity(1 << 16, File::open(path).map_err(io)?);
        if input.fill_buf().map_err(io)?.starts_with("\u{feff}".as_bytes()) {
            input.consume(3);
        }
        let has_extension = |name| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(name));
        if has_extension("jsonl") || has_extension("ndjson") {
            return self.lines(input);
        }
        let mut json = serde_json::Deserializer::from_reader(input);
        Document(self)
            .deserialize(&mut json)
            .and_then(|()| json.end())
            .map_err(|error| (Some(error.line()).filter(|line| *line > 0), without_place(&error)))
    }

    fn lines(&mut self, mut input: impl BufRead) -> Result<(), Problem> {
        let mut text = String::new();
        for number in 1.. {
            let at = |message| (Some(number), message);
            text.clear();
            match input.by_ref().take(MAX_LINE).read_line(&mut text) {
                Ok(0) => break,
                Ok(length) if length as u64 == MAX_LINE => {
                    return Err(at(format!("the line is over {} MiB long", MAX_LINE >> 20)));
                }
                Ok(_) if text.trim().is_empty() => {}
                Ok(_) => {
                    let json = Json::parse(&text).map_err(|error| at(without_place(&error)))?;
                    self.line(json, number).map_err(at)?;
                }
                Err(error) => return Err(at(error.to_string())),
            }
        }
        if self.has_begun { Ok(()) } else { Err((None, "the file has no steps".into())) }
    }

    fn line(&mut self, json: Json, number: usize) -> Result<(), String> {
        if json.get("reset") == Some(&Json::Bool(true)) && json.get("operation").is_none() {
            self.begin(json.get("name"))
        } else if is_named_scenario(&json) {
            self.scenario(json)
        } else {
            self.entry(json, Some(number))
        }
    }

    fn send(&mut self, item: Item) -> Result<(), String> {
        self.is_stopped = (self.visit)(item).is_break();
        if self.is_stopped { Err(String::new()) } else { Ok(()) }
    }

    fn begin(&mut self, name: Option<&Json>) -> Result<(), String> {
        self.has_begun = true;
        self.send(Item::Begin(name.and_then(Json::as_str).unwrap_or_default().into()))
    }

    fn entry(&mut self, json: Json, line: Option<usize>) -> Result<(), String> {
        let entry = Entry::from_json(json).map_err(|bad| bad.0)?;
        if !self.has_begun {
            self.begin(None)?;
        }
        self.send(Item::Entry(entry, line))
    }

    fn numbered_entry(&mut self, index: usize, json: Json) -> Result<(), String> {
        self.entry(json, None).map_err(|message| format!("entry {}: {message}", index + 1))
    }

    /// An array of entries, or `{"name", "steps"}`.
    fn scenario(&mut self, json: Json) -> Result<(), String> {
        self.begin(json.get("name"))?;
        let entries = match json {
            Json::Object(mut fields) => fields.remove("steps").unwrap_or_default(),
            other => other,
        };
        let Json::Array(entries) = entries else {
            return Err("a scenario must be an array of steps, or an object with `steps`".into());
        };
        entries
            .into_iter()
            .enumerate()
            .try_for_each(|(index, json)| self.numbered_entry(index, json))
    }

    fn element(&mut self, index: usize, json: Json, holds: Nesting) -> Result<(), String> {
        match holds {
            Nesting::Groups => self.numbered_entry(index, json),
            Nesting::Scenarios => {
                self.scenario(json).map_err(|message| format!("scenario {}: {message}", index + 1))
            }
        }
    }
}

fn is_named_scenario(json: &Json) -> bool {
    json.get("steps").is_some() && json.get("operation").is_none()
}

fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = text.strip_suffix(&place).unwrap_or(&text);
    if error.is_syntax() {
        format!("this is not JSON: {message} (column {})", error.column())
    } else if error.is_eof() {
        format!("the JSON is cut short: {message}")
    } else {
        message.into()
    }
}

/// A whole `.json` file.
struct Document<'r, 'v>(&'r mut Reader<'v>);

impl<'de> DeserializeSeed<'de> for Document<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Document<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of steps, or a suite")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<(), A::Error> {
        Elements(self.0, None).visit_seq(elements)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (reader, mut name, mut has_content) = (self.0, None, false);
        while let Some(field) = fields.next_key::<Text>()? {
            has_content |= field == "scenarios" || field == "steps";
            match field.as_str() {
                "scenarios" => {
                    fields.next_value_seed(Elements(reader, Some(Nesting::Scenarios)))?
                }
                "steps" => {
                    reader.begin(name.as_ref()).map_err(de::Error::custom)?;
                    fields.next_value_seed(Elements(reader, Some(Nesting::Groups)))?;
                }
                "name" => name = Some(fields.next_value()?),
                "contract" => reader.header.contract = fields.next_value()?,
                "fingerprint" => reader.header.fingerprint = fields.next_value()?,
                "format" => {
                    let format: Text = fields.next_value()?;
                    if format != SUITE_FORMAT {
                        let message = format!("the format is {format:?}, not {SUITE_FORMAT:?}");
                        return Err(de::Error::custom(message));
                    }
                }
                _ => drop(fields.next_value::<de::IgnoredAny>()?),
            }
        }
        if has_content {
            return Ok(());
        }
        Err(de::Error::custom(
            "expected an array of steps, or an object with `steps` or `scenarios`; \
             a file with a step to a line must be named *.jsonl",
        ))
    }
}

/// An array of entries or of scenarios, which its elements must show if it is not yet known.
struct Elements<'r, 'v>(&'r mut Reader<'v>, Option<Nesting>);

impl<'de> DeserializeSeed<'de> for Elements<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Elements<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let Elements(reader, mut holds) = self;
        let (mut waiting, mut count) = (Vec::new(), 0);
        while let Some(json) = elements.next_element::<Json>()? {
            holds = holds.or(match &json {
                Json::Array(inner) => {
                    inner.iter().any(|it| it.as_array().is_some()).then_some(Nesting::Scenarios)
                }
                _ if is_named_scenario(&json) => Some(Nesting::Scenarios),
                _ => Some(Nesting::Groups),
            });
            waiting.push((count, json));
            count += 1;
            if let Some(holds) = holds {
                let mut ready = waiting.drain(..);
                let sent = ready.try_for_each(|(index, json)| reader.element(index, json, holds));
                sent.map_err(de::Error::custom)?;
            }
        }
        if holds.is_none() && count == 0 {
            return reader.begin(None).map_err(de::Error::custom);
        }
        reader.needed_nesting = holds.is_none();
        let holds = reader.nesting;
        let sent =
            waiting.into_iter().try_for_each(|(index, json)| reader.element(index, json, holds));
        sent.map_err(de::Error::custom)
    }
}
