//! Blocks, control flow and the statements of a step.

use super::Checker;
use super::effects::Effects;
use super::expressions::Hint;
use crate::lang::ir::{Arithmetic, Binder, Change, Expr, Guard, Loop, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Binding, Conditional, Kind, Name};
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::value::Text;

fn nothing(span: Span) -> Expr {
    Expr::constant(Value::None, Type::Unit, span)
}

impl Checker<'_> {
    /// Code that is run for what it does. Its type is `Unit`, or `Never` if it cannot finish.
    pub(super) fn statement(&mut self, written: &ast::Expr) -> Expr {
        let (expr, effects) =
            self.with_effects(|checker| checker.infer(written, Some(&Type::Unit)));
        if matches!(expr.ty, Type::Unit | Type::Never | Type::Error) {
            return expr;
        }
        if effects.is_within(Effects::READ) && expr.op != Op::Unwrap {
            let problem = self.error(expr.span, format!("this `{}` is not used", expr.ty));
            match expr.ty {
                Type::Bool => problem.help("to test it, use `require`, `assert` or `&&`"),
                _ => problem
                    .help("it changes nothing: assign it, or declare the helper's result type"),
            }
        }
        Expr::new(Op::Block, [expr, nothing(written.span)], Type::Unit, written.span)
    }

    /// One of several parts that may give a construct its value.
    fn arm(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        self.scoped(|checker| match hint {
            Some(Type::Unit) => checker.statement(written),
            Some(Type::Pattern) => checker.check(written, &Type::Pattern),
            _ => checker.infer(written, hint),
        })
    }

    pub(super) fn block(&mut self, statements: &[ast::Expr], hint: Hint, span: Span) -> Expr {
        let Some((last, before)) = statements.split_last() else { return nothing(span) };
        let lines: Vec<Expr> = self.scoped(|checker| {
            let mut lines: Vec<Expr> = before.iter().map(|line| checker.statement(line)).collect();
            lines.push(checker.arm(last, hint));
            lines
        });
        let is_over = lines.iter().any(|line| line.ty == Type::Never);
        let ty = if is_over { Type::Never } else { lines[lines.len() - 1].ty.clone() };
        Expr::new(Op::Block, lines, ty, span)
    }

    pub(super) fn conditional(
        &mut self,
        arms: &[Conditional],
        otherwise: Option<&ast::Expr>,
        hint: Hint,
        span: Span,
    ) -> Expr {
        let hint = if otherwise.is_some() { hint } else { Some(&Type::Unit) };
        let mut parts = Vec::new();
        for Conditional { binding, test, body } in arms {
            self.scoped(|checker| {
                parts.push(match binding {
                    Some(binding) => {
                        let value = checker.optional(test, None);
                        checker.unwrapping(binding, value, false)
                    }
                    None => checker.check(test, &Type::Bool),
                });
                parts.push(checker.arm(body, hint));
            });
        }
        parts.push(otherwise.map_or_else(|| nothing(span), |block| self.arm(block, hint)));
        let last = parts.len() - 1;
        let blocks = parts.iter_mut().enumerate().filter(|(at, _)| at % 2 == 1 || *at == last);
        let ty = self.unify(&mut blocks.map(|(_, block)| block).collect::<Vec<_>>(), hint);
        Expr::new(Op::If, parts, ty, span)
    }

    pub(super) fn match_arms(
        &mut self,
        subject: &ast::Expr,
        arms: &[(Binding, ast::Expr)],
        hint: Hint,
        span: Span,
    ) -> Expr {
        let known_problems = self.problems.count();
        let mut parts = vec![self.plain(subject, None)];
        let (ty, mut binders) = (parts[0].ty.clone(), Vec::new());
        let mut are_binders_sound = self.problems.count() == known_problems;
        for (binding, body) in arms {
            self.scoped(|checker| {
                let known_problems = checker.problems.count();
                // After a `none` arm, a name stands for a value that is present.
                let is_present = ty.is_optional() && binders.contains(&Binder::Equals(Value::None));
                let binder = if is_present && matches!(binding.kind, ast::BindingKind::Name(_)) {
                    let binder = checker.refutable(binding, ty.present(), false);
                    if let Binder::Local(slot, _) = binder {
                        checker.frame.locals[slot].is_narrowed = true;
                    }
                    Binder::Present(Box::new(binder))
                } else {
                    checker.refutable(binding, &ty, false)
                };
                binders.push(binder);
                are_binders_sound &= checker.problems.count() == known_problems;
                parts.push(checker.arm(body, hint));
            });
        }
        if are_binders_sound {
            self.check_exhaustive(&binders, &ty, subject.span);
        }
        let ty = self.unify(&mut parts.iter_mut().skip(1).collect::<Vec<_>>(), hint);
        Expr::new(Op::Match(binders), parts, ty, span)
    }

    pub(super) fn either(&mut self, blocks: &[ast::Expr], hint: Hint, span: Span) -> Expr {
        self.perform(Effects::CHOOSE, span, None);
        let mut blocks: Vec<Expr> = blocks.iter().map(|block| self.arm(block, hint)).collect();
        let ty = self.unify(&mut blocks.iter_mut().collect::<Vec<_>>(), hint);
        Expr::new(Op::Either, blocks, ty, span)
    }

    pub(super) fn for_loop(
        &mut self,
        binding: &Binding,
        source: &ast::Expr,
        body: &ast::Expr,
        span: Span,
    ) -> Expr {
        let (source, element) = self.sequence(source, None);
        self.scoped(|checker| {
            let binder = checker.irrefutable(binding, &element, false);
            let body = checker.statement(body);
            Expr::new(Op::Each(Loop::For, binder), [source, body], Type::Unit, span)
        })
    }

    pub(super) fn choose(&mut self, binding: &Binding, source: &ast::Expr, span: Span) -> Expr {
        self.perform(Effects::CHOOSE, span, None);
        let ((source, element), effects) =
            self.with_effects(|checker| checker.sequence(source, None));
        let binder = self.irrefutable(binding, &element, false);
        // Effects leave out writes to locals, but a replay must not skip those either.
        let writes = source.contains(&|part| matches!(part.op, Op::Change(_)));
        let is_pure = effects.is_within(Effects::PURE) && !writes;
        Expr::new(Op::Choose { binder, is_pure }, [source], Type::Unit, span)
    }

    pub(super) fn let_statement(&mut self, statement: &ast::Let, span: Span) -> Expr {
        let ast::Let { is_mutable, binding, ty, value, otherwise } = statement;
        let written = ty.as_ref().map(|ty| self.ty(ty));
        let Some(otherwise) = otherwise else {
            let (value, mut ty) = self.initializer(value, written, binding.span);
            if *is_mutable {
                ty = self.refuse_pattern(ty, binding.span);
            }
            let binder = self.irrefutable(binding, &ty, *is_mutable);
            return Expr::new(Op::Let(binder), [value], Type::Unit, span);
        };
        let value = match written.map(Type::optional) {
            Some(ty) => Expr::new(Op::Block, [self.check(value, &ty)], ty, value.span),
            None => self.optional(value, None),
        };
        let otherwise = self.statement(otherwise);
        if otherwise.ty == Type::Unit {
            self.error(otherwise.span, "this block must end the step or return")
                .help("end it with `respond`, `return` or `require false`");
        }
        let test = self.unwrapping(binding, value, *is_mutable);
        Expr::new(Op::If, [test, nothing(span), otherwise], Type::Unit, span)
    }

    /// The test of an `if let` or a `let ... else`.
    fn unwrapping(&mut self, binding: &Binding, value: Expr, is_mutable: bool) -> Expr {
        let ty = self.refuse_pattern(value.ty.present().clone(), value.span);
        let mut binder = self.refutable(binding, &ty, is_mutable);
        if value.ty.is_optional() {
            binder = Binder::Present(Box::new(binder));
        } else if ty != Type::Error && matches!(binder, Binder::Local(..) | Binder::Ignore) {
            self.error(value.span, format!("expected an optional, found `{ty}`"));
        }
        let span = binding.span.to(value.span);
        Expr::new(Op::Let(binder), [value], Type::Bool, span)
    }

    pub(super) fn assign(
        &mut self,
        operator: Option<Arithmetic>,
        place: &ast::Expr,
        value: &ast::Expr,
        span: Span,
    ) -> Expr {
        let target = self.infer(place, None);
        let mut ty = target.ty.clone();
        if let Some(operator) = operator {
            ty = self.arithmetic_type(operator, ty, place.span);
        }
        let value = self.check(value, &ty);
        let is_entry = target.op == Op::Index && matches!(target.args[0].ty, Type::Map(..));
        match operator {
            Some(operator) => self.change(Change::Update(operator), vec![target, value], span),
            None if is_entry => {
                self.change(Change::Insert, target.args.into_iter().chain([value]).collect(), span)
            }
            None => self.change(Change::Assign, vec![target, value], span),
        }
    }

    /// A write to the first of `operands`, which must be a place.
    pub(super) fn change(&mut self, change: Change, operands: Vec<Expr>, span: Span) -> Expr {
        let root = operands[0].root();
        let name = self.program.sources.quote(root.span);
        match root.op {
            _ if root.ty == Type::Error => {}
            Op::Variable(_) => self.perform(Effects::ASSIGN, span, None),
            Op::Local(slot) if !self.frame.locals[slot].is_mutable => {
                self.error(root.span, format!("`{name}` cannot be changed"))
                    .help("only the state and a `var` can be; a `let` or a parameter is a copy");
            }
            Op::Local(slot) if slot < self.frame.closure_start => {
                self.error(root.span, format!("a closure cannot change `{name}`"));
            }
            Op::Local(_) => {}
            _ => {
                self.error(root.span, "this cannot be changed")
                    .help("a place is a state variable or a `var`, with any fields and indexes");
            }
        }
        Expr::new(Op::Change(change), operands, Type::Unit, span)
    }

    pub(super) fn guard(&mut self, guard: Guard, condition: &ast::Expr, span: Span) -> Expr {
        let effect = if guard == Guard::Assert { Effects::ASSERT } else { Effects::REQUIRE };
        self.perform(effect, span, None);
        let always_fails = matches!(condition.kind, Kind::Literal(Value::Bool(false)));
        let ty = if always_fails { Type::Never } else { Type::Unit };
        Expr::new(Op::Guard(guard), [self.check(condition, &Type::Bool)], ty, span)
    }

    pub(super) fn respond(
        &mut self,
        outcome: &Name,
        pattern: Option<&ast::Expr>,
        span: Span,
    ) -> Expr {
        self.perform(Effects::RESPOND, span, None);
        let pattern = Vec::from_iter(pattern.map(|pattern| self.check(pattern, &Type::Pattern)));
        self.note_outcome(&outcome.text);
        let op =
            Op::Respond { outcome: outcome.text.clone(), line: self.program.sources.line(span) };
        Expr::new(op, pattern, Type::Never, span)
    }

    pub(super) fn note_outcome(&mut self, outcome: &Text) {
        if !self.frame.outcomes.contains(outcome) {
            self.frame.outcomes.push(outcome.clone());
        }
    }

    pub(super) fn return_statement(&mut self, value: Option<&ast::Expr>, span: Span) -> Expr {
        let Some(result) = self.frame.result.clone() else {
            return self.invalid(span, format!("{} cannot use `return`", self.frame.what));
        };
        self.frame.first_return.get_or_insert(span);
        let value = match value {
            Some(value) => vec![self.check(value, &result)],
            None => vec![self.coerce(nothing(span), &result)],
        };
        Expr::new(Op::Return, value, Type::Never, span)
    }
}
