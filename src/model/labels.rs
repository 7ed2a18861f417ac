use super::{Call, Model, Renaming, Signature};
use crate::value::{Json, Text, Token};

/// Follows tokens along a path, and gives each a label that is never reused, as scenarios do.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    by_type: Vec<Numbers>,
}

#[derive(Clone, Debug, Default)]
struct Numbers {
    /// The label's number for each rank, from 1. Ranks past the end have not been met yet.
    live: Vec<i32>,
    issued: i32,
}

impl Labels {
    /// The label of a token in the current state, or of one that the coming step draws.
    pub fn label(&mut self, signature: &Signature, token: Token) -> Text {
        signature.token_to_json(self.number(token)).to_key()
    }

    /// The call's request, with labels in place of ranks.
    pub fn request<M: Model>(&mut self, model: &M, call: &Call) -> Json {
        let signature = model.signature();
        if signature.tokens.is_empty() {
            return call.request.clone();
        }
        let mut relabel = |_, token: &Json| self.relabel(signature, token);
        let labelled = model.read_request(call.operation, &call.request, &mut relabel);
        labelled.map_or_else(|_| call.request.clone(), |call| call.request)
    }

    /// A value of the current state, with labels in place of ranks, for people to read.
    pub fn relabel(&mut self, signature: &Signature, value: &Json) -> Json {
        if let Some(token) = value.token_label().and_then(|l| signature.token_from_label(l)) {
            return Json::token(self.label(signature, token));
        }
        match value {
            Json::Array(items) => {
                Json::Array(items.iter().map(|item| self.relabel(signature, item)).collect())
            }
            Json::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| {
                    let token = signature.token_from_label(key).filter(|t| t.rank < 1 << 20);
                    let key = token.map_or_else(|| key.clone(), |t| self.label(signature, t));
                    (key, self.relabel(signature, value))
                });
                Json::Object(fields.collect())
            }
            _ => value.clone(),
        }
    }

    /// Moves past a step.
    pub fn advance(&mut self, renaming: &Renaming) {
        for &token in renaming.drawn.iter().chain(&renaming.dropped) {
            self.number(token);
        }
        for token in renaming.dropped.iter().rev() {
            self.by_type[usize::from(token.of.0)].live.remove(token.rank as usize - 1);
        }
    }

    fn number(&mut self, token: Token) -> Token {
        if token.is_stale() {
            return token;
        }
        let of = usize::from(token.of.0);
        if self.by_type.len() <= of {
            self.by_type.resize_with(of + 1, Numbers::default);
        }
        let numbers = &mut self.by_type[of];
        while numbers.live.len() < token.rank as usize {
            numbers.issued += 1;
            numbers.live.push(numbers.issued);
        }
        Token { rank: numbers.live[token.rank as usize - 1], ..token }
    }
}
