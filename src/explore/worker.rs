//! One thread's part in a batch: expanding parents, and testing the states that are new.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::StateId;
use super::chunk::{CUT, Chunk, LOOP, Totals};
use super::finding::{Finding, Findings, Subject};
use super::store::Visited;
use crate::model::packing::{Expander, Successors};
use crate::model::{OperationId, Predicate};
use crate::value::Text;

/// What holds for a whole level.
#[derive(Default)]
pub(super) struct Rules {
    /// The properties still undecided, each with the value that decides it: false for an invariant.
    pub open: Vec<(usize, bool)>,
    /// Whether there is any bound to test.
    pub is_bounded: bool,
    /// The initial states that fail a bound, which are never cut.
    pub exempt: HashSet<Vec<u64>>,
    pub keeps_edges: bool,
    /// At the greatest depth, successors that are new are cut.
    pub is_last: bool,
}

#[repr(align(128))] // Neighbours belong to other threads.
pub(super) struct Worker<'a> {
    expander: Box<dyn Expander + 'a>,
    successors: Successors,
    /// Rows that this worker lately passed on, by hash. Most duplicates are near each other, and
    /// end here. A worker takes chunks in order, so the copy that it drops is never the first.
    recent: Vec<u64>,
    /// The key and index of each successor of one parent that is not among them.
    unfamiliar: Vec<(u64, usize)>,
    pub outcomes: BTreeSet<(OperationId, Text)>,
}

const RECENT_WORDS: usize = 1 << 15;

impl<'a> Worker<'a> {
    pub fn new(expander: Box<dyn Expander + 'a>, visited: &Visited) -> Self {
        let rows = (RECENT_WORDS / visited.rows.words()).next_power_of_two();
        let recent = visited.rows.get(0).repeat(rows);
        let (successors, unfamiliar, outcomes) = Default::default();
        Worker { expander, successors, recent, unfamiliar, outcomes }
    }

    pub fn expand(&mut self, chunk: &mut Chunk, visited: &Visited, rules: &Rules) {
        match visited.rows.words() {
            1 => self.expand_rows(chunk, visited, rules, 1),
            2 => self.expand_rows(chunk, visited, rules, 2),
            words => self.expand_rows(chunk, visited, rules, words),
        }
    }

    /// Inlined for the common widths, at which comparing and copying a row is an instruction or two.
    #[inline(always)]
    fn expand_rows(&mut self, chunk: &mut Chunk, visited: &Visited, rules: &Rules, words: usize) {
        let mut out = std::mem::take(&mut self.successors);
        let mut unfamiliar = std::mem::take(&mut self.unfamiliar);
        let mut totals = Totals::default();
        let recent_mask = self.recent.len() / words - 1;
        let recent_at = |key: u64| ((key >> 16) as usize & recent_mask) * words;
        let drops_recent = !rules.keeps_edges && !rules.is_last;
        for parent in chunk.parents.clone() {
            let source = &visited.rows.get(parent)[..words];
            out.rows.clear();
            out.labels.clear();
            (out.loops, out.within_bound) = (0, 0);
            self.expander.expand(source, &mut out);
            chunk.misfit |= std::mem::take(&mut out.misfit);
            let steps = out.loops + (out.rows.len() / words) as u32;
            if steps == 0 || !out.faults.is_empty() || !out.outcomes.is_empty() {
                self.note_events(StateId(parent), source, steps, &mut out, &mut chunk.findings);
            }
            totals.transitions += steps;
            if unfamiliar.len() < steps as usize {
                unfamiliar.resize(steps as usize, (0, 0));
            }
            // Which are recent is hard to predict, so they are sifted out without a branch.
            let mut count = 0;
            for (index, row) in out.rows.chunks_exact(words).enumerate() {
                let key = visited.entries.key(row);
                unfamiliar[count] = (key, index);
                count +=
                    usize::from(!drops_recent | (self.recent[recent_at(key)..][..words] != *row));
            }
            let within_bound = if rules.exempt.is_empty() { out.within_bound } else { 0 };
            for &(key, index) in &unfamiliar[..count] {
                let row = &out.rows[index * words..][..words];
                let may_be_cut =
                    rules.is_bounded && within_bound.unbounded_shr(index as u32) & 1 == 0;
                let candidate = if row == source {
                    LOOP
                } else if may_be_cut && self.is_cut(parent, row, rules, &mut chunk.findings) {
                    totals.transitions -= 1;
                    chunk.was_cut = true;
                    CUT
                } else {
                    self.recent[recent_at(key)..][..words].copy_from_slice(row);
                    chunk.buckets[visited.shard_of(key)].push((key, totals.candidates));
                    chunk.rows.extend_from_slice(row);
                    totals.candidates += 1;
                    totals.candidates - 1
                };
                if rules.keeps_edges {
                    chunk.steps.push((out.labels[index], candidate));
                }
            }
            totals.steps = chunk.steps.len() as u32;
            chunk.totals.push(totals);
        }
        (self.successors, self.unfamiliar) = (out, unfamiliar);
    }

    #[inline(never)]
    fn note_events(
        &mut self,
        parent: StateId,
        row: &[u64],
        steps: u32,
        out: &mut Successors,
        findings: &mut Findings,
    ) {
        if steps == 0 && out.faults.is_empty() {
            match self.expander.test(row, Predicate::Terminal) {
                Ok(true) => {}
                Ok(false) => findings.add(Finding::new(Subject::Deadlock, Some(parent))),
                Err(fault) => findings.add(Finding::of_fault(*fault, Some(parent))),
            }
        }
        for (call, fault) in out.faults.drain(..) {
            findings.add(Finding { call, ..Finding::of_fault(fault, Some(parent)) });
        }
        self.outcomes.extend(out.outcomes.drain(..));
    }

    /// Whether a successor fails a bound. If so, this is the only chance to test its invariants.
    #[inline]
    fn is_cut(&mut self, parent: u32, row: &[u64], rules: &Rules, findings: &mut Findings) -> bool {
        let mut report = |finding: Finding<_>| {
            findings.add(Finding {
                from: Some(StateId(parent)),
                then: Some(row.to_vec()),
                ..finding
            });
        };
        match self.expander.test(row, Predicate::Bound) {
            Ok(true) => return false,
            _ if !rules.exempt.is_empty() && rules.exempt.contains(row) => return false,
            Ok(false) => {}
            Err(fault) => report(Finding::of_fault(*fault, None)),
        }
        self.test_properties(row, rules, true, report);
        true
    }

    pub fn needs_tidying(&self) -> bool {
        self.expander.needs_tidying()
    }

    pub fn is_within_bounds(&mut self, row: &[u64]) -> bool {
        self.expander.test(row, Predicate::Bound) == Ok(true)
    }

    /// Reports each open property that `row` decides. A cut state can only break invariants.
    #[inline]
    pub fn test_properties(
        &mut self,
        row: &[u64],
        rules: &Rules,
        is_cut: bool,
        mut report: impl FnMut(Finding<Vec<u64>>),
    ) {
        for &(index, deciding) in rules.open.iter().filter(|(_, goal)| !(is_cut && *goal)) {
            match self.expander.test(row, Predicate::Property(index)) {
                Ok(value) if value != deciding => {}
                Ok(_) => report(Finding::new(Subject::Property(index), None)),
                Err(fault) => {
                    report(Finding { property: Some(index), ..Finding::of_fault(*fault, None) });
                }
            }
        }
    }

    /// Gathers the rows of the chunk's unseen candidates, and tests them.
    pub fn test_unseen(&mut self, chunk: &mut Chunk, words: usize, rules: &Rules) {
        let mut findings = std::mem::take(&mut chunk.findings);
        let mut rows = std::mem::take(&mut chunk.unseen_rows);
        rows.clear();
        for &candidate in &chunk.unseen {
            let row = chunk.row(candidate, words);
            rows.extend(row.iter().copied());
            self.test_properties(row, rules, rules.is_last, |finding| {
                let parent = StateId(chunk.parents.start + chunk.parent_of(candidate) as u32);
                findings.add(Finding { from: Some(parent), then: Some(row.to_vec()), ..finding });
            });
        }
        (chunk.findings, chunk.unseen_rows) = (findings, rows);
    }
}
