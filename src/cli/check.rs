//! `statewalk check`.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{CliError, Context};
use crate::check::{Report, check, check_with_stats, simulate};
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
    /// Also count the states at each depth, and the distinct values of each variable
    #[arg(long)]
    stats: bool,
    /// Make seeded random walks in place of a search; each has at most --depth steps, or 100
    #[arg(long, conflicts_with = "stats")]
    simulate: bool,
    /// How many walks to make [default: 2000, or as many as fit in --timeout]
    #[arg(long, value_name = "N", requires = "simulate")]
    walks: Option<NonZeroU64>,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let began = Instant::now();
    let (report, stats) = context.searching(|options| {
        if args.simulate {
            let by_default = if options.limits.deadline.is_some() { u64::MAX } else { WALKS };
            let walks = args.walks.map_or(by_default, u64::from);
            (simulate(model, options, walks, context.shared.seed), None)
        } else if args.stats {
            let (report, stats) = check_with_stats(model, options);
            (report, Some(stats))
        } else {
            (check(model, options), None)
        }
    });
    remark_on_speed(&report, began, context);
    let path = args.output.clone().unwrap_or_else(|| context.out_dir().join(COUNTEREXAMPLES));
    let saved = save_counterexamples(model, &report, &path, context);
    let signature = model.signature();
    context.print(
        || {
            let stats = stats.as_ref().map_or_default(report::stats::text);
            report::check::text(signature, &report) + &stats + &saved
        },
        || {
            let mut json = report::check::json(signature, &report);
            if let Some(stats) = &stats {
                json.insert("stats", crate::json!(stats));
            }
            json
        },
    )?;
    Ok(report.verdict())
}

const WALKS: u64 = 2000;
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
