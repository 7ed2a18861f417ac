//! What every command shares: its flags, limits, output and progress.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::num::{NonZeroU16, NonZeroU64};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use atomic_write_file::AtomicWriteFile;
use bytesize::ByteSize;
use indicatif::{HumanCount, ProgressBar, ProgressFinish};

use super::CliError;
use super::start::{self, Start};
use crate::explore::{Options, Progress};
use crate::limits::Limits;

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub(super) struct Shared {
    /// Keep only the states that are at most this many steps from the start
    #[arg(long, global = true, value_name = "D")]
    pub depth: Option<u32>,
    #[command(flatten)]
    pub start: start::Args,
    /// Search on past the first level with a violation
    #[arg(long, global = true)]
    pub keep_going: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroU16>,
    /// Give up at this many states
    #[arg(long, global = true, value_name = "N")]
    max_states: Option<NonZeroU64>,
    /// Give up at this much memory, as in 500M or 4GiB [default: 70% of the machine's]
    #[arg(long, global = true, value_name = "SIZE")]
    max_memory: Option<ByteSize>,
    /// Give up after this long, as in 30s or 5m
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// The seed for random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Print one JSON object in place of the text
    #[arg(long, global = true)]
    pub json: bool,
}

/// Reads a duration with units, or a bare number of seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}

pub(super) struct Context {
    pub shared: Shared,
    /// Ctrl-C sets their interrupt.
    pub limits: Limits,
    /// The name of the model's folder under `out/`.
    pub stem: String,
    /// The arguments that named the model.
    pub model_words: Vec<String>,
    /// The fixture that `--from` named.
    pub start: Option<Start>,
}

impl Context {
    pub(super) fn new(shared: Shared) -> Result<Context, CliError> {
        let mut limits = Limits::default();
        limits.max_states = shared.max_states.map(u64::from);
        limits.max_memory = shared.max_memory.map_or(limits.max_memory, |size| size.as_u64());
        // Huge pages take memory in steps that would overshoot a small limit.
        #[cfg(target_os = "linux")]
        if limits.max_memory < ByteSize::mb(256).as_u64() {
            let _ = rustix::thread::disable_transparent_huge_pages(true);
        }
        limits.deadline = shared.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let interrupt = limits.interrupt.clone();
        ctrlc::set_handler(move || interrupt.store(true, Ordering::Relaxed))?;
        if let Some(threads) = shared.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get().into()).build_global()?;
        }
        Ok(Context { shared, limits, stem: String::new(), model_words: Vec::new(), start: None })
    }

    /// The options for a search. Its progress shows on a terminal until they are dropped.
    pub(super) fn explore_options(&self) -> Options {
        let bar = self.progress();
        let progress = move |Progress { states, transitions, depth }| {
            let (states, transitions) = (HumanCount(states), HumanCount(transitions));
            bar.set_message(format!("{states} states, {transitions} transitions, depth {depth}"));
        };
        let Shared { depth, keep_going, .. } = self.shared;
        Options {
            depth,
            keep_going,
            limits: self.limits.clone(),
            progress: Some(Arc::new(progress)),
        }
    }

    /// Runs a search with [`explore_options`](Self::explore_options), and clears its progress.
    pub(super) fn searching<T>(&self, search: impl FnOnce(&Options) -> T) -> T {
        search(&self.explore_options())
    }

    /// A line of progress on stderr, if that is a terminal. Dropping it clears the line.
    pub(super) fn progress(&self) -> ProgressBar {
        ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear)
    }

    /// Where this model's results go by default.
    pub(super) fn out_dir(&self) -> PathBuf {
        Path::new("out").join(&self.stem)
    }

    /// A command line that runs `command` on this model, to paste into a shell.
    pub(super) fn command_line(&self, command: &str, arguments: &[&str]) -> String {
        self.command_line_starting(self.shared.start.words(), command, arguments)
    }

    /// As [`command_line`](Self::command_line), with `flags` in place of those that name a fixture.
    pub(super) fn command_line_starting(
        &self,
        mut flags: Vec<String>,
        command: &str,
        arguments: &[&str],
    ) -> String {
        let program = match self.model_words.is_empty() {
            true => std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned(),
            false => "statewalk".into(),
        };
        flags.extend(self.shared.depth.map(|depth| format!("--depth={depth}")));
        let words = [program.as_str()].into_iter().chain(command.split(' '));
        let words = words.chain(self.model_words.iter().map(String::as_str));
        shell_words::join(
            words.chain(arguments.iter().copied()).chain(flags.iter().map(String::as_str)),
        )
    }

    /// Prints a command's result to stdout: as JSON with `--json`, and otherwise as styled text.
    pub(super) fn print<J: serde::Serialize>(
        &self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> J,
    ) -> Result<(), CliError> {
        let written = match self.shared.json {
            true => writeln!(io::stdout(), "{}", serde_json::to_string(&json())?),
            false => writeln!(anstream::stdout(), "{}", text().trim_end()),
        };
        unless_reader_left(written).map_err(|cause| CliError::new(format!("cannot print: {cause}")))
    }

    /// Prints a remark, such as a timing, to stderr.
    pub(super) fn remark(&self, text: impl std::fmt::Display) {
        // A remark that cannot be shown changes no result.
        let _ = writeln!(anstream::stderr(), "{text}");
    }

    /// Writes a file whole or not at all, making its folder if need be.
    pub(super) fn write_file(
        &self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), CliError> {
        unless_reader_left(write_whole(path, write))
            .map_err(|cause| CliError::new(format!("cannot write {}: {cause}", path.display())))
    }
}

fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let buffered = |file: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        out.flush()
    };
    // Renaming a new file into place would destroy a device, a pipe or a link.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return buffered(&mut File::create(path)?);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = AtomicWriteFile::open(path)?;
    buffered(&mut file)?;
    file.commit()
}

/// A reader that has seen enough, such as `head`, is no error.
pub(super) fn unless_reader_left(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}
