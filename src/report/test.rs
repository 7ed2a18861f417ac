//! A test run as text, as JSON and as JUnit XML.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::style::{BAD, FAINT, GOOD, STRONG, UNSURE, count, counted, paint};
use crate::coverage::Summary;
use crate::limits::Verdict;
use crate::model::Signature;
use crate::run::{Failure, Report, Status};
use crate::trace::Entry;
use crate::{Json, json};

/// How many reasons for doubt the text lists.
const DOUBTS_SHOWN: usize = 10;

/// A run's report, with where its failures were saved.
pub(crate) struct Tests<'a> {
    pub signature: &'a Signature,
    pub report: &'a Report,
    /// One for each failure.
    pub saved: Vec<Saved>,
}

#[derive(Serialize)]
pub(crate) struct Saved {
    pub file: PathBuf,
    /// The command that runs the file.
    pub replay: String,
}

#[derive(Serialize)]
struct RunJson<'a> {
    verdict: Verdict,
    scenarios: usize,
    calls: u64,
    lost: u64,
    coverage: &'a Summary,
    failures: Vec<FailureJson<'a>>,
    doubts: Vec<String>,
    notes: &'a [String],
    traces: &'a [PathBuf],
}

#[derive(Serialize)]
struct FailureJson<'a> {
    scenario: &'a str,
    message: String,
    steps: &'a [Entry],
    occurrences: usize,
    reproduced: usize,
    reruns: usize,
    #[serde(flatten)]
    saved: &'a Saved,
}

impl Tests<'_> {
    pub(crate) fn text(&self) -> String {
        let report = self.report;
        let mut text = String::new();
        if let Some(broken) = &report.broken_contract {
            text += &super::check::text(self.signature, broken);
            if report.scenarios.is_empty() {
                return text
                    + "\nThe contract has a violation. Fix it, or go on regardless with --keep-going.";
            }
        }
        for (failure, saved) in report.failures.iter().zip(&self.saved) {
            let _ =
                writeln!(text, "{}\n{}\n", paint(BAD, failure.heading()), details(failure, saved));
        }
        let (scenarios, calls) =
            (counted(report.scenarios.len() as u64, "scenario"), counted(report.calls, "call"));
        let _ = write!(text, "{}: {scenarios}, {calls}", paint(STRONG, &self.signature.name));
        if report.lost > 0 {
            let _ = write!(text, ", {} of them lost", count(report.lost));
        }
        let _ = write!(text, "\n{}", super::coverage::counts(&report.coverage));
        text.extend(report.notes.iter().map(|note| format!("{}: {note}\n", paint(FAINT, "note"))));
        let doubts: Vec<String> = report.reasons_for_doubt().collect();
        let shown = doubts.iter().take(DOUBTS_SHOWN);
        text.extend(shown.map(|doubt| format!("{}: {doubt}\n", paint(UNSURE, "doubt"))));
        if doubts.len() > DOUBTS_SHOWN {
            let _ = writeln!(text, "... and {} more", doubts.len() - DOUBTS_SHOWN);
        }
        let failed = report.failures.iter().map(|failure| failure.occurrences as u64).sum();
        text + &match report.verdict() {
            Verdict::Holds => paint(GOOD, "passed"),
            Verdict::Inconclusive => paint(UNSURE, "inconclusive"),
            Verdict::Violated if failed == 0 => paint(BAD, "failed: the contract has a violation"),
            Verdict::Violated => {
                let causes = counted(report.failures.len() as u64, "cause");
                format!("{}: {}, {causes}", paint(BAD, "failed"), counted(failed, "scenario"))
            }
        }
    }

    pub(crate) fn json(&self) -> impl Serialize {
        let report = self.report;
        let failures =
            report.failures.iter().zip(&self.saved).map(|(failure, saved)| FailureJson {
                scenario: &failure.scenario,
                message: failure.cause.summary(),
                steps: &failure.steps.entries,
                occurrences: failure.occurrences,
                reproduced: failure.reproduced,
                reruns: failure.reruns,
                saved,
            });
        RunJson {
            verdict: report.verdict(),
            scenarios: report.scenarios.len(),
            calls: report.calls,
            lost: report.lost,
            coverage: &report.coverage,
            failures: failures.collect(),
            doubts: report.reasons_for_doubt().chain(self.contract_problem()).collect(),
            notes: &report.notes,
            traces: &report.traces,
        }
    }

    /// A test case for each scenario. Whatever is inconclusive is an error, since CI systems show
    /// a skipped case as green.
    pub(crate) fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let (report, contract) = (self.report, self.signature.name.as_str());
        let problem = |kind, message: &str| {
            let mut status = TestCaseStatus::non_success(kind);
            status.set_message(for_xml(message));
            status
        };
        let mut suite = TestSuite::new(contract);
        for tested in &report.scenarios {
            let status = match &tested.status {
                Status::Passed => TestCaseStatus::success(),
                Status::CutShort(why) => problem(NonSuccessKind::Error, why),
                Status::Failed(index) => {
                    let failure = &report.failures[*index];
                    let mut status = problem(NonSuccessKind::Failure, &failure.cause.summary());
                    status.set_description(for_xml(&details(failure, &self.saved[*index])));
                    status
                }
            };
            let mut case = TestCase::new(for_xml(&tested.name), status);
            case.set_classname(contract).set_time(tested.time);
            suite.add_test_case(case);
        }
        for doubt in report.doubts.iter().cloned().chain(self.contract_problem()) {
            let mut case =
                TestCase::new("The run as a whole", problem(NonSuccessKind::Error, &doubt));
            case.set_classname(contract);
            suite.add_test_case(case);
        }
        suite.set_time(report.scenarios.iter().map(|tested| tested.time).sum());
        let mut junit = quick_junit::Report::new("statewalk");
        junit.add_test_suite(suite).serialize(out).map_err(io::Error::other)
    }

    fn contract_problem(&self) -> Option<String> {
        let broken = self.report.broken_contract.as_ref();
        broken.map(|_| "the contract has a violation of its own, which `check` shows".into())
    }
}

/// The JSON of a run that a limit ended before it began.
pub(crate) fn not_begun(doubt: &str) -> Json {
    json!({
        "verdict": Verdict::Inconclusive, "scenarios": 0, "calls": 0, "coverage": null,
        "failures": [], "doubts": [doubt],
    })
}

/// quick-junit takes out control characters, but not the two others that XML cannot hold.
fn for_xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(super) fn details(failure: &Failure, saved: &Saved) -> String {
    format!("{failure}\nreplay: {}", saved.replay)
}
