//! What a run found.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{DriverError, Loss};
use crate::check;
use crate::coverage::Summary;
use crate::limits::Verdict;
use crate::oracle::Rejection;
use crate::trace::{Entry, Scenario, Step};

/// How many of a failure's last calls a message lists.
const LISTED: usize = 20;

/// What a run found.
#[derive(Clone, Debug)]
#[must_use = "a report may hold failures: call `assert_passed`, or look at `verdict`"]
pub struct Report {
    /// Each scenario that ran, in the order of the suite.
    pub scenarios: Vec<Tested>,
    /// The calls that they made, leaving out set-up and shrinking.
    pub calls: u64,
    /// How many of those were lost, on purpose or not.
    pub lost: u64,
    /// What the responses prove was covered.
    pub coverage: Summary,
    /// One failure for each cause.
    pub failures: Vec<Failure>,
    /// The contract's own properties, if making a suite showed that it breaks one. Then nothing
    /// runs, unless the exploration is to keep going.
    pub broken_contract: Option<check::Report>,
    /// Why the run, apart from any one scenario, is no pass.
    pub doubts: Vec<String>,
    /// What else a reader should know of the run.
    pub notes: Vec<String>,
    /// The files that traces were streamed to.
    pub traces: Vec<PathBuf>,
}

impl Report {
    /// It holds only if every scenario ran to its end, and every response was right.
    pub fn verdict(&self) -> Verdict {
        if !self.failures.is_empty() || self.broken_contract.is_some() {
            Verdict::Violated
        } else if self.reasons_for_doubt().next().is_some() {
            Verdict::Inconclusive
        } else {
            Verdict::Holds
        }
    }

    /// The [`doubts`](Self::doubts), then each scenario that was cut short, with why.
    pub fn reasons_for_doubt(&self) -> impl Iterator<Item = String> {
        let cut = self.scenarios.iter().filter_map(|tested| match &tested.status {
            Status::CutShort(why) => Some(format!("{} was cut short: {why}", tested.title())),
            _ => None,
        });
        self.doubts.iter().cloned().chain(cut)
    }

    /// For use in a test.
    ///
    /// # Panics
    ///
    /// Unless the verdict is [`Verdict::Holds`], with each failure or doubt in the message.
    #[track_caller]
    pub fn assert_passed(&self) {
        let failures = self.failures.iter().map(|it| format!("{}:\n{it}", it.heading()));
        let doubts = self.reasons_for_doubt().take(LISTED).map(|it| format!("inconclusive: {it}"));
        let properties = self.broken_contract.iter().flat_map(|report| &report.properties);
        let broken = properties.filter(|property| property.verdict == Verdict::Violated);
        let broken = broken.map(|it| format!("the contract itself breaks `{}`", it.name));
        let problems: Vec<String> = broken.chain(failures).chain(doubts).collect();
        assert!(problems.is_empty(), "{}", problems.join("\n\n"));
    }
}

/// One scenario of a run.
#[derive(Clone, Debug)]
pub struct Tested {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// How long it took, with its resets and repeats.
    pub time: Duration,
}

impl Tested {
    fn title(&self) -> String {
        format!("`{}`", printable(&self.name))
    }
}

/// How a scenario ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every response was right.
    Passed,
    /// It met the failure with this index in [`Report::failures`].
    Failed(usize),
    /// It could not be finished or judged, for this reason.
    CutShort(String),
}

/// The smallest case found of one way in which the system fails.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The name of the scenario that it was shrunk from.
    pub scenario: String,
    /// How many scenarios failed in this way.
    pub occurrences: usize,
    /// What went wrong at the last step.
    pub cause: Cause,
    /// The steps to replay, with labels for tokens, and the replies that they got.
    pub steps: Scenario,
    /// The same calls as they were made: with real values, and with each poll.
    pub trace: Scenario,
    /// How many calls it had before shrinking.
    pub found_after: usize,
    /// How many of the [`reruns`](Self::reruns) failed.
    pub reproduced: usize,
    /// How often `steps` was run again.
    pub reruns: usize,
    /// Whether it came on the way to the fixture, so that its steps start from a plain reset.
    pub is_in_setup: bool,
}

/// What a system did wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The contract does not allow the responses.
    Rejected(Rejection),
    /// This call got no answer, in a run without faults.
    Unanswered(String, Loss),
    /// This call made the system do what no contract allows, as the second text says.
    Broken(String, String),
    /// This call was polled for so long, and work that must finish had not.
    Stuck(String, Duration),
}

impl Cause {
    /// What went wrong, on one line.
    pub fn summary(&self) -> String {
        match self {
            Cause::Rejected(rejection) => match rejection.reason() {
                Some(reason) => format!("{}: {reason}", rejection.summary()),
                None => rejection.summary(),
            },
            _ => self.to_string().lines().next().unwrap_or_default().into(),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Rejected(rejection) => rejection.fmt(f),
            Cause::Unanswered(call, loss) => write!(f, "{call} was not answered: {loss}"),
            Cause::Broken(call, how) => write!(f, "{call} failed: {how}"),
            Cause::Stuck(call, limit) => {
                write!(f, "{call} was polled for {limit:?}, and the background work never finished")
            }
        }
    }
}

impl Failure {
    /// Where it was found.
    pub fn heading(&self) -> String {
        let name = printable(&self.scenario);
        match self.occurrences {
            ..=1 => format!("`{name}` failed"),
            count => format!("`{name}` and {} more failed", count - 1),
        }
    }

    /// Whether it did not fail every time that it was run again.
    pub fn is_flaky(&self) -> bool {
        self.reproduced < self.reruns
    }
}

/// The calls with their replies, what is wrong with the last, and how surely it comes again.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_same_poll = |a: &Entry, b: &Entry| match (a, b) {
            (Entry::Step(a), Entry::Step(b)) => {
                repeats_poll(a, b) && a.with_reply() == b.with_reply()
            }
            _ => false,
        };
        let runs: Vec<&[Entry]> = self.trace.entries.chunk_by(is_same_poll).collect();
        let mut lines = 0;
        let is_too_many = |run: &&[Entry]| {
            let is_full = lines >= LISTED;
            lines += run[0].steps().len();
            is_full
        };
        let (hidden, shown) =
            runs.split_at(runs.iter().rposition(is_too_many).map_or(0, |it| it + 1));
        let mut number: usize = hidden.iter().copied().flatten().map(|it| it.steps().len()).sum();
        if number > 0 {
            writeln!(f, "     ... {number} calls before these")?;
        }
        for run in shown {
            let steps = run[0].steps();
            for (index, step) in steps.iter().enumerate() {
                let bracket = match index {
                    _ if steps.len() == 1 => "",
                    0 => "┌ ",
                    _ if index + 1 == steps.len() => "└ ",
                    _ => "│ ",
                };
                write!(f, "{:>3}. {bracket}{}", number + index + 1, step.with_reply())?;
                if run.len() > 1 {
                    write!(f, ", {} times", run.len())?;
                }
                writeln!(f)?;
            }
            number += steps.len() * run.len();
        }
        write!(f, "{}", self.cause)?;
        if number < self.found_after {
            write!(f, "\nshrunk from {} calls", self.found_after)?;
        }
        if self.is_flaky() {
            write!(f, "\nflaky: reproduced {} of {}", self.reproduced, self.reruns)?;
        }
        Ok(())
    }
}

/// Whether `next` is one more turn of the poll that `step` is.
pub(super) fn repeats_poll(step: &Step, next: &Step) -> bool {
    !step.poll_until.is_empty()
        && (&step.poll_until, &step.operation, &step.request)
            == (&next.poll_until, &next.operation, &next.request)
}

/// A name from a file, with nothing in it that a terminal would obey.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

/// Why a run could not be made. This is never a verdict on the system.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system could not be started, reset or called.
    #[error(transparent)]
    Driver(#[from] DriverError),
    /// A scenario, or a state that the system reported, is not of this contract.
    #[error("{0}")]
    BadInput(String),
    /// The filter or the shard leaves no scenario, as the text says.
    #[error("{0}")]
    NothingSelected(String),
    /// A trace could not be written.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Trace(PathBuf, std::io::Error),
}
