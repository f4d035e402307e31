//! Copying a world's state, to go back to it later.

use std::any::Any;
use std::fmt;

use super::{World, WorldId};
use crate::component::ComponentType;
use crate::diagnostic::Result;
use crate::storage::{ComponentValue, Rows, SlotState, Transients, Version};

/// A copy of a world: its entities in their order, the handles it will give out next, and its resources.
///
/// Transient components and resources, thread-bound resources, and opaque resources that cannot be cloned are not
/// in it, and are not rolled back. [`left_out`](Self::left_out) lists the last kind.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// let mut world = World::new();
/// let vase = world.spawn(Name::new("Vase"));
/// let before = world.snapshot()?;
/// world.despawn(vase);
/// world.restore(&before);
/// assert!(world.is_alive(vase));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct Snapshot {
    pub(crate) slots: SlotState,
    /// In the order of queries.
    pub(crate) tables: Vec<Rows>,
    pub(crate) resources: Vec<ComponentValue>,
    pub(crate) left_out: Vec<ComponentType>,
    /// No version in `tables` is later.
    pub(crate) now: Version,
    /// The world that it was taken of, unless it was read from a file.
    pub(crate) origin: Option<WorldId>,
    /// The state of the systems, if a schedule took the snapshot.
    pub(crate) systems: Option<Box<dyn Any + Send + Sync>>,
}

impl Snapshot {
    /// The resources that it lacks only because they are opaque and cannot be cloned. Declare each
    /// `(opaque, clone)` to roll it back, or `transient` to say that it need not be.
    pub fn left_out(&self) -> &[ComponentType] {
        &self.left_out
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entities: usize = self.tables.iter().map(|rows| rows.entities.len()).sum();
        f.debug_struct("Snapshot").field("entities", &entities).finish_non_exhaustive()
    }
}

fn is_rolled_back(ty: ComponentType) -> bool {
    !ty.is_transient() && ty.clone_ops().is_ok()
}

impl World {
    /// Copies the world's state. To include the state of systems, use [`App::snapshot`](crate::App::snapshot).
    ///
    /// # Errors
    /// If an entity has an opaque component that cannot be cloned.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let tables = self.store.tables_in_order().map(|(_, table)| table.clone_rows());
        let resources =
            self.resources().filter(|value| is_rolled_back(value.ty())).map(|value| value.to_value());
        let resource_types = self.resources().map(|value| value.ty());
        Ok(Snapshot {
            left_out: resource_types.filter(|&ty| !is_rolled_back(ty) && !ty.is_transient()).collect(),
            slots: self.store.slot_state(),
            tables: tables.collect::<Result<_>>()?,
            resources: resources.collect::<Result<_>>()?,
            now: self.store.now(),
            origin: Some(self.id()),
            systems: None,
        })
    }

    /// Goes back to a snapshot, of this world or another. Every component then counts as changed.
    ///
    /// If it is of this world, each entity that lives both before and after keeps its transient components.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.restore_copy(snapshot, false);
    }

    /// With `keeps_versions`, change filters see what they would have seen when the snapshot was taken.
    pub(crate) fn restore_copy(&mut self, snapshot: &Snapshot, keeps_versions: bool) {
        let copy = || -> Result<Snapshot> {
            let tables = snapshot.tables.iter().map(|rows| {
                let mut rows = rows.try_clone()?;
                if !keeps_versions {
                    rows.forget_versions();
                }
                Ok(rows)
            });
            let resources = snapshot.resources.iter().map(|value| value.as_ref().to_value());
            let tables = tables.collect::<Result<_>>()?;
            let resources = resources.collect::<Result<_>>()?;
            Ok(Snapshot {
                slots: snapshot.slots.clone(),
                tables,
                resources,
                left_out: Vec::new(),
                now: snapshot.now,
                origin: snapshot.origin,
                systems: None,
            })
        };
        let restored = copy().and_then(|copy| self.become_snapshot(copy, |ty| !is_rolled_back(ty)));
        restored.expect("a snapshot is a copy of a world");
    }

    /// Takes over the snapshot's entities and resources, but for those resources that `is_kept`.
    /// Changes nothing if the snapshot contradicts itself.
    pub(crate) fn become_snapshot(
        &mut self,
        snapshot: Snapshot,
        is_kept: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.store.advance_to(snapshot.now);
        // A handle from another world or run says nothing of which entity is meant.
        let is_own_past = snapshot.origin == Some(self.id());
        let transients = if is_own_past { Transients::Kept } else { Transients::Dropped };
        self.replace_entities(snapshot.slots, snapshot.tables, transients)?;
        let _old = self.resources.replace_all(snapshot.resources, is_kept);
        if is_own_past {
            self.resources.note_own_past();
        }
        self.rebuild_links();
        Ok(())
    }
}
