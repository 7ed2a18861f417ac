//! Random walks that meet values long before a breadth-first search would.
//!
//! Widening late means repacking millions of rows and filling the memo again, so it pays to look
//! ahead. What the walks find decides only the layout, never a result.

use std::time::{Duration, Instant};

use super::layout::{Form, Layout};
use crate::lang::Contract;
use crate::lang::value::{State, Value};
use crate::model::Model;

const WALK_TRIES: usize = 500;
/// The walks work on a copy of the layout, and the values of a wider slot are too many to copy.
const MOST_WIDTH: usize = 12;

/// `layout`, with room for what walks find in `time`, unless that makes rows much longer.
pub fn look_ahead(contract: &Contract, layout: Layout, time: Duration) -> Layout {
    if layout.count(&|form| matches!(form, Form::Slot(values) if values.width > MOST_WIDTH)) > 0 {
        return layout;
    }
    let began = Instant::now();
    let (ahead, mut random) = (layout.widened(true), fastrand::Rng::with_seed(layout.bits as u64));
    let initial = contract.initial().unwrap_or_default();
    let note = |state: &State| ahead.note(&Value::Record(state.0.iter().cloned().collect()));
    while began.elapsed() < time {
        let Some(mut state) = random.choice(&initial).cloned() else { break };
        for _ in (0..WALK_TRIES).take_while(|_| began.elapsed() < time) {
            let Some(next) = try_step(contract, &state, &mut random) else { continue };
            note(&next);
            if contract.program.test(&contract.program.bound, &next.0, &[], &mut ()) == Ok(true) {
                state = next;
            }
        }
    }
    // A search that is limited in depth may never go where the walks did.
    let ahead = ahead.widened(false);
    let wholes = |layout: &Layout| layout.count(&|form| matches!(form, Form::Whole(_)));
    let most_words = layout.bits / 64 + layout.bits / 128;
    if ahead.bits / 64 <= most_words && wholes(&ahead) == wholes(&layout) { ahead } else { layout }
}

fn try_step(contract: &Contract, state: &State, random: &mut fastrand::Rng) -> Option<State> {
    let program = &contract.program;
    let routine = random.choice(&program.routines)?;
    let arguments = random.choice(program.domain(&routine.parameters, &state.0, &mut ()).ok()?)?;
    let mut targets = Vec::new();
    program.run(routine, &state.0, &arguments, None, &mut (), |(), branch| {
        targets.extend(branch.ok().and_then(|branch| branch.next));
    });
    random.choice(targets)
}
