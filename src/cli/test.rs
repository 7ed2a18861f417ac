//! `statewalk test`.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::context::duration;
use super::{CliError, Context, generate, page};
use crate::generate::Goal;
use crate::graph::StateGraph;
use crate::limits::Verdict;
use crate::model::{Model, Signature};
use crate::report::style::{count, counted};
use crate::report::test::{Saved, Tests};
use crate::report::{self, html};
use crate::run::{self, Cause, Failure, Launch, Options, Progress, Report, Shard, Soak, Work};
use crate::target::{Target, Transport};
use crate::trace::{self, Nesting, Scenario};

/// Generation's flags, which mean nothing where no suite is generated.
const SUITE_FLAGS: [&str; 3] = ["max_length", "max_calls", "width"];

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Suites, scenarios, traces, saved failures or counterexamples [default: a generated suite]
    #[arg(value_name = "SCENARIOS", conflicts_with_all = SUITE_FLAGS)]
    scenarios: Vec<PathBuf>,
    /// The target file, which says how to start, reset and call the system
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    /// The folder for traces and failures [default: out/<model>]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    suite: generate::Flags,
    /// Run only the scenarios with this text in their names
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Run only the i-th of n parts of the suite
    #[arg(long, value_name = "i/n")]
    shard: Option<Shard>,
    /// Run this many scenarios at once, each in its own instance or namespace
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = up_to(256))]
    jobs: u16,
    /// Run each scenario this often [default: 10 for a race, else 1]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU16>,
    /// Count timeouts, broken connections and the target's `lost` statuses as lost calls
    #[arg(long)]
    faults: bool,
    /// Soak: have this many clients call at random, all at once [default: 4]
    #[arg(long, value_name = "N", value_parser = up_to(256))]
    clients: Option<u16>,
    /// Soak for this long [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    duration: Option<Duration>,
    /// How long to poll for background work before it is a failure
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10s")]
    poll_timeout: Duration,
    /// How long to spend on shrinking failures; 0 turns it off
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s")]
    shrink_time: Duration,
    /// Stop once this many scenarios have failed
    #[arg(long, value_name = "N", default_value = "100")]
    max_failures: NonZeroUsize,
    #[command(flatten)]
    page: page::Flags,
}

fn up_to(most: i64) -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=most)
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let signature = model.signature();
    let target = Target::load(&args.target, signature)?;
    let work = args.work(signature, context)?;
    let output = Output::new(args, context);
    let result = test(model, &target, args.options(work, &output, context), &output, context);
    // A limit can end the run before it has anything to report, such as while the system starts.
    if let (Err(_), Some(stop)) = (&result, context.limits.expired()) {
        let doubt = format!("{stop} stopped the run before any scenario");
        context.print(|| format!("inconclusive: {doubt}"), || report::test::not_begun(&doubt))?;
        return Ok(Verdict::Inconclusive);
    }
    let (report, graph) = result?;

    let saved = (1..).zip(&report.failures).map(|(number, failure)| {
        let file = output.failure(number);
        context.write_file(&file, |out| trace::write_scenario(out, &failure.steps))?;
        Ok(Saved { replay: args.replay(&file, failure, context), file })
    });
    let tests =
        Tests { signature, report: &report, saved: saved.collect::<Result<_, CliError>>()? };
    let path = output.folder.join(format!("{}{}", output.prefix, page::REPORT));
    let wrote = args.page.write(context, path, || {
        let traces = page::first_scenarios(&report.traces);
        html::of_test(model, &graph, &tests, &traces, &context.limits)
    })?;
    context.print(|| tests.text() + &wrote, || tests.json())?;
    args.junit
        .iter()
        .try_for_each(|path| context.write_file(path, |out| tests.write_junit(out)))?;
    Ok(report.verdict())
}

/// Starts the system, tests it, and stops it.
fn test<'m, M: Model>(
    model: &'m M,
    target: &Target,
    options: Options,
    output: &Output,
    context: &Context,
) -> Result<(Report, StateGraph<'m, M::State>), CliError> {
    let fixture = context.start.as_ref().map(|start| start.file.clone());
    let mut driver = run::connect(target, &Launch { fixture, limits: context.limits.clone() })?;
    let start = context.start.as_ref().filter(|_| !driver.starts_from_fixture());
    let setup = start.map(|start| start.setup(model, context)).transpose()?;
    output.clear()?;
    let (mut report, graph) =
        run::test_with_graph(model, driver.as_mut(), &Options { setup, ..options })?;
    let mut entries = report.failures.iter().flat_map(|failure| &failure.steps.entries);
    if matches!(target.transport, Transport::Process(_))
        && target.start.is_none()
        && entries.any(|entry| entry.steps().len() > 1)
    {
        let note = "each racing call has its own adapter process, so races fail if the adapters \
                    do not share their state";
        report.notes.push(note.into());
    }
    Ok((report, graph))
}

impl Args {
    fn work(&self, signature: &Signature, context: &Context) -> Result<Work, CliError> {
        if self.clients.is_some() || self.duration.is_some() {
            if !self.scenarios.is_empty() || self.filter.is_some() || self.shard.is_some() {
                let why =
                    "a soak run makes up its calls, so it takes no scenarios, --filter or --shard";
                return Err(CliError::new(why));
            }
            let duration = self.duration.unwrap_or(Duration::from_secs(10));
            let clients = self.clients.unwrap_or(4).into();
            return Ok(Work::Soak(Soak { clients, duration, seed: context.shared.seed }));
        }
        if self.scenarios.is_empty() {
            return Ok(Work::Generated(self.suite.options(context)));
        }
        let files = self.scenarios.iter().map(|path| read_scenarios(path, signature, context));
        Ok(Work::Given(files.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect()))
    }

    fn options(&self, work: Work, output: &Output, context: &Context) -> Options {
        let bar = context.progress();
        Options {
            work,
            exploration: context.explore_options(),
            jobs: self.jobs.into(),
            filter: self.filter.clone(),
            shard: self.shard,
            repeat: self.repeat.map(|times| times.get().into()),
            faults: self.has_faults(),
            poll_timeout: self.poll_timeout,
            shrink_time: self.shrink_time,
            max_failures: self.max_failures.get(),
            traces: Some(output.folder.join("traces").join(&output.prefix)),
            setup: None,
            progress: Some(Arc::new(move |progress| bar.set_message(describe(progress)))),
        }
    }

    fn has_faults(&self) -> bool {
        self.faults || self.suite.cover == Goal::Faults
    }

    /// The command that runs a saved failure, often enough for a flaky one to show.
    fn replay(&self, file: &Path, failure: &Failure, context: &Context) -> String {
        let mut words =
            vec![file.display().to_string(), "--target".into(), self.target.display().to_string()];
        if failure.is_flaky() {
            let repeats = 10 * failure.reruns / failure.reproduced.max(1);
            words.extend(["--repeat".into(), repeats.to_string()]);
        }
        if matches!(failure.cause, Cause::Stuck(..))
            && self.poll_timeout != Options::default().poll_timeout
        {
            words.extend(["--poll-timeout".into(), self.poll_timeout.as_secs_f64().to_string()]);
        }
        words.extend(self.has_faults().then(|| "--faults".into()));
        let start = if failure.is_in_setup { Vec::new() } else { context.shared.start.words() };
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        context.command_line_starting(start, "test", &words)
    }
}

fn read_scenarios(
    path: &Path,
    signature: &Signature,
    context: &Context,
) -> Result<Vec<Scenario>, CliError> {
    let trace::Suite { header, mut scenarios } = trace::read(path, Nesting::Scenarios)?;
    if let Some(other) = header.contract.filter(|name| *name != signature.name) {
        return Err(CliError::in_file(
            path,
            format!("it is a suite for {other:?}, not for {}", signature.name),
        ));
    }
    if header.fingerprint.is_some_and(|it| it != signature.fingerprint()) {
        let path = path.display();
        context.remark(format!(
            "{path}: the contract's names or types have changed since this suite was made"
        ));
    }
    if scenarios.iter().all(|scenario| scenario.entries.is_empty()) {
        return Err(CliError::in_file(path, "it has no steps"));
    }
    let is_one = scenarios.len() == 1;
    for (number, scenario) in (1..).zip(&mut scenarios).filter(|(_, it)| it.name.is_empty()) {
        scenario.name = if is_one {
            path.display().to_string()
        } else {
            format!("{} #{number}", path.display())
        };
    }
    Ok(scenarios)
}

fn describe(progress: Progress) -> String {
    match progress {
        Progress::Running { done, total, calls, failed } => {
            let of = total.map_or_default(|_| format!("{} of ", count(done as u64)));
            let scenarios = counted(total.unwrap_or(done) as u64, "scenario");
            format!("{of}{scenarios}, {}, {failed} failed", counted(calls, "call"))
        }
        Progress::Soaking(calls) => format!("soaking: {}", counted(calls, "call")),
        Progress::Checking(calls) => format!("checking a history of {}", counted(calls, "call")),
        Progress::Shrinking(calls) => format!("shrinking: {}", counted(calls as u64, "call")),
    }
}

/// Where a run's files go. Shards can share a folder, as each has its own prefix.
struct Output {
    folder: PathBuf,
    prefix: String,
}

impl Output {
    fn new(args: &Args, context: &Context) -> Output {
        let mut folder = args.output.clone().unwrap_or_else(|| context.out_dir());
        let inputs: Vec<PathBuf> = args.scenarios.iter().flat_map(|it| it.canonicalize()).collect();
        let holds_input = |part: PathBuf| {
            part.canonicalize()
                .is_ok_and(|part| inputs.iter().any(|input| input.parent() == Some(&part)))
        };
        // A replay must not write over what it replays, nor over the other failures beside it.
        while holds_input(folder.join("failures")) || holds_input(folder.join("traces")) {
            folder.push("replay");
        }
        let shard =
            args.shard.map(|shard| format!("shard-{}-", shard.to_string().replace('/', "-of-")));
        Output { folder, prefix: shard.unwrap_or_default() }
    }

    fn failure(&self, number: usize) -> PathBuf {
        self.folder.join("failures").join(format!("{}failure-{number}.json", self.prefix))
    }

    /// Removes the traces of the last run, which would count toward this one's coverage.
    fn clear(&self) -> Result<(), CliError> {
        let trace =
            |job| self.folder.join("traces").join(format!("{}job-{job}.jsonl", self.prefix));
        let mut old = (1..=256).map(trace).filter(|path| path.is_file());
        old.try_for_each(|path| {
            std::fs::remove_file(&path).map_err(|cause| CliError::in_file(&path, cause))
        })
    }
}
