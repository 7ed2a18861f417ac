//! Test suites from a state graph: the fewest calls that meet a [`Goal`].
//!
//! A [`Generator`] plans a whole suite as lists of integers, then writes it out a scenario at a
//! time, so a suite of any size can stream to a file or to a system under test.

mod board;
mod drops;
mod effects;
mod finale;
mod flow;
mod goals;
mod names;
mod network;
mod options;
mod planner;
mod polls;
mod races;
mod random;
mod report;
mod script;
mod stage;
mod stale;
mod stream;
mod tour;

pub use options::{Goal, MaxLength, Options};
pub use report::{Findings, Proofs, Report, Share};

use std::collections::VecDeque;

use board::{Board, Cut};
use goals::Goals;
use names::Namer;
use planner::{Budget, Walk};
use script::{Script, Stale};
use stage::Play;

use crate::coverage::{Atlas, Coverage, Spot, Uncredited, Way};
use crate::graph::{Path, StateGraph};
use crate::limits::Stop;
use crate::model::Model;
use crate::trace::Scenario;

const RANDOM_CALLS: u64 = 5_000;
/// The default limit on calls, and the default for each transition where that gives more.
const BASE_CALLS: u64 = 10_000_000;
const CALLS_PER_EDGE: u64 = 20;

/// About the most memory that planning takes for each transition, and for each distinct label.
const BYTES_PER_EDGE: usize = 64;
const BYTES_PER_ANSWER: usize = 400;

/// A scenario that the contract does not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A call is not allowed in every state that the system may be in, or takes a token that no
    /// response has shown. The step is counted from 1.
    #[error(
        "step {0} is not allowed in every state that the system may be in, or takes a token that no response has shown"
    )]
    Unwritable(usize),
    /// The scenario as written does not replay on the contract.
    #[error("the contract does not accept the scenario `{0}`: {1}")]
    Refused(String, Uncredited),
}

/// One planned scenario.
#[derive(Default)]
struct Route {
    walk: Walk,
    /// Steps and groups to follow the walk.
    finale: Vec<Vec<Play>>,
    stale: Stale,
    /// Ends the scenario's description.
    remark: &'static str,
}

impl Route {
    fn calls(&self) -> usize {
        self.walk.moves.len() + self.finale.iter().map(Vec::len).sum::<usize>()
    }
}

impl From<Walk> for Route {
    fn from(walk: Walk) -> Route {
        Route { walk, ..Route::default() }
    }
}

enum Source {
    Planned(Box<Board>, VecDeque<Route>),
    Random(fastrand::Rng),
    Nothing,
}

impl Source {
    /// `ceiling` is the default limit on calls.
    fn plan(
        atlas: &mut Atlas,
        options: &Options,
        budget: Budget,
        ceiling: u64,
        findings: &mut Findings,
    ) -> Result<Source, Stop> {
        let limits = &options.limits;
        let needed = BYTES_PER_EDGE * atlas.edge_count() + BYTES_PER_ANSWER * atlas.answers().len();
        let spare = limits.memory_left().checked_sub(needed as u64).ok_or(Stop::Memory)?;
        limits.expired().map_or(Ok(()), Err)?;
        let board = Board::new(atlas, budget, limits)?;
        findings.too_many_branches = board.cut == Some(Cut::TooManyBranches);
        findings.too_deep = atlas.edges_from_depth(budget.length);
        let max_tour = ceiling.max(budget.calls.min(spare / BYTES_PER_EDGE as u64));
        let goals = Goals { board: &board, atlas, budget, max_tour, limits, findings };
        let routes = goals.routes(options.goal, options.width.clamp(2, Options::MAX_WIDTH))?;
        Ok(Source::Planned(Box::new(board), routes.into()))
    }
}

/// The scenarios of a suite, each judged by the contract before it is handed out.
pub struct Generator<'g> {
    coverage: Coverage<'g>,
    source: Source,
    namer: Namer,
    options: Options,
    max_length: Option<usize>,
    max_calls: u64,
    planned: Option<(usize, u64)>,
    findings: Findings,
    stop: Option<Stop>,
}

impl<'g> Generator<'g> {
    /// Plans a suite for `model`, whose graph is `graph`.
    pub fn new<M: Model>(
        model: &'g M,
        graph: &'g StateGraph<'g, M::State>,
        options: &Options,
    ) -> Self {
        Generator::knowing(model, graph, options, Vec::new())
    }

    /// As [`new`](Self::new), for a runner that knows these tokens of the initial state, in order.
    pub(crate) fn knowing<M: Model>(
        model: &'g M,
        graph: &'g StateGraph<'g, M::State>,
        options: &Options,
        tokens: Vec<crate::value::Token>,
    ) -> Self {
        let mut coverage = Coverage::new(model, graph);
        coverage.atlas().given = tokens;
        Generator::plan(coverage, options.clone())
    }

    fn plan(mut coverage: Coverage<'g>, options: Options) -> Self {
        let atlas = coverage.atlas();
        let ceiling = BASE_CALLS.max(CALLS_PER_EDGE * atlas.edge_count() as u64);
        let is_random = options.goal == Goal::Random;
        let max_calls = options.max_calls.unwrap_or(if is_random { RANDOM_CALLS } else { ceiling });
        let max_length = options.max_length.calls(if is_random { 0 } else { atlas.depth() });
        let budget = Budget { length: max_length.unwrap_or(usize::MAX), calls: max_calls };
        let mut findings = Findings::default();
        let source = match is_random {
            true => Ok(Source::Random(fastrand::Rng::with_seed(options.seed))),
            false => Source::plan(atlas, &options, budget, ceiling, &mut findings),
        };
        let stop = source.as_ref().err().copied();
        let source = source.unwrap_or(Source::Nothing);
        let planned = match &source {
            Source::Planned(_, routes) => {
                Some((routes.len(), routes.iter().map(|it| it.calls() as u64).sum()))
            }
            _ => None,
        };
        let namer = Namer::default();
        Generator {
            coverage,
            source,
            namer,
            options,
            max_length,
            max_calls,
            planned,
            findings,
            stop,
        }
    }

    /// How many scenarios and calls the whole suite has; `None` for random walks.
    pub fn planned(&self) -> Option<(usize, u64)> {
        self.planned
    }

    /// The limit that ended the scenarios early, if one did.
    pub fn stop(&self) -> Option<Stop> {
        self.stop
    }

    /// What the scenarios handed out so far cover.
    pub fn coverage(&self) -> &Coverage<'g> {
        &self.coverage
    }

    /// What has been generated so far.
    pub fn report(&self) -> Report {
        let coverage = self.coverage.summary();
        Report {
            goal: self.options.goal,
            scenarios: coverage.scenarios,
            calls: coverage.calls,
            coverage,
            max_length: self.max_length,
            max_calls: self.max_calls,
            findings: self.findings.clone(),
            stop: self.stop,
        }
    }

    fn has_stopped(&mut self) -> bool {
        self.stop = self.stop.or_else(|| self.options.limits.expired());
        self.stop.is_some()
    }

    fn write_next(&mut self) -> Option<Result<Scenario, Error>> {
        let calls_left = self.max_calls - self.coverage.calls();
        let atlas = self.coverage.atlas();
        match &mut self.source {
            Source::Nothing => None,
            Source::Random(random) => {
                let length = self.max_length.unwrap_or(usize::MAX).min(calls_left as usize);
                let script = random::walk(atlas, random, length);
                (!script.entries.is_empty())
                    .then(|| Ok(self.namer.scenario(atlas.signature, script.entries, 0, "")))
            }
            Source::Planned(board, routes) => {
                let route = routes.pop_front()?;
                let mut script = Script::new(atlas, route.stale);
                let walk: Vec<Play> =
                    route.walk.moves.iter().map(|&it| board.play(atlas, it)).collect();
                for plays in walk.chunks(1).chain(route.finale.iter().map(Vec::as_slice)) {
                    if script.add(atlas, plays).is_none() {
                        return Some(Err(Error::Unwritable(script.entries.len() + 1)));
                    }
                }
                Some(Ok(self.namer.scenario(
                    atlas.signature,
                    script.entries,
                    route.walk.focus,
                    route.remark,
                )))
            }
        }
    }
}

impl Iterator for Generator<'_> {
    type Item = Result<Scenario, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_stopped() {
            return None;
        }
        Some(self.write_next()?.and_then(|scenario| judge(&mut self.coverage, scenario)))
    }
}

fn judge(coverage: &mut Coverage, scenario: Scenario) -> Result<Scenario, Error> {
    match coverage.add(&scenario) {
        Ok(()) => Ok(scenario),
        Err(problem) => Err(Error::Refused(scenario.name, problem)),
    }
}

/// Makes scenarios of your own walks over the graph, with their expectations and token labels.
pub struct Walker<'g> {
    coverage: Coverage<'g>,
    namer: Namer,
}

impl<'g> Walker<'g> {
    /// A walker over `graph`, which is the graph of `model`.
    pub fn new<M: Model>(model: &'g M, graph: &'g StateGraph<'g, M::State>) -> Self {
        Walker { coverage: Coverage::new(model, graph), namer: Namer::default() }
    }

    /// The scenario that makes the calls of `path`, which starts in an initial state.
    /// Actions on the path are left to the system.
    pub fn scenario(&mut self, path: &Path) -> Result<Scenario, Error> {
        let atlas = self.coverage.atlas();
        let mut script = Script::new(atlas, Stale::Departed);
        let mut at = Spot::from(path.start);
        for (index, edge) in path.edges.iter().enumerate() {
            let is_edge = |way: &Way| (way.answer, way.to) == (edge.label.into(), edge.to.into());
            let way = atlas.edges(at).find(is_edge).ok_or(Error::Unwritable(index + 1))?;
            let call = atlas.answers()[way.answer].call;
            if !atlas.is_action(call) {
                let member = script.stage.belief.members().position(|member| member.spot == at);
                let added =
                    member.and_then(|member| script.add(atlas, &[Play::once(member, call)]));
                added.ok_or(Error::Unwritable(index + 1))?;
            }
            at = way.to;
        }
        let scenario = self.namer.scenario(atlas.signature, script.entries, 0, "");
        judge(&mut self.coverage, scenario)
    }

    /// What the scenarios made so far cover.
    pub fn coverage(&self) -> &Coverage<'g> {
        &self.coverage
    }
}
