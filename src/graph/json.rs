//! The `statewalk.graph/1` format, a state or a transition to a line.

use std::io::{self, Write};

use super::stream::{push_number, write_each_state};
use super::{Extent, Label, Picture, StateGraph, StateId};
use crate::model::{Model, Signature};
use crate::value::Json;

impl<S: Sync> StateGraph<'_, S> {
    /// Streams the graph as JSON.
    pub fn write_json<M: Model<State = S>>(
        &self,
        model: &M,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_json_of_first(self.state_count(), model, out)
    }

    /// Writes the first `count` states and the transitions among them. If that leaves any out,
    /// the file's extent is `stopped`.
    pub(crate) fn write_json_of_first<M: Model<State = S>>(
        &self,
        count: usize,
        model: &M,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let signature = model.signature();
        let extent = if count < self.state_count() { Extent::Stopped } else { self.extent() };
        write_head(signature, extent, self.initial().take(count), out)?;
        write_each_state(self, count, out, |id, (): &mut (), line| {
            line.extend_from_slice(if id.0 == 0 { b"\n{\"id\":" } else { b",\n{\"id\":" });
            push_number(line, id.0);
            line.extend_from_slice(b",\"depth\":");
            push_number(line, self.depth(id));
            line.extend_from_slice(b",\"value\":");
            serde_json::to_writer(&mut *line, &model.state_to_json(&self.state(id)))?;
            line.push(b'}');
            Ok(())
        })?;

        out.write_all(b"\n],\n\"transitions\":[")?;
        let first = self.all_edges().iter().position(|edge| edge.to.index() < count);
        let endings: Vec<_> = self.labels().iter().map(|_| std::sync::OnceLock::new()).collect();
        write_each_state(self, count, out, |id, (): &mut (), line| {
            for (index, edge) in self.edge_range(id).zip(self.edges(id)) {
                if edge.to.index() < count {
                    line.extend((Some(index) != first).then_some(b','));
                    line.extend_from_slice(b"\n{\"from\":");
                    push_number(line, id.0);
                    line.extend_from_slice(b",\"to\":");
                    push_number(line, edge.to.0);
                    let make = || ending(signature, self.label(edge.label));
                    line.extend_from_slice(
                        endings[edge.label.index()].get_or_init(make).as_bytes(),
                    );
                }
            }
            Ok(())
        })?;
        out.write_all(b"\n]}\n")
    }
}

impl Picture<'_> {
    /// Writes the picture in the format of a graph. A node has the id and depth of its first state.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_trimmed = self.nodes.iter().any(|node| node.is_cut);
        let extent = match self.graph.extent() {
            Extent::Complete if is_trimmed => Extent::Bounded,
            extent => extent,
        };
        let initial = self.nodes.iter().filter(|node| node.is_initial).map(|node| node.id);
        write_head(self.signature, extent, initial, out)?;
        let states = self.nodes.iter().map(|node| {
            let (id, depth, marks) =
                (node.id.0, self.graph.depth(node.id), node.share.json_fields());
            format!("\n{{\"id\":{id},\"depth\":{depth}{marks},\"value\":{}}}", node.value)
        });
        let transitions = self.links.iter().flat_map(|link| {
            let (from, to) = (self.nodes[link.from].id.0, self.nodes[link.to].id.0);
            let endings = link.labels.iter().map(|&(id, share)| {
                share.json_fields() + &ending(self.signature, self.graph.label(id))
            });
            endings.map(move |ending| format!("\n{{\"from\":{from},\"to\":{to}{ending}"))
        });
        let (states, transitions) =
            (states.collect::<Vec<_>>().join(","), transitions.collect::<Vec<_>>().join(","));
        writeln!(out, "{states}\n],\n\"transitions\":[{transitions}\n]}}")
    }
}

fn write_head(
    signature: &Signature,
    extent: Extent,
    initial: impl Iterator<Item = StateId>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let contract = Json::from(signature.name.clone());
    let initial = serde_json::to_string(&initial.collect::<Vec<_>>())?;
    write!(out, r#"{{"format":"statewalk.graph/1","contract":{contract},"#)?;
    write!(out, "\"extent\":\"{extent}\",\"initial\":{initial},\n\"states\":[")
}

/// The part of a transition's line that follows from its label.
fn ending(signature: &Signature, label: &Label) -> String {
    let operation = signature.operation(label.call.operation);
    format!(
        r#","operation":{},"request":{},"outcome":{}{}}}"#,
        Json::from(operation.name.clone()),
        label.call.request,
        Json::from(label.outcome.clone()),
        if operation.is_action { r#","action":true"# } else { "" },
    )
}
