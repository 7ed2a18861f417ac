//! What the page's script reads. `page/data.js` has the same types.

use foldhash::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use crate::graph::{Covered, LabelId, StateGraph, StateId};
use crate::model::Model;
use crate::value::Json;

/// How much of one state is kept.
const MOST_ROWS: usize = 200;
const MOST_STEPS: usize = 200;
/// About what a step and a state take in the file, apart from their text.
const STEP_BYTES: usize = 14;
const STATE_BYTES: usize = 100;

#[derive(Default, Serialize)]
pub(super) struct Data {
    pub total: usize,
    #[serde(serialize_with = "in_order")]
    rows: IndexSet<(String, String)>,
    labels: Vec<Label>,
    pub states: Vec<State>,
    pub walks: Vec<Walk>,
    pub timelines: Vec<Timeline>,
}

fn in_order<S: serde::Serializer>(
    rows: &IndexSet<(String, String)>,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(rows)
}

#[derive(Default, Serialize)]
pub(super) struct State {
    id: Option<StateId>,
    depth: u32,
    rows: Vec<usize>,
    steps: Vec<(i64, usize, u8)>,
    cuts: Vec<usize>,
    more: usize,
    missed: bool,
    unexplored: bool,
}

#[derive(Serialize)]
struct Label {
    call: String,
    outcome: String,
    action: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Walk {
    pub group: &'static str,
    pub title: String,
    pub note: String,
    pub initial: usize,
    pub steps: Vec<WalkStep>,
    pub loop_from: Option<usize>,
    /// How many steps before the first are left out.
    pub skipped: usize,
}

#[derive(Serialize)]
pub(super) struct WalkStep {
    pub call: String,
    pub outcome: String,
    pub state: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Timeline {
    pub title: String,
    pub note: String,
    pub lanes: Vec<String>,
    pub calls: Vec<TimedCall>,
}

#[derive(Serialize)]
pub(super) struct TimedCall {
    pub lane: usize,
    pub start: usize,
    pub end: usize,
    pub call: String,
    pub response: String,
    pub lost: bool,
    pub order: Option<usize>,
    pub state: Option<usize>,
    pub why: String,
}

/// Gathers states into [`Data`], and keeps count of how large that has grown.
pub(super) struct Gatherer<'a, M: Model> {
    pub model: &'a M,
    pub graph: Option<&'a StateGraph<'a, M::State>>,
    pub coverage: Option<&'a dyn Covered>,
    pub data: Data,
    /// About how many bytes the data will take.
    pub bytes: usize,
    by_id: HashMap<StateId, usize>,
    by_value: HashMap<Json, usize>,
    labels: HashMap<LabelId, usize>,
}

impl<'a, M: Model> Gatherer<'a, M> {
    pub fn new(model: &'a M) -> Self {
        let (data, by_id, by_value, labels) = Default::default();
        Gatherer { model, graph: None, coverage: None, data, bytes: 0, by_id, by_value, labels }
    }

    /// How many of the graph's states have been gathered.
    pub fn graph_states(&self) -> usize {
        self.by_id.len()
    }

    /// The index of a state of the graph.
    pub fn state(&mut self, graph: &StateGraph<M::State>, id: StateId) -> usize {
        if let Some(&index) = self.by_id.get(&id) {
            return index;
        }
        let mut state = self.unplaced(&self.model.state_to_json(&graph.state(id)));
        (state.id, state.depth) = (Some(id), graph.depth(id));
        state.unexplored = !graph.is_expanded(id);
        state.missed = self.coverage.is_some_and(|coverage| !coverage.covers_state(id));
        for (index, edge) in graph.edge_range(id).zip(graph.edges(id)).take(MOST_STEPS) {
            let is_missed =
                self.coverage.is_some_and(|coverage| !coverage.covers_transition(index));
            // The target is an id until `finish`.
            state.steps.push((edge.to.0.into(), self.label(graph, edge.label), is_missed.into()));
        }
        state.cuts =
            graph.cuts(id).iter().take(MOST_STEPS).map(|&id| self.label(graph, id)).collect();
        let kept = state.steps.len() + state.cuts.len();
        state.more = graph.edges(id).len() + graph.cuts(id).len() - kept;
        self.bytes += kept * STEP_BYTES;
        self.by_id.insert(id, self.data.states.len());
        self.data.states.push(state);
        self.data.states.len() - 1
    }

    /// The index of the state with this value, in the graph or not.
    pub fn value(&mut self, value: &Json) -> usize {
        let find = |graph: &'a StateGraph<_>| {
            Some((graph, graph.find(&self.model.state_from_json(value).ok()?)?))
        };
        if let Some((graph, id)) = self.graph.and_then(find) {
            return self.state(graph, id);
        }
        if !self.by_value.contains_key(value) {
            let state = self.unplaced(value);
            self.by_value.insert(value.clone(), self.data.states.len());
            self.data.states.push(state);
        }
        self.by_value[value]
    }

    /// Adds the successors of the states from index `first` on, until the data has `most` bytes.
    pub fn add_successors(&mut self, first: usize, most: usize) {
        let Some(graph) = self.graph else { return };
        let ids: Vec<_> = self.data.states[first..].iter().filter_map(|state| state.id).collect();
        for edge in ids.into_iter().flat_map(|id| graph.edges(id).iter().take(MOST_STEPS)) {
            if self.bytes < most {
                self.state(graph, edge.to);
            }
        }
    }

    /// The data as JSON in which nothing can end the script element that holds it.
    pub fn finish(mut self) -> String {
        for (to, ..) in self.data.states.iter_mut().flat_map(|state| &mut state.steps) {
            *to = self.by_id.get(&StateId(*to as u32)).map_or(-1, |&index| index as i64);
        }
        serde_json::to_string(&self.data).expect("plain data").replace('<', "\\u003c")
    }

    fn unplaced(&mut self, value: &Json) -> State {
        let mut rows = Vec::new();
        for variable in &self.model.signature().variables {
            // A set's elements have no places of their own, so a change would seem to move them all.
            let is_set = variable.type_name.starts_with("set<");
            value
                .get(&variable.name)
                .inspect(|value| split(variable.name.to_string(), value, !is_set, &mut rows));
        }
        let more = rows
            .len()
            .checked_sub(MOST_ROWS + 1)
            .map(|more| ("…".into(), format!("{} more", more + 1)));
        let rows =
            rows.into_iter().take(MOST_ROWS).map(|(path, value)| (path, value.brief())).chain(more);
        let rows = rows.map(|row| {
            let size = row.0.len() + row.1.len();
            let (index, is_new) = self.data.rows.insert_full(row);
            self.bytes += 5 + if is_new { size + 10 } else { 0 };
            index
        });
        let state = State { rows: rows.collect(), ..State::default() };
        self.bytes += STATE_BYTES;
        state
    }

    fn label(&mut self, graph: &StateGraph<M::State>, id: LabelId) -> usize {
        *self.labels.entry(id).or_insert_with(|| {
            let (label, signature) = (graph.label(id), self.model.signature());
            let call = super::clipped(&signature.describe(&label.call));
            self.bytes += call.len() + label.outcome.len() + 40;
            let action = signature.operation(label.call.operation).is_action;
            self.data.labels.push(Label { call, outcome: label.outcome.to_string(), action });
            self.data.labels.len() - 1
        })
    }
}

/// A row for each field of `value`, however deep, and if it `is_list`, for each element.
fn split<'v>(path: String, value: &'v Json, is_list: bool, rows: &mut Vec<(String, &'v Json)>) {
    match value {
        Json::Object(fields) if !fields.is_empty() && value.token_label().is_none() => {
            fields.iter().for_each(|(key, value)| {
                split(super::clipped(&format!("{path}.{key}")), value, false, rows)
            });
        }
        Json::Array(items) if is_list && !items.is_empty() => {
            rows.extend(
                items.iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item)),
            );
        }
        _ => rows.push((path, value)),
    }
}
