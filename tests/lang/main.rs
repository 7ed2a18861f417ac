//! The contract language, tested through `Contract` and the `Model` trait.

mod models;
mod search;
