//! Contracts in Rust beside Stateright, each with the state type that its Stateright model has.

use std::borrow::{Borrow, BorrowMut};
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statewalk::Verdict;
use statewalk::check::check;
use statewalk::prelude::*;
use statewalk::spec::Data;

use crate::support::{figure, heading, in_turns, peer, ratio, row, timed};

pub fn against_stateright() {
    heading(&["Workload", "States", "Transitions", "Stateright", "statewalk", "Lead"]);
    compare("twophase 9", "", &two_phase(9));
    compare("bank-map 4 200", "", &bank::<Accounts>(4, 200));
    compare("bank-map 5 200", "", &bank::<Accounts>(5, 200));
    compare("bank-map 5 200", ", in a struct", &bank::<Bank>(5, 200));
}

fn compare(workload: &str, remark: &str, model: &impl Model) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let (mut states, mut transitions) = (0, 0);
    let [ours, theirs] = in_turns(|| {
        let (seconds, report) = timed(|| pool.install(|| check(model, &Default::default())));
        assert_eq!(report.verdict(), Verdict::Holds);
        (states, transitions) = (report.states, report.transitions);
        [Some(seconds), peer("stateright", workload, states)]
    });
    row(&[
        &[workload, remark].concat(),
        &states,
        &transitions,
        &figure(theirs, " s"),
        &figure(ours, " s"),
        &figure(ratio(theirs, ours), "x"),
    ]);
}

const WORKING: u8 = 0;
const PREPARED: u8 = 1;
const COMMITTED: u8 = 2;
const ABORTED: u8 = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Decision {
    #[default]
    Open,
    Commit,
    Abort,
}

/// `heard` and `ready` are sets of managers, a bit for each.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Commit {
    managers: [u8; 12],
    decision: Decision,
    heard: u16,
    ready: u16,
    sent_commit: bool,
    sent_abort: bool,
}

fn two_phase(n: usize) -> Spec<Commit> {
    let mut spec = Spec::new("TwoPhase", Commit::default());
    spec.operation("Prepare", |&m: &usize, s| {
        require!(s.managers[m] == WORKING);
        update(s, |s| (s.managers[m], s.ready) = (PREPARED, s.ready | 1 << m))
    })
    .over(0..n);
    spec.operation("GiveUp", |&m: &usize, s| {
        require!(s.managers[m] == WORKING);
        update(s, |s| s.managers[m] = ABORTED)
    })
    .over(0..n);
    spec.operation("HearReady", |&m: &usize, s| {
        require!(s.decision == Decision::Open && s.ready & 1 << m != 0);
        update(s, |s| s.heard |= 1 << m)
    })
    .over(0..n);
    spec.operation("DecideCommit", move |(), s| {
        require!(s.decision == Decision::Open && s.heard == (1 << n) - 1);
        update(s, |s| (s.decision, s.sent_commit) = (Decision::Commit, true))
    });
    spec.operation("DecideAbort", |(), s| {
        require!(s.decision == Decision::Open);
        update(s, |s| (s.decision, s.sent_abort) = (Decision::Abort, true))
    });
    spec.operation("HearCommit", |&m: &usize, s| {
        require!(s.sent_commit);
        update(s, |s| s.managers[m] = COMMITTED)
    })
    .over(0..n);
    spec.operation("HearAbort", |&m: &usize, s| {
        require!(s.sent_abort);
        update(s, |s| s.managers[m] = ABORTED)
    })
    .over(0..n);
    spec.invariant("Consistent", |s| {
        !(s.managers.contains(&COMMITTED) && s.managers.contains(&ABORTED))
    });
    spec
}

type Accounts = BTreeMap<String, i64>;

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Bank {
    accounts: Accounts,
}

impl Borrow<Accounts> for Bank {
    fn borrow(&self) -> &Accounts {
        &self.accounts
    }
}

impl BorrowMut<Accounts> for Bank {
    fn borrow_mut(&mut self) -> &mut Accounts {
        &mut self.accounts
    }
}

fn bank<S: Data + Default + BorrowMut<Accounts>>(accounts: usize, cap: i64) -> Spec<S> {
    let ids = || (0..accounts).map(|index| format!("account{index}"));
    let payments = || ids().flat_map(|id| [10, 30, 50].map(|amount| (id.clone(), amount)));
    let not_found = || respond("not_found", pattern!({ "status": 404 }));
    let pay = move |id: &String, amount: i64, bank: &S| match bank.borrow().get(id) {
        None => not_found(),
        Some(old) if old + amount < 0 => respond("insufficient", pattern!({ "status": 400 })),
        Some(old) => {
            respond("ok", pattern!({ "status": 200, "body": { "balance": old + amount } }))
                .then(bank, |bank| *bank.borrow_mut().get_mut(id).unwrap() += amount)
        }
    };

    let mut spec = Spec::new("Bank", S::default());
    spec.operation("CreateAccount", |id: &String, bank| match bank.borrow().contains_key(id) {
        true => respond("exists", pattern!({ "status": 409 })),
        false => respond("created", pattern!({ "status": 201, "body": { "balance": 0 } }))
            .then(bank, |bank| bank.borrow_mut().insert(id.clone(), 0)),
    })
    .over(ids());
    spec.operation("GetBalance", move |id: &String, bank| match bank.borrow().get(id) {
        None => not_found(),
        Some(balance) => respond("ok", pattern!({ "status": 200, "body": { "balance": balance } })),
    })
    .over(ids());
    spec.operation("Deposit", move |(id, amount), bank| pay(id, *amount, bank)).over(payments());
    spec.operation("Withdraw", move |(id, amount): &(_, i64), bank| pay(id, -amount, bank))
        .over(payments());
    spec.operation("DeleteAccount", move |id: &String, bank| {
        match bank.borrow().contains_key(id) {
            false => not_found(),
            true => respond("deleted", pattern!({ "status": 204 }))
                .then(bank, |bank| bank.borrow_mut().remove(id)),
        }
    })
    .over(ids());
    spec.invariant("NoOverdraft", |bank| bank.borrow().values().all(|&balance| balance >= 0));
    spec.bound(move |bank| bank.borrow().values().all(|&balance| balance <= cap));
    spec
}
