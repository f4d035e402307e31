use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kiln_ecs::Tick;
use kiln_ecs::prelude::*;
use tempfile::TempDir;

use crate::arena::{Annals, FiredBy, Pad, Shot, Wind};

pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

pub fn arena() -> Selection {
    Selection::none().with_module("matches::arena")
}

pub fn app_of(selection: Selection, systems: impl IntoIterator<Item = System>) -> App {
    App::with_selection(systems.into_iter().fold(selection, Selection::with_system)).unwrap()
}

pub fn bare_app(systems: impl IntoIterator<Item = System>) -> App {
    app_of(Selection::none(), systems)
}

/// What a player presses. It changes several times a second.
pub fn pad(seed: u64, tick: Tick) -> Pad {
    let mut random = fastrand::Rng::with_seed(seed << 32 | (tick.0 / 7));
    Pad { stick: random.i8(-1..=1), fire: random.bool(), opens_cave: false }
}

/// Plays frames of one tick for two players.
#[track_caller]
pub fn play(game: &mut Match<Pad>, ticks: u64) {
    (0..ticks).for_each(|_| game.update_with(TICK, |_, tick| [pad(0, tick), pad(1, tick)]).unwrap());
}

/// Not in a snapshot, and neither `Data` nor `Clone`.
#[derive(Component, Debug, PartialEq)]
#[component(transient)]
pub struct Texture(pub Entity);

/// What presentation has been told of shots.
#[derive(Resource, Default)]
#[resource(transient)]
pub struct Heard {
    pub read: Vec<Shot>,
    pub confirmed: Vec<Shot>,
    pub retracted: Vec<Shot>,
}

fn listen(mut shots: EventReader<Shot>, heard: ResMut<Heard>) {
    heard.read.extend(shots.read());
    heard.confirmed.extend(shots.confirmed());
    heard.retracted.extend(shots.retracted());
}

fn dress(
    bare: Query<Entity, (With<LocalTransform>, Without<Texture>, Without<Transient>)>,
    commands: &mut Commands,
) {
    for entity in &bare {
        commands.add(entity, (Texture(entity), Interpolated::default()));
    }
}

fn sparkle(bullets: Query<Entity, With<FiredBy>>, commands: &mut Commands) {
    for bullet in &bullets {
        commands.spawn((Transient, Name::new("Spark"), LocalTransform::IDENTITY, Parent(bullet)));
    }
}

/// The arena with textures, interpolation, particles and sounds.
pub fn drawn_arena(more: impl IntoIterator<Item = System>) -> App {
    let drawing = [System::new(listen), System::new(dress), System::new(sparkle)];
    let mut app = app_of(
        arena(),
        drawing.map(|system| system.update_in_group(PresentationGroup)).into_iter().chain(more),
    );
    app.world_mut().insert_resource(Heard::default());
    app
}

pub fn annals(world: &World) -> Vec<(u64, &str)> {
    let lines = world.resource::<Annals>().into_iter().flat_map(|annals| &annals.lines);
    lines.map(|(tick, line)| (*tick, line.as_str())).collect()
}

pub fn wind(world: &World) -> f32 {
    world.read::<&Wind, ()>().iter().map(|wind| wind.0).sum()
}

/// A folder with `sea.ron` and `cave.ron`.
pub struct Levels(TempDir);

impl Levels {
    pub fn new() -> Self {
        let levels = Self(tempfile::tempdir().unwrap());
        levels.set_wind("sea.ron", 1.0);
        levels.set_wind("cave.ron", 10.0);
        levels
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// A watcher never finds the file half written.
    pub fn set_wind(&self, name: &str, wind: f32) {
        let draft = self.folder().join("draft");
        fs::write(&draft, format!(r#"(objects: [(name: "Wind", components: {{ "Wind": {wind} }})])"#))
            .unwrap();
        fs::rename(draft, self.folder().join(name)).unwrap();
    }

    /// Gives the app these levels, and opens the sea live.
    pub fn open(&self, mut app: App) -> App {
        app.set_scene_folder(SceneFolder::new(self.folder()));
        app.open_live(self.folder().join("sea.ron")).unwrap();
        app
    }
}

/// Repeats `step`, with pauses for other threads, until it says that it is done.
#[track_caller]
pub fn until(mut step: impl FnMut() -> bool) {
    let started = Instant::now();
    while !step() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A file in memory that can be read while it is written.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    pub fn of(game: &mut Match<Pad>) -> Self {
        let tape = Self::default();
        game.record_to(tape.clone()).unwrap();
        tape
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}
