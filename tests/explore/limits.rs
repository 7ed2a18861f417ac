//! Searches that are cut short, and ones that are very deep.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use statewalk::check::check;
use statewalk::explore::{Extent, Options};
use statewalk::graph::StateGraph;
use statewalk::{Limits, Stop, Verdict};

use crate::{contract, model, with_threads};

const ENDLESS: &str = "contract Endless
    state flag: bool = false
    state count: int = 0
    operation Flip() { flag = !flag }
    operation Add() { count += 1 }
    invariant Positive { count >= 0 }";

fn limited(limits: Limits) -> Options {
    Options { limits, ..Options::default() }
}

#[test]
fn each_limit_is_inconclusive() {
    for (stop, limits) in [
        (Stop::States, Limits { max_states: Some(1000), ..Limits::default() }),
        (Stop::Memory, Limits { max_memory: 1, ..Limits::default() }),
        (Stop::Time, Limits { deadline: Some(Instant::now()), ..Limits::default() }),
    ] {
        let report = check(&contract(ENDLESS), &limited(limits));
        assert_eq!((report.stop, report.extent), (Some(stop), Extent::Stopped));
        assert!(report.properties.iter().all(|property| property.verdict == Verdict::Inconclusive));
    }
}

#[test]
fn an_interrupt_keeps_what_is_known_and_names_what_grows() {
    let mut options = Options::default();
    let interrupt = options.limits.interrupt.clone();
    options.progress =
        Some(Arc::new(move |seen| interrupt.store(seen.states > 500, Ordering::Relaxed)));
    let report = check(&contract(ENDLESS), &options);
    assert_eq!((report.stop, report.verdict()), (Some(Stop::Interrupt), Verdict::Inconclusive));
    assert!(report.states > 500);
    assert_eq!(report.growing.as_deref(), Some("count"));
}

#[test]
fn the_limit_on_states_cuts_at_one_place_whatever_the_threads() {
    let model = model("twophase", &[("N", "5")]);
    let options = limited(Limits { max_states: Some(5000), ..Limits::default() });
    let [one, eight] = [1, 8].map(|threads| {
        let graph = with_threads(threads, || StateGraph::build(&model, &options));
        assert!((4980..=5000).contains(&graph.state_count()));
        let last = graph.states().next_back().unwrap();
        assert_eq!(graph.path_to(last).end(), last);
        graph.all_edges().to_vec()
    });
    assert_eq!(one, eight);
}

#[test]
fn a_limit_that_is_just_met_is_not_passed() {
    let verdict = |most| {
        let options = limited(Limits { max_states: Some(most), ..Limits::default() });
        check(&model("bank", &[]), &options).verdict()
    };
    assert_eq!([verdict(144), verdict(143)], [Verdict::Holds, Verdict::Inconclusive]);
}

#[test]
fn a_long_chain_has_a_whole_counterexample() {
    let source =
        "contract C\nstate n: int = 0\naction Add() { n += 1 }\ninvariant I { n < 20_000 }";
    let report = check(&contract(source), &Options::default());
    assert_eq!(report.properties[0].witness.as_ref().unwrap().steps.len(), 20_000);
}

/// Each is too much for the evaluator, though nothing is known to be wrong with it.
const TOO_MUCH: [&str; 7] = [
    "operation Go() { s += s }",
    "operation Go() { s = s + s + s }",
    "operation Go() { require (0..9_000_000_000).to_set().len() > s.len() }",
    "operation Go() { require (0..64).to_set().subsets().len() > 0 }",
    "operation Go() { choose _ in 0..1_000_000; require false }",
    "operation Go(a in 0..2000, b in 0..2000) {}",
    "operation Go() {}\ninvariant Slow { (0..9_000_000_000).all(|n| n >= 0) }",
];

#[test]
fn a_limit_on_evaluation_is_inconclusive() {
    for (declarations, keep_going) in TOO_MUCH.into_iter().zip([false, true].into_iter().cycle()) {
        let model = contract(&format!("contract C\nstate s: string = \"x\"\n{declarations}"));
        let report = check(&model, &Options { keep_going, ..Options::default() });
        let ending = (report.verdict(), report.stop, report.extent);
        let expected = (Verdict::Inconclusive, Some(Stop::Evaluation), Extent::Stopped);
        assert_eq!(ending, expected, "{declarations}");
    }
}
