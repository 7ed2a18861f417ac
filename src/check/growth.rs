use std::time::{Duration, Instant};

use foldhash::HashSet;

use crate::explore::{StateId, Store};
use crate::model::Model;
use crate::value::Text;

const SAMPLES: usize = 256;
/// The search has already passed a limit, and its states may be huge.
const PATIENCE: Duration = Duration::from_millis(500);

/// The variable with the most values that are in the later half of the states and not the earlier.
pub(super) fn fastest_growing<M: Model>(model: &M, store: &Store<M::State>) -> Option<Text> {
    let variables = &model.signature().variables;
    let half = store.len().div_ceil(2);
    let mut values = vec![[HashSet::default(), HashSet::default()]; variables.len()];
    let began = Instant::now();
    let offsets = (0..half).step_by(half.div_ceil(SAMPLES).max(1));
    for offset in offsets.take_while(|_| began.elapsed() < PATIENCE) {
        for (side, id) in [offset, store.len() - 1 - offset].into_iter().enumerate() {
            let state = model.state_to_json(&store.state(StateId(id as u32)));
            for (variable, halves) in variables.iter().zip(&mut values) {
                halves[side].extend(state.get(&variable.name).cloned());
            }
        }
    }
    let gains = values.iter().map(|[earlier, later]| later.difference(earlier).count());
    let (variable, gain) = variables.iter().zip(gains).rev().max_by_key(|(_, gain)| *gain)?;
    (gain > 0).then(|| variable.name.clone())
}
