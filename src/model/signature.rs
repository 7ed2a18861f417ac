use super::Call;
use crate::value::{Json, Text, Token, TokenType};

/// What a model declares.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// The contract's name.
    pub name: Text,
    /// Operations and actions, in the order declared.
    pub operations: Vec<Operation>,
    /// Invariants, `reachable` goals and liveness properties, in the order declared.
    pub properties: Vec<Property>,
    /// The state variables, in the order declared.
    pub variables: Vec<Variable>,
    /// The token types, in the order declared.
    pub tokens: Vec<TokenDeclaration>,
}

/// An index into [`Signature::operations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperationId(pub u32);

/// An operation or action.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// Its name.
    pub name: Text,
    /// Whether the system takes this step by itself, unseen.
    pub is_action: bool,
    /// Whether it is known never to change the state, whatever the state and arguments.
    pub is_read_only: bool,
    /// Whether it is known to take values from its response.
    pub observes: bool,
    /// Whether it is known to be allowed in every state, with any request.
    pub is_total: bool,
    /// When a run must take it.
    pub fairness: Fairness,
    /// Its parameters, in the order declared.
    pub parameters: Vec<Parameter>,
    /// The outcomes that it names. A Rust contract's are only known as they are met.
    pub outcomes: Vec<Text>,
    /// The source file that [`Branch::line`](super::Branch::line) refers to.
    pub file: Text,
}

/// When a run must take a step, for each tuple of arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    /// Never.
    #[default]
    Unfair,
    /// If it stays possible for ever.
    Weak,
    /// If it is possible again and again.
    Strong,
}

/// A parameter of an operation.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name.
    pub name: Text,
    /// Its type spelled out, with aliases, fields and variants expanded.
    pub type_name: String,
    /// The JSON that it takes.
    pub shape: Shape,
    /// Whether it can be `none`.
    pub is_optional: bool,
}

/// Enough of a type to read a value from a URL, or to split a variable by key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A boolean.
    Bool,
    /// An int or decimal.
    Number,
    /// A string, or an enum without payloads.
    String,
    /// A token.
    Token(TokenType),
    /// A map: an object, or an array of pairs.
    Map,
    /// Anything else.
    Other,
}

/// A state variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: Text,
    /// Its type spelled out, with aliases, fields and variants expanded.
    pub type_name: String,
    /// The JSON that it has.
    pub shape: Shape,
}

impl Variable {
    /// Whether it is always a map, so that each of its keys is a partition.
    pub fn is_partitioned(&self) -> bool {
        self.shape == Shape::Map && !self.type_name.ends_with('?')
    }
}

/// A named property.
#[derive(Clone, Debug)]
pub struct Property {
    /// Its name.
    pub name: Text,
    /// What it claims.
    pub kind: PropertyKind,
}

/// What a property claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PropertyKind {
    /// True in every reachable state.
    Invariant,
    /// True in some reachable state.
    Reachable,
    /// `P leads_to Q`, for each of these objects of arguments; one empty object if it takes none.
    Liveness(Vec<Json>),
}

/// A type of values that the system makes up.
#[derive(Clone, Debug)]
pub struct TokenDeclaration {
    /// The type's name.
    pub name: Text,
    /// A well-formed value that the system never issues.
    pub never_issued: Json,
    /// Whether a value may be issued again once it has left the state.
    pub is_reusable: bool,
}

impl Signature {
    /// The operation or action with this id.
    pub fn operation(&self, id: OperationId) -> &Operation {
        &self.operations[id.0 as usize]
    }

    /// Every operation and action, with its id.
    pub fn each_operation(&self) -> impl Iterator<Item = (OperationId, &Operation)> {
        (0..).map(OperationId).zip(&self.operations)
    }

    /// The operation or action with this name.
    pub fn find_operation(&self, name: &str) -> Option<OperationId> {
        self.each_operation().find(|(_, operation)| operation.name == name).map(|(id, _)| id)
    }

    /// The index and name of each invariant.
    pub fn invariants(&self) -> impl Iterator<Item = (usize, &Text)> {
        let properties = self.properties.iter().enumerate();
        properties.filter(|(_, p)| p.kind == PropertyKind::Invariant).map(|(i, p)| (i, &p.name))
    }

    /// The declaration of a token type.
    pub fn token(&self, of: TokenType) -> &TokenDeclaration {
        &self.tokens[usize::from(of.0)]
    }

    /// A token by its rank, as states and calls write it: `{"$token": "TodoId#1"}`.
    pub fn token_to_json(&self, token: Token) -> Json {
        Json::token(smol_str::format_smolstr!("{}#{}", self.token(token.of).name, token.rank))
    }

    /// Reads a label of the form `TodoId#1`.
    pub fn token_from_label(&self, label: &str) -> Option<Token> {
        let (name, rank) = label.rsplit_once('#')?;
        let index = self.tokens.iter().position(|token| token.name == name)?;
        Some(Token { of: TokenType(index as u16), rank: rank.parse().ok()? })
    }

    /// The value that a step's `bind` gives to `label`, from a place in its response.
    pub fn bound_value(&self, label: &str, place: &str, response: &Json) -> Option<Json> {
        let literal = self.token_from_label(label).map(|token| &self.token(token.of).never_issued);
        crate::pattern::value_at(response, place, literal.is_some_and(|it| it.as_int().is_some()))
    }

    /// A call as people read it: `Deposit(accountId: "alice", amount: 10)`.
    pub fn describe(&self, call: &Call) -> String {
        let operation = self.operation(call.operation);
        let arguments = operation.parameters.iter().filter_map(|parameter| {
            Some(format!("{}: {}", parameter.name, call.request.get(&parameter.name)?.readable()))
        });
        format!("{}({})", operation.name, arguments.collect::<Vec<_>>().join(", "))
    }

    /// A digest of the state's names and types.
    pub fn state_fingerprint(&self) -> String {
        digest(self.variables.iter().map(|v| format!("{}: {}", v.name, v.type_name)).collect())
    }

    /// A digest of all names and types. Comments, layout and the order of declarations are not in it.
    pub fn fingerprint(&self) -> String {
        let operations = self.operations.iter().map(|operation| {
            let parameters = operation.parameters.iter();
            let parameters = parameters.map(|p| format!("{}: {}", p.name, p.type_name));
            let parts = parameters.chain(operation.outcomes.iter().map(Text::to_string));
            format!("{} {} {}", operation.name, operation.is_action, digest(parts.collect()))
        });
        digest(operations.chain([self.state_fingerprint()]).collect())
    }
}

/// FNV-1a of the sorted lines. Stored files hold its result, so it must never change.
fn digest(mut lines: Vec<String>) -> String {
    use std::hash::Hasher;
    lines.sort();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(lines.join("\n").as_bytes());
    format!("{:016x}", hasher.finish())
}
