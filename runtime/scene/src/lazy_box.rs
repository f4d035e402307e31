//! A box for fields that most values leave at their defaults.

use std::ops::Deref;

/// A type with a shared default value, which an empty [`LazyBox`] dereferences to.
pub trait StaticDefault: Default + 'static {
    /// The default value.
    fn static_default() -> &'static Self;
}

impl<T: 'static> StaticDefault for Vec<T> {
    fn static_default() -> &'static Self {
        const { &Vec::new() }
    }
}

/// A `T` that takes only a pointer's room, and reads as the default, until it is first edited.
#[derive(Clone, Debug, Default)]
pub struct LazyBox<T>(Option<Box<T>>);

impl<T: StaticDefault> LazyBox<T> {
    /// Boxes `value`.
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    /// The value for writing. Allocates the box if there is none.
    pub fn edit(&mut self) -> &mut T {
        self.0.get_or_insert_default()
    }

    /// Replaces the list that `field` picks, and gives the old one. An empty list allocates no box.
    pub(crate) fn replace_list<E>(
        &mut self,
        field: impl FnOnce(&mut T) -> &mut Vec<E>,
        new: Vec<E>,
    ) -> Vec<E> {
        if self.0.is_none() && new.is_empty() { new } else { std::mem::replace(field(self.edit()), new) }
    }

    /// The value for writing, or `None` if the box has not been allocated.
    pub fn edited(&mut self) -> Option<&mut T> {
        self.0.as_deref_mut()
    }
}

impl<T: StaticDefault> Deref for LazyBox<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().unwrap_or_else(|| T::static_default())
    }
}
