//! The sample's program: a window, a headless run, and Kiln's tools.

#[cfg(target_family = "wasm")]
mod browser;
mod game;
mod headless;
#[cfg(not(target_family = "wasm"))]
mod network;
mod options;
mod report;
mod setup;
#[cfg(feature = "window")]
mod window;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use kiln_ecs::cli::Tools;
use kiln_ecs::{App, Result};
use options::Options;
use report::tell;
use sample::reef;

fn main() -> ExitCode {
    Tools::new().default_scene(reef::open).exit_if_requested();
    let outcome = run(&Options::parse());
    #[cfg(target_family = "wasm")]
    let outcome = outcome.inspect_err(browser::show_failure);
    outcome.inspect_err(|error| tell(error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result<()> {
    if let Some(folder) = &options.export_reef {
        writeln!(std::io::stdout(), "{}", reef::export(folder)?.display()).ok();
        return Ok(());
    }
    let app = setup::new_app(options)?;
    #[cfg(not(target_family = "wasm"))]
    let app = with_tools(app, options)?;
    if options.headless {
        return headless::run(app, options);
    }
    #[cfg(feature = "window")]
    return window::run(game::Game::start(app, options, options.frames)?, options);
    #[cfg(not(feature = "window"))]
    Err(kiln_ecs::Error::other("this build has no window").with_help("add `--headless`"))
}

#[cfg(not(target_family = "wasm"))]
fn with_tools(mut app: App, options: &Options) -> Result<App> {
    if options.dev {
        kiln_ecs::reload_code!(app)?;
    }
    if options.explore {
        let url = app.serve_explorer()?;
        writeln!(std::io::stdout(), "{}", serde_json::json!({ "explorer": url })).ok();
    }
    Ok(app)
}
