//! Tokens as Rust types, and their renumbering after a step.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Data, Spec, data};
use crate::Model;
use crate::model::{BadValue, Fault, Renaming};
use crate::pattern::Pattern;
use crate::value::{Token, TokenType};

/// Defines types of values that the system makes up: ids, ETags, session keys.
///
/// Each can be copied, compared, stored and put in a pattern, and has two functions: `fresh()`
/// draws a new one, and `all()` lists those in the state, oldest first, and then a stale one.
/// Declare each with [`Spec::token`](crate::Spec::token).
///
/// ```
/// statewalk::token!(TodoId, pub Etag);
/// ```
#[macro_export]
macro_rules! token {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident),+ $(,)?) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(i32);

        #[allow(dead_code)]
        impl $name {
            /// A new value.
            #[track_caller]
            pub fn fresh() -> Self {
                Self($crate::spec::for_macros::draw(stringify!($name)))
            }

            /// The values in the state, oldest first, and then a stale one.
            pub fn all() -> impl Iterator<Item = Self> {
                $crate::spec::for_macros::ranks(stringify!($name)).map(Self)
            }
        }

        impl $crate::spec::IsToken for $name {
            const NAME: &'static str = stringify!($name);
        }

        const _: () = {
            use $crate::spec::for_macros::{read_rank, serde};
            const SERDE_NAME: &str = concat!("$token:", stringify!($name));

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, to: S) -> ::std::result::Result<S::Ok, S::Error> {
                    to.serialize_newtype_struct(SERDE_NAME, &self.0)
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(from: D) -> ::std::result::Result<Self, D::Error> {
                    read_rank(SERDE_NAME, from).map(Self)
                }
            }
        };
    )+};
}

/// A type defined by [`token!`](crate::token).
pub trait IsToken {
    /// The type's name, as labels show it.
    const NAME: &'static str;
}

/// Reads a token's rank.
pub fn read_rank<'de, D: Deserializer<'de>>(name: &'static str, from: D) -> Result<i32, D::Error> {
    from.deserialize_newtype_struct(name, Rank)
}

/// Below an internally tagged enum serde buffers its input, so a label can arrive unread.
struct Rank;

impl<'de> Visitor<'de> for Rank {
    type Value = i32;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a token")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<i32, D::Error> {
        if from.is_human_readable() { from.deserialize_any(self) } else { i32::deserialize(from) }
    }

    fn visit_i64<E: Error>(self, rank: i64) -> Result<i32, E> {
        rank.try_into().map_err(E::custom)
    }

    fn visit_u64<E: Error>(self, rank: u64) -> Result<i32, E> {
        rank.try_into().map_err(E::custom)
    }

    fn visit_str<E: Error>(self, label: &str) -> Result<i32, E> {
        let rank = label.rsplit_once('#').and_then(|(_, rank)| rank.parse().ok());
        rank.ok_or_else(|| E::custom(format!("`{label}` is not a token's label")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<i32, A::Error> {
        let (_, label): (String, String) = fields.next_entry()?.unwrap_or_default();
        self.visit_str(&label)
    }
}

/// The drawn tokens in a value, in order of type and rank.
fn held_by(tree: &Pattern) -> Vec<Token> {
    let mut held = Vec::new();
    data::each_token(tree, &mut |token| held.extend(Some(token).filter(|t| !t.is_stale())));
    held.sort_unstable();
    held.dedup();
    held
}

fn unwritable(error: BadValue) -> Fault {
    Fault::error(format!("the state cannot be written with serde and read back: {error}"))
}

impl<S: Data> Spec<S> {
    /// How many tokens of each type `state` holds.
    pub(super) fn count_tokens(&self, state: &S) -> Result<Vec<i32>, Fault> {
        let mut counts = vec![0; self.token_names.len()];
        if !counts.is_empty() {
            let tree = data::to_pattern(state, &self.token_names).map_err(unwritable)?;
            data::each_token(&tree, &mut |token| {
                let count = &mut counts[usize::from(token.of.0)];
                *count = token.rank.max(*count);
            });
        }
        Ok(counts)
    }

    /// Numbers the tokens of `state` 1, 2, ... by age, and lists them as they were before.
    pub(super) fn renumber(&self, state: &mut S) -> Result<Vec<Token>, Fault> {
        let tree = data::to_pattern(state, &self.token_names).map_err(unwritable)?;
        let held = held_by(&tree);
        let renamed = |token: Token| match held.binary_search(&token) {
            Ok(index) => {
                let first = held.partition_point(|other| other.of < token.of);
                Token { rank: (index - first) as i32 + 1, ..token }
            }
            Err(_) => token,
        };
        let signature = self.signature();
        let rebuild = |tree, rename: &dyn Fn(Token) -> Token| {
            let json = data::tree_to_json(tree, &|token| signature.token_to_json(rename(token)));
            data::from_json::<S>(&json, signature).map_err(unwritable)
        };
        let has_gaps = held.iter().any(|token| renamed(*token) != *token);
        let closed = has_gaps.then(|| rebuild(tree.clone(), &renamed)).transpose()?;
        // What serde cannot see would be lost here, or could hide a token from the count.
        if rebuild(tree, &|token| token)? != *state {
            return Err(Fault::error(
                "a state with tokens must equal itself after a round trip through serde; \
                 is a field skipped?",
            ));
        }
        if let Some(closed) = closed {
            *state = closed;
        }
        Ok(held)
    }

    /// Renumbers the state that a step led to, given the tokens that it had and drew.
    pub(super) fn settle(
        &self,
        next: Option<&mut S>,
        live: &[i32],
        mut drawn: Vec<Token>,
    ) -> Result<Renaming, Fault> {
        drawn.sort_unstable();
        let Some(next) = next.filter(|_| !live.is_empty()) else {
            return Ok(Renaming { dropped: drawn.clone(), drawn });
        };
        let held = self.renumber(next)?;
        let old = (0..).map(TokenType).zip(live);
        let old = old.flat_map(|(of, count)| (1..=*count).map(move |rank| Token { of, rank }));
        let mut dropped: Vec<Token> = old.chain(drawn.iter().copied()).collect();
        dropped.retain(|token| held.binary_search(token).is_err());
        dropped.sort_unstable();
        Ok(Renaming { drawn, dropped })
    }
}
