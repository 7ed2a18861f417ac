//! `check --stats` and `check --simulate`.

use serde_json::json;

use crate::Folder;

const ENDLESS: &str = "contract Endless
const Limit = 40
state n: int = 0
state noise: list<bool> = []
operation Up() { n += 1 }
operation Mumble(bit in [false, true]) { noise.push(bit) }
invariant Small { n < Limit }
reachable Ten { n == 10 }";

#[test]
fn stats_count_levels_and_values() {
    let folder = Folder::new();
    folder.write(
        "grid.contract",
        "contract Grid\nstate x: int = 0\nstate y: bool = false
        operation Right() { x = (x + 1) % 3 }\noperation Flip() { y = !y }",
    );
    let variables = json!([{ "name": "x", "values": 3 }, { "name": "y", "values": 2 }]);
    assert_eq!(
        folder.json(0, "check grid.contract --stats")["stats"],
        json!({ "levels": [1, 2, 2, 1], "variables": variables, "sampled": 6 }),
    );
}

#[test]
fn walks_find_a_bug_too_deep_for_a_search_whatever_the_threads() {
    let folder = Folder::new();
    folder.write("endless.contract", ENDLESS);
    folder.run("check endless.contract --max-states 5000").code(3);
    let walk = |flags| folder.json(1, &format!("check endless.contract --simulate {flags}"));
    let found = walk("--threads 1");
    let steps = found["properties"][0]["steps"].as_array().unwrap();
    assert_eq!(steps.iter().filter(|step| step["operation"] == "Up").count(), 40);
    assert_eq!(steps.last().unwrap()["state"]["n"], 40);
    assert_eq!(found, walk("--threads 4"));
    assert_ne!(found, walk("--seed 1"));
}

#[test]
fn walks_that_find_nothing_are_inconclusive() {
    let folder = Folder::new();
    folder.write("endless.contract", ENDLESS);
    let found = folder.json(3, "check endless.contract --simulate --walks 5 --set Limit=1000");
    let verdicts: Vec<_> =
        found["properties"].as_array().unwrap().iter().map(|it| &it["verdict"]).collect();
    assert_eq!(verdicts, ["inconclusive", "holds", "inconclusive"]);
    assert_eq!((&found["walks"], &found["transitions"]), (&json!(5), &json!(500)));
}

#[test]
fn walks_follow_the_rules_of_a_search() {
    let folder = Folder::new();
    for (rest, code, kind) in [
        ("action Up() { require n < 3; n += 1 }", 1, "deadlock"),
        ("action Up() { assert n < 3; n += 1 }", 1, "assertion"),
        ("action Up() { n += 1 + 0 / (n - 3) }", 1, "error"),
        ("action Up() { n += 1 }\nbound { n < 3 }\ninvariant I { n != 3 }", 1, "invariant"),
        ("action Up() { n += 1 }\nbound { n < 3 }\ninvariant I { n != 4 }", 3, ""),
        ("action Up() { assume n < 3; n += 1 }\nterminal { n == 3 }", 3, ""),
    ] {
        folder.write("c.contract", &format!("contract C\nstate n: int = 0\n{rest}"));
        let found = folder.json(code, "check c.contract --simulate --walks 1");
        let violated =
            found["properties"].as_array().unwrap().iter().find(|it| it["verdict"] == "violated");
        assert_eq!(violated.map_or("", |it| it["kind"].as_str().unwrap()), kind, "{rest}");
    }
}
