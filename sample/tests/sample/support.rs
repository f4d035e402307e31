use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions, Pass};
use kiln_ecs::diff::Patcher;
use kiln_ecs::prelude::*;
use sample::boid::{Heading, Position};
use serde_json::Value;
use tempfile::TempDir;

use crate::rule::Fish;

pub const FISH: &str =
    r#"(objects: [(name: "Fish", components: { "Boid": (move_speed: 25), "Look": (size: 1) })])"#;

/// An app whose scene, with the prefab `fish.ron`, is edited in memory. Each pass is verified against a fresh one.
pub struct Tank {
    pub app: App,
    bake: Bake,
    patcher: Patcher,
}

impl Tank {
    pub fn new(objects: &str) -> Result<Self> {
        let mut scene = Scene::from_text("tank.ron", "()", &Selection::all());
        scene.set_file("fish.ron", FISH);
        let (mut app, bake) = (App::new()?, Bake::new(scene, BakeOptions::new().verify(true))?);
        let mut tank = Self { patcher: Patcher::for_scene(SceneId::new(app.world_mut())), app, bake };
        tank.set_objects(objects).map(|_| tank)
    }

    pub fn set_objects(&mut self, objects: &str) -> Result<Pass> {
        self.edit(|scene| scene.set_text(format!("(objects: [{objects}])")))
    }

    /// Patches an edit in, and runs a frame that takes no time.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Scene)) -> Result<Pass> {
        edit(self.bake.scene_mut());
        let pass = self.bake.pass()?;
        assert!(self.patcher.apply(&pass.changes, self.app.world_mut())?.warnings.is_empty());
        self.app.update_by(Duration::ZERO).map(|()| pass)
    }

    pub fn run(&mut self, frames: u32, each: Duration) {
        (0..frames).for_each(|_| self.app.update_by(each).unwrap());
    }

    pub fn boids(&self) -> BTreeMap<Entity, Fish> {
        let boids = self.app.world().read::<(Entity, &Position, &Heading), ()>();
        boids.iter().map(|(entity, position, heading)| (entity, (position.0, heading.0))).collect()
    }

    pub fn positions(&self) -> Vec<(Entity, Vec3)> {
        self.boids().into_iter().map(|(entity, fish)| (entity, fish.0)).collect()
    }
}

#[track_caller]
pub fn place_of(world: &World, name: &str) -> LocalToWorld {
    *world.read::<(&Name, &LocalToWorld), ()>().iter().find(|(own, _)| own.as_str() == name).unwrap().1
}

pub fn school(name: &str, count: u32) -> String {
    format!(
        r#"(name: "{name}", position: (5, 0, 0), components: {{ "BoidSchool": (prefab: "fish.ron", count: {count}) }}),"#
    )
}

/// A folder that the program runs in. It starts with the reef's files.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        assert_eq!(folder.run("--export-reef ."), format!("{}\n", Path::new(".").join("reef.ron").display()));
        folder
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Writes `to` as a copy of `from` with one replacement.
    pub fn vary(&self, from: &str, to: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.read(from)).unwrap();
        assert!(text.contains(old));
        self.write(to, text.replacen(old, new, 1));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sample"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// The standard output of a run that succeeds.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// The messages of a run that ends with `code`.
    #[track_caller]
    pub fn fail(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {messages}");
        messages
    }
}
