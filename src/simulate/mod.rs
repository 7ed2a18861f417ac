//! The contract run as a system.

mod harness;

pub use harness::{Answer, CallError, Change, Harness, Ledger, Record, Seed, Subscription};
