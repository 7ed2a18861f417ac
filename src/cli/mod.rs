//! The command line: arguments, files, progress and exit codes.
//!
//! It is generic over [`Model`], so a Rust contract gets every command from [`main`].

mod call;
mod check;
mod completions;
mod context;
mod coverage;
mod error;
mod examples;
mod explore;
mod fixture;
mod generate;
mod graph;
mod init;
mod nesting;
mod page;
mod serve;
mod source;
mod start;
mod test;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::context::{Context, Shared};
use self::error::CliError;
use self::source::{BuiltIn, ContractFile, Source, WithModel};
use crate::limits::Verdict;
use crate::model::Model;

/// Runs the command line on a Rust contract. The commands are `statewalk`'s, without `MODEL`.
///
/// ```no_run
/// # fn bank() -> statewalk::Contract { unimplemented!() }
/// fn main() -> std::process::ExitCode {
///     statewalk::cli::main(bank())
/// }
/// ```
pub fn main<M: Model>(model: M) -> ExitCode {
    let mut model = Some(model);
    run(Cli::<BuiltIn>::from_args(), &mut |_| model.take().ok_or_else(|| CliError::new("no model")))
}

/// Runs the command line on contract files. This is the `statewalk` binary.
pub fn main_for_files() -> ExitCode {
    run(Cli::<ContractFile>::from_args(), &mut ContractFile::load)
}

/// Explores every state of a contract, checks its properties, and tests real systems against it.
#[derive(Parser)]
#[command(name = "statewalk", version, after_help = format!("{FIRST_STEPS}\n\n{EXIT_CODES}"))]
struct Cli<S: Source> {
    #[command(subcommand)]
    command: Command<S>,
    #[command(flatten)]
    shared: Shared,
}

impl<S: Source> Cli<S> {
    fn described() -> clap::Command {
        examples::add(Self::command(), "", S::EXAMPLE)
    }

    fn from_args() -> Self {
        Self::from_arg_matches(&Self::described().get_matches())
            .unwrap_or_else(|error| error.exit())
    }
}

const FIRST_STEPS: &str = "\
New here? Run `statewalk init DIR`. Each command's --help ends with examples.";

const EXIT_CODES: &str = "\
Exit codes: 0 passed; 1 a violation; 2 bad input; 3 inconclusive, as a limit stopped the work.";

#[derive(Subcommand)]
enum Command<S: Source> {
    /// Check a contract, and write its graph, scenarios, coverage and report
    Explore(WithModel<S, explore::Args>),
    /// Check a contract's properties, and nothing else
    Check(WithModel<S, check::Args>),
    /// Write the state graph
    Graph(WithModel<S, graph::Args>),
    /// Write the smallest test suite that meets a goal
    Generate(WithModel<S, generate::Args>),
    /// Report what scenarios or traces cover, and which faults they would catch
    Coverage(WithModel<S, coverage::Args>),
    /// Judge recorded traces
    Verify(WithModel<S, verify::Args>),
    /// Run scenarios against a real system, and shrink what fails
    Test(WithModel<S, test::Args>),
    /// Make one call to a real system, and show what went over the wire
    Call(WithModel<S, call::Args>),
    /// Save states as fixtures, check them, and find the calls that reach them
    #[command(subcommand)]
    Fixture(fixture::Command<S>),
    /// Run a contract as a fake of its HTTP service
    Serve(WithModel<S, serve::Args>),
    /// Write a starter contract and target into a folder
    Init(init::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

fn run<S: Source, M: Model>(
    cli: Cli<S>,
    load: &mut dyn FnMut(&S) -> Result<M, CliError>,
) -> ExitCode {
    let is_json = cli.shared.json;
    let verdict = Context::new(cli.shared).and_then(|context| {
        let mut frame = source::Frame { context, load };
        match cli.command {
            Command::Explore(command) => frame.run(command, explore::run),
            Command::Check(command) => frame.run(command, check::run),
            Command::Graph(command) => frame.run(command, graph::run),
            Command::Fixture(command) => match command {
                fixture::Command::Capture(command) => frame.run(command, fixture::capture),
                fixture::Command::Check(command) => frame.run(command, fixture::check),
                fixture::Command::Path(command) => frame.run(command, fixture::path),
            },
            Command::Verify(command) => frame.run(command, verify::run),
            Command::Generate(command) => frame.run(command, generate::run),
            Command::Coverage(command) => frame.run(command, coverage::run),
            Command::Test(command) => frame.run(command, test::run),
            Command::Init(args) => init::run(&args, &frame.context),
            Command::Completions(args) => completions::run(&args, Cli::<S>::command()),
            Command::Call(command) => frame.run(command, call::run),
            Command::Serve(command) => frame.run(command, serve::run),
        }
    });
    ExitCode::from(match verdict {
        Ok(Verdict::Holds) => 0,
        Ok(Verdict::Violated) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            error.print(is_json);
            2
        }
    })
}
