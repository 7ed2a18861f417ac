//! `models/bank.contract` in Rust, with the whole CLI: `cargo run --example bank -- explore`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statewalk::prelude::*;

const ACCOUNTS: [&str; 2] = ["alice", "bob"];
const AMOUNTS: [i64; 3] = [10, 30, 50];
const CAP: i64 = 100;

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Bank {
    accounts: BTreeMap<String, i64>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Payment {
    #[serde(rename = "accountId")]
    id: String,
    amount: i64,
}

fn create(id: &String, bank: &Bank) -> Outcome<Bank> {
    if bank.accounts.contains_key(id) {
        return respond("exists", pattern!({ "status": 409 }));
    }
    respond("created", pattern!({ "status": 201, "body": { "balance": 0 } }))
        .then(bank, |bank| bank.accounts.insert(id.clone(), 0))
}

fn get_balance(id: &String, bank: &Bank) -> Outcome<Bank> {
    let Some(balance) = bank.accounts.get(id) else { return not_found() };
    respond("ok", pattern!({ "status": 200, "body": { "balance": balance } }))
}

fn deposit(Payment { id, amount }: &Payment, bank: &Bank) -> Outcome<Bank> {
    let Some(balance) = bank.accounts.get(id) else { return not_found() };
    respond("ok", pattern!({ "status": 200, "body": { "balance": balance + amount } }))
        .then(bank, |bank| bank.accounts.insert(id.clone(), balance + amount))
}

fn withdraw(Payment { id, amount }: &Payment, bank: &Bank) -> Outcome<Bank> {
    let Some(balance) = bank.accounts.get(id) else { return not_found() };
    if balance < amount {
        return respond("insufficient", pattern!({ "status": 400 }));
    }
    respond("ok", pattern!({ "status": 200, "body": { "balance": balance - amount } }))
        .then(bank, |bank| bank.accounts.insert(id.clone(), balance - amount))
}

fn delete(id: &String, bank: &Bank) -> Outcome<Bank> {
    if !bank.accounts.contains_key(id) {
        return not_found();
    }
    respond("deleted", pattern!({ "status": 204 })).then(bank, |bank| bank.accounts.remove(id))
}

fn not_found() -> Outcome<Bank> {
    respond("not_found", pattern!({ "status": 404 }))
}

pub(crate) fn bank() -> Spec<Bank> {
    let ids = || ACCOUNTS.map(String::from);
    let payments = || ACCOUNTS.map(|id| AMOUNTS.map(|amount| Payment { id: id.into(), amount }));

    let mut spec = Spec::new("Bank", Bank::default());
    spec.operation("CreateAccount", create).parameter("accountId").over(ids());
    spec.operation("GetBalance", get_balance).parameter("accountId").over(ids());
    spec.operation("Deposit", deposit).over(payments().concat());
    spec.operation("Withdraw", withdraw).over(payments().concat());
    spec.operation("DeleteAccount", delete).parameter("accountId").over(ids());
    spec.invariant("NoOverdraft", |bank| bank.accounts.values().all(|&balance| balance >= 0));
    spec.bound(|bank| bank.accounts.values().all(|&balance| balance <= CAP));
    spec
}

fn main() -> std::process::ExitCode {
    statewalk::cli::main(bank())
}
