//! The shortest walk that makes every required move, with resets for free.

use super::flow::{Balance, balance};
use super::network::{Move, Network, Node, ROOT};
use crate::limits::Limits;

/// A walk through a network. Where a move does not start where the last one ended, it jumps:
/// by a reset, or to moves that no required one leads to.
pub(super) struct Tour {
    /// Empty if there would be too many.
    pub moves: Vec<Move>,
    /// No walk that makes every required move is shorter than this.
    pub lower_bound: u64,
}

const RESET: Move = Move(u32::MAX);

impl Tour {
    /// Finds the tour, unless it has more than `max_calls`.
    pub fn through(network: &Network, required: &[Move], max_calls: u64, limits: &Limits) -> Tour {
        let Balance { repeats: mut uses, mut resets, least_repeats } =
            balance(network, required, limits);
        let lower_bound = required.len() as u64 + least_repeats;
        required.iter().for_each(|&step| uses[step] += 1);
        let length: u64 = uses.iter().map(|&count| u64::from(count)).sum();
        if length > max_calls || limits.expired().is_some() {
            return Tour { moves: Vec::new(), lower_bound };
        }

        // Hierholzer's algorithm, from the root and then from whatever that did not reach.
        let mut tried = vec![0; network.node_count()];
        let mut leave = |node: Node| {
            while let Some(step) = network.nth_move(node, tried[node]) {
                if uses[step] > 0 {
                    uses[step] -= 1;
                    return Some(step);
                }
                tried[node] += 1;
            }
            resets[node] = resets[node].checked_sub(1)?;
            Some(RESET)
        };
        let mut moves = Vec::with_capacity(length as usize);
        let mut open = Vec::new();
        for &start in network.nodes() {
            let circuit = moves.len();
            loop {
                let at = match open.last() {
                    None => start,
                    Some(&RESET) => ROOT,
                    Some(&step) => network.to(step),
                };
                match leave(at) {
                    Some(step) => open.push(step),
                    None => match open.pop() {
                        Some(RESET) => {}
                        Some(step) => moves.push(step),
                        None => break,
                    },
                }
            }
            moves[circuit..].reverse();
        }
        Tour { moves, lower_bound }
    }
}
