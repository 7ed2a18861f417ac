//! The graph as a tester sees it: a node is all that the calls so far say about the state.
//!
//! Where each call has one result and there are no tokens, that is the state graph itself.
//! Otherwise it is the subset construction, with a move only for calls allowed in every member.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::network::{Move, Network, Node};
use super::planner::Budget;
use super::polls;
use super::stage::{Manner, Play, Stage};
use crate::coverage::{AnswerId, Atlas, Belief, CallId, Member, Spot, Taken, Way};
use crate::limits::{Limits, Stop};

/// Steps that building any board may take, and how many more for each transition of the graph.
/// There can be exponentially many beliefs, and the deepest are then left out.
const BASE_WORK: usize = 3_000_000;
const WORK_PER_EDGE: usize = 4;
/// A budget of calls that cannot cover the graph is spent on this many of the nearest moves, or on
/// twice as many as it has calls. Beliefs cost too much to build for moves that will not be made.
const NEAREST_MOVES: u64 = 1_000_000;
const NODES_PER_LOOK: usize = 256;

pub(super) struct Board {
    pub network: Network,
    /// Why some nodes were left without their moves, if any were.
    pub cut: Option<Cut>,
    meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    /// The budget of calls could not have reached them.
    OverBudget,
    TooManyBranches,
}

enum Meaning {
    /// A node is a state, and a move is a transition with this answer.
    States(Vec<AnswerId>),
    Beliefs {
        beliefs: Vec<Belief>,
        moves: Vec<Link>,
    },
}

/// What a move between beliefs stands for.
struct Link {
    play: Play,
    ways: SmallVec<Way, 1>,
    writes: bool,
}

impl Board {
    pub fn new(atlas: &mut Atlas, budget: Budget, limits: &Limits) -> Result<Board, Stop> {
        if !atlas.is_plain() {
            return Board::of_beliefs(atlas, budget, limits);
        }
        let edges =
            || atlas.states().flat_map(|from| atlas.edges(from).map(move |way| (from, way)));
        let moves = edges().map(|(from, way)| (Node(from.0), Node(way.to.0)));
        let meaning = Meaning::States(edges().map(|(_, way)| way.answer).collect());
        let network = Network::new(atlas.state_count(), moves);
        Ok(Board { network, cut: None, meaning })
    }

    fn of_beliefs(atlas: &mut Atlas, budget: Budget, limits: &Limits) -> Result<Board, Stop> {
        let max_moves = match budget.calls < atlas.edge_count() as u64 {
            true => NEAREST_MOVES.max(2 * budget.calls),
            false => u64::MAX,
        };
        let max_work = BASE_WORK + WORK_PER_EDGE * atlas.edge_count();
        let (mut work, mut cut) = (0, None);
        // Each belief with its depth; `None` if a call left the graph, so that a scenario ends there.
        let mut nodes = vec![(Belief::initial(atlas), Some(0))];
        let mut ids = HashMap::from_iter([((nodes[0].0.clone(), true), Node(0))]);
        let (mut links, mut moves) = (Vec::new(), Vec::new());
        for from in 0.. {
            let Some((belief, depth)) = nodes.get(from) else { break };
            let Some(depth) = depth.filter(|&depth| depth < budget.length) else { continue };
            let stage = Stage::new(atlas, belief.clone());
            let mut plays = stage.plays(atlas);
            if !plays.is_empty() && polls::must_settle(atlas, &stage.belief) {
                plays.extend(
                    plays.clone().iter().map(|&play| Play { manner: Manner::Poll, ..play }),
                );
            }
            for play in plays {
                cut = (work >= max_work).then_some(Cut::TooManyBranches);
                cut = cut.or((moves.len() as u64 >= max_moves).then_some(Cut::OverBudget));
                if cut.is_some() {
                    break;
                }
                let (mut ways, mut writes) = (SmallVec::<Way, 1>::new(), false);
                let after =
                    stage.after(atlas, &[play], &mut |Taken { turn, member, way, .. }| {
                        writes |= turn.is_some() && way.to != member.spot;
                        work += 1;
                        ways.extend(turn.map(|_| way));
                        Some(way.to)
                    });
                let is_useful = ways.iter().any(|way| way.edge().is_some());
                let Some(Stage { mut belief, .. }) = after.filter(|_| is_useful) else { continue };
                belief.renumber();
                ways.sort_unstable();
                ways.dedup();
                let goes_on = ways.iter().all(|way| atlas.is_inside(way.to));
                let to = *ids.entry((belief, goes_on)).or_insert_with_key(|(belief, _)| {
                    nodes.push((belief.clone(), goes_on.then_some(depth + 1)));
                    Node(nodes.len() as u32 - 1)
                });
                links.push((Node(from as u32), to));
                moves.push(Link { play, ways, writes });
            }
            let stop =
                if from % NODES_PER_LOOK == 0 { limits.exceeded() } else { limits.expired() };
            stop.map_or(Ok(()), Err)?;
            if cut.is_some() {
                break;
            }
        }
        let network = Network::new(nodes.len(), links);
        let beliefs = nodes.into_iter().map(|(belief, _)| belief).collect();
        Ok(Board { network, cut, meaning: Meaning::Beliefs { beliefs, moves } })
    }

    /// The branches that a move may take.
    pub fn ways(&self, step: Move) -> SmallVec<Way, 1> {
        match &self.meaning {
            Meaning::States(_) => SmallVec::from([self.way(step)]),
            Meaning::Beliefs { moves, .. } => moves[step].ways.clone(),
        }
    }

    /// The first of a move's branches.
    pub fn way(&self, step: Move) -> Way {
        match &self.meaning {
            Meaning::States(answers) => {
                Way::new(answers[step], Spot(self.network.to(step).0), Some(step.0))
            }
            Meaning::Beliefs { moves, .. } => moves[step].ways[0],
        }
    }

    pub fn call(&self, atlas: &Atlas, step: Move) -> CallId {
        atlas.answers()[self.way(step).answer].call
    }

    pub fn play(&self, atlas: &Atlas, step: Move) -> Play {
        match &self.meaning {
            Meaning::States(_) => Play::once(0, self.call(atlas, step)),
            Meaning::Beliefs { moves, .. } => moves[step].play,
        }
    }

    /// Whether a move may change the state.
    pub fn writes(&self, step: Move) -> bool {
        match &self.meaning {
            Meaning::States(_) => !self.network.is_loop(step),
            Meaning::Beliefs { moves, .. } => moves[step].writes,
        }
    }

    /// The states that the system may be in at a node.
    pub fn spots(&self, node: Node) -> SmallVec<Spot, 1> {
        match &self.meaning {
            Meaning::States(_) => SmallVec::from([Spot(node.0)]),
            Meaning::Beliefs { beliefs, .. } => beliefs[node].members().map(|it| it.spot).collect(),
        }
    }

    pub fn stage(&self, atlas: &mut Atlas, node: Node) -> Stage {
        let belief = match &self.meaning {
            Meaning::States(_) => Belief::of(atlas, Member::at(Spot(node.0))),
            Meaning::Beliefs { beliefs, .. } => beliefs[node].clone(),
        };
        Stage::new(atlas, belief)
    }

    /// For each transition, the nearest of the moves that are likeliest to take it; and one of each
    /// kind of poll. Nearest first.
    pub fn covering_moves(&self, atlas: &Atlas, max_length: usize) -> Vec<Move> {
        let within = self.network.moves_within(max_length);
        let Meaning::Beliefs { moves, .. } = &self.meaning else { return within.collect() };
        let mut best: Vec<Option<(usize, Move)>> = vec![None; atlas.edge_count()];
        let mut is_chosen = vec![false; moves.len()];
        let mut polls = foldhash::HashSet::default();
        for step in within {
            let Link { play, ways, .. } = &moves[step];
            if play.manner == Manner::Poll {
                let answers =
                    ways.iter().map(|way| way.answer).collect::<std::collections::BTreeSet<_>>();
                is_chosen[step] = polls.insert(answers);
                continue;
            }
            let to = self.network.to(step);
            let arrived = if self.network.arrival(to) == Some(step) {
                self.spots(to)
            } else {
                SmallVec::new()
            };
            let inside = arrived.iter().filter(|&&spot| atlas.is_inside(spot));
            let onward = inside.flat_map(|&spot| atlas.edges(spot));
            let actions = onward.filter(|way| atlas.is_action(atlas.answers()[way.answer].call));
            let chances = ways.iter().map(|&way| (way, ways.len()));
            for (way, odds) in chances.chain(actions.map(|way| (way, arrived.len()))) {
                let Some(edge) = way.edge() else { continue };
                if best[edge as usize].is_none_or(|(least, _)| odds < least) {
                    best[edge as usize] = Some((odds, step));
                }
            }
        }
        best.into_iter().flatten().for_each(|(_, step)| is_chosen[step] = true);
        self.network.moves_within(max_length).filter(|&step| is_chosen[step]).collect()
    }
}
