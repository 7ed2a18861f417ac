//! Soak runs.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use statewalk::json;
use statewalk::run::{Answer, Loss, Soak};

use super::*;

fn soak(milliseconds: u64) -> Options {
    Work::Soak(Soak { clients: 4, duration: Duration::from_millis(milliseconds), seed: 0 }).into()
}

#[test]
fn a_right_bank_is_linearizable() {
    let report = test(&model("bank", &[]), bank_with(None), &soak(200));
    report.assert_passed();
    assert_eq!(report.scenarios.len(), 1);
}

#[test]
fn a_lost_update_is_found_and_shrunk() {
    // Every run finds it, but up to one history in ten has overlaps that no replay brings about.
    let is_shrunk = |_| {
        let report = test(&small_bank(), bank_with(Some(Bug::LostUpdate)), &soak(500));
        let failure = only_failure(&report);
        failure.reproduced > 0 && operations(failure).len() <= 6
    };
    assert!((0..6).any(is_shrunk));
}

#[test]
fn calls_with_preconditions_are_made_only_where_they_hold() {
    let lock = contract(
        "state held: bool = false
         operation Take() { require !held; held = true }
         operation Give() { assume held; held = false }
         operation Look() { respond ok { held } }",
    );
    let strict = InProcess::new(AtomicBool::default, |held, name, _| {
        if name != "Look" {
            assert_ne!(held.swap(name == "Take", Relaxed), name == "Take");
        }
        json!({ "held": held.load(Relaxed) })
    });
    let report = test(&lock, strict, &soak(300));
    report.assert_passed();
    assert_eq!(report.coverage.outcomes.covered, 3);
}

#[test]
fn an_outage_is_a_failure_without_faults_and_no_pass_if_it_never_ends() {
    let down_during = |outage: std::ops::Range<u32>| {
        let calls = AtomicU32::new(0);
        let handle = move |bank: &Bank, name: &str, request: &Json| match outage
            .contains(&calls.fetch_add(1, Relaxed))
        {
            true => Answer::Lost(Loss::Disconnected("refused".into())),
            false => bank.call(name, request).into(),
        };
        InProcess::new(|| Bank::new(None), handle)
    };
    let faulty = Options { faults: true, poll_timeout: Duration::from_millis(100), ..soak(500) };
    assert_eq!(test(&small_bank(), down_during(10..14), &soak(500)).verdict(), Verdict::Violated);
    test(&small_bank(), down_during(10..14), &faulty).assert_passed();
    // Backing off, the clients take longer over these calls than the run was to last.
    let patient = Options { faults: true, ..soak(100) };
    let report = test(&small_bank(), down_during(0..32), &patient);
    assert!(report.lost == 32 && report.calls > 32);
    assert_inconclusive(&test(&small_bank(), down_during(10..u32::MAX), &faulty), "were lost");
    assert_inconclusive(&test(&small_bank(), bank_with(None), &soak(0)), "no call was made");
}
