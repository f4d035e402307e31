//! The follow-up work of structural changes: required components, relations and observers.
//!
//! Changes are made in *batches*; a lone `add` or `despawn` is a batch of one. Observers of removal are told at once,
//! while the value is still there. All else is noted in the journal, and when the outermost batch ends:
//!
//! 1. required components are added, and relations are brought up to date;
//! 2. observers are told of what was added or replaced;
//! 3. the sources of despawned targets are treated as their relation says, which may lead back to 1;
//! 4. the observers' commands are played, each as a batch of its own.
//!
//! So within a batch no entity appears, goes or moves unless the batch itself says so, and handles and tables that were
//! worked out in advance stay right. A panic in an observer or a destructor is held until all that is done.

use std::any::Any;
use std::collections::VecDeque;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use foldhash::HashMap;
use kiln_ecs_base::entity::Entity;

use super::groups::Memberships;
use super::links::{Cause, Orphan, Unsettled};
use super::observed::Observed;
use super::{Lifecycle, Notice, World};
use crate::component::{Buffer, Child, ComponentType, Parent, SiblingRank};
use crate::storage::{ComponentValue, TableId, Version};

/// Queues keep room for this many entries between batches.
const ALWAYS_KEPT: usize = 4096;

/// Work for step 1.
pub(super) enum Task {
    /// Give the entity the components that its component of this type requires.
    Require(Entity, ComponentType),
    /// A patch took this type from the entity. Give it the default if another of its components requires that.
    RestoreIfRequired(Entity, ComponentType),
    /// The entity's relation of this type may have other targets.
    Relink(Entity, ComponentType, Cause),
    /// The entity's last child has left.
    DropEmptyChildList(Entity),
}

/// Work for step 2: a component that was added, or that replaced another value.
struct Addition {
    entity: Entity,
    ty: ComponentType,
    replaced: Option<ComponentValue>,
}

/// How a value comes to an entity.
pub(super) enum Arrival {
    /// With a new entity.
    Spawned,
    /// With a copy of an entity. A copy gets no required component that its original lacks.
    Copied,
    Added,
    /// With a copy of the old value, if an observer wants it.
    Replacing(Option<ComponentValue>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Batch {
    #[default]
    Closed,
    /// The game's own changes.
    Game,
    /// Loading, patching or closing a scene.
    Scene,
}

#[derive(Default)]
pub(super) struct Journal {
    /// Turns all follow-up work off. Set for a conversion world, which holds only what was baked.
    pub(super) is_off: bool,
    pub(super) observed: Observed,
    pub(super) links: Unsettled,
    pub(super) memberships: Memberships,
    /// The tables that were streamed in with links among them, and when.
    pub(super) streamed_together: HashMap<TableId, Version>,
    /// For those tables, the entities of other sections that they referred to then.
    pub(super) streamed_references: HashMap<TableId, Vec<Entity>>,
    /// How often all entities were replaced or cleared.
    pub(super) resets: u64,
    /// Updates an entity's world matrix before observers learn of the entity. Set if the transform system runs.
    pub(super) place_entity: Option<fn(&mut World, Entity)>,
    pub(super) tasks: VecDeque<Task>,
    additions: VecDeque<Addition>,
    pub(super) orphans: VecDeque<Orphan>,
    /// Baked children whose lists are to be sorted.
    unsorted: Vec<Entity>,
    /// The first panic of the outermost batch. The mutex only makes it `Sync`.
    held_panic: Option<Mutex<Box<dyn Any + Send>>>,
    batch: Batch,
    is_playing_commands: bool,
}

impl Journal {
    /// Whether the open batch loads, patches or closes a scene.
    #[inline]
    pub(super) fn is_scene_work(&self) -> bool {
        self.batch == Batch::Scene
    }

    /// Whether removing a `ty` needs follow-up work.
    #[inline]
    pub(super) fn follows_removal_of(&self, ty: ComponentType) -> bool {
        !self.is_off && (ty.is_relation() || self.observed.watches(ty) || self.is_scene_work())
    }

    /// Whether adding a `ty` needs follow-up work.
    pub(super) fn follows_arrival_of(&self, ty: ComponentType) -> bool {
        !self.is_off && (!ty.required().is_empty() || self.follows_more_than_requirements_of(ty))
    }

    pub(super) fn follows_more_than_requirements_of(&self, ty: ComponentType) -> bool {
        ty.is_relation() || self.observed.watches(ty) || self.is_scene_work() && ty.is::<SiblingRank>()
    }

    fn cause(&self) -> Cause {
        if self.is_scene_work() { Cause::Creation } else { Cause::Edit }
    }

    #[inline]
    pub(super) fn note_arrival(&mut self, entity: Entity, ty: ComponentType, arrival: Arrival) {
        if !ty.required().is_empty() && matches!(arrival, Arrival::Spawned | Arrival::Added) {
            self.tasks.push_back(Task::Require(entity, ty));
        }
        if ty.is_relation() {
            let is_new = matches!(arrival, Arrival::Spawned | Arrival::Copied);
            self.tasks.push_back(Task::Relink(
                entity,
                ty,
                if is_new { Cause::Creation } else { self.cause() },
            ));
        }
        if self.is_scene_work() && (ty.is::<Parent>() || ty.is::<SiblingRank>()) {
            self.unsorted.push(entity);
        }
        match arrival {
            Arrival::Replacing(None) => {}
            Arrival::Replacing(replaced) => self.additions.push_back(Addition { entity, ty, replaced }),
            _ if self.observed.watches_for(Lifecycle::Add, ty) => {
                self.additions.push_back(Addition { entity, ty, replaced: None });
            }
            _ => {}
        }
    }

    pub(super) fn note_removal(&mut self, entity: Entity, ty: ComponentType) {
        if ty.is_relation() {
            self.tasks.push_back(Task::Relink(entity, ty, self.cause()));
        }
        if self.is_scene_work() {
            // A fresh load would have given it the default.
            self.tasks.push_back(Task::RestoreIfRequired(entity, ty));
        }
    }

    /// Whether the end of a batch has anything to do.
    #[inline]
    fn has_work(&self) -> bool {
        let entries = self.tasks.len() | self.additions.len() | self.orphans.len() | self.unsorted.len();
        entries != 0 || self.links.has_borrowed() || self.observed.has_commands || self.held_panic.is_some()
    }

    /// Drops all pending work, because the entities have been replaced.
    pub(super) fn reset(&mut self) {
        self.resets += 1;
        self.links = Unsettled::default();
        self.memberships = Memberships::default();
        self.streamed_together.clear();
        self.streamed_references.clear();
        self.tasks.clear();
        self.additions.clear();
        self.orphans.clear();
        self.unsorted.clear();
    }

    #[inline]
    fn release_memory(&mut self) {
        if self.tasks.capacity().max(self.additions.capacity()).max(self.orphans.capacity()) > ALWAYS_KEPT {
            self.tasks.shrink_to(ALWAYS_KEPT);
            self.additions.shrink_to(ALWAYS_KEPT);
            self.orphans.shrink_to(ALWAYS_KEPT);
        }
    }
}

/// Restores the batch depth and kind, even after a panic.
struct Scope<'w> {
    world: &'w mut World,
    outer_batch: Batch,
    was_playing_commands: bool,
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        self.world.journal.batch = self.outer_batch;
        self.world.journal.is_playing_commands = self.was_playing_commands;
    }
}

impl World {
    /// Makes the changes of `work` one batch.
    #[inline]
    pub(crate) fn batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.batch_of(Batch::Game, work)
    }

    /// A batch that loads, patches or closes a scene. It puts children in the order of their file, and `Despawn`
    /// observers do not hear of what goes.
    pub(crate) fn scene_batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let provided = (!self.journal.is_scene_work()).then(|| self.store_scene_resources());
        self.batch_of(Batch::Scene, |world| {
            let result = work(world);
            provided.into_iter().for_each(|provided| world.load_scene_resources(&provided));
            result
        })
    }

    /// Despawns `Transient` entities whose scene or state has ended. `Despawn` observers do not hear of it.
    pub(crate) fn despawn_ended_view(&mut self, ended: &[Entity]) {
        if !ended.is_empty() {
            self.batch_of(Batch::Scene, |world| ended.iter().for_each(|&entity| _ = world.despawn(entity)));
        }
    }

    #[inline]
    fn batch_of<R>(&mut self, kind: Batch, work: impl FnOnce(&mut Self) -> R) -> R {
        let Journal { batch: outer_batch, is_playing_commands: was_playing_commands, .. } = self.journal;
        let scope = Scope { world: self, outer_batch, was_playing_commands };
        if outer_batch != Batch::Scene {
            scope.world.journal.batch = kind;
        }
        // What was changed before a panic needs its follow-up work too.
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(scope.world)));
        if outer_batch == Batch::Closed && scope.world.journal.has_work() {
            scope.world.end_batch();
        }
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// Runs user code within a batch. If that panics, the batch goes on, and the panic resumes when it has ended.
    #[inline]
    pub(crate) fn holding_panic(&mut self, work: impl FnOnce(&mut Self)) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| work(self))) {
            self.journal.held_panic.get_or_insert(Mutex::new(payload));
        }
    }

    #[inline(never)]
    fn end_batch(&mut self) {
        // Each entry leaves the journal before it runs user code, so the next round goes on behind one that panicked.
        let mut is_done = false;
        while !is_done {
            self.holding_panic(|world| {
                world.work_journal_off();
                is_done = true;
            });
        }
        self.journal.release_memory();
        self.journal.batch = Batch::Closed;
        if self.journal.is_playing_commands {
            return;
        }
        if self.journal.observed.has_commands
            && let Some(observers) = &self.journal.observed.observers
        {
            self.journal.is_playing_commands = true;
            (observers.play)(self);
        }
        if let Some(payload) = self.journal.held_panic.take() {
            panic::resume_unwind(payload.into_inner().expect("it is never locked"));
        }
    }

    /// Steps 1 to 3.
    #[inline]
    fn work_journal_off(&mut self) {
        loop {
            self.queue_borrowed();
            self.perform_tasks();
            if !self.journal.unsorted.is_empty() {
                let children = mem::take(&mut self.journal.unsorted);
                self.sort_siblings_of(&children);
            }
            while let Some(Addition { entity, ty, replaced }) = self.journal.additions.pop_front() {
                // A component of the view must not change a matrix of the state.
                if let Some(place_entity) =
                    self.journal.place_entity.filter(|_| !ty.is_attached() || entity.is_transient())
                {
                    place_entity(self, entity);
                }
                let kind = if replaced.is_some() { Lifecycle::Replace } else { Lifecycle::Add };
                self.notify(Notice {
                    kind,
                    entity,
                    ty,
                    previous: replaced.as_ref().map(ComponentValue::as_ref),
                });
            }
            if self.journal.orphans.is_empty() && !self.journal.links.has_borrowed() {
                break;
            }
            // Only the current orphans, so that links are up to date again before a despawn goes a level deeper.
            for _ in 0..self.journal.orphans.len() {
                let Some(orphan) = self.journal.orphans.pop_front() else { break };
                self.holding_panic(|world| world.resolve_orphan(orphan));
            }
            self.drop_affordable_dead_links();
        }
    }

    pub(super) fn perform_tasks(&mut self) {
        while let Some(task) = self.journal.tasks.pop_front() {
            match task {
                Task::Require(entity, ty) => self.add_required(entity, ty, |_| true),
                Task::RestoreIfRequired(entity, removed) => {
                    // What the view requires does not count, since another machine may have another view.
                    let types =
                        self.store.archetype_of_entity(entity).map_or(&[][..], |archetype| archetype.types());
                    let requires_it =
                        |ty: &ComponentType| ty.required().iter().any(|required| required.ty() == removed);
                    for ty in types.iter().copied().filter(requires_it).collect::<Vec<_>>() {
                        self.add_required(entity, ty, |required| required == removed);
                    }
                }
                Task::Relink(source, ty, cause) => self.relink(source, ty, cause),
                Task::DropEmptyChildList(parent) => {
                    if self.get::<Buffer<Child>>(parent).is_some_and(|children| children.is_empty()) {
                        self.store.remove_unlinked(parent, ComponentType::of::<Buffer<Child>>());
                    }
                }
            }
        }
    }

    fn add_required(&mut self, entity: Entity, ty: ComponentType, is_wanted: impl Fn(ComponentType) -> bool) {
        if ty.can_be_vacant() && self.store.column_of_type(entity, ty).is_none() {
            return;
        }
        for required in ty.required() {
            let is_missing = self.store.column_of_type(entity, required.ty()).is_none();
            if is_missing && is_wanted(required.ty()) && self.is_alive(entity) {
                self.add_value(entity, ComponentValue::required(required)).expect("the entity lives");
            }
        }
    }

    /// Turns all follow-up work off for this world.
    #[doc(hidden)]
    pub fn switch_reactions_off(&mut self) {
        self.journal.is_off = true;
        self.store.stop_attaching();
    }

    /// Tells the world how to update one entity's matrix. The transform system calls this when it is set up.
    pub(crate) fn set_entity_placer(&mut self, place_entity: fn(&mut Self, Entity)) {
        self.journal.place_entity = Some(place_entity);
    }

    pub(crate) fn has_transform_system(&self) -> bool {
        self.journal.place_entity.is_some()
    }
}
