//! Finds the states that no calls can tell apart, by Moore's partition refinement.

use foldhash::{HashMap, HashMapExt};

use super::classes::digest;
use super::table::{Cell, Table};
use crate::coverage::Spot;

/// Cells that any table may look at, and how many more for each cell that it has.
const BASE_WORK: usize = 20_000_000;
const WORK_PER_CELL: usize = 6;

/// The block of each state, numbered in order of their first states, and how many there are.
/// `None` if every state is alone in its block, or if finding out would take too long.
pub(super) fn blocks(table: &Table) -> Option<(Vec<Spot>, usize)> {
    let cells: usize = table.columns.iter().map(Vec::len).sum();
    let mut work_left = BASE_WORK + WORK_PER_CELL * cells;
    let states = table.state_count;
    let mut partition = Partition { block_of: vec![0; states], sizes: vec![states] };
    let mut order: Vec<usize> = (0..table.columns.len()).collect();
    order.sort_by_key(|&call| !table.is_read[call]);
    loop {
        let before = partition.sizes.len();
        for &call in &order {
            partition.split(&table.columns[call]);
            if partition.sizes.len() == states {
                return None;
            }
        }
        if partition.sizes.len() == before {
            break;
        }
        work_left = work_left.checked_sub(cells)?;
    }
    let mut numbers = HashMap::new();
    let renumbered = partition.block_of.iter().map(|&block| {
        let next = Spot(numbers.len() as u32);
        *numbers.entry(block).or_insert(next)
    });
    (partition.sizes.len() < states).then(|| (renumbered.collect(), partition.sizes.len()))
}

struct Partition {
    block_of: Vec<u32>,
    sizes: Vec<usize>,
}

impl Partition {
    /// Parts the states of a block that answer one call differently, or go to different blocks.
    fn split(&mut self, column: &[Cell]) {
        let states = column.chunk_by(|a, b| a.from == b.from);
        let shared = states.filter(|cells| self.sizes[self.block_of[cells[0].from] as usize] > 1);
        // A step that a bound cut is no evidence, so its state joins the first that answers alike.
        let (known, cut): (Vec<_>, Vec<_>) =
            shared.partition(|cells| cells.iter().all(|cell| cell.to != Spot::OUTSIDE));
        let mut parts: Vec<Vec<Spot>> = Vec::new();
        let mut by_answer = HashMap::new();
        let mut by_target = HashMap::new();
        for (index, cells) in known.iter().chain(&cut).enumerate() {
            let block = u64::from(self.block_of[cells[0].from]);
            let answer = cells.iter().fold(block, |sum, cell| digest((sum, cell.class)));
            let mut part = parts.len();
            if index < known.len() {
                let target = |sum, cell: &Cell| digest((sum, self.block_of[cell.to]));
                part = *by_target.entry(cells.iter().fold(answer, target)).or_insert(part);
                if !cut.is_empty() {
                    by_answer.entry(answer).or_insert(part);
                }
            } else {
                part = *by_answer.entry(answer).or_insert(part);
            }
            parts.resize_with(parts.len().max(part + 1), Vec::new);
            parts[part].push(cells[0].from);
        }
        for part in parts {
            let block = self.block_of[part[0]] as usize;
            if part.len() < self.sizes[block] {
                self.sizes[block] -= part.len();
                part.iter().for_each(|&state| self.block_of[state] = self.sizes.len() as u32);
                self.sizes.push(part.len());
            }
        }
    }
}
