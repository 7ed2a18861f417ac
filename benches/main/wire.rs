//! What a call costs in the HTTP driver, and in the fake service.

use std::assert_matches;
use std::net::TcpListener;
use std::sync::atomic::Ordering;

use statewalk::run::{self, Answer, Launch};
use statewalk::simulate::{Fake, ServerOptions};
use statewalk::target::{Router, Target};
use statewalk::{Contract, Limits, Model, json};

use crate::support::{fastest, figure, heading, row};

const CALLS: usize = 1000;

/// One client calls a fake over loopback: with plain ureq, and through the driver.
pub fn calls() {
    heading(&["Operations", "Body", "ureq alone", "Driver", "Driver / ureq", "The fake alone"]);
    for (operations, size) in [(5, 10), (50, 10), (500, 10), (5, 1000), (5, 100_000)] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut source = "contract Echo\nstate calls: int = 0\n".to_owned();
        let mut target = format!("[http]\nbase_url = '{url}'\nreset = 'none'\n[http.operations]\n");
        for n in 0..operations {
            source += &format!(
                "operation Op{n}(id in [1], text in [\"\"]) {{\n\
                 calls += 1\nrespond ok {{ status: 200, body: {{ id, text }} }} }}\n"
            );
            target += &format!("Op{n} = 'POST /things/{{id}}/op{n}'\n");
        }
        let contract = Contract::parse("echo.contract", &source, &[]).unwrap();
        let target = Target::parse("echo.toml", &target, contract.signature()).unwrap();
        let router = Router::new(&target, contract.signature()).unwrap();
        let mut fake = Fake::new(&contract, router, None, 0).unwrap();
        let arguments = json!({ "id": 7, "text": "x".repeat(size) });
        let request = target.request("Op0", &arguments, "").unwrap();
        let in_memory = rate(|| assert_eq!(fake.answer(&request).0.status, 200));

        let (options, limits) = (ServerOptions::default(), Limits::default());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                fake.serve(listener, &options, &limits, &mut |_| Ok(()), &mut drop).unwrap()
            });
            let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
            let (url, body) = (url + &request.path, request.body.as_deref().unwrap());
            let bare = rate(|| {
                let response = agent.post(&url).content_type("application/json").send(body);
                assert!(response.unwrap().into_body().read_to_vec().unwrap().len() > size);
            });
            let mut driver = run::connect(&target, &Launch::default()).unwrap();
            let driven = rate(|| {
                let answer = driver.clients(1).unwrap()[0].call("Op0", &arguments, None);
                assert_matches!(answer, Ok(Answer::Response { .. }));
            });
            limits.interrupt.store(true, Ordering::Relaxed);
            let [bare_text, driven_text, fake_text] =
                [bare, driven, in_memory].map(|rate| format!("{rate:.0}/s"));
            let ratio = figure(driven / bare, "x");
            row(&[&operations, &format!("{size} B"), &bare_text, &driven_text, &ratio, &fake_text]);
        });
    }
}

/// Calls a second.
fn rate(mut call: impl FnMut()) -> f64 {
    CALLS as f64 / fastest(|| (0..CALLS).for_each(|_| call())).0
}
