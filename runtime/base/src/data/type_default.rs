//! The `Default` of a field's type, for a field that has been added while the game runs.
//!
//! A shipped game must say what a new field is in an old save, with `#[data(default)]`. A game that reloads its code is
//! only being tuned, so there the type's own default will do.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};

/// It is for the whole process, since parts of a save, such as unloaded sections, are decoded long after the rest.
static IS_ALLOWED: AtomicBool = AtomicBool::new(false);

/// From now on, a field that stored data lacks takes its type's `Default` unless it names another.
pub fn allow_type_defaults() {
    IS_ALLOWED.store(true, Ordering::Relaxed);
}

pub(super) fn are_type_defaults_allowed() -> bool {
    IS_ALLOWED.load(Ordering::Relaxed)
}

/// Finds out whether `T` has a default: `(&Probe::<T>::NEW).default_maker()` prefers [`WithDefault`], which needs no
/// further reference.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// See [`Probe`].
pub trait WithDefault<T> {
    /// `T::default`.
    fn default_maker(&self) -> Option<fn() -> T>;
}

impl<T: Default> WithDefault<T> for Probe<T> {
    fn default_maker(&self) -> Option<fn() -> T> {
        Some(T::default)
    }
}

/// See [`Probe`].
pub trait WithoutDefault<T> {
    /// Nothing.
    fn default_maker(&self) -> Option<fn() -> T> {
        None
    }
}

impl<T> WithoutDefault<T> for &Probe<T> {}
