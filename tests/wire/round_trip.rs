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

/// No two of the lease's calls are allowed in either order, so it has no race.
fn racy_targets() -> impl Iterator<Item = String> {
    stems("examples/targets").into_iter().filter(|name| name != "lease")
}

#[test]
fn every_fake_passes_its_first_races() {
    for name in racy_targets() {
        let depth = if ["jobs", "replicas"].contains(&name.as_str()) { 2 } else { 1 };
        test_against_serve(&name, &format!("--cover races --depth {depth} --repeat 1"));
    }
}

#[test]
#[ignore = "takes minutes"]
fn every_fake_passes_deeper_suites_races_and_faults() {
    for name in stems("examples/targets") {
        test_against_serve(&name, "--depth 4 --jobs 2");
        test_against_serve(&name, "--cover faults --depth 3 --jobs 2");
    }
    racy_targets()
        .for_each(|name| test_against_serve(&name, "--cover races --depth 3 --repeat 2 --jobs 2"));
}
