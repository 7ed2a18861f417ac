//! Strongly connected components of part of a graph, by Gabow's path-based search.
//!
//! petgraph has two such searches: one recurses, and one needs every edge stored backwards too.

use crate::graph::{Edge, StateId, Topology};
use crate::limits::{Limits, Stop};

/// A search that enters only the states that are open.
pub(super) struct Components<'g> {
    graph: &'g Topology,
    limits: &'g Limits,
    /// `OPEN`, `CLOSED`, or one more than the state's place in `pending`.
    marks: Vec<u32>,
    /// The states that have been entered and are in no finished component.
    pending: Vec<StateId>,
    /// The marks in `pending` at which a component may still begin.
    starts: Vec<u32>,
    /// The search's own call stack: each state, with the edges that it has yet to follow.
    path: Vec<(StateId, &'g [Edge])>,
    entered: u64,
}

const OPEN: u32 = 0;
const CLOSED: u32 = u32::MAX;

/// A finished component.
pub(super) struct Component<'a> {
    pub states: &'a [StateId],
    marks: &'a [u32],
}

impl Component<'_> {
    /// Whether an edge from this component stays in it. All else that it reaches is closed by now.
    pub fn keeps(&self, edge: &Edge) -> bool {
        self.marks[edge.to.index()] != CLOSED
    }
}

impl<'g> Components<'g> {
    pub fn new(graph: &'g Topology, limits: &'g Limits, is_open: impl Fn(usize) -> bool) -> Self {
        let marks = (0..graph.state_count()).map(|i| if is_open(i) { OPEN } else { CLOSED });
        let (pending, starts, path) = Default::default();
        Components { graph, limits, marks: marks.collect(), pending, starts, path, entered: 0 }
    }

    /// Lets a later search enter `state` again.
    pub fn reopen(&mut self, state: StateId) {
        self.marks[state.index()] = OPEN;
    }

    /// Hands `found` each component that `root` reaches, the one of `root` last, and closes them.
    pub fn search(&mut self, root: StateId, mut found: impl FnMut(Component)) -> Result<(), Stop> {
        if self.marks[root.index()] == OPEN {
            self.enter(root)?;
        }
        'path: while let Some((state, edges)) = self.path.last_mut() {
            while let Some(edge) = edges.split_off_first() {
                let mark = self.marks[edge.to.index()];
                if mark == OPEN {
                    self.enter(edge.to)?;
                    continue 'path;
                }
                while self.starts.pop_if(|start| *start > mark).is_some() {}
            }
            let mark = self.marks[state.index()];
            self.path.pop();
            if self.starts.pop_if(|start| *start == mark).is_some() {
                let first = mark as usize - 1;
                found(Component { states: &self.pending[first..], marks: &self.marks });
                for state in self.pending.drain(first..) {
                    self.marks[state.index()] = CLOSED;
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, state: StateId) -> Result<(), Stop> {
        self.pending.push(state);
        self.marks[state.index()] = self.pending.len() as u32;
        self.starts.push(self.pending.len() as u32);
        self.path.push((state, self.graph.edges(state)));
        self.entered += 1;
        match self.entered % (1 << 15) {
            0 => self.limits.exceeded().map_or(Ok(()), Err),
            _ => Ok(()),
        }
    }
}
