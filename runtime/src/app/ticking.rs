//! Running an app as a match does: tick by tick, with presentation apart.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::entity_scene::{Baseline, EntityScene, SavedWorld, SceneId};
use kiln_ecs_core::scenes::{Pace, SceneRequests};
use kiln_ecs_core::system::Presenter;

use super::App;
use super::library::{Edition, Library};
use super::reconnect::Reason;

impl App {
    /// From now on the open scenes are baked files, as they will be for whoever gets them from the log.
    pub(crate) fn enter_match(&mut self, reads_files: bool) -> Result<Presenter> {
        self.reconnect_if_replaced();
        self.end_streams();
        let mut library = Library::default();
        library.reads_files = reads_files;
        let mut files = Vec::new();
        let shelved = self.world.scenes().try_for_each(|id| {
            let scene = id.require_state(&self.world)?;
            let file = EntityScene::from_baseline(&scene.baseline, self.world.registry())?;
            library.shelve(&Edition { origin: scene.origin.clone(), content: Ok(file.clone()) });
            files.push((id, file));
            Ok(())
        });
        let presenter = self.schedule.begin_match(&mut self.world);
        self.set_baselines(&files);
        library.sources = std::mem::take(&mut self.scenes.sources).into_values().collect();
        // After an error too, since a match goes on when an intervention has failed.
        self.scenes.library = Some(library);
        shelved.and(presenter)
    }

    pub(crate) fn leave_match(&mut self) {
        let Some(library) = self.scenes.library.take() else { return };
        self.schedule.end_match(&mut self.world);
        let mut sources = library.sources;
        for id in self.world.scenes() {
            let is_own = |source: &super::source::SceneSource| {
                id.state(&self.world).is_some_and(|scene| scene.origin == source.origin)
            };
            self.scenes.sources.extend(sources.iter().position(is_own).map(|at| (id, sources.remove(at))));
        }
        // Only an app that has read its scenes itself may catch up with their files.
        if library.reads_files {
            self.reconnect_scenes(Reason::Restore);
        } else {
            self.scenes.sources.clear();
        }
    }

    fn set_baselines(&mut self, files: &[(SceneId, EntityScene)]) {
        for (id, file) in files {
            if let Some(scene) = id.state_mut(&mut self.world) {
                scene.baseline = Baseline::File(file.clone());
            }
        }
    }

    /// Takes over the state of another run of the match. It reads no file.
    pub(crate) fn resume_match(
        &mut self,
        saved: &SavedWorld,
        editions: &[Edition],
        baselines: &[(SceneId, EntityScene)],
    ) -> Result<()> {
        saved.resume_exactly(&mut self.world)?;
        for id in self.world.scenes().collect::<Vec<_>>() {
            id.state_mut(&mut self.world).into_iter().for_each(|scene| scene.aliases.clear());
        }
        self.set_baselines(baselines);
        self.library().editions = editions.to_vec();
        Ok(())
    }

    /// Plays a tick, after `editions` and whatever `set_inputs` does. `None` if it asked for a scene that is not in the
    /// library, which leaves the state wrong.
    pub(crate) fn run_tick(
        &mut self,
        length: Duration,
        editions: &[Edition],
        set_inputs: &dyn Fn(&mut kiln_ecs_core::world::World),
    ) -> Option<Result<()>> {
        self.world.hide_view();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut outcome = self.apply_editions(editions);
            set_inputs(&mut self.world);
            let earlier_requests = self.world.resource::<SceneRequests>().map_or(0, SceneRequests::waiting);
            let frame = self.schedule.begin_frame(&mut self.world, length);
            self.end_scenes(&frame.ended_scenes, earlier_requests);
            // What has failed outside the ticks is known to this machine alone.
            self.streams.failures.clear();
            self.serve_requests(Pace::Blocking);
            self.finish_frame(frame).unwrap_or_else(|error| error.add_to(&mut outcome));
            outcome
        }));
        self.world.show_view_again();
        let outcome = outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
        (!std::mem::take(&mut self.library().lacks_scene)).then_some(outcome)
    }

    /// Forgets the reloads of the last frame.
    pub(crate) fn begin_match_frame(&mut self) {
        #[cfg(feature = "live")]
        self.scenes.reloads.clear();
    }

    pub(crate) fn present(
        &mut self,
        presenter: &mut Presenter,
        delta: Duration,
        since_tick: Duration,
    ) -> Result<()> {
        // Only the machine that has the files knows of a reload, so ticks are not told.
        #[cfg(feature = "live")]
        presenter.in_view(&mut self.world, |world, queues| {
            let queue = kiln_ecs_core::ComponentType::of_resource::<
                kiln_ecs_core::system::EventQueue<crate::live::Reload>,
            >();
            self.scenes
                .reloads
                .iter()
                .filter(|_| queues.contains(&queue))
                .for_each(|reload| world.send(reload.clone()));
        });
        self.schedule.present(&mut self.world, presenter, delta, since_tick)
    }
}

/// For the explorer's timeline.
#[cfg(feature = "explorer")]
impl App {
    /// Changes whenever a scene request is served.
    pub(crate) fn scene_servings(&self) -> u64 {
        self.streams.servings
    }

    /// Whether a live scene has a save for the next frame.
    pub(crate) fn has_scene_save(&mut self) -> bool {
        self.scenes.sources.values_mut().any(|source| match &mut source.content {
            super::source::Content::Live(scene) => scene.has_pass(),
            _ => false,
        })
    }

    /// Whether the app is in a match whose log another writes.
    pub(crate) fn follows_log(&self) -> bool {
        self.scenes.library.as_ref().is_some_and(|library| !library.reads_files)
    }

    pub(crate) fn checkpoint(&self, tick: kiln_ecs_core::system::Tick) -> Result<super::Checkpoint> {
        let editions = self.scenes.library.as_ref().map_or_else(Vec::new, |library| library.editions.clone());
        Ok(super::Checkpoint {
            tick,
            state: self.snapshot()?.into(),
            hash: Some(self.world.state_hash()),
            editions,
        })
    }

    /// Restores a checkpoint. If the app reads scene files, its scenes then catch up with the saves made since.
    pub(crate) fn go_to(&mut self, checkpoint: &super::Checkpoint) -> Result<()> {
        self.restore(&checkpoint.state);
        let Some(library) = &mut self.scenes.library else { return Ok(()) };
        if !library.reads_files {
            library.editions.clone_from(&checkpoint.editions);
            return Ok(());
        }
        let is_newer = |new: &&Edition| {
            checkpoint.editions.iter().any(|old| old.origin == new.origin && !old.has(&new.content))
        };
        let newer: Vec<_> = library.editions.iter().filter(is_newer).cloned().collect();
        self.apply_editions(&newer)
    }
}
