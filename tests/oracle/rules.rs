//! The language's rules on traces, one by one.

use std::assert_matches;

use snapbox::{assert_data_eq, str};
use statewalk::Verdict::{Holds, Inconclusive, Violated};
use statewalk::oracle::{Cause, Rejection};
use statewalk::trace::Step;
use statewalk::{Model, Profile, json};

use crate::{bundled, contract, judge, trace, verdict};

#[test]
fn a_rejection_names_the_step_path_values_outcome_line_and_state() {
    let lines = r#"
        CreateAccount {"accountId": "zoë"} -> {"status": 201, "body": {"balance": 0}}
        Deposit {"accountId": "zoë", "amount": 7.50} -> {"status": 200, "body": {"balance": 7}}"#;
    assert_data_eq!(
        judge(&bundled("bank"), lines).unwrap_err().to_string(),
        str![[r#"
step 2, Deposit(accountId: "zoë", amount: 7.5), does not fit the contract
in the state {accounts: {zoë: 0}}
  step 2: Deposit(accountId: "zoë", amount: 7.5) -> {body: {balance: 7}, status: 200}
    outcome `ok` (models/bank.contract:33): at /body/balance: expected 7.5, saw 7
"#]]
    );
}

#[test]
fn a_concurrent_rejection_gives_the_longest_order_and_why_nothing_can_follow() {
    let lines = r#"
        Write {"value": 1} -> {} @0 1
        Cas {"old": 1, "new": 2} -> {"swapped": true} @2 9
        Cas {"old": 1, "new": 3} -> {"swapped": true} @3 8
        Read -> {"value": 4} @4 10"#;
    assert_data_eq!(
        judge(&bundled("register"), lines).unwrap_err().to_string(),
        str![[r#"
step 2, Cas(new: 2, old: 1), has no place in any order of the calls
the longest order that works:
  step 1: Write(value: 1) -> {}
  step 3: Cas(new: 3, old: 1) -> {swapped: true}
in the state {current: 3}
  step 2: Cas(new: 2, old: 1) -> {swapped: true}
    outcome `refused` (models/register.contract:18): at /swapped: expected false, saw true
  step 4: Read() -> {value: 4}
    outcome `ok` (models/register.contract:9): at /value: expected 3, saw 4
"#]]
    );
}

#[test]
fn two_timeouts_leave_four_states_until_reads_narrow_them() -> Result<(), Rejection> {
    let bank = bundled("bank");
    let mut profile = Profile::new(&bank)?;
    let balance = |status, balance| json!({ "status": status, "body": { "balance": balance } });
    profile.allows("CreateAccount", json!({ "accountId": "a" }), balance(201, 0))?;
    profile.lost("Deposit", json!({ "accountId": "a", "amount": 1 }))?;
    profile.lost("Deposit", json!({ "accountId": "a", "amount": 2 }))?;
    assert_eq!(profile.states().len(), 4);
    profile.allows("GetBalance", json!({ "accountId": "a" }), balance(200, 2))?;
    assert_eq!((profile.states().len(), profile.possibilities().len()), (1, 2));
    assert!(profile.allows("GetBalance", json!({ "accountId": "a" }), balance(200, 1)).is_err());
    profile.allows("GetBalance", json!({ "accountId": "a" }), balance(200, 3))?;
    assert_eq!(profile.possibilities().len(), 1);
    Ok(())
}

#[test]
fn calls_that_touch_at_an_instant_are_concurrent() {
    let read_at = |start| format!("Write {{\"value\": 1}} -> {{}} @0 5\nRead -> {{}} @{start} 9");
    assert_eq!(verdict(&bundled("register"), &read_at("5.0")), Holds);
    assert_eq!(verdict(&bundled("register"), &read_at("5.000000001")), Violated);
}

#[test]
fn a_lost_call_takes_effect_once_and_not_before_it_starts() {
    let register = bundled("register");
    let early = "Read -> {\"value\": 9} @0 1\nWrite {\"value\": 9} -> lost @2";
    assert_eq!(verdict(&register, early), Violated);
    let late = r#"
        Write {"value": 9} -> lost
        Write {"value": 1} -> {}
        Read -> {"value": 9}"#;
    assert_eq!(verdict(&register, late), Holds);
    let twice = format!("{late}\nWrite {{\"value\": 1}} -> {{}}\nRead -> {{\"value\": 9}}");
    assert_eq!(verdict(&register, &twice), Violated);
}

#[test]
fn an_error_status_fits_only_a_pattern_with_a_status() {
    let register = bundled("register");
    assert_eq!(verdict(&register, r#"Write {"value": 1} -> {"status": 399}"#), Holds);
    assert_eq!(verdict(&register, r#"Write {"value": 1} -> {"status": 400}"#), Violated);
    assert_eq!(verdict(&register, r#"Read -> {"status": 500, "value": null}"#), Violated);
}

const IDS: &str = r#"
    state live: set<Id> = set{}
    operation Make() {
        let id = Id.fresh()
        live.insert(id)
        respond ok { id }
    }
    operation MakeQuietly() { live.insert(Id.fresh()) }
    operation Swap(old in Id.all()) {
        let id = Id.fresh()
        live.remove(old)
        live.insert(id)
        respond ok { id }
    }
    operation Drop(id in Id.all()) { live.remove(id) }
    operation Has(id in Id.all()) { respond ok { has: id in live, echo: one_of(absent(), id) } }
    operation Link() { respond ok { links: unordered(live.map(|id| text("/of/", id, "/"))) } }"#;

#[test]
fn a_token_takes_a_value_that_is_new() {
    let once = contract(&format!("token Id = 0\n{IDS}"));
    let reusable = contract(&format!("token Id = 0 reusable\n{IDS}"));
    for (lines, if_once, if_reusable) in [
        (r#"Make -> {"id": 0}"#, Violated, Violated),
        (r#"Make -> {"id": "1"}"#, Violated, Violated),
        ("Make -> {}", Violated, Violated),
        ("Make -> {\"id\": 1}\nMake -> {\"id\": 1.0}", Violated, Violated),
        ("Make -> {\"id\": 1}\nDrop {\"id\": 1} -> {}\nMake -> {\"id\": 1}", Violated, Holds),
        ("Make -> {\"id\": 1}\nSwap {\"old\": 1} -> {\"id\": 1}", Violated, Violated),
        ("Has {\"id\": 1} -> {\"has\": false}\nMake -> {\"id\": 1}", Holds, Holds),
        ("Has {\"id\": 1} -> {\"has\": false, \"echo\": 1}", Holds, Holds),
        ("Has {\"id\": 1} -> {\"has\": false, \"echo\": 2}", Violated, Violated),
    ] {
        assert_eq!(
            (verdict(&once, lines), verdict(&reusable, lines)),
            (if_once, if_reusable),
            "{lines}"
        );
    }
}

#[test]
fn each_reading_of_an_unknown_value_holds_for_the_rest_of_the_trace() {
    let model = contract(&format!("token Id = 0\n{IDS}"));
    for (has, links, expected) in [
        (true, "/of/7/", Holds),
        (true, "/of/8/", Violated),
        (false, "/of/8/", Holds),
        (false, "/of/7/", Violated),
    ] {
        let lines = format!(
            "MakeQuietly -> {{}}\nHas {{\"id\": 7}} -> {{\"has\": {has}}}\nLink -> {{\"links\": [\"{links}\"]}}"
        );
        assert_eq!(verdict(&model, &lines), expected, "{lines}");
    }
}

#[test]
fn requests_can_name_tokens_by_the_labels_that_bind_gave_them() {
    let model = contract(&format!("token Id = 0\n{IDS}"));
    let asking = |label| {
        format!(
            r#"Make -> {{"id": 5}}, "bind": {{"Id#3": "/id"}}
            Has {{"id": {{"$token": "{label}"}}}} -> {{"has": true}}"#
        )
    };
    assert_eq!(verdict(&model, &asking("Id#3")), Holds);
    assert_eq!(verdict(&model, &asking("Id#0")), Violated);
    assert_matches!(judge(&model, &asking("Id#1")).unwrap_err().cause, Cause::BadStep(_));
}

#[test]
fn an_observed_value_is_constrained_and_a_hidden_one_leaves_doubt() {
    let model = contract(
        r#"state last: int = 0
        operation Put() {
            let revision = observe("/revision", last + 1)
            require revision > last
            last = revision
        }
        operation Get() { respond ok { last } }"#,
    );
    assert_eq!(verdict(&model, "Put -> {\"revision\": 7}\nGet -> {\"last\": 7}"), Holds);
    assert_eq!(verdict(&model, "Put -> {\"revision\": 7}\nPut -> {\"revision\": 7}"), Violated);
    assert_eq!(verdict(&model, "Put -> {\"revision\": \"7\"}"), Violated);
    assert_eq!(verdict(&model, "Put -> lost\nGet -> {\"last\": 7}"), Inconclusive);
    assert_eq!(
        verdict(&model, "Put -> lost\nGet -> {\"last\": 0}\nGet -> {\"last\": 7}"),
        Inconclusive
    );
    assert_eq!(verdict(&model, "Get -> {\"last\": 7}\nPut -> lost"), Violated);
    assert_eq!(verdict(&model, "Get -> {\"last\": 7} @0 1\nPut -> lost @2"), Violated);
}

#[test]
fn a_hidden_value_leaves_doubt_even_if_its_stand_in_has_no_branch() {
    let model = contract(
        r#"state last: int = 5
        operation Put() {
            let revision = observe("/revision", 1)
            require revision > last
            last = revision
        }
        operation Get() { respond ok { last } }"#,
    );
    assert_eq!(verdict(&model, "Put -> lost\nGet -> {\"last\": 7}"), Inconclusive);
}

const GUARDED: &str = "
    state n: int = 0
    operation Toss() { either { n = 1 } or { n = 2 } }
    operation Assume(it in [1]) { assume n == it }
    operation Require(it in [1]) { require n == it }
    operation Assert(it in [1]) { assert n == it }
    operation Divide() { n = 6 / (n - 1) }
    operation Add(it in [1]) { n += it }
    operation Get() { respond ok { n } }
    invariant Small { n < 10 }
    bound { n < 1 }";

#[test]
fn a_trace_that_needs_a_false_assume_is_inconclusive() {
    let model = contract(GUARDED);
    assert_eq!(verdict(&model, r#"Require {"it": 1} -> {}"#), Violated);
    assert_eq!(verdict(&model, r#"Assume {"it": 1} -> {}"#), Inconclusive);
    let then_get = |n| format!("Toss -> {{}}\nAssume {{\"it\": 1}} -> {{}}\nGet -> {{\"n\": {n}}}");
    assert_eq!(verdict(&model, &then_get(1)), Holds);
    assert_eq!(verdict(&model, &then_get(2)), Inconclusive);
    assert_eq!(verdict(&model, "Assume {\"it\": 1} -> lost\nGet -> {\"n\": 5}"), Inconclusive);
}

#[test]
fn a_faulty_explanation_does_not_count_and_the_last_one_blames_the_contract() {
    let model = contract(GUARDED);
    for faulty in [r#"Assert {"it": 2} -> {}"#, "Divide -> {}"] {
        assert_eq!(verdict(&model, &format!("Toss -> {{}}\n{faulty}")), Holds);
        let rejection = judge(&model, &format!("Add {{\"it\": 1}} -> {{}}\n{faulty}")).unwrap_err();
        assert_eq!((&rejection.cause, rejection.verdict()), (&Cause::ContractFault, Violated));
    }
    assert_eq!(verdict(&model, "Toss -> {}\nAdd {\"it\": 8} -> {}\nGet -> {\"n\": 9}"), Holds);
    assert_eq!(verdict(&model, "Toss -> {}\nAdd {\"it\": 8} -> {}\nGet -> {\"n\": 10}"), Violated);
    assert_data_eq!(
        judge(&model, r#"Add {"it": 10} -> {}"#).unwrap_err().to_string(),
        str![[r#"
step 1, Add(it: 10), meets a fault of the contract itself
in the state {n: 0}
  step 1: Add(it: 10) -> {}
    the invariant `Small` would be broken
"#]]
    );
}

#[test]
fn a_call_is_permitted_only_if_every_state_and_order_allows_it() {
    let model = contract(GUARDED);
    let mut profile = Profile::new(&model).unwrap();
    let call = |operation, it| Step::new(operation, json!({ "it": it }));
    assert!(profile.permits(&[call("Require", 0), call("Assume", 0)]));
    assert!(!profile.permits(&[call("Require", 0), call("Add", 1)]));
    profile.lost("Add", json!({ "it": 1 })).unwrap();
    assert!(!profile.permits(&[call("Assume", 0)]));
    assert!(profile.permits(&[call("Add", 1)]));
}

#[test]
fn a_reported_state_is_matched_against_the_variables() {
    let model = contract(&format!("token Id = 0\nstate status: int = 500\n{IDS}"));
    let reporting =
        |state| format!("Make -> {{\"id\": 5}}\nMakeQuietly -> {{}}, \"state\": {state}");
    assert_eq!(verdict(&model, &reporting(r#"{"live": [9, 5], "status": 500}"#)), Holds);
    let then_asking =
        format!("{}\nHas {{\"id\": 8}} -> {{\"has\": true}}", reporting(r#"{"live": [9, 5]}"#));
    assert_eq!(verdict(&model, &then_asking), Violated);
    assert_data_eq!(
        judge(&model, &reporting(r#"{"live": [5]}"#)).unwrap_err().to_string(),
        str![[r#"
step 2, MakeQuietly(), does not fit the contract
in the state {live: [5, Id#2], status: 500}
  step 2: MakeQuietly() reports {live: [5]}
    the reported state differs at /live: expected 2 elements, unordered([5, a new Id]), saw [5]
"#]]
    );
}

#[test]
fn a_profile_gives_the_values_of_its_tokens() {
    let model = contract(&format!("token Id = 0\n{IDS}"));
    let mut profile = Profile::new(&model).unwrap();
    let steps = trace(
        "Make -> {\"id\": 5}\nMakeQuietly -> {}\nMake -> {\"id\": 3}\nDrop {\"id\": 5} -> {}",
    );
    steps.steps().for_each(|step| profile.allows_step(step).unwrap());
    let [only] = &profile.possibilities()[..] else { panic!("one state is possible") };
    assert_eq!(only.tokens, [(model.signature().token_from_label("Id#2").unwrap(), json!(3))]);

    let mut restarted = Profile::from_states(&model, [only.state.clone()]).unwrap();
    for (id, is_allowed) in [(1, true), (2, true), (3, false)] {
        assert_eq!(
            restarted.allows("Has", json!({ "id": id }), json!({ "has": true })).is_ok(),
            is_allowed
        );
    }
}

#[test]
fn a_rejection_says_what_left_each_branch_out() {
    let revisions = contract(
        r#"state last: int = 5
        operation Put() {
            let revision = observe("/revision", last + 1)
            require revision > last
            choose spare in 9..revision
        }"#,
    );
    let why = |line| judge(&revisions, line).unwrap_err().reason().unwrap().to_string();
    assert_eq!(
        why(r#"Put -> {"revision": "7"}"#),
        r#"`observe` (test.contract:4): at /revision: expected a value of type `int`, saw "7""#
    );
    assert_eq!(
        why(r#"Put -> {"revision": 5}"#),
        "the requirement `revision > last` is false at test.contract:5:13"
    );
    assert_eq!(
        why(r#"Put -> {"revision": 6}"#),
        "`9..revision` has nothing to choose at test.contract:6:13"
    );
}

#[test]
fn a_limit_on_evaluation_leaves_a_trace_undecided() {
    const DOUBLE: &str = "for _ in 0..20 { s += s }";
    const TOO_MANY: &str = "(0..64).to_set().subsets().len()";
    for rest in [
        format!("operation Go() {{ {DOUBLE}; respond ok {{ n: 1 }} }}"),
        format!("operation Go() {{ respond ok {{ n: s.len() }} }}\naction Grow() {{ {DOUBLE} }}"),
        format!(
            "operation Go() {{ respond ok {{ n: s.len() }} }}\naction Grow(n in 0..{TOO_MANY}) {{}}"
        ),
        format!(
            "operation Go() {{ s = \"\"; respond ok {{ n: 1 }} }}\ninvariant I {{ s != \"\" || {TOO_MANY} > 0 }}"
        ),
        format!("operation Go() {{ respond ok {{ n: 1 }} }}\ninvariant I {{ {TOO_MANY} > 0 }}"),
        format!(
            "init {{ choose it in [\"x\", \"xx\"]; s = it }}\ninvariant I {{ s == \"xx\" || {TOO_MANY} > 0 }}
            operation Go() {{ respond ok {{ n: s.len() }} }}"
        ),
    ] {
        let model = contract(&format!("state s: string = \"xx\"\n{rest}"));
        assert_eq!(verdict(&model, r#"Go -> {"n": 1}"#), Inconclusive, "{rest}");
    }
}
