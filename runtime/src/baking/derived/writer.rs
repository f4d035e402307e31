//! The overlays of one parameter, while its system runs.

use std::sync::atomic::{AtomicU64, Ordering};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::commands::Commands;
use kiln_ecs_core::component::{BakingRole, ComponentType, DataComponent, EntityGuid};

use super::overlays::{Overlay, Overlays, Reason};

pub struct Writer {
    /// A schedule prepares its systems in order, so this goes up with them. Only that order matters.
    number: u64,
    withdrawn: Vec<Reason>,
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
    pub(super) fn reason(&self, entity: Entity, guid: Option<Guid>) -> Reason {
        Reason { writer: self.number, guid, entity }
    }

    pub(super) fn withdraw(&mut self, reason: Reason) {
        self.withdrawn.push(reason);
    }

    pub(super) fn add<T: DataComponent>(&mut self, reason: Reason, entity: Entity, value: T) {
        let ty = ComponentType::of::<T>();
        if ty.is::<EntityGuid>() {
            return self
                .refuse("a baking system cannot choose an entity's guid".to_owned(), "derive another type");
        }
        self.refuse_temporary(ty);
        self.overlays.push(Overlay { reason, entity, value: Box::new(value) });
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

    /// Hands what has been gathered to the system's commands.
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
