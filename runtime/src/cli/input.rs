//! The scene that a subcommand works on.

use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::entity_scene::EntityScene;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::Scene;

use super::progress::with_progress;
use super::{Console, Stop, Tools};
use crate::baking::{Bake, BakeOptions, Pass};

pub(super) enum Input {
    /// After its first pass.
    Authored(Box<Bake>),
    /// With the world that it loads as.
    Baked(Box<(EntityScene, World)>),
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub(super) fn is_baked(path: Option<&PathBuf>) -> bool {
    path.is_some_and(|path| has_extension(path, &["entities"]))
}

impl Tools {
    /// A scene that has had no pass yet.
    pub(super) fn prepare(&self, path: Option<PathBuf>, options: BakeOptions) -> Result<Bake, Stop> {
        let scene = match (path, self.default_scene) {
            (Some(path), _) => with_progress("reading", || Scene::open(path, &self.selection)),
            (None, Some(open)) => open(&self.selection),
            (None, None) => return Err(Stop::Usage("name a scene file")),
        };
        Ok(Bake::new(scene, options)?)
    }

    pub(super) fn open(
        &self,
        path: Option<PathBuf>,
        options: BakeOptions,
        console: &mut Console,
    ) -> Result<Input, Stop> {
        if let Some(path) = path.as_ref().filter(|path| is_baked(Some(path))) {
            let mut world = World::with_selection(self.selection.clone());
            let scene = with_progress("loading", || {
                EntityScene::read(path).and_then(|scene| scene.load(&mut world).map(|_| scene))
            })?;
            return Ok(Input::Baked(Box::new((scene, world))));
        }
        let mut bake = self.prepare(path, options)?;
        pass(&mut bake, console)?;
        Ok(Input::Authored(Box::new(bake)))
    }
}

/// Runs a pass, and shows its warnings.
pub(super) fn pass(bake: &mut Bake, console: &mut Console) -> Result<Pass> {
    with_progress("baking", || bake.pass())
        .inspect(|pass| pass.warnings.iter().for_each(|warning| console.tell(warning)))
}

impl Input {
    /// The entities that a game would get.
    pub(super) fn into_output(self) -> Result<World> {
        match self {
            Self::Authored(bake) => with_progress("filtering", || bake.output()),
            Self::Baked(baked) => Ok(baked.1),
        }
    }
}
