//! `statewalk check`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{CliError, Context};
use crate::check::{Report, check};
use crate::limits::Verdict;
use crate::model::Model;
use crate::report;
use crate::trace::SuiteWriter;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Where to save counterexamples as scenarios [default: out/<model>/counterexamples.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let began = Instant::now();
    let report = context.searching(|options| check(model, options));
    remark_on_speed(&report, began, context);
    let path = args.output.clone().unwrap_or_else(|| context.out_dir().join(COUNTEREXAMPLES));
    let saved = save_counterexamples(model, &report, &path, context);
    let signature = model.signature();
    context.print(
        || report::check::text(signature, &report) + &saved,
        || report::check::json(signature, &report),
    )?;
    Ok(report.verdict())
}

pub(super) const COUNTEREXAMPLES: &str = "counterexamples.json";

/// Says how fast a search was, if it was long enough to tell.
pub(super) fn remark_on_speed(report: &Report, began: Instant, context: &Context) {
    let seconds = began.elapsed().as_secs_f64();
    if seconds >= 1.0 {
        let rate = report::style::count((report.states as f64 / seconds) as u64);
        context.remark(format_args!("Searched for {seconds:.1} s, at {rate} states a second."));
    }
}

/// Saves the counterexamples that have calls, if any, and returns the lines that say so.
/// A failure to save must not hide the violation, so it is only remarked on.
pub(super) fn save_counterexamples<M: Model>(
    model: &M,
    report: &Report,
    path: &Path,
    context: &Context,
) -> String {
    let violated = report.properties.iter().filter(|result| result.verdict == Verdict::Violated);
    let scenarios = violated.filter_map(|p| Some(p.witness.as_ref()?.to_scenario(model, &p.name)));
    let scenarios: Vec<_> = scenarios.filter(|scenario| !scenario.entries.is_empty()).collect();
    if scenarios.is_empty() {
        return String::new();
    }
    let saved = context.write_file(path, |out| {
        let signature = model.signature();
        let mut suite = SuiteWriter::new(out, &signature.name, &signature.fingerprint())?;
        scenarios.iter().try_for_each(|scenario| suite.write(scenario))?;
        suite.finish().map(drop)
    });
    if let Err(error) = saved {
        error.print(false);
        return String::new();
    }
    let replay = context.command_line("test", &[&path.to_string_lossy(), "--target", "TARGET"]);
    format!("\nTo replay the calls on a real system:\n  {replay}\n")
}
