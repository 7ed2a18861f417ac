//! For each conjunct, the bits that last made it true.
//!
//! Rows that are tested in turn differ in a field or two, so most conjuncts need no lookup at all.

use std::ops::Range;

use super::memo::Trees;

/// For each conjunct and each word of a row: the bits that were read, and what they held.
pub struct Precedents(Vec<(u64, u64)>);

/// No row agrees with this.
const NONE: (u64, u64) = (0, 1);

impl Precedents {
    pub fn new(conjuncts: usize, words: usize) -> Precedents {
        Precedents(vec![NONE; conjuncts * words])
    }

    /// A bit for each of up to 64 conjuncts, set unless its precedent shows that it holds in `row`.
    #[inline(always)]
    pub fn doubted(&self, conjuncts: Range<usize>, row: &[u64]) -> u64 {
        let precedents = &self.0[conjuncts.start * row.len()..conjuncts.end * row.len()];
        precedents.chunks_exact(row.len()).rev().fold(0, |doubted, precedent| {
            let words = precedent.iter().zip(row);
            let differences = words.fold(0, |all, ((read, held), word)| all | (word & read) ^ held);
            doubted << 1 | u64::from(differences != 0)
        })
    }

    /// The answer in the conjunct's `tree`. If that is `truth`, it becomes the precedent.
    #[inline(always)]
    pub fn renew(
        &mut self,
        conjunct: usize,
        memo: Trees,
        tree: usize,
        row: &[u64],
        truth: u32,
    ) -> u32 {
        let precedent = &mut self.0[conjunct * row.len()..][..row.len()];
        precedent.fill((0, 0));
        let last = row.len() - 1;
        let answer = memo.find_noting(tree, row, |at, bits| precedent[at.min(last)].0 |= bits);
        precedent.iter_mut().zip(row).for_each(|((read, held), word)| *held = word & *read);
        if answer != truth {
            precedent[0] = NONE;
        }
        answer
    }
}
