//! `statewalk verify`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{CliError, Context, page};
use crate::limits::Verdict;
use crate::model::Model;
use crate::oracle::verify_file;
use crate::report::html::Page;
use crate::report::style::counted;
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
    let wrote = args.page.write(context, || page_of(model, &traces, context))?;
    context.print(|| traces.text() + &wrote, || traces.json())?;
    Ok(traces.verdict())
}

/// A page that lists the traces, the worst first, and shows the first few.
fn page_of<'a, M: Model>(model: &'a M, traces: &Traces, context: &'a Context) -> Page<'a, M> {
    const MOST_SHOWN: usize = 5;
    let mut all: Vec<_> = traces
        .0
        .iter()
        .flat_map(|(file, all)| (0..all.len()).map(move |index| (*file, all, index)))
        .collect();
    all.sort_by_key(|&(_, all, index)| std::cmp::Reverse(all[index].verdict()));
    let with = |verdict| {
        all.iter().filter(|&&(_, all, index)| all[index].verdict() == verdict).count() as u64
    };
    let headline = format!(
        "Judged {}. `statewalk coverage` says what they cover.",
        counted(all.len() as u64, "trace")
    );
    let mut page = Page::new(model, "verify", traces.verdict(), &headline, &context.limits);
    page.add_tile("Fit the contract", with(Verdict::Holds), String::new());
    page.add_tile("Violated", with(Verdict::Violated), String::new());
    page.add_tile("Inconclusive", with(Verdict::Inconclusive), String::new());
    let mut shown = 0;
    for (place, &(file, in_file, index)) in all.iter().enumerate() {
        let (title, judged) = (Traces::title(file, in_file, index), &in_file[index]);
        let is_wanted = place < MOST_SHOWN && judged.steps <= page::MOST_STEPS;
        let trace =
            is_wanted.then(|| page::reread(file, Nesting::Groups, &[index]).pop()).flatten();
        shown += usize::from(trace.is_some());
        let walk = trace.and_then(|trace| page.add_trace(&title, &trace, Some(&judged.result)));
        let detail = judged.result.as_ref().err().map(ToString::to_string);
        page.add_finding(judged.verdict(), &title, &detail.unwrap_or_default(), walk);
    }
    if shown < all.len() {
        let hidden = counted((all.len() - shown) as u64, "trace");
        page.leave_out(format!(
            "The calls of {hidden}. It shows {MOST_SHOWN} at most, and none that is very long."
        ));
    }
    page
}
