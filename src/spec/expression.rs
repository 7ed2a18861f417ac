//! The expressions that `--view` and `--where` take for a Rust contract, which has no compiler at
//! hand: a name and a path into it, perhaps compared with JSON.

use super::{Data, Spec, data, scene};
use crate::model::{Expression, Fault, Model, Predicate, PropertyKind};
use crate::value::{Json, pointer_part};

/// Longer operators come first, since they start with the shorter ones.
const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

impl<S: Data> Spec<S> {
    pub(super) fn compile(&self, source: &str) -> Result<Expression<'_, S>, String> {
        let (path, rest) =
            source.split_at(source.find(['=', '!', '<', '>', '&']).unwrap_or(source.len()));
        let value = self.path(path.trim())?;
        let (first, rest): (Expression<S>, _) =
            match COMPARISONS.iter().find(|it| rest.starts_with(**it)) {
                None => (value, rest),
                Some(&operator) => {
                    let rest = &rest[operator.len()..];
                    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
                    let Some(Ok(other)) = values.next() else {
                        return Err(format!("expected a JSON value after `{operator}`"));
                    };
                    let compared =
                        move |state: &S| Ok(compare(&value(state)?, operator, &other).into());
                    (Box::new(compared), rest[values.byte_offset()..].trim_start())
                }
            };
        if rest.is_empty() {
            return Ok(first);
        }
        let rest = rest.strip_prefix("&&").ok_or_else(|| format!("cannot read `{rest}`"))?;
        let second = self.compile(rest)?;
        Ok(Box::new(move |state| match first(state)? {
            Json::Bool(true) => second(state),
            Json::Bool(false) => Ok(false.into()),
            other => Err(Fault::error(format!("`&&` takes booleans, not {}", other.kind()))),
        }))
    }

    /// A name, then any `.field`, `.key` or `.index`. What is not there is `null`.
    fn path(&self, path: &str) -> Result<Expression<'_, S>, String> {
        let mut parts = path.split('.');
        let whole = self.named(parts.next().unwrap_or_default())?;
        let pointer: String = parts.map(|part| format!("/{}", pointer_part(part))).collect();
        Ok(Box::new(move |state| Ok(whole(state)?.pointer(&pointer).cloned().unwrap_or_default())))
    }

    fn named(&self, name: &str) -> Result<Expression<'_, S>, String> {
        let signature = self.signature();
        let properties = signature.properties.iter().enumerate();
        let properties = properties.filter(|(_, it)| !matches!(it.kind, PropertyKind::Liveness(_)));
        if let Some((_, view)) = self.views.iter().find(|(other, _)| other == name) {
            return Ok(Box::new(move |state| {
                let view = || scene::pure(|| view(state, &self.token_names));
                let tree = self.scene(state)?.enter(true, view)?;
                let tree = tree.map_err(|error| Fault::error(error.to_string()))?;
                Ok(data::tree_to_json(tree, &|token| signature.token_to_json(token)))
            }));
        }
        if let Some(variable) = signature.variables.iter().find(|it| it.name == name) {
            return Ok(Box::new(|state| {
                Ok(self.state_to_json(state).get(&variable.name).cloned().unwrap_or_default())
            }));
        }
        if let Some((index, _)) = properties.clone().find(|(_, it)| it.name == name) {
            return Ok(Box::new(move |state| {
                Ok(self.test(state, Predicate::Property(index))?.into())
            }));
        }
        let views = self.views.iter().map(|(name, _)| name);
        let known = views.chain(signature.variables.iter().map(|it| &it.name));
        let known: Vec<&str> =
            known.chain(properties.map(|(_, it)| &it.name)).map(|it| &**it).collect();
        Err(format!("`{name}` is not a view, variable or property; there are {}", known.join(", ")))
    }
}

/// Only two numbers or two strings have an order.
fn compare(left: &Json, operator: &str, right: &Json) -> bool {
    let numbers = left.as_decimal().zip(right.as_decimal()).map(|(a, b)| a.cmp(&b));
    let order = numbers.or_else(|| left.as_str().zip(right.as_str()).map(|(a, b)| a.cmp(b)));
    match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => order.is_some_and(|order| order.is_lt()),
        "<=" => order.is_some_and(|order| order.is_le()),
        ">" => order.is_some_and(|order| order.is_gt()),
        _ => order.is_some_and(|order| order.is_ge()),
    }
}
