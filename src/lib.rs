//! A state-space model checker and test-sequence generator.
//!
//! A system's contract is either a file, loaded as a [`Contract`], or Rust closures in a [`Spec`].
//! Both are a [`Model`], and everything else works on any model:
//!
//! | To | Use |
//! |---|---|
//! | Check properties in every reachable state | [`check::check`] |
//! | Get the graph, as DOT, JSON or for petgraph | [`graph::StateGraph`] |
//! | Write suites, and measure what they cover | [`generate`], [`coverage`] |
//! | Judge calls and recorded traces | [`Profile`], [`oracle`] |
//! | Test a real system | [`run`] |
//! | Start from a saved state, or run the model in memory | [`fixture`], [`simulate`] |
//!
//! ```
//! use statewalk::{Contract, Verdict, check::check, explore::Options};
//!
//! let bank = Contract::load("models/bank.contract", &[])?;
//! let checked = check(&bank, &Options::default());
//! assert_eq!((checked.verdict(), checked.states), (Verdict::Holds, 144));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod coverage;
pub mod explore;
pub mod fixture;
pub mod generate;
pub mod graph;
pub mod lang;
pub mod limits;
pub mod model;
pub mod oracle;
pub mod pattern;
#[cfg(feature = "cli")]
mod report;
pub mod run;
pub mod simulate;
pub mod spec;
#[cfg(feature = "http")]
pub mod target;
pub mod trace;
pub mod value;

pub use lang::Contract;
pub use limits::{Limits, Stop, Verdict};
pub use model::Model;
pub use oracle::Profile;
pub use pattern::Pattern;
#[doc(hidden)]
pub use serde_json;
pub use spec::Spec;
pub use value::Json;

/// What a contract in Rust needs: `use statewalk::prelude::*`.
pub mod prelude {
    pub use crate::spec::{
        Outcome, Spec, absent, between, contains, either, like, list, matches, observe, respond,
        satisfies, unordered, update,
    };
    pub use crate::{
        Json, Model, Pattern, assume, choose, json, one_of, pattern, require, text, token,
    };
}

/// Runs the Rust examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/fixtures.md")]
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/suites.md")]
#[doc = include_str!("../docs/testing.md")]
#[doc = include_str!("../docs/traces.md")]
struct Manual;
