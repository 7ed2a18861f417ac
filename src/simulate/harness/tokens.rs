//! Lasting numbers for tokens.
//!
//! A model renumbers its tokens after every step. A test wants `TodoId#2` to stay the same to-do,
//! so the harness numbers each token once, and never uses a number again.

use std::collections::BTreeSet;

use crate::model::{Renaming, Signature};
use crate::value::{Json, Object, Text, Token, TokenType};

#[derive(Clone, Debug, Default)]
pub(super) struct Numbers {
    /// The numbers of the tokens in the state, in order of type and number, and so of rank.
    pub live: Vec<Token>,
    /// The highest number ever used, for each type.
    pub highest: Vec<i32>,
    /// The values that requests have had in a token's place, and that stood for none in the state.
    /// Each is a stale token of its own, with a negative rank.
    stale_ranks: foldhash::HashMap<Json, i32>,
    stale_values: foldhash::HashMap<i32, Json>,
    lowest: i32,
}

impl Numbers {
    pub fn new(signature: &Signature) -> Numbers {
        Numbers { highest: vec![0; signature.tokens.len()], ..Numbers::default() }
    }

    /// Takes over the numbers that a state's JSON uses.
    pub fn adopt(&mut self, signature: &Signature, state: &Json) {
        self.live = tokens_in(signature, state);
        self.lowest = self.live.iter().map(|token| token.rank).fold(self.lowest, i32::min);
        self.live.retain(|token| !token.is_stale());
        for token in &self.live {
            let highest = &mut self.highest[usize::from(token.of.0)];
            *highest = token.rank.max(*highest);
        }
    }

    fn first_of(&self, of: TokenType) -> usize {
        self.live.partition_point(|token| token.of < of)
    }

    /// What the model calls the token with this number, if it is in the state.
    pub fn rank(&self, numbered: Token) -> Option<Token> {
        let index = self.live.binary_search(&numbered).ok()? - self.first_of(numbered.of);
        Some(Token { rank: index as i32 + 1, ..numbered })
    }

    /// The number of a token in the state, or of one that the step under way has drawn.
    pub fn number(&self, ranked: Token) -> Token {
        if ranked.is_stale() {
            return ranked;
        }
        let first = self.first_of(ranked.of);
        let count = (self.first_of(TokenType(ranked.of.0 + 1)) - first) as i32;
        if ranked.rank <= count {
            return self.live[first + ranked.rank as usize - 1];
        }
        let highest = self.highest[usize::from(ranked.of.0)];
        Token { rank: highest.saturating_add(ranked.rank - count), ..ranked }
    }

    /// The rank of the stale token that stands for `value`.
    pub fn stale_rank(&mut self, value: &Json) -> i32 {
        *self.stale_ranks.entry(value.clone()).or_insert_with(|| {
            self.lowest = self.lowest.saturating_sub(1);
            self.stale_values.insert(self.lowest, value.clone());
            self.lowest
        })
    }

    pub fn stale_value(&self, token: Token) -> Option<&Json> {
        self.stale_values.get(&token.rank)
    }

    /// Follows a step.
    pub fn follow(&mut self, renaming: &Renaming) {
        let numbered = |tokens: &[Token]| tokens.iter().map(|it| self.number(*it)).collect();
        let (drawn, dropped): (Vec<_>, Vec<_>) =
            (numbered(&renaming.drawn), numbered(&renaming.dropped));
        for token in drawn {
            self.highest[usize::from(token.of.0)] = token.rank;
            self.live.insert(self.live.partition_point(|other| *other < token), token);
        }
        if !dropped.is_empty() {
            self.live.retain(|token| dropped.binary_search(token).is_err());
        }
    }

    /// JSON from the model, with numbers in place of ranks.
    pub fn numbered(&self, signature: &Signature, json: Json) -> Json {
        if self.live.is_empty() { json } else { rename(signature, json, &mut |it| self.number(it)) }
    }

    /// As [`numbered`](Self::numbered), for a map's key.
    pub fn numbered_key(&self, signature: &Signature, key: Json) -> Json {
        match key {
            Json::String(key) => rename_key(signature, key, &mut |it| self.number(it)).into(),
            other => self.numbered(signature, other),
        }
    }
}

fn rename(signature: &Signature, json: Json, new: &mut impl FnMut(Token) -> Token) -> Json {
    if let Some(token) = json.token_label().and_then(|label| signature.token_from_label(label)) {
        return signature.token_to_json(new(token));
    }
    match json {
        Json::Array(items) => {
            Json::Array(items.into_iter().map(|item| rename(signature, item, new)).collect())
        }
        Json::Object(fields) => {
            let fields = fields.into_iter().map(|(name, value)| {
                (rename_key(signature, name, new), rename(signature, value, new))
            });
            fields.collect::<Object>().into()
        }
        leaf => leaf,
    }
}

fn rename_key(signature: &Signature, key: Text, new: &mut impl FnMut(Token) -> Token) -> Text {
    signature.token_from_label(&key).map_or(key, |it| signature.token_to_json(new(it)).to_key())
}

/// The tokens in some JSON, in order of type and number.
pub(in crate::simulate) fn tokens_in(signature: &Signature, json: &Json) -> Vec<Token> {
    let mut tokens = BTreeSet::new();
    if !signature.tokens.is_empty() {
        rename(signature, json.clone(), &mut |token| {
            tokens.insert(token);
            token
        });
    }
    tokens.into_iter().collect()
}

/// Whether a map's key is or holds a token.
pub(super) fn is_in_key(signature: &Signature, key: &Json) -> bool {
    signature.token_from_label(&key.to_key()).is_some() || !tokens_in(signature, key).is_empty()
}
