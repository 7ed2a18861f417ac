//! Which fair steps a loop neglects.
//!
//! Fairness is owed to each tuple of arguments, and a token keeps its identity when it is
//! renumbered. Ranks are by age, so a token's rank falls just when an older token is dropped. If
//! the oldest token that a loop drops has rank `r`, those below `r` therefore keep their ranks for
//! ever, and every other is dropped within a few turns. A call that names one of the latter is
//! possible only for a while, so nothing is owed to it; any other is named by its ranks for good.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::graph::{Edge, LabelId, StateId, Topology};
use crate::model::{Call, Fairness, Model};
use crate::value::{Json, Token};

/// A fair call.
pub(super) struct Duty {
    pub is_strong: bool,
    /// The drawn tokens among its arguments.
    tokens: Vec<Token>,
}

/// The fair calls of a graph.
pub(super) struct Duties {
    all: Vec<Duty>,
    /// For each label, the index of its call in `all`, if that is fair.
    of_label: Vec<Option<u32>>,
    token_types: usize,
    drops_tokens: bool,
}

impl Duties {
    pub fn new<M: Model>(model: &M, graph: &Topology) -> Duties {
        let signature = model.signature();
        let (mut all, mut known) = (Vec::new(), HashMap::default());
        let of_label = graph.labels().iter().map(|label| {
            let fairness = signature.operation(label.call.operation).fairness;
            (fairness != Fairness::Unfair).then(|| {
                *known.entry(&label.call).or_insert_with(|| {
                    let tokens = drawn_tokens(model, &label.call);
                    all.push(Duty { is_strong: fairness == Fairness::Strong, tokens });
                    all.len() as u32 - 1
                })
            })
        });
        let of_label = of_label.collect();
        let drops_tokens = graph.labels().iter().any(|label| !label.renaming.dropped.is_empty());
        Duties { all, of_label, token_types: signature.tokens.len(), drops_tokens }
    }

    pub fn has_strong(&self) -> bool {
        self.all.iter().any(|duty| duty.is_strong)
    }

    fn index(&self, label: LabelId) -> Option<usize> {
        self.of_label[label.index()].map(|index| index as usize)
    }

    /// A quick test, for the commonest component: true only if no fair run stays in `state` alone.
    pub fn forbid_staying(&self, graph: &Topology, state: StateId) -> bool {
        let mut duties = moves(graph, state).filter_map(|label| self.index(label));
        duties.any(|duty| !self.drops_tokens || self.all[duty].tokens.is_empty())
    }
}

/// The steps from `state` that fairness can force: those that change it, cut ones included.
#[inline(always)]
pub(super) fn moves(graph: &Topology, state: StateId) -> impl Iterator<Item = LabelId> {
    let changing = graph.edges(state).iter().filter(move |edge| edge.to != state);
    changing.map(|edge| edge.label).chain(graph.cuts(state).iter().copied())
}

fn drawn_tokens<M: Model>(model: &M, call: &Call) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut note = |_, value: &Json| {
        tokens.extend(
            value.token_label().and_then(|label| model.signature().token_from_label(label)),
        );
        value.clone()
    };
    // The model made this request, so it can read it.
    _ = model.read_request(call.operation, &call.request, &mut note);
    tokens.retain(|token| !token.is_stale());
    tokens
}

/// What a run does about each fair call, if it repeats some visits and steps for ever.
pub(super) struct Tally<'a> {
    graph: &'a Topology,
    duties: &'a Duties,
    visits: u32,
    scores: Vec<Score>,
    /// The duties whose scores are not blank.
    offered: Vec<usize>,
    /// For each type of token, the least rank that a step drops.
    oldest_dropped: Vec<i32>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    /// In how many visits the call was possible.
    offers: u32,
    last_offer: u32,
    is_taken: bool,
}

impl<'a> Tally<'a> {
    pub fn new(graph: &'a Topology, duties: &'a Duties) -> Self {
        let scores = vec![Score::default(); duties.all.len()];
        let oldest_dropped = vec![i32::MAX; duties.token_types];
        Tally { graph, duties, visits: 0, scores, offered: Vec::new(), oldest_dropped }
    }

    pub fn clear(&mut self) {
        self.visits = 0;
        self.offered.drain(..).for_each(|duty| self.scores[duty] = Score::default());
        self.oldest_dropped.fill(i32::MAX);
    }

    /// Adds a visit to `state`, and those of its steps that the run `takes`.
    pub fn visit(&mut self, state: StateId, takes: impl Fn(&Edge) -> bool) {
        self.visits += 1;
        for edge in self.graph.edges(state) {
            if let Some(duty) = self.duties.index(edge.label).filter(|_| edge.to != state) {
                let score = self.offer(duty);
                score.is_taken = score.is_taken || takes(edge);
            }
            if self.duties.drops_tokens && takes(edge) {
                for token in &self.graph.label(edge.label).renaming.dropped {
                    let oldest = &mut self.oldest_dropped[usize::from(token.of.0)];
                    *oldest = token.rank.min(*oldest);
                }
            }
        }
        for duty in self.graph.cuts(state).iter().filter_map(|&label| self.duties.index(label)) {
            self.offer(duty);
        }
    }

    fn offer(&mut self, duty: usize) -> &mut Score {
        let score = &mut self.scores[duty];
        if score.offers == 0 {
            self.offered.push(duty);
        }
        score.offers += u32::from(score.last_offer != self.visits);
        score.last_offer = self.visits;
        score
    }

    fn is_fleeting(&self, duty: usize) -> bool {
        let mut tokens = self.duties.all[duty].tokens.iter();
        tokens.any(|token| token.rank >= self.oldest_dropped[usize::from(token.of.0)])
    }

    fn neglects(&self, duty: usize) -> bool {
        let Score { offers, is_taken, .. } = self.scores[duty];
        let is_owed = offers > 0 && (self.duties.all[duty].is_strong || offers == self.visits);
        is_owed && !is_taken && !self.is_fleeting(duty)
    }

    fn neglected_indexes(&self) -> impl Iterator<Item = usize> {
        self.offered.iter().copied().filter(|&duty| self.neglects(duty))
    }

    /// The calls that make the run unfair.
    pub fn neglected(&self) -> impl Iterator<Item = &Duty> {
        self.neglected_indexes().map(|duty| &self.duties.all[duty])
    }

    /// A test of whether no neglected call is possible in a state.
    pub fn without_neglected(&self) -> impl Fn(StateId) -> bool {
        let neglected: FixedBitSet = self.neglected_indexes().collect();
        let is_neglected =
            move |label| self.duties.index(label).is_some_and(|it| neglected.contains(it));
        move |state| !moves(self.graph, state).any(&is_neglected)
    }

    /// Whether a step ends the neglect of some call: by making it, by dropping a token as old as
    /// one of its own, or, if it is weakly fair, by leading to a state where it is impossible.
    pub fn is_helped_by(&self, from: StateId, edge: &Edge) -> bool {
        let dropped = &self.graph.label(edge.label).renaming.dropped;
        self.neglected_indexes().any(|index| {
            let Duty { is_strong, tokens } = &self.duties.all[index];
            let is_it = |label| self.duties.index(label) == Some(index);
            (is_it(edge.label) && edge.to != from)
                || tokens
                    .iter()
                    .any(|own| dropped.iter().any(|d| d.of == own.of && d.rank <= own.rank))
                || (!is_strong && !moves(self.graph, edge.to).any(is_it))
        })
    }

    /// Whether the fair call of `label` names a token that the run replaces.
    pub fn outlives(&self, label: LabelId) -> bool {
        self.duties.index(label).is_some_and(|duty| self.is_fleeting(duty))
    }
}
