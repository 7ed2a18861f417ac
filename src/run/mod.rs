//! Runs scenarios against a real system.

mod driver;
#[cfg(feature = "http")]
mod wire;

pub use driver::{Answer, Client, Driver, DriverError, Loss, Reset};
#[cfg(feature = "http")]
pub use wire::{Launch, Transcript, call_once, connect, kill_children};
