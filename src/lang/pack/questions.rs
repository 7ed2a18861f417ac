//! What the explorer asks of a contract, and which tree of the memo answers each.
//!
//! The trees are numbered: one for each routine's domain, then one for each conjunct, then two
//! for each call, without labels and with them.

use std::ops::Range;

use super::conjuncts;
use super::layout::Layout;
use super::support::support;
use crate::lang::Contract;
use crate::lang::ir::{Expr, Op, Property};
use crate::lang::value::Value;
use crate::model::{Interner, OperationId, Predicate};

/// Calls past this many are evaluated every time.
const MOST_TREES: usize = 1 << 20;

/// The most calls in a fixed group: one for each bit of a word.
pub const GROUP_CALLS: usize = 64;

pub struct Questions {
    /// The operations, in order.
    pub groups: Vec<Group>,
    pub calls: Interner<(OperationId, Vec<Value>)>,
    pub has_bound: bool,
    /// Each conjunct, with the predicate whose arguments it takes.
    pub conjuncts: Vec<(Expr, Predicate)>,
    /// What each conjunct of the bound, which come first, could read.
    pub bound_supports: Vec<Vec<u64>>,
    /// The conjuncts of the bound, of `terminal`, and then of each property.
    predicates: Vec<Range<usize>>,
    /// For each liveness property, where its instances' triggers and goals are in `predicates`.
    instances: Vec<usize>,
    routines: usize,
}

pub enum Group {
    /// The calls of neighbouring operations whose domains are constant.
    Fixed(Range<u32>),
    /// An operation whose calls depend on the state.
    Varying(OperationId),
}

impl Questions {
    pub fn new(contract: &Contract, layout: &Layout) -> Questions {
        let (program, calls) = (&contract.program, Interner::default());
        let mut groups = Vec::new();
        for (operation, routine) in (0..).map(OperationId).zip(&program.routines) {
            let domain = || program.domain(&routine.parameters, &[], &mut ()).ok();
            let Some(tuples) = routine.has_constant_domain.then(domain).flatten() else {
                groups.push(Group::Varying(operation));
                continue;
            };
            for call in tuples.into_iter().map(|arguments| calls.intern(&(operation, arguments))) {
                match groups.last_mut() {
                    Some(Group::Fixed(earlier)) if earlier.len() < GROUP_CALLS => earlier.end += 1,
                    _ => groups.push(Group::Fixed(call..call + 1)),
                }
            }
        }
        let has_bound = program.bound.contains(&|part| part.op != Op::And);
        let (conjuncts, bound_supports, predicates, instances) = Default::default();
        let routines = program.routines.len();
        let mut questions = Questions {
            groups,
            calls,
            has_bound,
            conjuncts,
            bound_supports,
            predicates,
            instances,
            routines,
        };
        questions.split_predicates(contract, layout);
        questions
    }

    /// How predicates split depends on the keys that the layout has.
    pub fn split_predicates(&mut self, contract: &Contract, layout: &Layout) {
        let mut predicates = vec![Predicate::Bound, Predicate::Terminal];
        self.instances.clear();
        for (index, property) in contract.program.properties.iter().enumerate() {
            self.instances.push(predicates.len());
            match property {
                Property::State(_) => predicates.push(Predicate::Property(index)),
                Property::LeadsTo { instances, .. } => {
                    predicates.extend((0..instances.len()).flat_map(|instance| {
                        [Predicate::Trigger(index, instance), Predicate::Goal(index, instance)]
                    }))
                }
            }
        }
        self.conjuncts.clear();
        self.predicates.clear();
        for predicate in predicates {
            let parts =
                conjuncts::split(&contract.program, layout, contract.predicate(predicate).0);
            let first = self.conjuncts.len();
            self.conjuncts.extend(parts.into_iter().map(|part| (part, predicate)));
            self.predicates.push(first..self.conjuncts.len());
        }
        let bound = self.conjuncts[self.conjuncts_of(Predicate::Bound)].iter();
        self.bound_supports =
            bound.map(|(conjunct, _)| support(&contract.program, layout, conjunct)).collect();
    }

    #[inline(always)]
    pub fn conjuncts_of(&self, predicate: Predicate) -> Range<usize> {
        let index = match predicate {
            Predicate::Bound => 0,
            Predicate::Terminal => 1,
            Predicate::Property(index) => self.instances[index],
            Predicate::Trigger(index, instance) => self.instances[index] + 2 * instance,
            Predicate::Goal(index, instance) => self.instances[index] + 2 * instance + 1,
        };
        self.predicates[index].clone()
    }

    #[inline]
    pub fn conjunct_tree(&self, conjunct: usize) -> usize {
        self.routines + conjunct
    }

    /// The tree of call 0 without labels.
    #[inline]
    pub fn first_call_tree(&self) -> usize {
        self.routines + self.conjuncts.len()
    }

    #[inline]
    pub fn call_tree(&self, call: u32, has_labels: bool) -> usize {
        Self::later_call_tree(self.first_call_tree() + usize::from(has_labels), call)
    }

    /// The tree of `call`, of the same kind as `first`, which is that of call 0.
    #[inline(always)]
    pub fn later_call_tree(first: usize, call: u32) -> usize {
        first + 2 * call as usize
    }

    /// How many trees a new memo should have, with room for calls that are yet to be met.
    pub fn trees_wanted(&self) -> usize {
        (self.first_call_tree() + 8 * self.calls.len() + 512).min(MOST_TREES)
    }

    pub fn has_outgrown(&self, trees: usize) -> bool {
        trees < MOST_TREES.min(self.first_call_tree() + 2 * self.calls.len())
    }
}
