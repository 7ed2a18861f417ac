//! Loops that test a set's elements, heard as reading only the elements that could pass.
//!
//! `sent.filter(|m| m.ballot == b)` does not depend on the messages of other ballots. Saying so
//! lets a memo serve sets of messages, which otherwise differ in almost every state.

use super::loops::Sequence;
use super::{Flow, Held, Machine, Watch};
use crate::lang::ir::{Binder, Expr, Op, View};
use crate::lang::types::Type;

/// Which elements a loop's result depends on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stake {
    /// All for which the test is true.
    Every,
    /// The first for which the test has this value.
    First(bool),
}

impl<'a, W: Watch> Machine<'a, W> {
    /// The elements of `collection`, for a loop that begins each turn by testing `body`.
    #[inline]
    pub(super) fn candidates(
        &mut self,
        collection: &'a Expr,
        binder: &Binder,
        body: &'a Expr,
        stake: Stake,
    ) -> Flow<Sequence<'a, W>> {
        let source =
            if collection.op == Op::View(View::Keys) { &collection.args[0] } else { collection };
        // The body is about to run on every possible element, so it has to be quick and pure.
        let is_unfit = |part: &Expr| {
            matches!(part.op, Op::Each(..) | Op::Fold(..) | Op::Call { .. } | Op::AllTokens(_))
                || matches!(part.op, Op::Change(_) | Op::Guard(_) | Op::Either | Op::Choose { .. })
                || matches!(part.op, Op::Respond { .. } | Op::Return | Op::Observe | Op::Fresh(_))
        };
        if !self.watch.is_selective()
            || !matches!(collection.ty, Type::Set(_))
            || body.contains(&is_unfit)
        {
            return self.sequence(collection);
        }
        let mut set = self.hold(source)?;
        if let Some(keys) = self.watch.possible_keys(set.place) {
            let (work_left, wanted) = (self.work_left, stake != Stake::First(false));
            for key in keys {
                self.bind(binder, Held::borrowed(key));
                let matters = self.test(body).map_or(true, |truth| truth == wanted);
                (self.fault, self.work_left) = (None, work_left);
                if matters {
                    self.watch.entry(set.place, key);
                    if stake != Stake::Every && set.value.as_table().get(key).is_some() {
                        break;
                    }
                }
            }
            set.place = W::NOWHERE;
        }
        Ok(self.open(set, View::Keys))
    }
}
