//! Contract files: their syntax, types and meaning.
//!
//! `syntax` parses the text, `checker` turns that into the typed trees of `ir`, and `eval` runs
//! those on the values of `value`.

mod checker;
mod error;
mod eval;
mod ir;
mod json;
mod limits;
mod model;
mod pack;
mod partition;
mod source;
mod syntax;
mod table;
mod types;
mod value;

use std::fs::File;
use std::io::{self, Read as _};
use std::path::Path;
use std::sync::OnceLock;

pub use self::error::{ContractError, Diagnostic};
use self::limits::MAX_SOURCE;
pub use self::value::State;
use crate::model::{Call, Fault, Signature};

/// A checked `.contract` file. It is a [`Model`](crate::Model).
///
/// ```
/// use statewalk::{Contract, Model};
///
/// let source = "contract Counter
///     const Start = 0
///     state count: int = Start
///     operation Add() { count += 1 }";
/// let counter = Contract::parse("counter.contract", source, &[("Start".into(), "5".into())])?;
/// let start = &counter.initial()?[0];
/// assert_eq!(counter.state_to_json(start).to_string(), r#"{"count":5}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contract {
    program: ir::Program,
    signature: Signature,
    /// The declared names, for expressions that are compiled later.
    globals: checker::Globals,
    /// Replaces the initial states.
    start: Option<State>,
    /// For each operation whose domain is constant, its calls, once they have been asked for.
    constant_calls: Vec<OnceLock<Result<Vec<Call>, Fault>>>,
    partition: OnceLock<partition::Partition>,
}

impl Contract {
    /// Checks a contract's text. `file_name` appears in messages. Each override is a constant's
    /// name and an expression for its value, as in `--set NAME=EXPR`.
    pub fn parse(
        file_name: &str,
        source: &str,
        overrides: &[(String, String)],
    ) -> Result<Contract, ContractError> {
        if source.len() > MAX_SOURCE {
            return Err(ContractError::Unreadable { path: file_name.into(), cause: too_large() });
        }
        checker::check_file(file_name, source, overrides)
    }

    /// Reads a file and [parses](Self::parse) it.
    pub fn load(
        path: impl AsRef<Path>,
        overrides: &[(String, String)],
    ) -> Result<Contract, ContractError> {
        let path = path.as_ref();
        let source =
            read(path).map_err(|cause| ContractError::Unreadable { path: path.into(), cause })?;
        Contract::parse(&path.to_string_lossy(), &source, overrides)
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_SOURCE as u64 + 1).read_to_end(&mut bytes)? > MAX_SOURCE {
        return Err(too_large());
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8 text"))
    })
}

fn too_large() -> io::Error {
    let message = format!("a contract may be at most {} MiB", MAX_SOURCE >> 20);
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}
