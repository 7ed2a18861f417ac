//! Seeded random walks, for a state space that is too large to finish.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Kind, PropertyResult, Report, Witness};
use crate::explore::{Extent, Options, Progress};
use crate::graph::Label;
use crate::limits::{Stop, Verdict};
use crate::model::{Branch, Call, Fault, FaultKind, Model, Predicate, PropertyKind};

/// The length of a walk when [`Options::depth`] gives none.
const LENGTH: u32 = 100;
/// Walks are made this many at a time, whatever the number of threads.
const BATCH: u64 = 64;

/// Makes up to `walks` random walks, and judges the states that they meet.
///
/// Walks can find a violation or a `reachable` goal, and can prove nothing else, so the verdict is
/// never that the model holds. The result depends on the seed and not on the threads.
pub fn simulate<M: Model>(model: &M, options: &Options, walks: u64, seed: u64) -> Report {
    let declared =
        model.signature().properties.iter().map(|p| (p.name.as_str(), Kind::from(&p.kind)));
    let undecided = declared.chain([("deadlock", Kind::Deadlock)]);
    let properties =
        undecided.map(|(name, kind)| PropertyResult::new(name, kind, Verdict::Inconclusive));
    let mut report = Report {
        extent: Extent::Stopped,
        stop: None,
        states: 0,
        transitions: 0,
        depth: 0,
        properties: properties.collect(),
        warnings: Vec::new(),
        growing: None,
        walks: Some(0),
    };
    let initial = match model.initial() {
        Ok(initial) => initial,
        Err(fault) => {
            report.properties.push(PropertyResult::of_fault(fault, None));
            return report;
        }
    };
    let (mut seen, mut seeds) = (HashSet::default(), fastrand::Rng::with_seed(seed));
    for first in (0..walks).step_by(BATCH as usize) {
        let batch: Vec<_> = (first..walks.min(first + BATCH)).map(|_| seeds.fork()).collect();
        let walk = |random| Walker::walk(model, options, &report.properties, &initial, random);
        for (digests, findings) in batch.into_par_iter().map(walk).collect::<Vec<_>>() {
            report.transitions += digests.len() as u64 - 1;
            report.depth = report.depth.max(digests.len() as u32 - 1);
            seen.extend(digests);
            findings.into_iter().for_each(|finding| keep_shortest(&mut report.properties, finding));
        }
        report.states = seen.len() as u64;
        report.walks = Some(walks.min(first + BATCH));
        if let Some(progress) = &options.progress {
            progress(Progress {
                states: report.states,
                transitions: report.transitions,
                depth: report.depth,
            });
        }
        if report.verdict() == Verdict::Violated && !options.keep_going {
            break;
        }
        let is_full = options.limits.max_states.is_some_and(|most| report.states >= most);
        let mut faults = report.properties.iter().flat_map(|result| &result.fault);
        let gave_up = faults.any(Fault::is_limit).then_some(Stop::Evaluation);
        report.stop = options.limits.exceeded().or(is_full.then_some(Stop::States)).or(gave_up);
        if report.stop.is_some() {
            break;
        }
    }
    report
}

fn keep_shortest(results: &mut Vec<PropertyResult>, found: PropertyResult) {
    let length =
        |result: &PropertyResult| result.witness.as_ref().map_or(usize::MAX, |w| w.steps.len());
    match results.iter_mut().find(|known| (known.kind, &known.name) == (found.kind, &found.name)) {
        Some(known) if length(&found) < length(known) => *known = found,
        Some(_) => {}
        None => results.push(found),
    }
}

/// One walk.
struct Walker<'a, M: Model> {
    model: &'a M,
    /// The invariants and goals that are still undecided, by index.
    open: Vec<(usize, Kind)>,
    random: fastrand::Rng,
    start: &'a M::State,
    steps: Vec<(Label, M::State)>,
    findings: Vec<PropertyResult>,
}

impl<'a, M: Model> Walker<'a, M> {
    /// A digest of each state that a walk was in, and what it found.
    fn walk(
        model: &'a M,
        options: &Options,
        known: &[PropertyResult],
        initial: &'a [M::State],
        mut random: fastrand::Rng,
    ) -> (Vec<u64>, Vec<PropertyResult>) {
        let open = known.iter().enumerate().filter(|(_, result)| {
            result.verdict == Verdict::Inconclusive
                && matches!(result.kind, Kind::Invariant | Kind::Reachable)
        });
        let open = open.map(|(index, result)| (index, result.kind)).collect();
        let start = &initial[random.u32(..initial.len() as u32) as usize];
        let mut walker =
            Walker { model, open, random, start, steps: Vec::new(), findings: Vec::new() };
        walker.judge(false);
        for taken in 1..=options.depth.unwrap_or(LENGTH) {
            let stop = if taken % LENGTH == 0 {
                options.limits.exceeded()
            } else {
                options.limits.expired()
            };
            let has_failed = walker.findings.iter().any(|found| found.verdict == Verdict::Violated);
            let gave_up = walker.findings.iter().flat_map(|it| &it.fault).any(Fault::is_limit);
            if (has_failed && !options.keep_going) || gave_up || stop.is_some() || !walker.step() {
                break;
            }
        }
        let states = std::iter::once(start).chain(walker.steps.iter().map(|(_, state)| state));
        let hasher = foldhash::quality::FixedState::default();
        (states.map(|state| hasher.hash_one(state)).collect(), walker.findings)
    }

    fn here(&self) -> &M::State {
        self.steps.last().map_or(self.start, |(_, state)| state)
    }

    /// Takes a random step that changes the state and keeps within the bounds, if there is one.
    /// The operation is drawn first, so that one with many arguments does not crowd out the rest.
    fn step(&mut self) -> bool {
        let (model, here) = (self.model, self.here().clone());
        let mut is_stuck = true;
        let mut operations: Vec<_> = model.signature().each_operation().map(|(id, _)| id).collect();
        self.random.shuffle(&mut operations);
        for operation in operations {
            let mut calls = model.calls(&here, operation).unwrap_or_else(|fault| {
                is_stuck = false;
                self.note_fault(fault, None);
                Vec::new()
            });
            self.random.shuffle(&mut calls);
            for call in calls {
                let mut branches = model.step(&here, &call, None);
                branches.retain(
                    |branch| !matches!(branch, Err(fault) if fault.kind == FaultKind::Assumption),
                );
                is_stuck &= branches.is_empty();
                self.random.shuffle(&mut branches);
                for branch in branches {
                    match branch {
                        Ok(Branch { outcome, response, next: Some(next), renaming, .. })
                            if next != here =>
                        {
                            if self.enter(
                                Label { call: call.clone(), outcome, response, renaming },
                                next,
                            ) {
                                return true;
                            }
                        }
                        Ok(_) => {}
                        Err(fault) => self.note_fault(fault, Some(&call)),
                    }
                }
            }
        }
        if is_stuck && self.test(Predicate::Terminal) == Some(false) {
            let result = PropertyResult::new("deadlock", Kind::Deadlock, Verdict::Violated);
            self.findings.push(PropertyResult { witness: Some(self.witness(None)), ..result });
        }
        false
    }

    /// Judges a successor, and stays there unless a bound cuts it.
    fn enter(&mut self, label: Label, next: M::State) -> bool {
        self.steps.push((label, next));
        let is_cut = self.here() != self.start && self.test(Predicate::Bound) != Some(true);
        self.judge(is_cut);
        self.steps.pop_if(|_| is_cut).is_none()
    }

    fn judge(&mut self, is_cut: bool) {
        for (index, kind) in self.open.clone() {
            let verdict = match (kind, self.test(Predicate::Property(index))) {
                (Kind::Invariant, Some(false)) => Verdict::Violated,
                (Kind::Reachable, Some(true)) if !is_cut => Verdict::Holds,
                _ => continue,
            };
            let mut result = PropertyResult::new(
                self.model.signature().properties[index].name.as_str(),
                kind,
                verdict,
            );
            result.witness = Some(self.witness(None));
            if verdict == Verdict::Violated {
                result.explanation = self.model.explain(self.here(), Predicate::Property(index));
            }
            self.findings.push(result);
            self.open.retain(|&(other, _)| other != index);
        }
    }

    fn test(&mut self, predicate: Predicate) -> Option<bool> {
        self.model.test(self.here(), predicate).map_err(|fault| self.note_fault(fault, None)).ok()
    }

    fn note_fault(&mut self, fault: Fault, call: Option<&Call>) {
        if self
            .findings
            .iter()
            .all(|found| found.fault.as_ref().is_none_or(|known| known.place != fault.place))
        {
            self.findings.push(PropertyResult::of_fault(fault, Some(self.witness(call))));
        }
    }

    /// The way here with its detours left out, then the call that `failed`.
    fn witness(&self, failed: Option<&Call>) -> Witness {
        let last_visit: HashMap<_, _> =
            (1..).zip(&self.steps).map(|(taken, (_, state))| (state, taken)).collect();
        let leaving = |state| self.steps.get(last_visit.get(state).copied().unwrap_or(0));
        let steps = std::iter::successors(leaving(self.start), |(_, state)| leaving(state));
        Witness::of_steps(self.model, self.start, steps.cloned(), failed)
    }
}

impl From<&PropertyKind> for Kind {
    fn from(kind: &PropertyKind) -> Kind {
        match kind {
            PropertyKind::Invariant => Kind::Invariant,
            PropertyKind::Reachable => Kind::Reachable,
            PropertyKind::Liveness(_) => Kind::Liveness,
        }
    }
}
