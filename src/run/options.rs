//! What to run, and how.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::trace::Scenario;
use crate::value::Json;
use crate::{explore, generate};

/// What [`test`](super::test) runs, and how. The default suits most systems.
#[derive(Clone)]
pub struct Options {
    /// The calls to make.
    pub work: Work,
    /// How to explore the contract. Its limits on time, and its interrupt, end the run too.
    pub exploration: explore::Options,
    /// How many scenarios run at once, if the driver has an instance or namespace for each.
    pub jobs: usize,
    /// Run only the scenarios with this text in their names.
    pub filter: Option<String>,
    /// Run only this part of those.
    pub shard: Option<Shard>,
    /// How often to run each scenario. By default ten times if it has a race, and otherwise once.
    pub repeat: Option<usize>,
    /// Take a timeout, a broken connection or a listed status for a lost call in every scenario.
    /// Otherwise only a scenario that drops a message does so, and elsewhere these are failures.
    pub faults: bool,
    /// How long a step polls for background work.
    pub poll_timeout: Duration,
    /// How long to spend on shrinking all failures; zero leaves them as they were found.
    pub shrink_time: Duration,
    /// Stop once this many scenarios have failed.
    pub max_failures: usize,
    /// Where to stream traces: job `n` writes to this path with `job-n.jsonl` added to its end.
    pub traces: Option<PathBuf>,
    /// The calls that take a system from its reset to where the model starts.
    pub setup: Option<Setup>,
    /// Told how far the run has come.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            work: Work::Generated(generate::Options::default()),
            exploration: explore::Options::default(),
            jobs: 1,
            filter: None,
            shard: None,
            repeat: None,
            faults: false,
            poll_timeout: Duration::from_secs(10),
            shrink_time: Duration::from_secs(30),
            max_failures: 100,
            traces: None,
            setup: None,
            progress: None,
        }
    }
}

impl Options {
    /// The default options, with a suite generated for `goal`.
    pub fn covering(goal: generate::Goal) -> Options {
        Work::Generated(generate::Options { goal, ..Default::default() }).into()
    }

    pub(super) fn tell(&self, progress: Progress) {
        self.progress.iter().for_each(|listener| listener(progress));
    }
}

impl From<Work> for Options {
    fn from(work: Work) -> Options {
        Options { work, ..Options::default() }
    }
}

/// Where the calls come from.
#[derive(Clone, Debug)]
pub enum Work {
    /// A suite generated for the run.
    Generated(generate::Options),
    /// These scenarios. Traces and counterexamples are replayed, without their actions.
    Given(Vec<Scenario>),
    /// Clients that call at random, all at once.
    Soak(Soak),
}

/// A run of random concurrent calls, whose history must be linearizable.
#[derive(Clone, Copy, Debug)]
pub struct Soak {
    /// How many callers there are.
    pub clients: usize,
    /// How long they go on.
    pub duration: Duration,
    /// The seed of their choices.
    pub seed: u64,
}

/// One of several parts of a suite, written `2/4`. Together the parts have each scenario once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub(super) fn has(self, index: usize) -> bool {
        index % self.count == self.number - 1
    }

    /// How many of `total` scenarios are in this part.
    pub(super) fn share(self, total: usize) -> usize {
        total.saturating_sub(self.number - 1).div_ceil(self.count)
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parts = text.split_once('/');
        let numbers = parts.and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let numbers = numbers.filter(|(number, count)| (1..=*count).contains(number));
        let (number, count) = numbers.ok_or("a shard is i/n with i from 1 to n, such as 2/4")?;
        Ok(Shard { number, count })
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// How to reach a fixture through public calls. They are made, and judged, after each reset.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The states that a reset may leave the system in.
    pub initial: Vec<Json>,
    /// The calls. A step with a `state` is an action: the next call waits until reads show that
    /// the system has got there.
    pub scenario: Scenario,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Scenarios are running.
    Running {
        /// How many have ended.
        done: usize,
        /// How many there will be, if that is known.
        total: Option<usize>,
        /// The calls that they made.
        calls: u64,
        /// How many of them failed.
        failed: usize,
    },
    /// A soak run has made this many calls.
    Soaking(u64),
    /// A soak run's history, of this many calls, is being checked.
    Checking(u64),
    /// A failure is being shrunk, and is down to this many calls.
    Shrinking(usize),
}
