//! Proof of where a move led: calls whose responses tell its target from every other state.
//!
//! Most moves need no calls of their own. While no wrong state can answer as the right one does
//! and also arrive where it does, a mistake is carried forward, and one proof at the end serves
//! every move before it (Hierons, "Extending test sequence overlap by invertibility", 1996). So
//! reads are added only before a move that would hide a mistake, and at the end of a scenario.

mod classes;
mod doubt;
mod repair;
mod table;
mod twins;

use std::ops::Range;

pub(super) use doubt::Doubt;
use doubt::{Doubts, Expected};
use table::Table;

use super::board::Board;
use super::network::{Move, Node};
use crate::coverage::{Atlas, Spot};
use crate::value::Token;

/// States that any graph may look at for proofs, and how many more for each move that it has.
const BASE_WORK: usize = 40_000_000;
const WORK_PER_MOVE: usize = 12;
/// With at most this many wrong targets in all, no proof is taken on trust: repairs try each one.
const MAX_RECHECKED: usize = 2_000_000;
/// How many places to try, in search of one where a call rules some state out.
const MAX_DETOUR_PLACES: usize = 200;

/// Strays are looked for only among this many states, as each node may get a set of its own.
const MAX_STATES_WITH_STRAYS: usize = 2_000;

/// What the graph says about telling its states apart.
pub(super) struct Evidence {
    table: Table,
    is_telling_read: Vec<bool>,
    merged: Option<Table>,
    /// The block of each state, if any two states are alike.
    block_of: Option<Vec<Spot>>,
    /// Whether each call has one outcome in each state. If not, nothing can be proved.
    is_exact: bool,
    /// For each block, how many tokens of each type it holds. Empty if strays are not looked for.
    token_counts: Vec<Vec<i32>>,
}

impl Evidence {
    pub fn new(atlas: &mut Atlas) -> Evidence {
        let table = Table::new(atlas);
        let is_telling_read = table.telling_reads();
        let is_single = |column: &Vec<table::Cell>| column.is_sorted_by(|a, b| a.from < b.from);
        let is_exact = atlas.is_deterministic() && table.columns.iter().all(is_single);
        let blocks = twins::blocks(&table)
            .map(|(block_of, blocks)| (table.merged(&block_of, blocks), block_of));
        let (merged, block_of) = blocks.unzip();
        let token_counts = Vec::new();
        let mut evidence =
            Evidence { table, is_telling_read, merged, block_of, is_exact, token_counts };
        if !atlas.signature.tokens.is_empty() && atlas.state_count() <= MAX_STATES_WITH_STRAYS {
            evidence.token_counts = vec![Vec::new(); evidence.by_block().state_count];
            for state in atlas.states() {
                let block = evidence.block(state);
                evidence.token_counts[block] = atlas.token_counts(state);
            }
        }
        evidence
    }

    /// The table in which twins are one state.
    fn by_block(&self) -> &Table {
        self.merged.as_ref().unwrap_or(&self.table)
    }

    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The groups of states that no calls can tell apart.
    pub fn twins(&self) -> Vec<Vec<Spot>> {
        let states = (0..).map(Spot).zip(self.block_of.iter().flatten());
        let groups = classes::group_by(states, |(_, block)| *block).into_iter();
        let groups = groups.filter(|group| group.len() > 1);
        groups.map(|group| group.into_iter().map(|(state, _)| state).collect()).collect()
    }

    fn block(&self, state: Spot) -> Spot {
        self.block_of.as_ref().map_or(state, |blocks| blocks[state])
    }
}

/// Finds the calls that prove moves. Where it cannot, it falls back on reading everything.
pub(super) struct Prover<'a> {
    evidence: &'a Evidence,
    board: &'a Board,
    atlas: &'a Atlas<'a>,
    doubts: Doubts,
    max_work: usize,
    max_length: usize,
    /// For each node, where its ending is in `ending_moves`, and whether that is a full proof.
    endings: Vec<Option<(Range<u32>, bool)>>,
    ending_moves: Vec<Move>,
    /// Each node's [`suspects`](Self::suspects), once they are known.
    suspects: Vec<Option<Doubt>>,
}

impl<'a> Prover<'a> {
    pub fn new(evidence: &'a Evidence, board: &'a Board, atlas: &'a Atlas, length: usize) -> Self {
        let max_work = BASE_WORK + WORK_PER_MOVE * board.network.move_count();
        Prover {
            evidence,
            board,
            atlas,
            doubts: Doubts::new(evidence.by_block()),
            max_work: if evidence.is_exact { max_work } else { 0 },
            max_length: length,
            endings: vec![None; board.network.node_count()],
            ending_moves: Vec::new(),
            suspects: vec![None; board.network.node_count()],
        }
    }

    /// The states that a proof has to tell `node` from: all but its strays. A stray holds more
    /// tokens, and no call here shows that. No scenario can send those tokens, so calls that seem to
    /// expose it do so only by their ranks, and would be wasted.
    pub fn suspects(&mut self, node: Node) -> Doubt {
        let (network, evidence) = (&self.board.network, self.evidence);
        if evidence.token_counts.is_empty() || !self.has_work() {
            return Doubt::ALL;
        }
        if let Some(known) = self.suspects[node] {
            return known;
        }
        let (table, counts) = (evidence.by_block(), &evidence.token_counts);
        let own = &counts[evidence.block(self.board.spots(node)[0])];
        let expected: Vec<Expected> = network.moves(node).map(|step| self.expected(step)).collect();
        let is_stray = |&other: &Spot| {
            let is_alike = |right: &Expected| {
                table.cell(right.call, other).is_none_or(|it| table.overlap(right.class, it.class))
            };
            counts[other].iter().zip(own).any(|(a, b)| a > b) && expected.iter().all(is_alike)
        };
        let all = self.doubts.states(Doubt::ALL);
        let strays: Vec<Spot> = all.iter().copied().filter(is_stray).collect();
        self.doubts.work += all.len();
        *self.suspects[node].insert(self.doubts.all_but(&strays))
    }

    /// Appends `step`, after any calls needed to keep it from hiding a mistake, and returns the
    /// doubt left. `None` if no calls do that without moving on.
    pub fn make(&mut self, mut doubt: Doubt, step: Move, moves: &mut Vec<Move>) -> Option<Doubt> {
        loop {
            if let Some(left) = self.after(doubt, step) {
                moves.push(step);
                return Some(left);
            }
            if !self.has_work() {
                return self.is_read(step).then(|| moves.push(step)).map(|()| doubt);
            }
            let network = &self.board.network;
            let stays = network.moves(network.from(step)).filter(|&stay| network.is_loop(stay));
            let (reads, others): (Vec<_>, Vec<_>) = stays.partition(|&stay| self.is_read(stay));
            let stays = || reads.iter().chain(&others).copied();
            let enough = stays().find_map(|stay| {
                let left = self.after(doubt, stay)?;
                self.after(left, step).map(|_| (stay, left))
            });
            let (stay, left) = enough.or_else(|| self.most_telling(doubt, stays()))?;
            moves.push(stay);
            doubt = left;
        }
    }

    /// A call that shows what became of the tokens of `step`. The graph knows them only by age,
    /// so its states may look the same whether or not the step was lost.
    pub fn follow_up(&self, step: Move) -> Option<Move> {
        self.read_of_replacement(step).or_else(|| self.use_of_departed(step))
    }

    /// A call that changes nothing, and sends a token that `step` took out of the state.
    fn use_of_departed(&self, step: Move) -> Option<Move> {
        let renaming = &self.atlas.answers()[self.board.way(step).answer].renaming;
        if renaming.dropped == renaming.drawn {
            return None;
        }
        let has_left = |of| renaming.dropped.iter().any(|old| old.of == of);
        let network = &self.board.network;
        let uses = network.moves(network.to(step)).filter_map(|next| {
            let call = self.board.call(self.atlas, next);
            let tokens = self.atlas.tokens(call);
            let mut stale = tokens.iter().filter(|token| token.is_stale());
            let is_use = stale.next().is_some_and(|it| has_left(it.of)) && stale.next().is_none();
            let is_inert = self.evidence.table.is_inert.get(call.0 as usize) == Some(&true);
            let rank = (!self.atlas.operation(call).is_read_only, tokens.len());
            (is_use && is_inert && network.is_loop(next)).then_some((rank, next))
        });
        uses.min_by_key(|(rank, _)| *rank).map(|(_, next)| next)
    }

    /// A read that shows a token with which `step` replaced another.
    fn read_of_replacement(&self, step: Move) -> Option<Move> {
        let (network, answers) = (&self.board.network, self.atlas.answers());
        let renaming = &answers[self.board.way(step).answer].renaming;
        let replaces = |drawn: &&Token| renaming.dropped.iter().any(|old| old.of == drawn.of);
        let new =
            renaming.drawn.iter().filter(replaces).find_map(|&drawn| renaming.apply(drawn))?;
        let shows =
            |read| answers[self.board.way(read).answer].shown.iter().any(|(it, _)| *it == new);
        network
            .moves(network.to(step))
            .find(|&it| self.is_read(it) && network.is_loop(it) && shows(it))
    }

    /// The calls that tell `node` from every other state, and whether they do so in full.
    pub fn ending(&mut self, node: Node) -> (&[Move], bool) {
        let (range, is_proof) = self.endings[node].clone().unwrap_or_else(|| {
            let (moves, is_proof) = self.identify(node);
            let start = self.ending_moves.len() as u32;
            self.ending_moves.extend(moves);
            self.endings[node].insert((start..self.ending_moves.len() as u32, is_proof)).clone()
        });
        (&self.ending_moves[range.start as usize..range.end as usize], is_proof)
    }

    fn identify(&mut self, start: Node) -> (Vec<Move>, bool) {
        let network = &self.board.network;
        let (mut node, mut doubt, mut moves) = (start, self.suspects(start), Vec::new());
        while self.doubts.size(doubt) > 0 && self.has_work() && moves.len() < self.max_length {
            let reads: Vec<Move> = network.moves(node).filter(|&s| self.is_read(s)).collect();
            let read = self.most_telling(doubt, reads.into_iter());
            let read = read.map(|(read, left)| (vec![read], left));
            let Some((path, left)) = read.or_else(|| self.detour(doubt, node)) else { break };
            (node, doubt) = (network.to(path[path.len() - 1]), left);
            moves.extend(path);
        }
        if self.doubts.size(doubt) == 0 {
            let faults = self.atlas.state_count() * self.atlas.edge_count();
            return (moves, self.evidence.is_exact && faults > MAX_RECHECKED);
        }
        if moves.is_empty() {
            let is_telling = |&step: &Move| {
                let call = self.board.call(self.atlas, step);
                network.is_loop(step)
                    && self.evidence.is_telling_read.get(call.0 as usize) == Some(&true)
            };
            moves.extend(network.moves(start).filter(is_telling));
        }
        (moves, false)
    }

    /// The shortest path that hides nothing and ends by ruling some state out.
    fn detour(&mut self, doubt: Doubt, start: Node) -> Option<(Vec<Move>, Doubt)> {
        let network = &self.board.network;
        let mut places = vec![(start, doubt, Vec::new())];
        let mut next = 0;
        while let Some((node, doubt, path)) = places.get(next).cloned() {
            next += 1;
            let longer = |step| path.iter().copied().chain([step]).collect::<Vec<_>>();
            if let Some((step, left)) = self.most_telling(doubt, network.moves(node)) {
                return Some((longer(step), left));
            }
            for step in network.moves(node) {
                if places.len() < MAX_DETOUR_PLACES
                    && let Some(left) = self.after(doubt, step)
                    && !places.iter().any(|place| (place.0, place.1) == (network.to(step), left))
                {
                    self.doubts.work += places.len();
                    places.push((network.to(step), left, longer(step)));
                }
            }
        }
        None
    }

    /// The move that hides nothing and rules out the most, if any rules out something.
    fn most_telling(
        &mut self,
        doubt: Doubt,
        moves: impl Iterator<Item = Move>,
    ) -> Option<(Move, Doubt)> {
        let (mut best, mut least) = (None, self.doubts.size(doubt));
        for step in moves {
            self.doubts.work += 1;
            let Some(left) = self.after(doubt, step) else { continue };
            if self.doubts.size(left) < least {
                (best, least) = (Some((step, left)), self.doubts.size(left));
            }
        }
        best
    }

    fn after(&mut self, doubt: Doubt, step: Move) -> Option<Doubt> {
        if doubt == Doubt::NONE || !self.has_work() {
            return (doubt == Doubt::NONE).then_some(doubt);
        }
        self.doubts.after(self.evidence.by_block(), doubt, self.expected(step))
    }

    fn expected(&self, step: Move) -> Expected {
        let way = self.board.way(step);
        Expected {
            call: self.atlas.answers()[way.answer].call,
            class: self.evidence.table.classes.of(way.answer),
            to: self.evidence.block(way.to),
        }
    }

    fn is_read(&self, step: Move) -> bool {
        let call = self.board.call(self.atlas, step);
        self.evidence.table.is_read.get(call.0 as usize) == Some(&true)
    }

    fn has_work(&self) -> bool {
        self.doubts.work < self.max_work
    }
}
