//! The contract language, tested through `Contract` and the `Model` trait.

mod builtins;
mod cases;
mod explain;
mod generated;
mod generator;
mod limits;
mod loading;
mod models;
mod partition;
mod requests;
mod search;
mod steps;

use statewalk::lang::State;
use statewalk::model::{Branch, Call};
use statewalk::{Contract, Json, Model};

/// A contract with these declarations.
fn contract(declarations: &str) -> Contract {
    parse(declarations).unwrap_or_else(|error| panic!("{error}"))
}

fn parse(declarations: &str) -> Result<Contract, statewalk::lang::ContractError> {
    Contract::parse("test.contract", &format!("contract Test\n{declarations}"), &[])
}

fn model(name: &str) -> Contract {
    Contract::load(format!("models/{name}.contract"), &[]).unwrap()
}

fn start(contract: &Contract) -> State {
    contract.initial().unwrap().remove(0)
}

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn call(contract: &Contract, operation: &str, request: &str) -> Call {
    let operation = contract.signature().find_operation(operation).unwrap();
    contract.read_request(operation, &json(request), &mut |_, token| token.clone()).unwrap()
}

/// The one branch of a call.
fn step(contract: &Contract, state: &State, operation: &str, request: &str) -> Branch<State> {
    let mut branches = contract.step(state, &call(contract, operation, request), None);
    assert_eq!(branches.len(), 1, "{branches:?}");
    branches.remove(0).unwrap()
}
