//! The smaller cases that shrinking tries, the boldest first.

use super::poll::{client_calls, reads};
use super::race::entry_of;
use super::script::{Position, Script};
use crate::check::Witness;
use crate::graph::StateGraph;
use crate::model::{Call, Model};
use crate::trace::{Entry, Step};
use crate::value::{Json, Text, Token};

/// The longest case in which every pair of steps is dropped, or race in which each is kept.
const MAX_PAIRED: usize = 16;
/// The longest case in which one step is changed to make up for another.
const MAX_TRADED: usize = 8;
/// How many other calls are tried in one step's place.
const MAX_ALTERNATIVES: usize = 12;

/// Steps to run, after a way to the state that they start from.
#[derive(Default)]
pub(super) struct Candidate {
    pub approach: Vec<Entry>,
    /// What `entries` call the tokens of that state.
    pub labels: Vec<(Token, Text)>,
    pub entries: Vec<Entry>,
}

impl From<Vec<Entry>> for Candidate {
    fn from(entries: Vec<Entry>) -> Self {
        Candidate { entries, ..Candidate::default() }
    }
}

/// Smaller is simpler: the calls, then how many of them race, then how many are dropped.
pub(super) fn size(entries: &[Entry]) -> (usize, usize, usize) {
    let steps = entries.iter().flat_map(Entry::steps);
    let calls = steps.clone().count();
    (calls, calls - entries.len(), steps.filter(|step| step.drop.is_some()).count())
}

fn pairs_below(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

/// Makes candidates from one failing case.
pub(super) struct Edits<'e, M: Model> {
    pub model: &'e M,
    pub graph: &'e StateGraph<'e, M::State>,
    pub script: &'e Script<M::State>,
}

impl<M: Model> Edits<'_, M> {
    pub fn smaller(&self) -> impl Iterator<Item = Candidate> {
        let edits =
            self.cuts().chain(self.duels()).chain(self.simplifications()).chain(self.pairs());
        self.shortcuts().chain(edits.chain(self.trades()).map(Candidate::from))
    }

    /// The case with a read in place of its last call. If that fails too, the state was wrong
    /// already, and whichever call ran into it, the cause is the same.
    pub fn probes(&self) -> impl Iterator<Item = Candidate> {
        let last = self.script.entries.len().saturating_sub(1);
        let position = self.script.positions.get(last).and_then(Option::as_ref);
        let position = position.filter(|_| self.script.entries[last].steps().len() == 1);
        let steps = position.into_iter().flat_map(move |position| {
            let is_query = move |call: &Call| self.is_query(call);
            let calls = reads(self.model, &position.state).into_iter().filter(is_query);
            calls.filter_map(move |call| self.step(position, &call))
        });
        let is_current = move |step: &Step| {
            let current = &self.script.entries[last].steps()[0];
            (&step.operation, &step.request) == (&current.operation, &current.request)
        };
        let steps = steps.take_while(move |step| !is_current(step)).take(MAX_ALTERNATIVES);
        steps.map(move |step| self.replacing(last, [step.into()]).into())
    }

    /// Whether the call's operation changes nothing, anywhere in the graph.
    fn is_query(&self, call: &Call) -> bool {
        let graph = self.graph;
        graph.states().all(|from| {
            let mut moves = graph.edges(from).iter().filter(|edge| edge.to != from);
            moves.all(|edge| graph.label(edge.label).call.operation != call.operation)
        })
    }

    /// The shortest path to a state of the case, in place of all before it. Late states first,
    /// then ever fewer of the earlier ones.
    pub fn shortcuts(&self) -> impl Iterator<Item = Candidate> {
        let Script { entries, positions } = self.script;
        let distances = std::iter::successors(Some(1), |back| Some(back + 1 + back / 8));
        distances.map_while(|back| entries.len().checked_sub(back)).filter_map(|index| {
            let position = positions[index].as_ref()?;
            let path = self.graph.path_to(self.graph.find(&position.state)?);
            let approach =
                Witness::of_path(self.model, self.graph, &path).to_scenario(self.model, "");
            (size(&approach.entries) < size(&entries[..index])).then(|| Candidate {
                approach: approach.entries,
                labels: position.labels.clone(),
                entries: entries[index..].to_vec(),
            })
        })
    }

    /// Without a stretch of entries: halves, then quarters, down to single ones.
    fn cuts(&self) -> impl Iterator<Item = Vec<Entry>> {
        let entries = &self.script.entries;
        let last = entries.len().saturating_sub(1);
        let widths = std::iter::successors(Some(last), |&it| (it > 1).then(|| it.div_ceil(2)));
        widths.filter(|&width| width > 0).flat_map(move |width| {
            let without =
                move |start| [&entries[..start], &entries[last.min(start + width)..]].concat();
            (0..last).step_by(width).map(without)
        })
    }

    /// With only two calls of a wider race. Those overlap more surely than three do, so a race may
    /// fail too seldom to be narrowed by one call at a time.
    fn duels(&self) -> impl Iterator<Item = Vec<Entry>> {
        let entries = self.script.entries.iter().map(Entry::steps).enumerate();
        let wide = entries.filter(|(_, steps)| (4..=MAX_PAIRED).contains(&steps.len()));
        wide.flat_map(move |(index, steps)| {
            pairs_below(steps.len()).map(move |(first, second)| {
                self.replacing(index, [entry_of(vec![steps[first].clone(), steps[second].clone()])])
            })
        })
    }

    /// With a race run in turn or one call narrower, or with a dropped message let through.
    fn simplifications(&self) -> impl Iterator<Item = Vec<Entry>> {
        self.script.entries.iter().enumerate().flat_map(move |(index, entry)| {
            let steps = entry.steps();
            let mut simpler: Vec<Vec<Entry>> = Vec::new();
            for (at, step) in steps.iter().enumerate() {
                let others = [&steps[..at], &steps[at + 1..]].concat();
                if step.drop.is_some() {
                    let whole = Step { drop: None, ..step.clone() };
                    simpler
                        .push(vec![entry_of([&steps[..at], &[whole], &steps[at + 1..]].concat())]);
                }
                if !others.is_empty() {
                    simpler.push(vec![entry_of(others.clone())]);
                    simpler.push(vec![step.clone().into(), entry_of(others)]);
                }
            }
            simpler.into_iter().map(move |entries| self.replacing(index, entries))
        })
    }

    /// Without two entries, as when one undoes the other.
    fn pairs(&self) -> impl Iterator<Item = Vec<Entry>> {
        let count = self.script.entries.len();
        let count = if count <= MAX_PAIRED { count.saturating_sub(1) } else { 0 };
        pairs_below(count).map(|(first, second)| {
            let mut entries = self.replacing(second, []);
            entries.remove(first);
            entries
        })
    }

    /// Without one entry, and with other arguments for another: one large deposit for two small.
    fn trades(&self) -> impl Iterator<Item = Vec<Entry>> {
        let Script { entries, positions } = self.script;
        let count = if entries.len() <= MAX_TRADED { entries.len() } else { 0 };
        (0..count).flat_map(move |index| {
            let mut changed = Vec::new();
            if let (Entry::Step(old), Some(position)) = (&entries[index], &positions[index]) {
                let calls = client_calls(self.model, &position.state);
                let steps = calls.iter().filter_map(|call| self.step(position, call));
                let steps =
                    steps.filter(|it| it.operation == old.operation && it.request != old.request);
                let steps = steps.map(|it| Step { request: it.request, ..old.clone() });
                changed.extend(
                    steps.take(MAX_ALTERNATIVES).map(|it| self.replacing(index, [it.into()])),
                );
            }
            changed.into_iter().flat_map(move |entries| {
                let without = move |other| [&entries[..other], &entries[other + 1..]].concat();
                (0..count - 1).filter(move |&other| other != index).map(without)
            })
        })
    }

    fn replacing(&self, index: usize, with: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
        let mut entries = self.script.entries.clone();
        entries.splice(index..=index, with);
        entries
    }

    /// The step for a call at `position`, with the labels that its tokens have there.
    fn step(&self, position: &Position<M::State>, call: &Call) -> Option<Step> {
        let labels =
            position.labels.iter().map(|(token, label)| (*token, Json::token(label.clone())));
        let at =
            crate::oracle::Possibility { state: position.state.clone(), tokens: labels.collect() };
        super::tokens::step_of(self.model, &at, call)
    }
}
