//! What each command puts on its page.

use std::cmp::Reverse;
use std::path::Path;

use super::Page;
use crate::check;
use crate::coverage::Summary;
use crate::generate;
use crate::graph::StateGraph;
use crate::limits::{Limits, Verdict};
use crate::model::Model;
use crate::report::coverage::Measured;
use crate::report::style::counted;
use crate::report::test::Tests;
use crate::report::verify::Traces;
use crate::run::Cause;
use crate::trace::Scenario;

/// `verify` shows the calls of this many traces, if they have no more steps than this.
const MOST_TRACES: usize = 5;
const MOST_TRACE_STEPS: usize = 20_000;

/// `scenarios` are the first of `suite`.
pub(crate) fn of_explore<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    report: &check::Report,
    suite: &generate::Report,
    scenarios: &[Scenario],
    most_bytes: u64,
    limits: &Limits,
) -> String {
    let mut headline = crate::report::check::conclusion(report);
    // Beside a badge that says as much, the bare word would be no news.
    let broken = report.properties.iter().find(|it| it.verdict == Verdict::Violated);
    if let Some(title) = broken.map(crate::report::check::title) {
        headline = headline.replacen("Violated.", &format!("Violated: `{title}`."), 1);
    }
    let coverage = &suite.coverage;
    headline.extend(
        (coverage.calls > 0)
            .then(|| format!(" Coverage is that of the generated suite: {}.", size(coverage))),
    );
    if coverage.calls > 0 && suite.findings.ran_out_of_calls {
        headline += " It was cut to fit `--max-file-size`; `statewalk generate` writes it whole.";
    }
    let mut page =
        Page::new(model, "explore", report.verdict(), &headline, limits).within(most_bytes / 4);
    page.add_graph(graph, coverage);
    page.add_properties(report);
    page.add_gaps(coverage);
    page.add_scenarios(scenarios, coverage.scenarios);
    page.render()
}

pub(crate) fn of_coverage<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    coverage: &Summary,
    (measured, verdict): (&Measured, Verdict),
    scenarios: &[Scenario],
    limits: &Limits,
) -> String {
    let mut page = Page::new(
        model,
        "coverage",
        verdict,
        &format!("The coverage of {}.", size(coverage)),
        limits,
    );
    page.add_graph(graph, coverage);
    for shortfall in measured.shortfalls() {
        page.add_finding(Verdict::Violated, &shortfall, "", None);
    }
    for problem in &measured.problems {
        page.add_finding(problem.verdict, "Credited only in part", &problem.message, None);
    }
    page.add_gaps(coverage);
    page.add_scenarios(scenarios, coverage.scenarios);
    page.render()
}

/// Lists the traces, the worst first. `reread` gives a file's trace by its place in it.
pub(crate) fn of_verify<M: Model>(
    model: &M,
    traces: &Traces,
    reread: impl Fn(&Path, usize) -> Option<Scenario>,
    limits: &Limits,
) -> String {
    let all = traces.0.iter().flat_map(|(file, in_file)| {
        (0..in_file.len()).map(move |index| (in_file[index].verdict(), *file, in_file, index))
    });
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|&(verdict, ..)| Reverse(verdict));
    let headline = format!(
        "Judged {}. `statewalk coverage` says what traces cover.",
        counted(all.len() as u64, "trace")
    );
    let mut page = Page::new(model, "verify", traces.verdict(), &headline, limits);
    for (name, wanted) in [
        ("Fit the contract", Verdict::Holds),
        ("Violated", Verdict::Violated),
        ("Inconclusive", Verdict::Inconclusive),
    ] {
        page.add_tile(name, all.iter().filter(|(verdict, ..)| *verdict == wanted).count() as u64);
    }
    let mut hidden = 0;
    for (place, (verdict, file, in_file, index)) in all.into_iter().enumerate() {
        let (title, judged) = (Traces::title(file, in_file, index), &in_file[index]);
        let trace = (place < MOST_TRACES && judged.steps <= MOST_TRACE_STEPS)
            .then(|| reread(file, index))
            .flatten();
        hidden += u64::from(trace.is_none());
        let walk = trace.and_then(|trace| page.add_trace(&title, &trace, Some(&judged.result)));
        let detail = judged.result.as_ref().err().map(ToString::to_string);
        page.add_finding(verdict, &title, &detail.unwrap_or_default(), walk);
    }
    if hidden > 0 {
        page.leave_out(format!(
            "The calls of {}. Verify a trace on its own to see them, unless it is very long.",
            counted(hidden, "trace")
        ));
    }
    page.render()
}

/// `traces` are the first that the run recorded.
pub(crate) fn of_test<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    tests: &Tests,
    traces: &[Scenario],
    limits: &Limits,
) -> String {
    let report = tests.report;
    let failed = report.failures.iter().map(|failure| failure.occurrences as u64).sum();
    let (scenarios, calls) = (report.scenarios.len() as u64, counted(report.calls, "call"));
    let headline = format!(
        "Ran {}, with {calls}; {} failed.",
        counted(scenarios, "scenario"),
        crate::report::style::count(failed)
    );
    let mut page = Page::new(model, "test", report.verdict(), &headline, limits);
    page.add_graph(graph, &report.coverage);
    report.broken_contract.iter().for_each(|broken| page.add_properties(broken));
    for (failure, saved) in report.failures.iter().zip(&tests.saved) {
        let judgement = match &failure.cause {
            Cause::Rejected(rejection) => Some(Err(rejection.clone())),
            _ => None,
        };
        // The way to a fixture does not begin in the model's initial state, which is that fixture.
        let trace = (!failure.is_in_setup).then_some(&failure.trace);
        let walk =
            trace.and_then(|trace| page.add_trace(&failure.scenario, trace, judgement.as_ref()));
        page.add_finding(
            Verdict::Violated,
            &failure.scenario,
            &crate::report::test::details(failure, saved),
            walk,
        );
    }
    report
        .reasons_for_doubt()
        .for_each(|doubt| page.add_finding(Verdict::Inconclusive, &doubt, "", None));
    report.notes.iter().for_each(|note| page.add_remark("note", note));
    page.add_gaps(&report.coverage);
    // Timelines that pass would only distract from those that fail.
    if report.failures.is_empty() {
        page.add_scenarios(traces, scenarios);
    }
    page.render()
}

fn size(coverage: &Summary) -> String {
    format!("{}, with {}", counted(coverage.scenarios, "scenario"), counted(coverage.calls, "call"))
}
