//! The components that the world itself gives a meaning to.

use std::fmt;
use std::sync::Arc;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_macros::Component;
use xxhash_rust::xxh3::xxh3_64;

use super::ComponentType;

/// Marks a template. Queries skip it unless they name this tag, and its instances do not get the tag.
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
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Disabled;

/// Counts the further reasons why a [`Disabled`] entity is off. It can be switched off both by itself and with an
/// ancestor.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlsoDisabled(pub u32);

/// A member of a linked group. The root holds a `Buffer<Linked>` that starts with itself, and instantiating,
/// despawning or deactivating the root does the same to every member.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(buffer)]
pub struct Linked(pub Entity);

/// The identity of a baked entity, which lasts from one bake to the next. Instances share their template's.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityGuid(pub Guid);

/// What an entity is called in messages and tools.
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
