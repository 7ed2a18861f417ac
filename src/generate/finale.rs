//! The end of a race or fault scenario: the calls in question, then calls that show what happened.

use super::Route;
use super::board::Board;
use super::network::Node;
use super::planner::Walk;
use super::stage::{Play, Stage};
use crate::coverage::{Atlas, Member, Way, unwatched};

/// How many of the states that a race may have passed through are told apart.
const MAX_COMPARED: usize = 48;

pub(super) struct Finale {
    node: Node,
    stage: Stage,
    entries: Vec<Vec<Play>>,
    /// The states that a system might wrongly be left in: before the calls, or after only one.
    passed: Vec<Member>,
}

impl Finale {
    pub fn new(board: &Board, atlas: &mut Atlas, node: Node) -> Finale {
        Finale { node, stage: board.stage(atlas, node), entries: Vec::new(), passed: Vec::new() }
    }

    /// Adds a step or group, if it is allowed in every state that the system may be in.
    pub fn add(&mut self, atlas: &mut Atlas, plays: &[Play]) -> Option<()> {
        let after = self.stage.after(atlas, plays, &mut unwatched)?;
        self.passed.extend(self.stage.belief.members().cloned());
        for play in plays.iter().filter(|_| plays.len() > 1) {
            let alone = self.stage.after(atlas, &[*play], &mut unwatched)?;
            self.passed.extend(alone.belief.members().cloned());
        }
        self.stage = after;
        self.entries.push(plays.to_vec());
        Some(())
    }

    /// Makes the call of `play`, which was written for `earlier`, once more.
    pub fn retry(&mut self, atlas: &mut Atlas, earlier: &Stage, play: Play) -> Option<()> {
        let named = play.named(atlas, &earlier.belief);
        let plays = self.stage.plays(atlas).into_iter();
        let again = { plays }.find(|play| play.named(atlas, &self.stage.belief) == named)?;
        self.add(atlas, &[again])
    }

    /// Adds reads while they tell more states apart, then if need be one call that changes the state.
    pub fn finish(mut self, board: &Board, atlas: &mut Atlas) -> Route {
        let mut members: Vec<Member> = self.stage.belief.members().cloned().collect();
        let possible = members.len();
        members.append(&mut self.passed);
        members.truncate(MAX_COMPARED);
        let pairs = (0..possible.min(MAX_COMPARED))
            .flat_map(|a| (a + 1..members.len()).map(move |b| (a, b)));
        let mut alike: Vec<_> =
            pairs.filter(|&(a, b)| members[a].spot != members[b].spot).collect();
        while !alike.is_empty() {
            let mut best = None;
            for play in self.stage.plays(atlas) {
                let Some(call) = play.named(atlas, &self.stage.belief) else { continue };
                let ways: Vec<_> =
                    members.iter().map(|member| atlas.ways_of(member, call)).collect();
                let left = alike.iter().filter(|&&(a, b)| look_alike(atlas, &ways[a], &ways[b]));
                let left: Vec<_> = left.copied().collect();
                let stays = |(member, ways): (&Member, &[Way])| {
                    ways.iter().all(|way| way.to == member.spot)
                };
                let writes = !members.iter().zip(ways.iter().map(|ways| &ways[..])).all(stays);
                let is_allowed = ways.iter().take(possible).all(|ways| !ways.is_empty());
                let rank = (writes, left.len());
                if is_allowed
                    && left.len() < alike.len()
                    && best.as_ref().is_none_or(|(least, _, _)| rank < *least)
                {
                    best = Some((rank, play, left));
                }
            }
            let Some(((writes, _), play, left)) = best else { break };
            if self.add(atlas, &[play]).is_none() || writes {
                break;
            }
            alike = left;
        }
        let moves = board.network.path_to(self.node);
        Route { finale: self.entries, ..Walk { focus: moves.len(), moves }.into() }
    }
}

/// Whether either set of branches can answer all that the other can.
pub(super) fn look_alike(atlas: &Atlas, one: &[Way], other: &[Way]) -> bool {
    let response = |way: &Way| &atlas.answers()[way.answer].response;
    let within = |some: &[Way], all: &[Way]| {
        some.iter().all(|a| {
            all.iter().any(|b| a.answer == b.answer || !response(a).is_disjoint(response(b)))
        })
    };
    within(one, other) && within(other, one)
}
