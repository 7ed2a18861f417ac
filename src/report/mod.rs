//! Terminal, JSON, JUnit and HTML views of results.

#[cfg(feature = "cli")]
pub(crate) mod call;

pub(crate) mod check;

pub(crate) mod coverage;

#[cfg(feature = "cli")]
pub(crate) mod fixture;

pub(crate) mod generate;
pub(crate) mod html;

mod liveness;

pub(crate) mod stats;

pub(crate) mod style;

pub(crate) mod test;

pub(crate) mod verify;
