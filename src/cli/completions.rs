//! `statewalk completions`.

use std::io::Write;
use std::path::PathBuf;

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
    // A Rust contract's program has a name of its own.
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    // clap_complete panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    unless_reader_left(std::io::stdout().write_all(&script))?;
    Ok(Verdict::Holds)
}
