//! The limits that keep any contract from exhausting the stack, the memory or the user's patience.

/// Bytes in a contract's source.
pub(super) const MAX_SOURCE: usize = 4 << 20;

/// Levels of source, counted through the helpers that it calls. The evaluator recurses this deep,
/// which must fit a 2 MB stack in a debug build.
pub(super) const MAX_NESTING: usize = 200;

/// Levels in a type, and so in a value, since no type holds itself. Also levels in a pattern.
pub(super) const MAX_TYPE_DEPTH: usize = 32;

/// Parts in a type that is spelled out.
pub(super) const MAX_TYPE_SIZE: usize = 2_000;

/// Bytes in a string, elements in a list or set built at once, and calls in a domain.
pub(super) const MAX_LENGTH: usize = 1_000_000;

/// Branches of one step, counting those that a `require` drops.
pub(super) const MAX_BRANCHES: usize = 100_000;

/// Loop turns, helper calls and elements visited in one step with all its branches, or in one
/// property, domain or constant.
pub(super) const MAX_WORK: usize = 10_000_000;
