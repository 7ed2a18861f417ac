//! Exploration, beside the peers, and the export of graphs.

use std::io::{BufWriter, Write};

use statewalk::Contract;
use statewalk::explore::Options;
use statewalk::graph::StateGraph;

use crate::support::{
    Run, fastest, figure, heading, in_turns, peer, ratio, row, statewalk, statewalk_once,
};

/// The peers' name for each, its constants, and its known counts of states and transitions.
const WORKLOADS: [(&str, &[&str], u64, u64); 4] = [
    ("twophase 9", &["N=9"], 10_340_352, 123_558_401),
    ("bank 5 200", &[r#"Accounts=["a","b","c","d","e"]"#, "Cap=200"], 5_153_632, 221_371_920),
    ("filter 5", &["N=5"], 10_294_228, 40_935_055),
    ("broker 10 3 5", &["Messages=10", "Consumers=3", "Capacity=5"], 4_814_445, 19_983_787),
];

/// Contracts written as users would, with constants that give each millions of states.
const CONTRACTS: [(&str, &[&str]); 6] = [
    (
        "access",
        &[r#"Users=["a","b","c"]"#, r#"Groups=["s","g","h"]"#, r#"Documents=["p","q","r"]"#],
    ),
    ("drive", &[r#"Names=["a","b","c"]"#, r#"Contents=["x","y"]"#, "MaxDepth=3", "MaxEntries=8"]),
    ("ledger", &[r#"Wallets=["a","b","c","d"]"#, "Opening=7.5"]),
    ("orders", &[r#"Products=["a","b"]"#, r#"Customers=["c"]"#, "MaxOrders=4"]),
    ("paxos", &["Ballots=4"]),
    ("replicas", &["N=3", "MaxWrites=6"]),
];

fn check(model: &str, constants: &[&str], threads: &str, run: fn(&[&str]) -> Run) -> Run {
    let file = format!("models/{model}.contract");
    let sets = constants.iter().flat_map(|constant| ["--set", constant]);
    run(&["check", &file, "--threads", threads].into_iter().chain(sets).collect::<Vec<_>>())
}

pub fn against_peers() {
    heading(&[
        "Workload",
        "SPIN",
        "Rumur",
        "Stateright",
        "statewalk",
        "Lead",
        "Bytes a state",
        "Two threads against one",
    ]);
    let mut leads = Vec::new();
    for (workload, constants, states, transitions) in WORKLOADS {
        let model = workload.split(' ').next().unwrap();
        let mut peak_bytes = 0;
        let [two, one, peers @ ..] = in_turns(|| {
            let [two, one] =
                ["2", "1"].map(|threads| check(model, constants, threads, statewalk_once));
            assert_eq!(
                (&two.json["states"], &two.json["transitions"]),
                (&states.into(), &transitions.into())
            );
            assert_eq!(two.json, one.json);
            peak_bytes = two.peak_bytes.max(peak_bytes);
            let peer = |name| peer(name, workload, states);
            [Some(two.seconds), Some(one.seconds), peer("spin"), peer("rumur"), peer("stateright")]
        });
        let lead = ratio(peers.into_iter().flatten().reduce(f64::min), two);
        leads.extend(lead);
        let [spin, rumur, stateright] = peers.map(|seconds| figure(seconds, " s"));
        row(&[
            &workload,
            &spin,
            &rumur,
            &stateright,
            &figure(two, " s"),
            &figure(lead, "x"),
            &peak_bytes.div_ceil(states),
            &figure(ratio(one, two), "x"),
        ]);
    }
    let mean = leads.iter().product::<f64>().powf(1.0 / leads.len() as f64);
    println!("\nGeometric mean of the leads: {}", figure((!leads.is_empty()).then_some(mean), "x"));
}

pub fn ordinary_contracts() {
    let (workload, _, states, transitions) = WORKLOADS[3];
    let [rumur] = in_turns(|| [peer("rumur", workload, states)]);
    let rumur = rumur.map(|seconds| transitions as f64 / seconds / 1e6);
    heading(&[
        "Contract",
        "States",
        "Time",
        "Transitions a second",
        "Against Rumur",
        "Bytes a state",
    ]);
    for (model, constants) in CONTRACTS {
        let run = check(model, constants, "2", statewalk);
        let [states, transitions] =
            ["states", "transitions"].map(|n| run.json[n].as_u64().unwrap());
        let rate = transitions as f64 / run.seconds / 1e6;
        row(&[
            &model,
            &states,
            &figure(run.seconds, " s"),
            &figure(rate, " million"),
            &figure(rumur.map(|rumur| rate / rumur), "x"),
            &run.peak_bytes.div_ceil(states),
        ]);
    }
    println!("\nRumur on `{workload}`: {} transitions a second", figure(rumur, " million"));
}

#[derive(serde::Serialize, serde::Deserialize)]
struct ReadyGraph {
    states: Vec<ReadyState>,
    transitions: Vec<ReadyTransition>,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct ReadyState {
    id: u32,
    depth: u32,
    value: serde_json::Value,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct ReadyTransition {
    from: u32,
    to: u32,
    operation: String,
    request: serde_json::Value,
    outcome: String,
}

/// Megabytes a second into a buffer that is already large enough.
fn rate(buffer: &mut Vec<u8>, write: impl Fn(&mut dyn Write)) -> f64 {
    write(buffer);
    let (seconds, ()) = fastest(|| {
        buffer.clear();
        write(buffer);
    });
    buffer.len() as f64 / seconds / 1e6
}

pub fn export() {
    heading(&["Graph", "Transitions", "serde_json", "JSON", "DOT"]);
    for (model, name, value) in
        [("bank", "Cap", "2000"), ("twophase", "N", "6"), ("filter", "N", "4")]
    {
        let file = format!("models/{model}.contract");
        let contract = Contract::load(file, &[(name.into(), value.into())]).unwrap();
        let graph = StateGraph::build(&contract, &Options::default());
        let mut buffer = Vec::new();
        let dot = rate(&mut buffer, |out| graph.write_dot(&contract, out).unwrap());
        let json = rate(&mut buffer, |out| graph.write_json(&contract, out).unwrap());
        let ready: ReadyGraph = serde_json::from_slice(&buffer).unwrap();
        let plain = rate(&mut buffer, |out| {
            serde_json::to_writer(BufWriter::with_capacity(1 << 16, out), &ready).unwrap();
        });
        let [json, dot] = [json, dot].map(|rate| format!("{rate:.0} MB/s ({:.2}x)", rate / plain));
        row(&[&model, &graph.transition_count(), &format!("{plain:.0} MB/s"), &json, &dot]);
    }
}
