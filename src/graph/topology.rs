use std::ops::Range;
use std::sync::OnceLock;

use super::{Edge, Extent, Label, LabelId, StateId};
use crate::explore::Edges;
use crate::limits::Stop;

/// A graph's shape and labels.
pub struct Topology {
    edges: Edges,
    levels: Vec<u32>,
    states: usize,
    extent: Extent,
    stop: Option<Stop>,
    /// The source and index of the edge that first reached each state past the initial ones.
    arrivals: OnceLock<Vec<(StateId, u32)>>,
    /// The sources of all transitions in order of target, and where each target's begin.
    sources: OnceLock<(Vec<StateId>, Vec<u32>)>,
}

/// A walk through a graph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// Where it begins.
    pub start: StateId,
    /// The edges that it takes.
    pub edges: Vec<Edge>,
}

impl Path {
    /// Where it ends.
    pub fn end(&self) -> StateId {
        self.edges.last().map_or(self.start, |edge| edge.to)
    }
}

impl Topology {
    pub(super) fn new(
        edges: Edges,
        levels: Vec<u32>,
        states: usize,
        extent: Extent,
        stop: Option<Stop>,
    ) -> Self {
        Topology {
            edges,
            levels,
            states,
            extent,
            stop,
            arrivals: OnceLock::new(),
            sources: OnceLock::new(),
        }
    }

    /// How many states there are.
    pub fn state_count(&self) -> usize {
        self.states
    }

    /// How many transitions there are.
    pub fn transition_count(&self) -> usize {
        self.edges.edges.len()
    }

    /// How much of the state space this is.
    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// The limit that ended the search, if one did.
    pub fn stop(&self) -> Option<Stop> {
        self.stop
    }

    /// Every state's id, in order of depth.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + use<> {
        (0..self.states as u32).map(StateId)
    }

    /// The initial states, which have the lowest ids.
    pub fn initial(&self) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + use<> {
        (0..self.levels.get(1).copied().unwrap_or(self.states as u32)).map(StateId)
    }

    /// The length of the shortest path to a state.
    pub fn depth(&self, id: StateId) -> u32 {
        self.levels.partition_point(|&first| first <= id.0) as u32 - 1
    }

    /// Whether the state's steps were tried. Only a stopped search has states whose were not.
    pub fn is_expanded(&self, id: StateId) -> bool {
        id.index() + 1 < self.edges.offsets.len()
    }

    /// The transitions out of a state, in the order of their calls; a call's are adjacent.
    #[inline]
    pub fn edges(&self, id: StateId) -> &[Edge] {
        &self.edges.edges[self.edge_range(id)]
    }

    /// Where a state's transitions are in [`all_edges`](Self::all_edges).
    #[inline]
    pub fn edge_range(&self, id: StateId) -> Range<usize> {
        span(&self.edges.offsets, id)
    }

    /// Every transition, in order of source.
    pub fn all_edges(&self) -> &[Edge] {
        &self.edges.edges
    }

    /// The source of the transition with this index in [`all_edges`](Self::all_edges).
    pub fn source(&self, edge: usize) -> StateId {
        StateId(self.edges.offsets.partition_point(|&offset| offset as usize <= edge) as u32 - 1)
    }

    /// The source of each transition into a state. The first call indexes the whole graph.
    pub fn predecessors(&self, id: StateId) -> &[StateId] {
        let (sources, offsets) = self.sources.get_or_init(|| {
            let mut offsets = vec![0; self.states + 1];
            self.all_edges().iter().for_each(|edge| offsets[edge.to.index()] += 1);
            (1..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
            let mut sources = vec![StateId(0); self.transition_count()];
            for source in self.states().rev() {
                for edge in self.edges(source) {
                    offsets[edge.to.index()] -= 1;
                    sources[offsets[edge.to.index()] as usize] = source;
                }
            }
            (sources, offsets)
        });
        &sources[span(offsets, id)]
    }

    /// The steps out of a state that a bound or the depth cut.
    #[inline]
    pub fn cuts(&self, id: StateId) -> &[LabelId] {
        &self.edges.cuts[span(&self.edges.cut_offsets, id)]
    }

    /// Every distinct label, of transitions and of cut steps.
    pub fn labels(&self) -> &[Label] {
        &self.edges.labels
    }

    /// The label with this id.
    #[inline]
    pub fn label(&self, id: LabelId) -> &Label {
        &self.edges.labels[id.index()]
    }

    /// The source and index of the transition that first reached a state; none if it is initial.
    pub fn arrival(&self, id: StateId) -> Option<(StateId, usize)> {
        let initial = self.initial().len();
        let arrivals = self.arrivals.get_or_init(|| {
            let mut arrivals = Vec::with_capacity(self.states - initial);
            for source in self.states() {
                for index in self.edge_range(source) {
                    if self.edges.edges[index].to.index() == initial + arrivals.len() {
                        arrivals.push((source, index as u32));
                    }
                }
            }
            arrivals
        });
        let (source, index) = arrivals[id.index().checked_sub(initial)?];
        Some((source, index as usize))
    }

    /// The first shortest path from an initial state.
    pub fn path_to(&self, mut id: StateId) -> Path {
        let mut edges = Vec::new();
        while let Some((source, index)) = self.arrival(id) {
            edges.push(self.edges.edges[index]);
            id = source;
        }
        edges.reverse();
        Path { start: id, edges }
    }
}

#[inline]
fn span(offsets: &[u32], id: StateId) -> Range<usize> {
    let at = |index: usize| offsets[index.min(offsets.len() - 1)] as usize;
    at(id.index())..at(id.index() + 1)
}
