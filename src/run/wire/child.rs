//! Child processes that never outlive us, and the last that they printed.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::target::Secrets;

/// How long a process has between being asked to stop and being killed.
const GRACE: Duration = Duration::from_secs(2);
const KEPT_BYTES: usize = 32 << 10;
const SHOWN_BYTES: usize = 3000;
const SHOWN_LINES: usize = 20;

/// Locks data that stays sound if a holder panics.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks `check` until it gives a value or `limit` has passed, at first often and then less so.
pub(super) fn poll<T>(limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = check();
        if found.is_some() || start.elapsed() >= limit {
            return found;
        }
        let pause = start.elapsed() / 10;
        thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
}

/// A process and all that it starts. Dropping it stops them.
pub(super) struct Child {
    group: Mutex<Box<dyn ChildWrapper>>,
    output: Arc<Mutex<VecDeque<u8>>>,
    listener: JoinHandle<()>,
}

impl Child {
    /// Starts `command`, keeping the end of its stderr, and of its stdout if `hears_stdout`.
    pub fn spawn(mut command: Command, hears_stdout: bool) -> io::Result<Child> {
        let (pipe, writer) = io::pipe()?;
        if hears_stdout {
            command.stdout(writer.try_clone()?);
        }
        command.stderr(writer);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        let group = Mutex::new(command.spawn()?);
        let output = Arc::default();
        let kept = Arc::clone(&output);
        Ok(Child { group, output, listener: thread::spawn(move || keep_end(pipe, &kept)) })
    }

    /// How the process itself ended, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        lock(&self.group).try_wait().ok().flatten()
    }

    /// Whether the process has ended, and so has all that it left in the background.
    pub fn is_gone(&self) -> bool {
        self.status().is_some() && self.listener.is_finished()
    }

    /// The last lines that it printed.
    pub fn last_output(&self, secrets: &Secrets) -> String {
        if self.status().is_some() {
            poll(Duration::from_millis(200), || self.listener.is_finished().then_some(()));
        }
        // Hiding comes before cutting, which could split a secret.
        let text = secrets.hide(&String::from_utf8_lossy(lock(&self.output).make_contiguous()));
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..];
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        printable(&lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
    }
}

/// The text with no character that a terminal would obey.
pub(super) fn printable(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

fn keep_end(mut pipe: PipeReader, kept: &Mutex<VecDeque<u8>>) {
    let mut buffer = [0; 8192];
    loop {
        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(count) => {
                let mut kept = lock(kept);
                kept.extend(&buffer[..count]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Each of these fails only if the group is gone already.
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            if lock(&self.group).signal(SIGTERM).is_ok() {
                poll(GRACE, || self.is_gone().then_some(()));
            }
        }
        let mut group = lock(&self.group);
        let _ = group.start_kill();
        let _ = group.wait();
    }
}
