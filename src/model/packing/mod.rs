//! A model as the explorer sees it: each state a short row of words.
//!
//! Only a model that wants to explore faster than the default needs these.

mod plain;
mod successors;

use std::hash::Hash;

pub(super) use plain::PlainPacking;
pub use successors::Successors;
pub(crate) use successors::{Origin, Standing};

use super::{Branch, Call, Fault, Interner, Predicate, Renaming};
use crate::pattern::Pattern;
use crate::value::Text;

/// A one-to-one encoding of states as rows, which may widen as new values appear.
pub trait Packing<S>: Send + Sync {
    /// How many bits a row has now. It takes [`words_for`] that many words, whose other bits are 0.
    fn bits(&self) -> usize;

    /// Writes `state` into a zeroed row. If it does not fit, this returns false, and remembers
    /// what the next [`widen`](Self::widen) must make room for.
    fn pack(&self, state: &S, row: &mut [u64]) -> bool;

    /// The state in a row.
    fn unpack(&self, row: &[u64]) -> S;

    /// Makes room for what did not fit, and returns how to rewrite the rows made so far.
    fn widen(&mut self) -> Repack;

    /// Tends the caches that workers share, when one has asked. No expander exists meanwhile.
    /// They may grow to `spare_bytes`.
    fn tidy(&mut self, _spare_bytes: usize) {}

    /// False if the model has no bound, which spares a test of every successor.
    fn has_bound(&self) -> bool {
        true
    }

    /// One worker's view. Given `labels`, which is always the same table, it labels each transition.
    fn expander<'a>(&'a self, labels: Option<&'a LabelTable>) -> Box<dyn Expander + 'a>;

    /// One worker's way to test many rows once a search is over.
    fn tester(&self) -> Tester<'_> {
        let mut expander = self.expander(None);
        Box::new(move |row, predicates, answers| {
            for (&predicate, answer) in predicates.iter().zip(answers) {
                *answer = expander.test(row, predicate).ok();
            }
        })
    }
}

/// Answers each of some predicates on a row; `None` stands for a fault.
pub type Tester<'a> = Box<dyn FnMut(&[u64], &[Predicate], &mut [Option<bool>]) + 'a>;

/// Rewrites a row from before a widening into a zeroed row of the new width.
pub type Repack = Box<dyn Fn(&[u64], &mut [u64]) + Sync>;

/// How many words a row of `bits` bits takes.
pub fn words_for(bits: usize) -> usize {
    bits.div_ceil(64).max(1)
}

/// `WORDS`, or `words` if that is 0. Hot loops are compiled apart for the commonest widths of row.
#[inline(always)]
pub(crate) fn width<const WORDS: usize>(words: usize) -> usize {
    if WORDS == 0 { words } else { WORDS }
}

/// One of many rows that lie one after another.
#[inline(always)]
pub(crate) fn row_at(rows: &[u64], index: usize, words: usize) -> &[u64] {
    &rows[index * words..index * words + words]
}

/// Whether two rows are equal. `==` would call `memcmp`, which costs more than a short row does.
#[inline(always)]
pub(crate) fn same(a: &[u64], b: &[u64]) -> bool {
    a.iter().zip(b).fold(0, |differences, (a, b)| differences | a ^ b) == 0
}

/// One worker's access to a model, with whatever it caches.
pub trait Expander: Send {
    /// Adds each distinct transition out of the rows of `sources` to `out`, in the model's order,
    /// through [`Successors::each_source`]. Rows come many at a time, so that waits can overlap.
    fn expand(&mut self, sources: &[u64], out: &mut Successors);

    /// As [`Model::test`](super::Model::test).
    fn test(&mut self, row: &[u64], predicate: Predicate) -> Result<bool, Box<Fault>>;

    /// Whether [`Packing::tidy`] should be called before long.
    fn needs_tidying(&self) -> bool {
        false
    }
}

/// What a transition is, apart from its two ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The operation or action, with its arguments.
    pub call: Call,
    /// The outcome's name.
    pub outcome: Text,
    /// The responses that fit.
    pub response: Pattern,
    /// What became of the tokens.
    pub renaming: Renaming,
}

/// The labels of one search, shared by its workers.
#[derive(Default)]
pub struct LabelTable(pub(crate) Interner<Label>);

impl LabelTable {
    /// The code for `label`, to put in [`Successors::labels`].
    pub fn intern(&self, label: &Label) -> u32 {
        self.0.intern(label)
    }
}

/// Makes one call's branches into distinct transitions: those with the same outcome and the same
/// `next` become one, which allows the responses of all.
pub fn merge_branches<S: Clone + Eq + Hash>(branches: &mut Vec<Branch<S>>) {
    if branches.len() < 2 {
        return;
    }
    let mut places = foldhash::HashMap::default();
    for branch in std::mem::take(branches) {
        let key = (branch.outcome.clone(), branch.next.clone());
        let place = *places.entry(key).or_insert(branches.len());
        match branches.get_mut(place).map(|first| &mut first.response) {
            None => branches.push(branch),
            Some(response) if *response == branch.response => {}
            Some(Pattern::OneOf(responses)) => responses.push(branch.response),
            Some(response) => *response = Pattern::OneOf(vec![response.clone(), branch.response]),
        }
    }
}
