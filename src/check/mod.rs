//! Verdicts on a model's properties, with their counterexamples.

mod growth;
mod liveness;
mod simulate;
mod stats;
mod witness;

pub use liveness::{Excuse, Lasso, PossibleStep, Unmet};
use serde::Serialize;
pub use simulate::simulate;
pub use stats::{Stats, VariableStats};
pub use witness::{Witness, WitnessStep};

use crate::explore::{Extent, Finding, Options, Store, Subject, Summary, search};
use crate::graph::StateGraph;
use crate::limits::{Stop, Verdict};
use crate::model::{Fault, FaultKind, Model, Predicate, PropertyKind, Signature};
use crate::value::{Json, Text};

/// Explores `model` and judges its properties. Edges are kept only if liveness needs them.
pub fn check<M: Model>(model: &M, options: &Options) -> Report {
    check_and(model, options, |_| ()).0
}

/// As [`check`], and also measures the state space.
pub fn check_with_stats<M: Model>(model: &M, options: &Options) -> (Report, Stats) {
    check_and(model, options, |store| Stats::of(model, store, &options.limits))
}

fn check_and<M: Model, T>(
    model: &M,
    options: &Options,
    look: impl FnOnce(&Store<M::State>) -> T,
) -> (Report, T) {
    let mut properties = model.signature().properties.iter();
    if properties.any(|property| matches!(property.kind, PropertyKind::Liveness(_))) {
        let graph = StateGraph::build(model, options);
        return (check_graph(model, &graph, options), look(&graph.store));
    }
    let (store, summary, _) = search(model, options, false);
    (judge_safety(model, &store, &summary), look(&store))
}

/// Judges the properties on a graph that was built with `options`.
pub fn check_graph<M: Model>(model: &M, graph: &StateGraph<M::State>, options: &Options) -> Report {
    let mut report = judge_safety(model, &graph.store, &graph.summary);
    if is_whole(&graph.summary) {
        liveness::judge(model, graph, &options.limits, &mut report);
    }
    report
}

/// As [`check_graph`], leaving liveness undecided, which takes no time.
pub fn check_safety<M: Model>(model: &M, graph: &StateGraph<M::State>) -> Report {
    judge_safety(model, &graph.store, &graph.summary)
}

/// What a check found.
#[derive(Clone, Debug)]
pub struct Report {
    /// How much of the state space was seen.
    pub extent: Extent,
    /// The limit that ended the search, if one did.
    pub stop: Option<Stop>,
    /// How many states were found.
    pub states: u64,
    /// How many transitions were found.
    pub transitions: u64,
    /// The greatest depth of a state.
    pub depth: u32,
    /// The declared properties in order, then deadlock, then each assertion or error that failed.
    pub properties: Vec<PropertyResult>,
    /// Parts of the model that never ran.
    pub warnings: Vec<String>,
    /// After a limit, the variable that was gaining new values fastest.
    pub growing: Option<Text>,
    /// How many random walks were made, if they took the place of a search.
    pub walks: Option<u64>,
}

impl Report {
    /// The worst of the properties' verdicts. A search that stopped early never holds.
    pub fn verdict(&self) -> Verdict {
        let least =
            if self.extent == Extent::Stopped { Verdict::Inconclusive } else { Verdict::Holds };
        self.properties.iter().map(|property| property.verdict).fold(least, Verdict::max)
    }
}

/// The verdict on one property.
#[derive(Clone, Debug)]
pub struct PropertyResult {
    /// Its name; for an assertion or error, its line.
    pub name: String,
    /// What sort of property it is.
    pub kind: Kind,
    /// Whether it holds.
    pub verdict: Verdict,
    /// The counterexample, or the way to a `reachable` goal.
    pub witness: Option<Witness>,
    /// What failed, for an assertion or error.
    pub fault: Option<Fault>,
    /// Why an invariant is false: parts of it, as source text and value.
    pub explanation: Vec<(String, Json)>,
    /// Why a liveness property does not hold.
    pub unmet: Option<Unmet>,
}

impl PropertyResult {
    fn new(name: impl Into<String>, kind: Kind, verdict: Verdict) -> Self {
        let name = name.into();
        PropertyResult {
            name,
            kind,
            verdict,
            witness: None,
            fault: None,
            explanation: Vec::new(),
            unmet: None,
        }
    }
}

/// The sorts of property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// True in every state.
    Invariant,
    /// True in some state.
    Reachable,
    /// `P leads_to Q`.
    Liveness,
    /// Every state has a step, or is terminal.
    Deadlock,
    /// An `assert` that failed.
    Assertion,
    /// An evaluation error or, if it is inconclusive, a limit on evaluation.
    Error,
}

/// Whether every step of every state is known.
fn is_whole<S>(summary: &Summary<S>) -> bool {
    // A branch that failed may have led anywhere, so what lies beyond it is unknown.
    let is_blind = summary.findings.iter().any(|f| f.fault.is_some() && f.property.is_none());
    summary.extent != Extent::Stopped && !is_blind
}

fn judge_safety<M: Model>(
    model: &M,
    store: &Store<M::State>,
    summary: &Summary<M::State>,
) -> Report {
    let signature = model.signature();
    let finding = |subject| summary.findings.iter().find(|finding| finding.subject == subject);
    let witness = |finding: &Finding<M::State>| Witness::of_finding(model, store, finding);
    let is_whole = is_whole(summary);
    let unless_found = if is_whole { Verdict::Holds } else { Verdict::Inconclusive };

    let mut properties = Vec::new();
    for (index, property) in signature.properties.iter().enumerate() {
        let found = finding(Subject::Property(index));
        let is_sure = is_whole && !summary.faulty_properties.contains(&index);
        let (kind, verdict) = match property.kind {
            PropertyKind::Invariant if found.is_some() => (Kind::Invariant, Verdict::Violated),
            PropertyKind::Invariant if is_sure => (Kind::Invariant, Verdict::Holds),
            PropertyKind::Invariant => (Kind::Invariant, Verdict::Inconclusive),
            PropertyKind::Reachable if found.is_some() => (Kind::Reachable, Verdict::Holds),
            PropertyKind::Reachable if is_sure && summary.extent == Extent::Complete => {
                (Kind::Reachable, Verdict::Violated)
            }
            PropertyKind::Reachable => (Kind::Reachable, Verdict::Inconclusive),
            PropertyKind::Liveness(_) => (Kind::Liveness, Verdict::Inconclusive),
        };
        let mut result = PropertyResult::new(property.name.as_str(), kind, verdict);
        result.witness = found.and_then(witness);
        let broken = found.filter(|_| kind == Kind::Invariant);
        if let Some(state) =
            broken.and_then(|f| f.then.clone().or(f.from.map(|id| store.state(id))))
        {
            result.explanation = model.explain(&state, Predicate::Property(index));
        }
        properties.push(result);
    }

    let deadlock = finding(Subject::Deadlock);
    let verdict = deadlock.map_or(unless_found, |_| Verdict::Violated);
    let result = PropertyResult::new("deadlock", Kind::Deadlock, verdict);
    properties.push(PropertyResult { witness: deadlock.and_then(witness), ..result });
    for finding in &summary.findings {
        properties.extend(
            finding.fault.clone().map(|fault| PropertyResult::of_fault(fault, witness(finding))),
        );
    }

    Report {
        extent: summary.extent,
        stop: summary.stop,
        states: store.len() as u64,
        transitions: summary.transitions,
        depth: store.levels.len() as u32 - 1,
        properties,
        warnings: if is_whole { unused_parts(signature, summary) } else { Vec::new() },
        growing: summary.stop.and_then(|_| growth::fastest_growing(model, store)),
        walks: None,
    }
}

impl PropertyResult {
    /// The result for an assertion that failed, or an evaluation error.
    fn of_fault(fault: Fault, witness: Option<Witness>) -> Self {
        let (word, kind, verdict) = match fault.kind {
            FaultKind::Assertion => ("assertion", Kind::Assertion, Verdict::Violated),
            FaultKind::Error | FaultKind::Assumption => ("error", Kind::Error, Verdict::Violated),
            FaultKind::Limit => ("limit", Kind::Error, Verdict::Inconclusive),
        };
        let name =
            fault.place.as_ref().map_or(word.into(), |p| format!("{word} at line {}", p.line));
        PropertyResult { witness, fault: Some(fault), ..Self::new(name, kind, verdict) }
    }
}

fn unused_parts<S>(signature: &Signature, summary: &Summary<S>) -> Vec<String> {
    let mut warnings = Vec::new();
    for (id, operation) in signature.each_operation() {
        let name = &operation.name;
        if summary.outcomes.iter().all(|(seen, _)| *seen != id) {
            let word = if operation.is_action { "action" } else { "operation" };
            warnings.push(format!("{word} {name} is never enabled"));
            continue;
        }
        let outcomes = operation.outcomes.iter();
        let missed = outcomes.filter(|&outcome| !summary.outcomes.contains(&(id, outcome.clone())));
        warnings.extend(missed.map(|outcome| format!("outcome {name}.{outcome} is never reached")));
    }
    warnings
}
