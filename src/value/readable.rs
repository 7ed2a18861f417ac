//! Values, and the differences between them, as people read them.

use super::Json;

/// One place where two values differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The place, such as `accounts.alice` or `queue[2]`.
    pub path: String,
    /// What was there, if anything.
    pub before: Option<Json>,
    /// What is there now, if anything.
    pub after: Option<Json>,
}

impl Json {
    /// The value on one line, with tokens and plain field names unquoted.
    pub fn readable(&self) -> String {
        if let Some(label) = self.token_label() {
            return label.escape_debug().to_string();
        }
        match self {
            Json::Array(items) => {
                format!("[{}]", items.iter().map(Json::readable).collect::<Vec<_>>().join(", "))
            }
            Json::Object(fields) => {
                let fields = fields.iter().map(|(k, v)| format!("{}: {}", key(k), v.readable()));
                format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            _ => self.to_string(),
        }
    }

    /// As [`readable`](Self::readable), with the middle of a long value left out.
    pub fn brief(&self) -> String {
        const KEPT: usize = 150;
        let text = self.readable();
        let head = text.char_indices().nth(KEPT);
        match (head, text.char_indices().nth_back(KEPT)) {
            (Some((head, _)), Some((tail, _))) if head < tail => {
                format!("{} ... {}", &text[..head], &text[tail..])
            }
            _ => text,
        }
    }

    /// The smallest places at which `after` differs from this value.
    pub fn changes(&self, after: &Json) -> Vec<Change> {
        let mut changes = Vec::new();
        compare(String::new(), Some(self), Some(after), &mut changes);
        changes
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let show = |side: &Option<Json>| side.as_ref().map_or("(absent)".into(), Json::readable);
        write!(f, "{}: {} -> {}", self.path, show(&self.before), show(&self.after))
    }
}

fn key(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-#".contains(c));
    if is_plain && !name.is_empty() { name.into() } else { Json::from(name).to_string() }
}

fn compare(path: String, before: Option<&Json>, after: Option<&Json>, changes: &mut Vec<Change>) {
    let is_token = |side: Option<&Json>| side.is_some_and(|json| json.token_label().is_some());
    match (before, after) {
        _ if before == after => {}
        (Some(Json::Object(old)), Some(Json::Object(new)))
            if !is_token(before) && !is_token(after) =>
        {
            let added = new.iter().filter(|(name, _)| old.get(name).is_none());
            let dot = if path.is_empty() { "" } else { "." };
            for (name, _) in old.iter().chain(added) {
                compare(format!("{path}{dot}{}", key(name)), old.get(name), new.get(name), changes);
            }
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(format!("{path}[{index}]"), Some(old), Some(new), changes);
            }
        }
        _ => changes.push(Change { path, before: before.cloned(), after: after.cloned() }),
    }
}
