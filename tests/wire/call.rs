//! `statewalk call`, and what only a whole process can show: the environment, and signals.

use std::io::Write;
use std::process::Stdio;

use snapbox::cmd::{Command, OutputAssert};
use snapbox::str;

use crate::mock::Mock;
use crate::{eventually, is_running, signal, statewalk};

fn call_bank(arguments: &str) -> OutputAssert {
    let command =
        format!("call models/bank.contract --target examples/targets/bank.toml {arguments}");
    Command::from_std(statewalk(&command)).assert()
}

/// `call`, for an operation without parameters, in a folder that has `target` in it.
fn call_in(folder: &tempfile::TempDir, target: &str) -> std::process::Command {
    std::fs::write(folder.path().join("c.contract"), "contract C\noperation Go() {}").unwrap();
    std::fs::write(folder.path().join("t.toml"), target).unwrap();
    let mut command = statewalk("call c.contract Go --target t.toml");
    command.current_dir(folder);
    command
}

#[test]
fn a_call_is_shown_on_the_wire_and_as_the_contract_sees_it() {
    call_bank(r#"Deposit {"accountId":"é/1","amount":1.50}"#).success().stdout_eq(str![[r#"
> POST http://127.0.0.1:[..]/accounts/%C3%A9%2F1/deposit
> Content-Type: application/json
>
> {"amount":1.5}

< 404
...

The contract sees:
{"body":"","headers":{[..]},"status":404}

"#]]);
}

#[test]
fn a_bad_call_is_refused() {
    call_bank("Deposti")
        .code(2)
        .stderr_eq("error: the contract has no operation `Deposti`; did you mean `Deposit`?\n");
    call_bank("Deposit {").code(2).stderr_eq("error: the request is not JSON: [..]\n");
    call_bank("Deposit {}")
        .code(2)
        .stderr_eq("error: bad request for `Deposit`: [..]accountId[..]\n");
}

#[test]
fn secrets_are_sent_but_never_shown() {
    let secret = "s3cr3t+\"value";
    let mock = Mock::new(|request, stream| {
        let echo = statewalk::Json::from(request);
        write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{echo}").unwrap();
        false
    });
    let folder = tempfile::tempdir().unwrap();
    let http = "[http]\nbase_url = '${URL}'\nheaders.Authorization = 'Bearer ${A}'\noperations.Go = 'GET /?a=${A}'";
    let failing = "[process]\ncommand = ['sh', '-c', 'echo $0 $DB_PASSWORD >&2', '${A}']";
    for (target, code) in [(http, 0), (failing, 1)] {
        let mut command = call_in(&folder, target);
        let output =
            command.env("URL", &mock.url).env("A", secret).env("DB_PASSWORD", "s3cr3t-too");
        let output = output.output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(shown.contains("${A}") && !shown.contains("s3cr3t"), "{shown}");
        assert_eq!(output.status.code(), Some(code));
    }
    assert!(mock.requests()[0].contains(&format!("Bearer {secret}")));
}

#[test]
fn a_missing_variable_is_named_before_anything_starts() {
    let folder = tempfile::tempdir().unwrap();
    let target =
        "[process]\nstart = ['touch', 'started']\ncommand = ['cat', '${NO_SUCH_VARIABLE}']";
    let message = "error: t.toml:3:19: the environment variable `NO_SUCH_VARIABLE` is not set\n";
    Command::from_std(call_in(&folder, target)).assert().code(2).stderr_eq(message);
    assert!(!folder.path().join("started").exists());
}

#[test]
fn a_signal_ends_any_wait_and_stops_what_was_started() {
    let hang = "['sh', '-c', 'echo $$ >new; mv new pid; exec sleep 1000']";
    let never_ready = format!(
        "[http]\nbase_url = 'http://127.0.0.1:${{PORT}}'\noperations.Go = 'GET /'\nstart = {hang}"
    );
    let hung_adapter = format!("[process]\ncommand = {hang}");
    for (target, name) in [(&never_ready, "INT"), (&hung_adapter, "TERM"), (&hung_adapter, "HUP")] {
        let folder = tempfile::tempdir().unwrap();
        let mut child = call_in(&folder, target).stderr(Stdio::null()).spawn().unwrap();
        let id = folder.path().join("pid");
        eventually(|| id.exists());
        assert_eq!(signal(&mut child, name), Some(3));
        assert!(!is_running(&id));
    }
}
