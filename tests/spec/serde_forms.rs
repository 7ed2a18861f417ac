//! Rust types as JSON, and as the types that a signature names.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use snapbox::{assert_data_eq, str};
use statewalk::model::OperationId;
use statewalk::prelude::*;

use crate::bank;

token!(Id);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Tree {
    Leaf,
    Pair(u8, Id),
    Node { children: Vec<Tree> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Owned { by: Id },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct World {
    hosts: BTreeMap<Ipv4Addr, (bool, Option<i128>)>,
    grid: BTreeMap<(u8, u8), Tree>,
    counts: BTreeMap<i32, u64>,
    tagged: Tagged,
}

#[test]
fn a_state_goes_to_json_and_back_with_its_tokens_renumbered() {
    let json = |first: &str, second: &str| {
        let text = r#"{"hosts": {"10.0.0.1": [true, -170141183460469231731687303715884105728]},
            "grid": [[[0, 1], "Leaf"], [[2, 0], {"Node": {"children": [{"Pair": [1, SECOND]}]}}]],
            "counts": {"-1": 18446744073709551615}, "tagged": {"kind": "Owned", "by": FIRST}}"#;
        let text = text.replace("FIRST", &Json::token(first).to_string());
        Json::parse(&text.replace("SECOND", &Json::token(second).to_string())).unwrap()
    };
    let mut spec = Spec::<World>::with_initial_states("World", []);
    spec.token::<Id>("none");
    let state = spec.state_from_json(&json("Id#4", "Id#9")).unwrap();
    assert_eq!(spec.state_to_json(&state), json("Id#1", "Id#2"));

    let variables = spec.signature().variables.iter();
    let types: Vec<_> = variables.map(|it| format!("{}: {}", it.name, it.type_name)).collect();
    assert_data_eq!(
        types.join("\n"),
        str![[r#"
hosts: map<string, (bool, int?)>
grid: map<(int, int), enum { Leaf: (), Node: { children: list<recursive> }, Pair: (int, Id) }>
counts: map<int, int>
tagged: json
"#]]
    );
}

#[test]
fn a_bad_request_says_what_is_wrong_and_where() {
    let spec = bank::bank();
    let read = |operation, request: Json| {
        let call = spec.read_request(OperationId(operation), &request, &mut |_, it| it.clone());
        call.map_or_else(|error| error.to_string(), |call| call.request.to_string())
    };
    let results = [
        read(2, json!({ "accountId": "a", "amount": 7.0 })),
        read(2, json!({ "accountId": "a", "amount": 7.5 })),
        read(2, json!({ "accountId": "a" })),
        read(2, json!({ "accountId": "a", "amount": 1, "memo": "" })),
        read(0, json!({ "accountId": 1 })),
        read(0, json!({ "account": "a" })),
        read(0, json!(null)),
        read(0, json!([])),
    ];
    assert_data_eq!(
        results.join("\n"),
        str![[r#"
{"accountId":"a","amount":7}
at /amount: invalid type: floating point `7.5`, expected i64
missing field `amount`
unknown field `memo`, expected `accountId` or `amount`
at /accountId: invalid type: integer `1`, expected a string
`CreateAccount` has no parameter `account`
missing field `accountId`
a request is an object, not an array
"#]]
    );
}
