//! A script plays, without a window.

use std::time::Instant;

use dungeon::flow::Mode;
use dungeon::script::{Outcome, Script, last_tick};

use kiln_ecs::prelude::*;
use kiln_net::Networked;

use crate::options::Options;

pub fn play(options: &Options) -> Result<()> {
    let rules = Selection::all().without_module("dungeon::window");
    let mut game = options.start(dungeon::new_game(rules, SceneFolder::new(dungeon::ASSETS))?)?;
    let (mut script, mut last) = (Script::default(), Instant::now());

    while !game.is_over() {
        let mut delta = game.tick_length();
        if game.status().is_some() {
            std::thread::sleep(delta.saturating_sub(last.elapsed()));
            delta = std::mem::replace(&mut last, Instant::now()).elapsed();
        }
        let player = game.status().and_then(|status| status.player).unwrap_or_default();
        game.update_with(delta, |world, _| [script.buttons(world, player)])?;
        if options.replay.is_none() {
            game.end_at(last_tick(game.world()));
        }
    }
    let outcome = Outcome::of(game.world());
    println!("After {} ticks: {outcome}", game.tick());
    game.finish()?;
    if outcome.mode != Some(Mode::Won) && options.replay.is_none() {
        return Err("the script did not win; see its route in src/script.rs".into());
    }
    Ok(())
}
