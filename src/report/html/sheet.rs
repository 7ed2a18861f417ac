//! The part of the page that is plain HTML: the verdict, the figures and the tables.

use askama::Template;
use indexmap::IndexSet;

use crate::coverage::{Count, Status, Summary};
use crate::limits::Verdict;
use crate::report::coverage::percent;
use crate::report::style::{count, word};

const SCRIPT: &str = concat!(
    include_str!("page/data.js"),
    include_str!("page/layout.js"),
    include_str!("page/graph.js"),
    include_str!("page/walk.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
);

#[derive(Default, Template)]
#[template(path = "report/html/page/report.html")]
pub(super) struct Sheet {
    pub contract: String,
    pub command: &'static str,
    pub verdict: Badge,
    pub headline: String,
    pub tiles: Vec<Tile>,
    pub findings: Vec<Finding>,
    pub matrix: Matrix,
    pub gaps: Vec<Finding>,
    pub left_out: Vec<String>,
    pub has_states: bool,
    pub has_walks: bool,
    pub has_timelines: bool,
    pub has_tokens: bool,
    pub data: String,
}

#[derive(Default)]
pub(super) struct Badge {
    /// The class that colours it.
    tone: &'static str,
    word: String,
}

impl Badge {
    pub fn new(tone: Option<Verdict>, text: impl Into<String>) -> Badge {
        Badge { tone: tone.map_or("", word), word: text.into() }
    }
}

impl From<Verdict> for Badge {
    fn from(verdict: Verdict) -> Badge {
        Badge::new(Some(verdict), word(verdict))
    }
}

pub(super) struct Tile {
    pub name: &'static str,
    pub figure: String,
    /// A tone, and how full the bar is.
    pub meter: Option<(&'static str, String)>,
    pub detail: String,
}

impl Tile {
    pub fn new(name: &'static str, figure: String, detail: impl Into<String>) -> Tile {
        Tile { name, figure, meter: None, detail: detail.into() }
    }

    pub fn of_share(name: &'static str, share: Count) -> Tile {
        let mut detail = format!("{} of {}", count(share.covered), count(share.total));
        detail.extend(
            (share.possible > 0)
                .then(|| format!(", and {} more on some branches", count(share.possible))),
        );
        Tile {
            name,
            figure: percent(share),
            meter: Some((word(tone(share)), percent(share))),
            detail,
        }
    }
}

fn tone(share: Count) -> Verdict {
    match share.covered + share.possible {
        _ if share.covered == share.total => Verdict::Holds,
        0 => Verdict::Violated,
        _ => Verdict::Inconclusive,
    }
}

/// A property, trace, failure or gap.
pub(super) struct Finding {
    pub badge: Badge,
    pub name: String,
    pub detail: String,
    /// The walk that shows it.
    pub walk: Option<usize>,
}

/// Operations by outcomes.
#[derive(Default)]
pub(super) struct Matrix {
    outcomes: IndexSet<String>,
    rows: Vec<(String, Vec<Option<Badge>>)>,
}

impl Matrix {
    pub fn of(summary: &Summary) -> Matrix {
        let all = summary.operations.iter().flat_map(|operation| &operation.outcomes);
        let outcomes: IndexSet<_> = all.map(|outcome| outcome.name.to_string()).collect();
        let rows = summary.operations.iter().map(|operation| {
            let cells = outcomes.iter().map(|name| {
                let outcome = operation.outcomes.iter().find(|outcome| outcome.name == name)?;
                let share = outcome.transitions;
                Some(match outcome.status {
                    Status::Unreachable => Badge::new(None, "unreachable"),
                    Status::OutOfBounds => Badge::new(None, "out of bounds"),
                    _ => Badge::new(
                        Some(tone(share)),
                        format!("{} / {}", count(share.covered), count(share.total)),
                    ),
                })
            });
            let kind = if operation.is_action { " (action)" } else { "" };
            (format!("{}{kind}", operation.name), cells.collect())
        });
        Matrix { rows: rows.collect(), outcomes }
    }
}
