//! Runs scenarios against a real system.

mod driver;

pub use driver::{Answer, Client, Driver, DriverError, Loss, Reset};
