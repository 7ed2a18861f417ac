//! Tries each wrong target of a move against its walk, and adds walks for those that get through.
//!
//! Some states have no one sequence of calls that tells them from all others, so a move into one
//! has to be made several times. And a faulty system may pass through its own fault a second time
//! during the proof, which sets of states cannot express.

use foldhash::HashSet;

use super::Prover;
use crate::coverage::{CallId, Spot};
use crate::generate::network::Move;
use crate::generate::planner::{Budget, Plan, Walk};

/// How far back in a walk to look for an earlier use of a move, where its fault would first strike.
const LOOK_BACK: usize = 256;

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
        for (walk, index) in std::mem::take(&mut plan.unproved) {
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

            let focus = board.network.depth(board.network.from(step));
            let mut is_proved = true;
            while let Some(fault) = left.pop() {
                let Some(calls) = self.separate(step, fault, budget.length - focus) else {
                    is_proved = false;
                    continue;
                };
                left.retain(|&fault| !self.exposes(&calls, fault));
                let moves = [board.network.path_to(board.network.from(step)), calls].concat();
                is_proved &= plan.add(Walk { moves, focus }, budget);
            }
            plan.proved += usize::from(is_proved);
        }
    }

    /// Whether `moves`, which begin with the faulty one, get a wrong answer.
    fn exposes(&mut self, moves: &[Move], fault: Fault) -> bool {
        let mut at = fault.from;
        for &step in moves {
            match self.fate(step, at, fault) {
                Fate::Exposed => return true,
                Fate::Carried(next) if self.has_work() => at = next,
                _ => break,
            }
        }
        false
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

    /// The fewest moves, from `faulty` on and at most `room`, that expose its fault.
    fn separate(&mut self, faulty: Move, fault: Fault, room: usize) -> Option<Vec<Move>> {
        let network = &self.board.network;
        let mut seen = HashSet::from_iter([(network.to(faulty), fault.wrong)]);
        // The last move, the faulty system's state, the moves so far, and the entry before.
        let mut queue = vec![(faulty, fault.wrong, 1, None)];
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
                        let mut path: Vec<Move> = back.map(|index| queue[index].0).collect();
                        path.reverse();
                        path.push(step);
                        return Some(path);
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
        None
    }
}
