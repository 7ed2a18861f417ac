//! A checked contract: typed trees in which every name is resolved.

use super::source::{Sources, Span};
use super::types::Type;
use super::value::Value;
use crate::value::{Text, TokenType};

/// Everything that the evaluator needs. Lists are in the order of the contract's `Signature`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub sources: Sources,
    pub variables: Vec<Variable>,
    /// For each token type, the variables that can hold it.
    pub token_holders: Vec<Vec<usize>>,
    /// The helpers' bodies. A helper's parameters are its first locals.
    pub helpers: Vec<Expr>,
    pub routines: Vec<Routine>,
    pub init: Option<Routine>,
    pub properties: Vec<Property>,
    /// All `bound`s, joined by `And`.
    pub bound: Expr,
    /// All `terminal`s, joined by `Or`.
    pub terminal: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Text,
    pub ty: Type,
    pub initial: Value,
}

/// An operation, an action or `init`. Its parameters are its first locals.
#[derive(Clone, Debug)]
pub(crate) struct Routine {
    pub parameters: Vec<Parameter>,
    /// Whether no domain reads the state.
    pub has_constant_domain: bool,
    pub body: Expr,
    /// The line of its name, which an outcome with no `respond` is credited to.
    pub line: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Text,
    pub ty: Type,
    /// A list or set, which may use the parameters before this one.
    pub domain: Expr,
}

#[derive(Clone, Debug)]
pub(crate) enum Property {
    /// An invariant or `reachable`.
    State(Expr),
    /// `trigger leads_to goal`, for each tuple of arguments, which are their first locals.
    LeadsTo { trigger: Expr, goal: Expr, instances: Vec<Vec<Value>> },
}

/// An expression or statement: an operator and its operands.
#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

/// What an [`Expr`] does. Its operands are given in brackets, and are evaluated in order.
#[derive(Clone, Debug, PartialEq)]
// With a tag of its own, the evaluator need not decode one out of a constant.
#[repr(u8)]
pub(crate) enum Op {
    Constant(Value),
    /// An int literal that may yet become a decimal. None is left after checking.
    Literal(i64),
    Variable(usize),
    /// A slot of the current frame. Frames grow as slots are bound.
    Local(usize),
    /// `[record or tuple]`
    Field(usize),
    /// `[list or map, index or key]`
    Index,
    /// `[list or map, index or key]`, giving an optional.
    Get,
    /// `[list]`, giving an optional.
    Last,
    /// `[optional]`
    Unwrap,
    /// `[optional, fallback]`
    Coalesce,

    /// `[elements..]`
    List,
    /// `[elements..]`
    Set,
    /// `[key, value, key, value..]`
    Map,
    /// `[fields..]` of a record or tuple as written, with where each one goes.
    Record(Vec<usize>),
    /// `[payload..]`
    Variant(u32),
    /// `[start, end]`
    Range {
        is_inclusive: bool,
    },

    /// `[bool]`
    Not,
    /// `[bools..]`. `a implies b` is `Or[Not[a], b]`.
    And,
    /// `[bools..]`
    Or,
    /// `[left, right]`
    Compare(Comparison),
    /// `[optional]`
    IsNone,
    /// `[item, list, set, map or string]`
    In,
    /// `[left, right]`
    Arithmetic(Arithmetic),
    /// `[list, set, map or string]`
    Len,
    /// `[map]`, as a set or list. Loops read it in place.
    View(View),
    /// `[receiver, arguments..]`
    Method(Method),
    /// `[list or set, body]`, with each element bound in turn.
    Each(Loop, Binder),
    /// `[list or set, start, body]`, binding the running value and the element.
    Fold(Binder, Binder),

    /// `[statements..]`, giving the value of the last.
    Block,
    /// `[value]`, giving whether it fits the binder.
    Let(Binder),
    /// `[condition, block, condition, block.., otherwise]`
    If,
    /// `[subject, arms..]`
    Match(Vec<Binder>),
    /// `[arguments..]`. The helper's frame starts at the caller's slot `frame`.
    Call {
        helper: usize,
        frame: usize,
    },
    /// `[]` or `[value]`
    Return,
    /// `[place, operands..]`. A place is a `Variable` or `Local` under any `Field`s and `Index`es.
    Change(Change),
    /// `[bool]`
    Guard(Guard),
    /// `[blocks..]`
    Either,
    /// `[list or set]`. If that is pure, all the branches share one evaluation of it.
    Choose {
        binder: Binder,
        is_pure: bool,
    },
    /// `[]` or `[pattern]`
    Respond {
        outcome: Text,
        line: u32,
    },
    /// `[pointer, value in exploration]`
    Observe,
    Fresh(TokenType),
    AllTokens(TokenType),
    /// Builds a response pattern.
    Pattern(Matcher),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Keys,
    Values,
    Entries,
}

/// A method that reads all of its operands and takes no closure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    Sum,
    Least,
    Greatest,
    Sorted,
    ToList,
    ToSet,
    PairsToMap,
    IndexOf,
    Take,
    Skip,
    Reversed,
    Join,
    Union,
    Intersection,
    Difference,
    IsSubset,
    Subsets,
    StartsWith,
    EndsWith,
    Split,
    Trim,
    Lower,
    Upper,
    ToInt,
    Base64,
    Negate,
    Abs,
    Min,
    Max,
    ToString,
    ToFixed,
    ToDecimal,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loop {
    For,
    All,
    Any,
    Count,
    Find,
    Filter,
    Map,
    FlatMap,
    SortedBy,
    ToMap,
}

/// A write to a place, with its operands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    /// `[value]`
    Assign,
    /// `[value]`, as in `+=`.
    Update(Arithmetic),
    /// `[key, value]` for a map, `[element]` for a set.
    Insert,
    /// `[key]`
    Remove,
    /// `[element]`
    Push,
    /// `[index, element]`
    InsertAt,
    /// `[index]`
    RemoveAt,
    Clear,
    /// `[body]`, with each entry bound in turn.
    Retain(Binder),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Guard {
    Require,
    Assume,
    Assert,
}

/// A way to build a pattern, with its operands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Matcher {
    /// `[value]`
    Value,
    /// `[patterns..]`, one for each of these fields.
    Record(Vec<Text>),
    /// `[patterns..]`
    List,
    /// `[key, pattern, key, pattern..]`, for a map that is an object in JSON.
    Map,
    /// `[pattern of a list]`
    Unordered,
    /// `[patterns..]`
    OneOf,
    /// `[low, high]`
    Between,
    /// `[example]`
    Like,
    /// `[text]`
    Contains,
    /// `[parts..]`
    Text,
    /// `[regex, example]`
    Matches,
    Absent,
}

/// Takes a value apart into locals, and may refuse it.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub(crate) enum Binder {
    Ignore,
    /// Binds a slot to the value, under this name.
    Local(usize, Text),
    /// Some fields of a record or tuple, by index.
    Fields(Vec<(usize, Binder)>),
    Equals(Value),
    Variant(u32, Vec<Binder>),
    /// An optional that is not `none`.
    Present(Box<Binder>),
    /// Alternatives, which bind nothing.
    AnyOf(Vec<Binder>),
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Expr>>, ty: Type, span: Span) -> Expr {
        Expr { op, args: args.into(), ty, span }
    }

    pub fn constant(value: Value, ty: Type, span: Span) -> Expr {
        Expr::new(Op::Constant(value), [], ty, span)
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Op::Constant(value) = &self.op { Some(value) } else { None }
    }

    /// What is left under all fields and indexes: for a place, its variable.
    pub fn root(&self) -> &Expr {
        if let Op::Field(_) | Op::Index = self.op { self.args[0].root() } else { self }
    }

    /// Whether `test` holds for this tree or any part of it. Helpers' bodies are no part of it.
    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.contains(test))
    }

    pub fn negated(self) -> Expr {
        let span = self.span;
        Expr::new(Op::Not, [self], Type::Bool, span)
    }
}

/// Stands in for an expression that was in error.
impl Default for Expr {
    fn default() -> Expr {
        Expr::constant(Value::None, Type::Error, Span::default())
    }
}

impl Arithmetic {
    pub fn symbol(self) -> char {
        match self {
            Arithmetic::Add => '+',
            Arithmetic::Subtract => '-',
            Arithmetic::Multiply => '*',
            Arithmetic::Divide => '/',
            Arithmetic::Remainder => '%',
        }
    }
}
