//! `statewalk explore`: the main job.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use bytesize::ByteSize;

use super::check::{COUNTEREXAMPLES, remark_on_speed, save_counterexamples};
use super::{CliError, Context};
use crate::check::check_graph;
use crate::graph::StateGraph;
use crate::limits::Verdict;
use crate::model::Model;
use crate::report::{self, style::count};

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
        let graph = StateGraph::build(model, options);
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
    let saved = save_counterexamples(model, &report, &files.folder.join(COUNTEREXAMPLES), context);

    let signature = model.signature();
    context.print(
        || format!("{}\n{}{saved}", report::check::text(signature, &report), files.lines),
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

    /// Writes as many of the graph's first states as fit under the cap.
    fn write_graph(
        &mut self,
        name: &str,
        states: usize,
        write: impl Fn(usize, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), CliError> {
        // The size of a sample says how many states to try; an overshoot is tried again, smaller.
        let (mut kept, mut text) = (states.min(4096), Vec::new());
        let mut is_sample = kept < states;
        loop {
            text.clear();
            write(kept, &mut text)?;
            let room = self.cap as f64 / text.len() as f64;
            if kept == 0 || (room >= 1.0 && !is_sample) {
                break;
            }
            kept = states.min((kept as f64 * room * if is_sample { 1.0 } else { 0.9 }) as usize);
            is_sample = false;
        }
        let path = self.folder.join(name);
        self.context.write_file(&path, |out| out.write_all(&text))?;
        let whole = self.context.command_line("graph", &["-o", &path.to_string_lossy()]);
        let (part, all) = (count(kept as u64), count(states as u64));
        let remark = format!("with the first {part} of {all} states. For all:\n  {whole}");
        self.list(name, if kept < states { &remark } else { "" });
        Ok(())
    }
}
