//! Patterns, trace files and the oracle.

mod brute_force;
mod command;
mod files;
mod patterns;
mod recorded;
mod rules;
mod search;

use statewalk::oracle::{Explanation, Rejection};
use statewalk::trace::{Entry, Scenario};
use statewalk::{Contract, Json, Limits, Verdict};

fn bundled(name: &str) -> Contract {
    Contract::load(format!("models/{name}.contract"), &[]).unwrap()
}

fn contract(source: &str) -> Contract {
    Contract::parse("test.contract", &format!("contract Test\n{source}"), &[]).unwrap()
}

/// Reads a trace with a step to a line, as `Operation REQUEST -> RESPONSE`. The response can be
/// `lost`, `@START END` can follow it, and ` | ` joins the steps of a group.
fn trace(lines: &str) -> Scenario {
    let step = |text: &str| {
        let (call, reply) = text.split_once(" -> ").unwrap();
        let (operation, request) = call.split_once(' ').unwrap_or((call, "{}"));
        let (reply, times) = reply.split_once(" @").unwrap_or((reply, ""));
        let reply = match reply.strip_prefix("lost") {
            Some(rest) => format!(r#""lost": true{rest}"#),
            None => format!(r#""response": {reply}"#),
        };
        let times = ["start", "end"].iter().zip(times.split_whitespace());
        let times: String = times.map(|(name, time)| format!(r#", "{name}": {time}"#)).collect();
        format!(r#"{{"operation": "{operation}", "request": {request}, {reply}{times}}}"#)
    };
    let entry = |line: &str| {
        let steps: Vec<String> = line.split(" | ").map(step).collect();
        let text = if steps.len() == 1 { steps.concat() } else { format!("[{}]", steps.join(",")) };
        Entry::from_json(Json::parse(&text).unwrap()).unwrap()
    };
    lines.lines().map(str::trim).filter(|line| !line.is_empty()).map(entry).collect()
}

fn judge(model: &Contract, lines: &str) -> Result<Explanation, Rejection> {
    statewalk::oracle::verify(model, &trace(lines), &Limits::default())
}

fn verdict(model: &Contract, lines: &str) -> Verdict {
    judge(model, lines).map_or_else(|rejection| rejection.verdict(), |_| Verdict::Holds)
}
