//! Generated suites, their coverage, and their fault scores.

mod branching;
mod commands;
mod coverage;
mod effects;
mod goals;
mod system;
mod tokens;

use statewalk::coverage::{Coverage, Summary};
use statewalk::generate::{Generator, Goal, Options, Report};
use statewalk::graph::StateGraph;
use statewalk::trace::{Scenario, Step};
use statewalk::{Contract, explore};

const PLANNED_GOALS: [Goal; 7] = [
    Goal::Outcomes,
    Goal::States,
    Goal::Transitions,
    Goal::Effects,
    Goal::Pairs,
    Goal::Races,
    Goal::Faults,
];

fn model(name: &str, overrides: &[(&str, &str)]) -> Contract {
    let overrides: Vec<_> = overrides.iter().map(|&(name, it)| (name.into(), it.into())).collect();
    Contract::load(format!("models/{name}.contract"), &overrides).unwrap()
}

fn contract(declarations: &str) -> Contract {
    Contract::parse("test.contract", &format!("contract Test\n{declarations}"), &[]).unwrap()
}

/// A bank with two accounts and 49 states.
fn small_bank() -> Contract {
    model("bank", &[("Cap", "50")])
}

fn graph(contract: &Contract) -> StateGraph<'_, <Contract as statewalk::Model>::State> {
    StateGraph::build(contract, &explore::Options { keep_going: true, ..Default::default() })
}

fn aiming_at(goal: Goal) -> Options {
    Options { goal, ..Options::default() }
}

fn generate(contract: &Contract, options: &Options) -> (Vec<Scenario>, Report) {
    let graph = StateGraph::build(contract, &options.exploration(Default::default()));
    let mut generator = Generator::new(contract, &graph, options);
    (generator.by_ref().map(Result::unwrap).collect(), generator.report())
}

/// What the scenarios or traces cover, with their fault score.
fn measure(contract: &Contract, scenarios: &[Scenario]) -> Summary {
    let graph = graph(contract);
    let mut coverage = Coverage::new(contract, &graph).with_faults();
    scenarios.iter().for_each(|scenario| coverage.add(scenario).unwrap());
    coverage.summary()
}

fn steps(suite: &[Scenario]) -> impl Iterator<Item = &Step> {
    suite.iter().flat_map(Scenario::steps)
}

/// A random contract of a few states, whose calls answer one of a few responses.
/// With `branches`, some calls have two results, and there is an action.
fn random_machine(seed: u64, branches: bool) -> Contract {
    let mut random = fastrand::Rng::with_seed(seed);
    let (states, responses) = (random.u32(2..7), random.u32(1..4));
    let mut source = String::from("state at: int = 0\nterminal { true }\n");
    for operation in 0..random.u32(1..4) {
        source += &format!("operation Call{operation}() {{\n match at {{\n");
        for state in 0..states {
            let is_allowed = random.u32(..8) > 0;
            let forks = branches && random.u32(..4) == 0;
            let mut result = || {
                let (to, said) = (random.u32(..states), random.u32(..responses));
                format!(
                    "{{ require {is_allowed}; at = {to}; respond said{said} {{ said: {said} }} }}"
                )
            };
            let body =
                if forks { format!("{{ either {} or {} }}", result(), result()) } else { result() };
            let arm = if state + 1 == states { "_".into() } else { state.to_string() };
            source += &format!("  {arm} => {body}\n");
        }
        source += " }\n}\n";
    }
    if branches {
        let (from, to) = (random.u32(..states), random.u32(..states));
        source += &format!("fair action Drift() {{ require at == {from}; at = {to} }}\n");
    }
    contract(&source)
}
