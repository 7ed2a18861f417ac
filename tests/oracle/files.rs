//! Every shape of scenario and trace file.

use statewalk::trace::{self, Nesting, Scenario, SuiteWriter, TraceWriter};

fn read(name: &str, text: impl AsRef<[u8]>, nesting: Nesting) -> Result<Vec<Scenario>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let suite = trace::read(&path, nesting);
    suite
        .map(|suite| suite.scenarios)
        .map_err(|error| trace::ReadError { file: name.into(), ..error }.to_string())
}

#[test]
fn each_shape_gives_its_scenarios_and_groups() {
    for (name, text, nesting, shape) in [
        ("a.json", "[]", Nesting::Scenarios, "[[]]"),
        ("a.json", "\u{feff}[S, [S, S]]", Nesting::Scenarios, "[[1, 2]]"),
        ("a.json", "[[S, S], S]", Nesting::Scenarios, "[[2, 1]]"),
        ("a.json", "[[S, S], [S]]", Nesting::Scenarios, "[[1, 1], [1]]"),
        ("a.json", "[[S, S], [S]]", Nesting::Groups, "[[2, 1]]"),
        ("a.json", "[[S], [[S, S]]]", Nesting::Groups, "[[1], [2]]"),
        ("a.json", r#"[{"name": "n", "steps": [S]}, [S]]"#, Nesting::Groups, "[[1], [1]]"),
        ("a.json", r#"{"steps": [[S, S]]}"#, Nesting::Scenarios, "[[2]]"),
        ("a.jsonl", "\u{feff}S\r\n\r\n[S, S]", Nesting::Scenarios, "[[1, 2]]"),
        ("a.jsonl", "S\n{\"reset\": true}\nS\n", Nesting::Groups, "[[1], [1]]"),
    ] {
        let scenarios = read(name, text.replace('S', r#"{"operation": "Get"}"#), nesting).unwrap();
        let sizes =
            |it: &Scenario| Vec::from_iter(it.entries.iter().map(|entry| entry.steps().len()));
        assert_eq!(format!("{:?}", Vec::from_iter(scenarios.iter().map(sizes))), shape, "{text}");
    }
}

#[test]
fn what_is_written_is_read_back() {
    let mut scenario = crate::trace(
        r#"Put {"n": 0.1234567890123456789012345678} -> null, "bind": {"Id#1": "/id"}, "client": "\n" @1.5 2
        Get -> lost, "drop": "response" | Get -> {}, "expect": [{"outcome": "ok", "response": {}}], "state": {"n": 1}, "poll_until": [1]"#,
    );
    let only_groups = Scenario::from_iter(scenario.entries[1..].to_vec());
    for scenario in [&scenario, &only_groups] {
        let mut text = Vec::new();
        trace::write_scenario(&mut text, scenario).unwrap();
        assert_eq!(
            read("a.json", text, Nesting::Scenarios).unwrap(),
            std::slice::from_ref(scenario)
        );
    }

    scenario.name = "a \"name\"".into();
    let (mut suite, mut lines) =
        (SuiteWriter::new(Vec::new(), "C", "f").unwrap(), TraceWriter::new(Vec::new()));
    let both = [scenario, only_groups];
    for scenario in &both {
        suite.write(scenario).unwrap();
        lines.begin(&scenario.name).unwrap();
        scenario.entries.iter().for_each(|entry| lines.write(entry).unwrap());
    }
    assert_eq!(read("a.json", suite.finish().unwrap(), Nesting::Groups).unwrap(), both);
    assert_eq!(read("a.jsonl", lines.finish().unwrap(), Nesting::Groups).unwrap(), both);
}

#[test]
fn a_bad_file_is_refused_with_its_place_and_cause() {
    let deep = format!("[{}{}]", "[".repeat(100_000), "]".repeat(100_000));
    for (name, text, message) in [
        ("a.jsonl", "\n", "a.jsonl: the file has no steps"),
        (
            "a.jsonl",
            "{\"operation\": \"A\"}\n{\"operation\" 1}",
            "a.jsonl:2: this is not JSON: expected `:` (column 14)",
        ),
        (
            "a.jsonl",
            r#"{"operation": "A", "start": 2, "end": 1}"#,
            "a.jsonl:1: `end` (1) is before `start` (2)",
        ),
        (
            "a.jsonl",
            r#"{"operation": "A", "lost": true, "response": {}}"#,
            "a.jsonl:1: a step cannot both be `lost` and have a `response`",
        ),
        (
            "a.json",
            "[{\"operation\": \"A\"},\n{\"operation\": 1}]",
            "a.json:2: entry 2: `operation` must be a string, not 1",
        ),
        (
            "a.json",
            r#"{"format": "statewalk.scenarios/2"}"#,
            r#"a.json:1: the format is "statewalk.scenarios/2", not "statewalk.scenarios/1""#,
        ),
        ("a.json", &deep, "a.json:1: JSON is nested more than 128 deep"),
    ] {
        assert_eq!(read(name, text, Nesting::Groups).unwrap_err(), message);
    }
}
