//! Operators and methods on plain values. An error is a message for the contract's author.

use base64::Engine as _;
use rust_decimal::RoundingStrategy;

use crate::lang::ir::{Arithmetic, Method};
use crate::lang::limits::MAX_LENGTH;
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::value::{Decimal, Text};

type Computed = Result<Value, Failure>;

/// Why there is no value.
pub(super) enum Failure {
    Error(String),
    Limit(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Failure::Error(message)
    }
}

#[inline]
pub(super) fn arithmetic(operator: Arithmetic, left: &Value, right: &Value) -> Computed {
    let result = match (left, right) {
        (&Value::Int(left), &Value::Int(right)) => match operator {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Divide => left.checked_div(right),
            Arithmetic::Remainder => (right != 0).then(|| left.wrapping_rem(right)),
        }
        .map(Value::Int),
        (&Value::Decimal(left), &Value::Decimal(right)) => match operator {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Divide => left.checked_div(right),
            Arithmetic::Remainder => left.checked_rem(right),
        }
        .map(Value::decimal),
        _ => return concatenate(left, right),
    };
    result.ok_or_else(|| arithmetic_error(operator, left.as_number(), right.as_number()).into())
}

#[cold]
fn arithmetic_error(operator: Arithmetic, left: Decimal, right: Decimal) -> String {
    let cause = if right.is_zero() { "division by zero" } else { "overflow" };
    format!("{cause} in {left} {} {right}", operator.symbol())
}

fn concatenate(left: &Value, right: &Value) -> Computed {
    if let (Value::Text(left), Value::Text(right)) = (left, right) {
        return text([left.as_str(), right.as_str()].concat());
    }
    check_length(left.len() + right.len())?;
    Ok(Value::list([left.parts(), right.parts()].concat()))
}

#[inline]
pub(super) fn check_length(len: usize) -> Result<(), Failure> {
    if len > MAX_LENGTH {
        return Err(Failure::Limit(format!("this would have more than {MAX_LENGTH} elements")));
    }
    Ok(())
}

fn check_bytes(len: usize) -> Result<(), Failure> {
    if len > MAX_LENGTH {
        return Err(Failure::Limit(format!("this string would be longer than {MAX_LENGTH} bytes")));
    }
    Ok(())
}

fn text(text: impl AsRef<str>) -> Computed {
    check_bytes(text.as_ref().len()).map(|()| Value::Text(Text::new(text)))
}

/// `argument` is `None` for a method that takes none, and `ty` is the result's type.
pub(super) fn apply(
    method: Method,
    receiver: &Value,
    argument: &Value,
    ty: &Type,
    work_left: usize,
) -> Computed {
    let elements = || receiver.elements().cloned();
    let is_shared = |element: &Value| argument.as_table().get(element).is_some();
    let (string, other) = (|| receiver.as_text().as_str(), || argument.as_text().as_str());
    let amount = || match usize::try_from(argument.as_int()) {
        Ok(amount) => Ok(amount),
        Err(_) => Err(format!("the count is negative: {}", argument.as_int())),
    };
    Ok(match method {
        Method::Sum => {
            let mut add = |sum: Value, next| arithmetic(Arithmetic::Add, &sum, next);
            receiver.elements().try_fold(zero(*ty == Type::Decimal), &mut add)?
        }
        Method::Least => receiver.elements().min().cloned().unwrap_or_default(),
        Method::Greatest => receiver.elements().max().cloned().unwrap_or_default(),
        Method::Sorted => {
            let mut items: Vec<Value> = elements().collect();
            items.sort();
            Value::list(items)
        }
        Method::ToList => Value::list(elements().collect()),
        Method::ToSet => Value::set(elements()),
        Method::PairsToMap => {
            let entry = |pair: &Value| (pair.parts()[0].clone(), pair.parts()[1].clone());
            Value::Table(receiver.elements().map(entry).collect())
        }
        Method::IndexOf => {
            receiver.elements().position(|item| item == argument).map_or(Value::None, Value::count)
        }
        Method::Take => Value::list(elements().take(amount()?).collect()),
        Method::Skip => Value::list(elements().skip(amount()?).collect()),
        Method::Reversed => Value::list(receiver.parts().iter().rev().cloned().collect()),
        Method::Join => {
            let parts: Vec<&str> = receiver.elements().map(|part| &**part.as_text()).collect();
            check_bytes(other().len().saturating_mul(parts.len().saturating_sub(1)))?;
            text(parts.join(other()))?
        }
        Method::Union => Value::set(elements().chain(argument.elements().cloned())),
        Method::Intersection => Value::set(elements().filter(is_shared)),
        Method::Difference => Value::set(elements().filter(|element| !is_shared(element))),
        Method::IsSubset => Value::Bool(receiver.elements().all(is_shared)),
        Method::Subsets => subsets(receiver, work_left)?,
        Method::StartsWith => Value::Bool(string().starts_with(other())),
        Method::EndsWith => Value::Bool(string().ends_with(other())),
        Method::Split => split(string(), other()),
        Method::Trim => text(string().trim())?,
        Method::Lower => text(string().to_lowercase())?,
        Method::Upper => text(string().to_uppercase())?,
        Method::ToInt => string().parse().map_or(Value::None, Value::Int),
        Method::Base64 => text(base64::engine::general_purpose::STANDARD.encode(string()))?,
        Method::Abs if !receiver.as_number().is_sign_negative() => receiver.clone(),
        Method::Abs | Method::Negate => {
            arithmetic(Arithmetic::Subtract, &zero(*ty == Type::Decimal), receiver)?
        }
        Method::Min => receiver.min(argument).clone(),
        Method::Max => receiver.max(argument).clone(),
        Method::ToString => text(receiver.as_number().to_string())?,
        Method::ToFixed => text(fixed(receiver.as_number(), places(argument)?))?,
        Method::ToDecimal => Value::decimal(receiver.as_number()),
        Method::Round => match (receiver, places(argument)?) {
            (Value::Decimal(number), places) => Value::decimal(round(*number, places)),
            _ => receiver.clone(),
        },
    })
}

fn zero(is_decimal: bool) -> Value {
    if is_decimal { Value::Decimal(Decimal::ZERO) } else { Value::Int(0) }
}

fn subsets(set: &Value, work_left: usize) -> Computed {
    let len = set.len();
    if len > MAX_LENGTH.ilog2() as usize || (len + 2) << len > 2 * work_left {
        return Err(Failure::Limit(format!(
            "a set of {len} elements has too many subsets to build"
        )));
    }
    let subset = |mask: u32| {
        let members = set.elements().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        Value::set(members.map(|(_, element)| element.clone()))
    };
    Ok(Value::set((0..1 << len).map(subset)))
}

/// An empty separator gives the code points.
fn split(string: &str, separator: &str) -> Value {
    let parts = string.split(separator).filter(|part| !separator.is_empty() || !part.is_empty());
    Value::list(parts.map(|part| Value::Text(part.into())).collect())
}

fn places(argument: &Value) -> Result<u32, String> {
    let places = u32::try_from(argument.as_int()).ok().filter(|&n| n <= Decimal::MAX_SCALE);
    places.ok_or_else(|| format!("places must be from 0 to 28, not {}", argument.as_int()))
}

fn round(number: Decimal, places: u32) -> Decimal {
    number.round_dp_with_strategy(places, RoundingStrategy::MidpointNearestEven).normalize()
}

/// Padded here, since `Decimal`'s own formatting panics past 32 characters.
fn fixed(number: Decimal, places: u32) -> String {
    let rounded = round(number, places);
    let point = if rounded.scale() == 0 && places > 0 { "." } else { "" };
    format!("{rounded}{point}{}", "0".repeat((places - rounded.scale()) as usize))
}
