//! Why a property is false, by the element that breaks it and the values of its parts; and why a
//! branch does not exist.

use super::loops::Sequence;
use super::{Exit, Flow, Machine};
use crate::lang::ir::{Binder, Expr, Loop, Op, Program, Routine, View};
use crate::lang::limits::MAX_BRANCHES;
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::model::DeadEnd;
use crate::pattern::Mismatch;
use crate::value::Json;

/// More would hide the ones that matter.
const MAX_NOTES: usize = 16;

impl Program {
    /// Source texts and their values, which together show why `property` is false.
    /// There are none if it is true, and they stop short at an evaluation error.
    pub(crate) fn explain(
        &self,
        property: &Expr,
        state: &[Value],
        arguments: &[Value],
    ) -> Vec<(String, Json)> {
        let watch = &mut ();
        let mut explainer =
            Explainer { machine: Machine::new(self, state, watch), notes: Vec::new() };
        explainer.machine.memory.reset(arguments);
        if let Ok(false) = explainer.machine.test(property) {
            _ = explainer.why(property, false);
        }
        explainer.notes
    }

    /// What blocks each of a routine's branches that does not exist.
    pub(crate) fn dead_ends(
        &self,
        routine: &Routine,
        state: &[Value],
        arguments: &[Value],
        seen: Option<&Json>,
    ) -> Vec<DeadEnd> {
        let (watch, mut dead_ends) = (&mut (), Vec::new());
        let mut machine = Machine::new(self, state, watch);
        machine.seen = seen;
        for _ in 0..MAX_BRANCHES {
            machine.start_branch(arguments);
            if let Err(Exit::Blocked) = machine.execute(&routine.body)
                && let Some((expr, pointer)) = machine.blocked_by.take()
            {
                let (place, operand) =
                    (self.sources.place(expr.span), self.sources.quote(expr.args[0].span));
                dead_ends.push(match (pointer, &expr.op) {
                    (Some(path), _) => {
                        let seen = seen.and_then(|seen| seen.pointer(&path)).cloned();
                        let expected = format!("a value of type `{}`", expr.ty);
                        DeadEnd::Unobserved(Mismatch { path: path.into(), expected, seen }, place)
                    }
                    (None, Op::Choose { .. }) => {
                        DeadEnd::Blocked(format!("`{operand}` has nothing to choose"), place)
                    }
                    _ => DeadEnd::Blocked(format!("the requirement `{operand}` is false"), place),
                });
            }
            if dead_ends.len() > MAX_NOTES || !machine.turn_to_next_branch() {
                break;
            }
        }
        dead_ends
    }
}

struct Explainer<'a> {
    machine: Machine<'a, ()>,
    notes: Vec<(String, Json)>,
}

impl<'a> Explainer<'a> {
    /// Notes what gives `expr` the value `truth`.
    fn why(&mut self, expr: &'a Expr, truth: bool) -> Flow<()> {
        let expr = self.machine.tail(expr)?;
        match &expr.op {
            Op::Not => self.why(&expr.args[0], !truth),
            // One operand decides a false `&&` or a true `||`; otherwise it takes them all.
            Op::And | Op::Or if (expr.op == Op::Or) == truth => self.why_first(&expr.args, truth),
            Op::And | Op::Or => expr.args.iter().try_for_each(|operand| self.why(operand, truth)),
            Op::Each(kind @ (Loop::All | Loop::Any), binder) if (*kind == Loop::Any) == truth => {
                if let Some((elements, index)) = self.machine.search(expr, binder, truth)? {
                    self.note_element(expr, binder, &elements, index)?;
                }
                self.why(&expr.args[1], truth)
            }
            Op::Each(Loop::All | Loop::Any, _) => self.note_value(&expr.args[0]),
            Op::Call { helper, frame } => self.why_call(expr, *helper, *frame, truth),
            Op::Compare(_) | Op::In | Op::IsNone | Op::Method(_) => {
                expr.args.iter().try_for_each(|operand| self.note_operand(operand))
            }
            _ => self.note_value(expr),
        }
    }

    fn why_first(&mut self, operands: &'a [Expr], truth: bool) -> Flow<()> {
        for operand in operands {
            if self.machine.test(operand)? == truth {
                return self.why(operand, truth);
            }
        }
        Ok(())
    }

    fn why_call(&mut self, call: &'a Expr, helper: usize, frame: usize, truth: bool) -> Flow<()> {
        call.args.iter().try_for_each(|argument| self.note_value(argument))?;
        self.machine.enter(call, frame)?;
        // An early `return` leaves the rest of the body unexplained, which is no reason to stop.
        _ = self.why(&self.machine.program.helpers[helper], truth);
        self.machine.memory.frame -= frame;
        Ok(())
    }

    /// Notes a value and what it was computed from.
    fn note_operand(&mut self, expr: &'a Expr) -> Flow<()> {
        self.note_value(expr)?;
        self.note_terms(expr)
    }

    fn note_terms(&mut self, expr: &'a Expr) -> Flow<()> {
        match &expr.op {
            Op::Arithmetic(_) => expr.args.iter().try_for_each(|term| match term.op {
                Op::Arithmetic(_) => self.note_terms(term),
                _ => self.note_operand(term),
            }),
            Op::Each(Loop::Count, binder) => {
                let elements = self.machine.sequence(&expr.args[0])?;
                for index in 0..elements.len {
                    self.machine.bind_element(binder, &elements, index, expr)?;
                    if self.machine.test(&expr.args[1])? {
                        self.note_element(expr, binder, &elements, index)?;
                    }
                }
                Ok(())
            }
            Op::Len | Op::Method(_) if expr.args[0].ty.element().is_some() => {
                self.note_operand(&expr.args[0])
            }
            _ => Ok(()),
        }
    }

    /// Notes the element that a loop has just bound, with where it is in its list or map.
    fn note_element(
        &mut self,
        each: &'a Expr,
        binder: &Binder,
        elements: &Sequence<'a, ()>,
        index: usize,
    ) -> Flow<()> {
        let source = &each.args[0];
        let quote = |expr: &Expr| self.machine.program.sources.quote(expr.span);
        let place = match (&source.op, source.args.first().map(|of| &of.ty), &source.ty) {
            (Op::View(View::Values), Some(Type::Map(key_type, _)), _) => {
                let key = elements.key(index).value.to_json(key_type).readable();
                Some(format!("{}[{key}]", quote(&source.args[0])))
            }
            (Op::Variable(_) | Op::Field(_) | Op::Index, _, Type::List(_)) => {
                Some(format!("{}[{index}]", quote(source)))
            }
            _ => None,
        };
        let (element, ty) = (self.machine.own_element(elements, index, each)?, source.ty.part(0));
        match (place, binder) {
            (Some(place), Binder::Local(_, name)) => {
                self.note(format!("{name} = {place}"), element.to_json(ty))
            }
            (Some(place), _) => self.note(place, element.to_json(ty)),
            (None, _) => self.note_bound(binder, &element, ty),
        }
        Ok(())
    }

    fn note_bound(&mut self, binder: &Binder, value: &Value, ty: &Type) {
        match binder {
            Binder::Local(_, name) => self.note(name.to_string(), value.to_json(ty)),
            Binder::Fields(fields) => {
                for (index, binder) in fields {
                    self.note_bound(binder, &value.parts()[*index], ty.part(*index));
                }
            }
            _ => {}
        }
    }

    fn note_value(&mut self, expr: &'a Expr) -> Flow<()> {
        let text = self.machine.program.sources.quote(expr.span);
        let is_name = text.starts_with(char::is_uppercase) && !matches!(expr.ty, Type::Enum(_));
        if expr.as_constant().is_none() || is_name {
            let value = self.machine.read(expr)?.to_json(&expr.ty);
            self.note(text, value);
        }
        Ok(())
    }

    fn note(&mut self, text: String, value: Json) {
        let is_known = self.notes.iter().any(|(known, known_value)| {
            *known_value == value && (*known == text || known.split(" = ").next() == Some(&text))
        });
        if !is_known && self.notes.len() < MAX_NOTES {
            self.notes.push((text, value));
        }
    }
}
