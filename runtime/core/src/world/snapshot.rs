//! Copying a world's state, to go back to it later.

use std::any::Any;
use std::fmt;

use kiln_ecs_base::diagnostic::Result;

use super::{World, WorldId};
use crate::component::ComponentType;
use crate::storage::{ComponentValue, Rows, SlotState, StoreCopy, Transients, Version};

/// A copy of a world: its entities in their order, the handles it will give out next, and its resources.
///
/// It shares the chunks that have not changed with the last snapshot that was taken or restored, if that still exists.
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
    pub(crate) store: StoreCopy,
    pub(crate) resources: Vec<ComponentValue>,
    pub(crate) left_out: Vec<ComponentType>,
    /// No version in `store` is later.
    pub(crate) now: Version,
    pub(crate) origin: WorldId,
    /// The state of the systems, if a schedule took the snapshot.
    pub(crate) systems: Option<Box<dyn Any + Send + Sync>>,
}

/// A state that was read from a save, and is not in a world yet.
pub(crate) struct LooseState {
    pub(crate) slots: SlotState,
    /// In query order.
    pub(crate) tables: Vec<Rows>,
    pub(crate) resources: Vec<ComponentValue>,
    /// No version in `tables` is later.
    pub(crate) now: Version,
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
        f.debug_struct("Snapshot").field("entities", &self.store.len()).finish_non_exhaustive()
    }
}

fn is_rolled_back(ty: ComponentType) -> bool {
    !ty.is_transient() && ty.clone_ops().is_ok()
}

impl World {
    /// Copies the world's state. To include the state of systems, use `App::snapshot`.
    ///
    /// # Errors
    /// If an entity has an opaque component that cannot be cloned.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let resources =
            self.resources().filter(|value| is_rolled_back(value.ty())).map(|value| value.to_value());
        let resource_types = self.resources().map(|value| value.ty());
        Ok(Snapshot {
            left_out: resource_types.filter(|&ty| !is_rolled_back(ty) && !ty.is_transient()).collect(),
            store: self.store.copy()?,
            resources: resources.chain(self.unsettled_links().map(Ok)).collect::<Result<_>>()?,
            now: self.store.now(),
            origin: self.id(),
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
        self.try_restore(snapshot, keeps_versions).expect("a snapshot is a copy of a world");
    }

    fn try_restore(&mut self, snapshot: &Snapshot, keeps_versions: bool) -> Result<()> {
        let resources =
            snapshot.resources.iter().map(|value| value.as_ref().to_value()).collect::<Result<_>>()?;
        let is_kept = |ty| !is_rolled_back(ty);
        let is_own_past = snapshot.origin == self.id();
        let rewound = if is_own_past { self.store.rewind(&snapshot.store, keeps_versions)? } else { None };
        if rewound.is_none() {
            let (slots, tables) = snapshot.store.to_rows(keeps_versions)?;
            // Transient components are dropped, since a handle from another world means another entity here.
            let transients = if is_own_past { Transients::Kept } else { Transients::Dropped };
            self.store.advance_to(snapshot.now);
            self.store.replace_all(slots, tables, transients)?;
            self.store.reserve_as_in(&snapshot.store);
        }
        self.journal.reset();
        let _old = self.resources.replace_all(resources, is_kept);
        if is_own_past {
            self.resources.note_own_past();
        }
        self.resume_links();
        self.add_required_transients();
        Ok(())
    }

    /// Takes over the entities and resources of a save, but for those resources that `is_kept`.
    /// Changes nothing if the save contradicts itself.
    pub(crate) fn become_state(
        &mut self,
        state: LooseState,
        is_kept: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.store.advance_to(state.now);
        self.store.replace_all(state.slots, state.tables, Transients::Dropped)?;
        self.journal.reset();
        let _old = self.resources.replace_all(state.resources, is_kept);
        self.rebuild_links();
        self.add_required_transients();
        Ok(())
    }
}
