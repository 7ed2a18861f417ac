//! What the scenarios of a run add up to, and when it is not worth going on.

use std::collections::BTreeMap;

use super::jobs::Finished;
use super::rig::Run;
use super::session::{Halt, is_accident};
use super::{Cause, Loss, Options, Progress, Status, Tested};
use crate::coverage::Coverage;
use crate::limits::Stop;
use crate::trace::Scenario;
use crate::value::Text;

/// How many scenarios in a row may end undecided before the system is taken to be down.
const MAX_UNDECIDED: usize = 3;

/// Decides when to stop early.
pub(super) struct Brake {
    failures_left: usize,
    undecided: usize,
}

impl Brake {
    pub fn new(options: &Options) -> Brake {
        Brake { failures_left: options.max_failures, undecided: 0 }
    }

    /// Whether to stop after a scenario with these runs.
    pub fn is_pulled_by(&mut self, runs: &[Run]) -> bool {
        let Some(last) = runs.last() else { return false };
        let is_undecided = matches!(last.halt, Some(Halt::Undecided(_)));
        self.undecided = if is_undecided { self.undecided + 1 } else { 0 };
        match &last.halt {
            // Each more of these would cost a whole wait, and the verdict is known.
            Some(Halt::Failed(Cause::Stuck(..) | Cause::Unanswered(_, Loss::Timeout(_)))) => true,
            Some(Halt::Failed(_)) => {
                self.failures_left = self.failures_left.saturating_sub(1);
                self.failures_left == 0 || last.is_in_setup || !last.ghosts.is_empty()
            }
            Some(Halt::Stopped(_)) => true,
            Some(_) if last.is_in_setup => true,
            _ if is_undecided && runs.iter().flat_map(Run::steps).all(is_accident) => true,
            _ => self.undecided >= MAX_UNDECIDED,
        }
    }
}

#[derive(Default)]
struct Calls {
    answered: u64,
    accidents: u64,
}

pub(super) struct Tally<'t> {
    pub options: &'t Options,
    pub coverage: Coverage<'t>,
    /// How many scenarios there are to run, if that is known.
    pub total: Option<usize>,
    /// Each scenario with its place in the suite, and its run if that failed.
    pub ended: Vec<(usize, Tested, Option<Run>)>,
    pub failed: usize,
    pub calls: u64,
    pub lost: u64,
    /// How many runs passed, but count toward coverage only in part.
    pub uncredited: usize,
    pub stop: Option<Stop>,
    by_operation: BTreeMap<Text, Calls>,
}

impl<'t> Tally<'t> {
    pub fn new(options: &'t Options, coverage: Coverage<'t>) -> Self {
        let (total, ended, failed, calls, lost, uncredited, stop, by_operation) =
            Default::default();
        Tally {
            options,
            coverage,
            total,
            ended,
            failed,
            calls,
            lost,
            uncredited,
            stop,
            by_operation,
        }
    }

    pub fn add(&mut self, Finished { index, name, mut runs, time }: Finished) {
        runs.iter_mut().filter(|run| !run.is_in_setup).for_each(|run| self.count(run));
        let Some(last) = runs.pop() else { return };
        let status = match &last.halt {
            None => Status::Passed,
            Some(Halt::Failed(_)) => Status::Failed(0),
            Some(Halt::Barred(why) | Halt::Undecided(why)) => Status::CutShort(why.clone()),
            Some(Halt::Error(error)) => Status::CutShort(error.to_string()),
            Some(Halt::Stopped(stop)) => {
                self.stop = Some(*stop);
                Status::CutShort(format!("{stop} stopped the run"))
            }
        };
        let failure = Some(last).filter(|run| run.cause().is_some());
        self.failed += usize::from(failure.is_some());
        self.ended.push((index, Tested { name, status, time }, failure));
        let Tally { total, calls, failed, .. } = *self;
        let done = self.ended.len();
        self.options.tell(Progress::Running {
            done,
            total: total.map(|it| it.max(done)),
            calls,
            failed,
        });
    }

    fn count(&mut self, run: &mut Run) {
        for step in run.steps() {
            let calls = self.by_operation.entry(step.operation.clone()).or_default();
            calls.answered += u64::from(step.response().is_some());
            calls.accidents += u64::from(is_accident(step));
            self.lost += u64::from(step.response().is_none());
            self.calls += 1;
        }
        if !run.trace.is_empty() {
            let trace = Scenario { name: String::new(), entries: std::mem::take(&mut run.trace) };
            let credited = match run.halt {
                None => self.coverage.add_accepted(&trace, &run.given),
                // It is credited as far as it is right.
                Some(_) => self.coverage.add_knowing(&trace, &run.given),
            };
            self.uncredited += usize::from(credited.is_err() && run.halt.is_none());
            run.trace = trace.entries;
        }
    }

    /// Whether every scenario so far has passed.
    pub fn is_clean(&self) -> bool {
        self.ended.iter().all(|(_, tested, _)| tested.status == Status::Passed)
    }

    /// What the system never answered, and so was not tested.
    pub fn silences(&self) -> Vec<String> {
        if self.calls == self.lost {
            let what = if self.calls == 0 { "made" } else { "answered" };
            return vec![format!("no call was {what}, so nothing was tested")];
        }
        let silent =
            self.by_operation.iter().filter(|(_, it)| it.answered == 0 && it.accidents > 0);
        silent.map(|(name, _)| format!("no call of {name} was answered")).collect()
    }
}
