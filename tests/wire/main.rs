//! Target files, the drivers that they describe, and the fake service.
#![cfg(all(feature = "cli", unix))]

mod adapter;
mod call;
#[path = "../support/examples.rs"]
mod examples;
mod http;
mod https;
mod lifecycle;
mod mock;
mod round_trip;
mod routes;
mod serve;
mod target_file;

use statewalk::lang::Contract;
use statewalk::run::{self, Answer, Driver, DriverError, Launch};
use statewalk::target::Target;
use statewalk::{Json, Model};

/// A contract with nothing but these declarations.
fn contract(declarations: &str) -> Contract {
    Contract::parse("test.contract", &format!("contract Test\n{declarations}"), &[]).unwrap()
}

fn connect(contract: &Contract, target: &str) -> Result<Box<dyn Driver>, DriverError> {
    let target = Target::parse("test.toml", target, contract.signature()).unwrap();
    run::connect(&target, &Launch::default())
}

fn call(driver: &mut Box<dyn Driver>, operation: &str, request: Json) -> Answer {
    driver.clients(1).unwrap()[0].call(operation, &request, None).unwrap()
}

#[track_caller]
fn response(answer: Answer) -> Json {
    match answer {
        Answer::Response { response, .. } => response,
        other => panic!("no response: {other:?}"),
    }
}

#[track_caller]
fn failure(answer: Answer) -> String {
    match answer {
        Answer::Failed(message) => message,
        other => panic!("no failure: {other:?}"),
    }
}

/// The `statewalk` binary, with its arguments split at spaces.
fn statewalk(arguments: &str) -> std::process::Command {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_statewalk"));
    command.args(arguments.split_whitespace()).env("EXAMPLES", examples::examples());
    command
}

/// Sends a signal to a child of this test, and gives its exit code.
fn signal(child: &mut std::process::Child, name: &str) -> Option<i32> {
    let kill = format!("kill -{name} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    child.wait().unwrap().code()
}

/// Waits for something that must happen soon.
#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let happens = (0..2000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        condition()
    });
    assert!(happens, "it did not happen");
}

/// Whether the process whose id is in `file` is running. A zombie is not.
fn is_running(file: &std::path::Path) -> bool {
    let id = sysinfo::Pid::from_u32(std::fs::read_to_string(file).unwrap().trim().parse().unwrap());
    let mut system = sysinfo::System::new().unwrap();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), true);
    system.process(id).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}
