//! Copying a world's state, to go back to it later.

use std::fmt;

use kiln_ecs_base::diagnostic::Result;

use super::{SystemState, World, WorldId};
use crate::component::{ComponentType, Required};
use crate::storage::{ComponentValue, Rows, SlotState, StoreCopy, Transients, Version};

/// A copy of a world: its entities in their order, the handles it will give out next, its resources, and the state of
/// its systems: their `Local`s, switches, unread events, waiting commands, and what their change filters have seen.
///
/// It shares the chunks that have not changed with the last snapshot that was taken or restored, if that still exists.
///
/// Transient components and resources, and thread-bound resources, are not in it, and are not rolled back.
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
    /// No version in `store` is later.
    pub(crate) now: Version,
    pub(crate) origin: WorldId,
    systems: Vec<SystemState>,
}

/// A state that was read from a save, and is not in a world yet.
pub(crate) struct LooseState {
    pub(crate) slots: SlotState,
    /// In query order.
    pub(crate) tables: Vec<Rows>,
    pub(crate) resources: Vec<ComponentValue>,
    pub(crate) systems: Vec<SystemState>,
    /// No version in `tables` is later.
    pub(crate) now: Version,
}

/// A component that a type requires, and did not when it was saved.
pub(crate) struct GainedRequirement {
    pub(crate) of: ComponentType,
    pub(crate) required: &'static Required,
    /// False if the save does not say what was required. It then counts as new if no holder has it.
    pub(crate) is_certain: bool,
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("entities", &self.store.len()).finish_non_exhaustive()
    }
}

/// Whether a resource stays as it is when a snapshot is restored.
pub(crate) fn outlasts_restore(ty: ComponentType) -> bool {
    ty.is_transient() || ty.clone_ops().is_err()
}

impl World {
    /// Copies the world's state, with that of its systems.
    ///
    /// # Errors
    /// If an opaque component, resource or unread event, or a waiting command, cannot be cloned; or if the world's
    /// systems are running.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let systems = self.resources.systems.states()?;
        self.check_none_left_out(
            outlasts_restore,
            "copied",
            "derive `Clone` and declare it `(opaque, clone)`",
        )?;
        let resources =
            self.resources().filter(|value| !outlasts_restore(value.ty())).map(|value| value.to_value());
        Ok(Snapshot {
            store: self.store.copy()?,
            resources: resources.chain(self.unsettled_links().map(Ok)).collect::<Result<_>>()?,
            now: self.store.now(),
            origin: self.id(),
            systems,
        })
    }

    /// Goes back to a snapshot, of this world or another, so that the same input gives the same frames again. No hook
    /// runs. A system that is not in the snapshot keeps its state, and sees everything as changed.
    ///
    /// If it is of this world, each entity that lives both before and after keeps its transient components.
    ///
    /// Running systems cannot go back. If a system calls this with a snapshot that has systems, nothing changes, and the
    /// frame returns an error.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let has_systems = !snapshot.systems.is_empty() && !self.resources.systems.is_empty();
        if has_systems && self.resources.systems.are_running() {
            self.resources.systems.has_refused_restore = true;
            return;
        }
        self.note_clock_settings();
        self.try_restore(snapshot, has_systems).expect("a snapshot is a copy of a world");
        self.set_system_states(&snapshot.systems, outlasts_restore);
        self.was_resumed = false;
    }

    /// With `keeps_versions`, change filters see what they would have seen when the snapshot was taken.
    fn try_restore(&mut self, snapshot: &Snapshot, keeps_versions: bool) -> Result<()> {
        let resources =
            snapshot.resources.iter().map(|value| value.as_ref().to_value()).collect::<Result<_>>()?;
        let is_own_past = snapshot.origin == self.id();
        let rewound = if is_own_past { self.store.rewind(&snapshot.store, keeps_versions)? } else { None };
        // The old values are dropped last, when the world is whole again.
        let _replaced;
        if rewound.is_none() {
            let (slots, tables) = snapshot.store.to_rows(keeps_versions)?;
            // Transient components are dropped, since a handle from another world means another entity here.
            let transients = if is_own_past { Transients::Kept } else { Transients::Dropped };
            self.store.advance_to(snapshot.now);
            _replaced = self.store.replace_all(slots, tables, transients)?;
            self.store.reserve_as_in(&snapshot.store);
        }
        self.journal.reset();
        let _old = self.resources.replace_all(resources, outlasts_restore);
        if is_own_past {
            self.resources.note_own_past();
        }
        self.resume_links();
        self.add_required_transients();
        Ok(())
    }

    /// Takes over the state of a save, but for those resources that `is_kept`.
    /// Changes nothing if the save contradicts itself.
    pub(crate) fn become_state(
        &mut self,
        state: LooseState,
        gained: &[GainedRequirement],
        is_kept: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.store.advance_to(state.now);
        let _replaced = self.store.replace_all(state.slots, state.tables, Transients::Dropped)?;
        self.journal.reset();
        self.note_clock_settings();
        let _old = self.resources.replace_all(state.resources, is_kept);
        gained.iter().for_each(|gained| self.meet(gained));
        self.rebuild_links();
        self.add_required_transients();
        self.set_system_states(&state.systems, ComponentType::is_opaque);
        self.was_resumed = true;
        Ok(())
    }

    fn meet(&mut self, &GainedRequirement { of, required, is_certain }: &GainedRequirement) {
        let has = |entity, ty| self.is_alive(entity) && self.store.column_of_type(entity, ty).is_some();
        let holders = self.store.tables_in_order_with(of).flat_map(|table| table.entities()).copied();
        let holders: Vec<_> = holders.filter(|&holder| has(holder, of)).collect();
        if is_certain || !holders.iter().any(|&holder| has(holder, required.ty())) {
            holders.into_iter().for_each(|holder| self.add_unobserved(holder, required));
        }
    }
}
