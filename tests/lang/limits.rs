//! Contracts that are too deep, too large or too slow end with a message, on a worker's stack.

use statewalk::Model;
use statewalk::model::Predicate;

use crate::search::explore;
use crate::{parse, start};

fn on_a_workers_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// The first mistake in a contract, or the first fault met in exploring it.
fn first_problem(declarations: &str) -> Option<String> {
    on_a_workers_stack(|| match parse(declarations) {
        Ok(contract) => {
            let state = start(&contract);
            for (index, _) in contract.signature().invariants() {
                contract.explain(&state, Predicate::Property(index));
            }
            contract
                .calls(&state, statewalk::model::OperationId(0))
                .iter()
                .flatten()
                .take(1)
                .for_each(|call| {
                    contract.partition(call);
                });
            explore(&contract, 100).faults.pop().map(|fault| fault.message)
        }
        Err(error) => Some(error.to_string()),
    })
}

fn assert_stops(declarations: &str, cause: &str) {
    let problem = first_problem(declarations).unwrap_or_default();
    assert!(problem.contains(cause), "{declarations:.200} gave {problem:.300}");
}

fn step(body: &str) -> String {
    format!("state s: string = \"x\"\nstate xs: list<int> = [0]\noperation Go() {{\n{body}\n}}")
}

fn chain(length: usize, link: impl Fn(usize) -> String) -> String {
    (0..length).map(link).collect::<Vec<_>>().join("\n")
}

#[test]
fn what_grows_too_large_is_a_fault() {
    for (body, cause) in [
        ("s += s", "longer than 1000000 bytes"),
        ("s = (0..2000).map(|_| \"\").join((0..2000).map(|_| \"x\").join(\"\"))", "longer than"),
        ("for _ in 0..99 { xs += xs }", "more than 1000000 elements"),
        ("xs = 0..9_000_000_000_000", "more than 1000000 elements"),
        ("require (-9223372036854775808..9223372036854775807).len() > 0", "overflows an int"),
        ("require (0..64).to_set().subsets().len() > 0", "too many subsets"),
        ("let a = 0..9999; let b = a.map(|_| a); require b.map(|_| b) != []", "takes too long"),
        ("choose _ in 0..1_000_000_000_000; require false", "more than 100000 branches"),
        ("for _ in 0..40 { either {} or {} }; require false", "more than 100000 branches"),
    ] {
        assert_stops(&step(body), cause);
    }
    assert_stops("operation Go(a in 0..2000, b in 0..2000) {}", "more than 1000000 arguments");
    assert_stops("const Huge = 0..9_000_000_000", "more than 1000000 elements");
    let doubled = chain(100, |_| "let p = one_of(p, 1)".into());
    assert_stops(&step(&format!("let p = like(1)\n{doubled}")), "nested more than 64 deep");
}

#[test]
fn a_loop_that_never_ends_is_a_fault() {
    assert_stops(&step("for _ in 0..9223372036854775807 {}"), "takes too long");
}

#[test]
fn helpers_that_fan_out_for_ever_are_a_fault() {
    let helpers = chain(60, |n| format!("fn f{n}() {{ f{m}(); f{m}() }}", m = n + 1));
    assert_stops(&format!("{helpers}\nfn f60() {{}}\n{}", step("f0()")), "takes too long");
}

#[test]
fn a_huge_range_that_is_never_built_costs_nothing() {
    let body = "let n = xs.len() * 1_000_000_000_000\nassert 7 in 0..n && (0..n).any(|i| i == 7)";
    assert_eq!(first_problem(&step(body)), None);
}

#[test]
fn deep_types_and_chains_of_declarations_are_refused() {
    let (nested, large) = ("nested more than 200", "more than 32 levels or 2000 parts");
    assert_stops(&format!("type T = {}int{}", "list<".repeat(5000), ">".repeat(5000)), nested);
    assert_stops(&step(&format!("let {}a{} = 1", "(".repeat(5000), ")".repeat(5000))), nested);
    assert_stops(&chain(2000, |n| format!("const C{n} = C{}", n + 1)), nested);
    assert_stops(&chain(2000, |n| format!("type T{n} = T{}", n + 1)), nested);
    assert_stops(&chain(2000, |n| format!("fn f{n}() {{ f{}() }}", n + 1)), nested);
    assert_stops(
        &(chain(2000, |n| format!("fn f{}() {{ f{n}() }}", n + 1)) + "\nfn f0() {}"),
        nested,
    );
    assert_stops(&step(&chain(100, |_| "let xs = [xs]".into())), large);
    assert_stops(&step(&chain(100, |_| "let xs = (xs, xs)".into())), large);
    assert_stops(
        &(chain(99, |n| format!("enum E{} {{ V(E{n}, E{n}) }}", n + 1)) + "\nenum E0 { V }"),
        large,
    );
}

#[test]
fn the_deepest_code_that_is_accepted_runs() {
    for (open, close) in [
        ("(", ")"),
        ("-", ""),
        ("", " + 1"),
        ("", ".abs()"),
        ("xs[0 * ", "]"),
        ("same(", ")"),
        ("xs.get(9) ?? ", ""),
        ("xs.count(|_| 0 <= ", ")"),
        ("xs.map(|_| ", ").sum()"),
        ("xs.fold(0, |_, _| ", ")"),
        ("{ a: ", " }.a"),
        ("if true { var v = [0]; v[0] = ", "; 0 } else { 0 }"),
        ("if true { var v = 0; for _ in xs { v += ", " }; v } else { 0 }"),
        ("match ", " { n => n }"),
    ] {
        let nest = |depth: usize| {
            let deep = format!("{}xs[0]{}", open.repeat(depth), close.repeat(depth));
            let helpers = format!("fn same(n: int) -> int {{ n }}\nfn deep() -> int {{ {deep} }}");
            format!("{helpers}\ninvariant I {{ deep() < 0 }}\n{}", step("respond ok deep()"))
        };
        let depths: Vec<usize> = (1..=256).collect();
        let deepest = depths.partition_point(|&depth| parse(&nest(depth)).is_ok());
        assert!(deepest >= 30, "{open} {close}: only {deepest} levels");
        assert_eq!(first_problem(&nest(deepest)), None, "{open} {close}");
        assert_stops(&nest(10_000), "nested more than 200");
    }
}

#[test]
fn long_flat_code_is_not_deep() {
    let conjuncts = vec!["xs[0] == 0"; 2000].join(" && ");
    let arms = chain(2000, |n| format!("if xs[0] == {} {{ assert false }} else", n + 1));
    assert_eq!(first_problem(&step(&format!("assert {conjuncts}\n{arms} {{}}"))), None);
}
