//! Saving real files under a running app.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use kiln_ecs::live::ReloadReport;
use kiln_ecs::prelude::*;
use tempfile::TempDir;

use crate::kit::{Amount, Armour, Seen, Stats};
use crate::rig::{assert_says, bakers_run, file, find, selection};

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Heard(Vec<bool>);

#[system]
fn listen(mut reloads: EventReader<Reload>, heard: ResMut<Heard>) {
    heard.0.extend(reloads.read().iter().map(|reload| reload.outcome.is_ok()));
}

struct Game {
    folder: TempDir,
    app: App,
}

fn valued(value: i32) -> String {
    file(&format!(r#"(name: "A", components: {{ "Value": {value} }})"#))
}

impl Game {
    /// Opens the first of `files` live.
    fn new(files: &[(&str, &str)]) -> (Self, SceneId) {
        let mut game = Self {
            folder: tempfile::tempdir().unwrap(),
            app: App::with_selection(selection(module_path!())).unwrap(),
        };
        files.iter().for_each(|(name, text)| game.write(name, text));
        let scene = game.app.open_live(game.path(files[0].0)).unwrap();
        (game, scene)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn get<T: Component>(&self) -> &T {
        self.app.world().get(find(self.app.world(), "A").unwrap()).unwrap()
    }

    /// Runs frames until one begins with a reload that `is_awaited`. A slow machine may see others first.
    #[track_caller]
    fn until(&mut self, is_awaited: impl Fn(&Self, &Reload) -> bool) -> Reload {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            self.app.update().unwrap();
            if let Some(reload) = self.app.reloads().iter().rfind(|reload| is_awaited(self, reload)) {
                return reload.clone();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        panic!("the reload never came");
    }

    #[track_caller]
    fn until_amount(&mut self, amount: i32) -> ReloadReport {
        self.until(|game, reload| reload.outcome.is_ok() && game.get::<Amount>().0 == amount).outcome.unwrap()
    }

    #[track_caller]
    fn until_error(&mut self, phrase: &str) -> kiln_ecs::Error {
        self.until(|_, reload| reload.outcome.as_ref().is_err_and(|error| error.to_string().contains(phrase)))
            .outcome
            .unwrap_err()
    }
}

#[test]
fn a_save_keeps_the_entity_and_the_fields_that_the_game_changed() {
    let text =
        |speed| file(&format!(r#"(name: "A", components: {{ "Stats": (speed: {speed}), "Value": 1 }})"#));
    let (mut game, scene) = Game::new(&[("level.ron", &text(1))]);
    let (entity, armour) = (find(game.app.world(), "A").unwrap(), Armour { front: 7, back: 0 });
    game.app
        .world_mut()
        .add(entity, (Amount(50), Stats { speed: 1, armour: armour.clone(), tags: Vec::new() }))
        .unwrap();
    game.write("level.ron", &text(2));
    let reload = game.until(|_, reload| reload.outcome.is_ok());
    let report = reload.outcome.unwrap();
    assert_eq!(
        (reload.scene, bakers_run(&report.pass), report.patch.edited),
        (scene, vec!["stats@A".to_owned()], 1)
    );
    assert_eq!(game.app.world().get(entity), Some(&Stats { speed: 2, armour, tags: Vec::new() }));
    assert_eq!(game.get::<Amount>().0, 50);
}

#[test]
fn saves_by_rename_are_followed_time_after_time() {
    let (mut game, _) = Game::new(&[("level.ron", &valued(0))]);
    for value in 1..4 {
        game.write("level.ron.tmp", &valued(value));
        fs::rename(game.path("level.ron.tmp"), game.path("level.ron")).unwrap();
        assert_eq!(game.until_amount(value).patch.edited, 1);
    }
}

#[test]
fn a_half_written_file_leaves_the_world_untouched_and_raises_an_event() {
    let (mut game, _) = Game::new(&[("level.ron", &valued(1))]);
    let (text, mut saving) = (valued(2), fs::File::create(game.path("level.ron")).unwrap());
    saving.write_all(&text.as_bytes()[..text.len() - 4]).unwrap();
    assert_says(&game.until_error("the end of the text"), &["level.ron:1:"]);
    assert_eq!(game.get::<Amount>().0, 1);
    saving.write_all(&text.as_bytes()[text.len() - 4..]).unwrap();
    game.until_amount(2);
    let heard = &game.app.world().resource::<Heard>().unwrap().0;
    assert_eq!((heard.first(), heard.last()), (Some(&false), Some(&true)));
}

#[test]
fn a_file_or_its_folder_may_vanish_and_return() {
    let (mut game, _) =
        Game::new(&[("level.ron", &file(r#"(prefab: "deep/down/a.ron")"#)), ("deep/down/a.ron", &valued(1))]);
    fs::remove_file(game.path("deep/down/a.ron")).unwrap();
    game.until_error("cannot read");
    game.write("deep/down/a.ron", &valued(2));
    game.until_amount(2);
    fs::remove_dir_all(game.path("deep")).unwrap();
    game.until_error("cannot read");
    for value in [3, 4] {
        game.write("deep/down/a.ron", &valued(value));
        assert_eq!(bakers_run(&game.until_amount(value).pass), ["value@A"]);
    }
}

#[test]
fn a_burst_of_saves_ends_at_the_last() {
    let (mut game, _) = Game::new(&[("level.ron", &valued(0))]);
    (1..=200).for_each(|value| game.write("level.ron", &valued(value)));
    game.until_amount(200);
    assert_eq!(game.app.world().len(), 1);
}

#[test]
fn a_file_that_a_baker_looked_for_is_watched_from_then_on() {
    let (mut game, _) = Game::new(&[("level.ron", &valued(0))]);
    game.write(
        "level.ron",
        &file(r#"(name: "A", components: { "Value": 1, "Probe": (ask: File("text/motto.txt")) })"#),
    );
    game.until_amount(1);
    game.write("text/motto.txt", "swim");
    let reload = game.until(|game, _| game.get::<Seen>().0 == "swim");
    assert_eq!(bakers_run(&reload.outcome.unwrap().pass), ["probe@A"]);
}

#[cfg(unix)]
#[test]
fn a_save_through_a_link_is_seen() {
    let (mut game, first) = Game::new(&[("real/level.ron", &valued(0))]);
    game.app.close(first);
    std::os::unix::fs::symlink(game.path("real/level.ron"), game.path("link.ron")).unwrap();
    game.app.open_live(game.path("link.ron")).unwrap();
    game.write("real/level.ron", &valued(1));
    assert_eq!(game.until_amount(1).patch.edited, 1);
}

#[test]
fn an_edit_in_memory_arrives_like_a_save() {
    let (mut game, scene) = Game::new(&[("level.ron", &valued(0))]);
    let live = game.app.live_scene(scene).unwrap();
    live.edit(|scene| scene.set_component(scene.find("A").unwrap(), &crate::kit::Value(5))).unwrap();
    game.until_amount(5);
    assert!(game.app.live_scene(scene).unwrap().inspect(|bake| bake.scene().to_ron().contains("5")));
}

#[test]
fn several_scenes_are_open_at_once_and_close_apart() {
    let (mut game, live) = Game::new(&[("level.ron", &valued(1))]);
    let still = game.app.open(game.path("level.ron")).unwrap();
    let amounts = |game: &Game| {
        game.app
            .world()
            .read::<(&SceneId, &Amount), ()>()
            .iter()
            .map(|(&id, amount)| (id, amount.0))
            .collect::<Vec<_>>()
    };
    game.write("level.ron", &valued(2));
    game.until(|_, reload| reload.outcome.is_ok());
    assert_eq!(amounts(&game), [(live, 2), (still, 1)]);
    game.app.close(live);
    assert!(amounts(&game) == [(still, 1)] && game.app.live_scene(live).is_none());
}

#[test]
fn a_scene_that_cannot_be_opened_leaves_nothing_behind() {
    let (mut game, _) = Game::new(&[("level.ron", &valued(1)), ("bad.ron", &valued(-1))]);
    let before = game.app.world().state_hash();
    assert_says(&game.app.open_live(game.path("bad.ron")).unwrap_err(), &["-1 is negative"]);
    assert_says(&game.app.open(game.path("none.ron")).unwrap_err(), &["cannot read", "none.ron"]);
    assert_eq!(game.app.world().state_hash(), before);
}
