//! Which bits of a row an evaluation read and wrote.

use std::ops::Range;

use super::bits;
use super::layout::{Form, Layout};
use crate::lang::eval::Watch;
use crate::lang::value::Value;

/// So few that reading them all costs the memo little.
const FEW_KEYS: usize = 6;

pub struct Footprint<'a> {
    state: &'a Layout,
    pub read: Vec<u64>,
    /// The same bits as runs, in the order first read.
    pub runs: Vec<Range<usize>>,
    /// Runs of which only the number of ones was read.
    pub counts: Vec<Range<usize>>,
    /// What any branch wrote, even one that came to nothing.
    pub written: Vec<u64>,
    /// The written bits that are only copies of those [`distance`](Self::distance) places higher.
    /// So taking the head of a queue does not depend on what else is in it.
    pub copied: Vec<u64>,
    /// The run into which a list's elements moved, and by how many bits. A step has one at most.
    shift: Option<(Range<usize>, usize)>,
    branches: usize,
    is_selective: bool,
}

/// A layout, and the bit at which it starts.
pub type Place<'a> = Option<(&'a Layout, usize)>;

impl<'a> Footprint<'a> {
    pub fn new(state: &'a Layout, words: usize) -> Self {
        let [read, written, copied] = std::array::repeat(vec![0; words]);
        let (runs, counts, shift, branches, is_selective) = Default::default();
        Footprint { state, read, runs, counts, written, copied, shift, branches, is_selective }
    }

    pub fn reset(&mut self, is_selective: bool) {
        self.is_selective = is_selective;
        self.read.fill(0);
        self.written.fill(0);
        self.forget_shift();
        self.runs.clear();
        self.counts.clear();
        self.branches = 0;
    }

    /// How far the copied bits moved: under 64, and 0 if none did.
    pub fn distance(&self) -> usize {
        self.shift.as_ref().map_or(0, |(_, distance)| *distance)
    }

    fn forget_shift(&mut self) {
        if self.shift.take().is_some() {
            self.copied.fill(0);
        }
    }

    /// Ends a step. If it branched, what it wrote counts as read: one branch may keep what another
    /// overwrites, and whether the two then differ depends on what was there.
    pub fn finish_step(&mut self) {
        if self.branches > 1 {
            self.forget_shift();
            let written = std::mem::take(&mut self.written);
            for (word, bits) in written.iter().enumerate() {
                let unread = bits & !self.read[word];
                bits::ones(0..64, |_| unread)
                    .for_each(|at| self.read_run(word * 64 + at..word * 64 + at + 1));
            }
            self.written = written;
        }
    }

    /// After a shift, a place may mean the bits that were there, or those that have moved there.
    #[inline]
    fn read_run(&mut self, run: Range<usize>) {
        self.read_original(run.clone());
        if let Some((shifted, distance)) = &self.shift {
            let (start, end) = (run.start.max(shifted.start), run.end.min(shifted.end));
            self.read_original(start + distance..end + distance);
        }
    }

    #[inline]
    fn read_original(&mut self, run: Range<usize>) {
        let mut is_new = false;
        let mut mark = |(word, mask): (usize, u64)| {
            is_new |= mask & !self.read[word] != 0;
            self.read[word] |= mask;
        };
        match (run.start % 64, run.len()) {
            (_, 0) => return,
            (shift, width) if shift + width < 64 => {
                mark((run.start / 64, ((1 << width) - 1) << shift))
            }
            _ => bits::masks(run.clone()).for_each(mark),
        }
        match self.runs.last_mut() {
            _ if !is_new => {}
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.runs.push(run),
        }
    }

    #[inline]
    fn write_run(&mut self, run: Range<usize>) {
        for (word, mask) in bits::masks(run) {
            self.written[word] |= mask;
            self.copied[word] &= !mask;
        }
    }

    /// A part of what is not taken apart stands for all of it, and changing it depends on the rest.
    fn inside_whole(&mut self, place: Place<'a>) -> Place<'a> {
        self.read(place);
        place
    }
}

impl<'a> Watch for Footprint<'a> {
    type Place = Place<'a>;
    const NOWHERE: Place<'a> = None;

    fn start_branch(&mut self) {
        self.branches += 1;
    }

    #[inline]
    fn variable(&mut self, index: usize) -> Place<'a> {
        self.field(Some((self.state, 0)), index)
    }

    #[inline]
    fn field(&mut self, of: Place<'a>, index: usize) -> Place<'a> {
        let (layout, at) = of?;
        let Form::Record(fields) = &layout.form else { return self.inside_whole(of) };
        let (offset, field) = &fields[index];
        Some((field, at + offset))
    }

    #[inline]
    fn entry(&mut self, of: Place<'a>, key: &Value) -> Place<'a> {
        let (layout, at) = of?;
        let Form::Table(table) = &layout.form else { return self.inside_whole(of) };
        let index = table.position(key)?;
        self.read_run(at + index..at + index + table.presence.min(1));
        Some((&table.entry, table.entry_at(at, index)))
    }

    #[inline]
    fn element(&mut self, of: Place<'a>, index: usize) -> Place<'a> {
        let (layout, at) = of?;
        let Form::List(list) = &layout.form else { return self.inside_whole(of) };
        (index < list.capacity).then(|| (&*list.element, list.element_at(at, index)))
    }

    #[inline]
    fn read_shape(&mut self, place: Place<'a>) {
        let Some((layout, at)) = place else { return };
        let width = match &layout.form {
            Form::List(list) => list.length.width,
            Form::Table(table) => table.presence,
            _ => layout.bits,
        };
        self.read_run(at..at + width);
    }

    fn read_len(&mut self, place: Place<'a>) {
        let Some((Layout { form: Form::Table(table), .. }, at)) = place else {
            return self.read_shape(place);
        };
        let keys = at..at + table.presence;
        // After a write, the length also depends on which keys were there before it.
        if keys.len() <= 8 || bits::count(keys.clone(), &self.written) > 0 {
            self.read_run(keys);
        } else if !self.counts.contains(&keys) {
            self.counts.push(keys);
        }
    }

    #[inline]
    fn read(&mut self, place: Place<'a>) {
        if let Some((layout, at)) = place {
            self.read_run(at..at + layout.bits);
        }
    }

    fn write(&mut self, place: Place<'a>) {
        if let Some((layout, at)) = place {
            self.write_run(at..at + layout.bits);
        }
    }

    fn write_entry(&mut self, of: Place<'a>, key: &Value) {
        let Some((Layout { form: Form::Table(table), .. }, at)) = of else {
            self.read(of);
            return self.write(of);
        };
        if let Some(index) = table.position(key) {
            self.write_run(at + index..at + index + table.presence.min(1));
            self.write(Some((&table.entry, table.entry_at(at, index))));
        }
    }

    fn is_selective(&self) -> bool {
        self.is_selective
    }

    fn possible_keys<'k>(&self, place: Place<'a>) -> Option<&'k [Value]>
    where
        Self: 'k,
    {
        let Form::Table(table) = &place?.0.form else { return None };
        (table.presence > FEW_KEYS).then_some(&table.keys)
    }

    fn remove_element(&mut self, place: Place<'a>, index: usize) {
        if let Some((layout @ Layout { form: Form::List(list), .. }, at)) = place
            && self.shift.is_none()
            && index < list.capacity
            && (1..64).contains(&list.element.bits)
            && bits::count(at..at + layout.bits, &self.written) == 0
        {
            let (start, end) = (list.element_at(at, index), at + layout.bits);
            self.read_shape(place);
            self.write_run(at..at + list.length.width);
            self.write_run(start..end);
            let shifted = start..end - list.element.bits;
            bits::masks(shifted.clone()).for_each(|(word, mask)| self.copied[word] |= mask);
            self.shift = Some((shifted, list.element.bits));
        } else {
            self.read(place);
            self.write(place);
        }
    }

    fn push(&mut self, list: Place<'a>, index: usize) {
        self.read_shape(list);
        if let Some((Layout { form: Form::List(list), .. }, at)) = list {
            self.write_run(at..at + list.length.width);
        }
        let element = self.element(list, index);
        self.write(element);
    }
}
