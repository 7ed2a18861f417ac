//! The graph in the library, and as DOT and JSON.

use graphviz_rust::dot_structures::{Graph, Stmt};
use petgraph::algo::{dijkstra, has_path_connecting, is_cyclic_directed, kosaraju_scc};
use statewalk::Contract;
use statewalk::explore::Options;
use statewalk::graph::{StateGraph, StateId};

use crate::{contract, model};

fn dot_and_json(model: &Contract) -> (String, serde_json::Value) {
    let graph = StateGraph::build(model, &Options::default());
    let (mut dot, mut json) = (Vec::new(), Vec::new());
    graph.write_dot(model, &mut dot).unwrap();
    graph.write_json(model, &mut json).unwrap();
    (String::from_utf8(dot).unwrap(), serde_json::from_slice(&json).unwrap())
}

/// How many nodes and edges a DOT file has.
fn statements(dot: &str) -> (usize, usize) {
    let Ok(Graph::DiGraph { stmts, .. }) = graphviz_rust::parse(dot) else { panic!("{dot}") };
    let count = |test: fn(&Stmt) -> bool| stmts.iter().filter(|stmt| test(stmt)).count();
    (count(|stmt| matches!(stmt, Stmt::Node(_))), count(|stmt| matches!(stmt, Stmt::Edge(_))))
}

#[test]
fn petgraph_runs_on_the_graph() {
    let model = model("bank", &[]);
    let graph = StateGraph::build(&model, &Options::default());
    let distances = dijkstra(graph.topology(), StateId(0), None, |_| 1);
    assert!(graph.states().all(|id| distances[&id] == graph.depth(id)));
    assert!(is_cyclic_directed(graph.topology()));
    assert!(has_path_connecting(graph.topology(), StateId(143), StateId(0), None));
    assert_eq!(kosaraju_scc(graph.topology()).len(), 1);
}

#[test]
fn json_lists_every_state_and_transition() {
    let (_, json) = dot_and_json(&model("jobs", &[]));
    assert_eq!(json["format"], "statewalk.graph/1");
    assert_eq!((&json["extent"], &json["initial"]), (&"complete".into(), &serde_json::json!([0])));
    assert_eq!(
        json["states"][1],
        serde_json::json!({"id": 1, "depth": 1, "value": {"jobs": {"a": "pending"}}})
    );
    let transitions = json["transitions"].as_array().unwrap();
    assert_eq!(transitions.len(), 180);
    assert_eq!(
        transitions[0],
        serde_json::json!({"from": 0, "to": 1, "operation": "Submit", "request": {"name": "a"}, "outcome": "accepted"})
    );
    assert_eq!(transitions.iter().filter(|transition| transition["action"] == true).count(), 30);
}

#[test]
fn dot_has_one_edge_for_each_pair_of_states() {
    let (dot, json) = dot_and_json(&model("todo", &[]));
    let transitions = json["transitions"].as_array().unwrap().iter();
    let pairs: std::collections::HashSet<_> = transitions.map(|t| (&t["from"], &t["to"])).collect();
    assert_eq!(statements(&dot), (29, pairs.len()));
}

#[test]
fn text_stays_text_in_dot() {
    let source = r#"contract C
        state text: string = ""
        operation Set(to in ["\"]; x -> y [\"", "end\\", "\\N &lt; <b>\n", "日本"]) { text = to }"#;
    let (dot, _) = dot_and_json(&contract(source));
    assert_eq!(statements(&dot), (5, 20));
    assert!(dot.contains(r#"text: \"\\\\N &amp;lt; <b>\\n\"\l"#), "{dot}");
}
