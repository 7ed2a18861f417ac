//! `graph` as SVG, and through a view, a neighbourhood or coverage.

use serde_json::{Value, json};
use snapbox::{Data, assert_data_eq};

use crate::{Folder, project};

const OPEN_AND_PAY: &str = r#"[{"operation": "CreateAccount", "request": {"accountId": "alice"}},
    {"operation": "Deposit", "request": {"accountId": "alice", "amount": 10}}]"#;

fn picture(folder: &Folder, flags: &str) -> Value {
    folder.run(&format!("graph bank.contract -o picture.json {flags}")).success();
    serde_json::from_str(&folder.read("picture.json")).unwrap()
}

fn each<'a>(picture: &'a Value, part: &str, field: &str) -> Vec<&'a Value> {
    picture[part].as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// `SNAPSHOTS=overwrite cargo test` redraws it.
#[test]
fn the_picture_in_the_docs_is_current() {
    let folder = Folder::new();
    let small = r#"--set 'Accounts=["alice"]' --set 'Amounts=[10, 20]' --set Cap=20"#;
    folder.run(&format!("graph bank.contract {small} -o bank.svg")).success();
    assert_data_eq!(
        folder.read("bank.svg"),
        Data::read_from(&project("docs/images/bank.svg"), None).raw()
    );
}

#[test]
fn every_state_is_drawn_and_always_in_the_same_place() {
    let folder = Folder::new();
    for (model, states) in [("bank", 144), ("jobs", 25)] {
        let draw = |threads| {
            folder.run(&format!("graph {model}.contract -o it.svg --threads {threads}")).success();
            folder.read("it.svg")
        };
        assert_eq!(draw(1).matches(r#"class="state""#).count(), states);
        assert!(draw(1) == draw(3));
    }
}

#[test]
fn a_graph_too_large_to_draw_names_the_ways_to_draw_less() {
    let folder = Folder::new();
    let run = folder.run("graph filter.contract -o it.svg").code(2);
    let message = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(
        ["2,287 states", "--view", "--around", "--coverage"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
    assert!(!folder.has("it.svg"));
    folder.run("graph filter.contract -o it.svg --around 2000").success();
}

#[test]
fn a_view_merges_states_and_loses_no_transition() {
    let merged = picture(&Folder::new(), "--view 'accounts.len()'");
    assert_eq!(each(&merged, "states", "value"), [0, 1, 2]);
    assert_eq!(each(&merged, "states", "count"), [&json!(null), &json!(22), &json!(121)]);
    let counts =
        each(&merged, "transitions", "count").into_iter().map(|it| it.as_u64().unwrap_or(1));
    assert_eq!(counts.sum::<u64>(), 2376);
}

#[test]
fn a_neighbourhood_is_around_a_number_a_condition_or_a_scenario() {
    let folder = Folder::new();
    folder.write("pay.json", OPEN_AND_PAY);
    let ids = |flags| {
        each(&picture(&folder, flags), "states", "id").into_iter().cloned().collect::<Vec<_>>()
    };
    assert_eq!(ids("--around 5 --radius 0"), [5]);
    // Its two successors, and each state with one account, from which a deletion leads to it.
    assert_eq!(ids("--around 0").len(), 1 + 22);
    assert_eq!(ids("--around 'accounts.is_empty()'"), ids("--around 0"));
    assert_eq!(ids("--around pay.json --radius 0"), [0, 1, 4]);
    for bad in [
        "--around 144",
        "--around 'accounts.len()'",
        "--around gone.json",
        "--view nonsense",
        r#"--view 'accounts["bob"]'"#,
    ] {
        folder.run(&format!("graph bank.contract -o bad.svg {bad}")).code(2);
    }
}

#[test]
fn coverage_marks_just_what_was_covered() {
    let folder = Folder::new();
    folder.write("pay.json", OPEN_AND_PAY);
    let marked = picture(&folder, "--coverage pay.json");
    let covered = |part| each(&marked, part, "covered").into_iter().filter(|it| *it == 1).count();
    assert_eq!((covered("states"), covered("transitions")), (3, 2));
    folder.run("graph bank.contract -o it.dot --coverage pay.json").success();
    graphviz_rust::parse(&folder.read("it.dot")).unwrap();
    assert_eq!(folder.read("it.dot").matches(r##"fillcolor="#dcfce7""##).count(), 3);
}

#[test]
fn a_trace_that_breaks_the_contract_is_named_as_the_cause_of_the_exit_code() {
    let folder = Folder::new();
    let wrong = json!([{ "operation": "GetBalance", "request": { "accountId": "alice" }, "response": { "status": 200 } }]);
    folder.write("wrong.json", &wrong.to_string());
    let run = folder.run("graph bank.contract -o it.dot --coverage wrong.json").code(1);
    run.stdout_eq("...\nA file in --coverage is violated, so it counts only in part.\n...");
}

#[test]
fn dot_ranks_many_states_by_depth_and_keeps_no_room_for_labels_within_a_rank() {
    let folder = Folder::new();
    let steps = "action Go(to in 0..N) { require to != n; n = to }";
    folder.write("c.contract", &format!("contract C\nconst N = 13\nstate n: int = 0\n{steps}"));
    for (flags, unranked, level) in [("", 144, 132), ("--view n", 144, 132), ("--set N=12", 0, 0)] {
        folder.run(&format!("graph c.contract -o it.dot {flags}")).success();
        let count = |text| folder.read("it.dot").matches(text).count();
        assert_eq!((count("constraint="), count("xlabel=")), (unranked, level), "{flags}");
    }
}

#[test]
fn a_wide_fan_runs_across_and_a_long_chain_down() {
    let folder = Folder::new();
    let is_wider_than_a_screen = |step: &str| {
        let rest = "state number: int = 0\nterminal { true }";
        folder.write("c.contract", &format!("contract C\n{rest}\n{step}"));
        folder.run("graph c.contract -o it.svg").success();
        let svg = folder.read("it.svg");
        svg.split('"').nth(3).unwrap().parse::<u32>().unwrap() > 1400
    };
    assert!(!is_wider_than_a_screen("action Go(to in 1..25) { require number == 0; number = to }"));
    assert!(!is_wider_than_a_screen("action Go() { require number < 25; number += 1 }"));
}

#[test]
fn no_labelled_arrow_passes_behind_a_box() {
    let folder = Folder::new();
    folder.run("graph jobs.contract -o it.svg").success();
    let svg = folder.read("it.svg");
    let numbers_after = |start: &str, end: &str| {
        let parts = svg.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0);
        let numbers = |part: &str| {
            let words = part.split(|c: char| !c.is_ascii_digit() && c != '-');
            words.filter_map(|word| word.parse().ok()).collect::<Vec<f64>>()
        };
        parts.map(numbers).collect::<Vec<_>>()
    };
    let boxes = numbers_after(r#"class="state""#, "rx=");
    let arrows = numbers_after(r#"class="transition""#, "fill=");
    assert_eq!((boxes.len(), arrows.len()), (25, 60));
    // A cubic curve stays between its ends, as its control points do.
    for curve in arrows.iter().flat_map(|arrow| arrow.windows(8).step_by(6)) {
        for each in &boxes {
            let &[x, y, _, width, height] = &each[..] else { panic!("{each:?}") };
            let meets = |a: f64, b: f64, start: f64, length: f64| {
                a.max(b) > start + 1.5 && a.min(b) < start + length - 1.5
            };
            assert!(
                !(meets(curve[0], curve[6], x, width) && meets(curve[1], curve[7], y, height)),
                "{curve:?} {each:?}"
            );
        }
    }
}

#[test]
fn an_odd_graph_is_still_drawn() {
    let folder = Folder::new();
    for (rest, code) in [
        ("terminal { true }", 0),
        ("init { choose x in 0..3; n = x }\nterminal { true }", 0),
        ("init { n = 1 / n }", 1),
        ("action Up() { n = (n + 1) % 400 }", 0),
    ] {
        folder.write("c.contract", &format!("contract C\nstate n: int = 0\n{rest}"));
        folder.run("graph c.contract -o it.svg").code(code);
        assert!(folder.read("it.svg").ends_with("</svg>\n"), "{rest}");
    }
}
