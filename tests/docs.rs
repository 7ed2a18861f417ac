//! Runs the commands that the docs show, and compares what they print.

#[test]
fn commands_in_the_docs_print_what_is_shown() {
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}
