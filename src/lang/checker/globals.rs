//! The declared names, each resolved when it is first needed; and written types.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::effects::Effects;
use super::{Checker, Frame, count};
use crate::lang::ir::Expr;
use crate::lang::limits::{MAX_TYPE_DEPTH, MAX_TYPE_SIZE};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Item, Name, TypeKind};
use crate::lang::types::{Enum, Type, Variant};
use crate::lang::value::Value;
use crate::value::Text;

pub(super) const BUILT_IN_TYPES: [&str; 8] =
    ["bool", "int", "decimal", "string", "pattern", "list", "set", "map"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Globals {
    pub(super) types: Names<Type>,
    pub(super) constants: Names<(Value, Type)>,
    pub(super) helpers: Names<Arc<Helper>>,
    pub(super) variables: BTreeMap<Text, usize>,
    /// For each variant's name, the enums that have one so named.
    pub(super) variants: BTreeMap<Text, Vec<Text>>,
}

pub(super) type Names<T> = BTreeMap<Text, Progress<T>>;

#[derive(Clone, Debug)]
pub(super) enum Progress<T> {
    /// Not checked yet; this is the index of its declaration.
    Waiting(usize),
    Underway,
    /// `None` if it could not be checked, which has been reported.
    Done(Option<T>),
}

#[derive(Debug)]
pub(super) struct Helper {
    pub index: usize,
    pub parameters: Vec<Type>,
    /// `Never` if it always ends the step.
    pub result: Type,
    pub effects: Effects,
    pub outcomes: Vec<Text>,
    height: usize,
}

impl Globals {
    pub(super) fn helper_heights(&self) -> Vec<usize> {
        let mut heights = vec![0; self.helpers.len()];
        for progress in self.helpers.values() {
            if let Progress::Done(Some(helper)) = progress {
                heights[helper.index] = helper.height;
            }
        }
        heights
    }
}

impl<'f> Checker<'f> {
    /// The meaning of a name, which is checked now if it has not been. `None` if it has none.
    fn resolve<T: Clone>(
        &mut self,
        name: &Name,
        table: fn(&mut Globals) -> &mut Names<T>,
        cycle: &str,
        check: fn(&mut Self, &'f ast::Declaration) -> Option<T>,
    ) -> Option<T> {
        let progress = table(&mut self.globals).get_mut(&name.text)?;
        let index = match progress {
            Progress::Done(meaning) => return meaning.clone(),
            Progress::Waiting(index) => *index,
            Progress::Underway => {
                self.error(name.span, format!("`{}` {cycle}", name.text));
                return None;
            }
        };
        *progress = Progress::Underway;
        let declaration = &self.declarations[index];
        let meaning = self.nested(name.span, |checker| check(checker, declaration)).flatten();
        table(&mut self.globals).insert(name.text.clone(), Progress::Done(meaning.clone()));
        meaning
    }

    pub(super) fn named_type(&mut self, name: &Name) -> Type {
        let cycle = "holds itself, and a type cannot be recursive";
        self.resolve(name, |globals| &mut globals.types, cycle, Self::define_type)
            .unwrap_or(Type::Error)
    }

    pub(super) fn constant(&mut self, name: &Name) -> Expr {
        let cycle = "is defined in terms of itself";
        match self.resolve(name, |globals| &mut globals.constants, cycle, Self::define_constant) {
            Some((value, ty)) => Expr::constant(value, ty, name.span),
            None => Expr::default(),
        }
    }

    pub(super) fn helper(&mut self, name: &Name) -> Option<Arc<Helper>> {
        let cycle = "calls itself, and a helper cannot be recursive";
        self.resolve(name, |globals| &mut globals.helpers, cycle, Self::define_helper)
    }

    fn define_type(&mut self, declaration: &ast::Declaration) -> Option<Type> {
        let ty = match &declaration.item {
            Item::Alias(ty) => self.ty(ty),
            Item::Enum(variants) => self.define_enum(&declaration.name, variants),
            _ => return None,
        };
        Some(self.within_limits(ty, declaration.name.span))
    }

    fn define_enum(&mut self, name: &Name, written: &[ast::Variant]) -> Type {
        if written.is_empty() {
            self.error(name.span, "an enum needs at least one variant");
        }
        self.distinct(written.iter().map(|variant| &variant.name), "variant");
        let mut spellings = BTreeMap::new();
        let variants = written.iter().map(|ast::Variant { name, payload, spelling }| {
            let spelling = spelling.as_ref().unwrap_or(&name.text).clone();
            if let Some(other) = spellings.insert(spelling.clone(), &name.text) {
                self.error(name.span, format!("this has the same JSON spelling as `{other}`"));
            }
            let payload = payload.iter().map(|ty| self.stored_type(ty)).collect();
            Variant { name: name.text.clone(), spelling, payload }
        });
        Type::Enum(Arc::new(Enum { name: name.text.clone(), variants: variants.collect() }))
    }

    fn define_constant(&mut self, declaration: &ast::Declaration) -> Option<(Value, Type)> {
        let Item::Const { ty, value } = &declaration.item else { return None };
        let setting = self.overrides.iter().rfind(|(name, _)| *name == declaration.name.text);
        let frame = Frame::new("a constant", Effects::CONSTANT);
        let ((expr, ty), _) = self.in_frame(frame, |checker| {
            let ty = ty.as_ref().map(|ty| checker.ty(ty));
            let (expr, ty) = checker.initializer(value, ty, declaration.name.span);
            (setting.map_or(expr, |(_, value)| checker.check(value, &ty)), ty)
        });
        Some((self.evaluate(expr), ty))
    }

    /// The value of a constant expression. Once there are mistakes, nothing is run.
    pub(super) fn evaluate(&mut self, mut expr: Expr) -> Value {
        self.finish(&mut expr);
        if self.problems.count() > 0 {
            return Value::None;
        }
        self.program.evaluate(&expr, &[], &[], &mut ()).unwrap_or_else(|fault| {
            self.error(expr.span, fault.message);
            Value::None
        })
    }

    fn define_helper(&mut self, declaration: &ast::Declaration) -> Option<Arc<Helper>> {
        let Item::Helper { parameters, result, body } = &declaration.item else { return None };
        let names = parameters.iter().map(|(name, _)| name).filter(|name| name.text != "_");
        self.distinct(names, "parameter");
        let types: Vec<Type> = parameters.iter().map(|(_, ty)| self.ty(ty)).collect();
        let result = result.as_ref().map_or(Type::Unit, |ty| self.ty(ty));
        let frame = Frame { result: Some(result.clone()), ..Frame::new("a helper", Effects::ALL) };
        let (mut body, frame) = self.in_frame(frame, |checker| {
            for ((name, _), ty) in parameters.iter().zip(&types) {
                checker.declare(&name.text, ty.clone(), false);
            }
            checker.check(body, &result)
        });
        let height = self.finish(&mut body);
        let never_returns = body.ty == Type::Never && frame.first_return.is_none();
        let index = self.program.helpers.len();
        self.program.helpers.push(body);
        self.helper_heights.push(height);
        Some(Arc::new(Helper {
            index,
            parameters: types,
            result: if never_returns { Type::Never } else { result },
            effects: frame.used,
            outcomes: frame.outcomes,
            height,
        }))
    }

    /// Reports each name that repeats an earlier one.
    pub(super) fn distinct<'n>(&mut self, names: impl Iterator<Item = &'n Name>, what: &str) {
        let mut seen = std::collections::BTreeSet::new();
        for name in names.filter(|name| !seen.insert(&name.text)) {
            self.error(name.span, format!("there is already a {what} named `{}`", name.text));
        }
    }

    pub(super) fn ty(&mut self, written: &ast::Type) -> Type {
        let ty = self.nested(written.span, |checker| match &written.kind {
            TypeKind::Named(name, arguments) => checker.applied_type(name, arguments),
            TypeKind::Optional(inner) => checker.ty(inner).optional(),
            TypeKind::Tuple(parts) if parts.is_empty() => Type::Unit,
            TypeKind::Tuple(parts) => Type::Tuple(parts.iter().map(|ty| checker.ty(ty)).collect()),
            TypeKind::Record(fields) => {
                checker.distinct(fields.iter().map(|(name, _)| name), "field");
                let fields = fields.iter().map(|(name, ty)| (name.text.clone(), checker.ty(ty)));
                Type::Record(fields.collect::<BTreeMap<_, _>>().into_iter().collect())
            }
        });
        self.within_limits(ty.unwrap_or(Type::Error), written.span)
    }

    /// A written type whose values are kept in the state, or sent in requests.
    pub(super) fn stored_type(&mut self, written: &ast::Type) -> Type {
        let ty = self.ty(written);
        self.refuse_pattern(ty, written.span)
    }

    fn applied_type(&mut self, name: &Name, arguments: &[ast::Type]) -> Type {
        let (ty, wanted) = match (name.text.as_str(), arguments) {
            ("list", [element]) => return self.ty(element).list(),
            ("set", [element]) => return self.stored_type(element).set(),
            ("map", [key, value]) => return Type::map(self.stored_type(key), self.ty(value)),
            ("list" | "set", _) => (Type::Error, 1),
            ("map", _) => (Type::Error, 2),
            ("bool", _) => (Type::Bool, 0),
            ("int", _) => (Type::Int, 0),
            ("decimal", _) => (Type::Decimal, 0),
            ("string", _) => (Type::String, 0),
            ("pattern", _) => (Type::Pattern, 0),
            (text, _) if self.globals.types.contains_key(text) => (self.named_type(name), 0),
            (text, _) => {
                let known = self.globals.types.keys().map(Text::as_str).chain(BUILT_IN_TYPES);
                self.problems.add(name.span, format!("unknown type `{text}`")).suggest(text, known);
                return Type::Error;
            }
        };
        if arguments.len() != wanted {
            self.error(
                name.span,
                format!("`{}` takes {} in `<>`", name.text, count(wanted, "type")),
            );
        }
        ty
    }

    /// `ty`, unless it is too deep or too large for the walks over it and its values.
    pub(super) fn within_limits(&mut self, ty: Type, span: Span) -> Type {
        fn exceeds(ty: &Type, depth: usize, size: &mut usize) -> bool {
            *size += 1;
            depth > MAX_TYPE_DEPTH
                || *size > MAX_TYPE_SIZE
                || ty.any_child(|child| exceeds(child, depth + 1, size))
        }
        if exceeds(&ty, 1, &mut 0) {
            let message =
                format!("this type has more than {MAX_TYPE_DEPTH} levels or {MAX_TYPE_SIZE} parts");
            self.error(span, message);
            return Type::Error;
        }
        ty
    }
}
