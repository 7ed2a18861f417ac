//! One thread's part in a batch: expanding parents, and testing the states that are new.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashSet;

use super::StateId;
use super::chunk::Chunk;
use super::finding::{Finding, Findings, Subject};
use super::sieve::Sieve;
use super::store::Visited;
use crate::model::packing::{Expander, Standing, Successors, row_at, same, width};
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
    sieve: Sieve,
    /// The indices of the successors that may be cut.
    doubted: Vec<u32>,
    pub outcomes: BTreeSet<(OperationId, Text)>,
}

/// Parents that are expanded together: the id of the first, and the rows from there on.
#[derive(Clone, Copy)]
struct Block<'a> {
    first: u32,
    sources: &'a [u64],
}

impl<'a> Worker<'a> {
    pub fn new(expander: Box<dyn Expander + 'a>, visited: &Visited) -> Self {
        let (doubted, outcomes) = Default::default();
        let successors = Successors::new(visited.rows.words());
        let sieve = Sieve::new(visited.rows.get(0));
        Worker { expander, successors, sieve, doubted, outcomes }
    }

    pub fn expand(&mut self, chunk: &mut Chunk, visited: &Visited, rules: &Rules) {
        match visited.rows.words() {
            1 => self.expand_blocks::<1>(chunk, visited, rules),
            2 => self.expand_blocks::<2>(chunk, visited, rules),
            _ => self.expand_blocks::<0>(chunk, visited, rules),
        }
    }

    fn expand_blocks<const WORDS: usize>(
        &mut self,
        chunk: &mut Chunk,
        visited: &Visited,
        rules: &Rules,
    ) {
        let mut out =
            std::mem::replace(&mut self.successors, Successors::new(visited.rows.words()));
        let Range { start: mut first, end } = chunk.parents;
        while first < end {
            let sources = visited.rows.run(first..end);
            let block = Block { first, sources };
            out.clear();
            self.expander.expand(sources, &mut out);
            assert!(out.is_credited(), "an expander must add through `Successors::each_source`");
            chunk.misfit |= out.misfit;
            self.note_events(block, &mut out, &mut chunk.findings);
            self.sieve.hash::<WORDS>(&out, visited.entries);
            if rules.is_bounded {
                self.mark_cuts::<WORDS>(block, &mut out, rules, chunk);
            }
            let count = if rules.keeps_edges || rules.is_last {
                self.sieve.choose_all::<WORDS>(&out, sources, chunk)
            } else {
                self.sieve.choose_unfamiliar::<WORDS>(&out)
            };
            self.sieve.pour::<WORDS>(count, &out, chunk);
            first += out.counts.len() as u32;
        }
        self.successors = out;
    }

    /// Notes a block's deadlocks, faults and outcomes.
    fn note_events(&mut self, block: Block, out: &mut Successors, findings: &mut Findings) {
        let parent = |source: usize| Some(StateId(block.first + source as u32));
        for (source, &count) in out.counts.iter().enumerate() {
            if count == 0 && out.fault_sources.binary_search(&source).is_err() {
                let row = row_at(block.sources, source, out.words);
                match self.expander.test(row, Predicate::Terminal) {
                    Ok(true) => {}
                    Ok(false) => findings.add(Finding::new(Subject::Deadlock, parent(source))),
                    Err(fault) => findings.add(Finding::of_fault(*fault, parent(source))),
                }
            }
        }
        for ((call, fault), &source) in out.faults.drain(..).zip(&out.fault_sources) {
            findings.add(Finding { call, ..Finding::of_fault(fault, parent(source)) });
        }
        self.outcomes.extend(out.outcomes.drain(..));
    }

    /// Marks the successors that fail a bound, which no longer count as transitions.
    #[inline(never)]
    fn mark_cuts<const WORDS: usize>(
        &mut self,
        block: Block,
        out: &mut Successors,
        rules: &Rules,
        chunk: &mut Chunk,
    ) {
        let (words, mut doubted) = (width::<WORDS>(out.words), std::mem::take(&mut self.doubted));
        doubted.resize(doubted.len().max(out.origins.len()), 0);
        let (places, mut count, doubts_all) = (&mut doubted[..], 0, !rules.exempt.is_empty());
        for (index, origin) in (0..).zip(&out.origins) {
            places[count] = index;
            count += usize::from(doubts_all | (origin.standing == Standing::Unknown));
        }
        // Which of those have passed before is hard to predict, so this does not branch on it.
        for at in 0..std::mem::take(&mut count) {
            let index = places[at] as usize;
            let (row, source) = (row_at(&out.rows, index, words), out.origins[index].source);
            let is_loop = same(row, row_at(block.sources, source.into(), words));
            places[count] = index as u32;
            count += usize::from(!(is_loop | self.sieve.is_recent(index, row)));
        }
        for index in doubted[..count].iter().map(|&index| index as usize) {
            let (row, source) = (row_at(&out.rows, index, words), out.origins[index].source);
            if self.is_cut(block.first + u32::from(source), row, rules, &mut chunk.findings) {
                (out.origins[index].standing, chunk.was_cut) = (Standing::Cut, true);
                out.counts[usize::from(source)] -= 1;
            }
        }
        self.doubted = doubted;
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
