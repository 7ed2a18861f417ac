//! Turning a search that found no explanation into a rejection.

use foldhash::HashSet;

use super::event::{Event, Request};
use super::rejection::{Attempt, Cause, Doubt, Reason, Rejected, Rejection};
use super::rules::{Effect, Listener, Rules, World};
use super::search::{Detail, Search, Status};
use crate::model::{FaultKind, Model};
use crate::value::Json;

/// How many of the states that are left are looked at, and how many are shown.
const STATES_TRIED: usize = 1000;
const STATES_SHOWN: usize = 3;

/// Why `search` ended in `status`. `doubt` is from the calls before those that it searched.
pub(super) fn diagnose<M: Model>(
    search: &Search<M>,
    status: Status,
    doubt: Option<&Doubt>,
    detail: Detail,
) -> Rejection {
    let mut ends = search.furthest().peekable();
    let first = *ends.peek().expect("a search has a start");
    let mut rejected = Rejected::new(Cause::Mismatch);
    rejected.key = search.moves.key.clone();
    let blamed = search
        .remaining(first)
        .next()
        .unwrap_or(search.nodes.all[first as usize].position as usize);
    if let Some(slot) = search.schedule.slots.get(blamed).or(search.schedule.slots.last()) {
        rejected.step = Some((slot.event.index, slot.event.step.clone()));
        rejected.line = slot.event.line;
        let overlaps = |other: &Event| {
            other.index != slot.event.index
                && Some(other.start) <= slot.event.end
                && other.end >= Some(slot.event.start)
        };
        rejected.is_concurrent = search.schedule.slots.iter().any(|other| overlaps(&other.event));
    }
    if let Status::Stopped(stop) = status {
        return Rejected { cause: Cause::Stopped(stop), ..rejected }.into();
    }
    // Steps that simply follow one another have no order worth telling.
    if search.schedule.width > 1 || detail == Detail::States {
        let order = search.order(first, detail.max(Detail::Calls));
        rejected.order = order.into_iter().map(|(_, placed)| placed).collect();
    }

    let (mut worlds, mut tried) = (HashSet::default(), Vec::new());
    for node in ends {
        let is_alike = search.remaining(node).eq(search.remaining(first));
        let is_new = is_alike && worlds.insert(search.nodes.all[node as usize].world);
        if (is_new || !is_alike) && tried.len() < STATES_TRIED {
            let attempts = attempts(search, node);
            let is_faulty = attempts.iter().flat_map(|it| &it.reasons).any(is_contract_fault);
            if is_new || is_faulty {
                tried.push((is_faulty, node, attempts));
            }
        }
    }
    rejected.states = worlds.len();
    tried.sort_by_key(|(is_faulty, ..)| !is_faulty);
    rejected.cause = match doubt.or(search.moves.doubt.as_ref()) {
        Some(doubt) => Cause::Doubt(doubt.clone()),
        None if tried[0].0 => Cause::ContractFault,
        None => Cause::Mismatch,
    };
    for (_, node, attempts) in tried.into_iter().take(STATES_SHOWN) {
        let world = search.moves.world(search.nodes.all[node as usize].world);
        let state = search.moves.rules.state_json(world);
        let attempts = attempts.into_iter().map(|it| Attempt { state: state.clone(), ..it });
        rejected.attempts.extend(attempts);
    }
    rejected.into()
}

fn is_contract_fault(reason: &Reason) -> bool {
    match reason {
        Reason::Invariant(_) => true,
        Reason::Fault(fault) => fault.kind != FaultKind::Assumption,
        _ => false,
    }
}

/// Why each remaining call fails after `node`, and the faults of the unseen steps there.
fn attempts<M: Model>(search: &Search<M>, node: u32) -> Vec<Attempt> {
    let (rules, world) = (search.moves.rules, search.nodes.all[node as usize].world);
    let world = search.moves.world(world);
    let attempt = |call: usize| attempt(rules, world, &search.schedule.slots[call].event);
    let mut unseen: Vec<Attempt> = search.pending(node).map(attempt).collect();
    for call in rules.action_calls(world) {
        let mut reasons = Vec::new();
        let call = match call {
            Ok(call)
                if search.moves.key.is_some()
                    && rules.model.partition(&call) != search.moves.key =>
            {
                continue;
            }
            Ok(call) => {
                rules.act(world, &call, &mut |effect| note(&mut reasons, effect));
                rules.describe(world, &call)
            }
            Err(fault) => {
                reasons.push(Reason::Fault(fault));
                "the domain of an action".into()
            }
        };
        unseen.push(Attempt { step: None, call, state: Json::Null, reasons });
    }
    unseen.retain(|attempt| attempt.reasons.iter().any(is_contract_fault));
    search.remaining(node).map(attempt).chain(unseen).collect()
}

fn attempt<M: Model>(rules: &Rules<M>, world: &World<M::State>, event: &Event) -> Attempt {
    let mut reasons = Vec::new();
    let hear = &mut |effect: Effect<M::State>| note(&mut reasons, effect);
    rules.apply(world, &event.request, event.seen(), &mut Listener { asks_why: true, hear });
    // An outcome whose status is right is the one that the system meant.
    reasons.sort_by_key(|reason| match reason {
        Reason::Mismatch { mismatch, .. } => 1 + 2 * u8::from(mismatch.path == "/status"),
        Reason::DeadEnd(_) | Reason::NoBranch => 2,
        _ => 0,
    });
    let call = match &event.request {
        Request::Report(state) => format!("{} reports {}", event.step.readable(), state.brief()),
        _ => event.step.with_reply(),
    };
    Attempt { step: Some(event.index), call, state: Json::Null, reasons }
}

fn note<S>(reasons: &mut Vec<Reason>, effect: Effect<S>) {
    const KEPT: usize = 100;
    if let Effect::Fails(reason) = effect
        && reasons.len() < KEPT
        && !reasons.contains(&reason)
    {
        reasons.push(reason);
    }
}
