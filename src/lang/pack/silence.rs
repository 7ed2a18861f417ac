//! A contract without its responses, for a search that keeps no labels.
//!
//! An operation that lists things reads the whole state only to describe it, and would miss the
//! memo every time. Whatever has an effect or can fail is kept, so the steps stay the same.

use foldhash::HashSet;

use crate::lang::ir::{Binder, Expr, Loop, Matcher, Method, Op, Program};
use crate::lang::types::Type;

pub fn without_responses(program: &Program) -> Program {
    let mut silencer = Silencer { program, harmless_helpers: vec![None; program.helpers.len()] };
    let mut silent = program.clone();
    let bodies = silent.routines.iter_mut().map(|routine| &mut routine.body);
    bodies.chain(&mut silent.helpers).for_each(|body| silencer.silence(body));
    silent
}

struct Silencer<'a> {
    program: &'a Program,
    harmless_helpers: Vec<Option<bool>>,
}

impl Silencer<'_> {
    fn silence(&mut self, expr: &mut Expr) {
        expr.args.iter_mut().for_each(|part| self.silence(part));
        match expr.op {
            Op::Respond { .. } if let Some(pattern) = expr.args.pop() => {
                let mut statements = self.residue(pattern);
                if !statements.is_empty() {
                    statements.push(expr.clone());
                    (expr.op, expr.args) = (Op::Block, statements);
                }
            }
            Op::Block => self.drop_unused_lets(&mut expr.args),
            _ => {}
        }
    }

    fn drop_unused_lets(&mut self, statements: &mut Vec<Expr>) {
        let (mut kept, mut used) = (Vec::new(), HashSet::default());
        while let Some(mut statement) = statements.pop() {
            let is_unused = !kept.is_empty()
                && matches!(&statement.op, Op::Let(Binder::Local(slot, _)) if !used.contains(slot));
            let rest =
                if is_unused { self.residue(statement.args.remove(0)) } else { vec![statement] };
            rest.iter().for_each(|statement| note_locals(statement, &mut used));
            kept.extend(rest.into_iter().rev());
        }
        statements.extend(kept.into_iter().rev());
    }

    /// The parts of `expr` that must still be evaluated when nothing needs its value.
    fn residue(&mut self, expr: Expr) -> Vec<Expr> {
        if only_combines(&expr) {
            return expr.args.into_iter().flat_map(|part| self.residue(part)).collect();
        }
        if self.is_harmless(&expr) { Vec::new() } else { vec![expr] }
    }

    /// Whether evaluating `expr` has no effect, and cannot fail.
    fn is_harmless(&mut self, expr: &Expr) -> bool {
        let is_itself_harmless = match expr.op {
            Op::Call { helper, .. } => self.harmless_helpers[helper].unwrap_or_else(|| {
                let is_harmless = self.is_harmless(&self.program.helpers[helper]);
                *self.harmless_helpers[helper].insert(is_harmless)
            }),
            Op::Each(kind, _) => kind != Loop::FlatMap,
            Op::And | Op::Or | Op::Coalesce | Op::Block | Op::If | Op::Match(_) => true,
            Op::Let(_) => true,
            _ => only_combines(expr),
        };
        is_itself_harmless && expr.args.iter().all(|part| self.is_harmless(part))
    }
}

/// Whether `expr` evaluates each operand once, in order, and then does nothing that can fail.
fn only_combines(expr: &Expr) -> bool {
    use Method::*;
    match &expr.op {
        Op::Constant(_) | Op::Variable(_) | Op::Local(_) | Op::AllTokens(_) => true,
        Op::Field(_) | Op::Get | Op::Last | Op::Len | Op::View(_) => true,
        Op::List | Op::Set | Op::Map | Op::Record(_) | Op::Variant(_) => true,
        Op::Not | Op::Compare(_) | Op::IsNone | Op::In => true,
        Op::Method(Least | Greatest | Min | Max | Sorted | Reversed | IndexOf) => true,
        Op::Method(ToList | ToSet | PairsToMap | ToString | ToDecimal | ToInt) => true,
        Op::Method(Union | Intersection | Difference | IsSubset | StartsWith | EndsWith) => true,
        Op::Pattern(Matcher::Unordered) => {
            let list = &expr.args[0];
            let list = if list.op == Op::Pattern(Matcher::Value) { &list.args[0] } else { list };
            matches!(list.ty, Type::List(_) | Type::Set(_))
        }
        Op::Pattern(matcher) => !matches!(matcher, Matcher::Between | Matcher::Matches),
        _ => false,
    }
}

fn note_locals(expr: &Expr, used: &mut HashSet<usize>) {
    if let Op::Local(slot) = expr.op {
        used.insert(slot);
    }
    expr.args.iter().for_each(|part| note_locals(part, used));
}
