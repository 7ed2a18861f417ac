//! One worker's way through the memo, and the evaluations that fill it.

mod predicates;

use smallvec::SmallVec;

use super::ContractPacking;
use super::footprint::Footprint;
use super::memo::{Memo, Trees};
use super::precedents::Precedents;
use super::questions::Group;
use crate::lang::value::Value;
use crate::model::packing::{
    Expander, Label, LabelTable, Packing, Successors, merge_branches, words_for,
};
use crate::model::{Branch, Call, Fault, FaultKind, OperationId, Predicate};
use crate::value::Text;

/// Answers in the memo. Any greater one is the address of a record: a count, and then for a domain
/// that many calls, or for a call that many transitions. Between those two come the bits that the
/// call keeps. A transition is its label, perhaps with [`WITHIN_BOUND`], and the bits that it sets.
const UNKNOWN: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;
const NO_TRANSITION: u32 = 1;
/// One transition, which writes nothing and has no label.
const ONE_LOOP: u32 = 2;

/// Marks a transition that passes the bound from every source that does.
const WITHIN_BOUND: u64 = 1 << 32;

/// A tree that has missed this often, and for most states, is seldom added to.
const PATIENCE: u32 = 4096;

type Row = SmallVec<[u64; 4]>;

pub struct ContractExpander<'a> {
    packing: &'a ContractPacking<'a>,
    labels: Option<&'a LabelTable>,
    footprint: Footprint<'a>,
    precedents: Precedents,
    /// The last row that had to be evaluated, and its values. The next is usually much alike.
    row: Vec<u64>,
    state: Vec<Value>,
    branches: Vec<Branch<Row>>,
    record: Vec<u64>,
    reported: Vec<Vec<Text>>,
    expansions: u64,
    misses: Vec<u32>,
    is_worth_filing: bool,
    needs_tidying: bool,
}

impl<'a> ContractExpander<'a> {
    pub fn new(packing: &'a ContractPacking<'a>, labels: Option<&'a LabelTable>) -> Self {
        ContractExpander {
            packing,
            labels,
            footprint: Footprint::new(&packing.layout, words_for(packing.bits())),
            precedents: Precedents::new(
                packing.questions.conjuncts.len(),
                words_for(packing.bits()),
            ),
            row: Vec::new(),
            state: Vec::new(),
            branches: Vec::new(),
            record: Vec::new(),
            reported: vec![Vec::new(); packing.contract.program.routines.len()],
            expansions: 0,
            misses: vec![0; packing.memo.roots()],
            is_worth_filing: false,
            needs_tidying: false,
        }
    }

    /// Inlined for short rows, which makes the loops over words vanish.
    #[inline(always)]
    fn expand_row(&mut self, row: &[u64], has_labels: bool, out: &mut Successors) {
        let ContractPacking { questions, memo, .. } = self.packing;
        let memo = memo.trees();
        for group in &questions.groups {
            match *group {
                Group::Fixed(ref calls) => self.take_calls(calls.clone(), row, has_labels, out),
                Group::Varying(operation) => match memo.find(operation.0 as usize, row) as usize {
                    0 => self.take_domain(operation, row, out),
                    record => {
                        let call = |index| memo.word(record + 1 + index) as u32;
                        let calls = (0..memo.word(record) as usize).map(call);
                        self.take_calls(calls, row, has_labels, out);
                    }
                },
            }
        }
    }

    #[inline(always)]
    fn take_calls(
        &mut self,
        calls: impl Iterator<Item = u32>,
        row: &[u64],
        has_labels: bool,
        out: &mut Successors,
    ) {
        let memo = self.packing.memo.trees();
        let first_tree = self.packing.questions.first_call_tree() + usize::from(has_labels);
        let mut loops = 0;
        for call in calls {
            let tree = first_tree + 2 * call as usize;
            match memo.find(tree, row) {
                NO_TRANSITION => {}
                ONE_LOOP => loops += 1,
                UNKNOWN => self.evaluate_call(call, tree, &Row::from_slice(row), out),
                record => loops += replay(memo, record as usize, row, has_labels, out),
            }
        }
        out.loops += loops;
    }

    #[inline(never)]
    fn take_domain(&mut self, operation: OperationId, row: &[u64], out: &mut Successors) {
        let ContractPacking { contract, questions, memo, .. } = self.packing;
        let (program, tree) = (&contract.program, operation.0 as usize);
        self.prepare(tree, row);
        let tuples = match program.domain(
            &program.routines[tree].parameters,
            &self.state,
            &mut self.footprint,
        ) {
            Ok(tuples) => tuples,
            Err(fault) => return out.faults.push((None, fault)),
        };
        let mut record = vec![tuples.len() as u64];
        record.extend(
            tuples.into_iter().map(|tuple| u64::from(questions.calls.intern(&(operation, tuple)))),
        );
        self.remember(tree, row, |_| memo.store(&record));
        self.needs_tidying |= questions.has_outgrown(memo.roots());
        self.take_calls(
            record[1..].iter().map(|&call| call as u32),
            row,
            self.labels.is_some(),
            out,
        );
    }

    #[inline(never)]
    fn evaluate_call(&mut self, call: u32, tree: usize, row: &[u64], out: &mut Successors) {
        let packing = self.packing;
        let (operation, arguments) = packing.questions.calls.get(call);
        let program = self.labels.map_or(&packing.silent, |_| &packing.contract.program);
        let routine = operation.0 as usize;
        let described = || packing.contract.call(*operation, arguments);
        self.prepare(tree, row);
        let (state, branches) = (&self.state, &mut self.branches);
        let mut is_repeatable = true;
        program.run(
            &program.routines[routine],
            state,
            arguments,
            None,
            &mut self.footprint,
            |_, branch| match branch {
                Ok(Branch { outcome, line, response, next, renaming, observed }) => {
                    let mut target = Row::from_slice(row);
                    if next.is_none_or(|next| packing.encode(&next.0, state, &mut target)) {
                        branches.push(Branch {
                            outcome,
                            line,
                            response,
                            next: Some(target),
                            renaming,
                            observed,
                        });
                    } else {
                        (out.misfit, is_repeatable) = (true, false);
                    }
                }
                Err(fault) if fault.kind == FaultKind::Assumption => {}
                Err(fault) => {
                    out.faults.push((Some(described()), fault));
                    is_repeatable = false;
                }
            },
        );
        self.footprint.finish_step();
        merge_branches(&mut self.branches);
        let count = self.branches.len();
        self.emit_branches(*operation, described, row, out);
        if is_repeatable {
            if self.is_worth_filing && packing.questions.has_bound {
                self.mark_within_bound(row);
            }
            let writes_nothing = self.footprint.written.iter().all(|&word| word == 0);
            self.remember(tree, row, |this| match count {
                0 => Some(NO_TRANSITION),
                1 if writes_nothing && this.labels.is_none() => Some(ONE_LOOP),
                _ => packing.memo.store(&this.record),
            });
        }
    }

    /// Moves the branches into `out`, and leaves their record in `self.record`.
    fn emit_branches(
        &mut self,
        operation: OperationId,
        call: impl Fn() -> Call,
        row: &[u64],
        out: &mut Successors,
    ) {
        let (written, reported) =
            (&self.footprint.written, &mut self.reported[operation.0 as usize]);
        self.record.clear();
        self.record.push(self.branches.len() as u64);
        self.record.extend(written.iter().map(|word| !word));
        for Branch { outcome, response, next, renaming, .. } in self.branches.drain(..) {
            let target = next.as_deref().unwrap_or(row);
            debug_assert!(
                (0..row.len()).all(|at| (row[at] ^ target[at]) & !written[at] == 0),
                "the evaluator did not report a write"
            );
            if !reported.contains(&outcome) {
                reported.push(outcome.clone());
                out.outcomes.push((operation, outcome.clone()));
            }
            let label = self
                .labels
                .map(|labels| labels.intern(&Label { call: call(), outcome, response, renaming }));
            out.labels.extend(label);
            out.rows.extend_from_slice(target);
            self.record.push(label.unwrap_or(0).into());
            self.record.extend(target.iter().zip(written).map(|(word, written)| word & written));
        }
    }

    /// Gets ready to evaluate on `row` what `tree` had no answer to.
    fn prepare(&mut self, tree: usize, row: &[u64]) {
        self.is_worth_filing = self.misses.get_mut(tree).is_some_and(|misses| {
            *misses = misses.wrapping_add(1);
            let seldom_hits = *misses > PATIENCE && u64::from(*misses) > self.expansions / 4 * 3;
            // Now and then it is added to anyway, so that it can recover.
            !seldom_hits || misses.is_multiple_of(8)
        });
        self.footprint.reset(self.is_worth_filing);
        if self.row.is_empty() {
            (self.row, self.state) = (row.to_vec(), self.packing.unpack(row).0.into_vec());
        } else if self.row != row {
            for ((at, layout), value) in self.packing.variables().iter().zip(&mut self.state) {
                layout.update(value, &self.row, row, *at);
            }
            self.row.copy_from_slice(row);
        }
    }

    /// Files the answer of the evaluation that just ended, unless its tree seldom hits.
    fn remember(&mut self, tree: usize, row: &[u64], answer: impl FnOnce(&Self) -> Option<u32>) {
        self.file(&self.packing.memo, tree, row, answer);
    }

    fn file(
        &mut self,
        memo: &Memo,
        tree: usize,
        row: &[u64],
        answer: impl FnOnce(&Self) -> Option<u32>,
    ) {
        if !self.is_worth_filing {
            return;
        }
        answer(self).and_then(|answer| memo.insert(tree, row, &self.footprint, answer));
        self.needs_tidying |= memo.is_crowded();
    }
}

/// Adds the transitions in a call's record to `out`. Self-loops without labels are only counted.
#[inline(always)]
fn replay(memo: Trees, record: usize, row: &[u64], has_labels: bool, out: &mut Successors) -> u32 {
    let (words, mut loops) = (row.len(), 0);
    let mut transition = record;
    for _ in 0..memo.word(record) {
        transition += 1 + words;
        let (start, label, mut is_loop) = (out.rows.len(), memo.word(transition), !has_labels);
        for (at, &old) in row.iter().enumerate() {
            let word = old & memo.word(record + 1 + at) | memo.word(transition + 1 + at);
            is_loop &= word == old;
            out.rows.push(word);
        }
        // Whether it is a loop is hard to predict, so this does not branch on it.
        out.rows.truncate(start + words * usize::from(!is_loop));
        loops += u32::from(is_loop);
        let is_within = (label & WITHIN_BOUND != 0) & !is_loop;
        out.within_bound |= u64::from(is_within).unbounded_shl((start / words) as u32);
        if has_labels {
            out.labels.push(label as u32);
        }
    }
    loops
}

impl Expander for ContractExpander<'_> {
    fn expand(&mut self, row: &[u64], out: &mut Successors) {
        self.expansions += 1;
        match (row, self.labels.is_some()) {
            (&[word], false) => self.expand_row(&[word], false, out),
            (&[word], true) => self.expand_row(&[word], true, out),
            (&[first, second], false) => self.expand_row(&[first, second], false, out),
            (_, has_labels) => self.expand_row(row, has_labels, out),
        }
    }

    fn test(&mut self, row: &[u64], predicate: Predicate) -> Result<bool, Box<Fault>> {
        match *row {
            [word] => self.test_row(&self.packing.memo, &[word], predicate),
            [first, second] => self.test_row(&self.packing.memo, &[first, second], predicate),
            _ => self.test_row(&self.packing.memo, row, predicate),
        }
    }

    fn needs_tidying(&self) -> bool {
        self.needs_tidying
    }
}
