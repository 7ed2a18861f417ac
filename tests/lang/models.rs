//! The contracts in `models/`.

use statewalk::Contract;

use crate::search::explore;

#[test]
fn models_have_their_known_sizes() {
    for (name, states, transitions) in [
        ("bank", 144, 2_376),
        ("broker", 72, 198),
        ("filter", 2_287, 5_712),
        ("jobs", 25, 180),
        ("kv", 225, 1_770),
        ("register", 6, 186),
        ("todo", 29, 434),
        ("twophase", 288, 1_145),
    ] {
        let contract = Contract::load(format!("models/{name}.contract"), &[]).unwrap();
        let space = explore(&contract, usize::MAX);
        assert_eq!((space.states.len(), space.transitions), (states, transitions), "{name}");
        assert_eq!((space.broken, space.faults), (vec![], vec![]), "{name}");
    }
}
