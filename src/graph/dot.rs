//! The graph in Graphviz's DOT language, a statement to a line.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::OnceLock;

use dashmap::DashMap;
use graphviz_rust::dot_structures::{Attribute, GraphAttributes, Id};
use graphviz_rust::printer::{DotPrinter, PrinterContext};

use super::caption::{are_actions, edge_lines, printable, state_lines};
use super::picture::{Colours, Picture};
use super::stream::{push_number, write_each_state};
use super::{Edge, StateGraph, StateId};
use crate::model::Model;

/// Graphviz ranks states depth first. That suits a few, but stretches more into a ribbon that takes
/// minutes to lay out, so past this many they are put in a column for each depth.
const MOST_FREELY_RANKED: usize = 12;

/// What an edge means for the layout.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Course {
    /// It puts its target in a later column than its source.
    #[default]
    Onward,
    /// It joins two columns, and moves no state.
    Back,
    /// It stays in one column. Graphviz can fail on such an edge if it must make room for a label.
    Level,
    Loop,
}

impl Course {
    fn of(from: usize, to: usize, states: usize, depth: impl Fn(usize) -> u32) -> Course {
        match i64::from(depth(to)) - i64::from(depth(from)) {
            _ if from == to => Course::Loop,
            _ if states <= MOST_FREELY_RANKED => Course::Onward,
            1 => Course::Onward,
            0 => Course::Level,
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
        let single: Vec<[OnceLock<_>; 3]> = vec![Default::default(); self.labels().len()];
        let around_label = [false, true].map(|is_initial| {
            [false, true].map(|is_cut| {
                let colours = is_initial.then_some(Colours::GREEN);
                let blank = node_attributes(&[], colours, is_initial, is_cut);
                let (before, after) = blank.split_once(r#""""#).expect("the label is empty");
                (before.to_owned(), after.to_owned())
            })
        });
        let depth = |index| self.depth(StateId(index as u32));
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
                let (before, after) = &around_label[usize::from(is_initial)][usize::from(is_cut)];
                push_statement(line, id, None, &[before, &*quoted(&lines, "\\l"), after].concat());

                edges.sort_by_key(|edge| edge.to);
                for group in edges.chunk_by(|a, b| a.to == b.to) {
                    let to = group[0].to;
                    let course = Course::of(id.index(), to.index(), count, depth);
                    let make = || {
                        let labels: Vec<_> =
                            group.iter().map(|edge| self.label(edge.label)).collect();
                        let lines = edge_lines(signature, &labels, to == id);
                        edge_attributes(&lines, None, course, are_actions(signature, &labels))
                    };
                    if group.len() == 1 && to != id {
                        let style = &single[group[0].label.index()][course as usize];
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
                    let style = printed.get(key).unwrap_or_else(|| {
                        printed.entry(key.clone()).or_insert_with(make).downgrade()
                    });
                    push_statement(line, id, Some(to), &style);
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
        let depths = self.depths();
        for link in &self.links {
            let (from, to) = (self.nodes[link.from].id, self.nodes[link.to].id);
            let course = Course::of(link.from, link.to, self.nodes.len(), |node| depths[node]);
            let style = edge_attributes(&link.lines, link.share.colours(), course, link.is_action);
            push_statement(&mut text, from, Some(to), &style);
        }
        out.write_all(&text)?;
        writeln!(out, "}}")
    }

    /// Each node's depth along the picture's own links, from the first node that leads to it.
    fn depths(&self) -> Vec<u32> {
        let mut depths = vec![None; self.nodes.len()];
        for root in 0..self.nodes.len() {
            let mut queue = VecDeque::from([(root, 0)]);
            while let Some((node, depth)) = queue.pop_front() {
                if depths[node].is_none() {
                    depths[node] = Some(depth);
                    let rest = &self.links[self.links.partition_point(|link| link.from < node)..];
                    let links = rest.iter().take_while(|link| link.from == node);
                    queue.extend(links.map(|link| (link.to, depth + 1)));
                }
            }
        }
        depths.into_iter().flatten().collect()
    }
}

fn write_head(name: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph {} {{", quoted(&[name], ""))?;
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
    labelled("label", quoted(lines, "\\l"), &style)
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
    style.extend(matches!(course, Course::Back | Course::Level).then_some(("constraint", "false")));
    labelled(if course == Course::Level { "xlabel" } else { "label" }, quoted(lines, "\\n"), &style)
}

fn labelled(kind: &str, label: String, style: &[(&str, &str)]) -> String {
    print(
        &[vec![Attribute(Id::Plain(kind.into()), Id::Escaped(label))], attributes(style)].concat(),
    )
}

/// A DOT string in which each line is plain text, followed by `ending`. graphviz-rust does not
/// escape, and Graphviz expands HTML entities even in quoted strings.
fn quoted(lines: &[impl AsRef<str>], ending: &str) -> String {
    let mut text = String::with_capacity(256);
    text.push('"');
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
    text
}

fn attributes(pairs: &[(&str, &str)]) -> Vec<Attribute> {
    let pair = |&(name, value): &(&str, &str)| {
        Attribute(Id::Plain(name.into()), Id::Escaped(quoted(&[value], "")))
    };
    pairs.iter().map(pair).collect()
}

fn print(syntax: &impl DotPrinter) -> String {
    syntax.print(PrinterContext::default().always_inline())
}
