//! Expressions. Each has a natural form, and the four entry points convert between them:
//! `hold` for what may be part of the state, `test` for booleans, `compute` for new values, and
//! `execute` for statements. Arms are small functions, to keep the recursion's frames small.

use std::borrow::Cow;
use std::sync::Arc;

use super::methods::{self, arithmetic};
use super::{Exit, Flow, Held, Machine, Watch};
use crate::lang::ir::{Arithmetic, Comparison, Expr, Loop, Method, Op};
use crate::lang::types::Type;
use crate::lang::value::Value;

impl<'a, W: Watch> Machine<'a, W> {
    /// Evaluates `expr` without reading it, so that the caller can read just a part.
    #[inline]
    pub(super) fn hold(&mut self, expr: &'a Expr) -> Flow<Held<'a, W>> {
        match &expr.op {
            Op::Constant(value) => Ok(Held::borrowed(value)),
            Op::Local(slot) => Ok(self.memory.local(*slot).clone()),
            Op::Variable(index) => {
                Ok(Held::at(self.memory.variable(*index), self.watch.variable(*index)))
            }
            _ => self.hold_compound(expr),
        }
    }

    fn hold_compound(&mut self, expr: &'a Expr) -> Flow<Held<'a, W>> {
        match &expr.op {
            Op::Field(index) => self.hold(&expr.args[0]).map(|of| of.field(*index, self.watch)),
            Op::Index | Op::Get => self.lookup(expr),
            Op::Last => self.last(expr),
            Op::Unwrap | Op::Coalesce => self.unwrap(expr),
            Op::Each(Loop::Find, binder) => self.find(expr, binder),
            Op::Fold(running, element) => self.fold(expr, running, element),
            Op::Call { helper, frame } => self.call(expr, *helper, *frame),
            Op::Block | Op::If | Op::Match(_) | Op::Either => {
                self.tail(expr).and_then(|tail| self.hold(tail))
            }
            _ => self.compute(expr).map(Held::owned),
        }
    }

    /// Evaluates `expr` to be moved somewhere, which costs no work however large it is.
    #[inline]
    pub(super) fn take(&mut self, expr: &'a Expr) -> Flow<Cow<'a, Value>> {
        self.hold(expr).map(|held| held.read(self.watch))
    }

    /// Evaluates `expr` to look at all of it.
    #[inline]
    pub(super) fn read(&mut self, expr: &'a Expr) -> Flow<Cow<'a, Value>> {
        let held = self.hold(expr)?;
        self.consume(held, expr)
    }

    /// Reads `expr`, and lends its value to `look`.
    #[inline]
    pub(super) fn with<T>(&mut self, expr: &'a Expr, look: impl FnOnce(&Value) -> T) -> Flow<T> {
        if let Some(value) = self.memory.glance(expr, self.watch) {
            return Ok(look(value));
        }
        let held = self.hold(expr)?;
        self.charge(&held, expr).map(|()| look(&held.value))
    }

    /// [`with`](Self::with) for the two operands of `expr`.
    #[inline]
    fn with_both<T>(&mut self, expr: &'a Expr, look: impl FnOnce(&Value, &Value) -> T) -> Flow<T> {
        let (left, right) = (&expr.args[0], &expr.args[1]);
        if let Some(left) = self.memory.glance(left, self.watch)
            && let Some(right) = self.memory.glance(right, self.watch)
        {
            return Ok(look(left, right));
        }
        let held = self.hold(left)?;
        self.charge(&held, left)?;
        self.with(right, |right| look(&held.value, right))
    }

    /// Reads all of `held`, and counts the work.
    #[inline]
    pub(super) fn charge(&mut self, held: &Held<'a, W>, expr: &Expr) -> Flow<()> {
        held.mark_read(self.watch);
        match held.value.weight(self.work_left) {
            0 => Ok(()),
            weight => self.spend(weight, expr),
        }
    }

    #[inline]
    pub(super) fn consume(&mut self, held: Held<'a, W>, expr: &Expr) -> Flow<Cow<'a, Value>> {
        self.charge(&held, expr).map(|()| held.value)
    }

    #[inline]
    pub(super) fn own(&mut self, expr: &'a Expr) -> Flow<Value> {
        self.with(expr, Value::clone)
    }

    pub(super) fn own_into(&mut self, expr: &'a Expr, slot: &mut Value) -> Flow<()> {
        self.with(expr, |value| *slot = value.clone())
    }

    pub(super) fn own_all(&mut self, exprs: &'a [Expr]) -> Flow<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.own(expr)?);
        }
        Ok(values)
    }

    #[inline]
    pub(super) fn int(&mut self, expr: &'a Expr) -> Flow<i64> {
        self.with(expr, Value::as_int)
    }

    pub(super) fn test(&mut self, expr: &'a Expr) -> Flow<bool> {
        match &expr.op {
            Op::Not => self.test(&expr.args[0]).map(|truth| !truth),
            Op::And => self.any_is(false, &expr.args).map(|has_false| !has_false),
            Op::Or => self.any_is(true, &expr.args),
            Op::Compare(comparison) => self.compare(expr, *comparison),
            Op::IsNone => self.hold(&expr.args[0]).map(|held| held.present(self.watch).is_none()),
            Op::In => self.contains(expr),
            Op::Let(binder) => self.bind_value(binder, &expr.args[0]),
            Op::Each(Loop::All, binder) => self.search(expr, binder, false).map(|x| x.is_none()),
            Op::Each(Loop::Any, binder) => self.search(expr, binder, true).map(|x| x.is_some()),
            _ => self.with(expr, |value| matches!(value, Value::Bool(true))),
        }
    }

    fn compute(&mut self, expr: &'a Expr) -> Flow<Value> {
        match &expr.op {
            Op::Arithmetic(operator) => self.arithmetic(expr, *operator),
            Op::Len => self.len(&expr.args[0]).map(Value::count),
            Op::Method(method) => self.method(expr, *method),
            Op::Record(positions) => self.record(expr, positions),
            Op::List | Op::Set | Op::Map | Op::Variant(_) => self.collection(expr),
            Op::Range { .. } | Op::View(_) => self.materialize(expr),
            Op::Not
            | Op::And
            | Op::Or
            | Op::Compare(_)
            | Op::IsNone
            | Op::In
            | Op::Let(_)
            | Op::Each(Loop::All | Loop::Any, _) => self.test(expr).map(Value::Bool),
            Op::Each(Loop::For, _)
            | Op::Return
            | Op::Change(_)
            | Op::Guard(_)
            | Op::Choose { .. }
            | Op::Respond { .. } => self.execute(expr).map(|()| Value::None),
            Op::Each(kind, binder) => self.gather(expr, *kind, binder),
            Op::Observe => self.observe(expr),
            Op::Fresh(of) => Ok(self.fresh(*of)),
            Op::AllTokens(of) => Ok(self.all_tokens(*of)),
            Op::Pattern(_) => self.pattern_value(expr),
            Op::Literal(number) => Ok(Value::Int(*number)),
            _ => unreachable!("`hold` evaluates the other operators"),
        }
    }

    fn any_is(&mut self, wanted: bool, operands: &'a [Expr]) -> Flow<bool> {
        for operand in operands {
            if self.test(operand)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compare(&mut self, expr: &'a Expr, comparison: Comparison) -> Flow<bool> {
        let order = self.with_both(expr, Value::compare)?;
        Ok(match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
        })
    }

    fn arithmetic(&mut self, expr: &'a Expr, operator: Arithmetic) -> Flow<Value> {
        let result = self.with_both(expr, |left, right| arithmetic(operator, left, right))?;
        result.map_err(|message| self.fail(expr, message))
    }

    fn method(&mut self, expr: &'a Expr, method: Method) -> Flow<Value> {
        let receiver = self.read(&expr.args[0])?;
        let argument = match expr.args.get(1) {
            Some(argument) => self.read(argument)?,
            None => Cow::Borrowed(&Value::None),
        };
        let result = methods::apply(method, &receiver, &argument, &expr.ty, self.work_left);
        let value = result.map_err(|message| self.fail(expr, message))?;
        self.spend(value.weight(self.work_left), expr).map(|()| value)
    }

    fn lookup(&mut self, expr: &'a Expr) -> Flow<Held<'a, W>> {
        let (collection, key) = (self.hold(&expr.args[0])?, self.hold(&expr.args[1])?);
        self.charge(&key, expr)?;
        let found = collection.lookup(&key.value, self.watch);
        match (&expr.op, found) {
            (Op::Get, found) => Ok(optional(found, &expr.args[0].ty)),
            (_, Some(found)) => Ok(found),
            (_, None) => Err(self.missing(expr, &key.value, collection.value.len())),
        }
    }

    /// Fails because an `Index` found nothing at `key`. `len` matters only for a list.
    #[cold]
    pub(super) fn missing(&mut self, index: &Expr, key: &Value, len: usize) -> Exit {
        let name = self.program.sources.quote(index.args[0].span);
        let message = match &index.args[0].ty {
            Type::Map(key_type, _) => {
                format!("`{name}` has no key {}", key.to_json(key_type).readable())
            }
            _ => format!("index {} is outside `{name}`, whose length is {len}", key.as_int()),
        };
        self.fail(index, message)
    }

    fn last(&mut self, expr: &'a Expr) -> Flow<Held<'a, W>> {
        let list = self.hold(&expr.args[0])?;
        let index = Value::Int(list.value.len() as i64 - 1);
        Ok(optional(list.lookup(&index, self.watch), &expr.args[0].ty))
    }

    fn unwrap(&mut self, expr: &'a Expr) -> Flow<Held<'a, W>> {
        match (self.hold(&expr.args[0])?.present(self.watch), expr.args.get(1)) {
            (Some(present), _) if expr.ty.is_optional() => Ok(present.into_found()),
            (Some(present), _) => Ok(present),
            (None, Some(fallback)) => self.hold(fallback),
            (None, None) => {
                let optional = self.program.sources.quote(expr.args[0].span);
                Err(self.fail(expr, format!("`{optional}` is none, so it cannot be unwrapped")))
            }
        }
    }

    fn record(&mut self, expr: &'a Expr, positions: &[usize]) -> Flow<Value> {
        let mut record: Arc<[Value]> = positions.iter().map(|_| Value::None).collect();
        let fields = Arc::make_mut(&mut record);
        for (field, &position) in expr.args.iter().zip(positions) {
            match self.memory.glance(field, self.watch) {
                Some(value) => fields[position] = value.clone(),
                None => fields[position] = self.take(field)?.into_owned(),
            }
        }
        Ok(Value::Record(record))
    }

    fn collection(&mut self, expr: &'a Expr) -> Flow<Value> {
        let values = self.own_all(&expr.args)?;
        Ok(match expr.op {
            Op::List => Value::list(values),
            Op::Set => Value::set(values),
            Op::Variant(index) => {
                Value::Variant(index, (!values.is_empty()).then(|| values.into()))
            }
            _ => Value::Table(values.chunks(2).map(|e| (e[0].clone(), e[1].clone())).collect()),
        })
    }
}

/// What a search of a collection gives. If the elements are optional themselves, finding one does
/// not show that it is present.
pub(super) fn optional<'a, W: Watch>(found: Option<Held<'a, W>>, within: &Type) -> Held<'a, W> {
    match (found, within) {
        (None, _) => Held::none(),
        (Some(found), Type::List(of) | Type::Map(_, of)) if !of.is_optional() => found.into_found(),
        (Some(found), _) => found,
    }
}
