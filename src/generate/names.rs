//! Scenario names, which say what a scenario does and end in a digest of its calls.

use std::hash::Hasher;

use foldhash::HashSet;

use crate::model::{Call, Signature};
use crate::trace::{Dropped, Entry, Scenario, Step};

/// How many of the later operations a name lists.
const NAMED_OPERATIONS: usize = 3;

/// Gives out names, no two alike.
#[derive(Default)]
pub(super) struct Namer {
    used: HashSet<u32>,
}

impl Namer {
    /// `focus` is the index of the first entry that is not set-up; `remark` ends the description.
    pub fn scenario(
        &mut self,
        signature: &Signature,
        entries: Vec<Entry>,
        focus: usize,
        remark: &str,
    ) -> Scenario {
        let about = match entries.get(focus..).and_then(<[_]>::split_first) {
            Some((first, rest)) => {
                let later = rest.iter().flat_map(Entry::steps).map(|step| step.operation.as_str());
                opening(signature, first.steps()) + &sequel(later) + remark
            }
            None => "No calls".into(),
        };
        let name = self.name(&about, entries.iter().flat_map(Entry::steps).map(digest));
        Scenario { name, entries }
    }

    /// The description, then a digest of the steps' [`digest`]s.
    pub fn name(&mut self, about: &str, digests: impl Iterator<Item = u64>) -> String {
        let sum = digests.fold(0_u64, |sum, step| {
            (sum.rotate_left(23) ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let mut short = (sum >> 32) as u32;
        while !self.used.insert(short) {
            short = short.wrapping_add(1);
        }
        format!("{about} [{short:08x}]")
    }
}

/// Names are kept in people's files and filters, so this must be the same on every machine.
pub(super) fn digest(step: &Step) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(format!("{} {} {:?}", step.operation, step.request, step.drop).as_bytes());
    hasher.finish()
}

/// `Withdraw(accountId: "bob", amount: 30) insufficient`, for the step or group that matters most.
pub(super) fn opening(signature: &Signature, steps: &[Step]) -> String {
    let calls = steps.iter().filter_map(|step| {
        let operation = signature.find_operation(&step.operation)?;
        let call = signature.describe(&Call { operation, request: step.request.clone() });
        Some(match (step.drop, &step.expect[..]) {
            (Some(Dropped::Request), _) => format!("{call} with its request lost"),
            (Some(Dropped::Response), _) => format!("{call} with its response lost"),
            _ if !step.poll_until.is_empty() => format!("{call} until it settles"),
            (None, [only]) if steps.len() == 1 => format!("{call} {}", only.outcome),
            _ => call,
        })
    });
    calls.collect::<Vec<_>>().join(" racing ")
}

/// `, then Deposit, GetBalance`, for the operations that follow.
pub(super) fn sequel<'a>(operations: impl Iterator<Item = &'a str>) -> String {
    let mut distinct = Vec::new();
    for operation in operations {
        if !distinct.contains(&operation) {
            if distinct.len() == NAMED_OPERATIONS {
                return format!(", then {} and more", distinct.join(", "));
            }
            distinct.push(operation);
        }
    }
    if distinct.is_empty() { String::new() } else { format!(", then {}", distinct.join(", ")) }
}
