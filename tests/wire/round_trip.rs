//! `test` passes against `serve`, for every bundled HTTP contract.

use std::path::Path;

use statewalk::Json;

use crate::statewalk;

/// Tests the fake that `examples/targets/{name}.toml` describes, with the same file.
fn test_against_serve(name: &str, flags: &str) {
    let model =
        std::path::absolute(format!("models/{}.contract", name.trim_end_matches("-rpc"))).unwrap();
    let source = std::fs::read_to_string(format!("examples/targets/{name}.toml")).unwrap();
    let kept =
        source.lines().filter(|line| !line.starts_with("start") && !line.starts_with("reset"));
    let binary = env!("CARGO_BIN_EXE_statewalk");
    let start = format!(
        "[http]\nstart = [{binary:?}, 'serve', {model:?}, '--target=t.toml', '--port=${{PORT}}', '--action-time=2ms']"
    );
    let folder = tempfile::tempdir().unwrap();
    let target = kept.collect::<Vec<_>>().join("\n").replace("[http]", &start);
    std::fs::write(folder.path().join("t.toml"), target).unwrap();

    let mut command = statewalk(&format!("test --target t.toml --json {flags}"));
    let output = command.arg(&model).current_dir(&folder).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{name} {flags}: {stdout}{stderr}");
    assert!(
        Json::parse(&stdout).unwrap().get("calls").and_then(Json::as_int) > Some(0),
        "{name} {flags}"
    );
}

fn stems(folder: &str) -> Vec<String> {
    let files = Path::new(folder).read_dir().unwrap().map(|file| file.unwrap().path());
    files
        .filter(|file| file.is_file())
        .map(|file| file.file_stem().unwrap().display().to_string())
        .collect()
}

#[test]
fn every_bundled_http_contract_has_a_target() {
    let targets = stems("examples/targets");
    for name in stems("models") {
        let source = std::fs::read_to_string(format!("models/{name}.contract")).unwrap_or_default();
        assert!(!source.contains("{ status: 2") || targets.contains(&name), "{name} has no target");
    }
}

#[test]
fn every_fake_passes_its_suite() {
    stems("examples/targets").iter().for_each(|name| test_against_serve(name, "--depth 2"));
}

#[test]
fn every_fake_passes_its_races() {
    let flags = "--cover races --depth 1 --repeat 1";
    // No two of the lease's calls are allowed in either order, so it has no race.
    let names = stems("examples/targets").into_iter().filter(|name| name != "lease");
    names.for_each(|name| test_against_serve(&name, flags));
}
