//! Evaluates checked trees.
//!
//! A routine is run once for each of its branches, replaying the choices that lead there. So a
//! `choose` can sit anywhere, even in a helper in the middle of an expression.

mod changes;
mod explain;
mod expressions;
mod loops;
mod memory;
mod methods;
mod patterns;
mod selective;
mod statements;
mod tokens;
mod watch;

use self::memory::Memory;
use self::methods::Failure;
pub(crate) use self::patterns::to_pattern;
pub(crate) use self::tokens::close_gaps;
use self::watch::Held;
pub(crate) use self::watch::Watch;
use super::ir::{Expr, Program, Routine};
use super::limits::{MAX_BRANCHES, MAX_LENGTH, MAX_WORK};
use super::value::{State, Value};
use crate::model::{Branch, Fault, FaultKind, Renaming};
use crate::pattern::Pattern;
use crate::value::{Json, Text, Token};

impl Program {
    /// Runs a routine, and hands each branch to `emit` as soon as the watch has heard all of it.
    pub(crate) fn run<W: Watch>(
        &self,
        routine: &Routine,
        state: &[Value],
        arguments: &[Value],
        seen: Option<&Json>,
        watch: &mut W,
        mut emit: impl FnMut(&mut W, Result<Branch<State>, Fault>),
    ) {
        let mut machine = Machine::new(self, state, watch);
        machine.seen = seen;
        for _ in 0..MAX_BRANCHES {
            machine.start_branch(arguments);
            match machine.execute(&routine.body) {
                Err(Exit::Blocked) => {}
                Err(Exit::Fault) => {
                    let fault = machine.take_fault();
                    emit(machine.watch, Err(fault));
                }
                Ok(()) | Err(Exit::Return | Exit::Respond) => {
                    let branch = machine.finish_branch(routine);
                    emit(machine.watch, Ok(branch));
                }
            }
            if machine.work_left == 0 || !machine.turn_to_next_branch() {
                return;
            }
        }
        let message = format!("this step has more than {MAX_BRANCHES} branches");
        machine.fail_as(FaultKind::Limit, &routine.body, message);
        let fault = machine.take_fault();
        emit(machine.watch, Err(fault));
    }

    /// The distinct tuples of arguments to try in `state`, in order.
    pub(crate) fn domain<W: Watch>(
        &self,
        parameters: &[super::ir::Parameter],
        state: &[Value],
        watch: &mut W,
    ) -> Result<Vec<Vec<Value>>, Fault> {
        let mut tuples = vec![Vec::new()];
        let mut work_left = MAX_WORK;
        for parameter in parameters {
            let mut longer = Vec::new();
            for tuple in &tuples {
                let mut machine = Machine::new(self, state, watch);
                machine.work_left = work_left;
                machine.memory.reset(tuple);
                let values =
                    machine.distinct(&parameter.domain).map_err(|_| machine.take_fault())?;
                work_left = machine.work_left;
                if (longer.len() + values.len()) * (tuple.len() + 1) > MAX_LENGTH {
                    let message = format!("these domains give more than {MAX_LENGTH} arguments");
                    machine.fail_as(FaultKind::Limit, &parameter.domain, message);
                    return Err(machine.take_fault());
                }
                let extend = |value| tuple.iter().cloned().chain([value]).collect();
                longer.extend(values.into_iter().map(extend));
            }
            tuples = longer;
        }
        Ok(tuples)
    }

    /// The truth of a pure boolean expression, whose first locals are `arguments`.
    pub(crate) fn test<W: Watch>(
        &self,
        expr: &Expr,
        state: &[Value],
        arguments: &[Value],
        watch: &mut W,
    ) -> Result<bool, Fault> {
        let mut machine = Machine::new(self, state, watch);
        machine.memory.reset(arguments);
        machine.test(expr).map_err(|_| machine.take_fault())
    }

    /// The value of a pure expression, whose first locals are `arguments`.
    pub(crate) fn evaluate<W: Watch>(
        &self,
        expr: &Expr,
        state: &[Value],
        arguments: &[Value],
        watch: &mut W,
    ) -> Result<Value, Fault> {
        let mut machine = Machine::new(self, state, watch);
        machine.memory.reset(arguments);
        machine.own(expr).map_err(|_| machine.take_fault())
    }

    /// The value of an expression made of constants, if it is small and quick to compute.
    pub(super) fn precompute(&self, expr: &Expr) -> Option<Value> {
        let watch = &mut ();
        let mut machine = Machine::new(self, &[], watch);
        machine.work_left = 2_000;
        machine.own(expr).ok()
    }
}

/// Why evaluation left an expression early. The details wait in the [`Machine`].
// A whole word, so that results that may hold one are copied in whole words.
#[derive(Clone, Copy)]
#[repr(u64)]
enum Exit {
    Return,
    Respond,
    /// The branch does not exist.
    Blocked,
    Fault,
}

type Flow<T> = Result<T, Exit>;

/// One `either` or `choose` on the way to the current branch.
struct Choice<'a, W: Watch> {
    taken: usize,
    count: usize,
    /// What a pure `choose` picks from.
    options: Option<loops::Sequence<'a, W>>,
}

struct Machine<'a, W: Watch> {
    program: &'a Program,
    watch: &'a mut W,
    memory: Memory<'a, W>,
    /// Only ever zero once it has run out.
    work_left: usize,
    choices: Vec<Choice<'a, W>>,
    choices_made: usize,
    drawn: Vec<Token>,
    /// Whether the branch wrote a place that can hold tokens.
    has_moved_tokens: bool,
    seen: Option<&'a Json>,
    observed: Vec<(Text, Json)>,
    returned: Option<Held<'a, W>>,
    /// The outcome and line of the `respond` that ended the branch.
    outcome: Option<(&'a Text, u32)>,
    response: Pattern,
    fault: Option<Fault>,
    /// What last blocked a branch, with the pointer that it looked at if it is an `observe`.
    blocked_by: Option<(&'a Expr, Option<Text>)>,
}

impl<'a, W: Watch> Machine<'a, W> {
    #[inline]
    fn new(program: &'a Program, start: &'a [Value], watch: &'a mut W) -> Self {
        Machine {
            program,
            watch,
            memory: Memory::new(start),
            work_left: MAX_WORK,
            choices: Vec::new(),
            choices_made: 0,
            drawn: Vec::new(),
            has_moved_tokens: false,
            seen: None,
            observed: Vec::new(),
            returned: None,
            outcome: None,
            response: Pattern::Any,
            fault: None,
            blocked_by: None,
        }
    }

    #[inline]
    fn start_branch(&mut self, arguments: &'a [Value]) {
        self.watch.start_branch();
        self.memory.reset(arguments);
        self.drawn.clear();
        self.observed.clear();
        (self.choices_made, self.has_moved_tokens) = (0, false);
    }

    #[inline]
    fn finish_branch(&mut self, routine: &Routine) -> Branch<State> {
        let needs_renumbering = self.has_moved_tokens || !self.drawn.is_empty();
        let renaming = if needs_renumbering { self.renumber() } else { Renaming::default() };
        let (outcome, line, response) = match self.outcome.take() {
            Some((outcome, line)) => (outcome.clone(), line, std::mem::take(&mut self.response)),
            None => (Text::new_inline("ok"), routine.line, Pattern::Any),
        };
        let next =
            self.memory.has_written().then(|| State(std::mem::take(&mut self.memory.next).into()));
        let observed = std::mem::take(&mut self.observed);
        Branch { outcome, line, response, next, renaming, observed }
    }

    /// Moves the last choice that has another option on to it.
    fn turn_to_next_branch(&mut self) -> bool {
        while let Some(last) = self.choices.last_mut() {
            last.taken += 1;
            if last.taken < last.count {
                return true;
            }
            self.choices.pop();
        }
        false
    }

    #[inline]
    fn spend(&mut self, work: usize, expr: &Expr) -> Flow<()> {
        self.work_left = self.work_left.saturating_sub(work);
        if self.work_left == 0 { Err(self.give_up(expr)) } else { Ok(()) }
    }

    fn block(&mut self, by: &'a Expr, pointer: Option<Text>) -> Exit {
        self.blocked_by = Some((by, pointer));
        Exit::Blocked
    }

    #[cold]
    fn give_up(&mut self, expr: &Expr) -> Exit {
        let message = format!("this takes too long: over {MAX_WORK} turns of loops and elements");
        self.fail_as(FaultKind::Limit, expr, message)
    }

    #[cold]
    fn fail(&mut self, expr: &Expr, failure: impl Into<Failure>) -> Exit {
        match failure.into() {
            Failure::Error(message) => self.fail_as(FaultKind::Error, expr, message),
            Failure::Limit(message) => self.fail_as(FaultKind::Limit, expr, message),
        }
    }

    #[cold]
    fn fail_as(&mut self, kind: FaultKind, expr: &Expr, message: String) -> Exit {
        let place = Some(Box::new(self.program.sources.place(expr.span)));
        self.fault = Some(Fault { kind, message, place });
        Exit::Fault
    }

    fn take_fault(&mut self) -> Fault {
        self.fault.take().expect("pure code can only exit with a fault, and that notes one")
    }
}
