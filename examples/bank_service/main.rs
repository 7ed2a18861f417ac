//! The service that `models/bank.contract` describes. `BANK_BUG` names a bug to switch on.
//!
//! ```sh
//! cargo build --examples
//! BANK_BUG=lost-update statewalk test models/bank.contract --target examples/targets/bank.toml --cover races
//! ```

mod bank;
#[path = "../support/web.rs"]
mod web;

use bank::{Bank, Bug};
use statewalk::Json;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let name = std::env::var("BANK_BUG").unwrap_or_default();
    let bug = Bug::ALL.into_iter().find(|bug| bug.name() == name);
    if bug.is_none() && !name.is_empty() {
        let names = Bug::ALL.map(Bug::name).join(", ");
        return Err(format!("BANK_BUG must be one of: {names}").into());
    }
    let bank = Bank::new(bug);
    web::serve(|method, path, request| {
        let (operation, account) = match (method, path) {
            ("PUT", ["accounts", account]) => ("CreateAccount", account),
            ("GET", ["accounts", account]) => ("GetBalance", account),
            ("DELETE", ["accounts", account]) => ("DeleteAccount", account),
            ("POST", ["accounts", account, "deposit"]) => ("Deposit", account),
            ("POST", ["accounts", account, "withdraw"]) => ("Withdraw", account),
            ("POST", ["test", "reset"]) => {
                bank.reset();
                return web::status(204);
            }
            _ => return web::status(404),
        };
        let amount = request.pointer("/body/amount").cloned().unwrap_or_default();
        let arguments = [("accountId", Json::from(*account)), ("amount", amount)];
        bank.call(operation, &Json::Object(arguments.into_iter().collect()))
    })
}
