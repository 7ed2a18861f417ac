//! Starting, restarting and stopping services.

use std::path::Path;

use statewalk::run::{self, Driver, DriverError, Launch};
use statewalk::target::Target;
use statewalk::{Json, Model, json};

use crate::mock::Mock;
use crate::{call, connect, contract, eventually, failure, is_running, response};

/// A target that runs `script` in `folder`, where `$0` is the bank service.
fn target(folder: &Path, script: &str, settings: &str) -> Target {
    let bank = crate::examples::examples().join("bank_service");
    let text = format!(
        "[http]\nbase_url = 'http://127.0.0.1:${{PORT}}'\nstart = ['sh', '-c', '{script}', {bank:?}]\n\
         {settings}\noperations.Create = 'PUT /accounts/alice'"
    );
    Target::parse(folder.join("bank.toml"), &text, contract("operation Create() {}").signature())
        .unwrap()
}

fn start(folder: &Path, script: &str, settings: &str) -> Result<Box<dyn Driver>, DriverError> {
    run::connect(&target(folder, script, settings), &Launch::default())
}

fn create(driver: &mut Box<dyn Driver>) -> Json {
    response(call(driver, "Create", json!({}))).get("status").unwrap().clone()
}

#[test]
fn every_kind_of_reset_empties_the_service() {
    let folder = tempfile::tempdir().unwrap();
    for reset in
        ["", "'restart'", "'POST /test/reset'", "{ requests = ['DELETE /accounts/alice'] }"]
    {
        let settings = if reset.is_empty() { String::new() } else { format!("reset = {reset}") };
        let mut driver = start(folder.path(), "exec $0", &settings).unwrap();
        for _ in 0..2 {
            driver.reset().unwrap();
            assert_eq!(
                [create(&mut driver), create(&mut driver)],
                [json!(201), json!(409)],
                "{reset}"
            );
        }
    }
}

#[test]
fn each_job_has_an_instance_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = start(folder.path(), "exec $0", "reset = 'POST /test/reset'").unwrap();
    let mut second = first.another().unwrap().unwrap();
    assert_eq!([create(&mut first), create(&mut second)], [json!(201), json!(201)]);
}

#[test]
fn dropping_the_driver_stops_grandchildren_and_removes_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        "(trap \"\" TERM; exec sleep 100) & echo $! >deaf; echo $TMP >tmp; echo $$ >pid; exec $0";
    let reset = "reset = ['sh', '-c', 'sleep 100 & echo $! >left']";
    let mut driver = start(folder.path(), script, reset).unwrap();
    driver.reset().unwrap();
    let ids = ["deaf", "pid", "left"].map(|name| folder.path().join(name));
    let tmp = std::fs::read_to_string(folder.path().join("tmp")).unwrap();
    assert!(ids.iter().all(|id| is_running(id)) && Path::new(tmp.trim()).is_dir());
    drop(driver);
    eventually(|| !ids.iter().any(|id| is_running(id)));
    assert!(!Path::new(tmp.trim()).exists());
}

#[test]
fn a_failed_start_shows_the_last_output_and_leaves_nothing_running() {
    let folder = tempfile::tempdir().unwrap();
    let error = start(folder.path(), "seq 1000; echo no database >&2; exit 7", "").err().unwrap();
    assert_eq!(error.message, "the service exited with code 7 before it was ready");
    assert!(error.output.starts_with("982\n") && error.output.ends_with("1000\nno database"));

    let script = "echo $$ >pid; echo loading; exec $0";
    let error =
        start(folder.path(), script, "ready = 'GET /no'\nstart_timeout = '1s'").err().unwrap();
    assert_eq!(error.message, "the service was not ready within 1s: `GET /no`: status 404");
    assert!(error.output.starts_with("loading\nlistening on"));
    assert!(!is_running(&folder.path().join("pid")));
}

#[test]
fn a_failed_reset_command_shows_what_it_said() {
    let folder = tempfile::tempdir().unwrap();
    let reset = "reset = ['sh', '-c', 'echo locked >&2; exit 1']";
    let error = start(folder.path(), "exec $0", reset).unwrap().reset().unwrap_err();
    assert_eq!(error.message, "the `reset` command exited with code 1: locked");
}

#[test]
fn a_service_that_dies_fails_the_call_and_comes_back_at_the_reset() {
    let folder = tempfile::tempdir().unwrap();
    let mut driver =
        start(folder.path(), "echo $$ >pid; exec $0", "reset = 'POST /test/reset'").unwrap();
    let mut kill = std::process::Command::new("sh");
    kill.args(["-c", "kill -9 $(cat pid)"]).current_dir(&folder).status().unwrap();
    let message = failure(call(&mut driver, "Create", json!({})));
    assert!(message.starts_with("the service was ended by signal: 9"), "{message}");
    assert!(message.contains("| listening on"), "{message}");
    driver.reset().unwrap();
    assert_eq!(create(&mut driver), json!(201));
}

#[test]
fn a_port_that_is_taken_is_not_mistaken_for_the_service() {
    let mock = Mock::sending("HTTP/1.0 200 OK\r\n\r\n");
    let target = format!("[http]\nbase_url = '{}'\nstart = ['sleep', '100']", mock.url);
    let error = connect(&contract(""), &target).err().unwrap();
    assert!(error.message.ends_with("is already in use"), "{error}");
}

#[test]
fn only_a_target_that_asks_is_started_with_the_fixture() {
    let folder = tempfile::tempdir().unwrap();
    let launch = Launch { fixture: Some("/golden.json".into()), ..Launch::default() };
    for (asks, seen) in [(true, "/golden.json\n/golden.json\n"), (false, "\n")] {
        let script = format!("echo $STATEWALK_FIXTURE >>{asks}; exec $0");
        let settings = format!("fixture = {asks}\nreset = 'POST /test/reset'");
        let mut driver = run::connect(&target(folder.path(), &script, &settings), &launch).unwrap();
        for _ in 0..2 {
            driver.reset().unwrap();
            create(&mut driver);
        }
        assert_eq!(driver.starts_from_fixture(), asks);
        assert_eq!(std::fs::read_to_string(folder.path().join(asks.to_string())).unwrap(), seen);
    }
}

#[test]
fn a_target_with_no_way_to_a_fresh_state_is_refused() {
    let target = format!("[http]\nbase_url = '{}'", Mock::sending("").url);
    let error = connect(&contract(""), &target).err().unwrap();
    assert!(error.message.starts_with("test.toml: scenarios need a fresh state"), "{error}");
}
