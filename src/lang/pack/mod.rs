//! A contract's states as short rows, and a memo in front of its evaluator.
//!
//! Most steps read a few bits of the state, so the evaluator runs once for each combination of
//! them, and the rest of the search is table lookups. Nothing here gives a contract meaning.

mod bits;
mod codec;
mod conjuncts;
mod dictionary;
mod expander;
mod footprint;
mod layout;
mod memo;
mod precedents;
mod questions;
mod repack;
mod scout;
mod silence;
mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::layout::{Form, Layout};
use self::memo::Memo;
use self::questions::Questions;
use super::Contract;
use super::ir::Program;
use super::value::{State, Value};
use crate::model::packing::{Expander, LabelTable, Packing, Repack, Tester};

pub(super) struct ContractPacking<'c> {
    contract: &'c Contract,
    /// What is run when transitions need no labels.
    silent: Program,
    /// A record of the state variables.
    layout: Arc<Layout>,
    laid_out: Instant,
    questions: Questions,
    memo: Memo,
}

impl<'c> ContractPacking<'c> {
    pub(super) fn new(contract: &'c Contract) -> Self {
        let layout = Layout::of_fields(contract.program.variables.iter().map(|v| &v.ty));
        let questions = Questions::new(contract, &layout);
        let memo = Memo::new(questions.trees_wanted());
        ContractPacking {
            contract,
            silent: silence::without_responses(&contract.program),
            layout: Arc::new(layout),
            laid_out: Instant::now(),
            questions,
            memo,
        }
    }

    /// Each variable's offset and layout.
    fn variables(&self) -> &[(usize, Layout)] {
        if let Form::Record(variables) = &self.layout.form { variables } else { &[] }
    }

    /// Writes `state` into a row that holds `old`, or zeros if that is empty.
    fn encode(&self, state: &[Value], old: &[Value], row: &mut [u64]) -> bool {
        let mut variables = self.variables().iter().zip(state).enumerate();
        let fits = variables.all(|(index, ((at, layout), value))| {
            layout.encode(value, old.get(index), row, *at).is_some()
        });
        if !fits {
            self.variables().iter().zip(state).for_each(|((_, layout), value)| layout.note(value));
        }
        fits
    }
}

impl Packing<State> for ContractPacking<'_> {
    fn bits(&self) -> usize {
        self.layout.bits
    }

    fn pack(&self, state: &State, row: &mut [u64]) -> bool {
        self.encode(&state.0, &[], row)
    }

    fn unpack(&self, row: &[u64]) -> State {
        State(self.variables().iter().map(|(at, layout)| layout.decode(row, *at)).collect())
    }

    fn widen(&mut self) -> Repack {
        // The longer the last layout served, the more another widening would cost.
        let time = (self.laid_out.elapsed() / 4).min(Duration::from_millis(20));
        let widened = Arc::new(scout::look_ahead(self.contract, self.layout.widened(false), time));
        self.laid_out = Instant::now();
        let old = std::mem::replace(&mut self.layout, widened);
        self.questions.split_predicates(self.contract, &self.layout);
        self.memo = Memo::new(self.questions.trees_wanted());
        repack::between(old, self.layout.clone())
    }

    fn tidy(&mut self, spare_bytes: usize) {
        // A search moves on to other states, so forgetting all costs little.
        if self.questions.has_outgrown(self.memo.roots()) || self.memo.is_crowded() {
            self.memo = Memo::of_size(self.questions.trees_wanted(), spare_bytes);
        }
    }

    fn has_bound(&self) -> bool {
        self.questions.has_bound
    }

    fn expander<'a>(&'a self, labels: Option<&'a LabelTable>) -> Box<dyn Expander + 'a> {
        Box::new(expander::ContractExpander::new(self, labels))
    }

    fn tester(&self) -> Tester<'_> {
        expander::ContractExpander::new(self, None).into_tester()
    }
}
