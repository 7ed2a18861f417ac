//! Testing bounds and properties through the memo, a conjunct at a time.

use smallvec::SmallVec;

use super::{ContractExpander, FALSE, Row, TRUE, UNKNOWN, WITHIN_BOUND};
use crate::lang::ir::Expr;
use crate::lang::pack::ContractPacking;
use crate::lang::pack::footprint::Footprint;
use crate::lang::pack::memo::Memo;
use crate::lang::value::State;
use crate::model::packing::{Packing, Tester};
use crate::model::{Fault, Predicate};

/// Up to this many, looking each one up is quicker than keeping precedents.
const FEW_CONJUNCTS: usize = 8;

impl<'a> ContractExpander<'a> {
    /// Tests with a memo of its own, since only a search can make room in the shared one.
    pub fn into_tester(mut self) -> Tester<'a> {
        let mut memo = Memo::new(self.packing.questions.first_call_tree().min(self.misses.len()));
        Box::new(move |row, predicates, answers| {
            self.expansions += 1;
            if std::mem::take(&mut self.needs_tidying) {
                memo = Memo::new(memo.roots());
            }
            for (&predicate, answer) in predicates.iter().zip(answers) {
                *answer = self.test_row(&memo, row, predicate).ok();
            }
        })
    }

    /// Marks the transitions in `self.record` that settle every conjunct of the bound that they
    /// touch: what the call read or wrote is all that the conjunct could read, and makes it true.
    pub(super) fn mark_within_bound(&mut self, row: &[u64]) {
        let ContractPacking { contract, questions, .. } = self.packing;
        let Footprint { read, written, copied, .. } = &self.footprint;
        let overlap = |support: &[u64], bits: &dyn Fn(usize) -> u64| {
            support.iter().enumerate().any(|(at, word)| word & bits(at) != 0)
        };
        let mut touched = SmallVec::<&Expr, 4>::new();
        for (support, (conjunct, _)) in questions.bound_supports.iter().zip(&questions.conjuncts) {
            if overlap(support, &|at| written[at]) {
                if overlap(support, &|at| !(read[at] | written[at]) | copied[at]) {
                    return;
                }
                touched.push(conjunct);
            }
        }
        // Copied bits are too few to make a chunk. They are 0 in `target`, where none is read.
        for transition in self.record.chunks_exact_mut(1 + row.len()).skip(1) {
            let target = || {
                let word = |at: usize| row[at] & !written[at] | transition[1 + at];
                self.packing.unpack(&(0..row.len()).map(word).collect::<Row>())
            };
            let holds_in = |target: State| {
                let test = |&conjunct| contract.program.test(conjunct, &target.0, &[], &mut ());
                touched.iter().all(|conjunct| test(conjunct) == Ok(true))
            };
            if touched.is_empty() || holds_in(target()) {
                transition[0] |= WITHIN_BOUND;
            }
        }
    }

    #[inline(always)]
    pub(super) fn test_row(
        &mut self,
        memo: &Memo,
        row: &[u64],
        predicate: Predicate,
    ) -> Result<bool, Box<Fault>> {
        let questions = &self.packing.questions;
        let (conjuncts, trees) = (questions.conjuncts_of(predicate), memo.trees());
        if conjuncts.len() <= FEW_CONJUNCTS {
            for conjunct in conjuncts {
                let answer = trees.find(questions.conjunct_tree(conjunct), row);
                if answer != TRUE && !self.holds_after_all(memo, conjunct, answer, row)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let mut first = conjuncts.start;
        while first < conjuncts.end {
            let mut doubted = self.precedents.doubted(first..conjuncts.end.min(first + 64), row);
            while doubted != 0 {
                let conjunct = first + doubted.trailing_zeros() as usize;
                doubted &= doubted - 1;
                let tree = questions.conjunct_tree(conjunct);
                let answer = self.precedents.renew(conjunct, trees, tree, row, TRUE);
                if answer != TRUE && !self.holds_after_all(memo, conjunct, answer, row)? {
                    return Ok(false);
                }
            }
            first += 64;
        }
        Ok(true)
    }

    /// Whether a conjunct holds, when the memo's `answer` is not that it does.
    #[inline(always)]
    fn holds_after_all(
        &mut self,
        memo: &Memo,
        conjunct: usize,
        answer: u32,
        row: &[u64],
    ) -> Result<bool, Box<Fault>> {
        Ok(answer == UNKNOWN && self.evaluate_conjunct(memo, conjunct, &Row::from(row))?)
    }

    #[inline(never)]
    fn evaluate_conjunct(
        &mut self,
        memo: &Memo,
        conjunct: usize,
        row: &[u64],
    ) -> Result<bool, Box<Fault>> {
        let ContractPacking { contract, questions, .. } = self.packing;
        let (expr, predicate) = &questions.conjuncts[conjunct];
        let tree = questions.conjunct_tree(conjunct);
        self.prepare(tree, row);
        let arguments = contract.predicate(*predicate).1;
        let holds = contract.program.test(expr, &self.state, arguments, &mut self.footprint)?;
        self.file(memo, tree, row, |_| Some(if holds { TRUE } else { FALSE }));
        Ok(holds)
    }
}
