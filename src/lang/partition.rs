//! Finding the independent keys of a contract, so that a history can be judged key by key.
//!
//! An operation is confined to one of its parameters if, in every variable that ever changes, it
//! touches only the entry at that parameter. That is enough only when nothing else ties keys
//! together: each action must be confined too, and each invariant must hold key by key.
//! Whatever is not plainly so is not split.
//!
//! The entry at a token that a step has just drawn is that step's own. But tokens tie keys together
//! if a value can be issued again, or if actions draw them and so decide their ages.

use std::collections::{HashMap, HashSet};

use super::ir::{Binder, Change, Expr, Loop, Op, Program, Routine, View};
use super::types::Type;
use super::{Contract, ir};
use crate::model::{Call, Model};
use crate::value::{Json, Text};

#[derive(Clone, Debug)]
pub(super) struct Partition {
    /// What each operation is confined to. Empty if something else ties keys together.
    operations: Vec<Confinement>,
    /// Whether keys can be judged wholly apart. A token's value must be new among all keys, and
    /// each key might need a different initial state.
    pub can_split: bool,
}

#[derive(Clone, Debug)]
enum Confinement {
    /// It touches nothing that changes.
    Nothing,
    Parameter(Text),
    Unconfined,
}

impl Partition {
    pub fn of(contract: &Contract) -> Partition {
        let Contract { program, signature, .. } = contract;
        let mut analysis = Analysis::new(program);
        let mut routines = program.routines.iter().zip(&signature.operations);
        let mut invariants = signature.invariants().map(|(index, _)| &program.properties[index]);
        let is_local = signature.tokens.iter().all(|token| !token.is_reusable)
            && routines.all(|(routine, of)| !of.is_action || analysis.is_local_action(routine))
            && invariants
                .all(|p| matches!(p, ir::Property::State(body) if analysis.holds_by_key(body)));
        let routines = program.routines.iter().filter(|_| is_local);
        Partition {
            operations: routines.map(|routine| analysis.confinement(routine)).collect(),
            can_split: signature.tokens.is_empty()
                && contract.initial().is_ok_and(|states| states.len() == 1),
        }
    }

    pub fn key(&self, call: &Call) -> Option<Json> {
        match self.operations.get(call.operation.0 as usize)? {
            Confinement::Nothing => Some(Json::Null),
            Confinement::Parameter(name) => call.request.get(name).cloned(),
            Confinement::Unconfined => None,
        }
    }
}

/// The slots of a frame that are known to hold the key.
type Keys = Vec<usize>;

struct Analysis<'p> {
    program: &'p Program,
    /// Whether each variable is written anywhere.
    changes: Vec<bool>,
    /// Whether a helper is confined, given which of its parameters are the key.
    helpers: HashMap<(usize, Keys), bool>,
}

impl<'p> Analysis<'p> {
    fn new(program: &'p Program) -> Self {
        let mut changes = vec![false; program.variables.len()];
        let mut pending: Vec<&Expr> = program.routines.iter().map(|r| &r.body).collect();
        pending.extend(&program.helpers);
        while let Some(expr) = pending.pop() {
            if let Op::Change(_) = expr.op
                && let Op::Variable(index) = expr.args[0].root().op
            {
                changes[index] = true;
            }
            pending.extend(&expr.args);
        }
        Analysis { program, changes, helpers: HashMap::new() }
    }

    fn confinement(&mut self, routine: &Routine) -> Confinement {
        let mut parameters = routine.parameters.iter().enumerate();
        // Whether any other token is stale depends on the entries of other keys.
        let has_other_tokens = |key| {
            let mut all = routine.parameters.iter().enumerate();
            all.any(|(slot, parameter)| Some(slot) != key && parameter.ty.holds_tokens())
        };
        if !has_other_tokens(None) && self.is_confined(&routine.body, &mut Keys::new()) {
            return Confinement::Nothing;
        }
        let key = parameters.find(|&(slot, _)| {
            !has_other_tokens(Some(slot)) && self.is_confined(&routine.body, &mut vec![slot])
        });
        key.map_or(Confinement::Unconfined, |(_, key)| Confinement::Parameter(key.name.clone()))
    }

    /// Whether an action is confined, and whether it is tried for a key depends on that key alone.
    fn is_local_action(&mut self, action: &'p Routine) -> bool {
        if self.draws(&action.body) {
            return false;
        }
        let key = match self.confinement(action) {
            Confinement::Parameter(name) => Some(name),
            Confinement::Nothing => None,
            Confinement::Unconfined => return false,
        };
        // A domain that used another parameter could fail for one key, and so for them all.
        action.parameters.iter().enumerate().all(|(slot, parameter)| {
            let is_key = key.as_ref() == Some(&parameter.name);
            (is_key && self.lists_keys(&parameter.domain))
                || (self.is_confined(&parameter.domain, &mut Keys::new())
                    && !parameter
                        .domain
                        .contains(&|part| matches!(part.op, Op::Local(at) if at < slot)))
        })
    }

    fn draws(&self, body: &'p Expr) -> bool {
        let (mut pending, mut entered) = (vec![body], HashSet::new());
        while let Some(expr) = pending.pop() {
            match expr.op {
                Op::Fresh(_) => return true,
                Op::Call { helper, .. } if entered.insert(helper) => {
                    pending.push(&self.program.helpers[helper]);
                }
                _ => {}
            }
            pending.extend(&expr.args);
        }
        false
    }

    fn holds_by_key(&mut self, invariant: &Expr) -> bool {
        match (&invariant.op, &invariant.args[..]) {
            (Op::Block, [only]) => self.holds_by_key(only),
            (Op::And, parts) => parts.iter().all(|part| self.holds_by_key(part)),
            (Op::Each(Loop::All, binder), [source, body]) => {
                let key = match (&source.op, binder) {
                    (Op::View(View::Values), _) => None,
                    (Op::View(View::Entries), Binder::Fields(parts)) => {
                        parts.iter().find(|(index, _)| *index == 0).map(|(_, key)| key)
                    }
                    (Op::View(View::Entries), _) => None,
                    _ => Some(binder),
                };
                let is_view = matches!(source.op, Op::View(_)) && self.is_keyed(&source.args[0]);
                let mut keys = match key {
                    Some(Binder::Local(slot, _)) => vec![*slot],
                    _ => Keys::new(),
                };
                (is_view || self.lists_keys(source) || self.is_confined(source, &mut Keys::new()))
                    && self.is_confined(body, &mut keys)
            }
            _ => self.is_confined(invariant, &mut Keys::new()),
        }
    }

    /// Whether `expr` is the keys of a map in the state, or a set there.
    fn lists_keys(&self, expr: &Expr) -> bool {
        match expr.op {
            Op::View(View::Keys) => self.is_keyed(&expr.args[0]),
            _ => matches!(expr.ty, Type::Set(_)) && self.is_keyed(expr),
        }
    }

    /// Whether `expr` is a variable that changes, or a field of one.
    fn is_keyed(&self, expr: &Expr) -> bool {
        match expr.op {
            Op::Variable(index) => self.changes[index],
            Op::Field(_) => self.is_keyed(&expr.args[0]),
            _ => false,
        }
    }

    /// Whether all that `expr` touches of the changing state is the entries at the key.
    fn is_confined(&mut self, expr: &Expr, keys: &mut Keys) -> bool {
        let is_key =
            |expr: &Expr, keys: &Keys| matches!(expr.op, Op::Local(at) if keys.contains(&at));
        match (&expr.op, &expr.args[..]) {
            (Op::Variable(index), _) => !self.changes[*index],
            (Op::AllTokens(_), _) => false,
            (Op::Change(_), [place, ..]) if is_key(place.root(), keys) => false,
            (
                Op::Index | Op::Get | Op::Change(Change::Insert | Change::Remove),
                [of, key, rest @ ..],
            ) if self.is_keyed(of) => is_key(key, keys) && self.are_confined(rest, keys),
            (Op::In, [key, of])
                if self.lists_keys(of) || matches!(of.ty, Type::Map(..)) && self.is_keyed(of) =>
            {
                is_key(key, keys)
            }
            (Op::Let(Binder::Local(slot, _)), [value])
                if is_key(value, keys) || matches!(value.op, Op::Fresh(_)) =>
            {
                keys.push(*slot);
                true
            }
            (Op::Call { helper, .. }, arguments) => {
                let passed =
                    (0..arguments.len()).filter(|&at| is_key(&arguments[at], keys)).collect();
                self.are_confined(arguments, keys) && self.is_confined_helper(*helper, passed)
            }
            (Op::Match(binders), [subject, arms @ ..]) => {
                self.is_confined(subject, keys)
                    && binders.iter().zip(arms).all(|(binder, arm)| {
                        rebind(binder, keys);
                        self.is_confined(arm, keys)
                    })
            }
            (Op::Each(_, binder) | Op::Change(Change::Retain(binder)), [source, body]) => {
                let is_confined = self.is_confined(source, keys);
                rebind(binder, keys);
                is_confined && self.is_confined(body, keys)
            }
            (Op::Fold(running, element), [before @ .., body]) => {
                let is_confined = self.are_confined(before, keys);
                rebind(running, keys);
                rebind(element, keys);
                is_confined && self.is_confined(body, keys)
            }
            (Op::Let(binder) | Op::Choose { binder, .. }, [value]) => {
                let is_confined = self.is_confined(value, keys);
                rebind(binder, keys);
                is_confined
            }
            (_, operands) => self.are_confined(operands, keys),
        }
    }

    fn are_confined(&mut self, exprs: &[Expr], keys: &mut Keys) -> bool {
        exprs.iter().all(|expr| self.is_confined(expr, keys))
    }

    fn is_confined_helper(&mut self, helper: usize, keys: Keys) -> bool {
        let question = (helper, keys);
        if let Some(&answer) = self.helpers.get(&question) {
            return answer;
        }
        let answer = self.is_confined(&self.program.helpers[helper], &mut question.1.clone());
        self.helpers.insert(question, answer);
        answer
    }
}

/// Slots are reused, so one that is bound anew no longer holds the key.
fn rebind(binder: &Binder, keys: &mut Keys) {
    match binder {
        Binder::Local(slot, _) => keys.retain(|key| key != slot),
        Binder::Fields(fields) => fields.iter().for_each(|(_, part)| rebind(part, keys)),
        Binder::Variant(_, parts) => parts.iter().for_each(|part| rebind(part, keys)),
        Binder::Present(inner) => rebind(inner, keys),
        Binder::Ignore | Binder::Equals(_) | Binder::AnyOf(_) => {}
    }
}
