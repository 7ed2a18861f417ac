//! Histories that only a lazy or a keyed search can judge, and those that none can.

use std::time::Instant;

use statewalk::Verdict::{Holds, Violated};
use statewalk::oracle::{Cause, verify};
use statewalk::{Limits, Profile, Stop, json};

use crate::{bundled, contract, trace, verdict};

fn lines(count: usize, separator: &str, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join(separator)
}

fn few_states() -> Limits {
    Limits { max_states: Some(20_000), ..Limits::default() }
}

/// Twelve appends at once, and then a read that no order of them explains.
fn hard_key() -> String {
    let append = |n| format!(r#"Append {{"key": "hard", "value": "{n},"}} -> {{}} @0 1"#);
    lines(12, "\n", append) + "\nGet {\"key\": \"hard\"} -> {\"value\": \"?\"} @2 3"
}

#[test]
fn a_hard_history_is_inconclusive_at_each_limit() {
    let out_of_time = Limits { deadline: Some(Instant::now()), ..Limits::default() };
    let out_of_memory = Limits { max_memory: 1, ..Limits::default() };
    for (limits, stop) in
        [(few_states(), Stop::States), (out_of_time, Stop::Time), (out_of_memory, Stop::Memory)]
    {
        let rejection = verify(&bundled("kv"), &trace(&hard_key()), &limits).unwrap_err();
        assert_eq!(rejection.cause, Cause::Stopped(stop));
    }
}

#[test]
fn an_easy_violation_is_not_stuck_behind_a_hard_key() {
    let history = hard_key() + "\nGet {\"key\": \"easy\"} -> {\"value\": \"?\"} @4 5";
    let rejection = verify(&bundled("kv"), &trace(&history), &Limits::default()).unwrap_err();
    assert_eq!((&rejection.cause, &rejection.key), (&Cause::Mismatch, &Some(json!("easy"))));
}

#[test]
fn deposits_to_separate_accounts_are_not_ordered_against_each_other() {
    let bank = bundled("bank");
    let mut profile = Profile::new(&bank)
        .unwrap()
        .with_limits(&Limits { max_states: Some(100), ..Limits::default() });
    let create = |n| {
        format!(
            r#"CreateAccount {{"accountId": "{n}"}} -> {{"status": 201, "body": {{"balance": 0}}}}"#
        )
    };
    let deposit = |n| {
        format!(
            r#"Deposit {{"accountId": "{n}", "amount": 5}} -> {{"status": 200, "body": {{"balance": 5}}}}"#
        )
    };
    let all = trace(&format!("{}\n{}", lines(16, " | ", create), lines(16, " | ", deposit)));
    all.entries.iter().for_each(|group| profile.allows_concurrent(group.steps()).unwrap());
    assert!(profile.is_exact());
    assert!(profile.allows_concurrent(all.entries[1].steps()).is_err());
}

#[test]
fn equal_calls_are_interchangeable_and_reads_need_no_order() {
    let counter = contract(
        "state n: int = 0\noperation Add() { n += 1 }\noperation Get() { respond ok { n } }",
    );
    let adds = lines(100, " | ", |n| format!("Add -> {}", if n < 40 { "lost" } else { "{}" }));
    let reads = lines(40, " | ", |n| format!("Get -> {{\"n\": 70, \"reader\": {n}}}"));
    for (last, expected) in [(100, Holds), (101, Violated), (69, Violated)] {
        let history = trace(&format!("{adds}\n{reads}\nGet -> {{\"n\": {last}}}"));
        let result = verify(&counter, &history, &few_states());
        assert_eq!(result.map_or_else(|rejection| rejection.verdict(), |_| Holds), expected);
    }
}

#[test]
fn actions_that_never_end_are_searched_only_as_far_as_needed() {
    let clock = contract(
        "state ticks: int = 0
        state side: int = 0
        action Tick() { ticks += 1 }
        operation Toss() { either { side = 1 } or { side = 2 } }
        operation Get() { respond ok { ticks, side } }",
    );
    let history =
        "Get -> {\"ticks\": 3, \"side\": 0}\nToss -> {}\nGet -> {\"ticks\": 40, \"side\": 2}";
    assert_eq!(verdict(&clock, history), Holds);
    let mut profile = Profile::new(&clock).unwrap();
    trace(history).steps().for_each(|step| profile.allows_step(step).unwrap());
    assert!(!profile.is_exact());

    let backwards = trace(&format!("{history}\nGet -> {{\"ticks\": 39, \"side\": 2}}"));
    assert_eq!(
        verify(&clock, &backwards, &few_states()).unwrap_err().cause,
        Cause::Stopped(Stop::States)
    );
}

#[test]
fn a_long_trace_that_repeats_itself_is_still_judged_at_each_step() {
    let register = bundled("register");
    let mut profile = Profile::new(&register).unwrap();
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut current = None;
    for _ in 0..5000 {
        let (old, new, swapped) = (rng.i32(0..3), rng.i32(0..3), rng.bool());
        let result =
            profile.allows("Cas", json!({ "old": old, "new": new }), json!({ "swapped": swapped }));
        assert_eq!(result.is_ok(), swapped == (current == Some(old)));
        if result.is_ok() && swapped {
            current = Some(new);
        } else if rng.bool() {
            profile.allows("Write", json!({ "value": old }), json!({})).unwrap();
            current = Some(old);
        }
    }
}

#[test]
fn many_background_jobs_are_judged_one_by_one() {
    let poll = |n, status| {
        format!(r#"Poll {{"name": "{n}"}} -> {{"status": 200, "body": {{"status": "{status}"}}}}"#)
    };
    let submits = lines(30, "\n", |n| format!(r#"Submit {{"name": "{n}"}} -> {{"status": 202}}"#));
    let history = format!("{submits}\n{}", lines(30, "\n", |n| poll(n, "done")));
    assert_eq!(verdict(&bundled("jobs"), &history), Holds);
    let history = trace(&format!("{history}\n{}", poll(7, "running")));
    assert_eq!(
        verify(&bundled("jobs"), &history, &few_states()).unwrap_err().cause,
        Cause::Mismatch
    );
}

#[test]
fn a_profile_with_too_many_states_still_gives_exact_verdicts() {
    let bank = bundled("bank");
    let mut profile = Profile::new(&bank).unwrap();
    let balance = |status, balance| json!({ "status": status, "body": { "balance": balance } });
    for account in 0..20 {
        let id = account.to_string();
        profile.allows("CreateAccount", json!({ "accountId": id }), balance(201, 0)).unwrap();
        profile.lost("Deposit", json!({ "accountId": id, "amount": 5 })).unwrap();
    }
    assert!(!profile.is_exact());
    for (id, seen, is_allowed) in
        [("3", 0, true), ("3", 5, true), ("3", 0, false), ("19", 10, false), ("19", 5, true)]
    {
        let result = profile.allows("GetBalance", json!({ "accountId": id }), balance(200, seen));
        assert_eq!(result.is_ok(), is_allowed, "{id} has {seen}");
    }
}

const TASKS: &str = "
    token Id = 0
    state tasks: map<Id, int> = map{}
    operation Submit() { let id = Id.fresh(); tasks[id] = 0; respond ok id }
    operation Poll(id in Id.all()) { respond ok tasks.get(id) }
    operation Redo(id in Id.all()) { if id in tasks { tasks[id] = 0 } }
    operation Sum() { respond ok tasks.values().sum() }
    action Work(id in tasks.keys()) {
        if tasks[id] == 2 { tasks.remove(id) } else { tasks[id] += 1 }
    }";

#[test]
fn background_work_on_a_token_waits_for_a_call_that_sends_it() {
    let submits = lines(30, "\n", |n| format!("Submit -> {}", n + 1));
    let polls = lines(30, "\n", |n| format!(r#"Poll {{"id": {}}} -> 1"#, n + 1));
    let history = trace(&format!("{submits}\n{polls}\nPoll {{\"id\": 7}} -> 0"));
    let rejection = verify(&contract(TASKS), &history, &few_states()).unwrap_err();
    assert_eq!((&rejection.cause, rejection.step.as_ref().unwrap().0), (&Cause::Mismatch, 60));
}

#[test]
fn actions_that_wait_change_no_verdict() {
    // An invariant over all keys keeps any action from waiting.
    let eager = contract(&format!("{TASKS}\ninvariant Tied {{ tasks.len() >= 0 }}"));
    let (lazy, mut rng, mut held) = (contract(TASKS), fastrand::Rng::with_seed(1), 0);
    for _ in 0..600 {
        let mut step = |index: usize| {
            let (id, stage) = (rng.usize(1..=2), ["0", "1", "2", "null"][rng.usize(..4)]);
            let (call, reply) = match if index < 2 { 0 } else { rng.u8(1..6) } {
                0 => ("Submit".into(), (index + 1).to_string()),
                1 => ("Sum".into(), rng.u8(..4).to_string()),
                2 => (format!(r#"Redo {{"id": {id}}}"#), "{}".into()),
                _ => (format!(r#"Poll {{"id": {id}}}"#), stage.into()),
            };
            let reply = if rng.u8(..6) == 0 { "lost" } else { &reply };
            format!("{call} -> {reply} @{} {}", 2 * index, 2 * index + rng.usize(..4))
        };
        let history = (0..7).map(&mut step).collect::<Vec<_>>().join("\n");
        let expected = verdict(&eager, &history);
        assert_eq!(verdict(&lazy, &history), expected, "{history}");
        held += usize::from(expected == Holds);
    }
    assert!((100..500).contains(&held), "{held} hold, so one verdict is hardly tried");
}
