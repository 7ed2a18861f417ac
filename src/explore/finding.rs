use super::StateId;
use crate::model::{Call, Fault, FaultKind, Place};

/// What a finding is about. Only the first finding on each subject is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// An invariant is false, or a `reachable` is true.
    Property(usize),
    Deadlock,
    Fault(FaultKind, Option<Box<Place>>),
}

/// Something to report, and where it was met.
#[derive(Clone, Debug)]
pub(crate) struct Finding<S> {
    pub subject: Subject,
    /// The state that was being looked at; none if the initial states could not be made.
    pub from: Option<StateId>,
    /// Its successor, if that is where the finding is. It may be cut, and so have no id.
    pub then: Option<S>,
    /// The call that failed.
    pub call: Option<Call>,
    pub fault: Option<Fault>,
    /// The property that could not be evaluated.
    pub property: Option<usize>,
}

impl<S> Finding<S> {
    pub(super) fn new(subject: Subject, from: Option<StateId>) -> Self {
        Finding { subject, from, then: None, call: None, fault: None, property: None }
    }

    pub(super) fn of_fault(fault: Fault, from: Option<StateId>) -> Self {
        let subject = Subject::Fault(fault.kind, fault.place.clone());
        Finding { fault: Some(fault), ..Finding::new(subject, from) }
    }

    pub(super) fn map<T>(self, convert: impl FnOnce(S) -> T) -> Finding<T> {
        let Finding { subject, from, then, call, fault, property } = self;
        Finding { subject, from, then: then.map(convert), call, fault, property }
    }
}

/// The findings of one run of parents, with successors still as rows.
#[derive(Default)]
pub(super) struct Findings(pub Vec<Finding<Vec<u64>>>);

impl Findings {
    pub fn add(&mut self, finding: Finding<Vec<u64>>) {
        let is_repeat = |known: &Finding<_>| {
            (&known.subject, known.property) == (&finding.subject, finding.property)
                && known.from <= finding.from
        };
        if !self.0.iter().any(is_repeat) {
            self.0.push(finding);
        }
    }
}
