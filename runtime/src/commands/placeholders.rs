//! Handles for entities that are yet to be spawned.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::diagnostic::Result;
use crate::entity::{Entity, PlaceholderKind, SegmentSerial};
use crate::storage::{Parts, dead_entity};

/// Gives out the placeholders of one segment: their generation names the segment, and their index counts.
#[derive(Clone, Copy, Default)]
pub(super) struct Issuer {
    serial: Option<SegmentSerial>,
    issued: u32,
}

impl Issuer {
    #[inline]
    pub(super) fn issue(&mut self, count: usize) -> impl ExactSizeIterator<Item = Entity> + use<> {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(0);

        let next_serial = || SegmentSerial::wrapping(NEXT_SERIAL.fetch_add(1, Relaxed));
        let kind = PlaceholderKind::Command(*self.serial.get_or_insert_with(next_serial));
        let first = self.issued;
        let end = u32::try_from(count).ok().and_then(|count| first.checked_add(count));
        self.issued = end.expect("commands cannot spawn more entities than a world has room for");
        (first..self.issued).map(move |index| kind.handle(index))
    }
}

/// What the placeholders of one playback have become.
#[derive(Default)]
pub(super) struct Placeholders {
    /// In order of issue. A spawn that failed leaves a null.
    pub(super) spawned: Vec<Entity>,
    /// The kind of each segment's placeholders, and where its entities start.
    segments: Vec<(PlaceholderKind, usize)>,
}

impl Placeholders {
    pub(super) fn clear(&mut self) {
        self.spawned.clear();
        self.segments.clear();
    }

    /// Keeps room only for what the last playback needed, if there was one since the last call.
    pub(super) fn trim(&mut self) {
        if self.spawned.len().max(1024) < self.spawned.capacity() / 4 {
            self.spawned = Vec::new();
        }
        self.clear();
    }

    pub(super) fn begin_segment(&mut self, issuer: Issuer) {
        self.segments
            .extend(issuer.serial.map(|serial| (PlaceholderKind::Command(serial), self.spawned.len())));
    }

    #[inline]
    pub(super) fn resolve(&self, entity: Entity) -> Result<Entity> {
        let Some(kind) = PlaceholderKind::of(entity) else { return Ok(entity) };
        let segment = self.segments.iter().rev().find(|(issued, _)| *issued == kind);
        let found = segment.and_then(|(_, start)| self.spawned.get(start + entity.index() as usize));
        found.copied().ok_or_else(|| dead_entity(entity))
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
