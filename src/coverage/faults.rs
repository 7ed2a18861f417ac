//! The fault score: which faults, planted in the graph, would a suite catch?
//!
//! Each fault is simulated beside the scenario from the moment that its transition is taken,
//! until the faulty system answers wrongly, or is back in a right state.

use foldhash::HashMap;
use serde::Serialize;

use super::Count;
use super::atlas::{AnswerId, Atlas, Spot, Way};
use super::belief::{Belief, Member, Name, Taken, Turn};
use crate::value::{Json, Text};

/// With more wrong targets than this in all, each transition gets a sample of them.
const MAX_WRONG_TARGETS: usize = 2_000_000;
/// A fault that has not shown after this many calls counts as missed.
const HORIZON: u32 = 256;
/// Where the system may be in more states than this, only wrong responses are scored.
const MAX_MEMBERS: usize = 256;
const EXAMPLES_PER_KIND: usize = 2;

/// A way for one transition to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// It answers rightly, and leads to some other state.
    WrongTarget,
    /// It answers rightly, and changes nothing.
    LostWrite,
    /// It answers wrongly.
    WrongResponse,
}

/// How many planted faults are caught.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Caught {
    /// Those that are caught whichever branches the system takes.
    pub caught: u64,
    /// How many more are caught on some branches.
    pub possible: u64,
    /// Those planted.
    pub total: u64,
}

impl From<Caught> for Count {
    fn from(Caught { caught, possible, total }: Caught) -> Count {
        Count { covered: caught, possible, total }
    }
}

/// What share of planted faults some scenarios would catch.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FaultScore {
    /// Faults of every kind.
    #[serde(flatten)]
    pub all: Caught,
    /// Each [`FaultKind::WrongTarget`].
    pub wrong_target: Caught,
    /// Each [`FaultKind::LostWrite`].
    pub lost_write: Caught,
    /// Each [`FaultKind::WrongResponse`].
    pub wrong_response: Caught,
    /// Whether each transition was given only some of its wrong targets.
    pub sampled: bool,
    /// A few of the faults that are never caught.
    pub survivors: Vec<Survivor>,
}

/// A planted fault that is never caught.
#[derive(Clone, Debug, Serialize)]
pub struct Survivor {
    /// What goes wrong.
    pub kind: FaultKind,
    /// The call and its outcome.
    pub transition: String,
    /// The state that it is made in.
    pub from: Json,
    /// The state that it should lead to.
    pub to: Json,
    /// The state that it leads to instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong: Option<Json>,
    /// Whether the scenarios may take the transition at all.
    pub is_taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Missed,
    Possible,
    Caught,
}

/// The slots of a transition's faults; its wrong targets follow.
const WRONG_RESPONSE: usize = 0;
const LOST_WRITE: usize = 1;
const FIRST_TARGET: usize = 2;

pub(super) struct Faults {
    states: u64,
    /// Slots for each transition.
    slots: usize,
    fates: Vec<Fate>,
    broods: Vec<Brood>,
    overlaps: HashMap<(AnswerId, AnswerId), bool>,
}

/// The faults of one transition, since one time that it was taken.
struct Brood {
    edge: u32,
    age: u32,
    /// What the best that can happen to a fault is: it is only sure if the transition was.
    best: Fate,
    right: Belief,
    /// Each fault's index, its wrong target, and the states that it may have led to by now.
    mutants: Vec<(usize, Spot, Belief)>,
}

impl Faults {
    pub fn new(atlas: &Atlas) -> Faults {
        let sample = (MAX_WRONG_TARGETS / atlas.edge_count().max(1)).max(1);
        let slots = FIRST_TARGET + sample.min(atlas.state_count().saturating_sub(1));
        let fates = vec![Fate::Missed; slots * atlas.edge_count()];
        Faults {
            states: atlas.state_count() as u64,
            slots,
            fates,
            broods: Vec::new(),
            overlaps: HashMap::default(),
        }
    }

    pub fn merge(&mut self, other: &Faults) {
        self.fates
            .iter_mut()
            .zip(&other.fates)
            .for_each(|(mine, theirs)| *mine = *theirs.max(mine));
    }

    pub fn begin_scenario(&mut self) {
        self.broods.clear();
    }

    /// Where the fault in `slot` sends a transition; `None` if it has no such fault.
    fn wrong_target(&self, atlas: &Atlas, from: Spot, way: Way, slot: usize) -> Option<Spot> {
        if slot < FIRST_TARGET {
            return (slot == LOST_WRITE && writes(atlas, from, way)).then_some(from);
        }
        // Evenly spaced among the other states, from a place that differs for each transition.
        let (others, sample) = (self.states - 1, (self.slots - FIRST_TARGET) as u64);
        let start = fastrand::Rng::with_seed(way.edge()?.into()).u64(..others);
        let other = ((start + (slot - FIRST_TARGET) as u64 * others / sample) % others) as u32;
        Some(Spot(other + u32::from(other >= way.to.0)))
    }

    /// Plays `turns`, which a right system would meet in `before`.
    pub fn play(&mut self, atlas: &mut Atlas, before: &Belief, turns: &[Turn], is_sure: bool) {
        let mut broods = std::mem::take(&mut self.broods);
        broods.retain_mut(|brood| self.advance(atlas, brood, turns));
        self.broods = broods;
        if let [Turn { is_lost: false, .. }] = turns {
            let mut taken = Vec::new();
            before.after(atlas, turns, &mut |Taken { turn, member, way, .. }| {
                taken.extend(turn.map(|_| (member.clone(), way)));
                Some(way.to)
            });
            let is_sure = is_sure && taken.iter().all(|(_, way)| *way == taken[0].1);
            for (member, way) in taken {
                let best = if is_sure { Fate::Caught } else { Fate::Possible };
                self.plant(atlas, (before, turns), member, way, best);
            }
        }
    }

    fn plant(
        &mut self,
        atlas: &mut Atlas,
        (before, turns): (&Belief, &[Turn]),
        member: Member,
        way: Way,
        best: Fate,
    ) {
        let Some(edge) = way.edge() else { return };
        let first = edge as usize * self.slots;
        self.fates[first + WRONG_RESPONSE] = best.max(self.fates[first + WRONG_RESPONSE]);
        if before.members().len() > MAX_MEMBERS {
            return;
        }
        let mut mutants = Vec::new();
        for slot in (LOST_WRITE..self.slots).filter(|slot| self.fates[first + slot] < best) {
            let Some(wrong) = self.wrong_target(atlas, member.spot, way, slot) else { continue };
            let mut mutant = member.clone();
            let renaming = &atlas.answers()[way.answer].renaming;
            if slot == LOST_WRITE {
                mutant.names.retain(|(token, _)| !renaming.drawn.contains(token));
            } else {
                mutant.spot = wrong;
                mutant.rename(renaming);
            }
            mutants.push((first + slot, wrong, Belief::of(atlas, mutant)));
        }
        if !mutants.is_empty() {
            // The response rules out the branches that would have answered otherwise.
            let right = before.after(atlas, turns, &mut |taken: Taken| {
                let fits =
                    taken.turn.is_none() || self.overlap(taken.atlas, way.answer, taken.way.answer);
                fits.then_some(taken.way.to)
            });
            self.broods.push(Brood { edge, age: 0, best, right, mutants });
        }
    }

    /// Returns whether any of the brood is still at large.
    fn advance(&mut self, atlas: &mut Atlas, brood: &mut Brood, turns: &[Turn]) -> bool {
        let mut allowed = Vec::new();
        let right = brood.right.after(atlas, turns, &mut |Taken { atlas, turn, member, way }| {
            allowed.extend(turn.map(|turn| (turn, way.answer, named_tokens(atlas, member, way))));
            Some(way.to)
        });
        brood.age += 1;
        brood.right = right;
        if brood.right.was_refused || brood.right.is_empty() || brood.age > HORIZON {
            return false;
        }
        brood.mutants.retain_mut(|(fault, wrong, belief)| {
            if self.fates[*fault] >= brood.best {
                return false;
            }
            let mut may_show = false;
            let after = belief.after(atlas, turns, &mut |Taken { atlas, turn, member, way }| {
                let shown = named_tokens(atlas, member, way);
                let clashes = |(name, at): &(Name, Text)| {
                    shown.iter().any(|(it, place)| place == at && it != name)
                };
                let mut allowed = allowed
                    .iter()
                    .filter(|(it, _, names)| Some(*it) == turn && !names.iter().any(clashes));
                let fits = turn.is_none()
                    || allowed.any(|&(_, it, _)| self.overlap(atlas, it, way.answer));
                may_show |= !fits;
                fits.then_some(if way.edge() == Some(brood.edge) { *wrong } else { way.to })
            });
            let is_undefined =
                |member| turns.iter().any(|turn| atlas.is_undefined(member, turn.call));
            if after.was_refused && belief.members().any(is_undefined) {
                return false;
            }
            let fate = match (after.is_empty(), may_show || after.was_refused) {
                (true, _) => brood.best,
                (false, true) => Fate::Possible,
                (false, false) => Fate::Missed,
            };
            self.fates[*fault] = fate.max(self.fates[*fault]);
            *belief = after;
            !belief.members().all(|member| brood.right.members().any(|right| right == member))
        });
        !brood.mutants.is_empty()
    }

    fn overlap(&mut self, atlas: &Atlas, one: AnswerId, other: AnswerId) -> bool {
        let response = |id: AnswerId| &atlas.answers()[id].response;
        one == other
            || *self
                .overlaps
                .entry((one, other))
                .or_insert_with(|| !response(one).is_disjoint(response(other)))
    }

    pub fn score(&self, atlas: &Atlas) -> FaultScore {
        let sampled = ((self.slots - FIRST_TARGET) as u64) < self.states.saturating_sub(1);
        let mut score = FaultScore { sampled, ..FaultScore::default() };
        let mut shown = Vec::new();
        for (from, way) in
            atlas.states().flat_map(|from| atlas.edges(from).map(move |way| (from, way)))
        {
            let answer = &atlas.answers()[way.answer];
            let Some(edge) = way.edge().filter(|_| !atlas.is_action(answer.call)) else { continue };
            let fates = &self.fates[edge as usize * self.slots..][..self.slots];
            for (slot, &fate) in fates.iter().enumerate() {
                let (kind, count) = match slot {
                    WRONG_RESPONSE => (FaultKind::WrongResponse, &mut score.wrong_response),
                    LOST_WRITE if !writes(atlas, from, way) => continue,
                    LOST_WRITE => (FaultKind::LostWrite, &mut score.lost_write),
                    _ => (FaultKind::WrongTarget, &mut score.wrong_target),
                };
                for count in [count, &mut score.all] {
                    count.total += 1;
                    count.possible += u64::from(fate == Fate::Possible);
                    count.caught += u64::from(fate == Fate::Caught);
                }
                // Examples are of different outcomes, since one outcome's survivors are much alike.
                if fate == Fate::Missed
                    && shown.iter().filter(|(it, _)| *it == kind).count() < EXAMPLES_PER_KIND
                    && !shown.contains(&(kind, answer.outcome))
                {
                    shown.push((kind, answer.outcome));
                    score.survivors.push(Survivor {
                        kind,
                        transition: atlas.describe(way.answer),
                        from: atlas.value(from),
                        to: atlas.value(way.to),
                        wrong: self
                            .wrong_target(atlas, from, way, slot)
                            .map(|wrong| atlas.value(wrong)),
                        is_taken: fates[WRONG_RESPONSE] != Fate::Missed,
                    });
                }
            }
        }
        score
    }
}

/// Whether a transition changes anything. Replacing a token can leave the same state in the graph.
fn writes(atlas: &Atlas, from: Spot, way: Way) -> bool {
    let renaming = &atlas.answers()[way.answer].renaming;
    from != way.to || renaming.drawn != renaming.dropped
}

/// The tokens in a response whose values the scenario knows, with their JSON pointers.
fn named_tokens(atlas: &Atlas, member: &Member, way: Way) -> Vec<(Name, Text)> {
    let shown = atlas.answers()[way.answer].shown.iter();
    shown.filter_map(|(token, pointer)| Some((member.name_of(*token)?, pointer.clone()))).collect()
}
