//! Known counts, and the rules for verdicts.

use statewalk::Verdict::{self, Holds, Inconclusive, Violated};
use statewalk::check::{Report, check};
use statewalk::explore::Extent::{Bounded, Complete, Stopped};
use statewalk::explore::Options;

use crate::{contract, model};

#[test]
fn bundled_models_have_their_known_counts() {
    for (name, constants, counts) in [
        ("bank", &[][..], (144, 2_376, 8, Bounded)),
        ("broker", &[], (72, 198, 9, Complete)),
        ("filter", &[], (2_287, 5_712, 34, Complete)),
        ("jobs", &[], (25, 180, 6, Complete)),
        ("kv", &[], (225, 1_770, 6, Bounded)),
        ("register", &[], (6, 186, 1, Complete)),
        ("todo", &[], (29, 434, 4, Bounded)),
        ("todo", &[("MaxTodos", "3")], (221, 5_282, 6, Bounded)),
        ("twophase", &[], (288, 1_145, 10, Complete)),
    ] {
        let report = check(&model(name, constants), &Options::default());
        assert_eq!(
            (report.states, report.transitions, report.depth, report.extent),
            counts,
            "{name}"
        );
        assert_eq!(report.verdict(), Holds, "{name}");
    }
}

/// Checks a counter that goes from 0 to 3, with more declarations.
fn counter(declarations: &str, options: &Options) -> Report {
    let source = format!(
        "contract C\nstate n: int = 0\noperation Add() {{ require n < 3; n += 1 }}\n{declarations}"
    );
    check(&contract(&source), options)
}

/// Each property's verdict, with the length of its path.
fn verdicts(report: &Report) -> Vec<(Verdict, Option<usize>)> {
    let properties = report.properties.iter();
    properties.map(|p| (p.verdict, p.witness.as_ref().map(|witness| witness.steps.len()))).collect()
}

#[test]
fn each_rule_gives_its_verdict() {
    const FINE: (Verdict, Option<usize>) = (Holds, None);
    const UNSURE: (Verdict, Option<usize>) = (Inconclusive, None);
    for (declarations, expected) in [
        ("", &[(Violated, Some(3))][..]),
        ("terminal { n == 9 }\nterminal { n == 3 }", &[FINE]),
        // A cut step is still a step, and the invariants of its target are still checked.
        ("bound { n < 2 }", &[FINE]),
        ("bound { n < 2 }\ninvariant I { n < 2 }", &[(Violated, Some(2)), FINE]),
        ("invariant I { n > 0 }", &[(Violated, Some(0)), UNSURE]),
        ("invariant I { n < 1 }\ninvariant J { n < 2 }", &[(Violated, Some(1)), UNSURE, UNSURE]),
        ("terminal { true }\nreachable R { n == 2 }", &[(Holds, Some(2)), FINE]),
        ("terminal { true }\nreachable R { n == 4 }", &[(Violated, None), FINE]),
        ("bound { n < 2 }\nreachable R { n == 2 }", &[UNSURE, FINE]),
        ("operation Check() { assert n != 1 }", &[UNSURE, (Violated, Some(2))]),
        ("operation Skip() { assume n == 3 }", &[FINE]),
        ("invariant I { 1 / (2 - n) >= 0 }", &[UNSURE, UNSURE, (Violated, Some(2))]),
        ("bound { 1 / (1 - n) > 0 }", &[UNSURE, (Violated, Some(1))]),
        ("operation Pick(x in [1 / (1 - n)]) {}", &[UNSURE, (Violated, Some(1))]),
        ("init { require false }", &[UNSURE, (Violated, None)]),
    ] {
        assert_eq!(
            verdicts(&counter(declarations, &Options::default())),
            expected,
            "{declarations}"
        );
    }
}

#[test]
fn keep_going_decides_every_property() {
    let options = Options { keep_going: true, ..Options::default() };
    let report = counter("invariant I { n < 1 }\ninvariant J { n < 9 }", &options);
    assert_eq!(verdicts(&report), [(Violated, Some(1)), (Holds, None), (Violated, Some(3))]);
    assert_eq!(report.extent, Complete);
    assert_eq!(counter("invariant I { n < 1 }", &Options::default()).extent, Stopped);
}

#[test]
fn a_depth_keeps_the_transitions_among_its_states() {
    let options = Options { depth: Some(1), ..Options::default() };
    let report = counter("operation Reset() { n = 0 }", &options);
    assert_eq!((report.states, report.transitions, report.extent), (2, 3, Bounded));
}

#[test]
fn an_initial_state_is_never_cut() {
    let report = counter("operation Reset() { n = 0 }\nbound { n == 1 }", &Options::default());
    assert_eq!((report.states, report.transitions), (2, 3));
}

#[test]
fn parts_that_never_run_are_warned_of() {
    let declarations = "action Never() { require n > 5 }
        operation Get() { if n > 5 { respond high }\n respond low }";
    assert_eq!(
        counter(declarations, &Options::default()).warnings,
        ["action Never is never enabled", "outcome Get.high is never reached"]
    );
}

#[test]
fn a_counterexample_labels_each_token_once() {
    let source = "contract C
        token Id = \"none\"
        state ids: set<Id> = set{}
        state drops: int = 0
        operation Make() { require ids.is_empty(); let id = Id.fresh(); ids.insert(id); respond ok { id } }
        operation Drop(id in ids) { ids.remove(id); drops += 1 }
        invariant Few { drops < 2 }";
    let report = check(&contract(source), &Options::default());
    let steps = &report.properties[0].witness.as_ref().unwrap().steps;
    assert_eq!(steps[2].bind, [("Id#2".into(), "/id".into())]);
    assert_eq!(steps[3].call.request.to_string(), r#"{"id":{"$token":"Id#2"}}"#);
}
