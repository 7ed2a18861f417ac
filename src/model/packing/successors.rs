//! What an expander hands to the explorer.

use crate::model::{Call, Fault, OperationId};
use crate::value::Text;

/// What expanding some states, the sources, gave. Fill it through [`each_source`](Self::each_source).
#[derive(Debug)]
pub struct Successors {
    /// The target of each transition, one row after another.
    pub rows: Vec<u64>,
    /// The label of each, if labels were asked for.
    pub labels: Vec<u32>,
    /// Without labels, self-loops may be counted here and left out of `rows`.
    pub loops: u32,
    /// Failed assertions and evaluation errors, with the call unless a domain failed.
    /// Failed assumptions do not belong here.
    pub faults: Vec<(Option<Call>, Fault)>,
    /// Outcomes that happened. An expander need only report each once in its life.
    pub outcomes: Vec<(OperationId, Text)>,
    /// A target did not fit, so the explorer must widen the rows and ask again.
    pub misfit: bool,

    pub(crate) words: usize,
    /// One for each row.
    pub(crate) origins: Vec<Origin>,
    /// The source of each fault.
    pub(crate) fault_sources: Vec<usize>,
    /// How many transitions each source that was taken has, self-loops included.
    pub(crate) counts: Vec<u32>,
}

/// Where a target came from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub source: u8,
    pub standing: Standing,
}

/// What is known of a target and the bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    #[default]
    Unknown,
    /// It passes if its source does.
    Within,
    /// The explorer has found that it fails.
    Cut,
}

impl Successors {
    /// So that a byte can name one.
    pub(crate) const MOST_SOURCES: usize = 256;

    /// Enough to hide waits for memory, and few enough for the nearest cache.
    const ENOUGH_WORDS: usize = 1024;

    /// Nothing yet, for rows of `words` words.
    pub fn new(words: usize) -> Successors {
        let (rows, labels, loops, faults, outcomes, misfit) = Default::default();
        let (origins, fault_sources, counts) = Default::default();
        Successors {
            rows,
            labels,
            loops,
            faults,
            outcomes,
            misfit,
            words,
            origins,
            fault_sources,
            counts,
        }
    }

    /// Calls `expand` on the rows of `sources` in order, and takes what it adds as that row's.
    /// It stops once there are enough successors; the explorer offers the other rows again.
    #[inline]
    pub fn each_source(&mut self, sources: &[u64], mut expand: impl FnMut(&[u64], &mut Self)) {
        for row in sources.chunks_exact(self.words) {
            let Some(source) = self.take_source() else { break };
            expand(row, self);
            self.credit(source);
        }
    }

    /// The number of one more source, if there is room for it.
    #[inline]
    pub(crate) fn take_source(&mut self) -> Option<u8> {
        let source = u8::try_from(self.counts.len()).ok();
        source.filter(|_| self.rows.len() < Self::ENOUGH_WORDS).inspect(|_| self.counts.push(0))
    }

    /// Takes all that has no source yet as that of `source`.
    #[inline]
    pub(crate) fn credit(&mut self, source: u8) {
        let added = self.rows.len() / self.words - self.origins.len();
        self.origins
            .extend(std::iter::repeat_n(Origin { source, standing: Standing::Unknown }, added));
        self.fault_sources.resize(self.faults.len(), source.into());
        self.counts[usize::from(source)] += added as u32 + std::mem::take(&mut self.loops);
    }

    /// Whether some source was taken, and all that was added has one.
    pub(crate) fn is_credited(&self) -> bool {
        !self.counts.is_empty()
            && (self.rows.len(), self.faults.len(), self.loops)
                == (self.origins.len() * self.words, self.fault_sources.len(), 0)
    }

    /// Empties it, keeping the buffers.
    pub(crate) fn clear(&mut self) {
        self.misfit = false;
        self.rows.clear();
        self.labels.clear();
        self.faults.clear();
        self.outcomes.clear();
        self.origins.clear();
        self.fault_sources.clear();
        self.counts.clear();
    }
}
