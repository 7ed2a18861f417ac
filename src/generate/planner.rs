//! Strings the moves that a goal wants into scenarios, within the limits on length and calls.

use super::effects::{Doubt, Prover};
use super::network::{Move, NearbySearch, Network, Node, ROOT};
use crate::limits::{Limits, Stop};

/// How many calls are planned between looks at the limits.
const CALLS_PER_LOOK: u64 = 1 << 16;

/// Past this many moves, looking for a short cut at every jump costs more than it saves.
const SMALL_NETWORK: usize = 300_000;

/// The moves of one scenario.
#[derive(Clone, Debug, Default)]
pub(super) struct Walk {
    pub moves: Vec<Move>,
    /// The index of the first move that is there for its own sake.
    pub focus: usize,
}

/// The limits on a suite's size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// Calls in one scenario.
    pub length: usize,
    /// Calls in all.
    pub calls: u64,
}

/// What a [`Planner`] made.
#[derive(Default)]
pub(super) struct Plan {
    pub walks: Vec<Walk>,
    pub calls: u64,
    /// Whether something was left out for want of calls.
    pub ran_out: bool,
    /// The limit that ended the planning, if one did.
    pub stop: Option<Stop>,
    /// How many moves are followed by proof of their target.
    pub proved: usize,
    /// The walk and index of each move for which that proof is incomplete.
    pub unproved: Vec<(usize, usize)>,
}

impl Plan {
    /// Adds a walk, if it fits the budget.
    pub fn add(&mut self, walk: Walk, budget: Budget) -> bool {
        let fits = walk.moves.len() <= budget.length && self.spend(walk.moves.len(), budget);
        if fits {
            self.walks.push(walk);
        }
        fits
    }

    /// Counts more calls, if they fit the budget.
    pub fn spend(&mut self, calls: usize, budget: Budget) -> bool {
        let fits = self.calls + calls as u64 <= budget.calls;
        self.calls += if fits { calls as u64 } else { 0 };
        self.ran_out |= !fits;
        fits
    }
}

/// Why a move could not be added to the open walk.
enum Obstacle {
    /// It would destroy the evidence of where an earlier move led.
    HidesEvidence,
    NoRoom,
}

pub(super) struct Planner<'a, 'p> {
    network: &'a Network,
    budget: Budget,
    limits: &'a Limits,
    next_look: u64,
    prover: Option<&'a mut Prover<'p>>,
    search: NearbySearch,
    plan: Plan,
    made: Vec<bool>,
    open: Walk,
    /// The indexes in the open walk of the moves that await proof.
    pending: Vec<usize>,
    /// The calls that would give that proof now, and whether they give it in full.
    ending: (Vec<Move>, bool),
}

impl<'a, 'p> Planner<'a, 'p> {
    pub fn new(network: &'a Network, budget: Budget, limits: &'a Limits) -> Self {
        Planner {
            network,
            budget,
            limits,
            next_look: 0,
            prover: None,
            search: NearbySearch::new(network),
            plan: Plan::default(),
            made: vec![false; network.move_count()],
            open: Walk::default(),
            pending: Vec::new(),
            ending: Default::default(),
        }
    }

    /// From here on, follows each move with proof of its target, or stops doing so.
    pub fn set_prover(&mut self, prover: Option<&'a mut Prover<'p>>) {
        self.settle();
        self.prover = prover;
    }

    pub fn finish(mut self) -> Plan {
        self.close();
        self.plan
    }

    /// Makes the `required` moves in the order of `tour`, whose other moves lead between them.
    pub fn follow(&mut self, tour: &[Move], required: &[bool]) {
        let mut lead_in = 0;
        for (index, &step) in tour.iter().enumerate() {
            if required[step] && !self.made[step] {
                self.aim(step, &tour[lead_in..index]);
                lead_in = index + 1;
            }
        }
    }

    /// Makes moves until every key that `keys` gives for any move is met, going to the nearest first.
    pub fn pursue<K>(&mut self, mut met: Vec<bool>, keys: impl Fn(Move) -> K)
    where
        K: IntoIterator<Item = usize>,
    {
        let network = self.network;
        let is_wanted = |met: &[bool], step| keys(step).into_iter().any(|key| !met[key]);
        let meet = |met: &mut [bool], step| keys(step).into_iter().for_each(|key| met[key] = true);
        let earlier = self.plan.walks.iter().chain([&self.open]).flat_map(|walk| &walk.moves);
        earlier.for_each(|&step| meet(&mut met, step));

        for shallowest in network.moves_within(self.budget.length) {
            while is_wanted(&met, shallowest) {
                // With few calls left, this move and all deeper ones are out of reach.
                if self.plan.ran_out
                    && network.depth(network.from(shallowest)) as u64 >= self.calls_left()
                {
                    return;
                }
                let room = self.budget.length - self.open.moves.len();
                let reach = network.depth(network.from(shallowest)).min(room.saturating_sub(1));
                let wanted_at = |node| network.moves(node).find(|&step| is_wanted(&met, step));
                let nearby = self.search.find(network, self.at(), reach, wanted_at);
                let (lead_in, step) = nearby.filter(|_| room > 0).unwrap_or((vec![], shallowest));
                let (walks, length) = (self.plan.walks.len(), self.open.moves.len());
                if !self.aim(step, &lead_in) {
                    break;
                }
                let added = if self.plan.walks.len() == walks { length } else { 0 };
                self.open.moves[added..].iter().for_each(|&step| meet(&mut met, step));
            }
            if self.plan.stop.is_some() {
                return;
            }
        }
    }

    fn at(&self) -> Node {
        self.open.moves.last().map_or(ROOT, |&step| self.network.to(step))
    }

    fn calls_left(&self) -> u64 {
        self.budget.calls - self.plan.calls - self.open.moves.len() as u64
    }

    /// Makes `target`: after `lead_in` if that leads there, else by a short cut or from a reset.
    fn aim(&mut self, target: Move, lead_in: &[Move]) -> bool {
        let calls = self.budget.calls - self.calls_left();
        if calls >= self.next_look && self.plan.stop.is_none() {
            (self.plan.stop, self.next_look) = (self.limits.exceeded(), calls + CALLS_PER_LOOK);
        }
        if self.plan.stop.is_some() {
            return false;
        }
        let source = self.network.from(target);
        while !self.open.moves.is_empty() {
            let short_cut;
            let lead_in = if self.leads_to(lead_in, source) {
                lead_in
            } else if let Some(path) = self.short_cut_to(source) {
                short_cut = path;
                &short_cut
            } else {
                break;
            };
            match self.extend(lead_in, target) {
                Ok(()) => return true,
                Err(Obstacle::HidesEvidence) => self.settle(),
                Err(Obstacle::NoRoom) => break,
            }
        }
        let needed = self.network.depth(source) + 1 + self.ending.0.len();
        if needed as u64 > self.calls_left() {
            self.plan.ran_out = true;
            return false;
        }
        self.close();
        self.extend(&self.network.path_to(source), target).is_ok()
    }

    /// Whether `path` goes from here to `node`, and no slower than a reset would.
    fn leads_to(&self, path: &[Move], node: Node) -> bool {
        let network = self.network;
        let follow = |at, &step| (network.from(step) == at).then(|| network.to(step));
        path.len() <= network.depth(node) && path.iter().try_fold(self.at(), follow) == Some(node)
    }

    fn short_cut_to(&mut self, node: Node) -> Option<Vec<Move>> {
        let is_small = self.network.move_count() <= SMALL_NETWORK;
        let reach = self.network.depth(node).min(if is_small { usize::MAX } else { 1 });
        let found = self.search.find(self.network, self.at(), reach, |n| (n == node).then_some(()));
        found.map(|(path, ())| path)
    }

    /// Appends `lead_in` and `target`, or leaves the walk as it was.
    fn extend(&mut self, lead_in: &[Move], target: Move) -> Result<(), Obstacle> {
        let start = self.open.moves.len();
        let room = (self.budget.length - start).min(self.calls_left().try_into().unwrap_or(!0));
        let (at, moves) = (self.at(), &mut self.open.moves);
        let Some(prover) = &mut self.prover else {
            if lead_in.len() >= room {
                return Err(Obstacle::NoRoom);
            }
            moves.extend(lead_in.iter().chain([&target]));
            moves[start..].iter().for_each(|&step| self.made[step] = true);
            if start == 0 {
                self.open.focus = lead_in.len();
            }
            return Ok(());
        };

        let mut doubt = if self.pending.is_empty() { Doubt::NONE } else { prover.suspects(at) };
        let guarded = lead_in.iter().chain([&target]).try_for_each(|&step| {
            doubt = prover.make(doubt, step, moves)?;
            Some(())
        });
        let index = moves.len().saturating_sub(1);
        moves.extend(prover.follow_up(target).filter(|_| start > 0 || index + 1 < room));
        let added = moves.len() - start;
        let (ending, is_proof) = prover.ending(self.network.to(target));
        // A walk's first target stays even if its proof is cut short, since no walk has more room.
        let needed = added + if start == 0 { 0 } else { ending.len() };
        if guarded.is_none() || needed > room {
            moves.truncate(start);
            return Err(guarded.map_or(Obstacle::HidesEvidence, |()| Obstacle::NoRoom));
        }
        let kept = ending.len().min(room - added);
        self.ending.0.clear();
        self.ending.0.extend(&ending[..kept]);
        self.ending.1 = is_proof && kept == ending.len();
        self.pending.push(index);
        self.made[target] = true;
        if start == 0 {
            self.open.focus = index;
        }
        Ok(())
    }

    /// Appends the proof that the pending moves await.
    fn settle(&mut self) {
        self.open.moves.append(&mut self.ending.0);
        let walk = self.plan.walks.len();
        if self.ending.1 {
            self.plan.proved += self.pending.len();
        } else {
            self.plan.unproved.extend(self.pending.iter().map(|&index| (walk, index)));
        }
        self.pending.clear();
    }

    fn close(&mut self) {
        self.settle();
        if !self.open.moves.is_empty() {
            self.plan.calls += self.open.moves.len() as u64;
            self.open.moves.shrink_to_fit();
            self.plan.walks.push(std::mem::take(&mut self.open));
        }
    }
}
