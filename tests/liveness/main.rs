//! `leads_to` under fairness.

mod brute_force;
mod rules;

use statewalk::Contract;
use statewalk::check::{PropertyResult, Report, check};
use statewalk::explore::Options;

fn judge_with(source: &str, options: &Options) -> Report {
    let contract = Contract::parse("test.contract", source, &[] as &[(String, String)]);
    check(&contract.unwrap_or_else(|error| panic!("{error}\n{source}")), options)
}

/// The result for the first property of a contract in which any state may be the last.
fn judge(body: &str) -> PropertyResult {
    let source = format!("contract Test\nterminal {{ true }}\n{body}");
    judge_with(&source, &Options::default()).properties.remove(0)
}
