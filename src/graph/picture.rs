//! A graph cut down for people to look at: states merged by a view, or kept by neighbourhood.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::caption::{are_actions, edge_lines, state_lines, value_lines};
use super::{LabelId, StateGraph, StateId, Topology};
use crate::limits::{Limits, Stop};
use crate::model::{Expression, Fault, Model, Signature};
use crate::value::Json;

/// How many states are looked at between looks at the limits.
const BLOCK: usize = 1 << 13;

/// What a [`Picture`] shows. The default is every state, on its own.
pub struct Lens<'a, S> {
    /// States that agree on this expression become one. Its source text comes first.
    pub view: Option<(&'a str, Expression<'a, S>)>,
    /// Only these states are kept, with those within this many steps of them, in either direction.
    pub around: Option<(Vec<StateId>, u32)>,
    /// What to colour as covered.
    pub coverage: Option<&'a dyn Covered>,
    /// The most nodes that the picture may have.
    pub most_nodes: usize,
}

impl<S> Default for Lens<'_, S> {
    fn default() -> Self {
        Lens { view: None, around: None, coverage: None, most_nodes: 100_000 }
    }
}

/// Says what is covered in a graph.
pub trait Covered {
    /// Whether a state is.
    fn covers_state(&self, id: StateId) -> bool;
    /// Whether the transition with this index in [`Topology::all_edges`] is.
    fn covers_transition(&self, index: usize) -> bool;
}

/// Why there is no picture.
#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    /// It would have more than this many of these parts.
    #[error("the picture would have more than {0} {1}")]
    TooLarge(usize, &'static str),
    /// The view cannot be evaluated in this state.
    #[error("{1}, in the state {state}", state = .0.readable())]
    View(Json, Fault),
    /// A limit ended the work.
    #[error("{0} ended the drawing")]
    Stopped(Stop),
}

/// Nodes that stand for states, and links that stand for transitions.
pub struct Picture<'g> {
    pub(super) signature: &'g Signature,
    pub(super) graph: &'g Topology,
    pub(super) title: String,
    /// In order of id.
    pub(super) nodes: Vec<Node>,
    /// In order of source, then target. Each pair of nodes has at most one in each direction.
    pub(super) links: Vec<Link>,
}

pub(super) struct Node {
    /// Its first state.
    pub id: StateId,
    pub value: Json,
    pub lines: Vec<String>,
    pub is_initial: bool,
    /// Whether it has a step that leads out of the picture.
    pub is_cut: bool,
    /// Whether the picture is around it.
    pub is_focus: bool,
    pub share: Share,
}

#[derive(Default)]
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
    pub labels: Vec<(LabelId, Share)>,
    pub lines: Vec<String>,
    pub is_action: bool,
    pub share: Share,
}

/// How many states or transitions a part stands for, and how many of them are known to be covered.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    all: u64,
    covered: Option<u64>,
}

/// A colour for lines, and a paler one for areas.
#[derive(Clone, Copy)]
pub(super) struct Colours {
    pub line: &'static str,
    pub fill: &'static str,
}

impl Colours {
    pub const PLAIN: Colours = Colours { line: "#64748b", fill: "#f8fafc" };
    pub const GREEN: Colours = Colours { line: "#15803d", fill: "#dcfce7" };
    pub const AMBER: Colours = Colours { line: "#b45309", fill: "#fef3c7" };
    pub const RED: Colours = Colours { line: "#dc2626", fill: "#fee2e2" };
    const BLUE: Colours = Colours { line: "#1d4ed8", fill: "#dbeafe" };
}

impl Share {
    fn add(&mut self, is_covered: Option<bool>) {
        self.all += 1;
        self.covered =
            is_covered.map(|is_covered| self.covered.unwrap_or(0) + u64::from(is_covered));
    }

    /// What the JSON form says of it, with a comma before each field.
    pub fn json_fields(self) -> String {
        let count = (self.all > 1).then(|| format!(r#","count":{}"#, self.all));
        count
            .into_iter()
            .chain(self.covered.map(|covered| format!(r#","covered":{covered}"#)))
            .collect()
    }

    pub fn colours(self) -> Option<Colours> {
        self.covered.map(|covered| match covered {
            0 => Colours::RED,
            _ if covered < self.all => Colours::AMBER,
            _ => Colours::GREEN,
        })
    }
}

impl Node {
    pub fn colours(&self) -> Option<Colours> {
        self.share
            .colours()
            .or(self.is_focus.then_some(Colours::BLUE))
            .or(self.is_initial.then_some(Colours::GREEN))
    }
}

impl<'g> Picture<'g> {
    /// Looks at `graph` through `lens`.
    pub fn new<M: Model>(
        model: &'g M,
        graph: &'g StateGraph<M::State>,
        lens: &Lens<M::State>,
        limits: &Limits,
    ) -> Result<Self, PictureError> {
        let signature = model.signature();
        let title = lens.view.as_ref().map_or(signature.name.to_string(), |(source, _)| {
            format!("{}, by {source}", signature.name)
        });
        let mut picture = Picture { signature, graph, title, nodes: Vec::new(), links: Vec::new() };
        let Neighbourhood { kept, inner } = Neighbourhood::of(graph, lens.around.as_ref(), limits)?;
        let node_of = picture.add_nodes(model, graph, lens, &kept, limits)?;
        for state in lens.around.iter().flat_map(|(centre, _)| centre) {
            picture.nodes[node_of[state.index()] as usize].is_focus = true;
        }

        let (mut links, mut known) = (BTreeMap::<_, Link>::new(), HashMap::default());
        for state in kept.ones().map(|index| StateId(index as u32)) {
            let from = node_of[state.index()];
            for (index, edge) in graph.edge_range(state).zip(graph.edges(state)) {
                let is_inner = inner.contains(state.index()) || inner.contains(edge.to.index());
                if !kept.contains(edge.to.index()) || !is_inner {
                    picture.nodes[from as usize].is_cut |= edge.to != state;
                    continue;
                }
                let to = node_of[edge.to.index()];
                let link = links.entry((from as usize, to as usize)).or_default();
                let place = *known.entry((from, to, edge.label)).or_insert_with(|| {
                    link.labels.push((edge.label, Share::default()));
                    link.labels.len() - 1
                });
                let is_covered = lens.coverage.map(|coverage| coverage.covers_transition(index));
                link.labels[place].1.add(is_covered);
                link.share.add(is_covered);
            }
        }
        for ((from, to), link) in links {
            let labels: Vec<_> = link.labels.iter().map(|&(id, _)| graph.label(id)).collect();
            let lines = edge_lines(
                signature,
                &labels,
                from == to || (lens.view.is_some() && labels.len() > 2),
            );
            let is_action = are_actions(signature, &labels);
            picture.links.push(Link { from, to, lines, is_action, ..link });
        }
        Ok(picture)
    }

    /// Gives the index of the node of each state that is `kept`.
    fn add_nodes<M: Model>(
        &mut self,
        model: &M,
        graph: &StateGraph<M::State>,
        lens: &Lens<M::State>,
        kept: &FixedBitSet,
        limits: &Limits,
    ) -> Result<Vec<u32>, PictureError> {
        let view = lens.view.as_ref().map(|(_, view)| view);
        let look = |&id: &StateId| {
            let state = graph.state(id);
            let whole = || model.state_to_json(&state);
            view.map_or_else(
                || Ok(whole()),
                |view| view(&state).map_err(|fault| PictureError::View(whole(), fault)),
            )
        };
        let too_large = PictureError::TooLarge(lens.most_nodes, "states");
        let states: Vec<_> = kept.ones().map(|index| StateId(index as u32)).collect();
        let (mut node_of, mut by_value) = (vec![0; graph.state_count()], HashMap::default());
        for block in states.chunks(BLOCK) {
            proceed(limits)?;
            for (&id, value) in block.iter().zip(block.par_iter().map(look).collect::<Vec<_>>()) {
                let index = *by_value.entry(value?).or_insert_with_key(|value| {
                    let (value, is_initial) = (value.clone(), id.index() < graph.initial().len());
                    let (lines, is_cut, is_focus, share) = Default::default();
                    self.nodes.push(Node { id, value, lines, is_initial, is_cut, is_focus, share });
                    self.nodes.len() - 1
                });
                if index == lens.most_nodes {
                    return Err(too_large);
                }
                let node = &mut self.nodes[index];
                node.is_cut |= !graph.cuts(id).is_empty() || !graph.is_expanded(id);
                node.share.add(lens.coverage.map(|coverage| coverage.covers_state(id)));
                node_of[id.index()] = index as u32;
            }
        }
        for node in &mut self.nodes {
            node.lines = match view {
                None => state_lines(self.signature, &node.value),
                Some(_) => value_lines(&node.value, node.share.all),
            };
        }
        Ok(node_of)
    }
}

fn proceed(limits: &Limits) -> Result<(), PictureError> {
    limits.exceeded().map_or(Ok(()), |stop| Err(PictureError::Stopped(stop)))
}

struct Neighbourhood {
    kept: FixedBitSet,
    /// The states that are not on the rim. Links between two on the rim would only be clutter.
    inner: FixedBitSet,
}

impl Neighbourhood {
    fn of(
        graph: &Topology,
        around: Option<&(Vec<StateId>, u32)>,
        limits: &Limits,
    ) -> Result<Neighbourhood, PictureError> {
        let mut kept = FixedBitSet::with_capacity(graph.state_count());
        match around {
            Some((centre, _)) => kept.extend(centre.iter().map(|id| id.index())),
            None => kept.insert_range(..),
        }
        let mut inner = kept.clone();
        for _ in 0..around.map_or(0, |(_, radius)| *radius) {
            proceed(limits)?;
            inner.clone_from(&kept);
            for from in graph.states() {
                for edge in graph.edges(from) {
                    if inner.contains(from.index()) || inner.contains(edge.to.index()) {
                        kept.extend([from.index(), edge.to.index()]);
                    }
                }
            }
            if kept == inner {
                break;
            }
        }
        Ok(Neighbourhood { kept, inner })
    }
}
