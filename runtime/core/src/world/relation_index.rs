//! The sources of each target, for every relation but `Parent`.
//!
//! Links can be read off the components, but not the order in which they came. So the indexes are a resource, which
//! snapshots, saves and the state hash include.

use std::collections::hash_map::Entry;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;
use smallvec::SmallVec;

use super::by_entity::ByEntity;
use crate::component::ComponentType;

/// Counts the links that an index has been given.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Serial(u64);

#[derive(Clone, Copy)]
struct Link {
    target: Entity,
    serial: Serial,
}

/// Those of one source, sorted by target.
type Links = SmallVec<[Link; 1]>;

/// Oldest first. One that leaves becomes null, until half have.
#[derive(Clone, Default)]
struct Sources {
    entries: Vec<(Serial, Entity)>,
    gaps: usize,
}

impl Sources {
    fn iter(&self) -> impl DoubleEndedIterator<Item = Entity> {
        self.entries.iter().map(|entry| entry.1).filter(|source| !source.is_null())
    }
}

#[derive(Clone, Default)]
pub(super) struct RelationIndex {
    /// `None` if it was read from a file, until the world has found the type.
    pub(super) ty: Option<ComponentType>,
    pub(super) name: String,
    by_target: ByEntity<Sources>,
    by_source: ByEntity<Links>,
    next_serial: Serial,
}

impl RelationIndex {
    #[inline]
    pub(super) fn sources_of(&self, target: Entity) -> impl DoubleEndedIterator<Item = Entity> {
        self.by_target.get(&target).into_iter().flat_map(Sources::iter)
    }

    /// By handle.
    pub(super) fn targets_of(&self, source: Entity) -> impl DoubleEndedIterator<Item = Entity> {
        self.by_source.get(&source).into_iter().flatten().map(|link| link.target)
    }

    pub(super) fn all_targets(&self) -> impl ExactSizeIterator<Item = Entity> {
        self.by_target.keys().copied()
    }

    pub(super) fn all_sources(&self) -> impl Iterator<Item = Entity> {
        self.by_source.keys().copied()
    }

    /// Makes `source` the newest of `target`'s, unless it is one.
    fn link(&mut self, source: Entity, target: Entity) {
        let links = self.by_source.entry(source).or_default();
        join(&mut self.by_target, &mut self.next_serial, links, source, target);
    }

    /// Makes `targets`, which are sorted, those of `source`. A link that stays keeps its place.
    #[inline]
    pub(super) fn set_targets(&mut self, source: Entity, targets: &[Entity]) {
        if targets.is_empty() {
            return self.unlink(source);
        }
        let links = self.by_source.entry(source).or_default();
        links.retain(|link| {
            let stays = targets.binary_search(&link.target).is_ok();
            if !stays {
                leave(&mut self.by_target, *link);
            }
            stays
        });
        for &target in targets {
            join(&mut self.by_target, &mut self.next_serial, links, source, target);
        }
    }

    fn unlink(&mut self, source: Entity) {
        for link in self.by_source.remove(&source).into_iter().flatten() {
            leave(&mut self.by_target, link);
        }
    }

    /// Drops all links from and to an entity, and calls `orphaned` with each that was its source.
    pub(super) fn remove_entity(&mut self, entity: Entity, mut orphaned: impl FnMut(Entity)) {
        self.unlink(entity);
        for source in self.by_target.remove(&entity).iter().flat_map(Sources::iter) {
            if let Entry::Occupied(mut links) = self.by_source.entry(source) {
                links.get_mut().retain(|link| link.target != entity);
                if links.get().is_empty() {
                    links.remove();
                }
            }
            orphaned(source);
        }
    }

    /// Gives memory back once most of it is unused.
    pub(super) fn trim(&mut self) {
        const ALWAYS_KEPT: usize = 4096;
        if self.by_source.len().max(ALWAYS_KEPT) < self.by_source.capacity() / 8 {
            self.by_source.shrink_to(self.by_source.capacity() / 4);
            self.by_target.shrink_to(self.by_target.capacity() / 4);
        }
    }
}

#[inline]
fn join(
    by_target: &mut ByEntity<Sources>,
    next_serial: &mut Serial,
    links: &mut Links,
    source: Entity,
    target: Entity,
) {
    let Err(place) = links.binary_search_by_key(&target, |link| link.target) else { return };
    let serial = *next_serial;
    next_serial.0 += 1;
    links.insert(place, Link { target, serial });
    by_target.entry(target).or_default().entries.push((serial, source));
}

fn leave(by_target: &mut ByEntity<Sources>, link: Link) {
    let Entry::Occupied(mut entry) = by_target.entry(link.target) else { return };
    let sources = entry.get_mut();
    if let Ok(place) = sources.entries.binary_search_by_key(&link.serial, |entry| entry.0) {
        sources.entries[place].1 = Entity::NULL;
        sources.gaps += 1;
    }
    if sources.gaps == sources.entries.len() {
        entry.remove();
    } else if sources.gaps * 2 > sources.entries.len() {
        sources.entries.retain(|entry| !entry.1.is_null());
        sources.entries.shrink_to(4 * sources.entries.len());
        sources.gaps = 0;
    }
}

#[derive(Resource, Clone, Default)]
pub struct Relations(pub(super) Indexes);

/// Sorted by name.
#[derive(Clone, Default)]
pub(super) struct Indexes(pub(super) Vec<RelationIndex>);

impl Relations {
    /// For each relation, its name and what points at `target` through it.
    pub fn all_sources(&self, target: Entity) -> impl Iterator<Item = (&str, impl Iterator<Item = Entity>)> {
        self.0.0.iter().map(move |index| (index.name.as_str(), index.sources_of(target)))
    }

    #[inline]
    pub(super) fn of(&self, ty: ComponentType) -> Option<&RelationIndex> {
        self.0.0.iter().find(|index| index.ty == Some(ty))
    }

    #[inline]
    pub(super) fn of_mut(&mut self, ty: ComponentType) -> &mut RelationIndex {
        let indexes = &mut self.0.0;
        let place = indexes.iter().position(|index| index.ty == Some(ty)).unwrap_or_else(|| {
            let place = indexes.partition_point(|index| index.ty < Some(ty));
            indexes.insert(
                place,
                RelationIndex { ty: Some(ty), name: ty.name().to_owned(), ..Default::default() },
            );
            place
        });
        &mut indexes[place]
    }
}

/// For each relation's name, each target with its sources.
type Stored = Vec<(String, Vec<(Entity, Vec<Entity>)>)>;

impl Indexes {
    fn stored(&self) -> Stored {
        let stored = self.0.iter().filter(|index| !index.by_target.is_empty()).map(|index| {
            let lists = index.by_target.iter().map(|(&target, sources)| (target, sources.iter().collect()));
            let mut lists: Vec<_> = lists.collect();
            lists.sort_unstable_by_key(|(target, _)| *target);
            (index.name.clone(), lists)
        });
        stored.collect()
    }
}

impl Data for Indexes {
    fn describe(schema: &mut Schema) -> ShapeId {
        Stored::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.stored() == other.stored()
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.stored().encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let indexes = Stored::decode(decoder)?.into_iter().map(|(name, lists)| {
            let mut index = RelationIndex { name, ..Default::default() };
            for (target, sources) in lists {
                sources
                    .into_iter()
                    .filter(|source| !source.is_null())
                    .for_each(|source| index.link(source, target));
            }
            index
        });
        Ok(Self(indexes.collect()))
    }
}
