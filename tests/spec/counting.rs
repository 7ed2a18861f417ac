//! States are counted by `Eq`, whatever their `Hash` and their serde form say.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use statewalk::fixture::{Fixture, Refusal};
use statewalk::graph::StateGraph;
use statewalk::prelude::*;
use statewalk::spec::Data;

use crate::checked;

/// Holds the search equal to a plain queue over the same moves, and gives the number of states.
fn count<S: Data>(start: S, moves: u8, change: fn(&mut S, u8)) -> u64 {
    let (mut seen, mut queue) = (HashSet::from([start.clone()]), VecDeque::from([start.clone()]));
    while let Some(state) = queue.pop_front() {
        for choice in 0..moves {
            let mut next = state.clone();
            change(&mut next, choice);
            queue.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    let mut spec = Spec::new("Test", start);
    spec.operation("Move", move |&choice, state| update(state, |it| change(it, choice)))
        .over(0..moves);
    let (report, graph) = (checked(&spec), StateGraph::build(&spec, &Default::default()));
    let states = seen.len() as u64;
    assert_eq!((report.states, report.transitions), (states, states * u64::from(moves)));
    assert_eq!(graph.state_count() as u64, states);
    assert!(seen.iter().all(|state| graph.find(state).is_some_and(|id| graph.state(id) == *state)));
    states
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Skipping {
    shown: u8,
    #[serde(skip)]
    hidden: u8,
}

#[test]
fn a_field_that_serde_skips_counts_but_cannot_be_saved() {
    let change = |it: &mut Skipping, choice| match choice {
        0 => it.shown = (it.shown + 1) % 3,
        _ => it.hidden = (it.hidden + 1) % 5,
    };
    assert_eq!(count(Skipping::default(), 2, change), 15);
    let spec = Spec::new("Test", Skipping::default());
    assert_eq!(Fixture::capture(&spec, &Skipping { shown: 0, hidden: 1 }), Err(Refusal::Lossy));
}

#[test]
fn a_field_that_both_serde_and_hash_skip_counts_however_late_it_changes() {
    #[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
    struct Unhashed(Skipping);
    impl Hash for Unhashed {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            self.0.shown.hash(hasher);
        }
    }
    let change = |Unhashed(it): &mut Unhashed, _| match it.shown {
        200 => it.hidden = 1,
        _ => it.shown += 1,
    };
    assert_eq!(count(Unhashed::default(), 1, change), 202);
}

#[test]
fn hash_tables_behind_a_weak_hash_count_once_each() {
    #[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
    struct Tables(HashMap<String, u8>, HashSet<u8>);
    impl Hash for Tables {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            (self.0.len(), self.1.len()).hash(hasher);
        }
    }
    let change = |it: &mut Tables, choice| match choice {
        0..4 => drop(it.0.insert(choice.to_string(), choice)),
        _ => drop(it.1.insert(choice)),
    };
    assert_eq!(count(Tables::default(), 8, change), 256);
    let full = Tables(HashMap::new(), (0..20).collect());
    let json = Spec::new("Test", Tables::default()).state_to_json(&full);
    assert_eq!(json, json!({ "state": [{}, (0..20).collect::<Vec<_>>()] }));
}

#[test]
fn what_eq_ignores_does_not_count() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Caseless(String);
    impl PartialEq for Caseless {
        fn eq(&self, other: &Self) -> bool {
            self.0.eq_ignore_ascii_case(&other.0)
        }
    }
    impl Eq for Caseless {}
    impl Hash for Caseless {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            self.0.to_ascii_lowercase().hash(hasher);
        }
    }
    let change =
        |it: &mut Caseless, choice| it.0 = ["a", "A", "b", "B"][usize::from(choice)].into();
    assert_eq!(count(Caseless(String::new()), 4, change), 3);
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Shape {
    Dot,
    Line(i16),
    Pair(char, bool),
    Nest { inner: Box<Shape> },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Code {
    #[default]
    Low = 1,
    High = 0,
    Odd = 7,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Everything {
    bytes: Vec<u8>,
    array: [i32; 2],
    wide: (i128, Vec<u128>, u64),
    names: BTreeMap<String, Option<String>>,
    shapes: BTreeSet<Shape>,
    queue: VecDeque<u16>,
    code: Code,
}

#[test]
fn every_kind_of_data_is_packed_and_unpacked() {
    let change = |it: &mut Everything, choice| match choice {
        0 => it.bytes = vec![b'a', 255],
        1 => it.array = [-1, i32::MAX],
        2 => it.wide = (i128::MIN, vec![u128::MAX], u64::MAX),
        3 => drop(it.names.insert(String::new(), Some("日本".into()))),
        4 => drop(it.names.insert("ab".into(), None)),
        5 => it.shapes.extend([Shape::Dot, Shape::Line(-3), Shape::Pair('é', true)]),
        6 => drop(it.shapes.insert(Shape::Nest { inner: Box::new(Shape::Dot) })),
        7 => it.queue = [255, 256].into(),
        8 => it.code = Code::High,
        _ => it.code = Code::Odd,
    };
    assert_eq!(count(Everything::default(), 10, change), 768);
}

#[test]
fn states_may_outgrow_any_row() {
    let grow = |it: &mut Vec<usize>, _| it.extend((it.len() < 1100).then_some(it.len()));
    assert_eq!(count(Vec::new(), 1, grow), 1101);
    let next = |it: &mut String, _| *it = ((it.parse::<u32>().unwrap() + 1) % 600).to_string();
    assert_eq!(count("0".to_owned(), 1, next), 600);
    assert_eq!(count(Vec::new(), 1, |it, _| it.extend((it.len() < 1100).then_some(()))), 1101);
    assert_eq!(count((), 1, |(), _| {}), 1);
}

/// These are packed without a check that they read back, so their oddest values are tried here.
#[test]
fn standard_types_count_at_their_extremes() {
    fn grow<T>(items: &mut Vec<T>, item: T) {
        if items.len() == 2 { items.clear() } else { items.push(item) }
    }
    type Slices = (Vec<u16>, String, Vec<i32>, Vec<i128>, Vec<usize>);
    let slices = |it: &mut Slices, choice| match choice {
        0 => grow(&mut it.0, 0xffff),
        1 => it.1 = ["", "ab", "\u{ff}\0"][[1, 0, 2, 0][it.1.len()]].into(),
        2 => grow(&mut it.2, i32::MIN),
        3 => grow(&mut it.3, -1),
        _ => grow(&mut it.4, 255),
    };
    assert_eq!(count(Slices::default(), 5, slices), 3 * 3 * 3 * 3 * 3);

    type Nested = (Option<Option<()>>, Vec<Vec<i16>>, BTreeMap<String, char>, VecDeque<bool>, i64);
    let nested = |it: &mut Nested, choice| match choice {
        0 => it.0 = it.0.map_or(Some(None), |inner| inner.is_none().then_some(Some(()))),
        1 => grow(&mut it.1, Vec::new()),
        2 => grow(&mut it.1, vec![-1, 255]),
        3 => _ = it.2.remove("").or_else(|| it.2.insert(String::new(), '\u{ff}')),
        4 => _ = it.3.pop_back().ok_or_else(|| it.3.push_front(true)),
        _ => it.4 = !it.4 ^ i64::MAX,
    };
    assert_eq!(count(Nested::default(), 6, nested), 3 * 7 * 2 * 2 * 2);
}

#[test]
fn strings_and_bytes_that_differ_in_one_place_are_told_apart() {
    /// Zeros of each length up to 19, and those with a one in each place.
    fn vary(bytes: &mut Vec<u8>, choice: u8) {
        let (len, at) = (bytes.len(), usize::from(choice));
        *bytes = vec![0; if at == 19 { (len + 1) % 20 } else { len }];
        bytes.get_mut(at).into_iter().for_each(|byte| *byte = 1);
    }
    let text = |it: &mut String, choice| {
        let mut bytes = it.clone().into_bytes();
        vary(&mut bytes, choice);
        *it = String::from_utf8(bytes).unwrap();
    };
    assert_eq!((count(String::new(), 20, text), count(Vec::new(), 20, vary)), (210, 210));
}

#[test]
fn a_column_gives_up_its_spare_room_and_keeps_its_values() {
    let change = |it: &mut (u64, u64, u64), choice| match choice {
        0 => it.0 = (it.0 * 2 + 1) % (1 << 12),
        1 => it.1 = if it.0 > 2000 { u64::MAX >> 20 } else { it.1 },
        _ => it.2 = if it.1 > 0 { u64::MAX } else { it.2 },
    };
    assert_eq!(count((0, 0, 0), 3, change), 13 + 2 * 2);
}

/// Such a struct is not read back while its `Hash` and its `Serialize` agree.
#[test]
fn a_plain_struct_counts_when_either_hash_or_serde_loses_something_late() {
    #[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
    struct WeakHash(Vec<u64>);
    impl Hash for WeakHash {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            capped(&self.0).hash(hasher);
        }
    }
    #[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct WeakSerde(#[serde(serialize_with = "write_capped")] Vec<u64>);
    fn capped(numbers: &[u64]) -> Vec<u64> {
        numbers.iter().map(|&number| number.min(200)).collect()
    }
    fn write_capped<S: serde::Serializer>(numbers: &[u64], to: S) -> Result<S::Ok, S::Error> {
        capped(numbers).serialize(to)
    }
    fn next(numbers: &mut Vec<u64>) {
        *numbers = vec![numbers.first().map_or(0, |number| (number + 1) % 300)];
    }
    assert_eq!(count(WeakHash::default(), 1, |it, _| next(&mut it.0)), 301);
    assert_eq!(count(WeakSerde::default(), 1, |it, _| next(&mut it.0)), 301);

    #[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Plain {
        bytes: (Vec<u8>, u8),
        names: BTreeMap<String, Option<i32>>,
    }
    let change = |it: &mut Plain, choice| match choice {
        0 => it.bytes.0 = b"a".to_vec(),
        1 => it.bytes.1 = 255,
        2 => drop(it.names.insert("a".into(), Some(-1))),
        _ => drop(it.names.insert(String::new(), None)),
    };
    assert_eq!(count(Plain::default(), 4, change), 16);
}
