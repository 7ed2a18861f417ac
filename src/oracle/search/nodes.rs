//! The partial explanations that a search has reached, with those that others outdo left out.

use std::hash::BuildHasher;

use foldhash::HashMap;

/// The index of no node.
pub(super) const NONE: u32 = u32::MAX;

/// How a node follows from its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::oracle) enum Via {
    /// It has no parent, and is this start of the search.
    Start(u32),
    /// The call with this index in the schedule takes effect.
    Call(u32),
    /// An action does.
    Action,
    /// The next call to end is left where it was, as one that changed nothing.
    Retire,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::oracle) struct Node {
    pub position: u32,
    pub world: u32,
    pub parent: u32,
    pub via: Via,
    /// Another node can do all that this one can.
    pub is_outdone: bool,
    /// The next node with the same hash.
    next: u32,
}

/// Each node has a row of three bit sets: the open calls that are *done*, as they have a place;
/// the open calls that are *spent*, as they changed something there; and the lost calls spent.
pub(in crate::oracle) struct Nodes {
    pub all: Vec<Node>,
    rows: Vec<u64>,
    /// The words in each of the first two sets, and in a whole row.
    open_words: usize,
    row_words: usize,
    heads: HashMap<u64, u32>,
    /// Whether a node that has spent less outdoes another, or only an equal one does.
    prunes: bool,
}

/// One bit of a row.
#[derive(Clone, Copy)]
pub(super) struct Bit(usize);

impl Bit {
    pub fn get(self, row: &[u64]) -> bool {
        row[self.0 / 64] >> (self.0 % 64) & 1 == 1
    }

    pub fn set(self, row: &mut [u64]) {
        row[self.0 / 64] |= 1 << (self.0 % 64);
    }

    pub fn clear(self, row: &mut [u64]) {
        row[self.0 / 64] &= !(1 << (self.0 % 64));
    }
}

impl Nodes {
    pub fn new(open: usize, lost: usize, prunes: bool) -> Nodes {
        let open_words = open.div_ceil(64);
        let row_words = 2 * open_words + lost.div_ceil(64);
        Nodes {
            all: Vec::new(),
            rows: Vec::new(),
            open_words,
            row_words,
            heads: HashMap::default(),
            prunes,
        }
    }

    pub(super) fn done(&self, bit: usize) -> Bit {
        Bit(bit)
    }

    pub(super) fn spent(&self, bit: usize) -> Bit {
        Bit(self.open_words * 64 + bit)
    }

    pub(super) fn lost(&self, bit: usize) -> Bit {
        Bit(self.open_words * 128 + bit)
    }

    pub fn empty_row(&self) -> Vec<u64> {
        vec![0; self.row_words]
    }

    pub fn row(&self, node: u32) -> &[u64] {
        &self.rows[node as usize * self.row_words..][..self.row_words]
    }

    /// How many answered calls have a place.
    pub fn progress(&self, node: u32) -> u32 {
        let done = self.row(node)[..self.open_words].iter().map(|word| word.count_ones());
        self.all[node as usize].position + done.sum::<u32>()
    }

    /// A hash of the set of answered calls that have a place.
    pub fn hash_of_done(&self, node: u32) -> u64 {
        // A fixed seed, so that even a collision orders the search alike in every run.
        let done = &self.row(node)[..self.open_words];
        foldhash::quality::FixedState::default().hash_one((self.all[node as usize].position, done))
    }

    /// Adds a node. The error is a node that is already there, and equal to it or better.
    pub fn add(
        &mut self,
        position: u32,
        world: u32,
        row: &[u64],
        parent: u32,
        via: Via,
    ) -> Result<u32, u32> {
        let compared = if self.prunes { self.open_words } else { self.row_words };
        let (same, spent) = row.split_at(compared);
        let hash = self.heads.hasher().hash_one((position, world, same));
        let head = self.heads.entry(hash).or_insert(NONE);
        let (mut previous, mut at) = (NONE, *head);
        while at != NONE {
            let other = self.all[at as usize];
            let theirs = &self.rows[at as usize * self.row_words..][..self.row_words];
            let (their_same, their_spent) = theirs.split_at(compared);
            let within = |a: &[u64], b: &[u64]| a.iter().zip(b).all(|(a, b)| a & !b == 0);
            let is_rival =
                (other.position, other.world) == (position, world) && their_same.iter().eq(same);
            if is_rival && within(their_spent, spent) {
                return Err(at);
            }
            if is_rival && within(spent, their_spent) {
                self.all[at as usize].is_outdone = true;
                match previous {
                    NONE => *head = other.next,
                    _ => self.all[previous as usize].next = other.next,
                }
            } else {
                previous = at;
            }
            at = other.next;
        }
        let id = self.all.len() as u32;
        let next = std::mem::replace(head, id);
        self.all.push(Node { position, world, parent, via, is_outdone: false, next });
        self.rows.extend_from_slice(row);
        Ok(id)
    }

    /// The bytes that the tables which are nearly full will take when they grow.
    pub fn next_growth(&self) -> usize {
        super::growth(self.heads.len(), self.heads.capacity(), 20)
            + super::growth(self.all.len(), self.all.capacity(), size_of::<Node>() / 2)
            + super::growth(self.rows.len(), self.rows.capacity(), 4)
    }
}
