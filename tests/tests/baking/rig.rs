//! A scene that is baked into a world, with every pass verified against a fresh bake.
#![allow(dead_code, reason = "two test programs share it")]

use kiln_ecs::authoring::{Scene, SceneObject};
use kiln_ecs::baking::{Bake, BakeOptions, Pass};
use kiln_ecs::diff::Patcher;
use kiln_ecs::prelude::*;
use kiln_ecs::{Error, Result, Selection};

pub const NO_BAKERS: [&str; 0] = [];

pub struct Rig {
    pub bake: Bake,
    pub world: World,
    patcher: Patcher,
}

/// The kit, and one more module unless `module` is empty.
pub fn selection(module: &str) -> Selection {
    let kit = Selection::none().with_module(concat!(env!("CARGO_CRATE_NAME"), "::kit"));
    if module.is_empty() { kit } else { kit.with_module(module) }
}

pub fn file(objects: &str) -> String {
    format!("(objects: [{objects}])")
}

/// Each as `baker@object`, in order.
pub fn bakers_run(pass: &Pass) -> Vec<String> {
    let mut runs: Vec<_> = pass
        .bakers_run
        .iter()
        .map(|run| format!("{}@{}", run.baker, run.object_name.as_deref().unwrap_or("")))
        .collect();
    runs.sort();
    runs
}

pub fn find(world: &World, name: &str) -> Option<Entity> {
    world.entities().find(|&entity| world.get::<Name>(entity).is_some_and(|own| own.as_str() == name))
}

#[track_caller]
pub fn assert_says(error: &Error, phrases: &[&str]) {
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "`{phrase}` is not in:\n{error}");
    }
}

impl Rig {
    pub fn of_scene(scene: Scene, options: BakeOptions) -> Self {
        let mut world = World::new();
        let patcher = Patcher::for_scene(SceneId::new(&mut world));
        Self { bake: Bake::new(scene, options).unwrap(), world, patcher }
    }

    /// Nothing is baked yet. `module` holds more types, bakers and systems than the kit has.
    pub fn unbaked(module: &str, objects: &str) -> Self {
        Self::of_scene(
            Scene::from_text("no/such/level.ron", file(objects), &selection(module)),
            BakeOptions::new().verify(true),
        )
    }

    #[track_caller]
    pub fn new(objects: &str) -> Self {
        Self::with_prefabs(&[], objects)
    }

    #[track_caller]
    pub fn with_module(module: &str, objects: &str) -> Self {
        let mut rig = Self::unbaked(module, objects);
        rig.pass().unwrap();
        rig
    }

    /// Each prefab is its path and its root object.
    #[track_caller]
    pub fn with_prefabs(prefabs: &[(&str, &str)], objects: &str) -> Self {
        let mut rig = Self::unbaked("", objects);
        prefabs.iter().for_each(|(path, root)| rig.scene().set_file(path, file(root)));
        rig.pass().unwrap();
        rig
    }

    pub fn scene(&mut self) -> &mut Scene {
        self.bake.scene_mut()
    }

    pub fn pass(&mut self) -> Result<Pass> {
        let pass = self.bake.pass()?;
        self.patcher.apply(&pass.changes, &mut self.world)?;
        Ok(pass)
    }

    pub fn try_save(&mut self, objects: &str) -> Result<Pass> {
        self.scene().set_text(file(objects));
        self.pass()
    }

    /// Gives the bakers that ran.
    #[track_caller]
    pub fn save(&mut self, objects: &str) -> Vec<String> {
        bakers_run(&self.try_save(objects).unwrap())
    }

    #[track_caller]
    pub fn save_file(&mut self, path: &str, contents: &str) -> Vec<String> {
        self.scene().set_file(path, contents);
        bakers_run(&self.pass().unwrap())
    }

    #[track_caller]
    pub fn edit(
        &mut self,
        path: &str,
        edit: impl FnOnce(&mut Scene, SceneObject) -> Result<()>,
    ) -> Vec<String> {
        let object = self.scene().find(path).unwrap();
        edit(self.scene(), object).unwrap();
        bakers_run(&self.pass().unwrap())
    }

    /// Sets a component to RON text, or with "" removes it.
    #[track_caller]
    pub fn set(&mut self, path: &str, component: &str, text: &str) -> Vec<String> {
        self.edit(path, |scene, object| {
            scene.set_component_text(object, component, Some(text).filter(|text| !text.is_empty()))
        })
    }

    #[track_caller]
    pub fn reparent(&mut self, path: &str, parent: Option<&str>, index: usize) -> Vec<String> {
        self.edit(path, |scene, object| {
            scene.move_object(object, parent.map(|parent| scene.find(parent).unwrap()), index)
        })
    }

    pub fn is_output(&self, name: &str) -> bool {
        find(&self.world, name).is_some()
    }

    #[track_caller]
    pub fn entity(&self, name: &str) -> Entity {
        find(&self.world, name).unwrap_or_else(|| panic!("`{name}` is not in the output"))
    }

    #[track_caller]
    pub fn get<T: Component>(&self, name: &str) -> &T {
        self.world.get(self.entity(name)).expect("the entity has the component")
    }

    #[track_caller]
    pub fn has<T: Component>(&self, name: &str) -> bool {
        self.world.has::<T>(self.entity(name))
    }

    pub fn has_in_conversion<T: Component>(&self, name: &str) -> bool {
        let world = self.bake.conversion_world();
        find(world, name).is_some_and(|entity| world.has::<T>(entity))
    }
}
