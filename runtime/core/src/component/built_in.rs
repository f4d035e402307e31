//! The components that the world itself gives a meaning to.

use std::fmt;
use std::sync::Arc;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_macros::Component;
use xxhash_rust::xxh3::xxh3_64;

use super::{ComponentCache, ComponentType, Derived, Description, MutableComponent, PerEntity, TypeKey};

/// Marks a template. Queries skip it unless they name this tag, and its instances do not get the tag.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let template = world.spawn((Prefab, Name::new("Arrow")));
/// assert_eq!(world.read::<&Name, ()>().count(), 0);
/// world.instantiate(template)?;
/// assert_eq!(world.read::<&Name, ()>().count(), 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefab;

/// Held by the root of a template whose prefab gives that root an `id`. The root's guid comes from the prefab's path,
/// whereas this comes from the `id`, and so survives moving the file. Instances do not get it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemplateId(pub Guid);

/// A hash of an object's `id`, or of a keyed entity's key, so that catching up never pairs two with different ones.
/// It is part of baked output only: no entity of a game gets it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId(u64);

impl ObjectId {
    /// The hash of `id`. Files store it, so it never changes.
    pub fn new(id: &str) -> Self {
        Self(xxh3_64(id.as_bytes()))
    }

    /// The id of a keyed entity, from the guid that it would have without an object.
    pub fn of_key(guid: Guid) -> Self {
        Self(xxh3_64(&guid.to_bits().to_le_bytes()))
    }

    pub(crate) fn to_bits(self) -> u64 {
        self.0
    }
}

impl ComponentType {
    /// Whether only a template has it, and its instances do not.
    pub(crate) fn stays_with_template(self) -> bool {
        self.is::<Prefab>() || self.is::<TemplateId>() || self.carried().is_some()
    }
}

/// Marks an entity that is switched off. Queries skip it unless they name this tag.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let trap = world.spawn(Name::new("Trap"));
/// world.set_active(trap, false)?;
/// assert!(world.has::<Disabled>(trap) && world.read::<&Name, ()>().is_empty());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Disabled;

/// Counts the further reasons why a [`Disabled`] entity is off. It can be switched off both by itself and with an
/// ancestor.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlsoDisabled(pub u32);

/// A member of a linked group. The root holds a `Buffer<Linked>` that starts with itself, and instantiating,
/// despawning or deactivating the root does the same to every member.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let (squad, scout) = (world.spawn(()), world.spawn(()));
/// world.add(squad, Buffer::from([Linked(squad), Linked(scout)]))?;
/// world.despawn(squad);
/// assert!(!world.is_alive(scout));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// Baking gives each template a linked group, through which a patch finds the members of each instance. The group lists
/// the root, and then each descendant followed by its additional entities, without those that are not output.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(buffer)]
pub struct Linked(pub Entity);

/// The identity of a baked entity, which lasts from one bake to the next. Instances share their template's.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system(baking)]
/// fn list_in_a_fixed_order(objects: Query<(&EntityGuid, &Name)>) {
///     let mut objects: Vec<_> = objects.iter().collect();
///     objects.sort_by_key(|&(guid, _)| guid);
/// }
/// ```
///
/// The guid of an object with an `id` follows from the id. Otherwise it follows from the object's parent, its name, and
/// its place among the siblings that have that name and no id. The path of the scene's own file is no part of a guid.
/// The guids of a template follow from the prefab's path relative to that file.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityGuid(pub Guid);

/// What an entity is called in messages and tools.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let gate = world.spawn(Name::new("Gate"));
/// assert_eq!(world.get::<Name>(gate).unwrap().as_str(), "Gate");
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(Arc<str>);

impl Name {
    /// A name that says `text`.
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Marks a despawned entity that still exists because it has cleanup components.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Remnant;

/// Marks an entity that is no part of the game's state: a particle, a floating number, a camera.
///
/// Its handle comes from a range of its own, so it shifts no other entity's. Snapshots, saves and the state hash pass it
/// over, and the ticks of a match never see it. It can have any component, and a parent in the state, with which it
/// goes. The state must not hold its handle.
///
/// An entity gets the tag when it is spawned, and keeps it.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// let mut world = World::new();
/// let torch = world.spawn(Name::new("Torch"));
/// let before = world.state_hash();
/// let spark = world.spawn((Transient, Parent(torch), LocalTransform::IDENTITY));
/// assert_eq!(world.state_hash(), before);
/// world.despawn(torch);
/// assert!(!world.contains(spark));
/// ```
///
/// In a match, presentation spawns these. When presentation begins, those whose parent, state or section has gone are
/// removed too. Live edits do not reach `Transient` instances of a template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transient;

impl super::Component for Transient {
    type Storage = PerEntity;
    const KEY: TypeKey =
        TypeKey { is_transient_tag: true, ..TypeKey::new("Transient", Some("kiln.Transient"), false) };

    fn description() -> Description<Self> {
        Description::opaque(module_path!(), "Transient").cloned()
    }

    #[inline(always)]
    fn cache() -> Option<&'static ComponentCache<Self>> {
        static CACHE: ComponentCache<Transient> = ComponentCache::empty();
        Some(&CACHE)
    }
}

impl MutableComponent for Transient {
    const ONLY_BY_DERIVE: Derived = Derived;
}
