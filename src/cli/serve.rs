//! `statewalk serve`: the contract as a fake of its HTTP service.

use std::fs::{self, File};
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;

use super::context::duration;
use super::{CliError, Context};
use crate::fixture::Fixture;
use crate::json;
use crate::limits::Verdict;
use crate::model::Model;
use crate::simulate::{Fake, ServerOptions};
use crate::target::{FIXTURE_VARIABLE, Router, Target};
use crate::trace::{Entry, TraceWriter};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The target file, which says what each operation's requests look like
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: String,
    /// Let pages from this origin call, as in http://localhost:5173; '*' is any
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allow_origin: Vec<String>,
    /// How long each background action takes; with 0s, all run between requests
    #[arg(long, value_name = "DURATION", default_value = "20ms", value_parser = duration)]
    action_time: Duration,
    /// Write each call to this .jsonl file as it is made
    #[arg(long, value_name = "FILE", value_parser = lines_file)]
    trace: Option<PathBuf>,
    /// On exit, write the final state to this file as a fixture
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

fn lines_file(text: &str) -> Result<PathBuf, &'static str> {
    let is_lines = text.ends_with(".jsonl");
    is_lines.then(|| text.into()).ok_or("a trace has a call to a line, so name it *.jsonl")
}

fn origin(text: &str) -> Result<String, &'static str> {
    let text = text.trim_end_matches('/');
    let is_origin = text.split_once("://").is_some_and(|(_, host)| !host.contains('/'));
    match is_origin || text == "*" || text == "null" {
        true => Ok(text.into()),
        false => Err("expected a scheme, a host and any port, as in http://localhost:5173"),
    }
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let signature = model.signature();
    let target = Target::load(&args.target, signature)?;
    let router = Router::new(&target, signature)?;
    let from = std::env::var_os(FIXTURE_VARIABLE).filter(|path| !path.is_empty());
    let from = context.start.as_ref().map(|start| start.file.clone()).or(from.map(PathBuf::from));
    let leniency = context.shared.start.leniency();
    let mut fake = match from.map(|path| Fixture::find(path, &signature.name)).transpose()? {
        None => Fake::new(model, router, None, context.shared.seed)?,
        Some((file, fixture)) => {
            Fake::new(model, router, Some((fixture, leniency)), context.shared.seed)
                .map_err(|refusal| super::start::refused([refusal.of(&file)]))?
        }
    };
    let listener = TcpListener::bind((args.host.as_str(), args.port)).map_err(|cause| {
        CliError::new(format!("cannot listen on {}:{}: {cause}", args.host, args.port))
    })?;
    // Finding out at the end that it cannot be written would lose the state.
    if let Some(path) = args.save.as_ref().filter(|path| !path.exists() || path.is_dir()) {
        open(path, |path| match path.is_dir() {
            true => Err(io::ErrorKind::IsADirectory.into()),
            false => AtomicWriteFile::open(path)?.discard(),
        })?;
    }
    let trace = args.trace.as_ref().map(|path| open(path, File::create));
    let mut trace = trace.transpose()?.map(TraceWriter::new);

    let url = format!("http://{}", listener.local_addr()?);
    context.print(|| format!("Serving {} at {url}", signature.name), || json!({ "url": url }))?;
    let options =
        ServerOptions { origins: args.allow_origin.clone(), action_time: args.action_time };
    let served = fake.serve(
        listener,
        &options,
        &context.limits,
        &mut |step| trace.as_mut().map_or(Ok(()), |trace| trace.write(&Entry::Step(step))),
        &mut |error| context.remark(format_args!("warning: an action did not run: {error}")),
    );
    if let Some(path) = &args.save {
        let fixture = fake.capture()?;
        context.write_file(path, |out| write!(out, "{fixture}"))?;
    }
    served.map_err(|cause| CliError::new(format!("cannot go on serving: {cause}")))?;
    Ok(Verdict::Holds)
}

/// Opens a file to write, making its folder if need be.
fn open<'p, T>(path: &'p Path, how: impl FnOnce(&'p Path) -> io::Result<T>) -> Result<T, CliError> {
    let opened = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| how(path));
    opened.map_err(|cause| CliError::new(format!("cannot write {}: {cause}", path.display())))
}
