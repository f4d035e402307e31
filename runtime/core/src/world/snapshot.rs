//! Copying a world's state, to go back to it later.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use kiln_ecs_base::diagnostic::Result;

use super::{SystemState, World, WorldId};
use crate::component::{ComponentType, Required};
use crate::storage::{ComponentValue, Rows, SlotState, StoreCopy, Strangers, Survival, Version};

/// A copy of a world: its entities in their order, the handles it will give out next, its resources, and the state of
/// its systems: their `Local`s, switches, unread events, waiting commands, and what their change filters have seen.
///
/// It shares the chunks that have not changed with the last snapshot that was taken or restored, if that still exists.
///
/// [`Transient`](crate::Transient) entities, transient components and resources, and thread-bound resources are not in
/// it, and are not rolled back.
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
///
/// A restore rewrites only the chunks that differ. Resources and opaque components are copied whole. Child lists and
/// relations are checked whole if any link differs, and everything is copied if a shared value has lost its last
/// entity.
pub struct Snapshot {
    pub(crate) store: StoreCopy,
    pub(crate) resources: Vec<ComponentValue>,
    /// No version in `store` is later.
    pub(crate) now: Version,
    pub(crate) origin: WorldId,
    pub(crate) systems: Vec<SystemState>,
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

impl Snapshot {
    /// The copy of a resource.
    #[doc(hidden)]
    pub fn resource<T: 'static>(&self) -> Option<&T> {
        self.resources.iter().find_map(|value| value.as_ref().downcast())
    }
}

/// Whether a resource stays as it is when a snapshot is restored.
pub(crate) fn outlasts_restore(ty: ComponentType) -> bool {
    ty.is_transient() || ty.clone_ops().is_err()
}

impl World {
    /// Copies the world's state, with that of its systems.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let before = world.snapshot()?;
    /// world.spawn(Name::new("Mistake"));
    /// world.restore(&before);
    /// assert!(world.is_empty());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an opaque component, resource or unread event, or a waiting command, cannot be cloned; if the state holds
    /// the handle of a `Transient` entity; or if the world's systems are running.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let systems = self.resources.systems.states()?;
        self.check_none_left_out(
            outlasts_restore,
            "copied",
            "derive `Clone` and declare it `(opaque, clone)`",
        )?;
        self.check_no_transient_handles()?;
        self.snapshot_with(systems)
    }

    /// A snapshot with these states of systems, which can be taken between two systems.
    pub(crate) fn snapshot_with(&self, systems: Vec<SystemState>) -> Result<Snapshot> {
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
    /// If it is of this world, each entity that lives both before and after keeps its transient components, and its
    /// `Transient` children. Presentation sees the others as new.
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
        self.was_resumed = false;
        let restored = self.replace_state(|world| {
            let strangers = world.try_restore(snapshot, has_systems)?;
            world.set_system_states(&snapshot.systems, outlasts_restore, &strangers);
            Ok(strangers)
        });
        restored.expect("a snapshot is a copy of a world");
    }

    /// A world without systems that has the state of a snapshot of this one, and the versions that its systems go by.
    pub(crate) fn as_of(&self, snapshot: &Snapshot) -> Result<Self> {
        let mut copy = Self::with_selection(self.selection().clone());
        copy.registry = self.registry().clone().into();
        copy.clock_settings = self.clock_settings;
        copy.replace_state(|copy| copy.try_restore(snapshot, true))?;
        Ok(copy)
    }

    /// Keeps the view out of the way of `replace`, and then lets it follow.
    fn replace_state(&mut self, replace: impl FnOnce(&mut Self) -> Result<Strangers>) -> Result<()> {
        let was_shown = self.hide_view();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| replace(self)));
        match &outcome {
            Ok(Ok(strangers)) if was_shown => self.show_view(strangers),
            _ if was_shown => self.show_view_again(),
            _ => {}
        }
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)).map(drop)
    }

    /// With `keeps_versions`, change filters see what they would have seen when the snapshot was taken.
    fn try_restore(&mut self, snapshot: &Snapshot, keeps_versions: bool) -> Result<Strangers> {
        let resources =
            snapshot.resources.iter().map(|value| value.as_ref().to_value()).collect::<Result<_>>()?;
        let is_own_past = snapshot.origin == self.id();
        // A handle from another world means another entity here.
        let now = self.store.checkpoint();
        let survival = if is_own_past { self.lineage.go_to(snapshot.now, now) } else { Survival::None };
        let rewound =
            if is_own_past { self.store.rewind(&snapshot.store, keeps_versions, survival)? } else { None };
        // The old values are dropped last, when the world is whole again.
        let (_rewound, _replaced, mut strangers);
        if let Some(done) = rewound {
            (_rewound, strangers) = done;
        } else {
            let (slots, tables) = snapshot.store.to_rows(keeps_versions)?;
            self.store.advance_to(snapshot.now);
            (_replaced, strangers) = self.store.replace_all(slots, tables, survival)?;
            self.store.reserve_as_in(&snapshot.store);
        }
        if !is_own_past {
            self.lineage.cut(self.store.checkpoint());
        }
        self.doubt_view_targets(survival, now, &mut strangers);
        self.store.attach_as_in(&snapshot.store);
        self.journal.reset();
        let _old = self.resources.replace_all(resources, outlasts_restore);
        if is_own_past {
            self.resources.note_own_past();
        }
        self.resume_links();
        self.add_required_transients();
        Ok(strangers)
    }

    /// Takes over the state of a save, but for those resources that `is_kept`.
    /// Changes nothing if the save contradicts itself.
    pub(crate) fn become_state(
        &mut self,
        state: LooseState,
        gained: &[GainedRequirement],
        is_kept: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.replace_state(|world| {
            world.store.advance_to(state.now);
            let (_replaced, strangers) =
                world.store.replace_all(state.slots, state.tables, Survival::None)?;
            world.lineage.cut(world.store.checkpoint());
            world.journal.reset();
            world.note_clock_settings();
            let _old = world.resources.replace_all(state.resources, is_kept);
            gained.iter().for_each(|gained| world.meet(gained));
            world.rebuild_links();
            world.add_required_transients();
            world.set_system_states(&state.systems, ComponentType::is_opaque, &strangers);
            world.was_resumed = true;
            Ok(strangers)
        })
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
