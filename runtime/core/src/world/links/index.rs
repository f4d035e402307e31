//! The links of each relation, in both directions.
//!
//! Links can be read off the components, but not the order in which they came. So the indexes are a resource, which
//! snapshots, saves and the state hash include.

use std::collections::BTreeMap;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;
use triomphe::Arc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::SlotMap;
use crate::component::{Child, ComponentType};

/// A source's index in its target's list when it was added. Removals may have moved it forward since.
pub(super) type Place = u32;

/// The targets of one source.
#[derive(Clone)]
enum Targets {
    One(Entity, Place),
    #[expect(clippy::box_collection, reason = "most sources have one target, and their entries stay small")]
    Many(Box<BTreeMap<Entity, Place>>),
}

/// The targets of each source.
#[derive(Clone, Default)]
pub(super) struct BySource(SlotMap<Targets>);

impl BySource {
    /// The source's targets, sorted by handle.
    #[inline]
    pub(super) fn targets_of(&self, source: Entity) -> impl Iterator<Item = Entity> {
        let (one, many) = match self.0.get(source) {
            Some(Targets::One(target, _)) => (Some(*target), None),
            Some(Targets::Many(targets)) => (None, Some(targets.keys().copied())),
            None => (None, None),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }

    /// The target of a source that has exactly one.
    #[inline]
    pub(super) fn only_target_of(&self, source: Entity) -> Option<Entity> {
        if let Targets::One(target, _) = self.0.get(source)? { Some(*target) } else { None }
    }

    #[inline]
    pub(super) fn has(&self, source: Entity, target: Entity) -> bool {
        match self.0.get(source) {
            Some(Targets::One(own, _)) => *own == target,
            Some(Targets::Many(targets)) => targets.contains_key(&target),
            None => false,
        }
    }

    /// Adds a link, or gives it another place.
    #[inline]
    pub(super) fn set(&mut self, source: Entity, target: Entity, place: Place) {
        let Some(targets) = self.0.get_mut(source) else {
            self.0.insert(source, Targets::One(target, place));
            return;
        };
        match targets {
            Targets::One(own, own_place) if *own == target => *own_place = place,
            &mut Targets::One(own, own_place) => {
                let mut both = Box::new(BTreeMap::new());
                both.insert(own, own_place);
                both.insert(target, place);
                *targets = Targets::Many(both);
            }
            Targets::Many(targets) => _ = targets.insert(target, place),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, source: Entity, target: Entity) -> Option<Place> {
        match *self.0.get(source)? {
            Targets::One(own, place) => (own == target).then(|| self.0.remove(source)).map(|_| place),
            Targets::Many(_) => {
                let Some(Targets::Many(targets)) = self.0.get_mut(source) else { return None };
                let place = targets.remove(&target);
                if targets.is_empty() {
                    self.0.remove(source);
                }
                place
            }
        }
    }
}

/// The sources of one target, oldest first.
#[derive(Clone, Default)]
pub(super) struct Sources {
    /// Empty if the target holds the list itself.
    pub(super) list: Vec<Child>,
    /// How many entries are null, because their sources have left.
    pub(super) gaps: usize,
}

/// The links of one relation.
#[derive(Clone)]
pub(crate) struct RelationIndex {
    pub(super) ty: ComponentType,
    pub(super) by_source: BySource,
    pub(super) by_target: SlotMap<Sources>,
}

impl RelationIndex {
    /// The sources that the index itself lists. For `Parent` there are none, since `Buffer<Child>` lists them.
    #[inline]
    pub(in crate::world) fn sources_of(&self, target: Entity) -> impl Iterator<Item = Entity> {
        self.list_of(target).iter().map(|source| source.0).filter(|source| !source.is_null())
    }

    /// As [`sources_of`](Self::sources_of), with the gaps.
    #[inline]
    pub(super) fn list_of(&self, target: Entity) -> &[Child] {
        self.by_target.get(target).map_or(&[], |sources| &sources.list)
    }

    /// The target of a source that has exactly one.
    #[inline]
    pub(crate) fn target_of(&self, source: Entity) -> Option<Entity> {
        self.by_source.only_target_of(source)
    }

    /// Adds a link that is new to a list that the index holds.
    pub(super) fn push(&mut self, source: Entity, target: Entity) {
        let list = &mut self.by_target.get_or_default(target).list;
        self.by_source.set(source, target, list.len() as Place);
        list.push(Child(source));
    }

    /// Drops an entity's entries, but not those at the other ends of its links.
    fn forget(&mut self, entity: Entity) {
        self.by_source.0.remove(entity);
        self.by_target.remove(entity);
    }

    /// Whether saves store it. The order of children is in their buffers, and the order of parts does not matter.
    fn is_stored(&self) -> bool {
        !self.ty.is_tree_link()
    }
}

/// The index of each relation that has been used.
#[derive(Resource, Clone, Default)]
pub struct Relations(pub(super) Indexes);

#[derive(Clone, Default)]
pub(super) struct Indexes {
    /// Sorted by name. A snapshot shares each index until it changes.
    all: Vec<Arc<RelationIndex>>,
    /// The links as read from a file, until the world has checked their handles and types.
    pub(super) unchecked: Stored,
}

impl Relations {
    /// For each relation outside the entity tree, its name and what points at `target` through it.
    pub fn all_sources(&self, target: Entity) -> impl Iterator<Item = (&str, impl Iterator<Item = Entity>)> {
        let indexes = self.indexes().filter(|index| index.is_stored());
        indexes.map(move |index| (index.ty.name(), index.sources_of(target)))
    }

    #[inline]
    pub(super) fn indexes(&self) -> impl Iterator<Item = &RelationIndex> {
        self.0.all.iter().map(|index| &**index)
    }

    #[inline]
    pub(in crate::world) fn of(&self, ty: ComponentType) -> Option<&RelationIndex> {
        self.indexes().find(|index| index.ty == ty)
    }

    #[inline]
    pub(super) fn of_mut(&mut self, ty: ComponentType) -> &mut RelationIndex {
        let indexes = &mut self.0.all;
        let place = indexes.iter().position(|index| index.ty == ty).unwrap_or_else(|| {
            let place = indexes.partition_point(|index| index.ty < ty);
            let index = RelationIndex { ty, by_source: BySource::default(), by_target: SlotMap::default() };
            indexes.insert(place, Arc::new(index));
            place
        });
        Arc::make_mut(&mut indexes[place])
    }

    /// Drops the tree links of entities that were despawned together with the other ends of those links.
    pub(in crate::world) fn forget(&mut self, entities: &[Entity]) {
        for index in self.0.all.iter_mut().filter(|index| !index.is_stored()) {
            let index = Arc::make_mut(index);
            entities.iter().for_each(|&entity| index.forget(entity));
        }
    }

    /// A digest of the order of each relation's sources, which the components do not say.
    pub(in crate::world) fn digests(&self) -> impl Iterator<Item = (ComponentType, u64)> {
        let hash = |target: Entity, sources: &Sources| {
            let sources = sources.list.iter().filter(|source| !source.0.is_null());
            sources.fold(target.to_bits(), |hash, source| {
                xxh3_64_with_seed(&source.0.to_bits().to_le_bytes(), hash)
            })
        };
        let stored = self.indexes().filter(|index| index.is_stored() && index.by_target.len() > 0);
        stored.map(move |index| (index.ty, index.by_target.digest(hash)))
    }
}

/// For each relation's name, each target with its sources.
pub(super) type Stored = Vec<(String, Vec<(Entity, Vec<Entity>)>)>;

impl Indexes {
    fn stored(&self) -> Stored {
        let mut stored = self.unchecked.clone();
        for index in self.all.iter().filter(|index| index.is_stored() && index.by_target.len() > 0) {
            let lists =
                index.by_target.iter().map(|(target, _)| (target, index.sources_of(target).collect()));
            stored.push((index.ty.name().to_owned(), lists.collect()));
        }
        stored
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
        Ok(Self { all: Vec::new(), unchecked: Stored::decode(decoder)? })
    }
}
