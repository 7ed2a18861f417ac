//! Reading a target backwards.

use proptest::prelude::*;
use statewalk::target::{HttpRequest, Router, Target};
use statewalk::{Json, Model, json};

use crate::contract;

fn config() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(5);
    ProptestConfig { cases: 200, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

const GO: &str = "operation Go(s in [\"\"], n in [1], o: string? in [none], l in [[\"\"]]) {}";

const BINDINGS: &[&str] = &[
    "'GET /'",
    "'POST /'",
    "'PUT /a/{s}/é/{n}'",
    "'DELETE /{run}-{n}/{s*}?o={o}&fixed=1'",
    "{ request = 'POST /{s|base64}', form = { n = 'n{n}', o = '{o}', l = '{l}' } }",
    "{ request = 'PUT /', query = { o = '{o}', l = '{l}' }, headers = { N = '{n}' }, text = '<{s}>' }",
    "{ request = 'POST /', json = { op = 'go', args = ['{n}', { o = '{o?}', '{s}' = 0 }], l = '{l}' } }",
];

fn target(operations: &str) -> String {
    format!("[http]\nbase_url = 'http://127.0.0.1:1'\n[http.operations]\n{operations}")
}

#[test]
fn a_request_reads_back_as_the_call_that_made_it() {
    let contract = contract(GO);
    let signature = contract.signature();
    let text = || "[ -n é✓\n%/+&=?{}]{0,6}";
    for binding in BINDINGS {
        let target = Target::parse("t", &target(&format!("Go = {binding}")), signature).unwrap();
        let router = Router::new(&target, signature).unwrap();
        let list = prop::collection::vec(text(), 0..3);
        proptest!(config(), |(s in text(), n: i64, o in prop::option::of(text()), l in list)| {
            let call = json!({ "s": s, "n": n, "o": o, "l": l });
            let sent = target.request("Go", &call, "r0123456789abcde").unwrap();
            let routed = router.route(&sent);
            prop_assert_eq!(routed.map(|calls| calls[0].request.clone()), Ok(call), "{:?}", sent);
        });
    }
}

#[test]
fn no_route_and_no_request_makes_the_parsers_panic() {
    let contract = contract(GO);
    let signature = contract.signature();
    let junk = || r"(\{s\}|\{n\*\}|\{o\?\}|\{l\}|\{run\}|\$\{X:-|[{}$?&=%/|é\\( a2F]){0,8}";
    let accepted = std::cell::Cell::new(0);
    proptest!(config(), |(route in junk(), path in junk(), body in junk())| {
        let text = target(&format!("Go = 'POST /{route}'"));
        if let Ok(target) = Target::parse("t", &text, signature) {
            accepted.set(accepted.get() + 1);
            let sent = target.request("Go", &json!({ "s": path, "n": 1, "o": "", "l": [] }), "r").unwrap();
            prop_assert!(ureq::http::Uri::try_from(&sent.path).is_ok(), "{}", sent.path);
            let request = HttpRequest { path: format!("/{path}"), body: Some(body), ..sent };
            let refusal = Router::new(&target, signature).unwrap().route(&request).err();
            prop_assert!(refusal.is_none_or(|refusal| (400..500).contains(&refusal.status)));
        }
    });
    assert!(accepted.get() > 100);
}

#[test]
fn the_most_specific_route_wins_and_a_miss_says_why() {
    let contract = contract(
        "operation Get(id in [\"\"]) {}\noperation Search() {}\n\
         operation Add(n in [1]) {}\noperation Sub(n in [1]) {}",
    );
    let text = target(
        "Get = 'GET /x/{id}'\nSearch = 'GET /x/search'\n\
         Add = { request = 'POST /', json = { op = 'add', n = '{n}' } }\n\
         Sub = { request = 'POST /', json = { op = 'sub', n = '{n}' } }",
    );
    let signature = contract.signature();
    let target = Target::parse("t", &text, signature).unwrap();
    let router = Router::new(&target, signature).unwrap();
    let route = |method: &str, path: &str, body: Json| {
        let (method, path, body) = (method.into(), path.into(), Some(body.to_key().to_string()));
        match router.route(&HttpRequest { method, path, body, headers: Vec::new() }) {
            Ok(calls) => signature.operation(calls[0].operation).name.to_string(),
            Err(refusal) => format!("{} {}", refusal.status, refusal.message),
        }
    };
    assert_eq!(route("GET", "/x/search", json!("")), "Search");
    assert_eq!(route("GET", "/x/other", json!("")), "Get");
    assert_eq!(route("POST", "/", json!({ "op": "sub", "n": 1, "extra": 0 })), "Sub");
    assert_eq!(route("POST", "/", json!({ "op": "add" })), "400 the body's `/n` is missing");
    assert_eq!(
        route("POST", "/", json!({ "op": "mul", "n": 1 })),
        "400 no operation at POST / fits: the body's `/op` has another value"
    );
    assert!(route("POST", "/", json!("{")).starts_with("400 the body is not JSON"));
    assert_eq!(route("PUT", "/x/1", json!("")), "405 /x/1 takes GET, not PUT");
    assert_eq!(route("GET", "/x/1/2?q", json!("")), "404 no operation is at /x/1/2");
}
