//! Mistakes that must not compile, and what the compiler says about each.

use std::fs;

/// The messages quote the compiler, so another version may word them differently. `TRYBUILD=overwrite` renews them.
#[test]
fn each_mistake_gives_its_message() {
    trybuild::TestCases::new().compile_fail("fail/*.rs");
}

#[test]
fn each_mistake_gives_one_error() {
    let paths = fs::read_dir("fail").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "stderr")) {
        let messages = fs::read_to_string(&path).unwrap();
        assert_eq!(
            messages.lines().filter(|line| line.starts_with("error")).count(),
            1,
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_tuple_that_is_too_long_is_told_the_limit() {
    for case in ["components", "in_a_query", "filters", "parameters"] {
        let message = fs::read_to_string(format!("fail/tuple_of_17_{case}.stderr")).unwrap();
        assert!(message.contains("at most 16"), "{case}");
    }
}
