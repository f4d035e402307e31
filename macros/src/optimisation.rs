//! Whether the crate that a macro expands in is being optimised, which no built-in `cfg` says.

use std::sync::LazyLock;

/// Macros run inside the compiler, so they can read its arguments. Where those are hidden in a file, it says yes,
/// which costs only build time.
pub(crate) fn is_optimised() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let arguments: Vec<_> =
            std::env::args_os().filter_map(|argument| argument.into_string().ok()).collect();
        asks_for_optimisation(&arguments)
    });
    *ANSWER
}

fn asks_for_optimisation(arguments: &[String]) -> bool {
    let answer = |argument: &String| match argument.trim_start_matches("-C").strip_prefix("opt-level=") {
        Some(level) => Some(level != "0"),
        None => (argument == "-O" || argument.starts_with('@')).then_some(true),
    };
    arguments.iter().rev().find_map(answer).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_level_counts() {
        let asks =
            |line: &str| super::asks_for_optimisation(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(
            asks("rustc -C opt-level=3")
                && asks("rustc -Copt-level=s")
                && asks("rustc -O")
                && asks("rustc @file")
        );
        assert!(!asks("rustc --crate-name game") && !asks("rustc -C opt-level=2 -C opt-level=0"));
    }
}
