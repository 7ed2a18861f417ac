//! Walking collections. Ranges and views of maps are walked in place, and never built.

use std::borrow::Cow;
use std::collections::HashSet;

use super::expressions::optional;
use super::methods::check_length;
use super::selective::Stake;
use super::{Flow, Held, Machine, Watch};
use crate::lang::ir::{Binder, Expr, Loop, Op, View};
use crate::lang::table::Table;
use crate::lang::types::Type;
use crate::lang::value::Value;

/// A list or set whose shape has been read, and whose elements have not.
pub(super) struct Sequence<'a, W: Watch> {
    of: Held<'a, W>,
    form: Form,
    pub len: usize,
}

#[derive(Clone, Copy)]
enum Form {
    /// The ints from this one up.
    Range(i64),
    List,
    Table(View),
}

impl<'a, W: Watch> Sequence<'a, W> {
    #[inline]
    fn nth(&self, index: usize, watch: &mut W) -> Held<'a, W> {
        match self.form {
            Form::Range(start) => Held::owned(Value::Int(start.wrapping_add(index as i64))),
            Form::List => {
                let value = self.of.part(|list| &list.parts()[index]);
                Held::at(value, watch.element(self.of.place, index))
            }
            Form::Table(View::Keys) => self.key(index),
            Form::Table(View::Values) => self.value(index, watch),
            Form::Table(View::Entries) => {
                let value = self.value(index, watch).read(watch).into_owned();
                Held::owned(Value::pair(self.key(index).value.into_owned(), value))
            }
        }
    }

    pub fn key(&self, index: usize) -> Held<'a, W> {
        Held::at(self.of.part(|table| &table.as_table().nth(index).0), W::NOWHERE)
    }

    fn value(&self, index: usize, watch: &mut W) -> Held<'a, W> {
        let place = watch.entry(self.of.place, &self.of.value.as_table().nth(index).0);
        Held::at(self.of.part(|table| &table.as_table().nth(index).1), place)
    }
}

impl<'a, W: Watch> Machine<'a, W> {
    pub(super) fn sequence(&mut self, expr: &'a Expr) -> Flow<Sequence<'a, W>> {
        let (source, view) = match expr.op {
            Op::Range { is_inclusive } => {
                let (start, end) = (self.int(&expr.args[0])?, self.int(&expr.args[1])?);
                let len = (i128::from(end) - i128::from(start) + i128::from(is_inclusive)).max(0);
                let Ok(len) = isize::try_from(len) else {
                    return Err(self.fail(expr, "this range's length overflows an int".to_owned()));
                };
                return Ok(Sequence {
                    of: Held::none(),
                    form: Form::Range(start),
                    len: len as usize,
                });
            }
            Op::View(view) => (&expr.args[0], view),
            _ => (expr, View::Keys),
        };
        self.hold(source).map(|of| self.open(of, view))
    }

    /// A list's elements, or the given view of a map or set.
    pub(super) fn open(&mut self, of: Held<'a, W>, view: View) -> Sequence<'a, W> {
        self.watch.read_shape(of.place);
        let form = if let Value::Table(_) = *of.value { Form::Table(view) } else { Form::List };
        Sequence { len: of.value.len(), of, form }
    }

    /// One turn of a loop.
    #[inline]
    pub(super) fn bind_element(
        &mut self,
        binder: &Binder,
        sequence: &Sequence<'a, W>,
        index: usize,
        expr: &Expr,
    ) -> Flow<()> {
        self.spend(1, expr)?;
        match (binder, sequence.form) {
            (Binder::Fields(parts), Form::Table(View::Entries)) => {
                for (part, binder) in parts {
                    let is_key = *part == 0;
                    let held = if is_key {
                        sequence.key(index)
                    } else {
                        sequence.value(index, self.watch)
                    };
                    self.bind(binder, held);
                }
            }
            _ => {
                let element = sequence.nth(index, self.watch);
                self.bind(binder, element);
            }
        }
        Ok(())
    }

    pub(super) fn own_element(
        &mut self,
        of: &Sequence<'a, W>,
        index: usize,
        expr: &Expr,
    ) -> Flow<Value> {
        let element = of.nth(index, self.watch);
        self.consume(element, expr).map(Cow::into_owned)
    }

    pub(super) fn len(&mut self, of: &'a Expr) -> Flow<usize> {
        if of.ty == Type::String {
            return self.read(of).map(|text| text.as_text().chars().count());
        }
        if let Some((collection, place)) = self.memory.peek(of, self.watch) {
            self.watch.read_len(place);
            return Ok(collection.len());
        }
        self.sequence(of).map(|sequence| sequence.len)
    }

    pub(super) fn contains(&mut self, expr: &'a Expr) -> Flow<bool> {
        let within = &expr.args[1];
        if let Some((Value::Table(table), place)) = self.memory.peek(within, self.watch)
            && let Some(item) = self.memory.glance(&expr.args[0], self.watch)
        {
            self.watch.entry(place, item);
            return Ok(table.get(item).is_some());
        }
        let item = self.read(&expr.args[0])?;
        match within.ty {
            Type::String => {
                self.read(within).map(|text| text.as_text().contains(item.as_text().as_str()))
            }
            Type::List(_) => self.sequence(within).and_then(|list| self.scan(&list, &item, expr)),
            _ => {
                let is_keys = matches!(within.op, Op::View(View::Keys));
                let table = self.hold(if is_keys { &within.args[0] } else { within })?;
                self.watch.entry(table.place, &item);
                Ok(table.value.as_table().get(&item).is_some())
            }
        }
    }

    fn scan(&mut self, list: &Sequence<'a, W>, item: &Value, expr: &Expr) -> Flow<bool> {
        if let Form::Range(start) = list.form {
            let is_within = |at: i64| at >= start && at.abs_diff(start) < list.len as u64;
            return Ok(matches!(item, Value::Int(at) if is_within(*at)));
        }
        for index in 0..list.len {
            self.spend(1, expr)?;
            let element = list.nth(index, self.watch);
            self.charge(&element, expr)?;
            if element.value.compare(item).is_eq() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn elements(&mut self, expr: &'a Expr) -> Flow<Vec<Value>> {
        let sequence = self.sequence(expr)?;
        if let Form::Range(_) = sequence.form {
            check_length(sequence.len).map_err(|message| self.fail(expr, message))?;
        }
        self.spend(sequence.len, expr)?;
        (0..sequence.len).map(|index| self.own_element(&sequence, index, expr)).collect()
    }

    /// Builds a range or a view of a map.
    pub(super) fn materialize(&mut self, expr: &'a Expr) -> Flow<Value> {
        let is_set = matches!(expr.op, Op::View(View::Keys));
        self.elements(expr).map(|items| if is_set { Value::set(items) } else { Value::list(items) })
    }

    /// The elements of a list or set, each the first time it occurs.
    pub(super) fn distinct(&mut self, expr: &'a Expr) -> Flow<Vec<Value>> {
        let mut values = self.elements(expr)?;
        if !values.is_sorted_by(|a, b| a < b) {
            let mut seen = HashSet::with_hasher(foldhash::fast::FixedState::default());
            values.retain(|value| seen.insert(value.clone()));
        }
        Ok(values)
    }

    pub(super) fn for_each(&mut self, expr: &'a Expr, binder: &Binder) -> Flow<()> {
        let sequence = self.sequence(&expr.args[0])?;
        for index in 0..sequence.len {
            self.bind_element(binder, &sequence, index, expr)?;
            self.execute(&expr.args[1])?;
        }
        Ok(())
    }

    /// The first element for which the closure gives `wanted`.
    pub(super) fn search(
        &mut self,
        expr: &'a Expr,
        binder: &Binder,
        wanted: bool,
    ) -> Flow<Option<(Sequence<'a, W>, usize)>> {
        let sequence =
            self.candidates(&expr.args[0], binder, &expr.args[1], Stake::First(wanted))?;
        for index in 0..sequence.len {
            self.bind_element(binder, &sequence, index, expr)?;
            if self.test(&expr.args[1])? == wanted {
                return Ok(Some((sequence, index)));
            }
        }
        Ok(None)
    }

    pub(super) fn find(&mut self, expr: &'a Expr, binder: &Binder) -> Flow<Held<'a, W>> {
        let found = self.search(expr, binder, true)?;
        Ok(optional(found.map(|(of, index)| of.nth(index, self.watch)), &expr.args[0].ty))
    }

    pub(super) fn fold(
        &mut self,
        expr: &'a Expr,
        running: &Binder,
        element: &Binder,
    ) -> Flow<Held<'a, W>> {
        let sequence = self.sequence(&expr.args[0])?;
        let mut result = self.hold(&expr.args[1])?;
        for index in 0..sequence.len {
            self.bind(running, result);
            self.bind_element(element, &sequence, index, expr)?;
            result = self.hold(&expr.args[2])?;
        }
        Ok(result)
    }

    /// The loops that visit every element and make one value of them.
    pub(super) fn gather(&mut self, expr: &'a Expr, kind: Loop, binder: &Binder) -> Flow<Value> {
        let sequence = match kind {
            Loop::Count | Loop::Filter => {
                self.candidates(&expr.args[0], binder, &expr.args[1], Stake::Every)?
            }
            _ => self.sequence(&expr.args[0])?,
        };
        let body = &expr.args[1];
        let (mut count, mut items, mut pairs) = (0, Vec::new(), Vec::new());
        for index in 0..sequence.len {
            self.bind_element(binder, &sequence, index, expr)?;
            if matches!(kind, Loop::Count | Loop::Filter) {
                let is_kept = self.test(body)?;
                count += usize::from(is_kept);
                if is_kept && kind == Loop::Filter {
                    items.push(self.own_element(&sequence, index, expr)?);
                }
            } else {
                let result = self.own(body)?;
                match kind {
                    Loop::Map => items.push(result),
                    Loop::FlatMap => items.extend(result.elements().cloned()),
                    _ => pairs.push((self.own_element(&sequence, index, expr)?, result)),
                }
            }
            let built = items.len() + pairs.len();
            check_length(built).map_err(|message| self.fail(expr, message))?;
        }
        Ok(assemble(kind, &expr.ty, count, items, pairs))
    }
}

fn assemble(
    kind: Loop,
    ty: &Type,
    count: usize,
    items: Vec<Value>,
    mut pairs: Vec<(Value, Value)>,
) -> Value {
    match (kind, ty) {
        (Loop::Count, _) => Value::count(count),
        (Loop::ToMap, _) => Value::Table(Table::from_iter(pairs)),
        (Loop::SortedBy, _) => {
            pairs.sort_by(|a, b| a.1.cmp(&b.1));
            Value::list(pairs.into_iter().map(|(element, _)| element).collect())
        }
        (_, Type::Set(_)) => Value::set(items),
        _ => Value::list(items),
    }
}
