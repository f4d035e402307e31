//! Fields that most values leave at their defaults, kept in a box that only the others have.

use std::ops::Deref;

/// A type whose default can be lent without being stored.
pub trait Usual: Default + 'static {
    fn usual() -> &'static Self;
}

impl<T: 'static> Usual for Vec<T> {
    fn usual() -> &'static Self {
        const { &Vec::new() }
    }
}

/// A `T` that takes one pointer until it is edited.
#[derive(Clone, Debug, Default)]
pub struct Rare<T>(Option<Box<T>>);

impl<T: Usual> Rare<T> {
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    /// Allocates the box, if there is none.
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

    /// `None` if it has never been edited.
    pub fn edited(&mut self) -> Option<&mut T> {
        self.0.as_deref_mut()
    }
}

impl<T: Usual> Deref for Rare<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().unwrap_or_else(|| T::usual())
    }
}
