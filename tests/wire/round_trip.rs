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
    test_target(&model, &kept.collect::<Vec<_>>().join("\n"), flags);
}

fn test_target(model: &Path, target: &str, flags: &str) {
    let binary = env!("CARGO_BIN_EXE_statewalk");
    let start = format!(
        "[http]\nstart = [{binary:?}, 'serve', {model:?}, '--target=t.toml', '--port=${{PORT}}', '--action-time=2ms']"
    );
    let folder = tempfile::tempdir().unwrap();
    let target = target.replace("[http]", &start);
    std::fs::write(folder.path().join("t.toml"), target).unwrap();

    let mut command = statewalk(&format!("test --target t.toml --json {flags}"));
    let output = command.arg(model).current_dir(&folder).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{model:?} {flags}: {stdout}{stderr}");
    assert!(
        Json::parse(&stdout).unwrap().get("calls").and_then(Json::as_int) > Some(0),
        "{model:?} {flags}"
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

#[test]
fn a_fake_sends_observed_values_that_no_pattern_mentions() {
    let source = std::fs::read_to_string("examples/etcd/etcd.toml").unwrap();
    let kept: Vec<_> = source.lines().filter(|line| !line.starts_with("start")).collect();
    let model = std::path::absolute("examples/etcd/etcd.contract").unwrap();
    test_target(&model, &kept.join("\n"), "--cover outcomes");
}

#[test]
fn a_fake_can_send_every_kind_of_body_and_token() {
    let contract = r#"contract Odd
        token Id = 0
        enum Size { Small, Large = "7" }
        state items: map<Id, Size> = map{}
        operation Add(size in [Small, Large]) {
            let id = Id.fresh()
            items[id] = size
            respond ok { status: 201, headers: { location: text("/items/", id) }, body: { id } }
        }
        operation Get(id in Id.all()) { respond ok { status: 200, body: items.get(id) } }
        operation All() { respond ok { status: 200, body: items } }
        operation Echo(text in ["", "1", "é\n"], loud in [true]) { respond ok { body: text } }
        operation Drop(ids in [Id.all()]) { for id in ids { items.remove(id) } }
        bound { items.len() <= 2 }"#;
    let target = "[http]\nbase_url = 'http://127.0.0.1:${PORT}/{run}'\n[http.operations]\n\
        Add = 'PUT /items/{size}'\nGet = 'GET /items/{id}'\nAll = 'GET /items'\n\
        Echo = { request = 'POST /echo?loud={loud}', text = '{text}' }\nDrop = 'DELETE /items'";
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("odd.contract");
    std::fs::write(&model, contract).unwrap();
    test_target(&model, target, "");
}
