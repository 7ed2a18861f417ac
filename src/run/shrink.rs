//! Makes a failure small, by running smaller cases against the system until none of them fails.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::edits::{Candidate, Edits, size};
use super::race::into_groups;
use super::rig::{Play, Rig, Run};
use super::script::Script;
use super::session::{Halt, is_accident, within};
use super::{Cause, Failure, Progress};
use crate::graph::StateGraph;
use crate::model::Model;
use crate::trace::{Dropped, Entry, Scenario, Step};

/// How often a case is run to see whether it always fails, and how often if it does not.
const RERUNS: (usize, usize) = (5, 20);
/// The time after which such reruns stop.
const RERUNNING_TIME: Duration = Duration::from_secs(3);
/// The most runs that one candidate of a flaky failure gets.
const MAX_TRIES: usize = 40;
/// How many ends of a case are tried when the whole does not fail again.
const MAX_REVIVALS: usize = 8;

/// A failing run, and the steps that make it again.
struct Case<S> {
    run: Run,
    script: Script<S>,
}

pub(super) struct Shrinker<'s, 't, M: Model> {
    pub rig: &'s mut Rig<'t, M>,
    pub graph: &'s StateGraph<'s, M::State>,
    /// When shrinking ends, for this failure and all later ones.
    pub deadline: Instant,
    /// Why the system could not be run any more, once that has happened.
    pub trouble: Option<String>,
}

impl<M: Model> Shrinker<'_, '_, M> {
    pub fn can_run(&self) -> bool {
        self.trouble.is_none() && Instant::now() < self.deadline && self.rig.check_limits().is_ok()
    }

    /// The failure that `run` of the scenario `name` ended in, as small as it can be made.
    pub fn shrink(&mut self, name: &str, run: Run) -> Failure {
        let (found_after, found) = (run.steps().count(), self.case(run));
        let (mut best, mut counts) = (None, (0, 0));
        if !found.run.is_in_setup && self.can_run() {
            let (limits, poll_timeout) = (self.rig.limits.clone(), self.rig.poll_timeout);
            let time = self.deadline.saturating_duration_since(Instant::now());
            self.rig.limits = within(&limits, time);
            // Each case that is stuck costs a whole wait, so the search waits less.
            let hasty = (poll_timeout / 20).max(3 * self.rig.longest_wait);
            self.rig.poll_timeout = poll_timeout.min(hasty);
            let (again, first_counts) = self.rerun(&found);
            best = match again {
                Some(case) => Some(self.reduce(case, first_counts)),
                None => self.revive(&found).map(|case| self.reduce(case, (1, RERUNS.0))),
            };
            (self.rig.limits, self.rig.poll_timeout) = (limits, poll_timeout);
            counts = first_counts;
            if let Some(small) = best.take() {
                let (again, last_counts) = self.rerun(&small);
                let was_hasty = matches!(small.run.cause(), Some(Cause::Stuck(..)));
                if again.is_some() || !was_hasty {
                    let is_same =
                        |it: &Case<_>| size(&it.script.entries) <= size(&small.script.entries);
                    (best, counts) = (Some(again.filter(is_same).unwrap_or(small)), last_counts);
                }
            }
        }
        let Case { run, script } = best.unwrap_or(found);
        let Some(Halt::Failed(cause)) = run.halt else { unreachable!("a case is a failure") };
        Failure {
            scenario: name.into(),
            occurrences: 1,
            cause,
            steps: Scenario { name: name.into(), entries: script.entries },
            trace: Scenario { name: name.into(), entries: run.trace },
            found_after,
            reproduced: counts.0,
            reruns: counts.1,
            is_in_setup: run.is_in_setup,
        }
    }

    /// A failure from the end of a case that does not fail again as a whole. Its earlier races may
    /// each have to go as they did, which a path through the graph spares.
    fn revive(&mut self, case: &Case<M::State>) -> Option<Case<M::State>> {
        if size(&case.script.entries).1 == 0 {
            return None;
        }
        let edits = Edits { model: self.rig.model, graph: self.graph, script: &case.script };
        edits.shortcuts().take(MAX_REVIVALS).find_map(|candidate| {
            (0..RERUNS.0).find_map(|_| self.attempt(&candidate, &case.run).ok()?)
        })
    }

    fn reduce(&mut self, mut best: Case<M::State>, counts: (usize, usize)) -> Case<M::State> {
        let (reproduced, reruns) = counts;
        let (model, graph) = (self.rig.model, self.graph);
        // A case that fails k times in n is missed one time in fifty by 4n/k runs.
        let tries = if reproduced == reruns { 1 } else { (4 * reruns / reproduced).min(MAX_TRIES) };
        let (mut tried, mut has_probed) = (HashSet::default(), false);
        while self.can_run() {
            let before = size(&best.script.entries);
            self.rig.options.tell(Progress::Shrinking(before.0));
            let edits = Edits { model, graph, script: &best.script };
            let mut first_to_fail =
                |candidates: &mut dyn Iterator<Item = Candidate>, is_better: &dyn Fn(_) -> bool| {
                    for candidate in candidates {
                        if !self.can_run() {
                            break;
                        }
                        let has_race = size(&candidate.entries).1 > 0;
                        let tries = if has_race { tries.max(RERUNS.0) } else { tries };
                        let tries = if tried.insert(identity(&candidate)) { tries } else { 0 };
                        let case =
                            (0..tries).find_map(|_| self.attempt(&candidate, &best.run).ok()?);
                        if case.as_ref().is_some_and(|it| is_better(size(&it.script.entries))) {
                            return case;
                        }
                    }
                    None
                };
            let mut next = first_to_fail(&mut edits.smaller(), &|after| after < before);
            let is_rejected = matches!(best.run.cause(), Some(Cause::Rejected(_)));
            if next.is_none() && is_rejected && !std::mem::replace(&mut has_probed, true) {
                next = first_to_fail(&mut edits.probes(), &|after| after <= before);
            }
            let Some(next) = next else { break };
            best = next;
        }
        best
    }

    /// Runs a case again several times. Gives its shortest failure, and "failed k of n".
    fn rerun(&mut self, case: &Case<M::State>) -> (Option<Case<M::State>>, (usize, usize)) {
        let (began, candidate) = (Instant::now(), case.script.entries.clone().into());
        let (mut shortest, mut failed, mut runs) = (None::<Case<_>>, 0, 0);
        while runs < if failed == runs { RERUNS.0 } else { RERUNS.1 } {
            let Ok(again) = self.attempt(&candidate, &case.run) else { break };
            (failed, runs) = (failed + usize::from(again.is_some()), runs + 1);
            shortest = shortest.into_iter().chain(again).min_by_key(|it| size(&it.script.entries));
            if began.elapsed() > RERUNNING_TIME {
                break;
            }
        }
        (shortest, (failed, runs))
    }

    /// The case, if the candidate fails in the same sort of way as `like`. An error if it could
    /// not be run to its end.
    fn attempt(&mut self, candidate: &Candidate, like: &Run) -> Result<Option<Case<M::State>>, ()> {
        let has_faults = size(&candidate.entries).2 > 0;
        let play: &mut Play<M> = &mut |session| {
            session.accepts_losses |= has_faults;
            session.play_all(&candidate.approach)?;
            if !candidate.labels.is_empty() {
                let tokens = session.profile.possibilities().into_iter().next().map(|it| it.tokens);
                for (token, value) in tokens.into_iter().flatten() {
                    let label = candidate.labels.iter().find(|(it, _)| *it == token);
                    session.bindings.0.extend(label.map(|(_, label)| (label.clone(), value)));
                }
            }
            session.play_all(&candidate.entries)
        };
        if self.trouble.is_some() {
            return Err(());
        }
        let run = self.rig.run_undisturbed("", play);
        let run = run.map_err(|error| self.trouble = Some(error.to_string()))?;
        if matches!(run.halt, Some(Halt::Stopped(_))) {
            return Err(());
        }
        let is_alike = run.cause().zip(like.cause()).is_some_and(|causes| match causes {
            (Cause::Rejected(new), Cause::Rejected(old)) => new.cause == old.cause,
            (new, old) => discriminant(new) == discriminant(old),
        });
        Ok((is_alike && !run.is_in_setup).then(|| self.case(run)))
    }

    fn case(&self, mut run: Run) -> Case<M::State> {
        let is_history =
            matches!(run.trace.first(), Some(Entry::Step(step)) if step.start.is_some());
        if is_history {
            cut_history(&mut run);
        }
        let grouped = is_history.then(|| into_groups(run.steps().cloned().collect()));
        let (trace, profile) =
            (grouped.as_ref().unwrap_or(&run.trace), self.rig.profile(run.is_in_setup));
        let mut script = Script::of(self.rig.model, profile.ok(), trace, &run.given);
        // A loss that came by accident is brought about on purpose, unless it is the failure.
        let is_the_failure = matches!(run.cause(), Some(Cause::Unanswered(..) | Cause::Broken(..)));
        if !is_the_failure {
            let steps = script.entries.iter_mut().flat_map(|entry| match entry {
                Entry::Step(step) => std::slice::from_mut(step),
                Entry::Group(steps) => steps,
            });
            steps.filter(|step| is_accident(step)).for_each(|it| it.drop = Some(Dropped::Response));
        }
        Case { run, script }
    }
}

/// Leaves out the end of a soak run's history: the calls after all that overlap the one to blame.
fn cut_history(run: &mut Run) {
    let Some(Cause::Rejected(rejection)) = run.cause() else { return };
    let Some(end) = rejection.step.as_ref().and_then(|(_, step)| step.end) else { return };
    let overlaps = |entry: &Entry| entry.steps().iter().any(|step| step.start <= Some(end));
    run.trace.truncate(run.trace.iter().rposition(overlaps).map_or(0, |last| last + 1));
}

/// What a candidate asks of the system.
fn identity(candidate: &Candidate) -> u64 {
    use std::hash::{BuildHasher, Hash, Hasher};
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for entry in candidate.approach.iter().chain(&candidate.entries) {
        entry.steps().len().hash(&mut hasher);
        for Step { operation, request, drop, bind, .. } in entry.steps() {
            (operation, request, drop, bind).hash(&mut hasher);
        }
    }
    hasher.finish()
}
