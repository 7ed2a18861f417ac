//! Making an expression fit the type that is expected of it.

use super::Checker;
use crate::lang::ir::{Expr, Loop, Matcher, Method, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast;
use crate::lang::types::Type;
use crate::lang::value::Value;

impl Checker<'_> {
    /// Checks that `written` is of type `wanted`.
    pub(super) fn check(&mut self, written: &ast::Expr, wanted: &Type) -> Expr {
        if *wanted == Type::Unit {
            return self.statement(written);
        }
        let expr = self.infer(written, Some(wanted));
        self.coerce(expr, wanted)
    }

    pub(super) fn coerce(&mut self, mut expr: Expr, wanted: &Type) -> Expr {
        match convert(&mut expr, wanted) {
            Ok(()) => expr,
            Err(Misfit { span, found, wanted }) => {
                let found_name =
                    if found == Type::Unit { "no value".into() } else { format!("`{found}`") };
                let help = advice(&found, &wanted);
                let problem = self.error(span, format!("expected `{wanted}`, found {found_name}"));
                help.into_iter().for_each(|help| problem.help(help));
                Expr { span: expr.span, ..Expr::default() }
            }
        }
    }

    /// Gives all of `exprs` one type, and returns it: `hint` if they all fit that.
    pub(super) fn unify(&mut self, exprs: &mut [&mut Expr], hint: Option<&Type>) -> Type {
        let mut ty = Type::Never;
        for expr in exprs.iter() {
            ty = match (ty.join(&expr.ty), hint) {
                (Some(joined), _) => joined,
                (None, Some(hint)) => hint.clone(),
                (None, None) if ty.holds_pattern() || expr.ty.holds_pattern() => Type::Pattern,
                (None, None) => ty,
            };
        }
        for expr in exprs {
            **expr = self.coerce(std::mem::take(expr), &ty);
            if expr.ty == Type::Error {
                ty = Type::Error;
            }
        }
        ty
    }

    /// The value and type of a `let`, `var` or `const`, whose type may be written.
    pub(super) fn initializer(
        &mut self,
        value: &ast::Expr,
        written: Option<Type>,
        name: Span,
    ) -> (Expr, Type) {
        if let Some(ty) = written {
            return (self.check(value, &ty), ty);
        }
        let value = self.value(value, None);
        let ty = self.fully_known(value.ty.clone(), name);
        (value, ty)
    }

    /// `ty`, unless a part of it is still open, as in `[]` or `none`.
    pub(super) fn fully_known(&mut self, ty: Type, span: Span) -> Type {
        if ty.holds(&|part| *part == Type::Never) && !ty.holds(&|part| *part == Type::Error) {
            self.error(span, format!("the type of this is not fully known: `{ty}`"))
                .help("write it after the name, as in `x: list<int>` or `x: int?`");
            return Type::Error;
        }
        ty
    }

    pub(super) fn refuse_pattern(&mut self, ty: Type, span: Span) -> Type {
        if ty.holds_pattern() {
            self.error(span, "a pattern cannot be stored, compared or taken apart")
                .help("a value with a matcher in it can only be passed on to `respond`");
            return Type::Error;
        }
        ty
    }
}

/// Makes `expr` a `wanted` if it can be one, and otherwise leaves it alone.
pub(super) fn prefer(expr: &mut Expr, wanted: &Type) {
    if !expr.ty.fits(wanted) && expr.ty.join(wanted).is_some() {
        let mut converted = expr.clone();
        if convert(&mut converted, wanted).is_ok() {
            *expr = converted;
        }
    }
}

/// The innermost part of an expression that does not fit.
struct Misfit {
    span: Span,
    found: Type,
    wanted: Type,
}

/// Carries the expected type in to the literals, turning ints to decimals and values to patterns.
fn convert(expr: &mut Expr, wanted: &Type) -> Result<(), Misfit> {
    if expr.ty.fits(wanted) {
        return Ok(());
    }
    let misfit = Misfit { span: expr.span, found: expr.ty.clone(), wanted: wanted.clone() };
    if *wanted == Type::Pattern && expr.ty != Type::Unit {
        let span = expr.span;
        *expr = Expr::new(Op::Pattern(Matcher::Value), [std::mem::take(expr)], Type::Pattern, span);
        return Ok(());
    }
    let (inner, last) = (wanted.present(), expr.args.len().saturating_sub(1));
    if let (Op::Literal(number), Type::Decimal) = (&expr.op, inner) {
        *expr = Expr::constant(Value::decimal((*number).into()), Type::Decimal, expr.span);
        return Ok(());
    }
    let passes_on =
        matches!(expr.op, Op::Block | Op::If | Op::Match(_) | Op::Either | Op::Coalesce);
    // What each operand must become, where the operator lets a type through.
    let operand = |index: usize| -> Option<Option<Type>> {
        Some(match (&expr.op, inner) {
            (Op::Block, _) => (index == last).then(|| wanted.clone()),
            (Op::If, _) => (index % 2 == 1 || index == last).then(|| wanted.clone()),
            (Op::Match(_), _) => (index > 0).then(|| wanted.clone()),
            (Op::Either, _) => Some(wanted.clone()),
            (Op::Coalesce, _) => {
                Some(if index == 0 { wanted.clone().optional() } else { wanted.clone() })
            }
            (Op::Arithmetic(_), Type::Decimal) if expr.ty == Type::Int => Some(Type::Decimal),
            (Op::Arithmetic(_), Type::List(_)) => Some(inner.clone()),
            (Op::Method(Method::Negate), Type::Decimal) => Some(Type::Decimal),
            (Op::List, Type::List(element)) | (Op::Set, Type::Set(element)) => {
                Some((**element).clone())
            }
            (Op::Map, Type::Map(key, value)) => {
                Some(Type::clone(if index.is_multiple_of(2) { key } else { value }))
            }
            (Op::Record(positions), _) if has_same_fields(&expr.ty, inner) => {
                Some(inner.part(positions[index]).clone())
            }
            (Op::Method(Method::ToSet), Type::Set(element)) => Some(Type::List(element.clone())),
            (Op::Method(Method::PairsToMap), Type::Map(key, value)) => {
                Some(Type::pair(Type::clone(key), Type::clone(value)).list())
            }
            (Op::Each(Loop::Map, _), Type::List(element)) => {
                (index == 1).then(|| (**element).clone())
            }
            (Op::Each(Loop::ToMap, _), Type::Map(key, value))
                if expr.args[0].ty.element()?.fits(key) =>
            {
                (index == 1).then(|| (**value).clone())
            }
            _ => return None,
        })
    };
    let Some(types) = (0..=last).map(operand).collect::<Option<Vec<_>>>() else {
        return Err(misfit);
    };
    let is_opaque = matches!(expr.op, Op::Arithmetic(_) | Op::Coalesce | Op::Method(_));
    for (arg, ty) in expr.args.iter_mut().zip(types) {
        match ty.map(|ty| convert(arg, &ty)) {
            Some(Err(_)) if is_opaque => return Err(misfit),
            converted => converted.transpose()?,
        };
    }
    expr.ty = if passes_on { wanted.clone() } else { inner.clone() };
    Ok(())
}

fn has_same_fields(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Record(fields), Type::Record(others)) => {
            fields.len() == others.len() && fields.iter().all(|(name, _)| b.field(name).is_some())
        }
        _ => false,
    }
}

fn advice(found: &Type, wanted: &Type) -> Option<String> {
    let lacking = |from: &Type, of: &Type| match of {
        Type::Record(fields) => {
            fields.iter().map(|f| f.0.clone()).find(|f| from.field(f).is_none())
        }
        _ => None,
    };
    Some(match (found, wanted.present()) {
        (Type::Optional(inner), _) if **inner != Type::Never && inner.fits(wanted) => {
            "it may be none: use `?? default`, `let x = ... else { ... }` or `.unwrap()`".into()
        }
        (Type::Int, Type::Decimal) => "convert it with `.to_decimal()`".into(),
        (Type::Int | Type::Decimal, Type::String) => "convert it with `.to_string()`".into(),
        (Type::List(_), Type::Set(_)) => "write `set{...}`, or convert it with `.to_set()`".into(),
        (Type::Set(_), Type::List(_)) => "convert it with `.to_list()`".into(),
        (Type::Record(_), Type::Map(..)) => "a map is written `map{...}`".into(),
        (Type::Record(_), Type::Set(_)) => "a set is written `set{...}`".into(),
        (Type::Record(_), wanted @ Type::Record(_)) => {
            match (lacking(wanted, found), lacking(found, wanted)) {
                (Some(extra), Some(missing)) => format!("it has `{extra}`, and lacks `{missing}`"),
                (Some(extra), None) => format!("the field `{extra}` is not wanted"),
                (None, missing) => format!("the field `{}` is missing", missing?),
            }
        }
        _ if found.holds_pattern() => "a pattern can only be passed on to `respond`".into(),
        _ => return None,
    })
}
