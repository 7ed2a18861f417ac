use crate::value::Token;

/// How a step changed the tokens. Empty when it drew none and none left the state.
///
/// Tokens here are numbered as during the step: those of the state it began in, then those drawn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Renaming {
    /// The tokens that the step drew, in order of type and rank.
    pub drawn: Vec<Token>,
    /// The tokens, old or just drawn, that are not in the next state, in order of type and rank.
    pub dropped: Vec<Token>,
}

impl Renaming {
    /// What `token` is called in the next state, if it is still there. Stale tokens never change.
    pub fn apply(&self, token: Token) -> Option<Token> {
        if token.is_stale() {
            return Some(token);
        }
        let before = self.dropped.binary_search(&token).err()?;
        let first_of_type = self.dropped.partition_point(|dropped| dropped.of < token.of);
        Some(Token { rank: token.rank - (before - first_of_type) as i32, ..token })
    }

    /// Whether the step left all tokens as they were.
    pub fn is_empty(&self) -> bool {
        self.drawn.is_empty() && self.dropped.is_empty()
    }
}
