//! Which calls may come next, at each point of a history.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::OperationId;
use crate::oracle::event::Event;

/// An event, and its place in the bit sets of a search.
pub(in crate::oracle) struct Slot {
    pub event: Arc<Event>,
    /// Events of one class have equal requests and responses, so they do the same.
    pub class: u32,
    /// `None` for a report of the state.
    pub operation: Option<OperationId>,
    /// Its bit. Answered calls that never overlap share one.
    pub bit: usize,
    /// How many answered calls ended before it started.
    opens_at: usize,
}

/// A history in order of the ends of its calls. A *position* in it is a count of answered calls,
/// from the first to end, that are all in the past.
pub(in crate::oracle) struct Schedule {
    /// The answered calls by end, then the lost ones by start.
    pub slots: Vec<Slot>,
    pub answered: usize,
    /// The most answered calls that are open at once.
    pub width: usize,
    /// The lost calls of each class, by start; the classes by their first start.
    pub lost_classes: Vec<Vec<usize>>,
    /// The answered calls by start, and how many of them `open` has taken in.
    by_start: Vec<u32>,
    opened: usize,
    /// For each position reached so far, its open calls within `lists`.
    open: Vec<Range<usize>>,
    lists: Vec<u32>,
}

impl Schedule {
    pub fn new(mut events: Vec<Arc<Event>>) -> Schedule {
        events.sort_by_key(|event| (event.end.is_none(), event.end, event.start));
        let ends: Vec<u64> = events.iter().map_while(|event| event.end).collect();
        let answered = ends.len();
        let mut classes = HashMap::default();
        let mut slots = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            let next = classes.len() as u32;
            let class = *classes.entry((&event.request, event.seen())).or_insert(next);
            let opens_at = ends.partition_point(|end| *end < event.start);
            let bit = index.saturating_sub(answered);
            let operation = event.request.operation();
            slots.push(Slot { event: Arc::clone(event), class, operation, bit, opens_at });
        }

        let mut by_start: Vec<u32> = (0..answered as u32).collect();
        by_start.sort_by_key(|&call| slots[call as usize].opens_at);
        let (mut free, mut width, mut closed) = (Vec::new(), 0, 0);
        for &call in &by_start {
            let opens_at = slots[call as usize].opens_at;
            free.extend(slots[closed..opens_at].iter().map(|slot| slot.bit));
            closed = opens_at;
            slots[call as usize].bit = free.pop().unwrap_or(width);
            width = width.max(slots[call as usize].bit + 1);
        }

        // Only a lost call has a class with no response, so those classes are the last.
        let first_lost = slots.get(answered).map_or(classes.len(), |slot| slot.class as usize);
        let mut lost_classes = vec![Vec::new(); classes.len() - first_lost];
        for (index, slot) in slots.iter().enumerate().skip(answered) {
            lost_classes[slot.class as usize - first_lost].push(index);
        }
        let (open, lists) = (Vec::new(), Vec::new());
        Schedule { slots, answered, width, lost_classes, by_start, opened: 0, open, lists }
    }

    /// Makes [`open`](Self::open) known up to `position`.
    pub fn reach(&mut self, position: usize) {
        while self.open.len() <= position {
            let mut list = self.open.last().map_or(0..0, |last| last.start + 1..last.end);
            let waiting = &self.by_start[self.opened..];
            let count =
                waiting.partition_point(|&it| self.slots[it as usize].opens_at <= self.open.len());
            if count > 0 {
                let start = self.lists.len();
                self.lists.extend_from_within(list);
                self.lists.extend(&waiting[..count]);
                self.lists[start..].sort_unstable();
                list = start..self.lists.len();
                self.opened += count;
            }
            self.open.push(list);
        }
    }

    /// The answered calls that have started and are not in the past, by end.
    pub fn open(&self, position: usize) -> &[u32] {
        &self.lists[self.open[position].clone()]
    }

    pub fn has_started(&self, call: usize, position: usize) -> bool {
        self.slots[call].opens_at <= position
    }
}
