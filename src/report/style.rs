//! The look of text on a terminal. Styles are stripped on the way out where they are not wanted.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::limits::Verdict;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A verdict's word in its colour, padded to `width`.
pub(crate) fn verdict(verdict: Verdict, width: usize) -> String {
    let style = match verdict {
        Verdict::Holds => GOOD,
        Verdict::Inconclusive => UNSURE,
        Verdict::Violated => BAD,
    };
    paint(style, format_args!("{:width$}", word(verdict)))
}

pub(crate) fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Holds => "holds",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Violated => "violated",
    }
}

/// A number with its thousands marked.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A number and a noun that takes an `s`: "1 state", "2,376 transitions".
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}
