//! The running game's end of a scene that is being followed.
//!
//! The worker sends each pass with the whole output that it leads to. The world is caught up with that output, so it
//! does not matter whether the world saw the passes before, or has since gone back in time.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::data::SceneBits;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::diff::{ChangeSet, PatchReport, Patcher, Precedence, Timeline};
use kiln_ecs_core::entity_scene::{Baseline, SceneId, SceneOrigin, Sections};
use kiln_ecs_core::packing::Records;
use kiln_ecs_core::scenes::{CatchUpReport, KnownChanges, catch_up, open_baked};
use kiln_ecs_core::world::World;
use kiln_ecs_macros::Event;
use kiln_ecs_scene::Scene;

use super::worker::{Baked, Message, SharedBake, Worker};
use crate::baking::{Bake, Pass};

/// A scene was saved or edited. An [`App`](crate::App) sends it as an event at the start of the frame.
#[derive(Event, Clone, Debug)]
#[event(opaque, clone)]
#[non_exhaustive]
pub struct Reload {
    /// Which scene.
    pub scene: SceneId,
    /// What was patched; or all that is wrong, and then the world is untouched.
    pub outcome: Result<ReloadReport>,
}

/// What a reload did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReloadReport {
    /// The bakers that ran, the warnings, and the changes from what the world had: more than this pass's own, if
    /// the world had fallen behind.
    pub pass: Pass,
    /// What that came to in the world.
    pub patch: PatchReport,
    /// From reading the files to the patched world.
    pub duration: Duration,
}

/// A scene in a world, which is baked again on a thread of its own whenever one of its files is saved.
///
/// Dropping it stops that, and leaves the entities in the world. In a browser, which has neither threads nor files,
/// [edits](Self::edit) are baked by the next [`poll`](Self::poll).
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
#[must_use = "the scene is followed only until this is dropped"]
pub struct LiveScene {
    id: SceneId,
    patcher: Patcher,
    /// That of the last pass that was received.
    output: Records,
    /// That of the world when it last tried to catch up.
    timeline: Option<Timeline>,
    bake: SharedBake,
    messages: Sender<Message>,
    results: Receiver<Baked>,
    /// The worker, where it cannot have a thread of its own.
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
        let CatchUpReport { changes, patch, .. } = scene.enter(world, id, (origin, Sections::ALL), first)?;
        pass.changes = changes;
        Ok((scene, ReloadReport { pass, patch, duration: started.elapsed() }))
    }

    /// Starts to follow a bake whose first pass has run. It is in no world until it [enters](Self::enter) one, or
    /// [takes over](Self::take_over) a scene there.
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
            inline_worker,
        })
    }

    pub(crate) fn enter(
        &mut self,
        world: &mut World,
        id: SceneId,
        place: (SceneOrigin, Sections),
        first_changes: Option<ChangeSet>,
    ) -> Result<CatchUpReport> {
        self.bind(world, id);
        open_baked(
            world,
            (id, &mut self.patcher),
            place,
            &Baseline::Baked(self.output.clone()),
            first_changes,
        )
    }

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

    fn bind(&mut self, world: &World, id: SceneId) {
        self.id = id;
        self.patcher = Patcher::for_scene(id);
        self.timeline = Some(Timeline::of(world));
    }

    /// What the scene's entities are marked with.
    pub fn id(&self) -> SceneId {
        self.id
    }

    /// Patches in the next pass, if one is ready, or catches up a world that a restore or a resume has left behind.
    /// It never waits: call it between frames until it gives `None`.
    pub fn poll(&mut self, world: &mut World) -> Option<Reload> {
        if let Some(worker) = &mut self.inline_worker {
            worker.bake_edits();
        }
        self.notice_replaced(world).or_else(|| Some(self.patch(self.results.try_recv().ok()?, world)))
    }

    /// As [`poll`](Self::poll), but waits up to `timeout` for a pass.
    pub fn wait(&mut self, world: &mut World, timeout: Duration) -> Option<Reload> {
        if self.inline_worker.is_some() {
            return self.poll(world);
        }
        self.notice_replaced(world)
            .or_else(|| Some(self.patch(self.results.recv_timeout(timeout).ok()?, world)))
    }

    fn notice_replaced(&mut self, world: &mut World) -> Option<Reload> {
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

    fn patch(&mut self, Baked { outcome, started, follows_last }: Baked, world: &mut World) -> Reload {
        let outcome = outcome.and_then(|(mut pass, output)| {
            let from = std::mem::replace(&mut self.output, output.clone());
            let known =
                follows_last.then(|| KnownChanges { from, changes: std::mem::take(&mut pass.changes) });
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

    /// Edits the scene in memory. The edits are baked and patched in as a save would be.
    ///
    /// It waits for a pass that is under way.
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
