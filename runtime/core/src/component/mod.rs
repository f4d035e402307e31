//! The kinds of component and resource, and their descriptions at run time.

mod buffer;
mod built_in;
mod description;
mod hierarchy;
mod info;
mod raw;
mod registry;
mod relation;

pub use buffer::{Buffer, BufferElement, EnableableElement};
pub use built_in::{
    AlsoDisabled, Disabled, EntityGuid, Linked, Name, ObjectId, Prefab, Remnant, TemplateId, Transient,
};
pub use description::{BakingRole, Description, TypeKey};
pub(crate) use description::{DataOps, EventOps, Required, short_type_name};
pub use hierarchy::{Child, ListedUnder, Parent, PartOf, SiblingRank};
pub(crate) use info::TypeIndex;
pub use info::{ComponentCache, ComponentType, ResourceCache};
use kiln_ecs_base::data::Data;
#[doc(hidden)]
pub use registry::Registry;
pub use registry::TypeRegistration;
pub(crate) use relation::RelationOps;
pub use relation::{Relation, WhenTargetGoes};

/// A type that entities can hold. Derive it; it cannot be implemented by hand.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// #[derive(Component, Clone)]
/// struct Health(u32);
///
/// let hero = world.spawn(Health(10));
/// assert!(world.has::<Health>(hero));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    label = "not a component",
    note = "add `#[derive(Component, Clone)]`; for a `#[component(buffer)]` element, write `Buffer<{Self}>`"
)]
pub trait Component: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    type Storage: Storage;

    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    fn description() -> Description<Self>;

    /// `None` for generic types, which cannot have a static of their own.
    #[doc(hidden)]
    fn cache() -> Option<&'static ComponentCache<Self>>;
}

/// A component of which each entity has its own value: any that is not shared.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be changed in place",
    label = "not a component that each entity has its own value of",
    note = "a `#[component(shared)]` value belongs to many entities: read it with `&{Self}`, and give an entity \
            another with `commands.add(entity, value)`",
    note = "any other type needs `#[derive(Component, Clone)]`"
)]
pub trait MutableComponent: Component {
    #[doc(hidden)]
    const ONLY_BY_DERIVE: Derived;
}

/// A component declared `#[component(shared)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shared component",
    note = "add `#[component(shared)]` to `{Self}`"
)]
pub trait SharedComponent: DataComponent {
    #[doc(hidden)]
    const ONLY_BY_DERIVE: Derived;
}

/// A component declared `#[component(enableable)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be enabled and disabled",
    note = "add `#[component(enableable)]` to `{Self}`"
)]
pub trait EnableableComponent: Component {
    #[doc(hidden)]
    const ONLY_BY_DERIVE: Derived;
}

/// A component that can be baked and saved: any that is not opaque.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be baked or saved",
    label = "opaque, or not a component",
    note = "an opaque component cannot be compared or stored: bake plain data, and let a system add the opaque \
            component in the running game"
)]
pub trait DataComponent: Component + Data {
    #[doc(hidden)]
    const ONLY_BY_DERIVE: Derived;
}

/// A type of which a world holds at most one value. Derive it; it cannot be implemented by hand.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(Resource, Clone, Default)]
/// #[resource(default)]
/// struct Score(u32);
///
/// #[system]
/// fn survive(score: ResMut<Score>) {
///     score.0 += 1;
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a resource",
    label = "not a resource",
    note = "add `#[derive(Resource, Clone)]`"
)]
pub trait Resource: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    fn description() -> Description<Self>;

    #[doc(hidden)]
    fn cache() -> Option<&'static ResourceCache<Self>>;
}

/// Seals the traits above that have no other item.
pub struct Derived;

/// Whether a table holds a value for each row, or one value for all rows.
pub trait Storage: sealed::Sealed + 'static {
    const IS_SHARED: bool;
    /// How a chunk shows the component.
    type Slice<'a, T: 'a>;
    /// `values` has one element if the component is shared.
    fn slice<T>(values: &[T]) -> Self::Slice<'_, T>;
}

/// A value for each row.
pub enum PerEntity {}
/// One value for all rows.
pub enum PerTable {}

impl Storage for PerEntity {
    const IS_SHARED: bool = false;
    type Slice<'a, T: 'a> = &'a [T];

    #[inline(always)]
    fn slice<T>(values: &[T]) -> &[T] {
        values
    }
}

impl Storage for PerTable {
    const IS_SHARED: bool = true;
    type Slice<'a, T: 'a> = &'a T;

    #[inline(always)]
    fn slice<T>(values: &[T]) -> &T {
        &values[0]
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::PerEntity {}
    impl Sealed for super::PerTable {}
}
