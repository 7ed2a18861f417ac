//! A whole run: choose the scenarios, run them, fill the gaps, and shrink what failed.

use std::time::{Duration, Instant};

use super::jobs::{self, Finished};
use super::replan::Replanner;
use super::rig::{Play, Rig};
use super::session::within;
use super::shrink::Shrinker;
use super::soak::Soaker;
use super::tally::Tally;
use super::triage::triage;
use super::{Driver, Error, Options, Report, Soak, Work, script};
use crate::check::{self, check_safety};
use crate::coverage::Coverage;
use crate::explore;
use crate::generate::{self, Generator, Goal};
use crate::graph::StateGraph;
use crate::limits::{Stop, Verdict};
use crate::model::{Fault, Model};
use crate::trace::Scenario;
use crate::value::Token;

/// The states and time that exploring gets, unless the limits give a number of states: for a suite
/// to be planned on, and only for coverage to be measured against.
const PLANNING: (u64, Duration) = (1_000_000, Duration::from_secs(30));
const MEASURING: (u64, Duration) = (100_000, Duration::from_secs(3));
/// The calls that replanning may make, unless the suite made more.
const REPLANNED_CALLS: u64 = 2000;
/// How many replanned scenarios in a row may cover nothing new.
const MAX_BARREN: usize = 10;
/// The time that measuring a soak history's coverage gets.
const CREDITING_TIME: Duration = Duration::from_secs(5);

/// Tests the system behind `driver` against `model`.
///
/// A system that does wrong is a [`Report`] with failures. An error means that no test was made.
pub fn test<M: Model>(
    model: &M,
    driver: &mut dyn Driver,
    options: &Options,
) -> Result<Report, Error> {
    test_with_graph(model, driver, options).map(|(report, _)| report)
}

/// As [`test`], with the graph that the report's coverage is of.
pub(crate) fn test_with_graph<'m, M: Model>(
    model: &'m M,
    driver: &mut dyn Driver,
    options: &Options,
) -> Result<(Report, StateGraph<'m, M::State>), Error> {
    let given = match &options.work {
        Work::Given(scenarios) => scenarios.as_slice(),
        _ => &[],
    };
    let has_setup = options.setup.is_some();
    let given = given.iter().map(|scenario| script::prepare(model, scenario, has_setup));
    let given = given.collect::<Result<Vec<_>, _>>().map_err(Error::BadInput)?;
    let graph = StateGraph::build(model, &exploration(options));
    let broken_contract = broken_contract(model, &graph, options);
    let may_run = broken_contract.is_none() || options.exploration.keep_going;

    let is_parallel = may_run && !matches!(options.work, Work::Soak(_));
    let jobs = if is_parallel { options.jobs.max(1) } else { 1 };
    let others = (1..jobs).map_while(|_| driver.another().transpose());
    let mut others = others.collect::<Result<Vec<_>, _>>()?;
    let mut rigs = vec![Rig::new(model, options, driver, 1)?];
    for (job, other) in (2..).zip(&mut others) {
        rigs.push(Rig::new(model, options, other.as_mut(), job)?);
    }
    let coverage = Coverage::new(model, &graph).with_limits(&options.exploration.limits);
    let (tally, doubts, notes) = (Tally::new(options, coverage), Vec::new(), Vec::new());
    let mut runner = Runner { model, graph: &graph, options, rigs, tally, doubts, notes };
    if runner.rigs.len() < jobs {
        runner.notes.push("the system has no instance or namespace for a second job".into());
    }
    let result = match &options.work {
        _ if !may_run => Ok(()),
        Work::Generated(suite) => runner.run_generated(suite),
        Work::Given(_) => runner.run_selected(Some(given.len()), given.into_iter().map(Ok)),
        Work::Soak(soak) => runner.run_soak(*soak),
    };
    match (result, options.exploration.limits.expired()) {
        (Ok(()), _) => {}
        (Err(Error::NothingSelected(_)), Some(stop)) => runner.tally.stop = Some(stop),
        // A system that a failure has left unable to go on has still failed.
        (Err(error), _) if runner.tally.failed > 0 => runner.notes.push(error.to_string()),
        (Err(error), _) => return Err(error),
    }
    let report = runner.finish(broken_contract);
    Ok((report, graph))
}

fn exploration(options: &Options) -> explore::Options {
    let mut exploration = options.exploration.clone();
    let (states, time) = match &options.work {
        Work::Generated(suite) => {
            exploration = suite.exploration(exploration);
            if suite.goal == Goal::Random { MEASURING } else { PLANNING }
        }
        _ => {
            exploration.keep_going = true;
            MEASURING
        }
    };
    if options.exploration.limits.max_states.is_none() {
        exploration.limits.max_states.get_or_insert(states);
        exploration.limits = within(&exploration.limits, time);
    }
    exploration
}

/// A suite steers clear of a contract's own faults, so it would pass in spite of them.
fn broken_contract<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    options: &Options,
) -> Option<check::Report> {
    let report = matches!(options.work, Work::Generated(_)).then(|| check_safety(model, graph))?;
    let is_broken = |it: &check::PropertyResult| {
        it.verdict == Verdict::Violated && it.kind != check::Kind::Reachable
    };
    report.properties.iter().any(is_broken).then_some(report)
}

struct Runner<'t, M: Model> {
    model: &'t M,
    graph: &'t StateGraph<'t, M::State>,
    options: &'t Options,
    rigs: Vec<Rig<'t, M>>,
    tally: Tally<'t>,
    doubts: Vec<String>,
    notes: Vec<String>,
}

impl<M: Model> Runner<'_, M> {
    fn run_generated(&mut self, suite: &generate::Options) -> Result<(), Error> {
        let mut suite =
            generate::Options { limits: self.options.exploration.limits.clone(), ..suite.clone() };
        if self.graph.stop() == Some(Stop::Evaluation) {
            let results = check_safety(self.model, self.graph).properties;
            let faults = results.into_iter().filter_map(|it| it.fault.filter(Fault::is_limit));
            self.doubts.extend(faults.map(|fault| format!("exploration gave up: {fault}")));
            suite.goal = Goal::Random;
        } else if let Some(stop) = self.graph.stop().filter(|_| suite.goal != Goal::Random) {
            self.doubts.push(format!(
                "{stop} ended exploration at {} states, so random walks were run in place of the \
                 suite; add a `bound`, or use --depth, --max-states or --cover random",
                self.graph.state_count()
            ));
            suite.goal = Goal::Random;
        }
        let is_whole = self.options.filter.is_none() && self.options.shard.is_none();
        let replanner = Replanner::new(self.model, self.graph, suite.goal).filter(|_| is_whole);
        for rig in &mut self.rigs {
            rig.accepts_losses |= suite.goal == Goal::Faults;
            rig.will_replan = replanner.is_some();
        }
        let Some(given) = self.fixture_tokens()? else { return Ok(()) };
        let mut generator = Generator::knowing(self.model, self.graph, &suite, given);
        let total = generator.planned().map(|(scenarios, _)| scenarios);
        let scenarios =
            (&mut generator).map(|it| it.map_err(|error| Error::BadInput(error.to_string())));
        self.run_selected(total, scenarios)?;
        self.tally.stop = self.tally.stop.or(generator.stop());

        // What the user's own limit leaves out was not asked for.
        let generate::Report { findings, max_length, .. } = generator.report();
        let is_short = suite.max_length == generate::MaxLength::Short;
        let limits = [
            (
                findings.ran_out_of_calls,
                suite.max_calls.is_none(),
                "the limit on calls (--max-calls)",
            ),
            (findings.too_deep > 0, is_short, "the limit on length (--max-length)"),
        ];
        for (_, is_default, limit) in limits.into_iter().filter(|(is_hit, ..)| *is_hit) {
            let list = if is_default { &mut self.doubts } else { &mut self.notes };
            list.push(format!("{limit} left a part of the graph out of the suite"));
        }
        if findings.too_many_branches {
            self.notes.push("the contract branches in too many ways to plan for all".into());
        }
        match replanner.filter(|_| !findings.ran_out_of_calls && self.tally.stop.is_none()) {
            Some(replanner) => self.replan(replanner, suite.max_calls, max_length),
            None => Ok(()),
        }
    }

    /// The fixture's tokens that a set-up shows, found by making one. `None` if that goes wrong.
    fn fixture_tokens(&mut self) -> Result<Option<Vec<Token>>, Error> {
        if self.options.setup.is_none() || self.model.signature().tokens.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let (setup, began) =
            (Scenario { name: "Set-up".into(), entries: Vec::new() }, Instant::now());
        let journal = self.rigs[0].journal.take();
        let runs = self.rigs[0].test(&setup)?;
        self.rigs[0].journal = journal;
        if let Some(run) = runs.last().filter(|run| run.halt.is_none()) {
            return Ok(Some(run.given.iter().map(|(token, _)| *token).collect()));
        }
        self.tally.add(Finished { index: 0, name: setup.name, runs, time: began.elapsed() });
        Ok(None)
    }

    /// Runs those of `total` scenarios that the filter and the shard select.
    fn run_selected(
        &mut self,
        total: Option<usize>,
        scenarios: impl Iterator<Item = Result<Scenario, Error>>,
    ) -> Result<(), Error> {
        let Options { filter, shard, .. } = self.options;
        let total = total.filter(|_| filter.is_none());
        self.tally.total = total.map(|total| shard.map_or(total, |shard| shard.share(total)));
        let (mut first, mut named) = (None, 0);
        let selected = scenarios.filter(|scenario| {
            let Ok(Scenario { name, .. }) = scenario else { return true };
            first.get_or_insert_with(|| name.clone());
            let is_named = filter.as_ref().is_none_or(|text| name.contains(text));
            named += usize::from(is_named);
            is_named && shard.is_none_or(|shard| shard.has(named - 1))
        });
        let is_whole = jobs::run_all(&mut self.rigs, selected, &mut self.tally)?;
        if !is_whole && self.tally.stop.is_none() {
            let list = if self.tally.failed > 0 { &mut self.notes } else { &mut self.doubts };
            list.push("the run stopped early, and the other scenarios were not run".into());
        }
        let why = match (first, filter, shard) {
            _ if !self.tally.ended.is_empty() => return Ok(()),
            (Some(first), Some(text), _) if named == 0 => {
                format!("no scenario has {text:?} in its name; the first is named {first:?}")
            }
            (Some(_), _, Some(shard)) => format!("shard {shard} has none of the {named} scenarios"),
            _ => return Ok(()),
        };
        Err(Error::NothingSelected(why))
    }

    /// Adds scenarios that aim at what is not covered, for as long as they get there.
    fn replan(
        &mut self,
        mut replanner: Replanner<M>,
        max_calls: Option<u64>,
        max_length: Option<usize>,
    ) -> Result<(), Error> {
        let budget = max_calls.unwrap_or(self.tally.calls + self.tally.calls.max(REPLANNED_CALLS));
        let (planned, mut barren, mut best) = (self.tally.ended.len(), 0, 0);
        while self.tally.calls < budget && barren < MAX_BARREN && self.tally.is_clean() {
            if !replanner.has_aim(&self.tally.coverage) {
                break;
            }
            let length = max_length.unwrap_or(usize::MAX).min((budget - self.tally.calls) as usize);
            let (index, coverage, began) =
                (self.tally.ended.len(), &self.tally.coverage, Instant::now());
            let name = format!("Replanned {}", index - planned + 1);
            let play: &mut Play<M> = &mut |session| replanner.steer(session, coverage, length);
            let runs = vec![self.rigs[0].run_undisturbed(&name, play)?];
            self.tally.add(Finished { index, name, runs, time: began.elapsed() });
            let covered = self.tally.coverage.summary_with_gaps(0).transitions.covered;
            (barren, best) = (if covered > best { 0 } else { barren + 1 }, covered);
        }
        Ok(())
    }

    fn run_soak(&mut self, soak: Soak) -> Result<(), Error> {
        let mut soaker = Soaker::new(self.model, self.graph, soak);
        loop {
            let (index, began) = (self.tally.ended.len(), Instant::now());
            let name = format!("Soak {}", index + 1);
            let play: &mut Play<M> = &mut |session| soaker.play(session);
            let runs = vec![self.rigs[0].run_undisturbed(&name, play)?];
            let limits = within(&self.options.exploration.limits, CREDITING_TIME);
            self.tally.coverage.set_limits(limits);
            self.tally.add(Finished { index, name, runs, time: began.elapsed() });
            if !soaker.has_time() || !self.tally.is_clean() {
                return Ok(());
            }
        }
    }

    fn finish(self, broken_contract: Option<check::Report>) -> Report {
        let Runner { graph, options, mut rigs, mut tally, mut doubts, mut notes, .. } = self;
        let journals = rigs.iter_mut().filter_map(|rig| rig.journal.take());
        let traces = journals.filter_map(|journal| journal.close()).collect();
        doubts.extend(tally.stop.map(|stop: Stop| format!("{stop} stopped the run")));
        if tally.failed == 0 && tally.stop.is_none() && broken_contract.is_none() {
            doubts.extend(tally.silences());
        }
        let passed_over: usize = rigs.iter().map(|rig| rig.passed_over).sum();
        let disturbed: usize = rigs.iter().map(|rig| rig.disturbed).sum();
        let counted = [
            (passed_over, "steps passed over, as they no longer fitted after a lost call"),
            (disturbed, "runs made again, as a call lost before the reset may have landed in them"),
            (
                tally.uncredited,
                "runs with too many explanations for coverage to count all they did",
            ),
        ];
        let counted = counted.iter().filter(|(count, _)| *count > 0);
        notes.extend(counted.map(|(count, what)| format!("{what}: {count}")));

        tally.ended.sort_by_key(|(index, ..)| *index);
        let (mut scenarios, mut failed) = (Vec::new(), Vec::new());
        for (_, tested, run) in tally.ended {
            failed.extend(run.map(|run| (scenarios.len(), run)));
            scenarios.push(tested);
        }
        rigs[0].longest_wait = rigs.iter().map(|rig| rig.longest_wait).max().unwrap_or_default();
        let deadline = Instant::now() + options.shrink_time.min(Duration::from_secs(1 << 30));
        let mut shrinker = Shrinker { rig: &mut rigs[0], graph, deadline, trouble: None };
        let failures = triage(&mut shrinker, &mut scenarios, failed);
        if !shrinker.can_run() && !failures.is_empty() && !options.shrink_time.is_zero() {
            let why = shrinker.trouble.unwrap_or_else(|| "time ran out (--shrink-time)".into());
            notes.push(format!("shrinking stopped early: {why}"));
        }
        let Tally { calls, lost, coverage, .. } = tally;
        let coverage = coverage.summary();
        Report {
            scenarios,
            calls,
            lost,
            coverage,
            failures,
            broken_contract,
            doubts,
            notes,
            traces,
        }
    }
}
