//! What every surviving explanation of a trace has done: all that coverage may credit.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::rules::{Effect, Listener, Rules, World};
use super::search::{Search, Survivor, Via};
use crate::model::{Call, Model, OperationId};
use crate::value::{Text, Token};

/// Something that a trace has certainly covered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact<S> {
    /// The system was in this state.
    State(S),
    /// An operation or action had this outcome.
    Outcome(OperationId, Text),
    /// The system took this transition.
    Transition {
        /// The state before.
        from: S,
        /// The call, with every stale token at rank 0, as in the graph.
        call: Call,
        /// The outcome's name.
        outcome: Text,
        /// The state afterwards.
        to: S,
    },
}

pub(super) type Facts<S> = IndexSet<Arc<Fact<S>>, foldhash::fast::RandomState>;

/// What a branch that was taken from `from` to `to` covers.
pub(super) fn facts_of<M: Model>(
    model: &M,
    from: &M::State,
    (call, outcome): (&Call, &Text),
    to: &M::State,
) -> [Fact<M::State>; 3] {
    let signature = model.signature();
    let as_explored = || {
        model.read_request(call.operation, &call.request, &mut |_, value| {
            let token = value.token_label().and_then(|label| signature.token_from_label(label));
            token.map_or_else(
                || value.clone(),
                |token| signature.token_to_json(Token { rank: token.rank.max(0), ..token }),
            )
        })
    };
    let explored = (!signature.tokens.is_empty()).then(as_explored).and_then(Result::ok);
    let call = explored.unwrap_or_else(|| call.clone());
    [
        Fact::State(to.clone()),
        Fact::Outcome(call.operation, outcome.clone()),
        Fact::Transition { from: from.clone(), call, outcome: outcome.clone(), to: to.clone() },
    ]
}

/// Takes out of the survivors the facts that they all have.
pub(super) fn take_common<S: Eq + Hash>(survivors: &mut [Survivor<S>]) -> Vec<Arc<Fact<S>>> {
    let Some((first, rest)) = survivors.split_first() else { return Vec::new() };
    let is_common = |fact: &&Arc<_>| rest.iter().all(|other| other.facts.contains(*fact));
    let common: Facts<S> = first.facts.iter().filter(is_common).cloned().collect();
    for survivor in survivors {
        survivor.facts.retain(|fact| !common.contains(fact));
    }
    common.into_iter().collect()
}

/// The survivors of a finished search for paths, each with the facts of all paths to it.
pub(super) fn survivors<M: Model>(
    search: &Search<M>,
    starts: &[Survivor<M::State>],
) -> Vec<Survivor<M::State>> {
    let mut all = Facts::default();
    let mut number = |fact| all.insert_full(fact).0 as u32;
    let world_of = |node: u32| search.nodes.all[node as usize].world;
    let mut by_move = HashMap::default();
    let mut edges = vec![Vec::new(); search.nodes.all.len()];
    let mut arrivals = Vec::new();
    for &(from, via, to) in &search.edges {
        let event = match via {
            Via::Start(index) => {
                let facts = starts[index as usize].facts.iter().cloned().map(&mut number);
                arrivals.push((to, sorted(facts.collect())));
                continue;
            }
            Via::Call(call) => Some(&search.schedule.slots[call as usize]),
            Via::Action | Via::Retire => None,
        };
        let key = (world_of(from), event.map(|slot| slot.class), world_of(to));
        by_move.entry(key).or_insert_with(|| {
            let (from, to) = (search.moves.world(key.0), search.moves.world(key.2));
            let facts = certain(search.moves.rules, from, event.map(|slot| &*slot.event), to);
            facts.into_iter().map(Arc::new).map(&mut number).collect::<Vec<_>>()
        });
        edges[from as usize].push((key, to));
    }

    // Each node's facts only shrink, to those of every path to it. Actions can make cycles.
    let mut facts: Vec<Option<Vec<u32>>> = vec![None; edges.len()];
    let mut changed = std::collections::BTreeSet::new();
    loop {
        for (node, brought) in arrivals.drain(..) {
            let is_first = facts[node as usize].is_none();
            let held = facts[node as usize].get_or_insert_with(|| brought.clone());
            let before = held.len();
            held.retain(|fact| brought.binary_search(fact).is_ok());
            if is_first || held.len() < before {
                changed.insert((search.nodes.progress(node), node));
            }
        }
        let Some((_, node)) = changed.pop_first() else { break };
        let held = facts[node as usize].as_deref().unwrap_or_default();
        let brought = |(key, to): &(_, u32)| (*to, sorted([held, &by_move[key]].concat()));
        arrivals.extend(edges[node as usize].iter().map(brought));
    }
    let survivor = |node: u32| {
        let held = facts[node as usize].iter().flatten();
        let facts = held.map(|&number| Arc::clone(&all[number as usize])).collect();
        Survivor { facts, ..search.survivor(node) }
    };
    search.goals().map(survivor).collect()
}

fn sorted(mut numbers: Vec<u32>) -> Vec<u32> {
    numbers.sort();
    numbers.dedup();
    numbers
}

/// The facts of every branch of an event, or of any action, that leads from `from` to `to`.
fn certain<M: Model>(
    rules: &Rules<M>,
    from: &World<M::State>,
    event: Option<&super::event::Event>,
    to: &World<M::State>,
) -> Vec<Fact<M::State>> {
    let mut common: Option<Vec<_>> = None;
    let mut hear = |effect: Effect<M::State>| {
        if let Effect::Fits { taken: Some(taken), next } = effect
            && next.as_ref().unwrap_or(from) == to
        {
            let facts = facts_of(rules.model, &from.state, taken, &to.state);
            common.get_or_insert_with(|| facts.to_vec()).retain(|fact| facts.contains(fact));
        }
    };
    match event {
        Some(event) => {
            rules.apply(from, &event.request, event.seen(), &mut Listener::new(&mut hear))
        }
        None => {
            rules.action_calls(from).iter().flatten().for_each(|it| rules.act(from, it, &mut hear))
        }
    }
    common.unwrap_or_default()
}
