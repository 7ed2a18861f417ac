//! Seeded random walks, which ask the model as they go and so need no graph.

use super::script::{Script, Stale};
use super::stage::{Manner, Play};
use crate::coverage::{Atlas, Taken};

/// A walk of at most `length` calls that stays within the contract's bounds.
pub(super) fn walk(atlas: &mut Atlas, random: &mut fastrand::Rng, length: usize) -> Script {
    let stale = if random.bool() { Stale::Departed } else { Stale::NeverIssued };
    let mut script = Script::new(atlas, stale);
    while script.entries.len() < length {
        let Some(play) = pick(atlas, random, &script) else { break };
        script.add(atlas, &[play]);
    }
    script
}

/// Picks an operation and then its arguments, so that one with a large domain does not crowd out the rest.
fn pick(atlas: &mut Atlas, random: &mut fastrand::Rng, script: &Script) -> Option<Play> {
    let stage = &script.stage;
    let mut by_operation = vec![Vec::new(); atlas.signature.operations.len()];
    for play in stage.plays(atlas) {
        by_operation[atlas.call(play.call).operation.0 as usize].push(play);
    }
    loop {
        by_operation.retain(|plays| !plays.is_empty());
        // Indexes are drawn as u32, which gives the same walk on every machine.
        let operation = random.u32(..u32::try_from(by_operation.len()).ok().filter(|&n| n > 0)?);
        let plays = &mut by_operation[operation as usize];
        let once = plays.swap_remove(random.u32(..plays.len() as u32) as usize);
        let waits = random.bool() && super::polls::must_settle(atlas, &stage.belief);
        for play in waits.then_some(Play { manner: Manner::Poll, ..once }).into_iter().chain([once])
        {
            let mut is_bounded = true;
            let after = stage.after(atlas, &[play], &mut |Taken { atlas, turn, way, .. }| {
                is_bounded &= turn.is_none() || atlas.is_bounded(way.to);
                Some(way.to)
            });
            if after.is_some() && is_bounded {
                return Some(play);
            }
        }
    }
}
