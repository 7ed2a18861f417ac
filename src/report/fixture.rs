//! What the `fixture` command says.

use std::path::{Path, PathBuf};

use super::check::describe_witness;
use super::style::{self, counted};
use crate::check::Witness;
use crate::json;
use crate::limits::Verdict;
use crate::model::Signature;
use crate::value::{Json, Object};

const MOST_STATES: usize = 10;

pub(crate) enum Finding<'a> {
    Captured {
        file: &'a Path,
        entries: usize,
    },
    /// The calls can end in any of these states.
    Ambiguous(Vec<Json>),
    Valid(Vec<PathBuf>),
    Reached {
        way: &'a Witness,
        file: Option<&'a Path>,
    },
    /// There is no such state, or none was found.
    Nothing(Verdict, String),
}

impl Finding<'_> {
    pub fn verdict(&self) -> Verdict {
        match self {
            Finding::Ambiguous(_) => Verdict::Inconclusive,
            Finding::Nothing(verdict, _) => *verdict,
            _ => Verdict::Holds,
        }
    }

    pub fn text(&self, signature: &Signature) -> String {
        let mut lines = Vec::new();
        match self {
            Finding::Captured { file, .. } => lines.push(format!("Wrote {}.", file.display())),
            Finding::Ambiguous(states) => {
                lines.push(format!(
                    "There are {} states to choose from, with --pick N:",
                    states.len()
                ));
                let shown = states.iter().take(MOST_STATES).zip(1..);
                lines.extend(
                    shown.map(|(state, number)| format!("  {number:>2}. {}", state.readable())),
                );
            }
            Finding::Valid(files) => {
                let valid = style::paint(style::GOOD, "valid");
                lines.extend(files.iter().map(|file| format!("{valid}  {}", file.display())));
            }
            Finding::Reached { way, file } => {
                lines.push(format!("Reached in {}.", counted(way.steps.len() as u64, "step")));
                describe_witness(signature, way, None, &mut lines);
                lines.extend(file.map(|file| format!("Wrote {}.", file.display())));
            }
            Finding::Nothing(_, message) => lines.push(message.clone()),
        }
        lines.join("\n")
    }

    pub fn json(&self, signature: &Signature) -> Object {
        let name = |file: &Path| Json::from(file.display().to_string());
        let fields = match self {
            Finding::Captured { file, entries } => {
                vec![("file", name(file)), ("entries", (*entries).into())]
            }
            Finding::Ambiguous(states) => vec![("states", states.clone().into())],
            Finding::Valid(files) => {
                vec![("files", Json::Array(files.iter().map(|it| name(it)).collect()))]
            }
            Finding::Reached { way, file } => {
                let calls =
                    way.steps.iter().filter(|it| !signature.operation(it.call.operation).is_action);
                let file = file.map_or(Json::Null, name);
                vec![
                    ("steps", way.steps.len().into()),
                    ("calls", calls.count().into()),
                    ("file", file),
                ]
            }
            Finding::Nothing(_, message) => vec![("message", message.as_str().into())],
        };
        fields.into_iter().chain([("verdict", json!(self.verdict()))]).collect()
    }
}
