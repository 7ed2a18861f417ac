//! The oracle against a plain recursion over all orders, run on a system with real token values.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use statewalk::oracle::{Fact, covered, verify};
use statewalk::trace::{Entry, Scenario, Step};
use statewalk::{Contract, Json, Limits, Model, Profile, json};

const DESK: &str = "
    state tickets: map<Ticket, int> = map{}
    state level: int = 0
    operation Open() {
        let id = Ticket.fresh()
        tickets[id] = 0
        respond opened { id }
    }
    operation OpenQuietly() { tickets[Ticket.fresh()] = 0 }
    operation Look(id in Ticket.all()) { respond ok { stage: tickets.get(id) } }
    operation Close(id in Ticket.all()) { tickets.remove(id) }
    operation List() { respond ok { ids: tickets.keys() } }
    operation Get() { respond ok { level } }
    operation Set(to in 0..3) { level = to }
    operation Raise(to in 0..3) { if level < to { level = to } }
    operation Nudge() { either { level = (level + 1) % 3 } or {} }
    action Work(id in tickets.keys()) {
        require tickets[id] < level
        tickets[id] += 1
    }";

/// The ticket numbers that traces mention. Any other is as good as one that none has.
const NUMBERS: [i64; 3] = [1, 2, 3];

#[derive(Clone, Default)]
struct Desk {
    is_reusable: bool,
    tickets: BTreeMap<i64, i64>,
    issued: BTreeSet<i64>,
    level: i64,
}

impl Desk {
    fn call(&self, step: &Step) -> Vec<(Desk, Json)> {
        let argument = |name| step.request.get(name).unwrap().as_int().unwrap();
        let at_level = |level| (Desk { level, ..self.clone() }, json!({}));
        match step.operation.as_str() {
            "Open" | "OpenQuietly" => {
                let is_free = |id: &i64| match self.is_reusable {
                    true => !self.tickets.contains_key(id),
                    false => !self.issued.contains(id),
                };
                let unmentioned = (10..).find(is_free);
                let open = |id| {
                    let mut next = self.clone();
                    next.tickets.insert(id, 0);
                    next.issued.insert(id);
                    (next, if step.operation == "Open" { json!({ "id": id }) } else { json!({}) })
                };
                NUMBERS.into_iter().filter(is_free).chain(unmentioned).map(open).collect()
            }
            "Look" => vec![(self.clone(), json!({ "stage": self.tickets.get(&argument("id")) }))],
            "Close" => {
                let mut next = self.clone();
                next.tickets.remove(&argument("id"));
                vec![(next, json!({}))]
            }
            "List" => vec![(self.clone(), json!({ "ids": Vec::from_iter(self.tickets.keys()) }))],
            "Get" => vec![(self.clone(), json!({ "level": self.level }))],
            "Set" => vec![at_level(argument("to"))],
            "Raise" => vec![at_level(self.level.max(argument("to")))],
            _ => vec![at_level((self.level + 1) % 3), at_level(self.level)],
        }
    }

    fn actions(&self) -> impl Iterator<Item = Desk> {
        self.tickets.iter().filter(|(_, stage)| **stage < self.level).map(|(&id, stage)| {
            let mut next = self.clone();
            next.tickets.insert(id, stage + 1);
            next
        })
    }

    /// Hands each explanation of `steps` to `found`, as the levels and calls along it, until that
    /// has had enough.
    fn explain(
        &self,
        steps: &[&Step],
        path: &mut Vec<Move>,
        found: &mut dyn FnMut(&[Move]) -> bool,
    ) -> bool {
        if steps.iter().all(|step| step.response().is_none()) {
            return found(path);
        }
        for (index, step) in steps.iter().enumerate() {
            if steps.iter().any(|other| other.response().is_some() && other.end < step.start) {
                continue;
            }
            let rest = [&steps[..index], &steps[index + 1..]].concat();
            for (next, response) in self.call(step) {
                path.push((self.level, step.readable(), next.level));
                if step.response().is_none_or(|seen| *seen == response)
                    && next.explain(&rest, path, found)
                {
                    return true;
                }
                path.pop();
            }
        }
        self.actions().any(|next| next.explain(steps, path, found))
    }
}

type Move = (i64, String, i64);

/// A run of the desk in which some responses are lost, and some are those of other calls.
fn history(rng: &mut Rng, start: &Desk, operations: &[&str], in_groups: bool) -> Vec<Step> {
    let (mut desk, mut steps, mut group) = (start.clone(), Vec::new(), 0);
    for index in 0..rng.i64(3..=7) {
        let operation = *rng.choice(operations).unwrap();
        let request = match operation {
            "Look" | "Close" => json!({ "id": rng.i64(1..=3) }),
            "Set" | "Raise" => json!({ "to": rng.i64(0..3) }),
            _ => json!({}),
        };
        let mut step = Step::new(operation, request);
        let is_forked = rng.u8(..6) == 0;
        let mut outcomes = desk.call(&step);
        let (next, mut response) = outcomes.swap_remove(rng.usize(..outcomes.len().min(2)));
        if rng.u8(..4) == 0 {
            let other = Desk {
                level: rng.i64(0..3),
                tickets: [(rng.i64(1..=3), rng.i64(0..2))].into(),
                ..start.clone()
            };
            response = other.call(&step).swap_remove(0).1;
        }
        let mentions_others =
            response.to_string().contains("10") || response.to_string().contains("11");
        step =
            if rng.u8(..5) == 0 || mentions_others { step.lost() } else { step.answered(response) };
        if !is_forked {
            desk = next.actions().find(|_| rng.bool()).unwrap_or_else(|| next.clone());
        }
        group += i64::from(rng.bool());
        let (start, end) = match in_groups {
            true => (group, group),
            false => (2 * index - rng.i64(0..4), 2 * index + rng.i64(0..4)),
        };
        steps.push(Step { start: Some(start.into()), end: Some(end.into()), ..step });
    }
    steps
}

fn groups(steps: &[Step]) -> Vec<Vec<Step>> {
    let untimed = |step: &Step| Step { start: None, end: None, ..step.clone() };
    steps
        .chunk_by(|a, b| a.start == b.start)
        .map(|group| group.iter().map(untimed).collect())
        .collect()
}

fn desk_contract(is_reusable: bool) -> Contract {
    let reusable = if is_reusable { "reusable" } else { "" };
    crate::contract(&format!("token Ticket = 0 {reusable}\n{DESK}"))
}

const OF_LEVEL: [&str; 5] = ["Get", "Get", "Set", "Raise", "Nudge"];
const OF_TICKETS: [&str; 8] =
    ["Open", "OpenQuietly", "Look", "Look", "Close", "List", "Set", "Get"];

#[test]
fn verdicts_equal_those_of_brute_force() {
    let models = [desk_contract(false), desk_contract(true)];
    let mut counts = [0, 0];
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let desk = Desk { is_reusable: rng.bool(), ..Desk::default() };
        let model = &models[usize::from(desk.is_reusable)];
        let (operations, in_groups) =
            (if rng.bool() { &OF_LEVEL[..] } else { &OF_TICKETS }, rng.bool());
        let steps = history(rng, &desk, operations, in_groups);
        let expected = desk.explain(&Vec::from_iter(&steps), &mut Vec::new(), &mut |_| true);
        counts[usize::from(expected)] += 1;

        let explanation = verify(model, &Scenario::from_iter(steps.clone()), &Limits::default());
        assert_eq!(explanation.is_ok(), expected, "seed {seed}: {steps:#?}\n{explanation:?}");
        if let Ok(explanation) = explanation {
            let order = explanation.order.iter().filter_map(|placed| placed.step);
            assert_is_explanation(&desk, &steps, &Vec::from_iter(order));
        }
        let entries = if in_groups { groups(&steps) } else { vec![steps] };
        let profile = Profile::new(model).unwrap();
        for mut profile in [profile.clone(), profile.tracking()] {
            let result = entries.iter().try_for_each(|group| profile.allows_concurrent(group));
            assert_eq!(result.is_ok(), expected, "seed {seed}: {entries:#?}\n{result:?}");
        }
        let grouped = Scenario::from_iter(entries.into_iter().map(Entry::Group));
        assert_eq!(verify(model, &grouped, &Limits::default()).is_ok(), expected, "seed {seed}");
    }
    assert!(counts.iter().all(|count| *count > 500), "too few of one verdict: {counts:?}");
}

fn assert_is_explanation(desk: &Desk, steps: &[Step], order: &[usize]) {
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.response().is_some()) {
        let place = order.iter().position(|it| *it == index).expect("an answered call is placed");
        assert!(order[..place].iter().all(|&before| steps[before].start <= step.end));
    }
    let in_turn = |(place, &index): (usize, &usize)| Step {
        start: Some(place.into()),
        end: Some(place.into()),
        ..steps[index].clone()
    };
    let in_turn: Vec<Step> = order.iter().enumerate().map(in_turn).collect();
    assert!(
        desk.explain(&Vec::from_iter(&in_turn), &mut Vec::new(), &mut |_| true),
        "{order:?} of {steps:#?}"
    );
}

#[test]
fn facts_are_the_transitions_that_all_explanations_share() {
    let (model, desk) = (desk_contract(false), Desk::default());
    let level = |state: &_| model.state_to_json(state).get("level").unwrap().as_int().unwrap();
    let mut credited = 0;
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let in_groups = rng.bool();
        let steps = history(rng, &desk, &OF_LEVEL, in_groups);
        let mut shared: Option<BTreeSet<Move>> = None;
        desk.explain(&Vec::from_iter(&steps), &mut Vec::new(), &mut |path| {
            shared
                .get_or_insert_with(|| path.iter().cloned().collect())
                .retain(|it| path.contains(it));
            false
        });
        let Some(shared) = shared else { continue };
        let entries = match in_groups {
            true => Scenario::from_iter(groups(&steps).into_iter().map(Entry::Group)),
            false => Scenario::from_iter(steps),
        };
        let transitions = covered(&model, &entries, &Limits::default())
            .facts
            .into_iter()
            .filter_map(|fact| match fact {
                Fact::Transition { from, call, to, .. } => {
                    Some((level(&from), model.signature().describe(&call), level(&to)))
                }
                _ => None,
            });
        assert_eq!(BTreeSet::from_iter(transitions), shared, "seed {seed}: {entries:#?}");
        credited += shared.len();
    }
    assert!(credited > 500, "only {credited} transitions were shared");
}
