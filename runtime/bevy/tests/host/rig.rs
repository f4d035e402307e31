//! A Bevy app that runs a game frame by frame, with an asset folder of its own.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bevy::ecs::message::MessageCursor;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::render::sync_world::SyncWorldPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy::winit::WinitPlugin;
use kiln_bevy::{Kiln, KilnEntity, KilnPlugin, Mirrored, Mirrors};
use kiln_ecs::{DataComponent, Selection};
use tempfile::TempDir;

/// A little longer than Kiln's default step, so that a frame of this length has one tick.
pub const TICK: Duration = Duration::from_nanos(16_666_667);

pub struct Rig {
    pub app: App,
    pub folder: TempDir,
}

pub fn only(module: &str) -> Selection {
    Selection::none().with_module(module)
}

impl Rig {
    /// With Bevy's minimal plugins and its asset server.
    pub fn new(kiln: KilnPlugin, files: &[(&str, &[u8])]) -> Self {
        Self::build(files, |app, assets| _ = app.add_plugins((MinimalPlugins, kiln, assets)))
    }

    /// With all of Bevy's loaders.
    pub fn drawing(kiln: KilnPlugin, files: &[(&str, &[u8])]) -> Self {
        let render_creation = WgpuSettings { backends: None, ..default() }.into();
        let all = DefaultPlugins.set(RenderPlugin { render_creation, ..default() });
        let headless = all.disable::<WinitPlugin>().disable::<LogPlugin>();
        // Without a renderer Bevy leaves out `SyncWorldPlugin`, and then panics when a light is despawned.
        Self::build(files, |app, assets| _ = app.add_plugins((headless.set(assets), SyncWorldPlugin, kiln)))
    }

    fn build(files: &[(&str, &[u8])], add_plugins: impl FnOnce(&mut App, AssetPlugin)) -> Self {
        let mut rig = Self { app: App::new(), folder: TempDir::new().unwrap() };
        let assets = rig.folder.path().join("assets");
        std::fs::create_dir(&assets).unwrap();
        files.iter().for_each(|(path, bytes)| rig.save(path, bytes));
        add_plugins(
            &mut rig.app,
            AssetPlugin { file_path: assets.to_str().unwrap().to_owned(), ..default() },
        );
        rig.app.finish();
        rig.app.cleanup();
        rig.frame(Duration::ZERO);
        rig
    }

    pub fn save(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join("assets").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn frame(&mut self, length: Duration) {
        self.app.insert_resource(TimeUpdateStrategy::ManualDuration(length)).update();
    }

    /// Runs frames until files have been loaded, or seen to be saved.
    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
            std::thread::sleep(Duration::from_millis(5));
            self.frame(TICK);
        }
    }

    pub fn kiln(&mut self) -> &mut Kiln {
        self.app.world_mut().non_send_mut::<Kiln>().into_inner()
    }

    /// Changes a game that is no match, and runs a frame.
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut kiln_ecs::App) -> R) -> R {
        let result = change(self.kiln().game_mut().unwrap());
        self.frame(TICK);
        result
    }

    pub fn find(&mut self, name: &str) -> kiln_ecs::Entity {
        self.kiln().world().find_by_name(name).unwrap()
    }

    pub fn mirror(&self, entity: kiln_ecs::Entity) -> Option<Entity> {
        self.app.world().resource::<Mirrors>().get(entity)
    }

    pub fn count<T: Component>(&mut self) -> usize {
        self.app.world_mut().query::<&T>().iter(self.app.world()).count()
    }

    pub fn read<M: Message + Clone>(&self, cursor: &mut MessageCursor<M>) -> Vec<M> {
        cursor.read(self.app.world().resource()).cloned().collect()
    }

    /// Checks that Bevy has exactly the entities that have a `T`, with their values and places, and gives the values.
    #[track_caller]
    pub fn check<T: DataComponent + Ord + std::fmt::Debug>(&mut self) -> Vec<T> {
        let world = self.app.world_mut();
        let mut mirrors = world.query::<(&KilnEntity, &Mirrored<T>, &Transform)>();
        let shown = mirrors
            .iter(world)
            .map(|(entity, value, at)| (entity.0, (value.0.clone(), at.translation.into())));
        let shown = BTreeMap::<_, (T, [f32; 3])>::from_iter(shown);
        assert_eq!(self.count::<KilnEntity>(), shown.len(), "a mirror was left behind");
        let game = self.kiln().world().read::<(kiln_ecs::Entity, &T, &kiln_ecs::LocalToWorld), ()>();
        let wanted = game.iter().map(|(entity, value, at)| (entity, (value.clone(), at.position().into())));
        assert_eq!(shown, BTreeMap::from_iter(wanted));
        let mut values = Vec::from_iter(shown.into_values().map(|(value, _)| value));
        values.sort();
        values
    }
}

/// Runs the calling test again in a process of its own, where `body` runs with Bevy's logger, and gives what that printed.
pub fn log_of(body: impl FnOnce()) -> String {
    if std::env::var_os("KILN_TEST_LOG").is_some() {
        App::new().add_plugins(LogPlugin::default());
        body();
        std::process::exit(0);
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .env("KILN_TEST_LOG", "1")
        .env_remove("RUST_LOG")
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");
    log
}
