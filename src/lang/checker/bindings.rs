//! The left sides of `let`s, loops, closures and `match` arms.

use super::expressions::{expected_enum, literal};
use super::{Checker, count};
use crate::lang::ir::{Binder, Expr, Op};
use crate::lang::syntax::ast::{Binding, BindingKind, Name};
use crate::lang::types::Type;
use crate::lang::value::Value;

#[derive(Clone, Copy)]
struct Mode {
    is_mutable: bool,
    /// Whether it may refuse a value. Only then can a name be a variant or a constant.
    is_refutable: bool,
    /// The first slot that this binding declares.
    first_slot: usize,
}

impl Checker<'_> {
    /// Declares the locals of a binding that must fit every value.
    pub(super) fn irrefutable(&mut self, binding: &Binding, ty: &Type, is_mutable: bool) -> Binder {
        let first_slot = self.frame.locals.len();
        self.binder(binding, ty, Mode { is_mutable, is_refutable: false, first_slot })
    }

    /// Declares the locals of a binding that tests its value.
    pub(super) fn refutable(&mut self, binding: &Binding, ty: &Type, is_mutable: bool) -> Binder {
        let first_slot = self.frame.locals.len();
        self.binder(binding, ty, Mode { is_mutable, is_refutable: true, first_slot })
    }

    fn binder(&mut self, binding: &Binding, ty: &Type, mode: Mode) -> Binder {
        let span = binding.span;
        match &binding.kind {
            BindingKind::Ignore => Binder::Ignore,
            BindingKind::Name(name) if mode.is_refutable && self.is_a_test(name, ty) => {
                if expected_enum(Some(ty), &name.text).is_none()
                    && self.globals.constants.contains_key(&name.text)
                {
                    let constant = self.constant(name);
                    return self.equals(constant, ty);
                }
                self.variant_binder(None, name, &[], ty, mode)
            }
            BindingKind::Name(name) => {
                if self.local(&name.text).is_some_and(|slot| slot >= mode.first_slot) {
                    self.error(span, format!("`{}` is bound twice", name.text));
                }
                let slot = self.declare(&name.text, ty.clone(), mode.is_mutable);
                Binder::Local(slot, name.text.clone())
            }
            BindingKind::Tuple(_) | BindingKind::Record(_) => {
                let is_unwrapped = mode.is_refutable && ty.is_optional();
                let whole = if is_unwrapped { ty.present() } else { ty };
                let whole = self.refuse_pattern(whole.clone(), span);
                let fields = self.field_binders(binding, &whole, mode);
                if is_unwrapped { Binder::Present(Box::new(fields)) } else { fields }
            }
            BindingKind::Literal(value) => {
                self.need_refutable(binding, mode);
                self.equals(literal(value, span), ty)
            }
            BindingKind::Variant { of, name, payload } => {
                self.need_refutable(binding, mode);
                self.variant_binder(of.as_ref(), name, payload, ty, mode)
            }
            BindingKind::AnyOf(alternatives) => {
                self.need_refutable(binding, mode);
                let in_scope = self.frame.locals.len();
                let binders = alternatives.iter().map(|each| self.binder(each, ty, mode)).collect();
                if self.frame.locals.len() > in_scope {
                    self.error(span, "alternatives cannot bind names")
                        .help("use `_` in their place");
                }
                Binder::AnyOf(binders)
            }
        }
    }

    fn need_refutable(&mut self, binding: &Binding, mode: Mode) {
        if !mode.is_refutable {
            self.error(binding.span, "this does not fit every value")
                .help("use `match`, `if let` or `let ... else`");
        }
    }

    /// A misspelt variant must not quietly match everything, so only lower-case names bind.
    fn is_a_test(&self, name: &Name, ty: &Type) -> bool {
        expected_enum(Some(ty), &name.text).is_some() || name.text.starts_with(char::is_uppercase)
    }

    fn equals(&mut self, constant: Expr, ty: &Type) -> Binder {
        match self.coerce(constant, ty).op {
            Op::Literal(number) => Binder::Equals(Value::Int(number)),
            Op::Constant(value) => Binder::Equals(value),
            _ => Binder::Ignore,
        }
    }

    fn field_binders(&mut self, binding: &Binding, ty: &Type, mode: Mode) -> Binder {
        let mut fields = Vec::new();
        match &binding.kind {
            BindingKind::Record(named) => {
                self.distinct(named.iter().map(|(name, _)| name), "field");
                for (name, part) in named {
                    let (index, ty) = self.field_of(ty, name).unwrap_or((0, Type::Error));
                    fields.push((index, self.binder(part, &ty, mode)));
                }
            }
            BindingKind::Tuple(parts) => {
                let fits = matches!(ty, Type::Tuple(types) if types.len() == parts.len());
                if !fits && *ty != Type::Error {
                    let wanted = count(parts.len(), "part");
                    self.error(binding.span, format!("`{ty}` is not a tuple of {wanted}"));
                }
                for (index, part) in parts.iter().enumerate() {
                    let ty = if fits { ty.part(index) } else { &Type::Error };
                    fields.push((index, self.binder(part, ty, mode)));
                }
            }
            _ => {}
        }
        fields.retain(|(_, binder)| *binder != Binder::Ignore);
        Binder::Fields(fields)
    }

    fn variant_binder(
        &mut self,
        qualifier: Option<&Name>,
        name: &Name,
        payload: &[Binding],
        ty: &Type,
        mode: Mode,
    ) -> Binder {
        if let Some(qualifier) = qualifier
            && self.named_type(qualifier) != *ty.present()
            && *ty != Type::Error
        {
            self.error(qualifier.span, format!("expected `{ty}`, found `{}`", qualifier.text));
        }
        let found = match ty.present() {
            Type::Enum(of) => {
                self.variant_index(of, name, payload.len()).map(|at| (at, &of.variants[at].payload))
            }
            Type::Error => None,
            other => {
                self.error(name.span, format!("`{other}` has no variant `{}`", name.text))
                    .help("a name that binds a value starts in lower case");
                None
            }
        };
        let parts = payload.iter().enumerate().map(|(index, part)| {
            self.binder(part, found.map_or(&Type::Error, |(_, types)| &types[index]), mode)
        });
        Binder::Variant(found.map_or(0, |(index, _)| index as u32), parts.collect())
    }
}
