//! The world's side of observers: which types they watch, and how they are reached.

use std::any::Any;

use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::component::ComponentType;
use crate::storage::ComponentRef;

/// What can happen to an entity's component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lifecycle {
    Add,
    Replace,
    Remove,
    Despawn,
}

/// A lifecycle event of one component of one entity.
#[derive(Clone, Copy)]
pub(crate) struct Notice<'a> {
    pub(crate) kind: Lifecycle,
    pub(crate) entity: Entity,
    pub(crate) ty: ComponentType,
    /// The value that was replaced.
    pub(crate) previous: Option<ComponentRef<'a>>,
}

/// The observers of a world. They belong to a higher floor, so they are reached through these functions.
pub(crate) struct Observers {
    /// `None` while one runs.
    pub(crate) set: Option<Box<dyn Any + Send + Sync>>,
    /// Runs the observers of the event. They cannot change the world's structure.
    pub(crate) notify: fn(&mut World, Notice<'_>),
    /// Plays their commands, and those of the observers that these set off, until none is left.
    pub(crate) play: fn(&mut World),
}

#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) observers: Option<Observers>,
    /// For each component type, a bit for each [`Lifecycle`] that is watched. Empty if none is.
    kinds: Vec<u8>,
    pub(crate) has_commands: bool,
    /// The entity whose despawn is being announced.
    pub(crate) dying: Option<Entity>,
    /// Errors from observers that have not been reported yet.
    errors: Option<Error>,
}

impl Observed {
    pub(crate) fn install(
        &mut self,
        observers: Observers,
        watched: impl Iterator<Item = (Lifecycle, ComponentType)>,
    ) {
        self.kinds.clear();
        for (kind, ty) in watched {
            self.kinds.resize(self.kinds.len().max(ty.index().get() + 1), 0);
            self.kinds[ty.index().get()] |= 1 << kind as u8;
        }
        self.observers = Some(observers);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    #[inline]
    fn kinds_of(&self, ty: ComponentType) -> u8 {
        self.kinds.get(ty.index().get()).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn watches(&self, ty: ComponentType) -> bool {
        self.kinds_of(ty) != 0
    }

    #[inline]
    pub(super) fn watches_for(&self, kind: Lifecycle, ty: ComponentType) -> bool {
        self.kinds_of(ty) & 1 << kind as u8 != 0
    }

    pub(crate) fn report(&mut self, error: Error) {
        let mut all = self.errors.take().map_or(Ok(()), Err);
        error.add_to(&mut all);
        self.errors = all.err();
    }
}

impl World {
    #[inline]
    pub(crate) fn observed(&mut self) -> &mut Observed {
        &mut self.journal.observed
    }

    pub(crate) fn is_observed(&self, ty: ComponentType) -> bool {
        self.journal.observed.watches(ty)
    }

    /// Tells the observers of the notice, if there are any.
    #[inline]
    pub(super) fn notify(&mut self, notice: Notice<'_>) {
        if self.journal.observed.watches_for(notice.kind, notice.ty)
            && let Some(observers) = &self.journal.observed.observers
        {
            (observers.notify)(self, notice);
        }
    }

    /// Moves the errors of observers, and of their commands, to `outcome`.
    #[inline]
    pub(crate) fn collect_observer_errors(&mut self, outcome: &mut Result<()>) {
        if let Some(error) = self.journal.observed.errors.take() {
            error.add_to(outcome);
        }
    }
}
