//! Judging a stretch of a trace from the explanations that reach its start, key by key if the
//! contract allows.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::diagnose::diagnose;
use super::event::Event;
use super::rejection::{Doubt, Placed, Rejection};
use super::rules::Rules;
use super::search::{Aim, Detail, Search, Status, Survivor};
use super::shared;
use crate::limits::{Limits, Stop};
use crate::model::Model;
use crate::value::Json;

/// The work in a key's turn, which grows by half each round. Short turns keep the keys level,
/// where one long turn would fill the memory.
const FIRST_TURN: u64 = 2048;
const LONGEST_TURN: u64 = 1 << 19;

/// Every key gets at least one part in this many of a turn.
const LEAST_SHARE: u64 = 8;

/// Explanations of a trace so far.
#[derive(Clone, Debug)]
pub(super) struct Frontier<S> {
    pub survivors: Vec<Survivor<S>>,
    /// The lost calls that may yet take effect in some survivor.
    pub lost: Vec<Arc<Event>>,
    /// Why the survivors may not be all that could be.
    pub doubt: Option<Doubt>,
}

type Keyed = IndexMap<Json, Vec<Arc<Event>>, foldhash::fast::RandomState>;

/// The rules and limits under which a trace is judged.
pub(super) struct Judge<'r, 'm, M> {
    pub rules: &'r Rules<'m, M>,
    pub limits: &'r Limits,
    pub detail: Detail,
}

impl<'r, 'm, M: Model> Judge<'r, 'm, M> {
    /// The explanations after `events` that `aim` asks for, or `None` if finding them takes more
    /// work than `budget`.
    pub fn advance(
        &self,
        from: &Frontier<M::State>,
        events: &[Arc<Event>],
        aim: Aim,
        budget: u64,
    ) -> Result<Option<Frontier<M::State>>, Rejection> {
        // Calls of different keys commute, so one order of the keys reaches every world.
        let can_split = aim == Aim::All
            && events.len() > 1
            && self.rules.actions.is_empty()
            && events.iter().all(|event| event.end.is_some())
            && self.by_key(&from.lost).is_some();
        if let Some(parts) =
            can_split.then(|| self.by_key(events)).flatten().filter(|it| it.len() > 1)
        {
            let mut frontier = from.clone();
            for (key, events) in parts {
                let next = self.advance(&frontier, &events, aim, budget);
                let Some(next) = next.map_err(|rejection| for_key(rejection, key))? else {
                    return Ok(None);
                };
                frontier = next;
            }
            return Ok(Some(frontier));
        }
        let events = [&from.lost, events].concat();
        let mut search = Search::new(self.rules, &from.survivors, events, None, aim);
        match search.run(budget, self.limits) {
            Status::Explained => Ok(Some(frontier_after(&search, from, aim))),
            Status::Paused => Ok(None),
            status => Err(diagnose(&search, status, from.doubt.as_ref(), self.detail)),
        }
    }

    /// As much of the closure of `from` under lost calls and actions as `budget` finds.
    pub fn close(&self, from: &Frontier<M::State>, budget: u64) -> Frontier<M::State> {
        let lost = from.lost.clone();
        let mut search = Search::new(self.rules, &from.survivors, lost, None, Aim::Closure);
        search.run(budget, self.limits);
        frontier_after(&search, from, Aim::Closure)
    }

    /// An order that explains `events`, however long it takes to find within the limits.
    pub fn explain(
        &self,
        from: &Frontier<M::State>,
        events: &[Arc<Event>],
    ) -> Result<Vec<Placed>, Rejection> {
        let searches = self.solve(from, events)?;
        let goal = |search: &Search<M>| search.goals().next().expect("it has an explanation");
        let mut order: Vec<_> =
            searches.par_iter().flat_map_iter(|it| it.order(goal(it), self.detail)).collect();
        order.sort_by_key(|(instant, _)| *instant);
        searches.into_par_iter().for_each(drop);
        Ok(order.into_iter().map(|(_, placed)| placed).collect())
    }

    /// The end of one explanation of `events`, however long it takes to find within the limits.
    pub fn witness(
        &self,
        from: &Frontier<M::State>,
        events: &[Arc<Event>],
    ) -> Result<Frontier<M::State>, Rejection> {
        let searches = self.solve(from, events)?;
        if let [whole] = &searches[..] {
            return Ok(frontier_after(whole, from, Aim::One));
        }
        // Each key's search knows only that key, so run them again, one on top of another.
        let mut all = Frontier { lost: Vec::new(), ..from.clone() };
        for search in searches {
            let events = search.schedule.slots.iter().map(|slot| Arc::clone(&slot.event)).collect();
            let mut survivor = all.survivors[0].clone();
            survivor.spent.clone_from(&from.survivors[0].spent);
            let mut search =
                Search::new(self.rules, &[survivor], events, search.moves.key, Aim::One);
            match search.run(u64::MAX, self.limits) {
                Status::Explained => {}
                status => return Err(diagnose(&search, status, all.doubt.as_ref(), self.detail)),
            }
            let next = frontier_after(&search, &all, Aim::One);
            all = Frontier { lost: [all.lost, next.lost].concat(), ..next };
        }
        Ok(all)
    }

    /// Finished searches that between them explain `events`.
    fn solve(
        &self,
        from: &Frontier<M::State>,
        events: &[Arc<Event>],
    ) -> Result<Vec<Search<'r, 'm, M>>, Rejection> {
        let events = [&from.lost, events].concat();
        let search = |events, key| Search::new(self.rules, &from.survivors, events, key, Aim::One);
        // From several starts, each key might need a different one.
        let parts = (from.survivors.len() == 1).then(|| self.by_key(&events)).flatten();
        if let Some(parts) = parts.filter(|parts| parts.len() > 1) {
            let parts: Vec<_> = parts.into_iter().collect();
            let searches = parts.into_par_iter().map(|(key, events)| search(events, Some(key)));
            if let Some(result) = self.interleave(searches.collect(), from.doubt.as_ref()) {
                return result;
            }
        }
        let mut whole = search(events, None);
        match whole.run(u64::MAX, self.limits) {
            Status::Explained => Ok(vec![whole]),
            status => Err(diagnose(&whole, status, from.doubt.as_ref(), self.detail)),
        }
    }

    /// Runs the searches of separate keys in rounds, so that a hard key cannot hide an easy
    /// violation. Rounds are measured in work, not time, so the same one is always reported.
    /// Gives `None` if the keys turn out not to be separate.
    fn interleave(
        &self,
        mut running: Vec<Search<'r, 'm, M>>,
        doubt: Option<&Doubt>,
    ) -> Option<Result<Vec<Search<'r, 'm, M>>, Rejection>> {
        let (mut explained, mut undecided) = (Vec::new(), None);
        let mut turn = FIRST_TURN;
        while !running.is_empty() {
            // To prove a key wrong is to exhaust all its orders up to where it is stuck, so the
            // keys that are stuck soonest get the longest turns.
            running.sort_by_key(|search| search.progress);
            let take_turn = |(rank, search): (usize, &mut Search<M>)| {
                let share = turn / (rank as u64 + 1).min(LEAST_SHARE);
                search.run(search.work() + share, self.limits)
            };
            let statuses: Vec<Status> =
                running.par_iter_mut().enumerate().with_max_len(1).map(take_turn).collect();
            if running.iter().any(|search| search.moves.has_stray_action) {
                return None;
            }
            let mut failures = Vec::new();
            for (search, status) in std::mem::take(&mut running).into_iter().zip(statuses) {
                match status {
                    Status::Explained => explained.push(search),
                    Status::Paused => running.push(search),
                    _ => failures.push(diagnose(&search, status, doubt, self.detail)),
                }
            }
            let first = |it: &Rejection| it.step.as_ref().map(|(index, _)| *index);
            let worst =
                failures.into_iter().min_by_key(|it| (std::cmp::Reverse(it.verdict()), first(it)));
            match worst {
                Some(rejection) if ends_all(&rejection) => return Some(Err(rejection)),
                rejection => undecided = undecided.or(rejection),
            }
            turn = (turn + turn / 2).min(LONGEST_TURN);
        }
        Some(undecided.map_or(Ok(explained), Err))
    }

    /// The events of each independent key, if every one has a key.
    fn by_key(&self, events: &[Arc<Event>]) -> Option<Keyed> {
        // A token's value must be new among all keys.
        if !self.rules.model.signature().tokens.is_empty() {
            return None;
        }
        let mut parts = Keyed::default();
        for event in events {
            parts.entry(event.key(self.rules.model)?).or_default().push(Arc::clone(event));
        }
        Some(parts)
    }
}

/// Whether one key's rejection leaves no reason to go on with the others.
fn ends_all(rejection: &Rejection) -> bool {
    use super::Cause::*;
    matches!(rejection.cause, Mismatch | ContractFault | Stopped(Stop::Time | Stop::Interrupt))
}

fn for_key(mut rejection: Rejection, key: Json) -> Rejection {
    rejection.key = Some(key);
    rejection
}

fn frontier_after<M: Model>(
    search: &Search<M>,
    from: &Frontier<M::State>,
    aim: Aim,
) -> Frontier<M::State> {
    let mut survivors = match aim {
        Aim::Paths => shared::survivors(search, &from.survivors),
        Aim::One => search.goals().take(1).map(|node| search.survivor(node)).collect(),
        Aim::All | Aim::Closure => search.goals().map(|node| search.survivor(node)).collect(),
    };
    // Of equal lost calls that only read, one is as good as many.
    let (signature, mut reads) = (search.moves.rules.model.signature(), HashSet::default());
    let lost = search.schedule.slots[search.schedule.answered..].iter().filter(|slot| {
        !slot.operation.is_some_and(|id| signature.operation(id).is_read_only)
            || reads.insert(slot.class)
    });
    let lost = lost.map(|slot| &slot.event);
    let is_pending =
        |event: &&Arc<Event>| survivors.iter().any(|it| !it.spent.contains(&event.index));
    let lost: Vec<_> = lost.filter(is_pending).cloned().collect();
    for survivor in &mut survivors {
        survivor.spent.retain(|index| lost.iter().any(|event| event.index == *index));
    }
    Frontier { survivors, lost, doubt: from.doubt.clone().or(search.moves.doubt.clone()) }
}
