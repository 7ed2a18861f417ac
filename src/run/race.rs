//! Calls that overlap, and the order that is known among them.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use super::{Answer, Client, DriverError};
use crate::trace::{Entry, Step};
use crate::value::Decimal;

/// The one counter that orders concurrent calls. Clocks can tie, or step back.
#[derive(Default)]
pub(super) struct Tickets(AtomicU64);

impl Tickets {
    /// Makes `step`'s call, and notes in it a ticket from before and one from after.
    pub fn call(&self, client: &mut dyn Client, step: &mut Step) -> Result<Answer, DriverError> {
        let start = self.0.fetch_add(1, SeqCst);
        let answer = client.call(&step.operation, &step.request, step.drop);
        step.end = Some(self.0.fetch_add(1, SeqCst).into());
        step.start = Some(start.into());
        answer
    }
}

/// Makes the calls of `steps` at once, each by its own client, and gives their answers in order.
pub(super) fn race(
    steps: &mut [Step],
    clients: Vec<&mut dyn Client>,
    rng: &mut fastrand::Rng,
) -> Vec<Result<Answer, DriverError>> {
    let tickets = Tickets::default();
    let mut runners: Vec<_> = steps.iter_mut().zip(clients).enumerate().collect();
    // Where cores are few, the last thread to reach the barrier nearly always leaves it first.
    rng.shuffle(&mut runners);
    let mut answers = together(runners, |(at, (step, client))| (at, tickets.call(client, step)));
    answers.sort_by_key(|(at, _)| *at);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// Runs `work` once for each input, each on its own thread, all starting together.
pub(super) fn together<I: Send, R: Send>(inputs: Vec<I>, work: impl Fn(I) -> R + Sync) -> Vec<R> {
    let absent = AtomicUsize::new(inputs.len());
    let run = |input| {
        // `std::sync::Barrier` wakes its sleepers one by one, which takes longer than a fast call.
        absent.fetch_sub(1, SeqCst);
        while absent.load(SeqCst) > 0 {
            std::thread::yield_now();
        }
        work(input)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|it| scope.spawn(|| run(it))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// A history of timed calls as a scenario: calls that were all in flight at once become a group.
pub(super) fn into_groups(mut steps: Vec<Step>) -> Vec<Entry> {
    steps.sort_by_key(|step| step.start);
    let mut groups: Vec<Vec<Step>> = Vec::new();
    let mut first_end = Decimal::MIN;
    for step in steps {
        // A lost call has no end, but its client went on, and a replay must too.
        let end = step.end.unwrap_or(Decimal::MAX);
        let joins = |group: &&mut Vec<Step>| {
            let is_busy = step.client.is_some() && group.iter().any(|it| it.client == step.client);
            step.start.is_some_and(|start| start <= first_end) && !is_busy
        };
        match groups.last_mut().filter(joins) {
            Some(group) => {
                first_end = first_end.min(end);
                group.push(step);
            }
            None => {
                first_end = end;
                groups.push(vec![step]);
            }
        }
    }
    groups.into_iter().map(entry_of).collect()
}

/// One step on its own, or several as a group.
pub(super) fn entry_of(steps: Vec<Step>) -> Entry {
    <[Step; 1]>::try_from(steps).map_or_else(Entry::Group, |[step]| Entry::Step(step))
}
