//! The ways to look at a model: statistics, walks, pictures, the report, and the starter project.

mod first_steps;
mod large;
mod page;
mod pictures;

use std::path::{Path, PathBuf};

use serde_json::Value;
use snapbox::cmd::{Command, OutputAssert, cargo_bin};

/// A folder to run commands in, which holds a copy of some bundled models.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for name in
            ["bank", "filter", "jobs", "philosophers"].map(|name| format!("{name}.contract"))
        {
            std::fs::copy(project("models").join(&name), folder.0.path().join(name)).unwrap();
        }
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// Runs `statewalk` with these arguments, and with itself on the path.
    fn run(&self, arguments: &str) -> OutputAssert {
        self.run_with_path(cargo_bin!("statewalk").parent().unwrap(), arguments)
    }

    fn run_with_path(&self, path: &Path, arguments: &str) -> OutputAssert {
        let command = Command::new(cargo_bin!("statewalk")).env("PATH", path);
        command.current_dir(self.0.path()).args(shell_words::split(arguments).unwrap()).assert()
    }

    fn json(&self, code: i32, arguments: &str) -> Value {
        serde_json::from_slice(
            &self.run(&format!("{arguments} --json")).code(code).get_output().stdout,
        )
        .unwrap()
    }
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
