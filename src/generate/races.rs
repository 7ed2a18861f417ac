//! Finds the groups of calls that are worth making at once: one for each way they can interfere.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::board::Board;
use super::finale::look_alike;
use super::network::Node;
use super::stage::{Manner, Play, Stage};
use crate::coverage::{Atlas, OutcomeId, Taken, Way, unwatched};
use crate::model::OperationId;

/// How many groups of each width are tried. Each costs a few microseconds.
const MAX_TRIED: usize = 300_000;
/// How many calls with the same outcomes are tried at one node.
const MAX_ALIKE: usize = 12;

/// Where the system may be in more states than this, little could be learned from a race.
const MAX_MEMBERS: usize = 1000;

/// Calls to make at once, at a node.
pub(super) struct Race {
    pub node: Node,
    pub entrants: Vec<Entrant>,
    /// Whether some response, or the final state, depends on the order.
    pub order_matters: bool,
}

/// A call, and what it does on its own.
#[derive(Clone)]
pub(super) struct Entrant {
    pub play: Play,
    pub writes: bool,
    pub outcomes: BTreeSet<OutcomeId>,
    ways: Vec<Way>,
}

/// One call's part in a race. Two races whose calls have the same parts are the same case.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Part {
    operation: OperationId,
    outcomes: BTreeSet<OutcomeId>,
    /// Told apart in pairs only: its outcomes alone, whether the other call changes its response,
    /// whether that is the same call, and whether the final state depends on the order.
    detail: Option<(BTreeSet<OutcomeId>, bool, bool, bool)>,
}

/// The races of two to `width` calls: those whose order matters first, then the narrowest.
pub(super) fn find(board: &Board, atlas: &mut Atlas, width: usize, max_depth: usize) -> Vec<Race> {
    let mut search = Search { cases: HashSet::default(), races: Vec::new(), tried: 0 };
    for node in novel_first(board, atlas, max_depth) {
        if search.tried >= MAX_TRIED {
            break;
        }
        let (stage, entrants) = entrants(board, atlas, node);
        for (index, first) in entrants.iter().enumerate() {
            for second in entrants[index..].iter().filter(|second| first.writes || second.writes) {
                search.consider(atlas, node, &stage, vec![first.clone(), second.clone()]);
            }
        }
    }
    let mut narrower = 0..search.races.len();
    for _ in 2..width {
        search.tried = 0;
        for index in narrower.clone() {
            let Race { node, ref entrants, order_matters } = search.races[index];
            if !order_matters || search.tried >= MAX_TRIED >> entrants.len() {
                continue;
            }
            let group = entrants.clone();
            let (stage, others) = self::entrants(board, atlas, node);
            for other in others {
                let clashes = |old: &Entrant| {
                    compare(atlas, &stage, &[old.clone(), other.clone()])
                        .is_some_and(|(_, matters)| matters)
                };
                if group.iter().any(clashes) {
                    search.consider(atlas, node, &stage, [&group[..], &[other]].concat());
                }
            }
        }
        narrower = narrower.end..search.races.len();
    }
    search.races.sort_by_key(|race| !race.order_matters);
    search.races
}

struct Search {
    cases: HashSet<Vec<Part>>,
    races: Vec<Race>,
    tried: usize,
}

impl Search {
    fn consider(&mut self, atlas: &mut Atlas, node: Node, stage: &Stage, entrants: Vec<Entrant>) {
        self.tried += stage.belief.members().len();
        let Some((case, order_matters)) = compare(atlas, stage, &entrants) else { return };
        // Two increments commute, and still lose an update when a system gets them wrong.
        let keys: Vec<_> =
            entrants.iter().map(|entrant| atlas.partition(entrant.play.call)).collect();
        let share_data = keys.iter().any(Option::is_none) || keys.iter().all(|key| *key == keys[0]);
        let may_clash = share_data && entrants.iter().all(|entrant| entrant.writes);
        if (order_matters || may_clash) && self.cases.insert(case) {
            self.races.push(Race { node, entrants, order_matters });
        }
    }
}

/// The case that a group makes, and whether its order matters. `None` if some order is not
/// allowed, or leaves the graph.
fn compare(atlas: &mut Atlas, stage: &Stage, entrants: &[Entrant]) -> Option<(Vec<Part>, bool)> {
    let turns =
        stage.clone().turns(atlas, &entrants.iter().map(|it| it.play).collect::<Vec<_>>())?;
    let mut ways = vec![Vec::new(); entrants.len()];
    let any_order = stage.belief.after(atlas, &turns, &mut |Taken { turn, way, .. }| {
        turn.into_iter().for_each(|turn| ways[turn].push(way));
        Some(way.to)
    });
    if any_order.was_refused || ways.iter().flatten().any(|way| !atlas.is_inside(way.to)) {
        return None;
    }
    let one_order = turns
        .chunks(1)
        .fold(stage.belief.clone(), |at, turn| at.after(atlas, turn, &mut unwatched));
    let ends_differ = any_order.members().len() > one_order.members().len();
    let mut order_matters = ends_differ;
    let parts = entrants.iter().zip(&ways).map(|(entrant, ways)| {
        let outcomes = outcomes(atlas, ways);
        let is_affected = outcomes != entrant.outcomes || !look_alike(atlas, &entrant.ways, ways);
        order_matters |= is_affected;
        let is_twin = turns[0].call == turns[1].call;
        let detail = (turns.len() == 2)
            .then(|| (entrant.outcomes.clone(), is_affected, is_twin, ends_differ));
        Part { operation: atlas.call(entrant.play.call).operation, outcomes, detail }
    });
    let mut parts: Vec<Part> = parts.collect();
    parts.sort();
    Some((parts, order_matters))
}

fn outcomes(atlas: &Atlas, ways: &[Way]) -> BTreeSet<OutcomeId> {
    ways.iter().map(|way| atlas.answers()[way.answer].outcome).collect()
}

/// The calls to try at a node.
pub(super) fn entrants(board: &Board, atlas: &mut Atlas, node: Node) -> (Stage, Vec<Entrant>) {
    let mut alike = HashMap::default();
    let entrants = board.network.moves(node).filter_map(|step| {
        let (play, ways) = (board.play(atlas, step), board.ways(step).into_vec());
        let outcomes = outcomes(atlas, &ways);
        let writes = board.writes(step);
        let count = alike.entry((outcomes.clone(), writes)).or_insert(0);
        *count += 1;
        (play.manner == Manner::Once && *count <= MAX_ALIKE).then_some(Entrant {
            play,
            writes,
            outcomes,
            ways,
        })
    });
    let entrants = entrants.collect();
    (board.stage(atlas, node), entrants)
}

/// The nodes within `max_depth`, nearest first; but before all, the first to offer each set of outcomes.
pub(super) fn novel_first(board: &Board, atlas: &Atlas, max_depth: usize) -> Vec<Node> {
    let network = &board.network;
    let mut seen = HashSet::default();
    let near = network.nodes().iter().take_while(|&&node| network.depth(node) <= max_depth);
    let near = near.filter(|&&node| board.spots(node).len() <= MAX_MEMBERS);
    let (mut novel, others): (Vec<Node>, Vec<Node>) = near.partition(|&&node| {
        let ways = network.moves(node).flat_map(|step| board.ways(step));
        let mut outcomes: Vec<_> = ways.map(|way| atlas.answers()[way.answer].outcome).collect();
        outcomes.sort_unstable();
        outcomes.dedup();
        seen.insert(outcomes)
    });
    novel.extend(others);
    novel
}
