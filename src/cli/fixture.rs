//! `statewalk fixture`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::source::{Source, WithModel};
use super::start::refused;
use super::{CliError, Context};
use crate::fixture::{Fixture, Leniency, Unreached, nearest};
use crate::limits::Verdict;
use crate::model::Model;
use crate::report::fixture::Finding;
use crate::simulate::{Harness, endings};
use crate::trace::{self, Nesting, Scenario};
use crate::value::Json;

#[derive(clap::Subcommand)]
pub(super) enum Command<S: Source> {
    /// Save the state at the end of a scenario or trace, or the nearest state that fits
    Capture(WithModel<S, CaptureArgs>),
    /// Check that fixtures fit the contract
    Check(WithModel<S, CheckArgs>),
    /// Write the shortest calls that reach a fixture
    Path(WithModel<S, PathArgs>),
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct CaptureArgs {
    /// A scenario or trace [default: none, which saves the starting state]
    scenario: Option<PathBuf>,
    /// Save the nearest state in which this is true
    #[arg(long = "where", value_name = "EXPR", conflicts_with = "scenario")]
    condition: Option<String>,
    /// The fixture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Which scenario, if the file has several: its name, or its number from 1
    #[arg(long, requires = "scenario")]
    name: Option<String>,
    /// Which state, if the calls can end in several
    #[arg(long, value_name = "N")]
    pick: Option<NonZeroUsize>,
    /// Save only these variables
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    only: Vec<String>,
    /// Keep this text with the fixture
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    metadata: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, text)| (name.into(), text.into())).ok_or("expected NAME=TEXT")
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct CheckArgs {
    /// Fixtures, or folders that hold one for this contract
    #[arg(required = true, value_name = "FILE")]
    fixtures: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct PathArgs {
    /// The fixture to reach
    #[arg(value_name = "FILE")]
    fixture: PathBuf,
    /// Where to write the calls [default: only print them]
    #[arg(short, long, value_name = "SCENARIO")]
    output: Option<PathBuf>,
}

pub(super) fn capture<M: Model>(
    model: &M,
    args: &CaptureArgs,
    context: &Context,
) -> Result<Verdict, CliError> {
    let states = match (&args.scenario, &args.condition) {
        (Some(path), _) => end_of(model, path, args.name.as_deref(), context)?,
        (None, Some(condition)) => first_where(model, condition, context)?,
        (None, None) => Ok(model.initial()?),
    };
    let states = match states {
        Ok(states) => states,
        Err(finding) => return conclude(model, &finding, context),
    };
    let state = match (args.pick, &states[..]) {
        (None, [state]) => state,
        (None, _) => {
            let states = states.iter().map(|state| model.state_to_json(state)).collect();
            return conclude(model, &Finding::Ambiguous(states), context);
        }
        (Some(pick), _) => states.get(pick.get() - 1).ok_or_else(|| {
            CliError::new(format!("--pick {pick} is past the last state, {}", states.len()))
        })?,
    };
    let is_migration = args.scenario.is_none() && args.condition.is_none();
    let mut fixture = match context.start.as_ref().filter(|_| is_migration) {
        Some(start) => {
            let leniency: Leniency = context.shared.start.leniency();
            Harness::from_fixture(model, &start.fixture, leniency)?.capture()?
        }
        None => Fixture::capture(model, state)?,
    };
    if !args.only.is_empty() {
        fixture = fixture.only(model.signature(), &args.only)?;
    }
    for (name, text) in &args.metadata {
        fixture.metadata.insert(name, text.as_str());
    }
    // A file that every other command would refuse is of no use.
    fixture.state(model, Leniency::default()).map_err(|refusal| refusal.of(&args.output))?;
    context.write_file(&args.output, |out| write!(out, "{fixture}"))?;
    conclude(
        model,
        &Finding::Captured { file: &args.output, entries: fixture.states.len() },
        context,
    )
}

/// The states to choose from, or why there are none.
type States<M> = Result<Vec<<M as Model>::State>, Finding<'static>>;

fn end_of<M: Model>(
    model: &M,
    path: &Path,
    name: Option<&str>,
    context: &Context,
) -> Result<States<M>, CliError> {
    let scenarios = trace::read(path, Nesting::Groups)?.scenarios;
    let none = Scenario::default();
    let scenario = match (name, &scenarios[..]) {
        (None, []) => Ok(&none),
        (None, [only]) => Ok(only),
        (None, all) => Err(format!("it has {} scenarios; choose one with --name", all.len())),
        (Some(name), all) => {
            let numbered = || all.get(name.parse::<NonZeroUsize>().ok()?.get() - 1);
            let found = all.iter().find(|scenario| scenario.name == name).or_else(numbered);
            found.ok_or_else(|| format!("it has no scenario `{name}`"))
        }
    };
    let scenario = scenario.map_err(|problem| CliError::in_file(path, problem))?;
    match endings(model, scenario, &context.limits) {
        Ok(states) => Ok(Ok(states)),
        Err(why) => {
            let verdict = why.verdict().ok_or_else(|| CliError::in_file(path, &why))?;
            Ok(Err(Finding::Nothing(verdict, format!("{}: {why}", path.display()))))
        }
    }
}

fn first_where<M: Model>(
    model: &M,
    source: &str,
    context: &Context,
) -> Result<States<M>, CliError> {
    let condition = model.expression(source).map_err(CliError::new)?;
    let (has_failed, other, limit) = (AtomicBool::new(false), OnceLock::new(), OnceLock::new());
    let fits = |state: &M::State| match condition(state) {
        Ok(Json::Bool(fits)) => fits,
        // This ends the search, which could never succeed.
        Ok(value) => {
            other.get_or_init(|| value.kind());
            true
        }
        Err(fault) if fault.is_limit() => {
            limit.get_or_init(|| fault);
            true
        }
        // `accounts["bob"] == 10` is not true where there is no such account.
        Err(_) => {
            has_failed.store(true, Ordering::Relaxed);
            false
        }
    };
    let starts = model.initial()?;
    let way = context.searching(|options| nearest(model, starts, &fits, options));
    if let Some(kind) = other.get() {
        return Err(CliError::new(format!("--where must be true or false, not {kind}")));
    }
    Ok(match limit.into_inner().map_or(way, |fault| Err(Unreached::Fault(fault))) {
        Ok(way) => Ok(vec![model.state_from_json(way.last_state())?]),
        Err(why) => {
            let note = if has_failed.into_inner() { "; in some, it has no value" } else { "" };
            Err(Finding::Nothing(why.verdict(), format!("{source}: {why}{note}")))
        }
    })
}

pub(super) fn check<M: Model>(
    model: &M,
    args: &CheckArgs,
    context: &Context,
) -> Result<Verdict, CliError> {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for path in &args.fixtures {
        match context.shared.start.load(model, path) {
            Ok((file, ..)) => files.push(file),
            Err(error) => errors.push(error),
        }
    }
    if !errors.is_empty() {
        return Err(refused(errors));
    }
    conclude(model, &Finding::Valid(files), context)
}

pub(super) fn path<M: Model>(
    model: &M,
    args: &PathArgs,
    context: &Context,
) -> Result<Verdict, CliError> {
    let loaded = context.shared.start.load(model, &args.fixture);
    let (file, _, goal) = loaded.map_err(|error| refused([error]))?;
    let starts = model.initial()?;
    let way = match context.searching(|options| nearest(model, starts, &|it| *it == goal, options))
    {
        Ok(way) => way,
        Err(why) => {
            let message = format!("{}: {why}", file.display());
            return conclude(model, &Finding::Nothing(why.verdict(), message), context);
        }
    };
    if let Some(output) = &args.output {
        context
            .write_file(output, |out| trace::write_scenario(out, &way.to_scenario(model, "")))?;
    }
    conclude(model, &Finding::Reached { way: &way, file: args.output.as_deref() }, context)
}

fn conclude<M: Model>(
    model: &M,
    finding: &Finding,
    context: &Context,
) -> Result<Verdict, CliError> {
    context.print(|| finding.text(model.signature()), || finding.json(model.signature()))?;
    Ok(finding.verdict())
}
