//! When a scenario may wait for background work, and what it waits for.

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::coverage::{Atlas, Belief, CallId, Spot};
use crate::model::Fairness;
use crate::pattern::Pattern;

/// Whether some fair action must still change the state.
fn is_busy(atlas: &mut Atlas, spot: Spot) -> bool {
    atlas.actions(spot).iter().any(|way| {
        let call = atlas.answers()[way.answer].call;
        way.to != spot && atlas.operation(call).fairness != Fairness::Unfair
    })
}

/// Whether there is work in hand, and fairness forces the system to finish it.
pub(super) fn must_settle(atlas: &mut Atlas, belief: &Belief) -> bool {
    let mut spots: Vec<Spot> = belief.members().map(|member| member.spot).collect();
    spots.dedup();
    let busy: Vec<bool> = spots.iter().map(|&spot| is_busy(atlas, spot)).collect();
    if !busy.contains(&true) {
        return false;
    }
    let mut steps = Vec::new();
    for (from, &spot) in (0..).zip(&spots) {
        for way in atlas.actions(spot).iter() {
            let Ok(to) = spots.binary_search(&way.to) else { return false };
            steps.push((from, to as u32));
        }
        // Work that a bound cut off is not known to end.
        if atlas.has_cut_action(spot) {
            return false;
        }
    }
    let cycles = kosaraju_scc(&DiGraph::<(), ()>::from_edges(steps));
    cycles.iter().all(|cycle| cycle.len() == 1 || cycle.iter().all(|node| !busy[node.index()]))
}

/// The responses to `call` once no work is in hand. `None` unless the call changes nothing, and
/// can show that there is still work to do.
pub(super) fn until(atlas: &mut Atlas, belief: &Belief, call: CallId) -> Option<Vec<Pattern>> {
    let (mut settled, mut waiting) = (IndexSet::new(), IndexSet::new());
    for member in belief.members() {
        let responses = if is_busy(atlas, member.spot) { &mut waiting } else { &mut settled };
        for way in atlas.ways_of(member, call) {
            let response = atlas.answers()[way.answer].response.map_tokens(&mut |_| Pattern::Any);
            if way.to != member.spot {
                return None;
            }
            responses.insert(response);
        }
    }
    let shows_work = |response: &Pattern| settled.iter().all(|done| response.is_disjoint(done));
    (!settled.is_empty() && waiting.iter().any(shows_work)).then(|| settled.into_iter().collect())
}
