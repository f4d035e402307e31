//! The running game's end of a scene that is being followed.

use std::fmt;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use kiln_ecs_macros::Event;
use web_time::Instant;

use super::watch::Watch;
use super::worker::{Baked, Message, SharedBake, Worker};
use crate::authoring::Scene;
use crate::baking::{Bake, Pass};
use crate::diagnostic::Result;
use crate::diff::{PatchReport, Patcher};
use crate::entity_scene::SceneId;
use crate::world::World;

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
    /// The bakers that ran, the change set and the warnings.
    pub pass: Pass,
    /// What that came to in the world.
    pub patch: PatchReport,
    /// From reading the files to the patched world.
    pub duration: Duration,
}

/// A scene in a world, which is baked again on a thread of its own whenever one of its files is saved.
///
/// Dropping it stops that, and leaves the entities in the world.
#[must_use = "the scene is followed only until this is dropped"]
pub struct LiveScene {
    id: SceneId,
    patcher: Patcher,
    bake: SharedBake,
    messages: Sender<Message>,
    results: Receiver<Baked>,
}

impl LiveScene {
    /// Bakes a scene into `world`, and starts to follow its files.
    ///
    /// # Errors
    /// If the scene cannot be baked, or its files cannot be watched. The world is then untouched.
    pub fn open(mut bake: Bake, world: &mut World) -> Result<(Self, ReloadReport)> {
        let (started, pass) = (Instant::now(), bake.first_pass()?);
        let ((messages, inbox), (outbox, results)) = (channel(), channel());
        let (bake, notices) = (SharedBake::new(bake), messages.clone());
        let watch = Watch::new(move |notice| drop(notices.send(Message::Notice(notice))))?;
        let worker = Worker::new(bake.clone(), watch, inbox, outbox)?;
        std::thread::Builder::new()
            .name("kiln baking".to_owned())
            .stack_size(8 << 20)
            .spawn(|| worker.run())?;
        let id = SceneId::new(world);
        let mut scene = Self { id, patcher: Patcher::for_scene(id), bake, messages, results };
        scene.patch((Ok(pass), started), world).outcome.map(|report| (scene, report))
    }

    /// What the scene's entities are marked with.
    pub fn id(&self) -> SceneId {
        self.id
    }

    /// Patches in the next pass, if one is ready. It never waits: call it between frames until it gives `None`.
    pub fn poll(&mut self, world: &mut World) -> Option<Reload> {
        let baked = self.results.try_recv().ok()?;
        Some(self.patch(baked, world))
    }

    /// As [`poll`](Self::poll), but waits up to `timeout` for a pass.
    pub fn wait(&mut self, world: &mut World, timeout: Duration) -> Option<Reload> {
        let baked = self.results.recv_timeout(timeout).ok()?;
        Some(self.patch(baked, world))
    }

    fn patch(&mut self, (pass, started): Baked, world: &mut World) -> Reload {
        let outcome = pass.and_then(|pass| {
            let patch = self.patcher.apply(&pass.changes, world)?;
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
