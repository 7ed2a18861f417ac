//! Lost calls: when they are allowed, and that they cause neither a false pass nor a false alarm.

use std::assert_matches;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use statewalk::generate::Goal;
use statewalk::json;
use statewalk::run::{Answer, Cause, Client, DriverError, Loss, Reset};
use statewalk::trace::Dropped;

use super::*;

const TIMEOUT: Answer = Answer::Lost(Loss::Timeout(Duration::from_secs(1)));

/// A right bank, with `instead` as the answer to the calls that `is_hit` picks.
fn losing(
    instead: Answer,
    is_hit: impl Fn(u32, &str) -> bool + Send + Sync + 'static,
) -> InProcess<Bank> {
    let calls = AtomicU32::new(0);
    let handle = move |bank: &Bank, name: &str, request: &Json| {
        let number = calls.fetch_add(1, Relaxed);
        let is_hit = is_hit(number, name);
        // Half of the lost calls take effect.
        let response = (!is_hit || number.is_multiple_of(2)).then(|| bank.call(name, request));
        response.filter(|_| !is_hit).map_or_else(|| instead.clone(), Answer::from)
    };
    InProcess::new(|| Bank::new(None), handle)
}

fn with_faults() -> Options {
    Options { faults: true, ..Options::default() }
}

#[test]
fn a_timeout_or_a_listed_status_fails_unless_there_are_faults() {
    let unavailable = Answer::Lost(Loss::Status(json!({ "status": 503 })));
    for (answer, message) in [(TIMEOUT, "was not answered"), (unavailable, "saw 503")] {
        let flaky = || losing(answer.clone(), |number, _| number % 13 == 12);
        let strict = Options { max_failures: 1, ..Options::default() };
        let report = test(&small_bank(), flaky(), &strict);
        assert!(only_failure(&report).cause.to_string().contains(message));

        let report = test(&small_bank(), flaky(), &with_faults());
        report.assert_passed();
        assert!(report.lost > 5);
    }
}

#[test]
fn what_is_never_answered_never_passes() {
    for loss in [TIMEOUT, Answer::Lost(Loss::Reported)] {
        for options in [with_faults(), Options::covering(Goal::Faults)] {
            let report = test(&small_bank(), losing(loss.clone(), |_, _| true), &options);
            assert_inconclusive(&report, "no call was answered");
        }
    }
    let report = test(&small_bank(), losing(TIMEOUT, |_, name| name == "Withdraw"), &with_faults());
    assert_inconclusive(&report, "no call of Withdraw was answered");
    let report = test(&small_bank(), losing(TIMEOUT, |number, _| number > 100), &with_faults());
    assert_inconclusive(&report, "was lost 5 times running");
}

#[test]
fn a_connection_that_closes_is_excused_only_if_it_does_not_happen_again() {
    let create = given(json!([{"operation": "CreateAccount", "request": {"accountId": "alice"}}]));
    let stale = Answer::Lost(Loss::Stale);
    test(&small_bank(), losing(stale.clone(), |number, _| number == 0), &create).assert_passed();

    let calls = AtomicU32::new(0);
    let crashes_on_success = move |bank: &Bank, name: &str, request: &Json| match (
        bank.call(name, request),
        calls.fetch_add(1, Relaxed),
    ) {
        (_, 0) => stale.clone(),
        (refusal, _) if refusal.get("body").is_none() => refusal.into(),
        _ => Answer::Lost(Loss::Disconnected("reset by peer".into())),
    };
    let report =
        test(&small_bank(), InProcess::new(|| Bank::new(None), crashes_on_success), &create);
    assert_matches!(only_failure(&report).cause, Cause::Unanswered(..));
}

#[test]
fn a_retry_that_is_applied_twice_is_found_through_a_dropped_response() {
    let keyed = contract(
        "state paid: set<int> = set{}
         operation Pay(key in [1, 2]) { paid.insert(key) }
         operation Total() { respond ok { total: paid.len() } }",
    );
    let forgetful = InProcess::new(
        AtomicU32::default,
        |total, name, _| json!({ "total": total.fetch_add(u32::from(name == "Pay"), Relaxed) }),
    );
    let pay = json!({"operation": "Pay", "request": {"key": 1}});
    let dropping = |half: &str| {
        let lost = json!({"operation": "Pay", "request": {"key": 1}, "drop": half});
        given(vec![lost, pay.clone(), json!({"operation": "Total"})].into())
    };
    let mut forgetful: Box<dyn Driver> = Box::new(forgetful);
    run::test(&keyed, forgetful.as_mut(), &dropping("request")).unwrap().assert_passed();
    let report = run::test(&keyed, forgetful.as_mut(), &dropping("response")).unwrap();
    assert_eq!(operations(only_failure(&report)), ["Pay", "Pay", "Total"]);
}

/// A bank whose first deposit times out, and lands after the next reset and the call after that.
struct Haunted {
    bank: Bank,
    /// The bug of the second scenario's first run alone.
    passing_bug: Option<Bug>,
    held: Option<Json>,
    resets: u32,
}

impl Driver for Haunted {
    fn reset(&mut self) -> Result<Reset, DriverError> {
        self.resets += 1;
        self.bank = Bank::new(self.passing_bug.filter(|_| self.resets == 2));
        Ok(if self.resets == 1 { Reset::Clean } else { Reset::Unsettled })
    }

    fn clients(&mut self, _: usize) -> Result<Vec<&mut dyn Client>, DriverError> {
        Ok(vec![self])
    }
}

impl Client for Haunted {
    fn call(
        &mut self,
        name: &str,
        request: &Json,
        _: Option<Dropped>,
    ) -> Result<Answer, DriverError> {
        if name == "Deposit" && self.resets == 1 && self.held.is_none() {
            self.held = Some(request.clone());
            return Ok(TIMEOUT);
        }
        let response = self.bank.call(name, request);
        if let Some(request) = self.held.take_if(|_| self.resets > 1 && self.passing_bug.is_none())
        {
            self.bank.call("Deposit", &request);
        }
        Ok(response.into())
    }
}

fn haunt(passing_bug: Option<Bug>, traces: Option<std::path::PathBuf>) -> Report {
    let step = |name: &str| statewalk::trace::Step::new(name, json!({"accountId": "alice"}));
    let deposit =
        statewalk::trace::Step::new("Deposit", json!({"accountId": "alice", "amount": 10}));
    let first = Scenario::from_iter([step("CreateAccount"), deposit]);
    let second = ["CreateAccount", "GetBalance", "DeleteAccount", "GetBalance"].map(step);
    let work = Work::Given(vec![first, Scenario::from_iter(second)]);
    let driver = Haunted { bank: Bank::new(None), passing_bug, held: None, resets: 0 };
    test(&small_bank(), driver, &Options { work, traces, ..with_faults() })
}

#[test]
fn a_lost_call_that_lands_after_a_reset_is_no_alarm() {
    let folder = tempfile::tempdir().unwrap();
    let report = haunt(None, Some(folder.path().join("")));
    report.assert_passed();
    assert!(report.notes[0].starts_with("runs made again"), "{:?}", report.notes);

    let judged =
        statewalk::oracle::verify_file(&small_bank(), &report.traces[0], &Default::default());
    let verdicts: Vec<_> = judged.unwrap().iter().map(|trace| trace.verdict()).collect();
    assert_eq!(verdicts, [Verdict::Holds; 2]);
}

#[test]
fn a_lost_call_is_no_excuse_for_what_it_cannot_explain() {
    let report = haunt(Some(Bug::DeleteDoesNothing), None);
    assert_matches!(only_failure(&report).cause, Cause::Rejected(_));
}

#[test]
fn a_race_is_not_barred_by_a_lost_call_that_would_have_to_land_twice() {
    let tank = contract(
        "state level: int = 0
         operation Fill() { level += 1 }
         operation Look() { require level <= 1 }",
    );
    let steps = json!([
        {"operation": "Fill", "drop": "request"},
        [{"operation": "Look"}, {"operation": "Look"}],
    ]);
    test(&tank, InProcess::new(|| (), |(), _, _| Json::Null), &given(steps)).assert_passed();
}
