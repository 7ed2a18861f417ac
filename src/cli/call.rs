//! `statewalk call`: one call, shown on the wire.

use std::path::PathBuf;

use super::{CliError, Context};
use crate::limits::Verdict;
use crate::model::Model;
use crate::report;
use crate::run::{self, Launch};
use crate::target::{self, Target};
use crate::value::Json;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The operation's name
    operation: String,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}")]
    request: String,
    /// The target file, which says how to reach the system
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    /// Reset the system first
    #[arg(long)]
    reset: bool,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let target = Target::load(&args.target, model.signature())?;
    let operation =
        target::find_operation(model.signature(), &args.operation).map_err(CliError::new)?;
    let request = Json::parse(&args.request)
        .map_err(|cause| CliError::new(format!("the request is not JSON: {cause}")))?;
    let call = model
        .read_request(operation, &request, &mut |_, value| value.clone())
        .map_err(|cause| CliError::new(format!("bad request for `{}`: {cause}", args.operation)))?;

    let fixture = context.start.as_ref().map(|start| start.file.clone());
    if fixture.is_some() && !target.takes_fixture {
        return Err(CliError::new("`call --from` needs a target with `fixture = true`"));
    }
    let launch = Launch { fixture, limits: context.limits.clone() };
    let result = run::call_once(&target, &launch, args.reset, &args.operation, &call.request);
    if result.is_err() && context.limits.expired().is_some() {
        context.remark("stopped before an answer came");
        return Ok(Verdict::Inconclusive);
    }
    let (transcript, answer) = result?;
    let view = report::call::CallView::new(transcript, answer);
    context.print(|| view.text(), || &view)?;
    Ok(view.verdict())
}
