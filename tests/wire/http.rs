//! The HTTP driver, against servers that are odd, sloppy or broken.

use std::assert_matches;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use statewalk::run::{Answer, Driver, Loss, Reset};
use statewalk::trace::Dropped;
use statewalk::{Json, json};

use crate::mock::{Mock, send_status};
use crate::{call, connect, contract, failure, response};

fn driver_with(mock: &Mock, settings: &str, binding: &str) -> Box<dyn Driver> {
    let reset = if settings.contains("reset") { "" } else { "reset = 'none'" };
    let url = &mock.url;
    let target =
        format!("[http]\nbase_url = '{url}'\n{reset}\n{settings}\noperations.Go = {binding}");
    connect(&contract("operation Go() {}"), &target).unwrap()
}

fn driver(mock: &Mock, settings: &str) -> Box<dyn Driver> {
    driver_with(mock, settings, "'POST /go'")
}

fn go(driver: &mut Box<dyn Driver>) -> Answer {
    call(driver, "Go", json!({}))
}

fn answer_to(bytes: impl Into<Vec<u8>>) -> Answer {
    go(&mut driver(&Mock::sending(bytes), "max_response_bytes = 1000"))
}

#[test]
fn bodies_are_read_however_they_are_framed_and_typed() {
    let json = "Content-Type: application/json";
    for (rest, body) in [
        (format!("{json}\r\nContent-Length: 9\r\n\r\n{{\"a\":7.0}}"), json!({ "a": 7 })),
        (
            format!("{json}\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n"),
            json!([1]),
        ),
        (format!("{json}; charset=utf-8\r\n\r\n\u{feff}\"é\""), json!("é")),
        (format!("{json}\r\nContent-Length: 0\r\n\r\n"), Json::Null),
        ("Content-Type: Application/Problem+JSON\r\n\r\n{}".into(), json!({})),
        ("Content-Type: text/plain\r\n\r\n{}".into(), json!("{}")),
        ("\r\n".into(), json!("")),
    ] {
        let seen = response(answer_to(format!("HTTP/1.1 200 OK\r\n{rest}")));
        assert_eq!(seen.get("body"), Some(&body), "{rest}");
    }
}

#[test]
fn headers_are_lower_cased_and_repeats_are_joined() {
    let seen = answer_to("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204\r\nVary: a\r\nVARY: b\r\n\r\n");
    assert_eq!(response(seen), json!({ "status": 204, "headers": { "vary": "a, b" }, "body": "" }));
}

#[test]
fn redirects_and_errors_are_responses() {
    for status in [302, 404, 500] {
        let seen = answer_to(format!("HTTP/1.1 {status} X\r\nLocation: /next\r\n\r\nwhy"));
        let expected =
            json!({ "status": status, "headers": { "location": "/next" }, "body": "why" });
        assert_eq!(response(seen), expected);
    }
}

#[test]
fn broken_responses_are_explained() {
    let cut =
        failure(answer_to("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n{\"a\": "));
    assert!(
        cut.starts_with("the response (status 200) says that it is JSON, but it is not"),
        "{cut}"
    );
    let huge = failure(answer_to(format!("HTTP/1.1 200 OK\r\n\r\n{}", "x".repeat(1001))));
    assert!(huge.starts_with("the response's body has more than 1000 bytes"), "{huge}");
    assert!(failure(answer_to("+OK\r\n")).starts_with("the response is not valid HTTP"));
    for (bytes, how) in [
        ("", "the connection closed with no response"),
        (
            "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab",
            "the connection closed in the middle of the response",
        ),
    ] {
        assert_eq!(answer_to(bytes), Answer::Lost(Loss::Disconnected(how.into())));
    }
}

#[test]
fn a_body_that_trickles_for_ever_times_out() {
    let mock = Mock::new(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        while stream.write_all(b"x").is_ok() {
            std::thread::sleep(Duration::from_millis(5));
        }
        false
    });
    let answer = go(&mut driver(&mock, "timeout = '100ms'"));
    assert_eq!(answer, Answer::Lost(Loss::Timeout(Duration::from_millis(100))));
}

#[test]
fn an_http_1_0_server_gets_a_connection_for_each_call() {
    let mock = Mock::sending("HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi");
    let mut driver = driver(&mock, "");
    for _ in 0..50 {
        assert_eq!(response(go(&mut driver)).get("body"), Some(&json!("hi")));
    }
}

#[test]
fn a_call_on_a_stale_connection_is_not_sent_again_and_is_the_last_such() {
    // It answers once, says nothing of closing, and hangs up on the next request.
    let mock = Mock::new(|_, stream| {
        thread_local!(static HAS_ANSWERED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        !HAS_ANSWERED.replace(true) && send_status(stream, 200)
    });
    let mut driver = driver(&mock, "");
    let answers: Vec<_> = (0..10).map(|_| go(&mut driver)).collect();
    let lost: Vec<_> = answers.iter().filter(|answer| matches!(answer, Answer::Lost(_))).collect();
    assert_eq!(lost, [&Answer::Lost(Loss::Stale)]);
    assert_eq!(mock.requests().len(), 10);
}

#[test]
fn a_dropped_request_never_arrives_and_a_dropped_response_has_been_sent() {
    let mock = Mock::new(|_, stream| send_status(stream, 200));
    let mut driver = driver(&mock, "");
    for (half, arrived) in [(Dropped::Request, 0), (Dropped::Response, 1)] {
        let answer = driver.clients(1).unwrap()[0].call("Go", &json!({}), Some(half));
        assert_eq!((answer, mock.requests().len()), (Ok(Answer::Lost(Loss::Dropped)), arrived));
    }
    assert_eq!(driver.reset(), Ok(Reset::Clean));
}

#[test]
fn a_listed_status_is_lost_and_leaves_the_next_reset_in_doubt() {
    let mock = Mock::sending("HTTP/1.0 503 X\r\nContent-Type: application/json\r\n\r\nbusy");
    let mut driver = driver(&mock, "lost = [503]");
    let seen = json!({ "status": 503, "headers": {}, "body": "busy" });
    assert_eq!(go(&mut driver), Answer::Lost(Loss::Status(seen)));
    assert_eq!(driver.reset(), Ok(Reset::Unsettled));
}

#[test]
fn a_reset_waits_for_a_call_that_timed_out() {
    let may_land = Arc::new(AtomicBool::new(false));
    let (gate, has_landed) = (Arc::clone(&may_land), AtomicBool::new(false));
    let mock = Mock::new(move |request, stream| {
        if request.starts_with("POST /go") {
            crate::eventually(|| gate.load(Ordering::SeqCst));
            has_landed.store(true, Ordering::SeqCst);
        }
        send_status(stream, if has_landed.load(Ordering::SeqCst) { 200 } else { 500 })
    });
    let mut driver = driver(&mock, "timeout = '1s'\nreset = 'POST /reset'");
    assert_matches!(go(&mut driver), Answer::Lost(Loss::Timeout(_)));
    may_land.store(true, Ordering::SeqCst);
    assert_eq!(driver.reset(), Ok(Reset::Clean));
}

#[test]
fn requests_have_the_length_and_body_that_the_target_gives() {
    for (binding, ending) in [
        ("'PUT /x'", "content-length: 0\r\n"),
        ("{ request = 'DELETE /x', json = { a = 1 } }", "\r\n\r\n{\"a\":1}"),
        ("{ request = 'GET /x', text = 'é' }", "\r\n\r\né"),
        ("{ request = 'PURGE /x', headers = { X-Name = 'é' } }", "x-name: é\r\n"),
    ] {
        let mock = Mock::new(|_, stream| send_status(stream, 200));
        response(go(&mut driver_with(&mock, "", binding)));
        let sent = &mock.requests()[0];
        assert!(sent.contains(ending) && !sent.contains("chunked"), "{sent}");
    }
}

#[test]
fn a_large_request_arrives_whole() {
    let mock = Mock::new(|_, stream| send_status(stream, 200));
    let text = "0123456789".repeat(50_000);
    response(go(&mut driver_with(
        &mock,
        "",
        &format!("{{ request = 'PUT /x', text = '{text}' }}"),
    )));
    assert!(mock.requests()[0].ends_with(&format!("\r\n\r\n{text}")));
}

#[test]
fn a_status_in_the_body_is_lifted_and_an_http_error_is_never_hidden() {
    let settings =
        "response = { status = '/body/code', body = '/body/data' }\nstatuses = { GONE = 404 }";
    for (status, body, expected) in [
        (200, r#"{"code": 201, "data": [1]}"#, json!({ "status": 201, "body": [1] })),
        (200, r#"{"code": "GONE"}"#, json!({ "status": 404 })),
        (502, r#"{"code": 200}"#, json!({ "status": 502 })),
        (500, "[]", json!({ "status": 500 })),
    ] {
        let mock =
            Mock::sending(format!("HTTP/1.0 {status} X\r\nContent-Type: text/json\r\n\r\n{body}"));
        let Json::Object(mut seen) = response(go(&mut driver(&mock, settings))) else { panic!() };
        seen.remove("headers");
        assert_eq!(Json::from(seen), expected);
    }
}

#[test]
fn each_scenario_and_job_has_its_own_namespace() {
    let mock = Mock::new(|_, stream| send_status(stream, 200));
    let mut first = driver_with(&mock, "", "'GET /{run}/x'");
    let mut second = first.another().unwrap().unwrap();
    for _ in 0..2 {
        for driver in [&mut first, &mut second] {
            driver.reset().unwrap();
            go(driver);
            go(driver);
        }
    }
    let requests = mock.requests();
    assert!(requests.chunks(2).all(|pair| pair[0] == pair[1]));
    assert_eq!(requests.iter().collect::<std::collections::HashSet<_>>().len(), 4);
}

#[test]
fn a_reset_of_everything_rules_out_parallel_jobs() {
    let mock = Mock::new(|_, stream| send_status(stream, 200));
    for (reset, has_another) in [("reset = 'POST /reset'", false), ("reset = 'PUT /{run}'", true)] {
        let driver = driver_with(&mock, reset, "'GET /{run}/x'");
        assert_eq!(driver.another().unwrap().is_some(), has_another);
    }
}

#[test]
fn a_reset_needs_success_except_from_a_delete() {
    let mock = Mock::sending("HTTP/1.0 404 X\r\n\r\nno such thing");
    let requests = "reset = { requests = ['DELETE /a', 'DELETE /b'] }";
    assert_eq!(driver(&mock, requests).reset(), Ok(Reset::Clean));
    assert_eq!(mock.requests().len(), 2);
    let error = driver(&mock, "reset = 'POST /reset'").reset().unwrap_err();
    assert_eq!(error.to_string(), "the reset failed: `POST /reset`: status 404 no such thing");
}

#[test]
fn an_operation_can_be_a_command_or_a_wait() {
    let mock = Mock::sending("");
    let contract = contract("operation Say(text in [\"\"]) {}\noperation Nap(time in [1]) {}");
    let target = format!(
        "[http]\nbase_url = '{}'\nreset = 'none'\n[http.operations]\n\
         Say = ['echo', '{{text}}']\nNap = {{ wait = '{{time}}ms', status = 204 }}",
        mock.url
    );
    let mut driver = connect(&contract, &target).unwrap();
    let said = response(call(&mut driver, "Say", json!({ "text": "$(id); {time}" })));
    assert_eq!(said, json!({ "status": 200, "headers": {}, "body": "$(id); {time}" }));
    let start = std::time::Instant::now();
    assert_eq!(
        response(call(&mut driver, "Nap", json!({ "time": 30 }))).get("status"),
        Some(&json!(204))
    );
    assert!(start.elapsed() >= Duration::from_millis(30));
}
