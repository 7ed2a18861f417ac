//! Running scenarios against systems: what passes, what fails, and what a failure is shrunk to.

#[path = "../../examples/bank_service/bank.rs"]
#[expect(dead_code, reason = "in process, a reset makes a new bank")]
mod bank;
mod bugs;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
#[path = "../support/examples.rs"]
mod examples;
mod faults;
mod races;
mod scenarios;
mod soak;
mod tokens;
mod waiting;

use statewalk::lang::Contract;
use statewalk::run::{self, Driver, Failure, InProcess, Options, Report, Work};
use statewalk::trace::{Entry, Scenario};
use statewalk::{Json, Verdict};

use bank::{Bank, Bug};

/// A contract in `models/`, with constants replaced.
fn model(name: &str, constants: &[(&str, &str)]) -> Contract {
    let constants: Vec<_> = constants.iter().map(|&(k, v)| (k.into(), v.into())).collect();
    Contract::load(format!("models/{name}.contract"), &constants).unwrap()
}

/// The bank with one account.
fn small_bank() -> Contract {
    model("bank", &[("Accounts", r#"["alice"]"#)])
}

fn contract(declarations: &str) -> Contract {
    Contract::parse("test.contract", &format!("contract Test\n{declarations}"), &[]).unwrap()
}

fn bank_with(bug: Option<Bug>) -> InProcess<Bank> {
    InProcess::new(move || Bank::new(bug), Bank::call)
}

/// The options that run one scenario, written as in a file.
fn given(steps: Json) -> Options {
    let entries = steps.as_array().unwrap().iter().map(|it| Entry::from_json(it.clone()).unwrap());
    Work::Given(vec![Scenario { name: "given".into(), entries: entries.collect() }]).into()
}

fn test(model: &Contract, mut driver: impl Driver, options: &Options) -> Report {
    run::test(model, &mut driver, options).unwrap()
}

#[track_caller]
fn only_failure(report: &Report) -> &Failure {
    let all: Vec<String> = report.failures.iter().map(Failure::to_string).collect();
    assert_eq!(all.len(), 1, "{}", all.join("\n\n"));
    assert_eq!(report.verdict(), Verdict::Violated);
    &report.failures[0]
}

fn operations(failure: &Failure) -> Vec<&str> {
    failure.steps.steps().map(|step| step.operation.as_str()).collect()
}

#[track_caller]
fn assert_inconclusive(report: &Report, reason: &str) {
    let doubts: Vec<String> = report.reasons_for_doubt().collect();
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{:?}", report.failures);
    assert!(doubts.iter().any(|doubt| doubt.contains(reason)), "{doubts:?}");
}
