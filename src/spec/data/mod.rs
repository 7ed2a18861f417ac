//! Rust values to and from statewalk's, through serde.
//!
//! serde_json will not do here: it knows no tokens, rounds decimals, and refuses maps whose keys
//! are not strings.

mod read;
mod reflect;
mod write;

use std::fmt::Display;

pub(super) use read::{from_json, from_json_with, from_response};
pub(super) use reflect::Type;
pub(super) use write::{each_token, plain, to_json, to_pattern, tree_to_json};

use crate::model::BadValue;
use crate::value::TokenType;

/// Starts the serde name of every token type; the type's own name follows.
const TOKEN_PREFIX: &str = "$token:";

/// The type of the token with this name, among those declared.
pub(super) fn token_type(declared: &[&str], name: &str) -> Result<TokenType, BadValue> {
    let index = declared.iter().position(|other| *other == name);
    let undeclared = || bad(format!("the token `{name}` is not declared with `Spec::token`"));
    index.map(|index| TokenType(index as u16)).ok_or_else(undeclared)
}

pub(super) fn bad(message: impl Display) -> BadValue {
    BadValue { path: String::new(), message: message.to_string() }
}

impl serde::ser::Error for BadValue {
    fn custom<T: Display>(message: T) -> Self {
        bad(message)
    }
}

impl serde::de::Error for BadValue {
    fn custom<T: Display>(message: T) -> Self {
        bad(message)
    }
}
