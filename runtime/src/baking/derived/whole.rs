//! Writes that last until their system runs again.

use std::fmt;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::DataComponent;

use super::overlays::Reason;
use super::writer::Writer;

/// A baking system's way to add components that Kiln withdraws: what a run does not add again is taken back.
///
/// It suits a few results that follow from many entities. For a result from each entity, [`DerivedFrom`](super::DerivedFrom)
/// spares the work for those that have not changed.
///
/// ```
/// use kiln_ecs::EntityGuid;
/// use kiln_ecs::baking::Derived;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Strength(u32);
///
/// #[derive(Component, Clone)]
/// struct Boss;
///
/// #[system(baking)]
/// fn crown(monsters: Query<(&Strength, &EntityGuid, Entity)>, mut derived: Derived) {
///     if let Some((.., strongest)) = monsters.iter().max_by_key(|&(strength, guid, _)| (strength.0, guid)) {
///         derived.add(strongest, Boss);
///     }
/// }
/// ```
pub struct Derived<'r> {
    writer: &'r mut Writer,
    reason: Reason,
}

impl<'r> Derived<'r> {
    pub(super) fn new(writer: &'r mut Writer) -> Self {
        Self { reason: Self::reason(writer), writer }
    }

    /// The one reason for all that `writer` adds.
    pub(super) fn reason(writer: &Writer) -> Reason {
        writer.reason(Entity::NULL, None)
    }

    /// Gives `entity` the component once the system has run. It covers one that the entity has, which shows again later.
    pub fn add<T: DataComponent>(&mut self, entity: Entity, component: T) {
        self.writer.add(self.reason, entity, component);
    }
}

impl fmt::Debug for Derived<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derived").finish_non_exhaustive()
    }
}
