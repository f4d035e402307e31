//! What a query gives for each entity.

use std::marker::PhantomData;

use kiln_ecs_base::entity::Entity;

use super::Toggle;
use super::fetch::{Fetch, Handles, Indices, ReadOnlyFetch, States, Values};
use crate::component::{Component, EnableableComponent, MutableComponent};

/// What a [`Query`](super::Query) gives for each entity.
///
/// | Data | For an entity | For a chunk |
/// |---|---|---|
/// | `&T` | `&T` | `&[T]`, or `&T` if it is shared |
/// | `&mut T` | `&mut T` | `&mut [T]` |
/// | [`Mut<T>`](super::Mut) | `Mut<T>` | `&mut [T]` |
/// | `Option<D>` | `None` where `D` is missing or disabled | likewise |
/// | [`Entity`] | `Entity` | `&[Entity]` |
/// | [`Has<T>`] | `bool` | `bool` |
/// | [`Toggle<T>`] | `Toggle<T>` | [`Toggles<T>`](super::Toggles) |
/// | [`IndexInQuery`] | `usize` | `Range<usize>` |
/// | a tuple | a tuple | a tuple |
/// | a struct with `#[derive(QueryData)]` | the struct | the tuple of its fields |
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// world.spawn(Name::new("Ghost"));
/// for (entity, name, place) in &world.read::<(Entity, &Name, Option<&LocalTransform>), ()>() {
///     println!("{entity} is {name}, at {place:?}");
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a query cannot give `{Self}`",
    label = "not query data",
    note = "borrow a component with `&T` or `&mut T`; filters such as `With<T>` go second, as in `Query<&A, With<B>>`",
    note = "a tuple holds at most 16 items; for more, put tuples or `#[derive(QueryData)]` structs inside it"
)]
pub trait QueryData {
    /// What one entity gives.
    type Item<'q>;

    #[doc(hidden)]
    type Fetch: Fetch;

    #[doc(hidden)]
    fn item<'q>(fetched: Fetched<'q, Self>) -> Self::Item<'q>;
}

/// What the fetch gives, before [`QueryData::item`] turns it into the user's struct.
pub type Fetched<'q, D> = <<D as QueryData>::Fetch as Fetch>::Item<'q>;

/// What query data `D` gives for a run of entities: see [`QueryData`].
pub type Chunk<'q, D> = <<D as QueryData>::Fetch as Fetch>::Chunk<'q>;

/// Query data that neither writes nor toggles, and so can be shared.
pub trait ReadOnlyData: QueryData<Fetch: ReadOnlyFetch> {}

impl<D: QueryData<Fetch: ReadOnlyFetch>> ReadOnlyData for D {}

/// Query data that says whether the entity has an enabled `T`, without borrowing it.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// world.spawn((Name::new("Wall"), Static));
/// assert!(world.read::<Has<Static>, With<Name>>().single()?);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Has<T>(PhantomData<fn() -> T>);

/// Query data that numbers the matching entities from zero, in the query's order, in parallel loops too.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn line_up(mut soldiers: Query<(IndexInQuery, &mut LocalTransform)>) {
///     soldiers.for_each(|(index, place)| place.position.x = index as f32);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct IndexInQuery;

macro_rules! given_as_fetched {
    ($([$($generics:tt)*] $data:ty => $fetch:ty, $item:ty;)*) => {$(
        impl<$($generics)*> QueryData for $data {
            type Item<'q> = $item;
            type Fetch = $fetch;

            #[inline(always)]
            fn item<'q>(fetched: Fetched<'q, Self>) -> Self::Item<'q> {
                fetched
            }
        }
    )*};
}

given_as_fetched! {
    [T: Component] &T => Values<T, false>, &'q T;
    [T: MutableComponent] &mut T => Values<T, true>, &'q mut T;
    [T: Component] Has<T> => States<T, false>, bool;
    [T: EnableableComponent] Toggle<'_, T> => States<T, true>, Toggle<'q, T>;
    [] Entity => Handles, Entity;
    [] IndexInQuery => Indices, usize;
}

impl<D: QueryData> QueryData for Option<D> {
    type Item<'q> = Option<D::Item<'q>>;
    type Fetch = Option<D::Fetch>;

    #[inline(always)]
    fn item<'q>(fetched: Fetched<'q, Self>) -> Self::Item<'q> {
        fetched.map(D::item)
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no members")]
        impl<$($member: QueryData),*> QueryData for ($($member,)*) {
            type Item<'q> = ($($member::Item<'q>,)*);
            type Fetch = ($($member::Fetch,)*);

            #[inline(always)]
            fn item<'q>(fetched: Fetched<'q, Self>) -> Self::Item<'q> {
                ($($member::item(fetched.$at),)*)
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
