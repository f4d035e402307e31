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

#[test]
fn a_folder_far_above_a_file_may_be_swapped() {
    let (mut game, _) = Game::new(&[
        ("level.ron", &file(r#"(prefab: "art/props/small/a.ron")"#)),
        ("art/props/small/a.ron", &valued(0)),
    ]);
    for value in [1, 3] {
        game.write("next/props/small/a.ron", &valued(value));
        fs::rename(game.path("art"), game.path(&format!("old {value}"))).unwrap();
        fs::rename(game.path("next"), game.path("art")).unwrap();
        game.until_amount(value);
        game.write("art/props/small/a.ron", &valued(value + 1));
        assert_eq!(game.until_amount(value + 1).patch.edited, 1);
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_may_be_pointed_elsewhere() {
    use std::os::unix::fs::symlink;
    let (mut game, first) = Game::new(&[("one/level.ron", &valued(1)), ("two/level.ron", &valued(2))]);
    game.app.close(first);
    fs::create_dir(game.path("links")).unwrap();
    symlink("../one", game.path("links/inner")).unwrap();
    symlink(game.path("links/inner"), game.path("current")).unwrap();
    game.app.open_live(game.path("current/level.ron")).unwrap();
    symlink("../two", game.path("links/next")).unwrap();
    fs::rename(game.path("links/next"), game.path("links/inner")).unwrap();
    game.until_amount(2);
    game.write("two/level.ron", &valued(3));
    assert_eq!(game.until_amount(3).patch.edited, 1);
}

#[test]
fn only_new_content_replaces_edits_in_memory() {
    let level = file(r#"(name: "A", prefab: "a.ron")"#);
    let (mut game, scene) = Game::new(&[("level.ron", &level), ("a.ron", &valued(0))]);
    let live = game.app.live_scene(scene).unwrap();
    live.edit(|scene| scene.set_component(scene.find("A").unwrap(), &crate::kit::Value(5))).unwrap();
    game.until_amount(5);
    let permissions = fs::metadata(game.path("level.ron")).unwrap().permissions();
    fs::set_permissions(game.path("level.ron"), permissions).unwrap();
    game.write("a.ron", &file(r#"(components: { "Stats": () })"#));
    game.until(|game, _| game.app.world().read::<&Stats, ()>().count() == 1);
    assert_eq!(game.get::<Amount>().0, 5);
    game.write("level.ron", &valued(6));
    game.until_amount(6);
}

#[test]
fn files_that_are_no_longer_used_are_let_go() {
    let level = |n: i32| {
        let probes = format!(
            r#"(components: {{ "Probe": (ask: File("{n}.txt")) }}), (components: {{ "Probe": (ask: Asset("{n}.data")) }})"#
        );
        file(&format!(r#"(prefab: "{n}.ron"), {probes}, (components: {{ "Spawner": "{n}.shell" }})"#))
    };
    let (mut game, scene) = Game::new(&[("level.ron", &valued(0))]);
    let files =
        |game: &mut Game| game.app.live_scene(scene).unwrap().inspect(|bake| bake.scene().files().len());
    for (number, value) in [(1, 1), (2, 2), (1, 3)] {
        game.write(&format!("{number}.ron"), &file(&format!(r#"(prefab: "{number}.base")"#)));
        game.write(&format!("{number}.base"), &valued(value));
        game.write(&format!("{number}.data"), "()");
        game.write(&format!("{number}.shell"), &file("()"));
        game.write("level.ron", &level(number));
        game.until_amount(value);
        assert_eq!(files(&mut game), 6);
    }
    game.write("level.ron", &valued(4));
    game.until_amount(4);
    assert_eq!(files(&mut game), 1);
}

#[test]
fn an_error_is_shown_while_another_file_is_being_written() {
    let level = file(r#"(name: "A", components: { "Probe": (ask: File("log.txt")) })"#);
    let (mut game, _) = Game::new(&[("level.ron", &level), ("log.txt", "")]);
    game.write("level.ron", "(objects: [");
    let start = Instant::now();
    while !game.app.reloads().iter().any(|reload| reload.outcome.is_err()) {
        assert!(start.elapsed() < PATIENCE, "the error never came");
        game.write("log.txt", &format!("{:?}", start.elapsed()));
        std::thread::sleep(Duration::from_millis(40));
        game.app.update().unwrap();
    }
}

#[derive(Authoring, Component, Clone)]
struct Fragile(bool);

impl Drop for Fragile {
    fn drop(&mut self) {
        let is_baking = std::thread::current().name() == Some("kiln baking");
        assert!(!(self.0 && is_baking), "it broke");
    }
}

#[baker]
fn fragile(fragile: &Fragile, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), fragile.clone());
}

#[test]
fn a_panic_on_the_baking_thread_is_a_failed_reload() {
    let level =
        file(r#"(name: "A", components: { "Value": 1, "Fragile": true }), (components: { "Value": 9 })"#);
    let (mut game, _) = Game::new(&[("level.ron", &level)]);
    let entity = find(game.app.world(), "A").unwrap();
    game.write("level.ron", &valued(2));
    game.until_error("baking panicked: it broke");
    for value in [3, 4] {
        game.write("level.ron", &valued(value));
        game.until_amount(value);
        assert_eq!((find(game.app.world(), "A"), game.app.world().len()), (Some(entity), 1));
    }
    assert!(!game.app.world().has::<Fragile>(entity));
}

#[test]
fn polling_finds_saves_even_if_they_leave_the_time_and_length_alone() {
    use kiln_ecs::authoring::Scene;
    use kiln_ecs::baking::{Bake, BakeOptions};
    let (mut game, first) = Game::new(&[("level.ron", &valued(0)), ("a.ron", &valued(1))]);
    game.app.close(first);
    let scene = Scene::open(game.path("level.ron"), &selection(module_path!()));
    let options = BakeOptions::new().poll_every(Duration::from_millis(50));
    let written = fs::metadata(game.path("level.ron")).unwrap().modified().unwrap();
    let bake = Bake::new(scene, options).unwrap();
    game.write("level.ron", &valued(5));
    fs::File::options().write(true).open(game.path("level.ron")).unwrap().set_modified(written).unwrap();
    game.app.open_bake_live(bake).unwrap();
    game.until_amount(5);
    game.write("level.ron", &file(r#"(prefab: "a.ron")"#));
    game.until_amount(1);
    game.write("a.ron", &valued(22));
    assert_eq!(game.until_amount(22).patch.edited, 1);

    let written = fs::metadata(game.path("a.ron")).unwrap().modified().unwrap();
    game.write("next", &valued(33));
    fs::File::options().write(true).open(game.path("next")).unwrap().set_modified(written).unwrap();
    fs::rename(game.path("next"), game.path("a.ron")).unwrap();
    game.until_amount(33);

    game.write("level.ron", &file(r#"(prefab: "not/yet/b.ron")"#));
    game.until_error("b.ron");
    game.write("not/yet/b.ron", &valued(44));
    game.until_amount(44);
}

#[test]
fn stale_work_of_a_baking_system_is_corrected_when_edits_pause() {
    #[derive(Component, Clone)]
    struct Large;

    fn tag_large(amounts: Query<(Entity, &Amount)>, commands: &mut Commands) {
        amounts.iter().filter(|(_, amount)| amount.0 > 5).for_each(|(entity, _)| commands.add(entity, Large));
    }

    let system = System::new(tag_large).update_in_group(BakingGroup);
    let app = App::with_selection(selection(module_path!()).with_system(system)).unwrap();
    let mut game = Game { folder: tempfile::tempdir().unwrap(), app };
    game.write("level.ron", &valued(9));
    game.app.open_live(game.path("level.ron")).unwrap();
    game.get::<Large>();
    game.write("level.ron", &valued(1));
    let reload = game.until(|game, _| !game.app.world().has::<Large>(find(game.app.world(), "A").unwrap()));
    let warning = reload.outcome.unwrap().pass.warnings[0].to_string();
    assert!(warning.contains("has `Large`") && warning.contains("tag_large"), "{warning}");
}
