//! A list on an entity.

use std::ops::{Deref, DerefMut};

use kiln_ecs_base::data::{Data, Decoder, Encoder, EntityMap, Malformed, Schema, ShapeId};

use super::{
    Component, ComponentCache, DataComponent, Derived, Description, EnableableComponent, MutableComponent,
    PerEntity, TypeKey,
};

/// A type declared `#[component(buffer)]`, which entities hold as a [`Buffer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the element of a buffer",
    note = "add `#[derive(Component, Clone)]` and `#[component(buffer)]` to `{Self}`"
)]
pub trait BufferElement: Data {
    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    fn description() -> Description<Buffer<Self>>;

    #[doc(hidden)]
    fn cache() -> Option<&'static ComponentCache<Buffer<Self>>>;
}

/// Marks an element declared `#[component(buffer, enableable)]`.
#[diagnostic::on_unimplemented(
    message = "`Buffer<{Self}>` cannot be enabled and disabled",
    note = "declare `{Self}` as `#[component(buffer, enableable)]`"
)]
pub trait EnableableElement: BufferElement {
    #[doc(hidden)]
    const ONLY_BY_DERIVE: Derived;
}

/// A component that is a list of `T`. It has all the methods of a `Vec`.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// #[derive(Component, Clone)]
/// #[component(buffer)]
/// struct Waypoint(Vec3);
///
/// let guard = world.spawn(Buffer::from([Waypoint(Vec3::X)]));
/// let route = world.get_mut::<Buffer<Waypoint>>(guard).unwrap();
/// route.push(Waypoint(Vec3::Z));
/// assert_eq!(route.len(), 2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Buffer<T>(Vec<T>);

impl<T> Buffer<T> {
    /// An empty buffer.
    pub const fn new() -> Self {
        Self(Vec::new())
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self(elements)
    }
}

impl<T, const N: usize> From<[T; N]> for Buffer<T> {
    fn from(elements: [T; N]) -> Self {
        Self(elements.into())
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(Vec::from_iter(elements))
    }
}

impl<T> IntoIterator for Buffer<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Buffer<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut()
    }
}

impl<T: Data> Data for Buffer<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        Vec::<T>::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.0.same(&other.0)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        self.0.map_entities(map);
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.0.encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Vec::decode(decoder).map(Self)
    }
}

impl<T: BufferElement> Component for Buffer<T> {
    type Storage = PerEntity;
    const KEY: TypeKey = T::KEY;

    fn description() -> Description<Self> {
        T::description().buffer()
    }

    #[inline(always)]
    fn cache() -> Option<&'static ComponentCache<Self>> {
        T::cache()
    }
}

impl<T: BufferElement> MutableComponent for Buffer<T> {
    const ONLY_BY_DERIVE: Derived = Derived;
}

impl<T: BufferElement> DataComponent for Buffer<T> {
    const ONLY_BY_DERIVE: Derived = Derived;
}

impl<T: EnableableElement> EnableableComponent for Buffer<T> {
    const ONLY_BY_DERIVE: Derived = Derived;
}
