//! The search's main loop: levels, limits, and taking in each batch's results.

use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::batch::Batch;
use super::chunk::{CUT, Chunk, LOOP};
use super::pace::Pace;
use super::store::{Store, Visited};
use super::worker::{Rules, Worker};
use super::{Edges, Extent, Finding, Options, Progress, StateId, Subject, Summary};
use crate::limits::Stop;
use crate::model::packing::{LabelTable, Packing};
use crate::model::{Fault, Model, PropertyKind, Signature};

/// Ids are 32 bits, and a batch needs some for its provisional ones.
const MOST_STATES: u64 = 4_000_000_000;
/// Caches that keep filling up may grow in proportion to the states.
const CACHE_BYTES_PER_STATE: u64 = 128;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Searches `model`. The edges are empty unless `keeps_edges`.
pub(crate) fn search<'m, M: Model>(
    model: &'m M,
    options: &Options,
    keeps_edges: bool,
) -> (Store<'m, M::State>, Summary<M::State>, Edges) {
    // From inside the pool, handing out work does not put this thread to sleep.
    rayon::scope(|_| {
        let mut store = Store::new(model.packing(), keeps_edges);
        let mut search = Search::new(model.signature(), options, keeps_edges);
        search.rules.is_bounded = store.packing.has_bound();
        let stop = search.run(&mut store, model.initial()).err();
        // This comes first, since some callers expect a search to meet the other limits.
        let mut faults = search.summary.findings.iter().flat_map(|finding| &finding.fault);
        search.summary.stop = faults.any(Fault::is_limit).then_some(Stop::Evaluation).or(stop);
        let is_whole = store.len() > 0 && search.expanded as usize == store.len();
        search.summary.extent = match search.was_cut {
            _ if !is_whole || search.summary.stop.is_some() => Extent::Stopped,
            true => Extent::Bounded,
            false => Extent::Complete,
        };
        (store, search.summary, search.edges)
    })
}

struct Search<'a, S> {
    signature: &'a Signature,
    options: &'a Options,
    summary: Summary<S>,
    edges: Edges,
    rules: Rules,
    batch: Batch,
    pace: Pace,
    /// States with lower ids have been expanded.
    expanded: u32,
    /// The level being expanded, and the id at which it ends.
    depth: u32,
    level_end: u32,
    was_cut: bool,
    polled: Instant,
}

/// Why the workers were put away.
enum Pause {
    Done,
    Misfit,
    Untidy,
}

impl<'a, S: Clone + Eq + std::hash::Hash> Search<'a, S> {
    fn new(signature: &'a Signature, options: &'a Options, keeps_edges: bool) -> Self {
        let (findings, faulty_properties, outcomes) = Default::default();
        let extent = Extent::Stopped;
        let mut search = Search {
            signature,
            options,
            summary: Summary {
                extent,
                stop: None,
                transitions: 0,
                findings,
                faulty_properties,
                outcomes,
            },
            edges: Edges::default(),
            rules: Rules { keeps_edges, ..Rules::default() },
            batch: Batch::default(),
            pace: Pace::new(rayon::current_num_threads()),
            expanded: 0,
            depth: 0,
            level_end: 0,
            was_cut: false,
            polled: Instant::now(),
        };
        search.set_rules();
        search
    }

    fn run(&mut self, store: &mut Store<S>, initial: Result<Vec<S>, Fault>) -> Result<(), Stop> {
        let mut initial = initial.unwrap_or_else(|fault| {
            self.summary.findings.push(Finding::of_fault(fault, None));
            Vec::new()
        });
        let mut seen = HashSet::default();
        initial.retain(|state| seen.insert(state.clone()));
        store.seed(&initial).map_err(|_| Stop::Memory)?;
        drop((initial, seen));
        let labels = LabelTable::default();
        while store.len() > 0 {
            let Store { packing, visited, levels, marks } = store;
            let expander = || packing.expander(self.rules.keeps_edges.then_some(&labels));
            let threads = 0..rayon::current_num_threads();
            let mut workers: Vec<_> = threads.map(|_| Worker::new(expander(), visited)).collect();
            let mut found = Found { packing: &**packing, visited, levels, marks, labels: &labels };
            let pause = self.run_until_pause(&mut found, &mut workers);
            self.summary.outcomes.extend(workers.into_iter().flat_map(|worker| worker.outcomes));
            match pause? {
                Pause::Done => break,
                Pause::Untidy => {
                    let spare = self.options.limits.memory_left() / 8;
                    store
                        .packing
                        .tidy(spare.min(CACHE_BYTES_PER_STATE * store.len() as u64) as usize);
                }
                // Each row may gain a word.
                Pause::Misfit if 8 * store.len() as u64 > self.options.limits.memory_left() => {
                    return Err(Stop::Memory);
                }
                Pause::Misfit => store.widen().map_err(|_| Stop::Memory)?,
            }
        }
        Ok(())
    }

    fn run_until_pause(
        &mut self,
        found: &mut Found<S>,
        workers: &mut [Worker],
    ) -> Result<Pause, Stop> {
        let rows = &found.visited.rows;
        let initial =
            (0..found.levels.get(1).copied().unwrap_or(rows.len())).map(|id| rows.get(id));
        let outside = initial.filter(|row| !workers[0].is_within_bounds(row));
        self.rules.exempt = outside.map(<[u64]>::to_vec).collect();
        if self.level_end == 0 {
            self.level_end = rows.len();
            for id in 0..rows.len() {
                let mut findings = Vec::new();
                workers[0].test_properties(rows.get(id), &self.rules, false, |f| findings.push(f));
                for finding in findings {
                    self.keep(Finding { from: Some(StateId(id)), ..finding }, found.packing);
                }
            }
            if self.must_stop_at_violation() {
                return Ok(Pause::Done);
            }
            self.set_rules();
        }
        let mut began = Instant::now();
        loop {
            while self.expanded < self.level_end {
                self.poll(began, found.visited)?;
                let parents = self.expanded..self.level_end.min(self.expanded + self.pace.parents);
                let parts = self.pace.parts(parents.len());
                self.batch.expand(parents.clone(), parts, workers, found.visited, &self.rules);
                if self.batch.chunks().iter().any(|chunk| chunk.misfit) {
                    return Ok(Pause::Misfit);
                }
                let words = self.settle(found, workers)?;
                let now = Instant::now();
                self.pace.record(parents.len(), parts, words, now - began);
                began = now;
                if workers.iter().any(Worker::needs_tidying) {
                    return Ok(Pause::Untidy);
                }
            }
            if self.level_end == found.visited.rows.len() || self.must_stop_at_violation() {
                return Ok(Pause::Done);
            }
            self.depth += 1;
            self.level_end = found.visited.rows.len();
            self.set_rules();
        }
    }

    /// Takes in the batch, and returns how many words its steps took.
    fn settle(&mut self, found: &mut Found<S>, workers: &mut [Worker]) -> Result<usize, Stop> {
        let mut batch = std::mem::take(&mut self.batch);
        let steps: usize = batch.chunks().iter().map(|chunk| chunk.steps.len()).sum();
        let words: usize = batch.chunks().iter().map(|chunk| chunk.rows.len()).sum();
        let entries = batch.most_entries(found.visited);
        let growth = found.visited.growth(entries) + self.edges.growth(steps);
        if growth > 1 << 20 && growth as u64 > self.options.limits.memory_left() {
            return Err(Stop::Memory);
        }
        found.visited.reserve(entries).map_err(|_| Stop::Memory)?;
        batch.settle(workers, found.visited, &self.rules);
        batch.chunks().iter_mut().try_for_each(|chunk| self.take_in(chunk, found))?;
        self.batch = batch;
        Ok(words.max(steps))
    }

    /// Keeps what a chunk found, up to the parent that would pass the limit on states.
    fn take_in(&mut self, chunk: &mut Chunk, found: &mut Found<S>) -> Result<(), Stop> {
        let rows = &mut found.visited.rows;
        let most = self.options.limits.max_states.map_or(MOST_STATES, |most| most.min(MOST_STATES));
        let room = most.saturating_sub(rows.len().into()) as usize;
        let excess = chunk.unseen.get(room).filter(|_| !self.rules.is_last);
        let parents = excess.map_or(chunk.parents.len(), |&candidate| chunk.parent_of(candidate));
        let totals = chunk.totals_after(parents);
        let unseen = chunk.unseen.partition_point(|&candidate| candidate < totals.candidates);

        self.summary.transitions += u64::from(totals.transitions);
        self.was_cut |= chunk.was_cut;
        if self.rules.is_last {
            self.summary.transitions -= unseen as u64;
            self.was_cut |= unseen > 0;
        } else if unseen > 0 {
            if rows.len() == self.level_end {
                found.levels.push(rows.len());
            }
            found.marks.push((chunk.parents.start, rows.len()));
            rows.extend(&chunk.unseen_rows[..unseen * rows.words()]);
        }
        if self.rules.keeps_edges {
            self.keep_edges(chunk, parents, found.labels);
        }
        self.expanded += parents as u32;
        let outcome = if excess.is_some() { Err(Stop::States) } else { Ok(()) };
        chunk.findings.0.sort_by_key(|finding| finding.from);
        for finding in chunk.findings.0.drain(..) {
            if finding.from < Some(StateId(self.expanded)) {
                self.keep(finding, found.packing);
            }
        }
        outcome
    }

    fn keep_edges(&mut self, chunk: &Chunk, parents: usize, labels: &LabelTable) {
        let mut start = 0;
        for (parent, totals) in chunk.parents.clone().zip(&chunk.totals[..parents]) {
            for &(label, candidate) in &chunk.steps[start..totals.steps as usize] {
                let to = match candidate {
                    LOOP => parent,
                    CUT => CUT,
                    _ => chunk.targets[candidate as usize],
                };
                self.edges.push(label, (to != CUT).then_some(StateId(to)), labels);
            }
            self.edges.end_source();
            start = totals.steps as usize;
        }
    }

    fn keep(&mut self, finding: Finding<Vec<u64>>, packing: &dyn Packing<S>) {
        self.summary.faulty_properties.extend(finding.property);
        if self.summary.findings.iter().all(|known| known.subject != finding.subject) {
            self.summary.findings.push(finding.map(|row| packing.unpack(&row)));
        }
    }

    fn set_rules(&mut self) {
        let findings = &self.summary.findings;
        let properties = self.signature.properties.iter().enumerate();
        self.rules.open.clear();
        self.rules.open.extend(properties.filter_map(|(index, property)| {
            let is_goal = property.kind == PropertyKind::Reachable;
            let is_open = (is_goal || property.kind == PropertyKind::Invariant)
                && findings.iter().all(|finding| finding.subject != Subject::Property(index));
            is_open.then_some((index, is_goal))
        }));
        self.rules.is_last = self.options.depth == Some(self.depth);
    }

    fn must_stop_at_violation(&self) -> bool {
        let is_violation = |finding: &Finding<S>| match finding.subject {
            Subject::Property(index) => {
                self.signature.properties[index].kind == PropertyKind::Invariant
            }
            _ => true,
        };
        !self.options.keep_going && self.summary.findings.iter().any(is_violation)
    }

    fn poll(&mut self, now: Instant, visited: &Visited) -> Result<(), Stop> {
        if self.expanded > 0 && now - self.polled < POLL_INTERVAL {
            return Ok(());
        }
        self.polled = now;
        if let Some(progress) = &self.options.progress {
            let (states, transitions) = (visited.rows.len().into(), self.summary.transitions);
            progress(Progress { states, transitions, depth: self.depth });
        }
        self.options.limits.exceeded().map_or(Ok(()), Err)
    }
}

/// The store, split so that it can grow while workers borrow its packing.
struct Found<'a, S> {
    packing: &'a dyn Packing<S>,
    visited: &'a mut Visited,
    levels: &'a mut Vec<u32>,
    marks: &'a mut Vec<(u32, u32)>,
    labels: &'a LabelTable,
}
