//! Target files: how a contract's calls reach a real system. `docs/targets.md` has the format.

mod fit;
mod node;
mod read;
mod read_route;
mod route;
mod router;
mod template;
mod variables;
mod view;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use node::parse_duration;
#[cfg(feature = "cli")]
pub(crate) use read::find_operation;
pub use route::HttpRequest;
pub(crate) use route::Route;
pub use router::{Refusal, Routed, Router};
pub(crate) use template::{Template, Values};
pub(crate) use variables::{Secrets, Variables, is_port};
pub use view::HttpResponse;
pub(crate) use view::View;

use crate::model::Signature;
use crate::value::{Json, Text};

/// The variable through which a started system is told of its fixture.
pub const FIXTURE_VARIABLE: &str = "STATEWALK_FIXTURE";

/// A target file that has been checked against a contract.
#[derive(Clone, Debug)]
pub struct Target {
    file: String,
    /// Where the file is. Commands run here.
    pub(crate) folder: PathBuf,
    pub(crate) transport: Transport,
    pub(crate) operations: BTreeMap<Text, Binding>,
    pub(crate) start: Option<Command>,
    pub(crate) env: Vec<(Text, Template)>,
    pub(crate) ready: Option<Probe>,
    pub(crate) reset: Option<ResetBy>,
    /// Whether what is started reads [`FIXTURE_VARIABLE`].
    pub(crate) takes_fixture: bool,
    /// Whether `{run}` keeps scenarios apart, resets included.
    pub(crate) has_namespaces: bool,
    /// Whether each started instance has a state and an address of its own.
    pub(crate) has_instances: bool,
    pub(crate) timeout: Duration,
    pub(crate) start_timeout: Duration,
    pub(crate) max_response: u64,
    uses: BTreeMap<Text, VariableUse>,
}

/// A program and its arguments.
pub(crate) type Command = Vec<Template>;

#[derive(Clone, Debug)]
pub(crate) enum Transport {
    Http(Http),
    /// The adapter's command.
    Process(Command),
}

#[derive(Clone, Debug)]
pub(crate) struct Http {
    pub base_url: Template,
    pub lost: Vec<i64>,
    pub ca_file: Option<Template>,
}

/// What a call of one operation does.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    Request(Box<Route>, View),
    Command { command: Command, status: i64 },
    Wait { time: Template, status: i64 },
}

/// How to ask whether the system is ready.
#[derive(Clone, Debug)]
pub(crate) enum Probe {
    Request(Box<Route>),
    Command(Command),
}

#[derive(Clone, Debug)]
pub(crate) enum ResetBy {
    Requests(Vec<Route>),
    Command(Command),
    Restart,
    Nothing,
}

#[derive(Clone, Debug, Default)]
struct VariableUse {
    /// The error to give if it is not set; `None` if every use has a default.
    if_unset: Option<TargetError>,
    is_credential: bool,
}

/// What is wrong with a target file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct TargetError {
    /// The file, as the user named it.
    pub file: String,
    /// The line and column, counted from 1.
    pub place: Option<(usize, usize)>,
    /// The cause.
    pub message: String,
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.place {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl Target {
    /// Reads a target file of up to 1 MiB, and checks it against a contract.
    pub fn load(path: impl AsRef<Path>, signature: &Signature) -> Result<Target, TargetError> {
        use std::io::Read;
        const MAX_SIZE: u64 = 1 << 20;
        let path = path.as_ref();
        let error =
            |message| TargetError { file: path.display().to_string(), place: None, message };
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
            .map_err(|cause| error(format!("cannot be read: {cause}")))?;
        if bytes.len() as u64 > MAX_SIZE {
            return Err(error("a target file may have at most 1 MiB".into()));
        }
        let text = str::from_utf8(&bytes).map_err(|cause| error(format!("not UTF-8: {cause}")))?;
        Target::parse(path, text, signature)
    }

    /// As [`load`](Self::load), for text that stands for the file at `path`.
    pub fn parse(
        path: impl AsRef<Path>,
        text: &str,
        signature: &Signature,
    ) -> Result<Target, TargetError> {
        read::target(path.as_ref(), crate::value::without_bom(text), signature)
    }

    /// The request that a call would send in the namespace `run`, with its path relative to
    /// `base_url`, and with no variable set. The error is why the call has none.
    pub fn request(
        &self,
        operation: &str,
        request: &Json,
        run: &str,
    ) -> Result<HttpRequest, String> {
        match self.operations.get(operation) {
            Some(Binding::Request(route, _)) => {
                route.request(Values { request, run, variables: &Variables::default() })
            }
            _ => Err(format!("`{operation}` is not bound to a request")),
        }
    }

    /// An error about the file as a whole.
    pub(crate) fn error(&self, message: impl Into<String>) -> TargetError {
        TargetError { file: self.file.clone(), place: None, message: message.into() }
    }

    /// The names of the variables that the file uses.
    pub(crate) fn variable_names(&self) -> impl Iterator<Item = &Text> {
        self.uses.keys()
    }

    /// Whether the variable gets its value from the run, and not from the environment.
    fn provides(&self, name: &str) -> bool {
        let per_instance = is_port(name) || name == "TMP";
        name == FIXTURE_VARIABLE || (per_instance && self.start.is_some())
    }

    /// The variables that the file uses and the environment has.
    fn environment(&self) -> Variables {
        let names = self.variable_names().filter(|name| !self.provides(name));
        Variables(
            names.filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))).collect(),
        )
    }

    /// The variables from the environment, none missing, and those of them to be hidden.
    pub(crate) fn checked_environment(&self) -> Result<(Variables, Secrets), TargetError> {
        let variables = self.environment();
        let mut secrets = Secrets::default();
        for (name, used) in self.uses.iter().filter(|(name, _)| !self.provides(name)) {
            match (variables.0.get(name), &used.if_unset) {
                (None, Some(error)) => return Err(error.clone()),
                // Hiding a very short value would garble every word that contains it.
                (Some(value), _) if used.is_credential && !value.is_empty() => {
                    secrets.add(name, value, value.len() >= 6);
                }
                (Some(value), _) if value.len() >= 4 && !is_port(name) => {
                    secrets.add(name, value, false);
                }
                _ => {}
            }
        }
        // What we start inherits the whole environment, and may print it.
        for (name, value) in std::env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            if let Some(login) = variables::login_in(value) {
                secrets.add(name, login, login.len() >= 6);
            }
            if value.len() >= 8 && variables::names_credential(name) {
                // A contract might expect a word, a phrase or a path, which is no key anyway.
                let is_key = value.contains(|c: char| c.is_ascii_digit())
                    && !value.contains(char::is_whitespace)
                    && !value.starts_with('/');
                secrets.add(name, value, is_key);
            }
        }
        Ok((variables, secrets))
    }
}
