//! The components that make trees of entities.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Component;

use super::{Buffer, ComponentType};

/// The entity that this one moves with, and is despawned with. Add, change or remove it freely, and the child lists
/// follow.
///
/// It is a [`Relation`](super::Relation), so [`World::ancestors`](crate::World::ancestors) and
/// [`Related`](crate::Related) work with it.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let ship = world.spawn(LocalTransform::IDENTITY);
/// let mast = world.spawn((LocalTransform::from_position(Vec3::Y), Parent(ship)));
/// assert!(world.children(ship).eq([mast]));
/// ```
///
/// Child lists are right as soon as a `Parent` is added, replaced or removed, and an instance is made with them. If a
/// system writes `Parent` through `&mut`, `World::children` is right at once, and `Buffer<Child>` when that system
/// ends.
///
/// An entity that gets another parent, or none, leaves its owner and each linked group that does not hold the new
/// parent. It stays in its scene and section. A link that would make a cycle is not kept, and is an error from
/// `set_parent` or from the frame.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(relation, when_target_goes = despawn)]
pub struct Parent(pub Entity);

/// An element of `Buffer<Child>`, which Kiln keeps on every entity that has children. Treat it as read-only.
///
/// While thousands of children leave one very long list one by one, it can hold null entries until a system next runs.
/// [`World::children`](crate::World::children) passes over them.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let ship = world.spawn(());
/// let mast = world.spawn(Parent(ship));
/// assert_eq!(world.get::<Buffer<Child>>(ship).unwrap()[0].0, mast);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(buffer)]
pub struct Child(pub Entity);

/// Held by a baked entity that lies inside another in its scene file but does not move with it, and so has no
/// [`Parent`]. It still belongs to that owner's tree, and is despawned with it.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(Authoring)]
/// struct Loot;
///
/// #[baker]
/// fn bake_loot(_: &Loot, baker: &mut Baker) {
///     // With no owner, the loot outlives the monster that it is written in.
///     baker.add(baker.entity(TransformUsage::DYNAMIC | TransformUsage::WORLD_SPACE), PartOf::NONE);
/// }
/// ```
///
/// The owner is the nearest ancestor whose entity is in the baked output. For an additional entity, the search starts
/// at its own object. If that ancestor is in another section, the owner is the nearest ancestor in section 0, if there
/// is one.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(relation, when_target_goes = despawn)]
pub struct PartOf(pub Entity);

impl PartOf {
    /// A baker adds this to an entity that must outlive the object it is written in. The entity then gets no `PartOf`.
    pub const NONE: Self = Self(Entity::NULL);
}

/// Where a baked child stands among its siblings in the file. Loading and patching sort child lists by it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiblingRank(pub u32);

/// Children have this in saved games of version 1. Resuming removes it.
#[derive(Component, Clone, Copy, Debug)]
#[component(cleanup)]
pub struct ListedUnder(Entity);

impl ComponentType {
    /// Whether it is one of the relations that make the entity tree.
    #[inline]
    pub(crate) fn is_tree_link(self) -> bool {
        self.is::<Parent>() || self.is::<PartOf>()
    }

    /// Whether it is a relation without cycles, whose targets list their sources in a `Buffer<Child>`.
    #[inline]
    pub(crate) fn lists_sources_on_target(self) -> bool {
        self.is::<Parent>()
    }

    /// Whether it belongs to one entity in one world, so that baked output and single copies leave it out.
    pub(crate) fn is_bound_to_entity(self) -> bool {
        self.is_cleanup() || self.is::<Buffer<Child>>()
    }
}
