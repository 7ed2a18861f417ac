//! The service that `models/jobs.contract` describes. A thread works on its jobs in the background.
//!
//! `JOBS_BUG=never-starts` leaves every job pending, and `JOBS_BUG=runs-again` puts a failed job
//! back in the queue.

#[path = "support/web.rs"]
mod web;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use statewalk::json;
use web::status;

static JOBS: Mutex<BTreeMap<String, &str>> = Mutex::new(BTreeMap::new());

fn with_jobs<T>(action: impl FnOnce(&mut BTreeMap<String, &'static str>) -> T) -> T {
    action(&mut JOBS.lock().expect("no call panics"))
}

/// Moves some of the jobs on, every millisecond.
fn work(bug: &str) {
    loop {
        std::thread::sleep(Duration::from_millis(1));
        with_jobs(|jobs| {
            for job in jobs.values_mut().filter(|_| fastrand::bool()) {
                *job = match *job {
                    "pending" if bug != "never-starts" => "running",
                    "running" if fastrand::bool() => "done",
                    "running" => "failed",
                    "failed" if bug == "runs-again" => "pending",
                    other => other,
                };
            }
        });
    }
}

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let bug = std::env::var("JOBS_BUG").unwrap_or_default();
    if !["", "never-starts", "runs-again"].contains(&bug.as_str()) {
        return Err("JOBS_BUG must be never-starts or runs-again".into());
    }
    std::thread::spawn(move || work(&bug));
    web::serve(|method, path, _| {
        with_jobs(|jobs| match (method, path) {
            ("PUT", ["jobs", name]) if jobs.contains_key(*name) => status(409),
            ("PUT", ["jobs", name]) => {
                jobs.insert(name.to_string(), "pending");
                status(202)
            }
            ("GET", ["jobs", name]) => match jobs.get(*name) {
                Some(job) => json!({ "status": 200, "body": { "status": job } }),
                None => status(404),
            },
            ("DELETE", ["jobs", name]) => {
                if matches!(jobs.get(*name), Some(&"pending" | &"running")) {
                    return status(409);
                }
                jobs.remove(*name);
                status(204)
            }
            ("POST", ["test", "reset"]) => {
                jobs.clear();
                status(204)
            }
            _ => status(404),
        })
    })
}
