//! What is wrong with a contract, told with its source line.

use std::fmt;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::source::{Sources, Span};
use crate::model::Place;

/// More would only scroll the first ones away.
const MAX_SHOWN: usize = 20;

/// Why a contract could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum ContractError {
    /// The file could not be read as text.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The contract has mistakes: at most the first 20, in source order.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\nerror: "))]
    Invalid(Vec<Diagnostic>),
}

/// One mistake. It displays as its message, then the source line with a caret, then any help.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// A way forward.
    pub help: Option<String>,
    /// Where it is.
    pub place: Place,
    rendered: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.rendered.strip_prefix("error: ").unwrap_or(&self.rendered))
    }
}

/// A mistake as the parser or checker notes it.
#[derive(Debug)]
pub(super) struct Problem {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Problem {
    pub fn help(&mut self, help: impl Into<String>) {
        self.help = Some(help.into());
    }

    /// Offers the candidate that is spelled most like `name`, if any is close.
    pub fn suggest<S: AsRef<str>>(&mut self, name: &str, candidates: impl IntoIterator<Item = S>) {
        let (lower, reach) = (name.to_lowercase(), (name.chars().count() / 3).clamp(1, 4));
        let near = candidates.into_iter().filter_map(|candidate| {
            let candidate = candidate.as_ref();
            let may_be_near = name.len() <= 64 && candidate.len() <= 64 && candidate != name;
            let distance =
                may_be_near.then(|| strsim::osa_distance(&lower, &candidate.to_lowercase()))?;
            (distance <= reach && distance < name.len()).then(|| (distance, candidate.to_owned()))
        });
        if let Some((_, nearest)) = near.min() {
            self.help(format!("did you mean `{nearest}`?"));
        }
    }

    fn render(self, sources: &Sources) -> Diagnostic {
        let Problem { span, message, help } = self;
        let source = sources.get(span.source);
        let first_line = source.text[span.range()].lines().next().unwrap_or_default();
        let start = span.start as usize;
        let caret = AnnotationKind::Primary.span(start..start + first_line.len());
        let snippet = Snippet::source(&source.text).path(source.name.as_str()).annotation(caret);
        let report = Level::ERROR.primary_title(&message).element(snippet);
        let report = report.elements(help.iter().map(|help| Level::HELP.message(help)));
        let rendered = Renderer::plain().render(&[report]);
        Diagnostic { place: sources.place(span), message, help, rendered }
    }
}

/// The mistakes found so far.
#[derive(Debug, Default)]
pub(super) struct Problems(Vec<Problem>);

impl Problems {
    pub fn add(&mut self, span: Span, message: impl Into<String>) -> &mut Problem {
        self.0.push_mut(Problem { span, message: message.into(), help: None })
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Drops those within `span`, but for the first `known` of all. Returns whether any were.
    pub fn forget_within(&mut self, span: Span, known: usize) -> bool {
        let is_within = |problem: &mut Problem| {
            problem.span.source == span.source
                && (span.start..span.end).contains(&problem.span.start)
        };
        self.0.extract_if(known.., is_within).count() > 0
    }

    /// Whether so many have been found that looking for more is a waste of time.
    pub fn is_full(&self) -> bool {
        self.0.len() >= 5 * MAX_SHOWN
    }

    pub fn into_result(mut self, sources: &Sources) -> Result<(), ContractError> {
        if self.0.is_empty() {
            return Ok(());
        }
        self.0.sort_by_key(|problem| (problem.span.source, problem.span.start));
        self.0.dedup_by_key(|problem| (problem.span.source, problem.span.start));
        let shown = self.0.into_iter().take(MAX_SHOWN);
        Err(ContractError::Invalid(shown.map(|problem| problem.render(sources)).collect()))
    }
}
