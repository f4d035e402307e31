//! The game's side of a live scene: receiving the worker's passes, and patching them into the world.
//!
//! The worker sends each pass together with the complete output. The world is caught up with that output, so it does
//! not matter whether the world received the earlier passes, or has been restored since.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::data::SceneBits;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::diff::{ChangeSet, PatchReport, Patcher, Precedence, Timeline};
use kiln_ecs_core::entity_scene::{Baseline, OpenScene, SceneId, SceneOrigin, Sections};
use kiln_ecs_core::packing::Records;
use kiln_ecs_core::scenes::{CatchUpReport, KnownChanges, catch_up, open};
use kiln_ecs_core::world::World;
use kiln_ecs_macros::Event;
use kiln_ecs_scene::Scene;

use super::worker::{Baked, Message, SharedBake, Worker};
use crate::baking::{Bake, Pass};

/// A scene was saved or edited. An [`App`](crate::App) sends it as an event at the start of the frame.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system(update_in_group = PresentationGroup)]
/// fn show_reloads(mut reloads: EventReader<Reload>) {
///     for reload in reloads.read() {
///         match &reload.outcome {
///             Ok(report) => println!("{} entities patched", report.patch.entities()),
///             Err(error) => eprintln!("{error}"),
///         }
///     }
/// }
/// ```
#[derive(Event, Clone, Debug)]
#[event(opaque, clone)]
#[non_exhaustive]
pub struct Reload {
    /// Which scene.
    pub scene: SceneId,
    /// What was patched, or every error. After an error the world is untouched.
    pub outcome: Result<ReloadReport>,
}

/// What a reload did.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system(update_in_group = PresentationGroup)]
/// fn show_reloads(mut reloads: EventReader<Reload>) {
///     for report in reloads.read().iter().filter_map(|reload| reload.outcome.as_ref().ok()) {
///         println!("{} bakers ran, {} entities changed", report.pass.bakers_run.len(), report.patch.entities());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReloadReport {
    /// The bakers that ran, the warnings, and the changes to the world. If the world had fallen behind, the changes
    /// include those of earlier passes.
    pub pass: Pass,
    /// What the changes did to the world.
    pub patch: PatchReport,
    /// The time from reading the files to the patched world.
    pub duration: Duration,
}

/// A scene in a world that is baked again, on a background thread, whenever one of its files is saved.
///
/// Dropping the `LiveScene` stops the watching, and leaves the entities in the world. In a browser, which has neither
/// threads nor files, [edits](Self::edit) are baked by the next [`poll`](Self::poll).
///
/// ```no_run
/// use kiln_ecs::authoring::Scene;
/// use kiln_ecs::baking::{Bake, BakeOptions};
/// use kiln_ecs::live::LiveScene;
/// use kiln_ecs::{Selection, World};
///
/// let mut world = World::new();
/// let bake = Bake::new(Scene::open("level.ron", &Selection::all()), BakeOptions::new())?;
/// let (mut level, _) = LiveScene::open(bake, &mut world)?;
/// // Between frames:
/// while let Some(reload) = level.poll(&mut world) {
///     println!("{} entities", reload.outcome?.patch.entities());
/// }
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// # Watching
///
/// A path is followed whatever happens to any part of it: a save in place or by rename, a file or folder that vanishes
/// and returns, a folder that is swapped, a link that is pointed elsewhere. A file that the scene no longer uses is no
/// longer watched. A relative path keeps the meaning that it had when the scene was opened, even after
/// `set_current_dir`.
///
/// A save is read after 25 ms without a write, and at least twice a second while writes go on. An error is held back
/// for 150 ms, in case the file was only half written, and never for much more than half a second. New content in the
/// scene's own file replaces edits that were made in memory; a `chmod` or a `touch` does not.
///
/// A panic outside a baker or a system, as in a component's `Drop`, is reported as a failed reload. The next save is
/// then baked from scratch, and the memory of the bake that panicked is not freed.
#[must_use = "the scene is followed only until this is dropped"]
pub struct LiveScene {
    id: SceneId,
    patcher: Patcher,
    /// The output of the last pass that was received.
    output: Records,
    /// The world's timeline at the last attempt to catch up. A restore or resume changes it.
    timeline: Option<Timeline>,
    bake: SharedBake,
    messages: Sender<Message>,
    results: Receiver<Baked>,
    /// The first of the results, if it has been looked for already.
    next_result: AssertUnwindSafe<Option<Baked>>,
    /// The worker, on platforms where it cannot have its own thread.
    inline_worker: Option<AssertUnwindSafe<Box<Worker>>>,
}

impl LiveScene {
    /// Bakes a scene into `world`, and starts to follow its files.
    ///
    /// # Errors
    /// If the scene cannot be baked, or its files cannot be watched. The world is then untouched.
    pub fn open(mut bake: Bake, world: &mut World) -> Result<(Self, ReloadReport)> {
        let started = Instant::now();
        let mut pass = bake.first_pass()?;
        let origin = SceneOrigin::of_path(bake.scene().path());
        let mut scene = Self::follow(bake)?;
        let id = world.new_scene_id(&origin);
        let first = Some(std::mem::take(&mut pass.changes));
        let CatchUpReport { changes, patch, .. } =
            scene.enter(world, id, OpenScene::new(origin, Sections::ALL, scene.output()), first)?;
        pass.changes = changes;
        Ok((scene, ReloadReport { pass, patch, duration: started.elapsed() }))
    }

    /// Starts to follow a bake whose first pass has run. The scene is in no world until [`enter`](Self::enter) or
    /// [`take_over`](Self::take_over) is called.
    pub(crate) fn follow(mut bake: Bake) -> Result<Self> {
        let (messages, inbox) = channel();
        let (outbox, results) = channel();
        let output = bake.records();
        bake.use_workers_of_its_own();
        let bake = SharedBake::new(bake);
        let worker = Worker::new(bake.clone(), messages.clone(), inbox, outbox)?;
        let inline_worker = worker.start()?.map(AssertUnwindSafe);
        let id = SceneId(SceneBits { serial: 0, tag: 0 });
        Ok(Self {
            id,
            patcher: Patcher::for_scene(id),
            output,
            timeline: None,
            bake,
            messages,
            results,
            next_result: AssertUnwindSafe(None),
            inline_worker,
        })
    }

    /// Spawns the scene in `world` under `id`.
    pub(crate) fn enter(
        &mut self,
        world: &mut World,
        id: SceneId,
        scene: OpenScene,
        first_changes: Option<ChangeSet>,
    ) -> Result<CatchUpReport> {
        self.bind(world, id);
        Ok(open(world, Some(id), scene, (Some(&mut self.patcher), first_changes), Precedence::Scene)?.1)
    }

    /// Attaches to the scene `id` that `world` already has, and brings that scene up to date.
    pub(crate) fn take_over(
        &mut self,
        world: &mut World,
        id: SceneId,
        precedence: Precedence,
    ) -> Result<CatchUpReport> {
        self.bind(world, id);
        catch_up(world, (id, &mut self.patcher), &Baseline::Baked(self.output.clone()), None, precedence)
    }

    pub(crate) fn output(&self) -> Baseline {
        Baseline::Baked(self.output.clone())
    }

    #[cfg(any(feature = "explorer", feature = "reload"))]
    pub(crate) fn shared_bake(&self) -> SharedBake {
        self.bake.clone()
    }

    /// Whether a pass is waiting to be patched in.
    #[cfg(feature = "explorer")]
    pub(crate) fn has_pass(&mut self) -> bool {
        *self.next_result = self.take_result();
        self.next_result.is_some()
    }

    fn take_result(&mut self) -> Option<Baked> {
        self.next_result.take().or_else(|| self.results.try_recv().ok())
    }

    fn bind(&mut self, world: &World, id: SceneId) {
        self.id = id;
        self.patcher = Patcher::for_scene(id);
        self.timeline = Some(Timeline::of(world));
    }

    /// The id that marks the scene's entities.
    pub fn id(&self) -> SceneId {
        self.id
    }

    /// Patches in the next pass, if one is ready, or catches up a world that was restored or resumed. This never
    /// blocks: call it between frames until it returns `None`.
    pub fn poll(&mut self, world: &mut World) -> Option<Reload> {
        if let Some(worker) = &mut self.inline_worker {
            worker.bake_edits();
        }
        self.catch_up_if_replaced(world).or_else(|| self.take_result().map(|baked| self.patch(baked, world)))
    }

    /// As [`poll`](Self::poll), but waits up to `timeout` for a pass.
    pub fn wait(&mut self, world: &mut World, timeout: Duration) -> Option<Reload> {
        if self.inline_worker.is_some() {
            return self.poll(world);
        }
        self.catch_up_if_replaced(world).or_else(|| {
            let baked = self.take_result().or_else(|| self.results.recv_timeout(timeout).ok())?;
            Some(self.patch(baked, world))
        })
    }

    fn catch_up_if_replaced(&mut self, world: &mut World) -> Option<Reload> {
        if self.timeline.replace(Timeline::of(world)) == self.timeline || !self.id.is_open(world) {
            return None;
        }
        let started = Instant::now();
        let outcome = self.take_over(world, self.id.current(world), Precedence::Scene).map(
            |CatchUpReport { changes, patch, .. }| {
                let pass = Pass { changes, bakers_run: Vec::new(), warnings: Vec::new() };
                ReloadReport { pass, patch, duration: started.elapsed() }
            },
        );
        let was_up_to_date = outcome.as_ref().is_ok_and(|report| report.pass.changes.is_empty());
        (!was_up_to_date).then_some(Reload { scene: self.id, outcome })
    }

    fn patch(&mut self, Baked { outcome, started, is_incremental }: Baked, world: &mut World) -> Reload {
        let outcome = outcome.and_then(|(mut pass, output)| {
            let from = std::mem::replace(&mut self.output, output.clone());
            let known =
                is_incremental.then(|| KnownChanges { from, changes: std::mem::take(&mut pass.changes) });
            let CatchUpReport { changes, patch, .. } = catch_up(
                world,
                (self.id, &mut self.patcher),
                &Baseline::Baked(output),
                known,
                Precedence::Scene,
            )?;
            pass.changes = changes;
            Ok(ReloadReport { pass, patch, duration: started.elapsed() })
        });
        Reload { scene: self.id, outcome }
    }

    /// Takes the next pass, if one is ready, without patching any world. Gives it with the time at which it began.
    pub(crate) fn receive(&mut self) -> Option<(Result<Pass>, Instant)> {
        if let Some(worker) = &mut self.inline_worker {
            worker.bake_edits();
        }
        let Baked { outcome, started, .. } = self.take_result()?;
        Some((
            outcome.map(|(pass, output)| {
                self.output = output;
                pass
            }),
            started,
        ))
    }

    /// Edits the scene in memory. The edits are baked and patched in as a save would be.
    ///
    /// It waits for a pass that is under way.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let level = app.open_live("level.ron")?;
    /// app.live_scene(level).unwrap().edit(|scene| scene.add_object(None, Some("Lamp")))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn edit<R>(&self, edit: impl FnOnce(&mut Scene) -> R) -> R {
        let result = edit(self.bake.lock().scene_mut());
        self.messages.send(Message::Edited).ok();
        result
    }

    /// Looks at the scene, its conversion world, or where an entity came from.
    ///
    /// It waits for a pass that is under way.
    pub fn inspect<R>(&self, inspect: impl FnOnce(&Bake) -> R) -> R {
        inspect(&self.bake.lock())
    }

    /// Stops following the scene, and despawns its entities and their instances.
    pub fn close(self, world: &mut World) {
        self.id.unload(world);
    }
}

impl Drop for LiveScene {
    fn drop(&mut self) {
        self.messages.send(Message::Stop).ok();
    }
}

impl fmt::Debug for LiveScene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveScene").field("id", &self.id).finish_non_exhaustive()
    }
}
