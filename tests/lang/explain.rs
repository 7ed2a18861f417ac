//! Why an invariant is false.

use statewalk::Model;
use statewalk::model::Predicate;

use crate::{contract, start};

#[test]
fn an_explanation_names_the_element_and_the_values_of_the_parts() {
    for (invariant, expected) in [
        ("count == 2", ""),
        ("count > 0 && count + 1 >= Limit * 2", "count + 1: 3; count: 2; Limit * 2: 10"),
        ("balances.values().all(|left| left < Limit)", r#"left = balances["bo"]: 7; Limit: 5"#),
        ("balances.entries().all(|(who, left)| left > 0)", r#"who: "ann"; left: -1"#),
        ("!balances.keys().any(|who| who == \"bo\")", r#"who: "bo""#),
        ("busy.count(|b| b) <= 1", "busy.count(|b| b): 2; b = busy[0]: true; b = busy[2]: true"),
        ("count == 2 implies \"cy\" in balances", "count: 2; balances: {ann: -1, bo: 7}"),
        ("(0..3).all(|i| is_idle(i + 1))", "i: 1; i + 1: 2; busy[at]: true"),
        ("let total = busy.len(); total < count", "total: 3; count: 2"),
    ] {
        let contract = contract(&format!(
            r#"const Limit = 5
            state count: int = 2
            state balances: map<string, int> = map{{"ann": -1, "bo": 7}}
            state busy: list<bool> = [true, false, true]
            fn is_idle(at: int) -> bool {{ !busy[at] }}
            invariant Rule {{ {invariant} }}"#
        ));
        let notes = contract.explain(&start(&contract), Predicate::Property(0));
        let notes: Vec<_> =
            notes.iter().map(|(text, v)| format!("{text}: {}", v.readable())).collect();
        assert_eq!(notes.join("; "), expected, "{invariant}");
    }
}
