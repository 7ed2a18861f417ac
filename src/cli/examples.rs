//! The examples at the end of each command's `--help`.

use clap::Command;

/// A command, what follows the model's name, and what that does.
const EXAMPLES: &[(&str, &str, &str)] = &[
    ("explore", "", "Write everything to out/bank/; then open report.html there"),
    ("explore", "--depth 4 -o results", "Only four steps deep, into another folder"),
    ("check", "", "Check every property"),
    ("check", "--stats --max-states 1000000", "See why a model is large"),
    ("check", "--simulate --seed 7 --timeout 30s", "Walk at random through one that is too large"),
    ("graph", "-o bank.svg", "Draw it, with no need of Graphviz"),
    (
        "graph",
        "--view 'accounts.keys()' -o bank.svg",
        "Merge the states that have the same accounts",
    ),
    ("graph", "--around 17 --radius 2 -o near.svg", "Draw only what is near state 17"),
    ("graph", "--coverage suite.json -o bank.dot", "Colour what a suite covers"),
    ("generate", "-o suite.json", "Every transition, with calls that prove where it led"),
    ("generate", "--cover outcomes -o smoke.json", "A short suite that meets each outcome"),
    ("coverage", "suite.json --faults", "What a suite covers, and which faults it would catch"),
    ("coverage", "a.jsonl b.jsonl --fail-under 90", "Fail unless two traces cover 90% together"),
    ("verify", "history.jsonl", "Is there an order of the calls that the contract allows?"),
    ("test", "--target bank.toml", "Start the service, and run a generated suite"),
    ("test", "--target bank.toml --cover races", "Make calls at the same time"),
    ("test", "failure-1.json --target bank.toml", "Replay a saved failure"),
    ("call", r#"GetBalance '{"accountId": "alice"}' --target bank.toml"#, "Try out a target file"),
    ("serve", "--target bank.toml --port 8080", "A fake service, for a front end to talk to"),
    ("fixture capture", "--where 'accounts.len() == 2' -o two.json", "Save the nearest such state"),
    ("fixture check", "two.json", "Does a saved state still fit the contract?"),
    ("fixture path", "two.json -o setup.json", "The shortest calls that reach a saved state"),
    ("init", "my-service", "Write a starter project, and list what to run next"),
    ("completions", "bash", "Load the output with `source <(...)` in ~/.bashrc"),
    ("completions", "zsh", "Save the output as _statewalk in a folder on $fpath"),
];

/// Gives the commands under `command`, whose own words are `path`, their examples.
/// `model` is the word that names a model, with a space before it, or nothing.
pub(super) fn add(command: Command, path: &str, model: &str) -> Command {
    command.mut_subcommands(|command| {
        let path = format!("{path} {}", command.get_name()).trim_start().to_owned();
        let examples = EXAMPLES
            .iter()
            .filter(|(words, ..)| format!("{words} ").starts_with(&format!("{path} ")));
        let examples = examples
            .map(|(words, rest, why)| format!("\n  # {why}\n  {}", line(words, rest, model)));
        let heading = command.get_styles().get_header();
        let text = format!("{heading}Examples:{heading:#}{}", examples.collect::<String>());
        add(command.after_help(text), &path, model)
    })
}

fn line(command: &str, rest: &str, model: &str) -> String {
    let model = if matches!(command, "init" | "completions") { "" } else { model };
    format!("statewalk {command}{model} {rest}").trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::super::{Cli, ContractFile, Source};
    use super::*;

    #[test]
    fn every_command_has_examples_and_every_example_parses() {
        let cli = Cli::<ContractFile>::described();
        for command in cli.get_subcommands() {
            assert!(
                command.get_after_help().unwrap().to_string().contains("statewalk"),
                "{command}"
            );
        }
        for (command, rest, _) in EXAMPLES {
            let line = line(command, rest, ContractFile::EXAMPLE);
            let parsed = cli.clone().try_get_matches_from(shell_words::split(&line).unwrap());
            parsed.unwrap_or_else(|error| panic!("{line}\n{error}"));
        }
    }
}
