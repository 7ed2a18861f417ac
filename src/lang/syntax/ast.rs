//! A contract as written.

use crate::lang::ir::{Arithmetic, Comparison, Guard};
use crate::lang::source::Span;
use crate::lang::value::Value;
use crate::model::Fairness;
use crate::value::Text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    pub text: Text,
    pub span: Span,
}

#[derive(Debug, Default)]
pub(crate) struct File {
    pub name: Text,
    pub declarations: Vec<Declaration>,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    /// For `init`, `bound` and `terminal`, the word itself.
    pub name: Name,
    pub item: Item,
}

#[derive(Debug)]
pub(crate) enum Item {
    Const { ty: Option<Type>, value: Expr },
    Alias(Type),
    Enum(Vec<Variant>),
    Token { literal: Value, is_reusable: bool },
    State { ty: Type, value: Expr },
    Init(Expr),
    Helper { parameters: Vec<(Name, Type)>, result: Option<Type>, body: Expr },
    Routine { is_action: bool, fairness: Fairness, parameters: Vec<Parameter>, body: Expr },
    Invariant(Expr),
    Reachable(Expr),
    Liveness { parameters: Vec<Parameter>, body: Expr },
    Bound(Expr),
    Terminal(Expr),
}

#[derive(Debug)]
pub(crate) struct Variant {
    pub name: Name,
    pub payload: Vec<Type>,
    pub spelling: Option<Text>,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: Name,
    pub ty: Option<Type>,
    pub domain: Expr,
}

/// A piece of syntax and where it is.
#[derive(Debug)]
pub(crate) struct Node<K> {
    pub kind: K,
    pub span: Span,
}

pub(crate) type Type = Node<TypeKind>;
pub(crate) type Expr = Node<Kind>;
pub(crate) type Binding = Node<BindingKind>;

#[derive(Debug)]
pub(crate) enum TypeKind {
    Named(Name, Vec<Type>),
    Optional(Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<(Name, Type)>),
}

/// An expression or statement.
#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Value),
    Name(Name),
    List(Vec<Expr>),
    Set(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Tuple(Vec<Expr>),
    Record {
        base: Option<Box<Expr>>,
        fields: Vec<(Name, Expr)>,
    },
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Name, Vec<Expr>),
    Method(Box<Expr>, Name, Vec<Expr>),
    Closure(Vec<Binding>, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    /// A whole chain of `&&`, kept flat so that a long one is not deep.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Block(Vec<Expr>),
    If {
        arms: Vec<Conditional>,
        otherwise: Option<Box<Expr>>,
    },
    Match(Box<Expr>, Vec<(Binding, Expr)>),
    For(Binding, Box<Expr>, Box<Expr>),
    Let(Box<Let>),
    Assign(Option<Arithmetic>, Box<Expr>, Box<Expr>),
    Guard(Guard, Box<Expr>),
    Either(Vec<Expr>),
    Choose(Binding, Box<Expr>),
    Respond(Name, Option<Box<Expr>>),
    Return(Option<Box<Expr>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    LeadsTo,
    Implies,
    Or,
    And,
    Compare(Comparison),
    In,
    NotIn,
    Coalesce,
    Range { is_inclusive: bool },
    Arithmetic(Arithmetic),
}

/// One `if` or `else if`.
#[derive(Debug)]
pub(crate) struct Conditional {
    /// What an `if let` binds.
    pub binding: Option<Binding>,
    pub test: Expr,
    pub body: Expr,
}

#[derive(Debug)]
pub(crate) struct Let {
    pub is_mutable: bool,
    pub binding: Binding,
    pub ty: Option<Type>,
    pub value: Expr,
    pub otherwise: Option<Expr>,
}

/// The left side of a `let` or of a `match` arm.
#[derive(Debug)]
pub(crate) enum BindingKind {
    Ignore,
    /// A new local or, in a `match`, perhaps a variant or a constant.
    Name(Name),
    Literal(Value),
    Tuple(Vec<Binding>),
    Record(Vec<(Name, Binding)>),
    Variant {
        of: Option<Name>,
        name: Name,
        payload: Vec<Binding>,
    },
    AnyOf(Vec<Binding>),
}
