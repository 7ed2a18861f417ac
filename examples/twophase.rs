//! Two-phase commit, after Gray and Lamport, "Consensus on Transaction Commit":
//! `cargo run --example twophase -- check`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use statewalk::prelude::*;

use Message::*;
use Phase::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Message {
    Ready(usize),
    Commit,
    Abort,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct System {
    managers: Vec<Phase>,
    coordinator: Phase,
    heard: BTreeSet<usize>,
    sent: BTreeSet<Message>,
}

fn prepare(&m: &usize, system: &System) -> Outcome<System> {
    require!(system.managers[m] == Working);
    update(system, |system| {
        system.managers[m] = Prepared;
        system.sent.insert(Ready(m));
    })
}

fn give_up(&m: &usize, system: &System) -> Outcome<System> {
    require!(system.managers[m] == Working);
    update(system, |system| system.managers[m] = Aborted)
}

fn hear_ready(&m: &usize, system: &System) -> Outcome<System> {
    require!(system.coordinator == Working && system.sent.contains(&Ready(m)));
    update(system, |system| system.heard.insert(m))
}

fn decide(system: &System, phase: Phase, message: Message) -> Outcome<System> {
    require!(system.coordinator == Working);
    require!(phase == Aborted || system.heard.len() == system.managers.len());
    update(system, |system| {
        system.coordinator = phase;
        system.sent.insert(message);
    })
}

fn hear(system: &System, m: usize, message: Message, phase: Phase) -> Outcome<System> {
    require!(system.sent.contains(&message));
    update(system, |system| system.managers[m] = phase)
}

pub(crate) fn two_phase(n: usize) -> Spec<System> {
    let (heard, sent) = Default::default();
    let start = System { managers: vec![Working; n], coordinator: Working, heard, sent };

    let mut spec = Spec::new("TwoPhase", start);
    spec.operation("Prepare", prepare).parameter("m").over(0..n);
    spec.operation("GiveUp", give_up).parameter("m").over(0..n);
    spec.operation("HearReady", hear_ready).parameter("m").over(0..n);
    spec.operation("DecideCommit", |(), s| decide(s, Committed, Commit));
    spec.operation("DecideAbort", |(), s| decide(s, Aborted, Abort));
    spec.operation("HearCommit", |&m, s| hear(s, m, Commit, Committed)).parameter("m").over(0..n);
    spec.operation("HearAbort", |&m, s| hear(s, m, Abort, Aborted)).parameter("m").over(0..n);
    spec.invariant("Consistent", |system| {
        !(system.managers.contains(&Committed) && system.managers.contains(&Aborted))
    });
    spec.reachable("AllCommit", |system| system.managers.iter().all(|&phase| phase == Committed));
    spec
}

fn main() -> std::process::ExitCode {
    statewalk::cli::main(two_phase(3))
}
