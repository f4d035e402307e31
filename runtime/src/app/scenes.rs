//! Opening scenes into an app, and closing them.

use std::collections::BTreeMap;
use std::path::Path;

use super::App;
#[cfg(feature = "baking")]
use crate::authoring::Scene;
#[cfg(feature = "baking")]
use crate::baking::{Bake, BakeOptions};
use crate::diagnostic::{Diagnostic, Result};
#[cfg(feature = "baking")]
use crate::diff::Patcher;
use crate::entity_scene::{EntityScene, SceneId};
#[cfg(feature = "live")]
use crate::live::{LiveScene, Reload};

#[derive(Default)]
pub(super) struct Scenes {
    warnings: BTreeMap<SceneId, Vec<Diagnostic>>,
    #[cfg(feature = "live")]
    live: BTreeMap<SceneId, LiveScene>,
    #[cfg(feature = "live")]
    reloads: Vec<Reload>,
}

impl App {
    /// Loads a baked `.entities` file, or with the `baking` feature bakes a scene file once. A file may be opened
    /// several times over.
    ///
    /// # Errors
    /// All that is wrong with it. The world is then untouched.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<SceneId> {
        let path = path.as_ref();
        #[cfg(feature = "baking")]
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("entities")) {
            return self.open_bake(self.bake_of(path)?);
        }
        EntityScene::read(path)?.load(&mut self.world)
    }

    /// The warnings from opening a scene. Those of later saves come with each reload.
    pub fn scene_warnings(&self, scene: SceneId) -> &[Diagnostic] {
        self.scenes.warnings.get(&scene).map_or(&[], Vec::as_slice)
    }

    /// Despawns a scene's entities and the instances of its templates, and stops following its files.
    pub fn close(&mut self, scene: SceneId) {
        self.scenes.warnings.remove(&scene);
        #[cfg(feature = "live")]
        self.scenes.live.remove(&scene);
        scene.unload(&mut self.world);
    }
}

#[cfg(feature = "baking")]
impl App {
    fn bake_of(&self, path: &Path) -> Result<Bake> {
        let workers = self.world.workers();
        Bake::new(
            Scene::open_on(path, self.world.selection(), workers.clone()),
            BakeOptions::new().workers(workers.clone()),
        )
    }

    /// As [`open`](Self::open), for a scene in memory or with options of its own.
    ///
    /// # Errors
    /// As [`Bake::pass`].
    pub fn open_bake(&mut self, mut bake: Bake) -> Result<SceneId> {
        let pass = bake.first_pass()?;
        let scene = SceneId::new(&mut self.world);
        Patcher::for_scene(scene).apply(&pass.changes, &mut self.world)?;
        self.scenes.warnings.insert(scene, pass.warnings);
        Ok(scene)
    }
}

#[cfg(feature = "live")]
impl App {
    /// Bakes a scene file, and from then on patches each save of it, or of a file that it uses, into the world
    /// between two frames. Each save raises a [`Reload`] event.
    ///
    /// # Errors
    /// As [`LiveScene::open`].
    pub fn open_live(&mut self, path: impl AsRef<Path>) -> Result<SceneId> {
        self.open_bake_live(self.bake_of(path.as_ref())?)
    }

    /// As [`open_live`](Self::open_live), for a scene in memory or with options of its own.
    ///
    /// # Errors
    /// As [`LiveScene::open`].
    pub fn open_bake_live(&mut self, bake: Bake) -> Result<SceneId> {
        let (live, report) = LiveScene::open(bake, &mut self.world)?;
        let scene = live.id();
        self.scenes.warnings.insert(scene, report.pass.warnings);
        self.scenes.live.insert(scene, live);
        Ok(scene)
    }

    /// A scene that is open live, to edit or inspect.
    pub fn live_scene(&self, scene: SceneId) -> Option<&LiveScene> {
        self.scenes.live.get(&scene)
    }

    /// The reloads that the last frame began with. Systems get the same as events.
    pub fn reloads(&self) -> &[Reload] {
        &self.scenes.reloads
    }

    pub(super) fn patch_live_scenes(&mut self) {
        let Scenes { live, reloads, .. } = &mut self.scenes;
        reloads.clear();
        for scene in live.values_mut() {
            while let Some(reload) = scene.poll(&mut self.world) {
                self.world.send(reload.clone());
                reloads.push(reload);
            }
        }
    }
}
