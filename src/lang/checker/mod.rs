//! Checks names, types and effects, and builds the typed trees of `ir`.
//!
//! Declarations may come in any order, so a type, constant or helper is checked when it is first
//! needed. An expression in error gets the type `Error`, and checking carries on.

mod bindings;
mod coercion;
mod declarations;
mod effects;
mod exhaustive;
mod expressions;
mod globals;
mod literals;
mod methods;
mod operators;
mod patterns;
mod statements;

use self::effects::Effects;
pub(super) use self::globals::Globals;
use super::Contract;
use super::error::{ContractError, Problem, Problems};
use super::ir::{Expr, Op, Program};
use super::limits::MAX_NESTING;
use super::source::{Sources, Span};
use super::syntax::{self, ast};
use super::types::Type;
use super::value::Value;
use crate::model::Signature;
use crate::value::Text;

pub(super) fn check_file(
    file_name: &str,
    text: &str,
    overrides: &[(String, String)],
) -> Result<Contract, ContractError> {
    on_deep_stack(|| {
        let (mut sources, mut problems) = (Sources::default(), Problems::default());
        let source = sources.add(file_name, text);
        let file = syntax::parse_file(&sources, source, &mut problems);
        let mut settings = Vec::new();
        for (name, text) in overrides {
            let source = sources.add(&format!("--set {name}"), text);
            let value = syntax::parse_expression(&sources, source, &mut problems);
            settings.extend(value.map(|value| (name.trim(), value)));
        }
        problems.into_result(&sources)?;

        let mut checker =
            Checker::new(Program { sources, ..Program::default() }, Globals::default());
        (checker.declarations, checker.overrides) = (&file.declarations, &settings);
        checker.signature.name = file.name.clone();
        checker.file();
        let Checker { program, signature, globals, problems, .. } = checker;
        problems.into_result(&program.sources)?;
        let constant_calls = vec![Default::default(); program.routines.len()];
        Ok(Contract {
            constant_calls,
            program,
            signature,
            globals,
            start: None,
            partition: Default::default(),
        })
    })
}

/// Checks an expression over a contract's state. It runs in the program that comes with it.
pub(super) fn check_view(
    contract: &Contract,
    text: &str,
) -> Result<(Program, Expr), ContractError> {
    on_deep_stack(|| {
        let mut checker = Checker::new(contract.program.clone(), contract.globals.clone());
        let source = checker.program.sources.add("expression", text);
        let parsed =
            syntax::parse_expression(&checker.program.sources, source, &mut checker.problems);
        let mut expr = Expr::default();
        if let Some(parsed) = parsed.filter(|_| checker.problems.count() == 0) {
            checker.frame = Frame::new("an expression", Effects::PURE);
            expr = checker.plain(&parsed, None);
            checker.finish(&mut expr);
        }
        checker.problems.into_result(&checker.program.sources)?;
        Ok((checker.program, expr))
    })
}

/// The front end recurses more deeply than the caller's stack can be trusted to allow.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work);
        let result = thread.expect("the system can start a thread").join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Checker<'f> {
    declarations: &'f [ast::Declaration],
    overrides: &'f [(&'f str, ast::Expr)],
    globals: Globals,
    program: Program,
    signature: Signature,
    problems: Problems,
    frame: Frame,
    /// How deep the checker is, through every declaration that it is in the middle of.
    depth: usize,
    /// How deep each helper's body is, through the helpers that it calls.
    helper_heights: Vec<usize>,
    /// Whether a `fold`'s closure is being tried out, only to learn its type.
    is_probing: bool,
}

/// What is known of the declaration being checked.
#[derive(Default)]
struct Frame {
    /// What it is, for messages: "an action".
    what: &'static str,
    allowed: Effects,
    used: Effects,
    /// The locals in scope, by slot.
    locals: Vec<Local>,
    /// The first slot of the innermost closure; those below it cannot be assigned.
    closure_start: usize,
    /// The type that `return` gives, where it may be used.
    result: Option<Type>,
    first_return: Option<Span>,
    outcomes: Vec<Text>,
}

impl Frame {
    fn new(what: &'static str, allowed: Effects) -> Frame {
        Frame { what, allowed, ..Frame::default() }
    }
}

struct Local {
    name: Text,
    ty: Type,
    is_mutable: bool,
    /// Whether it is an optional that an earlier `match` arm has shown to be present.
    is_narrowed: bool,
}

impl Checker<'_> {
    fn new(program: Program, globals: Globals) -> Self {
        Checker {
            declarations: &[],
            overrides: &[],
            helper_heights: globals.helper_heights(),
            globals,
            program,
            signature: Signature::default(),
            problems: Problems::default(),
            frame: Frame::default(),
            depth: 0,
            is_probing: false,
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Problem {
        self.problems.add(span, message)
    }

    /// Notes a mistake, and gives an expression to stand in for it.
    fn invalid(&mut self, span: Span, message: impl Into<String>) -> Expr {
        self.error(span, message);
        Expr { span, ..Expr::default() }
    }

    /// Checks a part one level deeper, unless that is too deep.
    fn nested<T>(&mut self, span: Span, part: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.problems.is_full() {
            return None;
        }
        if self.depth >= 2 * MAX_NESTING {
            self.too_deep(span);
            return None;
        }
        self.depth += 1;
        let checked = part(self);
        self.depth -= 1;
        Some(checked)
    }

    fn too_deep(&mut self, span: Span) {
        let message = format!("this is nested more than {MAX_NESTING} levels deep");
        self.error(span, message).help("the helpers, constants and types that it uses count too");
    }

    /// Checks a declaration in a frame of its own, and returns that too.
    fn in_frame<T>(&mut self, frame: Frame, part: impl FnOnce(&mut Self) -> T) -> (T, Frame) {
        let outer = std::mem::replace(&mut self.frame, frame);
        let was_probing = std::mem::take(&mut self.is_probing);
        let checked = part(self);
        self.is_probing = was_probing;
        (checked, std::mem::replace(&mut self.frame, outer))
    }

    /// Checks a part whose locals end with it.
    fn scoped<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let in_scope = self.frame.locals.len();
        let checked = part(self);
        self.frame.locals.truncate(in_scope);
        checked
    }

    /// Brings a local into scope, and returns its slot.
    fn declare(&mut self, name: &str, ty: Type, is_mutable: bool) -> usize {
        self.frame.locals.push(Local { name: name.into(), ty, is_mutable, is_narrowed: false });
        self.frame.locals.len() - 1
    }

    /// Gets a whole tree ready to run, and returns how deep the evaluator will recurse in it.
    fn finish(&mut self, expr: &mut Expr) -> usize {
        let height = self.simplify(expr);
        if height > MAX_NESTING && self.problems.count() == 0 {
            self.too_deep(expr.span);
        }
        height
    }

    /// Computes the parts that are made of constants, and returns the tree's height.
    fn simplify(&self, expr: &mut Expr) -> usize {
        let below = expr.args.iter_mut().map(|arg| self.simplify(arg)).max().unwrap_or(0);
        let value = match &expr.op {
            Op::Literal(number) => Some(Value::Int(*number)),
            Op::Call { helper, .. } => return 1 + below.max(self.helper_heights[*helper]),
            Op::List
            | Op::Set
            | Op::Map
            | Op::Record(_)
            | Op::Variant(_)
            | Op::Field(_)
            | Op::Len
            | Op::Arithmetic(_)
            | Op::Method(_)
            | Op::Pattern(_) => {
                let is_constant = expr.args.iter().all(|arg| arg.as_constant().is_some());
                let can_run = is_constant && self.problems.count() == 0;
                can_run.then(|| self.program.precompute(expr)).flatten()
            }
            _ => None,
        };
        if let Some(value) = value {
            (expr.op, expr.args) = (Op::Constant(value), Vec::new());
        }
        1 + below
    }
}

/// "1 argument", "2 arguments".
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
