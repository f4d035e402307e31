//! A small dungeon for one or two. `--headless` lets a script play it without a window.

mod headless;
mod options;
mod window;

use std::process::ExitCode;

use options::Options;

fn main() -> ExitCode {
    let outcome = Options::parse().and_then(|options| {
        if options.is_headless { headless::play(&options) } else { window::open(options) }
    });
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
