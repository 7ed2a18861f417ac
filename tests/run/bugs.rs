//! The example bank: the right one passes, and each planted bug is found and shrunk.

use std::assert_matches;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use statewalk::generate::Goal;
use statewalk::json;
use statewalk::run::{Cause, Status};
use statewalk::trace::Step;

use super::*;

pub const GOALS: [Goal; 8] = [
    Goal::Outcomes,
    Goal::States,
    Goal::Transitions,
    Goal::Effects,
    Goal::Pairs,
    Goal::Races,
    Goal::Faults,
    Goal::Random,
];

/// The fewest calls that show a bug, worked out from its description; `None` for a race.
pub fn shortest(bug: Bug) -> Option<usize> {
    match bug {
        Bug::DepositCreatesAccount => Some(1),
        Bug::DeleteDoesNothing | Bug::Overdraft | Bug::ExactWithdrawalRefused => Some(3),
        Bug::DoubleApplyOnRetry => Some(3),
        Bug::DeleteRemovesAll | Bug::CreateResetsBalance | Bug::RefusedWithdrawalCharges => Some(4),
        Bug::BalanceSurvivesRecreation | Bug::StaleRead => Some(5),
        Bug::LostUpdate | Bug::DuplicateCreate => None,
    }
}

#[test]
fn the_right_bank_passes_every_goal() {
    for goal in GOALS {
        let options = Options { repeat: Some(1), ..Options::covering(goal) };
        let report = test(&small_bank(), bank_with(None), &options);
        report.assert_passed();
        assert_eq!(report.lost > 0, goal == Goal::Faults);
        let transitions = report.coverage.transitions;
        if matches!(goal, Goal::Transitions | Goal::Effects | Goal::Pairs) {
            assert_eq!((transitions.covered, transitions.total), (99, 99));
        }
    }
}

#[test]
fn each_sequential_bug_shrinks_to_its_shortest_case() {
    let bank = model("bank", &[("Cap", "60")]);
    for bug in Bug::ALL {
        let Some(shortest) = shortest(bug) else { continue };
        let options = Options { max_failures: 6, ..Options::default() };
        let report = test(&bank, bank_with(Some(bug)), &options);
        let failure = only_failure(&report);
        assert_eq!(operations(failure).len(), shortest, "{bug:?}\n{failure}");
        assert!(!failure.is_flaky());

        let replay = Work::Given(vec![failure.steps.clone()]).into();
        assert_eq!(test(&bank, bank_with(Some(bug)), &replay).verdict(), Verdict::Violated);
        test(&bank, bank_with(None), &replay).assert_passed();
    }
}

#[test]
fn races_find_what_no_sequence_does() {
    for bug in [Bug::LostUpdate, Bug::DuplicateCreate] {
        let options = Options { max_failures: 2, ..Options::covering(Goal::Races) };
        let report = test(&small_bank(), bank_with(Some(bug)), &options);
        let failure = &report.failures[0];
        let race = failure.trace.entries.iter().find(|entry| entry.steps().len() > 1).unwrap();
        assert!(race.steps().iter().all(|step| step.start < step.end), "{failure}");
    }
}

#[test]
fn the_graph_shortens_what_dropping_steps_cannot() {
    let counter = contract(
        "state total: int = 0
         operation Tick() { total += 1 }
         operation Leap() { total += 10 }
         operation Read() { respond ok { total } }
         bound { total <= 30 }",
    );
    let wrong_at_twenty = InProcess::new(AtomicU32::default, |total, name, _| match name {
        "Read" => json!({ "total": total.load(Relaxed) % 20 }),
        _ => json!({ "was": total.fetch_add(if name == "Tick" { 1 } else { 10 }, Relaxed) }),
    });
    let mut steps = vec![json!({"operation": "Tick"}); 20];
    steps.push(json!({"operation": "Read"}));
    let report = test(&counter, wrong_at_twenty, &given(steps.into()));
    assert_eq!(operations(only_failure(&report)), ["Leap", "Leap", "Read"]);
}

#[test]
fn two_bugs_are_two_failures() {
    let both = InProcess::new(
        || Bank::new(Some(Bug::DeleteDoesNothing)),
        |bank, name, request| match bank.call(name, request) {
            refusal if refusal == json!({ "status": 400 }) => json!({ "status": 422 }),
            response => response,
        },
    );
    let generated = statewalk::generate::Options { max_length: 6.into(), ..Default::default() };
    let report = test(&small_bank(), both, &Work::Generated(generated).into());
    let mut causes: Vec<_> = report.failures.iter().map(operations).collect();
    causes.sort();
    let delete = vec!["CreateAccount", "DeleteAccount", "GetBalance"];
    assert_eq!(causes, [delete, vec!["CreateAccount", "Withdraw"]]);
    for (number, failure) in report.failures.iter().enumerate() {
        let met = report.scenarios.iter().filter(|it| it.status == Status::Failed(number));
        assert_eq!(met.count(), failure.occurrences);
    }
}

#[test]
fn a_flaky_failure_says_how_often_it_comes() {
    let banks = AtomicU32::new(0);
    let make =
        move || Bank::new(banks.fetch_add(1, Relaxed).is_multiple_of(4).then_some(Bug::Overdraft));
    let step = |name, amount| json!({"operation": name, "request": {"accountId": "alice", "amount": amount}});
    let create = json!({"operation": "CreateAccount", "request": {"accountId": "alice"}});
    let moves =
        [step("Deposit", 30), step("Withdraw", 10), step("Deposit", 10), step("Withdraw", 50)];
    let options = given([&[create][..], &moves].concat().into());
    let report = test(&small_bank(), InProcess::new(make, Bank::call), &options);
    let failure = only_failure(&report);
    assert_eq!(operations(failure), ["CreateAccount", "Deposit", "Withdraw"]);
    assert!(failure.to_string().ends_with("flaky: reproduced 5 of 20"), "{failure}");
}

#[test]
fn a_failure_that_never_comes_again_is_still_a_failure() {
    let calls = AtomicU32::new(0);
    let once = move |bank: &Bank, name: &str, request: &Json| match calls.fetch_add(1, Relaxed) {
        7 => json!({ "status": 500 }),
        _ => bank.call(name, request),
    };
    let report = test(&small_bank(), InProcess::new(|| Bank::new(None), once), &Options::default());
    let failure = only_failure(&report);
    assert_eq!((failure.reproduced, failure.reruns, failure.found_after), (0, 20, 8));
}

#[test]
fn a_panic_and_a_hang_are_failures_with_their_steps() {
    let handle = |bank: &Bank, name: &str, request: &Json| {
        let response = bank.call(name, request);
        assert!(response != json!({ "status": 409 }), "duplicate key");
        response
    };
    let report =
        test(&small_bank(), InProcess::new(|| Bank::new(None), handle), &Options::default());
    let failure = only_failure(&report);
    assert_eq!(operations(failure), ["CreateAccount", "CreateAccount"]);
    assert!(failure.cause.to_string().ends_with("the service panicked: duplicate key"));

    let hangs = InProcess::new(
        || (),
        |(), _, _| -> Json {
            loop {
                std::thread::park();
            }
        },
    );
    let hangs = hangs.timeout(std::time::Duration::from_millis(20));
    let report = test(&small_bank(), hangs, &Options::default());
    assert_matches!(only_failure(&report).cause, Cause::Unanswered(..));
    assert_eq!(report.scenarios.len(), 1);
}

#[test]
#[should_panic(expected = "at /status: expected 400, saw 200")]
fn an_async_service_fails_a_rust_test_with_the_explanation() {
    let handle = async |bank: &Bank, name: &str, request: &Json| {
        std::future::ready(bank.call(name, request)).await
    };
    let service = InProcess::new_async(|| Bank::new(Some(Bug::Overdraft)), handle);
    test(&small_bank(), service, &Options::default()).assert_passed();
}

#[test]
fn one_bug_under_two_keys_is_one_failure() {
    let names = contract(
        r#"state seen: map<string, bool> = map{}
           operation See(name in ["ann", "bo"]) { seen[name] = true; respond ok { seen } }"#,
    );
    let denies = InProcess::new(
        || (),
        |(), _, request| {
            let name = request.get("name").and_then(Json::as_str).unwrap();
            json!({ "seen": { name: false } })
        },
    );
    let see = |name| Scenario::from_iter([Step::new("See", json!({ "name": name }))]);
    let report = test(&names, denies, &Work::Given(vec![see("ann"), see("bo")]).into());
    assert_eq!(only_failure(&report).occurrences, 2);
}
