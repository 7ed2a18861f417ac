use std::collections::BTreeMap;

use super::Signature;
use crate::value::{Json, Text};

/// A state variable that changed, or one key of it if it [is a map](super::Variable::is_partitioned).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The index into [`Signature::variables`].
    pub variable: usize,
    /// The key, as the map's JSON has it: a string in an object, any value in an array of pairs.
    pub partition: Option<Json>,
    /// The new value; `None` for a key that was removed.
    pub value: Option<Json>,
}

impl Edit {
    /// The edits that lead from one state's JSON to another's.
    pub(super) fn between(signature: &Signature, before: &Json, after: &Json) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (variable, declared) in signature.variables.iter().enumerate() {
            let [old, new] =
                [before, after].map(|it| it.get(&declared.name).unwrap_or(&Json::Null));
            if old == new {
                continue;
            }
            if !declared.is_partitioned() {
                edits.push(Edit { variable, partition: None, value: Some(new.clone()) });
                continue;
            }
            let edit = |key, value| Edit { variable, partition: Some(key), value };
            let mut old: BTreeMap<Text, _> =
                partitions(old).map(|it| (it.0.to_key(), it)).collect();
            for (key, value) in partitions(new) {
                if old.remove(&key.to_key()).is_none_or(|(_, was)| was != value) {
                    edits.push(edit(key, Some(value.clone())));
                }
            }
            edits.extend(old.into_values().map(|(key, _)| edit(key, None)));
        }
        edits
    }
}

/// The keys and values of a map's JSON, which is an object or an array of pairs.
pub(crate) fn partitions(map: &Json) -> impl Iterator<Item = (Json, &Json)> {
    let fields = map.as_object().into_iter().flatten();
    let pairs = map.as_array().into_iter().flatten().filter_map(|pair| match pair.as_array()? {
        [key, value] => Some((key.clone(), value)),
        _ => None,
    });
    fields.map(|(name, value)| (name.clone().into(), value)).chain(pairs)
}
