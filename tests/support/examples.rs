//! The example services, for tests that start them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The folder of the built services, to be passed to their target files as `EXAMPLES`.
pub fn examples() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        // `cargo test` has built them already, but `cargo test --test NAME` has not.
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--quiet", "--offline", "--example", "*_service"]);
        let status = build.args((!cfg!(debug_assertions)).then_some("--release")).status();
        assert!(status.unwrap().success(), "the example services do not build");
        Path::new(env!("CARGO_BIN_EXE_statewalk")).with_file_name("examples")
    });
    &FOLDER
}
