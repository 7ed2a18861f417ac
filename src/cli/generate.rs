//! `statewalk generate`, and its flags, which other commands share.

use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;

use super::{CliError, Context};
use crate::check::check_safety;
use crate::generate::{Generator, Goal, MaxLength, Options};
use crate::graph::StateGraph;
use crate::limits::{Stop, Verdict};
use crate::model::Model;
use crate::report::{self, style::counted};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The file to write [default: out/<model>/scenarios.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// What to generate.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// What the scenarios are to cover
    #[arg(long, value_name = "GOAL", value_enum, default_value_t)]
    pub cover: Goal,
    /// The most calls in one scenario; 0 is no limit [default: 50, or more for a deep graph]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// The most calls in all, spent on outcomes first, then states, then transitions
    #[arg(long, value_name = "N")]
    max_calls: Option<NonZeroU64>,
    /// The most calls in one race
    #[arg(long, value_name = "N", default_value_t = Options::default().width as u8,
        value_parser = clap::value_parser!(u8).range(2..=Options::MAX_WIDTH as i64))]
    width: u8,
}

impl Flags {
    pub(super) fn options(&self, context: &Context) -> Options {
        Options {
            goal: self.cover,
            max_length: self.max_length.map_or(MaxLength::Short, MaxLength::from),
            max_calls: self.max_calls.map(u64::from),
            width: self.width.into(),
            seed: context.shared.seed,
            limits: context.limits.clone(),
        }
    }
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let options = args.flags.options(context);
    let graph =
        context.searching(|usual| StateGraph::build(model, &options.exploration(usual.clone())));
    let Some(verdict) = judge_graph(model, &graph, context)? else { return Ok(Verdict::Violated) };
    let was_cut_on_purpose = options.goal == Goal::Random && graph.stop() == Some(Stop::States);
    let verdict = if was_cut_on_purpose && verdict == Verdict::Inconclusive {
        Verdict::Holds
    } else {
        verdict
    };

    let mut generator = Generator::new(model, &graph, &options);
    let path = args.output.clone().unwrap_or_else(|| context.out_dir().join("scenarios.json"));
    let written = context.write_file(&path, |out| {
        write_suite(&mut generator, out, |_| false, context)?;
        // An error leaves the old file in place, which is better than a part of the new one.
        generator.stop().map_or(Ok(()), |stop| Err(io::Error::other(stop.to_string())))
    });
    let wrote = match generator.stop() {
        Some(_) => " Nothing was written.".into(),
        None => written.map(|()| format!("\nWrote {}\n", path.display()))?,
    };
    let report = generator.report();
    let verdict = verdict.max(report.stop.map_or(Verdict::Holds, |_| Verdict::Inconclusive));
    context.print(
        || report::generate::text(&report) + &wrote,
        || report::coverage::WithVerdict { verdict, result: &report },
    )?;
    Ok(verdict)
}

/// The verdict that the graph alone gives. `None` if the contract is broken and `--keep-going`
/// was not given; that has then been printed, and there is nothing more to do.
pub(super) fn judge_graph<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    context: &Context,
) -> Result<Option<Verdict>, CliError> {
    let (signature, report) = (model.signature(), check_safety(model, graph));
    // A goal that no state meets has no counterexample, and spoils no scenario.
    let is_broken = |property: &crate::check::PropertyResult| {
        property.verdict == Verdict::Violated && property.kind != crate::check::Kind::Reachable
    };
    let text = || report::check::text(signature, &report);
    if !report.properties.iter().any(is_broken) {
        if graph.stop() == Some(Stop::Evaluation) {
            context.remark(text());
        }
        return Ok(Some(graph.stop().map_or(Verdict::Holds, |_| Verdict::Inconclusive)));
    }
    if context.shared.keep_going {
        context.remark(text());
        return Ok(Some(Verdict::Violated));
    }
    let advice = "\nThe contract has a violation. Fix it, or go on regardless with --keep-going.";
    context.print(|| text() + advice, || report::check::json(signature, &report))?;
    Ok(None)
}

/// Writes what `generator` has left as a suite, showing progress.
pub(super) fn write_suite<W: Write>(
    generator: &mut Generator,
    out: W,
    is_full: impl Fn(&W) -> bool,
    context: &Context,
) -> io::Result<()> {
    let progress = context.progress();
    let tell = |calls| progress.set_message(counted(calls, "call") + " written");
    generator.write_until(out, tell, is_full)
}
