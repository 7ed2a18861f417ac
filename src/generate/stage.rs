//! Turns calls that are written by a state's token ranks into turns that use a scenario's names.

use super::polls;
use crate::coverage::{Atlas, Belief, CallId, Name, Turn, Watch};
use crate::trace::Dropped;

/// A call for a scenario to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Play {
    /// The member of the belief whose ranks the call uses.
    pub member: u32,
    pub call: CallId,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    Once,
    /// Repeated until background work is done.
    Poll,
    Drop(Dropped),
}

impl Play {
    pub fn once(member: usize, call: CallId) -> Play {
        Play { member: member as u32, call, manner: Manner::Once }
    }

    /// The call with names for its tokens. `None` if it takes one that no response has shown.
    pub fn named(self, atlas: &mut Atlas, belief: &Belief) -> Option<CallId> {
        let member = belief.member(self.member as usize);
        atlas.rename(self.call, |token| member.name_of(token).or(token.is_stale().then_some(token)))
    }
}

/// A scenario in progress.
#[derive(Clone)]
pub(super) struct Stage {
    pub belief: Belief,
    /// The number of the last name given to a token of each type.
    last_name: Vec<i32>,
}

impl Stage {
    pub fn new(atlas: &Atlas, belief: Belief) -> Stage {
        let mut last_name = vec![0; atlas.signature.tokens.len()];
        belief.names().iter().for_each(|name| last_name[usize::from(name.of.0)] = name.rank);
        Stage { belief, last_name }
    }

    /// The turns for `plays`, which name every new token that their responses are sure to show.
    /// `None` if a play cannot be written.
    pub fn turns(&mut self, atlas: &mut Atlas, plays: &[Play]) -> Option<Vec<Turn>> {
        let turn = |play: &Play| {
            let call = play.named(atlas, &self.belief)?;
            let until = match play.manner {
                Manner::Poll => polls::until(atlas, &self.belief, call)?,
                _ => Vec::new(),
            };
            Some(Turn {
                call,
                bind: Vec::new(),
                is_lost: matches!(play.manner, Manner::Drop(_)),
                until,
            })
        };
        let mut turns: Vec<Turn> = plays.iter().map(turn).collect::<Option<_>>()?;
        if !self.last_name.is_empty() {
            let shown = self.belief.shown(atlas, &turns);
            for (turn, shown) in turns.iter_mut().zip(shown) {
                for place in shown.into_iter().filter(|place| place.is_new) {
                    let last = &mut self.last_name[usize::from(place.of.0)];
                    *last += 1;
                    turn.bind.push((Name { of: place.of, rank: *last }, place.pointer));
                }
            }
        }
        Some(turns)
    }

    /// The stage after `plays`, if they are allowed in every state that the system may be in.
    pub fn after(
        &self,
        atlas: &mut Atlas,
        plays: &[Play],
        watch: &mut impl Watch,
    ) -> Option<Stage> {
        let mut next = self.clone();
        let turns = next.turns(atlas, plays)?;
        next.belief = self.belief.after(atlas, &turns, watch);
        (!next.belief.was_refused).then_some(next)
    }

    /// One play for each distinct call that some member's domains offer, and that can be written.
    pub fn plays(&self, atlas: &mut Atlas) -> Vec<Play> {
        let mut seen = foldhash::HashSet::default();
        let mut plays = Vec::new();
        for (index, member) in self.belief.members().enumerate() {
            for call in atlas.offered(member.spot) {
                let play = Play::once(index, call);
                let named = play.named(atlas, &self.belief);
                plays.extend(named.filter(|&named| seen.insert(named)).map(|_| play));
            }
        }
        plays
    }
}
