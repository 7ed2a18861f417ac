//! Lists, sets, maps, tuples and records as they are written out.
//!
//! One that has a matcher in it, or stands where a pattern is expected, is built as a pattern.

use std::collections::BTreeMap;

use super::Checker;
use super::coercion::prefer;
use super::expressions::Hint;
use crate::lang::ir::{Binder, Expr, Matcher, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Name};
use crate::lang::types::Type;
use crate::value::Text;

impl Checker<'_> {
    /// The hint for a part of a literal: a pattern's parts are patterns.
    fn part_hint<'t>(hint: Hint<'t>, part: impl FnOnce(&'t Type) -> Hint<'t>) -> Hint<'t> {
        match hint?.present() {
            Type::Pattern => hint,
            whole => part(whole),
        }
    }

    fn is_pattern<'e>(hint: Hint, mut parts: impl Iterator<Item = &'e Expr>) -> bool {
        match hint {
            Some(ty) if ty.holds_pattern() => *ty == Type::Pattern,
            _ => parts.any(|part| part.ty.holds_pattern()),
        }
    }

    /// Checks values of one kind, of which the first guides the rest if nothing else does.
    fn alike<'w>(&mut self, written: impl Iterator<Item = &'w ast::Expr>, hint: Hint) -> Vec<Expr> {
        let mut items: Vec<Expr> = Vec::new();
        for item in written {
            let first = items.first().map(|first| first.ty.clone());
            items.push(self.value(item, hint.or(first.as_ref())));
        }
        items
    }

    fn unify_all(&mut self, items: &mut [Expr], hint: Hint) -> Type {
        self.unify(&mut items.iter_mut().collect::<Vec<_>>(), hint)
    }

    pub(super) fn list_or_set(
        &mut self,
        op: Op,
        items: &[ast::Expr],
        hint: Hint,
        span: Span,
    ) -> Expr {
        let element = Self::part_hint(hint, Type::element);
        let mut items = self.alike(items.iter(), element);
        if Self::is_pattern(hint, items.iter()) {
            let list = self.pattern(Matcher::List, items, span);
            return if op == Op::List {
                list
            } else {
                self.pattern(Matcher::Unordered, [list], span)
            };
        }
        let element = self.unify_all(&mut items, element);
        let ty =
            if op == Op::List { element.list() } else { self.refuse_pattern(element, span).set() };
        Expr::new(op, items, ty, span)
    }

    pub(super) fn map(
        &mut self,
        entries: &[(ast::Expr, ast::Expr)],
        hint: Hint,
        span: Span,
    ) -> Expr {
        let (key_hint, value_hint) = match hint.map(Type::present) {
            Some(Type::Map(key, value)) => (Some(&**key), Some(&**value)),
            _ => (None, Self::part_hint(hint, |_| None)),
        };
        let mut keys = self.alike(entries.iter().map(|(key, _)| key), key_hint);
        let mut values = self.alike(entries.iter().map(|(_, value)| value), value_hint);
        let key = self.unify_all(&mut keys, key_hint);
        let key = self.refuse_pattern(key, span);
        let is_pattern = Self::is_pattern(hint, values.iter());
        let value =
            if is_pattern { Type::Pattern } else { self.unify_all(&mut values, value_hint) };
        let entries = keys.into_iter().zip(values).map(<[Expr; 2]>::from);
        if !is_pattern {
            return Expr::new(
                Op::Map,
                entries.flatten().collect::<Vec<_>>(),
                Type::map(key, value),
                span,
            );
        }
        if key.is_object_key() {
            return self.pattern(Matcher::Map, entries.flatten(), span);
        }
        let pairs: Vec<Expr> =
            entries.map(|pair| self.pattern(Matcher::List, pair, span)).collect();
        let list = self.pattern(Matcher::List, pairs, span);
        self.pattern(Matcher::Unordered, [list], span)
    }

    pub(super) fn tuple(&mut self, parts: &[ast::Expr], hint: Hint, span: Span) -> Expr {
        let parts = parts.iter().enumerate().map(|(index, part)| {
            let hint = Self::part_hint(hint, |whole| match whole {
                Type::Tuple(types) => types.get(index),
                _ => None,
            });
            self.value(part, hint)
        });
        let parts: Vec<Expr> = parts.collect();
        if Self::is_pattern(hint, parts.iter()) {
            return self.pattern(Matcher::List, parts, span);
        }
        let ty = Type::Tuple(parts.iter().map(|part| part.ty.clone()).collect());
        Expr::new(Op::Record((0..parts.len()).collect()), parts, ty, span)
    }

    pub(super) fn record(
        &mut self,
        base: Option<&ast::Expr>,
        fields: &[(Name, ast::Expr)],
        hint: Hint,
        span: Span,
    ) -> Expr {
        self.distinct(fields.iter().map(|(name, _)| name), "field");
        let Some(base) = base else {
            return self.fields(Vec::new(), &Type::Unit, fields, hint, span);
        };
        let base = self.plain(base, hint);
        let Type::Record(old_fields) = &base.ty else {
            if base.ty != Type::Error {
                self.error(base.span, format!("expected a record after `..`, found `{}`", base.ty));
            }
            return Expr::default();
        };
        self.scoped(|checker| {
            let slot = checker.declare("", base.ty.clone(), false);
            let local = Expr::new(Op::Local(slot), [], base.ty.clone(), base.span);
            let is_kept = |name: &Text| fields.iter().all(|(new, _)| new.text != *name);
            let kept = old_fields.iter().enumerate().filter(|(_, (name, _))| is_kept(name));
            let kept = kept.map(|(index, (name, ty))| {
                (name.clone(), Expr::new(Op::Field(index), [local.clone()], ty.clone(), base.span))
            });
            let record = checker.fields(kept.collect(), &base.ty, fields, hint, span);
            let bind = Op::Let(Binder::Local(slot, Text::default()));
            let (bind, ty) = (Expr::new(bind, [base.clone()], Type::Unit, span), record.ty.clone());
            Expr::new(Op::Block, [bind, record], ty, span)
        })
    }

    /// A record of the `kept` fields of `base`, and those written.
    fn fields(
        &mut self,
        kept: Vec<(Text, Expr)>,
        base: &Type,
        written: &[(Name, ast::Expr)],
        hint: Hint,
        span: Span,
    ) -> Expr {
        let mut fields = Vec::new();
        for (name, value) in written {
            let old = base.field(&name.text).map(|(_, ty)| ty);
            let hint = Self::part_hint(hint, |whole| Some(whole.field(&name.text)?.1));
            let mut value = self.value(value, hint.or(old));
            if let (None, Some(old)) = (hint, old) {
                prefer(&mut value, old);
                if value.ty.fits(old) && old.is_optional() {
                    value = Expr::new(Op::Block, [value], old.clone(), span);
                }
            }
            fields.push((name.text.clone(), value));
        }
        let (names, values): (Vec<Text>, Vec<Expr>) = fields.into_iter().chain(kept).unzip();
        if Self::is_pattern(hint, values.iter()) {
            return self.pattern(Matcher::Record(names), values, span);
        }
        let types = names.iter().cloned().zip(values.iter().map(|value| value.ty.clone()));
        let ty = Type::Record(types.collect::<BTreeMap<_, _>>().into_iter().collect());
        let positions = names.iter().filter_map(|name| Some(ty.field(name)?.0)).collect();
        Expr::new(Op::Record(positions), values, ty, span)
    }
}
