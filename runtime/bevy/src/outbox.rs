//! What Kiln's presentation systems leave for Bevy's world, which they cannot reach.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bevy::prelude::World;
use kiln_ecs::{Res, Resource};

type Update = Box<dyn FnOnce(&mut World) + Send>;

/// The lock lets the host empty it without write access to a match's world.
#[derive(Resource, Default)]
#[resource(default, transient)]
pub(crate) struct Outbox(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    updates: Vec<Update>,
    /// Where the present frame's updates begin. Earlier ones are from frames that the game ran by itself.
    frame_start: usize,
}

impl Outbox {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn send(&self, update: impl FnOnce(&mut World) + Send + 'static) {
        self.lock().updates.push(Box::new(update));
    }

    /// Puts `update` ahead of the rest of this frame's.
    pub(crate) fn send_first(&self, update: impl FnOnce(&mut World) + Send + 'static) {
        let queue = &mut *self.lock();
        queue.updates.insert(queue.frame_start, Box::new(update));
    }

    pub(crate) fn take(&self) -> Vec<Update> {
        std::mem::take(&mut *self.lock()).updates
    }
}

pub(crate) fn begin_frame(outbox: Res<Outbox>) {
    let queue = &mut *outbox.lock();
    queue.frame_start = queue.updates.len();
}
