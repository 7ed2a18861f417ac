//! Does this trace fit the model?
//!
//! A contract's author writes each rule against one state. The oracle keeps track of every state
//! that the system might be in, and every order that concurrent calls might have taken.
//! [`Profile`] judges calls as they happen; [`verify`] and [`verify_file`] judge recordings.

mod diagnose;
mod event;
mod history;
mod ledger;
mod outlook;
mod profile;
mod reading;
mod recall;
mod rejection;
mod rules;
mod search;
mod shared;
mod verify;

pub use outlook::Possibility;
pub use profile::Profile;
pub use rejection::{Attempt, Cause, Doubt, Placed, Reason, Rejected, Rejection};
pub use shared::Fact;
pub(crate) use verify::covered_knowing;
#[cfg(feature = "cli")]
pub(crate) use verify::explain;
pub use verify::{Covered, Explanation, Judged, covered, verify, verify_file};
