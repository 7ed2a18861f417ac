//! What a step gives: patterns, tokens, observed values and domains.

use statewalk::model::{FaultKind, Predicate, PropertyKind};
use statewalk::value::{Token, TokenType};
use statewalk::{Model, Pattern};

use crate::{call, contract, json, model, start, step};

fn is(text: &str) -> Pattern {
    Pattern::Is(json(text))
}

fn record(name: &str, field: Pattern) -> Pattern {
    Pattern::Record(vec![(name.into(), field)])
}

fn token(of: u16, rank: i32) -> Token {
    Token { of: TokenType(of), rank }
}

#[test]
fn values_and_matchers_become_patterns() {
    use Pattern::*;
    let drawn = || Token(token(0, 1));
    let entry = |key, value| Map(vec![(is(key), value)]);
    for (source, expected) in [
        ("", Any),
        ("none", is("null")),
        ("point", record("x", is("1"))),
        ("[1, \"a\"]", List(vec![is("1"), is("\"a\"")])),
        ("set{point.x}", Unordered(vec![is("1")])),
        ("[7].to_set()", Unordered(vec![is("7")])),
        ("[7].to_map(|_| point)", entry("\"7\"", record("x", is("1")))),
        ("map{7: like(0)}", entry("\"7\"", Like(json("0")))),
        ("map{id: 1}", Map(vec![(drawn(), is("1"))])),
        ("map{true: 1}", Unordered(vec![List(vec![is("true"), is("1")])])),
        ("Of(id)", entry("\"of\"", drawn())),
        ("Of(absent())", entry("\"of\"", Absent)),
        ("one_of(1, { a: none })", OneOf(vec![is("1"), record("a", is("null"))])),
        ("between(1, 2.0)", Between(1.into(), 2.into())),
        ("contains(\"a\")", Contains("a".into())),
        ("text(\"/\", id, 1)", Joined(vec![is("\"/\""), drawn(), is("1")])),
        (
            "matches(\"^\\\\d$\", point.x.to_string())",
            Pattern::regex(r"^\d$", json("\"1\"")).unwrap(),
        ),
        ("unordered([1].map(|n| { n: like(n) }))", Unordered(vec![record("n", Like(json("1")))])),
        ("{ ..point, x: absent() }", record("x", Absent)),
        ("[1].get(1) ?? absent()", Absent),
        ("wrap(if point.x > 0 { 1 } else { \"a\" })", record("data", is("1"))),
    ] {
        let contract = contract(&format!(
            "token Id = 0
            enum Owner {{ Of(Id) = \"of\" }}
            state point: {{ x: int }} = {{ x: 1 }}
            fn wrap(data: pattern) -> pattern {{ let wrapped = {{ data }}; wrapped }}
            operation Get() {{ let id = Id.fresh(); respond ok {source} }}"
        ));
        assert_eq!(step(&contract, &start(&contract), "Get", "{}").response, expected, "{source}");
    }
}

#[test]
fn a_branch_has_its_outcome_and_line_and_a_state_only_if_it_wrote() {
    let bank = model("bank");
    let missing = step(&bank, &start(&bank), "GetBalance", r#"{"accountId": "zoe"}"#);
    assert_eq!((missing.outcome.as_str(), missing.line, missing.next), ("not_found", 12, None));
    let created = step(&bank, &start(&bank), "CreateAccount", r#"{"accountId": "zoe"}"#);
    assert_eq!(bank.state_to_json(&created.next.unwrap()), json(r#"{"accounts": {"zoe": 0}}"#));
    assert_eq!(bank.signature().operations[3].outcomes, ["not_found", "insufficient", "ok"]);
}

#[test]
fn tokens_are_renumbered_by_age_and_the_step_says_how() {
    let todo = model("todo");
    let mut state = start(&todo);
    for title in ["milk", "tea"] {
        state = step(&todo, &state, "Create", &format!(r#"{{"title": "{title}"}}"#)).next.unwrap();
    }
    let request = r#"{"id": {"$token": "TodoId#1"}, "ifMatch": {"$token": "Etag#1"}}"#;
    let completed = step(&todo, &state, "Complete", request);
    assert_eq!(completed.renaming.drawn, [token(1, 3)]);
    assert_eq!(completed.renaming.dropped, [token(1, 1)]);
    assert_eq!(completed.response.shown_tokens(), [(token(1, 3), "/headers/etag".into())]);

    let state = completed.next.unwrap();
    let deleted = step(&todo, &state, "Delete", r#"{"id": {"$token": "TodoId#1"}}"#);
    assert_eq!(deleted.renaming.dropped, [token(0, 1), token(1, 2)]);
    let left =
        r#"{"todos": {"TodoId#1": {"title": "tea", "done": false, "etag": {"$token": "Etag#1"}}}}"#;
    assert_eq!(todo.state_to_json(deleted.next.as_ref().unwrap()), json(left));
    let with_gaps = json(&left.replace("#1", "#7"));
    assert_eq!(todo.state_from_json(&with_gaps).ok(), deleted.next);
}

#[test]
fn an_observed_value_comes_from_the_response_if_there_is_one() {
    let contract = contract(
        r#"state last: int = 4
        operation Put() {
            let revision = observe("/body/revision", last + 1)
            require revision > last
            last = revision
        }"#,
    );
    let last_after = |seen: Option<&str>| {
        let put = call(&contract, "Put", "{}");
        let branch =
            contract.step(&start(&contract), &put, seen.map(json).as_ref()).pop()?.unwrap();
        let last = contract.state_to_json(&branch.next.unwrap()).get("last").cloned().unwrap();
        assert_eq!(branch.observed, [("/body/revision".into(), last.clone())]);
        last.as_int()
    };
    assert_eq!(last_after(None), Some(5));
    assert_eq!(last_after(Some(r#"{"body": {"revision": 9.0}}"#)), Some(9));
    for unfit in [r#"{"body": {"revision": 4}}"#, r#"{"body": {"revision": "9"}}"#, "{}"] {
        assert_eq!(last_after(Some(unfit)), None, "{unfit}");
    }
}

#[test]
fn branches_come_in_order_and_a_fault_ends_only_its_own() {
    let contract = contract(
        "operation Try() {
            choose n in [3, 0, 1, 2, 4]
            assume n != 1
            assert n != 2
            either { respond first 12 / n } or { require n == 3; respond second }
        }",
    );
    let branches = contract.step(&start(&contract), &call(&contract, "Try", "null"), None);
    let kinds: Vec<_> =
        branches.into_iter().map(|b| b.map(|b| b.response).map_err(|f| f.kind)).collect();
    let faults = [FaultKind::Error, FaultKind::Assumption, FaultKind::Assertion].map(Err);
    assert_eq!(kinds, [&[Ok(is("4")), Ok(Pattern::Any)], &faults[..], &[Ok(is("3"))]].concat());
}

#[test]
fn domains_use_earlier_parameters_and_repeat_nothing() {
    let contract = contract("operation Move(from in [2, 0, 1, 2], to: int? in 0..from) {}");
    let (signature, state) = (contract.signature(), start(&contract));
    let calls = contract.calls(&state, signature.find_operation("Move").unwrap()).unwrap();
    let calls: Vec<String> = calls.iter().map(|call| signature.describe(call)).collect();
    assert_eq!(calls, ["Move(from: 2, to: 0)", "Move(from: 2, to: 1)", "Move(from: 1, to: 0)"]);
}

#[test]
fn liveness_has_an_instance_for_each_argument() {
    let jobs = model("jobs");
    let instances = vec![json(r#"{"name": "a"}"#), json(r#"{"name": "b"}"#)];
    assert_eq!(jobs.signature().properties[0].kind, PropertyKind::Liveness(instances));
    let state = step(&jobs, &start(&jobs), "Submit", r#"{"name": "b"}"#).next.unwrap();
    let questions = [Predicate::Trigger(0, 0), Predicate::Trigger(0, 1), Predicate::Goal(0, 1)];
    assert_eq!(
        questions.map(|question| jobs.test(&state, question).unwrap()),
        [false, true, false]
    );
}

#[test]
fn one_terminal_is_enough_and_init_needs_a_branch() {
    let ends = contract("terminal { false }\nterminal { true }");
    assert_eq!(ends.test(&start(&ends), Predicate::Terminal), Ok(true));
    let stuck = contract("init { require false }");
    assert_eq!(
        stuck.initial().unwrap_err().to_string(),
        "`init` has no branch at test.contract:2:6"
    );
}
