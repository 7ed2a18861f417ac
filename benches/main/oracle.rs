//! The oracle: recorded histories beside porcupine-rs, and long or wide traces.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;

use statewalk::trace::{Step, TraceWriter};
use statewalk::{Contract, Model, Profile, json};

use crate::support::{fastest, figure, heading, row, shared, statewalk};

const REPORT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/report.html");

pub fn histories() {
    let Some((folder, peer)) = shared("histories").zip(porcupine()) else {
        return println!("Skipped: the recorded histories are not beside the project.");
    };
    heading(&["Histories", "porcupine-rs", "statewalk", "Lead", "On one thread", "Lead"]);
    for name in ["register", "kv"] {
        let entries = std::fs::read_dir(folder.join(name)).unwrap();
        let files: Vec<_> = entries.map(|it| it.unwrap().path().display().to_string()).collect();
        let (theirs, output) =
            fastest(|| Command::new(&peer).arg(name).args(&files).output().unwrap());
        let model = format!("models/{name}.contract");
        let [two, one] = ["2", "1"].map(|threads| {
            let arguments =
                ["verify", &model, "--threads", threads, "--report", REPORT].into_iter();
            statewalk(&arguments.chain(files.iter().map(String::as_str)).collect::<Vec<_>>())
        });
        assert_eq!(two.json, one.json);
        let verdicts = two.json["traces"].as_array().unwrap().iter().map(|trace| {
            format!("{} {}\n", trace["file"].as_str().unwrap(), trace["verdict"] == "holds")
        });
        assert_eq!(verdicts.collect::<String>().as_bytes(), output.stdout);
        row(&[
            &format!("{name}, {} files", files.len()),
            &milliseconds(theirs),
            &milliseconds(two.seconds),
            &figure(theirs / two.seconds, "x"),
            &milliseconds(one.seconds),
            &figure(theirs / one.seconds, "x"),
        ]);
    }
}

/// Builds the peer, outside its own folder.
fn porcupine() -> Option<PathBuf> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("porcupine");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--release", "--locked", "--target-dir"]).arg(&target);
    assert!(build.current_dir(shared("peers/porcupine")?).status().unwrap().success());
    Some(target.join("release/porcupine-peer"))
}

pub fn traces() {
    let bank = Contract::load("models/bank.contract", &[]).unwrap();
    heading(&[
        "Bank steps",
        "Steps a second: `Profile`, Rust contract",
        "`Profile`, contract file",
        "`verify`",
        "Peak memory of `verify`",
    ]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.jsonl");
    // A short life is lived again and again, as in a suite; a long one outlasts any memo.
    for (kind, turns) in [("recurring states", 50), ("ever new states", 20_000)] {
        let round = round(turns);
        for count in [10_000, 100_000, 1_000_000] {
            let steps = || round.iter().cycle().take(count);
            let (in_rust, in_file) = (follow(&crate::bank::bank(), steps), follow(&bank, steps));
            let mut file = TraceWriter::new(BufWriter::new(std::fs::File::create(&path).unwrap()));
            steps().for_each(|step| file.write(&step.clone().into()).unwrap());
            file.finish().unwrap();
            let trace = path.to_str().unwrap();
            let run = statewalk(&["verify", "models/bank.contract", trace, "--report", REPORT]);
            assert_eq!(run.json["verdict"], "holds");
            let rate = |seconds| figure(count as f64 / seconds / 1e6, " million");
            let peak = figure(run.peak_bytes as f64 / 1e6, " MB");
            row(&[
                &format!("{count}, {kind}"),
                &rate(in_rust),
                &rate(in_file),
                &rate(run.seconds),
                &peak,
            ]);
        }
    }

    println!();
    heading(&["Concurrent deposits to separate accounts", "`allows_concurrent`"]);
    for count in [16, 160, 1600] {
        let mut profile = Profile::new(&bank).unwrap();
        (0..count).for_each(|n| profile.allows_step(&call("CreateAccount", n, 0, 201, 0)).unwrap());
        let deposits: Vec<_> = (0..count).map(|n| call("Deposit", n, 10, 200, 10)).collect();
        let (seconds, ()) = fastest(|| profile.clone().allows_concurrent(&deposits).unwrap());
        row(&[&count, &milliseconds(seconds)]);
    }
}

/// The seconds that a profile takes to judge the steps.
fn follow<'s, I: Iterator<Item = &'s Step>>(model: &impl Model, steps: impl Fn() -> I) -> f64 {
    let judge = || {
        let mut profile = Profile::new(model).unwrap();
        steps().for_each(|step| profile.allows_step(step).unwrap());
    };
    fastest(judge).0
}

/// The life of two accounts, side by side, with every operation. It ends where it began.
fn round(turns: u32) -> Vec<Step> {
    let mut life = vec![("CreateAccount", 0, 201, 0)];
    for turn in 0..turns {
        let balance = 20 * turn;
        life.extend([
            ("Deposit", 30, 200, balance + 30),
            ("Withdraw", 10, 200, balance + 20),
            ("GetBalance", 0, 200, balance + 20),
        ]);
    }
    life.extend([("Withdraw", 20 * turns + 1, 400, 0), ("DeleteAccount", 0, 204, 0)]);
    let both = |(operation, amount, status, balance)| {
        [0, 1].map(|account| call(operation, account, amount, status, balance))
    };
    life.into_iter().flat_map(both).collect()
}

fn call(operation: &str, account: u32, amount: u32, status: u32, balance: u32) -> Step {
    let id = format!("account-{account}");
    let request = match amount {
        0 => json!({ "accountId": id }),
        _ => json!({ "accountId": id, "amount": amount }),
    };
    Step::new(operation, request)
        .answered(json!({ "status": status, "body": { "balance": balance } }))
}

fn milliseconds(seconds: f64) -> String {
    figure(seconds * 1e3, " ms")
}
