//! The explorer, the graph and the safety checks.

mod commands;
#[path = "../lang/generator/mod.rs"]
mod generator;
mod graphs;
mod limits;
mod memo;
mod plain_queue;
mod verdicts;

use statewalk::Contract;

fn contract(source: &str) -> Contract {
    Contract::parse("test.contract", source, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn model(name: &str, constants: &[(&str, &str)]) -> Contract {
    let constants: Vec<_> =
        constants.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Contract::load(format!("models/{name}.contract"), &constants).unwrap()
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
