//! The process driver, with adapters that are shell scripts.

use std::assert_matches;

use statewalk::json;
use statewalk::run::{Answer, Driver, Loss, Reset};

use crate::{call, connect, contract, failure, response};

/// An adapter that answers a reset, and runs `step` for any other line, which is in `$line`.
fn adapter(step: &str, settings: &str) -> Box<dyn Driver> {
    let script = format!(
        "while read -r line; do case $line in *reset*) n=0; echo {{}};; *) n=$((n+1)); {step};; esac; done"
    );
    let target = format!("[process]\ncommand = ['sh', '-c', '''{script}''']\n{settings}");
    let mut driver = connect(&contract("operation Go(x in [1]) {}"), &target).unwrap();
    driver.reset().unwrap();
    driver
}

fn go(driver: &mut Box<dyn Driver>) -> Answer {
    call(driver, "Go", json!({ "x": 1 }))
}

#[test]
fn a_step_goes_out_as_a_line_and_the_answer_may_have_a_state() {
    let mut driver =
        adapter(r#"printf '\n{"response": %s, "state": {"n": %s}}\r\n' "$line" $n"#, "");
    let response = json!({ "operation": "Go", "request": { "x": 1 } });
    assert_eq!(go(&mut driver), Answer::Response { response, state: Some(json!({ "n": 1 })) });
}

#[test]
fn an_adapter_can_say_that_a_call_was_lost() {
    assert_eq!(go(&mut adapter(r#"echo '{"lost": true}' "#, "")), Answer::Lost(Loss::Reported));
}

#[test]
fn each_client_has_a_process_of_its_own() {
    let mut driver = adapter(r#"echo "{\"response\": $$}" "#, "");
    let clients = driver.clients(3).unwrap().into_iter();
    let ids = clients.map(|client| response(client.call("Go", &json!({ "x": 1 }), None).unwrap()));
    assert_eq!(ids.collect::<std::collections::HashSet<_>>().len(), 3);
}

#[test]
fn a_late_answer_is_not_taken_for_the_next_one() {
    let step = r#"[ $n = 1 ] && sleep 0.7; echo "{\"response\": $n}" "#;
    let mut driver = adapter(step, "timeout = '500ms'");
    assert_matches!(go(&mut driver), Answer::Lost(Loss::Timeout(_)));
    let mut answers = std::iter::repeat_with(|| go(&mut driver));
    let next = answers.find(|answer| !matches!(answer, Answer::Lost(_))).unwrap();
    assert_ne!(response(next), json!(1));
}

#[test]
fn a_hung_adapter_is_replaced_at_the_next_reset() {
    let mut driver = adapter("sleep 100", "timeout = '50ms'");
    let long = json!({ "x": "x".repeat(1 << 20) });
    assert_matches!(go(&mut driver), Answer::Lost(Loss::Timeout(_)));
    assert_matches!(call(&mut driver, "Go", long), Answer::Lost(Loss::Timeout(_)));
    assert_eq!(driver.reset(), Ok(Reset::Unsettled));
}

#[test]
fn an_adapter_that_breaks_the_protocol_is_told_how() {
    for (step, message) in [
        ("echo oops >&2; exit 3", "the adapter exited with code 3\nits last output:\n  | oops"),
        ("echo hello", "the adapter's answer is not a JSON object (logs belong on stderr): hello"),
        ("echo {}", "the adapter's answer has neither `response` nor `lost`: {}"),
        (r#"echo '{"error": "no"}' "#, "the adapter reported an error: no"),
        (
            "yes | tr -d '\\n' ",
            "the adapter's answer has more than 99 bytes, the target's `max_response_bytes`",
        ),
    ] {
        let mut driver = adapter(step, "max_response_bytes = 99");
        assert_eq!(failure(go(&mut driver)), message);
        assert_eq!(driver.reset(), Ok(Reset::Clean));
    }
}

#[test]
fn an_adapter_that_cannot_start_is_an_error_of_the_run() {
    for (command, message) in [
        (
            "['sh', '-c', 'echo no module >&2; exit 1']",
            "the reset failed: the adapter exited with code 1\nits last output:\n  | no module",
        ),
        (
            "['no-such-adapter']",
            "cannot run `no-such-adapter`: No such file or directory (os error 2)",
        ),
    ] {
        let target = format!("[process]\ncommand = {command}");
        let error = connect(&contract(""), &target).unwrap().reset().unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}
