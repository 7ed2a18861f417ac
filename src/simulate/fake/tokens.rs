//! The values that a fake makes up for tokens.

use foldhash::HashMap;

use crate::model::Signature;
use crate::value::{Json, Text, Token, TokenType};

/// The values that have been given out, to know them again in requests.
#[derive(Default)]
pub(super) struct Issued(HashMap<(TokenType, Text), Token>);

impl Issued {
    /// The value of a token that has the harness's number.
    pub fn value(&mut self, signature: &Signature, token: Token) -> Json {
        let literal = &signature.token(token.of).never_issued;
        if token.is_stale() {
            return literal.clone();
        }
        let value = made_up(literal, token.rank.into());
        self.0.insert((token.of, value.to_key()), token);
        value
    }

    pub fn token(&self, of: TokenType, value: &Json) -> Option<Token> {
        self.0.get(&(of, value.to_key())).copied()
    }
}

/// A value shaped like `literal`, and never equal to it: `ord_0000` gives `ord_0001`, `ord_0002`...
fn made_up(literal: &Json, number: i64) -> Json {
    let skipping =
        |own: Option<i64>| number + i64::from(own.is_some_and(|own| (1..=number).contains(&own)));
    let Some(text) = literal.as_str() else {
        return skipping(literal.as_int()).into();
    };
    // The number takes the place of the last word, or of the digits that end it.
    let head = text.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
    let before = match head.ends_with(|c: char| c.is_ascii_digit()) {
        true => head.trim_end_matches(|c: char| c.is_ascii_digit()),
        false => head.trim_end_matches(|c: char| c.is_ascii_alphanumeric()),
    };
    let (word, after) = (&head[before.len()..], &text[head.len()..]);
    let digits = skipping(word.parse().ok()).to_string();
    let zeros = "0".repeat(word.len().saturating_sub(digits.len()));
    [before, &zeros, &digits, after].concat().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn values_keep_the_shape_of_the_literal_and_avoid_it() {
        for (literal, expected) in [
            (json!(0), json!([1, 2, 3])),
            (json!(2), json!([1, 3, 4])),
            (json!("ORD002"), json!(["ORD001", "ORD003", "ORD004"])),
            (json!("ffff-ffff"), json!(["ffff-0001", "ffff-0002", "ffff-0003"])),
            (json!("W/\"none\""), json!(["W/\"0001\"", "W/\"0002\"", "W/\"0003\""])),
            (json!(""), json!(["1", "2", "3"])),
        ] {
            let values: Vec<_> = (1..=3).map(|number| made_up(&literal, number)).collect();
            assert_eq!(Json::from(values), expected);
        }
    }
}
