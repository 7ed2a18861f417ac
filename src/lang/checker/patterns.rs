//! Matchers, and `observe`.

use std::sync::Arc;

use super::Checker;
use super::coercion::prefer;
use super::effects::Effects;
use super::expressions::Hint;
use crate::lang::ir::{Expr, Matcher, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Name};
use crate::lang::types::Type;
use crate::lang::value::{HeldPattern, Value};
use crate::pattern::Pattern;
use crate::value::{Json, Text};

pub(super) const MATCHERS: [&str; 8] =
    ["one_of", "between", "like", "contains", "text", "matches", "unordered", "absent"];

impl Checker<'_> {
    /// A pattern whose parts are patterns too.
    pub(super) fn pattern(
        &mut self,
        matcher: Matcher,
        parts: impl IntoIterator<Item = Expr>,
        span: Span,
    ) -> Expr {
        let parts = parts.into_iter().map(|part| self.coerce(part, &Type::Pattern));
        Expr::new(Op::Pattern(matcher), parts.collect::<Vec<_>>(), Type::Pattern, span)
    }

    pub(super) fn variant_pattern(
        &mut self,
        spelling: &Text,
        mut parts: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let payload = if parts.len() == 1 {
            parts.remove(0)
        } else {
            self.pattern(Matcher::List, parts, span)
        };
        let key = Expr::constant(Value::Text(spelling.clone()), Type::String, span);
        self.pattern(Matcher::Map, [key, payload], span)
    }

    pub(super) fn matcher(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Expr {
        type Check = fn(&mut Checker, &ast::Expr) -> Expr;
        let string: Check = |checker, written| checker.check(written, &Type::String);
        let (matcher, arity, check): (_, _, Check) = match name.text.as_str() {
            "one_of" => {
                (Matcher::OneOf, None, |checker, written| checker.check(written, &Type::Pattern))
            }
            "text" => (Matcher::Text, None, |checker, written| checker.text_part(written)),
            "between" => (Matcher::Between, Some(2), |checker, written| checker.number(written)),
            "like" => (Matcher::Like, Some(1), |checker, written| checker.example(written)),
            "contains" => (Matcher::Contains, Some(1), string),
            "matches" => (Matcher::Matches, Some(2), string),
            "unordered" => (Matcher::Unordered, Some(1), |checker, written| checker.items(written)),
            _ => (Matcher::Absent, Some(0), string),
        };
        if !self.has_arity(name, arguments, arity.unwrap_or(arguments.len().max(1))) {
            return Expr::default();
        }
        let mut arguments: Vec<Expr> =
            arguments.iter().map(|written| check(self, written)).collect();
        if matcher == Matcher::Matches {
            self.compile_regex(&mut arguments);
        }
        Expr::new(Op::Pattern(matcher), arguments, Type::Pattern, span)
    }

    fn text_part(&mut self, written: &ast::Expr) -> Expr {
        let part = self.plain(written, None);
        match &part.ty {
            Type::Bool
            | Type::Int
            | Type::Decimal
            | Type::String
            | Type::Token(..)
            | Type::Error => part,
            Type::Enum(of) if of.is_plain() => part,
            other => self.invalid(part.span, format!("`{other}` cannot be part of a text")),
        }
    }

    fn example(&mut self, written: &ast::Expr) -> Expr {
        let example = self.plain(written, None);
        if example.ty.holds_tokens() {
            return self.invalid(example.span, "an example cannot hold a token");
        }
        example
    }

    fn items(&mut self, written: &ast::Expr) -> Expr {
        let items = self.value(written, Some(&Type::Pattern));
        if items.ty != Type::Pattern && items.ty.element().is_none() {
            return self.invalid(items.span, format!("expected a list, found `{}`", items.ty));
        }
        items
    }

    /// Compiles a constant regex now, both to report its mistakes and to do it only once.
    fn compile_regex(&mut self, arguments: &mut [Expr]) {
        let Some(Value::Text(regex)) = arguments[0].as_constant() else { return };
        let pattern = match Pattern::regex(regex, Json::Null) {
            Ok(pattern) => pattern,
            Err(error) => {
                let cause = error.to_string();
                let cause = cause.rsplit("error: ").next().unwrap_or_default();
                self.error(arguments[0].span, format!("this regex is invalid: {cause}"));
                return;
            }
        };
        if let (Pattern::Passes(test), Some(Value::Text(example))) =
            (&pattern, arguments[1].as_constant())
            && !(test.passes)(&example.clone().into())
        {
            self.error(arguments[1].span, "this example does not match the regex");
        }
        let compiled = Value::Pattern(Arc::new(HeldPattern { pattern, size: 1 }));
        arguments[0] = Expr::constant(compiled, Type::Pattern, arguments[0].span);
    }

    pub(super) fn observe(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        hint: Hint,
        span: Span,
    ) -> Expr {
        self.perform(Effects::OBSERVE, name.span, None);
        if !self.has_arity(name, arguments, 2) {
            return Expr::default();
        }
        let pointer = self.check(&arguments[0], &Type::String);
        if let Some(Value::Text(text)) = pointer.as_constant()
            && !text.is_empty()
            && !text.starts_with('/')
        {
            self.error(pointer.span, "a JSON pointer starts with `/`, as in \"/body/id\"");
        }
        let mut example = self.plain(&arguments[1], hint);
        let mut ty = example.ty.clone();
        if let Some(hint) = hint.filter(|hint| !hint.holds_pattern()) {
            prefer(&mut example, hint);
            let is_open = ty.holds(&|part| *part == Type::Never) && ty.fits(hint);
            ty = if is_open { hint.clone() } else { example.ty.clone() };
        }
        if ty.holds_tokens() {
            self.error(example.span, "a token cannot be observed")
                .help("draw it with `fresh()`, and show it in the response's pattern");
        }
        let ty = self.fully_known(ty, example.span);
        Expr::new(Op::Observe, [pointer, example], ty, span)
    }
}
