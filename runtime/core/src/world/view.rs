//! Keeping the view and the state apart.
//!
//! The *view* is what belongs to one process: `Transient` entities, transient components and resources, and
//! `Interpolated`. It may refer to the state, but never the other way round.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::{Relations, World, each_reference, rows_changed};
use crate::component::ComponentType;
use crate::storage::{ComponentSlice, Strangers, Version};

/// A moment from which writes to the state are looked for. See [`World::mark_state`].
pub struct StateMark {
    version: Version,
    entities: usize,
    replacements: u64,
}

#[cold]
pub(super) fn held_by_state(holder: &str, ty: ComponentType, handle: Entity) -> Error {
    let message = format!("the `{ty}` of {holder} holds the handle of the `Transient` entity {handle}");
    Error::new(ErrorKind::InvalidOperation, message)
        .with_help("the state cannot refer to the view; keep the handle in a transient component or resource")
}

fn transient_handle_in(values: ComponentSlice<'_>) -> Option<Entity> {
    let mut found = None;
    each_reference(values, &mut |handle| found = found.or(handle.is_transient().then_some(handle)));
    found
}

impl World {
    /// Runs `work` while every `Transient` entity passes for dead. Afterwards those whose parents have gone follow them.
    #[doc(hidden)]
    pub fn without_view<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let was_shown = self.hide_view();
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        if was_shown {
            self.show_view(&Strangers::These(Default::default()));
        }
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// Returns false if it was hidden already.
    #[doc(hidden)]
    pub fn hide_view(&mut self) -> bool {
        if self.store.is_view_hidden() {
            return false;
        }
        if self.store.has_view_tables() {
            self.settle_links();
            self.leave_view_links();
        }
        self.store.hide_view();
        true
    }

    pub(super) fn show_view(&mut self, strangers: &Strangers) {
        self.store.show_view();
        self.follow_view_links(strangers);
    }

    /// Lets the view follow the entities that have gone without being despawned one by one.
    pub(crate) fn drop_stale_view_links(&mut self) {
        self.without_view(|_| {});
    }

    /// Undoes [`World::hide_view`].
    #[doc(hidden)]
    pub fn show_view_again(&mut self) {
        self.show_view(&Strangers::These(Default::default()));
    }

    /// Fails if the state holds the handle of a `Transient` entity. It looks only at what was written since it last did.
    pub(crate) fn check_no_transient_handles(&self) -> Result<()> {
        if !self.store.has_view_tables() {
            return Ok(());
        }
        let since = self.store.comparable(Version(self.handles_checked.load(Relaxed)));
        let now = self.checkpoint();
        for table in self.store.state_tables() {
            for ty in table
                .columns()
                .iter()
                .map(|column| column.ty())
                .filter(|ty| ty.has_entities() && !ty.is_shared())
            {
                let values = table.values(ty).expect("it is a column here");
                for rows in rows_changed(table, ty, since)
                    .filter(|rows| transient_handle_in(values.range(rows.clone())).is_some())
                {
                    for row in rows {
                        if let Some(handle) = transient_handle_in(values.range(row..row + 1)) {
                            return Err(held_by_state(
                                &format!("entity {}", table.entities()[row]),
                                ty,
                                handle,
                            ));
                        }
                    }
                }
            }
        }
        // Events are passed over: presentation sends them too, and they expire.
        let may_hold =
            |ty: ComponentType| ty.has_entities() && !ty.is::<Relations>() && ty.event_ops().is_none();
        for resource in self.resources().filter(|resource| may_hold(resource.ty())) {
            if let Some(handle) = transient_handle_in(resource.as_slice()) {
                return Err(held_by_state("the world", resource.ty(), handle));
            }
        }
        self.handles_checked.store(now.0, Relaxed);
        Ok(())
    }

    /// Starts to look for writes to the state.
    #[doc(hidden)]
    pub fn mark_state(&mut self) -> StateMark {
        self.resources.written = Some(Vec::new());
        StateMark {
            version: self.checkpoint(),
            entities: self.store.state_len(),
            replacements: self.store.replacements,
        }
    }

    /// What was done to the state since `mark`, in words, passing over the resources that are `exempt`. It ends the look.
    #[doc(hidden)]
    pub fn state_written_since(
        &mut self,
        mark: &StateMark,
        exempt: &dyn Fn(ComponentType) -> bool,
    ) -> Option<String> {
        let resources = self.resources.written.take().unwrap_or_default();
        if let Some(ty) = resources.into_iter().find(|&ty| !ty.is_transient() && !exempt(ty)) {
            return Some(format!("changed the resource `{ty}`"));
        }
        if self.store.state_len() != mark.entities || self.store.replacements != mark.replacements {
            return Some("spawned or despawned an entity that is not `Transient`".to_owned());
        }
        for (_, table) in self.store.all_tables().filter(|(_, table)| !table.is_view()) {
            if table.order.latest() > mark.version {
                return Some("added or removed a component or an entity of the state".to_owned());
            }
            if let Some(column) =
                table.columns().iter().find(|column| column.sides.versions.latest() > mark.version)
            {
                return Some(format!(
                    "borrowed for writing the `{}` of an entity that is not `Transient`",
                    column.ty()
                ));
            }
        }
        None
    }
}
