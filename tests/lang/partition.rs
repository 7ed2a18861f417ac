//! Which contracts split into independent keys.

use statewalk::{Contract, Model};

use crate::{call, contract, json, model};

fn key(contract: &Contract, operation: &str, request: &str) -> Option<String> {
    contract.partition(&call(contract, operation, request)).map(|key| key.to_string())
}

#[test]
fn the_keyed_models_split_and_the_others_do_not() {
    for (name, operation, request, expected) in [
        ("kv", "Append", r#"{"key": "k", "value": "v"}"#, Some(r#""k""#)),
        ("bank", "Withdraw", r#"{"accountId": "z", "amount": 1}"#, Some(r#""z""#)),
        ("jobs", "Forget", r#"{"name": "j"}"#, Some(r#""j""#)),
        ("register", "Write", r#"{"value": 1}"#, None),
        ("broker", "Ack", r#"{"consumer": 1}"#, None),
        ("twophase", "GiveUp", r#"{"m": 1}"#, None),
        ("todo", "Get", r#"{"id": {"$token": "TodoId#0"}}"#, None),
    ] {
        assert_eq!(key(&model(name), operation, request).as_deref(), expected, "{name}");
    }
}

/// Whether `Use(j, k)` is confined to `k`, given its body and some more declarations.
fn splits(body: &str, more: &str) -> bool {
    let contract = contract(&format!(
        "state m: map<int, int> = map{{}}
        state s: set<int> = set{{}}
        state limit: int = 3
        fn at(a: int, b: int) -> int {{ m[b] + a }}
        operation Put(k in 0..2) {{ m[k] = 1; s.insert(k) }}
        operation Use(j in 0..2, k in 0..2) {{ require k in s; {body} }}
        {more}"
    ));
    let found = contract.partition(&call(&contract, "Use", r#"{"j": 5, "k": 7}"#));
    assert!(found.is_none() || found == Some(json("7")), "{body} {more}");
    found.is_some()
}

#[test]
fn an_operation_must_touch_only_its_own_key() {
    for body in [
        "m[k] += j + limit",
        "let same = k; m.remove(same)",
        "m[k] = at(j, k)",
        "require k in m.keys()",
    ] {
        assert!(splits(body, ""), "{body}");
    }
    for body in [
        "m[j] = 1",
        "m[k + 1] = 1",
        "m[k] = m[0]",
        "m[k] = m.len()",
        "m[k] = at(k, j)",
        "limit += 1",
        "m.clear()",
        "m.retain(|(key, _)| key != k)",
        "require k in m.values()",
        "let k = j; m[k] = 1",
        "var key = k; for _ in 0..2 { m[key] = 1; key = j }",
        "if j > 0 { let same = k }; let other = j; m[other] = 1",
        "if j > 0 { let same = k }; for other in 0..2 { m[other] = 1 }",
        "if j > 0 { let same = k }; match j { other => m[other] = 1 }",
        "let copy = m; require j in copy",
    ] {
        assert!(!splits(body, ""), "{body}");
    }
}

#[test]
fn nothing_else_may_tie_keys_together() {
    for more in [
        "action Decay(k in m.keys(), by in 1..3) { m[k] -= by }",
        "action Expire(k in s) { s.remove(k); m.remove(k) }",
        "invariant A { m.entries().all(|(k, v)| v < limit && k in s) && s.all(|k| k in m) }",
        "operation Count() { respond ok m.len() }",
        "reachable Both { m.len() == 2 }\nbound { m.len() < 2 }",
    ] {
        assert!(splits("", more), "{more}");
    }
    for more in [
        "action Flush() { m.clear() }",
        "action Decay(k in m.values()) { m[k] = 0 }",
        "action Decay(k in m.keys().to_list().take(1)) { m[k] = 0 }",
        "action Decay(k in 0..2, by in 0..m.len()) { m[k] = by }",
        "invariant Few { m.len() < 2 }",
        "invariant Any { m.values().any(|v| v > 0) }",
        "invariant Chain { m.values().all(|v| v in s) }",
        "invariant Swapped { m.entries().all(|(_, v)| v in s) }",
        "invariant Pairs { s.all(|a| s.all(|b| m[a] == m[b])) }",
        "init { choose n in 0..2; limit = n }",
        "token Id = 0",
    ] {
        assert!(!splits("", more), "{more}");
    }
}
