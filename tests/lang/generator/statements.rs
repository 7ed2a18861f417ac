//! Random statements. Each ends with a line break.

use super::types::Type;
use super::{Generator, Named};

impl Generator {
    pub(super) fn statements(&mut self, depth: u8) -> String {
        let in_scope = self.names.len();
        let text = (0..self.random.u8(..3)).map(|_| self.statement(depth)).collect::<String>();
        let last = if self.one_in(2) { self.write() } else { String::new() };
        self.names.truncate(in_scope);
        text + &last
    }

    fn statement(&mut self, depth: u8) -> String {
        let (name, ty) = (self.new_name(), self.known_type());
        let (text, ty, is_mutable) = match (self.random.u8(..14), depth.checked_sub(1)) {
            (0, _) => {
                return format!(
                    "{} {}\n",
                    self.pick(&["require", "assume"]),
                    self.expression(&Type::Bool, 2)
                );
            }
            (1, _) if self.is_risky => {
                return format!("assert {}\n", self.expression(&Type::Bool, 2));
            }
            (2 | 3, _) => (format!("let {name} = {}\n", self.expression(&ty, 2)), ty, false),
            (4, _) => (format!("var {name}: {ty} = {}\n", self.expression(&ty, 1)), ty, true),
            (5, _) => (format!("choose {name} in {}\n", self.sequence(&ty, 1)), ty, false),
            (6, _) => {
                let (optional, inner) = self.optional(&ty, 1);
                (format!("let {name} = {optional} else {{ require false }}\n"), inner, false)
            }
            (7..=11, Some(depth)) => return self.control(&name, &ty, depth),
            _ => return self.write(),
        };
        self.names.push(Named { name, ty, is_mutable });
        text
    }

    fn control(&mut self, name: &str, ty: &Type, depth: u8) -> String {
        let other = self.statements(depth);
        match self.random.u8(..5) {
            0 => format!("either {{\n{}}} or {{\n{other}}}\n", self.statements(depth)),
            1 => {
                let source = self.sequence(ty, 1);
                format!("for {name} in {source} {{\n{}}}\n", self.with_local(name, ty, Self::write))
            }
            2 => {
                let (optional, inner) = self.optional(ty, 1);
                let body = self.with_local(name, &inner, |generator| generator.statements(depth));
                format!("if let {name} = {optional} {{\n{body}}} else {{\n{other}}}\n")
            }
            3 => {
                let (color, body) = (self.expression(&Type::Color, 1), self.statements(depth));
                format!("match {color} {{\nRed => {{\n{body}}}\n_ => {{\n{other}}}\n}}\n")
            }
            _ => format!("if {} {{\n{other}}}\n", self.expression(&Type::Bool, 2)),
        }
    }

    /// A change to a state variable or a `var`.
    pub(super) fn write(&mut self) -> String {
        let places: Vec<Named> =
            self.names.iter().filter(|named| named.is_mutable).cloned().collect();
        let Named { name, ty, .. } = self.pick(&places);
        self.can_draw = true;
        let text = self.write_to(&name, &ty);
        self.can_draw = false;
        text + "\n"
    }

    fn write_to(&mut self, place: &str, ty: &Type) -> String {
        match (ty, self.random.u8(..10)) {
            (Type::Int, 0..=4) => format!("{place} {} 1", self.pick(&["+=", "+=", "-="])),
            (Type::Pair(..) | Type::Record(..), 0..=7) => {
                let (field, ty) = self.pick(&ty.fields());
                self.write_to(&format!("{place}.{field}"), ty)
            }
            (Type::List(_) | Type::Set(_) | Type::Map(..), 0) => format!("{place}.clear()"),
            (Type::Map(key, _) | Type::Set(key), 1 | 2) => {
                format!("{place}.remove({})", self.expression(key, 1))
            }
            (Type::Set(element), 3..=8) => {
                format!("{place}.insert({})", self.expression(element, 1))
            }
            (Type::Map(key, entry), 3) => {
                let pair = Type::Pair(key.clone(), entry.clone());
                format!("{place}.retain({})", self.closure(&pair, &Type::Bool, 1))
            }
            (Type::Map(key, entry), 4 | 5) => {
                let (name, key) = (self.new_name(), self.expression(key, 0));
                let write = self.write_to(&format!("{place}[{name}]"), entry);
                format!("let {name} = {key}\nif {name} in {place} {{\n{write}\n}}")
            }
            (Type::Map(key, entry), 6..=8) => {
                format!("{place}[{}] = {}", self.expression(key, 1), self.expression(entry, 2))
            }
            (Type::List(element), 1..=3) => {
                format!("{place}.push({})", self.expression(element, 1))
            }
            (Type::List(element), 4) => {
                format!("{place}.insert_at(0, {})", self.expression(element, 1))
            }
            (Type::List(element), kind @ 5..=8) => {
                let index = self.random.u8(..2);
                let write = match kind {
                    5 => format!("{place}.remove_at({index})"),
                    _ => self.write_to(&format!("{place}[{index}]"), element),
                };
                let is_unguarded = self.is_risky && self.one_in(4);
                if is_unguarded {
                    write
                } else {
                    format!("if {place}.len() > {index} {{\n{write}\n}}")
                }
            }
            _ => format!("{place} = {}", self.expression(ty, 2)),
        }
    }
}
