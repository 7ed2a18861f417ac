//! The benchmarks. `cargo bench` prints a Markdown table for each; `cargo bench -- NAME...` picks.

#[expect(dead_code, reason = "its `main` is not run")]
#[path = "../../examples/bank.rs"]
mod bank;

mod explore;
mod fixture;
mod generate;
mod liveness;
mod oracle;
mod runner;
mod spec;
mod support;
mod wire;

/// As in the `statewalk` binary, and in the Stateright peer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BENCHMARKS: &[(&str, fn())] = &[
    ("peers", explore::against_peers),
    ("contracts", explore::ordinary_contracts),
    ("export", explore::export),
    ("runner", runner::overhead),
    ("wire", wire::calls),
    ("histories", oracle::histories),
    ("traces", oracle::traces),
    ("suites", generate::strength),
    ("generate", generate::speed),
    ("rust", spec::against_stateright),
    ("fixtures", fixture::large_fixtures),
    ("liveness", liveness::against_building),
];

fn main() {
    if std::env::args().nth(1).as_deref() == Some(support::MEASURE) {
        return support::measure(std::env::args().skip(2));
    }
    let names: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("There is no benchmark `{name}`. There are: {}.", known.join(", "));
        std::process::exit(2);
    }
    for (name, run) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run();
        }
    }
}
