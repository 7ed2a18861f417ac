//! Traces: one that is sequential becomes a walk, and a concurrent one a timeline.

use foldhash::HashMap;

use super::data::{TimedCall, Timeline};
use super::{MOST_STEPS, Page, clipped, plain};
use crate::model::Model;
use crate::oracle::{Cause, Explanation, Placed, Rejection, explain};
use crate::report::style::counted;
use crate::trace::{Reply, Scenario, Step};
use crate::value::{Decimal, Json};

/// A trace is judged again, to learn its states, only if that is sure to be quick.
const MOST_EXPLAINED: usize = 2000;
const MOST_EXPLAINED_WITH_TIMES: usize = 60;
const MOST_TIMELINES: usize = 8;

/// When a call began and ended, as places in the order of all such instants.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    end: usize,
}

impl<M: Model> Page<'_, M> {
    /// Shows a trace, whose `judgement` may be known already. Gives its walk, if it has one.
    pub(super) fn add_trace(
        &mut self,
        title: &str,
        trace: &Scenario,
        judgement: Option<&Result<Explanation, Rejection>>,
    ) -> Option<usize> {
        let steps: Vec<_> = trace.steps().collect();
        let spans = spans(trace);
        let is_concurrent = !spans.is_sorted_by(|a, b| a.end < b.start);
        let has_times = is_concurrent && steps.iter().any(|step| step.start.is_some());
        let is_short =
            steps.len() <= if has_times { MOST_EXPLAINED_WITH_TIMES } else { MOST_EXPLAINED };
        let was_stopped = matches!(judgement, Some(Err(rejection)) if matches!(rejection.cause, Cause::Stopped(_)));
        let is_full = self.states.bytes > self.room
            || (is_concurrent && self.states.data.timelines.len() == MOST_TIMELINES);
        let again = (is_short && !was_stopped && !is_full)
            .then(|| explain(self.states.model, trace, self.limits));
        let Some(judgement) =
            again.as_ref().or(judgement.filter(|_| has_times)).filter(|_| !is_full)
        else {
            self.walks_left_out += 1;
            return None;
        };
        let rejection = judgement.as_ref().err();
        let order =
            judgement.as_ref().map_or_else(|rejection| &rejection.order, |found| &found.order);
        if is_concurrent {
            self.add_timeline(title, &steps, &spans, order, rejection);
        }
        if order.iter().any(|placed| placed.state.is_none()) || again.is_none() {
            return None;
        }
        let line = |step: &Step| (step.readable(), step.readable_reply());
        let placed = order.iter().map(|placed| {
            let (call, outcome) = placed
                .step
                .map_or((placed.call.clone(), "action".into()), |index| line(steps[index]));
            (call, outcome, placed.state.as_ref())
        });
        let blamed = rejection.and_then(|rejection| rejection.step.as_ref());
        let blamed =
            blamed.map(|(_, step)| (step.readable(), format!("✗ {}", step.readable_reply()), None));
        let starts = self.states.model.initial().ok()?;
        let initial = self.states.model.state_to_json(starts.first()?);
        let note = rejection.map(|rejection| {
            match reasons(rejection, rejection.step.as_ref().map(|it| it.0)) {
                why if why.is_empty() || rejection.cause != Cause::Mismatch => rejection.summary(),
                why => format!("The last call does not fit: {why}"),
            }
        });
        let doubt = (starts.len() > 1)
            .then(|| "It may have begun in another initial state than this.".into());
        self.add_walk(
            "Traces",
            title,
            plain(&note.into_iter().chain(doubt).collect::<Vec<_>>().join("\n")),
            &initial,
            placed.chain(blamed).collect(),
            None,
        )
    }

    fn add_timeline(
        &mut self,
        title: &str,
        steps: &[&Step],
        spans: &[Span],
        order: &[Placed],
        rejection: Option<&Rejection>,
    ) {
        let key = rejection.and_then(|rejection| rejection.key.as_ref());
        let mut shown: Vec<_> = (0..steps.len())
            .filter(|&index| key.is_none() || self.key_of(steps[index]).as_ref() == key)
            .collect();
        shown.sort_by_key(|&index| spans[index].start);
        let blamed =
            rejection.and_then(|rejection| rejection.step.as_ref()).map(|(index, _)| *index);
        // What began after the break has no bearing on it.
        let matters =
            |&index: &usize| blamed.is_none_or(|blamed| spans[index].start < spans[blamed].end);
        let end = shown.partition_point(matters).min(if blamed.is_some() {
            usize::MAX
        } else {
            MOST_STEPS
        });
        let window = &shown[end.saturating_sub(MOST_STEPS)..end];

        let calls_in_order = order.iter().filter_map(|placed| Some((placed.step?, placed)));
        let places: HashMap<_, _> = (1..)
            .zip(calls_in_order)
            .map(|(number, (index, placed))| (index, (number, placed)))
            .collect();
        // Each lane has a client, if the trace names them, and the end of its last call.
        let mut lanes: Vec<(Option<&Json>, usize)> = Vec::new();
        let calls = window.iter().map(|&index| {
            let (step, Span { start, end }) = (steps[index], spans[index]);
            let client = step.client.as_ref();
            let lane = lanes
                .iter()
                .position(|&(owner, busy_until)| owner == client && busy_until < start)
                .unwrap_or(lanes.len());
            lanes.extend((lane == lanes.len()).then_some((client, end)));
            lanes[lane].1 = end;
            let (call, response) = (clipped(&step.readable()), step.readable_reply());
            let place = places.get(&index);
            let why = rejection
                .filter(|_| place.is_none())
                .map(|it| plain(&reasons(it, Some(index))))
                .unwrap_or_default();
            self.states.bytes += call.len() + response.len() + why.len() + 100;
            let state = place
                .and_then(|(_, placed)| placed.state.as_ref())
                .map(|state| self.states.value(state));
            let (lost, order) = (step.reply == Some(Reply::Lost), place.map(|(number, _)| *number));
            TimedCall { lane, start, end, call, response, lost, order, state, why }
        });
        let mut calls: Vec<_> = calls.collect();
        let mut ranked: Vec<_> = (0..lanes.len()).collect();
        ranked.sort_by_key(|&lane| lanes[lane].0);
        calls.iter_mut().for_each(|call| {
            call.lane = ranked.iter().position(|&lane| lane == call.lane).unwrap_or(0)
        });
        let name = |&lane: &usize| {
            lanes[lane].0.map_or("any client".into(), |client| {
                clipped(&format!("client {}", client.to_key()))
            })
        };

        let mut note = match rejection {
            None => "The numbers are an order that explains every response.".to_owned(),
            Some(_) => "The numbers are the longest order that works. A call marked ✗ cannot come next; choose it to see why.".into(),
        };
        note.extend(
            key.map(|key| format!(" Only the calls for the key {} are shown.", key.brief())),
        );
        let hidden = (shown.len() - window.len()) as u64;
        note.extend(
            (hidden > 0)
                .then(|| format!(" Left out: {} before or after these.", counted(hidden, "call"))),
        );
        let lanes = ranked.iter().map(name).collect();
        self.states.data.timelines.push(Timeline { title: clipped(title), note, lanes, calls });
    }

    fn key_of(&self, step: &Step) -> Option<Json> {
        let model = self.states.model;
        let operation = model.signature().find_operation(&step.operation)?;
        model.partition(
            &model.read_request(operation, &step.request, &mut |_, token| token.clone()).ok()?,
        )
    }
}

/// Why a step cannot come next, in the first state in which it was tried.
fn reasons(rejection: &Rejection, step: Option<usize>) -> String {
    let attempt = rejection.attempts.iter().find(|attempt| attempt.step == step);
    let lines = attempt.iter().flat_map(|attempt| {
        let state = (attempt.state != Json::Null)
            .then(|| format!("in the state {}", attempt.state.brief()));
        attempt.reasons.iter().map(ToString::to_string).chain(state)
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Entries follow one another, except that a run of steps with times is ordered by those.
fn spans(trace: &Scenario) -> Vec<Span> {
    // At equal times a start comes before an end, as such calls are concurrent.
    let mut instants: Vec<(usize, Option<Decimal>, bool, usize)> = Vec::new();
    let (mut era, mut was_timed) = (0, false);
    for entry in &trace.entries {
        let is_timed = entry.steps().iter().all(|step| step.start.is_some());
        era += usize::from(!(is_timed && was_timed));
        was_timed = is_timed;
        for step in entry.steps() {
            let (index, start) = (instants.len() / 2, step.start.filter(|_| is_timed));
            instants.extend([
                (era, start, false, index),
                (era, step.end.filter(|_| is_timed).max(start), true, index),
            ]);
        }
    }
    instants.sort();
    let (mut spans, mut place) = (vec![Span::default(); instants.len() / 2], 0);
    for same in instants.chunk_by(|a, b| (a.0, a.1, a.2) == (b.0, b.1, b.2)) {
        for &(.., is_end, index) in same {
            *(if is_end { &mut spans[index].end } else { &mut spans[index].start }) = place;
        }
        place += 1;
    }
    spans
}
