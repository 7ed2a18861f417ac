//! The contract run as a system.

mod ending;
#[cfg(feature = "http")]
mod fake;
mod harness;

pub use ending::{NoEnding, endings};
#[cfg(feature = "http")]
pub use fake::{Fake, ServerOptions};
pub use harness::{Answer, CallError, Change, Harness, Ledger, Record, Seed, Subscription};
