//! One worker's way through the memo, and the evaluations that fill it.

mod block;
mod predicates;

use smallvec::SmallVec;

use super::ContractPacking;
use super::footprint::Footprint;
use super::memo::Memo;
use super::precedents::Precedents;
use crate::lang::value::Value;
use crate::model::packing::{
    Expander, Label, LabelTable, Packing, Successors, merge_branches, words_for,
};
use crate::model::{Branch, Call, Fault, FaultKind, OperationId, Predicate};
use crate::value::Text;

/// Answers in the memo. Any greater one is the address of a record: a count, and then for a domain
/// that many calls, or for a call that many transitions. Between those two come the bits that the
/// call keeps. A transition is its label, perhaps with [`WITHIN_BOUND`], and the bits that it sets.
/// If a call shifts a list, its count has the distance above it, and its one transition is followed
/// by the bits that it copies.
const UNKNOWN: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;
const NO_TRANSITION: u32 = 1;
/// One transition, which writes nothing and has no label.
const ONE_LOOP: u32 = 2;

const DISTANCE_SHIFT: u32 = 32;
/// Marks a transition that passes the bound from every source that does.
const WITHIN_BOUND: u64 = 1 << 32;

/// A tree that has missed this often, and for most states, is seldom added to.
const PATIENCE: u32 = 4096;

type Row = SmallVec<u64, 4>;

pub struct ContractExpander<'a> {
    packing: &'a ContractPacking<'a>,
    labels: Option<&'a LabelTable>,
    footprint: Footprint<'a>,
    precedents: Precedents,
    /// `None` while in use, and until the first use.
    stages: Option<Box<block::Stages>>,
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
            stages: None,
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

    /// The calls that an operation has in `row`.
    fn evaluate_domain(&mut self, operation: OperationId, row: &[u64]) -> Result<Vec<u32>, Fault> {
        let ContractPacking { contract, questions, memo, .. } = self.packing;
        let (program, tree) = (&contract.program, operation.0 as usize);
        self.prepare(tree, row);
        let parameters = &program.routines[tree].parameters;
        let tuples = program.domain(parameters, &self.state, &mut self.footprint)?;
        let calls: Vec<_> =
            tuples.into_iter().map(|tuple| questions.calls.intern(&(operation, tuple))).collect();
        self.remember(tree, row, |_| {
            let record = [calls.len() as u64].into_iter().chain(calls.iter().map(|&c| c.into()));
            memo.store(&record.collect::<Vec<_>>())
        });
        self.needs_tidying |= questions.has_outgrown(memo.roots());
        Ok(calls)
    }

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
                    let mut target = Row::from(row);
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
        let Footprint { written, copied, .. } = &self.footprint;
        let (distance, reported) =
            (self.footprint.distance(), &mut self.reported[operation.0 as usize]);
        self.record.clear();
        self.record.push(self.branches.len() as u64 | (distance as u64) << DISTANCE_SHIFT);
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
            self.record.extend((0..row.len()).map(|at| target[at] & written[at] & !copied[at]));
        }
        if distance > 0 {
            debug_assert!(self.record[0] as u32 <= 1, "a step that branches has no shift");
            self.record.extend(copied);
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

impl Expander for ContractExpander<'_> {
    fn expand(&mut self, sources: &[u64], out: &mut Successors) {
        match out.words {
            1 => self.expand_block::<1>(sources, out),
            2 => self.expand_block::<2>(sources, out),
            _ => self.expand_block::<0>(sources, out),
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
