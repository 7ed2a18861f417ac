//! The texts that a contract is made from, and places in them.

use std::ops::Range;
use std::sync::Arc;

use crate::model::Place;
use crate::value::{Text, without_bom};

/// A stretch of one source, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub source: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub(crate) struct Source {
    pub name: Text,
    /// Has no byte-order mark, and its lines end in a line feed alone.
    pub text: String,
    line_starts: Vec<u32>,
}

/// The contract's file, then each expression given on the command line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(Vec<Arc<Source>>);

impl Sources {
    /// Adds a text, and returns its number.
    pub fn add(&mut self, name: &str, text: &str) -> u32 {
        let text = without_bom(text).replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        self.0.push(Arc::new(Source { name: name.into(), text, line_starts }));
        self.0.len() as u32 - 1
    }

    pub fn get(&self, source: u32) -> &Source {
        &self.0[source as usize]
    }

    /// The text of `span`, on one line.
    pub fn quote(&self, span: Span) -> String {
        let lines = self.get(span.source).text[span.range()].lines();
        lines.map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> u32 {
        self.get(span.source).line_starts.partition_point(|&start| start <= span.start) as u32
    }

    pub fn place(&self, span: Span) -> Place {
        let (source, line) = (self.get(span.source), self.line(span));
        let start = source.line_starts[line as usize - 1] as usize;
        Place {
            file: source.name.clone(),
            line,
            column: source.text[start..span.start as usize].chars().count() as u32 + 1,
            source: source.text[start..].lines().next().unwrap_or_default().into(),
        }
    }
}
