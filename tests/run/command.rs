//! `statewalk test` against the example services, over HTTP.

use std::path::Path;

use snapbox::cmd::{Command, OutputAssert};
use snapbox::str;

use super::bugs::{GOALS, shortest};
use super::*;

const ONE_ACCOUNT: &str = "--set Accounts=[\"alice\"]";

/// Runs `statewalk` with arguments split at spaces, and a bug switched on in every service.
fn statewalk(arguments: &str, bug: &str) -> Command {
    Command::new(env!("CARGO_BIN_EXE_statewalk"))
        .args(arguments.split_whitespace())
        .envs([("BANK_BUG", bug), ("TODO_BUG", bug), ("JOBS_BUG", bug)])
        .env("EXAMPLES", examples::examples())
}

fn test_service(name: &str, bug: &str, out: &Path, flags: &str) -> OutputAssert {
    let command =
        format!("test models/{name}.contract --target examples/targets/{name}.toml {flags}");
    statewalk(&command, bug).arg("-o").arg(out).assert()
}

fn json_of(assert: OutputAssert) -> Json {
    Json::parse(std::str::from_utf8(&assert.get_output().stdout).unwrap()).unwrap()
}

fn goal_flag(goal: statewalk::generate::Goal) -> String {
    format!("--cover {goal:?}").to_lowercase()
}

#[test]
fn a_failure_is_printed_saved_and_replayed() {
    let out = tempfile::tempdir().unwrap();
    let junit = out.path().join("junit.xml");
    let flags = format!("{ONE_ACCOUNT} --junit {}", junit.display());
    test_service("bank", "delete-does-nothing", out.path(), &flags).code(1).stdout_eq(str![[r#"
`[..]` and [..] more failed
  1. CreateAccount(accountId: "alice") -> {body: {balance: 0}, status: 201}
  2. DeleteAccount(accountId: "alice") -> {body: "", status: 204}
  3. GetBalance(accountId: "alice") -> {body: {balance: 0}, status: 200}
step 3, GetBalance(accountId: "alice"), does not fit the contract
in the state {accounts: {}}
  step 3: GetBalance(accountId: "alice") -> {body: {balance: 0}, status: 200}
    outcome `not_found` (models/bank.contract:12): at /status: expected 404, saw 200
shrunk from [..] calls
replay: statewalk test models/bank.contract --set 'Accounts=["alice"]' [..]/failures/failure-1.json --target examples/targets/bank.toml

Bank: [..] scenarios, [..] calls
...
failed: [..] scenarios, 1 cause
Wrote [..]/report.html

"#]]);
    let junit = std::fs::read_to_string(junit).unwrap();
    assert!(junit.contains("<failure message=\"step 3, GetBalance(accountId: &quot;alice&quot;)"));

    let saved = out.path().join("failures/failure-1.json");
    let (before, replay) = (std::fs::read(&saved).unwrap(), format!("{} --json", saved.display()));
    let result = json_of(test_service("bank", "delete-does-nothing", out.path(), &replay).code(1));
    assert_eq!(result.pointer("/failures/0/steps/2/operation"), Some(&"GetBalance".into()));
    assert_eq!(result.get("verdict"), Some(&"violated".into()));
    test_service("bank", "", out.path(), &replay).success();
    assert_eq!(std::fs::read(&saved).unwrap(), before);
}

#[test]
fn the_traces_of_shards_and_jobs_add_up_to_the_whole_graph() {
    let out = tempfile::tempdir().unwrap();
    for shard in ["1/2", "2/2"] {
        let flags = format!("{ONE_ACCOUNT} --max-length 12 --jobs 2 --shard {shard}");
        test_service("bank", "", out.path(), &flags).success();
    }
    let traces = out.path().join("traces").read_dir().unwrap().map(|it| it.unwrap().path());
    let coverage = format!("coverage models/bank.contract {ONE_ACCOUNT} --fail-under 100");
    statewalk(&coverage, "").args(traces).assert().success();
}

#[test]
fn what_cannot_be_run_is_exit_code_2() {
    let out = tempfile::tempdir().unwrap();
    test_service("bank", "no-such-bug", out.path(), "").code(2).stderr_eq(str![[r#"
error: [..] before it was ready
its last output:
  | Error: "BANK_BUG must be one of: [..]

"#]]);
    test_service("bank", "", out.path(), "--cover outcomes --filter Transfer").code(2).stderr_eq(
        str![[r#"
error: no scenario has "Transfer" in its name; the first is named [..]

"#]],
    );
    let empty = out.path().join("empty.json");
    std::fs::write(&empty, "[]").unwrap();
    test_service("bank", "", out.path(), empty.to_str().unwrap()).code(2);
    test_service("bank", "", out.path(), "--clients 2 --shard 1/2").code(2);
}

#[test]
fn a_run_that_time_cuts_short_is_an_error_in_junit() {
    let out = tempfile::tempdir().unwrap();
    let junit = out.path().join("junit.xml");
    let flags = format!("--repeat 60000 --timeout 1s --junit {}", junit.display());
    test_service("bank", "", out.path(), &flags).code(3);
    assert!(std::fs::read_to_string(junit).unwrap().contains("<error message=\"the limit on time"));
}

#[test]
fn a_test_starts_from_a_fixture_with_tokens() {
    let out = tempfile::tempdir().unwrap();
    let fixture = out.path().join("two.json");
    let capture = statewalk("fixture capture models/todo.contract --where todos.len()==2 -o", "");
    capture.arg(&fixture).assert().success();
    let flags = format!("--cover outcomes --from {}", fixture.display());
    let result =
        json_of(test_service("todo", "", out.path(), &format!("{flags} --json")).success());
    assert_eq!(result.pointer("/coverage/outcomes/covered"), Some(&9.into()));
    test_service("todo", "keeps-etag", out.path(), &flags).code(1);
}

#[test]
fn the_tutorial_shows_its_files_as_they_are() {
    let tutorial = std::fs::read_to_string("docs/tutorial.md").unwrap();
    for name in ["seats.contract", "seats.toml", "server.py"] {
        let file = std::fs::read_to_string(Path::new("examples/tutorial").join(name)).unwrap();
        assert!(tutorial.contains(&file), "{name}");
    }
}

#[test]
#[ignore = "needs Python"]
fn the_tutorial_finds_its_bug_and_its_fix_passes() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["seats.contract", "seats.toml", "server.py"] {
        std::fs::copy(Path::new("examples/tutorial").join(name), folder.path().join(name)).unwrap();
    }
    let test =
        || statewalk("test seats.contract --target seats.toml", "").current_dir(folder.path());
    let tutorial = std::fs::read_to_string("docs/tutorial.md").unwrap();
    let is_shown = |assert: OutputAssert| {
        let printed = String::from_utf8_lossy(&assert.get_output().stdout).into_owned();
        // The scenario's name, and where it failed, depend on how the suite is planned.
        let mut lines =
            printed.lines().filter(|line| line.contains("Free()") || line.contains("replay"));
        assert!(lines.all(|line| tutorial.contains(line)), "{printed}");
    };
    is_shown(test().assert().code(1));
    let server = folder.path().join("server.py");
    let fixed = std::fs::read_to_string(&server).unwrap().replace("        free += 1\n", "");
    std::fs::write(
        server,
        fixed.replace("remove(person)\n", "remove(person)\n        free += 1\n"),
    )
    .unwrap();
    test().assert().success();
}

#[test]
#[ignore = "slow"]
fn the_right_bank_passes_every_goal_twenty_times_running() {
    let out = tempfile::tempdir().unwrap();
    for seed in 0..20 {
        for flags in GOALS.map(goal_flag).into_iter().chain(["--clients 4 --duration 0.3".into()]) {
            test_service("bank", "", out.path(), &format!("{flags} --seed {seed}")).success();
        }
    }
}

#[test]
#[ignore = "slow"]
fn each_bug_of_the_bank_is_found_and_shrunk() {
    let out = tempfile::tempdir().unwrap();
    for bug in Bug::ALL {
        let flags = if shortest(bug).is_some() { "--json" } else { "--json --cover races" };
        let result = json_of(test_service("bank", bug.name(), out.path(), flags).code(1));
        for failure in result.get("failures").and_then(Json::as_array).unwrap() {
            let steps = failure.get("steps").and_then(Json::as_array).unwrap().len();
            assert!(shortest(bug).is_none_or(|least| steps <= least + 1), "{bug:?}: {failure}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn todo_and_jobs_pass_every_goal_and_their_bugs_are_found() {
    let out = tempfile::tempdir().unwrap();
    for name in ["todo", "jobs"] {
        for flags in GOALS.map(goal_flag).into_iter().chain(["--clients 3 --duration 1".into()]) {
            test_service(name, "", out.path(), &format!("{flags} --max-calls 3000")).success();
        }
    }
    for (name, bug, flags) in [
        ("todo", "reuses-ids", ""),
        ("todo", "keeps-etag", ""),
        ("jobs", "never-starts", "--poll-timeout 1"),
        ("jobs", "runs-again", "--repeat 20"),
    ] {
        test_service(name, bug, out.path(), flags).code(1);
    }
}
