//! Scenarios in which a request or a response is lost, and the client retries or looks.

use foldhash::HashSet;

use super::Route;
use super::board::Board;
use super::finale::Finale;
use super::network::Node;
use super::races::{self, Entrant};
use super::stage::{Manner, Play};
use crate::coverage::{Atlas, Taken};
use crate::trace::Dropped;

/// How many calls are looked at, in search of ones that behave in a new way when retried.
const MAX_TRIED: usize = 300_000;

/// For each outcome, and each outcome that a retry may then have: both halves dropped, each with
/// and without the retry. Then each pair whose order matters, with a writer's response dropped.
pub(super) fn routes(board: &Board, atlas: &mut Atlas, max_depth: usize) -> Vec<Route> {
    let mut routes = Vec::new();
    let mut cases = HashSet::default();
    let mut tried = 0;
    for node in races::novel_first(board, atlas, max_depth) {
        let (stage, entrants) = races::entrants(board, atlas, node);
        for Entrant { play, writes, outcomes, .. } in entrants {
            tried += stage.belief.members().len();
            let Some(turn) = stage.clone().turns(atlas, &[play]) else { continue };
            let mut retried = std::collections::BTreeSet::new();
            let once = stage.belief.after(atlas, &turn, &mut crate::coverage::unwatched);
            once.after(atlas, &turn, &mut |Taken { atlas, turn, way, .. }| {
                retried.extend(turn.map(|_| atlas.answers()[way.answer].outcome));
                Some(way.to)
            });
            if !cases.insert((outcomes, writes, retried)) {
                continue;
            }
            let all = [
                (Dropped::Response, true),
                (Dropped::Response, false),
                (Dropped::Request, true),
                (Dropped::Request, false),
            ];
            for &(half, retries) in &all[..if writes { all.len() } else { 1 }] {
                routes.extend(route(board, atlas, node, &[play], (0, half), retries));
            }
        }
        if tried >= MAX_TRIED {
            break;
        }
    }
    for race in races::find(board, atlas, 2, max_depth).iter().filter(|race| race.order_matters) {
        let plays: Vec<Play> = race.entrants.iter().map(|entrant| entrant.play).collect();
        let distinct = if plays[0] == plays[1] { 1 } else { 2 };
        for lost in (0..distinct).filter(|&index| race.entrants[index].writes) {
            routes.extend(route(board, atlas, race.node, &plays, (lost, Dropped::Response), true));
        }
    }
    routes
}

fn route(
    board: &Board,
    atlas: &mut Atlas,
    node: Node,
    plays: &[Play],
    (lost, half): (usize, Dropped),
    retries: bool,
) -> Option<Route> {
    let mut dropped = plays.to_vec();
    dropped[lost].manner = Manner::Drop(half);
    let mut finale = Finale::new(board, atlas, node);
    finale.add(atlas, &dropped)?;
    if retries {
        let before = board.stage(atlas, node);
        finale.retry(atlas, &before, plays[lost])?;
    }
    Some(finale.finish(board, atlas))
}
