//! The list of everything that the macros registered, in any crate of the program.
//!
//! For each component, system, baker or authoring type, a macro submits an [`Entry`] to `inventory`, which collects
//! the entries before `main` runs. Their order is the linker's, so every reader sorts what it finds.

use std::any::Any;

/// One registered value, and the module that declared it. The value's type says what kind of thing it registers.
pub struct Entry(pub &'static (dyn Any + Sync), pub &'static str);

inventory::collect!(Entry);

/// Every registered `T`, in no fixed order.
pub fn registered<T: Any>() -> impl Iterator<Item = &'static T> {
    inventory::iter::<Entry>().filter_map(|entry| (entry.0 as &dyn Any).downcast_ref())
}

/// The module of each registered value, in no fixed order.
pub fn modules() -> impl Iterator<Item = &'static str> {
    inventory::iter::<Entry>().map(|entry| entry.1)
}
