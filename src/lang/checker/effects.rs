//! What code may do besides giving a value.

use std::ops::BitOr;

use super::Checker;
use crate::lang::source::Span;

/// A set of effects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Effects(u8);

impl Effects {
    pub const READ: Effects = Effects(1);
    pub const ASSERT: Effects = Effects(2);
    pub const ASSIGN: Effects = Effects(4);
    pub const REQUIRE: Effects = Effects(8);
    pub const CHOOSE: Effects = Effects(16);
    pub const DRAW: Effects = Effects(32);
    pub const RESPOND: Effects = Effects(64);
    pub const OBSERVE: Effects = Effects(128);

    pub const CONSTANT: Effects = Effects::ASSERT;
    pub const PURE: Effects = Effects(Effects::READ.0 | Effects::ASSERT.0);
    pub const UNSEEN: Effects = Effects(!(Effects::RESPOND.0 | Effects::OBSERVE.0));
    pub const ALL: Effects = Effects(u8::MAX);

    pub fn is_within(self, allowed: Effects) -> bool {
        self.0 & !allowed.0 == 0
    }

    pub fn has(self, effect: Effects) -> bool {
        effect.is_within(self)
    }

    pub fn and(self, other: Effects) -> Effects {
        Effects(self.0 & other.0)
    }
}

impl BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }
}

const VERBS: [(Effects, &str); 7] = [
    (Effects::RESPOND, "respond"),
    (Effects::OBSERVE, "observe a response"),
    (Effects::ASSIGN, "assign to the state"),
    (Effects::REQUIRE, "use `require` or `assume`"),
    (Effects::CHOOSE, "use `choose` or `either`"),
    (Effects::DRAW, "draw a token"),
    (Effects::READ, "read the state"),
];

impl Checker<'_> {
    /// Notes that the code at `span` has these effects, itself or through a helper.
    pub(super) fn perform(&mut self, effects: Effects, span: Span, helper: Option<&str>) {
        self.frame.used = self.frame.used | effects;
        let is_refused = |effect| effects.has(effect) && !self.frame.allowed.has(effect);
        if let Some((_, verb)) = VERBS.iter().find(|(effect, _)| is_refused(*effect)) {
            let through = helper.map_or(String::new(), |name| format!(", but `{name}` may"));
            self.error(span, format!("{} cannot {verb}{through}", self.frame.what));
        }
    }

    /// Checks a part, and returns the effects of that part alone.
    pub(super) fn with_effects<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> (T, Effects) {
        let before = std::mem::take(&mut self.frame.used);
        let checked = part(self);
        let used = self.frame.used;
        self.frame.used = before | used;
        (checked, used)
    }
}
