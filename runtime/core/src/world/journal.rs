//! What follows from structural changes.
//!
//! Changes are made in *batches*; a lone `add` or `despawn` is a batch of one. Observers of removal are told at once,
//! while the value is still there. All else is noted in the journal, and when the outermost batch ends:
//!
//! 1. required components are added, and relations and child lists are brought up to date;
//! 2. observers are told of what was added or replaced;
//! 3. the sources of despawned targets get what their relation says, which may lead back to 1;
//! 4. the observers' commands are played, each as a batch of its own.
//!
//! So within a batch no entity appears, goes or moves unless the batch itself says so, and handles and tables that were
//! worked out in advance stay right.

use std::collections::VecDeque;
use std::mem;

use kiln_ecs_base::entity::Entity;

use super::World;
use super::child_lists::{ChildLists, Listing};
use super::observed::{Lifecycle, Notice, Observed};
use super::relinking::{Lent, Orphan};
use crate::component::{ComponentType, Parent, SiblingRank};
use crate::storage::ComponentValue;

/// Queues keep room for so many entries between batches.
const ALWAYS_KEPT: usize = 4096;

/// Work for step 1.
pub(super) enum Duty {
    /// Give the entity what its component of this type requires.
    Require(Entity, ComponentType),
    /// Give it what all its components require.
    RequireAll(Entity),
    /// Its relation of this type may have other targets.
    Relink(Entity, ComponentType),
    /// Its link to its parent would have closed a cycle, which the rest of the batch may have opened.
    RetryParent(Entity),
    /// It was despawned, and is still in this list.
    Unlist(Entity, Listing),
    /// It was despawned, and no system will come to detach its children.
    ReleaseChildren(Entity),
}

/// Work for step 2.
struct Untold {
    entity: Entity,
    ty: ComponentType,
    replaced: Option<ComponentValue>,
}

#[derive(Default)]
pub(super) struct Reactions {
    /// Set for a conversion world, which holds just what was baked.
    pub(super) are_off: bool,
    pub(super) observed: Observed,
    pub(super) child_lists: ChildLists,
    /// Whether any entity may be the target of a relation other than `Parent`.
    pub(super) has_targets: bool,
    /// Relations that may have been retargeted in place.
    pub(super) lent: Vec<(ComponentType, Lent)>,
    pub(super) duties: VecDeque<Duty>,
    untold: VecDeque<Untold>,
    pub(super) orphans: VecDeque<Orphan>,
    /// Baked children whose lists are to be sorted.
    unsorted: Vec<Entity>,
    batch: Batch,
    is_playing: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Batch {
    #[default]
    Closed,
    Open,
    /// It loads or patches a scene.
    Baked,
}

impl Reactions {
    /// Whether anything follows when an entity gains or loses a `ty`.
    #[inline]
    pub(super) fn concern(&self, ty: ComponentType) -> bool {
        let has_hooks = ty.is_relation() || !ty.required().is_empty();
        !self.are_off && (has_hooks || self.observed.watches(ty) || self.batch == Batch::Baked)
    }

    /// Notes that an entity has gained a component, or has had `replaced` by another value.
    #[inline]
    pub(super) fn note_arrival(&mut self, entity: Entity, ty: ComponentType, arrival: Arrival) {
        if !ty.required().is_empty() && matches!(arrival, Arrival::New) {
            self.duties.push_back(Duty::Require(entity, ty));
        }
        if ty.is_relation() {
            self.duties.push_back(Duty::Relink(entity, ty));
        }
        if self.batch == Batch::Baked && (ty.is::<Parent>() || ty.is::<SiblingRank>()) {
            self.unsorted.push(entity);
        }
        match arrival {
            Arrival::New if self.observed.watches_for(Lifecycle::Add, ty) => {
                self.untold.push_back(Untold { entity, ty, replaced: None });
            }
            Arrival::Replacing(Some(old)) => {
                self.untold.push_back(Untold { entity, ty, replaced: Some(old) })
            }
            _ => {}
        }
    }

    /// Whether [`Reactions::note_arrival`] does anything for a `ty`.
    pub(super) fn follow_arrivals(&self, ty: ComponentType) -> bool {
        let is_sorted_by = self.batch == Batch::Baked && ty.is::<SiblingRank>();
        !self.are_off
            && (ty.is_relation() || !ty.required().is_empty() || self.observed.watches(ty) || is_sorted_by)
    }

    /// Whether nothing follows from a new `Parent` but that its child is listed.
    pub(super) fn only_link(&self) -> bool {
        self.batch != Batch::Baked && !self.observed.watches(ComponentType::of::<Parent>())
    }

    /// Whether nothing follows from a type that is no relation and requires no other.
    pub(super) fn heed_only_hooks(&self) -> bool {
        self.batch != Batch::Baked && self.observed.is_empty()
    }

    pub(super) fn note_removal(&mut self, entity: Entity, ty: ComponentType) {
        if ty.is_relation() {
            self.duties.push_back(Duty::Relink(entity, ty));
        }
        if self.batch == Batch::Baked {
            // A fresh load would have given it the default.
            self.duties.push_back(Duty::RequireAll(entity));
        }
    }

    /// Whether nothing waits to be done.
    pub(super) fn is_settled(&self) -> bool {
        self.child_lists.is_settled()
            && self.lent.is_empty()
            && self.duties.is_empty()
            && self.untold.is_empty()
            && self.orphans.is_empty()
            && self.unsorted.is_empty()
    }

    /// Whether the end of a batch has anything to do.
    #[inline]
    fn has_work(&self) -> bool {
        let entries = self.lent.len()
            | self.duties.len()
            | self.untold.len()
            | self.orphans.len()
            | self.unsorted.len();
        entries != 0 || self.observed.has_commands
    }

    /// Forgets all that concerns entities, which have been replaced.
    pub(super) fn reset(&mut self) {
        self.child_lists.reset();
        self.has_targets = false;
        self.lent.clear();
        self.duties.clear();
        self.untold.clear();
        self.orphans.clear();
        self.unsorted.clear();
    }

    #[inline]
    fn release_memory(&mut self) {
        if self.duties.capacity().max(self.untold.capacity()).max(self.orphans.capacity()) > ALWAYS_KEPT {
            self.duties.shrink_to(ALWAYS_KEPT);
            self.untold.shrink_to(ALWAYS_KEPT);
            self.orphans.shrink_to(ALWAYS_KEPT);
        }
    }
}

/// How a value comes to an entity.
pub(super) enum Arrival {
    New,
    /// With a copy of the old value, if an observer wants it.
    Replacing(Option<ComponentValue>),
}

/// Puts back the state of batches, even after a panic. What is left in the journal then waits for the next batch.
struct Scope<'w> {
    world: &'w mut World,
    outer_batch: Batch,
    was_playing: bool,
}

impl<'w> Scope<'w> {
    #[inline]
    fn new(world: &'w mut World) -> Self {
        Self { outer_batch: world.reactions.batch, was_playing: world.reactions.is_playing, world }
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        self.world.reactions.batch = self.outer_batch;
        self.world.reactions.is_playing = self.was_playing;
    }
}

impl World {
    /// Makes the changes of `work` one batch.
    #[inline]
    pub(crate) fn batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.batch_of(Batch::Open, work)
    }

    /// A batch that loads or patches a scene. It puts children in the order of their file.
    pub(crate) fn baked_batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.batch_of(Batch::Baked, work)
    }

    #[inline]
    fn batch_of<R>(&mut self, kind: Batch, work: impl FnOnce(&mut Self) -> R) -> R {
        let scope = Scope::new(self);
        if scope.outer_batch != Batch::Baked {
            scope.world.reactions.batch = kind;
        }
        let result = work(scope.world);
        if scope.outer_batch == Batch::Closed && scope.world.reactions.has_work() {
            scope.world.end_batch();
        }
        result
    }

    #[inline(never)]
    fn end_batch(&mut self) {
        self.reactions.batch = Batch::Open;
        loop {
            self.note_lent_relations();
            while let Some(duty) = self.reactions.duties.pop_front() {
                self.perform(duty);
            }
            if !self.reactions.unsorted.is_empty() {
                let children = mem::take(&mut self.reactions.unsorted);
                self.sort_siblings_of(&children);
            }
            while let Some(Untold { entity, ty, replaced }) = self.reactions.untold.pop_front() {
                let kind = if replaced.is_some() { Lifecycle::Replace } else { Lifecycle::Add };
                self.notify(Notice {
                    kind,
                    entity,
                    ty,
                    previous: replaced.as_ref().map(ComponentValue::as_ref),
                });
            }
            if self.reactions.orphans.is_empty() && self.reactions.lent.is_empty() {
                break;
            }
            // Only those so far, so that lists are whole again before a despawn goes a level further.
            for _ in 0..self.reactions.orphans.len() {
                let Some(orphan) = self.reactions.orphans.pop_front() else { break };
                self.deal_with(orphan);
            }
        }
        self.reactions.release_memory();
        self.reactions.batch = Batch::Closed;
        if self.reactions.observed.has_commands
            && !self.reactions.is_playing
            && let Some(observers) = &self.reactions.observed.observers
        {
            self.reactions.is_playing = true;
            (observers.play)(self);
        }
    }

    fn perform(&mut self, duty: Duty) {
        match duty {
            Duty::Require(entity, ty) => self.add_required(entity, ty),
            Duty::RequireAll(entity) => {
                let types =
                    self.store.archetype_of_entity(entity).map_or(&[][..], |archetype| archetype.types());
                let requiring = types.iter().filter(|ty| !ty.required().is_empty());
                self.reactions.duties.extend(requiring.map(|&ty| Duty::Require(entity, ty)));
            }
            Duty::Relink(child, ty) if ty.is::<Parent>() => {
                if !self.relist(child) {
                    self.reactions.duties.push_back(Duty::RetryParent(child));
                }
            }
            Duty::Relink(source, ty) => self.relink(source, ty),
            Duty::RetryParent(child) => self.relist_or_set_aside(child),
            Duty::Unlist(child, listing) => self.unlist(child, listing),
            Duty::ReleaseChildren(parent) => self.release_children(parent),
        }
    }

    fn add_required(&mut self, entity: Entity, ty: ComponentType) {
        if ty.is_sparse() && self.store.column_of_type(entity, ty).is_none() {
            return;
        }
        for required in ty.required() {
            if self.is_alive(entity) && self.store.column_of_type(entity, required.ty()).is_none() {
                self.add_value(entity, ComponentValue::required(required)).expect("the entity lives");
            }
        }
    }

    /// Makes this a world in which nothing follows from a change.
    #[doc(hidden)]
    pub fn switch_reactions_off(&mut self) {
        self.reactions.are_off = true;
    }
}
