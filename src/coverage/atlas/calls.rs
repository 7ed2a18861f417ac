//! Calls by number, and the renaming of their tokens.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Atlas, CallId};
use crate::model::{BadValue, Call, OperationId, Signature};
use crate::value::{Json, Token, TokenType};

type Tokens = SmallVec<Token, 2>;

#[derive(Default)]
pub(super) struct Calls {
    /// Each call, with the tokens in its request.
    all: Vec<(Call, Tokens)>,
    /// For each operation, its calls by request.
    ids: Vec<HashMap<Json, CallId>>,
    renamed: HashMap<(CallId, Tokens), CallId>,
}

impl Calls {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, id: CallId) -> &Call {
        &self.all[id].0
    }

    fn find(&self, operation: OperationId, request: &Json) -> Option<CallId> {
        self.ids.get(operation.0 as usize)?.get(request).copied()
    }
}

impl Atlas<'_> {
    pub(super) fn intern(&mut self, call: Call) -> CallId {
        if let Some(id) = self.calls.find(call.operation, &call.request) {
            return id;
        }
        let mut tokens = Tokens::new();
        if !self.signature.tokens.is_empty() {
            self.map_tokens(&call, |token| {
                tokens.push(token);
                self.signature.token_to_json(token)
            });
        }
        let id = CallId(self.calls.len() as u32);
        self.calls.ids.resize_with(self.signature.operations.len(), HashMap::default);
        self.calls.ids[call.operation.0 as usize].insert(call.request.clone(), id);
        self.calls.all.push((call, tokens));
        id
    }

    /// The tokens in a call's request.
    pub fn tokens(&self, call: CallId) -> &[Token] {
        &self.calls.all[call].1
    }

    /// The call with each token replaced, unless `replace` has nothing for one.
    pub fn rename(
        &mut self,
        call: CallId,
        replace: impl Fn(Token) -> Option<Token>,
    ) -> Option<CallId> {
        let old = self.tokens(call);
        if old.is_empty() {
            return Some(call);
        }
        let key = (call, old.iter().map(|&token| replace(token)).collect::<Option<Tokens>>()?);
        if let Some(&renamed) = self.calls.renamed.get(&key) {
            return Some(renamed);
        }
        let request =
            self.write_request(call, |it| self.signature.token_to_json(replace(it).unwrap_or(it)));
        let renamed = self.intern(Call { operation: self.call(call).operation, request });
        self.calls.renamed.insert(key, renamed);
        Some(renamed)
    }

    /// The call's request, with what `write` gives in place of each token.
    pub fn write_request(&self, call: CallId, write: impl FnMut(Token) -> Json) -> Json {
        match &self.calls.all[call] {
            (call, tokens) if tokens.is_empty() => call.request.clone(),
            (call, _) => self.map_tokens(call, write),
        }
    }

    fn map_tokens(&self, call: &Call, mut write: impl FnMut(Token) -> Json) -> Json {
        let mut token = |of, json: &Json| write(token_in(self.signature, of, json));
        let read = self.model.read_request(call.operation, &call.request, &mut token);
        read.map_or_else(|_| call.request.clone(), |call| call.request)
    }

    /// Checks a request from a file. `token` says what each value in a token's place stands for.
    pub fn read_call(
        &mut self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Token,
    ) -> Result<CallId, BadValue> {
        if let Some(id) =
            self.calls.find(operation, request).filter(|&id| self.tokens(id).is_empty())
        {
            return Ok(id);
        }
        let signature = self.signature;
        let call = self.model.read_request(operation, request, &mut |of, json| {
            signature.token_to_json(token(of, json))
        })?;
        Ok(self.intern(call))
    }
}

fn token_in(signature: &Signature, of: TokenType, json: &Json) -> Token {
    let token = json.token_label().and_then(|label| signature.token_from_label(label));
    token.unwrap_or(Token { of, rank: 0 })
}
