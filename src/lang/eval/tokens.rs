//! Drawing tokens, and keeping those in the state numbered 1, 2, ... by age.

use super::{Machine, Watch};
use crate::lang::ir::Program;
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::model::Renaming;
use crate::value::{Token, TokenType};

/// Renumbers the tokens of a state that was not made by a step.
pub(crate) fn close_gaps(program: &Program, state: &mut [Value]) {
    let watch = &mut ();
    let mut machine = Machine::new(program, state, watch);
    machine.renumber();
    let next = std::mem::take(&mut machine.memory.next);
    drop(machine);
    state.iter_mut().zip(next).for_each(|(old, new)| *old = new);
}

impl<W: Watch> Machine<'_, W> {
    pub(super) fn fresh(&mut self, of: TokenType) -> Value {
        let rank = match self.drawn.iter().rfind(|token| token.of == of) {
            Some(last) => last.rank,
            None => self.count_at_start(of),
        };
        Value::Token(*self.drawn.push_mut(Token { of, rank: rank + 1 }))
    }

    pub(super) fn all_tokens(&mut self, of: TokenType) -> Value {
        let ranks = self.ranks(of).into_iter().chain([0]);
        let tokens = Value::list(ranks.map(|rank| Value::Token(Token { of, rank })).collect());
        // The caller's next turn of a loop notices if this was the last of the work.
        self.work_left = self.work_left.saturating_sub(tokens.len()).max(1);
        tokens
    }

    fn count_at_start(&mut self, of: TokenType) -> i32 {
        let mut count = 0;
        self.visit_tokens(of, true, &mut |rank| count = count.max(rank));
        count
    }

    /// The distinct ranks of the drawn tokens now in the state, in order.
    fn ranks(&mut self, of: TokenType) -> Vec<i32> {
        let mut ranks = Vec::new();
        self.visit_tokens(of, false, &mut |rank| ranks.push(rank));
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    fn visit_tokens(&mut self, of: TokenType, is_at_start: bool, found: &mut dyn FnMut(i32)) {
        let state = if is_at_start { self.memory.start } else { self.memory.state() };
        for &index in &self.program.token_holders[usize::from(of.0)] {
            let place = self.watch.variable(index);
            let mut walk = Walk { of, watch: &mut *self.watch };
            walk.visit(&state[index], &self.program.variables[index].ty, place, found);
        }
    }

    pub(super) fn renumber(&mut self) -> Renaming {
        let mut renaming = Renaming { drawn: std::mem::take(&mut self.drawn), dropped: Vec::new() };
        renaming.drawn.sort_unstable();
        for (of, holders) in (0..).map(TokenType).zip(&self.program.token_holders) {
            let last_drawn = renaming.drawn.iter().rfind(|token| token.of == of);
            let is_written = |&index: &usize| self.memory.may_have_written(index);
            if last_drawn.is_none() && self.memory.has_written() && !holders.iter().any(is_written)
            {
                continue;
            }
            let count = last_drawn.map_or_else(|| self.count_at_start(of), |token| token.rank);
            let kept = self.ranks(of);
            let dropped = (1..=count).filter(|rank| kept.binary_search(rank).is_err());
            renaming.dropped.extend(dropped.map(|rank| Token { of, rank }));
            if kept.last().is_some_and(|&newest| newest as usize != kept.len()) {
                for &index in holders {
                    let value = self.memory.variable_mut(index);
                    let place = self.watch.variable(index);
                    let (ty, mut walk) =
                        (&self.program.variables[index].ty, Walk { of, watch: &mut *self.watch });
                    if let Some(renamed) = walk.rename(value, ty, place, &kept) {
                        *value = renamed;
                    }
                }
            }
        }
        renaming
    }
}

/// A walk over the parts of a value that can hold tokens of one type.
struct Walk<'w, W> {
    of: TokenType,
    watch: &'w mut W,
}

impl<W: Watch> Walk<'_, W> {
    /// Reads and reports the rank of each drawn token in `value`.
    fn visit(&mut self, value: &Value, ty: &Type, place: W::Place, found: &mut dyn FnMut(i32)) {
        match ty {
            Type::Record(_) | Type::Tuple(_) => {
                for (index, part) in value.parts().iter().enumerate() {
                    if ty.part(index).holds_token(self.of) {
                        let place = self.watch.field(place, index);
                        self.visit(part, ty.part(index), place, found);
                    }
                }
            }
            Type::List(element) => {
                self.watch.read_shape(place);
                for (index, part) in value.parts().iter().enumerate() {
                    let place = self.watch.element(place, index);
                    self.visit(part, element, place, found);
                }
            }
            Type::Map(_, entry_type) if entry_type.holds_token(self.of) => {
                self.watch.read_shape(place);
                for (key, entry) in value.as_table() {
                    each_rank(key, self.of, found);
                    let place = self.watch.entry(place, key);
                    self.visit(entry, entry_type, place, found);
                }
            }
            Type::Map(..) | Type::Set(_) => {
                self.watch.read_shape(place);
                value.elements().for_each(|key| each_rank(key, self.of, found));
            }
            _ => {
                self.watch.read(place);
                each_rank(value, self.of, found);
            }
        }
    }

    /// `value` with each rank replaced by its position in `kept`, if that changes it.
    /// It has been visited, so only what moves to another key remains to be read.
    fn rename(&mut self, value: &Value, ty: &Type, place: W::Place, kept: &[i32]) -> Option<Value> {
        let mut renamed: Option<Value> = None;
        match ty {
            _ if !ty.holds_token(self.of) => {}
            Type::Record(_) | Type::Tuple(_) | Type::List(_) => {
                for (index, part) in value.parts().iter().enumerate() {
                    let place = match ty {
                        Type::List(_) => self.watch.element(place, index),
                        _ => self.watch.field(place, index),
                    };
                    if let Some(part) = self.rename(part, ty.part(index), place, kept) {
                        renamed.get_or_insert_with(|| value.clone()).parts_mut()[index] = part;
                    }
                }
            }
            Type::Map(_, entry_type) => return self.rename_table(value, entry_type, place, kept),
            Type::Set(_) => return self.rename_table(value, &Type::Unit, place, kept),
            _ => {
                renamed = with_ranks(value, self.of, kept);
                if renamed.is_some() {
                    self.watch.write(place);
                }
            }
        }
        renamed
    }

    fn rename_table(
        &mut self,
        table: &Value,
        entry_type: &Type,
        place: W::Place,
        kept: &[i32],
    ) -> Option<Value> {
        let mut is_changed = false;
        let entries = table.as_table().iter().map(|(key, entry)| {
            let entry_place = self.watch.entry(place, key);
            let new_key = with_ranks(key, self.of, kept);
            let new_entry = if let Some(new_key) = &new_key {
                self.watch.read(entry_place);
                self.watch.write_entry(place, key);
                self.watch.write_entry(place, new_key);
                with_ranks(entry, self.of, kept)
            } else {
                self.rename(entry, entry_type, entry_place, kept)
            };
            is_changed |= new_key.is_some() || new_entry.is_some();
            (new_key.unwrap_or_else(|| key.clone()), new_entry.unwrap_or_else(|| entry.clone()))
        });
        let renamed = Value::Table(entries.collect());
        is_changed.then_some(renamed)
    }
}

fn each_rank(value: &Value, of: TokenType, found: &mut dyn FnMut(i32)) {
    match value {
        Value::Token(token) if token.of == of && !token.is_stale() => found(token.rank),
        Value::Table(table) => table.iter().for_each(|(key, entry)| {
            each_rank(key, of, found);
            each_rank(entry, of, found);
        }),
        _ => value.parts().iter().for_each(|part| each_rank(part, of, found)),
    }
}

/// [`Walk::rename`] for a value whose parts have no places.
fn with_ranks(value: &Value, of: TokenType, kept: &[i32]) -> Option<Value> {
    let renamed_or_same = |part: &Value| with_ranks(part, of, kept).unwrap_or_else(|| part.clone());
    let new_rank = |rank: i32| kept.partition_point(|&older| older <= rank) as i32;
    let mut is_changed = false;
    each_rank(value, of, &mut |rank| is_changed |= new_rank(rank) != rank);
    is_changed.then(|| match value {
        Value::Token(token) => Value::Token(Token { of, rank: new_rank(token.rank) }),
        Value::Table(table) => Value::Table(
            table
                .iter()
                .map(|(key, entry)| (renamed_or_same(key), renamed_or_same(entry)))
                .collect(),
        ),
        _ => {
            let mut renamed = value.clone();
            renamed.parts_mut().iter_mut().for_each(|part| *part = renamed_or_same(part));
            renamed
        }
    })
}
