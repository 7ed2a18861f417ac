//! A plain queue over `Model::step`, so that these tests depend on the language alone.

use std::collections::HashSet;

use statewalk::lang::State;
use statewalk::model::{Fault, FaultKind, Predicate};
use statewalk::{Contract, Model};

#[derive(Default)]
pub struct Space {
    pub states: Vec<State>,
    pub transitions: usize,
    /// The names of the invariants that some state breaks.
    pub broken: Vec<String>,
    pub faults: Vec<Fault>,
}

/// Explores until there is nothing new, or `max_states` have been found.
pub fn explore(contract: &Contract, max_states: usize) -> Space {
    let mut space = Space::default();
    match contract.initial() {
        Ok(states) => space.states = states,
        Err(fault) => space.faults.push(fault),
    }
    let mut seen: HashSet<State> = space.states.iter().cloned().collect();
    let mut next = 0;
    while next < space.states.len() && space.states.len() < max_states {
        let state = space.states[next].clone();
        next += 1;
        for (index, name) in contract.signature().invariants() {
            if !space.holds(contract, &state, Predicate::Property(index)) {
                space
                    .broken
                    .extend((!space.broken.contains(&name.to_string())).then(|| name.to_string()));
            }
        }
        for target in space.successors(contract, &state) {
            if space.holds(contract, &target, Predicate::Bound) {
                space.transitions += 1;
                space.states.extend(seen.insert(target.clone()).then_some(target));
            }
        }
    }
    space
}

impl Space {
    fn holds(&mut self, contract: &Contract, state: &State, predicate: Predicate) -> bool {
        contract.test(state, predicate).map_err(|fault| self.faults.push(fault)).unwrap_or(true)
    }

    /// The target of each distinct transition.
    fn successors(&mut self, contract: &Contract, state: &State) -> Vec<State> {
        let mut targets = Vec::new();
        for (operation, _) in contract.signature().each_operation() {
            let calls = contract.calls(state, operation).map_err(|fault| self.faults.push(fault));
            for call in calls.unwrap_or_default() {
                let mut seen = HashSet::new();
                for branch in contract.step(state, &call, None) {
                    match branch {
                        Ok(branch) => {
                            let target = branch.next.unwrap_or_else(|| state.clone());
                            let is_new = seen.insert((branch.outcome, target.clone()));
                            targets.extend(is_new.then_some(target));
                        }
                        Err(fault) if fault.kind == FaultKind::Assumption => {}
                        Err(fault) => self.faults.push(fault),
                    }
                }
            }
        }
        targets
    }
}
