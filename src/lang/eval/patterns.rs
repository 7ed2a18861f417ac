//! Building response patterns.

use std::sync::Arc;

use super::{Flow, Machine, Watch};
use crate::lang::ir::{Expr, Matcher, Op};
use crate::lang::limits::MAX_TYPE_DEPTH;
use crate::lang::types::Type;
use crate::lang::value::{HeldPattern, Value};
use crate::model::FaultKind;
use crate::pattern::{Pattern, Test};
use crate::value::Json;

impl<'a, W: Watch> Machine<'a, W> {
    fn pattern(&mut self, expr: &'a Expr) -> Flow<Pattern> {
        let mut pattern = Pattern::Any;
        self.pattern_into(expr, &mut pattern).map(|()| pattern)
    }

    /// Builds a pattern where it will stay, since moving one costs as much as making it.
    pub(super) fn pattern_into(&mut self, expr: &'a Expr, slot: &mut Pattern) -> Flow<()> {
        let value = match &expr.op {
            Op::Pattern(Matcher::Value) => &expr.args[0],
            Op::Pattern(Matcher::Record(names)) => {
                let mut fields = Vec::with_capacity(names.len());
                for (name, field) in names.iter().zip(&expr.args) {
                    self.pattern_into(field, &mut fields.push_mut((name.clone(), Pattern::Any)).1)?;
                }
                *slot = Pattern::Record(fields);
                return Ok(());
            }
            Op::Pattern(matcher) => return self.matcher(expr, matcher).map(|built| *slot = built),
            _ => expr,
        };
        self.with(value, |found| *slot = to_pattern(found, &value.ty))
    }

    fn matcher(&mut self, expr: &'a Expr, matcher: &Matcher) -> Flow<Pattern> {
        if matches!(
            matcher,
            Matcher::Between | Matcher::Like | Matcher::Contains | Matcher::Matches
        ) {
            let values = self.own_all(&expr.args)?;
            return of_values(matcher, &values, expr).map_err(|message| self.fail(expr, message));
        }
        let mut parts = Vec::with_capacity(expr.args.len());
        for part in &expr.args {
            parts.push(self.pattern(part)?);
        }
        of_patterns(matcher, parts).map_err(|message| self.fail(expr, message))
    }

    /// A pattern as a value. Only here can a pattern grow deeper than the source that wrote it.
    pub(super) fn pattern_value(&mut self, expr: &'a Expr) -> Flow<Value> {
        let pattern = self.pattern(expr)?;
        let Some(size) = measure(&pattern, 2 * MAX_TYPE_DEPTH) else {
            let message = format!("this pattern is nested more than {} deep", 2 * MAX_TYPE_DEPTH);
            return Err(self.fail_as(FaultKind::Limit, expr, message));
        };
        self.spend(size, expr)?;
        Ok(Value::Pattern(Arc::new(HeldPattern { pattern, size })))
    }
}

fn of_values(matcher: &Matcher, values: &[Value], expr: &Expr) -> Result<Pattern, String> {
    Ok(match matcher {
        Matcher::Between => {
            let (low, high) = (values[0].as_number(), values[1].as_number());
            if low > high {
                return Err(format!("no number is between {low} and {high}"));
            }
            Pattern::Between(low, high)
        }
        Matcher::Like => Pattern::Like(values[0].to_json(&expr.args[0].ty)),
        Matcher::Contains => Pattern::Contains(values[0].as_text().clone()),
        _ => regex(&values[0], values[1].as_text().clone().into())?,
    })
}

/// `regex` is its text, or a pattern that the checker has compiled from it.
fn regex(regex: &Value, example: Json) -> Result<Pattern, String> {
    let compiled = match regex {
        Value::Pattern(held) => held.pattern.clone(),
        _ => Pattern::regex(regex.as_text(), Json::Null).map_err(|error| error.to_string())?,
    };
    let Pattern::Passes(test) = compiled else { unreachable!("a regex is a test") };
    let (name, argument) = (test.name, test.argument.clone());
    if !(test.passes)(&example) {
        return Err(format!("the example {example} does not match the regex `{argument}`"));
    }
    let passes = Box::new(move |json: &Json| (test.passes)(json));
    Ok(Pattern::Passes(Arc::new(Test { name, argument, example, passes })))
}

fn of_patterns(matcher: &Matcher, mut parts: Vec<Pattern>) -> Result<Pattern, String> {
    Ok(match matcher {
        Matcher::List => Pattern::List(parts),
        Matcher::OneOf => Pattern::OneOf(parts),
        Matcher::Text => Pattern::Joined(parts),
        Matcher::Map => {
            let mut entries: Vec<(Pattern, Pattern)> = Vec::new();
            for entry in parts.chunks(2) {
                let key = as_key(entry[0].clone());
                entries.retain(|(earlier, _)| *earlier != key);
                entries.push((key, entry[1].clone()));
            }
            Pattern::Map(entries)
        }
        Matcher::Unordered => match parts.pop() {
            Some(Pattern::List(items) | Pattern::Unordered(items)) => Pattern::Unordered(items),
            _ => return Err("`unordered` takes a list".into()),
        },
        _ => Pattern::Absent,
    })
}

fn as_key(key: Pattern) -> Pattern {
    match key {
        Pattern::Is(json) => Pattern::Is(json.to_key().into()),
        token => token,
    }
}

pub(crate) fn to_pattern(value: &Value, ty: &Type) -> Pattern {
    match (value, ty.present()) {
        (Value::Pattern(held), _) => held.pattern.clone(),
        (Value::Int(number), _) => Pattern::Is(Json::Int(*number)),
        (Value::Token(token), _) => Pattern::Token(*token),
        (Value::Record(values), Type::Record(fields)) => {
            let fields = fields.iter().zip(&**values);
            Pattern::Record(
                fields.map(|((name, ty), v)| (name.clone(), to_pattern(v, ty))).collect(),
            )
        }
        (Value::Record(parts), Type::Tuple(types)) => Pattern::List(each(parts, types)),
        (Value::List(items), Type::List(of)) => {
            Pattern::List(items.iter().map(|item| to_pattern(item, of)).collect())
        }
        (Value::Table(_), Type::Set(of)) => {
            Pattern::Unordered(value.elements().map(|item| to_pattern(item, of)).collect())
        }
        (Value::Table(table), Type::Map(key, of)) => {
            let entries = table.iter().map(|(k, v)| (to_pattern(k, key), to_pattern(v, of)));
            if key.is_object_key() {
                return Pattern::Map(entries.map(|(k, v)| (as_key(k), v)).collect());
            }
            Pattern::Unordered(entries.map(|(k, v)| Pattern::List(vec![k, v])).collect())
        }
        (Value::Variant(index, Some(payload)), Type::Enum(of)) => {
            let variant = &of.variants[*index as usize];
            let mut parts = each(payload, &variant.payload);
            let payload = if parts.len() == 1 { parts.remove(0) } else { Pattern::List(parts) };
            Pattern::Map(vec![(Pattern::Is(variant.spelling.clone().into()), payload)])
        }
        _ => Pattern::Is(value.to_json(ty)),
    }
}

fn each(values: &[Value], types: &[Type]) -> Vec<Pattern> {
    values.iter().zip(types).map(|(value, ty)| to_pattern(value, ty)).collect()
}

/// How many nodes a pattern has, unless it has more than `levels` levels.
fn measure(pattern: &Pattern, levels: usize) -> Option<usize> {
    let below = levels.checked_sub(1)?;
    let parts: Option<usize> = match pattern {
        Pattern::Record(fields) => fields.iter().map(|(_, part)| measure(part, below)).sum(),
        Pattern::Map(entries) => entries.iter().map(|(_, part)| measure(part, below)).sum(),
        Pattern::List(parts)
        | Pattern::Unordered(parts)
        | Pattern::OneOf(parts)
        | Pattern::Joined(parts) => parts.iter().map(|part| measure(part, below)).sum(),
        _ => Some(0),
    };
    Some(parts? + 1)
}
