//! Which scenarios run, which calls they make, and that work cut short is never a pass.

use std::assert_matches;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering::Relaxed};

use statewalk::generate::Goal;
use statewalk::run::{Answer, Error};
use statewalk::{explore, json};

use super::*;

const DOOR: &str = "
    state open: bool = false
    state visits: int = 0
    operation Knock() {
        require !open
        either { open = true; respond opened { open: true } } or { respond ignored { open: false } }
    }
    operation Enter() {
        require open
        open = false
        visits = (visits + 1) % 3
        respond ok { visits }
    }";

/// A door that opens to one knock in `odds`, and panics at a call that its contract forbids.
fn door(odds: u32) -> InProcess<(AtomicBool, AtomicU32)> {
    let knocks = AtomicU32::new(1);
    InProcess::new(Default::default, move |(open, visits): &(AtomicBool, AtomicU32), name, _| {
        let opens = name == "Knock" && knocks.fetch_add(1, Relaxed).is_multiple_of(odds);
        assert_eq!(open.swap(opens, Relaxed), name == "Enter", "{name} is not allowed here");
        match name {
            "Knock" => json!({ "open": opens }),
            _ => json!({ "visits": (visits.fetch_add(1, Relaxed) + 1) % 3 }),
        }
    })
}

fn names(report: &Report) -> Vec<String> {
    report.scenarios.iter().map(|tested| tested.name.clone()).collect()
}

#[test]
fn replanning_covers_what_depends_on_the_systems_choices() {
    let report = test(&contract(DOOR), door(3), &Options::default());
    report.assert_passed();
    let transitions = report.coverage.transitions;
    assert_eq!((transitions.covered, transitions.total), (9, 9));
}

#[test]
fn replanning_gives_up_on_a_branch_that_is_never_taken() {
    let report = test(&contract(DOOR), door(u32::MAX), &Options::default());
    report.assert_passed();
    assert_eq!(report.coverage.transitions.covered, 1);
    assert!(report.calls < 50);
}

#[test]
fn a_call_that_is_not_allowed_is_not_made() {
    let visit = given(json!([{"operation": "Knock"}, {"operation": "Enter"}]));
    assert_inconclusive(&test(&contract(DOOR), door(u32::MAX), &visit), "does not allow Enter()");
    // A later attempt may get the branch that the scenario needs.
    test(&contract(DOOR), door(3), &visit).assert_passed();
}

#[test]
fn shards_have_each_scenario_once_and_jobs_change_nothing() {
    let run = |options: Options| names(&test(&small_bank(), bank_with(None), &options));
    let base = Options { repeat: Some(1), ..Options::covering(Goal::Faults) };
    let mut all = run(base.clone());
    assert_eq!(run(Options { jobs: 4, ..base.clone() }), all);
    let shard = |text: &str| run(Options { shard: text.parse().ok(), ..base.clone() });
    let mut parts = ["1/3", "2/3", "3/3"].map(shard).concat();
    let filtered = run(Options { filter: Some("Withdraw".into()), ..base.clone() });
    assert_eq!(filtered, Vec::from_iter(all.iter().filter(|it| it.contains("Withdraw")).cloned()));
    parts.sort();
    all.sort();
    assert_eq!(parts, all);
}

#[test]
fn selecting_nothing_is_an_error() {
    let filter = Options { filter: Some("Transfer".into()), ..Options::default() };
    let shard = Options { shard: "900/900".parse().ok(), ..Options::default() };
    for options in [filter, shard] {
        let result = run::test(&small_bank(), &mut bank_with(None), &options);
        assert_matches!(result, Err(Error::NothingSelected(_)));
    }
    assert!(["0/2", "3/2", "1", "1/0", "a/b"].iter().all(|it| it.parse::<run::Shard>().is_err()));
}

#[test]
fn a_run_with_no_calls_is_no_pass() {
    let nothing = || InProcess::new(|| (), |(), _, _| Json::Null);
    let idle = contract("state on: bool = false\naction Flip() { on = !on }");
    assert_inconclusive(&test(&idle, nothing(), &Options::default()), "no call was made");
    let only_actions = given(json!([{"operation": "Flip"}]));
    assert_inconclusive(&test(&idle, nothing(), &only_actions), "no call was made");
}

#[test]
fn a_bad_scenario_is_refused_before_any_call() {
    for (step, message) in [
        (json!({"operation": "Rename"}), "given: step 2: Todos has no operation \"Rename\""),
        (json!({"operation": "Create", "request": {"title": 7}}), "bad request for Create"),
        (json!({"operation": "Get", "request": {"id": {"$token": "TodoId#1"}}}), "binds the token"),
        (json!({"operation": "List", "poll_until": [{"$nonsense": 1}]}), "not a matcher"),
    ] {
        let mut untouched = InProcess::new(|| panic!("it was reset"), |(), _, _| Json::Null);
        let options = given(vec![json!({"operation": "List"}), step].into());
        let error = run::test(&model("todo", &[]), &mut untouched, &options).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn an_interrupt_is_inconclusive() {
    let options = Options::default();
    let (interrupt, calls) = (options.exploration.limits.interrupt.clone(), AtomicU32::new(0));
    let handle = move |bank: &Bank, name: &str, request: &Json| {
        interrupt.store(calls.fetch_add(1, Relaxed) >= 60, Relaxed);
        bank.call(name, request)
    };
    let report = test(&small_bank(), InProcess::new(|| Bank::new(None), handle), &options);
    assert_inconclusive(&report, "an interrupt stopped the run");
    assert_eq!(report.calls, 61);
}

#[test]
fn an_unbounded_contract_passes_only_what_was_asked_within_a_bound() {
    let counter = contract("state n: int = 0\noperation Next() { n += 1; respond ok { n } }");
    let counting = |wrap: i64| {
        InProcess::new(
            AtomicI64::default,
            move |n, _, _| json!({"n": (n.fetch_add(1, Relaxed) + 1) % wrap}),
        )
    };
    let suite =
        |goal| statewalk::generate::Options { goal, max_calls: Some(200), ..Default::default() };
    let limits = statewalk::Limits { max_states: Some(100), ..Default::default() };
    let exploration = explore::Options { limits, ..Default::default() };
    let stopped = Options { exploration, ..Work::Generated(suite(Goal::Effects)).into() };
    assert_inconclusive(&test(&counter, counting(i64::MAX), &stopped), "random walks were run");
    assert_eq!(operations(only_failure(&test(&counter, counting(4), &stopped))).len(), 4);

    let random = Options { work: Work::Generated(suite(Goal::Random)), ..stopped };
    test(&counter, counting(i64::MAX), &random).assert_passed();
    let exploration = explore::Options { depth: Some(5), ..Default::default() };
    test(&counter, counting(i64::MAX), &Options { exploration, ..Options::default() })
        .assert_passed();
}

#[test]
fn a_contract_that_breaks_its_own_invariant_is_no_pass() {
    let broken =
        contract("state n: int = 0\noperation Next() { n += 1 }\ninvariant Small { n < 3 }");
    let report = test(&broken, InProcess::new(|| (), |(), _, _| Json::Null), &Options::default());
    assert_eq!((report.verdict(), report.calls), (Verdict::Violated, 0));
}

#[test]
fn a_reported_state_is_judged() {
    let register = contract("state n: int = 0\noperation Set(to in 0..3) { n = to }");
    let reporting = |most: i64| {
        let handle = move |(): &(), _: &str, request: &Json| {
            let n = request.get("to").and_then(Json::as_int).map(|to| to.min(most));
            Answer::Response { response: json!({}), state: Some(json!({ "n": n })) }
        };
        InProcess::new(|| (), handle)
    };
    test(&register, reporting(2), &Options::default()).assert_passed();
    let report = test(&register, reporting(1), &Options::default());
    assert_eq!(operations(only_failure(&report)), ["Set"]);
}

#[test]
fn a_call_that_is_too_much_to_evaluate_leaves_every_goal_inconclusive() {
    let model = contract(
        "state s: string = \"x\"
        operation Get() {}
        operation Go() { for _ in 0..20 { s += s } }",
    );
    for goal in [Goal::Effects, Goal::Random] {
        let suite =
            statewalk::generate::Options { goal, max_calls: Some(20), ..Default::default() };
        let system = InProcess::new(|| (), |(), _, _| json!({}));
        let report = test(&model, system, &Work::Generated(suite).into());
        assert_eq!(report.verdict(), Verdict::Inconclusive);
        assert!(report.doubts[0].starts_with("exploration gave up: this string would be longer"));
    }
}
