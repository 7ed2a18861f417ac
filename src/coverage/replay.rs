//! Reads a scenario's steps as turns, checking them against the contract's names and types.

use foldhash::HashMap;

use super::atlas::Atlas;
use super::belief::{Belief, Name, Turn};
use crate::limits::Verdict;
use crate::oracle::{Cause, Rejection};
use crate::pattern::Pattern;
use crate::trace::{Entry, Reply, Step};
use crate::value::{Json, Text, TokenType};

/// A group has a belief for each subset of its calls, so it cannot be large.
const MAX_GROUP: usize = 10;

/// Why a scenario or trace was credited only in part, or not at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Uncredited {
    /// What sort of trouble it is.
    pub kind: UncreditedKind,
    /// The step and its trouble, for the user.
    pub message: String,
}

/// The sorts of [`Uncredited`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UncreditedKind {
    /// The step is malformed, or the contract does not allow the call there.
    Invalid,
    /// The contract rejects a response in the trace.
    Rejected,
    /// What happens from here on cannot be worked out.
    Unknown,
}

/// An [`Uncredited`] that does not know its step yet.
pub(super) type Trouble = (UncreditedKind, String);

/// The labels that one scenario has bound so far.
pub(super) struct Reader {
    /// `None` for a label that does not stand for a known token on every branch.
    names: HashMap<Text, Option<Name>>,
    /// In a trace, the names of the values that responses have shown.
    values: HashMap<(TokenType, Json), Name>,
    bound: i32,
}

impl Reader {
    pub fn new(atlas: &Atlas) -> Reader {
        let label = |&token| (atlas.signature.token_to_json(token).to_key(), Some(token));
        let bound = atlas.given.iter().map(|token| token.rank).max().unwrap_or(0);
        Reader { names: atlas.given.iter().map(label).collect(), values: HashMap::default(), bound }
    }

    /// The turns of a step or group that is made in `belief`.
    /// Actions, which a counterexample lists, are left to happen by themselves.
    pub fn read(
        &mut self,
        atlas: &mut Atlas,
        belief: &Belief,
        entry: &Entry,
        turns: &mut Vec<Turn>,
    ) -> Result<(), Trouble> {
        if entry.steps().len() > MAX_GROUP {
            let message = format!("only groups of up to {MAX_GROUP} calls are followed");
            return Err((UncreditedKind::Unknown, message));
        }
        turns.clear();
        let (mut binds, mut responses) = (Vec::new(), Vec::new());
        for step in entry.steps() {
            let turn = self.turn(atlas, step)?;
            let index = (!atlas.is_action(turn.call)).then_some(turns.len());
            binds.extend(step.bind.iter().map(|bind| (index, bind)));
            responses
                .extend(index.zip(step.response()).filter(|_| !atlas.signature.tokens.is_empty()));
            turns.extend(index.map(|_| turn));
        }
        if binds.is_empty() && responses.is_empty() {
            return Ok(());
        }
        let shown = belief.shown(atlas, turns);
        for (index, (label, pointer)) in binds {
            self.bound += 1;
            let name = index.and_then(|index| {
                let place = shown[index].iter().find(|place| place.is_at(pointer))?;
                let name = Name { of: place.of, rank: self.bound };
                turns[index].bind.push((name, place.pointer.clone()));
                Some(name)
            });
            self.names.insert(label.clone(), name);
        }
        for (index, response) in responses {
            for place in shown[index].iter().filter(|place| place.is_new) {
                self.bound += 1;
                let name = Name { of: place.of, rank: self.bound };
                turns[index].bind.push((name, place.pointer.clone()));
                let label = atlas.signature.token_to_json(name).to_key();
                let value = atlas.signature.bound_value(&label, &place.pointer, response);
                self.values.extend(value.map(|it| ((place.of, it), name)));
            }
        }
        Ok(())
    }

    pub fn turn(&self, atlas: &mut Atlas, step: &Step) -> Result<Turn, Trouble> {
        let invalid = |message| (UncreditedKind::Invalid, message);
        let Some(operation) = atlas.signature.find_operation(&step.operation) else {
            return Err(invalid(format!("the contract has no operation `{}`", step.operation)));
        };
        let (signature, mut trouble) = (atlas.signature, None);
        let call = atlas.read_call(operation, &step.request, &mut |of, value| {
            let label = value.token_label();
            match label.map(|label| (label, self.names.get(label))) {
                Some((_, Some(&Some(name)))) if name.of == of => return name,
                Some((label, Some(Some(_)))) => {
                    trouble = Some(invalid(format!("`{label}` is a token of another type")));
                }
                Some((label, Some(None))) => {
                    let message =
                        format!("`{label}` does not stand for a known token on every branch");
                    trouble = Some((UncreditedKind::Unknown, message));
                }
                // A counterexample writes the value that is never issued as the token of rank 0.
                Some((label, None))
                    if signature.token_from_label(label).is_some_and(Name::is_stale) => {}
                Some((label, None)) => {
                    trouble = Some(invalid(format!("no earlier step binds `{label}`")))
                }
                None => {}
            }
            self.values.get(&(of, value.clone())).copied().unwrap_or(Name { of, rank: 0 })
        });
        let call = call.map_err(|error| {
            invalid(format!("the request of `{}` is wrong: {error}", step.operation))
        })?;
        let until =
            step.poll_until.iter().map(|json| Pattern::from_json(json, &mut |_| Pattern::Any));
        let until = until.collect::<Result<_, _>>().map_err(invalid)?;
        let is_lost = step.drop.is_some() || step.reply == Some(Reply::Lost);
        trouble.map_or(Ok(Turn { call, bind: Vec::new(), is_lost, until }), Err)
    }
}

/// What the oracle's result means for coverage.
pub(super) fn verdict_on_trace(result: Result<bool, Rejection>) -> Result<(), Uncredited> {
    let (kind, message) = match result {
        Ok(true) => return Ok(()),
        Ok(false) => (
            UncreditedKind::Unknown,
            "which fits the contract, has too many explanations to follow them all".into(),
        ),
        Err(rejection) => {
            let kind = match (&rejection.cause, rejection.verdict()) {
                (Cause::BadStep(_), _) => UncreditedKind::Invalid,
                (_, Verdict::Violated) => UncreditedKind::Rejected,
                _ => UncreditedKind::Unknown,
            };
            (kind, rejection.summary())
        }
    };
    Err(Uncredited { kind, message })
}

/// Why no run gets past `turns`.
pub(super) fn refusal(atlas: &mut Atlas, belief: &Belief, turns: &[Turn]) -> Trouble {
    let calls: Vec<_> =
        turns.iter().map(|turn| atlas.signature.describe(atlas.call(turn.call))).collect();
    let (calls, state) = (calls.join(" with "), atlas.value(belief.member(0).spot).readable());
    let is_undefined = |member| turns.iter().any(|turn| atlas.is_undefined(member, turn.call));
    if belief.members().any(is_undefined) {
        (UncreditedKind::Unknown, format!("the contract does not say what {calls} does in {state}"))
    } else if turns.iter().any(|turn| !turn.until.is_empty()) {
        (
            UncreditedKind::Invalid,
            format!("{calls} never gives the response that it polls for, from {state}"),
        )
    } else {
        (UncreditedKind::Invalid, format!("the contract does not allow {calls} in {state}"))
    }
}
