//! Files, `--set`, and how mistakes are shown.

use std::fs;

use snapbox::{assert_data_eq, str};
use statewalk::{Contract, Model};

use crate::{json, model, parse, start};

const SIZES: &str = "contract Sizes
const Twice = N * 2
const N = 1
const Price: decimal = 1
state sizes: (int, decimal) = (Twice, Price / 2)";

fn with(name: &str, value: &str) -> String {
    match Contract::parse("sizes.contract", SIZES, &[(name.into(), value.into())]) {
        Ok(contract) => contract.state_to_json(&start(&contract)).to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn an_override_keeps_its_type_and_other_constants_follow() {
    assert_eq!(with("N", "2 + 3"), r#"{"sizes":[10,0.5]}"#);
    assert_eq!(with("Price", "5"), r#"{"sizes":[2,2.5]}"#);
    assert_eq!(with("Twice", "N * 3"), r#"{"sizes":[3,0.5]}"#);
    assert_data_eq!(
        with("N", "\"many\""),
        str![[r#"
expected `int`, found `string`
 --> --set N:1:1
  |
1 | "many"
  | ^^^^^^
"#]]
    );
    assert_data_eq!(
        with("Prise", "2"),
        str![[r#"
the contract has no constant `Prise`
 --> --set Prise:1:1
  |
1 | 2
  | ^
  |
  = help: did you mean `Price`?
"#]]
    );
    assert!(with("N", "").starts_with("expected an expression, found the end"));
    assert!(with("N", "1 / 0").starts_with("division by zero"));
}

#[test]
fn mistakes_come_several_to_a_run_with_carets_and_hints() {
    let source =
        "state größe: int = 0\noperation Grow() {\n\tgröße += \"one\"\n\trequire grösse > 0\n}";
    assert_data_eq!(
        parse(source).unwrap_err().to_string(),
        str![[r#"
expected `int`, found `string`
 --> test.contract:4:11
  |
4 |     größe += "one"
  |              ^^^^^

error: unknown name `grösse`
 --> test.contract:5:10
  |
5 |     require grösse > 0
  |             ^^^^^^
  |
  = help: did you mean `größe`?
"#]]
    );
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let (bank, clean) = (model("bank"), fs::read_to_string("models/bank.contract").unwrap());
    for ending in ["\r\n", "\r", " \t\n\n"] {
        let source = format!("\u{feff}{}", clean.replace('\n', ending));
        let contract = Contract::parse("bank", &source, &[]).unwrap();
        assert_eq!(contract.signature().fingerprint(), bank.signature().fingerprint());
    }
}

#[test]
fn a_file_that_is_not_a_contract_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.contract");
    let error = || Contract::load(&path, &[]).unwrap_err().to_string();
    assert!(error().starts_with(&format!("cannot read {}", path.display())));
    for (bytes, cause) in [
        (b"contract A\n// caf\xe9".to_vec(), "line 2 is not UTF-8 text"),
        (vec![b' '; 5 << 20], "a contract may be at most 4 MiB"),
        (Vec::new(), "expected `contract`, found the end of the text"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert!(error().contains(cause), "{}", error());
    }
}

#[test]
fn an_expression_sees_the_state_and_pure_helpers() {
    let (jobs, bank) = (model("jobs"), model("bank"));
    let state = jobs.state_from_json(&json(r#"{"jobs": {"a": "running", "b": "done"}}"#)).unwrap();
    let view = jobs.expression("Names.filter(|name| unfinished(name))").unwrap();
    assert_eq!(view(&state), Ok(json(r#"["a"]"#)));
    let fault = jobs.expression("jobs[\"c\"]").unwrap()(&state).unwrap_err();
    assert_eq!(fault.to_string(), "`jobs` has no key \"c\" at expression:1:1");
    let refusal = bank.expression("balance_of(\"a\")").err().unwrap();
    assert!(refusal.starts_with("an expression cannot respond, but `balance_of` may"));
}

#[test]
fn a_setting_that_lost_its_quotes_to_the_shell_gets_a_hint() {
    let setting = [("Users".into(), "[bob]".into())];
    let loaded = Contract::parse("a.contract", "contract A\nconst Users = [\"ann\"]", &setting);
    assert!(loaded.err().unwrap().to_string().contains(r#"past the shell: '"bob"'"#));
}
