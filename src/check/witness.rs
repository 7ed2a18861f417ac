//! Paths as people and scenario files see them.

use crate::explore::{Finding, Store};
use crate::graph::{Label, Path, StateGraph};
use crate::model::{Call, Labels, Model};
use crate::trace::{Entry, Scenario, Step};
use crate::value::{Change, Json, Text};

/// A counterexample, or the way to a goal.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The state that it starts in.
    pub initial: Json,
    /// Its steps.
    pub steps: Vec<WitnessStep>,
    /// For liveness, the index of the step from which the rest repeat for ever.
    pub loop_from: Option<usize>,
}

/// One step of a [`Witness`].
#[derive(Clone, Debug)]
pub struct WitnessStep {
    /// The call, with its tokens labelled as in a scenario.
    pub call: Call,
    /// The labels of tokens that the response shows first, each with its JSON pointer.
    pub bind: Vec<(Text, Text)>,
    /// The outcome; none for a call that failed an assertion or met an error.
    pub outcome: Option<Text>,
    /// The state afterwards, with its tokens by rank, as in a graph.
    pub state: Json,
    /// What the step changed, with tokens by label.
    pub changes: Vec<Change>,
}

impl Witness {
    /// Describes a path through a graph.
    pub fn of_path<M: Model>(model: &M, graph: &StateGraph<M::State>, path: &Path) -> Witness {
        let steps =
            path.edges.iter().map(|edge| (graph.label(edge.label).clone(), graph.state(edge.to)));
        Witness::of_steps(model, &graph.state(path.start), steps, None)
    }

    /// Describes steps from `initial`, each with the state that it led to, then a call that `failed`.
    pub(crate) fn of_steps<M: Model>(
        model: &M,
        initial: &M::State,
        steps: impl Iterator<Item = (Label, M::State)>,
        failed: Option<&Call>,
    ) -> Witness {
        let Recorder { mut witness, mut labels } = Recorder::of_steps(model, initial, steps);
        if let Some(call) = failed {
            let call = Call { request: labels.request(model, call), ..*call };
            let state = witness.last_state().clone();
            let (bind, changes) = Default::default();
            witness.steps.push(WitnessStep { call, bind, outcome: None, state, changes });
        }
        witness
    }

    pub(super) fn of_finding<M: Model>(
        model: &M,
        store: &Store<M::State>,
        finding: &Finding<M::State>,
    ) -> Option<Witness> {
        let ancestors = store.ancestry(finding.from?).into_iter().map(|id| store.state(id));
        let mut states = ancestors.chain(finding.then.clone());
        let initial = states.next()?;
        let steps = states.scan(initial.clone(), |source, target| {
            let label = first_step(model, source, &target)?;
            *source = target.clone();
            Some((label, target))
        });
        Some(Witness::of_steps(model, &initial, steps, finding.call.as_ref()))
    }

    /// The state that it ends in.
    pub fn last_state(&self) -> &Json {
        self.steps.last().map_or(&self.initial, |step| &step.state)
    }

    /// The calls that a client would make, which leaves out the actions.
    pub fn to_scenario<M: Model>(&self, model: &M, name: &str) -> Scenario {
        let entries = self.steps.iter().filter_map(|step| {
            let operation = model.signature().operation(step.call.operation);
            (!operation.is_action).then(|| {
                let (request, bind) = (step.call.request.clone(), step.bind.clone());
                Entry::Step(Step {
                    operation: operation.name.clone(),
                    request,
                    bind,
                    ..Step::default()
                })
            })
        });
        Scenario { name: name.into(), entries: entries.collect() }
    }
}

/// A witness, with the labels that its tokens have at its end.
struct Recorder {
    witness: Witness,
    labels: Labels,
}

impl Recorder {
    fn of_steps<M: Model>(
        model: &M,
        initial: &M::State,
        steps: impl Iterator<Item = (Label, M::State)>,
    ) -> Recorder {
        let signature = model.signature();
        let initial = model.state_to_json(initial);
        let mut labels = Labels::default();
        let mut before = labels.relabel(signature, &initial);
        let mut bound = foldhash::HashSet::default();
        let steps = steps.map(|(label, state)| {
            let call = Call { request: labels.request(model, &label.call), ..label.call };
            let shown =
                label.response.shown_tokens().into_iter().filter(|(token, _)| !token.is_stale());
            let shown = shown.map(|(token, pointer)| (labels.label(signature, token), pointer));
            let bind = shown.filter(|(name, _)| bound.insert(name.clone())).collect();
            labels.advance(&label.renaming);
            let state = model.state_to_json(&state);
            let after = labels.relabel(signature, &state);
            let changes = before.changes(&after);
            before = after;
            WitnessStep { call, bind, outcome: Some(label.outcome), state, changes }
        });
        Recorder { witness: Witness { initial, steps: steps.collect(), loop_from: None }, labels }
    }
}

/// The first of the model's steps that leads from `source` to `target`.
fn first_step<M: Model>(model: &M, source: &M::State, target: &M::State) -> Option<Label> {
    let operations = model.signature().each_operation();
    let mut calls = operations.flat_map(|(id, _)| model.calls(source, id).unwrap_or_default());
    calls.find_map(|call| {
        let mut branches = model.step(source, &call, None).into_iter().flatten();
        let branch = branches.find(|branch| branch.next.as_ref().unwrap_or(source) == target)?;
        Some(Label {
            call,
            outcome: branch.outcome,
            response: branch.response,
            renaming: branch.renaming,
        })
    })
}
