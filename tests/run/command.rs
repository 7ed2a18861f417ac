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

/// Tests `Go` against an adapter that is a shell script, in a new folder.
#[cfg(unix)]
fn test_script(folder: &Path, script: &str, flags: &str) -> Command {
    let contract = "contract C\noperation Go() { respond ok \"right\" }";
    std::fs::write(folder.join("c.contract"), contract).unwrap();
    std::fs::write(folder.join("adapter.sh"), script).unwrap();
    std::fs::write(folder.join("t.toml"), "[process]\ncommand = ['sh', 'adapter.sh']").unwrap();
    statewalk(&format!("test c.contract --target t.toml {flags}"), "").current_dir(folder)
}

#[test]
#[cfg(unix)]
fn no_file_or_output_has_a_secret_that_was_echoed_or_a_character_that_xml_forbids() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        "while read _; do echo \"{\\\"response\\\": \\\"$DB $CI_TOKEN \u{ffff}\\\"}\"; done";
    let test = test_script(folder.path(), script, "--junit junit.xml");
    let test = test.env("DB", "pg://me:s3cr3t@db/x").env("CI_TOKEN", "tok-s3cr3t");
    let printed = test.assert().code(1).get_output().stdout.clone();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let files = ["junit.xml", "out/c/traces/job-1.jsonl", "out/c/failures/failure-1.json"];
    for text in files.map(read).into_iter().chain(String::from_utf8(printed)) {
        assert!(text.contains("pg://${DB}@db/x ${CI_TOKEN}") && !text.contains("s3cr3t"), "{text}");
    }
    assert!(!read("out/c/report.html").contains("s3cr3t"));
    assert!(!read("junit.xml").contains('\u{ffff}'));
}

#[test]
#[cfg(unix)]
fn the_limit_on_time_ends_a_wait_for_the_system() {
    let folder = tempfile::tempdir().unwrap();
    let test = test_script(folder.path(), "exec sleep 1000", "--timeout 0.3 --json");
    assert_eq!(json_of(test.assert().code(3)).get("verdict"), Some(&"inconclusive".into()));
    let silent = "[process]\ncommand = ['cat']\nstart = ['sleep', '1000']\nready = ['false']";
    let test = test_script(folder.path(), "", "--timeout 0.3 --json");
    std::fs::write(folder.path().join("t.toml"), silent).unwrap();
    assert_eq!(json_of(test.assert().code(3)).get("verdict"), Some(&"inconclusive".into()));
}

#[test]
fn the_steps_of_a_race_in_the_json_replay_as_a_race() {
    let out = tempfile::tempdir().unwrap();
    let (race, create) = (
        out.path().join("race.json"),
        r#"{"operation": "CreateAccount", "request": {"accountId": "alice"}}"#,
    );
    let mut steps = format!(r#"{{"steps": [[{create}, {create}]]}}"#);
    for _ in 0..2 {
        std::fs::write(&race, steps).unwrap();
        let flags = format!("{} --json --repeat 1000 --shrink-time 0", race.display());
        let result = json_of(test_service("bank", "duplicate-create", out.path(), &flags).code(1));
        steps = result.pointer("/failures/0/steps").unwrap().to_string();
    }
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
fn the_manual_shows_what_test_and_call_print() {
    let out = tempfile::tempdir().unwrap();
    let first = |page: &str, start: &str| {
        let line = page.lines().find(|line| line.starts_with(start)).unwrap();
        statewalk("", "delete-does-nothing").args(&shell_words::split(line).unwrap()[1..])
    };
    let printed = |assert: OutputAssert| String::from_utf8(assert.get_output().stdout.clone());
    let page = std::fs::read_to_string("docs/testing.md").unwrap();
    let test = first(&page, "statewalk test").args(["--max-failures=1", "-o"]).arg(out.path());
    let failure = printed(test.assert().code(1)).unwrap().replace("bob", "alice");
    let failure: Vec<_> = failure.lines().skip(1).take(7).collect();
    assert!(page.contains(&failure.join("\n")), "{failure:#?}");

    let page = std::fs::read_to_string("docs/targets.md").unwrap();
    let call = printed(first(&page, "statewalk call").assert().success()).unwrap();
    let (_, after_port) = call.split_once("/accounts").unwrap();
    assert!(after_port.lines().all(|it| it.contains("date") || page.contains(it)), "{call}");
}

#[test]
fn the_readme_shows_a_bug_as_it_is_found() {
    let (out, readme) =
        (tempfile::tempdir().unwrap(), std::fs::read_to_string("README.md").unwrap());
    let command = readme.lines().find_map(|line| line.strip_prefix("BANK_BUG=")).unwrap();
    let (bug, arguments) = command.split_once(" cargo run -- ").unwrap();
    let run = statewalk(arguments, bug).arg("-o").arg(out.path()).assert().code(1);
    let printed = String::from_utf8_lossy(&run.get_output().stdout);
    let failure: Vec<_> = printed.lines().skip(1).take(9).collect();
    assert!(failure.len() == 9 && readme.contains(&failure.join("\n")), "{printed}");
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
    let tutorial = std::fs::read_to_string("docs/tutorial.md").unwrap();
    let commands = tutorial.lines().filter_map(|line| line.strip_prefix("statewalk "));
    let mut commands = commands.filter(|line| line.contains("seats.contract"));
    let run = |command: &str| {
        let words = shell_words::split(command).unwrap();
        statewalk("", "").args(words).current_dir(folder.path()).assert()
    };
    let assert_shown = |assert: OutputAssert, is_fixed: fn(&&str) -> bool| {
        let printed = String::from_utf8_lossy(&assert.get_output().stdout).into_owned();
        let lines: Vec<_> = printed.lines().filter(is_fixed).collect();
        assert!(!lines.is_empty() && lines.iter().all(|it| tutorial.contains(it)), "{printed}");
    };
    let [check, call, test] = [(); 3].map(|()| commands.next().unwrap());
    assert_shown(run(check).success(), |_| true);
    run(call).success();
    // The scenario's name, and where it failed, depend on how the suite is planned.
    assert_shown(run(test).code(1), |line| line.contains("Free()") || line.contains("replay"));
    let server = folder.path().join("server.py");
    let fixed = std::fs::read_to_string(&server).unwrap().replace("        free += 1\n", "");
    std::fs::write(
        server,
        fixed.replace("remove(person)\n", "remove(person)\n        free += 1\n"),
    )
    .unwrap();
    let replay = tutorial.lines().find_map(|line| line.strip_prefix("replay: statewalk "));
    run(replay.unwrap()).success();
    assert_shown(run(test).success(), |line| line.contains(" of "));
}

#[test]
#[ignore = "slow"]
fn the_right_bank_passes_every_goal_twenty_times_running() {
    let out = tempfile::tempdir().unwrap();
    for seed in 0..20 {
        for flags in GOALS.map(goal_flag).into_iter().chain(["--clients 4 --duration 0.3".into()]) {
            // All pairs of the whole bank would take three times as long as the other goals together.
            let size = if flags.ends_with("pairs") && seed > 0 { ONE_ACCOUNT } else { "" };
            test_service("bank", "", out.path(), &format!("{flags} {size} --seed {seed}"))
                .success();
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
