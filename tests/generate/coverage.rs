//! Coverage of scenarios written by hand, and of traces.

use statewalk::coverage::{GapKind, Status, UncreditedKind};
use statewalk::trace::{self, Entry, Nesting};

use super::*;

fn scenario(text: &str) -> Scenario {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("[{text}]")).unwrap();
    trace::read(&file, Nesting::Groups).unwrap().scenarios.remove(0)
}

fn bank_step(operation: &str, amount: u32) -> String {
    let amount = if amount > 0 { format!(r#", "amount": {amount}"#) } else { String::new() };
    format!(r#"{{"operation": "{operation}", "request": {{"accountId": "alice"{amount}}}}}"#)
}

#[test]
fn a_scenario_may_leave_the_graph_and_come_back() {
    let calls = [("CreateAccount", 0), ("Deposit", 1000), ("Withdraw", 990), ("Deposit", 10)];
    let calls = calls.map(|(operation, amount)| bank_step(operation, amount));
    let summary = measure(&small_bank(), &[scenario(&calls.join(","))]);
    assert_eq!(
        [summary.states, summary.transitions, summary.outcomes].map(|it| it.covered),
        [4, 2, 3]
    );
}

#[test]
fn a_group_is_sure_only_of_what_every_order_does() {
    let text = format!(
        "{}, [{}, {}]",
        bank_step("CreateAccount", 0),
        bank_step("Deposit", 10),
        bank_step("Deposit", 30)
    );
    let summary = measure(&small_bank(), &[scenario(&text)]);
    assert_eq!((summary.transitions.covered, summary.transitions.possible), (1, 4));
    assert_eq!((summary.states.covered, summary.states.possible), (3, 2));
}

#[test]
fn the_way_to_each_gap_is_the_shortest_and_covers_it() {
    for contract in [model("bank", &[("Cap", "10")]), model("todo", &[("MaxTodos", "1")])] {
        let before = measure(&contract, &[]);
        let ways = before.gaps.iter().map(|gap| {
            let steps = gap.steps.clone().unwrap();
            assert_eq!(steps.len(), gap.depth as usize);
            Scenario { name: String::new(), entries: steps.into_iter().map(Entry::Step).collect() }
        });
        assert_eq!(
            before.gaps.iter().filter(|it| it.kind == GapKind::Transition).count() as u64,
            before.transitions.total
        );
        assert_eq!(measure(&contract, &ways.collect::<Vec<_>>()).gaps.len(), 0);
    }
}

#[test]
fn unreachable_outcomes_are_told_from_unvisited_ones() {
    let statuses = |limit: &str| {
        let source =
            format!("state n: int = 0\noperation Add() {{ if n > 5 {{ respond full }}; {limit}");
        let summary = measure(&contract(&source), &[]);
        (
            summary.operations[0].outcomes.iter().map(|it| it.status).collect::<Vec<_>>(),
            summary.outcomes.total,
        )
    };
    assert_eq!(statuses("n = 1; respond ok }"), (vec![Status::Unreachable, Status::Missed], 1));
    assert_eq!(
        statuses("n += 1; respond ok }\nbound { n < 3 }"),
        (vec![Status::OutOfBounds, Status::Missed], 1)
    );
}

#[test]
fn a_trace_is_credited_with_what_all_its_explanations_share() {
    let jobs = model("jobs", &[]);
    let submit = r#"{"operation": "Submit", "request": {"name": "a"}"#;
    let poll = r#"{"operation": "Poll", "request": {"name": "a"}, "response": {"status": 200, "body": {"status": "done"}}}"#;
    let covered = |text: String| measure(&jobs, &[scenario(&text)]).transitions.covered;
    assert_eq!(covered(format!(r#"{submit}, "lost": true}}"#)), 0);
    assert_eq!(covered(format!(r#"{submit}, "response": {{"status": 202}}}}"#)), 1);
    assert_eq!(covered(format!(r#"{submit}, "lost": true}}, {poll}"#)), 4);
}

#[test]
fn traces_of_a_deterministic_suite_cover_and_catch_what_it_does() {
    let todo = model("todo", &[("MaxTodos", "1")]);
    let (suite, _) = generate(&todo, &aiming_at(Goal::Transitions));
    let traces: Vec<_> = suite.iter().map(|it| system::System::new(&todo, 0).run(it)).collect();
    let (planned, real) = (measure(&todo, &suite), measure(&todo, &traces));
    assert_eq!(real.transitions, planned.transitions);
    assert_eq!(real.faults.unwrap().all, planned.faults.unwrap().all);
}

#[test]
fn merging_is_the_same_as_adding() {
    let bank = small_bank();
    let (graph, (suite, report)) = (graph(&bank), generate(&bank, &aiming_at(Goal::States)));
    let mut parts = [(); 2].map(|()| Coverage::new(&bank, &graph));
    suite.iter().enumerate().for_each(|(index, it)| parts[index % 2].add(it).unwrap());
    let [mut merged, other] = parts;
    assert_ne!(merged.summary().states, report.coverage.states);
    merged.merge(&other);
    assert_eq!(
        serde_json::to_value(merged.summary()).unwrap(),
        serde_json::to_value(report.coverage).unwrap()
    );
}

#[test]
fn steps_that_cannot_be_credited_say_why() {
    let lock = contract(
        r#"token Key = "none"
           state key: Key? = none
           operation Lock() { require key == none; key = Key.fresh(); respond ok { key } }
           operation Peek(given in Key.all()) { assume given == key }
           operation Idle() {}"#,
    );
    let graph = graph(&lock);
    let take = r#"{"operation": "Lock"}"#;
    for (text, kind, message) in [
        (
            r#"{"operation": "Lok"}"#,
            UncreditedKind::Invalid,
            "step 1: the contract has no operation `Lok`",
        ),
        (
            &format!("{take}, {take}"),
            UncreditedKind::Invalid,
            "step 2: the contract does not allow Lock() in {key: Key#1}",
        ),
        (
            r#"{"operation": "Peek", "request": {"given": {"$token": "k"}}}"#,
            UncreditedKind::Invalid,
            "step 1: no earlier step binds `k`",
        ),
        (
            r#"{"operation": "Peek", "request": {"given": "x"}}"#,
            UncreditedKind::Unknown,
            "step 1: the contract does not say what",
        ),
        (r#"{"operation": "Lock", "response": {}}"#, UncreditedKind::Rejected, "step 1, Lock"),
    ] {
        let problem = Coverage::new(&lock, &graph).add(&scenario(text)).unwrap_err();
        assert!(problem.kind == kind && problem.message.starts_with(message), "{problem:?}");
    }
}
