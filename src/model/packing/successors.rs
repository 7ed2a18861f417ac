//! What an expander hands to the explorer.

use crate::model::{Call, Fault, OperationId};
use crate::value::Text;

/// What expanding some states, the sources, gave. Fill it through [`each_source`](Self::each_source).
#[derive(Debug, Default)]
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
    /// How many transitions each source has, self-loops included.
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
    Cut,
}

impl Successors {
    /// So that a byte can name one.
    pub(crate) const MOST_SOURCES: usize = 256;

    /// Calls `expand` on each row of `sources`, and takes what it adds as that row's.
    #[inline]
    pub fn each_source(&mut self, sources: &[u64], mut expand: impl FnMut(&[u64], &mut Self)) {
        for (source, row) in sources.chunks_exact(self.words).enumerate() {
            expand(row, self);
            self.credit(source as u8);
        }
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

    /// Gets ready for `sources` rows of `words` words, keeping the buffers.
    pub(crate) fn reset(&mut self, sources: usize, words: usize) {
        assert!(sources <= Self::MOST_SOURCES);
        (self.words, self.misfit) = (words, false);
        self.rows.clear();
        self.labels.clear();
        self.faults.clear();
        self.outcomes.clear();
        self.origins.clear();
        self.fault_sources.clear();
        self.counts.clear();
        self.counts.resize(sources, 0);
    }
}
