//! P and Q in every state.

use std::ops::Range;

use rayon::prelude::*;

use crate::graph::{StateGraph, StateId};
use crate::limits::{Limits, Stop};
use crate::model::Predicate;

const STATES_PER_LOOK: usize = 4096;

/// What P and Q are in one state: two bits each, for true and for an evaluation error.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts(u8);

impl Facts {
    pub fn triggers(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn trigger_fails(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn meets_goal(self) -> bool {
        self.0 & 4 != 0
    }

    pub fn goal_fails(self) -> bool {
        self.0 & 8 != 0
    }
}

/// A row for each state, and a column for each of some instances of a property.
pub(super) struct Table {
    cells: Vec<Facts>,
    columns: usize,
}

impl Table {
    pub fn evaluate<S: Sync>(
        graph: &StateGraph<S>,
        limits: &Limits,
        property: usize,
        instances: Range<usize>,
    ) -> Result<Table, Stop> {
        let columns = instances.len();
        let sides = |instance| {
            [Predicate::Trigger(property, instance), Predicate::Goal(property, instance)]
        };
        let predicates: Vec<_> = instances.flat_map(sides).collect();
        let mut cells = vec![Facts::default(); graph.state_count() * columns];
        // Each share warms a memo of its own, so there are few.
        let share =
            graph.state_count().div_ceil(2 * rayon::current_num_threads()).max(STATES_PER_LOOK);
        cells.par_chunks_mut(share * columns).enumerate().try_for_each(|(index, cells)| {
            let (mut test, mut answers) =
                (graph.store.packing().tester(), vec![None; predicates.len()]);
            for (id, cells) in (index * share..).zip(cells.chunks_exact_mut(columns)) {
                if id % STATES_PER_LOOK == 0 {
                    limits.exceeded().map_or(Ok(()), Err)?;
                }
                test(graph.store.row(StateId(id as u32)), &predicates, &mut answers);
                let bits = |answer: Option<bool>| answer.map_or(2, u8::from);
                for (cell, sides) in cells.iter_mut().zip(answers.as_chunks::<2>().0) {
                    *cell = Facts(bits(sides[0]) | bits(sides[1]) << 2);
                }
            }
            Ok(())
        })?;
        Ok(Table { cells, columns })
    }

    pub fn column(&self, column: usize) -> Vec<Facts> {
        self.cells.chunks_exact(self.columns).map(|row| row[column]).collect()
    }
}
