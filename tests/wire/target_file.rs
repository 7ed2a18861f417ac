//! What a target file may say, and what it is told when it is wrong.

use statewalk::target::Target;
use statewalk::{Json, Model, json};

use crate::contract;

const OPERATION: &str =
    "operation Go(a: string? in [none], b: int? in [none]) {}\naction Tick() {}";

fn parse(text: &str) -> Result<Target, String> {
    Target::parse("t.toml", text, contract(OPERATION).signature())
        .map_err(|error| error.to_string())
}

fn bind(binding: &str) -> Result<Target, String> {
    parse(&format!("[http]\nbase_url = 'http://127.0.0.1:1'\n[http.operations]\nGo = {binding}"))
}

fn sent(binding: &str, request: Json) -> String {
    let request = bind(binding).unwrap().request("Go", &request, "R").unwrap();
    let headers = request.headers.iter().filter(|(name, _)| name != "Content-Type");
    let headers: String = headers.map(|(name, value)| format!(" [{name}: {value}]")).collect();
    let line = format!(
        "{} {}{headers} {}",
        request.method,
        request.path,
        request.body.unwrap_or_default()
    );
    line.trim_end().to_owned()
}

#[test]
fn parameters_go_where_the_target_puts_them() {
    for (binding, expected) in [
        ("'PUT /x/{a}/{b}'", "PUT /x/p%2Fq%20%C3%A9%3F/7"),
        ("'PUT /é x/{a*}'", r#"PUT /%C3%A9%20x/p/q%20%C3%A9%3F {"b":7}"#),
        ("'get /x'", "GET /x?a=p%2Fq%20%C3%A9%3F&b=7"),
        ("'DELETE /{run}?n={b}&k=%26'", "DELETE /R?n=7&k=%26&a=p%2Fq%20%C3%A9%3F"),
        ("{ request = 'POST /', query = { n = '{b}' } }", r#"POST /?n=7 {"a":"p/q é?"}"#),
        (
            "{ request = 'POST /', form = { s = '{a}', n = '#{b}' } }",
            "POST / s=p%2Fq%20%C3%A9%3F&n=%237",
        ),
        (
            "{ request = 'PUT /', headers = { N = '{b}' }, text = '{{b}} {a}' }",
            "PUT / [N: 7] {b} p/q é?",
        ),
        (
            "{ request = 'POST /', json = { op = 'go', x = ['{b}', 'n{b}', 1.50, 0x10], '{b}' = '{a|base64}' } }",
            r#"POST / {"7":"cC9xIMOpPw==","op":"go","x":[7,"n7",1.5,16]}"#,
        ),
        (
            "{ request = 'POST /{a}', json = '{ q(n: {b}) { id } } $${x}' }",
            r#"POST /p%2Fq%20%C3%A9%3F "{ q(n: 7) { id } } ${x}""#,
        ),
    ] {
        assert_eq!(sent(binding, json!({ "a": "p/q é?", "b": 7 })), expected);
    }
    assert_eq!(sent("'GET /x/{a}/{b}'", json!({ "a": "..", "b": -1 })), "GET /x/%2E%2E/-1");
}

#[test]
fn none_is_null_or_is_left_out() {
    for (binding, expected) in [
        ("'GET /x'", "GET /x"),
        ("'POST /x'", r#"POST /x {"a":null,"b":null}"#),
        ("{ request = 'POST /', json = { a = '{a?}', b = '{b}' } }", r#"POST / {"b":null}"#),
        ("{ request = 'GET /x/{b?}', headers = { If-Match = 'W/{a}' } }", "GET /x/"),
    ] {
        assert_eq!(sent(binding, json!({ "a": null })), expected);
    }
}

#[test]
fn a_value_that_has_no_spelling_is_refused() {
    let target = bind("{ request = 'GET /{b}', headers = { A = '{a}' } }").unwrap();
    let refusal = |request| target.request("Go", &request, "").unwrap_err();
    assert_eq!(refusal(json!({ "a": "x" })), "`b` is none, but the path needs it");
    assert_eq!(
        refusal(json!({ "a": "x\r\nB: y", "b": 1 })),
        "the header `A` cannot hold a control character"
    );
}

#[test]
fn a_bad_binding_is_refused_with_its_place() {
    for (binding, message) in [
        ("'/x'", "4:6: `Go` must be a method and a path, such as \"GET /accounts\""),
        ("'GET /{c}'", "4:6: there is no parameter `c` here; there is `a`, `b`"),
        ("'GET /{a|hex}'", "4:6: `|hex` is unknown; there is `|base64`"),
        (
            "{ request = 'PUT /{a}', json = {} }",
            "4:6: the parameter `b` of `Go` goes nowhere; write `{b}` where it belongs",
        ),
        (
            "{ request = 'PUT /', jsno = {} }",
            "4:34: `Go` has no setting `jsno`; did you mean `json`?",
        ),
        (
            "{ request = 'PUT /', json = {}, text = '' }",
            "4:45: `json` and `text` both set the body",
        ),
        ("{ request = 'PUT /', json = nan }", "4:34: `json` must be a finite number"),
        ("{ request = 'PUT /', headers = { 'a b' = '' } }", "4:47: `a b` is not a header's name"),
        (
            "{ request = 'PUT /', response = 'body' }",
            "4:38: `response` must be a JSON pointer that starts with `/status`, `/headers` or `/body`",
        ),
        (
            "{ wait = 'soon' }",
            "4:15: `wait` must be a time above zero and up to a day, such as \"500ms\"",
        ),
        ("'GET /'\nTick = 'GET /'", "5:8: `Tick` is an action, which the system takes by itself"),
        ("'GET /'\ngo = 'GET /'", "5:6: the contract has no operation `go`; did you mean `Go`?"),
    ] {
        assert_eq!(bind(binding).unwrap_err(), format!("t.toml:{message}"));
    }
}

#[test]
fn a_bad_setting_is_refused_with_its_place() {
    let http = "[http]\noperations.Go = 'GET /'\nbase_url";
    for (text, message) in [
        (String::new(), "1:1: a target needs an `[http]` or a `[process]` section"),
        ("[http]\n[process]".into(), "2:1: a target has `[http]` or `[process]`, not both"),
        ("[http".into(), "1:6: unclosed table, expected `]`"),
        ("[process]".into(), "1:1: `process` needs `command`"),
        (
            "[process]\ncommand = 'a b'".into(),
            "2:11: `command` must be an array of a program and its arguments, such as [\"node\", \"app.js\"]",
        ),
        ("[http]\nbase_url = 'http://h'".into(), "1:1: `[http.operations]` does not bind `Go`"),
        (
            format!("{http} = 'h:80'"),
            "3:12: `base_url` must be a URL that starts with `http://` or `https://`",
        ),
        (
            format!("{http} = 'http://h'\nreset = 'restart'"),
            "4:9: `reset = \"restart\"` needs `start`",
        ),
        (
            format!("{http} = 'http://h'\nfixture = true"),
            "4:11: a fixture can be given only to a service that has `start`",
        ),
        (
            format!("{http} = 'http://h'\nlost = [5]"),
            "4:9: `lost` must be a whole number from 100 to 999",
        ),
    ] {
        assert_eq!(parse(&text).unwrap_err(), format!("t.toml:{message}"));
    }
}

#[test]
fn deep_nesting_is_refused() {
    let json = "[".repeat(100_000) + &"]".repeat(100_000);
    assert!(bind(&format!("{{ request = 'PUT /{{a}}{{b}}', json = {json} }}")).is_err());
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let text = "\u{feff}[http]\r\nbase_url = 'http://h'\r\n\r\nlost = [503.0]\r\noperations.Go = 'GET /{a}'\r\n";
    let request = parse(text).unwrap().request("Go", &json!({ "a": "x" }), "").unwrap();
    assert_eq!(request.path, "/x");
}
