//! A whole small game, without a window: played, paused, lost, saved, resumed, tuned while it runs, and updated.
//!
//! This file stands for the player and the designer. It presses keys, saves files, and checks what follows.

mod flow;
mod level;
mod rules;
mod version_2;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use kiln_ecs::authoring;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

use crate::flow::{Banner, Key, LevelFile, Screen};
use crate::level::HealthBar;
use crate::rules::{Creep, Gun, LevelClock, Score};

const FRAME: Duration = Duration::from_millis(20);
const TOWER: &str = include_str!("scenes/tower.ron");
const SCENES: [(&str, &str); 5] = [
    ("level.ron", include_str!("scenes/level.ron")),
    ("ogre.ron", include_str!("scenes/ogre.ron")),
    ("rat.ron", include_str!("scenes/rat.ron")),
    ("shot.ron", include_str!("scenes/shot.ron")),
    ("tower.ron", TOWER),
];

fn version_1() -> Selection {
    Selection::all().without_module("tower_defence::version_2")
}

fn write(folder: &Path, scenes: &[(&str, &str)]) -> Result<()> {
    Ok(scenes.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

fn launch(version: Selection, folder: SceneFolder, level: &str) -> Result<App> {
    let mut game = App::with_selection(version)?;
    game.set_scene_folder(folder);
    game.world_mut().insert_resource(LevelFile(level.into()));
    Ok(game)
}

fn launch_from_source(folder: &Path) -> Result<App> {
    launch(version_1(), SceneFolder::new(folder).live(true), "level.ron")
}

/// One frame hears the key, and the next begins with what follows from it. No time passes meanwhile.
fn press(game: &mut App, key: Key) -> Result<()> {
    game.world_mut().send(key);
    (0..2).try_for_each(|_| game.update_by(Duration::ZERO))
}

fn banners(game: &App) -> Vec<&str> {
    game.world().read::<&Banner, ()>().iter().map(|banner| banner.0.as_str()).collect()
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

fn play_and_lose(folder: &Path) -> Result<()> {
    write(folder, &SCENES)?;
    let mut game = ship(folder, version_1())?;
    play(&mut game, 1)?;
    assert_eq!((banners(&game), guns(&game).len()), (vec!["Press Enter"], 0));
    press(&mut game, Key::Enter)?;
    assert_eq!((banners(&game), guns(&game).len()), (vec![], 2));

    // Two seconds pass in the level at double speed, and none while it is paused.
    let seconds_played =
        |game: &App| game.world().resource::<LevelClock>().map(|clock| clock.0.as_secs_f32().round());
    press(&mut game, Key::Tab)?;
    play(&mut game, 1)?;
    press(&mut game, Key::Space)?;
    play(&mut game, 1)?;
    assert_eq!((banners(&game), seconds_played(&game)), (vec!["Paused"], Some(2.0)));

    // Going back to the pause, and losing again, ends in exactly the same way.
    let paused = game.snapshot()?;
    let lose = |game: &mut App| {
        press(game, Key::Space).and_then(|()| play(game, 20)).map(|_| game.world().state_hash())
    };
    let ending = lose(&mut game)?;
    assert_eq!(game.world().state(), Some(&Screen::GameOver));
    assert_eq!((banners(&game), game.world().len()), (vec!["Game over, with 6 gold"], 1));
    game.restore(&paused);
    assert_eq!(banners(&game), ["Paused"]);
    assert_eq!(lose(&mut game)?, ending);

    // A new game starts from the beginning, at the normal speed.
    press(&mut game, Key::Enter)?;
    press(&mut game, Key::Enter)?;
    assert_eq!(play(&mut game, 13)?, Score { gold: 6, escaped: 0, growling: 2 });
    Ok(())
}

fn save_and_tune(folder: &Path) -> Result<()> {
    write(folder, &SCENES)?;

    // The rats fall, and the towers turn to the first of two ogres.
    let mut game = launch_from_source(folder)?;
    press(&mut game, Key::Enter)?;
    assert_eq!(play(&mut game, 13)?, Score { gold: 6, escaped: 0, growling: 2 });
    let bars = game.world().read::<&LocalTransform, With<HealthBar>>();
    assert_eq!(bars.iter().map(|bar| bar.scale < 1.0).collect::<Vec<_>>(), [true, false]);
    game.save()?.write(folder.join("slot.save"))?;

    // They are too strong. A game that resumes from the file goes exactly the same way.
    assert_eq!(play(&mut game, 10)?, Score { gold: 6, escaped: 3, growling: 0 });
    let ending = game.world().state_hash();
    let mut game = launch_from_source(folder)?;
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

/// Bakes the level as a release would, and starts that release.
fn ship(folder: &Path, version: Selection) -> Result<App> {
    let mut bake = Bake::new(authoring::Scene::open(folder.join("level.ron"), &version), BakeOptions::new())?;
    bake.pass()?;
    bake.entity_scene()?.write(folder.join("level.entities"))?;
    launch(version, SceneFolder::new(folder), "level.entities")
}

/// The health and the wounds of each, sorted.
fn creeps(game: &App) -> Vec<(u32, u32)> {
    let creeps = game.world().read::<&Creep, ()>();
    let mut creeps: Vec<_> = creeps.iter().map(|creep| (creep.health, creep.wounds)).collect();
    creeps.sort_unstable();
    creeps
}

fn update_under_a_player(folder: &Path) -> Result<()> {
    // A player of version 1 buys more range for the west tower, and saves while two ogres are on the road.
    write(folder, &SCENES)?;
    let mut old = ship(folder, version_1())?;
    press(&mut old, Key::Enter)?;
    play(&mut old, 13)?;
    let towers = old.world().read::<(Entity, &Gun), ()>();
    let (west, gun) = towers.iter().find(|(_, gun)| gun.range == 5.0).ok_or("there is no west tower")?;
    let gun = Gun { range: 7.0, ..gun.clone() };
    let shots_fired = gun.shots_fired;
    old.world_mut().add(west, gun)?;
    old.save()?.write(folder.join("slot.save"))?;

    // Version 2 has other types, stronger towers and one more, weaker ogres and one more. It goes on from the save.
    write(folder, &version_2::SCENES)?;
    let mut game = ship(folder, version_2::selection())?;
    game.resume(&SavedWorld::read(folder.join("slot.save"))?)?;
    let report = game.resume_report().to_string();
    println!("{report}");
    assert!(report.contains("`Gun.range` of `Tower` stays 7.0, though the scene now says 6.0"));
    assert!(report.contains("`HealthBar` is retired"));

    // What the player did stays, and the rest follows the update.
    let gun = game.world().get::<version_2::Gun>(west).ok_or("the west tower is gone")?;
    assert_eq!((gun.range, gun.shots_fired), (7.0, shots_fired.into()));
    assert_eq!(gun.damage, version_2::Damage { usual: 3, critical: 6 });
    assert_eq!(game.world().read::<&version_2::Gun, ()>().count(), 3);
    assert_eq!(creeps(&game), creeps(&old).iter().map(|&(_, wounds)| (30, wounds)).collect::<Vec<_>>());
    assert!(game.world().read::<&Name, ()>().iter().all(|name| name.as_str() != "Health bar"));

    // Six rats and seven ogres fall.
    assert_eq!(play(&mut game, 25)?, Score { gold: 76, escaped: 0, growling: 0 });
    assert!(game.world().resource::<version_2::CriticalShots>().is_some_and(|shots| shots.0 > 0));
    Ok(())
}

fn main() -> Result<()> {
    play_and_lose(tempfile::tempdir()?.path())?;
    save_and_tune(tempfile::tempdir()?.path())?;
    update_under_a_player(tempfile::tempdir()?.path())
}
