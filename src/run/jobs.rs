//! Runs scenarios on a thread for each job, while this thread makes more and tallies the results.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use super::Error;
use super::rig::{Rig, Run};
use super::tally::{Brake, Tally};
use crate::model::Model;
use crate::trace::Scenario;

/// A scenario that has ended.
pub(super) struct Finished {
    /// Its place in the suite.
    pub index: usize,
    pub name: String,
    /// Its repeats and attempts. The last says how it ended.
    pub runs: Vec<Run>,
    pub time: Duration,
}

/// Runs scenarios until they end or the brake is pulled. Gives whether they all ran.
pub(super) fn run_all<M: Model>(
    rigs: &mut [Rig<M>],
    scenarios: impl Iterator<Item = Result<Scenario, Error>>,
    tally: &mut Tally,
) -> Result<bool, Error> {
    let (brake, is_over) = (Mutex::new(Brake::new(tally.options)), AtomicBool::new(false));
    let (to_jobs, waiting) = mpsc::channel::<(usize, Scenario)>();
    let (to_tally, finished) = mpsc::channel();
    let (waiting, ahead) = (Mutex::new(waiting), 4 * rigs.len());
    let next = || waiting.lock().expect("no holder panics").recv().ok();
    let run = |rig: &mut Rig<M>, index, scenario: Scenario| {
        if is_over.load(SeqCst) {
            return Ok(None);
        }
        let began = Instant::now();
        let runs = rig.test(&scenario).inspect_err(|_| is_over.store(true, SeqCst))?;
        is_over.fetch_or(brake.lock().expect("no holder panics").is_pulled_by(&runs), SeqCst);
        Ok(Some(Finished { index, name: scenario.name, runs, time: began.elapsed() }))
    };
    std::thread::scope(|scope| {
        for rig in rigs {
            let (to_tally, next, run) = (to_tally.clone(), &next, &run);
            scope.spawn(move || {
                while let Some((index, scenario)) = next() {
                    let ending = catch_unwind(AssertUnwindSafe(|| run(rig, index, scenario)));
                    let _ = to_tally.send(ending);
                }
            });
        }
        // Moved here, so that the jobs end however this does.
        let to_jobs = to_jobs;
        let (mut scenarios, mut running, mut result) =
            (scenarios.enumerate().peekable(), 0, Ok(true));
        loop {
            while running < ahead && !is_over.load(SeqCst) {
                match scenarios.next() {
                    Some((index, Ok(scenario))) => {
                        running += usize::from(to_jobs.send((index, scenario)).is_ok())
                    }
                    Some((_, Err(error))) => {
                        is_over.store(true, SeqCst);
                        result = result.and(Err(error));
                    }
                    None => break,
                }
            }
            let Some(Ok(ending)) = (running > 0).then(|| finished.recv()) else { break };
            running -= 1;
            match ending.unwrap_or_else(|panic| resume_unwind(panic)) {
                Ok(Some(done)) => tally.add(done),
                Ok(None) => result = result.and(Ok(false)),
                Err(error) => result = result.and(Err(error)),
            }
        }
        result.map(|is_whole| is_whole && scenarios.peek().is_none())
    })
}
