//! A Rust state as a short row of bits.
//!
//! A state is first a list of small numbers, its *items*: what its `Hash` writes, with strings
//! interned. Equal states must hash alike, so they have equal items, whatever their serde form.
//! Different states might too, so the items count only if `Deserialize` makes of them a state that
//! is `==` to the first, or its [`Makeup`] shows that it would. Any other state is interned whole,
//! and its items are its number. Either way, two rows are equal just when their states are.

mod columns;
mod decode;
mod encode;
mod expander;
mod makeup;
mod mirror;
mod recent;

use std::sync::atomic::{AtomicU64, Ordering};

use super::scene::{self, Scene};
use super::{Data, Spec};
use crate::model::packing::{Expander, LabelTable, Packing, Repack};
use crate::model::{Interner, Model, Predicate};
use crate::value::Text;
use columns::Columns;
use encode::{Encoder, Strings};
pub(super) use expander::SpecExpander;
use makeup::Makeup;

/// A state with more items is stored whole, so that it cannot make every row as wide as itself.
const MOST_ITEMS: usize = 1024;

// The first item holds these flags. Most spare unpacking each successor to test it.
/// It is beyond a bound, and breaks no invariant.
const IS_SAFELY_CUT: u64 = 1;
/// It is not known to be within the bounds, nor safely cut.
const MAY_BE_CUT: u64 = 2;
const IS_WHOLE: u64 = 4;

pub(super) struct SpecPacking<'s, S> {
    spec: &'s Spec<S>,
    invariants: Vec<usize>,
    makeup: Makeup,
    columns: Columns,
    strings: Interner<Text>,
    whole: Interner<S>,
    /// How many states have been expanded, by workers that have finished.
    expanded: AtomicU64,
}

impl<'s, S: Data> SpecPacking<'s, S> {
    pub fn new(spec: &'s Spec<S>) -> Self {
        let (columns, strings, whole, expanded) = Default::default();
        let invariants = spec.signature().invariants().map(|(index, _)| index).collect();
        SpecPacking {
            spec,
            invariants,
            makeup: Makeup::of::<S>(),
            columns,
            strings,
            whole,
            expanded,
        }
    }

    /// The flags that say how `state` stands to the bounds.
    #[inline]
    fn standing(&self, state: &S) -> u64 {
        if self.spec.bounds.is_empty() {
            return 0;
        }
        // The scene has the tokens of the state before.
        if !self.spec.tokens.is_empty() {
            return MAY_BE_CUT;
        }
        let holds = |index: &usize| self.spec.holds(state, Predicate::Property(*index));
        let standing = || match self.spec.holds(state, Predicate::Bound) {
            true => 0,
            false if self.invariants.iter().all(holds) => IS_SAFELY_CUT,
            false => MAY_BE_CUT,
        };
        scene::try_pure(standing).unwrap_or(MAY_BE_CUT)
    }

    /// What [`standing`](Self::standing) gave for the state in `row`.
    #[inline]
    fn bound_flags(&self, row: &[u64]) -> u64 {
        self.columns.flags(row) & (MAY_BE_CUT | IS_SAFELY_CUT)
    }

    /// Packs `state` into a zeroed row, if it fits. Must be called in a scene.
    #[inline]
    fn pack_with(&self, encoder: &mut Encoder, state: &S, row: &mut [u64]) -> bool {
        let flags = self.standing(state);
        encoder.encode(flags, state);
        if encoder.items().len() <= MOST_ITEMS && self.reads_back(encoder, state) {
            return self.columns.pack(encoder.items(), row);
        }
        self.columns.pack(&[flags | IS_WHOLE, self.whole.intern(state).into()], row)
    }

    /// Whether the items that `state` has just been encoded as would give it back.
    #[inline]
    fn reads_back(&self, encoder: &mut Encoder, state: &S) -> bool {
        let is_proved = || {
            (self.makeup == Makeup::Structs && encoder.is_mirrored_by(state))
                || encoder.decodes_as(state)
        };
        self.makeup == Makeup::Standard || scene::try_pure(is_proved) == Some(true)
    }
}

impl<S: Data> Packing<S> for SpecPacking<'_, S> {
    fn bits(&self) -> usize {
        self.columns.bits()
    }

    fn pack(&self, state: &S, row: &mut [u64]) -> bool {
        let mut encoder = Encoder::new(&self.strings);
        let fits = Scene::blank().enter(false, || Ok(self.pack_with(&mut encoder, state, row)));
        fits.unwrap_or_else(|fault| panic!("a state cannot be hashed, compared or cloned: {fault}"))
    }

    fn unpack(&self, row: &[u64]) -> S {
        let mut items = self.columns.unpack(row);
        if items.next().is_some_and(|flags| flags & IS_WHOLE != 0) {
            return self.whole.get(items.next().unwrap_or(0) as u32).clone();
        }
        let strings = Strings { table: &self.strings, end: u64::MAX };
        decode::decode(items, strings, usize::MAX).expect("a row is read back before it is stored")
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
