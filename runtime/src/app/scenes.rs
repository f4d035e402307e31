//! Opening scenes into an app, and closing them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_core::diff::Timeline;
use kiln_ecs_core::entity_scene::{SceneId, Sections};

#[cfg(feature = "live")]
use super::feed::Supply;
use super::feed::{Feed, SceneReader};
use super::folder::origin_of;
use super::{App, ResumeReport, SceneFolder};
#[cfg(feature = "baking")]
use crate::baking::Bake;
#[cfg(feature = "live")]
use crate::live::{LiveScene, Reload};

#[derive(Default)]
pub(super) struct Scenes {
    /// By the id that the world knows the scene by.
    pub(super) feeds: BTreeMap<SceneId, Feed>,
    /// That of the world when the feeds were last matched with its scenes.
    pub(super) timeline: Option<Timeline>,
    pub(super) folder: Option<SceneFolder>,
    /// The files that the program has opened live. They are followed again whenever their scene comes back.
    pub(super) followed: BTreeSet<PathBuf>,
    pub(super) report: ResumeReport,
    #[cfg(feature = "live")]
    reloads: Vec<Reload>,
}

impl App {
    /// Says where the game's scenes are. Systems can then [ask for](crate::scenes::SceneRequests) those, and
    /// [resuming](Self::resume) opens those that a saved game names.
    ///
    /// Scenes that are opened from there afterwards are saved by their path from it, so a save outlasts a move of
    /// the folder.
    pub fn set_scene_folder(&mut self, folder: SceneFolder) {
        self.scenes.folder = Some(folder);
    }

    /// Loads a baked `.entities` file, or with the `baking` feature bakes a scene file once. A file may be opened
    /// several times over.
    ///
    /// # Errors
    /// All that is wrong with it. The world is then untouched.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<SceneId> {
        let path = path.as_ref();
        let folder = self.scenes.folder.as_ref();
        let feed = SceneReader::of(&self.world, folder).read(path, origin_of(path, folder), false)?;
        self.open_feed(feed, None, Sections::ALL)
    }

    pub(super) fn open_feed(
        &mut self,
        mut feed: Feed,
        id: Option<SceneId>,
        sections: Sections,
    ) -> Result<SceneId> {
        self.notice_replaced_world();
        let id = feed.open(&mut self.world, id, sections)?;
        self.scenes.feeds.insert(id, feed);
        Ok(id)
    }

    /// The warnings from opening a scene. Those of later saves come with each reload.
    pub fn scene_warnings(&self, scene: SceneId) -> &[Diagnostic] {
        self.scenes.feeds.get(&scene.current(&self.world)).map_or(&[], |feed| &feed.warnings)
    }

    /// Despawns a scene's entities and the instances of its templates, and stops following its files.
    pub fn close(&mut self, scene: SceneId) {
        self.notice_replaced_world();
        self.scenes.feeds.remove(&scene.current(&self.world));
        scene.unload(&mut self.world);
    }
}

#[cfg(feature = "baking")]
impl App {
    /// As [`open`](Self::open), for a scene in memory or with options of its own.
    ///
    /// # Errors
    /// As [`Bake::pass`].
    pub fn open_bake(&mut self, bake: Bake) -> Result<SceneId> {
        self.open_bake_as(bake, false)
    }

    fn open_bake_as(&mut self, bake: Bake, is_live: bool) -> Result<SceneId> {
        let origin = origin_of(bake.scene().path(), self.scenes.folder.as_ref());
        self.open_feed(Feed::of_bake(bake, origin, is_live)?, None, Sections::ALL)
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
        let scene = self.open_bake_live(SceneReader::of(&self.world, None).bake(path.as_ref())?)?;
        self.scenes.followed.insert(self.scenes.feeds[&scene].location.clone());
        Ok(scene)
    }

    /// As [`open_live`](Self::open_live), for a scene in memory or with options of its own.
    ///
    /// # Errors
    /// As [`LiveScene::open`].
    pub fn open_bake_live(&mut self, bake: Bake) -> Result<SceneId> {
        self.open_bake_as(bake, true)
    }

    /// A scene that is open live, to edit or inspect.
    pub fn live_scene(&self, scene: SceneId) -> Option<&LiveScene> {
        match &self.scenes.feeds.get(&scene.current(&self.world))?.supply {
            Supply::Live(live) => Some(live),
            Supply::Fixed(_) => None,
        }
    }

    /// The reloads that the last frame began with. Systems get the same as events.
    pub fn reloads(&self) -> &[Reload] {
        &self.scenes.reloads
    }

    pub(super) fn patch_live_scenes(&mut self) {
        let Scenes { feeds, reloads, .. } = &mut self.scenes;
        reloads.clear();
        // A scene may have been unloaded through the world.
        feeds.retain(|id, _| id.is_open(&self.world));
        for feed in feeds.values_mut() {
            let Supply::Live(scene) = &mut feed.supply else { continue };
            while let Some(reload) = scene.poll(&mut self.world) {
                self.world.send(reload.clone());
                reloads.push(reload);
            }
        }
    }
}
