//! Statements, control flow and binding.

use super::selective::Stake;
use super::{Choice, Exit, Flow, Held, Machine, Watch};
use crate::lang::ir::{Binder, Expr, Guard, Loop, Op};
use crate::lang::json::Reader;
use crate::lang::value::Value;
use crate::model::FaultKind;
use crate::pattern::Pattern;
use crate::value::{Json, Text};

impl<'a, W: Watch> Machine<'a, W> {
    pub(super) fn execute(&mut self, expr: &'a Expr) -> Flow<()> {
        match &expr.op {
            Op::Constant(_) => Ok(()),
            Op::Block | Op::If | Op::Match(_) | Op::Either => {
                self.tail(expr).and_then(|tail| self.execute(tail))
            }
            Op::Let(binder) => self.bind_value(binder, &expr.args[0]).map(drop),
            Op::Change(change) => self.change(expr, change),
            Op::Guard(guard) => self.guard(expr, *guard),
            Op::Each(Loop::For, binder) => self.for_each(expr, binder),
            Op::Choose { binder, is_pure } => self.choose(expr, binder, *is_pure, None),
            Op::Respond { outcome, line } => self.respond(expr, outcome, *line),
            Op::Return => self.leave(expr),
            _ => self.hold(expr).map(drop),
        }
    }

    /// Runs a block, `if`, `match` or `either` up to the expression that gives its value.
    pub(super) fn tail(&mut self, mut expr: &'a Expr) -> Flow<&'a Expr> {
        loop {
            expr = match (&expr.op, &expr.args[..]) {
                (Op::Block, [statements @ .., last]) => {
                    for (statement, next) in statements.iter().zip(&expr.args[1..]) {
                        match &statement.op {
                            Op::Choose { binder, is_pure } => {
                                let is_filter = next.op == Op::Guard(Guard::Require);
                                self.choose(
                                    statement,
                                    binder,
                                    *is_pure,
                                    is_filter.then(|| &next.args[0]),
                                )?;
                            }
                            _ => self.execute(statement)?,
                        }
                    }
                    last
                }
                (Op::If, arms) => self.arm_of_if(arms)?,
                (Op::Match(binders), _) => self.arm_of_match(expr, binders)?,
                (Op::Either, blocks) => &blocks[self.pick(blocks.len())],
                _ => return Ok(expr),
            };
        }
    }

    fn arm_of_if(&mut self, mut arms: &'a [Expr]) -> Flow<&'a Expr> {
        while let [condition, block, rest @ ..] = arms {
            if self.test(condition)? {
                return Ok(block);
            }
            arms = rest;
        }
        Ok(&arms[0])
    }

    fn arm_of_match(&mut self, expr: &'a Expr, binders: &'a [Binder]) -> Flow<&'a Expr> {
        let subject = self.hold(&expr.args[0])?;
        let arm = binders.iter().position(|binder| match (binder, &*subject.value) {
            (Binder::Variant(wanted, payload), Value::Variant(index, _))
                if wanted != index || payload.is_empty() =>
            {
                subject.mark_read(self.watch);
                wanted == index
            }
            _ => self.bind(binder, subject.clone()),
        });
        Ok(&expr.args[1 + arm.expect("the checker found the match exhaustive")])
    }

    #[inline]
    pub(super) fn bind_value(&mut self, binder: &Binder, value: &'a Expr) -> Flow<bool> {
        self.hold(value).map(|held| self.bind(binder, held))
    }

    /// Binds the parts of `held`, and returns whether it fits.
    #[inline]
    pub(super) fn bind(&mut self, binder: &Binder, held: Held<'a, W>) -> bool {
        if let Binder::Local(slot, _) = binder {
            *self.memory.local(*slot) = held;
            return true;
        }
        self.take_apart(binder, held)
    }

    fn take_apart(&mut self, binder: &Binder, held: Held<'a, W>) -> bool {
        match binder {
            Binder::Ignore | Binder::Local(..) => true,
            Binder::Fields(fields) => fields.iter().all(|(index, binder)| {
                let field = held.field(*index, self.watch);
                self.bind(binder, field)
            }),
            Binder::Equals(Value::None) => held.present(self.watch).is_none(),
            Binder::Equals(value) => *held.read(self.watch) == *value,
            Binder::Variant(index, payload) => {
                let variant = Held::<W>::at(held.read(self.watch), W::NOWHERE);
                matches!(*variant.value, Value::Variant(other, _) if other == *index)
                    && payload.iter().enumerate().all(|(at, binder)| {
                        self.bind(binder, Held::at(variant.part(|v| &v.parts()[at]), W::NOWHERE))
                    })
            }
            Binder::Present(inner) => {
                held.present(self.watch).is_some_and(|present| self.bind(inner, present))
            }
            Binder::AnyOf(binders) => binders.iter().any(|binder| self.bind(binder, held.clone())),
        }
    }

    pub(super) fn call(
        &mut self,
        expr: &'a Expr,
        helper: usize,
        frame: usize,
    ) -> Flow<Held<'a, W>> {
        self.enter(expr, frame)?;
        let result = self.hold(&self.program.helpers[helper]);
        self.memory.locals.truncate(self.memory.frame);
        self.memory.frame -= frame;
        match result {
            Err(Exit::Return) => Ok(self.returned.take().unwrap_or_else(Held::none)),
            result => result,
        }
    }

    /// Evaluates a call's arguments into the helper's frame, and makes that the current one.
    #[inline]
    pub(super) fn enter(&mut self, call: &'a Expr, frame: usize) -> Flow<()> {
        self.spend(1, call)?;
        for (slot, argument) in (frame..).zip(&call.args) {
            let held = self.hold(argument)?;
            *self.memory.local(slot) = held;
        }
        self.memory.frame += frame;
        Ok(())
    }

    fn leave(&mut self, expr: &'a Expr) -> Flow<()> {
        self.returned = expr.args.first().map(|value| self.hold(value)).transpose()?;
        Err(Exit::Return)
    }

    fn guard(&mut self, expr: &'a Expr, guard: Guard) -> Flow<()> {
        if self.test(&expr.args[0])? {
            return Ok(());
        }
        let (kind, what) = match guard {
            Guard::Require => return Err(self.block(expr, None)),
            Guard::Assume => (FaultKind::Assumption, "assumption"),
            Guard::Assert => (FaultKind::Assertion, "assertion"),
        };
        let condition = self.program.sources.quote(expr.args[0].span);
        Err(self.fail_as(kind, expr, format!("the {what} `{condition}` is false")))
    }

    /// Which of `count` options this branch takes. There is at least one.
    fn pick(&mut self, count: usize) -> usize {
        if self.choices_made == self.choices.len() {
            self.choices.push(Choice { taken: 0, count, options: None });
        }
        self.choices_made += 1;
        self.choices[self.choices_made - 1].taken
    }

    /// `filter` is what the next statement requires, if it is a `require`.
    fn choose(
        &mut self,
        expr: &'a Expr,
        binder: &Binder,
        is_pure: bool,
        filter: Option<&'a Expr>,
    ) -> Flow<()> {
        let replayed = self.choices.get_mut(self.choices_made).filter(|_| is_pure);
        let options = match replayed.and_then(|choice| choice.options.take()) {
            Some(options) => options,
            None if let Some(filter) = filter => {
                self.candidates(&expr.args[0], binder, filter, Stake::Every)?
            }
            None => self.sequence(&expr.args[0])?,
        };
        if options.len == 0 {
            return Err(self.block(expr, None));
        }
        let taken = self.pick(options.len);
        self.bind_element(binder, &options, taken, expr)?;
        self.choices[self.choices_made - 1].options = is_pure.then_some(options);
        Ok(())
    }

    fn respond(&mut self, expr: &'a Expr, outcome: &'a Text, line: u32) -> Flow<()> {
        let mut response = Pattern::Any;
        if let Some(pattern) = expr.args.first() {
            self.pattern_into(pattern, &mut response)?;
        }
        (self.outcome, self.response) = (Some((outcome, line)), response);
        Err(Exit::Respond)
    }

    /// A response that has no value of the right type at the pointer fits no branch.
    pub(super) fn observe(&mut self, expr: &'a Expr) -> Flow<Value> {
        let pointer = self.read(&expr.args[0])?.as_text().clone();
        let mut value = self.own(&expr.args[1])?;
        if let Some(seen) = self.seen {
            let json = seen.pointer(&pointer).unwrap_or(&Json::Null);
            let read = Reader::of_responses().read(json, &expr.ty);
            value = read.map_err(|_| self.block(expr, Some(pointer.clone())))?;
        }
        self.observed.push((pointer, value.to_json(&expr.ty)));
        Ok(value)
    }
}
