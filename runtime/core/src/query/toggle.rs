//! Enabling and disabling components from inside a loop.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::storage::Bits;

/// Makes toggles `!Send`: neighbouring rows share a word of bits, which only one thread may write.
type OnOneThread<T> = PhantomData<*const T>;

/// Query data that enables and disables an entity's `T`. The query then visits entities in either state, unless
/// a filter says otherwise.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Health(u32);
/// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
/// #[system]
/// fn stun_the_weak(mut fighters: Query<(&Health, Toggle<Stunned>)>) {
///     fighters.for_each(|(health, stunned)| stunned.set(health.0 < 3));
/// }
/// ```
pub struct Toggle<'q, T> {
    disabled: &'q Bits,
    row: usize,
    marker: OnOneThread<T>,
}

impl<'q, T> Toggle<'q, T> {
    #[inline(always)]
    pub(super) fn new(disabled: &'q Bits, row: usize) -> Self {
        Self { disabled, row, marker: PhantomData }
    }

    /// Whether the component is enabled.
    #[inline(always)]
    pub fn get(&self) -> bool {
        !self.disabled.get(self.row)
    }

    /// Enables or disables the component.
    #[inline(always)]
    pub fn set(&self, enabled: bool) {
        self.disabled.set(self.row, !enabled);
    }
}

impl<T> fmt::Debug for Toggle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Toggle").field(&self.get()).finish()
    }
}

/// The [`Toggle`]s of a chunk, as an iterator.
pub struct Toggles<'q, T> {
    disabled: &'q Bits,
    rows: Range<usize>,
    marker: OnOneThread<T>,
}

impl<'q, T> Toggles<'q, T> {
    #[inline(always)]
    pub(super) fn new(disabled: &'q Bits, rows: Range<usize>) -> Self {
        Self { disabled, rows, marker: PhantomData }
    }

    /// The toggle `index` places ahead, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Toggle<'q, T>> {
        self.rows.clone().nth(index).map(|row| Toggle::new(self.disabled, row))
    }
}

impl<'q, T> Iterator for Toggles<'q, T> {
    type Item = Toggle<'q, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next().map(|row| Toggle::new(self.disabled, row))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl<T> ExactSizeIterator for Toggles<'_, T> {}

impl<T> fmt::Debug for Toggles<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows.clone().map(|row| !self.disabled.get(row))).finish()
    }
}
