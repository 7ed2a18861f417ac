//! Where each part of a state lies in its row, inferred from the values seen so far.
//!
//! All entries of a map, and all elements of a list, share one layout. Whatever is absent is zero,
//! so equal states have equal rows.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::dictionary::Dictionary;
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::model::Interner;

/// A collection that outgrows these is interned whole. Each new key or index repacks every row.
const MOST_BITS: usize = 2048;
const MOST_PLACES: usize = 512;
/// So is one whose places are nearly all empty, once it is wider than this.
const MOST_SPARSE_BITS: usize = 192;
const MOST_PLACES_PER_ENTRY: usize = 24;

pub struct Layout {
    pub bits: usize,
    pub form: Form,
}

pub enum Form {
    /// What a set has for its entries' values.
    Nothing,
    /// The code of a value that is not taken apart.
    Slot(Dictionary),
    /// The number of a collection that is too large to take apart.
    Whole(Arc<Interner<Value>>),
    /// Each field, after its offset.
    Record(Vec<(usize, Layout)>),
    List(List),
    Table(Table),
}

/// The code of the length, then `capacity` elements.
pub struct List {
    pub length: Dictionary,
    pub capacity: usize,
    pub element: Box<Layout>,
    longest: AtomicUsize,
}

/// A bit for each key that says if it is present, then an entry for each.
pub struct Table {
    /// In order. A new key always takes a new layout, so any other key is known to be absent.
    pub keys: Vec<Value>,
    /// How many of those bits there are: none while every key has always been present.
    pub presence: usize,
    pub entry: Box<Layout>,
    /// Nothing fits until a value has been noted, since that decides `presence`.
    pub is_ready: bool,
    seen: Mutex<Seen>,
}

#[derive(Clone, Default)]
struct Seen {
    new_keys: BTreeSet<Value>,
    /// The fewest and the most entries, among the values that were noted.
    sizes: Option<(usize, usize)>,
}

impl List {
    #[inline]
    pub fn element_at(&self, at: usize, index: usize) -> usize {
        at + self.length.width + index * self.element.bits
    }
}

impl Table {
    #[inline]
    pub fn entry_at(&self, at: usize, index: usize) -> usize {
        at + self.presence + index * self.entry.bits
    }

    #[inline]
    pub fn position(&self, key: &Value) -> Option<usize> {
        self.keys.binary_search(key).ok()
    }
}

impl Layout {
    /// The layout of a record with fields of these types, before any value has been seen.
    pub fn of_fields<'t>(types: impl Iterator<Item = &'t Type>) -> Layout {
        Layout::record(types.map(Layout::of_type))
    }

    fn of_type(ty: &Type) -> Layout {
        let table =
            |new_keys, entry| Layout::table(Vec::new(), 0, entry, Seen { new_keys, sizes: None });
        match ty {
            Type::Record(fields) => Layout::of_fields(fields.iter().map(|(_, ty)| ty)),
            Type::Tuple(parts) => Layout::of_fields(parts.iter()),
            Type::List(element) => Layout::list(Dictionary::new(1), 0, Layout::of_type(element)),
            Type::Set(element) => {
                table(named_values(element).collect(), Layout { bits: 0, form: Form::Nothing })
            }
            Type::Map(_, value) => table(BTreeSet::new(), Layout::of_type(value)),
            _ => {
                let dictionary = Dictionary::new(named_values(ty).count());
                named_values(ty).for_each(|value| _ = dictionary.code(&value));
                Layout::slot(dictionary)
            }
        }
    }

    /// Notes every part of `value` that the next layout must make room for.
    pub fn note(&self, value: &Value) {
        match &self.form {
            Form::Nothing | Form::Whole(_) => {}
            Form::Slot(dictionary) => drop(dictionary.code(value)),
            Form::Record(fields) => {
                fields.iter().zip(value.parts()).for_each(|((_, field), part)| field.note(part));
            }
            Form::List(list) => {
                list.length.code(&Value::count(value.len()));
                list.longest.fetch_max(value.len(), Ordering::Relaxed);
                value.parts().iter().take(MOST_PLACES).for_each(|part| list.element.note(part));
            }
            Form::Table(table) => {
                let mut seen = table.seen.lock().unwrap_or_else(PoisonError::into_inner);
                let (fewest, most) = seen.sizes.unwrap_or((usize::MAX, 0));
                seen.sizes = Some((fewest.min(value.len()), most.max(value.len())));
                for (key, entry) in value.as_table().iter().take(MOST_PLACES + 1) {
                    if table.position(key).is_none() {
                        seen.new_keys.insert(key.clone());
                    }
                    table.entry.note(entry);
                }
            }
        }
    }

    /// A layout that fits all that this one does, and all that was noted. Only if it
    /// `is_copy` may this one still take in values.
    pub fn widened(&self, is_copy: bool) -> Layout {
        let (layout, places, most_entries) = match &self.form {
            Form::Nothing => return Layout { bits: 0, form: Form::Nothing },
            Form::Slot(dictionary) => return Layout::slot(dictionary.widened(is_copy)),
            Form::Whole(values) => return Layout::whole(values.clone()),
            Form::Record(fields) => {
                return Layout::record(fields.iter().map(|(_, f)| f.widened(is_copy)));
            }
            Form::List(list) => {
                let longest = list.longest.load(Ordering::Relaxed);
                // Long lists get room to grow, and short ones keep their rows short.
                let capacity =
                    if longest > list.capacity { longest + longest / 16 * 4 } else { longest };
                (
                    Layout::list(
                        list.length.widened(is_copy),
                        capacity,
                        list.element.widened(is_copy),
                    ),
                    capacity,
                    capacity,
                )
            }
            Form::Table(table) => {
                let mut seen = table.seen.lock().unwrap_or_else(PoisonError::into_inner).clone();
                let mut keys = std::mem::take(&mut seen.new_keys);
                keys.extend(table.keys.iter().cloned());
                let (count, (fewest, most)) = (keys.len(), seen.sizes.unwrap_or_default());
                let presence = if fewest == count { 0 } else { count };
                (
                    Layout::table(
                        keys.into_iter().collect(),
                        presence,
                        table.entry.widened(is_copy),
                        seen,
                    ),
                    count,
                    most,
                )
            }
        };
        let is_sparse =
            layout.bits > MOST_SPARSE_BITS && places > most_entries * MOST_PLACES_PER_ENTRY;
        let is_too_large = layout.bits > MOST_BITS || places > MOST_PLACES;
        if is_sparse || is_too_large { Layout::whole(Arc::default()) } else { layout }
    }

    /// How many parts, this one included, have a form that passes `test`.
    pub fn count(&self, test: &impl Fn(&Form) -> bool) -> usize {
        let below = match &self.form {
            Form::Nothing | Form::Slot(_) | Form::Whole(_) => 0,
            Form::Record(fields) => fields.iter().map(|(_, field)| field.count(test)).sum(),
            Form::List(list) => list.element.count(test),
            Form::Table(table) => table.entry.count(test),
        };
        below + usize::from(test(&self.form))
    }

    fn slot(dictionary: Dictionary) -> Layout {
        Layout { bits: dictionary.width, form: Form::Slot(dictionary) }
    }

    fn whole(values: Arc<Interner<Value>>) -> Layout {
        Layout { bits: 32, form: Form::Whole(values) }
    }

    fn record(fields: impl Iterator<Item = Layout>) -> Layout {
        let mut bits = 0;
        let fields = fields.map(|field| {
            bits += field.bits;
            (bits - field.bits, field)
        });
        let form = Form::Record(fields.collect());
        Layout { bits, form }
    }

    fn list(length: Dictionary, capacity: usize, element: Layout) -> Layout {
        let (element, longest) = (Box::new(element), capacity.into());
        let list = List { length, capacity, element, longest };
        Layout { bits: list.element_at(0, capacity), form: Form::List(list) }
    }

    fn table(keys: Vec<Value>, presence: usize, entry: Layout, seen: Seen) -> Layout {
        let (entry, is_ready) = (Box::new(entry), seen.sizes.is_some());
        let table = Table { keys, presence, entry, is_ready, seen: Mutex::new(seen) };
        Layout { bits: table.entry_at(0, table.keys.len()), form: Form::Table(table) }
    }
}

/// An enum's variants that have no payload. An author who names a value is likely to use it.
fn named_values(ty: &Type) -> impl Iterator<Item = Value> {
    let variants = if let Type::Enum(of) = ty { &of.variants[..] } else { &[] };
    let plain = (0..).zip(variants).filter(|(_, variant)| variant.payload.is_empty());
    plain.map(|(index, _)| Value::Variant(index, None))
}
