//! The fake service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use statewalk::{Json, json};

use crate::{eventually, signal, statewalk};

struct Served {
    child: Child,
    address: String,
}

fn serve_command(name: &str, flags: &str) -> Command {
    statewalk(&format!(
        "serve models/{name}.contract --target examples/targets/{name}.toml {flags}"
    ))
}

impl Served {
    fn new(name: &str, flags: &str) -> Served {
        Served::start(&mut serve_command(name, flags))
    }

    fn start(command: &mut Command) -> Served {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let port = line.trim().split_once("http://127.0.0.1:").expect("it listens on loopback").1;
        Served { child, address: format!("127.0.0.1:{port}") }
    }

    /// The response's head in lower case, and its body.
    fn exchange(&self, line: &str, headers: &str, body: &str) -> (String, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        write!(stream, "{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}")
            .unwrap();
        let response = std::io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.to_lowercase(), body.to_owned())
    }

    /// The response's status and body.
    fn send(&self, line: &str, body: &str) -> String {
        let (head, body) = self.exchange(line, "", body);
        format!("{} {body}", &head[9..12]).trim_end().to_owned()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_keeps_state_and_refuses_bad_requests_clearly() {
    let bank = Served::new("bank", "");
    let deposit = "POST /accounts/a%20b/deposit";
    for (line, body, expected) in [
        ("GET /health", "", r#"200 {"ready":true}"#),
        ("PUT /accounts/a%20b", "", r#"201 {"balance":0}"#),
        (deposit, r#"{"amount": 1000.10}"#, r#"200 {"balance":1000.1}"#),
        (deposit, "{}", r#"400 {"error":"the body's `/amount` is missing"}"#),
        (deposit, r#"{"amount": "1"}"#, r#"400 {"error":"bad request: at /amount: [..]"}"#),
        (deposit, r#"{"amount": -2000}"#, r#"500 {"error":"[..]NoOverdraft[..]"}"#),
        ("POST /test/reset", "", r#"404 {"error":"no operation is at /test/reset"}"#),
        ("POST /accounts/a", "", r#"405 {"error":"/accounts/a takes PUT, GET, DELETE, not POST"}"#),
        ("GET /accounts/a%20b", "", r#"200 {"balance":1000.1}"#),
    ] {
        snapbox::assert_data_eq!(bank.send(line, body), expected);
    }
}

#[test]
fn a_huge_or_stalled_upload_holds_up_no_one() {
    let bank = Served::new("bank", "");
    let upload = |length: u64| {
        let mut stream = TcpStream::connect(&bank.address).unwrap();
        write!(stream, "PUT /accounts/a HTTP/1.1\r\nContent-Length: {length}\r\n\r\n").unwrap();
        stream
    };
    let _stalled = upload(5000);
    let mut start = [0; 12];
    upload(1 << 60).read_exact(&mut start).unwrap();
    assert_eq!(&start, b"HTTP/1.1 413");
    assert_eq!(bank.send("GET /accounts/a", ""), "404");
}

#[test]
fn long_responses_leave_a_connection_fit_to_use_again() {
    let todo = Served::new("todo", "");
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    for size in [2000, 300_000, 1] {
        let title = "é".repeat(size);
        let request = agent.post(format!("http://{}/todos", todo.address));
        let response = request.send(json!({ "title": title }).to_string()).unwrap();
        let body = Json::parse(&response.into_body().read_to_string().unwrap()).unwrap();
        assert_eq!(body.get("title"), Some(&title.into()));
    }
}

#[test]
fn only_the_given_origins_may_call() {
    let todo = Served::new("todo", "--allow-origin http://app.test/");
    let title = r#"{"title": "tea"}"#;
    let (head, _) = todo.exchange("POST /todos", "Origin: http://other.test\r\n", title);
    assert!(head.contains(" 403 ") && !head.contains("access-control"), "{head}");
    assert_eq!(todo.send("GET /todos", ""), "200 []");

    let asks = "Origin: http://app.test\r\nAccess-Control-Request-Method: PATCH\r\n";
    let (head, _) = todo.exchange("OPTIONS /todos/1", asks, "");
    assert!(head.contains(" 204 ") && head.contains("allow-methods: patch"), "{head}");
    let (head, _) = todo.exchange("POST /todos", "Origin: http://app.test\r\n", title);
    assert!(
        head.contains("allow-origin: http://app.test") && head.contains("expose-headers: etag")
    );
}

#[test]
fn its_trace_verifies_and_its_final_state_seeds_the_next_one() {
    let folder = tempfile::tempdir().unwrap();
    let [trace, saved] = ["new/trace.jsonl", "saved.json"].map(|name| folder.path().join(name));
    let mut command = serve_command("todo", "");
    let mut todo = Served::start(command.arg("--trace").arg(&trace).arg("--save").arg(&saved));
    let id = "00000000-0000-0000-0000-000000000002";
    todo.send("POST /todos", r#"{"title": "milk"}"#);
    let created = todo.send("POST /todos", r#"{"title": "tea"}"#);
    assert_eq!(created, format!(r#"201 {{"done":false,"id":"{id}","title":"tea"}}"#));
    assert_eq!(todo.send("DELETE /todos/00000000-0000-0000-0000-000000000001", ""), "204");
    assert_eq!(todo.send("GET /todos/00000000-0000-0000-0000-000000000001", ""), "404");
    assert_eq!(signal(&mut todo.child, "TERM"), Some(0));

    assert_eq!(std::fs::read_to_string(&trace).unwrap().lines().count(), 4);
    assert!(
        statewalk("verify models/todo.contract").arg(&trace).output().unwrap().status.success()
    );
    let by_variable = Served::start(serve_command("todo", "").env("STATEWALK_FIXTURE", &saved));
    let by_flag = Served::start(serve_command("todo", "--from").arg(&saved));
    // A saved state numbers its tokens from 1 again.
    let id = "00000000-0000-0000-0000-000000000001";
    for next in [by_variable, by_flag] {
        let seen = next.send(&format!("GET /todos/{id}"), "");
        assert_eq!(seen, format!(r#"200 {{"done":false,"id":"{id}","title":"tea"}}"#));
    }
    let wrong = serve_command("bank", "").env("STATEWALK_FIXTURE", &saved).output().unwrap();
    assert_eq!((wrong.status.code(), wrong.stdout.len()), (Some(2), 0));
}

#[test]
fn background_actions_run_and_the_seed_picks_their_branches() {
    let endings = |flags: &str| {
        let jobs = Served::new("jobs", flags);
        let ends = (0..12).map(|job| {
            assert_eq!(jobs.send(&format!("PUT /jobs/{job}"), ""), "202");
            let mut seen = Json::Null;
            eventually(|| {
                seen = Json::parse(&jobs.send(&format!("GET /jobs/{job}"), "")[4..]).unwrap();
                [json!({ "status": "done" }), json!({ "status": "failed" })].contains(&seen)
            });
            seen
        });
        ends.collect::<Vec<_>>()
    };
    assert_eq!(endings("--seed 1"), endings("--seed 1 --action-time 0s"));
    assert_ne!(endings("--seed 1 --action-time 0s"), endings("--seed 2 --action-time 0s"));
}

#[test]
fn each_namespace_has_its_own_state() {
    let lease = Served::new("lease", "--action-time 1h");
    let client = r#"{"client": "a"}"#;
    assert_eq!(lease.send("POST /one/lock", client), r#"200 {"lease":1}"#);
    assert_eq!(lease.send("POST /two/lock", client), r#"200 {"lease":1}"#);
    assert!(lease.send("POST /one/lock", client).starts_with("409"));
}
