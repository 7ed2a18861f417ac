//! `statewalk verify`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::nesting::fits_only_as;
use super::{CliError, Context, page};
use crate::limits::Verdict;
use crate::model::Model;
use crate::oracle::verify_file;
use crate::report::html;
use crate::report::verify::Traces;
use crate::trace::Nesting;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Recorded traces: JSON, or JSON lines if named *.jsonl
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    page: page::Flags,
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
    for (path, all) in &traces.0 {
        let is_violated = all.iter().any(|judged| judged.verdict() == Verdict::Violated);
        if is_violated && fits_only_as(Nesting::Scenarios, model, path, &context.limits) {
            context.remark(format_args!(
                "{}: this was read as one trace of concurrent groups. If it is several traces, \
                 which would fit, write each as {{\"steps\": [...]}}.",
                path.display()
            ));
        }
    }
    let wrote = args.page.write(context, context.out_dir().join(page::REPORT), || {
        let reread = |file: &Path, index| page::reread(file, Nesting::Groups, &[index]).pop();
        html::of_verify(model, &traces, reread, &context.limits)
    })?;
    context.print(|| traces.text() + &wrote, || traces.json())?;
    Ok(traces.verdict())
}
