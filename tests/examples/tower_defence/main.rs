//! A whole small game, without a window: played, saved, resumed, and tuned while it runs.

mod level;
mod rules;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use kiln_ecs::Result;
use kiln_ecs::prelude::*;

use crate::level::HealthBar;
use crate::rules::{Creep, Gun, Score};

const FRAME: Duration = Duration::from_millis(20);
const TOWER: &str = include_str!("scenes/tower.ron");
const SCENES: [(&str, &str); 5] = [
    ("level.ron", include_str!("scenes/level.ron")),
    ("ogre.ron", include_str!("scenes/ogre.ron")),
    ("rat.ron", include_str!("scenes/rat.ron")),
    ("shot.ron", include_str!("scenes/shot.ron")),
    ("tower.ron", TOWER),
];

fn start(folder: &Path) -> Result<App> {
    let mut game = App::new()?;
    game.open_live(folder.join("level.ron"))?;
    Ok(game)
}

fn play(game: &mut App, seconds: u32) -> Result<Score> {
    (0..seconds * 50).try_for_each(|_| game.update_by(FRAME))?;
    let score = game.world().resource::<Score>().ok_or("there is no score")?.clone();
    println!("{score:?}");
    Ok(score)
}

/// Holds the game's clock still, so that the story is the same however long the reload takes.
fn wait_for_reload(game: &mut App) -> Result<()> {
    let started = Instant::now();
    while !game.reloads().iter().any(|reload| reload.outcome.as_ref().is_ok_and(|done| done.patch.edited > 0))
    {
        if started.elapsed() > Duration::from_secs(60) {
            return Err("no reload came".into());
        }
        std::thread::sleep(FRAME);
        game.update_by(Duration::ZERO)?;
    }
    Ok(())
}

fn guns(game: &App) -> Vec<(u32, u32)> {
    game.world().read::<&Gun, ()>().iter().map(|gun| (gun.damage, gun.shots_fired)).collect()
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    SCENES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;

    // The rats fall, and the towers turn to the first of two ogres.
    let mut game = start(folder)?;
    assert_eq!(play(&mut game, 13)?, Score { gold: 6, escaped: 0, growling: 2 });
    let bars = game.world().read::<&LocalTransform, With<HealthBar>>();
    assert_eq!(bars.iter().map(|bar| bar.scale < 1.0).collect::<Vec<_>>(), [true, false]);
    game.save()?.write(folder.join("slot.save"))?;

    // They are too strong. A game that resumes from the file goes exactly the same way.
    assert_eq!(play(&mut game, 10)?, Score { gold: 6, escaped: 3, growling: 0 });
    let ending = game.world().state_hash();
    let mut game = start(folder)?;
    game.resume(&SavedWorld::read(folder.join("slot.save"))?)?;
    play(&mut game, 10)?;
    assert_eq!(game.world().state_hash(), ending);

    // The designer saves a stronger tower. Both towers change, and keep their tallies.
    let before = guns(&game);
    fs::write(folder.join("tower.ron"), TOWER.replace("damage: 2", "damage: 8"))?;
    wait_for_reload(&mut game)?;
    assert_eq!(guns(&game), before.iter().map(|&(_, shots_fired)| (8, shots_fired)).collect::<Vec<_>>());

    // The last wave falls, and leaves nothing behind.
    assert_eq!(play(&mut game, 15)?, Score { gold: 36, escaped: 3, growling: 0 });
    assert!(game.world().read::<Entity, AnyOf<(Creep, HealthBar)>>().is_empty());
    Ok(())
}
