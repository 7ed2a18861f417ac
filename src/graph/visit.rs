//! petgraph's traits, so that its algorithms run on a [`Topology`] without a copy.

use std::iter::Map;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use petgraph::visit;
use petgraph::{Directed, Direction};

use super::{Edge, LabelId, StateId, Topology};

/// A transition as petgraph sees it. Its id is its index in [`Topology::all_edges`].
#[derive(Clone, Copy, Debug)]
pub struct EdgeRef<'g> {
    source: StateId,
    index: usize,
    edge: &'g Edge,
}

impl visit::EdgeRef for EdgeRef<'_> {
    type NodeId = StateId;
    type EdgeId = usize;
    type Weight = LabelId;

    fn source(&self) -> StateId {
        self.source
    }

    fn target(&self) -> StateId {
        self.edge.to
    }

    fn weight(&self) -> &LabelId {
        &self.edge.label
    }

    fn id(&self) -> usize {
        self.index
    }
}

impl visit::GraphBase for Topology {
    type NodeId = StateId;
    type EdgeId = usize;
}

impl visit::Data for Topology {
    type NodeWeight = ();
    type EdgeWeight = LabelId;
}

impl visit::GraphProp for Topology {
    type EdgeType = Directed;
}

impl visit::NodeCount for Topology {
    fn node_count(&self) -> usize {
        self.state_count()
    }
}

impl visit::EdgeCount for Topology {
    fn edge_count(&self) -> usize {
        self.transition_count()
    }
}

impl visit::NodeIndexable for Topology {
    fn node_bound(&self) -> usize {
        self.state_count()
    }

    fn to_index(&self, id: StateId) -> usize {
        id.index()
    }

    fn from_index(&self, index: usize) -> StateId {
        StateId(index as u32)
    }
}

impl visit::NodeCompactIndexable for Topology {}

impl<'g> visit::IntoNeighbors for &'g Topology {
    type Neighbors = Map<std::slice::Iter<'g, Edge>, fn(&Edge) -> StateId>;

    fn neighbors(self, id: StateId) -> Self::Neighbors {
        Topology::edges(self, id).iter().map(|edge| edge.to)
    }
}

impl<'g> visit::IntoNeighborsDirected for &'g Topology {
    type NeighborsDirected = Box<dyn Iterator<Item = StateId> + 'g>;

    fn neighbors_directed(self, id: StateId, direction: Direction) -> Self::NeighborsDirected {
        match direction {
            Direction::Outgoing => Box::new(visit::IntoNeighbors::neighbors(self, id)),
            Direction::Incoming => Box::new(self.predecessors(id).iter().copied()),
        }
    }
}

impl visit::IntoNodeIdentifiers for &Topology {
    type NodeIdentifiers = Map<Range<u32>, fn(u32) -> StateId>;

    fn node_identifiers(self) -> Self::NodeIdentifiers {
        (0..self.state_count() as u32).map(StateId)
    }
}

impl<'g> visit::IntoEdgeReferences for &'g Topology {
    type EdgeRef = EdgeRef<'g>;
    type EdgeReferences = Box<dyn Iterator<Item = EdgeRef<'g>> + 'g>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new(self.states().flat_map(move |id| visit::IntoEdges::edges(self, id)))
    }
}

impl<'g> visit::IntoEdges for &'g Topology {
    type Edges = Box<dyn Iterator<Item = EdgeRef<'g>> + 'g>;

    fn edges(self, source: StateId) -> Self::Edges {
        let edge_ref = move |index| EdgeRef { source, index, edge: &self.all_edges()[index] };
        Box::new(self.edge_range(source).map(edge_ref))
    }
}

impl visit::Visitable for Topology {
    type Map = FixedBitSet;

    fn visit_map(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.state_count())
    }

    fn reset_map(&self, map: &mut FixedBitSet) {
        *map = self.visit_map();
    }
}

impl visit::VisitMap<StateId> for FixedBitSet {
    fn visit(&mut self, id: StateId) -> bool {
        !self.put(id.index())
    }

    fn is_visited(&self, id: &StateId) -> bool {
        self.contains(id.index())
    }

    fn unvisit(&mut self, id: StateId) -> bool {
        let was_visited = self.contains(id.index());
        self.remove(id.index());
        was_visited
    }
}
