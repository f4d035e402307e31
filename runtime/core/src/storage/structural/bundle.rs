//! Several components that are spawned, added or removed together.

use kiln_ecs_base::data::EntityMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::{Component, ComponentType, DataComponent, Storage};
use crate::storage::values::{clone_of, map_entities_in};
use crate::storage::{ComponentValue, SharedValue, Store};

/// A component, a tuple of bundles, or a struct with `#[derive(Bundle)]`.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let knight = world.spawn((Name::new("Knight"), LocalTransform::IDENTITY));
/// world.remove::<(Name, LocalTransform)>(knight);
/// assert!(!world.has::<Name>(knight));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a component nor a bundle of them",
    label = "not a bundle",
    note = "add `#[derive(Component, Clone)]`, or `#[derive(Bundle)]` for a struct of components",
    note = "a resource is on no entity, so give it to `insert_resource`",
    note = "a tuple holds at most 16 bundles; for more, put tuples inside it, or use such a struct"
)]
pub trait Bundle: Send + Sync + 'static {
    #[doc(hidden)]
    type Parts: Parts;

    #[doc(hidden)]
    fn into_parts(self) -> Self::Parts;
}

/// The form that storage handles bundles in. Users cannot name it, so [`Bundle`] is safe to implement.
///
/// # Safety
/// Every method visits the same components in the same order.
pub unsafe trait Parts: Sized + Send + Sync + 'static {
    const HAS_SHARED: bool;
    const HAS_RELATION: bool;
    /// Whether any of the components requires other components.
    const HAS_REQUIRED: bool;
    const HAS_SPARSE: bool;
    const HAS_ATTACHED: bool;
    /// Whether one of the components is the `Transient` tag.
    const IS_TRANSIENT: bool;
    /// For each component, the start of its column and whether the row already holds a value.
    type Targets: Copy;
    /// What [`Parts::place`] leaves for the caller to drop: replaced values, and shared values, which the table has
    /// cloned.
    type Displaced;

    fn each_type(visit: &mut impl FnMut(ComponentType));

    fn types(types: &mut Vec<ComponentType>) {
        Self::each_type(&mut |ty| types.push(ty));
    }

    fn shared_values(&self, values: &mut Vec<SharedValue>) -> Result<()>;
    fn into_values(self, values: &mut Vec<ComponentValue>);
    fn map_entities(&mut self, map: &mut EntityMap<'_>);
    fn try_clone(&self) -> Result<Self>;

    /// Fast path for adding one sparse component, without moving the entity. Otherwise it returns the parts.
    #[inline(always)]
    fn fill(self, _store: &mut Store, _entity: Entity) -> Result<(), Self> {
        Err(self)
    }

    /// Fast path for removing one sparse component, without moving the entity. Returns false for any other parts.
    #[inline(always)]
    fn vacate(_store: &mut Store, _entity: Entity) -> bool {
        false
    }

    /// `next` gives the start of each component's column in turn.
    fn targets(next: &mut impl FnMut() -> (*mut u8, bool)) -> Self::Targets;

    /// # Safety
    /// `targets` are columns of the right types, in which `row` is allocated, and initialised where they say so.
    unsafe fn place(self, targets: Self::Targets, row: usize) -> Self::Displaced;
}

/// The parts of a bundle that has no opaque component, and so can be baked.
pub trait DataParts {
    fn each_value(self, visit: &mut dyn FnMut(ComponentValue));
}

impl<T: DataComponent> DataParts for One<T> {
    fn each_value(self, visit: &mut dyn FnMut(ComponentValue)) {
        visit(ComponentValue::new(self.0));
    }
}

pub struct One<T>(pub(in crate::storage) T);

impl<T: Component> Bundle for T {
    type Parts = One<T>;

    #[inline(always)]
    fn into_parts(self) -> One<T> {
        One(self)
    }
}

// SAFETY: there is one component.
unsafe impl<T: Component> Parts for One<T> {
    const HAS_SHARED: bool = T::Storage::IS_SHARED;
    const HAS_RELATION: bool = T::KEY.is_relation;
    const HAS_REQUIRED: bool = T::KEY.has_required;
    const HAS_SPARSE: bool = T::KEY.is_sparse;
    const HAS_ATTACHED: bool = T::KEY.is_attached;
    const IS_TRANSIENT: bool = T::KEY.is_transient_tag;
    type Targets = (*mut u8, bool);
    type Displaced = Option<T>;

    #[inline(always)]
    fn fill(self, store: &mut Store, entity: Entity) -> Result<(), Self> {
        if Self::HAS_SPARSE { store.fill(entity, self.0).map_err(Self) } else { Err(self) }
    }

    #[inline(always)]
    fn vacate(store: &mut Store, entity: Entity) -> bool {
        if Self::HAS_SPARSE {
            store.vacate::<T>(entity);
        }
        Self::HAS_SPARSE
    }

    #[inline]
    fn each_type(visit: &mut impl FnMut(ComponentType)) {
        visit(ComponentType::of::<T>());
    }

    fn shared_values(&self, values: &mut Vec<SharedValue>) -> Result<()> {
        if Self::HAS_SHARED {
            values.push(SharedValue::new(crate::storage::ComponentRef::of(&self.0).to_value()?));
        }
        Ok(())
    }

    fn into_values(self, values: &mut Vec<ComponentValue>) {
        values.push(ComponentValue::new(self.0));
    }

    #[inline]
    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        map_entities_in(&mut self.0, map);
    }

    fn try_clone(&self) -> Result<Self> {
        clone_of(&self.0).map(Self)
    }

    #[inline(always)]
    fn targets(next: &mut impl FnMut() -> (*mut u8, bool)) -> Self::Targets {
        next()
    }

    #[inline(always)]
    unsafe fn place(self, (start, is_occupied): Self::Targets, row: usize) -> Option<T> {
        if Self::HAS_SHARED {
            return Some(self.0);
        }
        // SAFETY: the caller vouches for the row, and for whether it holds a value.
        unsafe {
            let target = start.cast::<T>().add(row);
            let displaced =
                if is_occupied && std::mem::needs_drop::<T>() { Some(target.read()) } else { None };
            target.write(self.0);
            displaced
        }
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[allow(clippy::unused_unit, reason = "the empty tuple has no members")]
        impl<$($member: Bundle),*> Bundle for ($($member,)*) {
            type Parts = ($($member::Parts,)*);

            #[inline(always)]
            fn into_parts(self) -> Self::Parts {
                ($(self.$at.into_parts(),)*)
            }
        }

        #[allow(unused, reason = "the empty tuple has no members")]
        impl<$($member: DataParts),*> DataParts for ($($member,)*) {
            fn each_value(self, visit: &mut dyn FnMut(ComponentValue)) {
                $(self.$at.each_value(visit);)*
            }
        }

        // SAFETY: every method visits the members from first to last.
        #[allow(unused, clippy::unused_unit, private_interfaces, reason = "the empty tuple has no members")]
        unsafe impl<$($member: Parts),*> Parts for ($($member,)*) {
            const HAS_SHARED: bool = false $(|| $member::HAS_SHARED)*;
            const HAS_RELATION: bool = false $(|| $member::HAS_RELATION)*;
            const HAS_REQUIRED: bool = false $(|| $member::HAS_REQUIRED)*;
            const HAS_SPARSE: bool = false $(|| $member::HAS_SPARSE)*;
            const HAS_ATTACHED: bool = false $(|| $member::HAS_ATTACHED)*;
            const IS_TRANSIENT: bool = false $(|| $member::IS_TRANSIENT)*;
            type Targets = ($($member::Targets,)*);
            type Displaced = ($($member::Displaced,)*);

            #[inline]
            fn each_type(visit: &mut impl FnMut(ComponentType)) {
                $($member::each_type(visit);)*
            }

            fn shared_values(&self, values: &mut Vec<SharedValue>) -> Result<()> {
                $(self.$at.shared_values(values)?;)*
                Ok(())
            }

            fn into_values(self, values: &mut Vec<ComponentValue>) {
                $(self.$at.into_values(values);)*
            }

            #[inline]
            fn map_entities(&mut self, map: &mut EntityMap<'_>) {
                $(self.$at.map_entities(map);)*
            }

            fn try_clone(&self) -> Result<Self> {
                Ok(($(self.$at.try_clone()?,)*))
            }

            #[inline(always)]
            fn targets(next: &mut impl FnMut() -> (*mut u8, bool)) -> Self::Targets {
                ($($member::targets(next),)*)
            }

            #[inline(always)]
            unsafe fn place(self, targets: Self::Targets, row: usize) -> Self::Displaced {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$at.place(targets.$at, row),)*) }
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
