//! What `test` costs beyond the calls that it makes.

#[path = "../../examples/bank_service/bank.rs"]
#[expect(dead_code, reason = "only the right bank is timed")]
mod bank;

use statewalk::generate::Generator;
use statewalk::graph::StateGraph;
use statewalk::run::{self, InProcess, Launch, Options, Work};
use statewalk::target::Target;
use statewalk::{Contract, Json, Model};
use tiny_http::{Header, Response, Server};

use crate::support::{figure, heading, median, row, runs};
use bank::Bank;

/// The bank's default suite over loopback HTTP: as a bare ureq loop over requests that are ready
/// to send, and through `run::test`, which also explores, judges and writes traces.
pub fn overhead() {
    heading(&[
        "Bank",
        "Calls",
        "Bare loop",
        "`test`, given the suite",
        "`test`, generating it",
        "In process",
    ]);
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::scope(|scope| {
        scope.spawn(|| serve(&server));
        for cap in [30, 100, 250] {
            let constants = [("Cap".into(), cap.to_string())];
            compare(&Contract::load("models/bank.contract", &constants).unwrap(), cap, &url);
        }
        server.unblock();
    });
}

fn compare(contract: &Contract, cap: u32, url: &str) {
    let graph = StateGraph::build(contract, &Default::default());
    let (mut requests, mut calls) = (Vec::new(), 0);
    let suite = Generator::new(contract, &graph, &Default::default());
    let suite: Vec<_> = suite.map(Result::unwrap).collect();
    for scenario in &suite {
        requests.push((format!("{url}/reset"), String::new()));
        requests.extend(
            scenario.steps().map(|it| (format!("{url}/{}", it.operation), it.request.to_string())),
        );
        calls += scenario.steps().count() as u64;
    }
    let agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    let send_all = || {
        for (url, body) in &requests {
            let response = agent.post(url).content_type("application/json").send(body);
            response.unwrap().into_body().read_to_vec().unwrap();
        }
    };

    let routes =
        contract.signature().operations.iter().map(|it| format!("{0} = 'POST /{0}'\n", it.name));
    let routes: String = routes.collect();
    let target =
        format!("[http]\nbase_url = '{url}'\nreset = 'POST /reset'\n[http.operations]\n{routes}");
    let target = Target::parse("bank.toml", &target, contract.signature()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let options = Options { traces: Some(folder.path().join("")), ..Options::default() };
    let given = Options { work: Work::Given(suite), ..options.clone() };
    let test = |driver: &mut dyn run::Driver, options| {
        let report = run::test(contract, driver, options).unwrap();
        report.assert_passed();
        assert_eq!(report.calls, calls);
    };
    let mut http = run::connect(&target, &Launch::default()).unwrap();
    // A call's cost depends on which cores the threads land on. So both sides get a new thread for
    // each turn, they take turns, and the medians are compared.
    let turns = (0..3 * runs()).map(|_| {
        let bare = seconds(|| std::thread::scope(|scope| drop(scope.spawn(send_all))));
        let [given, generated] = [&given, &options].map(|it| seconds(|| test(http.as_mut(), it)));
        let mut in_process = InProcess::new(|| Bank::new(None), Bank::call);
        [bare, given, generated, seconds(|| test(&mut in_process, &options))]
    });
    let turns: Vec<_> = turns.collect();
    let [bare, given, generated, in_process] =
        [0, 1, 2, 3].map(|side| median(turns.iter().map(|turn| turn[side]).collect()));
    let rate = |seconds| format!("{:.0}/s", calls as f64 / seconds);
    let [given, generated] =
        [given, generated].map(|it| format!("{} ({})", rate(it), figure(bare / it, "x")));
    row(&[&format!("Cap={cap}"), &calls, &rate(bare), &given, &generated, &rate(in_process)]);
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = std::time::Instant::now();
    work();
    began.elapsed().as_secs_f64()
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
