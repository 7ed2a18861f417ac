//! The contracts in `models/`.

use statewalk::Contract;

use crate::model;
use crate::search::explore;

#[test]
fn models_have_their_known_sizes_and_break_no_invariant() {
    for (name, states, transitions) in [
        ("access", 169, 3_380),
        ("bank", 144, 2_376),
        ("broker", 72, 198),
        ("drive", 41, 599),
        ("filter", 2_287, 5_712),
        ("inventory", 356, 9_352),
        ("jobs", 25, 180),
        ("kv", 225, 1_770),
        ("ledger", 46, 598),
        ("orders", 275, 3_816),
        ("paxos", 3_921, 22_994),
        ("register", 6, 186),
        ("replicas", 379, 2_118),
        ("todo", 29, 434),
        ("twophase", 288, 1_145),
    ] {
        let space = explore(&model(name), usize::MAX);
        assert_eq!((space.states.len(), space.transitions), (states, transitions), "{name}");
        assert_eq!((space.broken, space.faults), (vec![], vec![]), "{name}");
    }
}

#[test]
fn a_lease_loses_an_update_unless_it_is_fenced() {
    assert_eq!(explore(&model("lease"), usize::MAX).broken, ["NoLostUpdate"]);
    let fenced = Contract::load("models/lease.contract", &[("Fenced".into(), "true".into())]);
    assert_eq!(explore(&fenced.unwrap(), usize::MAX).broken, [""; 0]);
}
