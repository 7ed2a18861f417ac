//! `report.html` as a file. `tests/browser` clicks through it.

use serde_json::{Value, json};

use crate::Folder;

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn deposit(client: u8, start: u8, end: u8, balance: u8) -> Value {
    json!({ "operation": "Deposit", "request": { "accountId": "alice", "amount": 10 },
        "response": { "status": 200, "body": { "balance": balance } }, "client": client, "start": start, "end": end })
}

/// The timeline of two deposits at once, which saw these balances.
fn race(code: i32, [first, second]: [u8; 2]) -> Vec<Value> {
    let folder = Folder::new();
    let open = json!({ "operation": "CreateAccount", "request": { "accountId": "alice" },
        "response": { "status": 201, "body": { "balance": 0 } } });
    folder.write(
        "race.json",
        &json!([open, deposit(1, 1, 3, first), deposit(2, 3, 4, second)]).to_string(),
    );
    folder.run("verify bank.contract race.json").code(code);
    data(&folder.read("out/bank/report.html"))["timelines"][0]["calls"].as_array().unwrap().clone()
}

#[test]
fn a_timeline_has_the_order_that_was_found() {
    let calls = race(0, [20, 10]);
    assert_eq!(calls.iter().map(|call| &call["order"]).collect::<Vec<_>>(), [1, 3, 2]);
    assert!(calls[2]["start"].as_u64() < calls[1]["end"].as_u64(), "equal times overlap");
}

#[test]
fn a_timeline_says_where_the_order_breaks() {
    let calls = race(1, [10, 10]);
    let refused: Vec<_> = calls.iter().filter(|call| call["order"].is_null()).collect();
    assert_eq!(refused.len(), 1);
    assert!(refused[0]["why"].as_str().unwrap().contains("expected 20, saw 10"));
}

#[test]
fn the_page_is_the_same_at_any_thread_count() {
    let folder = Folder::new();
    let page = |threads| {
        folder.run(&format!("explore jobs.contract --threads {threads}")).success();
        folder.read("out/jobs/report.html")
    };
    assert!(page(1) == page(8));
}

#[test]
fn a_large_model_has_a_small_page_that_says_what_it_lacks() {
    let folder = Folder::new();
    folder.run("explore philosophers.contract --set N=7 --max-file-size 200KB").code(1);
    let page = folder.read("out/philosophers/report.html");
    let data = data(&page);
    assert!(page.len() < 200_000 && page.contains("Left out of this report"));
    assert!(
        data["states"].as_array().unwrap().len() * 10 < data["total"].as_u64().unwrap() as usize
    );
    assert_eq!(data["walks"][0]["loopFrom"], 1);
}

#[test]
fn a_stopped_search_does_not_pass_for_a_whole_one() {
    let folder = Folder::new();
    folder.run("explore bank.contract --max-states 5").code(3);
    let page = folder.read("out/bank/report.html");
    assert_eq!(page.matches(", in the part seen").count(), 3);
    let states = data(&page)["states"].as_array().unwrap().clone();
    assert_eq!([&states[0]["unexplored"], &states.last().unwrap()["unexplored"]], [false, true]);
}

#[test]
fn a_suite_that_was_cut_to_size_is_said_to_be() {
    let folder = Folder::new();
    for (size, is_cut) in [("200KB", true), ("2MB", false)] {
        folder.run(&format!("explore bank.contract --max-file-size {size}")).success();
        assert_eq!(folder.read("out/bank/report.html").contains("It was cut to fit"), is_cut);
    }
}

#[test]
fn hostile_text_is_never_markup() {
    let folder = Folder::new();
    folder.write("hostile.contract", include_str!("hostile.contract"));
    folder.run("explore hostile.contract").code(1);
    folder.run("graph hostile.contract -o it.svg").code(1);
    folder.run("graph hostile.contract -o it.dot").code(1);
    assert!(!folder.read("it.dot").contains('\u{ffff}'), "Graphviz would copy it into its XML");
    for text in [folder.read("out/hostile/report.html"), folder.read("it.svg")] {
        assert!(text.contains("img src=x") && !text.contains("<img") && !text.contains("<!--"));
    }
}

#[test]
fn only_a_report_that_was_asked_for_must_be_written() {
    let folder = Folder::new();
    folder.write("empty.json", "[]");
    folder.write("out", "a file, where the folder would go");
    folder.run("coverage bank.contract empty.json").success();
    folder.run("coverage bank.contract empty.json --no-report").success().stderr_eq("");
    folder.run("coverage bank.contract empty.json --report out/it.html").code(2);
}
