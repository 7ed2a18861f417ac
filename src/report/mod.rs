//! Terminal, JSON, JUnit and HTML views of results.

pub(crate) mod check;

pub(crate) mod style;

pub(crate) mod verify;
