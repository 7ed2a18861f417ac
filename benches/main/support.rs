//! Timing, peers and tables.

use std::fmt::Display;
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

/// The seconds that `work` took, and what it gave.
pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let result = std::hint::black_box(work());
    (began.elapsed().as_secs_f64(), result)
}

/// The seconds that the fastest of [`runs`] runs took, and what it gave.
pub fn fastest<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let all = (0..runs()).map(|_| timed(&mut work));
    all.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is at least one run")
}

/// The middle one of `seconds`, or of two the greater.
pub fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

/// The median seconds of each side over [`runs`] turns, or none for a side that is missing. A
/// machine's speed drifts, so each turn times every side. A core can be faster for a while, so the
/// least would flatter a side that needs only one.
pub fn in_turns<const N: usize>(mut turn: impl FnMut() -> [Option<f64>; N]) -> [Option<f64>; N] {
    let turns: Vec<_> = (0..runs()).map(|_| turn()).collect();
    std::array::from_fn(|side| {
        turns.iter().map(|turn| turn[side]).collect::<Option<_>>().map(median)
    })
}

/// A whole run of the `statewalk` binary.
pub struct Run {
    pub seconds: f64,
    pub peak_bytes: u64,
    /// What it printed for `--json`.
    pub json: Value,
}

/// With this first argument, the benchmarks' binary runs [`measure`].
pub const MEASURE: &str = "--measure";

/// One run of `statewalk ARGUMENTS --json` from the project's folder.
pub fn statewalk_once(arguments: &[&str]) -> Run {
    let mut launcher = Command::new(std::env::current_exe().unwrap());
    let output = launcher.arg(MEASURE).args(arguments).arg("--json").output().unwrap();
    let (seconds, peak_bytes) = serde_json::from_slice(&output.stderr).unwrap();
    let json: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(json.get("error").is_none(), "{json}");
    Run { seconds, peak_bytes, json }
}

/// The fastest of [`runs`] runs, with the greatest peak.
pub fn statewalk(arguments: &[&str]) -> Run {
    let merge = |a: Run, b: Run| Run {
        seconds: a.seconds.min(b.seconds),
        peak_bytes: a.peak_bytes.max(b.peak_bytes),
        json: b.json,
    };
    (0..runs()).map(|_| statewalk_once(arguments)).reduce(merge).expect("there is at least one run")
}

/// Runs `statewalk`, and writes its seconds and peak bytes to stderr. A child's peak starts at its
/// parent's, so the parent must be a new, small process.
pub fn measure(arguments: impl Iterator<Item = String>) {
    let (mut command, began) = (Command::new(env!("CARGO_BIN_EXE_statewalk")), Instant::now());
    let usage = command.args(arguments).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    eprint!("[{}, {}]", began.elapsed().as_secs_f64(), usage.rusage.maxrss);
}

/// A path in the folder of peers and outside data, if that lies beside the project.
pub fn shared(path: &str) -> Option<PathBuf> {
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)).filter(|p| p.exists())
}

/// A peer's search time in seconds on a workload such as `twophase 9`, which must come to `states`.
/// None if the peers are not there.
pub fn peer(name: &str, workload: &str, states: u64) -> Option<f64> {
    let mut runner = Command::new(shared("peers/run-peer")?);
    let output = runner.arg(name).args(workload.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["states"], states);
    Some(result["search_s"].as_f64().unwrap())
}

/// How many times `ours` goes into `theirs`, if both were timed.
pub fn ratio(theirs: Option<f64>, ours: Option<f64>) -> Option<f64> {
    Some(theirs? / ours?)
}

/// A figure to two decimal places with its unit, or a dash if there is none.
pub fn figure(value: impl Into<Option<f64>>, unit: &str) -> String {
    value.into().map_or("-".into(), |value| format!("{value:.2}{unit}"))
}
