//! A Rust state as a short row of bits.
//!
//! A state is first a list of small numbers, its *items*: what its `Hash` writes, with strings
//! interned. Equal states must hash alike, so they have equal items, whatever their serde form.
//! Different states might too, so the items count only if `Deserialize` makes of them a state that
//! is `==` to the first. Any other state is interned whole, and its items are its number.
//! Either way, two rows are equal just when their states are.

mod columns;
mod decode;
mod encode;
mod expander;

use std::sync::atomic::{AtomicU64, Ordering};

use super::scene::Scene;
use super::{Data, Spec, panics};
use crate::model::packing::{Expander, LabelTable, Packing, Repack};
use crate::model::{Interner, Predicate};
use crate::value::Text;
use columns::Columns;
use encode::{Encoder, Strings};
pub(super) use expander::SpecExpander;

/// A state with more items is stored whole, so that it cannot make every row as wide as itself.
const MOST_ITEMS: usize = 1024;

/// The first item holds these flags. Knowing the bound spares unpacking each successor to test it.
const MAY_BE_CUT: u64 = 1;
const IS_WHOLE: u64 = 2;

pub(super) struct SpecPacking<'s, S> {
    spec: &'s Spec<S>,
    columns: Columns,
    strings: Interner<Text>,
    whole: Interner<S>,
    /// How many states have been expanded, by workers that have finished.
    expanded: AtomicU64,
}

impl<'s, S: Data> SpecPacking<'s, S> {
    pub fn new(spec: &'s Spec<S>) -> Self {
        let (columns, strings, whole, expanded) = Default::default();
        SpecPacking { spec, columns, strings, whole, expanded }
    }

    /// Packs `state` into a zeroed row, if it fits. Must be called in a scene.
    #[inline]
    fn pack_with(&self, encoder: &mut Encoder, state: &S, row: &mut [u64]) -> bool {
        let spec = self.spec;
        let is_within = spec.bounds.is_empty()
            || (spec.tokens.is_empty() && spec.decide(state, Predicate::Bound) == Ok(true));
        let flags = if is_within { 0 } else { MAY_BE_CUT };
        let (items, strings) = encoder.encode(flags, state);
        let reads_back =
            || decode::decode::<S>(&items[1..], strings).is_some_and(|it| it == *state);
        if items.len() <= MOST_ITEMS && panics::catch(reads_back) == Ok(true) {
            return self.columns.pack(items, row);
        }
        self.columns.pack(&[flags | IS_WHOLE, self.whole.intern(state).into()], row)
    }

    #[inline]
    fn unpack_with(&self, items: &mut Vec<u64>, row: &[u64]) -> S {
        self.columns.unpack(row, items);
        if items[0] & IS_WHOLE != 0 {
            return self.whole.get(items[1] as u32).clone();
        }
        let strings = Strings { table: &self.strings, end: u64::MAX };
        decode::decode(&items[1..], strings).expect("a row is read back before it is stored")
    }
}

impl<S: Data> Packing<S> for SpecPacking<'_, S> {
    fn bits(&self) -> usize {
        self.columns.bits()
    }

    fn pack(&self, state: &S, row: &mut [u64]) -> bool {
        let mut encoder = Encoder::new(&self.strings);
        Scene::default().enter(false, || self.pack_with(&mut encoder, state, row))
    }

    fn unpack(&self, row: &[u64]) -> S {
        self.unpack_with(&mut Vec::new(), row)
    }

    fn widen(&mut self) -> Repack {
        self.columns.widen(self.expanded.load(Ordering::Relaxed))
    }

    fn has_bound(&self) -> bool {
        !self.spec.bounds.is_empty()
    }

    fn expander<'a>(&'a self, labels: Option<&'a LabelTable>) -> Box<dyn Expander + 'a> {
        Box::new(SpecExpander::new(self, labels))
    }
}
