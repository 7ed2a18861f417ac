//! Expressions in general, and those that name something.

use std::sync::Arc;

use super::effects::Effects;
use super::patterns::MATCHERS;
use super::{Checker, count};
use crate::lang::ir::{Expr, Op};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Kind, Name};
use crate::lang::types::{Enum, Type};
use crate::lang::value::Value;
use crate::value::Text;

/// The type that an expression is expected to have, if any. It is advice, which the caller then
/// enforces or not. `Unit` means that the value will be thrown away.
pub(super) type Hint<'t> = Option<&'t Type>;

impl Checker<'_> {
    pub(super) fn infer(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        let span = written.span;
        let expr = self.nested(span, |checker| checker.dispatch(written, hint)).unwrap_or_default();
        Expr { ty: self.within_limits(expr.ty, span), span, ..expr }
    }

    fn dispatch(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        let span = written.span;
        match &written.kind {
            Kind::Literal(value) => literal(value, span),
            Kind::Name(name) => self.name(name, hint),
            Kind::List(items) => self.list_or_set(Op::List, items, hint, span),
            Kind::Set(items) => self.list_or_set(Op::Set, items, hint, span),
            Kind::Map(entries) => self.map(entries, hint, span),
            Kind::Tuple(parts) if parts.is_empty() => self.block(&[], hint, span),
            Kind::Tuple(parts) => self.tuple(parts, hint, span),
            Kind::Record { base, fields } => self.record(base.as_deref(), fields, hint, span),
            Kind::Field(of, name) => self.field(of, name, span),
            Kind::Index(of, key) => self.index(of, key, span),
            Kind::Call(name, arguments) => self.call(name, arguments, hint, span),
            Kind::Method(of, name, arguments) => self.method(of, name, arguments, hint, span),
            Kind::Closure(..) => {
                self.invalid(span, "a closure can only be the argument of a method such as `all`")
            }
            Kind::Not(operand) => self.check(operand, &Type::Bool).negated(),
            Kind::Negate(operand) => self.negate(operand, span),
            Kind::And(operands) => self.logic(Op::And, operands, span),
            Kind::Or(operands) => self.logic(Op::Or, operands, span),
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right, hint, span),
            Kind::Block(statements) => self.block(statements, hint, span),
            Kind::If { arms, otherwise } => {
                self.conditional(arms, otherwise.as_deref(), hint, span)
            }
            Kind::Match(subject, arms) => self.match_arms(subject, arms, hint, span),
            Kind::Either(blocks) => self.either(blocks, hint, span),
            Kind::For(binding, source, body) => self.for_loop(binding, source, body, span),
            Kind::Let(statement) => self.let_statement(statement, span),
            Kind::Assign(operator, place, value) => self.assign(*operator, place, value, span),
            Kind::Guard(guard, condition) => self.guard(*guard, condition, span),
            Kind::Choose(binding, source) => self.choose(binding, source, span),
            Kind::Respond(outcome, pattern) => self.respond(outcome, pattern.as_deref(), span),
            Kind::Return(value) => self.return_statement(value.as_deref(), span),
        }
    }

    /// An expression that gives a value.
    pub(super) fn value(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        let expr = self.infer(written, hint.filter(|ty| **ty != Type::Unit));
        if expr.ty == Type::Unit {
            return self.invalid(written.span, "this gives no value");
        }
        expr
    }

    /// An expression that gives a value with no pattern in it.
    pub(super) fn plain(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        let expr = self.value(written, hint.filter(|ty| !ty.holds_pattern()));
        Expr { ty: self.refuse_pattern(expr.ty, written.span), ..expr }
    }

    /// A value that is about to be unwrapped. That is no mistake for a narrowed local.
    pub(super) fn optional(&mut self, written: &ast::Expr, hint: Hint) -> Expr {
        let expr = self.plain(written, hint);
        match expr.op {
            Op::Local(slot) if self.frame.locals[slot].is_narrowed => {
                Expr { ty: expr.ty.optional(), ..expr }
            }
            _ => expr,
        }
    }

    /// A list or set to walk, and the type of its elements.
    pub(super) fn sequence(&mut self, written: &ast::Expr, element: Hint) -> (Expr, Type) {
        let hint = element.map(|element| element.clone().list());
        let expr = self.plain(written, hint.as_ref());
        let element = expr.ty.element().cloned().unwrap_or_else(|| {
            let problem =
                self.error(expr.span, format!("expected a list or set, found `{}`", expr.ty));
            if let Type::Map(..) = expr.ty {
                problem.help("use its `.keys()`, `.values()` or `.entries()`");
            }
            Type::Error
        });
        let ty = if element == Type::Error { Type::Error } else { expr.ty };
        (Expr { ty, ..expr }, element)
    }

    pub(super) fn local(&self, name: &str) -> Option<usize> {
        self.frame.locals.iter().rposition(|local| local.name == name)
    }

    fn names_a_value(&self, name: &str) -> bool {
        self.local(name).is_some()
            || self.globals.variables.contains_key(name)
            || self.globals.constants.contains_key(name)
    }

    fn name(&mut self, name: &Name, hint: Hint) -> Expr {
        let Name { text, span } = name;
        if let Some(slot) = self.local(text) {
            return Expr::new(Op::Local(slot), [], self.frame.locals[slot].ty.clone(), *span);
        }
        let is_expected_variant = expected_enum(hint, text).is_some();
        if let Some(&index) = self.globals.variables.get(text) {
            let ty = self.program.variables[index].ty.clone();
            if !is_expected_variant || hint.is_some_and(|hint| ty.present() == hint.present()) {
                self.perform(Effects::READ, *span, None);
                return Expr::new(Op::Variable(index), [], ty, *span);
            }
        }
        if self.globals.constants.contains_key(text) {
            let constant = self.constant(name);
            if !is_expected_variant || hint.is_some_and(|hint| constant.ty.fits(hint)) {
                return constant;
            }
        }
        if self.globals.variants.contains_key(text) {
            return self.bare_variant(name, None, hint);
        }
        let globals = &self.globals;
        let problem = self.problems.add(*span, format!("unknown name `{text}`"));
        if globals.helpers.contains_key(text) {
            problem.help(format!("it is a helper: call it as `{text}(...)`"));
        } else if globals.types.contains_key(text) {
            problem.help("it is a type, not a value");
        } else if ["null", "nil", "None"].contains(&text.as_str()) {
            problem.help("did you mean `none`?");
        } else if span.source > 0 && hint.is_some_and(|hint| *hint.present() == Type::String) {
            problem.help(format!("a string needs quotes that get past the shell: '\"{text}\"'"));
        } else {
            let locals = self.frame.locals.iter().map(|local| &local.name);
            let values = globals.variables.keys().chain(globals.constants.keys());
            let known =
                locals.chain(values).chain(globals.variants.keys()).chain(globals.types.keys());
            problem.suggest(text, known.map(Text::as_str).chain(["true", "false"]));
        }
        Expr::default()
    }

    /// Whether `written` is a variant that only an expected type can tell from another.
    pub(super) fn is_ambiguous(&self, written: &ast::Expr) -> bool {
        match &written.kind {
            Kind::Name(name) | Kind::Call(name, _) => {
                self.globals.variants.get(&name.text).is_some_and(|enums| enums.len() > 1)
            }
            _ => false,
        }
    }

    fn bare_variant(&mut self, name: &Name, payload: Option<&[ast::Expr]>, hint: Hint) -> Expr {
        if let Some(of) = expected_enum(hint, &name.text) {
            return self.variant(of, name, payload);
        }
        let enums = &self.globals.variants[&name.text];
        if let [first, second, ..] = &enums[..] {
            let message = format!("`{}` is a variant of both `{first}` and `{second}`", name.text);
            let help = format!("write `{first}.{}`", name.text);
            self.error(name.span, message).help(help);
            return Expr::default();
        }
        match self.named_type(&Name { text: enums[0].clone(), span: name.span }) {
            Type::Enum(of) => self.variant(&of, name, payload),
            _ => Expr::default(),
        }
    }

    pub(super) fn variant_index(
        &mut self,
        of: &Enum,
        name: &Name,
        payload: usize,
    ) -> Option<usize> {
        let Some(index) = of.position(&name.text) else {
            self.error(name.span, format!("`{}` has no variant `{}`", of.name, name.text))
                .suggest(&name.text, of.variants.iter().map(|variant| &variant.name));
            return None;
        };
        let wanted = of.variants[index].payload.len();
        if wanted != payload {
            let message =
                format!("`{}` holds {}, not {payload}", name.text, count(wanted, "value"));
            self.error(name.span, message);
            return None;
        }
        Some(index)
    }

    pub(super) fn variant(
        &mut self,
        of: &Arc<Enum>,
        name: &Name,
        payload: Option<&[ast::Expr]>,
    ) -> Expr {
        let payload = payload.unwrap_or_default();
        let Some(index) = self.variant_index(of, name, payload.len()) else {
            return Expr::default();
        };
        let variant = &of.variants[index];
        let parts = payload.iter().zip(&variant.payload).map(|(part, ty)| {
            let part = self.value(part, Some(ty));
            if part.ty.holds_pattern() { part } else { self.coerce(part, ty) }
        });
        let parts: Vec<Expr> = parts.collect();
        if parts.iter().any(|part| part.ty.holds_pattern()) {
            return self.variant_pattern(&variant.spelling, parts, name.span);
        }
        Expr::new(Op::Variant(index as u32), parts, Type::Enum(of.clone()), name.span)
    }

    /// The type that `written` names, as in `Status.Done` and `Id.fresh()`.
    pub(super) fn type_named_by(&mut self, written: &ast::Expr, member: &str) -> Option<Type> {
        let Kind::Name(name) = &written.kind else { return None };
        if !self.globals.types.contains_key(&name.text) {
            return None;
        }
        let ty = self.named_type(name);
        let has_member = matches!(&ty, Type::Enum(of) if of.position(member).is_some());
        let is_hidden = self.names_a_value(&name.text) && !has_member;
        (matches!(ty, Type::Enum(_) | Type::Token(..) | Type::Error) && !is_hidden).then_some(ty)
    }

    fn field(&mut self, of: &ast::Expr, name: &Name, span: Span) -> Expr {
        match self.type_named_by(of, &name.text) {
            Some(Type::Enum(of)) => return self.variant(&of, name, None),
            Some(Type::Error) => return Expr::default(),
            _ => {}
        }
        let whole = self.plain(of, None);
        match self.field_of(&whole.ty, name) {
            Some((index, ty)) => Expr::new(Op::Field(index), [whole], ty, span),
            None => Expr::default(),
        }
    }

    /// The index and type of a record's or tuple's field.
    pub(super) fn field_of(&mut self, ty: &Type, name: &Name) -> Option<(usize, Type)> {
        let found = match ty {
            Type::Error => return None,
            Type::Tuple(parts) => {
                name.text.parse().ok().and_then(|at: usize| Some((at, parts.get(at)?)))
            }
            _ => ty.field(&name.text),
        };
        if found.is_none() {
            let problem = self.error(name.span, format!("`{ty}` has no field `{}`", name.text));
            match ty {
                Type::Record(fields) => problem.suggest(&name.text, fields.iter().map(|f| &f.0)),
                Type::Optional(_) => problem.help(MAY_BE_NONE),
                _ if name.text == "len" || name.text == "length" => problem.help("write `.len()`"),
                _ => {}
            }
        }
        found.map(|(index, ty)| (index, ty.clone()))
    }

    fn index(&mut self, of: &ast::Expr, key: &ast::Expr, span: Span) -> Expr {
        let whole = self.plain(of, None);
        let (key_type, ty) = match &whole.ty {
            Type::List(element) => (Type::Int, Type::clone(element)),
            Type::Map(key, value) => (Type::clone(key), Type::clone(value)),
            Type::Error => (Type::Error, Type::Error),
            other => {
                let problem = self.error(of.span, format!("`{other}` cannot be indexed"));
                match other {
                    Type::Optional(_) => problem.help(MAY_BE_NONE),
                    Type::Tuple(_) => problem.help("a tuple's parts are read as `.0` and `.1`"),
                    _ => problem.help("only a list or a map can"),
                }
                (Type::Error, Type::Error)
            }
        };
        let key = self.check(key, &key_type);
        Expr::new(Op::Index, [whole, key], ty, span)
    }

    fn call(&mut self, name: &Name, arguments: &[ast::Expr], hint: Hint, span: Span) -> Expr {
        let text = name.text.as_str();
        if self.globals.helpers.contains_key(text) {
            return self.call_helper(name, arguments, span);
        }
        if self.globals.variants.contains_key(text) {
            return self.bare_variant(name, Some(arguments), hint);
        }
        if text == "observe" {
            return self.observe(name, arguments, hint, span);
        }
        if MATCHERS.contains(&text) {
            return self.matcher(name, arguments, span);
        }
        let known = self.globals.helpers.keys().chain(self.globals.variants.keys());
        let problem = self.problems.add(name.span, format!("unknown helper `{text}`"));
        match text {
            "len" | "min" | "max" | "abs" | "sum" => {
                problem.help(format!("it is a method: `x.{text}(...)`"))
            }
            "Some" | "some" => {
                problem.help("a value stands as it is wherever an optional is expected")
            }
            _ => problem.suggest(text, known.map(Text::as_str).chain(MATCHERS).chain(["observe"])),
        }
        Expr::default()
    }

    fn call_helper(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Expr {
        let Some(helper) = self.helper(name) else { return Expr::default() };
        if !self.has_arity(name, arguments, helper.parameters.len()) {
            return Expr::default();
        }
        let frame = self.frame.locals.len();
        // Each argument waits in its slot while the later ones are evaluated.
        let arguments: Vec<Expr> = self.scoped(|checker| {
            let check = |(argument, ty): (&ast::Expr, &Type)| {
                let argument = checker.check(argument, ty);
                checker.declare("", Type::Unit, false);
                argument
            };
            arguments.iter().zip(&helper.parameters).map(check).collect()
        });
        self.perform(helper.effects, name.span, Some(&name.text));
        helper.outcomes.iter().for_each(|outcome| self.note_outcome(outcome));
        Expr::new(Op::Call { helper: helper.index, frame }, arguments, helper.result.clone(), span)
    }

    pub(super) fn has_arity(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        wanted: usize,
    ) -> bool {
        if arguments.len() != wanted {
            let wanted = count(wanted, "argument");
            self.error(
                name.span,
                format!("`{}` takes {wanted}, not {}", name.text, arguments.len()),
            );
        }
        arguments.len() == wanted
    }
}

pub(super) const MAY_BE_NONE: &str =
    "it may be none: use `if let`, `let x = ... else { ... }` or `.unwrap()` first";

pub(super) fn literal(value: &Value, span: Span) -> Expr {
    let ty = match value {
        Value::Int(number) => return Expr::new(Op::Literal(*number), [], Type::Int, span),
        Value::Bool(_) => Type::Bool,
        Value::Decimal(_) => Type::Decimal,
        Value::Text(_) => Type::String,
        _ => Type::Never.optional(),
    };
    Expr::constant(value.clone(), ty, span)
}

/// The enum that is expected, if it has a variant of this name.
pub(super) fn expected_enum<'t>(hint: Hint<'t>, variant: &str) -> Option<&'t Arc<Enum>> {
    match hint?.present() {
        Type::Enum(of) if of.position(variant).is_some() => Some(of),
        _ => None,
    }
}
