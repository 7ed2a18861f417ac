//! `statewalk graph`.

use std::path::PathBuf;

use super::{CliError, Context};
use crate::check::check_graph;
use crate::graph::StateGraph;
use crate::limits::Verdict;
use crate::model::Model;
use crate::report;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The file to write; its extension picks the format [default: out/<model>/graph.dot]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format, whatever the file's extension
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Json,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let path = args.output.clone().unwrap_or_else(|| context.out_dir().join("graph.dot"));
    let by_extension = || clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok();
    let format = args.format.or_else(by_extension).ok_or_else(|| {
        CliError::in_file(&path, "the name must end in .dot or .json, unless --format is given")
    })?;
    let (graph, report) = context.searching(|options| {
        let graph = StateGraph::build(model, options);
        let report = check_graph(model, &graph, options);
        (graph, report)
    });
    context.write_file(&path, |out| match format {
        Format::Dot => graph.write_dot(model, out),
        Format::Json => graph.write_json(model, out),
    })?;
    let signature = model.signature();
    context.print(
        || format!("{}\nWrote {}\n", report::check::text(signature, &report), path.display()),
        || report::check::json(signature, &report),
    )?;
    Ok(report.verdict())
}
