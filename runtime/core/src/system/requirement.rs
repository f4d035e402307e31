//! What must be in the world for a system to run.

use crate::component::{Component, Resource};
use crate::query::{Plan, QueryFilter, Term, With};
use crate::world::SharedWorld;

/// Something that a system can wait for: a resource, a component that some entity has, or a query filter that some
/// entity could match. Enabled states and change filters are not looked at.
///
/// `Kind` is inferred. The trait cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "a system cannot wait for `{Self}`",
    label = "not a component, resource or filter",
    note = "name a component, a resource, or a filter such as `(With<A>, Without<B>)`"
)]
pub trait Requirement<Kind> {
    #[doc(hidden)]
    fn needs() -> Needs;
}

#[derive(Clone, Copy)]
pub enum Needs {
    Entity(Term),
    Resource(fn(SharedWorld<'_>) -> bool),
}

pub enum IsComponent {}
pub enum IsResource {}
pub enum IsFilter {}

#[diagnostic::do_not_recommend]
impl<T: Component> Requirement<IsComponent> for T {
    fn needs() -> Needs {
        Needs::Entity(With::<T>::TERM)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Resource> Requirement<IsResource> for T {
    fn needs() -> Needs {
        Needs::Resource(|world| world.resource::<T>().is_some())
    }
}

#[diagnostic::do_not_recommend]
impl<F: QueryFilter> Requirement<IsFilter> for F {
    fn needs() -> Needs {
        Needs::Entity(F::TERM)
    }
}

/// A requirement, ready to be tested.
pub(super) enum Gate {
    AnyOf(Vec<Plan>),
    Resource(fn(SharedWorld<'_>) -> bool),
}

impl Gate {
    pub(super) fn any_of(terms: &[Term]) -> Self {
        Self::AnyOf(terms.iter().map(Plan::new).collect())
    }

    pub(super) fn new(needs: &Needs) -> Self {
        match *needs {
            Needs::Entity(term) => Self::any_of(&[term]),
            Needs::Resource(exists) => Self::Resource(exists),
        }
    }

    pub(super) fn is_open(&mut self, world: SharedWorld<'_>) -> bool {
        match self {
            Self::AnyOf(plans) => plans.iter_mut().any(|plan| plan.has_candidates(world)),
            Self::Resource(exists) => exists(world),
        }
    }
}
