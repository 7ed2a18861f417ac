//! One running copy of a system: its variables, its process, and commands run against it.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::net::TcpListener;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;

use super::Setup;
use super::child::{Child, lock, poll};
use crate::run::DriverError;
use crate::target::{FIXTURE_VARIABLE, Target, Template, Values, Variables, is_port};
use crate::value::Json;

/// The fields are dropped in order, so processes end before their folder and ports are let go.
pub(super) struct Instance {
    service: Option<Child>,
    /// Commands that have ended, but left something running.
    lingering: Mutex<Vec<Child>>,
    folder: Option<TempDir>,
    ports: Vec<Port>,
    /// The variables that we chose, which children get in their environment too.
    provided: Variables,
    variables: Variables,
    pub setup: Arc<Setup>,
}

impl Instance {
    /// Chooses ports and a folder. Nothing is started yet.
    pub fn new(setup: Arc<Setup>) -> Result<Instance, DriverError> {
        let mut instance = Instance {
            service: None,
            lingering: Mutex::default(),
            folder: None,
            ports: Vec::new(),
            provided: Variables::default(),
            variables: setup.environment.clone(),
            setup,
        };
        instance.provide().map_err(|cause| {
            DriverError::new(format!("cannot get a port and a folder for the service: {cause}"))
        })?;
        Ok(instance)
    }

    fn provide(&mut self) -> std::io::Result<()> {
        let (target, provided) = (&self.setup.target, &mut self.provided.0);
        if target.start.is_some() {
            let names = target.variable_names().filter(|name| is_port(name)).cloned();
            for name in names.collect::<BTreeSet<_>>() {
                let port = Port::free()?;
                provided.insert(name, port.0.to_string());
                self.ports.push(port);
            }
            let folder = self.folder.insert(TempDir::with_prefix("statewalk-")?);
            provided.insert("TMP".into(), folder.path().display().to_string());
        }
        if let Some(fixture) = self.setup.launch.fixture.as_ref().filter(|_| target.takes_fixture) {
            let path = std::path::absolute(fixture)?;
            provided.insert(FIXTURE_VARIABLE.into(), path.display().to_string());
        }
        self.variables.0.extend(provided.clone());
        Ok(())
    }

    pub fn target(&self) -> &Target {
        &self.setup.target
    }

    /// The value of `PORT`, if we chose one.
    pub fn port(&self) -> Option<&str> {
        self.provided.0.get("PORT").map(String::as_str)
    }

    /// What fills a template outside a call.
    pub fn values<'a>(&'a self, run: &'a str) -> Values<'a> {
        Values { request: &Json::Null, run, variables: &self.variables }
    }

    /// Starts the service, if the target has one to start.
    pub fn start(&mut self, run: &str) -> Result<(), DriverError> {
        if let Some(words) = &self.target().start {
            let command = self.command(words, self.values(run));
            self.service = Some(self.spawn(command, true)?);
        }
        Ok(())
    }

    /// A command that runs in the target's folder, with no input.
    pub fn command(&self, words: &[Template], values: Values) -> Command {
        let target = self.target();
        let program = words[0].fill(values);
        let mut command = match program.contains(std::path::is_separator) {
            true => Command::new(target.folder.join(program)),
            false => Command::new(program),
        };
        command.args(words[1..].iter().map(|word| word.fill(values)));
        command.current_dir(&target.folder).stdin(Stdio::null()).env_remove(FIXTURE_VARIABLE);
        command.envs(self.provided.0.iter().map(|(name, value)| (name.as_str(), value)));
        command.envs(target.env.iter().map(|(name, value)| (name.as_str(), value.fill(values))));
        command
    }

    pub fn spawn(&self, command: Command, hears_stdout: bool) -> Result<Child, DriverError> {
        self.check_limits()?;
        let program = command.get_program().display().to_string();
        Child::spawn(command, hears_stdout)
            .map_err(|cause| self.error(format!("cannot run `{program}`: {cause}")))
    }

    /// Runs a command to its end, and gives its stdout. `what` names it in errors.
    pub fn run(
        &self,
        what: &str,
        mut command: Command,
        limit: Duration,
    ) -> Result<String, DriverError> {
        let failed = |cause| self.error(format!("cannot keep the output of {what}: {cause}"));
        // Unlike a pipe, a file neither fills up nor is held open by a process left behind.
        let mut stdout = tempfile::tempfile().map_err(failed)?;
        command.stdout(stdout.try_clone().map_err(failed)?);
        let child = self.spawn(command, false)?;
        let status = self.wait(limit, || child.status())?;
        let mut printed = Vec::new();
        stdout.rewind().map_err(failed)?;
        stdout.take(self.target().max_response).read_to_end(&mut printed).map_err(failed)?;
        let printed = String::from_utf8_lossy_owned(printed);
        let problem = match status {
            Some(status) if status.success() => {
                let mut lingering = lock(&self.lingering);
                lingering.push(child);
                lingering.retain(|child| !child.is_gone());
                return Ok(printed);
            }
            Some(status) => format!("{what} {}", ending(status)),
            None => format!("{what} did not end within {limit:?}"),
        };
        let said = [child.last_output(&self.setup.secrets), self.excerpt(&printed)];
        let said = said.iter().filter(|text| !text.is_empty()).map(|text| format!(": {text}"));
        Err(self.error(problem + &said.collect::<String>()))
    }

    /// As [`poll`], but a limit ends the wait.
    pub fn wait<T>(
        &self,
        limit: Duration,
        mut check: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, DriverError> {
        poll(limit, || self.check_limits().map(|()| check()).transpose()).transpose()
    }

    pub fn check_limits(&self) -> Result<(), DriverError> {
        let stop = self.setup.launch.limits.expired();
        stop.map_or(Ok(()), |stop| Err(DriverError::new(format!("{stop} stopped the run"))))
    }

    /// How the service that we started has ended, if it has.
    pub fn death(&self) -> Option<String> {
        let service = self.service.as_ref()?;
        // A launcher may succeed, and leave the service running in the background.
        let status = service.status().filter(|status| !status.success() || service.is_gone())?;
        Some(format!("the service {}", ending(status)))
    }

    /// An error that is fit to show, with the service's last output.
    pub fn error(&self, message: String) -> DriverError {
        let secrets = &self.setup.secrets;
        let output = self.service.as_ref().map(|service| service.last_output(secrets));
        DriverError { message: secrets.hide(&message), output: output.unwrap_or_default() }
    }

    /// The start of something that the system sent, on one line and fit to show.
    pub fn excerpt(&self, text: &str) -> String {
        let text = self.setup.secrets.hide(text.trim());
        let start = &text[..text.floor_char_boundary(200)];
        let more = if start.len() < text.len() { "..." } else { "" };
        start.replace(char::is_control, " ") + more
    }
}

/// How a process ended, as the rest of a sentence about it.
pub(super) fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with code {code}"),
        None => format!("was ended by {status}"),
    }
}

/// A port that was free, and that no other instance of ours has been given.
struct Port(u16);

static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

impl Port {
    fn free() -> std::io::Result<Port> {
        loop {
            let port = TcpListener::bind(("127.0.0.1", 0))?.local_addr()?.port();
            if lock(&TAKEN).insert(port) {
                return Ok(Port(port));
            }
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        lock(&TAKEN).remove(&self.0);
    }
}
