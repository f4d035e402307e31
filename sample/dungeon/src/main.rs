//! A small dungeon. `--headless` lets a script play it without a window.

mod window;

use std::process::ExitCode;

use dungeon::flow::{Mode, Screen};
use dungeon::script::{self, Outcome};
use kiln_ecs::prelude::*;

fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        None => window::open(),
        Some("--headless") => return report(play_headless()),
        Some(other) => {
            return report(Err(format!("unknown argument `{other}`; the only one is `--headless`").into()));
        }
    }
    ExitCode::SUCCESS
}

fn play_headless() -> Result<()> {
    let rules = Selection::all().without_module("dungeon::window");
    let mut app = dungeon::new_game(rules, SceneFolder::new(dungeon::ASSETS))?;
    app.world_mut().set_state(Screen::Playing);
    let ticks = script::play(&mut app)?.len();
    let outcome = Outcome::of(app.world());
    println!("After {ticks} ticks: {outcome}");
    if outcome.mode != Some(Mode::Won) {
        return Err("the script did not win; see its route in src/script.rs".into());
    }
    Ok(())
}

fn report(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}
