//! A state-space model checker and test-sequence generator.

pub mod lang;

pub mod limits;

pub mod model;

pub mod oracle;

pub mod pattern;

pub mod run;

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
pub use value::Json;
