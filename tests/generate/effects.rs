//! The default suite against planted faults, and the fault score against a plain simulation.

use std::collections::HashSet;

use statewalk::graph::{Edge, StateId, Topology};
use statewalk::model::Call;
use statewalk::{Model, json};

use super::*;

#[test]
fn the_default_bank_suite_catches_every_fault_within_half_again_of_the_tour() {
    for (accounts, cap, tour) in
        [(r#"["a"]"#, "100", 128), (r#"["a", "b"]"#, "50", 924), (r#"["a", "b"]"#, "100", 3072)]
    {
        let bank = model("bank", &[("Accounts", accounts), ("Cap", cap)]);
        let (suite, report) = generate(&bank, &Options::default());
        let score = measure(&bank, &suite).faults.unwrap();
        assert!(report.calls * 2 <= tour * 3, "{} calls", report.calls);
        assert_eq!((score.all.caught, score.sampled), (score.all.total, false));
    }
}

#[test]
fn a_plain_tour_lets_faults_through() {
    let bank = small_bank();
    let score = measure(&bank, &generate(&bank, &aiming_at(Goal::Transitions)).0).faults.unwrap();
    assert_eq!(score.wrong_target.total, 36_288);
    assert_eq!(score.wrong_response.caught, 756);
    assert!(score.wrong_target.caught < 36_288 && score.survivors.iter().all(|it| it.is_taken));
}

#[test]
fn a_write_that_only_replaces_a_token_is_checked() {
    let todo = model("todo", &[]);
    let score = measure(&todo, &generate(&todo, &Options::default()).0).faults.unwrap();
    assert_eq!(score.all.caught, score.all.total);
}

#[test]
fn states_that_no_calls_tell_apart_are_reported() {
    let hidden = contract(
        "state shown: bool = false
         state writes: int = 0
         operation Put(value in [false, true]) { shown = value; writes += 1 }
         operation Get() { respond ok { shown } }
         bound { writes <= 2 }",
    );
    let proofs = generate(&hidden, &Options::default()).1.findings.proofs.unwrap();
    assert_eq!(proofs.states_with_twins, 5);
    assert_eq!(
        proofs.twins[1],
        [json!({ "shown": true, "writes": 1 }), json!({ "shown": true, "writes": 2 })]
    );
    assert_eq!(
        generate(&small_bank(), &Options::default()).1.findings.proofs.unwrap().states_with_twins,
        0
    );
}

fn step(graph: &Topology, from: StateId, call: &Call) -> Option<Edge> {
    graph.edges(from).iter().copied().find(|edge| graph.label(edge.label).call == *call)
}

/// Whether any calls fail on a system in which one transition leads to `wrong`.
fn can_show(graph: &Topology, faulty: (StateId, Edge), wrong: StateId) -> bool {
    let (mut seen, mut open) = (HashSet::new(), vec![(faulty.1.to, wrong)]);
    while let Some((right, real)) = open.pop() {
        for edge in graph.edges(right) {
            let other = step(graph, real, &graph.label(edge.label).call);
            let Some(other) = other.filter(|other| other.label == edge.label) else { return true };
            let next = (edge.to, if (real, other) == faulty { wrong } else { other.to });
            open.extend(seen.insert(next).then_some(next));
        }
    }
    false
}

/// Whether the scenario fails on a system in which one transition leads to `wrong`.
fn catches(graph: &Topology, calls: &[Call], faulty: (StateId, Edge), wrong: StateId) -> bool {
    let (mut right, mut real) = (StateId(0), StateId(0));
    calls.iter().any(|call| {
        let expected = step(graph, right, call).unwrap();
        let Some(seen) = step(graph, real, call) else { return true };
        (right, real) = (expected.to, if (real, seen) == faulty { wrong } else { seen.to });
        seen.label != expected.label
    })
}

#[test]
fn on_random_machines_every_fault_that_can_show_is_caught_and_scored() {
    for seed in 0..300 {
        let machine = random_machine(seed, false);
        let (graph, (suite, _)) = (graph(&machine), generate(&machine, &Options::default()));
        let call = |step: &Step| Call {
            operation: machine.signature().find_operation(&step.operation).unwrap(),
            request: step.request.clone(),
        };
        let scenarios: Vec<Vec<Call>> =
            suite.iter().map(|it| it.steps().map(call).collect()).collect();
        let mut caught = 0;
        for (from, &edge) in
            graph.states().flat_map(|id| graph.edges(id).iter().map(move |it| (id, it)))
        {
            for wrong in graph.states().filter(|&id| id != edge.to) {
                let is_caught =
                    scenarios.iter().any(|calls| catches(&graph, calls, (from, edge), wrong));
                assert_eq!(
                    is_caught,
                    can_show(&graph, (from, edge), wrong),
                    "seed {seed}: {from:?} {edge:?} {wrong:?}"
                );
                caught += u64::from(is_caught);
            }
        }
        assert_eq!(
            measure(&machine, &suite).faults.unwrap().wrong_target.caught,
            caught,
            "seed {seed}"
        );
    }
}
