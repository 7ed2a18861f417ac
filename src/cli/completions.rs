//! `statewalk completions`.

use std::io::Write;

use super::CliError;
use super::context::unless_reader_left;
use crate::limits::Verdict;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args, mut command: clap::Command) -> Result<Verdict, CliError> {
    // clap_complete panics if it cannot write, so it writes to memory.
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    unless_reader_left(std::io::stdout().write_all(&script))?;
    Ok(Verdict::Holds)
}
