//! Races: which call starts first, and how they shrink.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use statewalk::json;

use super::*;

fn pause() {
    sleep(Duration::from_millis(20));
}

#[cfg(all(target_os = "linux", feature = "http"))]
#[test]
fn on_one_core_each_call_of_a_race_sometimes_starts_first() {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

    static FIRSTS: [AtomicU32; 2] = [AtomicU32::new(0), AtomicU32::new(0)];
    let pair = contract("operation A() {}\n operation B() {}");
    let system = InProcess::new(AtomicU32::default, |calls, name, _| {
        if calls.fetch_add(1, SeqCst) == 0 {
            FIRSTS[usize::from(name == "B")].fetch_add(1, SeqCst);
        }
        json!({})
    });
    let race = given(json!([[{ "operation": "A" }, { "operation": "B" }]]));

    // New threads inherit the core. A pool of its own keeps that from the other tests.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let mut one_core = CpuSet::new();
        one_core.set(sched_getcpu());
        sched_setaffinity(None, &one_core).unwrap();
        test(&pair, system, &Options { repeat: Some(200), ..race }).assert_passed();
    });
    assert!(FIRSTS.iter().all(|count| count.load(SeqCst) >= 50), "{FIRSTS:?}");
}

#[test]
fn a_wide_race_shrinks_to_two_calls_even_if_three_do_not_fail() {
    let ping = contract("operation Ping() { respond ok { ok: true } }");
    let system = InProcess::new(AtomicU32::default, |in_flight, _, _| {
        in_flight.fetch_add(1, SeqCst);
        pause();
        let is_odd = in_flight.load(SeqCst) % 2 == 1;
        pause();
        in_flight.fetch_sub(1, SeqCst);
        json!({ "ok": is_odd })
    });
    let calls = vec![json!({ "operation": "Ping" }); 4];
    let report = test(&ping, system, &given(json!([calls])));
    assert_eq!(operations(only_failure(&report)), ["Ping", "Ping"]);
}

#[test]
fn a_failure_shrinks_even_if_the_race_before_it_never_ends_that_way_again() {
    let register = contract(
        "state value: int = 0
         operation One() { value = 1 }
         operation Two() { value = 2 }
         operation Get() { respond ok { value } }
         operation Ping() { respond ok { ok: true } }",
    );
    let pings = AtomicU32::new(0);
    let system = InProcess::new(AtomicI64::default, move |value, name, _| {
        let slower = if pings.load(SeqCst) == 0 { "Two" } else { "One" };
        if name == slower {
            (0..5).for_each(|_| pause());
        }
        match name {
            "One" => value.store(1, SeqCst),
            "Two" => value.store(2, SeqCst),
            "Ping" => drop(pings.fetch_add(1, SeqCst)),
            _ => {}
        }
        json!({ "value": value.load(SeqCst), "ok": value.load(SeqCst) != 2 })
    });
    let scenario = given(json!([
        [{ "operation": "One" }, { "operation": "Two" }],
        { "operation": "Get" },
        { "operation": "Ping" },
    ]));
    let report = test(&register, system, &scenario);
    assert_eq!(operations(only_failure(&report)), ["Two", "Ping"]);
}
