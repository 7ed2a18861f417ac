//! Coverage and fault scores as text.

use std::fmt::Write as _;

use serde::Serialize;

use super::style::{BAD, FAINT, GOOD, STRONG, UNSURE, count, counted, paint};
use crate::coverage::{Caught, Count, FaultKind, FaultScore, Gap, GapKind, Status, Summary};
use crate::graph::Extent;
use crate::limits::Verdict;

/// How many gaps of each kind the text lists by default.
pub(crate) const GAPS_SHOWN: usize = 5;
/// How many steps of the way to a gap are shown; the last ones.
const STEPS_SHOWN: usize = 12;

/// A result's JSON, with the verdict that its exit code comes from.
#[derive(Serialize)]
pub(crate) struct WithVerdict<'a, T> {
    pub verdict: Verdict,
    #[serde(flatten)]
    pub result: &'a T,
}

/// What the `coverage` command found.
#[derive(Serialize)]
pub(crate) struct Measured {
    #[serde(flatten)]
    pub summary: Summary,
    pub problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_under: Option<f64>,
}

/// A scenario or trace that was credited only in part.
#[derive(Serialize)]
pub(crate) struct Problem {
    pub verdict: Verdict,
    pub message: String,
}

impl Measured {
    /// The figures that are below `--fail-under`.
    pub(crate) fn shortfalls(&self) -> Vec<String> {
        let faults =
            self.summary.faults.as_ref().map(|score| ("faults are caught", score.all.into()));
        let figures =
            [("transitions are covered", self.summary.transitions)].into_iter().chain(faults);
        let shortfall = |(what, share): (_, Count)| {
            let least = self.fail_under.filter(|&least| share.percent() < least)?;
            Some(format!("{} of {what}, which is under {least}%", percent(share)))
        };
        figures.filter_map(shortfall).collect()
    }
}

pub(crate) fn text(measured: &Measured) -> String {
    let summary = &measured.summary;
    let mut text = format!("{}\n{}", headline(summary), counts(summary));
    if summary.outcomes.covered < summary.outcomes.total {
        text += &outcome_table(summary);
    }
    text += &unreached(summary);
    text += &gaps(summary, usize::MAX);
    text.extend(summary.faults.iter().map(faults));
    for Problem { verdict, message } in &measured.problems {
        let (style, word) = if *verdict == Verdict::Violated {
            (BAD, "rejected")
        } else {
            (UNSURE, "credited in part")
        };
        let _ = writeln!(text, "\n{}: {message}", paint(style, word));
    }
    text.extend(
        measured.shortfalls().iter().map(|line| format!("\n{}: {line}\n", paint(BAD, "too low"))),
    );
    text
}

/// `Bank: 80 scenarios, 3,900 calls`.
pub(crate) fn headline(summary: &Summary) -> String {
    let (scenarios, calls) =
        (counted(summary.scenarios, "scenario"), counted(summary.calls, "call"));
    format!("{}: {scenarios}, {calls}", paint(STRONG, &summary.contract))
}

/// A line each for outcomes, states and transitions.
pub(crate) fn counts(summary: &Summary) -> String {
    let mut text = rows(&[
        ("outcomes", summary.outcomes),
        ("states", summary.states),
        ("transitions", summary.transitions),
    ]);
    if summary.extent == Extent::Stopped {
        text += "  The search was stopped early, so these totals are of the part that it saw.\n";
    }
    text
}

fn rows(rows: &[(&str, Count)]) -> String {
    let widest =
        |width: &dyn Fn(&(&str, Count)) -> usize| rows.iter().map(width).max().unwrap_or(0);
    let (name_width, width) = (widest(&|row| row.0.len()), widest(&|row| count(row.1.total).len()));
    let row = |&(name, share): &(&str, Count)| {
        let (covered, total) = (count(share.covered), count(share.total));
        let style = if share.covered == share.total { GOOD } else { UNSURE };
        let percent = paint(style, format_args!("{:>6}", percent(share)));
        let more = match share.possible {
            0 => String::new(),
            possible => format!("  for sure, and {} more on some branches", count(possible)),
        };
        format!("  {name:name_width$}  {covered:>width$} of {total:<width$} {percent}{more}\n")
    };
    rows.iter().map(row).collect()
}

/// Rounded down, so that only all of something is 100%.
pub(super) fn percent(share: Count) -> String {
    format!("{}%", (share.covered * 1000).checked_div(share.total).unwrap_or(1000) as f64 / 10.0)
}

fn outcome_table(summary: &Summary) -> String {
    let width = summary.operations.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
    let mut text = String::from("\nTransitions covered, by outcome:\n");
    for operation in &summary.operations {
        let outcomes = operation.outcomes.iter().filter(|outcome| outcome.transitions.total > 0);
        let cells = outcomes.map(|outcome| {
            let Count { covered, total, .. } = outcome.transitions;
            let name = if outcome.status == Status::Covered {
                outcome.name.to_string()
            } else {
                paint(UNSURE, &outcome.name)
            };
            format!("{name} {}/{}", count(covered), count(total))
        });
        let line = format!(
            "  {:width$}  {}",
            operation.name.as_str(),
            cells.collect::<Vec<_>>().join(", ")
        );
        let _ = writeln!(text, "{}", line.trim_end());
    }
    text
}

/// The outcomes that no suite could cover.
pub(crate) fn unreached(summary: &Summary) -> String {
    let list = |(status, heading)| {
        let named = summary.operations.iter().flat_map(|operation| {
            let outcomes =
                operation.outcomes.iter().filter(move |outcome| outcome.status == status);
            outcomes.map(|outcome| format!("{} {}", operation.name, outcome.name))
        });
        let named: Vec<String> = named.collect();
        (!named.is_empty()).then(|| format!("\n{heading}: {}\n", named.join(", ")))
    };
    let lists = [
        (Status::Unreachable, "Unreachable outcomes"),
        (Status::OutOfBounds, "Outcomes not reached within the bounds"),
    ];
    lists.into_iter().filter_map(list).collect()
}

/// Up to `most` gaps of each kind that no run covers, each with the way to it.
pub(crate) fn gaps(summary: &Summary, most: usize) -> String {
    let mut text = String::new();
    for (kind, noun, share) in [
        (GapKind::Outcome, "outcome", summary.outcomes),
        (GapKind::State, "state", summary.states),
        (GapKind::Transition, "transition", summary.transitions),
    ] {
        let missed = share.total - share.covered - share.possible;
        let listed =
            summary.gaps.iter().filter(|gap| gap.kind == kind && gap.status == Status::Missed);
        let listed: Vec<&Gap> = listed.take(most).collect();
        if !listed.is_empty() {
            let which = if (listed.len() as u64) < missed { "; the nearest" } else { "" };
            let _ = writeln!(text, "\n{} missed{which}:", counted(missed, noun));
            text.extend(
                listed
                    .iter()
                    .map(|gap| format!("  {}\n    {}\n", gap.description, paint(FAINT, way(gap)))),
            );
        }
    }
    text
}

fn way(gap: &Gap) -> String {
    let start = gap
        .initial
        .as_ref()
        .map(|state| format!("from {}, ", state.readable()))
        .unwrap_or_default();
    let Some(steps) = &gap.steps else {
        return format!("{} deep", counted(gap.depth.into(), "step"));
    };
    if steps.is_empty() {
        return "an initial state".into();
    }
    let skipped = steps.len().saturating_sub(STEPS_SHOWN);
    let earlier = (skipped > 0).then(|| counted(skipped as u64, "earlier step"));
    let shown: Vec<String> =
        earlier.into_iter().chain(steps[skipped..].iter().map(|step| step.readable())).collect();
    format!("{start}by {}", shown.join(", "))
}

fn faults(score: &FaultScore) -> String {
    let sampled =
        if score.sampled { ", with a sample of each transition's wrong targets" } else { "" };
    let kinds = [
        ("wrong target", score.wrong_target),
        ("lost write", score.lost_write),
        ("wrong response", score.wrong_response),
        ("all", score.all),
    ];
    let mut text = format!(
        "\nPlanted faults caught{sampled}:\n{}",
        rows(&kinds.map(|(name, it): (_, Caught)| (name, it.into())))
    );
    if !score.survivors.is_empty() {
        text += "\nSome that survive:\n";
    }
    for survivor in &score.survivors {
        let wrong = survivor.wrong.as_ref().map_or_default(|state| state.readable());
        let fault = match survivor.kind {
            FaultKind::WrongTarget => format!("leads to {wrong}, not {}", survivor.to.readable()),
            FaultKind::LostWrite => "changes nothing".into(),
            FaultKind::WrongResponse => "answers wrongly".into(),
        };
        let why = if survivor.is_taken {
            "no later call shows it"
        } else {
            "the call is never made there on its own"
        };
        let _ = writeln!(
            text,
            "  {} in {} {fault}\n    {}",
            survivor.transition,
            survivor.from.readable(),
            paint(FAINT, why)
        );
    }
    text
}
