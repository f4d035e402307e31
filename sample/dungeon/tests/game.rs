//! The whole game without a window. One scripted play-through is recorded, and the other tests replay it.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use dungeon::combat::{Condition, Fighter};
use dungeon::flow::{Effect, Mode, Screen};
use dungeon::hero::Buttons;
use dungeon::items::{HeldBy, Item};
use dungeon::looks::Picture;
use dungeon::physics::Body;
use dungeon::rooms::Room;
use dungeon::script::{Outcome, Script, last_tick};
use dungeon::spot;
use kiln_ecs::Replay;
use kiln_ecs::prelude::*;
use kiln_net::{Address, Conditions, Key, Networked, Options, SimulatedNetwork};

struct Recording {
    pressed: Vec<Buttons>,
    outcome: Outcome,
}

static RECORDING: LazyLock<Recording> = LazyLock::new(|| {
    let mut app = start();
    let (mut script, mut pressed) = (Script::default(), Vec::new());
    while !matches!(app.world().state(), Some(Mode::Won | Mode::Dead)) && pressed.len() < 10_000 {
        let buttons = *pressed.push_mut(script.buttons(app.world(), Player(0)));
        tick(&mut app, buttons).unwrap();
    }
    Recording { pressed, outcome: Outcome::of(app.world()) }
});

/// Runs a frame of one tick, without a match, so that a test can change the world as it likes.
fn tick(app: &mut App, buttons: Buttons) -> Result<()> {
    app.world_mut().set_inputs([(Player(0), buttons)]);
    app.update_by(Time::default().fixed_step())
}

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

    edit(&mut app, &folder.path().join("prefabs/knight.ron"), "health: 20", "health: 50");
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

/// Particles, floating text and textures, as a window makes them.
fn decorate(
    mut effects: EventReader<Effect>,
    bare: Query<Entity, (With<Picture>, Without<Texture>)>,
    commands: &mut Commands,
) {
    bare.iter().for_each(|entity| commands.add(entity, Texture));
    for effect in effects.read() {
        let text = commands.spawn((Transient, Name::new("Ouch"), LocalTransform::IDENTITY));
        if let Effect::Hurt { victim, .. } = *effect {
            commands.add(text, Parent(victim));
        }
    }
}

#[derive(Component)]
#[component(transient)]
struct Texture;

#[test]
fn a_sync_test_finds_nothing_and_its_replay_plays_with_a_view_at_any_frame_rate() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("won.replay");
    let mut game = Match::local(at_the_title(SceneFolder::new(dungeon::ASSETS))).unwrap();
    game.record(&file).unwrap();
    game.set_sync_test(true);
    let mut script = Script::default();
    while game.tick() < last_tick(game.world()) {
        game.update_with(game.tick_length(), |world, _| [script.buttons(world, Player(0))]).unwrap();
    }
    let outcome = Outcome::of(game.finish().unwrap().world());
    assert_eq!(outcome.mode, Some(Mode::Won));

    let drawn = Selection::all().with_system(System::new(decorate).update_in_group(PresentationGroup));
    let mut game =
        Match::<Buttons>::replay(App::with_selection(drawn).unwrap(), &Replay::read(file).unwrap()).unwrap();
    let mut frames = [3, 40, 17, 1, 95].map(Duration::from_millis).into_iter().cycle();
    while !game.is_over() {
        game.update_by(frames.next().unwrap(), &[]).unwrap();
    }
    assert_eq!(Outcome::of(game.world()), outcome);
    assert!(game.world().read::<Entity, With<Transient>>().count() > 0);
}

#[test]
fn a_replay_alone_tells_which_system_took_the_last_hit_point() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lost.replay");
    let mut game = Match::local(at_the_title(SceneFolder::new(dungeon::ASSETS))).unwrap();
    game.record(&file).unwrap();
    let (mut script, mut has_given_up) = (Script::default(), false);
    while game.world().state() != Some(&Mode::Dead) {
        has_given_up |= is_wounded(game.app(), "Warlock");
        let mut buttons =
            |world: &World| if has_given_up { Buttons::default() } else { script.buttons(world, Player(0)) };
        game.update_with(game.tick_length(), |world, _| [buttons(world)]).unwrap();
    }
    let end = game.tick();
    game.finish().unwrap();

    let health = |world: &World| {
        let hero = world.find_by_name("Hero")?;
        Some(world.get::<Fighter>(hero)?.health.saturating_sub(world.get::<Condition>(hero)?.wounds))
    };
    let blames = Replay::read(file).unwrap().blame(App::new().unwrap(), health).unwrap();
    let blow = blames.iter().find(|blame| blame.value == Some(0)).unwrap();
    assert!(
        end.since(blow.tick) <= 2 && blow.system.as_ref().unwrap().starts_with("dungeon::monsters::"),
        "{blow:?}"
    );
}

#[test]
fn two_scripts_win_together_over_a_bad_network() {
    let round_trip = Duration::from_millis(150);
    let network = SimulatedNetwork::new(
        1,
        Conditions { round_trip, jitter: round_trip / 10, loss: 0.05, repeats: 0.02 },
    );
    let (key, options) = (Key::generate(), Options::new());
    let host = Match::host_with(
        at_the_title(SceneFolder::new(dungeon::ASSETS)),
        network.machine(0),
        &key,
        options.clone(),
    );
    let guest = Match::join_with(App::new().unwrap(), network.machine(1), Address::from_id(0), &key, options);
    let mut machines =
        [(host, 0), (guest, 1)].map(|(game, player)| (game.unwrap(), Script::default(), Player(player)));
    while !machines.iter().all(|(game, ..)| game.is_over()) {
        let frame = Duration::from_millis(16);
        network.advance(frame);
        for (game, script, player) in &mut machines {
            game.update_with(frame, |world, _| [script.buttons(world, *player)]).unwrap();
            game.end_at(last_tick(game.world()));
        }
    }
    for (game, ..) in &machines {
        assert!(game.rollbacks() > 0 && game.status().unwrap().desyncs.is_empty());
        assert_eq!(game.world().read::<&Player, ()>().count(), 2);
    }
    let [host, guest] = machines.map(|(game, ..)| Outcome::of(game.world()));
    assert_eq!((host.mode, &host), (Some(Mode::Won), &guest));
}
