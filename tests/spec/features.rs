//! Choices, faults, patterns, observed values and the rest of what a closure can do.

use serde::{Deserialize, Serialize};
use statewalk::Verdict;
use statewalk::check::Kind;
use statewalk::model::{Call, OperationId};
use statewalk::oracle::Profile;
use statewalk::prelude::*;
use statewalk::simulate::Harness;

use crate::{bank, checked, files};

fn fault_of(spec: &impl Model) -> String {
    let fault = checked(spec).properties.into_iter().find_map(|property| property.fault);
    fault.expect("there is a fault").message
}

#[test]
fn a_panic_is_reported_with_its_place_and_the_path_to_it() {
    let mut spec = Spec::new("Stack", 0_usize);
    let line = line!() + 1;
    spec.operation("Push", |(), &depth| respond("ok", Pattern::Any).leading_to([1, 2][depth]));
    let report = checked(&spec);
    assert_eq!(report.verdict(), Verdict::Violated);
    let error = report.properties.iter().find(|it| it.kind == Kind::Error).unwrap();
    let fault = error.fault.as_ref().unwrap();
    assert!(fault.message.starts_with("the contract panicked: index out of bounds"));
    assert_eq!(fault.place.as_ref().map(|it| (&*it.file, it.line)), Some((file!(), line)));
    let states = error.witness.iter().flat_map(|it| &it.steps).map(|it| it.state.to_string());
    assert!(states.eq([r#"{"state":1}"#, r#"{"state":2}"#, r#"{"state":2}"#]));
}

#[test]
fn mistakes_in_a_contract_are_faults_not_passes() {
    let counter = || Spec::new("Counter", 0_u8);
    let stay = |_: &u8, _: &u8| respond("ok", Pattern::Any);

    let mut spec = counter();
    spec.operation("Set", stay);
    assert!(fault_of(&spec).starts_with("`Set` has no requests to try"));
    spec.operation("Set", stay);
    assert_eq!(fault_of(&spec), "the operation or action `Set` is declared twice");

    let mut spec = counter();
    spec.operation("Set", stay).inputs(|count| [1_u8.checked_div(*count).expect("a divisor")]);
    assert_eq!(fault_of(&spec), "the contract panicked: a divisor");

    let mut spec = counter();
    spec.invariant("Fickle", |_| either());
    assert_eq!(fault_of(&spec), "a property or a domain cannot choose, observe or draw a token");

    token!(Id);
    let mut spec = Spec::new("Ids", None);
    spec.operation("Draw", |(), id| update(id, |id| *id = Some(Id::fresh())));
    assert!(fault_of(&spec).ends_with("the token `Id` is not declared with `Spec::token`"));

    #[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Hidden(u8, #[serde(skip)] Option<Id>);
    let mut spec = Spec::new("Ids", Hidden::default());
    spec.token::<Id>(0);
    spec.operation("Draw", |(), state| update(state, |it| it.1 = Some(Id::fresh())));
    assert!(fault_of(&spec).ends_with("is a field skipped?"));
}

#[test]
fn choices_multiply_and_equal_branches_are_one_transition() {
    let mut spec = Spec::new("Dice", 0);
    spec.operation("Roll", |(), &sum| {
        require!(sum == 0);
        let first = choose!(1..=3);
        let second = if either() { choose!(1..first) } else { 0 };
        assume!(first + second != 4);
        respond("ok", Pattern::Any).leading_to(first + second)
    });
    spec.terminal(|&sum| sum > 0);
    let call = Call { operation: OperationId(0), request: json!({}) };
    let ends: Vec<_> = spec.step(&0, &call, None).into_iter().map(|it| it.ok()?.next).collect();
    assert_eq!(ends, [Some(1), Some(3), Some(2), None, Some(5), Some(3)]);
    let report = checked(&spec);
    assert_eq!((report.verdict(), report.states, report.transitions), (Verdict::Holds, 5, 4));
}

#[test]
fn a_failed_assertion_ends_only_its_own_branch() {
    let mut spec = Spec::with_initial_states("Coin", [0, 1, 0]);
    spec.operation("Toss", |(), _| {
        assert!(either());
        respond("heads", Pattern::Any)
    })
    .over([(), ()]);
    let report = checked(&spec);
    assert_eq!((report.states, report.transitions), (2, 2));
    assert_eq!(report.properties.last().unwrap().kind, Kind::Assertion);
}

#[test]
fn patterns_match_as_those_in_a_file_do() {
    #[derive(Serialize, Deserialize)]
    struct Page {
        total: u32,
    }
    let (map, set) =
        (std::collections::BTreeMap::from([(1, "a")]), std::collections::BTreeSet::from([1, 2]));
    let even = satisfies("an even total", Page { total: 0 }, |page| page.total % 2 == 0);
    for (pattern, fits, misfit) in [
        (
            pattern!({ "a": -1, "b": null }),
            json!({ "a": -1.0, "c": 0 }),
            json!({ "a": -1, "b": 0 }),
        ),
        (pattern!([1 + 1, { "a": [] }]), json!([2, { "a": [] }]), json!([{ "a": [] }, 2])),
        (pattern!(Page { total: 1 }), json!({ "total": 1, "more": 1 }), json!({})),
        (pattern!(map), json!({ "1": "a" }), json!({ "1": "a", "2": "b" })),
        (pattern!(set), json!([2, 1]), json!([1])),
        (pattern!(json!([0.1])), json!([0.1]), json!([0.2])),
        (one_of![{ "a": 1 }, "b"], json!("b"), json!("a")),
        (list([between(1, 2.5), like("")]), json!([2.5, "x"]), json!([2.6, "x"])),
        (
            unordered([contains("a"), matches("^b+$", "b")]),
            json!(["bb", "cat"]),
            json!(["ab", "a"]),
        ),
        (text!["/posts/", 7], json!("/posts/7"), json!("/posts/")),
        (pattern!({ "a": absent() }), json!({}), json!({ "a": null })),
        (even, json!({ "total": 4, "more": 1 }), json!({ "total": 3 })),
    ] {
        assert!(pattern.matches(&fits), "{pattern:?} {fits}");
        assert!(!pattern.matches(&misfit), "{pattern:?} {misfit}");
    }
}

#[test]
fn an_observed_value_comes_from_the_response() {
    let mut spec = Spec::new("Revisions", 0_u32);
    spec.operation("Put", |(), &last| {
        if either() {
            return respond("busy", pattern!({ "status": 503 }));
        }
        let revision = observe("/revision", last + 1);
        require!(revision > last);
        respond("ok", pattern!({ "status": 200 })).leading_to(revision)
    });
    spec.bound(|&last| last <= 3);
    assert_eq!(checked(&spec).states, 4);
    let mut profile = Profile::new(&spec).unwrap();
    let mut put = |response: Json| profile.allows("Put", json!({}), response).is_ok();
    assert!(put(json!({ "status": 200, "revision": 40 })) && put(json!({ "status": 503 })));
    assert!(!put(json!({ "status": 200, "revision": 40 })) && !put(json!({ "status": 200 })));
    assert!(put(json!({ "status": 200, "revision": 41 })));

    let mut why = |response| profile.allows("Put", json!({}), response).unwrap_err().to_string();
    assert!(why(json!({})).contains("at /revision: expected a value like 42, saw nothing"));
    let refused = why(json!({ "revision": 1 }));
    assert!(refused.contains("a `require!` or `choose!` fails at tests/spec/features.rs:"));
}

#[test]
fn the_oracle_and_the_harness_follow_rust_tokens() {
    let spec = files::todos();
    let created = |id| json!({ "status": 201, "headers": { "etag": id }, "body": { "id": id, "title": "x", "done": false } });
    let mut profile = Profile::new(&spec).unwrap();
    profile.allows("Create", json!({ "title": "x" }), created("a")).unwrap();
    profile.allows("Create", json!({ "title": "x" }), created("b")).unwrap();
    profile.allows("Delete", json!({ "id": "a" }), json!({ "status": 204 })).unwrap();
    profile
        .allows("Complete", json!({ "id": "b", "ifMatch": "a" }), json!({ "status": 412 }))
        .unwrap();
    assert!(profile.allows("Get", json!({ "id": "b" }), json!({ "status": 404 })).is_err());
    assert!(profile.allows("Create", json!({ "title": "x" }), created("a")).is_err());

    let mut harness = Harness::new(&spec).unwrap();
    harness.call("Create", json!({ "title": "x" })).unwrap();
    harness.call("Create", json!({ "title": "y" })).unwrap();
    harness.call("Delete", json!({ "id": Json::token("TodoId#1") })).unwrap();
    let state = harness.capture().unwrap().state(&spec, Default::default()).unwrap();
    assert_eq!(spec.state_to_json(&state).pointer("/todos/TodoId#1/title"), Some(&json!("y")));
}

#[test]
fn declared_keys_split_a_history() {
    let mut spec = Spec::new("Flags", [false; 2]);
    spec.operation("Set", |&index: &usize, flags| update(flags, |it| it[index] = true))
        .key(|index| *index);
    let call = Call { operation: OperationId(0), request: json!({ "value": 1 }) };
    assert_eq!(spec.partition(&call), Some(json!(1)));
}

#[test]
fn expressions_are_names_paths_and_comparisons() {
    let mut spec = bank::bank();
    spec.view("size", |bank| statewalk::serde_json::to_string(bank).unwrap().len());
    let state = spec.state_from_json(&json!({ "accounts": { "alice": 10 } })).unwrap();
    let value = |source| spec.expression(source).map(|it| it(&state).unwrap());
    assert_eq!(value("accounts.alice"), Ok(json!(10)));
    assert_eq!(
        value("NoOverdraft && accounts.alice >= 9.5 && accounts.bob == null"),
        Ok(json!(true))
    );
    assert_eq!(value(r#"size < 3 && accounts != "&&""#), Ok(json!(false)));
    let unknown =
        "`acounts` is not a view, variable or property; there are size, accounts, NoOverdraft";
    assert_eq!(value("acounts"), Err(unknown.into()));
}
