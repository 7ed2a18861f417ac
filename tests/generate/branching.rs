//! Contracts in which the tester cannot pick what happens.

use statewalk::coverage::Reach;
use statewalk::json;

use super::system::System;
use super::*;

#[test]
fn on_random_machines_every_run_covers_what_is_sure_and_no_more_than_is_possible() {
    for seed in 0..150 {
        let machine = random_machine(seed, true);
        let graph = graph(&machine);
        for goal in PLANNED_GOALS {
            let (suite, _) =
                generate(&machine, &Options { max_calls: Some(40), ..aiming_at(goal) });
            for scenario in &suite {
                let mut coverage = Coverage::new(&machine, &graph);
                coverage.add(scenario).unwrap();
                let mut system = System::new(&machine, seed);
                system.run(scenario);
                for (index, edge) in graph.all_edges().iter().enumerate() {
                    let (label, from) = (graph.label(edge.label), graph.state(graph.source(index)));
                    let transition =
                        (from, label.call.clone(), label.outcome.clone(), graph.state(edge.to));
                    let excluded = if system.taken.contains(&transition) {
                        Reach::Missed
                    } else {
                        Reach::Covered
                    };
                    assert_ne!(
                        coverage.transition(index),
                        excluded,
                        "seed {seed}, {}",
                        scenario.name
                    );
                }
            }
        }
    }
}

#[test]
fn background_work_is_polled_for_and_reported_apart() {
    let (suite, report) = generate(&model("jobs", &[]), &Options::default());
    let poll = steps(&suite).find(|step| !step.poll_until.is_empty()).unwrap();
    let status = |name| json!({ "status": 200, "body": { "status": name } });
    assert_eq!(poll.poll_until, [status("done"), status("failed")]);
    assert_eq!(poll.expect.len(), 4);
    let transitions = report.coverage.transitions;
    assert!(transitions.covered > 0 && transitions.possible > 0);
    assert_eq!(transitions.covered + transitions.possible, 180);
}

#[test]
fn work_that_need_not_finish_is_not_waited_for() {
    let polls = |actions: &str| {
        let source =
            format!("state n: int = 0\noperation Get() {{ respond ok {{ n }} }}\n{actions}");
        steps(&generate(&contract(&source), &Options::default()).0)
            .any(|step| !step.poll_until.is_empty())
    };
    assert!(polls("fair action Finish() { require n == 0; n = 1 }"));
    assert!(!polls("action Finish() { require n == 0; n = 1 }"));
    assert!(!polls("fair action Try() { require n < 2; either { n = 1 - n } or { n = 2 } }"));
    assert!(!polls(
        "fair action Try() { require n == 0; either { n = 0 } or { n = 1 } }\naction Undo() { n = 0 }"
    ));
}

#[test]
fn with_several_initial_states_only_calls_allowed_in_all_are_made() {
    let door = contract(
        "state open: bool = false
         init { choose it in [false, true]; open = it }
         operation Look() { respond ok { open } }
         operation Open() { open = true }
         operation Enter() { require open }",
    );
    let (suite, report) = generate(&door, &aiming_at(Goal::Transitions));
    system::passes(&door, &suite);
    assert_eq!(suite[0].steps().find(|step| step.operation == "Look").unwrap().expect.len(), 2);
    assert_eq!((report.coverage.transitions.covered, report.coverage.transitions.possible), (3, 2));
}

#[test]
fn a_branch_is_tried_even_where_its_sibling_is_cut() {
    let flaky = contract(
        "state n: int = 0\noperation Add() { either { n += 1; respond ok } or { respond busy { status: 503 } } }\nbound { n <= 2 }",
    );
    let transitions = generate(&flaky, &Options::default()).1.coverage.transitions;
    assert_eq!((transitions.possible, transitions.total), (5, 5));
}

#[test]
fn an_observed_value_is_expected_by_its_type() {
    let store = contract(
        r#"state revision: int = 0
           operation Put() {
               let seen = observe("/body/revision", revision + 1)
               require seen > revision
               revision = seen
               respond ok { body: { revision } }
           }
           bound { revision <= 3 }"#,
    );
    let (suite, _) = generate(&store, &Options::default());
    let expected: Vec<_> = steps(&suite).map(|step| step.expect[0].response.clone()).collect();
    assert_eq!(expected, [1, 2, 3].map(|n| json!({ "body": { "revision": { "$like": n } } })));
}
