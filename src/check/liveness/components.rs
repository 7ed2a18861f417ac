//! Strongly connected components of part of a graph.
//!
//! A depth-first search misses the cache at every state, so large components are first peeled off
//! by sweeps through the edges in the order stored: what a state reaches, and what reaches it
//! (Fleischer, Hendrickson and Pinar, 2000). Gabow's path-based search takes the rest. petgraph
//! has two such searches: one recurses, and one needs every edge stored backwards too.

use fixedbitset::FixedBitSet;

use crate::graph::{Edge, StateId, Topology};
use crate::limits::{Limits, Stop};

/// Peeling ends at a component with less than this share of the states left. Sweeping ends when its
/// gains have fallen below that share, or after this many sweeps.
const LEAST_SHARE: usize = 8;
const MOST_SWEEPS: usize = 24;
const STATES_PER_LOOK: u64 = 1 << 16;

const OPEN: u32 = u32::MAX - 1;
const CLOSED: u32 = u32::MAX;

/// A finished component.
pub(super) struct Component<'a> {
    pub states: &'a [StateId],
    members: Members<'a>,
}

enum Members<'a> {
    Set(&'a FixedBitSet),
    /// The search has closed all else that the component reaches.
    NotClosed(&'a [u32]),
}

impl Component<'_> {
    /// Whether an edge from this component stays in it.
    #[inline]
    pub fn keeps(&self, edge: &Edge) -> bool {
        match self.members {
            Members::Set(set) => set.contains(edge.to.index()),
            Members::NotClosed(marks) => marks[edge.to.index()] != CLOSED,
        }
    }
}

/// Searches parts of one graph, within limits.
pub(super) struct Searcher<'g> {
    graph: &'g Topology,
    limits: &'g Limits,
    /// `OPEN`, `CLOSED`, or the state's place on the stack. All are closed between searches.
    marks: Vec<u32>,
    visits: u64,
}

impl<'g> Searcher<'g> {
    pub fn new(graph: &'g Topology, limits: &'g Limits) -> Self {
        Searcher { graph, limits, marks: vec![CLOSED; graph.state_count()], visits: 0 }
    }

    /// What the states in `start` reach without leaving `part`, which they are in.
    pub fn reach(&mut self, start: Vec<StateId>, part: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let (mut unseen, mut level) = (part.clone(), start);
        level.iter().for_each(|state| unseen.remove(state.index()));
        while !level.is_empty() {
            level.sort_unstable();
            for state in std::mem::take(&mut level) {
                for edge in self.visit(state)? {
                    if unseen.contains(edge.to.index()) {
                        unseen.remove(edge.to.index());
                        level.push(edge.to);
                    }
                }
            }
        }
        Ok(part ^ &unseen)
    }

    /// Hands `found` each component of the graph that `part` induces.
    pub fn components(
        &mut self,
        mut part: FixedBitSet,
        mut found: impl FnMut(Component),
    ) -> Result<(), Stop> {
        loop {
            let size = part.count_ones(..);
            let Some(pivot) = states(&part).nth(size / 2) else { return Ok(()) };
            let reached = self.reach(vec![pivot], &part)?;
            part.difference_with(&reached);
            if self.peel(pivot, &reached, &mut found)? * LEAST_SHARE < size {
                return self.search_all(&part, &mut found);
            }
        }
    }

    /// Hands `found` each component of the states that `pivot` has `reached`, and returns the size
    /// of its own.
    fn peel(
        &mut self,
        pivot: StateId,
        reached: &FixedBitSet,
        found: &mut impl FnMut(Component),
    ) -> Result<usize, Stop> {
        let graph = self.graph;
        let leads_into = |set: &FixedBitSet, state| {
            graph.edges(state).iter().any(|edge| set.contains(edge.to.index()))
        };
        let mut unsure: Vec<_> = states(reached).filter(|&id| id != pivot).collect();
        let (mut own, mut gained) = (FixedBitSet::with_capacity(reached.len()), 0);
        own.insert(pivot.index());
        for _ in 0..MOST_SWEEPS {
            self.limits.exceeded().map_or(Ok(()), Err)?;
            let before = unsure.len();
            unsure.reverse();
            unsure.retain(|&state| {
                let leads_in = leads_into(&own, state);
                own.set(state.index(), leads_in);
                !leads_in
            });
            let earlier = std::mem::replace(&mut gained, before - unsure.len());
            if gained <= earlier && gained * LEAST_SHARE <= unsure.len() {
                break;
            }
        }
        // A component is finished after all that it leads to, so it is known which of those are in.
        self.search_all(&(reached ^ &own), &mut |component: Component| {
            if component.states.iter().any(|&state| leads_into(&own, state)) {
                own.extend(component.states.iter().map(|state| state.index()));
            } else {
                found(component);
            }
        })?;
        let members: Vec<_> = states(&own).collect();
        found(Component { states: &members, members: Members::Set(&own) });
        Ok(members.len())
    }

    fn search_all(
        &mut self,
        part: &FixedBitSet,
        found: &mut impl FnMut(Component),
    ) -> Result<(), Stop> {
        part.ones().for_each(|index| self.marks[index] = OPEN);
        // Steps mostly lead to higher ids. From that end, searches stay short and near in memory.
        states(part).rev().try_for_each(|root| self.search(root, found))
    }

    /// Hands `found` each component of open states that `root` reaches, and closes them.
    fn search(&mut self, root: StateId, found: &mut impl FnMut(Component)) -> Result<(), Stop> {
        // The states entered that are in no finished component; the places among them at which one
        // may still begin; and the way here, with the edges that each state has yet to follow.
        let (mut stack, mut starts, mut path) = (Vec::new(), Vec::new(), Vec::new());
        let mut next = Some(root).filter(|root| self.marks[root.index()] == OPEN);
        loop {
            if let Some(state) = next.take() {
                self.marks[state.index()] = stack.len() as u32;
                starts.push(stack.len() as u32);
                stack.push(state);
                path.push((state, self.visit(state)?));
            }
            let Some((state, edges)) = path.last_mut() else { return Ok(()) };
            while next.is_none()
                && let Some(edge) = edges.split_off_first()
            {
                let mark = self.marks[edge.to.index()];
                next = (mark == OPEN).then_some(edge.to);
                while starts.pop_if(|start| *start > mark).is_some() {}
            }
            if next.is_none() {
                let place = self.marks[state.index()];
                path.pop();
                if starts.pop_if(|start| *start == place).is_some() {
                    let first = place as usize;
                    found(Component {
                        states: &stack[first..],
                        members: Members::NotClosed(&self.marks),
                    });
                    stack.drain(first..).for_each(|state| self.marks[state.index()] = CLOSED);
                }
            }
        }
    }

    #[inline]
    fn visit(&mut self, state: StateId) -> Result<&'g [Edge], Stop> {
        self.visits += 1;
        let stop = self.visits.is_multiple_of(STATES_PER_LOOK).then(|| self.limits.exceeded());
        stop.flatten().map_or(Ok(self.graph.edges(state)), Err)
    }
}

/// The states in a set, in order.
pub(super) fn states(set: &FixedBitSet) -> impl DoubleEndedIterator<Item = StateId> {
    set.ones().map(|index| StateId(index as u32))
}
