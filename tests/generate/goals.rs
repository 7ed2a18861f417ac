//! What each goal covers, and what the limits do to it.

use std::collections::HashSet;

use statewalk::Model;
use statewalk::generate::{MaxLength, Walker};
use statewalk::graph::StateId;
use statewalk::trace::{Dropped, Entry, SuiteWriter};

use super::*;

fn unlimited(goal: Goal) -> Options {
    Options { max_length: MaxLength::Unlimited, ..aiming_at(goal) }
}

#[test]
fn the_tour_of_the_bank_is_the_shortest() {
    for (accounts, cap, calls) in [
        (r#"["a"]"#, "100", 128),
        (r#"["a", "b"]"#, "50", 924),
        (r#"["a", "b"]"#, "100", 3072),
        (r#"["a", "b", "c"]"#, "100", 55_296),
    ] {
        let bank = model("bank", &[("Accounts", accounts), ("Cap", cap)]);
        let (_, report) = generate(&bank, &unlimited(Goal::Transitions));
        assert_eq!((report.calls, report.findings.lower_bound), (calls, Some(calls)));
        assert_eq!(report.coverage.transitions.covered, report.coverage.transitions.total);
    }
}

#[test]
fn a_right_system_passes_every_goal() {
    for contract in [
        model("bank", &[("Cap", "20")]),
        model("todo", &[("Titles", r#"["tea"]"#)]),
        model("jobs", &[]),
    ] {
        for goal in PLANNED_GOALS.into_iter().chain([Goal::Random]) {
            let (suite, report) =
                generate(&contract, &Options { max_calls: Some(1500), ..aiming_at(goal) });
            assert!((1..=1500).contains(&report.calls), "{goal:?}");
            assert!(suite.iter().all(|scenario| scenario.steps().count() <= 50), "{goal:?}");
            system::passes(&contract, &suite);
        }
    }
}

#[test]
fn the_smoke_suite_meets_each_outcome_and_reachable_goal() {
    let counter = contract(
        "state n: int = 0
         operation Add() { n += 1 }
         operation Get() { if n == 0 { respond none_yet }; respond ok { n } }
         reachable Seven { n == 7 }
         bound { n <= 20 }",
    );
    let (suite, report) = generate(&counter, &aiming_at(Goal::Outcomes));
    assert_eq!(report.coverage.outcomes.covered, 3);
    assert_eq!(report.coverage.states.covered, 8);
    assert!(steps(&suite).count() <= 10);
}

#[test]
fn states_take_far_fewer_calls_than_transitions() {
    let (_, report) = generate(&model("bank", &[]), &aiming_at(Goal::States));
    assert_eq!(report.coverage.states.covered, 144);
    assert!(report.calls < 2 * 144, "{}", report.calls);
}

#[test]
fn pairs_has_each_two_consecutive_transitions() {
    let bank = model("bank", &[("Accounts", r#"["a"]"#), ("Cap", "30")]);
    let graph = graph(&bank);
    let (suite, report) = generate(&bank, &aiming_at(Goal::Pairs));
    let mut made = HashSet::new();
    for scenario in &suite {
        let path = scenario.steps().scan(StateId(0), |at, step| {
            let index = graph.edge_range(*at).find(|&index| {
                let call = &graph.label(graph.all_edges()[index].label).call;
                bank.signature().operation(call.operation).name == step.operation
                    && call.request == step.request
            })?;
            *at = graph.all_edges()[index].to;
            Some(index)
        });
        made.extend(path.collect::<Vec<_>>().windows(2).map(<[_]>::to_vec));
    }
    let total: usize = graph.all_edges().iter().map(|edge| graph.edges(edge.to).len()).sum();
    let pairs = report.findings.pairs.unwrap();
    assert_eq!((made.len(), pairs.covered, pairs.total), (total, total, total));
}

#[test]
fn a_budget_goes_to_outcomes_then_states_then_transitions_then_proofs() {
    let bank = small_bank();
    let within = |calls| {
        let (_, report) =
            generate(&bank, &Options { max_calls: Some(calls), ..Options::default() });
        assert!(report.calls <= calls && report.findings.ran_out_of_calls, "{calls}");
        let Summary { outcomes, states, transitions, .. } = report.coverage;
        let proved = report.findings.proofs.and_then(|it| it.proved).map_or(0, |it| it.covered);
        ([outcomes, states, transitions].map(|count| count.covered == count.total), proved > 0)
    };
    assert_eq!(within(3), ([false, false, false], false));
    assert_eq!(within(15), ([true, false, false], false));
    assert_eq!(within(120), ([true, true, false], false));
    assert_eq!(within(1050), ([true, true, true], true));
}

#[test]
fn a_short_length_says_what_it_cannot_reach() {
    let (suite, report) =
        generate(&small_bank(), &Options { max_length: 3.into(), ..Options::default() });
    assert!(suite.iter().all(|scenario| scenario.steps().count() <= 3));
    let transitions = report.coverage.transitions;
    assert_eq!(transitions.covered + report.findings.too_deep as u64, transitions.total);
    assert!(report.findings.too_deep > 0);
}

#[test]
fn races_are_distinct_cases_followed_by_reads() {
    let (suite, _) = generate(&small_bank(), &Options { width: 2, ..aiming_at(Goal::Races) });
    let mut raced = HashSet::new();
    for scenario in &suite {
        let group =
            scenario.entries.iter().position(|entry| matches!(entry, Entry::Group(_))).unwrap();
        let [one, other] = scenario.entries[group].steps() else { panic!("{}", scenario.name) };
        assert_eq!(one.request.get("accountId"), other.request.get("accountId"));
        let [Entry::Step(read)] = &scenario.entries[group + 1..] else {
            panic!("{}", scenario.name)
        };
        assert_eq!(
            (read.operation.as_str(), read.request.get("accountId")),
            ("GetBalance", one.request.get("accountId"))
        );
        raced.insert(format!("{} {}", one.operation, other.operation));
    }
    for pair in [
        "CreateAccount CreateAccount",
        "Deposit Deposit",
        "Withdraw Withdraw",
        "Deposit DeleteAccount",
    ] {
        assert!(raced.contains(pair), "{pair}");
    }
    assert!(suite.len() < 40, "{}", suite.len());
    let (wide, _) = generate(&small_bank(), &aiming_at(Goal::Races));
    assert_eq!(wide.iter().flat_map(|it| &it.entries).map(|it| it.steps().len()).max(), Some(3));
}

#[test]
fn writes_that_commute_still_race() {
    let counter = contract(
        "state n: int = 0\noperation Add() { n += 1 }\noperation Get() { respond ok { n } }\nbound { n <= 3 }",
    );
    let (suite, _) = generate(&counter, &aiming_at(Goal::Races));
    assert!(suite.iter().any(|it| it.name.starts_with("Add() racing Add(), then Get [")));
}

#[test]
fn faults_drop_each_half_of_each_write_alone_and_in_a_race() {
    let (suite, _) = generate(&small_bank(), &aiming_at(Goal::Faults));
    let mut cases = HashSet::new();
    for scenario in &suite {
        let at = scenario
            .entries
            .iter()
            .position(|it| it.steps().iter().any(|it| it.drop.is_some()))
            .unwrap();
        let lost = scenario.entries[at].steps().iter().find(|step| step.drop.is_some()).unwrap();
        let next = &scenario.entries[at + 1].steps()[0];
        let retries = (&next.operation, &next.request) == (&lost.operation, &lost.request);
        cases.insert((
            lost.operation.as_str(),
            lost.drop.unwrap(),
            retries,
            scenario.entries[at].steps().len(),
        ));
    }
    for write in ["CreateAccount", "Deposit", "Withdraw", "DeleteAccount"] {
        for half in [Dropped::Request, Dropped::Response] {
            assert!(
                cases.contains(&(write, half, true, 1)) && cases.contains(&(write, half, false, 1))
            );
        }
        assert!(cases.contains(&(write, Dropped::Response, true, 2)));
    }
}

#[test]
fn random_walks_follow_their_seed_on_an_unbounded_contract() {
    let counter =
        contract("state n: int = 0\noperation Add(by in 1..9) { n += by; respond ok { n } }");
    let graph =
        StateGraph::build(&counter, &explore::Options { depth: Some(0), ..Default::default() });
    let walks = |seed| -> Vec<Scenario> {
        let options = Options { seed, max_calls: Some(120), ..aiming_at(Goal::Random) };
        Generator::new(&counter, &graph, &options).map(Result::unwrap).collect()
    };
    assert_eq!(walks(1).iter().map(|it| it.entries.len()).collect::<Vec<_>>(), [50, 50, 20]);
    assert_eq!(walks(1), walks(1));
    assert_ne!(walks(1), walks(2));
    system::passes(&counter, &walks(1));
}

#[test]
fn a_contract_with_no_operations_has_an_empty_suite() {
    let clock = contract("state n: int = 0\naction Tick() { n = (n + 1) % 3 }");
    for goal in PLANNED_GOALS.into_iter().chain([Goal::Random]) {
        let (suite, report) = generate(&clock, &aiming_at(goal));
        assert_eq!((suite.len(), report.findings.ran_out_of_calls), (0, false), "{goal:?}");
    }
}

#[test]
fn a_deep_chain_is_one_long_scenario_or_a_reported_limit() {
    let chain = contract("state n: int = 0\noperation Add() { n += 1 }\nbound { n <= 30000 }");
    let (_, whole) = generate(&chain, &unlimited(Goal::Effects));
    assert_eq!((whole.scenarios, whole.coverage.transitions.covered), (1, 30_000));
    let (_, short) = generate(&chain, &Options::default());
    assert_eq!((short.calls, short.findings.too_deep), (1000, 29_000));
}

#[test]
fn the_streamed_file_is_the_scenarios_written_one_by_one() {
    for (contract, goal) in [
        (small_bank(), Goal::Effects),
        (small_bank(), Goal::Races),
        (model("todo", &[]), Goal::States),
    ] {
        let (signature, graph) = (contract.signature(), graph(&contract));
        let (suite, report) = generate(&contract, &aiming_at(goal));
        let mut writer =
            SuiteWriter::new(Vec::new(), &signature.name, &signature.fingerprint()).unwrap();
        suite.iter().for_each(|scenario| writer.write(scenario).unwrap());
        let (mut generator, mut streamed) =
            (Generator::new(&contract, &graph, &aiming_at(goal)), Vec::new());
        generator.write(&mut streamed, |_| {}).unwrap();
        assert_eq!(String::from_utf8(streamed), String::from_utf8(writer.finish().unwrap()));
        assert_eq!(generator.report().coverage.transitions, report.coverage.transitions);
        assert_eq!(generator.planned(), Some((suite.len(), report.calls)));
        assert_eq!(suite.iter().map(|it| &it.name).collect::<HashSet<_>>().len(), suite.len());
    }
}

#[test]
fn a_walk_of_ones_own_becomes_a_scenario() {
    let todo = model("todo", &[]);
    let graph = graph(&todo);
    let mut walker = Walker::new(&todo, &graph);
    let suite: Vec<_> =
        graph.states().map(|id| walker.scenario(&graph.path_to(id)).unwrap()).collect();
    assert_eq!(walker.coverage().summary().states.covered, 29);
    system::passes(&todo, &suite);
    let mut broken = graph.path_to(StateId(28));
    broken.edges.remove(0);
    assert!(walker.scenario(&broken).is_err());
}
