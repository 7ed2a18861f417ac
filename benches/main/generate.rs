//! The size and strength of generated suites, and the time that large ones take.

use std::io::{self, Write};

use statewalk::Contract;
use statewalk::coverage::{Caught, Coverage};
use statewalk::generate::{Generator, Goal, MaxLength, Options};
use statewalk::graph::StateGraph;

use crate::support::{fastest, figure, heading, row};

const FOUR_ACCOUNTS: (&str, &str) = ("Accounts", r#"["a","b","c","d"]"#);

fn load(model: &str, constants: &[(&str, &str)]) -> (String, Contract) {
    let sets: Vec<_> = constants.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let title = constants.iter().map(|(name, value)| format!(", `{name}={value}`"));
    let contract = Contract::load(format!("models/{model}.contract"), &sets).unwrap();
    (model.to_owned() + &title.collect::<String>(), contract)
}

fn shortest_tour() -> Options {
    Options { goal: Goal::Transitions, max_length: MaxLength::Unlimited, ..Options::default() }
}

pub fn strength() {
    heading(&[
        "Contract",
        "Transitions",
        "Tour's calls",
        "Faults caught",
        "Default suite's calls",
        "Against the tour",
        "Faults caught",
    ]);
    for (title, contract) in [
        load("bank", &[("Accounts", r#"["a"]"#)]),
        load("bank", &[("Cap", "50")]),
        load("bank", &[]),
        load("todo", &[]),
        load("inventory", &[]),
        load("kv", &[]),
        load("jobs", &[]),
    ] {
        let graph = StateGraph::build(&contract, &Default::default());
        let score = |options| {
            let mut coverage = Coverage::new(&contract, &graph).with_faults();
            for scenario in Generator::new(&contract, &graph, &options) {
                coverage.add(&scenario.unwrap()).unwrap();
            }
            (coverage.calls(), share(coverage.summary().faults.unwrap().all))
        };
        let ((tour, by_tour), (calls, caught)) =
            (score(shortest_tour()), score(Options::default()));
        let ratio = figure(calls as f64 / tour as f64, "x");
        row(&[&title, &graph.transition_count(), &tour, &by_tour, &calls, &ratio, &caught]);
    }
}

fn share(Caught { caught, possible, total }: Caught) -> String {
    let percent = |count: u64| format!("{}%", (count * 1000 / total) as f64 / 10.0);
    match possible {
        0 => percent(caught),
        _ => {
            format!("{} for sure, {} on some branches", percent(caught), percent(caught + possible))
        }
    }
}

/// Counts bytes, so that no disk is timed.
#[derive(Default)]
struct Counter(usize);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += std::hint::black_box(bytes).len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn speed() {
    heading(&[
        "Contract",
        "Goal",
        "Transitions",
        "Calls",
        "Against the lower bound",
        "Output",
        "Time",
        "For each call",
    ]);
    for cap in ["110", "200"] {
        let (title, bank) = load("bank", &[FOUR_ACCOUNTS, ("Cap", cap)]);
        let graph = StateGraph::build(&bank, &Default::default());
        for options in [shortest_tour(), Options::default()] {
            let (seconds, (report, Counter(bytes))) = fastest(|| {
                let mut generator = Generator::new(&bank, &graph, &options);
                let mut out = io::BufWriter::with_capacity(1 << 16, Counter::default());
                generator.write(&mut out, |_| {}).unwrap();
                (generator.report(), out.into_parts().0)
            });
            assert_eq!(report.coverage.transitions.covered, graph.transition_count() as u64);
            let calls = report.calls as f64;
            row(&[
                &title,
                &format!("{:?}", options.goal).to_lowercase(),
                &graph.transition_count(),
                &report.calls,
                &figure(report.findings.lower_bound.map(|bound| calls / bound as f64), "x"),
                &figure(bytes as f64 / 1e9, " GB"),
                &figure(seconds, " s"),
                &figure(seconds * 1e6 / calls, " µs"),
            ]);
        }
    }
}
