//! What one explanation of a trace knows about tokens.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::model::{Renaming, Signature};
use crate::pattern::TokenValues;
use crate::value::{Json, Text, Token, TokenType};

/// Numbers for the token values in a trace, which all its explanations share.
#[derive(Default)]
pub(super) struct Values {
    issued: Mutex<HashMap<(TokenType, Json), u32>>,
    stale_ranks: Mutex<HashMap<Json, i32>>,
    stale: boxcar::Vec<Json>,
}

impl Values {
    /// The stale token that stands for `value` throughout the trace.
    pub fn stale(&self, signature: &Signature, of: TokenType, value: &Json) -> Token {
        if *value == signature.token(of).never_issued {
            return Token { of, rank: 0 };
        }
        let mut ranks = self.stale_ranks.lock().expect("no holder panics");
        let rank = ranks.entry(value.clone());
        Token { of, rank: *rank.or_insert_with(|| !(self.stale.push(value.clone()) as i32)) }
    }

    fn number(&self, of: TokenType, value: &Json) -> u32 {
        let mut numbers = self.issued.lock().expect("no holder panics");
        let next = numbers.len() as u32;
        *numbers.entry((of, value.clone())).or_insert(next)
    }

    fn find(&self, of: TokenType, value: &Json) -> Option<u32> {
        self.issued.lock().expect("no holder panics").get(&(of, value.clone())).copied()
    }
}

/// The drawn tokens of a state, and the values issued on the way to it. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ledger(Option<Arc<Pages>>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Pages {
    /// By type, then by rank from 1.
    slots: Vec<Vec<Slot>>,
    /// The numbers of the values that cannot be issued again. Values are numbered as they are
    /// met, so however long the trace, this is a few ranges.
    issued: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Slot {
    Shown(Json),
    /// No response has shown the token. It is none of these sorted values.
    Hidden(Vec<Json>),
}

impl Ledger {
    /// The ledger of a state, given as JSON, whose tokens no response has shown.
    pub fn of_state(signature: &Signature, state: &Json) -> Ledger {
        let mut ledger = Ledger::default();
        let mut parts = vec![state];
        while let Some(part) = parts.pop() {
            let keys = part.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
            let labels = keys.chain(part.token_label());
            let tokens = labels.filter_map(|label| signature.token_from_label(label));
            tokens.filter(|token| !token.is_stale()).for_each(|token| _ = ledger.slot_mut(token));
            parts.extend(part.as_array().into_iter().flatten());
            parts.extend(part.as_object().into_iter().flatten().map(|(_, value)| value));
        }
        ledger
    }

    /// Each drawn token, with its value if that is known.
    pub fn tokens(&self) -> impl Iterator<Item = (Token, Option<&Json>)> {
        let types = self.0.as_ref().map_or(0, |pages| pages.slots.len());
        (0..types as u16).flat_map(|of| self.tokens_of(TokenType(of)))
    }

    pub fn tokens_of(&self, of: TokenType) -> impl Iterator<Item = (Token, Option<&Json>)> {
        (1..).zip(self.slots(of)).map(move |(rank, slot)| match slot {
            Slot::Shown(value) => (Token { of, rank }, Some(value)),
            Slot::Hidden(_) => (Token { of, rank }, None),
        })
    }

    /// The drawn token that has this value.
    pub fn find(&self, of: TokenType, value: &Json) -> Option<Token> {
        self.tokens_of(of).find(|(_, it)| *it == Some(value)).map(|(token, _)| token)
    }

    /// Gives a token its value.
    pub fn show(&mut self, signature: &Signature, values: &Values, token: Token, value: Json) {
        if !signature.token(token.of).is_reusable {
            let number = values.number(token.of, &value);
            let issued = &mut self.pages_mut().issued;
            issued.insert(issued.partition_point(|range| range.start < number), number..number + 1);
            issued.dedup_by(|later, earlier| {
                let touches = later.start <= earlier.end;
                if touches {
                    earlier.end = earlier.end.max(later.end);
                }
                touches
            });
        }
        *self.slot_mut(token) = Slot::Shown(value);
    }

    /// Notes that no token of this type that is now hidden has `value`.
    pub fn exclude(&mut self, of: TokenType, value: &Json) {
        if self.tokens_of(of).all(|(_, value)| value.is_some()) {
            return;
        }
        for slot in &mut self.pages_mut().slots[usize::from(of.0)] {
            if let Slot::Hidden(excluded) = slot
                && let Err(index) = excluded.binary_search(value)
            {
                excluded.insert(index, value.clone());
            }
        }
    }

    /// Follows a step's drawing and dropping of tokens.
    pub fn rename(&mut self, signature: &Signature, renaming: &Renaming) {
        renaming.drawn.iter().for_each(|token| _ = self.slot_mut(*token));
        for token in renaming.dropped.iter().rev() {
            self.slot_mut(*token);
            let slots = &mut self.pages_mut().slots[usize::from(token.of.0)];
            // The value is free again, but not for a token that was in the state beside it.
            if let Slot::Shown(value) = slots.remove(token.rank as usize - 1)
                && signature.token(token.of).is_reusable
            {
                self.exclude(token.of, &value);
            }
        }
    }

    fn slots(&self, of: TokenType) -> &[Slot] {
        let slots = self.0.as_ref().and_then(|pages| pages.slots.get(usize::from(of.0)));
        slots.map_or(&[], Vec::as_slice)
    }

    fn slot(&self, token: Token) -> Option<&Slot> {
        self.slots(token.of).get(token.rank as usize - 1)
    }

    fn pages_mut(&mut self) -> &mut Pages {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// A drawn token's slot, which is made if it is new.
    fn slot_mut(&mut self, token: Token) -> &mut Slot {
        let (types, of) = (&mut self.pages_mut().slots, usize::from(token.of.0));
        types.resize(types.len().max(of + 1), Vec::new());
        let (slots, rank) = (&mut types[of], token.rank as usize);
        slots.resize(slots.len().max(rank), Slot::Hidden(Vec::new()));
        &mut slots[rank - 1]
    }
}

/// A ledger with what it takes to read it.
pub(super) struct Known<'a> {
    pub signature: &'a Signature,
    pub values: &'a Values,
    pub ledger: &'a Ledger,
}

impl Known<'_> {
    /// `json` with the value of each token in place of its label, where that is known.
    pub fn fill(&self, json: &Json) -> Json {
        let value = |label: &str| self.value(self.signature.token_from_label(label)?).cloned();
        match json {
            _ if self.signature.tokens.is_empty() => json.clone(),
            Json::Array(items) => Json::Array(items.iter().map(|item| self.fill(item)).collect()),
            Json::Object(fields) => json.token_label().and_then(value).unwrap_or_else(|| {
                let key = |key: &Text| value(key).map_or_else(|| key.clone(), |it| it.to_key());
                Json::Object(fields.iter().map(|(k, v)| (key(k), self.fill(v))).collect())
            }),
            _ => json.clone(),
        }
    }

    fn was_issued(&self, of: TokenType, value: &Json) -> bool {
        let (Some(pages), Some(number)) = (&self.ledger.0, self.values.find(of, value)) else {
            return false;
        };
        let range = pages.issued.get(pages.issued.partition_point(|range| range.end <= number));
        range.is_some_and(|range| range.contains(&number))
    }
}

impl TokenValues for Known<'_> {
    fn value(&self, token: Token) -> Option<&Json> {
        match token.rank {
            0 => Some(&self.signature.token(token.of).never_issued),
            ..0 => self.values.stale.get(!token.rank as usize),
            _ => match self.ledger.slot(token)? {
                Slot::Shown(value) => Some(value),
                Slot::Hidden(_) => None,
            },
        }
    }

    fn refuse(&self, token: Token, value: &Json) -> Option<String> {
        let declared = self.signature.token(token.of);
        let is_excluded = || matches!(self.ledger.slot(token), Some(Slot::Hidden(all)) if all.binary_search(value).is_ok());
        let demand = if value.kind() != declared.never_issued.kind() {
            return Some(format!("a new {} ({})", declared.name, declared.never_issued.kind()));
        } else if *value == declared.never_issued {
            "not the value that is declared as never issued"
        } else if declared.is_reusable && self.ledger.find(token.of, value).is_some() {
            "not one that is in use"
        } else if !declared.is_reusable && self.was_issued(token.of, value) {
            "not one that was issued before"
        } else if is_excluded() {
            "not one that earlier calls rule out"
        } else {
            return None;
        };
        Some(format!("a new {} ({demand})", declared.name))
    }

    fn name(&self, token: Token) -> Text {
        format!("a new {}", self.signature.token(token.of).name).into()
    }
}
