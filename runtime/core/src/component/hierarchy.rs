//! The components that make trees of entities.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Component;

/// The entity that this one moves with. Add, change or remove it freely, and the child lists follow.
///
/// It is a [`Relation`](super::Relation), so [`World::ancestors`](crate::World::ancestors) and
/// [`Related`](crate::Related) work with it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(relation, when_target_goes = keep)]
pub struct Parent(pub Entity);

/// An element of `Buffer<Child>`, which Kiln keeps on every entity that is a [`Parent`]. Only read it.
///
/// While thousands of children leave one very long list one by one, it can hold null entries until a system next runs.
/// [`World::children`](crate::World::children) passes over them.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(buffer, cleanup)]
pub struct Child(pub Entity);

/// Where a baked child stands among its siblings in the file. Loading and patching sort child lists by it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiblingRank(pub u32);

/// Children have this in saved games of version 1. Resuming removes it.
#[derive(Component, Clone, Copy, Debug)]
#[component(cleanup)]
pub struct ListedUnder(Entity);
