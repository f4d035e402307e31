//! What an observer waits for, and what it is told.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::ptr::NonNull;

use kiln_ecs_base::entity::Entity;

use crate::component::ComponentType;
use crate::world::Lifecycle;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subscription {
    Lifecycle(Lifecycle, ComponentType),
    /// An event of this type, at an entity that has the component if one is named.
    Event(TypeId, Option<ComponentType>),
}

/// Its pointers are valid while the observer runs.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub(super) entity: Entity,
    /// The subscribed component, or `()`. The observer's other parameters do not write it.
    pub(super) value: NonNull<dyn Any>,
    /// The replaced value.
    pub(super) previous: Option<NonNull<dyn Any>>,
    pub(super) event: Option<Delivery>,
}

/// An event on its way.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    /// Nothing else borrows it.
    pub(super) event: NonNull<dyn Any>,
    /// The entity that it was aimed at.
    pub(super) origin: Entity,
    pub(super) is_stopped: NonNull<Cell<bool>>,
}

// SAFETY: an occasion is read only on the thread that made it, during the call that it was made for.
#[allow(unsafe_code)]
unsafe impl Send for Occasion {}
