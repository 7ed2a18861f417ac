//! Where a command's model comes from.

use std::path::PathBuf;

use super::{CliError, Context};
use crate::lang::Contract;
use crate::limits::Verdict;
use crate::model::Model;

/// The arguments that name a model.
pub(super) trait Source: clap::Args {
    /// What names a model in an example, after a space.
    const EXAMPLE: &str;

    /// The name of the model's folder under `out/`, and the words that name it in a command.
    fn names(&self, contract: &str) -> (String, Vec<String>);
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct ContractFile {
    /// The contract file
    model: PathBuf,
    /// Replace a constant's value, as in --set Cap=200
    #[arg(long, value_name = "NAME=EXPR", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl ContractFile {
    pub(super) fn load(&self) -> Result<Contract, CliError> {
        Ok(Contract::load(&self.model, &self.set)?)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, expression) = text.split_once('=').ok_or("expected NAME=EXPR, as in Cap=200")?;
    Ok((name.trim().into(), expression.into()))
}

impl Source for ContractFile {
    const EXAMPLE: &str = " bank.contract";

    fn names(&self, _contract: &str) -> (String, Vec<String>) {
        let stem = self.model.file_stem().unwrap_or_default().to_string_lossy();
        let sets =
            self.set.iter().flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]);
        (stem.into(), [self.model.display().to_string()].into_iter().chain(sets).collect())
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct BuiltIn {}

impl Source for BuiltIn {
    const EXAMPLE: &str = "";

    fn names(&self, contract: &str) -> (String, Vec<String>) {
        (contract.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"), Vec::new())
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct WithModel<S: Source, A: clap::Args> {
    #[command(flatten)]
    source: S,
    #[command(flatten)]
    args: A,
}

/// What every command with a model goes through.
pub(super) struct Frame<'a, S, M> {
    pub context: Context,
    pub load: &'a mut dyn FnMut(&S) -> Result<M, CliError>,
}

impl<S: Source, M: Model> Frame<'_, S, M> {
    pub(super) fn run<A: clap::Args>(
        &mut self,
        command: WithModel<S, A>,
        run: impl FnOnce(&M, &A, &Context) -> Result<Verdict, CliError>,
    ) -> Result<Verdict, CliError> {
        let mut model = (self.load)(&command.source)?;
        self.context.start = self.context.shared.start.apply(&mut model)?;
        (self.context.stem, self.context.model_words) =
            command.source.names(&model.signature().name);
        run(&model, &command.args, &self.context)
    }
}
