//! The three ways to name a token: its rank in a state, its label in a scenario, its real value.

use foldhash::HashMap;

use crate::model::{Call, Model, OperationId, Signature};
use crate::oracle::{Possibility, Profile};
use crate::trace::Step;
use crate::value::{Json, Text, Token, TokenType};

/// `request` with what `replace` gives in each token's place; `None` if it once gives nothing.
pub(super) fn rewrite<M: Model>(
    model: &M,
    operation: OperationId,
    request: &Json,
    mut replace: impl FnMut(TokenType, &Json) -> Option<Json>,
) -> Option<Json> {
    if model.signature().tokens.is_empty() {
        return Some(request.clone());
    }
    let mut is_whole = true;
    let call = model.read_request(operation, request, &mut |of, value| {
        replace(of, value).unwrap_or_else(|| {
            is_whole = false;
            value.clone()
        })
    });
    call.ok().filter(|_| is_whole).map(|call| call.request)
}

/// The step that makes `call`, a call in the state `at`, if responses have shown its tokens.
pub(super) fn step_of<M: Model>(
    model: &M,
    at: &Possibility<M::State>,
    call: &Call,
) -> Option<Step> {
    let signature = model.signature();
    let request = rewrite(model, call.operation, &call.request, |of, ranked| {
        let token = signature.token_from_label(ranked.token_label()?)?;
        let shown = at.tokens.iter().find(|(it, _)| *it == token).map(|(_, value)| value);
        shown.or(token.is_stale().then_some(&signature.token(of).never_issued)).cloned()
    })?;
    Some(Step::new(signature.operation(call.operation).name.clone(), request))
}

/// The call that `step`, with real values, is in the state `at`.
pub(super) fn call_of<M: Model>(
    model: &M,
    at: &Possibility<M::State>,
    step: &Step,
) -> Option<Call> {
    let signature = model.signature();
    let operation = signature.find_operation(&step.operation)?;
    let call = model.read_request(operation, &step.request, &mut |of, value| {
        let shown = at.tokens.iter().find(|(token, it)| token.of == of && it == value);
        signature.token_to_json(shown.map_or(Token { of, rank: 0 }, |(token, _)| *token))
    });
    call.ok()
}

/// The values of the tokens in any state that the system may be in.
pub(super) fn known<M: Model>(model: &M, profile: &Profile<M>) -> Vec<(TokenType, Json)> {
    if model.signature().tokens.is_empty() {
        return Vec::new();
    }
    let tokens = profile.possibilities().into_iter().flat_map(|it| it.tokens);
    let values: indexmap::IndexSet<_> = tokens.map(|(token, value)| (token.of, value)).collect();
    values.into_iter().collect()
}

/// Whether `text` is a string that has the token value `part` in it.
pub(super) fn embeds(text: &Json, part: &Json) -> bool {
    text.as_str().is_some_and(|text| text.contains(part.to_key().as_str()))
}

/// The values that a scenario's labels stand for.
#[derive(Clone, Debug, Default)]
pub(super) struct Bindings(pub HashMap<Text, Json>);

impl Bindings {
    /// Each token under the label of its rank.
    pub fn by_rank(signature: &Signature, tokens: &[(Token, Json)]) -> Bindings {
        let labelled =
            tokens.iter().map(|(it, value)| (signature.token_to_json(*it).to_key(), value.clone()));
        Bindings(labelled.collect())
    }

    /// The call of `step`, with real values. The error is a label that has none.
    pub fn resolve<M: Model>(&self, model: &M, step: &Step) -> Result<Step, Text> {
        let signature = model.signature();
        let mut unbound = step.operation.clone();
        let value_of = |of, value: &Json| {
            let Some(label) = value.token_label() else { return Some(value.clone()) };
            let is_stale = signature.token_from_label(label).is_some_and(Token::is_stale);
            let value = self.0.get(label).or(is_stale.then_some(&signature.token(of).never_issued));
            if value.is_none() {
                unbound = label.into();
            }
            value.cloned()
        };
        let operation = signature.find_operation(&step.operation);
        let request = operation.and_then(|id| rewrite(model, id, &step.request, value_of));
        let call = Step::new(step.operation.clone(), request.ok_or(unbound)?);
        Ok(Step { drop: step.drop, poll_until: step.poll_until.clone(), ..call })
    }

    /// Gives the labels that `step` binds their values from `response`, which `profile` has seen.
    ///
    /// A pointer cannot reach a token inside a string or in a key, so the oracle's reading of the
    /// response is asked for those.
    pub fn bind<M: Model>(
        &mut self,
        model: &M,
        profile: &Profile<M>,
        step: &Step,
        response: &Json,
    ) {
        let known = known(model, profile);
        for (label, pointer) in &step.bind {
            let of = model.signature().token_from_label(label).map(|token| token.of);
            let of_type = known.iter().filter(|(it, _)| of.is_none_or(|of| of == *it));
            let mut values = of_type.map(|(_, value)| value).rev();
            let Some(seen) = &model.signature().bound_value(label, pointer, response) else {
                continue;
            };
            let is_inside = |part: &&Json| {
                let is_key = seen.get(&part.to_key()).is_some();
                (embeds(seen, part) || is_key) && !self.0.values().any(|bound| bound == *part)
            };
            let value = values.clone().find(|it| *it == seen).or_else(|| values.find(is_inside));
            let value = value.unwrap_or(seen).clone();
            self.0.insert(label.clone(), value);
        }
    }
}
