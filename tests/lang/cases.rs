//! Each file in `cases/` is a contract that says in comments what is expected of it.
//!
//! - `// size: 3 states, 4 transitions`, anywhere.
//! - `// broken: Name`, anywhere, for each invariant that some state breaks.
//! - `// error: message`, on the line of each mistake, then `| help` if it has any.
//! - `// fault: message`, on the line of each assertion or evaluation that fails.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use statewalk::Contract;
use statewalk::lang::ContractError;

use crate::search::explore;

fn expected(source: &str) -> BTreeSet<String> {
    let comments = (1..).zip(source.lines()).filter_map(|(number, line)| {
        let comment = line.rsplit_once("// ")?.1;
        match comment.split_once(':')?.0 {
            "size" | "broken" => Some(comment.into()),
            "error" | "fault" => Some(format!("line {number}: {comment}")),
            _ => None,
        }
    });
    comments.collect()
}

fn found(path: &Path) -> BTreeSet<String> {
    let contract = match Contract::load(path, &[]) {
        Ok(contract) => contract,
        Err(ContractError::Invalid(mistakes)) => {
            let lines = mistakes.into_iter().map(|mistake| {
                let help = mistake.help.map_or(String::new(), |help| format!(" | {help}"));
                format!("line {}: error: {}{help}", mistake.place.line, mistake.message)
            });
            return lines.collect();
        }
        Err(error) => panic!("{error}"),
    };
    let space = explore(&contract, 10_000);
    let size = format!("size: {} states, {} transitions", space.states.len(), space.transitions);
    let faults = space.faults.into_iter();
    let faults = faults.map(|f| format!("line {}: fault: {}", f.place.unwrap().line, f.message));
    faults.chain(space.broken.iter().map(|name| format!("broken: {name}"))).chain([size]).collect()
}

#[test]
fn each_case_does_what_its_comments_say() {
    let paths: Vec<_> =
        fs::read_dir("tests/lang/cases").unwrap().map(|f| f.unwrap().path()).collect();
    let mut differences = Vec::new();
    for path in &paths {
        let (expected, found) = (expected(&fs::read_to_string(path).unwrap()), found(path));
        let path = path.display();
        differences
            .extend(expected.difference(&found).map(|line| format!("{path}: missing {line}")));
        differences
            .extend(found.difference(&expected).map(|line| format!("{path}: unexpected {line}")));
    }
    assert!(!paths.is_empty() && differences.is_empty(), "\n{}", differences.join("\n"));
}
