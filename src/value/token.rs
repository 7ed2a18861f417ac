use super::{Json, Object, Text};

/// One of a model's token types: its index in [`Signature::tokens`](crate::model::Signature).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TokenType(pub u16);

/// A stand-in for a value that the system makes up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    /// Which type of token this is.
    pub of: TokenType,
    /// Drawn tokens count from 1, oldest first. Exploration's stale token is 0, and the oracle
    /// gives each further stale value a negative rank, which is never renumbered.
    pub rank: i32,
}

impl Token {
    /// Whether the token stands for a value that the state does not know as drawn.
    pub fn is_stale(self) -> bool {
        self.rank <= 0
    }
}

impl Json {
    /// A token as files write it: `{"$token": label}`.
    pub fn token(label: impl Into<Text>) -> Json {
        Json::Object(Object::from_iter([("$token", Json::String(label.into()))]))
    }

    /// The label, if this is a token as files write it.
    pub fn token_label(&self) -> Option<&str> {
        self.as_object().filter(|fields| fields.len() == 1)?.get("$token")?.as_str()
    }

    /// This value as an object's key: a string itself, a token's label, else its JSON text.
    pub fn to_key(&self) -> Text {
        self.as_str().or(self.token_label()).map_or_else(|| self.to_string().into(), Text::from)
    }
}
