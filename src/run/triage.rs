//! Sorts failed scenarios by cause.
//!
//! Failures that look alike as found are taken together, and a few of each lot are shrunk. Two
//! have one cause if their shrunk cases use the same operations and go wrong in the same place.
//! A race shows in too many ways for that, so races have one cause if they share an operation.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use indexmap::IndexMap;

use super::edits::size;
use super::rig::Run;
use super::shrink::Shrinker;
use super::{Cause, Failure, Status, Tested};
use crate::model::Model;
use crate::oracle::Reason;
use crate::trace::Entry;
use crate::value::{Text, pointer_part};

/// How many failures with one symptom are shrunk.
const SHRUNK_PER_SYMPTOM: usize = 3;

/// How a failure shows, without the values that differ from case to case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symptom {
    kind: Discriminant<Cause>,
    operations: BTreeSet<Text>,
    /// The outcome that was expected, and the place in the response that differs from it.
    place: Option<(Text, String)>,
}

impl Symptom {
    pub fn of(cause: &Cause, trace: &[Entry]) -> Symptom {
        let place = match cause {
            Cause::Rejected(rejection) => rejection.reason().and_then(|reason| match reason {
                Reason::Mismatch { outcome, mismatch, .. } => {
                    Some((outcome.clone(), &mismatch.path))
                }
                Reason::State(mismatch) => Some((Text::default(), &mismatch.path)),
                _ => None,
            }),
            _ => None,
        };
        // Indexes and made-up keys have digits in them, and other keys come from requests.
        let requests = trace.iter().flat_map(Entry::steps).flat_map(|it| it.request.as_object());
        let keys: BTreeSet<_> =
            requests.flatten().map(|(_, it)| pointer_part(&it.to_key())).collect();
        let is_id = |part: &str| part.contains(|c: char| c.is_ascii_digit()) || keys.contains(part);
        let without_ids = |path: &String| path.split('/').filter(|part| !is_id(part)).collect();
        let place = place.map(|(outcome, path)| (outcome, without_ids(path)));
        let (operations, place) = match racers(trace) {
            Some(racers) => (racers, None),
            None => (operations(&trace[trace.len().saturating_sub(1)..]), place),
        };
        Symptom { kind: discriminant(cause), operations, place }
    }
}

fn operations(entries: &[Entry]) -> BTreeSet<Text> {
    entries.iter().flat_map(Entry::steps).map(|step| step.operation.clone()).collect()
}

/// The operations of the last race.
fn racers(entries: &[Entry]) -> Option<BTreeSet<Text>> {
    let race = entries.iter().rfind(|entry| entry.steps().len() > 1)?;
    Some(operations(std::slice::from_ref(race)))
}

fn have_one_cause(a: &Failure, b: &Failure) -> bool {
    let [one, other] = [a, b].map(|it| Symptom::of(&it.cause, &it.steps.entries));
    match (racers(&a.steps.entries), racers(&b.steps.entries)) {
        (Some(ours), Some(theirs)) => one.kind == other.kind && !ours.is_disjoint(&theirs),
        // A case that could not be shrunk says little beyond its symptom.
        _ if a.reproduced == 0 || b.reproduced == 0 => one == other,
        _ => one == other && operations(&a.steps.entries) == operations(&b.steps.entries),
    }
}

/// The failures that have one cause, and the scenarios that met them.
#[derive(Default)]
struct Group {
    failures: Vec<Failure>,
    scenarios: Vec<usize>,
}

/// One failure for each cause. `failed` has the failing runs, with their indexes in `scenarios`,
/// whose statuses are pointed at their failures.
pub(super) fn triage<M: Model>(
    shrinker: &mut Shrinker<M>,
    scenarios: &mut [Tested],
    failed: Vec<(usize, Run)>,
) -> Vec<Failure> {
    let mut lots: IndexMap<_, Vec<(usize, Run)>> = IndexMap::new();
    for (index, run) in failed {
        lots.entry(run.cause().map(|it| Symptom::of(it, &run.trace)))
            .or_default()
            .push((index, run));
    }
    // Each lot's shortest goes first, since time may run out.
    let mut queue = Vec::new();
    for mut runs in lots.into_values() {
        runs.sort_by_key(|(index, run)| (size(&run.trace), *index));
        let shortest = runs[0].0;
        queue.extend(runs.into_iter().enumerate().map(|(rank, run)| (rank, shortest, run)));
    }
    queue.sort_by_key(|(rank, ..)| *rank);

    let mut groups: Vec<Group> = Vec::new();
    for (rank, shortest, (index, run)) in queue {
        // A wait is too slow, and a race too unlike its last run, to be worth a second look.
        let is_plain =
            matches!(run.cause(), Some(Cause::Rejected(_))) && racers(&run.trace).is_none();
        let is_due = rank == 0 || (rank < SHRUNK_PER_SYMPTOM && is_plain && shrinker.can_run());
        let failure = is_due.then(|| shrinker.shrink(&scenarios[index].name, run));
        let failure = failure.filter(|failure| rank == 0 || failure.reproduced > 0);
        let is_alike = |group: &mut Group| match &failure {
            Some(new) => group.failures.iter().any(|old| have_one_cause(old, new)),
            None => group.scenarios.contains(&shortest),
        };
        let mut joined = Group { scenarios: vec![index], ..Group::default() };
        for mut group in groups.extract_if(.., is_alike) {
            joined.failures.append(&mut group.failures);
            joined.scenarios.append(&mut group.scenarios);
        }
        joined.failures.extend(failure);
        groups.push(joined);
    }
    groups.sort_by_key(|group| group.scenarios.iter().min().copied());
    let best = groups.into_iter().enumerate().filter_map(|(number, group)| {
        group.scenarios.iter().for_each(|&index| scenarios[index].status = Status::Failed(number));
        let merit = |it: &Failure| (it.reproduced == 0, it.is_flaky(), size(&it.steps.entries));
        let failure = group.failures.into_iter().min_by_key(merit)?;
        Some(Failure { occurrences: group.scenarios.len(), ..failure })
    });
    best.collect()
}
