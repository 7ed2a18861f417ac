//! The states that a system may be in after some calls, whatever it answered.
//!
//! A scenario is written before any response is known, so unlike the oracle this narrows nothing
//! by responses, and knows a token by the label that the scenario gave it, not by its value.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use smallvec::SmallVec;

use super::atlas::{Atlas, CallId, OutcomeId, Spot, Way};
use crate::model::Renaming;
use crate::pattern::Pattern;
use crate::value::{Text, Token, TokenType};

/// Actions are followed out of the graph only until a belief holds this many states.
const MAX_OUTSIDE: usize = 1000;
/// A trail forgets all but this many marks, which can only understate what is sure.
const MAX_TRAIL: usize = 48;

/// A scenario's name for a token: its type, and a number in place of the rank. 0 is never issued.
pub(crate) type Name = Token;

/// One call as a scenario makes it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Turn {
    /// The call, with names in place of its tokens.
    pub call: CallId,
    /// New names, each for the token at a JSON pointer of the response.
    pub bind: Vec<(Name, Text)>,
    /// Whether no response arrives, so that the call takes effect at any later time or never.
    pub is_lost: bool,
    /// If any are given, the call is repeated until its response fits one.
    pub until: Vec<Pattern>,
}

/// A place in a response that holds a token.
#[derive(Clone, Debug)]
pub(crate) struct Shown {
    pub of: TokenType,
    pub pointer: Text,
    /// Whether the token has no name yet.
    pub is_new: bool,
}

impl Shown {
    /// Whether `bind` means this place. A pointer to a string will do for a token inside it.
    pub fn is_at(&self, place: &str) -> bool {
        self.pointer == place || crate::pattern::split_place(&self.pointer).0 == place
    }
}

/// Something that a run covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mark {
    State(Spot),
    Edge(u32),
    Outcome(OutcomeId),
}

/// One state that the system may be in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Member {
    pub spot: Spot,
    /// The state's tokens that a response has shown, each with the number in its name.
    pub names: Vec<(Token, i32)>,
    /// The lost calls that have yet to take effect.
    lost: Vec<CallId>,
}

impl Member {
    /// A state none of whose tokens has a name.
    pub fn at(spot: Spot) -> Member {
        Member { spot, ..Member::default() }
    }

    pub fn name_of(&self, token: Token) -> Option<Name> {
        let named = self.names.iter().find(|(it, _)| *it == token);
        named.map(|&(_, rank)| Name { rank, ..token })
    }

    /// Follows the tokens through a step, forgetting those that leave the state.
    pub fn rename(&mut self, renaming: &Renaming) {
        self.names.retain_mut(|(token, _)| renaming.apply(*token).map(|it| *token = it).is_some());
        self.names.sort_unstable();
    }

    /// The token with this name, or the stale token if it has left the state.
    pub fn token_named(&self, name: Name) -> Token {
        let named = self.names.iter().find(|&&(it, number)| Name { rank: number, ..it } == name);
        named.map_or(Token { rank: 0, ..name }, |&(token, _)| token)
    }
}

/// What every run to a member has covered, and no tally has taken yet.
type Trail = SmallVec<Mark, 3>;
type Runs = SmallVec<(Member, Trail), 1>;

/// A branch that is about to be taken.
pub(crate) struct Taken<'a> {
    pub atlas: &'a Atlas<'a>,
    /// The turn that it answers. `None` for an action or a lost call, which nobody sees.
    pub turn: Option<usize>,
    /// The member that takes it, with the names that the turn binds.
    pub member: &'a Member,
    pub way: Way,
}

/// Is shown each branch, and says where it leads, or `None` to leave it out.
pub(crate) trait Watch: FnMut(Taken) -> Option<Spot> {}

impl<F: FnMut(Taken) -> Option<Spot>> Watch for F {}

/// The [`Watch`] that changes nothing.
pub(crate) fn unwatched(taken: Taken) -> Option<Spot> {
    Some(taken.way.to)
}

/// A set of members in order, closed under actions and lost calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Belief {
    runs: Runs,
    keeps_trails: bool,
    /// Whether the last turns were not allowed in some state. Such states are left out.
    pub was_refused: bool,
}

impl Belief {
    /// What is known before any call.
    pub fn initial(atlas: &mut Atlas) -> Belief {
        Belief::start(atlas, false, &mut unwatched)
    }

    /// As [`initial`](Self::initial), keeping what [`take_sure`](Self::take_sure) needs.
    pub fn initial_with_trails(atlas: &mut Atlas, watch: &mut impl Watch) -> Belief {
        Belief::start(atlas, true, watch)
    }

    fn start(atlas: &mut Atlas, keeps_trails: bool, watch: &mut impl Watch) -> Belief {
        let run = |spot| {
            let trail =
                if keeps_trails { SmallVec::from([Mark::State(spot)]) } else { Trail::new() };
            let names = atlas.given.iter().map(|&token| (token, token.rank)).collect();
            (Member { names, ..Member::at(spot) }, trail)
        };
        let runs = atlas.initial().map(run).collect();
        Belief { runs, keeps_trails, was_refused: false }.closed(atlas, None, watch)
    }

    /// Just `member`, and whatever it may do by itself.
    pub fn of(atlas: &mut Atlas, member: Member) -> Belief {
        let runs = SmallVec::from([(member, Trail::new())]);
        Belief { runs, keeps_trails: false, was_refused: false }.closed(atlas, None, &mut unwatched)
    }

    pub fn members(&self) -> impl ExactSizeIterator<Item = &Member> + Clone {
        self.runs.iter().map(|(member, _)| member)
    }

    pub fn member(&self, index: usize) -> &Member {
        &self.runs[index].0
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Hands over, once, each mark that every run has covered.
    pub fn take_sure(&mut self, mut sure: impl FnMut(Mark)) {
        let Some(((_, first), others)) = self.runs.split_first_mut() else { return };
        first.retain(|&mark| {
            let is_shared = others.iter().all(|(_, trail)| trail.contains(&mark));
            if is_shared {
                others.iter_mut().for_each(|(_, trail)| trail.retain(|it| *it != mark));
                sure(mark);
            }
            !is_shared
        });
    }

    /// Every name that some member knows, in order.
    pub fn names(&self) -> Vec<Name> {
        let named = self.members().flat_map(|member| &member.names);
        let mut names: Vec<Name> = named.map(|&(token, rank)| Name { rank, ..token }).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Numbers the names 1, 2, ... in their order, so that beliefs which differ only in them are equal.
    pub fn renumber(&mut self) {
        let names = self.names();
        for (token, number) in self.runs.iter_mut().flat_map(|(member, _)| &mut member.names) {
            let older = names.iter().filter(|name| name.of == token.of && name.rank <= *number);
            *number = older.count() as i32;
        }
    }

    /// For each of `turns`, the places where its response holds a token on every branch.
    pub fn shown(&self, atlas: &mut Atlas, turns: &[Turn]) -> Vec<Vec<Shown>> {
        let mut places: Vec<Option<Vec<Shown>>> = vec![None; turns.len()];
        self.after(atlas, turns, &mut |Taken { atlas, turn, member, way }| {
            let Some(turn) = turn.filter(|&turn| ends_wait(atlas, &turns[turn].until, way)) else {
                return Some(way.to);
            };
            let tokens = &atlas.answers()[way.answer].shown;
            let place = |(token, pointer): &(Token, Text)| Shown {
                of: token.of,
                pointer: pointer.clone(),
                is_new: true,
            };
            places[turn].get_or_insert_with(|| tokens.iter().map(place).collect()).retain_mut(
                |place| {
                    let here =
                        tokens.iter().find(|(it, at)| it.of == place.of && *at == place.pointer);
                    here.map(|&(token, _)| place.is_new &= member.name_of(token).is_none())
                        .is_some()
                },
            );
            Some(way.to)
        });
        places.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The belief after `turns`, made at once and so in any order.
    pub fn after(&self, atlas: &mut Atlas, turns: &[Turn], watch: &mut impl Watch) -> Belief {
        let nothing = || Belief { runs: Runs::new(), was_refused: false, ..*self };
        if let [turn] = turns {
            let mut after = nothing();
            self.play(atlas, (0, turn), &mut after, watch);
            return after.closed(atlas, None, watch);
        }
        // One belief for each set of turns that have been made.
        let mut made = vec![nothing(); 1 << turns.len()];
        made[0].runs = self.runs.clone();
        for set in 0..made.len() - 1 {
            let before = std::mem::replace(&mut made[set], nothing()).closed(atlas, None, watch);
            for (index, turn) in turns.iter().enumerate().filter(|(i, _)| set & 1 << i == 0) {
                let after = &mut made[set | 1 << index];
                after.was_refused |= before.was_refused;
                before.play(atlas, (index, turn), after, watch);
            }
        }
        made.pop().unwrap_or_else(nothing).closed(atlas, None, watch)
    }

    fn play(
        &self,
        atlas: &mut Atlas,
        turn: (usize, &Turn),
        after: &mut Belief,
        watch: &mut impl Watch,
    ) {
        let Turn { call, is_lost, ref until, .. } = *turn.1;
        let waited = (!until.is_empty()).then(|| self.clone().closed(atlas, Some(turn), watch));
        for run in &waited.as_ref().unwrap_or(self).runs {
            let ways = atlas.ways_of(&run.0, call);
            after.was_refused |= ways.is_empty();
            if is_lost && !ways.is_empty() {
                let (mut member, trail) = run.clone();
                member.lost.insert(member.lost.partition_point(|&lost| lost < call), call);
                after.runs.push((member, trail));
                continue;
            }
            let answered = ways.into_iter().filter(|&way| ends_wait(atlas, until, way));
            after
                .runs
                .extend(answered.filter_map(|way| self.take(atlas, run, Some(turn), way, watch)));
        }
    }

    fn take(
        &self,
        atlas: &Atlas,
        run: &(Member, Trail),
        turn: Option<(usize, &Turn)>,
        way: Way,
        watch: &mut impl Watch,
    ) -> Option<(Member, Trail)> {
        let (mut member, mut trail) = run.clone();
        let answer = &atlas.answers()[way.answer];
        for (name, pointer) in turn.iter().flat_map(|(_, turn)| &turn.bind) {
            let shown = answer.shown.iter().filter(|(it, at)| at == pointer && it.of == name.of);
            member.names.extend(shown.map(|&(token, _)| (token, name.rank)));
        }
        member.spot =
            watch(Taken { atlas, turn: turn.map(|(index, _)| index), member: &member, way })?;
        member.rename(&answer.renaming);
        if self.keeps_trails {
            trail.drain(..trail.len().saturating_sub(MAX_TRAIL));
            atlas.each_mark(way, |mark| trail.push(mark));
        }
        Some((member, trail))
    }

    /// Adds all that can happen unasked: actions, lost calls, and the fruitless rounds of a `poll`.
    fn closed(
        mut self,
        atlas: &mut Atlas,
        poll: Option<(usize, &Turn)>,
        watch: &mut impl Watch,
    ) -> Belief {
        let is_still = |(member, _): &(Member, _)| member.lost.is_empty() && !atlas.has_actions();
        if self.runs.len() <= 1 && poll.is_none() && self.runs.iter().all(is_still) {
            return self;
        }
        let mut found: BTreeMap<Member, Trail> = BTreeMap::new();
        let mut queue: std::collections::VecDeque<_> = self.runs.drain(..).collect();
        while let Some((member, trail)) = queue.pop_front() {
            let run = match found.entry(member) {
                Entry::Vacant(entry) => (entry.key().clone(), entry.insert(trail).clone()),
                Entry::Occupied(mut entry) => {
                    if entry.get().iter().all(|mark| trail.contains(mark)) {
                        continue;
                    }
                    entry.get_mut().retain(|mark| trail.contains(mark));
                    (entry.key().clone(), entry.get().clone())
                }
            };
            for &way in atlas.actions(run.0.spot).iter() {
                if atlas.is_inside(way.to) || found.len() < MAX_OUTSIDE {
                    queue.extend(self.take(atlas, &run, None, way, watch));
                }
            }
            for index in 0..run.0.lost.len() {
                let mut landed = run.clone();
                for way in atlas.ways_of(&run.0, landed.0.lost.remove(index)) {
                    queue.extend(self.take(atlas, &landed, None, way, watch));
                }
            }
            if let Some((_, turn)) = poll.filter(|_| found.len() < MAX_OUTSIDE) {
                let ways = atlas.ways_of(&run.0, turn.call).into_iter();
                let waiting = ways.filter(|&way| !ends_wait(atlas, &turn.until, way));
                let unbound = Turn::default();
                let round = poll.map(|(index, _)| (index, &unbound));
                queue.extend(waiting.filter_map(|way| self.take(atlas, &run, round, way, watch)));
            }
        }
        self.runs = found.into_iter().collect();
        self
    }
}

fn ends_wait(atlas: &Atlas, until: &[Pattern], way: Way) -> bool {
    let fits = |pattern: &Pattern| !pattern.is_disjoint(&atlas.answers()[way.answer].response);
    until.is_empty() || until.iter().any(fits)
}
