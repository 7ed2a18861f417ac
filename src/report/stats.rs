//! The shape of a state space, as two bar charts.

use super::style::{FAINT, STRONG, count, counted, paint};
use crate::check::Stats;

/// Deeper searches have several depths to a row.
const MOST_ROWS: usize = 40;
const BAR: u64 = 40;

pub(crate) fn text(stats: &Stats) -> String {
    let span = stats.levels.len().div_ceil(MOST_ROWS).max(1);
    let levels = stats.levels.chunks(span).enumerate().map(|(row, levels)| {
        let (first, last) = (row * span, row * span + levels.len() - 1);
        (
            if first == last { first.to_string() } else { format!("{first}-{last}") },
            levels.iter().sum(),
        )
    });
    let mut variables: Vec<_> =
        stats.variables.iter().map(|v| (v.name.to_string(), v.values)).collect();
    variables.sort_by_key(|&(_, values)| std::cmp::Reverse(values));
    let sample = match stats.sampled < stats.levels.iter().sum() {
        true => format!(", in a sample of {}", counted(stats.sampled, "state")),
        false => String::new(),
    };
    chart("States at each depth", &levels.collect::<Vec<_>>())
        + &chart(&format!("Distinct values of each variable{sample}"), &variables)
}

fn chart(title: &str, rows: &[(String, u64)]) -> String {
    let names = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let most = rows.iter().map(|&(_, number)| number).fold(1, u64::max);
    let digits = count(most).len();
    let rows = rows.iter().map(|(name, number)| {
        let bar = paint(FAINT, "#".repeat((number * BAR).div_ceil(most) as usize));
        format!("  {name:>names$}  {:>digits$}  {bar}\n", count(*number))
    });
    format!("\n{}\n{}", paint(STRONG, title), rows.collect::<String>())
}
