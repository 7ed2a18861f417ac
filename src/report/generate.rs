//! A generated suite as text.

use super::coverage;
use super::style::{UNSURE, count, counted, paint};
use crate::generate::{Goal, Proofs, Report, Share};

/// How many gaps of each kind are listed.
const GAPS_SHOWN: usize = 3;

const NOTHING_TO_CALL: &str = "The contract has no operations, so there is nothing to call.\n";

pub(crate) fn text(report: &Report) -> String {
    let summary = &report.coverage;
    if let Some(stop) = report.stop {
        return paint(UNSURE, format_args!("Stopped by {stop} before the suite was whole."));
    }
    let mut text =
        format!("{}\n{}{}", coverage::headline(summary), coverage::counts(summary), notes(report));
    text += &coverage::unreached(summary);
    if matches!(report.goal, Goal::Transitions | Goal::Effects | Goal::Pairs) {
        text += &coverage::gaps(summary, GAPS_SHOWN);
    }
    text
}

/// The size and coverage of a suite that was not the main thing asked for.
pub(crate) fn brief(report: &Report) -> String {
    if has_no_operations(report) {
        return NOTHING_TO_CALL.into();
    }
    let (scenarios, calls) = (counted(report.scenarios, "scenario"), counted(report.calls, "call"));
    let twins = report.findings.proofs.as_ref().and_then(twins).map(|twins| twins + "\n");
    let (counts, too_deep) =
        (coverage::counts(&report.coverage), too_deep(report).map(|line| line + "\n"));
    format!(
        "The suite has {scenarios} and {calls}, and covers\n{counts}{}{}",
        twins.unwrap_or_default(),
        too_deep.unwrap_or_default()
    )
}

/// What planning found, and what the limits left out, a line each.
fn notes(report: &Report) -> String {
    let (findings, summary) = (&report.findings, &report.coverage);
    let of =
        |share: Share| format!("{} of {}", count(share.covered as u64), count(share.total as u64));
    let mut lines = Vec::new();
    if has_no_operations(report) {
        return NOTHING_TO_CALL.into();
    }
    let is_whole = summary.transitions.covered == summary.transitions.total;
    match findings.lower_bound.filter(|_| is_whole && report.calls > 0) {
        Some(bound) if bound == report.calls => {
            lines.push("No suite covers every transition in fewer calls.".into())
        }
        Some(bound) => lines.push(format!(
            "That is {:.2}x the lower bound of {} for any tour of the transitions.",
            report.calls as f64 / bound as f64,
            counted(bound, "call"),
        )),
        None => {}
    }
    lines.extend(
        findings
            .pairs
            .map(|pairs| format!("It has {} pairs of consecutive transitions.", of(pairs))),
    );
    let cases = if report.goal == Goal::Races { "races" } else { "ways to lose a call" };
    lines.extend(
        findings.cases.map(|found| format!("It has {} distinct {cases} found.", of(found))),
    );
    if let Some(proofs) = &findings.proofs {
        lines.extend(
            proofs
                .proved
                .map(|proved| format!("Later calls prove where {} transitions led.", of(proved))),
        );
        lines.extend(twins(proofs));
    }

    let mut warnings = Vec::from_iter(too_deep(report));
    if findings.ran_out_of_calls {
        warnings.push(format!(
            "The limit of {} left the rest out; --max-calls raises it.",
            counted(report.max_calls, "call")
        ));
    }
    if findings.too_many_branches {
        warnings.push(
            "The contract branches in too many ways to plan for all; the nearest were kept.".into(),
        );
    }

    lines
        .into_iter()
        .chain(warnings.iter().map(|line| paint(UNSURE, line)))
        .map(|line| line + "\n")
        .collect()
}

fn has_no_operations(report: &Report) -> bool {
    report.coverage.operations.iter().all(|operation| operation.is_action)
}

fn too_deep(report: &Report) -> Option<String> {
    let length =
        counted(report.max_length.filter(|_| report.findings.too_deep > 0)? as u64, "call");
    let deep = counted(report.findings.too_deep as u64, "transition");
    Some(format!(
        "Scenarios of {length} cannot reach {deep}; `generate --max-length 0` lifts the limit."
    ))
}

fn twins(proofs: &Proofs) -> Option<String> {
    let [one, other, ..] = &proofs.twins.first()?[..] else { return None };
    let states = paint(UNSURE, counted(proofs.states_with_twins as u64, "state"));
    Some(format!(
        "{states} cannot be told from some other by any calls. Does the contract lack a read? For example:\n  {}\n  {}",
        one.readable(),
        other.readable(),
    ))
}
