//! The component types that a derivation may look up, each with its `Changes`.

use kiln_ecs_base::entity::Entity;

use super::SystemParam;
use crate::component::{ComponentType, DataComponent};
use crate::query::{Change, Changes, IncludeDisabled, IncludePrefabs};

/// A filter for all baked entities, including templates and inactive objects.
pub type Everything = (IncludePrefabs, IncludeDisabled);

/// A component, or a tuple of components, that a derivation may look up.
#[diagnostic::on_unimplemented(
    message = "a derivation cannot look up `{Self}`",
    note = "the second argument of `DerivedFrom` is a component or a tuple of them, and a filter comes third"
)]
pub trait Lookups: 'static {
    /// The parameter that reports changes to these components.
    type Changes: SystemParam;

    /// Visits each component type.
    fn each_type(visit: &mut dyn FnMut(ComponentType));

    /// Visits each component that was added, removed or changed.
    fn each_change(
        changes: &<Self::Changes as SystemParam>::Item<'_>,
        visit: &mut dyn FnMut(Entity, ComponentType),
    );
}

impl<T: DataComponent> Lookups for T {
    type Changes = Changes<'static, T, Everything>;

    fn each_type(visit: &mut dyn FnMut(ComponentType)) {
        visit(ComponentType::of::<T>());
    }

    fn each_change(changes: &Changes<'_, T, Everything>, visit: &mut dyn FnMut(Entity, ComponentType)) {
        for change in changes.read() {
            let (Change::Entered(entity, _) | Change::Modified(entity, ..) | Change::Left(entity, _)) =
                change;
            visit(entity, ComponentType::of::<T>());
        }
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[allow(unused, reason = "the empty tuple has no members")]
        impl<$($member: Lookups),*> Lookups for ($($member,)*) {
            type Changes = ($($member::Changes,)*);

            fn each_type(visit: &mut dyn FnMut(ComponentType)) {
                $($member::each_type(visit);)*
            }

            fn each_change(
                changes: &<Self::Changes as SystemParam>::Item<'_>,
                visit: &mut dyn FnMut(Entity, ComponentType),
            ) {
                $($member::each_change(&changes.$at, visit);)*
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
