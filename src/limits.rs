//! Budgets for long work, and the verdict that work ends in.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde::Serialize;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// How a check ended. A worse verdict compares greater, so `max` combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything that was asked was checked, and is right.
    Holds,
    /// The work was cut short, or could not decide.
    Inconclusive,
    /// Something is wrong.
    Violated,
}

/// The limit that ended work early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// [`Limits::max_states`].
    States,
    /// [`Limits::max_memory`].
    Memory,
    /// [`Limits::deadline`].
    Time,
    /// [`Limits::interrupt`].
    Interrupt,
    /// A step or a property was too much work, or made too large a value.
    Evaluation,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Stop::States => "the limit on states",
            Stop::Memory => "the limit on memory",
            Stop::Time => "the limit on time",
            Stop::Interrupt => "an interrupt",
            Stop::Evaluation => "a limit on evaluation",
        })
    }
}

/// When to give up. By default only memory is limited, to 70% of the machine's or cgroup's.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most states that a search may hold.
    pub max_states: Option<u64>,
    /// The most bytes that the process may have resident.
    pub max_memory: u64,
    /// When time is up.
    pub deadline: Option<Instant>,
    /// Set this from any thread to stop the work.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        static AVAILABLE: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
            let total = memory_of_this_process().unwrap_or(u64::MAX);
            // Under `ulimit -v`, what is reserved counts too, and that is several times what is used.
            #[cfg(unix)]
            let total = rlimit::Resource::AS.get_soft().map_or(total, |cap| total.min(cap / 3));
            total
        });
        let max_memory = *AVAILABLE / 10 * 7;
        Limits { max_states: None, max_memory, deadline: None, interrupt: Arc::default() }
    }
}

/// The bytes that the machine has, or the process's cgroup. None if the system does not say.
fn memory_of_this_process() -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let (own, nothing) = (ProcessesToUpdate::Some(&[id]), ProcessRefreshKind::nothing());
    system.refresh_processes_specifics(own, false, nothing.without_tasks());
    // `System::cgroup_limits` reads only the root, and so misses a service's or a job's own limit.
    let cgroup = system.process(id).and_then(Process::cgroup_limits);
    Some(cgroup.map_or(system.total_memory(), |cgroup| cgroup.total_memory))
}

impl Limits {
    /// The limit on time or memory that has been passed, or an interrupt.
    /// This asks the operating system, so call it about once a millisecond at most.
    pub fn exceeded(&self) -> Option<Stop> {
        self.expired().or_else(|| (self.memory_left() == 0).then_some(Stop::Memory))
    }

    /// As [`exceeded`](Self::exceeded), leaving out memory, which makes it cheap.
    pub fn expired(&self) -> Option<Stop> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Some(Stop::Interrupt);
        }
        self.deadline.filter(|deadline| Instant::now() >= *deadline).map(|_| Stop::Time)
    }

    /// How many more bytes the process may take.
    pub fn memory_left(&self) -> u64 {
        let resident = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
        self.max_memory.saturating_sub(resident as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_limit_on_memory_is_below_the_machines() {
        let mut system = System::new().unwrap();
        system.refresh_memory();
        assert!((1..system.total_memory()).contains(&Limits::default().max_memory));
    }
}
