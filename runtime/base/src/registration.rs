//! The list of everything that the macros registered, in any crate of the program.
//!
//! For each component, system, baker or authoring type, a macro emits a static [`Entry`] and a constructor that the
//! loader runs before `main`. The constructor puts the entry at the head of one linked list, and allocates nothing.
//! The order of the list is the linker's, so whoever reads it sorts what they find.
//!
//! The `inventory` crate does this job too, but its expansion names operating systems that Rust 1.95 does not know.
//! That raises `unexpected_cfgs` in every crate that registers something, and no local `allow` silences it.

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

static HEAD: Mutex<Option<&'static Entry>> = Mutex::new(None);

/// One registered value. Its type says what kind of thing it registers.
pub struct Entry {
    value: &'static (dyn Any + Sync),
    /// Set when the entry joins the list.
    next: OnceLock<Option<&'static Entry>>,
}

#[doc(hidden)]
impl Entry {
    pub const fn new(value: &'static (dyn Any + Sync)) -> Self {
        Self { value, next: OnceLock::new() }
    }

    /// Joins the list, unless it has: WebAssembly may run constructors more than once.
    pub fn link(&'static self) {
        let mut head = HEAD.lock().unwrap_or_else(PoisonError::into_inner);
        if self.next.set(*head).is_ok() {
            *head = Some(self);
        }
    }
}

/// Every registered `T`, in no fixed order.
pub fn registered<T: Any>() -> impl Iterator<Item = &'static T> {
    let head = *HEAD.lock().unwrap_or_else(PoisonError::into_inner);
    let entries = std::iter::successors(head, |entry| *entry.next.get()?);
    entries.filter_map(|entry| (entry.value as &dyn Any).downcast_ref())
}
