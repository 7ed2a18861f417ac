//! Hearing which parts of the state a run depends on, and which it writes.

use std::borrow::Cow;

use super::memory::look_up;
use crate::lang::value::Value;

/// Hears what a run reads and writes. It may hear too much, but never too little.
///
/// A read is always a read of the state that the run *started* in, even after a write to the same
/// place, since a local may still hold the old value. After a write, a place may be named that
/// the starting state does not have. Every method may be given `NOWHERE`, which has no parts, and
/// whose reads and writes mean nothing. No part of an optional or an enum is ever named.
pub(crate) trait Watch {
    type Place: Copy;

    /// The place of a value that is not in the state.
    const NOWHERE: Self::Place;

    /// A branch starts, from the starting state: the writes heard so far were not its own.
    /// Places from earlier branches of the run must stay valid.
    fn start_branch(&mut self) {}

    /// A state variable. Reads nothing.
    fn variable(&mut self, index: usize) -> Self::Place;

    /// A field of a record or tuple. Reads nothing.
    fn field(&mut self, of: Self::Place, index: usize) -> Self::Place;

    /// An entry of a map or set. Reads only whether `key` is present.
    fn entry(&mut self, of: Self::Place, key: &Value) -> Self::Place;

    /// An element of a list. Reads nothing; the list's shape has been read.
    fn element(&mut self, of: Self::Place, index: usize) -> Self::Place;

    /// Reads a list's length, or the keys of a map or set.
    fn read_shape(&mut self, place: Self::Place);

    /// Reads only how many elements a collection has.
    fn read_len(&mut self, place: Self::Place) {
        self.read_shape(place);
    }

    /// Reads everything at and below `place`.
    fn read(&mut self, place: Self::Place);

    /// Everything at and below `place` may have changed.
    fn write(&mut self, place: Self::Place);

    /// One key of a map or set was inserted, replaced or removed. Reads nothing.
    fn write_entry(&mut self, of: Self::Place, key: &Value);

    /// A list gained an element at its end, `index`. Reads only the list's length.
    fn push(&mut self, list: Self::Place, index: usize);

    /// A list lost the element at `index`, and the later ones moved up.
    fn remove_element(&mut self, list: Self::Place, _index: usize) {
        self.read(list);
        self.write(list);
    }

    /// Whether it is worth extra work to hear of fewer reads.
    fn is_selective(&self) -> bool {
        false
    }

    /// Every key that the map or set at `place` can have in a starting state, in order, if known.
    fn possible_keys<'k>(&self, _place: Self::Place) -> Option<&'k [Value]>
    where
        Self: 'k,
    {
        None
    }
}

impl Watch for () {
    type Place = ();
    const NOWHERE: () = ();

    fn variable(&mut self, _: usize) {}
    fn field(&mut self, (): (), _: usize) {}
    fn entry(&mut self, (): (), _: &Value) {}
    fn element(&mut self, (): (), _: usize) {}
    fn read_shape(&mut self, (): ()) {}
    fn read(&mut self, (): ()) {}
    fn write(&mut self, (): ()) {}
    fn write_entry(&mut self, (): (), _: &Value) {}
    fn push(&mut self, (): (), _: usize) {}
}

/// A value that has not been read yet, and where in the state it came from.
pub(super) struct Held<'a, W: Watch> {
    /// Borrowed from the contract or the starting state wherever it can be, so that threads do
    /// not contend for reference counts.
    pub value: Cow<'a, Value>,
    pub place: W::Place,
    /// The place of an optional that a lookup found. It is known to be present, so unlike an
    /// optional at `place` it can be unwrapped without being read.
    pub found: W::Place,
}

impl<'a, W: Watch> Held<'a, W> {
    #[inline]
    pub fn at(value: Cow<'a, Value>, place: W::Place) -> Self {
        Held { value, place, found: W::NOWHERE }
    }

    #[inline]
    pub fn owned(value: Value) -> Self {
        Held::at(Cow::Owned(value), W::NOWHERE)
    }

    #[inline]
    pub fn borrowed(value: &'a Value) -> Self {
        Held::at(Cow::Borrowed(value), W::NOWHERE)
    }

    #[inline]
    pub fn none() -> Self {
        Held::borrowed(&Value::None)
    }

    /// A part of the value, still borrowed if the whole is.
    #[inline]
    pub fn part(&self, pick: impl FnOnce(&Value) -> &Value) -> Cow<'a, Value> {
        match &self.value {
            Cow::Borrowed(whole) => Cow::Borrowed(pick(whole)),
            Cow::Owned(whole) => Cow::Owned(pick(whole).clone()),
        }
    }

    #[inline]
    pub fn field(&self, index: usize, watch: &mut W) -> Self {
        Held::at(self.part(|whole| &whole.parts()[index]), watch.field(self.place, index))
    }

    /// The entry of a map, or the element of a list, if it is there.
    #[inline]
    pub fn lookup(&self, key: &Value, watch: &mut W) -> Option<Self> {
        Some(match &self.value {
            Cow::Borrowed(whole) => {
                let (value, place) = look_up(whole, self.place, key, watch)?;
                Held::at(Cow::Borrowed(value), place)
            }
            Cow::Owned(whole) => {
                let (value, place) = look_up(whole, self.place, key, watch)?;
                Held::at(Cow::Owned(value.clone()), place)
            }
        })
    }

    /// This value, which is not `none`, as an optional.
    #[inline]
    pub fn into_found(self) -> Self {
        Held { value: self.value, place: W::NOWHERE, found: self.place }
    }

    /// What is in this optional, unless it is `none`.
    #[inline]
    pub fn present(self, watch: &mut W) -> Option<Self> {
        watch.read(self.place);
        (!self.value.is_none()).then(|| Held::at(self.value, self.found))
    }

    /// Tells the watch that all of the value matters.
    #[inline]
    pub fn mark_read(&self, watch: &mut W) {
        watch.read(self.place);
        watch.read(self.found);
    }

    #[inline]
    pub fn read(self, watch: &mut W) -> Cow<'a, Value> {
        self.mark_read(watch);
        self.value
    }
}

impl<W: Watch> Clone for Held<'_, W> {
    #[inline]
    fn clone(&self) -> Self {
        Held { value: self.value.clone(), place: self.place, found: self.found }
    }
}
