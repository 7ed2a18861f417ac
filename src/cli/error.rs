use std::io::Write;

use crate::report::style::{BAD, paint};
use crate::value::Json;

/// Bad input, or a target that would not start: exit code 2.
#[derive(Debug)]
pub(super) struct CliError {
    /// The whole message, styled for a terminal.
    text: String,
}

impl CliError {
    pub(super) fn new(message: impl std::fmt::Display) -> CliError {
        CliError { text: format!("{}: {message}", paint(BAD, "error")) }
    }

    /// An error about a file.
    pub(super) fn in_file(path: &std::path::Path, cause: impl std::fmt::Display) -> CliError {
        CliError::new(format_args!("{}: {cause}", path.display()))
    }

    pub(super) fn print(&self, is_json: bool) {
        // There is nowhere left to report a failure to print.
        let _ = writeln!(anstream::stderr(), "{}", self.text);
        if is_json {
            let plain = anstream::adapter::strip_str(&self.text).to_string();
            let _ = writeln!(std::io::stdout(), r#"{{"error":{}}}"#, Json::from(plain));
        }
    }
}

impl<E: std::error::Error> From<E> for CliError {
    fn from(error: E) -> CliError {
        CliError::new(error)
    }
}
