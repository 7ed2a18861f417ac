//! `init` and `completions`.

use snapbox::str;

use crate::Folder;

#[test]
fn each_command_that_init_suggests_works_at_once() {
    let folder = Folder::new();
    let started = folder.json(0, "init 'my service'");
    let commands = started["next"].as_array().unwrap();
    assert_eq!(commands.len(), 3);
    for command in commands {
        folder.run(command.as_str().unwrap().strip_prefix("statewalk ").unwrap()).success();
    }
    assert!(folder.has("out/counters/report.html"));
}

#[test]
fn the_starter_works_where_statewalk_is_not_installed() {
    let folder = Folder::new();
    let run = |arguments| folder.run_with_path(folder.0.path(), arguments).success();
    run("init").stdout_eq("...\n  [..]/statewalk[..] explore counters.contract\n...");
    run("test counters.contract --target target.toml");
}

#[test]
fn init_overwrites_nothing() {
    let folder = Folder::new();
    folder.write("target.toml", "mine");
    folder.run("init .").code(2).stderr_eq(str![[r#"
error: ./target.toml: this already exists, so nothing was written

"#]]);
    assert_eq!(
        (folder.read("target.toml").as_str(), folder.has("counters.contract")),
        ("mine", false)
    );
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let run = Folder::new().run(&format!("completions {shell}")).success();
        let script = String::from_utf8_lossy(&run.get_output().stdout);
        assert!(script.contains("explore") && script.contains("fail-under"), "{shell}");
    }
}
