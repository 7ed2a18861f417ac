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
        let mut cells = vec![Facts::default(); graph.state_count() * columns];
        // Each share warms a memo of its own, so there are few.
        let share =
            graph.state_count().div_ceil(2 * rayon::current_num_threads()).max(STATES_PER_LOOK);
        cells.par_chunks_mut(share * columns).enumerate().try_for_each(|(index, cells)| {
            let mut expander = graph.store.packing().expander(None);
            for (id, cells) in (index * share..).zip(cells.chunks_exact_mut(columns)) {
                if id % STATES_PER_LOOK == 0 {
                    limits.exceeded().map_or(Ok(()), Err)?;
                }
                let row = graph.store.row(StateId(id as u32));
                let mut bits = |predicate| expander.test(row, predicate).map_or(2, u8::from);
                for (instance, cell) in instances.clone().zip(cells) {
                    let trigger = bits(Predicate::Trigger(property, instance));
                    *cell = Facts(trigger | bits(Predicate::Goal(property, instance)) << 2);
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
