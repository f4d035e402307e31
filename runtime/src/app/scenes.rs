//! Opening scenes into an app, and closing them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_core::diff::Timeline;
use kiln_ecs_core::entity_scene::{SceneId, SceneOrigin, Sections};

use super::folder::origin_of;
use super::library::Library;
#[cfg(feature = "live")]
use super::source::Content;
use super::source::{SceneReader, SceneSource};
use super::{App, ResumeReport, SceneFolder};
#[cfg(feature = "baking")]
use crate::baking::Bake;
#[cfg(feature = "live")]
use crate::live::{LiveScene, Reload};

#[derive(Default)]
pub(super) struct Scenes {
    /// Keyed by each scene's current id in the world.
    pub(super) sources: BTreeMap<SceneId, SceneSource>,
    /// The world's timeline when the sources were last paired with its scenes. A restore or resume changes it.
    pub(super) timeline: Option<Timeline>,
    pub(super) folder: Option<SceneFolder>,
    /// The files that the program has opened live, by absolute path. They are followed again if a restore brings their
    /// scene back, even if the working directory has changed since.
    pub(super) opened_live: BTreeMap<PathBuf, SceneOrigin>,
    pub(super) report: ResumeReport,
    /// Present during a match, when it has the sources.
    pub(super) library: Option<Library>,
    #[cfg(feature = "live")]
    pub(super) reloads: Vec<Reload>,
}

impl App {
    /// Sets the folder of the game's scenes, which the path of a scene is then relative to. Systems can
    /// [request](crate::scenes::SceneRequests) scenes from it, and [resuming](Self::resume) opens the scenes that a saved
    /// game names. Saves hold the relative paths, so they still work if the folder moves.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.set_scene_folder(SceneFolder::new("levels"));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn set_scene_folder(&mut self, folder: SceneFolder) {
        self.scenes.folder = Some(folder);
    }

    /// The folder that [`set_scene_folder`](Self::set_scene_folder) has set.
    ///
    /// ```standalone_crate
    /// use kiln_ecs::{App, SceneFolder};
    ///
    /// let mut app = App::new()?;
    /// app.set_scene_folder(SceneFolder::new("levels"));
    /// assert_eq!(app.scene_folder().unwrap().path(), std::env::current_dir()?.join("levels"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scene_folder(&self) -> Option<&SceneFolder> {
        self.scenes.folder.as_ref()
    }

    /// Loads a baked `.entities` file, or with the `baking` feature bakes a scene file. A file may be opened several
    /// times over.
    ///
    /// The path is relative to the [scene folder](Self::set_scene_folder), or without one to the working directory. If
    /// that folder is live, so is the scene.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let level = app.open("level.ron")?;
    /// assert!(app.scene_warnings(level).is_empty());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// Every problem in the file. The world is then untouched.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<SceneId> {
        self.open_path(path.as_ref(), self.scenes.folder.as_ref().is_some_and(|folder| folder.is_live))
    }

    fn open_path(&mut self, path: &Path, is_live: bool) -> Result<SceneId> {
        let folder = self.scenes.folder.as_ref();
        let path = &folder.map_or_else(|| path.to_owned(), |folder| folder.path.join(path));
        let source = SceneReader::of(&self.world, folder).read(path, origin_of(path, folder), is_live)?;
        let followed = is_live.then(|| (source.location.clone(), source.origin.clone()));
        let scene = self.open_source(source, None, Sections::ALL)?;
        self.scenes.opened_live.extend(followed);
        Ok(scene)
    }

    pub(super) fn open_source(
        &mut self,
        mut source: SceneSource,
        id: Option<SceneId>,
        sections: Sections,
    ) -> Result<SceneId> {
        self.reconnect_if_replaced();
        let id = source.open(&mut self.world, id, sections)?;
        self.scenes.sources.insert(id, source);
        Ok(id)
    }

    /// The warnings from opening a scene. Those from baking it are also printed to standard error, once in a run of the
    /// program. Warnings about later saves come with each reload.
    pub fn scene_warnings(&self, scene: SceneId) -> &[Diagnostic] {
        self.source_of(scene).map_or(&[], |source| &source.warnings)
    }

    fn source_of(&self, scene: SceneId) -> Option<&SceneSource> {
        match &self.scenes.library {
            Some(library) => library.source_of(&scene.state(&self.world)?.origin),
            None => self.scenes.sources.get(&scene.current(&self.world)),
        }
    }

    /// Takes a scene out of the world, and remembers what the game did to it. [Opening](Self::open) the same file brings
    /// it back as it was left, caught up with any change to the file.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let cave = app.open("cave.ron")?;
    /// app.put_away(cave)?;
    /// app.open("cave.ron")?; // as it was left
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`SceneId::put_away`].
    pub fn put_away(&mut self, scene: SceneId) -> Result<()> {
        self.reconnect_if_replaced();
        let scene = scene.current(&self.world);
        scene.put_away(&mut self.world)?;
        self.scenes.sources.remove(&scene);
        Ok(())
    }

    /// Despawns a scene's entities and the instances of its templates, and stops following its files. It forgets what
    /// the game did to the scene, even one that was put away.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let cave = app.open("cave.ron")?;
    /// app.close(cave);
    /// app.open("cave.ron")?; // as it is in the file
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn close(&mut self, scene: SceneId) {
        self.reconnect_if_replaced();
        self.scenes.sources.remove(&scene.current(&self.world));
        scene.unload(&mut self.world);
    }
}

#[cfg(feature = "baking")]
impl App {
    /// As [`open`](Self::open), for a scene in memory or with options of its own.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// use kiln_ecs::authoring::Scene;
    /// use kiln_ecs::baking::{Bake, BakeOptions};
    ///
    /// let scene = Scene::from_text("level.ron", r#"(objects: [(name: "Hall")])"#, &Selection::none());
    /// app.open_bake(Bake::new(scene, BakeOptions::new().all_objects(true))?)?;
    /// assert!(app.world().find_by_name("Hall").is_some());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Bake::pass`].
    pub fn open_bake(&mut self, bake: Bake) -> Result<SceneId> {
        self.open_bake_as(bake, false)
    }

    fn open_bake_as(&mut self, bake: Bake, is_live: bool) -> Result<SceneId> {
        let origin = origin_of(bake.scene().path(), self.scenes.folder.as_ref());
        self.open_source(SceneSource::of_bake(bake, origin, is_live)?, None, Sections::ALL)
    }
}

#[cfg(feature = "live")]
impl App {
    /// As [`open`](Self::open), and follows a scene file. Whenever the file, or a file that it uses, is saved, the
    /// difference is patched into the world between two frames, and a [`Reload`] event is sent.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.open_live("level.ron")?;
    /// loop {
    ///     app.update()?;
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`LiveScene::open`].
    pub fn open_live(&mut self, path: impl AsRef<Path>) -> Result<SceneId> {
        self.open_path(path.as_ref(), true)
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
        match &self.source_of(scene)?.content {
            Content::Live(live) => Some(live),
            Content::Fixed(_) => None,
        }
    }

    /// The reloads that were applied at the start of the last frame. Systems receive them as events.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.update()?;
    /// for error in app.reloads().iter().filter_map(|reload| reload.outcome.as_ref().err()) {
    ///     eprintln!("{error}");
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn reloads(&self) -> &[Reload] {
        &self.scenes.reloads
    }

    pub(super) fn patch_live_scenes(&mut self) {
        let Scenes { sources, reloads, .. } = &mut self.scenes;
        reloads.clear();
        // A scene may have been unloaded through the world.
        sources.retain(|id, _| id.is_open(&self.world));
        for source in sources.values_mut() {
            let Content::Live(scene) = &mut source.content else { continue };
            while let Some(reload) = scene.poll(&mut self.world) {
                self.world.send(reload.clone());
                reloads.push(reload);
            }
        }
    }
}
