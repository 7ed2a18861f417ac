//! Terminal, JSON, JUnit and HTML views of results.

pub(crate) mod check;

pub(crate) mod coverage;

pub(crate) mod generate;

pub(crate) mod style;

pub(crate) mod verify;
