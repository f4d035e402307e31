//! Turning a baked path, which starts at its scene's folder, into one of Bevy's asset paths.

use std::path::{Path, PathBuf};

use bevy::asset::AssetPath;
use bevy::log::error;
use kiln_ecs::prelude::*;

use crate::host::Kiln;

/// Marks an entity whose baked components name files.
#[derive(Component, Clone, Default)]
#[component(name = "kiln_bevy.UsesFiles")]
pub(crate) struct UsesFiles;

/// The scene that an entity was baked in, once it has left that scene. It is state, so that a saved game has it.
#[derive(Component, Clone)]
#[component(name = "kiln_bevy.HomeScene")]
struct HomeScene(String);

#[observer]
fn remember_home(on: On<Remove, SceneId>, world: &World, commands: &mut Commands) {
    let is_needed = world.has::<UsesFiles>(on.entity()) && !world.has::<HomeScene>(on.entity());
    if is_needed && let Some(path) = on.value().path(world) {
        commands.add(on.entity(), HomeScene(path.to_string_lossy().into_owned()));
    }
}

/// Where Bevy finds the `file` that a component of `entity` names. A file outside Bevy's asset folder is refused, since a
/// saved game or another machine can name any path.
pub(crate) fn asset_path(kiln: &Kiln, entity: Entity, file: &str) -> Option<AssetPath<'static>> {
    let world = kiln.world();
    let home = world.get::<HomeScene>(entity).map(|home| Path::new(&home.0));
    let scene = home.or_else(|| world.get::<SceneId>(entity)?.path(world));
    let scenes = kiln.app().scene_folder().unwrap_or(&kiln.assets).path();
    let beside_scene = scene.and_then(Path::parent).unwrap_or(Path::new(""));
    // `SceneFolder` resolves `..` just as Kiln did when it read the file.
    let whole = SceneFolder::new(scenes.join(beside_scene).join(file));
    let (whole, assets) = (whole.path(), kiln.assets.path());
    let inside = whole.strip_prefix(assets).inspect_err(|_| {
        error!(
            "`{}` is not drawn, since it lies outside Bevy's asset folder `{}`; move it there, or set \
             `AssetPlugin::file_path`",
            whole.display(),
            assets.display()
        );
    });
    inside.ok().map(|inside| PathBuf::from(inside).into())
}
