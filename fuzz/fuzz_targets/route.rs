//! A fake answers any request without a panic, and never blames itself for a bad one.
//! The input is a method, a path, an `If-Match` header and a body, a line each.
//!
//! ```sh
//! cargo fuzz run --sanitizer none route -- -max_total_time=600
//! ```

#![no_main]

use std::cell::RefCell;
use std::sync::LazyLock;

use statewalk::simulate::Fake;
use statewalk::target::{HttpRequest, Router, Target};
use statewalk::{Contract, Model};

static TODO: LazyLock<Contract> = LazyLock::new(|| {
    Contract::parse("todo.contract", include_str!("../../models/todo.contract"), &[]).unwrap()
});

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let text = r#"
        [http]
        base_url = "http://127.0.0.1"
        [http.operations]
        Create = { request = "A /", json = { t = ["{title}"] } }
        Get = "B /{run}-{id*}"
        List = { request = "C /?q=1", form = { f = "{run}" } }
        Complete = { request = "D /{id|base64}", headers = { If-Match = "W/{ifMatch}" } }
        Delete = { request = "E /", text = "<{id}>" }
    "#;
    Target::parse("todo.toml", text, TODO.signature()).unwrap()
});

thread_local! {
    static FAKE: RefCell<Fake<'static, Contract>> = {
        let router = Router::new(&TARGET, TODO.signature()).unwrap();
        RefCell::new(Fake::new(&*TODO, router, None, 0).unwrap())
    };
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.splitn(4, '\n');
    let mut line = || lines.next().unwrap_or("").to_owned();
    let request = HttpRequest {
        method: line().into(),
        path: line(),
        headers: vec![("If-Match".into(), line())],
        body: Some(line()),
    };
    let (response, _) = FAKE.with_borrow_mut(|fake| fake.answer(&request));
    assert!(response.status < 500);
});
