//! The explorer, the graph and the safety checks.

#[path = "../lang/generator/mod.rs"]
mod generator;
mod plain_queue;

use statewalk::Contract;

fn contract(source: &str) -> Contract {
    Contract::parse("test.contract", source, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
