use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kiln_ecs::SceneFolder;
use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;
use kiln_ecs::scenes::{SceneEvent, SceneRequests};
use tempfile::TempDir;

use crate::kit::Chest;

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn kit() -> Selection {
    Selection::none().with_module("state::kit")
}

pub fn new_app() -> App {
    App::with_selection(kit()).unwrap()
}

pub fn file(objects: &[String]) -> String {
    format!("(objects: [{}])", objects.join(", "))
}

pub fn object(name: &str, components: &str) -> String {
    format!(r#"(name: "{name}", components: {{ {components} }})"#)
}

pub fn chest(name: &str, capacity: u32, coins: u32) -> String {
    object(name, &format!(r#""Chest": (capacity: {capacity}, coins: {coins})"#))
}

/// A folder of scenes.
pub struct Levels(TempDir);

impl Levels {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// A watcher never finds the file half written.
    pub fn write_bytes(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path("draft"), bytes).unwrap();
        fs::rename(self.path("draft"), self.path(name)).unwrap();
    }

    /// A name that ends in `.entities` gets the baked scene.
    pub fn write(&self, name: &str, objects: &[String]) {
        match name.ends_with(".entities") {
            true => self.write_bytes(name, self.bake(objects).as_bytes()),
            false => self.write_bytes(name, file(objects)),
        }
    }

    pub fn bake(&self, objects: &[String]) -> EntityScene {
        self.bake_text(file(objects))
    }

    pub fn bake_text(&self, text: String) -> EntityScene {
        let scene = Scene::from_text(self.path("unsaved.ron"), text, &kit());
        let mut bake = Bake::new(scene, BakeOptions::new()).unwrap();
        bake.pass().unwrap();
        bake.entity_scene().unwrap()
    }

    pub fn app(&self) -> App {
        let mut app = new_app();
        app.set_scene_folder(SceneFolder::new(self.folder()));
        app
    }
}

pub fn all_named(world: &World, name: &str) -> Vec<Entity> {
    world.entities().filter(|&entity| world.get(entity) == Some(&Name::new(name))).collect()
}

#[track_caller]
pub fn named(app: &App, name: &str) -> Entity {
    let [only] = all_named(app.world(), name)[..] else { panic!("there is not exactly one `{name}`") };
    only
}

/// Sorted.
pub fn names(app: &App) -> Vec<String> {
    let world = app.world();
    let mut names: Vec<_> =
        world.entities().filter_map(|entity| world.get(entity)).map(Name::to_string).collect();
    names.sort();
    names
}

/// Its capacity and its coins.
#[track_caller]
pub fn chest_of(app: &App, name: &str) -> (u32, u32) {
    let chest = app.world().get::<Chest>(named(app, name)).unwrap();
    (chest.capacity, chest.coins)
}

#[track_caller]
pub fn loot(app: &mut App, name: &str) {
    let entity = named(app, name);
    app.world_mut().get_mut::<Chest>(entity).unwrap().coins = 0;
}

pub fn save(app: &App) -> SavedWorld {
    SavedWorld::from_bytes(app.save().unwrap().into_bytes()).unwrap()
}

/// Its only errors may be those of failed requests, which the tests read as events.
pub fn frame(app: &mut App) {
    for problem in app.update_by(Duration::ZERO).err().iter().flat_map(kiln_ecs::Error::diagnostics) {
        let tells_of_it = |answer: &SceneEvent| matches!(answer, SceneEvent::Failed { error, .. } if error.contains(&problem.to_string()));
        assert!(app.world().events::<SceneEvent>().iter().any(tells_of_it), "{problem}");
    }
}

/// Runs at least one frame.
#[track_caller]
pub fn until(app: &mut App, mut is_done: impl FnMut(&mut App) -> bool) {
    let started = Instant::now();
    frame(app);
    while !is_done(app) {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
        frame(app);
    }
}

pub fn requests(app: &mut App) -> &mut SceneRequests {
    app.world_mut().resource_or_default()
}

/// Runs frames until no request waits, and gives the answers.
#[track_caller]
pub fn serve(app: &mut App) -> Vec<SceneEvent> {
    let mut answers = Vec::new();
    until(app, |app| {
        answers.extend_from_slice(app.world().events::<SceneEvent>());
        requests(app).waiting() == 0
    });
    answers
}

#[track_caller]
pub fn assert_says(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}

/// Makes the checksum in a file's header fit its body again.
pub fn mend_checksum(bytes: &mut [u8]) {
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[28..]);
    bytes[20..28].copy_from_slice(&checksum.to_le_bytes());
}
