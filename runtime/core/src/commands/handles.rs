//! The handles that commands give for entities that they have yet to spawn.
//!
//! A system's commands reserve real handles. They all come from the world's one free list, in the listed order of the
//! systems and the order of each loop, so they do not depend on threads. A list from `Commands::new` has no world, and
//! gives placeholders that only its own later commands understand.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::{Entity, PlaceholderKind, SegmentSerial};
use kiln_ecs_base::workers::{Turn, wait_for_turn};

use crate::storage::{HandlePool, Parts, dead_entity};

/// Where one list of commands gets its handles.
#[derive(Default)]
pub(super) struct HandleSource {
    /// `None` outside systems.
    pool: Option<Arc<HandlePool>>,
    /// Reserved ahead, the next one last.
    block: Vec<Entity>,
    /// Only a system's own list reserves handles in blocks, since only that list is told when the system ends.
    takes_blocks: bool,
    /// What a system's own lists have yet to wait for, on whichever thread they are used.
    system_turn: Option<Turn>,
    /// Whether it records for one part of a parallel loop, and so waits for the earlier parts. A system's own list must
    /// not: threads can share it behind a lock, which those parts need.
    is_part: bool,
    /// Tells this list's placeholders from those of other lists.
    serial: Option<SegmentSerial>,
    issued: u32,
}

impl HandleSource {
    /// Connects a system's own list to its world's pool.
    #[inline]
    pub(super) fn connect(&mut self, pool: &Arc<HandlePool>) {
        if !self.pool.as_ref().is_some_and(|own| Arc::ptr_eq(own, pool)) {
            self.pool = Some(Arc::clone(pool));
        }
        self.takes_blocks = true;
        self.system_turn = Turn::of_system();
    }

    /// Passes the next handles to a list that records on this one's behalf.
    pub(super) fn share_with(&mut self, other: &mut Self) {
        self.give_back();
        other.pool.clone_from(&self.pool);
        other.system_turn.clone_from(&self.system_turn);
        other.is_part = self.is_part;
    }

    /// As [`HandleSource::share_with`], for the list of one part of a parallel loop.
    pub(super) fn share_with_part(&mut self, part: &mut Self) {
        self.give_back();
        part.pool.clone_from(&self.pool);
        part.is_part = true;
    }

    /// Gives up the handles of commands that were dropped while their system ran.
    pub(super) fn abandon(&self, handles: Vec<Entity>) {
        if let Some(pool) = &self.pool {
            pool.abandon(handles);
        }
    }

    /// Returns the handles that were reserved ahead.
    #[inline]
    pub(super) fn give_back(&mut self) {
        if let Some(pool) = self.pool.as_ref().filter(|_| !self.block.is_empty()) {
            pool.give_back(&mut self.block);
        }
    }

    #[inline]
    pub(super) fn next_for<P: Parts>(&mut self, _parts: &P) -> Entity {
        self.next(P::IS_TRANSIENT)
    }

    #[inline]
    pub(super) fn next(&mut self, is_transient: bool) -> Entity {
        if is_transient && let Some(pool) = &self.pool {
            return pool.reserve_transient();
        }
        self.block.pop().unwrap_or_else(|| self.next_from_elsewhere())
    }

    #[inline(never)]
    fn next_from_elsewhere(&mut self) -> Entity {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(0);

        if let Some(pool) = &self.pool {
            if self.is_part {
                wait_for_turn();
            } else if let Some(turn) = self.system_turn.take() {
                turn.wait();
            }
            if let Some(handle) = pool.reserve(self.takes_blocks.then_some(&mut self.block)) {
                return handle;
            }
        }
        let serial =
            *self.serial.get_or_insert_with(|| SegmentSerial::wrapping(NEXT_SERIAL.fetch_add(1, Relaxed)));
        self.issued = self.issued.wrapping_add(1);
        PlaceholderKind::Command(serial).handle(self.issued - 1)
    }
}

/// The entities that the placeholders of one playback stand for. A spawn that failed leaves a null.
#[derive(Default)]
pub(crate) struct Placeholders(Option<HashMap<Entity, Entity>>);

impl Placeholders {
    /// Notes what `handle` has become, if it is a placeholder.
    #[inline]
    pub(super) fn note(&mut self, handle: Entity, spawned: Entity) {
        if handle.is_placeholder() {
            self.0.get_or_insert_default().insert(handle, spawned);
        }
    }

    #[inline]
    pub(super) fn resolve(&self, entity: Entity) -> Result<Entity> {
        if !entity.is_placeholder() {
            return Ok(entity);
        }
        self.0.as_ref().and_then(|known| known.get(&entity)).copied().ok_or_else(|| dead_entity(entity))
    }

    /// Resolves the references that `visit` shows to its argument.
    #[inline]
    pub(super) fn resolve_all(&self, visit: impl FnOnce(&mut dyn FnMut(Entity) -> Entity)) -> Result<()> {
        let mut outcome = Ok(());
        visit(&mut |entity| {
            self.resolve(entity).unwrap_or_else(|error| {
                outcome = Err(error);
                Entity::NULL
            })
        });
        outcome
    }

    #[inline]
    pub(super) fn resolve_in<P: Parts>(&self, mut parts: P) -> Result<P> {
        self.resolve_all(|map| parts.map_entities(map)).map(|()| parts)
    }
}
