//! Values to bits and back. Both ways can start from a neighbour, and touch only what differs.

use std::cmp::Ordering;

use super::bits;
use super::layout::{Form, Layout, Table};
use crate::lang::table;
use crate::lang::value::Value;

impl Layout {
    /// Writes `value` at `at`, where the row holds `old`, or else zeros. Gives `None`, and leaves
    /// those bits in no useful state, if it does not fit.
    #[inline]
    pub fn encode(
        &self,
        value: &Value,
        old: Option<&Value>,
        row: &mut [u64],
        at: usize,
    ) -> Option<()> {
        if old == Some(value) { Some(()) } else { self.encode_changed(value, old, row, at) }
    }

    fn encode_changed(
        &self,
        value: &Value,
        old: Option<&Value>,
        row: &mut [u64],
        at: usize,
    ) -> Option<()> {
        let old_parts = old.map_or(&[][..], Value::parts);
        match &self.form {
            Form::Nothing => {}
            Form::Slot(dictionary) => bits::set(row, at, self.bits, dictionary.code(value)?),
            Form::Whole(values) => bits::set(row, at, self.bits, values.intern(value).into()),
            Form::Record(fields) => {
                for (index, ((offset, field), part)) in fields.iter().zip(value.parts()).enumerate()
                {
                    field.encode(part, old_parts.get(index), row, at + offset)?;
                }
            }
            Form::List(list) => {
                let parts = Some(value.parts()).filter(|parts| parts.len() <= list.capacity)?;
                bits::set(
                    row,
                    at,
                    list.length.width,
                    list.length.code(&Value::count(parts.len()))?,
                );
                for (index, part) in parts.iter().enumerate() {
                    list.element.encode(
                        part,
                        old_parts.get(index),
                        row,
                        list.element_at(at, index),
                    )?;
                }
                bits::clear(
                    row,
                    list.element_at(at, parts.len())..list.element_at(at, old_parts.len()),
                );
            }
            Form::Table(table) => {
                table.encode(value.as_table(), old.map(Value::as_table), row, at)?
            }
        }
        Some(())
    }

    pub fn decode(&self, row: &[u64], at: usize) -> Value {
        match &self.form {
            Form::Nothing => Value::None,
            Form::Slot(dictionary) => dictionary.value(bits::get(row, at, self.bits)).clone(),
            Form::Whole(values) => values.get(bits::get(row, at, self.bits) as u32).clone(),
            Form::Record(fields) => {
                Value::Record(fields.iter().map(|(offset, f)| f.decode(row, at + offset)).collect())
            }
            Form::List(list) => {
                let length = list.length.value(bits::get(row, at, list.length.width)).as_int();
                let element = |index| list.element.decode(row, list.element_at(at, index));
                Value::list((0..length as usize).map(element).collect())
            }
            Form::Table(table) => {
                let entry = |index: usize| {
                    (table.keys[index].clone(), table.entry.decode(row, table.entry_at(at, index)))
                };
                Value::Table(table::Table::from_sorted(match table.presence {
                    0 => (0..table.keys.len()).map(entry).collect(),
                    keys => bits::ones(at..at + keys, |word| row[word]).map(entry).collect(),
                }))
            }
        }
    }

    /// Turns `value`, which is what `old` holds at `at`, into what `row` holds there.
    #[inline]
    pub fn update(&self, value: &mut Value, old: &[u64], row: &[u64], at: usize) {
        if !bits::agree(old, row, at..at + self.bits) {
            self.update_changed(value, old, row, at);
        }
    }

    fn update_changed(&self, value: &mut Value, old: &[u64], row: &[u64], at: usize) {
        match &self.form {
            Form::Record(fields) => {
                for ((offset, field), part) in fields.iter().zip(value.parts_mut()) {
                    field.update(part, old, row, at + offset);
                }
            }
            Form::List(list) => {
                let length =
                    list.length.value(bits::get(row, at, list.length.width)).as_int() as usize;
                let items = value.as_list_mut();
                items.truncate(length);
                for (index, item) in items.iter_mut().enumerate() {
                    list.element.update(item, old, row, list.element_at(at, index));
                }
                let added = items.len()..length;
                items.extend(
                    added.map(|index| list.element.decode(row, list.element_at(at, index))),
                );
            }
            Form::Table(table) => table.update(value.as_table_mut(), old, row, at),
            _ => *value = self.decode(row, at),
        }
    }
}

impl Table {
    fn encode(
        &self,
        new: &table::Table,
        old: Option<&table::Table>,
        row: &mut [u64],
        at: usize,
    ) -> Option<()> {
        if !self.is_ready || (self.presence == 0 && new.len() != self.keys.len()) {
            return None;
        }
        let mut old = old.into_iter().flatten().peekable();
        let mut new = new.iter().peekable();
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => return Some(()),
                (Some(old), Some(new)) if old.0 == new.0 => Ordering::Equal,
                (Some(old), Some(new)) => old.0.cmp(&new.0),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (old, new) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            let (key, _) = new.or(old)?;
            let (old, new) = (old.map(|(_, value)| value), new.map(|(_, value)| value));
            if old == new {
                continue;
            }
            let index = self.position(key)?;
            let entry_at = self.entry_at(at, index);
            bits::set(row, at + index, self.presence.min(1), new.is_some().into());
            match new {
                Some(new) => self.entry.encode_changed(new, old, row, entry_at)?,
                None => bits::clear(row, entry_at..entry_at + self.entry.bits),
            }
        }
    }

    fn update(&self, table: &mut table::Table, old: &[u64], row: &[u64], at: usize) {
        for index in bits::ones(at..at + self.presence, |word| old[word] ^ row[word]) {
            let key = &self.keys[index];
            match bits::get(row, at + index, 1) {
                0 => table.remove(key),
                _ => table.insert(key.clone(), self.entry.decode(row, self.entry_at(at, index))),
            }
        }
        let update_entry = |index| {
            let entry_at = self.entry_at(at, index);
            if !bits::agree(old, row, entry_at..entry_at + self.entry.bits)
                && let Some(entry) = table.get_mut(&self.keys[index])
            {
                self.entry.update_changed(entry, old, row, entry_at);
            }
        };
        match self.presence {
            _ if self.entry.bits == 0 => {}
            0 => (0..self.keys.len()).for_each(update_entry),
            keys => bits::ones(at..at + keys, |word| old[word] & row[word]).for_each(update_entry),
        }
    }
}
