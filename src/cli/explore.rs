//! `statewalk explore`: the main job.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use bytesize::ByteSize;

use super::check::{COUNTEREXAMPLES, remark_on_speed, save_counterexamples};
use super::generate::write_suite;
use super::page::{REPORT, first_scenarios};
use super::{CliError, Context};
use crate::check::check_graph;
use crate::coverage::Summary;
use crate::generate::{self, Generator};
use crate::graph::StateGraph;
use crate::limits::Verdict;
use crate::model::Model;
use crate::report::html;
use crate::report::{self, style::count, style::counted};

/// The size of a short step in a suite, from which to guess how many fit in a file.
const USUAL_STEP_BYTES: u64 = 128;
const SAMPLE_STATES: usize = 4096;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The folder to write to [default: out/<model>]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The most to write to any one file
    #[arg(long, value_name = "SIZE", default_value = "32MiB")]
    max_file_size: ByteSize,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let began = Instant::now();
    let (graph, report) = context.searching(|options| {
        // The rest is for coverage and the report, which need memory for each state too.
        let mut search = options.clone();
        search.limits.max_memory = options.limits.max_memory / 4 * 3;
        let graph = StateGraph::build(model, &search);
        let report = check_graph(model, &graph, options);
        (graph, report)
    });
    remark_on_speed(&report, began, context);

    let folder = args.output.clone().unwrap_or_else(|| context.out_dir());
    let mut files =
        Files { folder, cap: args.max_file_size.as_u64(), context, lines: String::new() };
    let states = graph.state_count();
    files.write_graph("graph.dot", states, |count, out| {
        graph.write_dot_of_first(count, model, out)
    })?;
    files.write_graph("graph.json", states, |count, out| {
        graph.write_json_of_first(count, model, out)
    })?;
    let suite = files.write_suite(model, &graph)?;
    files.write_coverage(&suite.coverage)?;
    let scenarios = first_scenarios(&[files.folder.join("scenarios.json")]);
    let page =
        html::of_explore(model, &graph, &report, &suite, &scenarios, files.cap, &context.limits);
    files.write_page(&page)?;
    let saved = save_counterexamples(model, &report, &files.folder.join(COUNTEREXAMPLES), context);

    let signature = model.signature();
    context.print(
        || {
            let (checked, generated) =
                (report::check::text(signature, &report), report::generate::brief(&suite));
            format!("{checked}\n{generated}\n{}{saved}", files.lines)
        },
        || report::check::json(signature, &report),
    )?;
    Ok(report.verdict())
}

/// The folder of results, and the lines that list what went into it.
struct Files<'a> {
    folder: PathBuf,
    cap: u64,
    context: &'a Context,
    lines: String,
}

impl Files<'_> {
    /// Lists a file that was written, with what there is to say about it.
    fn list(&mut self, name: &str, remark: &str) {
        let line = format!("Wrote {} {remark}", self.folder.join(name).display());
        let _ = writeln!(self.lines, "{}", line.trim_end());
    }

    /// Writes the default suite, or as many calls as fit under the cap.
    fn write_suite<M: Model>(
        &mut self,
        model: &M,
        graph: &StateGraph<M::State>,
    ) -> Result<generate::Report, CliError> {
        let limits = self.context.limits.clone();
        let mut options = generate::Options { limits, ..Default::default() };
        let (mut max_calls, mut text) = (self.cap / USUAL_STEP_BYTES, Vec::new());
        let suite = loop {
            options.max_calls = Some(max_calls);
            let mut generator = Generator::new(model, graph, &options);
            text.clear();
            let is_full = |text: &&mut Vec<u8>| text.len() as u64 > self.cap / 16 * 15;
            write_suite(&mut generator, &mut text, is_full, self.context)?;
            let suite = generator.report();
            if suite.calls == 0 || text.len() as u64 <= self.cap {
                break suite;
            }
            max_calls = (suite.calls as f64 * 0.9 * self.cap as f64 / text.len() as f64) as u64;
        };
        let path = self.folder.join("scenarios.json");
        self.context.write_file(&path, |out| out.write_all(&text))?;
        let whole = self.context.command_line("generate", &["-o", &path.to_string_lossy()]);
        let remark = format!("with only {}. For all:\n  {whole}", counted(suite.calls, "call"));
        let is_cut = suite.findings.ran_out_of_calls || suite.stop.is_some();
        self.list("scenarios.json", if is_cut { &remark } else { "" });
        Ok(suite)
    }

    /// Writes the coverage, with as many of its gaps as fit under the cap.
    fn write_coverage(&mut self, whole: &Summary) -> Result<(), CliError> {
        let mut summary = whole.clone();
        let mut text = serde_json::to_string_pretty(&summary)?;
        while text.len() as u64 >= self.cap && !summary.gaps.is_empty() {
            summary.gaps_left_out += summary.gaps.drain(summary.gaps.len() / 2..).len() as u64;
            text = serde_json::to_string_pretty(&summary)?;
        }
        self.context
            .write_file(&self.folder.join("coverage.json"), |out| writeln!(out, "{text}"))?;
        let (listed, all) =
            (summary.gaps.len() as u64, summary.gaps.len() as u64 + summary.gaps_left_out);
        let suite = self.folder.join("scenarios.json");
        let arguments = [&suite.to_string_lossy(), "--json", "--gaps", &all.to_string()];
        let whole = self.context.command_line("coverage", &arguments);
        let remark =
            format!("with {} of {}. For all:\n  {whole}", count(listed), counted(all, "gap"));
        self.list("coverage.json", if listed < all { &remark } else { "" });
        Ok(())
    }

    fn write_page(&mut self, page: &str) -> Result<(), CliError> {
        let refusal = "The report does not fit in --max-file-size.";
        let fits = page.len() as u64 <= self.cap;
        // The refusal takes the place of any older report, which would mislead.
        let text = if fits { page } else { refusal };
        self.context.write_file(&self.folder.join(REPORT), |out| out.write_all(text.as_bytes()))?;
        self.list(REPORT, if fits { "" } else { "with nothing in it; raise --max-file-size." });
        Ok(())
    }

    /// Writes as many of the graph's first states as fit under the cap.
    fn write_graph(
        &mut self,
        name: &str,
        states: usize,
        write: impl Fn(usize, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), CliError> {
        // The size of a sample says how many states to try; an overshoot is tried again, smaller.
        let (path, mut kept) = (self.folder.join(name), states);
        let scaled = |kept: usize, room: f64| states.min((kept as f64 * room) as usize);
        if states > SAMPLE_STATES {
            let mut sample = Vec::new();
            write(SAMPLE_STATES, &mut sample)?;
            kept = scaled(SAMPLE_STATES, self.cap as f64 / sample.len() as f64);
        }
        loop {
            self.context.write_file(&path, |out| write(kept, out))?;
            let room = self.cap as f64 / path.metadata()?.len() as f64;
            if kept == 0 || room >= 1.0 {
                break;
            }
            kept = scaled(kept, room * 0.9);
        }
        let whole = self.context.command_line("graph", &["-o", &path.to_string_lossy()]);
        let (part, all) = (count(kept as u64), count(states as u64));
        let remark = format!("with the first {part} of {all} states. For all:\n  {whole}");
        self.list(name, if kept < states { &remark } else { "" });
        Ok(())
    }
}
