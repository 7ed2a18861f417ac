//! What scenarios and traces cover of a state graph, and which planted faults they would catch.

mod atlas;
mod belief;
mod faults;
mod id;
mod replay;
mod summary;

pub(crate) use atlas::{AnswerId, Atlas, CallId, OutcomeId, Spot, Way};
pub(crate) use belief::{Belief, Mark, Member, Name, Taken, Turn, Watch, unwatched};
pub use faults::{Caught, FaultKind, FaultScore, Survivor};
pub(crate) use id::id;
pub use replay::{Uncredited, UncreditedKind};
pub use summary::{Count, Gap, GapKind, OperationSummary, OutcomeSummary, Status, Summary};

use crate::graph::{StateGraph, StateId};
use crate::limits::Limits;
use crate::model::{Model, OperationId};
use crate::trace::{Entry, Scenario, Step};
use crate::value::{Json, Token};
use faults::Faults;
use replay::Reader;

/// How many steps are replayed between looks at the limits.
const STEPS_PER_LOOK: usize = 1024;

/// How surely something is covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No run covers it.
    #[default]
    Missed,
    /// Some runs do, depending on the branches that the system takes.
    Possible,
    /// Every run does.
    Covered,
}

/// How surely each state, transition and outcome is covered.
struct Tally {
    states: Vec<Reach>,
    edges: Vec<Reach>,
    outcomes: Vec<Reach>,
}

impl Tally {
    fn raise(&mut self, mark: Mark, to: Reach) {
        let reach = match mark {
            Mark::State(spot) => &mut self.states[spot],
            Mark::Edge(edge) => &mut self.edges[edge as usize],
            Mark::Outcome(id) => {
                self.outcomes.resize(self.outcomes.len().max(id.0 as usize + 1), Reach::Missed);
                &mut self.outcomes[id]
            }
        };
        *reach = to.max(*reach);
    }

    fn outcome(&self, id: OutcomeId) -> Reach {
        self.outcomes.get(id.0 as usize).copied().unwrap_or_default()
    }

    fn watch(&mut self, reach: Reach) -> impl Watch {
        move |Taken { atlas, way, .. }| {
            atlas.each_mark(way, |mark| self.raise(mark, reach));
            Some(way.to)
        }
    }
}

/// What the scenarios and traces that have been added to it cover.
///
/// A scenario covers what every run of it must. A trace covers what every explanation of its
/// responses shares. Calls may stray outside the graph and come back.
pub struct Coverage<'g> {
    atlas: Atlas<'g>,
    tally: Tally,
    faults: Option<Faults>,
    limits: Limits,
    scenarios: u64,
    calls: u64,
}

impl<'g> Coverage<'g> {
    /// Nothing covered yet of `graph`, which is the graph of `model`.
    pub fn new<M: Model>(model: &'g M, graph: &'g StateGraph<'g, M::State>) -> Self {
        let missed = |count| vec![Reach::Missed; count];
        let (states, edges) = (missed(graph.state_count()), missed(graph.transition_count()));
        Coverage {
            atlas: Atlas::new(model, graph),
            tally: Tally { states, edges, outcomes: Vec::new() },
            faults: None,
            limits: Limits::default(),
            scenarios: 0,
            calls: 0,
        }
    }

    /// Also plants faults in the graph, and scores what is added from here on against them.
    pub fn with_faults(self) -> Self {
        Coverage { faults: Some(Faults::new(&self.atlas)), ..self }
    }

    /// Gives up on a scenario or trace at these limits.
    pub fn with_limits(self, limits: &Limits) -> Self {
        Coverage { limits: limits.clone(), ..self }
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Adds a scenario, or a trace if any step has a reply. What comes before an error is credited.
    pub fn add(&mut self, scenario: &Scenario) -> Result<(), Uncredited> {
        self.add_knowing(scenario, &[])
    }

    /// As [`add`](Self::add), for a trace whose set-up has shown these tokens of the initial state.
    pub(crate) fn add_knowing(
        &mut self,
        scenario: &Scenario,
        tokens: &[(Token, Json)],
    ) -> Result<(), Uncredited> {
        self.scenarios += 1;
        self.calls += scenario.steps().count() as u64;
        if scenario.steps().all(|step| step.reply.is_none()) {
            return self.replay(scenario, true);
        }
        let (marks, result) = self.atlas.judge(scenario, &self.limits, tokens);
        marks.into_iter().for_each(|mark| self.tally.raise(mark, Reach::Covered));
        if self.faults.is_some() && result.is_ok() && is_in_order(scenario) {
            // Where a trace cannot be replayed from its calls alone, it just catches no more.
            _ = self.replay(scenario, false);
        }
        replay::verdict_on_trace(result)
    }

    /// As [`add_knowing`](Self::add_knowing), for a trace that the oracle has accepted. Where the
    /// calls alone decide the path, it is not judged again.
    pub(crate) fn add_accepted(
        &mut self,
        trace: &Scenario,
        tokens: &[(Token, Json)],
    ) -> Result<(), Uncredited> {
        let is_plain = self.atlas.is_plain();
        let deciding_call = |entry: &Entry| {
            let Entry::Step(step) = entry else { return None };
            let call = step.response().and_then(|_| self.read_plain(step).ok())?;
            // A Rust contract cannot tell whether it observes, and is never known to be total.
            let operation = self.atlas.operation(call);
            (operation.is_total && !operation.observes && step.start.is_none()).then_some(call)
        };
        if is_plain
            && let Some(calls) = trace.entries.iter().map(deciding_call).collect::<Option<Vec<_>>>()
            && self.add_plain(calls.into_iter()).is_ok()
        {
            return Ok(());
        }
        self.add_knowing(trace, tokens)
    }

    /// A state that a run may be in at the start and after each entry, and how many others it may
    /// be in, for as long as the entries can be followed. This credits nothing.
    pub fn states_along(&mut self, entries: &[Entry]) -> Vec<(Json, usize)> {
        let atlas = &mut self.atlas;
        let (mut belief, mut reader, mut turns) =
            (Belief::initial(atlas), Reader::new(atlas), Vec::new());
        let (mut states, mut entries) = (Vec::new(), entries.iter());
        while !belief.is_empty() {
            states.push((atlas.value(belief.member(0).spot), belief.members().len() - 1));
            match entries.next().map(|entry| reader.read(atlas, &belief, entry, &mut turns)) {
                Some(Ok(())) => belief = belief.after(atlas, &turns, &mut unwatched),
                _ => break,
            }
        }
        states
    }

    /// Follows a scenario's calls, whatever they may answer where it does not say.
    fn replay(&mut self, scenario: &Scenario, is_credited: bool) -> Result<(), Uncredited> {
        let Coverage { atlas, tally, faults, limits, .. } = self;
        if atlas.initial().next().is_none() {
            let message = "the search found no initial state".into();
            return Err(Uncredited { kind: UncreditedKind::Unknown, message });
        }
        let best = if is_credited { Reach::Covered } else { Reach::Missed };
        let possible = best.min(Reach::Possible);
        let mut belief = Belief::initial_with_trails(atlas, &mut tally.watch(possible));
        atlas.initial().for_each(|spot| tally.raise(Mark::State(spot), possible));
        belief.take_sure(|mark| tally.raise(mark, best));
        faults.iter_mut().for_each(Faults::begin_scenario);
        let (mut reader, mut turns, mut is_sure) = (Reader::new(atlas), Vec::new(), true);
        let stop = |step: usize| match step % STEPS_PER_LOOK {
            0 => limits.exceeded(),
            1 => limits.expired(),
            _ => None,
        };
        for (step, entry) in (1..).zip(&scenario.entries) {
            let trouble =
                |(kind, message)| Uncredited { kind, message: format!("step {step}: {message}") };
            if let Some(stop) = stop(step) {
                return Err(trouble((UncreditedKind::Unknown, format!("stopped by {stop}"))));
            }
            reader.read(atlas, &belief, entry, &mut turns).map_err(trouble)?;
            let mut watch = tally.watch(possible);
            let mut after = belief.after(atlas, &turns, &mut |taken: Taken| {
                let seen = taken.turn.and_then(|turn| entry.steps()[turn].response());
                let allowed = &taken.atlas.answers()[taken.way.answer].response;
                seen.is_none_or(|seen| allowed.matches(seen)).then(|| watch(taken))?
            });
            drop(watch);
            if after.is_empty() {
                return Err(trouble(replay::refusal(atlas, &belief, &turns)));
            }
            // A runner will not make a call that is not allowed, so some runs end here.
            is_sure &= !after.was_refused;
            faults.iter_mut().for_each(|faults| faults.play(atlas, &belief, &turns, is_sure));
            after.take_sure(|mark| tally.raise(mark, if is_sure { best } else { possible }));
            belief = after;
        }
        Ok(())
    }

    /// The call that a step makes, in a contract that [is plain](Atlas::is_plain).
    pub(crate) fn read_plain(&mut self, step: &Step) -> Result<CallId, Uncredited> {
        let turn = Reader::new(&self.atlas).turn(&mut self.atlas, step);
        turn.map(|turn| turn.call).map_err(|(kind, message)| Uncredited { kind, message })
    }

    /// Adds a scenario of such calls that keeps to the graph. If it does not, gives the step.
    pub(crate) fn add_plain(&mut self, calls: impl Iterator<Item = CallId>) -> Result<(), usize> {
        let (mut at, mut count) = (Spot(0), 0);
        self.tally.raise(Mark::State(at), Reach::Covered);
        for (step, call) in (1..).zip(calls) {
            let way = self.atlas.charted(at, call).next().ok_or::<usize>(step)?;
            self.atlas.each_mark(way, |mark| self.tally.raise(mark, Reach::Covered));
            (at, count) = (way.to, count + 1);
        }
        (self.scenarios, self.calls) = (self.scenarios + 1, self.calls + count);
        Ok(())
    }

    /// Adds all that `other`, which is of the same graph, has covered.
    pub fn merge(&mut self, other: &Coverage) {
        assert!(std::ptr::eq(self.atlas.graph, other.atlas.graph), "coverage of different graphs");
        let raise = |(mine, theirs): (&mut Reach, &Reach)| *mine = *theirs.max(mine);
        self.tally.states.iter_mut().zip(&other.tally.states).for_each(raise);
        self.tally.edges.iter_mut().zip(&other.tally.edges).for_each(raise);
        for ((operation, name), &reach) in other.atlas.outcomes().iter().zip(&other.tally.outcomes)
        {
            self.tally.raise(Mark::Outcome(self.atlas.outcome(*operation, name)), reach);
        }
        if let (Some(mine), Some(theirs)) = (&mut self.faults, &other.faults) {
            mine.merge(theirs);
        }
        self.scenarios += other.scenarios;
        self.calls += other.calls;
    }

    /// How surely a state is covered.
    pub fn state(&self, id: StateId) -> Reach {
        self.tally.states[Spot::from(id)]
    }

    /// How surely a transition is covered, by its index in the graph's `edge_range`.
    pub fn transition(&self, index: usize) -> Reach {
        self.tally.edges[index]
    }

    /// How surely an outcome is covered.
    pub fn outcome(&self, operation: OperationId, outcome: &str) -> Reach {
        self.atlas
            .find_outcome(operation, outcome)
            .map_or(Reach::Missed, |id| self.tally.outcome(id))
    }

    /// The calls in all that has been added.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    pub(crate) fn atlas(&mut self) -> &mut Atlas<'g> {
        &mut self.atlas
    }
}

/// Whether a trace's calls ran in the order written.
fn is_in_order(trace: &Scenario) -> bool {
    let ends = trace.steps().map(|step| step.end.or(step.start));
    ends.zip(trace.steps().skip(1)).all(|(end, next)| next.start.is_none() || end < next.start)
}
