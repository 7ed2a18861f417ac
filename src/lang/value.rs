//! The values that a contract computes with. They carry no type: the checker knows it.

use std::cmp::Ordering;
use std::sync::Arc;

use super::table::Table;
use crate::pattern::Pattern;
use crate::value::{Decimal, Text, Token};

/// The values of a contract's state variables, in the order declared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State(pub(crate) Box<[Value]>);

/// A value. The derived order is the language's, so `None` must stay first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// A whole word for the tag keeps every copy aligned, which is worth the eight bytes.
#[repr(u64)]
pub(crate) enum Value {
    /// `none`, and the result of a statement. An optional that is present is the value itself.
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Always normalised, so that equal numbers behave alike.
    Decimal(Decimal),
    Text(Text),
    Token(Token),
    /// A variant's index, and its payload if it has one.
    Variant(u32, Option<Arc<[Value]>>),
    /// A tuple, or a record's fields in name order.
    Record(Arc<[Value]>),
    List(Arc<Vec<Value>>),
    /// A map, or a set: a map whose values are all `None`.
    Table(Table),
    Pattern(Arc<HeldPattern>),
}

/// A response pattern on its way through a `let`, a closure or a helper.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct HeldPattern {
    pub pattern: Pattern,
    /// How many nodes it has.
    pub size: usize,
}

/// Contracts cannot compare patterns; this only completes the order of [`Value`].
impl Ord for HeldPattern {
    fn cmp(&self, other: &Self) -> Ordering {
        format!("{self:?}").cmp(&format!("{other:?}"))
    }
}

impl PartialOrd for HeldPattern {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The accessors panic on a value of another type, which the checker rules out.
impl Value {
    pub fn list(items: Vec<Value>) -> Value {
        Value::List(Arc::new(items))
    }

    pub fn set(items: impl IntoIterator<Item = Value>) -> Value {
        Value::Table(items.into_iter().map(|item| (item, Value::None)).collect())
    }

    pub fn pair(first: Value, second: Value) -> Value {
        Value::Record(Arc::new([first, second]))
    }

    pub fn decimal(number: Decimal) -> Value {
        let is_plain = number.scale() == 0 && !number.is_zero();
        Value::Decimal(if is_plain { number } else { number.normalize() })
    }

    pub fn count(count: usize) -> Value {
        Value::Int(count as i64)
    }

    /// [`Ord::cmp`], with the commonest cases inline.
    #[inline]
    pub fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Variant(a, None), Value::Variant(b, None)) => a.cmp(b),
            (Value::Decimal(a), Value::Decimal(b)) if a.scale() == b.scale() => {
                a.mantissa().cmp(&b.mantissa())
            }
            (Value::Text(a), Value::Text(b)) if a.len() <= 8 => a.bytes().cmp(b.bytes()),
            _ => self.cmp(other),
        }
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    #[inline]
    pub fn as_int(&self) -> i64 {
        match self {
            Value::Int(number) => *number,
            _ => self.is_not("an int"),
        }
    }

    /// An int or a decimal.
    pub fn as_number(&self) -> Decimal {
        match self {
            Value::Decimal(number) => *number,
            _ => self.as_int().into(),
        }
    }

    pub fn as_text(&self) -> &Text {
        match self {
            Value::Text(text) => text,
            _ => self.is_not("a string"),
        }
    }

    #[inline]
    pub fn as_table(&self) -> &Table {
        match self {
            Value::Table(table) => table,
            _ => self.is_not("a map or set"),
        }
    }

    /// A list's elements, a record's or tuple's fields, or a variant's payload.
    #[inline]
    pub fn parts(&self) -> &[Value] {
        match self {
            Value::List(items) => items,
            Value::Record(parts) | Value::Variant(_, Some(parts)) => parts,
            _ => &[],
        }
    }

    /// [`parts`](Self::parts) for writing; they are copied first if shared.
    pub fn parts_mut(&mut self) -> &mut [Value] {
        match self {
            Value::List(items) => Arc::make_mut(items).as_mut_slice(),
            Value::Record(parts) | Value::Variant(_, Some(parts)) => Arc::make_mut(parts),
            _ => &mut [],
        }
    }

    pub fn as_table_mut(&mut self) -> &mut Table {
        match self {
            Value::Table(table) => table,
            _ => self.is_not("a map or set"),
        }
    }

    pub fn as_list_mut(&mut self) -> &mut Vec<Value> {
        match self {
            Value::List(items) => Arc::make_mut(items),
            _ => self.is_not("a list"),
        }
    }

    /// How many elements a list, set or map has.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Value::Table(table) => table.len(),
            _ => self.parts().len(),
        }
    }

    /// The elements of a list or set.
    pub fn elements(&self) -> impl Iterator<Item = &Value> {
        let table = if let Value::Table(table) = self { Some(table) } else { None };
        self.parts().iter().chain(table.into_iter().flatten().map(|(key, _)| key))
    }

    /// Roughly the work of visiting all of this value. Counting stops once it is over `limit`,
    /// since shared parts can make a value far larger than the memory that it takes.
    #[inline]
    pub fn weight(&self, limit: usize) -> usize {
        match self {
            Value::Text(text) => text.len() / 32,
            Value::Variant(_, Some(_)) | Value::Record(_) | Value::List(_) | Value::Table(_) => {
                self.weight_of_parts(limit)
            }
            Value::Pattern(held) => held.size,
            _ => 0,
        }
    }

    fn weight_of_parts(&self, limit: usize) -> usize {
        let add = |sum: usize, part: &Value| match limit.checked_sub(sum) {
            Some(left) => sum + part.weight(left),
            None => sum,
        };
        match self {
            Value::Table(table) => {
                table.iter().fold(table.len(), |sum, (k, v)| add(add(sum, k), v))
            }
            _ => self.parts().iter().fold(self.len(), add),
        }
    }

    #[cold]
    fn is_not(&self, expected: &str) -> ! {
        unreachable!("the checker promised {expected}, but the value is {self:?}")
    }
}
