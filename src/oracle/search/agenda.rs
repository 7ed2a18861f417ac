//! The order in which a search takes up its nodes. It changes how soon an explanation is found,
//! and never whether there is one.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use foldhash::HashMap;
use smallvec::SmallVec;

/// How many nodes a run of unseen steps may reach before all other work gets a turn. Actions can
/// go on for ever, and the way forward may lie behind an earlier choice.
const PATIENCE: usize = 4096;

/// How many calls' worth of progress a node loses for straying from the next read: enough for its
/// siblings to go first. Each doubling of the strays with its set of calls costs the second figure.
const STRAY_COST: i64 = 2;
const CROWD_COST: i64 = 32;

/// What a frame loses for turning to unseen steps, and again as their run doubles. Where calls
/// overlap, another order of the last few is the likelier way forward.
const IDLE_COST: i64 = 6;

/// A node, and those that unseen steps lead to from it with no more calls placed.
pub(super) struct Frame {
    pub nodes: SmallVec<u32, 2>,
    /// How many of them have had every open call tried, and how many moves the next has had.
    pub called: u32,
    pub moves_tried: u32,
    /// How many of them have had every unseen step tried.
    pub idled: u32,
    /// How often its run of unseen steps has outgrown the patience for it, which then doubles.
    lapses: u32,
    promise: i64,
    /// What it has lost of that by its unseen steps.
    idle_cost: i64,
    serial: u32,
}

/// The frames with work left. The one that has got furthest comes first, and of those the newest.
#[derive(Default)]
pub(super) struct Agenda {
    frames: BinaryHeap<Frame>,
    /// New frames, in the order in which to try them.
    fresh: Vec<Frame>,
    serial: u32,
    /// How many strays have placed each set of calls, by the set's hash.
    crowds: HashMap<u64, u32>,
}

impl Agenda {
    pub fn add(&mut self, node: u32, progress: u32) {
        self.add_with(node, progress.into());
    }

    /// Adds a node whose state is not on the way to what the next read saw. It may yet be
    /// overwritten; but then the order of its calls hardly matters, so one order of each set of
    /// calls is tried before many orders of one.
    pub fn add_stray(&mut self, node: u32, progress: u32, calls: u64) {
        let crowd = self.crowds.entry(calls).or_default();
        let cost = STRAY_COST + CROWD_COST * i64::from(crowd.bit_width());
        *crowd += 1;
        self.add_with(node, i64::from(progress) - cost);
    }

    fn add_with(&mut self, node: u32, promise: i64) {
        let nodes = SmallVec::from([node]);
        let (called, moves_tried, idled, lapses, idle_cost, serial) = Default::default();
        self.fresh.push(Frame {
            nodes,
            called,
            moves_tried,
            idled,
            lapses,
            promise,
            idle_cost,
            serial,
        });
    }

    /// Whether a frame has been added since the last was taken.
    pub fn has_news(&self) -> bool {
        !self.fresh.is_empty()
    }

    pub fn take(&mut self) -> Option<Frame> {
        for frame in self.fresh.drain(..).rev() {
            self.serial += 1;
            self.frames.push(Frame { serial: self.serial, ..frame });
        }
        self.frames.pop()
    }

    /// Takes back a frame that has work left.
    pub fn put_back(&mut self, mut frame: Frame, calls_overlap: bool) {
        let size = frame.nodes.len();
        if frame.called as usize == size {
            frame.lapses += u32::from(size > PATIENCE << frame.lapses);
            if calls_overlap {
                frame.idle_cost = IDLE_COST * i64::from(size.ilog2() + 1);
            }
        }
        self.frames.push(frame);
    }

    /// The bytes that the tables which are nearly full will take when they grow.
    pub fn next_growth(&self) -> usize {
        super::growth(self.frames.len(), self.frames.capacity(), size_of::<Frame>() / 2)
            + super::growth(self.crowds.len(), self.crowds.capacity(), 20)
    }
}

impl Ord for Frame {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |it: &Frame| (Reverse(it.lapses), it.promise - it.idle_cost, it.serial);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Frame {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.serial == other.serial
    }
}

impl Eq for Frame {}
