//! Why a liveness property does not hold, in words and as JSON.

use crate::check::{Excuse, Lasso, PropertyResult, Unmet};
use crate::json;
use crate::model::Signature;
use crate::value::{Json, Object};

const MOST_CALLS: usize = 8;

pub(super) const OWED: &str =
    "the left side holds here, and from here on the right side never does";

/// The arguments for which a property does not hold, as in `(seat: 0)`; empty if it takes none.
pub(super) fn arguments(property: &PropertyResult) -> String {
    let (Some(Unmet::Never(Lasso { arguments, .. })) | Some(Unmet::Cut(arguments))) =
        &property.unmet
    else {
        return String::new();
    };
    let fields = arguments.as_object().into_iter().flat_map(|fields| fields.iter());
    let fields: Vec<_> =
        fields.map(|(name, value)| format!("{name}: {}", value.readable())).collect();
    if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) }
}

/// Why a property is inconclusive, if a cut step is to blame.
pub(super) fn doubt(property: &PropertyResult) -> Option<String> {
    let instance = format!("{}{}", property.name, arguments(property));
    matches!(property.unmet, Some(Unmet::Cut(_)))
        .then(|| format!("a step was cut while {instance} was still unmet"))
}

/// Lines that say what the loop does about each step that it could take.
pub(super) fn fairness(signature: &Signature, lasso: &Lasso) -> Vec<String> {
    let mut lines = Vec::new();
    for (excuse, heading) in [
        (Excuse::Taken, "the loop takes"),
        (Excuse::Starved, "it starves these, as they are only weakly fair and not always possible"),
        (Excuse::Outlived, "these are fair, but their tokens leave the state"),
        (Excuse::Unfair, "these are possible, but not `fair`"),
    ] {
        let steps: Vec<_> = lasso.possible.iter().filter(|step| step.excuse == excuse).collect();
        lines.extend(steps.first().map(|_| format!("{heading}:")));
        lines.extend(
            steps
                .iter()
                .take(MOST_CALLS)
                .map(|step| format!("  {}", signature.describe(&step.call))),
        );
        lines.extend(
            steps.get(MOST_CALLS).map(|_| format!("  and {} more", steps.len() - MOST_CALLS)),
        );
    }
    lines.extend(lasso.possible.is_empty().then(|| "no step can change the state".into()));
    lines
}

/// The fields that a liveness property adds to its JSON.
pub(super) fn json(signature: &Signature, unmet: &Unmet) -> Vec<(&'static str, Json)> {
    let lasso = match unmet {
        Unmet::Cut(arguments) => return vec![("arguments", arguments.clone())],
        Unmet::Never(lasso) => lasso,
    };
    let possible = lasso.possible.iter().map(|step| {
        let operation = signature.operation(step.call.operation).name.clone();
        let fields = [
            ("operation", operation.into()),
            ("request", step.call.request.clone()),
            ("status", json!(step.excuse)),
        ];
        Object::from_iter(fields).into()
    });
    vec![
        ("arguments", lasso.arguments.clone()),
        ("owed_from", lasso.owed_from.into()),
        ("fairness", Json::Array(possible.collect())),
    ]
}
