//! The words on states and edges, in any picture.

use super::Label;
use crate::model::Signature;
use crate::value::Json;

/// Longer lines and taller labels are shortened, so that one value cannot swamp the picture.
const MOST_COLUMNS: usize = 160;
const MOST_EDGE_LINES: usize = 6;
const MOST_STATE_LINES: usize = 40;
/// A variable that takes more than this is written an element to a line.
const WRAP_COLUMNS: usize = 44;

/// A state's label: a line for each variable, or for each element of a long one.
pub(super) fn state_lines(signature: &Signature, state: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    let variables = signature.variables.iter();
    for (name, value) in variables.filter_map(|v| Some((&v.name, state.get(&v.name)?))) {
        let line = named("", name, value);
        match value {
            _ if line.len() <= WRAP_COLUMNS || value.token_label().is_some() => lines.push(line),
            Json::Object(fields) => {
                lines.push(format!("{name}:"));
                lines.extend(fields.iter().map(|(key, value)| named("  ", key, value)));
            }
            Json::Array(items) if items.iter().any(|item| item.as_object().is_some()) => {
                lines.push(format!("{name}:"));
                lines.extend(items.iter().map(|item| after(&["  "], item)));
            }
            _ => lines.push(line),
        }
    }
    shortened(lines, MOST_STATE_LINES)
}

fn named(indent: &str, name: &str, value: &Json) -> String {
    after(&[indent, name, ": "], value)
}

fn after(start: &[&str], value: &Json) -> String {
    let mut line = String::with_capacity(MOST_COLUMNS);
    line.extend(start.iter().copied());
    value.push_readable(&mut line);
    line
}

/// The label of all the states in which a view has this value.
pub(super) fn value_lines(value: &Json, states: u64) -> Vec<String> {
    let tally = format!("({states} state{})", if states == 1 { "" } else { "s" });
    shortened(vec![value.readable(), tally], MOST_STATE_LINES)
}

/// An edge's label: a line for each call, or if it is to be brief, for each operation.
pub(super) fn edge_lines(signature: &Signature, labels: &[&Label], is_brief: bool) -> Vec<String> {
    let line = |label: &&Label| {
        let operation = signature.operation(label.call.operation);
        if is_brief {
            return operation.name.to_string();
        }
        let arguments = operation.parameters.iter().filter_map(|p| label.call.request.get(&p.name));
        let arguments: Vec<_> = arguments.map(Json::readable).collect();
        let outcome =
            if label.outcome == "ok" { String::new() } else { format!(" {}", label.outcome) };
        format!("{}({}){outcome}", operation.name, arguments.join(", "))
    };
    let mut seen = foldhash::HashSet::default();
    let lines = labels.iter().map(line).filter(|line| seen.insert(line.clone())).collect();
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

/// Pictures end up as XML, which has no way to write some characters, even escaped.
pub(super) fn printable(character: char) -> char {
    let is_barred = character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    if is_barred { char::REPLACEMENT_CHARACTER } else { character }
}

/// Whether an edge is drawn as the system's own doing.
pub(super) fn are_actions(signature: &Signature, labels: &[&Label]) -> bool {
    labels.iter().all(|label| signature.operation(label.call.operation).is_action)
}
