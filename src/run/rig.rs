//! One job's system: resets it, brings it to the start, and runs scenarios until they are decided.

use std::time::{Duration, Instant};

use super::journal::Journal;
use super::session::{Halt, Session, within};
use super::tokens::Bindings;
use super::triage::Symptom;
use super::{Cause, Driver, Error, Options, Reset};
use crate::limits::{Limits, Stop, Verdict};
use crate::model::Model;
use crate::oracle::{Profile, Rejection};
use crate::trace::{Dropped, Entry, Scenario, Step};
use crate::value::{Json, Token};

/// How often a scenario with a race is run, unless the options say.
const RACE_REPEATS: usize = 10;
/// How often a scenario is begun while it keeps being cut short.
const ATTEMPTS: usize = 6;
/// The waits for lost calls to land, before each new attempt at a scenario that they may have hit.
const SETTLING: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];
/// How long the oracle may search for a way in which such calls explain a failure.
const EXPLAINING_TIME: Duration = Duration::from_secs(5);

/// One pass through a scenario.
#[derive(Debug)]
pub(super) struct Run {
    pub trace: Vec<Entry>,
    /// Never [`Halt::Error`].
    pub halt: Option<Halt>,
    /// The calls that led to the fixture, before `trace`.
    approach: Vec<Entry>,
    /// The fixture's tokens that the set-up showed, with their values.
    pub given: Vec<(Token, Json)>,
    /// Whether it ended on the way to the fixture. Then `trace` is of that way.
    pub is_in_setup: bool,
    /// The calls, lost before the reset, that may have landed during it.
    pub ghosts: Vec<Step>,
}

impl Run {
    pub fn cause(&self) -> Option<&Cause> {
        match &self.halt {
            Some(Halt::Failed(cause)) => Some(cause),
            _ => None,
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.trace.iter().flat_map(Entry::steps)
    }
}

/// What a run plays once the system is at the start.
pub(super) type Play<'p, M> = dyn FnMut(&mut Session<M>) -> Result<(), Halt> + 'p;

/// A system under test, with what is known of it from one scenario to the next.
pub(super) struct Rig<'t, M: Model> {
    pub model: &'t M,
    pub options: &'t Options,
    pub driver: &'t mut dyn Driver,
    pub journal: Option<Journal>,
    pub limits: Limits,
    pub poll_timeout: Duration,
    /// The longest that a poll has taken to end well.
    pub longest_wait: Duration,
    /// Whether what a scenario leaves uncovered will be aimed at afterwards.
    pub will_replan: bool,
    /// How many generated steps did not fit after a call was lost.
    pub passed_over: usize,
    /// How many runs were made again because of ghosts.
    pub disturbed: usize,
    pub accepts_losses: bool,
    /// Whether the current run, which has no faults, has met a [stale connection](super::Loss::Stale).
    pub was_stale: bool,
    /// Picks the order in which the calls of a race get their threads.
    pub rng: fastrand::Rng,
    ghosts: Vec<Step>,
}

impl<'t, M: Model> Rig<'t, M> {
    pub fn new(
        model: &'t M,
        options: &'t Options,
        driver: &'t mut dyn Driver,
        job: usize,
    ) -> Result<Self, Error> {
        Ok(Rig {
            model,
            options,
            driver,
            journal: options.traces.as_ref().map(|it| Journal::create(it, job)).transpose()?,
            limits: options.exploration.limits.clone(),
            poll_timeout: options.poll_timeout,
            longest_wait: Duration::ZERO,
            will_replan: false,
            passed_over: 0,
            disturbed: 0,
            accepts_losses: options.faults,
            was_stale: false,
            rng: fastrand::Rng::with_seed(job as u64),
            ghosts: Vec::new(),
        })
    }

    /// Runs a scenario as often as it is to be repeated. The last run says how it ended.
    pub fn test(&mut self, scenario: &Scenario) -> Result<Vec<Run>, Error> {
        let has_race = scenario.entries.iter().any(|entry| entry.steps().len() > 1);
        let repeats = self.options.repeat.unwrap_or(if has_race { RACE_REPEATS } else { 1 });
        let has_faults = scenario.steps().any(|step| step.drop.is_some());
        let (mut runs, mut passes, mut misses) = (Vec::new(), 0, 0);
        while passes < repeats.max(1) && misses < ATTEMPTS {
            let play: &mut Play<M> = &mut |session| {
                session.accepts_losses |= has_faults;
                session.play_all(&scenario.entries)
            };
            let run = self.run_undisturbed(&scenario.name, play)?;
            (passes, misses) = match run.halt {
                None => (passes + 1, 0),
                Some(Halt::Barred(_)) => (passes, misses + 1),
                // This has cost several timeouts already.
                Some(Halt::Undecided(_)) => (passes, misses + ATTEMPTS / 2),
                Some(_) => (passes, ATTEMPTS),
            };
            runs.push(run);
        }
        Ok(runs)
    }

    /// As [`run`](Self::run), but a failure that ghosts can explain counts only if it comes back
    /// unchanged after each of several waits.
    pub fn run_undisturbed(&mut self, name: &str, play: &mut Play<M>) -> Result<Run, Error> {
        let mut run = self.run(name, play)?;
        let first = run.cause().map(|cause| Symptom::of(cause, &run.trace));
        let (mut is_steady, mut is_excused) = (true, true);
        for wait in SETTLING {
            match self.excuse(&run) {
                Verdict::Violated if is_excused || run.halt.is_some() => return Ok(run),
                Verdict::Violated => break,
                excuse => is_excused &= excuse == Verdict::Holds,
            }
            self.disturbed += 1;
            if !run.is_in_setup {
                self.journal.as_mut().map_or(Ok(()), Journal::retract)?;
            }
            if let Err(halt) = self.pause(wait) {
                return Ok(Run { halt: Some(halt), trace: Vec::new(), ..run });
            }
            run = self.run(name, play)?;
            is_steady &= run.cause().map(|cause| Symptom::of(cause, &run.trace)) == first;
        }
        let is_decided = match run.halt {
            Some(Halt::Failed(_)) => is_steady || self.excuse(&run) == Verdict::Violated,
            Some(_) => true,
            None => is_excused,
        };
        if !is_decided {
            let why = "it failed, but calls that were lost before the reset may be to blame";
            run.halt = Some(Halt::Undecided(why.into()));
        }
        Ok(run)
    }

    /// Whether the run's ghosts explain its rejection. Violated if it has neither.
    fn excuse(&self, run: &Run) -> Verdict {
        if run.ghosts.is_empty() || !matches!(run.cause(), Some(Cause::Rejected(_))) {
            return Verdict::Violated;
        }
        let mut verdict = Verdict::Violated;
        // The latest ghosts are the likeliest, and a few are far quicker to try than all.
        for count in [1, 4, run.ghosts.len()] {
            let Ok(profile) = self.profile(run.is_in_setup || !run.approach.is_empty()) else {
                break;
            };
            let mut profile = profile.with_limits(&within(&self.limits, EXPLAINING_TIME));
            let ghosts = run.ghosts.iter().rev().take(count).map(std::slice::from_ref);
            let mut all = ghosts.chain(run.approach.iter().chain(&run.trace).map(Entry::steps));
            match all.try_for_each(|steps| profile.allows_concurrent(steps)) {
                Ok(()) => return Verdict::Holds,
                Err(rejection) => verdict = rejection.verdict(),
            }
        }
        verdict
    }

    /// Resets the system, brings it to the start, and plays.
    fn run(&mut self, name: &str, play: &mut Play<M>) -> Result<Run, Error> {
        let run = self.run_once(name, play)?;
        // A crash looks just like a stale connection, but comes again on a new one.
        if std::mem::take(&mut self.was_stale) && run.cause().is_none() {
            return self.run_once(name, play);
        }
        Ok(run)
    }

    fn run_once(&mut self, name: &str, play: &mut Play<M>) -> Result<Run, Error> {
        let (trace, approach, given, ghosts) = Default::default();
        let mut run = Run { trace, halt: None, approach, given, is_in_setup: false, ghosts };
        run.halt = self.play(name, play, &mut run).err();
        let may_land =
            |step: &&Step| step.response().is_none() && step.drop != Some(Dropped::Request);
        let lost = run.approach.iter().flat_map(Entry::steps).chain(run.steps()).filter(may_land);
        self.ghosts
            .extend(lost.map(|it| Step::new(it.operation.clone(), it.request.clone()).lost()));
        match (run.halt, self.limits.expired()) {
            // A driver reports an interrupt as an error, and the oracle a limit as a doubt.
            (Some(Halt::Error(Error::Driver(_)) | Halt::Undecided(_)), Some(stop)) => {
                Ok(Run { halt: Some(Halt::Stopped(stop)), ..run })
            }
            (Some(Halt::Error(error)), _) => Err(error),
            (halt, _) => Ok(Run { halt, ..run }),
        }
    }

    fn play(&mut self, name: &str, play: &mut Play<M>, run: &mut Run) -> Result<(), Halt> {
        self.check_limits()?;
        if self.driver.reset()? == Reset::Clean {
            self.ghosts.clear();
        }
        run.ghosts.clone_from(&self.ghosts);
        let start = self.profile(false)?;
        let (signature, options) = (self.model.signature(), self.options);
        if let Some(setup) = options.setup.as_ref().filter(|_| !self.driver.starts_from_fixture()) {
            let mut session = self.session(self.profile(true)?, Bindings::default());
            session.is_journaled = false;
            let arrival = session.set_up(&setup.scenario.entries, &start);
            (run.trace, run.is_in_setup) = (session.trace, true);
            run.given = arrival?.tokens;
            (run.approach, run.is_in_setup) = (std::mem::take(&mut run.trace), false);
        }
        self.journal.as_mut().map_or(Ok(()), |journal| journal.begin(name))?;
        let bindings = Bindings::by_rank(signature, &run.given);
        let mut session = self.session(start.knowing(&run.given), bindings);
        let result = play(&mut session);
        run.trace = session.trace;
        result
    }

    fn session(&mut self, profile: Profile<'t, M>, bindings: Bindings) -> Session<'_, 't, M> {
        Session {
            accepts_losses: self.accepts_losses,
            rig: self,
            profile,
            bindings,
            trace: Vec::new(),
            is_journaled: true,
            has_lost: false,
            has_had_accident: false,
        }
    }

    /// Where a scenario starts, or where a set-up does.
    pub fn profile(&self, is_for_setup: bool) -> Result<Profile<'t, M>, Halt> {
        match self.options.setup.as_ref().filter(|_| is_for_setup) {
            Some(setup) => self.profile_of(&setup.initial),
            None => self.limited(Profile::new(self.model)),
        }
    }

    /// A system that is in one of these states of a set-up.
    pub fn profile_of<'j>(
        &self,
        states: impl IntoIterator<Item = &'j Json>,
    ) -> Result<Profile<'t, M>, Halt> {
        let states = states.into_iter().map(|json| self.model.state_from_json(json));
        let states = states.collect::<Result<Vec<_>, _>>();
        let bad = |error| Error::BadInput(format!("the set-up's state is wrong {error}"));
        self.limited(Profile::from_states(self.model, states.map_err(bad)?))
    }

    fn limited(&self, profile: Result<Profile<'t, M>, Rejection>) -> Result<Profile<'t, M>, Halt> {
        Ok(profile.map_err(|rejection| Halt::of(rejection, true))?.with_limits(&self.limits))
    }

    pub fn check_limits(&self) -> Result<(), Halt> {
        self.limits.expired().map_or(Ok(()), |stop| Err(Halt::Stopped(stop)))
    }

    pub fn check_interrupt(&self) -> Result<(), Halt> {
        let interrupt = self.limits.expired().filter(|stop| *stop == Stop::Interrupt);
        interrupt.map_or(Ok(()), |stop| Err(Halt::Stopped(stop)))
    }

    /// Sleeps, unless a limit ends the run first.
    pub fn pause(&self, time: Duration) -> Result<(), Halt> {
        let began = Instant::now();
        while let Some(left) = time.checked_sub(began.elapsed()) {
            self.check_limits()?;
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
        Ok(())
    }
}
