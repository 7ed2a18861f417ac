//! The contract run as a system.

#[cfg(feature = "http")]
mod fake;
mod harness;

#[cfg(feature = "http")]
pub use fake::{Fake, ServerOptions};
pub use harness::{Answer, CallError, Change, Harness, Ledger, Record, Seed, Subscription};
