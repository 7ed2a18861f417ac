//! `statewalk verify`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{CliError, Context};
use crate::limits::Verdict;
use crate::model::Model;
use crate::oracle::verify_file;
use crate::report::verify::Traces;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Recorded traces: JSON, or JSON lines if named *.jsonl
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let progress = context.progress();
    let judge = |path| {
        progress.set_message(format!("judging {}", PathBuf::as_path(path).display()));
        verify_file(model, path, &context.limits).map(|judged| (path.as_path(), judged))
    };
    // Collected in full, so that of two bad files it is always the first that is reported.
    let files: Vec<_> = args.traces.par_iter().with_max_len(1).map(judge).collect();
    drop(progress);
    let traces = Traces(files.into_iter().collect::<Result<_, _>>()?);
    context.print(|| traces.text(), || traces.json())?;
    Ok(traces.verdict())
}
