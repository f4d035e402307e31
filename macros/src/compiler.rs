//! How the user's crate is being compiled. Macros run inside the compiler, so they can read its arguments.

use std::sync::{LazyLock, Mutex};

/// The compiler's command line, with each `@file` replaced by the arguments in that file.
pub(crate) static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    std::env::args_os().filter_map(|argument| argument.into_string().ok()).flat_map(expand_file).collect()
});

fn expand_file(argument: String) -> Vec<String> {
    match argument.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(String::from).collect(),
        _ => vec![argument],
    }
}

/// Whether the crate is being optimised. No built-in `cfg` says so.
pub(crate) fn is_optimised() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| asks_for_optimisation(&ARGUMENTS));
    *ANSWER
}

fn asks_for_optimisation(arguments: &[String]) -> bool {
    let answer = |argument: &String| match argument.trim_start_matches("-C").strip_prefix("opt-level=") {
        Some(level) => Some(level != "0"),
        None => (argument == "-O").then_some(true),
    };
    arguments.iter().rev().find_map(answer).unwrap_or(false)
}

/// Whether the last call came from another derive of this same type. A derive cannot see the type's other derives, but
/// the compiler runs them one after another. An editor expands a type again after each edit, so there the answer is no.
pub(crate) fn is_repeated(input: &syn::DeriveInput) -> bool {
    static LAST: Mutex<(String, Option<String>)> = Mutex::new((String::new(), None));
    let keyword = match &input.data {
        syn::Data::Struct(item) => item.struct_token.span,
        syn::Data::Enum(item) => item.enum_token.span,
        syn::Data::Union(item) => item.union_token.span,
    };
    // A span prints as its position and the macro call that made it.
    let declaration = format!("{keyword:?} {:?}", input.ident.span());
    let derive = proc_macro2::Span::call_site().source_text();
    let Ok(mut last) = LAST.lock() else { return false };
    let is_repeated = last.0 == declaration && last.1 != derive;
    *last = (declaration, derive);
    is_repeated && ARGUMENTS.iter().any(|argument| argument == "--crate-name")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_level_counts() {
        let asks =
            |line: &str| super::asks_for_optimisation(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(asks("rustc -C opt-level=3") && asks("rustc -Copt-level=s") && asks("rustc -O"));
        assert!(!asks("rustc --crate-name game") && !asks("rustc -C opt-level=2 -C opt-level=0"));
    }

    #[test]
    fn a_file_holds_one_argument_on_each_line() {
        let file = std::env::temp_dir().join(format!("kiln-arguments-{}", std::process::id()));
        std::fs::write(&file, "--out-dir\nmy game\n").unwrap();
        assert_eq!(super::expand_file(format!("@{}", file.display())), ["--out-dir", "my game"]);
        std::fs::remove_file(file).unwrap();
    }
}
