//! `--from`: starting any command at a fixture.

use std::path::{Path, PathBuf};

use super::{CliError, Context};
use crate::fixture::{FileError, Fixture, Leniency, nearest};
use crate::model::Model;
use crate::run::Setup;
use crate::trace::{Scenario, Step};
use crate::value::Json;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Start from this fixture or, given a folder, from the one in it for this contract
    #[arg(long, global = true, value_name = "FIXTURE")]
    pub from: Option<PathBuf>,
    /// Accept a fixture whose fingerprint is wrong or missing
    #[arg(long, global = true)]
    ignore_fingerprint: bool,
    /// Skip a fixture's paths that are not state variables
    #[arg(long, global = true)]
    ignore_unknown_paths: bool,
}

impl Args {
    pub(super) fn leniency(&self) -> Leniency {
        let Args { ignore_fingerprint, ignore_unknown_paths, .. } = *self;
        Leniency { ignore_fingerprint, ignore_unknown_paths }
    }

    /// These flags as they would be typed.
    pub(super) fn words(&self) -> Vec<String> {
        let words = [
            self.from.as_ref().map(|path| format!("--from={}", path.display())),
            self.ignore_fingerprint.then(|| "--ignore-fingerprint".into()),
            self.ignore_unknown_paths.then(|| "--ignore-unknown-paths".into()),
        ];
        words.into_iter().flatten().collect()
    }

    /// Reads a fixture file, or a folder's, and the state that it describes.
    pub(super) fn load<M: Model>(
        &self,
        model: &M,
        path: &Path,
    ) -> Result<(PathBuf, Fixture, M::State), FileError> {
        let (file, fixture) = Fixture::find(path, &model.signature().name)?;
        let state = fixture.state(model, self.leniency()).map_err(|refusal| refusal.of(&file))?;
        Ok((file, fixture, state))
    }

    /// Makes `model` start at the fixture, if one was given.
    pub(super) fn apply<M: Model>(&self, model: &mut M) -> Result<Option<Start>, CliError> {
        let Some(path) = &self.from else { return Ok(None) };
        let (file, fixture, state) = self.load(model, path).map_err(|error| refused([error]))?;
        // A fixture replaces `init`, so a fault there matters only to a command that needs these.
        let usual = model.initial().unwrap_or_default();
        let usual = usual.iter().map(|state| model.state_to_json(state)).collect();
        model.start_from(state);
        Ok(Some(Start { file, fixture, usual }))
    }
}

/// The fixture that a command starts from.
pub(super) struct Start {
    pub file: PathBuf,
    pub fixture: Fixture,
    /// The states that the model would have started in.
    usual: Vec<Json>,
}

impl Start {
    /// The fewest calls from a usual start to the fixture, at which `model` now starts.
    pub(super) fn setup<M: Model>(&self, model: &M, context: &Context) -> Result<Setup, CliError> {
        let goals = model.initial()?;
        let starts =
            self.usual.iter().filter_map(|json| model.state_from_json(json).ok()).collect();
        // `--depth` counts from the fixture, so it does not limit the way there.
        let options = crate::explore::Options { depth: None, ..context.explore_options() };
        let way =
            nearest(model, starts, &|state| goals.contains(state), &options).map_err(|why| {
                let advice = "a target with `fixture = true` needs no calls to get there";
                CliError::in_file(&self.file, format!("{why}\n  {advice}"))
            })?;
        let mut calls = way.to_scenario(model, "").entries.into_iter();
        let entries = way.steps.iter().filter_map(|step| {
            let operation = model.signature().operation(step.call.operation);
            if !operation.is_action {
                return calls.next();
            }
            let action = Step::new(operation.name.clone(), step.call.request.clone());
            Some(Step { state: Some(step.state.clone()), ..action }.into())
        });
        let scenario = Scenario { name: String::new(), entries: entries.collect() };
        Ok(Setup { initial: self.usual.clone(), scenario })
    }
}

/// The error for fixtures that were refused, with the flag that would accept each.
pub(super) fn refused(errors: impl IntoIterator<Item = FileError>) -> CliError {
    use crate::fixture::Refusal::{Fingerprint, NoFingerprint, UnknownPath};
    let described = errors.into_iter().map(|error| match *error.refusal {
        Fingerprint { .. } | NoFingerprint { .. } => {
            format!("{error}\n  --ignore-fingerprint reads it all the same")
        }
        UnknownPath { .. } => format!("{error}\n  --ignore-unknown-paths skips such paths"),
        _ => error.to_string(),
    });
    CliError::new(described.collect::<Vec<_>>().join("\n"))
}
