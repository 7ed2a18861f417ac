//! Tries each wrong target of a move against its walk, and adds walks for those that get through.
//!
//! Some states have no one sequence of calls that tells them from all others, so a move into one
//! has to be made several times. And a faulty system may pass through its own fault a second time
//! during the proof, which sets of states cannot express.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Prover;
use crate::coverage::{CallId, Spot};
use crate::generate::board::Board;
use crate::generate::network::Move;
use crate::generate::planner::{Budget, Plan, Walk};

/// How far back in a walk to look for an earlier use of a move, where its fault would first strike.
const LOOK_BACK: usize = 256;

/// How many other walks that take a transition are tried against its faults.
const MAX_USES: usize = 48;

/// For each transition that awaits proof, some walks that take it, and where they first do.
struct Uses {
    of_edge: HashMap<Option<u32>, Vec<(usize, usize)>>,
    walks_noted: usize,
}

impl Uses {
    fn note_new(&mut self, board: &Board, walks: &[Walk]) {
        for (walk, Walk { moves, .. }) in walks.iter().enumerate().skip(self.walks_noted) {
            for (index, &step) in moves.iter().enumerate() {
                if let Some(uses) = self.of_edge.get_mut(&board.way(step).edge())
                    && uses.len() < MAX_USES
                    && uses.last().is_none_or(|&(last, _)| last != walk)
                {
                    uses.push((walk, index));
                }
            }
        }
        self.walks_noted = walks.len();
    }
}

/// A system in which one call leads from one state to a wrong one.
#[derive(Clone, Copy)]
struct Fault {
    from: Spot,
    call: CallId,
    wrong: Spot,
}

/// What a move does to a faulty system.
enum Fate {
    Exposed,
    /// It answers rightly, and is now in this state.
    Carried(Spot),
    /// It goes where the table cannot follow.
    Unknown,
}

impl Prover<'_> {
    /// Adds walks for the moves that `plan` leaves unproved.
    pub fn repair(&mut self, plan: &mut Plan, budget: Budget) {
        let (board, evidence) = (self.board, self.evidence);
        // Repairs have their own allowance, since the search for endings may have used up the first.
        self.doubts.work = 0;
        let mut unproved = std::mem::take(&mut plan.unproved);
        let step_at = |&(walk, index): &(usize, usize)| plan.walks[walk].moves[index];
        // The deepest go first, since the walks that lead to them may prove the rest.
        unproved.sort_by_key(|it| Reverse(board.network.depth(board.network.from(step_at(it)))));
        let edges = unproved.iter().map(|it| (board.way(step_at(it)).edge(), Vec::new()));
        let mut uses = Uses { of_edge: edges.collect(), walks_noted: 0 };
        for (walk, index) in unproved {
            if !self.has_work() {
                return;
            }
            let moves = &plan.walks[walk].moves;
            let (step, way) = (moves[index], board.way(moves[index]));
            let is_same = |&at: &usize| board.way(moves[at]) == way;
            let first = (index.saturating_sub(LOOK_BACK)..index).find(is_same).unwrap_or(index);
            let (from, call) =
                (board.spots(board.network.from(step))[0], board.call(self.atlas, step));
            let suspects = self.suspects(board.network.to(step));
            let is_wrong = |block| {
                block != evidence.block(way.to)
                    && self.doubts.states(suspects).binary_search(&block).is_ok()
            };
            let others = self.atlas.states().filter(|&it| is_wrong(evidence.block(it)));
            let mut left: Vec<Fault> = others.map(|wrong| Fault { from, call, wrong }).collect();
            left.retain(|&fault| !self.exposes(&moves[first..], fault));
            uses.note_new(board, &plan.walks);
            for &(other, start) in uses.of_edge[&way.edge()].iter().filter(|it| it.0 != walk) {
                let moves = &plan.walks[other].moves[start..];
                left.retain(|&fault| !self.exposes(&moves[..moves.len().min(LOOK_BACK)], fault));
            }

            let focus = board.network.depth(board.network.from(step));
            let mut is_proved = true;
            while let Some(fault) = left.pop() {
                let (mut calls, room) = (vec![step], budget.length - focus);
                if !self.separate(&mut calls, fault, room) {
                    is_proved = false;
                    continue;
                }
                // Another fault is chased in the same walk if that is no dearer than a new one.
                let mut for_later = Vec::new();
                while let Some(other) = left.pop() {
                    let room = room.min(calls.len() + focus + 2);
                    if !self.separate(&mut calls, other, room) {
                        for_later.push(other);
                    }
                }
                left.extend(for_later.into_iter().rev().filter(|&it| !self.exposes(&calls, it)));
                let moves = [board.network.path_to(board.network.from(step)), calls].concat();
                is_proved &= plan.add(Walk { moves, focus }, budget);
            }
            plan.proved += usize::from(is_proved);
        }
    }

    /// Whether `moves`, which begin with the faulty one, get a wrong answer.
    fn exposes(&mut self, moves: &[Move], fault: Fault) -> bool {
        matches!(self.fate_after(moves, fault), Fate::Exposed)
    }

    fn fate_after(&mut self, moves: &[Move], fault: Fault) -> Fate {
        let mut at = fault.from;
        for &step in moves {
            match self.fate(step, at, fault) {
                Fate::Exposed => return Fate::Exposed,
                Fate::Carried(next) if self.has_work() => at = next,
                _ => return Fate::Unknown,
            }
        }
        Fate::Carried(at)
    }

    fn fate(&mut self, step: Move, at: Spot, fault: Fault) -> Fate {
        self.doubts.work += 1;
        let (table, expected) = (&self.evidence.table, self.expected(step));
        match table.cell(expected.call, at) {
            Some(cell) if !table.overlap(expected.class, cell.class) => Fate::Exposed,
            Some(_) if (at, expected.call) == (fault.from, fault.call) => {
                Fate::Carried(fault.wrong)
            }
            Some(cell) if cell.to != Spot::OUTSIDE => Fate::Carried(cell.to),
            _ => Fate::Unknown,
        }
    }

    /// Adds to `calls`, which begin with the faulty move, the fewest that expose its fault, and
    /// says whether that can be done with at most `room` in all.
    fn separate(&mut self, calls: &mut Vec<Move>, fault: Fault, room: usize) -> bool {
        let (network, last) = (&self.board.network, calls[calls.len() - 1]);
        let wrong = match self.fate_after(calls, fault) {
            Fate::Carried(wrong) if wrong != self.board.way(last).to => wrong,
            fate => return matches!(fate, Fate::Exposed),
        };
        let mut seen = HashSet::from_iter([(network.to(last), wrong)]);
        // The last move, the faulty system's state, the moves so far, and the entry before.
        let mut queue = vec![(last, wrong, calls.len(), None)];
        let mut next = 0;
        while let Some(&(last, at, length, _)) = queue.get(next) {
            if length >= room || !self.has_work() {
                break;
            }
            for step in network.moves(network.to(last)) {
                match self.fate(step, at, fault) {
                    Fate::Exposed => {
                        let back =
                            std::iter::successors(Some(next), |&index: &usize| queue[index].3);
                        let back: Vec<Move> = back.map(|index| queue[index].0).collect();
                        calls.extend(back.into_iter().rev().skip(1).chain([step]));
                        return true;
                    }
                    Fate::Carried(at)
                        if at != self.board.way(step).to && seen.insert((network.to(step), at)) =>
                    {
                        // A pair that is kept costs far more than a cell that is looked at.
                        self.doubts.work += 16;
                        queue.push((step, at, length + 1, Some(next)));
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        false
    }
}
