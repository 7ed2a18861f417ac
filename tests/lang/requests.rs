//! Reading requests from JSON.

use statewalk::model::OperationId;
use statewalk::{Json, Model};

use crate::{contract, json};

/// The canonical form of a request, in which each token's place is put through `token`.
fn read(ty: &str, request: &str, mut token: impl FnMut(&Json) -> Json) -> String {
    let contract = contract(&format!(
        "token Id = 0\nenum E {{ A = \"a\", B(int) }}\noperation Put(x: {ty} in []) {{}}"
    ));
    let call = contract.read_request(OperationId(0), &json(request), &mut |_, seen| token(seen));
    call.map_or_else(|bad| bad.to_string(), |call| call.request.to_string())
}

#[test]
fn a_request_gets_one_form_or_a_reason() {
    for (ty, request, expected) in [
        ("int", r#"{"x": 7.0}"#, r#"{"x":7}"#),
        ("int?", "{}", r#"{"x":null}"#),
        ("set<decimal>", r#"{"x": [2, 1.50, 1.5]}"#, r#"{"x":[1.5,2]}"#),
        ("{ a: E, b: E? }", r#"{"x": {"a": {"B": 1}}}"#, r#"{"x":{"a":{"B":1},"b":null}}"#),
        ("int", r#"{"x": 7.5}"#, "at /x: expected int, found 7.5"),
        ("int", "{}", "the field `x` is missing"),
        ("int", "[]", "expected an object, found an array"),
        ("int", r#"{"y": 1}"#, "unknown field `y`; the fields are `x`"),
        ("list<E>", r#"{"x": ["a", "A"]}"#, r#"at /x/1: expected E { a, B(int) }, found "A""#),
        ("map<int, int>", r#"{"x": {"a/b": 1}}"#, r#"at /x/a~1b: expected int, found "a/b""#),
    ] {
        assert_eq!(read(ty, request, Json::clone), expected);
    }
}

#[test]
fn every_place_of_a_token_is_replaced_keys_included() {
    let request = r#"{"x": {"Id#2": [5, {"$token": "Id#2"}], "6": []}}"#;
    let mut seen = Vec::new();
    let replaced = read("map<Id, list<Id>>", request, |token| {
        seen.push(token.readable());
        token.as_int().map_or(json("77"), |value| Json::token(format!("Id#{}", -value)))
    });
    assert_eq!(seen, ["6", "Id#2", "5", "Id#2"]);
    assert_eq!(replaced, r#"{"x":{"77":[{"$token":"Id#-5"},77],"Id#-6":[]}}"#);
}
