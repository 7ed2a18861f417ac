//! Timing, peers and tables.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use wait4::Wait4;

/// Prints a table's heading.
pub fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Prints a table's row.
pub fn row(cells: &[&dyn Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// How often each thing is timed: `RUNS`, or 3.
pub fn runs() -> usize {
    std::env::var("RUNS").map_or(3, |runs| runs.parse().expect("RUNS is a number"))
}

/// The seconds that the fastest of [`runs`] runs took, and what it gave.
pub fn fastest<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let timed = (0..runs()).map(|_| {
        let began = Instant::now();
        let result = std::hint::black_box(work());
        (began.elapsed().as_secs_f64(), result)
    });
    timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is at least one run")
}

/// A whole run of the `statewalk` binary.
pub struct Run {
    pub seconds: f64,
    pub peak_bytes: u64,
    /// What it printed for `--json`.
    pub json: Value,
}

/// The fastest run of `statewalk ARGUMENTS --json`, from the project's folder.
pub fn statewalk(arguments: &[&str]) -> Run {
    let (seconds, (peak_bytes, output)) = fastest(|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statewalk"));
        command.args(arguments).arg("--json").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let mut output = String::new();
        child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        (child.wait4().unwrap().rusage.maxrss, output)
    });
    let json: Value = serde_json::from_str(&output).unwrap();
    assert!(json.get("error").is_none(), "{json}");
    Run { seconds, peak_bytes, json }
}

/// A path in the folder of peers and outside data, if that lies beside the project.
pub fn shared(path: &str) -> Option<PathBuf> {
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)).filter(|p| p.exists())
}

/// A peer's least search time in seconds on a workload such as `twophase 9`, and its count of
/// states. None if the peers are not there.
pub fn peer(name: &str, workload: &str) -> Option<(f64, u64)> {
    let runner = shared("peers/run-peer")?;
    let results = (0..runs()).map(|_| {
        let output = Command::new(&runner).arg(name).args(workload.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        (result["search_s"].as_f64().unwrap(), result["states"].as_u64().unwrap())
    });
    results.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// A figure to two decimal places with its unit, or a dash if there is none.
pub fn figure(value: impl Into<Option<f64>>, unit: &str) -> String {
    value.into().map_or("-".into(), |value| format!("{value:.2}{unit}"))
}
