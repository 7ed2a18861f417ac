//! Short scenarios that send each kind of stale token: one never issued, and one that has just
//! left the state. The graph has one stale token for both, so a tour might send only either.

use foldhash::HashSet;

use super::Route;
use super::board::Board;
use super::network::Move;
use super::planner::Walk;
use super::script::Stale;
use crate::coverage::{Atlas, OutcomeId};
use crate::value::TokenType;

pub(super) fn routes(board: &Board, atlas: &Atlas, max_length: usize) -> Vec<Route> {
    if atlas.signature.tokens.is_empty() {
        return Vec::new();
    }
    let network = &board.network;
    let outcome = |step| atlas.answers()[board.way(step).answer].outcome;
    let stale_types = |step| {
        let tokens = atlas.tokens(board.play(atlas, step).call).iter();
        tokens.filter(|token| token.is_stale()).map(|token| token.of)
    };
    let route = |steps: &[Move], stale, remark| {
        let moves = [&network.path_to(network.from(steps[0])), steps].concat();
        Route { stale, remark, ..Walk { focus: moves.len() - steps.len(), moves }.into() }
    };
    let mut cases: HashSet<(Option<OutcomeId>, OutcomeId, TokenType)> = HashSet::default();
    let mut routes = Vec::new();
    for step in network.moves_within(max_length) {
        if stale_types(step).filter(|&of| cases.insert((None, outcome(step), of))).count() > 0 {
            routes.push(route(&[step], Stale::NeverIssued, ", with a token never issued"));
        }
        let ways = board.ways(step);
        let drops = |of| {
            ways.iter().all(|way| {
                atlas.answers()[way.answer].renaming.dropped.iter().any(|it| it.of == of)
            })
        };
        let may_drop = !atlas.answers()[ways[0].answer].renaming.dropped.is_empty();
        if !may_drop || network.depth(network.from(step)) + 2 > max_length {
            continue;
        }
        for next in network.moves(network.to(step)) {
            let is_new = |&of: &TokenType| {
                drops(of) && cases.insert((Some(outcome(step)), outcome(next), of))
            };
            if stale_types(next).filter(is_new).count() > 0 {
                routes.push(route(&[step, next], Stale::Departed, ", with the token that is gone"));
            }
        }
    }
    routes
}
