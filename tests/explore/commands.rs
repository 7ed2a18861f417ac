//! `explore`, `check` and `graph`, through the binary.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use snapbox::cmd::Command;
use snapbox::str;

fn statewalk(arguments: &[&str]) -> Command {
    Command::new(env!("CARGO_BIN_EXE_statewalk")).args(arguments)
}

fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let text = |path| fs::read_to_string(path).unwrap();
    entries.map(|entry| (entry.file_name().into_string().unwrap(), text(entry.path()))).collect()
}

/// Runs a command on a contract, in a new folder.
fn on_contract(source: &str, command: &str) -> snapbox::cmd::OutputAssert {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("c.contract"), source).unwrap();
    statewalk(&[]).args(command.split(' ')).arg("c.contract").current_dir(folder.path()).assert()
}

#[test]
fn output_is_the_same_at_any_thread_count() {
    for model in
        [&["models/todo.contract"][..], &["models/filter.contract"], &["models/lease.contract"]]
    {
        let folder = tempfile::tempdir().unwrap();
        let [one, two, eight] = ["1", "2", "8"].map(|threads| {
            let command = statewalk(&["explore", "--threads", threads, "-o"]).arg(folder.path());
            (command.args(model).output().unwrap().stdout, files_in(folder.path()))
        });
        assert!(one.1.len() >= 5 && one == two && one == eight, "{model:?}");
    }
}

/// To renew the sample: `cargo run -- explore models/register.contract`.
#[test]
fn the_sample_output_is_current() {
    let folder = tempfile::tempdir().unwrap();
    statewalk(&["explore", "models/register.contract", "-o"]).arg(folder.path()).assert().success();
    let [fresh, sample] = [folder.path(), Path::new("out/register")].map(|folder| {
        let mut files = files_in(folder);
        // It is not committed.
        files.remove("report.html");
        files
    });
    assert!(sample.len() >= 4 && fresh == sample, "out/register is out of date");
}

#[test]
fn explore_keeps_each_file_under_its_cap() {
    let folder = tempfile::tempdir().unwrap();
    let command = statewalk(&["explore", "models/bank.contract", "--max-file-size", "50kB", "-o"]);
    let output = command.arg(folder.path()).assert().success();
    let printed = String::from_utf8_lossy(&output.get_output().stdout).into_owned();
    assert!(printed.contains("of 144 states. For all:\n  statewalk graph models/bank.contract -o"));
    let files = files_in(folder.path());
    assert!(files.values().all(|text| text.len() <= 50_000));
    let graph: serde_json::Value = serde_json::from_str(&files["graph.json"]).unwrap();
    assert_eq!(graph["extent"], "stopped");
}

const SHOP: &str = "contract Shop
state stock: map<string, int> = map{\"tea\": 1}
operation Buy(item in [\"tea\"]) {
    stock[item] -= 1
    respond sold
}
";

#[test]
fn a_counterexample_shows_each_call_and_what_it_changed() {
    let source = format!("{SHOP}invariant InStock {{ stock.values().all(|n| n >= 0) }}");
    on_contract(&source, "check").code(1).stdout_eq(str![[r#"
Shop: 3 states, 2 transitions, depth 2 (stopped)
  violated      invariant InStock
  inconclusive  no deadlock

InStock is false.
  start
         stock = {tea: 1}
     1. Buy(item: "tea") => sold
           stock.tea: 1 -> 0
     2. Buy(item: "tea") => sold
           stock.tea: 0 -> -1
  end
         stock = {tea: -1}
  where
         n = stock["tea"] = -1

Violated. The search stopped there; --keep-going searches on.

To replay the calls on a real system:
  statewalk test c.contract out/c/counterexamples.json --target TARGET

"#]]);
    on_contract(&source, "check --json").code(1).stdout_eq(str![[r#"
{"contract":"Shop","depth":2,"extent":"stopped","properties":[{"explanation":[{"source":"n = stock[/"tea/"]","value":-1}],"initial":{"stock":{"tea":1}},"kind":"invariant","name":"InStock","steps":[{"operation":"Buy","outcome":"sold","request":{"item":"tea"},"state":{"stock":{"tea":0}}},{"operation":"Buy","outcome":"sold","request":{"item":"tea"},"state":{"stock":{"tea":-1}}}],"verdict":"violated"},{"kind":"deadlock","name":"deadlock","verdict":"inconclusive"}],"states":3,"transitions":2,"verdict":"violated","warnings":[]}

"#]]);
}

#[test]
fn an_evaluation_error_shows_its_line_and_the_way_there() {
    let source = format!("{SHOP}operation Share() {{ respond ok 6 / stock[\"tea\"] }}");
    on_contract(&source, "check").code(1).stdout_eq(str![[r#"
Shop: 3 states, 3 transitions, depth 2 (stopped)
  inconclusive  no deadlock
  violated      error at line 7

Evaluation error: division by zero in 6 / 0
  at c.contract:7:32
    operation Share() { respond ok 6 / stock["tea"] }
  start
         stock = {tea: 1}
     1. Buy(item: "tea") => sold
           stock.tea: 1 -> 0
     2. Share() fails
  end
         stock = {tea: 0}

Violated. The search stopped there; --keep-going searches on.

To replay the calls on a real system:
  statewalk test c.contract out/c/counterexamples.json --target TARGET

"#]]);
}

#[test]
fn a_limit_is_exit_code_3() {
    on_contract(SHOP, "check --max-states 100").code(3).stdout_eq(str![[r#"
Shop: 100 states, 99 transitions, depth 99 (stopped)
  inconclusive  no deadlock

Inconclusive. The search was stopped by the limit on states.
The variable growing fastest is `stock`; a `bound` on it would help.

"#]]);
}

#[test]
fn bad_arguments_are_exit_code_2() {
    for command in [
        "check --set Nope=1",
        "check --threads 0",
        "graph -o x.png",
        "graph --depth 1 -o c.contract/x.dot",
    ] {
        on_contract(SHOP, command).code(2).stdout_eq("");
    }
    statewalk(&["check", "missing.contract"]).assert().code(2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    on_contract(SHOP, "graph --depth 2 --format dot -o /dev/full")
        .code(2)
        .stderr_eq("error: cannot write /dev/full: No space left on device (os error 28)\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_statewalk"));
    let output = command.args(["check", "models/bank.contract"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn no_command_passes_or_fails_a_step_that_is_too_much_work() {
    let source =
        "contract C\nstate s: string = \"x\"\noperation Go() {\n    for _ in 0..20 { s += s }\n}\n";
    on_contract(source, "check").code(3).stdout_eq(str![[r#"
C: 1 state, 0 transitions, depth 0 (stopped)
  inconclusive  no deadlock
  inconclusive  limit at line 4

Evaluation gave up: this string would be longer than 1000000 bytes
  at c.contract:4:22
    for _ in 0..20 { s += s }
  start
         s = "x"
     1. Go() fails

Inconclusive. The search was stopped by a limit on evaluation.

"#]]);
    for command in [
        "explore",
        "generate",
        "generate --cover random --max-states 1 --keep-going",
        "graph",
        "check --simulate --walks 2",
        "fixture capture -o f.json --where s==\"y\"",
        "fixture capture -o f.json --where (0..64).to_set().subsets().len()>0",
    ] {
        on_contract(source, command).code(3);
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("c.contract"), source).unwrap();
    fs::write(folder.path().join("go.json"), r#"[{ "operation": "Go", "request": {} }]"#).unwrap();
    let capture = statewalk(&["fixture", "capture", "c.contract", "go.json", "-o", "f.json"]);
    capture.current_dir(folder.path()).assert().code(3);
    assert!(!folder.path().join("f.json").exists());
}
