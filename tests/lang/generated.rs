//! What must be true of every contract, tried on random ones.

use statewalk::model::Predicate;
use statewalk::{Contract, Model};

use crate::generator;
use crate::search::explore;

/// `SEEDS=100000 cargo test --release --test lang generated` searches longer.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(150, |count| count.parse().unwrap())
}

#[test]
fn a_contract_that_checks_never_panics_and_its_values_survive_json() {
    let mut sizes = Vec::new();
    for seed in seeds() {
        let source = generator::contract(seed);
        let contract = Contract::parse("random", &source, &[])
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}"));
        let space = explore(&contract, 30);
        for state in &space.states {
            let json = contract.state_to_json(state);
            assert_eq!(contract.state_from_json(&json).as_ref(), Ok(state), "seed {seed}");
            contract.explain(state, Predicate::Property(0));
            contract.explain(state, Predicate::Property(1));
        }
        let last = space.states.last();
        for (operation, _) in contract.signature().each_operation() {
            for call in
                last.and_then(|state| contract.calls(state, operation).ok()).unwrap_or_default()
            {
                let read =
                    contract.read_request(operation, &call.request, &mut |_, token| token.clone());
                assert_eq!(read.as_ref(), Ok(&call), "seed {seed}");
                contract.partition(&call);
            }
        }
        sizes.push(space.states.len());
    }
    let lively = sizes.iter().filter(|&&size| size >= 10).count();
    assert!(3 * lively > sizes.len(), "too few of the contracts do anything: {sizes:?}");
}

#[test]
fn a_damaged_contract_is_refused_or_runs_but_never_panics() {
    let mut accepted = 0;
    for seed in seeds() {
        let (source, mut random) = (generator::contract(seed), fastrand::Rng::with_seed(seed));
        let words: Vec<&str> = source.split_inclusive([' ', '(', '.', '\n']).collect();
        for _ in 0..4 {
            let mut damaged = words.clone();
            damaged[random.usize(..words.len())] = words[random.usize(..words.len())];
            if let Ok(contract) = Contract::parse("damaged", &damaged.concat(), &[]) {
                explore(&contract, 10);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0 && accepted < 4 * seeds().count(), "{accepted} were accepted");
}
