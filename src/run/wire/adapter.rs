//! An adapter process, which answers each line of JSON with one of its own.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::child::{Child, poll};
use super::instance::{Instance, ending};
use crate::run::{Answer, DriverError, Loss};
use crate::target::Template;
use crate::value::Json;

/// A write of up to this many bytes to an empty pipe never blocks.
const PIPE_SIZE: usize = 4096;

pub(super) struct Adapter {
    /// Taken only when this is dropped.
    input: Option<Arc<PipeWriter>>,
    lines: Receiver<Vec<u8>>,
    child: Child,
    has_answered: bool,
    /// Whether a line has timed out, so that the next one out is its answer.
    owes_answer: bool,
    /// Why it cannot be trusted to answer in step any more.
    breakdown: Option<String>,
}

/// Why a line has no answer.
pub(super) enum Silence {
    Timeout(Duration),
    Broken(String),
}

impl Adapter {
    pub fn start(
        instance: &Instance,
        words: &[Template],
        run: &str,
    ) -> Result<Adapter, DriverError> {
        let pipe = || io::pipe().map_err(|cause| instance.error(format!("no pipe: {cause}")));
        let ((stdin, input), (output, stdout)) = (pipe()?, pipe()?);
        let mut command = instance.command(words, instance.values(run));
        command.stdin(stdin).stdout(stdout);
        let child = instance.spawn(command, false)?;
        let (sender, lines) = mpsc::sync_channel(1);
        let limit = instance.target().max_response;
        thread::spawn(move || forward_lines(output, limit, &sender));
        let input = Some(Arc::new(input));
        Ok(Adapter {
            input,
            lines,
            child,
            has_answered: false,
            owes_answer: false,
            breakdown: None,
        })
    }

    /// Whether it is running, and has answered every line. It gets until `deadline` to do so.
    pub fn is_sound(&mut self, instance: &Instance, deadline: Instant) -> bool {
        self.breakdown.is_none()
            && self.child.status().is_none()
            && (!self.owes_answer || self.receive(instance, deadline).is_ok())
    }

    pub fn reset(&mut self, instance: &Instance) -> Result<(), DriverError> {
        let problem = match self.ask(instance, r#"{"reset":true}"#, instance.target().start_timeout)
        {
            Ok(answer) if answer.get("error").is_none() && answer.get("lost").is_none() => {
                return Ok(());
            }
            Ok(answer) => format!("the adapter answered {}", instance.excerpt(&answer.to_string())),
            Err(Silence::Timeout(limit)) => {
                format!("the adapter did not answer within {limit:?}; does it flush each line?")
            }
            Err(Silence::Broken(why)) => why,
        };
        instance.check_limits()?;
        Err(self.error(instance, format!("the reset failed: {problem}")))
    }

    /// What an answer to a step says.
    pub fn read_answer(&mut self, instance: &Instance, answer: Result<Json, Silence>) -> Answer {
        let problem = match answer {
            Ok(Json::Object(mut fields)) if fields.get("lost") != Some(&Json::Bool(true)) => {
                match (fields.remove("response"), fields.get("error")) {
                    (Some(response), _) => {
                        let state = fields.remove("state").filter(|state| *state != Json::Null);
                        return Answer::Response { response, state };
                    }
                    (None, Some(error)) => {
                        format!(
                            "the adapter reported an error: {}",
                            instance.excerpt(&error.to_key())
                        )
                    }
                    (None, None) => format!(
                        "the adapter's answer has neither `response` nor `lost`: {}",
                        instance.excerpt(&Json::Object(fields).to_string())
                    ),
                }
            }
            Ok(_) => return Answer::Lost(Loss::Reported),
            Err(Silence::Timeout(limit)) => return Answer::Lost(Loss::Timeout(limit)),
            Err(Silence::Broken(why)) => why,
        };
        Answer::Failed(self.error(instance, problem).to_string())
    }

    /// Sends a line, and gives the object that answers it.
    pub fn ask(
        &mut self,
        instance: &Instance,
        line: &str,
        limit: Duration,
    ) -> Result<Json, Silence> {
        let startup = if self.has_answered { limit } else { instance.target().start_timeout };
        let limit = limit.max(startup);
        let deadline = Instant::now() + limit;
        let timeout = |why: Option<String>| why.map_or(Silence::Timeout(limit), Silence::Broken);
        if let Some(why) = &self.breakdown {
            return Err(Silence::Broken(why.clone()));
        }
        if self.owes_answer {
            self.receive(instance, deadline).map_err(timeout)?;
        }
        if let Ok(extra) = self.lines.try_recv() {
            let extra = instance.excerpt(&String::from_utf8_lossy(&extra));
            let why = format!("the adapter printed a line that answers nothing: {extra}");
            return Err(Silence::Broken(self.breakdown.insert(why).clone()));
        }
        let line = format!("{line}\n");
        let is_short = line.len() <= PIPE_SIZE;
        // If the adapter has gone, reading says so, and says more.
        let input = self.input.clone();
        let write = move || drop(input.map(|input| (&*input).write_all(line.as_bytes())));
        match is_short {
            true => write(),
            false => drop(thread::spawn(write)),
        }
        self.owes_answer = true;
        self.receive(instance, deadline).map_err(timeout)
    }

    /// The next line. The error is what broke, or `None` if time ran out.
    fn receive(&mut self, instance: &Instance, deadline: Instant) -> Result<Json, Option<String>> {
        let line = loop {
            let left = deadline.saturating_duration_since(Instant::now());
            match self.lines.recv_timeout(left.min(Duration::from_millis(50))) {
                Ok(line) => break Some(line),
                Err(RecvTimeoutError::Disconnected) => break None,
                Err(_) if left.is_zero() || instance.check_limits().is_err() => {
                    return Err(None);
                }
                // Something that it started may be holding the pipe open.
                Err(_) if self.child.status().is_some_and(|status| !status.success()) => {
                    break None;
                }
                Err(_) => {}
            }
        };
        (self.has_answered, self.owes_answer) = (true, false);
        let limit = instance.target().max_response;
        let why = match line.as_deref().map(String::from_utf8_lossy) {
            None => match poll(Duration::from_secs(1), || self.child.status()) {
                Some(status) => format!("the adapter {}", ending(status)),
                None => "the adapter closed its stdout".into(),
            },
            Some(line) if line.len() as u64 > limit => format!(
                "the adapter's answer has more than {limit} bytes, the target's `max_response_bytes`"
            ),
            Some(line) => match Json::parse(&line) {
                Ok(answer @ Json::Object(_)) => return Ok(answer),
                _ => format!(
                    "the adapter's answer is not a JSON object (logs belong on stderr): {}",
                    instance.excerpt(&line)
                ),
            },
        };
        self.breakdown = Some(why);
        Err(self.breakdown.clone())
    }

    /// An error with the adapter's last output, or else the service's.
    fn error(&self, instance: &Instance, message: String) -> DriverError {
        let (error, output) =
            (instance.error(message), self.child.last_output(&instance.setup.secrets));
        if output.is_empty() { error } else { DriverError { output, ..error } }
    }
}

/// Passes on each line that is not blank, cut off just past `limit` bytes.
fn forward_lines(output: PipeReader, limit: u64, lines: &SyncSender<Vec<u8>>) {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let count = output.by_ref().take(limit + 1).read_until(b'\n', &mut line).unwrap_or(0);
        if count == 0 || (!line.trim_ascii().is_empty() && lines.send(line).is_err()) {
            return;
        }
    }
}

impl Drop for Adapter {
    /// The end of its input lets it clean up before it is told to stop.
    fn drop(&mut self) {
        self.input = None;
        if !self.owes_answer && self.breakdown.is_none() {
            poll(Duration::from_millis(500), || self.child.status());
        }
    }
}
