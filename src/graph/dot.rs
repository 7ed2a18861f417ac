//! The graph in Graphviz's DOT language, a statement to a line.

use std::io::{self, Write};

use dashmap::DashMap;
use graphviz_rust::dot_structures::{Attribute, GraphAttributes, Id};
use graphviz_rust::printer::{DotPrinter, PrinterContext};

use super::stream::{push_number, write_each_state};
use super::{Edge, Label, LabelId, StateGraph, StateId};
use crate::model::{Model, Signature};
use crate::value::Json;

/// Longer lines and taller labels are shortened, so that one value cannot swamp the picture.
const MOST_COLUMNS: usize = 160;
const MOST_EDGE_LINES: usize = 6;
const MOST_STATE_LINES: usize = 40;
/// A variable that takes more than this is written an element to a line.
const WRAP_COLUMNS: usize = 44;

impl<S: Sync> StateGraph<'_, S> {
    /// Streams the graph as DOT. Parallel transitions are one edge, and so are a state's
    /// self-loops. Initial states are bold and green; states with a cut step are dashed.
    pub fn write_dot<M: Model<State = S>>(&self, model: &M, out: &mut dyn Write) -> io::Result<()> {
        self.write_dot_of_first(self.state_count(), model, out)
    }

    /// Writes the first `count` states and the transitions among them.
    pub(crate) fn write_dot_of_first<M: Model<State = S>>(
        &self,
        count: usize,
        model: &M,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let signature = model.signature();
        writeln!(out, "digraph {} {{", print(&quoted(&[&signature.name], "")))?;
        let font = ("fontname", "Helvetica");
        let node = [font, ("fontsize", "11"), ("shape", "box"), ("style", "rounded,filled")];
        let node = [&node[..], &[("color", "#64748b"), ("fillcolor", "#f8fafc")]].concat();
        for defaults in [
            GraphAttributes::Graph(attributes(&[font, ("rankdir", "LR"), ("nodesep", "0.3")])),
            GraphAttributes::Node(attributes(&node)),
            GraphAttributes::Edge(attributes(&[font, ("fontsize", "9"), ("color", "#64748b")])),
        ] {
            writeln!(out, "  {}", print(&defaults))?;
        }
        // graphviz-rust allocates a great deal, so each distinct list of attributes is printed once.
        let printed = DashMap::with_hasher(foldhash::fast::RandomState::default());
        let single: Vec<_> = self.labels().iter().map(|_| std::sync::OnceLock::new()).collect();
        write_each_state(
            self,
            count,
            out,
            |id, (edges, key): &mut (Vec<Edge>, Vec<LabelId>), line| {
                edges.clear();
                edges.extend(self.edges(id).iter().filter(|edge| edge.to.index() < count));
                let is_cut = !self.cuts(id).is_empty() || !self.is_expanded(id);
                let is_cut = is_cut || edges.len() < self.edges(id).len();
                let lines = state_lines(signature, &model.state_to_json(&self.state(id)));
                let style = node_attributes(&lines, id.index() < self.initial().len(), is_cut);
                push_statement(line, id, None, &style);

                edges.sort_by_key(|edge| edge.to);
                for group in edges.chunk_by(|a, b| a.to == b.to) {
                    let to = group[0].to;
                    let labels =
                        || group.iter().map(|edge| self.label(edge.label)).collect::<Vec<_>>();
                    let make = || edge_attributes(signature, &labels(), to == id);
                    if group.len() == 1 && to != id {
                        push_statement(
                            line,
                            id,
                            Some(to),
                            single[group[0].label.index()].get_or_init(make),
                        );
                        continue;
                    }
                    // A self-loop names only operations, so its key is theirs, which no label's can equal.
                    key.clear();
                    key.extend(group.iter().map(|edge| match to == id {
                        true => LabelId(!self.label(edge.label).call.operation.0),
                        false => edge.label,
                    }));
                    key.dedup();
                    if !printed.contains_key(key) {
                        printed.insert(key.clone(), make());
                    }
                    printed
                        .view(key, |_, style: &String| push_statement(line, id, Some(to), style));
                }
                Ok(())
            },
        )?;
        writeln!(out, "}}")
    }
}

fn push_statement(line: &mut Vec<u8>, from: StateId, to: Option<StateId>, attributes: &str) {
    line.extend_from_slice(b"  ");
    push_number(line, from.0);
    if let Some(to) = to {
        line.extend_from_slice(b" -> ");
        push_number(line, to.0);
    }
    line.push(b' ');
    line.extend_from_slice(attributes.as_bytes());
    line.push(b'\n');
}

fn node_attributes(lines: &[String], is_initial: bool, is_cut: bool) -> String {
    let mut list = vec![Attribute(Id::Plain("label".into()), quoted(lines, "\\l"))];
    if is_initial {
        list.extend(attributes(&[
            ("color", "#15803d"),
            ("fillcolor", "#dcfce7"),
            ("penwidth", "2"),
        ]));
    }
    if is_cut {
        list.extend(attributes(&[("style", "rounded,filled,dashed")]));
    }
    print(&list)
}

fn edge_attributes(signature: &Signature, labels: &[&Label], is_loop: bool) -> String {
    let lines = edge_lines(signature, labels, is_loop);
    let mut list = vec![Attribute(Id::Plain("label".into()), quoted(&lines, "\\n"))];
    if is_loop {
        list.extend(attributes(&[
            ("color", "#cbd5e1"),
            ("fontcolor", "#94a3b8"),
            ("arrowsize", "0.6"),
        ]));
    } else if labels.iter().all(|label| signature.operation(label.call.operation).is_action) {
        list.extend(attributes(&[("style", "dashed")]));
    }
    print(&list)
}

/// A state's label: a line for each variable, or for each element of a long one.
fn state_lines(signature: &Signature, state: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    let variables = signature.variables.iter();
    for (name, value) in variables.filter_map(|v| Some((&v.name, state.get(&v.name)?))) {
        let line = format!("{name}: {}", value.readable());
        match value {
            _ if line.len() <= WRAP_COLUMNS || value.token_label().is_some() => lines.push(line),
            Json::Object(fields) => {
                lines.push(format!("{name}:"));
                lines.extend(
                    fields.iter().map(|(key, value)| format!("  {key}: {}", value.readable())),
                );
            }
            Json::Array(items) if items.iter().any(|item| item.as_object().is_some()) => {
                lines.push(format!("{name}:"));
                lines.extend(items.iter().map(|item| format!("  {}", item.readable())));
            }
            _ => lines.push(line),
        }
    }
    shortened(lines, MOST_STATE_LINES)
}

/// An edge's label: a line for each call, or for a self-loop, for each operation.
fn edge_lines(signature: &Signature, labels: &[&Label], is_loop: bool) -> Vec<String> {
    let line = |label: &&Label| {
        let operation = signature.operation(label.call.operation);
        if is_loop {
            return operation.name.to_string();
        }
        let arguments = operation.parameters.iter().filter_map(|p| label.call.request.get(&p.name));
        let arguments: Vec<_> = arguments.map(Json::readable).collect();
        let outcome =
            if label.outcome == "ok" { String::new() } else { format!(" {}", label.outcome) };
        format!("{}({}){outcome}", operation.name, arguments.join(", "))
    };
    let mut lines: Vec<_> = labels.iter().map(line).collect();
    lines.dedup();
    shortened(lines, MOST_EDGE_LINES)
}

fn shortened(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        let more = lines.drain(most - 1..).count();
        lines.push(format!("and {more} more"));
    }
    for line in lines.iter_mut().filter(|line| line.len() > MOST_COLUMNS) {
        line.truncate(line.floor_char_boundary(MOST_COLUMNS));
        line.push('…');
    }
    lines
}

/// A DOT string in which each line is plain text, followed by `ending`. graphviz-rust does not
/// escape, and Graphviz expands HTML entities even in quoted strings.
fn quoted(lines: &[impl AsRef<str>], ending: &str) -> Id {
    let mut text = String::from('"');
    for line in lines {
        for character in line.as_ref().chars() {
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '&' => text.push_str("&amp;"),
                _ if character.is_control() => text.push(char::REPLACEMENT_CHARACTER),
                _ => text.push(character),
            }
        }
        text.push_str(ending);
    }
    text.push('"');
    Id::Escaped(text)
}

fn attributes(pairs: &[(&str, &str)]) -> Vec<Attribute> {
    let pair =
        |&(name, value): &(&str, &str)| Attribute(Id::Plain(name.into()), quoted(&[value], ""));
    pairs.iter().map(pair).collect()
}

fn print(syntax: &impl DotPrinter) -> String {
    syntax.print(PrinterContext::default().always_inline())
}
