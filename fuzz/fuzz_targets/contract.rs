//! Any text is refused with a message, or is a contract that takes a few steps without a panic.
//!
//! ```sh
//! mkdir -p fuzz/corpus/contract
//! cargo fuzz run --sanitizer none contract fuzz/corpus/contract models tests/lang/cases -- -max_total_time=600
//! ```

#![no_main]

use statewalk::lang::State;
use statewalk::model::Predicate;
use statewalk::{Contract, Model};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Ok(contract) = Contract::parse("fuzz.contract", source, &[]) else { return };
    let mut states = contract.initial().unwrap_or_default();
    for _ in 0..4 {
        let Some(state) = states.pop() else { break };
        inspect(&contract, &state);
        for (operation, _) in contract.signature().each_operation() {
            for call in contract.calls(&state, operation).unwrap_or_default().iter().take(3) {
                contract.partition(call);
                let branches = contract.step(&state, call, None).into_iter().flatten();
                states.extend(branches.filter_map(|branch| branch.next));
            }
        }
    }
});

fn inspect(contract: &Contract, state: &State) {
    let json = contract.state_to_json(state);
    assert_eq!(contract.state_from_json(&json).as_ref(), Ok(state));
    let properties = contract.signature().invariants().map(|(index, _)| Predicate::Property(index));
    for predicate in properties.chain([Predicate::Bound, Predicate::Terminal]) {
        contract.explain(state, predicate);
    }
}
