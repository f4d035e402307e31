//! Handles for entities that are yet to be spawned.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::{Entity, PlaceholderKind, SegmentSerial};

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

/// What placeholders have become: those of one frame, or of one playback outside frames.
#[derive(Default)]
pub(crate) struct Placeholders {
    /// In order of issue. A spawn that failed leaves a null.
    pub(super) spawned: Vec<Entity>,
    /// Where the entities of each segment lie in `spawned`, or will.
    segments: HashMap<SegmentSerial, Range<usize>>,
    /// The last of them, which most look-ups are for.
    latest: Option<(SegmentSerial, usize)>,
    has_news: bool,
}

impl Placeholders {
    /// Forgets all, and keeps room only for about as many.
    #[inline]
    pub(crate) fn clear(&mut self) {
        if self.latest.take().is_some() || self.spawned.capacity() > 1024 {
            self.spawned.shrink_to(4 * self.spawned.len());
            self.spawned.clear();
            self.segments.clear();
        }
    }

    pub(super) fn begin_segment(&mut self, issuer: Issuer) {
        if let Some(serial) = issuer.serial {
            let start = self.spawned.len();
            self.segments.insert(serial, start..start + issuer.issued as usize);
            self.latest = Some((serial, start));
            self.has_news = true;
        }
    }

    /// Whether any has been resolved since the last call.
    pub(crate) fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// What a placeholder has become, if it has.
    #[inline]
    pub(crate) fn find(&self, entity: Entity) -> Option<Entity> {
        let PlaceholderKind::Command(serial) = PlaceholderKind::of(entity)? else { return None };
        let index = entity.index() as usize;
        let place = match self.latest {
            Some((latest, start)) if latest == serial => start.checked_add(index)?,
            _ => self.segments.get(&serial)?.clone().nth(index)?,
        };
        self.spawned.get(place).copied()
    }

    #[inline]
    pub(super) fn resolve(&self, entity: Entity) -> Result<Entity> {
        if entity.is_placeholder() {
            self.find(entity).ok_or_else(|| dead_entity(entity))
        } else {
            Ok(entity)
        }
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

    /// Resolves the references that it can, and says whether that was all.
    #[inline]
    pub(super) fn resolve_known(&self, parts: &mut impl Parts) -> bool {
        let mut is_resolved = true;
        parts.map_entities(&mut |entity| {
            let found = self.find(entity).unwrap_or(entity);
            is_resolved &= !found.is_placeholder();
            found
        });
        is_resolved
    }

    #[inline]
    pub(super) fn resolve_in<P: Parts>(&self, mut parts: P) -> Result<P> {
        self.resolve_all(|map| parts.map_entities(map)).map(|()| parts)
    }
}
