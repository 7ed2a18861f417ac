//! Decides `P leads_to Q` under weak and strong fairness.
//!
//! A state *owes* Q if Q is false there, and has been since P was true. The property fails if a
//! fair run can stay among such states for ever, so we look for a strongly connected component of
//! them that some fair run covers. Where a component neglects a strongly fair step, only the part
//! in which that step is impossible can do, and it is searched again (Emerson and Lei, 1987).

mod components;
mod facts;
mod fairness;
mod lasso;

use std::sync::Mutex;

use components::{Searcher, states};
use facts::{Facts, Table};
use fairness::{Duties, Tally};
use fixedbitset::FixedBitSet;
pub use lasso::{Excuse, Lasso, PossibleStep};
use rayon::prelude::*;

use super::{PropertyResult, Report, Witness};
use crate::graph::{StateGraph, StateId, Topology};
use crate::limits::{Limits, Stop, Verdict};
use crate::model::{Model, Predicate, PropertyKind};
use crate::value::Json;

/// How many instances of a property are evaluated in one pass over the states.
const BATCH: usize = 8;

/// Why a liveness property does not hold.
#[derive(Clone, Debug)]
pub enum Unmet {
    /// A fair run never gets to Q.
    Never(Lasso),
    /// With these arguments, a state that still owes Q has a step that was cut.
    Cut(Json),
}

/// Decides the liveness properties of `report`. The graph must have every step of every state.
pub(super) fn judge<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    limits: &Limits,
    report: &mut Report,
) {
    let mut duties = None;
    for (index, property) in model.signature().properties.iter().enumerate() {
        let PropertyKind::Liveness(instances) = &property.kind else { continue };
        let duties = duties.get_or_insert_with(|| Duties::new(model, graph));
        let result = &mut report.properties[index];
        match decide(graph, duties, limits, index, instances.len()) {
            Ok(None) => result.verdict = Verdict::Holds,
            Ok(Some(instance)) => result.unmet = Some(Unmet::Cut(instances[instance].clone())),
            Err(Failure::Loop { instance, facts, fair }) => {
                let run = lasso::Run::find(graph, duties, &facts, &fair);
                let witness = Witness::of_path(model, graph, &run.path);
                result.verdict = Verdict::Violated;
                result.witness = Some(Witness { loop_from: Some(run.loop_from), ..witness });
                result.unmet =
                    Some(Unmet::Never(run.explain(model, graph, duties, &instances[instance])));
            }
            Err(Failure::Fault(state, predicate)) => {
                let fault = model.test(&graph.state(state), predicate).err();
                let witness = Witness::of_path(model, graph, &graph.path_to(state));
                if fault.as_ref().is_some_and(|fault| fault.is_limit()) {
                    report.stop = Some(Stop::Evaluation);
                }
                report
                    .properties
                    .extend(fault.map(|fault| PropertyResult::of_fault(fault, Some(witness))));
            }
            Err(Failure::Stopped(stop)) => report.stop = Some(stop),
        }
    }
}

/// What ends the work on a property.
enum Failure {
    /// A fair run can stay for ever in the component of any of the `fair` states.
    Loop {
        instance: usize,
        facts: Vec<Facts>,
        fair: FixedBitSet,
    },
    /// The predicate cannot be evaluated in the state.
    Fault(StateId, Predicate),
    Stopped(Stop),
}

/// The failure of the first instance that has one, or else the first that a cut leaves open.
fn decide<S: Sync>(
    graph: &StateGraph<S>,
    duties: &Duties,
    limits: &Limits,
    property: usize,
    instances: usize,
) -> Result<Option<usize>, Failure> {
    let open = Mutex::new(Vec::new());
    for first in (0..instances).step_by(BATCH) {
        let batch = first..instances.min(first + BATCH);
        let table =
            Table::evaluate(graph, limits, property, batch.clone()).map_err(Failure::Stopped)?;
        let failure = batch.into_par_iter().find_map_first(|instance| {
            let facts = table.column(instance - first);
            if let Some(state) = graph.states().find(|id| facts[id.index()].trigger_fails()) {
                return Some(Failure::Fault(state, Predicate::Trigger(property, instance)));
            }
            let debts = match Debts::find(graph, duties, limits, &facts) {
                Ok(debts) => debts,
                Err(stop) => return Some(Failure::Stopped(stop)),
            };
            if let Some(state) = debts.first_fault {
                return Some(Failure::Fault(state, Predicate::Goal(property, instance)));
            }
            open.lock().unwrap().extend(debts.has_cut.then_some(instance));
            (!debts.fair.is_clear()).then_some(Failure::Loop { instance, facts, fair: debts.fair })
        });
        failure.map_or(Ok(()), Err)?;
    }
    Ok(open.into_inner().unwrap().into_iter().min())
}

/// What is known of the states that owe Q.
struct Debts {
    /// Those in a component that a fair run can cover.
    fair: FixedBitSet,
    /// Whether any has a cut step.
    has_cut: bool,
    /// The first in which Q cannot be evaluated. Elsewhere Q is not needed, and may fail.
    first_fault: Option<StateId>,
}

impl Debts {
    fn find(
        graph: &Topology,
        duties: &Duties,
        limits: &Limits,
        facts: &[Facts],
    ) -> Result<Debts, Stop> {
        let blank = FixedBitSet::with_capacity(graph.state_count());
        let mut unmet = blank.clone();
        unmet.extend((0..facts.len()).filter(|&index| !facts[index].meets_goal()));
        let mut searcher = Searcher::new(graph, limits);
        let triggers = states(&unmet).filter(|id| facts[id.index()].triggers());
        let mut part = searcher.reach(triggers.collect(), &unmet)?;
        let has_cut = states(&part).any(|id| !graph.cuts(id).is_empty());
        let first_fault = states(&part).find(|id| facts[id.index()].goal_fails());

        let (mut tally, mut fair) = (Tally::new(graph, duties), blank.clone());
        if duties.has_strong() {
            // What no step of the whole part does, no loop in it does. This spares the first search.
            states(&part)
                .for_each(|state| tally.visit(state, |edge| part.contains(edge.to.index())));
            let (is_spared, mut spared) = (tally.without_neglected(), blank.clone());
            spared.extend(part.ones().filter(|&index| is_spared(StateId(index as u32))));
            part = spared;
        }
        while !part.is_clear() {
            searcher.components(std::mem::replace(&mut part, blank.clone()), |component| {
                if matches!(component.states, &[state] if duties.forbid_staying(graph, state)) {
                    return;
                }
                tally.clear();
                for &state in component.states {
                    tally.visit(state, |edge| component.keeps(edge));
                }
                let members = component.states.iter();
                if tally.neglected().next().is_none() {
                    fair.extend(members.map(|state| state.index()));
                } else if tally.neglected().all(|duty| duty.is_strong) {
                    let is_spared = tally.without_neglected();
                    part.extend(
                        members.filter(|&&state| is_spared(state)).map(|state| state.index()),
                    );
                }
            })?;
        }
        Ok(Debts { fair, has_cut, first_fault })
    }
}
