//! Writing scenarios and traces, a step to a line.

use std::io::{self, Write};

use super::{Entry, SUITE_FORMAT, Scenario};
use crate::value::Json;

/// Writes a suite a scenario at a time. Give it a buffered writer.
pub struct SuiteWriter<W> {
    out: W,
    is_empty: bool,
}

impl<W: Write> SuiteWriter<W> {
    /// Begins a suite for the contract with this name and fingerprint.
    pub fn new(mut out: W, contract: &str, fingerprint: &str) -> io::Result<Self> {
        writeln!(out, "{{\n  \"format\": \"{SUITE_FORMAT}\",")?;
        writeln!(out, "  \"contract\": {},", Json::from(contract))?;
        write!(out, "  \"fingerprint\": {},\n  \"scenarios\": [", Json::from(fingerprint))?;
        Ok(SuiteWriter { out, is_empty: true })
    }

    pub(crate) fn out(&self) -> &W {
        &self.out
    }

    /// Adds a scenario.
    pub fn write(&mut self, scenario: &Scenario) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        write!(self.out, "{comma}\n    ")?;
        write_named(&mut self.out, scenario, "    ")
    }

    /// Adds a scenario with no groups, whose steps are JSON text already.
    pub(crate) fn write_lines<'a>(
        &mut self,
        name: &str,
        steps: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        write!(self.out, "{comma}\n    {{\"name\": {}, \"steps\": [", Json::from(name))?;
        for (index, step) in steps.enumerate() {
            self.out.write_all(&b",\n      "[usize::from(index == 0)..])?;
            self.out.write_all(step)?;
        }
        self.out.write_all(b"\n    ]}")
    }

    /// Ends the suite, and gives the writer back flushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(b"\n  ]\n}\n")?;
        self.out.flush()?;
        Ok(self.out)
    }
}

/// Writes one scenario or trace as a `.json` file: an array of its entries.
///
/// An array of nothing but groups could be read as several scenarios, so such a scenario is
/// written as `{"name", "steps"}`.
pub fn write_scenario(mut out: impl Write, scenario: &Scenario) -> io::Result<()> {
    let is_group = |entry: &Entry| matches!(entry, Entry::Group(_));
    if !scenario.entries.is_empty() && scenario.entries.iter().all(is_group) {
        write_named(&mut out, scenario, "")?;
    } else {
        write_entries(&mut out, &scenario.entries, "")?;
    }
    writeln!(out)
}

fn write_named(out: &mut impl Write, scenario: &Scenario, indent: &str) -> io::Result<()> {
    write!(out, "{{\"name\": {}, \"steps\": ", Json::from(scenario.name.as_str()))?;
    write_entries(out, &scenario.entries, indent)?;
    out.write_all(b"}")
}

fn write_entries(out: &mut impl Write, entries: &[Entry], indent: &str) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, entry) in entries.iter().enumerate() {
        write!(out, "{}\n{indent}  ", if index == 0 { "" } else { "," })?;
        let Entry::Group(steps) = entry else {
            serde_json::to_writer(&mut *out, entry)?;
            continue;
        };
        out.write_all(b"[")?;
        for (index, step) in steps.iter().enumerate() {
            write!(out, "{}\n{indent}    ", if index == 0 { "" } else { "," })?;
            serde_json::to_writer(&mut *out, step)?;
        }
        write!(out, "\n{indent}  ]")?;
    }
    write!(out, "\n{indent}]")
}

/// Writes traces to a `.jsonl` file as they happen. Each line is handed over in one write, so an
/// unbuffered file loses nothing in a crash.
pub struct TraceWriter<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> TraceWriter<W> {
    /// A writer that has written nothing.
    pub fn new(out: W) -> Self {
        TraceWriter { out, line: Vec::new() }
    }

    /// Begins a trace from an initial state. A file of one trace does not need this.
    pub fn begin(&mut self, name: &str) -> io::Result<()> {
        self.write_line(&crate::json!({ "reset": true, "name": name }))
    }

    /// Adds a step or a group.
    pub fn write(&mut self, entry: &Entry) -> io::Result<()> {
        self.write_line(entry)
    }

    /// Gives the writer back flushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_line(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, value)?;
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}
