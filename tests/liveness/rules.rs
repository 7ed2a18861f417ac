//! One small contract for each rule.

use statewalk::Verdict::{Holds, Inconclusive, Violated};
use statewalk::check::{Excuse, Kind, PropertyResult, Unmet};
use statewalk::explore::Options;
use statewalk::{Limits, json};

use crate::{judge, judge_with};

fn excuses(result: &PropertyResult) -> Vec<Excuse> {
    let Some(Unmet::Never(lasso)) = &result.unmet else { panic!("{result:?}") };
    lasso.possible.iter().map(|step| step.excuse).collect()
}

/// The lengths of the path and of the loop.
fn shape(result: &PropertyResult) -> (usize, usize) {
    let witness = result.witness.as_ref().unwrap();
    (witness.loop_from.unwrap(), witness.steps.len() - witness.loop_from.unwrap())
}

const COUNTER: &str = "state n: int = 0\nliveness L { n == 0 leads_to n == 3 }\n";

#[test]
fn a_run_may_idle_unless_a_step_is_fair() {
    let idle = judge(&format!("{COUNTER} action Up() {{ require n < 3; n += 1 }}"));
    assert_eq!(
        (idle.verdict, shape(&idle), excuses(&idle)),
        (Violated, (0, 0), vec![Excuse::Unfair])
    );
    assert_eq!(
        judge(&format!("{COUNTER} fair action Up() {{ require n < 3; n += 1 }}")).verdict,
        Holds
    );
}

#[test]
fn a_step_that_changes_nothing_neither_is_forced_nor_counts_as_taken() {
    assert_eq!(shape(&judge(&format!("{COUNTER} fair action Stay() {{ n = n }}"))), (0, 0));
    assert_eq!(
        judge(&format!("{COUNTER} fair action Try() {{ either {{ }} or {{ n = 3 }} }}")).verdict,
        Holds
    );
}

#[test]
fn only_strong_fairness_forces_a_step_that_comes_and_goes() {
    let with = |fairness| {
        judge(&format!(
            "{COUNTER} fair action Flip() {{ require n < 2; n = 1 - n }}
            {fairness} action Finish() {{ require n == 1; n = 3 }}"
        ))
    };
    assert_eq!(
        (shape(&with("fair")), excuses(&with("fair"))),
        ((0, 2), vec![Excuse::Taken, Excuse::Starved])
    );
    assert_eq!(with("strong fair").verdict, Holds);
}

#[test]
fn a_cut_step_is_possible_and_leaves_a_debt_open() {
    let rising = format!("{COUNTER} fair action Up() {{ n += 1 }}\n");
    assert_eq!(judge(&format!("{rising} bound {{ n <= 2 }}")).verdict, Inconclusive);
    assert_eq!(judge(&format!("{rising} bound {{ n <= 3 }}")).verdict, Holds);
    let shallow = Options { depth: Some(2), ..Options::default() };
    assert_eq!(
        judge_with(&format!("contract C\n{rising}"), &shallow).properties[0].verdict,
        Inconclusive
    );
}

#[test]
fn a_search_that_stopped_decides_nothing() {
    let limits = Limits { max_states: Some(2), ..Limits::default() };
    let source = format!("contract C\n{COUNTER} fair action Up() {{ n += 1 }}");
    assert_eq!(
        judge_with(&source, &Options { limits, ..Options::default() }).properties[0].verdict,
        Inconclusive
    );
}

#[test]
fn fairness_follows_a_token_and_not_its_rank() {
    let replacing = |place| {
        judge(&format!(
            "token Id = 0\nstate ids: list<Id> = []\nstate done: bool = false
            init {{ ids = [Id.fresh(), Id.fresh()] }}
            action Replace() {{ ids.remove_at({place}); ids.push(Id.fresh()) }}
            fair action Serve(id in ids) {{ done = true }}
            liveness L {{ true leads_to done }}"
        ))
    };
    assert_eq!((shape(&replacing(0)), excuses(&replacing(0))), ((0, 1), vec![Excuse::Outlived; 2]));
    assert_eq!(replacing(1).verdict, Holds, "the older token stays, and must be served");
}

#[test]
fn the_first_instance_that_fails_is_named() {
    let result = judge(
        "state n: int = 0\nfair action Up() { require n < 11; n += 1 }
        liveness L(goal in 0..20) { n == 0 leads_to n == goal }",
    );
    let Some(Unmet::Never(lasso)) = &result.unmet else { panic!("{result:?}") };
    assert_eq!((&lasso.arguments, shape(&result)), (&json!({ "goal": 12 }), (11, 0)));
}

#[test]
fn an_error_in_a_side_is_reported_where_that_side_is_needed() {
    let report = |claim| {
        let source = "contract C\nstate n: int = 0\nfair action Up() { require n < 3; n += 1 }\nterminal { true }";
        judge_with(&format!("{source}\nliveness L {{ {claim} }}"), &Options::default())
    };
    for claim in ["1 / (n - 2) == 9 leads_to true", "n == 1 leads_to 1 / (n - 2) == 1"] {
        let report = report(claim);
        let error = report.properties.last().unwrap();
        assert_eq!(
            (report.properties[0].verdict, error.kind, error.verdict),
            (Inconclusive, Kind::Error, Violated)
        );
        assert_eq!(error.witness.as_ref().unwrap().steps.len(), 2);
    }
    assert_eq!(report("n == 1 leads_to 3 / n == 1").verdict(), Holds);
}

fn goes_round_a_ring(last: u32) {
    let ring = format!("state n: int = 0\nfair action Up() {{ n = (n + 1) % ({last} + 1) }}");
    assert_eq!(
        judge(&format!("{ring}\nliveness L {{ n == 0 leads_to n == {last} }}")).verdict,
        Holds
    );
    assert_eq!(
        shape(&judge(&format!("{ring}\nliveness L {{ true leads_to false }}"))),
        (0, last as usize + 1)
    );
}

#[test]
fn a_deep_graph_needs_no_stack() {
    goes_round_a_ring(30_000);
}

#[test]
#[ignore = "slow in a debug build"]
fn nor_does_one_a_million_states_deep() {
    goes_round_a_ring(1_000_000);
}

#[test]
fn the_bundled_models_have_the_verdicts_that_they_claim() {
    let verdicts = |source: &str| {
        let results = judge_with(source, &Options::default()).properties.into_iter();
        results.map(|result| result.verdict).collect::<Vec<_>>()
    };
    let philosophers = include_str!("../../models/philosophers.contract");
    assert_eq!(verdicts(philosophers), [Holds, Holds, Violated, Holds]);
    assert_eq!(
        verdicts(&philosophers.replace("fair action Take", "strong fair action Take")),
        [Holds; 4]
    );
    assert_eq!(
        verdicts(include_str!("../../models/election.contract")),
        [Holds, Holds, Violated, Holds]
    );
    assert_eq!(verdicts(include_str!("../../models/jobs.contract")), [Holds; 2]);
}

#[test]
fn a_rust_contract_is_judged_by_the_same_rules() {
    use statewalk::prelude::*;
    let verdict = |is_fair| {
        let mut spec = Spec::new("Ring", 0);
        let turn = spec.action("Turn", |(): &(), n: &u8| update(n, |n| *n = (*n + 1) % 4));
        if is_fair {
            turn.fair();
        }
        spec.liveness("ComesRound", |n| *n == 1, |n| *n == 0);
        statewalk::check::check(&spec, &Options::default()).verdict()
    };
    assert_eq!([verdict(true), verdict(false)], [Holds, Violated]);
}
