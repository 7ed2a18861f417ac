//! The states that a faulty system might be in, given all that it has answered since a move.
//!
//! Sets are shared and each is split by a call only once, so a tour of millions of moves meets
//! few of them.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::classes::Class;
use super::table::{REFUSED, Table};
use crate::coverage::{CallId, Spot, id};

id! {
    /// A set of states that holds the right one, and the wrong ones not yet ruled out.
    Doubt
}

impl Doubt {
    /// Only the right state is left.
    pub const NONE: Doubt = Doubt(0);
    /// Nothing is ruled out.
    pub const ALL: Doubt = Doubt(1);
}

/// What the right system does on one move.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    pub call: CallId,
    pub class: Class,
    pub to: Spot,
}

/// What becomes of the states of a set that give one class of response.
struct Survivors {
    doubt: Doubt,
    /// Whether any of them goes where the table cannot follow.
    escapes: bool,
    /// The states that two or more of them go to, in order.
    meetings: Box<[Spot]>,
}

pub(super) struct Doubts {
    sets: Vec<Rc<[Spot]>>,
    ids: HashMap<Rc<[Spot]>, Doubt>,
    split: HashSet<(Doubt, CallId)>,
    survivors: HashMap<(Doubt, Class), Survivors>,
    /// States looked at. Some graphs have too many sets, and then the work has to stop.
    pub work: usize,
}

impl Doubts {
    pub fn new(table: &Table) -> Doubts {
        let all: Rc<[Spot]> = (0..table.state_count as u32).map(Spot).collect();
        Doubts {
            ids: HashMap::from_iter([(all.clone(), Doubt::ALL)]),
            sets: vec![Rc::new([]), all],
            split: HashSet::default(),
            survivors: HashMap::default(),
            work: 0,
        }
    }

    /// How many wrong states are left.
    pub fn size(&self, doubt: Doubt) -> usize {
        self.sets[doubt].len().saturating_sub(1)
    }

    /// The states of a set, in order; none if only the right one is left.
    pub fn states(&self, doubt: Doubt) -> &[Spot] {
        &self.sets[doubt]
    }

    /// Every state but these, which are in order.
    pub fn all_but(&mut self, states: &[Spot]) -> Doubt {
        if states.is_empty() {
            return Doubt::ALL;
        }
        let all = self.sets[Doubt::ALL].iter().copied();
        let rest: Vec<Spot> = all.filter(|it| states.binary_search(it).is_err()).collect();
        self.work += rest.len();
        self.intern(&rest)
    }

    /// The doubt left after a move; `None` if a wrong state could get away with it for good.
    pub fn after(&mut self, table: &Table, doubt: Doubt, step: Expected) -> Option<Doubt> {
        if doubt == Doubt::NONE {
            return Some(doubt);
        }
        let survivors = match self.survivors.get(&(doubt, step.class)) {
            Some(survivors) => survivors,
            None => {
                self.split(table, doubt, step.call);
                self.survivors.get(&(doubt, step.class))?
            }
        };
        let hides = survivors.escapes || survivors.meetings.binary_search(&step.to).is_ok();
        (!hides).then_some(survivors.doubt)
    }

    fn split(&mut self, table: &Table, doubt: Doubt, call: CallId) {
        if !self.split.insert((doubt, call)) || table.columns[call].len() < self.sets[doubt].len() {
            return;
        }
        self.work += self.sets[doubt].len();
        let cells = self.sets[doubt].iter().map(|&state| table.cell(call, state));
        let cells: Option<Vec<_>> = cells.map(|cell| cell.map(|c| (c.class, c.to))).collect();
        let Some(mut cells) = cells else { return };
        cells.retain(|&(class, _)| class != REFUSED);
        cells.sort_unstable();
        for alike in cells.chunk_by(|a, b| a.0 == b.0) {
            let class = alike[0].0;
            let mut targets: Vec<Spot> = alike.iter().map(|&(_, to)| to).collect();
            for &other in table.classes.overlapping(class) {
                let rest = &cells[cells.partition_point(|cell| cell.0 < other)..];
                targets.extend(rest.iter().take_while(|cell| cell.0 == other).map(|cell| cell.1));
            }
            self.work += targets.len() - alike.len();
            targets.sort_unstable();
            let shared = targets.chunk_by(|a, b| a == b).filter(|same| same.len() > 1);
            let meetings = shared.map(|same| same[0]).collect();
            targets.dedup();
            let escapes = targets.last() == Some(&Spot::OUTSIDE);
            let left = if escapes { Doubt::ALL } else { self.intern(&targets) };
            self.survivors.insert((doubt, class), Survivors { doubt: left, escapes, meetings });
        }
    }

    fn intern(&mut self, states: &[Spot]) -> Doubt {
        if states.len() == 1 {
            return Doubt::NONE;
        }
        self.ids.get(states).copied().unwrap_or_else(|| {
            let doubt = Doubt(self.sets.len() as u32);
            self.sets.push(states.into());
            self.ids.insert(self.sets[doubt].clone(), doubt);
            doubt
        })
    }
}
