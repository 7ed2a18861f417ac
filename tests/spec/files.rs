//! Rust contracts have the same graphs as the files that they copy.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statewalk::explore::StateId;
use statewalk::graph::StateGraph;
use statewalk::prelude::*;
use statewalk::{Contract, Verdict};

use crate::{bank, checked, twophase};

fn file(name: &str) -> Contract {
    Contract::load(format!("models/{name}.contract"), &[]).unwrap()
}

/// Each state in order, and then each of its transitions with its pattern and renaming.
fn listing(model: &impl Model, with_states: bool) -> Vec<String> {
    let graph = StateGraph::build(model, &Default::default());
    let mut lines = Vec::new();
    for id in (0..graph.state_count() as u32).map(StateId) {
        lines.extend(with_states.then(|| model.state_to_json(&graph.state(id)).to_string()));
        lines.extend(graph.edges(id).iter().map(|edge| {
            let label = graph.label(edge.label);
            let response = label.response.to_json(&mut |it| model.signature().token_to_json(it));
            let call = model.signature().describe(&label.call);
            format!("{id:?} {call} {} {response} {:?} {:?}", label.outcome, label.renaming, edge.to)
        }));
    }
    lines
}

fn assert_same(rust: &impl Model, file: &Contract, with_states: bool) {
    let (ours, theirs) = (listing(rust, with_states), listing(file, with_states));
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), theirs.len());
    // Checking alone takes another way through the contract than building the graph does.
    let (ours, theirs) = (checked(rust), checked(file));
    assert_eq!((ours.states, ours.transitions), (theirs.states, theirs.transitions));
    assert_eq!((ours.verdict(), ours.extent), (Verdict::Holds, theirs.extent));
}

#[test]
fn the_bank() {
    assert_same(&bank::bank(), &file("bank"), true);
}

#[test]
fn two_phase_commit() {
    // Its managers are a list, where the file has a map.
    assert_same(&twophase::two_phase(3), &file("twophase"), false);
}

token!(TodoId, Etag);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Todo {
    title: String,
    done: bool,
    etag: Etag,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Todos {
    todos: BTreeMap<TodoId, Todo>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Complete {
    id: TodoId,
    if_match: Etag,
}

pub fn todos() -> Spec<Todos> {
    let not_found = || respond("not_found", pattern!({ "status": 404 }));
    let mut spec = Spec::new("Todos", Todos::default());
    spec.token::<TodoId>("00000000-0000-0000-0000-000000000000");
    spec.reusable_token::<Etag>("\"never-issued\"");
    spec.operation("Create", |title: &String, state| {
        let (id, etag) = (TodoId::fresh(), Etag::fresh());
        let body = pattern!({ "id": id, "title": title, "done": false });
        respond("created", pattern!({ "status": 201, "headers": { "etag": etag }, "body": body }))
            .then(state, |it| it.todos.insert(id, Todo { title: title.clone(), done: false, etag }))
    })
    .parameter("title")
    .over(["milk".into(), "tea".into()]);
    spec.operation("Get", move |id: &TodoId, state| {
        let Some(Todo { title, done, etag }) = state.todos.get(id) else { return not_found() };
        let body = pattern!({ "id": id, "title": title, "done": done });
        respond("ok", pattern!({ "status": 200, "headers": { "etag": etag }, "body": body }))
    })
    .parameter("id")
    .inputs(|_| TodoId::all());
    spec.operation("List", |(), state| {
        let items = state.todos.iter();
        let items =
            items.map(|(id, it)| pattern!({ "id": id, "title": it.title, "done": it.done }));
        respond("ok", pattern!({ "status": 200, "body": unordered(items) }))
    });
    spec.operation("Complete", move |Complete { id, if_match }, state| {
        let Some(todo) = state.todos.get(id) else { return not_found() };
        if *if_match != todo.etag {
            return respond("conflict", pattern!({ "status": 412 }));
        }
        let etag = Etag::fresh();
        respond("ok", pattern!({ "status": 200, "headers": { "etag": etag } }))
            .then(state, |it| it.todos.insert(*id, Todo { done: true, etag, ..todo.clone() }))
    })
    .inputs(|_| {
        TodoId::all().flat_map(|id| Etag::all().map(move |if_match| Complete { id, if_match }))
    });
    spec.operation("Delete", move |id: &TodoId, state| {
        if !state.todos.contains_key(id) {
            return not_found();
        }
        respond("deleted", pattern!({ "status": one_of![204, 200] }))
            .then(state, |it| it.todos.remove(id))
    })
    .parameter("id")
    .inputs(|_| TodoId::all());
    spec.bound(|state| state.todos.len() <= 2);
    spec
}

#[test]
fn tokens() {
    let (rust, file) = (todos(), file("todo"));
    assert_same(&rust, &file, true);
    assert_eq!(rust.signature().state_fingerprint(), file.signature().state_fingerprint());
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pending,
    Running,
    Done,
    Failed,
}

type Jobs = BTreeMap<String, Status>;

fn jobs(is_fair: bool) -> Spec<Jobs> {
    use Status::*;
    let names = || ["a", "b"].map(String::from);
    let unfinished = |name: &String, jobs: &Jobs| matches!(jobs.get(name), Some(Pending | Running));
    let keys = |jobs: &Jobs| jobs.keys().cloned().collect::<Vec<_>>();
    let mut spec = Spec::new("Jobs", Jobs::new());
    spec.operation("Submit", |name: &String, jobs| match jobs.contains_key(name) {
        true => respond("exists", pattern!({ "status": 409 })),
        false => respond("accepted", pattern!({ "status": 202 }))
            .then(jobs, |jobs| jobs.insert(name.clone(), Pending)),
    })
    .parameter("name")
    .over(names());
    spec.operation("Poll", |name: &String, jobs| match jobs.get(name) {
        None => respond("not_found", pattern!({ "status": 404 })),
        Some(job) => respond("ok", pattern!({ "status": 200, "body": { "status": job } })),
    })
    .parameter("name")
    .over(names());
    spec.operation("Forget", move |name, jobs| match unfinished(name, jobs) {
        true => respond("busy", pattern!({ "status": 409 })),
        false => respond("gone", pattern!({ "status": 204 })).then(jobs, |jobs| jobs.remove(name)),
    })
    .parameter("name")
    .over(names());
    spec.action("Start", |name: &String, jobs| {
        require!(jobs[name] == Pending);
        update(jobs, |jobs| jobs.insert(name.clone(), Running))
    })
    .parameter("name")
    .inputs(keys)
    .fair();
    let finish = spec.action("Finish", |name: &String, jobs| {
        require!(jobs[name] == Running);
        let end = choose!([Done, Failed]);
        update(jobs, |jobs| jobs.insert(name.clone(), end))
    });
    finish.parameter("name").inputs(keys);
    if is_fair {
        finish.fair();
    }
    spec.liveness_for("EveryJobEnds", names(), unfinished, move |name, jobs| {
        !unfinished(name, jobs)
    });
    spec
}

#[test]
fn actions_and_fairness() {
    assert_same(&jobs(true), &file("jobs"), false);
    assert_eq!(checked(&jobs(false)).properties[0].verdict, Verdict::Violated);
}
