//! How the crate that a macro expands in is being compiled. Macros run inside the compiler, so they can read its arguments.

use std::sync::LazyLock;

static ARGUMENTS: LazyLock<Vec<String>> =
    LazyLock::new(|| std::env::args_os().filter_map(|argument| argument.into_string().ok()).collect());

/// No built-in `cfg` says this. Where the arguments are hidden in a file, it says yes, which costs only build time.
pub(crate) fn is_optimised() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| asks_for_optimisation(&ARGUMENTS));
    *ANSWER
}

fn values_of(flag: &str) -> impl Iterator<Item = &'static str> {
    ARGUMENTS.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
}

/// The crate's features that are on.
pub(crate) fn features() -> impl Iterator<Item = &'static str> {
    values_of("--cfg").filter_map(|option| option.strip_prefix("feature=\"")?.strip_suffix('"'))
}

/// The target, if one was named.
pub(crate) fn target() -> Option<&'static str> {
    values_of("--target").next()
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
