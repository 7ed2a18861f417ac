//! The bits that an expression could read, worked out without running it.

use foldhash::HashSet;

use super::footprint::{Footprint, Place};
use super::layout::Layout;
use crate::lang::eval::Watch;
use crate::lang::ir::{Expr, Op, Program};
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::model::packing::words_for;

/// Every bit that evaluating a pure `expr` could read, in any state that fits `layout`.
pub fn support(program: &Program, layout: &Layout, expr: &Expr) -> Vec<u64> {
    let footprint = Footprint::new(layout, words_for(layout.bits));
    let mut support = Support { program, footprint, helpers: HashSet::default() };
    support.read(expr);
    support.footprint.read
}

struct Support<'a> {
    program: &'a Program,
    footprint: Footprint<'a>,
    /// Those already read.
    helpers: HashSet<usize>,
}

impl<'a> Support<'a> {
    fn read(&mut self, expr: &Expr) {
        let place = self.place(expr);
        self.footprint.read(place);
    }

    /// The place that `expr` names, if any. All else that it depends on is read.
    fn place(&mut self, expr: &Expr) -> Place<'a> {
        let is_table = |of: &Expr| matches!(of.ty, Type::Set(_) | Type::Map(..));
        match (&expr.op, &expr.args[..]) {
            (&Op::Variable(index), _) => return self.footprint.variable(index),
            (&Op::Field(index), [of]) => {
                let of = self.place(of);
                return self.footprint.field(of, index);
            }
            (Op::Index, [of, key]) | (Op::In, [key, of])
                if let Some(key) = key.as_constant().filter(|_| is_table(of)) =>
            {
                let of = self.place(of);
                return self.footprint.entry(of, key).filter(|_| expr.op == Op::Index);
            }
            (Op::Index, [of, index]) if let Some(&Value::Int(index)) = index.as_constant() => {
                let of = self.place(of);
                self.footprint.read_shape(of);
                return self.footprint.element(of, index as usize);
            }
            (Op::Len, [of]) if of.ty != Type::String => {
                let of = self.place(of);
                self.footprint.read_shape(of);
                return None;
            }
            (Op::AllTokens(_), _) => self.footprint.read.fill(u64::MAX),
            (&Op::Call { helper, .. }, _) if self.helpers.insert(helper) => {
                self.read(&self.program.helpers[helper]);
            }
            _ => {}
        }
        expr.args.iter().for_each(|part| self.read(part));
        None
    }
}
