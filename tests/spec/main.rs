//! Contracts written in Rust.

#[path = "../../examples/bank.rs"]
#[expect(dead_code, reason = "its `main`")]
mod bank;
#[path = "../../examples/twophase.rs"]
#[expect(dead_code, reason = "its `main`")]
mod twophase;

mod counting;
mod features;
mod files;
mod serde_forms;

use statewalk::Model;
use statewalk::check::{Report, check};

fn checked(model: &impl Model) -> Report {
    check(model, &Default::default())
}
