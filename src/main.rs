//! The `statewalk` command.

fn main() {}
