//! Filters: which of the entities that have a query's data it visits.

use std::marker::PhantomData;

use super::access::term::Term;
use super::access::uses::{Access, Clause, Subject};
use crate::component::{Component, Disabled, Prefab};

pub(super) mod sealed {
    pub trait Filter {}
    pub trait Set {}
}

/// A clause such as [`With`], or a tuple of them, all of which must hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query filter",
    label = "not a filter",
    note = "write `With<T>` to require a component; to borrow several, put them in one tuple: `Query<(&A, &B)>`",
    note = "a tuple holds at most 16 filters; for more, put tuples inside it"
)]
pub trait QueryFilter: sealed::Filter + 'static {
    #[doc(hidden)]
    const TERM: Term;
}

/// A component, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    label = "not a component",
    note = "name the type itself, without `&`, and give it `#[derive(Component, Clone)]`",
    note = "a tuple holds at most 16 components; for more, put tuples inside it"
)]
pub trait ComponentSet: sealed::Set + 'static {
    #[doc(hidden)]
    const TERM: Term;
}

impl<T: Component> sealed::Set for T {}

impl<T: Component> ComponentSet for T {
    const TERM: Term = Term::component::<T>(Access::Peek);
}

macro_rules! clauses {
    ($($(#[$doc:meta])* $name:ident => $clause:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<C>(PhantomData<fn() -> C>);

        impl<C: 'static> sealed::Filter for $name<C> {}

        impl<C: ComponentSet> QueryFilter for $name<C> {
            const TERM: Term = Term::under($clause, &C::TERM);
        }
    )*};
}

clauses! {
    /// A filter: each of the components is present and enabled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn((Name::new("Wall"), Static));
    /// world.spawn(Name::new("Ball"));
    /// assert_eq!(world.read::<&Name, With<Static>>().single()?.as_str(), "Wall");
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    With => Clause::With;
    /// A filter: each of the components is missing or disabled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn((Name::new("Wall"), Static));
    /// world.spawn(Name::new("Ball"));
    /// assert_eq!(world.read::<&Name, Without<Static>>().single()?.as_str(), "Ball");
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    Without => Clause::Without;
    /// A filter: at least one of the components is present and enabled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn(Name::new("Ball"));
    /// world.spawn(Static);
    /// assert_eq!(world.read::<(), AnyOf<(Name, Static)>>().count(), 2);
    /// ```
    AnyOf => Clause::Any;
    /// A filter: each of the components is present and disabled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// let guard = world.spawn(Stunned);
    /// world.set_enabled::<Stunned>(guard, false)?;
    /// assert_eq!(world.read::<(), WithDisabled<Stunned>>().count(), 1);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    WithDisabled => Clause::Disabled;
    /// A filter: each of the components is missing. Unlike with [`Without`], a disabled component does not pass.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// let guard = world.spawn(Stunned);
    /// world.set_enabled::<Stunned>(guard, false)?;
    /// assert_eq!(world.read::<(), Absent<Stunned>>().count(), 0);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    Absent => Clause::Absent;
    /// Each of the components is present, enabled or not. The query's `&T` and `&mut T` then take it in
    /// either state; an `Option` of it is still `None` where it is disabled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// let guard = world.spawn(Stunned);
    /// world.set_enabled::<Stunned>(guard, false)?;
    /// assert_eq!(world.read::<(), Present<Stunned>>().count(), 1);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    Present => Clause::Present;
    /// The components are present and enabled, and the entity's chunk was borrowed for writing one of them since the
    /// system last ran. So up to 255 untouched neighbours pass with a changed entity. It is cheaper than
    /// [`Changed`](super::Changed), and works for opaque types and outside systems.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let ship = world.spawn(LocalTransform::IDENTITY);
    /// let before = world.checkpoint();
    /// world.get_mut::<LocalTransform>(ship); // borrowing is enough
    /// assert_eq!(world.query::<(), ChunkChanged<LocalTransform>>().changed_since(before).count(), 1);
    /// ```
    ///
    /// Toggling the component, adding it and spawning count as changes too.
    ChunkChanged => Clause::Changed;
    /// The entity's chunk was borrowed for writing one of the components that it has, or has gained or lost rows.
    Watch => Clause::Watched;
}

/// A filter that passes when at least one of a tuple of filters does.
///
/// ```
/// use kiln_ecs::prelude::*;
/// use kiln_ecs::{Not, Or};
///
/// let mut world = World::new();
/// world.spawn(Name::new("Rock"));
/// world.spawn((Name::new("Wall"), Static));
/// world.spawn(Static);
/// assert_eq!(world.read::<(), Or<(With<Name>, With<Static>)>>().count(), 3);
/// assert_eq!(world.read::<(), Not<With<(Name, Static)>>>().count(), 2);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Or<Filters>(PhantomData<fn() -> Filters>);

/// A filter that passes when `F` does not. Templates and inactive entities stay hidden unless the query asks for them.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// world.spawn((Name::new("Wall"), Static));
/// world.spawn(Name::new("Ball"));
/// assert_eq!(world.read::<(), Not<With<(Name, Static)>>>().count(), 1);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Not<F>(PhantomData<fn() -> F>);

impl<Filters> sealed::Filter for Or<Filters> {}
impl<F> sealed::Filter for Not<F> {}

impl<Filters: FilterList> QueryFilter for Or<Filters> {
    const TERM: Term = Term::or(Filters::TERMS);
}

impl<F: QueryFilter> QueryFilter for Not<F> {
    const TERM: Term = Term::not(&F::TERM);
}

#[diagnostic::on_unimplemented(
    message = "`Or` takes a tuple of filters, and `{Self}` is none",
    label = "not a tuple of filters",
    note = "write `Or<(With<A>, Changed<B>)>`; for components alone, there is `AnyOf<(A, B)>`"
)]
pub trait FilterList: 'static {
    const TERMS: &'static [Term];
}

macro_rules! options {
    ($($(#[$doc:meta])* $name:ident => $term:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct $name;

        impl sealed::Filter for $name {}

        impl QueryFilter for $name {
            const TERM: Term = $term;
        }
    )*};
}

options! {
    /// A change filter: entities entered or left the chunk since the system last ran.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn notice_arrivals(enemies: Query<Entity, (With<Enemy>, OrderChanged)>) {
    ///     println!("{} enemies are in chunks that gained or lost entities", enemies.count());
    /// }
    /// ```
    OrderChanged => Term::other::<Self>(Subject::OrderChanged, None, Access::Peek);
    /// Also visits entities with the [`Prefab`] tag. A query that names the tag needs no such filter.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn((Prefab, Name::new("Arrow")));
    /// assert_eq!(world.read::<&Name, IncludePrefabs>().count(), 1);
    /// ```
    IncludePrefabs => Term::under(Clause::Optional, &<Prefab as ComponentSet>::TERM);
    /// Also visits entities with the [`Disabled`] tag.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn((Disabled, Name::new("Trap")));
    /// assert_eq!(world.read::<&Name, IncludeDisabled>().count(), 1);
    /// ```
    IncludeDisabled => Term::under(Clause::Optional, &<Disabled as ComponentSet>::TERM);
    /// Skips entities with a component that is in the write group of one that the query writes, unless the query
    /// names that component too.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// #[derive(Component, Clone)]
    /// #[component(write_group = LocalTransform)]
    /// struct OnRails; // "another system writes my `LocalTransform`"
    ///
    /// world.spawn((LocalTransform::IDENTITY, OnRails));
    /// assert!(world.query::<&mut LocalTransform, WriteGroups>().is_empty());
    /// ```
    ///
    /// A query that reads a component which the claiming component feeds does not skip the entity either.
    WriteGroups => Term::other::<Self>(Subject::WriteGroups, None, Access::Peek);
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        impl<$($member),*> sealed::Filter for ($($member,)*) {}

        impl<$($member: QueryFilter),*> QueryFilter for ($($member,)*) {
            const TERM: Term = Term::all(&[$($member::TERM),*]);
        }

        #[diagnostic::do_not_recommend]
        impl<$($member: QueryFilter),*> FilterList for ($($member,)*) {
            const TERMS: &'static [Term] = &[$($member::TERM),*];
        }

        impl<$($member),*> sealed::Set for ($($member,)*) {}

        impl<$($member: ComponentSet),*> ComponentSet for ($($member,)*) {
            const TERM: Term = Term::all(&[$($member::TERM),*]);
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
