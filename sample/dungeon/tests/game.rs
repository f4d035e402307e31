//! The whole game without a window. One scripted play-through is recorded, and the other tests replay it.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use dungeon::combat::{Condition, Fighter};
use dungeon::flow::{Mode, Screen};
use dungeon::hero::Buttons;
use dungeon::items::{HeldBy, Item};
use dungeon::physics::Body;
use dungeon::rooms::Room;
use dungeon::script::{self, Outcome, tick};
use dungeon::spot;
use ggrs::{GgrsRequest, SessionBuilder};
use kiln_ecs::prelude::*;

struct Recording {
    pressed: Vec<Buttons>,
    outcome: Outcome,
}

static RECORDING: LazyLock<Recording> = LazyLock::new(|| {
    let mut app = start();
    let pressed = script::play(&mut app).unwrap();
    Recording { pressed, outcome: Outcome::of(app.world()) }
});

fn at_the_title(folder: SceneFolder) -> App {
    dungeon::new_game(Selection::all(), folder).unwrap()
}

fn start_in(folder: SceneFolder) -> App {
    let mut app = at_the_title(folder);
    app.world_mut().set_state(Screen::Playing);
    app
}

fn start() -> App {
    start_in(SceneFolder::new(dungeon::ASSETS))
}

fn replay(app: &mut App, pressed: &[Buttons]) {
    pressed.iter().for_each(|&buttons| tick(app, buttons).unwrap());
}

/// Plays the recording from its start until `is_there`, and gives the rest of it.
fn replay_until(app: &mut App, is_there: impl Fn(&App) -> bool) -> &'static [Buttons] {
    continue_until(app, &RECORDING.pressed, is_there)
}

fn continue_until<'a>(
    app: &mut App,
    mut pressed: &'a [Buttons],
    is_there: impl Fn(&App) -> bool,
) -> &'a [Buttons] {
    while !is_there(app) {
        tick(app, *pressed.split_off_first().expect("the recording never gets there")).unwrap();
    }
    pressed
}

fn is_in(app: &App, map: &str) -> bool {
    app.world().state::<Room>().is_some_and(|room| room.map() == map)
}

fn exists(app: &App, name: &str) -> bool {
    app.world().find_by_name(name).is_some()
}

fn get<'a, T: Component>(app: &'a App, name: &str) -> Option<&'a T> {
    app.world().get(app.world().find_by_name(name)?)
}

fn is_wounded(app: &App, name: &str) -> bool {
    get::<Condition>(app, name).is_some_and(|condition| condition.wounds > 0)
}

fn has_key(app: &App) -> bool {
    Outcome::of(app.world()).inventory.contains(&Item::Key)
}

#[test]
fn the_script_fetches_the_key_opens_the_gate_and_wins() {
    let mut app = start();
    let rest = replay_until(&mut app, |app| is_in(app, "crypt.tmx"));
    assert!(!exists(&app, "Gate") && !has_key(&app));
    assert_eq!(get::<HeldBy>(&app, "Key").map(|held_by| held_by.0), app.world().find_by_name("Warlock"));
    let potions = Outcome::of(app.world()).inventory.into_iter().filter(|&item| item == Item::Potion);
    assert_eq!(potions.count(), 2, "the potion from the hall comes along");

    let rest = continue_until(&mut app, rest, |app| !exists(app, "Warlock"));
    assert!(exists(&app, "Key") && get::<HeldBy>(&app, "Key").is_none(), "the key falls to the floor");

    let rest = continue_until(&mut app, rest, |app| is_in(app, "hall.tmx"));
    assert!(has_key(&app) && exists(&app, "Gate"));
    assert!(!exists(&app, "Doorkeeper"), "the dead stay dead");
    let lying = app.world().read::<&Item, Without<HeldBy>>();
    assert!(lying.iter().all(|&item| item != Item::Potion), "what was looted stays looted");

    let rest = continue_until(&mut app, rest, |app| is_in(app, "throne.tmx"));
    assert!(!has_key(&app) && exists(&app, "Slime king"));

    replay(&mut app, rest);
    let outcome = Outcome::of(app.world());
    assert_eq!(outcome.mode, Some(Mode::Won));
    assert_eq!(outcome.inventory.last(), Some(&Item::Crown));
    assert_eq!(outcome, RECORDING.outcome);
}

#[test]
fn the_gate_stops_a_hero_without_the_key() {
    let mut app = start();
    replay(&mut app, &[Buttons::default()]);
    let gate = spot(get(&app, "Gate").unwrap());
    let hero = app.world().find_by_name("Hero").unwrap();
    app.world_mut().get_mut::<LocalTransform>(hero).unwrap().position = (gate - Vec2::Y * 30.0).extend(0.0);
    replay(&mut app, &[Buttons { y: 1, ..Buttons::default() }; 60]);
    let gap = gate.y - spot(get(&app, "Hero").unwrap()).y;
    assert!((12.5..13.5).contains(&gap), "half the gate and half the hero, not {gap}");
}

#[test]
fn a_hero_who_stops_fighting_dies_and_a_new_game_starts_afresh() {
    let mut app = start();
    replay(&mut app, &[Buttons::default()]);
    let entities = app.world().len();
    continue_until(&mut app, &RECORDING.pressed[1..], |app| is_wounded(app, "Warlock"));
    continue_until(&mut app, &[Buttons::default(); 3600], |app| app.world().state() == Some(&Mode::Dead));

    for screen in [Screen::Title, Screen::Playing] {
        app.world_mut().set_state(screen);
        replay(&mut app, &[Buttons::default()]);
    }
    assert!(exists(&app, "Doorkeeper") && !is_wounded(&app, "Hero"));
    assert_eq!(app.world().len(), entities);
}

#[test]
fn a_room_is_found_exactly_as_it_was_left() {
    fn hall(app: &App) -> Vec<(EntityGuid, [u32; 3], Option<u32>)> {
        let world = app.world();
        let things =
            world.read::<(&EntityGuid, &SceneId, &LocalTransform, Option<&Condition>), ()>().into_iter();
        let things = things.filter(|thing| thing.1.path(world) == Some(Path::new("hall.tmx")));
        let mut things: Vec<_> = things
            .map(|(&guid, _, place, condition)| {
                (
                    guid,
                    place.position.to_array().map(f32::to_bits),
                    condition.map(|condition| condition.wounds),
                )
            })
            .collect();
        things.sort();
        things
    }

    let mut app = start();
    let fresh = hall(&app);
    replay_until(&mut app, |app| is_wounded(app, "Doorkeeper"));
    let left = hall(&app);
    app.world_mut().restart_state::<Room>();
    // No time passes, so no tick runs.
    app.update_by(std::time::Duration::ZERO).unwrap();
    assert!(app.world().events::<SceneEvent>().iter().any(|event| matches!(event, SceneEvent::PutAway(_))));
    assert_eq!(hall(&app), left);
    assert_ne!(left, fresh);
}

#[test]
fn nothing_moves_in_a_pause() {
    let mut app = start();
    replay_until(&mut app, |app| is_wounded(app, "Doorkeeper"));
    let spots = |app: &App| app.world().read::<&LocalTransform, ()>().iter().map(spot).collect::<Vec<_>>();
    let before = spots(&app);
    app.world_mut().set_state(Mode::Paused);
    replay(&mut app, &[Buttons { x: 1, ..Buttons::default() }; 30]);
    assert_eq!(spots(&app), before);
}

#[test]
fn a_save_from_the_middle_of_a_fight_continues_as_if_never_interrupted() {
    let mut app = start();
    let rest = replay_until(&mut app, |app| is_wounded(app, "Warlock"));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("dungeon.save");
    app.save().unwrap().write(&file).unwrap();

    // Its mirror holds the walls of the title screen's backdrop.
    let mut later = at_the_title(SceneFolder::new(dungeon::ASSETS));
    replay(&mut later, &[Buttons::default(); 3]);
    later.resume(&SavedWorld::read(&file).unwrap()).unwrap();
    assert_eq!(Outcome::of(later.world()), Outcome::of(app.world()));
    replay(&mut later, rest);
    assert_eq!(Outcome::of(later.world()), RECORDING.outcome);
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let copy = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &copy);
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}

/// Saves an edit, and runs frames in which no time passes until it has arrived.
fn edit(app: &mut App, file: &Path, old: &str, new: &str) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
    let began = Instant::now();
    loop {
        app.update_by(Duration::ZERO).unwrap();
        if app.reloads().iter().any(|reload| reload.outcome.is_ok()) {
            return;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "the edit never arrived");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn tuning_a_running_game_keeps_its_state() {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(Path::new(dungeon::ASSETS), folder.path());
    let mut app = start_in(SceneFolder::new(folder.path()).live(true));
    replay_until(&mut app, |app| is_wounded(app, "Warlock"));
    let before = Outcome::of(app.world());
    let spots = |app: &App| ["Hero", "Warlock"].map(|name| spot(get(app, name).unwrap()));
    let spots_before = spots(&app);

    edit(&mut app, &folder.path().join("game.ron"), "health: 20", "health: 50");
    // The warlock is three variants away from this prefab.
    edit(&mut app, &folder.path().join("prefabs/slime.ron"), "width: 11", "width: 14");

    assert_eq!(get::<Fighter>(&app, "Hero").unwrap().health, 50);
    assert!(matches!(get(&app, "Warlock"), Some(Body::Round { radius: 7.0 })));
    let after = Outcome::of(app.world());
    assert_eq!(after.health, before.health + 30);
    assert_eq!(after.inventory, before.inventory);
    assert_eq!(spots(&app), spots_before);
    assert!(is_wounded(&app, "Warlock"));
}

struct Rollback;

impl ggrs::Config for Rollback {
    type Input = (i8, i8, bool, bool);
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Snapshot;
    type Address = ();
}

/// In every frame ggrs goes back, plays the last frames again, and compares their hashes. That includes doors.
#[test]
fn ggrs_finds_no_difference_after_rolling_back() {
    let builder = SessionBuilder::<Rollback>::new().with_num_players(1).unwrap();
    let mut session = builder.with_check_distance(2).start_synctest_session().unwrap();
    let mut app = start();
    let mut rollbacks = 0;
    for &Buttons { x, y, strike, drink } in &RECORDING.pressed {
        session.add_local_input(0, (x, y, strike, drink)).unwrap();
        for request in session.advance_frame().unwrap() {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let snapshot = app.snapshot().unwrap();
                    cell.save(frame, Some(snapshot), Some(app.world().state_hash().to_bits().into()));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    app.restore(&cell.data().unwrap());
                    rollbacks += 1;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    let ((x, y, strike, drink), _) = inputs[0];
                    tick(&mut app, Buttons { x, y, strike, drink }).unwrap();
                }
            }
        }
    }
    assert_eq!(rollbacks, RECORDING.pressed.len() - 3);
    assert_eq!(Outcome::of(app.world()), RECORDING.outcome);
}
