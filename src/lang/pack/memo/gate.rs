//! The first tests of up to 64 trees, made together.
//!
//! Most calls are refused by the first thing that they read, and many read the same thing first.

use std::collections::BTreeMap;

use super::{MASK, MASK_SHIFT, Trees, child};

/// Knows what the memo did when it was made, which stays true.
#[derive(Default)]
pub struct Gate {
    /// Each is a node, whose children are in `verdicts`.
    tests: Vec<u64>,
    /// For each of two answers, a bit for each tree that gives it.
    verdicts: Vec<[u64; 2]>,
}

impl Gate {
    /// A gate for the trees at `roots`, which looks out for `answers`.
    pub fn new(trees: Trees, roots: impl Iterator<Item = usize>, answers: [u32; 2]) -> Gate {
        let mut tests = BTreeMap::<u64, Vec<[u64; 2]>>::new();
        for (bit, root) in roots.map(|tree| trees.root(tree)).enumerate() {
            // A root that is a leaf is a test of no bits.
            let test = if root & MASK == 0 { 0 } else { root >> MASK_SHIFT << MASK_SHIFT };
            let values = ((test & MASK) >> MASK_SHIFT) as usize + 1;
            for value in 0..values {
                let node = if test == 0 { root } else { trees.word(root as u32 as usize + value) };
                if let Some(which) = answers.iter().position(|&answer| node == u64::from(answer)) {
                    let verdicts = tests.entry(test).or_insert_with(|| vec![[0; 2]; values]);
                    verdicts[value][which] |= 1 << bit;
                }
            }
        }
        let mut gate = Gate::default();
        for (test, verdicts) in tests {
            gate.tests.push(test | gate.verdicts.len() as u64);
            gate.verdicts.extend(verdicts);
        }
        gate
    }

    /// For each of the two answers, a bit for each tree that is known to give it for `row`.
    #[inline(always)]
    pub fn ask(&self, row: &[u64]) -> [u64; 2] {
        let verdicts = self.tests.iter().map(|&test| self.verdicts[child(test, row)]);
        verdicts.fold([0; 2], |all, one| [all[0] | one[0], all[1] | one[1]])
    }
}
