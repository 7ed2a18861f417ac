//! The graph in Graphviz's DOT language, a statement to a line.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::sync::OnceLock;

use dashmap::DashMap;
use graphviz_rust::dot_structures::{Attribute, GraphAttributes, Id};
use graphviz_rust::printer::{DotPrinter, PrinterContext};

use super::caption::{are_actions, edge_lines, printable, state_lines};
use super::picture::{Colours, Picture};
use super::stream::{push_number, write_each_state};
use super::{Edge, StateGraph, StateId, Topology};
use crate::model::Model;

/// Where an edge leads.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Course {
    #[default]
    Loop,
    Deeper,
    /// To a state that is no deeper. Graphviz would rank by these too, depth first, and stretch
    /// the picture into a ribbon.
    Back,
}

impl Course {
    fn of(graph: &Topology, from: StateId, to: StateId) -> Course {
        match to.cmp(&from) {
            Ordering::Equal => Course::Loop,
            Ordering::Greater if graph.depth(to) > graph.depth(from) => Course::Deeper,
            _ => Course::Back,
        }
    }
}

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
        write_head(&signature.name, out)?;
        // graphviz-rust allocates a great deal, so each distinct list of attributes is printed once.
        let printed = DashMap::with_hasher(foldhash::fast::RandomState::default());
        let single: Vec<[OnceLock<_>; 2]> = vec![Default::default(); self.labels().len()];
        write_each_state(
            self,
            count,
            out,
            |id, (edges, key): &mut (Vec<Edge>, (Course, Vec<u32>)), line| {
                edges.clear();
                edges.extend(self.edges(id).iter().filter(|edge| edge.to.index() < count));
                let is_cut = !self.cuts(id).is_empty() || !self.is_expanded(id);
                let is_cut = is_cut || edges.len() < self.edges(id).len();
                let lines = state_lines(signature, &model.state_to_json(&self.state(id)));
                let is_initial = id.index() < self.initial().len();
                let style = node_attributes(
                    &lines,
                    is_initial.then_some(Colours::GREEN),
                    is_initial,
                    is_cut,
                );
                push_statement(line, id, None, &style);

                edges.sort_by_key(|edge| edge.to);
                for group in edges.chunk_by(|a, b| a.to == b.to) {
                    let to = group[0].to;
                    let course = Course::of(self, id, to);
                    let make = || {
                        let labels: Vec<_> =
                            group.iter().map(|edge| self.label(edge.label)).collect();
                        let lines = edge_lines(signature, &labels, to == id);
                        edge_attributes(&lines, None, course, are_actions(signature, &labels))
                    };
                    if group.len() == 1 && to != id {
                        let style =
                            &single[group[0].label.index()][usize::from(course == Course::Back)];
                        push_statement(line, id, Some(to), style.get_or_init(make));
                        continue;
                    }
                    key.0 = course;
                    key.1.clear();
                    // A self-loop names only operations.
                    key.1.extend(group.iter().map(|edge| match course {
                        Course::Loop => self.label(edge.label).call.operation.0,
                        _ => edge.label.0,
                    }));
                    key.1.dedup();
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

impl Picture<'_> {
    /// Writes the picture as DOT, in the style of [`StateGraph::write_dot`].
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        write_head(&self.title, out)?;
        let mut text = Vec::new();
        for node in &self.nodes {
            let style = node_attributes(
                &node.lines,
                node.colours(),
                node.is_initial || node.is_focus,
                node.is_cut,
            );
            push_statement(&mut text, node.id, None, &style);
        }
        for link in &self.links {
            let (from, to) = (self.nodes[link.from].id, self.nodes[link.to].id);
            let course = Course::of(self.graph, from, to);
            let style = edge_attributes(&link.lines, link.share.colours(), course, link.is_action);
            push_statement(&mut text, from, Some(to), &style);
        }
        out.write_all(&text)?;
        writeln!(out, "}}")
    }
}

fn write_head(name: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph {} {{", print(&quoted(&[name], "")))?;
    let font = ("fontname", "Helvetica");
    let node = [font, ("fontsize", "11"), ("shape", "box"), ("style", "rounded,filled")];
    let node =
        [&node[..], &[("color", Colours::PLAIN.line), ("fillcolor", Colours::PLAIN.fill)]].concat();
    for defaults in [
        GraphAttributes::Graph(attributes(&[font, ("rankdir", "LR"), ("nodesep", "0.3")])),
        GraphAttributes::Node(attributes(&node)),
        GraphAttributes::Edge(attributes(&[
            font,
            ("fontsize", "9"),
            ("color", Colours::PLAIN.line),
        ])),
    ] {
        writeln!(out, "  {}", print(&defaults))?;
    }
    Ok(())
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

fn node_attributes(
    lines: &[String],
    colours: Option<Colours>,
    is_bold: bool,
    is_cut: bool,
) -> String {
    let mut style = Vec::new();
    style.extend(colours.iter().flat_map(|c| [("color", c.line), ("fillcolor", c.fill)]));
    style.extend(is_bold.then_some(("penwidth", "2")));
    style.extend(is_cut.then_some(("style", "rounded,filled,dashed")));
    labelled(quoted(lines, "\\l"), &style)
}

fn edge_attributes(
    lines: &[String],
    colours: Option<Colours>,
    course: Course,
    is_action: bool,
) -> String {
    let is_loop = course == Course::Loop;
    let mut style = match colours {
        Some(Colours { line, .. }) => vec![("color", line), ("fontcolor", line)],
        None if is_loop => vec![("color", "#cbd5e1"), ("fontcolor", "#94a3b8")],
        None => Vec::new(),
    };
    style.extend(
        is_loop.then_some(("arrowsize", "0.6")).or(is_action.then_some(("style", "dashed"))),
    );
    style.extend((course == Course::Back).then_some(("constraint", "false")));
    labelled(quoted(lines, "\\n"), &style)
}

fn labelled(label: Id, style: &[(&str, &str)]) -> String {
    print(&[vec![Attribute(Id::Plain("label".into()), label)], attributes(style)].concat())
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
                _ => text.push(printable(character)),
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
