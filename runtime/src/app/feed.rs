//! A *feed* is the app's side of an open scene: what it bakes to now, and the thread that follows its files.
//!
//! Feeds are not state. The world says which scenes are open, and after it has gone back in time the app finds or
//! makes a feed for each.

use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::selection::Selection;
use kiln_ecs_base::workers::Workers;
use kiln_ecs_core::diff::{ChangeSet, Patcher, Precedence};
use kiln_ecs_core::entity_scene::{Baseline, EntityScene, SceneId, SceneOrigin, Sections};
use kiln_ecs_core::scenes::{CatchUpReport, catch_up, open_baked};
use kiln_ecs_core::world::World;
#[cfg(feature = "baking")]
use kiln_ecs_scene::Scene;

use super::folder::{EmbeddedScenes, SceneFolder, absolute};
#[cfg(feature = "baking")]
use crate::baking::{Bake, BakeOptions};
#[cfg(feature = "live")]
use crate::live::LiveScene;

pub(super) struct Feed {
    pub(super) origin: SceneOrigin,
    /// The absolute path of its file.
    pub(super) location: PathBuf,
    /// Every id that its scene has had in this app.
    pub(super) ids: Vec<SceneId>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) supply: Supply,
    /// The changes that create a source's whole output, until they are used.
    first_changes: Option<ChangeSet>,
}

pub(super) enum Supply {
    /// As it was when it was opened.
    Fixed(Baseline),
    #[cfg(feature = "live")]
    Live(Box<LiveScene>),
}

/// What reading a scene needs of a world, so that it can be done on another thread.
#[derive(Clone)]
#[cfg_attr(not(feature = "baking"), expect(dead_code))]
pub(super) struct SceneReader {
    selection: Selection,
    workers: Workers,
    embedded: EmbeddedScenes,
}

impl SceneReader {
    pub(super) fn of(world: &World, folder: Option<&SceneFolder>) -> Self {
        let embedded = folder.map(|folder| folder.embedded.clone()).unwrap_or_default();
        Self { selection: world.selection().clone(), workers: world.workers().clone(), embedded }
    }

    /// Reads a baked file, or bakes a source and with `is_live` starts to follow it.
    #[cfg_attr(not(feature = "baking"), expect(unused_variables))]
    pub(super) fn read(&self, path: &Path, origin: SceneOrigin, is_live: bool) -> Result<Feed> {
        if let Some(scene) = self.embedded.get(&absolute(path)) {
            return Ok(Feed::new(path, origin, Supply::Fixed(Baseline::File(scene.clone()))));
        }
        #[cfg(feature = "baking")]
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("entities")) {
            return Feed::of_bake(self.bake(path)?, origin, is_live);
        }
        Ok(Feed::new(path, origin, Supply::Fixed(Baseline::File(EntityScene::read(path)?))))
    }

    #[cfg(feature = "baking")]
    pub(super) fn bake(&self, path: &Path) -> Result<Bake> {
        let scene = Scene::open_on(path, &self.selection, self.workers.clone());
        Bake::new(scene, BakeOptions::new().workers(self.workers.clone()))
    }
}

impl Feed {
    fn new(path: &Path, origin: SceneOrigin, supply: Supply) -> Self {
        Self {
            origin,
            location: absolute(path),
            ids: Vec::new(),
            warnings: Vec::new(),
            supply,
            first_changes: None,
        }
    }

    #[cfg(feature = "baking")]
    #[cfg_attr(not(feature = "live"), expect(unused_variables))]
    pub(super) fn of_bake(mut bake: Bake, origin: SceneOrigin, is_live: bool) -> Result<Self> {
        let path = bake.scene().path().to_owned();
        let pass = bake.first_pass()?;
        let supply = match bake {
            #[cfg(feature = "live")]
            bake if is_live => Supply::Live(Box::new(LiveScene::follow(bake)?)),
            bake => Supply::Fixed(Baseline::Baked(bake.records())),
        };
        Ok(Self {
            warnings: pass.warnings,
            first_changes: Some(pass.changes),
            ..Self::new(&path, origin, supply)
        })
    }

    /// Another feed of the same content, unless this one is live.
    pub(super) fn try_clone(&self) -> Option<Self> {
        let supply = Supply::Fixed(self.fixed()?.clone());
        Some(Self {
            warnings: self.warnings.clone(),
            ..Self::new(&self.location, self.origin.clone(), supply)
        })
    }

    /// For a scene whose entities come another way.
    pub(super) fn without_first_changes(self) -> Self {
        Self { first_changes: None, ..self }
    }

    /// What the scene bakes to, as far as the app has heard.
    pub(super) fn output(&self) -> Baseline {
        match &self.supply {
            Supply::Fixed(output) => output.clone(),
            #[cfg(feature = "live")]
            Supply::Live(live) => live.output(),
        }
    }

    fn fixed(&self) -> Option<&Baseline> {
        match &self.supply {
            Supply::Fixed(baseline) => Some(baseline),
            #[cfg(feature = "live")]
            Supply::Live(_) => None,
        }
    }

    /// Spawns `sections` as a new scene of `world`, under `id` or else a new one.
    pub(super) fn open(
        &mut self,
        world: &mut World,
        id: Option<SceneId>,
        sections: Sections,
    ) -> Result<SceneId> {
        let origin = self.origin.clone();
        let first_changes = self.first_changes.take();
        let id = match &mut self.supply {
            Supply::Fixed(Baseline::File(file)) => file.load_as(world, id, origin, sections)?,
            Supply::Fixed(output) => {
                let id = id.unwrap_or_else(|| world.new_scene_id(&origin));
                open_baked(
                    world,
                    (id, &mut Patcher::for_scene(id)),
                    (origin, sections),
                    output,
                    first_changes,
                )?;
                id
            }
            #[cfg(feature = "live")]
            Supply::Live(live) => {
                let id = id.unwrap_or_else(|| world.new_scene_id(&origin));
                live.enter(world, id, (origin, sections), first_changes)?;
                id
            }
        };
        self.ids.push(id);
        Ok(id)
    }

    /// Becomes the feed of a scene that `world` has, and brings that up to date. Without a `precedence`, the scene
    /// has it if it is live.
    pub(super) fn take_over(
        &mut self,
        world: &mut World,
        id: SceneId,
        precedence: Option<Precedence>,
    ) -> Result<CatchUpReport> {
        self.first_changes = None;
        self.ids.retain(|&known| known != id);
        if let Some(state) = id.state_mut(world) {
            state.origin = self.origin.clone();
            state.aliases = self.ids.clone();
        }
        self.ids.push(id);
        match &mut self.supply {
            Supply::Fixed(output) => {
                let patcher = &mut Patcher::for_scene(id);
                catch_up(world, (id, patcher), output, None, precedence.unwrap_or(Precedence::Game))
            }
            #[cfg(feature = "live")]
            Supply::Live(live) => live.take_over(world, id, precedence.unwrap_or(Precedence::Scene)),
        }
    }
}
