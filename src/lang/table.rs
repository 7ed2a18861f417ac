//! Sorted maps that are cheap to copy and then change: a B-tree whose nodes are shared.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{fmt, slice};

use super::value::Value;

/// The most entries in a leaf, and children in a branch. A table up to this size is one vector.
const WIDTH: usize = 32;

pub(crate) type Entry = (Value, Value);

/// A sorted map. Equality, order and hash depend on the entries alone, not on the tree's form.
#[derive(Clone)]
pub(crate) struct Table(Arc<Node>);

#[derive(Clone)]
enum Node {
    Leaf(Vec<Entry>),
    /// At least one child, and none of them empty.
    Branch(Vec<Child>),
}

#[derive(Clone)]
struct Child {
    /// Above every key of the child before, and at most this child's least. Unused in the first.
    floor: Value,
    /// How many entries this child and those before it hold.
    end: usize,
    table: Table,
}

impl Table {
    /// A table of entries whose keys are already in order and distinct.
    pub fn from_sorted(entries: Vec<Entry>) -> Table {
        if entries.len() <= WIDTH {
            return Table(Arc::new(Node::Leaf(entries)));
        }
        let mut level = group(entries, Node::Leaf);
        while level.len() > WIDTH {
            level = group(level, Node::branch);
        }
        Table(Arc::new(Node::branch(level)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &*self.0 {
            Node::Leaf(entries) => entries.len(),
            Node::Branch(children) => children[children.len() - 1].end,
        }
    }

    #[inline]
    pub fn get(&self, key: &Value) -> Option<&Value> {
        let mut node = &*self.0;
        loop {
            match node {
                Node::Leaf(entries) => return search(entries, key).ok().map(|at| &entries[at].1),
                Node::Branch(children) => node = &children[child_for(children, key)].table.0,
            }
        }
    }

    pub fn get_mut(&mut self, key: &Value) -> Option<&mut Value> {
        match Arc::make_mut(&mut self.0) {
            Node::Leaf(entries) => search(entries, key).ok().map(|at| &mut entries[at].1),
            Node::Branch(children) => {
                let at = child_for(children, key);
                children[at].table.get_mut(key)
            }
        }
    }

    /// The entry at `index` in key order, which must be less than the length.
    #[inline]
    pub fn nth(&self, mut index: usize) -> &Entry {
        let mut node = &*self.0;
        loop {
            match node {
                Node::Leaf(entries) => return &entries[index],
                Node::Branch(children) => {
                    let at = children.partition_point(|child| child.end <= index);
                    index -= at.checked_sub(1).map_or(0, |before| children[before].end);
                    node = &children[at].table.0;
                }
            }
        }
    }

    /// Inserts or replaces.
    pub fn insert(&mut self, key: Value, value: Value) {
        if let Some(upper) = self.insert_or_split(key, value) {
            let lower = Child { floor: Value::None, end: 0, table: self.clone() };
            self.0 = Arc::new(Node::branch(vec![lower, upper]));
        }
    }

    /// Returns the upper half of this node if it grew too wide.
    fn insert_or_split(&mut self, key: Value, value: Value) -> Option<Child> {
        match Arc::make_mut(&mut self.0) {
            Node::Leaf(entries) => {
                match search(entries, &key) {
                    Ok(at) => entries[at].1 = value,
                    Err(at) => entries.insert(at, (key, value)),
                }
                (entries.len() > WIDTH).then(|| Node::Leaf(entries.split_off(WIDTH / 2)).into())
            }
            Node::Branch(children) => {
                let at = child_for(children, &key);
                if let Some(upper) = children[at].table.insert_or_split(key, value) {
                    children.insert(at + 1, upper);
                }
                recount(children, at);
                (children.len() > WIDTH).then(|| Node::branch(children.split_off(WIDTH / 2)).into())
            }
        }
    }

    /// Nodes are never merged: the tree stays as low as it was at its largest.
    pub fn remove(&mut self, key: &Value) {
        let node = Arc::make_mut(&mut self.0);
        match node {
            Node::Leaf(entries) => {
                if let Ok(at) = search(entries, key) {
                    entries.remove(at);
                }
            }
            Node::Branch(children) => {
                let at = child_for(children, key);
                children[at].table.remove(key);
                if children[at].table.len() == 0 {
                    children.remove(at);
                }
                recount(children, at);
                if children.is_empty() {
                    *node = Node::Leaf(Vec::new());
                }
            }
        }
    }

    /// The keys at which `after` differs from this table, in order, each with its value there.
    /// The nodes that the two share are not entered.
    pub fn changes<'t>(&'t self, after: &'t Table) -> BTreeMap<&'t Value, Option<&'t Value>> {
        let (mut old, mut new) = (vec![self], vec![after]);
        let mut has_branches = true;
        while std::mem::take(&mut has_branches) {
            let nodes = |side: &[&Table]| side.iter().map(|it| Arc::as_ptr(&it.0)).collect();
            let (in_old, in_new): (HashSet<_>, HashSet<_>) = (nodes(&old), nodes(&new));
            for (side, others) in [(&mut old, in_new), (&mut new, in_old)] {
                for table in std::mem::take(side) {
                    match &*table.0 {
                        _ if others.contains(&Arc::as_ptr(&table.0)) => {}
                        Node::Leaf(_) => side.push(table),
                        Node::Branch(children) => {
                            has_branches = true;
                            side.extend(children.iter().map(|child| &child.table));
                        }
                    }
                }
            }
        }
        let (mut old, new) = (old.into_iter().flatten().peekable(), new.into_iter().flatten());
        let mut changes = BTreeMap::new();
        for (key, value) in new {
            while let Some((removed, _)) = old.next_if(|(other, _)| other < key) {
                changes.insert(removed, None);
            }
            if old.next_if(|(other, _)| other == key).is_none_or(|(_, was)| was != value) {
                changes.insert(key, Some(value));
            }
        }
        changes.extend(old.map(|(removed, _)| (removed, None)));
        changes
    }

    #[inline]
    pub fn iter(&self) -> Entries<'_> {
        match &*self.0 {
            Node::Leaf(entries) => Entries { leaf: entries.iter(), above: Vec::new() },
            Node::Branch(children) => Entries { leaf: [].iter(), above: vec![children.iter()] },
        }
    }
}

impl Node {
    fn branch(mut children: Vec<Child>) -> Node {
        recount(&mut children, 0);
        Node::Branch(children)
    }
}

impl From<Node> for Child {
    fn from(node: Node) -> Child {
        let floor = match &node {
            Node::Leaf(entries) => entries[0].0.clone(),
            Node::Branch(children) => children[0].floor.clone(),
        };
        Child { floor, end: 0, table: Table(Arc::new(node)) }
    }
}

fn group<T>(items: Vec<T>, node: fn(Vec<T>) -> Node) -> Vec<Child> {
    let count = items.len().div_ceil(WIDTH);
    let mut items = items.into_iter();
    (0..count).map(|_| node(items.by_ref().take(WIDTH).collect()).into()).collect()
}

fn recount(children: &mut [Child], from: usize) {
    let mut end = from.checked_sub(1).map_or(0, |before| children[before].end);
    for child in &mut children[from..] {
        end += child.table.len();
        child.end = end;
    }
}

#[inline]
fn search(entries: &[Entry], key: &Value) -> Result<usize, usize> {
    entries.binary_search_by(|(other, _)| other.compare(key))
}

fn child_for(children: &[Child], key: &Value) -> usize {
    children[1..].partition_point(|child| child.floor <= *key)
}

/// A table's entries in key order.
pub(crate) struct Entries<'t> {
    leaf: slice::Iter<'t, Entry>,
    above: Vec<slice::Iter<'t, Child>>,
}

impl<'t> Iterator for Entries<'t> {
    type Item = &'t Entry;

    #[inline]
    fn next(&mut self) -> Option<&'t Entry> {
        loop {
            if let Some(entry) = self.leaf.next() {
                return Some(entry);
            }
            match self.above.last_mut()?.next().map(|child| &*child.table.0) {
                Some(Node::Leaf(entries)) => self.leaf = entries.iter(),
                Some(Node::Branch(children)) => self.above.push(children.iter()),
                None => drop(self.above.pop()),
            }
        }
    }
}

impl<'t> IntoIterator for &'t Table {
    type Item = &'t Entry;
    type IntoIter = Entries<'t>;

    fn into_iter(self) -> Entries<'t> {
        self.iter()
    }
}

/// Of two entries with one key, the last wins.
impl FromIterator<Entry> for Table {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Table {
        let mut entries: Vec<Entry> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Table::from_sorted(entries)
    }
}

impl Default for Table {
    fn default() -> Table {
        Table::from_sorted(Vec::new())
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.len() == other.len() && self.iter().eq(other))
    }
}

impl Eq for Table {}

impl Ord for Table {
    fn cmp(&self, other: &Table) -> Ordering {
        self.iter().cmp(other)
    }
}

impl PartialOrd for Table {
    fn partial_cmp(&self, other: &Table) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Table {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.len());
        self.iter().for_each(|entry| entry.hash(hasher));
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, value)| (key, value))).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_btree_map_and_leaves_its_copies_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut plain) = (Table::default(), BTreeMap::new());
        for share_of_inserts in [90, 50, 0, 0, 0, 0, 0, 0, 100, 50] {
            let (copy, plain_copy) = (table.clone(), plain.clone());
            for step in 0..5000 {
                let key = Value::Int(random.i64(0..3000));
                assert_eq!(table.get(&key), plain.get(&key));
                if random.u8(0..100) < share_of_inserts {
                    table.insert(key.clone(), Value::Int(step));
                    plain.insert(key, Value::Int(step));
                } else {
                    table.remove(&key);
                    plain.remove(&key);
                }
            }
            let keys = plain.keys().chain(plain_copy.keys());
            let changed = keys.filter(|key| plain.get(key) != plain_copy.get(key));
            assert_eq!(copy.changes(&table), changed.map(|key| (key, plain.get(key))).collect());
            assert_eq!(copy, plain_copy.into_iter().collect());
            let entries: Vec<Entry> = plain.clone().into_iter().collect();
            assert!((0..table.len()).map(|index| table.nth(index)).eq(&entries));
            if random.bool() {
                table = Table::from_sorted(entries);
            }
        }
    }
}
