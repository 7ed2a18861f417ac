//! What `test` costs beyond the calls that it makes.

#[path = "../../examples/bank_service/bank.rs"]
#[expect(dead_code, reason = "only the right bank is timed")]
mod bank;

use statewalk::generate::Generator;
use statewalk::graph::StateGraph;
use statewalk::run::{self, InProcess, Launch, Options};
use statewalk::target::Target;
use statewalk::{Contract, Json, Model};
use tiny_http::{Header, Response, Server};

use crate::support::{fastest, figure, heading, row};
use bank::Bank;

/// The bank's default suite over loopback HTTP: as a bare ureq loop over requests that are ready
/// to send, and through `run::test`, which also explores, generates, judges and writes traces.
pub fn overhead() {
    heading(&["Bank", "Calls", "Bare loop", "test", "test / bare", "test, in process"]);
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::scope(|scope| {
        scope.spawn(|| serve(&server));
        for cap in [30, 100, 350] {
            let constants = [("Cap".into(), cap.to_string())];
            compare(&Contract::load("models/bank.contract", &constants).unwrap(), cap, &url);
        }
        server.unblock();
    });
}

fn compare(contract: &Contract, cap: u32, url: &str) {
    let graph = StateGraph::build(contract, &Default::default());
    let (mut requests, mut calls) = (Vec::new(), 0);
    for scenario in Generator::new(contract, &graph, &Default::default()).map(Result::unwrap) {
        requests.push((format!("{url}/reset"), String::new()));
        requests.extend(
            scenario.steps().map(|it| (format!("{url}/{}", it.operation), it.request.to_string())),
        );
        calls += scenario.steps().count() as u64;
    }
    let agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    let (bare, ()) = fastest(|| {
        for (url, body) in &requests {
            let response = agent.post(url).content_type("application/json").send(body);
            response.unwrap().into_body().read_to_vec().unwrap();
        }
    });

    let routes =
        contract.signature().operations.iter().map(|it| format!("{0} = 'POST /{0}'\n", it.name));
    let routes: String = routes.collect();
    let target =
        format!("[http]\nbase_url = '{url}'\nreset = 'POST /reset'\n[http.operations]\n{routes}");
    let target = Target::parse("bank.toml", &target, contract.signature()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let options = Options { traces: Some(folder.path().join("")), ..Options::default() };
    let time = |driver: &mut dyn run::Driver| {
        let (seconds, report) = fastest(|| run::test(contract, driver, &options).unwrap());
        report.assert_passed();
        assert_eq!(report.calls, calls);
        seconds
    };
    let tested = time(run::connect(&target, &Launch::default()).unwrap().as_mut());
    let in_process = time(&mut InProcess::new(|| Bank::new(None), Bank::call));
    let [bare_rate, rate, own_rate] =
        [bare, tested, in_process].map(|it| format!("{:.0}/s", calls as f64 / it));
    row(&[
        &format!("Cap={cap}"),
        &calls,
        &bare_rate,
        &rate,
        &figure(bare / tested, "x"),
        &own_rate,
    ]);
}

/// A server that does as little as it can, so that the client's cost shows.
fn serve(server: &Server) {
    let bank = Bank::new(None);
    let is_json = Header::from_bytes("content-type", "application/json").unwrap();
    for mut request in server.incoming_requests() {
        let body = std::io::read_to_string(request.as_reader()).unwrap();
        let reply = match &request.url()[1..] {
            "reset" => {
                bank.reset();
                statewalk::json!({ "status": 200 })
            }
            operation => bank.call(operation, &Json::parse(&body).unwrap()),
        };
        let status = reply.get("status").and_then(Json::as_int).unwrap() as u16;
        let body = reply.get("body").unwrap_or(&Json::Null).to_string();
        request
            .respond(
                Response::from_data(body).with_status_code(status).with_header(is_json.clone()),
            )
            .unwrap();
    }
}
