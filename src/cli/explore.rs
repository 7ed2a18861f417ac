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

const SCENARIOS: &str = "scenarios.json";
/// The size of a short step in a suite, from which to guess how many fit in a file.
const USUAL_STEP_BYTES: u64 = 128;
/// About what the files take to make, however small the graph.
const REPORT_BYTES: u64 = 32 << 20;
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
        let all = options.limits.max_memory;
        search.limits.max_memory -= (all / 4).max(REPORT_BYTES.min(all / 5 * 2));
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
    let mut suite = files.write_suite(model, &graph)?;
    files.write_coverage(&mut suite.coverage)?;
    let scenarios = first_scenarios(&[files.folder.join(SCENARIOS)]);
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

    /// Writes a file of up to `most` things, and again with fewer until it fits under the cap.
    /// `write` says how many it wrote, and so does this.
    fn write_capped(
        &self,
        name: &str,
        mut most: usize,
        mut write: impl FnMut(usize, &mut dyn Write) -> io::Result<usize>,
    ) -> Result<usize, CliError> {
        let path = self.folder.join(name);
        loop {
            self.context.write_file(&path, |out| write(most, out).map(|count| most = count))?;
            let room = self.cap as f64 / path.metadata()?.len() as f64;
            if most == 0 || room >= 1.0 {
                return Ok(most);
            }
            most = (most as f64 * room * 0.9) as usize;
        }
    }

    /// Writes the default suite, or as many calls as fit under the cap.
    fn write_suite<M: Model>(
        &mut self,
        model: &M,
        graph: &StateGraph<M::State>,
    ) -> Result<generate::Report, CliError> {
        let limits = self.context.limits.clone();
        let (mut options, mut suite) = (generate::Options { limits, ..Default::default() }, None);
        self.write_capped(SCENARIOS, (self.cap / USUAL_STEP_BYTES) as usize, |most, out| {
            options.max_calls = Some(most as u64);
            suite = None;
            let mut generator = Generator::new(model, graph, &options);
            let is_full = |out: &Counted| out.bytes > self.cap / 16 * 15;
            write_suite(&mut generator, Counted { out, bytes: 0 }, is_full, self.context)?;
            Ok(suite.insert(generator.report()).calls as usize)
        })?;
        let path = self.folder.join(SCENARIOS);
        let suite =
            suite.ok_or_else(|| CliError::new(format!("cannot write {}", path.display())))?;
        let whole = self.context.command_line("generate", &["-o", &path.to_string_lossy()]);
        let remark = format!("with only {}. For all:\n  {whole}", counted(suite.calls, "call"));
        let is_cut = suite.findings.ran_out_of_calls || suite.stop.is_some();
        self.list(SCENARIOS, if is_cut { &remark } else { "" });
        Ok(suite)
    }

    /// Writes the coverage, with as many of its gaps as fit under the cap, and leaves it as it was.
    fn write_coverage(&mut self, summary: &mut Summary) -> Result<(), CliError> {
        let all = summary.gaps.len() as u64 + summary.gaps_left_out;
        let listed = self.write_capped("coverage.json", summary.gaps.len(), |most, out| {
            let rest = summary.gaps.split_off(most);
            summary.gaps_left_out = all - most as u64;
            let written = serde_json::to_writer_pretty(&mut *out, summary);
            summary.gaps_left_out -= rest.len() as u64;
            summary.gaps.extend(rest);
            written?;
            writeln!(out).map(|()| most)
        })? as u64;
        let suite = self.folder.join(SCENARIOS);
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
        // The size of a sample says how many states to try.
        let mut most = states;
        if states > SAMPLE_STATES {
            let mut sample = Counted { out: &mut io::sink(), bytes: 0 };
            write(SAMPLE_STATES, &mut sample)?;
            most =
                states
                    .min(self.cap.saturating_mul(SAMPLE_STATES as u64).div_euclid(sample.bytes)
                        as usize);
        }
        let kept = self.write_capped(name, most, |most, out| write(most, out).map(|()| most))?;
        let path = self.folder.join(name);
        let whole = self.context.command_line("graph", &["-o", &path.to_string_lossy()]);
        let (part, all) = (count(kept as u64), count(states as u64));
        let remark = format!("with the first {part} of {all} states. For all:\n  {whole}");
        self.list(name, if kept < states { &remark } else { "" });
        Ok(())
    }
}

/// A writer that knows how much it has written.
struct Counted<'w> {
    out: &'w mut dyn Write,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
