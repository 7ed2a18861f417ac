//! `statewalk coverage`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::generate::judge_graph;
use super::nesting::fits_only_as;
use super::{CliError, Context, page};
use crate::coverage::{Coverage, UncreditedKind};
use crate::graph::StateGraph;
use crate::limits::Verdict;
use crate::model::Model;
use crate::report::coverage::{self as report, Measured, Problem, WithVerdict};
use crate::report::html;
use crate::trace::{self, Item, Nesting, Scenario};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Suites, scenarios or traces
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also plant faults in the graph, and report the share that would be caught
    #[arg(long)]
    faults: bool,
    /// Exit with 1 if less than this share of transitions is covered, or of faults is caught
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// The most gaps of each kind to list [default: 5, or 1000 with --json]
    #[arg(long, value_name = "N")]
    gaps: Option<usize>,
    #[command(flatten)]
    page: page::Flags,
}

fn percent(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it));
    percent.ok_or_else(|| "expected a number from 0 to 100".into())
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let graph = context.searching(|options| StateGraph::build(model, options));
    let Some(verdict) = judge_graph(model, &graph, context)? else { return Ok(Verdict::Violated) };
    let coverage = Coverage::new(model, &graph).with_limits(&context.limits);
    let mut coverage = if args.faults { coverage.with_faults() } else { coverage };
    let mut problems = Vec::new();
    for path in &args.files {
        add_file(&mut coverage, model, path, &mut problems, context)?;
    }

    let summary = match args.gaps.or((!context.shared.json).then_some(report::GAPS_SHOWN)) {
        Some(most) => coverage.summary_with_gaps(most),
        None => coverage.summary(),
    };
    let verdict = problems.iter().map(|problem| problem.verdict).fold(verdict, Verdict::max);
    let measured = Measured { summary, problems, fail_under: args.fail_under };
    // Figures that a limit left incomplete can neither meet the bar nor miss it.
    let is_under = verdict == Verdict::Holds && !measured.shortfalls().is_empty();
    let verdict = if is_under { Verdict::Violated } else { verdict };
    let wrote = args.page.write(context, context.out_dir().join(page::REPORT), || {
        let summary = coverage.summary_with_gaps(html::GAPS_OF_A_KIND);
        let scenarios = page::first_scenarios(&args.files);
        html::of_coverage(
            model,
            &graph,
            &summary,
            (&measured, verdict),
            &scenarios,
            &context.limits,
        )
    })?;
    context.print(
        || report::text(&measured) + &wrote,
        || WithVerdict { verdict, result: &measured },
    )?;
    Ok(verdict)
}

/// Adds the file's scenarios one at a time, so that a large suite is never held whole.
pub(super) fn add_file<M: Model>(
    coverage: &mut Coverage,
    model: &M,
    path: &Path,
    problems: &mut Vec<Problem>,
    context: &Context,
) -> Result<(), CliError> {
    let (mut open, mut count, mut flow) = (None::<Scenario>, 0, ControlFlow::Continue(()));
    let mut close = |scenario: Option<Scenario>| {
        let Some(scenario) = scenario else { return ControlFlow::Continue(()) };
        count += 1;
        let Err(uncredited) = coverage.add(&scenario) else { return ControlFlow::Continue(()) };
        let name = if scenario.name.is_empty() {
            format!("scenario {count}")
        } else {
            format!("`{}`", scenario.name)
        };
        let message = format!("{}: {name}, {uncredited}", path.display());
        let verdict = match uncredited.kind {
            UncreditedKind::Invalid => return ControlFlow::Break(Err(CliError::new(message))),
            UncreditedKind::Rejected => Verdict::Violated,
            UncreditedKind::Unknown => Verdict::Inconclusive,
        };
        problems.push(Problem { verdict, message });
        context.limits.exceeded().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(Ok(())))
    };
    let signature = model.signature();
    let is_one_trace = fits_only_as(Nesting::Groups, model, path, &context.limits);
    let nesting = if is_one_trace { Nesting::Groups } else { Nesting::Scenarios };
    let header = trace::stream(path, nesting, &mut |item| {
        match item {
            Item::Begin(name) => flow = close(open.replace(Scenario { name, entries: Vec::new() })),
            Item::Entry(entry, _) => open.get_or_insert_default().entries.push(entry),
        }
        if flow.is_break() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if let Some(other) = header.contract.filter(|name| *name != signature.name) {
        return Err(CliError::in_file(
            path,
            format!("this suite is for `{other}`, not `{}`", signature.name),
        ));
    }
    if header.fingerprint.is_some_and(|it| it != signature.fingerprint()) {
        context.remark(format_args!(
            "{}: the contract's names or types have changed since this suite was generated",
            path.display()
        ));
    }
    let flow = if flow.is_break() { flow } else { close(open) };
    flow.break_value().unwrap_or(Ok(()))
}
