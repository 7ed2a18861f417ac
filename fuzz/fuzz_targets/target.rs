//! Any text is refused with a message, or is a target whose requests can be made and read back
//! without a panic. This covers the parsers of templates and of routes.
//!
//! ```sh
//! mkdir -p fuzz/corpus/target
//! cargo fuzz run --sanitizer none target fuzz/corpus/target examples/targets -- -max_total_time=600
//! ```

#![no_main]

use std::sync::LazyLock;

use statewalk::target::{Router, Target};
use statewalk::{Contract, Model, json};

static BANK: LazyLock<Contract> = LazyLock::new(|| {
    Contract::parse("bank.contract", include_str!("../../models/bank.contract"), &[]).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let signature = BANK.signature();
    let Ok(target) = Target::parse("fuzz.toml", text, signature) else { return };
    let Ok(router) = Router::new(&target, signature) else { return };
    let arguments = json!({ "accountId": "a/é %?", "amount": 1.5 });
    for operation in &signature.operations {
        if let Ok(request) = target.request(&operation.name, &arguments, "run") {
            assert!(request.path.bytes().all(|byte| byte.is_ascii_graphic()));
            let _ = router.route(&request);
        }
    }
});
