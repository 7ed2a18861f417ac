//! A state-space model checker and test-sequence generator.

pub mod check;
pub mod fixture;

#[cfg(feature = "cli")]
pub mod cli;

pub mod coverage;

pub mod explore;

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

#[cfg(doctest)]
#[doc = include_str!("../docs/traces.md")]
struct TracesPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/suites.md")]
struct SuitesPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/testing.md")]
struct TestingPage;
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/fixtures.md")]
struct ContractsInRustAndFixtures;
