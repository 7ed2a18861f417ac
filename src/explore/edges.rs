//! The transitions of a search that keeps them.

use serde::Serialize;

use super::StateId;
use crate::model::packing::{Label, LabelTable};

/// An index into a graph's labels, which are numbered in the order that they were first met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LabelId(pub u32);

impl LabelId {
    /// The id as an index into a vector with an element for each label.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A transition, as stored under its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// Its target.
    pub to: StateId,
    /// Its call and outcome.
    pub label: LabelId,
}

/// Edges and cut steps by source. The offsets have one more element than there are expanded states.
pub(crate) struct Edges {
    pub offsets: Vec<u32>,
    pub edges: Vec<Edge>,
    pub cut_offsets: Vec<u32>,
    pub cuts: Vec<LabelId>,
    pub labels: Vec<Label>,
    /// The id for each of the codes that workers raced for.
    ids: Vec<Option<LabelId>>,
}

impl Default for Edges {
    fn default() -> Self {
        let (edges, cuts, labels, ids) = Default::default();
        Edges { offsets: vec![0], edges, cut_offsets: vec![0], cuts, labels, ids }
    }
}

impl Edges {
    /// Adds a step out of the current source; one with no target is cut.
    #[inline]
    pub(super) fn push(&mut self, code: u32, to: Option<StateId>, table: &LabelTable) {
        if self.ids.len() <= code as usize {
            self.ids.resize(table.0.len(), None);
        }
        let label = *self.ids[code as usize].get_or_insert_with(|| {
            self.labels.push(table.0.get(code).clone());
            LabelId(self.labels.len() as u32 - 1)
        });
        match to {
            Some(to) => self.edges.push(Edge { to, label }),
            None => self.cuts.push(label),
        }
    }

    pub(super) fn end_source(&mut self) {
        self.offsets.push(self.edges.len() as u32);
        self.cut_offsets.push(self.cuts.len() as u32);
    }

    /// How many more bytes adding `steps` may take at its peak, when the edges have to move.
    pub(super) fn growth(&self, steps: usize) -> usize {
        if self.edges.len().max(self.cuts.len()) + steps > u32::MAX as usize {
            return usize::MAX / 2;
        }
        let moves = self.edges.len() + steps > self.edges.capacity();
        if moves { size_of_val(&self.edges[..]) } else { 0 }
    }
}
