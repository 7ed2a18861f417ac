//! Writes to state variables and to `var`s.

use std::borrow::Cow;
use std::mem::take;

use smallvec::SmallVec;

use super::methods::{Failure, arithmetic};
use super::{Flow, Held, Machine, Watch};
use crate::lang::ir::{Binder, Change, Expr, Op, View};
use crate::lang::table::Table;
use crate::lang::value::Value;

/// The `Field`s and `Index`es of a place, outermost first, each index with its key.
type Path<'a> = SmallVec<(&'a Expr, Cow<'a, Value>), 3>;

impl<'a, W: Watch> Machine<'a, W> {
    /// The place's keys are evaluated first, then the operands, and only then is it looked up.
    pub(super) fn change(&mut self, expr: &'a Expr, change: &'a Change) -> Flow<()> {
        let (target, operands) = (&expr.args[0], &expr.args[1..]);
        if let (Op::Local(slot), Change::Assign) = (&target.op, change) {
            return self.hold(&operands[0]).map(|held| *self.memory.local(*slot) = held);
        }
        let mut path = Path::new();
        let root = if target.args.is_empty() { target } else { self.locate(target, &mut path)? };
        let mut values = [Value::None, Value::None];
        match change {
            Change::Retain(binder) => values[0] = self.retained(expr, root, &path, binder)?,
            Change::Assign if path.is_empty() => values[0] = self.take(&operands[0])?.into_owned(),
            _ => {
                for (value, operand) in values.iter_mut().zip(operands) {
                    self.own_into(operand, value)?;
                }
            }
        }
        if let Op::Variable(_) = root.op {
            self.has_moved_tokens |=
                !self.program.token_holders.is_empty() && target.ty.holds_tokens();
        }
        let (value, place, watch) = match self.reach(root, &path) {
            Ok(reached) => reached,
            Err((step, len)) => return Err(self.missing(path[step].0, &path[step].1, len)),
        };
        let work = apply(change, value, place, &mut values, watch);
        let work = work.map_err(|message| self.fail(expr, message))?;
        self.spend(work, expr)
    }

    /// Evaluates the keys of a place, and returns its variable.
    fn locate(&mut self, place: &'a Expr, path: &mut Path<'a>) -> Flow<&'a Expr> {
        let Some(whole) = place.args.first() else { return Ok(place) };
        let root = self.locate(whole, path)?;
        let key = match place.args.get(1) {
            Some(key) => self.read(key)?,
            None => Cow::Borrowed(&Value::None),
        };
        path.push((place, key));
        Ok(root)
    }

    /// The value at a place, for writing; or the step that found nothing, and the length there.
    fn reach(
        &mut self,
        root: &Expr,
        path: &Path<'a>,
    ) -> Result<(&mut Value, W::Place, &mut W), (usize, usize)> {
        let (mut value, mut place) = match root.op {
            Op::Variable(index) => (self.memory.variable_mut(index), self.watch.variable(index)),
            Op::Local(slot) => {
                // A copy that is changed no longer stands for its place in the state.
                let local = self.memory.local(slot);
                let copy = std::mem::replace(local, Held::none()).read(self.watch);
                local.value = copy;
                (local.value.to_mut(), W::NOWHERE)
            }
            _ => unreachable!("the checker allows only variables as places"),
        };
        for (step, (part, key)) in path.iter().enumerate() {
            (value, place) = if let Op::Field(index) = part.op {
                (&mut value.parts_mut()[index], self.watch.field(place, index))
            } else if let Value::Table(table) = value {
                let entry = self.watch.entry(place, key);
                (table.get_mut(key).ok_or((step, 0))?, entry)
            } else {
                self.watch.read_shape(place);
                let len = value.len();
                let index = position(key, len).ok_or((step, len))?;
                (&mut value.parts_mut()[index], self.watch.element(place, index))
            };
        }
        Ok((value, place, self.watch))
    }

    /// The entries that a `retain` keeps.
    fn retained(
        &mut self,
        expr: &'a Expr,
        root: &'a Expr,
        path: &Path<'a>,
        binder: &Binder,
    ) -> Flow<Value> {
        let mut map = self.hold(root)?;
        for (part, key) in path {
            map = match part.op {
                Op::Field(index) => map.field(index, self.watch),
                _ => {
                    let found = map.lookup(key, self.watch);
                    found.ok_or_else(|| self.missing(part, key, map.value.len()))?
                }
            };
        }
        let whole = self.consume(map.clone(), expr)?;
        let (entries, mut kept) = (self.open(map, View::Entries), Vec::new());
        for (index, entry) in whole.as_table().iter().enumerate() {
            self.bind_element(binder, &entries, index, expr)?;
            if self.test(&expr.args[1])? {
                kept.push(entry.clone());
            }
        }
        Ok(Value::Table(Table::from_sorted(kept)))
    }
}

/// Makes the change, and returns the work that it took.
fn apply<W: Watch>(
    change: &Change,
    value: &mut Value,
    place: W::Place,
    [first, second]: &mut [Value; 2],
    watch: &mut W,
) -> Result<usize, Failure> {
    match change {
        Change::Insert | Change::Remove => watch.write_entry(place, first),
        Change::Assign | Change::Retain(_) | Change::Clear => watch.write(place),
        Change::Push => watch.push(place, value.len()),
        Change::RemoveAt if let Some(index) = position(first, value.len()) => {
            watch.remove_element(place, index);
        }
        Change::Update(_) | Change::InsertAt | Change::RemoveAt => {
            watch.read(place);
            watch.write(place);
        }
    }
    let len = value.len();
    let outside = || format!("index {} is outside the list, whose length is {len}", first.as_int());
    match change {
        Change::Assign | Change::Retain(_) => std::mem::swap(value, first),
        Change::Update(operator) => {
            *value = arithmetic(*operator, value, first)?;
            return Ok(if let Value::Text(text) = value { text.len() / 32 } else { len });
        }
        Change::Insert => value.as_table_mut().insert(take(first), take(second)),
        Change::Remove => value.as_table_mut().remove(first),
        Change::Clear if matches!(value, Value::List(_)) => *value = Value::list(Vec::new()),
        Change::Clear => *value = Value::Table(Table::default()),
        Change::Push => value.as_list_mut().push(take(first)),
        Change::InsertAt => {
            value.as_list_mut().insert(position(first, len + 1).ok_or_else(outside)?, take(second));
            return Ok(len / 32);
        }
        Change::RemoveAt => {
            value.as_list_mut().remove(position(first, len).ok_or_else(outside)?);
            return Ok(len / 32);
        }
    }
    Ok(0)
}

fn position(index: &Value, len: usize) -> Option<usize> {
    usize::try_from(index.as_int()).ok().filter(|&index| index < len)
}
