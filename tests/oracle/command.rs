//! `statewalk verify`.

use snapbox::cmd::{Command, OutputAssert};
use snapbox::{IntoData, str};

/// Runs `verify` on a bundled model, with a trace of these lines.
fn verify(model: &str, lines: &str, flags: &[&str]) -> OutputAssert {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trace.jsonl"), lines).unwrap();
    std::fs::copy(format!("models/{model}.contract"), folder.path().join("m.contract")).unwrap();
    let command = Command::new(env!("CARGO_BIN_EXE_statewalk")).current_dir(folder.path());
    command.args(["verify", "m.contract", "trace.jsonl", "--no-report"]).args(flags).assert()
}

const WRITE: &str = r#"{"operation": "Write", "request": {"value": 1}, "response": {}}"#;

fn read(value: i32, start: i32, end: i32) -> String {
    let times = format!(r#""start": {start}, "end": {end}"#);
    format!("{{\"operation\": \"Read\", \"response\": {{\"value\": {value}}}, {times}}}\n")
}

#[test]
fn json_gives_each_trace_of_a_file_its_verdict_and_the_parts_of_a_rejection() {
    let lines = format!(
        "{WRITE}\n{}{{\"reset\": true, \"name\": \"again\"}}\n{}",
        read(1, 0, 1),
        read(1, 0, 1)
    );
    let expected = r#"{"verdict": "violated", "traces": [
        {"file": "trace.jsonl", "verdict": "holds", "steps": 2, "order": [2]},
        {"file": "trace.jsonl", "name": "again", "verdict": "violated", "steps": 1,
         "cause": "mismatch", "step": 1, "line": 4, "operation": "Read", "message": "step 1 (line 4)",
         "attempts": [{"step": 1, "call": "Read() -> {value: 1}", "state": {"current": null}, "reasons": [
            {"outcome": "ok", "source": "m.contract:9", "path": "/value", "expected": "null", "seen": 1,
             "message": "outcome `ok` (m.contract:9): at /value: expected null, saw 1"}]}]}]}"#;
    let output = verify("register", &lines, &["--json"]).code(1).get_output().stdout.clone();
    let mut json: serde_json::Value = serde_json::from_slice(&output).unwrap();
    let message = &mut json["traces"][1]["message"];
    *message = message.as_str().unwrap().split(',').next().into();
    assert_eq!(json, serde_json::from_str::<serde_json::Value>(expected).unwrap());
}

#[test]
fn a_step_that_is_no_call_of_the_contract_is_bad_input() {
    let errors = [
        r#"{"operation": "Raed", "response": {}}"#.into(),
        r#"{"operation": "Write", "request": {"value": "1"}, "response": {}}"#.into(),
        r#"{"operation": "Read", "respons": {}}"#.into(),
        r#"{"operation": "Read", "response": {}, "state": {"curent": 1}}"#.into(),
        read(1, 0, 1) + r#"{"operation": "Read", "response": {}, "start": 0}"#,
        read(1, 0, 5) + WRITE + "\n" + &read(1, 3, 6),
    ]
    .map(|lines: String| {
        let run = verify("register", &format!("{WRITE}\n{lines}"), &[]).code(2);
        String::from_utf8_lossy(&run.get_output().stderr).into_owned()
    });
    snapbox::assert_data_eq!(errors.concat(), str![[r#"
error: trace.jsonl:2: step 2, Raed(), cannot be judged: Register has no such operation, only Read, Write, Cas
error: trace.jsonl:2: step 2, Write(value: "1"), cannot be judged: bad request: at /value: expected int, found "1"
error: trace.jsonl:2: step 2, Read(), cannot be judged: it has neither a `response` nor `"lost": true`
error: trace.jsonl:2: step 2, Read(), cannot be judged: its `state` has "curent", which is not a variable of the contract
error: trace.jsonl:3: step 3, Read(), cannot be judged: it has a `response` and a `start`, but no `end`
error: trace.jsonl:4: step 4, Read(), cannot be judged: it overlaps an earlier call, but between them is an entry with no `start`

"#]].raw());
}

#[test]
fn a_history_that_is_too_hard_ends_in_exit_code_3() {
    let append = |n| {
        format!(
            r#"{{"operation": "Append", "request": {{"key": "k", "value": "{n},"}}, "response": {{}}}}"#
        )
    };
    let group = (0..14).map(append).collect::<Vec<_>>().join(", ");
    let lines = format!(
        "[{group}]\n{}",
        r#"{"operation": "Get", "request": {"key": "k"}, "response": {}}"#
    );
    verify("kv", &lines, &["--timeout", "100ms"]).code(3).stdout_eq(str![[r#"
inconclusive  trace.jsonl (15 steps)
  step 15 (line 2), Get(key: "k"), was still unexplained when the limit on time ended the search

"#]]);
}

#[test]
fn a_long_trace_with_times_streams_only_if_no_later_line_starts_earlier() {
    let reads: String = (1..9000).map(|n| read(1, 2 * n, 2 * n + 1)).collect();
    let write = |start| WRITE.replace("{}", &format!(r#"{{}}, "start": {start}, "end": {start}"#));
    let steps_in_order = |lines: String| {
        let output = verify("register", &lines, &["--json"]).code(0).get_output().stdout.clone();
        let json: serde_json::Value = serde_json::from_slice(&output).unwrap();
        json["traces"][0]["order"].as_array().unwrap().len()
    };
    assert!(steps_in_order(format!("{}\n{reads}", write(0))) < 1000);
    assert_eq!(steps_in_order(format!("{reads}{}", write(0))), 9000);
    verify("register", &format!("{reads}{}", write(4)), &[]).code(1);
}
