//! Runs scenarios against a real system, and hands back the smallest failing case.
//!
//! [`test()`] does it all, over any [`Driver`]. [`InProcess`] is the driver for a Rust value.
//! `docs/testing.md` has an example, and the rules by which a run passes.

mod driver;
mod edits;
mod in_process;
mod jobs;
mod journal;
mod options;
mod poll;
mod race;
mod replan;
mod report;
mod rig;
mod script;
mod session;
mod shrink;
mod soak;
mod suite;
mod tally;
mod tokens;
mod triage;
#[cfg(feature = "http")]
mod wire;

pub use driver::{Answer, Client, Driver, DriverError, Loss, Reset};
pub use in_process::InProcess;
pub use options::{Options, Progress, Setup, Shard, Soak, Work};
pub use report::{Cause, Error, Failure, Report, Status, Tested};
pub use suite::test;
#[cfg(feature = "cli")]
pub(crate) use suite::test_with_graph;
#[cfg(feature = "http")]
pub use wire::{Launch, Transcript, call_once, connect};
