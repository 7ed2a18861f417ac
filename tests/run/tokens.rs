//! Values that the system makes up: bound, replayed and shrunk, though they differ in every run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use statewalk::generate::Goal;
use statewalk::run::{Answer, Loss, Setup, Soak};
use statewalk::trace::Step;
use statewalk::{Model, json};

use super::*;

pub fn posts() -> Contract {
    contract(
        r#"token Id = "none"
        state posts: set<Id> = set{}
        operation Write() {
            let id = Id.fresh()
            posts.insert(id)
            respond created { id, link: text("/posts/", id) }
        }
        operation Read(id in Id.all()) { respond ok { found: id in posts } }
        operation Remove(id in Id.all()) { posts.remove(id) }
        bound { posts.len() <= 2 }"#,
    )
}

/// A service for [`posts`] that never repeats an id. With `has_bug` it removes the oldest post.
/// One response in `loses` is lost.
pub fn blog(has_bug: bool, loses: u32) -> InProcess<Mutex<Vec<Json>>> {
    let calls = AtomicU32::new(1);
    InProcess::new(Mutex::default, move |posts: &Mutex<Vec<Json>>, name, request| {
        let (mut posts, number) = (posts.lock().unwrap(), calls.fetch_add(1, Relaxed));
        let place = posts.iter().position(|id| Some(id) == request.get("id"));
        let response = match (name, place) {
            ("Write", _) => {
                posts.push(format!("p{number}").into());
                json!({ "id": format!("p{number}"), "link": format!("/posts/p{number}") })
            }
            ("Remove", Some(place)) => {
                json!({ "was": posts.remove(if has_bug { 0 } else { place }) })
            }
            _ => json!({ "found": place.is_some() }),
        };
        if number.is_multiple_of(loses) { Answer::Lost(Loss::Reported) } else { response.into() }
    })
}

#[test]
fn tokens_flow_from_responses_to_requests() {
    for goal in [Goal::Effects, Goal::Races, Goal::Faults] {
        let options = Options { repeat: Some(2), ..Options::covering(goal) };
        test(&posts(), blog(false, u32::MAX), &options).assert_passed();
    }
    let soak = Soak { clients: 3, duration: std::time::Duration::from_millis(300), seed: 1 };
    test(&posts(), blog(false, u32::MAX), &Work::Soak(soak).into()).assert_passed();
}

#[test]
fn a_lost_response_that_hid_a_token_does_not_end_the_run() {
    let report = test(&posts(), blog(false, 7), &Options::default());
    report.assert_passed();
    assert!(report.lost > 0);
}

#[test]
fn a_failure_and_its_raw_trace_both_replay_with_new_tokens() {
    let report = test(&posts(), blog(true, u32::MAX), &Options::default());
    let failure = &report.failures[0];
    assert_eq!(operations(failure), ["Write", "Write", "Remove", "Read"]);
    assert_eq!(failure.steps.entries[2].steps()[0].request, json!({"id": {"$token": "Id#2"}}));
    for file in [&failure.steps, &failure.trace] {
        assert!(statewalk::oracle::verify(&posts(), file, &Default::default()).is_err());
        let replay = Work::Given(vec![file.clone()]).into();
        assert_eq!(test(&posts(), blog(true, u32::MAX), &replay).verdict(), Verdict::Violated);
        test(&posts(), blog(false, u32::MAX), &replay).assert_passed();
    }
}

#[test]
fn a_token_inside_a_string_can_be_bound() {
    let steps = json!([
        {"operation": "Write"},
        {"operation": "Write", "bind": {"second": "/link"}},
        {"operation": "Remove", "request": {"id": {"$token": "second"}}},
        {"operation": "Read", "request": {"id": {"$token": "second"}}},
    ]);
    assert_eq!(test(&posts(), blog(true, u32::MAX), &given(steps)).verdict(), Verdict::Violated);
}

#[test]
fn observed_values_are_the_systems_to_choose() {
    let versions = contract(
        r#"state version: int = 0
        operation Touch() {
            let next = observe("/version", version + 1)
            require next > version
            version = next
        }
        operation Look() { respond ok { version } }
        bound { version <= 3 }"#,
    );
    let stepping = |by: fn(u32) -> u32| {
        InProcess::new(AtomicU32::default, move |version, name, _| {
            version.fetch_add(if name == "Touch" { by(version.load(Relaxed)) } else { 0 }, Relaxed);
            json!({ "version": version.load(Relaxed) })
        })
    };
    test(&versions, stepping(|_| 1000), &Options::default()).assert_passed();
    let report =
        test(&versions, stepping(|now| if now == 0 { 1000 } else { 0 }), &Options::default());
    assert_eq!(operations(only_failure(&report)), ["Touch", "Touch"]);
}

#[test]
fn coverage_knows_the_tokens_that_the_set_up_showed() {
    let mut notes = contract(
        r#"token Id = "none"
           state note: Id? = none
           operation Add() { let id = Id.fresh(); note = id; respond ok { id } }
           operation Touch(id in Id.all()) {}"#,
    );
    notes.start_from(notes.state_from_json(&json!({"note": {"$token": "Id#1"}})).unwrap());
    let add = Step { bind: vec![("Id#1".into(), "/id".into())], ..Step::new("Add", json!({})) };
    let setup =
        Setup { initial: vec![json!({"note": null})], scenario: Scenario::from_iter([add]) };
    let touch = given(json!([{"operation": "Touch", "request": {"id": {"$token": "Id#1"}}}]));
    let system = InProcess::new(|| (), |(), _, _| json!({"id": "n1"}));
    let report = test(&notes, system, &Options { setup: Some(setup), ..touch });
    assert_eq!(report.coverage.transitions.covered, 1);
}
