//! What deciding liveness costs, beside building the graph.

use statewalk::Contract;
use statewalk::check::{Kind, check_graph};
use statewalk::explore::Options;
use statewalk::graph::StateGraph;

use crate::support::{fastest, figure, heading, row};

const RING: &str = "contract Ring
const N = 1
state n: int = 0
fair action Up() { n = (n + 1) % N }
liveness ComesRound { n == 1 leads_to n == 0 }";

pub fn against_building() {
    let philosophers = include_str!("../../models/philosophers.contract");
    let strongly_fair = philosophers.replace("fair action Take", "strong fair action Take");
    let names = r#"["a", "b", "c", "d", "e", "f", "g", "h", "i"]"#;
    let workloads = [
        ("philosophers, N=10", philosophers, "N", "10"),
        ("philosophers, N=12", philosophers, "N", "12"),
        ("philosophers, strongly fair, N=12", &strongly_fair, "N", "12"),
        ("election, N=7", include_str!("../../models/election.contract"), "N", "7"),
        ("jobs, 9 names", include_str!("../../models/jobs.contract"), "Names", names),
        ("a ring, one state to a level", RING, "N", "2_000_000"),
    ];
    heading(&[
        "Contract",
        "States",
        "Transitions",
        "Liveness verdicts",
        "Graph",
        "Liveness",
        "Ratio",
    ]);
    for (name, source, constant, value) in workloads {
        let contract = Contract::parse(name, source, &[(constant.into(), value.into())]).unwrap();
        let options = Options::default();
        let (building, graph) = fastest(|| StateGraph::build(&contract, &options));
        let (deciding, report) = fastest(|| check_graph(&contract, &graph, &options));
        let liveness = report.properties.iter().filter(|property| property.kind == Kind::Liveness);
        let verdicts: Vec<_> =
            liveness.map(|it| format!("{:?}", it.verdict).to_lowercase()).collect();
        row(&[
            &name,
            &report.states,
            &report.transitions,
            &verdicts.join(", "),
            &figure(building, " s"),
            &figure(deciding, " s"),
            &figure(deciding / building, "x"),
        ]);
    }
}
