//! Large fixtures, and calls on the states that they make.

use statewalk::fixture::{Entry, Fixture, Leniency};
use statewalk::simulate::Harness;
use statewalk::{Contract, Json, Model, json};

use crate::support::{fastest, figure, heading, row};

const CALLS: usize = 2000;

pub fn large_fixtures() {
    let source = std::fs::read_to_string("models/bank.contract").unwrap();
    let bank = Contract::parse("bank", &source, &[]).unwrap();
    // An invariant over all accounts reads them all after each call, which would hide a copy.
    let lines = source.lines().filter(|line| !line.starts_with("invariant"));
    let lawless = Contract::parse("bank", &lines.collect::<Vec<_>>().join("\n"), &[]).unwrap();
    heading(&[
        "Partitions",
        "Read and load",
        "A partition",
        "Apply to a harness",
        "Capture",
        "A deposit",
        "A deposit, and `NoOverdraft`",
    ]);
    for size in [1_000, 10_000, 100_000] {
        let account = |index: usize| Entry {
            slot: ("accounts", format!("account{index}")).into(),
            value: Some(Json::from(index)),
            ..Entry::default()
        };
        let fixture = Fixture {
            contract: "Bank".into(),
            fingerprint: Some(bank.signature().state_fingerprint().into()),
            states: (0..size).map(account).collect(),
            ..Fixture::default()
        };
        let (text, strict) = (fixture.to_string(), Leniency::default());
        let (load, _) = fastest(|| Fixture::parse(&text).unwrap().state(&bank, strict).unwrap());
        let (apply, harness) = fastest(|| Harness::from_fixture(&bank, &fixture, strict).unwrap());
        let (capture, captured) = fastest(|| harness.capture().unwrap());
        assert_eq!(captured.states.len(), size);
        let [bare, checked] = [(&lawless, CALLS), (&bank, CALLS / 20)].map(|(model, calls)| {
            let mut harness = Harness::from_fixture(model, &fixture, strict).unwrap();
            let mut deposit = |call: usize| {
                let request =
                    json!({ "accountId": format!("account{}", call * 7919 % size), "amount": 1 });
                assert_eq!(harness.call("Deposit", request).unwrap().changes.len(), 1);
            };
            fastest(|| (0..calls).for_each(&mut deposit)).0 / calls as f64
        });
        row(&[
            &size,
            &figure(load * 1e3, " ms"),
            &figure(load * 1e6 / size as f64, " µs"),
            &figure(apply * 1e3, " ms"),
            &figure(capture * 1e3, " ms"),
            &figure(bare * 1e6, " µs"),
            &figure(checked * 1e6, " µs"),
        ]);
    }
}
