//! A check's results as text and as JSON.

use super::liveness;
use super::style::{self, BAD, FAINT, STRONG, UNSURE, counted, paint};
use crate::check::{Kind, PropertyResult, Report, Unmet, Witness, WitnessStep};
use crate::explore::Extent;
use crate::json;
use crate::limits::Verdict;
use crate::model::{Fault, Signature};
use crate::value::{Json, Object};

/// A longer path is shown by its two ends, and a longer value by its start. JSON has them whole.
const MOST_STEPS: usize = 200;
const MOST_COLUMNS: usize = 400;

pub(crate) fn text(signature: &Signature, report: &Report) -> String {
    let mut lines = vec![format!(
        "{}: {}, {}, depth {} ({})",
        paint(STRONG, &signature.name),
        counted(report.states, "state"),
        counted(report.transitions, "transition"),
        report.depth,
        report.extent,
    )];
    let is_unsure = report.properties.iter().any(|p| p.verdict == Verdict::Inconclusive);
    for property in &report.properties {
        let verdict = style::verdict(property.verdict, if is_unsure { 12 } else { 8 });
        let steps = property.witness.as_ref().filter(|_| property.kind == Kind::Reachable);
        let steps =
            steps.map(|witness| format!(", in {}", counted(witness.steps.len() as u64, "step")));
        let steps = steps.or_else(|| liveness::doubt(property).map(|doubt| format!(": {doubt}")));
        lines.push(format!("  {verdict}  {}{}", title(property), steps.unwrap_or_default()));
    }
    let warning = paint(UNSURE, "warning");
    lines.extend(report.warnings.iter().map(|message| format!("{warning}: {message}")));
    for property in report.properties.iter().filter(|p| went_wrong(p)) {
        lines.push(String::new());
        lines.extend(violation(signature, property, property.witness.as_ref()));
    }
    lines.extend([String::new(), conclusion(report)]);
    lines.into_iter().map(|line| shortened(line) + "\n").collect()
}

fn shortened(mut line: String) -> String {
    if line.len() > MOST_COLUMNS {
        line.truncate(line.floor_char_boundary(MOST_COLUMNS));
        line.push_str(&paint(FAINT, " ..."));
    }
    line
}

pub(super) fn title(property: &PropertyResult) -> String {
    match property.kind {
        Kind::Invariant => format!("invariant {}", property.name),
        Kind::Reachable => format!("reachable {}", property.name),
        Kind::Liveness => format!("liveness {}", property.name),
        Kind::Deadlock => "no deadlock".into(),
        Kind::Assertion | Kind::Error => property.name.clone(),
    }
}

pub(super) fn conclusion(report: &Report) -> String {
    let mut text = match (report.verdict(), report.extent) {
        (Verdict::Inconclusive, _) if let Some(walks) = report.walks => {
            let walks = counted(walks, "random walk");
            format!(
                "{} {walks} found no violation, but walks prove nothing.",
                paint(UNSURE, "Inconclusive.")
            )
        }
        (Verdict::Holds, Extent::Complete) => paint(style::GOOD, "Every property holds."),
        (Verdict::Holds, _) => paint(style::GOOD, "Every property holds within the bounds."),
        (Verdict::Violated, Extent::Stopped) if report.stop.is_none() && report.states > 0 => {
            paint(BAD, "Violated.") + " The search stopped there; --keep-going searches on."
        }
        (Verdict::Violated, _) => paint(BAD, "Violated."),
        (Verdict::Inconclusive, Extent::Bounded) if report.stop.is_none() => {
            paint(UNSURE, "Inconclusive.") + " The answer may lie past a bound or the depth."
        }
        (Verdict::Inconclusive, _) => paint(UNSURE, "Inconclusive."),
    };
    text.extend(report.stop.map(|stop| format!(" The search was stopped by {stop}.")));
    text.extend(report.growing.iter().map(|name| {
        format!("\nThe variable growing fastest is `{name}`; a `bound` on it would help.")
    }));
    text
}

/// Whether there is a [`violation`] to describe.
pub(super) fn went_wrong(property: &PropertyResult) -> bool {
    property.verdict == Verdict::Violated || property.fault.is_some()
}

/// What went wrong, with the steps of `witness`.
pub(super) fn violation(
    signature: &Signature,
    property: &PropertyResult,
    witness: Option<&Witness>,
) -> Vec<String> {
    let name = &property.name;
    let headline = match (&property.fault, property.kind) {
        (Some(fault), _) if fault.is_limit() => format!("Evaluation gave up: {}", fault.message),
        (Some(fault), Kind::Error) => format!("Evaluation error: {}", fault.message),
        (Some(fault), _) => format!("Assertion: {}", fault.message),
        (None, Kind::Reachable) => format!("No reachable state meets {name}."),
        (None, Kind::Deadlock) => {
            "Deadlock: no step is possible, and the state is not `terminal`.".into()
        }
        (None, Kind::Liveness) => {
            format!("{name}{} can stay unmet for ever.", liveness::arguments(property))
        }
        (None, _) => format!("{name} is false."),
    };
    let tone = if property.verdict == Verdict::Violated { BAD } else { UNSURE };
    let mut lines = vec![paint(tone, headline)];
    lines.extend(property.fault.iter().flat_map(source_lines));
    let lasso = if let Some(Unmet::Never(lasso)) = &property.unmet { Some(lasso) } else { None };
    if let Some(witness) = witness {
        describe_witness(signature, witness, lasso.map(|lasso| lasso.owed_from), &mut lines);
    }
    let fairness = lasso.iter().flat_map(|lasso| liveness::fairness(signature, lasso));
    lines.extend(fairness.map(|line| format!("  {line}")));
    if !property.explanation.is_empty() {
        lines.push("  where".into());
        let parts = property.explanation.iter();
        lines.extend(
            parts.map(|(source, value)| format!("         {source} = {}", value.readable())),
        );
    }
    lines
}

fn source_lines(fault: &Fault) -> Vec<String> {
    let Some(place) = &fault.place else { return Vec::new() };
    let source = place.source.trim();
    let source = (!source.is_empty()).then(|| format!("    {source}"));
    [format!("  at {place}")].into_iter().chain(source).collect()
}

pub(super) fn describe_witness(
    signature: &Signature,
    witness: &Witness,
    owed_from: Option<usize>,
    lines: &mut Vec<String>,
) {
    let variables = |state: &Json| -> Vec<String> {
        let values =
            signature.variables.iter().filter_map(|v| Some((&v.name, state.get(&v.name)?)));
        values.map(|(name, value)| format!("         {name} = {}", value.readable())).collect()
    };
    lines.push("  start".into());
    lines.extend(variables(&witness.initial));
    let total = witness.steps.len();
    let hidden = MOST_STEPS / 2..total.saturating_sub(MOST_STEPS / 2);
    let mark =
        |taken| (owed_from == Some(taken)).then(|| paint(STRONG, format!("  {}", liveness::OWED)));
    for (index, step) in witness.steps.iter().enumerate() {
        lines.extend(mark(index));
        if witness.loop_from == Some(index) {
            lines.push(paint(STRONG, "  and then, again and again:"));
        }
        if !hidden.contains(&index) {
            lines.push(format!("  {:>4}. {}", index + 1, step_line(signature, step)));
            lines.extend(step.changes.iter().map(|change| format!("           {change}")));
        } else if index == hidden.start {
            lines.push(format!(
                "        ({}; --json has them)",
                counted(hidden.len() as u64, "more step")
            ));
        }
    }
    lines.extend(mark(total));
    if witness.loop_from == Some(total) {
        lines.push(paint(STRONG, "  and then nothing more has to happen."));
    }
    if total > 1 && witness.loop_from.is_none() && signature.tokens.is_empty() {
        lines.push("  end".into());
        lines.extend(variables(witness.last_state()));
    }
}

fn step_line(signature: &Signature, step: &WitnessStep) -> String {
    let outcome = match &step.outcome {
        None => paint(BAD, "fails"),
        Some(_) if signature.operation(step.call.operation).is_action => paint(FAINT, "(action)"),
        Some(outcome) => format!("=> {outcome}"),
    };
    format!("{} {outcome}", paint(STRONG, signature.describe(&step.call)))
}

pub(crate) fn json(signature: &Signature, report: &Report) -> Object {
    let properties = report.properties.iter().map(|property| property_json(signature, property));
    let mut object = Object::from_iter([
        ("contract", signature.name.clone().into()),
        ("verdict", json!(report.verdict())),
        ("extent", json!(report.extent)),
        ("states", report.states.into()),
        ("transitions", report.transitions.into()),
        ("depth", report.depth.into()),
        ("properties", Json::Array(properties.collect())),
        ("warnings", json!(report.warnings)),
    ]);
    if let Some(walks) = report.walks {
        object.insert("walks", walks);
    }
    if let Some(stop) = report.stop {
        object.insert("stopped_by", json!(stop));
        object.insert("growing", json!(report.growing));
    }
    object
}

fn property_json(signature: &Signature, property: &PropertyResult) -> Json {
    let mut fields = vec![
        ("name", property.name.as_str().into()),
        ("kind", json!(property.kind)),
        ("verdict", json!(property.verdict)),
    ];
    if let Some(witness) = &property.witness {
        let steps = witness.steps.iter().map(|step| step_json(signature, step));
        fields.extend([
            ("initial", witness.initial.clone()),
            ("steps", Json::Array(steps.collect())),
        ]);
        fields.extend(witness.loop_from.map(|index| ("loop_from", index.into())));
    }
    fields.extend(property.unmet.iter().flat_map(|unmet| liveness::json(signature, unmet)));
    if let Some(fault) = &property.fault {
        fields.push(("message", fault.to_string().into()));
        fields.extend(fault.place.iter().map(|place| ("line", place.line.into())));
    }
    if !property.explanation.is_empty() {
        let parts = property.explanation.iter().map(|(source, value)| {
            Object::from_iter([("source", source.as_str().into()), ("value", value.clone())]).into()
        });
        fields.push(("explanation", Json::Array(parts.collect())));
    }
    Object::from_iter(fields).into()
}

fn step_json(signature: &Signature, step: &WitnessStep) -> Json {
    let operation = signature.operation(step.call.operation);
    let mut fields = vec![
        ("operation", operation.name.clone().into()),
        ("request", step.call.request.clone()),
        ("outcome", json!(step.outcome)),
        ("state", step.state.clone()),
    ];
    fields.extend(operation.is_action.then(|| ("action", true.into())));
    if !step.bind.is_empty() {
        let bind = step.bind.iter().map(|(label, pointer)| (label.clone(), pointer.clone().into()));
        fields.push(("bind", Object::from_iter(bind).into()));
    }
    Object::from_iter(fields).into()
}
