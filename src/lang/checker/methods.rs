//! Method calls, and the table of built-in methods.

use super::effects::Effects;
use super::expressions::{Hint, MAY_BE_NONE};
use super::{Checker, count};
use crate::lang::ir::{Binder, Change, Comparison, Expr, Loop, Method, Op, View};
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Kind, Name};
use crate::lang::types::Type;
use crate::lang::value::Value;

/// Every method's name, for spelling hints.
const NAMES: &str = "len is_empty all any count find filter map flat_map sum min max sorted \
    sorted_by to_list to_set to_map fold get first last index_of take skip reversed join push \
    insert_at remove_at clear union intersection difference is_subset subsets insert remove keys \
    values entries retain starts_with ends_with split trim lower upper to_int base64 unwrap abs \
    to_string to_fixed to_decimal round";

/// How a method is checked.
enum Rule {
    /// Its operator, the types of its arguments, and its result.
    Fixed(Op, Vec<Type>, Type),
    /// Its argument has the receiver's type; so does its result, unless one is given.
    Symmetric(Method, Option<Type>),
    Change(Change, Vec<Type>),
    Each(Loop),
    Fold,
    Retain(Type),
    IsEmpty,
    First(Type),
}

fn rule(receiver: &Type, name: &str, has_arguments: bool) -> Option<Rule> {
    let fixed = |method, arguments: &[Type], result| {
        Rule::Fixed(Op::Method(method), arguments.to_vec(), result)
    };
    let nullary = |op, result| Rule::Fixed(op, Vec::new(), result);
    let same = || receiver.clone();
    let own = |ty: &Type| ty.clone();
    Some(match (receiver, name) {
        (Type::List(_) | Type::Set(_) | Type::Map(..) | Type::String, "len") => {
            nullary(Op::Len, Type::Int)
        }
        (Type::List(_) | Type::Set(_) | Type::Map(..) | Type::String, "is_empty") => Rule::IsEmpty,
        (Type::List(_) | Type::Set(_) | Type::Map(..), "clear") => {
            Rule::Change(Change::Clear, Vec::new())
        }

        (Type::List(of), "get") => Rule::Fixed(Op::Get, vec![Type::Int], own(of).optional()),
        (Type::List(of), "first") => Rule::First(own(of).optional()),
        (Type::List(of), "last") => nullary(Op::Last, own(of).optional()),
        (Type::List(of), "index_of") => fixed(Method::IndexOf, &[own(of)], Type::Int.optional()),
        (Type::List(_), "take") => fixed(Method::Take, &[Type::Int], same()),
        (Type::List(_), "skip") => fixed(Method::Skip, &[Type::Int], same()),
        (Type::List(_), "reversed") => fixed(Method::Reversed, &[], same()),
        (Type::List(of), "join") if of.fits(&Type::String) => {
            fixed(Method::Join, &[Type::String], Type::String)
        }
        (Type::List(of), "push") => Rule::Change(Change::Push, vec![own(of)]),
        (Type::List(of), "insert_at") => Rule::Change(Change::InsertAt, vec![Type::Int, own(of)]),
        (Type::List(_), "remove_at") => Rule::Change(Change::RemoveAt, vec![Type::Int]),

        (Type::Set(_), "union") => Rule::Symmetric(Method::Union, None),
        (Type::Set(_), "intersection") => Rule::Symmetric(Method::Intersection, None),
        (Type::Set(_), "difference") => Rule::Symmetric(Method::Difference, None),
        (Type::Set(_), "is_subset") => Rule::Symmetric(Method::IsSubset, Some(Type::Bool)),
        (Type::Set(_), "subsets") => fixed(Method::Subsets, &[], same().set()),
        (Type::Set(of), "insert") => Rule::Change(Change::Insert, vec![own(of)]),
        (Type::Set(key) | Type::Map(key, _), "remove") => {
            Rule::Change(Change::Remove, vec![own(key)])
        }
        (Type::List(of) | Type::Set(of), _) => return sequence_rule(of, name, has_arguments),

        (Type::Map(key, of), "get") => Rule::Fixed(Op::Get, vec![own(key)], own(of).optional()),
        (Type::Map(key, _), "keys") => nullary(Op::View(View::Keys), own(key).set()),
        (Type::Map(_, of), "values") => nullary(Op::View(View::Values), own(of).list()),
        (Type::Map(key, of), "entries") => {
            nullary(Op::View(View::Entries), Type::pair(own(key), own(of)).list())
        }
        (Type::Map(key, of), "retain") => Rule::Retain(Type::pair(own(key), own(of))),

        (Type::String, "starts_with") => fixed(Method::StartsWith, &[Type::String], Type::Bool),
        (Type::String, "ends_with") => fixed(Method::EndsWith, &[Type::String], Type::Bool),
        (Type::String, "split") => fixed(Method::Split, &[Type::String], Type::String.list()),
        (Type::String, "trim") => fixed(Method::Trim, &[], Type::String),
        (Type::String, "lower") => fixed(Method::Lower, &[], Type::String),
        (Type::String, "upper") => fixed(Method::Upper, &[], Type::String),
        (Type::String, "to_int") => fixed(Method::ToInt, &[], Type::Int.optional()),
        (Type::String, "base64") => fixed(Method::Base64, &[], Type::String),

        (Type::Optional(of), "unwrap") => nullary(Op::Unwrap, own(of)),

        (Type::Int | Type::Decimal, _) => match name {
            "abs" => fixed(Method::Abs, &[], same()),
            "min" => Rule::Symmetric(Method::Min, None),
            "max" => Rule::Symmetric(Method::Max, None),
            "to_string" => fixed(Method::ToString, &[], Type::String),
            "to_fixed" => fixed(Method::ToFixed, &[Type::Int], Type::String),
            "to_decimal" => fixed(Method::ToDecimal, &[], Type::Decimal),
            "round" => fixed(Method::Round, &[Type::Int], same()),
            _ => return None,
        },
        _ => return None,
    })
}

/// The methods that lists and sets share.
fn sequence_rule(element: &Type, name: &str, has_arguments: bool) -> Option<Rule> {
    let plain = |method, result| Rule::Fixed(Op::Method(method), Vec::new(), result);
    Some(match (name, element) {
        ("all", _) => Rule::Each(Loop::All),
        ("any", _) => Rule::Each(Loop::Any),
        ("count", _) => Rule::Each(Loop::Count),
        ("find", _) => Rule::Each(Loop::Find),
        ("filter", _) => Rule::Each(Loop::Filter),
        ("map", _) => Rule::Each(Loop::Map),
        ("flat_map", _) => Rule::Each(Loop::FlatMap),
        ("sorted_by", _) => Rule::Each(Loop::SortedBy),
        ("fold", _) => Rule::Fold,
        ("to_map", Type::Tuple(pair)) if pair.len() == 2 && !has_arguments => {
            plain(Method::PairsToMap, Type::map(pair[0].clone(), pair[1].clone()))
        }
        ("to_map", _) => Rule::Each(Loop::ToMap),
        ("sum", Type::Int | Type::Never) => plain(Method::Sum, Type::Int),
        ("sum", Type::Decimal | Type::Error) => plain(Method::Sum, element.clone()),
        ("min", _) => plain(Method::Least, element.clone().optional()),
        ("max", _) => plain(Method::Greatest, element.clone().optional()),
        ("sorted", _) => plain(Method::Sorted, element.clone().list()),
        ("to_list", _) => plain(Method::ToList, element.clone().list()),
        ("to_set", _) => plain(Method::ToSet, element.clone().set()),
        _ => return None,
    })
}

impl Checker<'_> {
    pub(super) fn method(
        &mut self,
        of: &ast::Expr,
        name: &Name,
        arguments: &[ast::Expr],
        hint: Hint,
        span: Span,
    ) -> Expr {
        match self.type_named_by(of, &name.text) {
            Some(Type::Enum(of)) => return self.variant(&of, name, Some(arguments)),
            Some(ty) => return self.token_method(ty, name, arguments, span),
            None => {}
        }
        let mut receiver =
            if name.text == "unwrap" { self.optional(of, None) } else { self.plain(of, None) };
        let Some(rule) = rule(&receiver.ty, &name.text, !arguments.is_empty()) else {
            self.unknown_method(&receiver.ty, name);
            return Expr::default();
        };
        let arity = match &rule {
            Rule::Fixed(_, types, _) | Rule::Change(_, types) => types.len(),
            Rule::Symmetric(..) | Rule::Each(_) | Rule::Retain(_) => 1,
            Rule::Fold => 2,
            Rule::IsEmpty | Rule::First(_) => 0,
        };
        if !self.has_arity(name, arguments, arity) {
            return Expr::default();
        }
        let zero = Expr::constant(Value::Int(0), Type::Int, span);
        match rule {
            Rule::Fixed(op, types, result) => {
                Expr::new(op, self.operands(receiver, arguments, &types), result, span)
            }
            Rule::Change(change, types) => {
                let operands = self.operands(receiver, arguments, &types);
                self.change(change, operands, span)
            }
            Rule::Symmetric(method, result) => {
                let mut other = self.plain(&arguments[0], Some(&receiver.ty));
                let ty =
                    receiver.ty.join(other.ty.present()).unwrap_or_else(|| receiver.ty.clone());
                [receiver, other] = [receiver, other].map(|operand| self.coerce(operand, &ty));
                Expr::new(Op::Method(method), [receiver, other], result.unwrap_or(ty), span)
            }
            Rule::Each(kind) => self.each(kind, receiver, &arguments[0], hint, span),
            Rule::Fold => self.fold(receiver, arguments, hint, span),
            Rule::Retain(entry) => {
                let ([binder], body) = self.closure(&arguments[0], [&entry], Some(&Type::Bool));
                let body = self.coerce(body, &Type::Bool);
                self.change(Change::Retain(binder), vec![receiver, body], span)
            }
            Rule::IsEmpty => {
                let len = Expr::new(Op::Len, [receiver], Type::Int, span);
                Expr::new(Op::Compare(Comparison::Equal), [len, zero], Type::Bool, span)
            }
            Rule::First(result) => Expr::new(Op::Get, [receiver, zero], result, span),
        }
    }

    fn operands(&mut self, receiver: Expr, arguments: &[ast::Expr], types: &[Type]) -> Vec<Expr> {
        let arguments = arguments.iter().zip(types).map(|(written, ty)| self.check(written, ty));
        std::iter::once(receiver).chain(arguments).collect()
    }

    fn unknown_method(&mut self, receiver: &Type, name: &Name) {
        if *receiver == Type::Error {
            return;
        }
        let has = |ty, name: &str| rule(ty, name, false).is_some();
        let problem = self.error(name.span, format!("`{receiver}` has no method `{}`", name.text));
        match (receiver, name.text.as_str()) {
            (Type::Optional(inner), name) if has(inner, name) => problem.help(MAY_BE_NONE),
            (Type::Optional(_), "is_none" | "is_some") => problem.help("compare it with `none`"),
            (Type::Optional(_), "unwrap_or") => problem.help("write `optional ?? default`"),
            (_, "contains" | "contains_key" | "has" | "includes") => {
                problem.help("write `x in xs`")
            }
            (_, "size" | "length") => problem.help("did you mean `len`?"),
            (Type::Map(..), "insert" | "set" | "put") => problem.help("write `m[key] = value`"),
            (Type::Map(_, value), name) if sequence_rule(value, name, true).is_some() => {
                problem.help("call it on the map's `.keys()`, `.values()` or `.entries()`");
            }
            (_, name) => {
                problem.suggest(name, NAMES.split(' ').filter(|known| has(receiver, known)))
            }
        }
    }

    fn token_method(&mut self, ty: Type, name: &Name, arguments: &[ast::Expr], span: Span) -> Expr {
        let Type::Token(of, _) = ty else { return Expr::default() };
        let (op, effect, ty) = match name.text.as_str() {
            "fresh" => (Op::Fresh(of), Effects::DRAW, ty),
            "all" => (Op::AllTokens(of), Effects::READ, ty.list()),
            _ => return self.invalid(name.span, "a token type has only `fresh()` and `all()`"),
        };
        self.has_arity(name, arguments, 0);
        self.perform(effect, span, None);
        Expr::new(op, [], ty, span)
    }

    fn each(
        &mut self,
        kind: Loop,
        source: Expr,
        closure: &ast::Expr,
        hint: Hint,
        span: Span,
    ) -> Expr {
        let element = source.ty.part(0).clone();
        let body_hint = match (kind, hint.map(Type::present)) {
            (Loop::Map, Some(Type::List(result))) | (Loop::ToMap, Some(Type::Map(_, result))) => {
                Some(&**result)
            }
            (Loop::FlatMap, Some(Type::List(_))) => hint,
            _ => None,
        };
        let ([binder], mut body) = self.closure(closure, [&element], body_hint);
        if matches!(kind, Loop::All | Loop::Any | Loop::Count | Loop::Find | Loop::Filter) {
            body = self.coerce(body, &Type::Bool);
        }
        let ty = match kind {
            Loop::For | Loop::All | Loop::Any => Type::Bool,
            Loop::Count => Type::Int,
            Loop::Find => element.optional(),
            Loop::Filter => source.ty.clone(),
            Loop::Map => body.ty.clone().list(),
            Loop::ToMap => Type::map(element, body.ty.clone()),
            Loop::SortedBy => {
                self.refuse_pattern(body.ty.clone(), body.span);
                element.list()
            }
            Loop::FlatMap => match body.ty.element() {
                Some(element) => element.clone().list(),
                None => {
                    self.invalid(body.span, format!("expected a list or set, found `{}`", body.ty))
                        .ty
                }
            },
        };
        Expr::new(Op::Each(kind, binder), [source, body], ty, span)
    }

    fn fold(&mut self, source: Expr, arguments: &[ast::Expr], hint: Hint, span: Span) -> Expr {
        let element = source.ty.part(0).clone();
        let start = self.plain(&arguments[0], hint);
        let widen = |ty: &Type, by: &Type| ty.join(by).filter(|wider| !wider.holds_pattern());
        let mut ty = start.ty.clone();
        if ty.holds(&|part| matches!(part, Type::Never | Type::Int)) {
            // `0`, `[]` and `none` leave the type open. Try the closure out on what is known.
            let wider = hint.and_then(|hint| widen(&ty, hint.present())).or_else(|| {
                let guess = self.probe(&arguments[1], &ty, &element)?;
                widen(&ty, &guess)
            });
            ty = wider.unwrap_or(ty);
        }
        let start = self.coerce(start, &ty);
        let ([running, each], body) = self.closure(&arguments[1], [&ty, &element], Some(&ty));
        let body = self.coerce(body, &ty);
        Expr::new(Op::Fold(running, each), [source, start, body], ty, span)
    }

    /// The type that a `fold`'s closure gives while the running value's own is left open.
    fn probe(&mut self, closure: &ast::Expr, start: &Type, element: &Type) -> Option<Type> {
        if self.is_probing {
            return None;
        }
        self.is_probing = true;
        let decimal = Type::Decimal;
        let guesses = [Some(start), (*start == Type::Int).then_some(&decimal)];
        let guess = guesses.into_iter().flatten().find_map(|guess| {
            let known_problems = self.problems.count();
            let (_, body) = self.closure(closure, [guess, element], Some(guess));
            let is_sound = !self.problems.forget_within(closure.span, known_problems);
            is_sound.then_some(body.ty)
        });
        self.is_probing = false;
        guess
    }

    /// Checks a closure whose parameters have these types.
    fn closure<const N: usize>(
        &mut self,
        written: &ast::Expr,
        types: [&Type; N],
        hint: Hint,
    ) -> ([Binder; N], Expr) {
        let (parameters, body) = match &written.kind {
            Kind::Closure(parameters, body) if parameters.len() == N => (parameters, body),
            other => {
                let message = format!("expected a closure with {}", count(N, "parameter"));
                let problem = self.error(written.span, message);
                match other {
                    Kind::Closure(..) if N == 1 => problem.help("take a pair apart as `|(a, b)|`"),
                    _ => problem.help(if N == 1 {
                        "as in `|x| x > 0`"
                    } else {
                        "as in `|sum, x| sum + x`"
                    }),
                }
                return (types.map(|_| Binder::Ignore), Expr::default());
            }
        };
        let frame = &mut self.frame;
        let outer = (frame.what, frame.allowed, frame.closure_start, frame.result.take());
        if !frame.allowed.is_within(Effects::PURE) {
            (frame.what, frame.allowed) = ("a closure", frame.allowed.and(Effects::PURE));
        }
        frame.closure_start = frame.locals.len();
        let checked = self.scoped(|checker| {
            let binders =
                std::array::from_fn(|at| checker.irrefutable(&parameters[at], types[at], false));
            (binders, checker.value(body, hint))
        });
        (self.frame.what, self.frame.allowed, self.frame.closure_start, self.frame.result) = outer;
        checked
    }
}
