//! The explored graph, as compact edge arrays, and its DOT, JSON and SVG forms.

mod caption;
mod dot;
mod json;
mod picture;
mod stream;
#[cfg(feature = "svg")]
mod svg;
mod topology;
mod visit;

use std::ops::Deref;

pub use picture::{Covered, Lens, Picture, PictureError};
pub use topology::{Path, Topology};
pub use visit::EdgeRef;

pub use crate::explore::{Edge, Extent, LabelId, StateId};
use crate::explore::{Options, Store, Summary, search};
use crate::model::Model;
pub use crate::model::packing::Label;

/// Every state and transition that a search found. It derefs to its [`Topology`].
pub struct StateGraph<'m, S> {
    topology: Topology,
    pub(crate) store: Store<'m, S>,
    pub(crate) summary: Summary<S>,
}

impl<'m, S> StateGraph<'m, S> {
    /// Explores `model`. A limit or a violation may end the search early, so look at
    /// [`extent`](Topology::extent) before taking the graph as whole.
    pub fn build<M: Model<State = S>>(model: &'m M, options: &Options) -> Self {
        let (store, summary, edges) = search(model, options, true);
        let topology =
            Topology::new(edges, store.levels.clone(), store.len(), summary.extent, summary.stop);
        StateGraph { topology, store, summary }
    }

    /// The state with this id.
    pub fn state(&self, id: StateId) -> S {
        self.store.state(id)
    }

    /// The id of `state`, if the graph has it.
    pub fn find(&self, state: &S) -> Option<StateId> {
        self.store.find(state)
    }

    /// The graph without its states' values. petgraph's algorithms take a reference to this.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }
}

impl<S> Deref for StateGraph<'_, S> {
    type Target = Topology;

    fn deref(&self) -> &Topology {
        &self.topology
    }
}
