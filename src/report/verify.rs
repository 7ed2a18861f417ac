//! What `verify` found, as text and as JSON.

use std::path::Path;

use super::style::{self, counted};
use crate::limits::Verdict;
use crate::model::DeadEnd;
use crate::oracle::{Attempt, Cause, Doubt, Judged, Placed, Reason, Rejected};
use crate::value::{Json, Object};

/// Each file, with the traces in it.
pub(crate) struct Traces<'a>(pub Vec<(&'a Path, Vec<Judged>)>);

impl Traces<'_> {
    fn each(&self) -> impl Iterator<Item = (&Path, &Judged)> {
        self.0.iter().flat_map(|(file, all)| all.iter().map(|judged| (*file, judged)))
    }

    pub fn verdict(&self) -> Verdict {
        self.each().map(|(_, judged)| judged.verdict()).max().unwrap_or(Verdict::Inconclusive)
    }

    /// What to call one of all the traces in a file.
    pub fn title(file: &Path, all: &[Judged], index: usize) -> String {
        match all[index].name.as_str() {
            "" if all.len() == 1 => file.display().to_string(),
            "" => format!("{}, trace {}", file.display(), index + 1),
            name => format!("{}, {}", file.display(), Json::from(name)),
        }
    }

    pub fn text(&self) -> String {
        let (mut lines, mut rejected) = (Vec::new(), Vec::new());
        for (file, all) in &self.0 {
            for (index, judged) in all.iter().enumerate() {
                let verdict = style::verdict(judged.verdict(), "inconclusive".len());
                let steps = counted(judged.steps as u64, "step");
                let line = format!("{verdict}  {} ({steps})", Self::title(file, all, index));
                match &judged.result {
                    Ok(_) => lines.push(line),
                    Err(rejection) => {
                        rejected.push(line);
                        rejected.extend(rejection.to_string().lines().map(|it| format!("  {it}")));
                        rejected.push(String::new());
                    }
                }
            }
        }
        // Last, so that they do not scroll away.
        lines.append(&mut rejected);
        let count = |verdict| self.each().filter(|(_, judged)| judged.verdict() == verdict).count();
        if let total @ 2.. = self.each().count() {
            lines.push(format!(
                "{}: {} fit the contract, {} violated, {} inconclusive.",
                counted(total as u64, "trace"),
                count(Verdict::Holds),
                count(Verdict::Violated),
                count(Verdict::Inconclusive),
            ));
        }
        lines.join("\n")
    }

    pub fn json(&self) -> Json {
        let trace = |(file, judged): (&Path, &Judged)| {
            let mut fields = Object::default();
            fields.insert("file", file.to_string_lossy().as_ref());
            if !judged.name.is_empty() {
                fields.insert("name", judged.name.as_str());
            }
            fields.insert("verdict", crate::json!(judged.verdict()));
            fields.insert("steps", judged.steps);
            match &judged.result {
                Ok(explanation) => add_order(&mut fields, &explanation.order),
                Err(rejection) => {
                    fields.insert("message", rejection.to_string());
                    add_rejection(&mut fields, rejection);
                }
            }
            Json::Object(fields)
        };
        let traces = Json::Array(self.each().map(trace).collect());
        Json::Object(Object::from_iter([
            ("verdict", crate::json!(self.verdict())),
            ("traces", traces),
        ]))
    }
}

fn add_order(fields: &mut Object, order: &[Placed]) {
    let place =
        |it: &Placed| it.step.map_or_else(|| it.call.as_str().into(), |index| (index + 1).into());
    if !order.is_empty() {
        fields.insert("order", order.iter().map(place).collect::<Vec<Json>>());
    }
}

fn add_rejection(fields: &mut Object, rejected: &Rejected) {
    let cause = match &rejected.cause {
        Cause::Mismatch => "mismatch",
        Cause::ContractFault => "contract_fault",
        Cause::Doubt(Doubt::Assumption(..)) => "assumption",
        Cause::Doubt(Doubt::Limit(_)) => "evaluation_limit",
        Cause::Doubt(Doubt::HiddenValue(_)) => "hidden_value",
        Cause::Doubt(Doubt::TooManyReadings(_)) => "too_many_readings",
        Cause::BadStep(_) => "bad_step",
        Cause::Stopped(stop) => {
            fields.insert("limit", crate::json!(stop));
            "stopped"
        }
    };
    fields.insert("cause", cause);
    if let Some((index, step)) = &rejected.step {
        fields.insert("step", index + 1);
        fields.insert("operation", step.operation.clone());
    }
    if let Some(line) = rejected.line {
        fields.insert("line", line);
    }
    if let Some(key) = &rejected.key {
        fields.insert("key", key.clone());
    }
    add_order(fields, &rejected.order);
    fields.insert("attempts", rejected.attempts.iter().map(attempt).collect::<Vec<_>>());
}

fn attempt(attempt: &Attempt) -> Json {
    Json::Object(Object::from_iter([
        ("step", attempt.step.map_or(Json::Null, |index| (index + 1).into())),
        ("call", attempt.call.as_str().into()),
        ("state", attempt.state.clone()),
        ("reasons", Json::Array(attempt.reasons.iter().map(reason).collect())),
    ]))
}

fn reason(reason: &Reason) -> Json {
    let mut fields = Object::from_iter([("message", reason.to_string().into())]);
    if let Reason::Mismatch { outcome, file, line, .. } = reason {
        fields.insert("outcome", outcome.clone());
        fields.insert("source", format!("{file}:{line}"));
    }
    if let Reason::DeadEnd(DeadEnd::Blocked(_, place) | DeadEnd::Unobserved(_, place)) = reason {
        fields.insert("source", format!("{}:{}", place.file, place.line));
    }
    if let Reason::Mismatch { mismatch, .. }
    | Reason::State(mismatch)
    | Reason::DeadEnd(DeadEnd::Unobserved(mismatch, _)) = reason
    {
        fields.insert("path", mismatch.path.as_str());
        fields.insert("expected", mismatch.expected.as_str());
        if let Some(seen) = &mismatch.seen {
            fields.insert("seen", seen.clone());
        }
    }
    Json::Object(fields)
}
