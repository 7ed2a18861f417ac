//! `report.html`, for the commands that write it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{CliError, Context};

use crate::trace::{self, Item, Nesting, Scenario};

pub(super) const REPORT: &str = "report.html";
/// How many scenarios a page lets its reader step through.
const SCENARIOS: usize = 20;
/// No more than this many steps are read again for a page.
const MOST_STEPS: usize = 20_000;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Where to write the HTML report [default: out/<model>/report.html]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write no HTML report
    #[arg(long, conflicts_with = "report")]
    no_report: bool,
}

impl Flags {
    /// Writes the page if it is wanted, and returns the line that says so.
    /// A page that was not asked for is no reason to withhold a verdict.
    pub(super) fn write(
        &self,
        context: &Context,
        by_default: PathBuf,
        page: impl FnOnce() -> String,
    ) -> Result<String, CliError> {
        if self.no_report {
            return Ok(String::new());
        }
        let path = self.report.clone().unwrap_or(by_default);
        match context.write_file(&path, |out| out.write_all(page().as_bytes())) {
            Ok(()) => Ok(format!("\nWrote {}", path.display())),
            Err(error) if self.report.is_some() => Err(error),
            Err(error) => {
                error.print(false);
                Ok(String::new())
            }
        }
    }
}

/// The scenarios in a file whose places are `wanted`, which rise, as far as they can be read again
/// quickly. The file has been read once already, so any error in it has been reported.
pub(super) fn reread(path: &Path, nesting: Nesting, wanted: &[usize]) -> Vec<Scenario> {
    let (mut found, mut begun, mut steps) = (Vec::<Scenario>::new(), 0, 0);
    let is_open = |found: &[Scenario], begun| {
        found.len().checked_sub(1).is_some_and(|last| wanted[last] + 1 == begun)
    };
    // A pipe has nothing more to give.
    if !path.is_file() || wanted.is_empty() {
        return found;
    }
    _ = trace::stream(path, nesting, &mut |item| {
        match item {
            Item::Begin(_) if found.len() == wanted.len() => return ControlFlow::Break(()),
            Item::Begin(name) => {
                found.extend(
                    (wanted[found.len()] == begun)
                        .then_some(Scenario { name, entries: Vec::new() }),
                );
                begun += 1;
            }
            Item::Entry(..) if steps > MOST_STEPS => {
                found.truncate(found.len() - usize::from(is_open(&found, begun)));
                return ControlFlow::Break(());
            }
            Item::Entry(entry, _) => {
                steps += entry.steps().len();
                let is_wanted = is_open(&found, begun);
                if let Some(open) = found.last_mut().filter(|_| is_wanted) {
                    open.entries.push(entry);
                }
            }
        }
        ControlFlow::Continue(())
    });
    found
}

/// The first few scenarios of some files.
pub(super) fn first_scenarios(paths: &[PathBuf]) -> Vec<Scenario> {
    let wanted = Vec::from_iter(0..SCENARIOS);
    let named = paths.iter().flat_map(|path| {
        reread(path, Nesting::Scenarios, &wanted).into_iter().map(|mut scenario| {
            if scenario.name.is_empty() {
                scenario.name = path.display().to_string();
            }
            scenario
        })
    });
    named.take(SCENARIOS).collect()
}
