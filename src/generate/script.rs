//! Writes planned calls out as a scenario: requests, expectations and token labels.

use super::stage::{Manner, Play, Stage};
use crate::coverage::{AnswerId, Atlas, Belief, Name, Taken, Turn};
use crate::pattern::Pattern;
use crate::trace::{Entry, Expectation, Step};
use crate::value::{Json, Token};

/// What a scenario sends where a call wants a stale token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stale {
    /// The last value that left the state, if there is one.
    #[default]
    Departed,
    /// The declared literal.
    NeverIssued,
}

/// A scenario that is being written.
pub(super) struct Script {
    pub stage: Stage,
    pub entries: Vec<Entry>,
    stale: Stale,
    /// For each token type, a name whose value is sure not to be in the state.
    departed: Vec<Option<Name>>,
}

impl Script {
    pub fn new(atlas: &mut Atlas, stale: Stale) -> Script {
        let belief = Belief::initial(atlas);
        Script::on(Stage::new(atlas, belief), atlas, stale)
    }

    /// A script that begins part of the way in.
    pub fn on(stage: Stage, atlas: &Atlas, stale: Stale) -> Script {
        Script {
            stage,
            entries: Vec::new(),
            stale,
            departed: vec![None; atlas.signature.tokens.len()],
        }
    }

    /// Adds a step, or a group of them. `None` if a call cannot be written, or is not allowed in
    /// every state that the system may be in.
    pub fn add(&mut self, atlas: &mut Atlas, plays: &[Play]) -> Option<()> {
        let turns = self.stage.turns(atlas, plays)?;
        let is_alone = turns.len() == 1 && !turns[0].is_lost;
        if !is_alone {
            self.forget_reusable(atlas, |_| true);
        }
        let mut steps: Vec<Step> =
            plays.iter().zip(&turns).map(|(play, turn)| self.step(atlas, play, turn)).collect();
        let mut listed = foldhash::HashSet::default();
        let (mut drawn, mut drawn_unseen) = (Vec::new(), Vec::new());
        let after =
            self.stage.belief.after(atlas, &turns, &mut |Taken { atlas, turn, member, way }| {
                let answer = &atlas.answers()[way.answer];
                let is_seen = turn.is_some() && is_alone;
                if is_seen { &mut drawn } else { &mut drawn_unseen }.extend(&answer.renaming.drawn);
                if let Some(turn) = turn {
                    let expected = {
                        // A runner may check a response before the rest of its group has been bound.
                        let others = turns.iter().enumerate().filter(|(index, _)| *index != turn);
                        let is_pending = |name: &Name| {
                            others.clone().any(|(_, it)| it.bind.iter().any(|(it, _)| it == name))
                        };
                        expectation(atlas, way.answer, |token| {
                            member.name_of(token).filter(|it| !is_pending(it))
                        })
                    };
                    if listed.insert((turn, answer.outcome, expected.response.clone())) {
                        steps[turn].expect.push(expected);
                    }
                }
                Some(way.to)
            });
        if after.was_refused {
            return None;
        }

        self.forget_reusable(atlas, |name| drawn.iter().any(|token: &Token| token.of == name.of));
        let kept = after.names();
        let bound = turns.iter().flat_map(|turn| &turn.bind).map(|&(name, _)| name);
        for name in
            self.stage.belief.names().into_iter().chain(bound).filter(|it| !kept.contains(it))
        {
            self.departed[usize::from(name.of.0)] = Some(name);
        }
        self.forget_reusable(atlas, |name| drawn_unseen.iter().any(|token| token.of == name.of));
        self.stage.belief = after;
        self.entries.push(if turns.len() == 1 {
            Entry::Step(steps.swap_remove(0))
        } else {
            Entry::Group(steps)
        });
        Some(())
    }

    /// A reusable value that has left the state may come back with the next token drawn.
    fn forget_reusable(&mut self, atlas: &Atlas, may_return: impl Fn(Name) -> bool) {
        for departed in &mut self.departed {
            departed.take_if(|&mut name| {
                atlas.signature.token(name.of).is_reusable && may_return(name)
            });
        }
    }

    fn step(&self, atlas: &Atlas, play: &Play, turn: &Turn) -> Step {
        let signature = atlas.signature;
        let request = atlas.write_request(turn.call, |name| {
            let departed =
                self.departed[usize::from(name.of.0)].filter(|_| self.stale == Stale::Departed);
            let name = if name.is_stale() { departed } else { Some(name) }.ok_or(name.of);
            name.map_or_else(
                |of| signature.token(of).never_issued.clone(),
                |it| signature.token_to_json(it),
            )
        });
        let label = |name| signature.token_to_json(name).to_key();
        Step {
            operation: atlas.operation(turn.call).name.clone(),
            request,
            bind: turn.bind.iter().map(|(name, pointer)| (label(*name), pointer.clone())).collect(),
            drop: if let Manner::Drop(half) = play.manner { Some(half) } else { None },
            poll_until: turn.until.iter().map(|until| until.to_json(&mut |_| Json::Null)).collect(),
            ..Step::default()
        }
    }
}

/// An answer as `expect` lists it. A token with no name may be any value.
fn expectation(
    atlas: &Atlas,
    answer: AnswerId,
    name_of: impl Fn(Token) -> Option<Name>,
) -> Expectation {
    let answer = &atlas.answers()[answer];
    let response = answer.response.to_json(&mut |token| match name_of(token) {
        Some(name) => atlas.signature.token_to_json(name),
        None => Pattern::Any.to_json(&mut |_| Json::Null),
    });
    Expectation { outcome: atlas.outcomes()[answer.outcome].1.clone(), response }
}
