//! Unary and binary operators.

use super::Checker;
use super::expressions::{Hint, MAY_BE_NONE};
use crate::lang::ir::{Arithmetic, Binder, Comparison, Expr, Method, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Operator};
use crate::lang::types::Type;
use crate::lang::value::Value;

impl Checker<'_> {
    /// An int or a decimal.
    pub(super) fn number(&mut self, written: &ast::Expr) -> Expr {
        let number = self.plain(written, None);
        if !matches!(number.ty, Type::Int | Type::Decimal | Type::Error) {
            return self.invalid(number.span, format!("expected a number, found `{}`", number.ty));
        }
        number
    }

    pub(super) fn negate(&mut self, operand: &ast::Expr, span: Span) -> Expr {
        let operand = self.number(operand);
        let ty = operand.ty.clone();
        Expr::new(Op::Method(Method::Negate), [operand], ty, span)
    }

    pub(super) fn logic(&mut self, op: Op, operands: &[ast::Expr], span: Span) -> Expr {
        let operands = operands.iter().map(|operand| self.check(operand, &Type::Bool));
        Expr::new(op, operands.collect::<Vec<_>>(), Type::Bool, span)
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        hint: Hint,
        span: Span,
    ) -> Expr {
        match operator {
            Operator::LeadsTo => {
                self.invalid(span, "`leads_to` can only be the whole of a `liveness` property")
            }
            Operator::Implies | Operator::Or | Operator::And => {
                let [left, right] = [left, right].map(|side| self.check(side, &Type::Bool));
                let left = if operator == Operator::Implies { left.negated() } else { left };
                let op = if operator == Operator::And { Op::And } else { Op::Or };
                Expr::new(op, [left, right], Type::Bool, span)
            }
            Operator::Compare(comparison) => self.compare(comparison, left, right, span),
            Operator::In => self.membership(left, right, span),
            Operator::NotIn => self.membership(left, right, span).negated(),
            Operator::Coalesce => self.coalesce(left, right, hint, span),
            Operator::Range { is_inclusive } => {
                let ends = [left, right].map(|end| self.check(end, &Type::Int));
                Expr::new(Op::Range { is_inclusive }, ends, Type::Int.list(), span)
            }
            Operator::Arithmetic(operator) => {
                let hint = hint.filter(|ty| **ty != Type::Pattern);
                let mut left = self.value(left, hint);
                let mut right =
                    self.value(right, Some(&left.ty).filter(|ty| ty.element().is_some()));
                let optional =
                    [&left.ty, &right.ty].into_iter().find(|ty| ty.is_optional()).cloned();
                let ty = optional.unwrap_or_else(|| self.unify(&mut [&mut left, &mut right], None));
                let ty = self.arithmetic_type(operator, ty, span);
                Expr::new(Op::Arithmetic(operator), [left, right], ty, span)
            }
        }
    }

    /// `ty`, if `operator` works on it.
    pub(super) fn arithmetic_type(&mut self, operator: Arithmetic, ty: Type, span: Span) -> Type {
        match ty {
            Type::Int | Type::Decimal | Type::Error => return ty,
            Type::String | Type::List(_) if operator == Arithmetic::Add => return ty,
            _ => {}
        }
        let problem = self.error(span, format!("`{}` does not work on `{ty}`", operator.symbol()));
        match ty {
            Type::Optional(_) => problem.help(MAY_BE_NONE),
            Type::Set(_) => problem.help("use `union`, `difference`, `insert` or `remove`"),
            _ => {}
        }
        Type::Error
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Expr {
        let is_swapped = self.is_ambiguous(left);
        let mut first = self.plain(if is_swapped { right } else { left }, None);
        let mut second = self.plain(if is_swapped { left } else { right }, Some(&first.ty));
        self.unify(&mut [&mut first, &mut second], None);
        let [left, right] = if is_swapped { [second, first] } else { [first, second] };
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if is_equality && right.as_constant() == Some(&Value::None) && right.ty.is_optional() {
            let is_none = Expr::new(Op::IsNone, [left], Type::Bool, span);
            return if comparison == Comparison::Equal { is_none } else { is_none.negated() };
        }
        Expr::new(Op::Compare(comparison), [left, right], Type::Bool, span)
    }

    fn membership(&mut self, item: &ast::Expr, within: &ast::Expr, span: Span) -> Expr {
        let early_item = (!self.is_ambiguous(item)).then(|| self.plain(item, None));
        let hint = early_item.as_ref().map(|item| item.ty.clone().list());
        let within = self.plain(within, hint.as_ref());
        let element = match &within.ty {
            Type::List(element) | Type::Set(element) | Type::Map(element, _) => {
                Type::clone(element)
            }
            Type::String | Type::Error => within.ty.clone(),
            other => {
                let message = format!("expected a list, set, map or string, found `{other}`");
                return self.invalid(within.span, message);
            }
        };
        let item = early_item.unwrap_or_else(|| self.plain(item, Some(&element)));
        let joined =
            element.join(&item.ty).filter(|_| within.ty != Type::String).unwrap_or(element);
        let wanted = match &within.ty {
            Type::List(_) => joined.clone().list(),
            Type::Set(_) => joined.clone().set(),
            Type::Map(_, value) => Type::map(joined.clone(), Type::clone(value)),
            other => other.clone(),
        };
        let operands = [self.coerce(item, &joined), self.coerce(within, &wanted)];
        Expr::new(Op::In, operands, Type::Bool, span)
    }

    fn coalesce(&mut self, left: &ast::Expr, right: &ast::Expr, hint: Hint, span: Span) -> Expr {
        let optional = self.optional(left, hint);
        let present = optional.ty.present().clone();
        let fallback = self.value(right, Some(&present));
        if !optional.ty.is_optional() && optional.ty != Type::Error {
            let message =
                format!("`??` needs an optional on its left, but this is `{}`", optional.ty);
            return self.invalid(left.span, message);
        }
        if fallback.ty.holds_pattern() {
            return self.pattern_or(optional, fallback, span);
        }
        let ty = present.join(&fallback.ty).unwrap_or(present);
        let operands = [self.coerce(optional, &ty.clone().optional()), self.coerce(fallback, &ty)];
        Expr::new(Op::Coalesce, operands, ty, span)
    }

    /// `optional ?? pattern`, as `if let x = optional { x } else { pattern }`.
    fn pattern_or(&mut self, optional: Expr, fallback: Expr, span: Span) -> Expr {
        let slot = self.frame.locals.len();
        let present = Expr::new(Op::Local(slot), [], optional.ty.present().clone(), span);
        let binder = Binder::Present(Box::new(Binder::Local(slot, Default::default())));
        let test = Expr::new(Op::Let(binder), [optional], Type::Bool, span);
        let [present, fallback] = [present, fallback].map(|arm| self.coerce(arm, &Type::Pattern));
        Expr::new(Op::If, [test, present, fallback], Type::Pattern, span)
    }
}
