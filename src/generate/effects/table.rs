//! The graph turned on its side: for each call, what every state answers and where it goes.

use std::sync::Arc;

use super::classes::{Class, Classes, digest, group_by};
use crate::coverage::{AnswerId, Atlas, CallId, Spot};

/// The model is asked about calls outside a state's domains only if there are at most this many.
const MAX_PROBES: usize = 1_000_000;

/// The class of a call that the contract does not allow. It overlaps no other.
pub(super) const REFUSED: Class = Class(u32::MAX);

/// One thing that a call does in one state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub from: Spot,
    pub class: Class,
    /// [`Spot::OUTSIDE`] if the step leaves the graph.
    pub to: Spot,
}

pub(super) struct Table {
    pub state_count: usize,
    /// For each call, its cells in order of state. What a missing state does is unknown.
    pub columns: Vec<Vec<Cell>>,
    pub classes: Arc<Classes>,
    /// For each call, whether it never changes the state.
    pub is_inert: Vec<bool>,
    /// For each call, whether it is inert, and its answer depends on the state.
    pub is_read: Vec<bool>,
}

impl Table {
    pub fn new(atlas: &mut Atlas) -> Table {
        let (state_count, calls) = (atlas.state_count(), atlas.graph_call_count());
        let mut columns = vec![Vec::new(); calls];
        // Until the classes are known, a cell holds its answer in their place.
        let cell = |from, answer: AnswerId, to| Cell { from, class: Class(answer.0), to };
        for from in atlas.states() {
            let cuts = atlas.cuts(from).map(|answer| (answer, Spot::OUTSIDE));
            for (answer, to) in atlas.edges(from).map(|way| (way.answer, way.to)).chain(cuts) {
                columns[atlas.answers()[answer].call].push(cell(from, answer, to));
            }
        }

        let asked = |(call, _): &(CallId, _)| !atlas.is_action(*call);
        let mut asked: Vec<_> = (0..).map(CallId).zip(&mut columns).filter(asked).collect();
        let missing = asked.iter().map(|(_, column)| state_count.saturating_sub(column.len()));
        if missing.sum::<usize>() <= MAX_PROBES {
            for (call, column) in &mut asked {
                let known = column.len();
                let mut present = 0;
                for from in atlas.states() {
                    present += column[present..known].iter().take_while(|c| c.from < from).count();
                    if column[present..known].first().is_some_and(|cell| cell.from == from) {
                        continue;
                    }
                    let Some(ways) = atlas.probe(from, *call) else { continue };
                    column.extend(ways.iter().map(|&(answer, to)| cell(from, answer, to)));
                    column.extend(ways.is_empty().then_some(Cell {
                        from,
                        class: REFUSED,
                        to: from,
                    }));
                }
                if column.len() > known {
                    column.sort_by_key(|cell| cell.from);
                }
            }
        }

        let classes = Arc::new(Classes::new(atlas));
        let answered = columns.iter_mut().flatten().filter(|cell| cell.class != REFUSED);
        answered.for_each(|cell| cell.class = classes.of(AnswerId(cell.class.0)));
        let is_inert = (0..).map(CallId).zip(&columns).map(|(call, column)| {
            !atlas.is_action(call) && column.iter().all(|cell| cell.to == cell.from)
        });
        let is_inert: Vec<bool> = is_inert.collect();
        let is_read = is_inert.iter().zip(&columns).map(|(&is_inert, column)| {
            is_inert && column.iter().any(|cell| cell.class != column[0].class)
        });
        Table { state_count, is_read: is_read.collect(), is_inert, columns, classes }
    }

    /// The cell of `from` in a column that has one to a state.
    pub fn cell(&self, call: CallId, from: Spot) -> Option<Cell> {
        let column = &self.columns[call];
        if column.len() == self.state_count {
            return Some(column[from]);
        }
        column.binary_search_by_key(&from, |cell| cell.from).ok().map(|index| column[index])
    }

    /// Whether some response fits both classes.
    pub fn overlap(&self, expected: Class, other: Class) -> bool {
        expected == other || self.classes.overlapping(expected).contains(&other)
    }

    /// For each call, whether it is among a few reads that together tell as much as all reads do.
    pub fn telling_reads(&self) -> Vec<bool> {
        let reads = (0..self.columns.len()).filter(|&call| self.is_read[call]);
        let mut reads: Vec<usize> = reads.collect();
        reads.sort_by_cached_key(|&call| {
            std::cmp::Reverse(group_by(&self.columns[call], |cell| cell.class).len())
        });
        let mut told = vec![0; self.state_count];
        let mut is_telling = vec![false; self.columns.len()];
        for call in reads {
            let states = self.columns[call].chunk_by(|a, b| a.from == b.from);
            let mut answer_so_far = foldhash::HashMap::default();
            for cells in states {
                let answer = cells.iter().fold(0, |sum, cell| digest((sum, cell.class)));
                let told = &mut told[cells[0].from];
                is_telling[call] |= *answer_so_far.entry(*told).or_insert(answer) != answer;
                *told = digest((*told, answer));
            }
        }
        is_telling
    }

    /// The table with one state for each block.
    pub fn merged(&self, block_of: &[Spot], blocks: usize) -> Table {
        let block = |state: Spot| block_of.get(state.0 as usize).copied().unwrap_or(Spot::OUTSIDE);
        let merge = |column: &Vec<Cell>| {
            let cells =
                column.iter().map(|it| Cell { from: block(it.from), to: block(it.to), ..*it });
            let mut cells: Vec<Cell> = cells.collect();
            // A known target sorts first, and is the one kept.
            cells.sort_unstable();
            cells.dedup_by_key(|cell| cell.from);
            cells
        };
        let columns = self.columns.iter().map(merge).collect();
        Table {
            state_count: blocks,
            columns,
            classes: self.classes.clone(),
            is_inert: self.is_inert.clone(),
            is_read: self.is_read.clone(),
        }
    }
}
