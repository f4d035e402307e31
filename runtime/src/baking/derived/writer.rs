//! Collecting a parameter's overlays while its system runs, and [`Derived`], the plainest such parameter.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::commands::Commands;
use kiln_ecs_core::component::{BakingRole, ComponentType, DataComponent, EntityGuid};

use super::overlays::{Overlay, Overlays, Owner};

/// The overlays that one parameter has added and withdrawn during a run of its system.
pub struct Writer {
    /// Increases with the system's position in the schedule, because systems are prepared in order.
    number: u64,
    withdrawn: Vec<Owner>,
    overlays: Vec<Overlay>,
    /// The first misuse, which fails the system.
    misuse: Option<Error>,
}

impl Default for Writer {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            withdrawn: Vec::new(),
            overlays: Vec::new(),
            misuse: None,
        }
    }
}

impl Writer {
    pub(super) fn owner(&self, entity: Entity, guid: Option<Guid>) -> Owner {
        Owner { writer: self.number, guid, entity }
    }

    pub(super) fn withdraw(&mut self, owner: Owner) {
        self.withdrawn.push(owner);
    }

    pub(super) fn add<T: DataComponent>(&mut self, owner: Owner, entity: Entity, value: T) {
        let ty = ComponentType::of::<T>();
        if ty.is::<EntityGuid>() {
            return self
                .refuse("a baking system cannot choose an entity's guid".to_owned(), "derive another type");
        }
        self.refuse_temporary(ty);
        self.overlays.push(Overlay { owner, entity, value: Box::new(value) });
    }

    pub(super) fn refuse_temporary(&mut self, ty: ComponentType) {
        if ty.baking_role() == BakingRole::Temporary {
            let message = format!("`{ty}` is temporary, and what is derived has to last from pass to pass");
            self.refuse(message, "mark it `#[baking_type]` instead");
        }
    }

    pub(super) fn refuse(&mut self, message: String, help: &str) {
        self.misuse.get_or_insert_with(|| Error::new(ErrorKind::InvalidOperation, message).with_help(help));
    }

    /// Queues the collected overlays in the system's commands.
    pub(super) fn flush(&mut self, commands: &mut Commands) {
        let withdrawn = std::mem::take(&mut self.withdrawn);
        let overlays = std::mem::take(&mut self.overlays);
        if let Some(misuse) = self.misuse.take() {
            commands.run(move |_| -> Result<()> { Err(misuse) });
        } else if !withdrawn.is_empty() || !overlays.is_empty() {
            commands.run(move |world| Overlays::replace(world, withdrawn, overlays));
        }
    }
}

/// A baking system's parameter for adding components that last until the system's next run. Kiln withdraws whatever
/// that run does not add again.
///
/// It suits a few results that depend on many entities. For one result per entity, use
/// [`DerivedFrom`](super::DerivedFrom), which skips the entities that have not changed.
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
    owner: Owner,
}

impl<'r> Derived<'r> {
    pub(super) fn new(writer: &'r mut Writer) -> Self {
        Self { owner: Self::owner(writer), writer }
    }

    /// The single owner of everything that `writer` adds.
    pub(super) fn owner(writer: &Writer) -> Owner {
        writer.owner(Entity::NULL, None)
    }

    /// Adds the component to `entity`, once the system has run. An existing value is hidden until this one is
    /// withdrawn.
    pub fn add<T: DataComponent>(&mut self, entity: Entity, component: T) {
        self.writer.add(self.owner, entity, component);
    }
}

impl fmt::Debug for Derived<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derived").finish_non_exhaustive()
    }
}
