//! The app's side of an open scene: the scene's baked output and, for a live scene, the thread that follows its files.
//!
//! Sources are not game state. The world records which scenes are open, and after a restore or resume the app finds or
//! makes a source for each of them.

use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::selection::Selection;
use kiln_ecs_base::workers::Workers;
use kiln_ecs_core::diff::{ChangeSet, PatchReport, Patcher, Precedence};
use kiln_ecs_core::entity_scene::{Baseline, EntityScene, OpenScene, SceneId, SceneOrigin, Sections};
use kiln_ecs_core::scenes::{CatchUpReport, catch_up, open};
use kiln_ecs_core::world::World;
#[cfg(feature = "baking")]
use kiln_ecs_scene::{FileId, Scene};

use super::folder::{EmbeddedScenes, SceneFolder, absolute};
#[cfg(feature = "baking")]
use crate::baking::{Bake, BakeOptions};
#[cfg(feature = "live")]
use crate::live::LiveScene;

pub(super) struct SceneSource {
    pub(super) origin: SceneOrigin,
    /// The absolute path of the scene's file.
    pub(super) location: PathBuf,
    /// Every id that the scene has had in this app.
    pub(super) ids: Vec<SceneId>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) content: Content,
    /// The change set that creates a freshly baked scene. Opening the scene consumes it.
    first_changes: Option<ChangeSet>,
}

pub(super) enum Content {
    /// Read once, when the scene was opened.
    Fixed(Baseline),
    #[cfg(feature = "live")]
    Live(Box<LiveScene>),
}

/// The parts of a world that reading a scene needs, copied so that another thread can do the reading.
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

    /// Reads a baked file, or bakes a scene file. With `is_live`, a scene file is then followed for saves.
    #[cfg_attr(not(feature = "baking"), expect(unused_variables))]
    pub(super) fn read(&self, path: &Path, origin: SceneOrigin, is_live: bool) -> Result<SceneSource> {
        if let Some(scene) = self.embedded.get(&absolute(path)) {
            return Ok(SceneSource::new(path, origin, Content::Fixed(Baseline::File(scene.clone()))));
        }
        #[cfg(feature = "baking")]
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("entities")) {
            return SceneSource::of_bake(self.bake(path)?, origin, is_live);
        }
        Ok(SceneSource::new(path, origin, Content::Fixed(Baseline::File(EntityScene::read(path)?))))
    }

    #[cfg(feature = "baking")]
    fn bake(&self, path: &Path) -> Result<Bake> {
        let scene = Scene::open_on(path, &self.selection, self.workers.clone());
        Bake::new(scene, BakeOptions::new().workers(self.workers.clone()))
    }
}

impl SceneSource {
    fn new(path: &Path, origin: SceneOrigin, content: Content) -> Self {
        Self {
            origin,
            location: absolute(path),
            ids: Vec::new(),
            warnings: Vec::new(),
            content,
            first_changes: None,
        }
    }

    #[cfg(feature = "baking")]
    #[cfg_attr(not(feature = "live"), expect(unused_variables))]
    pub(super) fn of_bake(mut bake: Bake, origin: SceneOrigin, is_live: bool) -> Result<Self> {
        let scene = bake.scene();
        let path = scene.path_on_disk(FileId::SCENE).unwrap_or_else(|| scene.path().to_owned());
        let pass = bake.first_pass()?;
        pass.warnings.iter().for_each(print_once);
        let content = match bake {
            #[cfg(feature = "live")]
            bake if is_live => Content::Live(Box::new(LiveScene::follow(bake)?)),
            bake => Content::Fixed(Baseline::Baked(bake.records())),
        };
        Ok(Self {
            warnings: pass.warnings,
            first_changes: Some(pass.changes),
            ..Self::new(&path, origin, content)
        })
    }

    /// A second source with the same content, or `None` for a live scene.
    pub(super) fn try_clone(&self) -> Option<Self> {
        let content = Content::Fixed(self.fixed()?.clone());
        Some(Self {
            warnings: self.warnings.clone(),
            ..Self::new(&self.location, self.origin.clone(), content)
        })
    }

    /// Drops the first change set, for a scene whose entities are streamed in instead.
    pub(super) fn without_first_changes(self) -> Self {
        Self { first_changes: None, ..self }
    }

    /// The latest output that the app has received.
    pub(super) fn output(&self) -> Baseline {
        match &self.content {
            Content::Fixed(output) => output.clone(),
            #[cfg(feature = "live")]
            Content::Live(live) => live.output(),
        }
    }

    fn fixed(&self) -> Option<&Baseline> {
        match &self.content {
            Content::Fixed(baseline) => Some(baseline),
            #[cfg(feature = "live")]
            Content::Live(_) => None,
        }
    }

    /// Spawns `sections` as a new scene of `world`. Without an `id`, the scene gets a new id.
    pub(super) fn open(
        &mut self,
        world: &mut World,
        id: Option<SceneId>,
        sections: Sections,
    ) -> Result<SceneId> {
        let scene = OpenScene::new(self.origin.clone(), sections, self.output());
        let first_changes = self.first_changes.take();
        let (id, report) = match &mut self.content {
            Content::Fixed(_) => open(world, id, scene, (None, first_changes), Precedence::Game)?,
            #[cfg(feature = "live")]
            Content::Live(live) => {
                let id = id.unwrap_or_else(|| world.new_scene_id(&scene.origin));
                (id, live.enter(world, id, scene, first_changes)?)
            }
        };
        self.note_unplaced(&report.patch);
        self.ids.push(id);
        Ok(id)
    }

    /// Adds a warning for the progress that a scene which was put away could not keep.
    pub(super) fn note_unplaced(&mut self, report: &PatchReport) {
        self.warnings
            .extend(report.unplaced.iter().map(|unplaced| Diagnostic::warning(unplaced.to_string())));
    }

    /// Who wins by default, where the game and an update have both changed a field.
    pub(super) fn precedence(&self) -> Precedence {
        if self.fixed().is_some() { Precedence::Game } else { Precedence::Scene }
    }

    /// Becomes the source of a scene that is already in `world`, and brings that scene up to date. Without a
    /// `precedence`, a live scene wins conflicts with the game, and any other scene loses them.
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
        let precedence = precedence.unwrap_or(self.precedence());
        match &mut self.content {
            Content::Fixed(output) => {
                catch_up(world, (id, &mut Patcher::for_scene(id)), output, None, precedence)
            }
            #[cfg(feature = "live")]
            Content::Live(live) => live.take_over(world, id, precedence),
        }
    }
}

/// A game may open a level many times, and bakes it each time.
#[cfg(feature = "baking")]
fn print_once(warning: &Diagnostic) {
    use std::collections::BTreeSet;
    use std::io::Write;
    use std::sync::Mutex;

    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED.lock().is_ok_and(|mut printed| printed.insert(warning.to_string())) {
        // `eprintln!` would panic if nobody reads the stream.
        _ = writeln!(std::io::stderr(), "{warning}");
    }
}
