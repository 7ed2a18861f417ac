//! The values that running code can name: the state, and its locals.

use std::borrow::Cow;

use super::{Held, Watch};
use crate::lang::ir::{Expr, Op};
use crate::lang::value::Value;

/// A value up to this weight is read free of charge.
const LIGHT: usize = 16;

pub(super) struct Memory<'a, W: Watch> {
    pub start: &'a [Value],
    /// The state as the branch has left it so far; empty until the first write.
    pub next: Vec<Value>,
    /// A bit for each variable written. Those past the 63rd share the last.
    written: u64,
    pub locals: Vec<Held<'a, W>>,
    /// Where the current helper's slots start in `locals`.
    pub frame: usize,
}

impl<'a, W: Watch> Memory<'a, W> {
    #[inline]
    pub fn new(start: &'a [Value]) -> Self {
        Memory { start, next: Vec::new(), written: 0, locals: Vec::with_capacity(8), frame: 0 }
    }

    /// Goes back to the starting state, with `arguments` as the only locals.
    #[inline]
    pub fn reset(&mut self, arguments: &'a [Value]) {
        self.next.clear();
        self.locals.clear();
        self.locals.extend(arguments.iter().map(Held::borrowed));
        (self.written, self.frame) = (0, 0);
    }

    pub fn has_written(&self) -> bool {
        self.written != 0
    }

    #[inline]
    pub fn may_have_written(&self, variable: usize) -> bool {
        self.written & bit(variable) != 0
    }

    /// The whole state as it is now.
    pub fn state(&self) -> &[Value] {
        if self.has_written() { &self.next } else { self.start }
    }

    #[inline]
    pub fn variable(&self, index: usize) -> Cow<'a, Value> {
        if self.may_have_written(index) {
            return Cow::Owned(self.next[index].clone());
        }
        Cow::Borrowed(&self.start[index])
    }

    #[inline]
    pub fn variable_mut(&mut self, index: usize) -> &mut Value {
        if !self.has_written() {
            self.next = self.start.to_vec();
        }
        self.written |= bit(index);
        &mut self.next[index]
    }

    #[inline]
    pub fn local(&mut self, slot: usize) -> &mut Held<'a, W> {
        let at = self.frame + slot;
        while self.locals.len() <= at {
            self.locals.push(Held::none());
        }
        &mut self.locals[at]
    }

    /// Reads all of a light value that is a name, a constant, or a part of one, where it lies.
    ///
    /// This is only a short cut, which neither moves nor clones. For any other expression, and
    /// for one that would fail, it gives `None` and has read nothing that evaluating it would not.
    #[inline]
    pub fn glance<'m>(&'m self, expr: &'m Expr, watch: &mut W) -> Option<&'m Value> {
        let (value, place) = self.peek(expr, watch)?;
        watch.read(place);
        (value.len() <= LIGHT && value.weight(LIGHT) <= LIGHT).then_some(value)
    }

    /// [`glance`](Self::glance) without the reading.
    #[inline]
    pub fn peek<'m>(&'m self, expr: &'m Expr, watch: &mut W) -> Option<(&'m Value, W::Place)> {
        match &expr.op {
            Op::Constant(value) => Some((value, W::NOWHERE)),
            Op::Local(slot) => {
                let local = &self.locals[self.frame + slot];
                // Only an optional has been found, and it has no parts to read instead.
                watch.read(local.found);
                Some((&local.value, local.place))
            }
            Op::Variable(index) => Some((&self.state()[*index], watch.variable(*index))),
            Op::Field(_) | Op::Index => self.peek_part(expr, watch),
            _ => None,
        }
    }

    fn peek_part<'m>(&'m self, expr: &'m Expr, watch: &mut W) -> Option<(&'m Value, W::Place)> {
        let (whole, place) = self.peek(&expr.args[0], watch)?;
        match expr.op {
            Op::Field(index) => Some((&whole.parts()[index], watch.field(place, index))),
            _ => look_up(whole, place, self.glance(&expr.args[1], watch)?, watch),
        }
    }
}

/// The entry of a map, or the element of a list, if it is there.
#[inline]
pub(super) fn look_up<'v, W: Watch>(
    collection: &'v Value,
    place: W::Place,
    key: &Value,
    watch: &mut W,
) -> Option<(&'v Value, W::Place)> {
    if let Value::Table(table) = collection {
        let entry = watch.entry(place, key);
        return Some((table.get(key)?, entry));
    }
    watch.read_shape(place);
    let index = usize::try_from(key.as_int()).ok()?;
    Some((collection.parts().get(index)?, watch.element(place, index)))
}

fn bit(variable: usize) -> u64 {
    1 << variable.min(63)
}
