//! Sorts the responses of each call into classes that a tester can tell apart.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};

use crate::coverage::{AnswerId, Atlas, id};
use crate::pattern::Pattern;

/// Responses that no constant tells apart are compared in pairs, up to this many.
/// More than that count as one class, which costs extra calls but never claims too much.
const MAX_COMPARED: usize = 600;

id! {
    /// Responses to one call that look alike.
    Class
}

pub(super) struct Classes {
    of_answer: Vec<Class>,
    /// For each class, the others that share some response with it.
    overlaps: Vec<Vec<Class>>,
}

impl Classes {
    pub fn new(atlas: &Atlas) -> Classes {
        let answers = atlas.answers();
        let mut classes = Classes { of_answer: vec![Class(0); answers.len()], overlaps: vec![] };
        let constants: Vec<_> = answers.iter().map(|answer| constants(&answer.response)).collect();
        let all = (0..answers.len() as u32).map(AnswerId);
        let mut groups = group_by(all, |&id| answers[id].call);
        while let Some(group) = groups.pop() {
            let has = |id: AnswerId, place| constants[id].binary_search_by_key(place, |c| c.0);
            let places = constants[group[0]].iter().map(|(place, _)| place);
            let shared: Vec<_> =
                places.filter(|at| group.iter().all(|&id| has(id, at).is_ok())).collect();
            let mut parts = group_by(group, |&id| {
                let values = shared.iter().filter_map(|at| has(id, at).ok());
                values.fold(0, |sum, index| digest((sum, constants[id][index].1)))
            });
            match parts.as_mut_slice() {
                [alike] => classes.compare(atlas, std::mem::take(alike)),
                _ => groups.extend(parts),
            }
        }
        classes
    }

    /// Gives one class to the responses that overlap just the same others.
    fn compare(&mut self, atlas: &Atlas, group: Vec<AnswerId>) {
        let first = self.overlaps.len() as u32;
        if let [only] = group[..] {
            self.of_answer[only] = Class(first);
            return self.overlaps.push(Vec::new());
        }
        let response = |id: AnswerId| &atlas.answers()[id].response;
        let equal = group_by(group, |&id| response(id));
        let overlap = |a: &[AnswerId], b: &[AnswerId]| !response(a[0]).is_disjoint(response(b[0]));
        let compared = if equal.len() <= MAX_COMPARED { &equal[..] } else { &[] };
        let row = |one: &&Vec<_>| compared.iter().map(|two| overlap(one, two)).collect::<Vec<_>>();
        let classes = group_by(&equal, row);
        for (class, members) in (first..).zip(&classes) {
            members.iter().copied().flatten().for_each(|&id| self.of_answer[id] = Class(class));
            let others = (first..).zip(&classes).filter(|&(other, _)| other != class);
            let met = others.filter(|(_, others)| overlap(members[0], others[0]));
            self.overlaps.push(met.map(|(other, _)| Class(other)).collect());
        }
    }

    pub fn of(&self, answer: AnswerId) -> Class {
        self.of_answer[answer]
    }

    /// The other classes that a response of this one may also belong to.
    pub fn overlapping(&self, class: Class) -> &[Class] {
        &self.overlaps[class]
    }
}

/// Groups in order of their first item, so that no hash decides any order.
pub(super) fn group_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    mut key: impl FnMut(&T) -> K,
) -> Vec<Vec<T>> {
    let mut index = HashMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let group = *index.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(item);
    }
    groups
}

pub(super) fn digest(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Digests of the places where `pattern` fixes a value, each with a digest of that value.
/// Two patterns that fix different values at one place are disjoint.
fn constants(pattern: &Pattern) -> Vec<(u64, u64)> {
    let mut found = Vec::new();
    collect_constants(pattern, 0, &mut found);
    found.sort_unstable();
    found
}

fn collect_constants(pattern: &Pattern, place: u64, found: &mut Vec<(u64, u64)>) {
    let mut within = |part, inner| collect_constants(inner, part, found);
    let length = match pattern {
        Pattern::Is(value) => return found.push((place, digest(value))),
        Pattern::Record(fields) => {
            return fields.iter().for_each(|(name, field)| within(digest((place, name)), field));
        }
        Pattern::Map(entries) => {
            let named = entries.iter().filter(|(key, _)| matches!(key, Pattern::Is(_)));
            named.for_each(|(key, value)| within(digest((place, key)), value));
            entries.len()
        }
        Pattern::List(items) => {
            items.iter().enumerate().for_each(|(i, item)| within(digest((place, i)), item));
            items.len()
        }
        Pattern::Unordered(items) => {
            let split = |item| constants(item).into_iter().unzip();
            let (shapes, mut values): (Vec<Vec<_>>, Vec<Vec<_>>) = items.iter().map(split).unzip();
            if shapes.first().is_some_and(|first| shapes.iter().all(|shape| shape == first)) {
                values.sort_unstable();
                found.push((digest((place, &shapes[0])), digest(values)));
            }
            items.len()
        }
        _ => return,
    };
    found.push((digest((place, usize::MAX)), length as u64));
}
