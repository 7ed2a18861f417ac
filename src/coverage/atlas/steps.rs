//! What a call or an action may do in a state.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{AnswerId, Atlas, CallId, Spot, Way, loosen};
use crate::coverage::Member;
use crate::model::Signature;
use crate::value::{Json, Token};

/// A state with more transitions than this gets an index of its calls.
const MAX_SCANNED: usize = 64;

type Ways = SmallVec<Way, 2>;

#[derive(Default)]
pub(super) struct Memo {
    /// The calls of which the graph has only some branches.
    pub partly_cut: HashSet<(Spot, CallId)>,
    first_edges: HashMap<Spot, HashMap<CallId, usize>>,
    /// The model's answers, and whether some branch ended in a fault.
    asked: HashMap<(Spot, CallId), (Ways, bool)>,
    /// Each state's actions, and whether a bound cut any.
    actions: HashMap<Spot, (Arc<[Way]>, bool)>,
    /// For each state, the highest rank of each type of token.
    ranks: HashMap<Spot, Vec<i32>>,
}

impl<'g> Atlas<'g> {
    /// The transitions from a state of the graph.
    pub fn edges(&self, from: Spot) -> impl Iterator<Item = Way> + use<'g> {
        self.ways_in(self.graph.edge_range(from.into()))
    }

    fn ways_in(&self, range: Range<usize>) -> impl Iterator<Item = Way> + use<'g> {
        let edges = self.graph.all_edges()[range.clone()].iter().zip(range);
        edges.map(|(edge, index)| Way::new(edge.label.into(), edge.to.into(), Some(index as u32)))
    }

    /// The steps that were cut from a state of the graph.
    pub fn cuts(&self, from: Spot) -> impl Iterator<Item = AnswerId> + use<'g> {
        self.graph.cuts(from.into()).iter().map(|&label| label.into())
    }

    /// The branches of a call that is written with a scenario's names.
    pub fn ways_of(&mut self, member: &Member, call: CallId) -> Ways {
        let call = self.by_rank(member, call);
        self.ways(member.spot, call)
    }

    /// Whether the contract leaves open what such a call does, as `assume` can.
    pub fn is_undefined(&mut self, member: &Member, call: CallId) -> bool {
        let call = self.by_rank(member, call);
        self.memo.asked.get(&(member.spot, call)).is_some_and(|(_, has_fault)| *has_fault)
    }

    fn by_rank(&mut self, member: &Member, call: CallId) -> CallId {
        self.rename(call, |name| Some(member.token_named(name))).unwrap_or(call)
    }

    fn ways(&mut self, from: Spot, call: CallId) -> Ways {
        let charted: Ways = self.charted(from, call).collect();
        let is_partly_cut = self.has_branches && self.memo.partly_cut.contains(&(from, call));
        if !charted.is_empty() && !is_partly_cut {
            return charted;
        }
        if let Some((ways, _)) = self.memo.asked.get(&(from, call)) {
            return ways.clone();
        }
        let (branches, has_fault) = self.ask(from, call, true);
        let ways = branches.into_iter().map(|(answer, to)| {
            let end = |way: &Way| (self.answers[way.answer].outcome, way.to);
            let way = Way::new(answer, to, None);
            charted.iter().copied().find(|edge| end(edge) == end(&way)).unwrap_or(way)
        });
        let ways: Ways = ways.collect();
        self.memo.asked.insert((from, call), (ways.clone(), has_fault));
        ways
    }

    /// The branches of a call that the graph has.
    pub fn charted(&mut self, from: Spot, call: CallId) -> impl Iterator<Item = Way> + use<'g> {
        let range = if self.is_inside(from) { self.graph.edge_range(from.into()) } else { 0..0 };
        let edges = self.graph.all_edges();
        let call_at = |index: usize| self.label_calls[AnswerId::from(edges[index].label)];
        let first = if range.len() <= MAX_SCANNED {
            range.clone().find(|&index| call_at(index) == call)
        } else {
            let index = || range.clone().rev().map(|index| (call_at(index), index)).collect();
            self.memo.first_edges.entry(from).or_insert_with(index).get(&call).copied()
        };
        let first = first.unwrap_or(range.end);
        let count = (first..range.end).take_while(|&index| call_at(index) == call).count();
        self.ways_in(first..first + count)
    }

    /// What a call outside a state's domains would do there, keeping nothing. `None` if the
    /// contract leaves that open.
    pub fn probe(&mut self, from: Spot, call: CallId) -> Option<Vec<(AnswerId, Spot)>> {
        let (branches, has_fault) = self.ask(from, call, false);
        (!has_fault).then_some(branches)
    }

    fn ask(&mut self, from: Spot, call: CallId, keep: bool) -> (Vec<(AnswerId, Spot)>, bool) {
        let asked = self.without_absent_tokens(from, call);
        let (branches, has_fault) = self.model.step(from, self.calls.get(asked), keep);
        let branches = branches.into_iter().map(|mut branch| {
            loosen(&mut branch.response, &branch.observed);
            let answer = self.answer(call, &branch.outcome, branch.response, branch.renaming);
            let id = *self.other_answers.entry(answer).or_insert_with_key(|answer| {
                self.answers.push(answer.clone());
                AnswerId(self.answers.len() as u32 - 1)
            });
            (id, branch.next.unwrap_or(from))
        });
        (branches.collect(), has_fault)
    }

    /// A system in a wrong state may be sent a token that it does not have, which is stale to it.
    fn without_absent_tokens(&mut self, spot: Spot, call: CallId) -> CallId {
        if self.tokens(call).iter().all(|token| token.is_stale()) {
            return call;
        }
        let ranks = self.token_counts(spot);
        let is_absent = |token: Token| token.rank > ranks[usize::from(token.of.0)];
        self.rename(call, |it| Some(if is_absent(it) { Token { rank: 0, ..it } } else { it }))
            .unwrap_or(call)
    }

    /// How many drawn tokens of each type a state holds.
    pub fn token_counts(&mut self, spot: Spot) -> Vec<i32> {
        let ranks = self.memo.ranks.entry(spot).or_insert_with(|| {
            let mut ranks = vec![0; self.signature.tokens.len()];
            note_ranks(self.signature, &self.model.value(spot), &mut ranks);
            ranks
        });
        ranks.clone()
    }

    /// The calls in a state's domains: those of operations, or those of actions.
    fn domain(&mut self, spot: Spot, actions: bool) -> Vec<CallId> {
        let mut calls = Vec::new();
        if self.is_inside(spot) && self.graph.is_expanded(spot.into()) {
            let answers = self.edges(spot).map(|way| way.answer).chain(self.cuts(spot));
            calls.extend(answers.map(|answer| self.label_calls[answer]));
            calls.dedup();
        } else {
            for (id, _) in self.signature.each_operation().filter(|(_, it)| it.is_action == actions)
            {
                calls.extend(self.model.calls(spot, id).into_iter().map(|call| self.intern(call)));
            }
        }
        calls.retain(|&call| self.is_action(call) == actions);
        calls
    }

    /// The calls that a client might try in a state. Some may come twice, or not be allowed.
    pub fn offered(&mut self, spot: Spot) -> Vec<CallId> {
        self.domain(spot, false)
    }

    /// The steps that the system may take by itself, leaving out those that cross a bound.
    pub fn actions(&mut self, spot: Spot) -> Arc<[Way]> {
        self.actions_and_cuts(spot).0
    }

    pub fn has_cut_action(&mut self, spot: Spot) -> bool {
        self.actions_and_cuts(spot).1
    }

    fn actions_and_cuts(&mut self, spot: Spot) -> (Arc<[Way]>, bool) {
        if !self.has_actions {
            return Default::default();
        }
        if let Some(known) = self.memo.actions.get(&spot) {
            return known.clone();
        }
        let mut ways: Vec<Way> =
            self.domain(spot, true).into_iter().flat_map(|call| self.ways(spot, call)).collect();
        let all = ways.len();
        if self.is_bounded(spot) {
            ways.retain(|way| self.is_bounded(way.to));
        }
        let known = (Arc::from(&ways[..]), ways.len() < all);
        self.memo.actions.insert(spot, known.clone());
        known
    }
}

fn note_ranks(signature: &Signature, value: &Json, ranks: &mut [i32]) {
    let mut note = |label: &str| {
        if let Some(token) = signature.token_from_label(label) {
            let rank = &mut ranks[usize::from(token.of.0)];
            *rank = token.rank.max(*rank);
        }
    };
    match (value, value.token_label()) {
        (_, Some(label)) => note(label),
        (Json::Array(items), _) => items.iter().for_each(|item| note_ranks(signature, item, ranks)),
        (Json::Object(fields), _) => {
            fields.iter().for_each(|(key, _)| note(key));
            fields.iter().for_each(|(_, field)| note_ranks(signature, field, ranks));
        }
        _ => {}
    }
}
