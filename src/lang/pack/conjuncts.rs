//! Splitting a predicate into conjuncts that each read little, and so are remembered well.

use super::layout::{Form, Layout};
use crate::lang::ir::{Binder, Comparison, Expr, Loop, Op, Program, View};
use crate::lang::types::Type;
use crate::lang::value::Value;

/// Past this many, following each one's tree costs more than it saves.
const MOST_CONJUNCTS: usize = 256;

/// Expressions that, tried in order until one is not true, behave as `expr` does on every state
/// that fits `layout`.
pub fn split(program: &Program, layout: &Layout, expr: &Expr) -> Vec<Expr> {
    Splitter { program, layout }.split(expr)
}

struct Splitter<'a> {
    program: &'a Program,
    layout: &'a Layout,
}

/// One element of an `all`, with the condition on which it exists.
type Element = (Option<Expr>, Expr);

impl Splitter<'_> {
    fn split(&self, expr: &Expr) -> Vec<Expr> {
        let parts = self.parts(expr).filter(|parts| parts.len() <= MOST_CONJUNCTS);
        parts.unwrap_or_else(|| vec![expr.clone()])
    }

    fn parts(&self, expr: &Expr) -> Option<Vec<Expr>> {
        let node = |op, args: Vec<Expr>| Expr::new(op, args, Type::Bool, expr.span);
        match (&expr.op, &expr.args[..]) {
            (Op::Constant(Value::Bool(true)), _) => Some(Vec::new()),
            _ if expr.contains(&|part| part.op == Op::Return) => None,
            (Op::And, operands) => Some(operands.iter().flat_map(|arg| self.split(arg)).collect()),
            (Op::Or | Op::Block, [before @ .., last]) => {
                let after =
                    |part| node(expr.op.clone(), before.iter().cloned().chain([part]).collect());
                Some(self.split(last).into_iter().map(after).collect())
            }
            (&Op::Call { helper, frame: 0 }, []) => self.parts(&self.program.helpers[helper]),
            (Op::Each(Loop::All, binder), [collection, body]) => {
                let (elements, bodies) = (self.elements(collection)?, self.split(body));
                let is_too_many = elements.len() * bodies.len() > MOST_CONJUNCTS;
                let bodies = if is_too_many { vec![body.clone()] } else { bodies };
                let pairs =
                    elements.iter().flat_map(|element| bodies.iter().map(move |b| (element, b)));
                Some(pairs.map(|(element, body)| for_element(binder, element, body)).collect())
            }
            _ => None,
        }
    }

    /// Every element that a constant, or a collection in the state, can have.
    fn elements(&self, collection: &Expr) -> Option<Vec<Element>> {
        let (span, ty) = (collection.span, collection.ty.element()?);
        let node = |op, args: &[Expr], ty: &Type| Expr::new(op, args, ty.clone(), span);
        let constant = |value: &Value, ty: &Type| Expr::constant(value.clone(), ty.clone(), span);
        let (source, view) = match &collection.op {
            Op::Constant(values) if values.len() <= MOST_CONJUNCTS => {
                return Some(values.elements().map(|value| (None, constant(value, ty))).collect());
            }
            Op::View(view) => (&collection.args[0], *view),
            _ => (collection, View::Keys),
        };
        match (&self.layout_of(source)?.form, &source.ty) {
            (Form::List(list), _) if list.capacity <= MOST_CONJUNCTS => {
                let element = |index| {
                    let index = constant(&Value::count(index), &Type::Int);
                    let sides =
                        [index.clone(), node(Op::Len, std::slice::from_ref(source), &Type::Int)];
                    let exists = node(Op::Compare(Comparison::Less), &sides, &Type::Bool);
                    (Some(exists), node(Op::Index, &[source.clone(), index], ty))
                };
                Some((0..list.capacity).map(element).collect())
            }
            (Form::Table(table), Type::Set(key_type) | Type::Map(key_type, _)) => {
                let element = |key| {
                    let key = constant(key, key_type);
                    let exists = node(Op::In, &[key.clone(), source.clone()], &Type::Bool);
                    let value = |ty| node(Op::Index, &[source.clone(), key.clone()], ty);
                    let element = match view {
                        View::Keys => key.clone(),
                        View::Values => value(ty),
                        View::Entries => {
                            node(Op::Record(vec![0, 1]), &[key.clone(), value(ty.part(1))], ty)
                        }
                    };
                    (Some(exists), element)
                };
                (table.keys.len() <= MOST_CONJUNCTS)
                    .then(|| table.keys.iter().map(element).collect())
            }
            _ => None,
        }
    }

    /// The layout of a state variable, or of a field of one.
    fn layout_of(&self, place: &Expr) -> Option<&Layout> {
        let (whole, index) = match place.op {
            Op::Variable(index) => (self.layout, index),
            Op::Field(index) => (self.layout_of(&place.args[0])?, index),
            _ => return None,
        };
        let Form::Record(fields) = &whole.form else { return None };
        Some(&fields[index].1)
    }
}

/// `body` with `element` bound, or true if the element does not exist.
fn for_element(binder: &Binder, (exists, element): &Element, body: &Expr) -> Expr {
    let node = |op, args: &[Expr]| Expr::new(op, args, Type::Bool, body.span);
    let bind =
        |binder: &Binder, value: &Expr| node(Op::Let(binder.clone()), std::slice::from_ref(value));
    // Building a map's pair would read all of its value, so its halves are bound apart.
    let mut statements = match (binder, &element.op) {
        (Binder::Fields(halves), Op::Record(_)) => {
            halves.iter().map(|(half, binder)| bind(binder, &element.args[*half])).collect()
        }
        _ => vec![bind(binder, element)],
    };
    statements.push(body.clone());
    let holds = node(Op::Block, &statements);
    exists.clone().map_or(holds.clone(), |exists| node(Op::Or, &[exists.negated(), holds]))
}
