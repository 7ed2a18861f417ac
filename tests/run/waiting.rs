//! Background work: polled to a deadline, and waited for on the way to a fixture.

use std::assert_matches;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use statewalk::run::{Cause, Setup};
use statewalk::trace::Step;
use statewalk::{Model, json};

use super::*;

fn one_job() -> Contract {
    model("jobs", &[("Names", r#"["a"]"#)])
}

/// A job that goes through `stages`, one for each poll, and stays at the last.
fn worker(stages: &'static [&'static str]) -> InProcess<Mutex<Option<usize>>> {
    InProcess::new(Mutex::default, |job, name, _| work(job, name, stages))
}

fn work(job: &Mutex<Option<usize>>, name: &str, stages: &[&str]) -> Json {
    let mut job = job.lock().unwrap();
    let is_busy = job.is_some_and(|at| matches!(stages[at], "pending" | "running"));
    let (next, response) = match (name, *job) {
        ("Submit", None) => (Some(0), json!({ "status": 202 })),
        ("Poll", None) => (None, json!({ "status": 404 })),
        ("Poll", Some(at)) => {
            let at = (at + 1).min(stages.len() - 1);
            (Some(at), json!({ "status": 200, "body": { "status": stages[at] } }))
        }
        ("Forget", _) if !is_busy => (None, json!({ "status": 204 })),
        (_, same) => (same, json!({ "status": 409 })),
    };
    *job = next;
    response
}

const FINISHES: &[&str] = &["pending", "pending", "running", "running", "done"];

fn hasty(options: Options) -> Options {
    Options { poll_timeout: Duration::from_millis(100), ..options }
}

fn until(status: &str) -> Options {
    given(json!([
        {"operation": "Submit", "request": {"name": "a"}},
        {"operation": "Poll", "request": {"name": "a"}, "poll_until": [{"body": {"status": status}}]},
    ]))
}

#[test]
fn work_that_finishes_passes() {
    test(&one_job(), worker(FINISHES), &Options::default()).assert_passed();
    assert_eq!(test(&one_job(), worker(FINISHES), &until("done")).calls, 5);
}

#[test]
fn a_job_that_stays_pending_fails_and_its_trace_replays() {
    for stages in [&["pending"][..], &["pending", "running"]] {
        let report = test(&one_job(), worker(stages), &hasty(Options::default()));
        let failure = only_failure(&report);
        assert_eq!(operations(failure), ["Submit", "Poll"]);
        assert_matches!(failure.cause, Cause::Stuck(_, limit) if limit.as_millis() == 100);
        let replay = hasty(Work::Given(vec![failure.trace.clone()]).into());
        assert_eq!(operations(only_failure(&test(&one_job(), worker(stages), &replay))).len(), 2);
    }
}

#[test]
fn a_job_that_sticks_only_when_another_came_first_fails() {
    let handle = |(jobs, first): &([Mutex<Option<usize>>; 2], OnceLock<usize>),
                  name: &str,
                  request: &Json| {
        let job = usize::from(request.get("name") == Some(&"b".into()));
        let is_first =
            *(if name == "Submit" { Some(first.get_or_init(|| job)) } else { first.get() })
                .unwrap_or(&job)
                == job;
        work(&jobs[job], name, if is_first { FINISHES } else { &["pending"] })
    };
    let report = test(
        &model("jobs", &[]),
        InProcess::new(Default::default, handle),
        &hasty(Options::default()),
    );
    assert_eq!(operations(only_failure(&report)), ["Submit", "Submit", "Poll"]);
}

#[test]
fn a_wait_for_what_the_contract_does_not_promise_is_inconclusive() {
    assert_inconclusive(&test(&one_job(), worker(FINISHES), &until("failed")), "cannot happen");
    let source = std::fs::read_to_string("models/jobs.contract").unwrap();
    let unfair = Contract::parse("jobs", &source.replace("fair action", "action"), &[]).unwrap();
    let report = test(&unfair, worker(&["pending"]), &hasty(until("done")));
    assert_inconclusive(&report, "need not happen");
}

#[test]
fn a_counterexamples_actions_are_left_to_the_system() {
    let steps = ["Submit", "Start", "Finish", "Poll"];
    let steps = steps.map(|name| json!({"operation": name, "request": {"name": "a"}}));
    let report = test(&one_job(), worker(FINISHES), &given(steps.to_vec().into()));
    report.assert_passed();
    assert_eq!(report.calls, 2);
}

#[test]
fn a_set_up_waits_until_the_system_is_at_the_fixture() {
    let mut jobs = one_job();
    jobs.start_from(jobs.state_from_json(&json!({"jobs": {"a": "done"}})).unwrap());
    let submit = Step::new("Submit", json!({"name": "a"}));
    let setup =
        Setup { initial: vec![json!({"jobs": {}})], scenario: Scenario::from_iter([submit]) };
    let forget = given(json!([{"operation": "Forget", "request": {"name": "a"}}]));
    let options = Options { setup: Some(setup), ..forget };

    let report = test(&jobs, worker(FINISHES), &options);
    report.assert_passed();
    assert_eq!(report.calls, 1);
    let report = test(&jobs, worker(&["pending", "failed"]), &options);
    assert_inconclusive(&report, "other branches than those that lead to the fixture");
    let report = test(&jobs, worker(&["pending", "running", "pending"]), &options);
    assert!(only_failure(&report).is_in_setup);
}

#[test]
fn a_set_up_waits_for_the_actions_that_its_calls_need_and_only_reads_meanwhile() {
    let mut order = contract(
        r#"state stage: string = "new"
           operation Look() { respond ok { stage } }
           operation Cancel() { if stage == "new" { stage = "cancelled" } }
           operation Return() { if stage == "shipped" { stage = "returned" } }
           fair action Ship() { require stage == "new"; stage = "shipped" }"#,
    );
    let state = |stage| json!({ "stage": stage });
    order.start_from(order.state_from_json(&state("returned")).unwrap());
    let ship = Step { state: Some(state("shipped")), ..Step::new("Ship", json!({})) };
    let scenario = Scenario::from_iter([ship, Step::new("Return", json!({}))]);
    let setup = Some(Setup { initial: vec![state("new")], scenario });
    let ships_at_the_third_look = InProcess::new(
        || Mutex::new(("new", 0)),
        move |order, name, _| {
            let (stage, looks) = &mut *order.lock().unwrap();
            *looks += u32::from(name == "Look");
            *stage = match (*stage, name, *looks) {
                ("new", "Cancel", _) => "cancelled",
                ("new", "Look", 3) => "shipped",
                ("shipped", "Return", _) => "returned",
                (same, ..) => same,
            };
            state(*stage)
        },
    );
    let options = Options { setup, ..given(json!([{"operation": "Look"}])) };
    test(&order, ships_at_the_third_look, &options).assert_passed();
}
