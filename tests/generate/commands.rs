//! The `generate` and `coverage` commands, and the files that `explore` gets from them.

use std::fs;

use serde_json::{Value, json};
use snapbox::cmd::Command;
use snapbox::str;
use tempfile::TempDir;

const BANK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/models/bank.contract");

fn statewalk(folder: &TempDir, command: &str, model: &str, arguments: &str) -> Command {
    let program = Command::new(env!("CARGO_BIN_EXE_statewalk")).current_dir(folder.path());
    program.args([command, model]).args(arguments.split_whitespace())
}

fn printed(command: Command, code: i32) -> Value {
    serde_json::from_slice(&command.arg("--json").assert().code(code).get_output().stdout).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn a_generated_suite_measures_as_it_was_reported() {
    let folder = folder_with(&[]);
    let made = printed(
        statewalk(&folder, "generate", BANK, "--set Cap=50 --cover transitions --max-length 0"),
        0,
    );
    assert_eq!(
        (&made["calls"], &made["coverage"]["transitions"]),
        (&json!(924), &json!({ "covered": 756, "total": 756 }))
    );
    let suite = "out/bank/scenarios.json --set Cap=50 --fail-under 100";
    let measured = printed(statewalk(&folder, "coverage", BANK, suite), 0);
    for field in ["states", "transitions", "outcomes"] {
        assert_eq!(measured[field], made["coverage"][field]);
    }
    let scored = printed(statewalk(&folder, "coverage", BANK, suite).arg("--faults"), 1);
    assert_eq!(scored["faults"]["wrong_target"]["total"], 36_288);
}

#[test]
fn suites_are_the_same_at_any_thread_count() {
    let folder = folder_with(&[]);
    let suite = |threads: &str| {
        statewalk(&folder, "generate", BANK, "--set Cap=30 -o s.json --threads")
            .arg(threads)
            .assert()
            .success();
        fs::read(folder.path().join("s.json")).unwrap()
    };
    assert!(suite("1") == suite("8"));
}

#[test]
fn gaps_and_survivors_are_listed_with_the_way_to_them() {
    let scenario = r#"[{"operation": "CreateAccount", "request": {"accountId": "alice"}}]"#;
    let folder = folder_with(&[("s.json", scenario)]);
    statewalk(&folder, "coverage", BANK, "s.json --set Cap=10 --gaps 1 --faults --fail-under 50")
        .assert()
        .code(1)
        .stdout_eq(str![[r#"
Bank: 1 scenario, 1 call
  outcomes       1 of 11      9%
  states         2 of 9    22.2%
  transitions    1 of 132   0.7%

Transitions covered, by outcome:
  CreateAccount  exists 0/12, created 1/6
  GetBalance     not_found 0/6, ok 0/12
  Deposit        not_found 0/18, ok 0/6
  Withdraw       not_found 0/18, insufficient 0/30, ok 0/6
  DeleteAccount  not_found 0/6, deleted 0/12

10 outcomes missed; the nearest:
  CreateAccount exists
    by CreateAccount(accountId: "alice"), CreateAccount(accountId: "alice")

7 states missed; the nearest:
  {accounts: {bob: 0}}
    by CreateAccount(accountId: "bob")

131 transitions missed; the nearest:
  CreateAccount(accountId: "bob") created in {accounts: {}}
    by CreateAccount(accountId: "bob")

Planted faults caught:
  wrong target        0 of 1,056     0%
  lost write          0 of 30        0%
  wrong response      1 of 132     0.7%
  all                 1 of 1,218     0%

Some that survive:
  CreateAccount(accountId: "alice") created in {accounts: {}} changes nothing
    no later call shows it
  CreateAccount(accountId: "alice") created in {accounts: {}} leads to {accounts: {bob: 10}}, not {accounts: {alice: 0}}
    no later call shows it
  CreateAccount(accountId: "bob") created in {accounts: {}} answers wrongly
    the call is never made there on its own
  GetBalance(accountId: "alice") not_found in {accounts: {}} answers wrongly
    the call is never made there on its own
  GetBalance(accountId: "alice") not_found in {accounts: {}} leads to {accounts: {bob: 0}}, not {accounts: {}}
    the call is never made there on its own
  Deposit(accountId: "alice", amount: 10) ok in {accounts: {alice: 0}} changes nothing
    the call is never made there on its own

too low: 0.7% of transitions are covered, which is under 50%

too low: 0% of faults are caught, which is under 50%

Wrote out/bank/report.html

"#]]);
}

#[test]
fn a_rejected_trace_is_a_violation_and_a_bad_step_is_bad_input() {
    let read = r#"{"operation": "GetBalance", "request": {"accountId": "alice"}"#;
    let folder = folder_with(&[
        ("good.jsonl", &format!(r#"{read}, "response": {{"status": 404}}}}"#)),
        ("wrong.jsonl", &format!(r#"{read}, "response": {{"status": 200}}}}"#)),
        ("bad.json", r#"[{"operation": "Deposit", "request": {"accountId": 7, "amount": 1}}]"#),
    ]);
    let measured = printed(statewalk(&folder, "coverage", BANK, "good.jsonl wrong.jsonl"), 1);
    assert_eq!(
        (&measured["transitions"]["covered"], &measured["problems"][0]["verdict"]),
        (&json!(1), &json!("violated"))
    );
    statewalk(&folder, "coverage", BANK, "bad.json").assert().code(2).stderr_eq(str![[r#"
error: bad.json: scenario 1, step 1: the request of `Deposit` is wrong: at /accountId: expected string, found 7

"#]]);
}

#[test]
fn a_broken_or_unfinished_search_is_no_pass() {
    let counter = "contract Counter\nstate n: int = 0\noperation Add() { n += 1 }\n";
    let folder = folder_with(&[
        ("endless.contract", counter),
        ("broken.contract", &format!("{counter}invariant Small {{ n < 3 }}")),
    ]);
    statewalk(&folder, "generate", "broken.contract", "-o s.json").assert().code(1);
    assert!(!folder.path().join("s.json").exists());
    statewalk(&folder, "generate", "endless.contract", "-o s.json --max-states 100")
        .assert()
        .code(3);
    statewalk(&folder, "coverage", "endless.contract", "s.json --max-states 100 --fail-under 1")
        .assert()
        .code(3);
    let random = printed(
        statewalk(&folder, "generate", "endless.contract", "--cover random --max-calls 70"),
        0,
    );
    assert_eq!(random["calls"], 70);
}

#[test]
fn explore_keeps_its_suite_and_coverage_under_the_cap() {
    let folder = folder_with(&[]);
    let output =
        statewalk(&folder, "explore", BANK, "-o x --max-file-size 40KB").assert().success();
    let text = String::from_utf8_lossy(&output.get_output().stdout).into_owned();
    assert!(text.contains("statewalk generate") && text.contains("statewalk coverage"), "{text}");
    for name in ["scenarios.json", "coverage.json"] {
        let written = fs::read(folder.path().join("x").join(name)).unwrap();
        assert!((10_000..=40_000).contains(&written.len()), "{name}: {}", written.len());
        serde_json::from_slice::<Value>(&written).unwrap();
    }
}

#[test]
fn an_array_of_arrays_is_one_trace_of_groups_where_only_that_fits() {
    let step = |operation, status| {
        let response = json!({ "status": status, "body": { "balance": 0 } });
        json!({ "operation": operation, "request": { "accountId": "bob" }, "response": response })
    };
    let (create, get) = (step("CreateAccount", 201), step("GetBalance", 200));
    let (groups, traces) = (json!([[get, create], [get]]), json!([[create, get], [create]]));
    let folder =
        folder_with(&[("groups.json", &groups.to_string()), ("traces.json", &traces.to_string())]);
    for (file, scenarios) in [("groups.json", 1), ("traces.json", 2)] {
        assert_eq!(printed(statewalk(&folder, "coverage", BANK, file), 0)["scenarios"], scenarios);
    }
    statewalk(&folder, "verify", BANK, "traces.json").assert().code(1).stderr_eq(str![[r#"
traces.json: this was read as one trace of concurrent groups. If it is several traces, which would fit, write each as {"steps": [...]}.

"#]]);
}

#[test]
fn explore_says_when_there_is_nothing_to_call() {
    let clock = "contract Clock\nstate on: bool = false\naction Tick() { on = !on }";
    let folder = folder_with(&[("clock.contract", clock)]);
    statewalk(&folder, "explore", "clock.contract", "").assert().success().stdout_eq(str![[r#"
...
The contract has no operations, so there is nothing to call.

Wrote out/clock/graph.dot
...
"#]]);
}

#[test]
fn coverage_is_inconclusive_if_the_initial_states_are_too_many_to_list() {
    let contract = "contract C\nstate n: int = 0\noperation Go() {}\n\
        init { choose x in 0..1_000_000; require x < 0 }";
    let folder = folder_with(&[("c.contract", contract), ("s.json", r#"[{"operation": "Go"}]"#)]);
    statewalk(&folder, "coverage", "c.contract", "s.json").assert().code(3);
    statewalk(&folder, "generate", "c.contract", "").assert().code(3);
    statewalk(&folder, "explore", "c.contract", "").assert().code(3);
}
