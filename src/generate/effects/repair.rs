//! Some states have no one sequence of calls that tells them from all others. A move into such a
//! state is made again, as often as it takes to rule out each wrong state in turn.

use foldhash::HashSet;

use super::Prover;
use crate::coverage::Spot;
use crate::generate::network::{Move, Node};
use crate::generate::planner::{Budget, Plan, Walk};

/// What a run of moves does to a system that is in a wrong state.
enum Fate {
    Exposed,
    /// It is still wrong, and now in this state.
    Carried(Spot),
    Hidden,
}

impl Prover<'_> {
    /// Adds walks for the moves that `plan` leaves unproved.
    pub fn repair(&mut self, plan: &mut Plan, budget: Budget) {
        let network = &self.board.network;
        let states = self.evidence.table.state_count as u32;
        // Repairs have their own allowance, since the search for endings may have used up the first.
        self.doubts.work = 0;
        for (walk, index) in std::mem::take(&mut plan.unproved) {
            if !self.has_work() {
                return;
            }
            let (step, rest) =
                (plan.walks[walk].moves[index], &plan.walks[walk].moves[index + 1..]);
            let right = self.expected(step).to;
            let mut left: Vec<Spot> =
                (0..states).map(Spot).filter(|&wrong| wrong != right).collect();
            left.retain(|&wrong| !self.has_work() || !self.exposes(rest, wrong));
            let mut is_proved = true;
            while let Some(wrong) = left.pop() {
                let focus = network.depth(network.from(step));
                let room = budget.length - focus - 1;
                let Some(calls) = self.separate(network.to(step), wrong, room) else {
                    is_proved = false;
                    continue;
                };
                left.retain(|&wrong| !self.exposes(&calls, wrong));
                let moves = [network.path_to(network.from(step)), vec![step], calls].concat();
                is_proved &= plan.add(Walk { moves, focus }, budget);
            }
            plan.proved += usize::from(is_proved);
        }
    }

    fn exposes(&mut self, moves: &[Move], mut wrong: Spot) -> bool {
        for &step in moves {
            match self.fate(step, wrong) {
                Fate::Exposed => return true,
                Fate::Carried(next) => wrong = next,
                Fate::Hidden => break,
            }
        }
        false
    }

    fn fate(&mut self, step: Move, wrong: Spot) -> Fate {
        self.doubts.work += 1;
        let (table, expected) = (&self.evidence.table, self.expected(step));
        match table.cell(expected.call, wrong) {
            Some(cell) if !table.overlap(expected.class, cell.class) => Fate::Exposed,
            Some(cell) if ![expected.to, Spot::OUTSIDE].contains(&cell.to) => {
                Fate::Carried(cell.to)
            }
            _ => Fate::Hidden,
        }
    }

    /// The fewest moves from `start`, and at most `room`, that expose `wrong`.
    fn separate(&mut self, start: Node, wrong: Spot, room: usize) -> Option<Vec<Move>> {
        let network = &self.board.network;
        let mut seen = HashSet::from_iter([(start, wrong)]);
        // Each pair of places, with its distance, and the index and move that it came from.
        let mut queue = vec![(start, wrong, 0, None)];
        let mut next = 0;
        while let Some(&(node, wrong, distance, _)) = queue.get(next) {
            if distance == room || !self.has_work() {
                break;
            }
            for step in network.moves(node) {
                match self.fate(step, wrong) {
                    Fate::Exposed => {
                        let back = |&(index, _): &(usize, Move)| queue[index].3;
                        let path = std::iter::successors(Some((next, step)), back);
                        let mut path: Vec<Move> = path.map(|(_, step)| step).collect();
                        path.reverse();
                        return Some(path);
                    }
                    Fate::Carried(wrong) if seen.insert((network.to(step), wrong)) => {
                        // A pair that is kept costs far more than a cell that is looked at.
                        self.doubts.work += 16;
                        queue.push((network.to(step), wrong, distance + 1, Some((next, step))));
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        None
    }
}
