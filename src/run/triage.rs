//! Sorts failed scenarios by cause.
//!
//! Failures that look alike as found are taken together, and a few of each lot are shrunk. Two
//! have one cause if their shrunk cases use the same operations and go wrong in the same place.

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
use crate::value::Text;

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
        // Indexes and made-up keys have digits in them.
        let without_ids = |path: &String| {
            path.split('/').filter(|part| !part.contains(|c: char| c.is_ascii_digit())).collect()
        };
        let place = place.map(|(outcome, path)| (outcome, without_ids(path)));
        let operations = operations(&trace[trace.len().saturating_sub(1)..]);
        Symptom { kind: discriminant(cause), operations, place }
    }
}

fn operations(entries: &[Entry]) -> BTreeSet<Text> {
    entries.iter().flat_map(Entry::steps).map(|step| step.operation.clone()).collect()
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
    for (lot, mut runs) in lots.into_values().enumerate() {
        runs.sort_by_key(|(index, run)| (size(&run.trace), *index));
        queue.extend(
            runs.into_iter().enumerate().map(|(rank, (index, run))| (rank, lot, index, run)),
        );
    }
    queue.sort_by_key(|&(rank, lot, ..)| (rank, lot));

    let (mut causes, mut cause_of_lot) = (IndexMap::<_, Failure>::new(), Vec::new());
    for (rank, lot, index, run) in queue {
        let is_quick = matches!(run.cause(), Some(Cause::Rejected(_)));
        let number = if rank == 0 || (rank < SHRUNK_PER_SYMPTOM && is_quick && shrinker.can_run()) {
            let failure = shrinker.shrink(&scenarios[index].name, run);
            let symptom = Symptom::of(&failure.cause, &failure.trace.entries);
            // A case that could not be shrunk says little of its cause.
            let is_shrunk = failure.reproduced > 0;
            let key = (symptom, is_shrunk.then(|| operations(&failure.steps.entries)));
            match causes.get_full_mut(&key) {
                _ if rank > 0 && !is_shrunk => cause_of_lot[lot],
                Some((number, _, known)) => {
                    if size(&failure.steps.entries) < size(&known.steps.entries) {
                        *known = failure;
                    }
                    number
                }
                None => causes.insert_full(key, failure).0,
            }
        } else {
            cause_of_lot[lot]
        };
        cause_of_lot.extend((rank == 0).then_some(number));
        scenarios[index].status = Status::Failed(number);
    }
    let count = |number| scenarios.iter().filter(|it| it.status == Status::Failed(number)).count();
    let failures = causes.into_values().enumerate();
    failures.map(|(number, failure)| Failure { occurrences: count(number), ..failure }).collect()
}
