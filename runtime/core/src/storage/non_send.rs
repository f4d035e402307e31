//! A value that must stay on the thread that made it, inside a world that need not.

use std::any::Any;
use std::ptr::NonNull;
use std::thread::{self, ThreadId};

/// On any other thread the value cannot be reached, and is leaked rather than dropped.
pub(crate) struct ThreadBound {
    value: NonNull<dyn Any>,
    home: ThreadId,
}

// SAFETY: every way to the value, dropping included, first checks that it runs on the value's own thread.
unsafe impl Send for ThreadBound {}
// SAFETY: as above.
unsafe impl Sync for ThreadBound {}

impl ThreadBound {
    pub(crate) fn new(value: Box<dyn Any>) -> Self {
        Self { value: NonNull::from(Box::leak(value)), home: thread::current().id() }
    }

    /// The value's address, on its own thread. It lies outside `self`, so it may be written through while
    /// `self` is shared.
    pub(crate) fn as_ptr(&self) -> Option<NonNull<dyn Any>> {
        (thread::current().id() == self.home).then_some(self.value)
    }

    pub(crate) fn get(&self) -> Option<&dyn Any> {
        // SAFETY: this is the value's thread, and it is borrowed with `self`.
        self.as_ptr().map(|value| unsafe { value.as_ref() })
    }

    pub(crate) fn get_mut(&mut self) -> Option<&mut dyn Any> {
        // SAFETY: this is the value's thread, and it is exclusively borrowed with `self`.
        self.as_ptr().map(|mut value| unsafe { value.as_mut() })
    }

    pub(crate) fn into_inner(self) -> Option<Box<dyn Any>> {
        let value = std::mem::ManuallyDrop::new(self).as_ptr()?;
        // SAFETY: the pointer came from a box, this is its thread, and `self` will not free it.
        Some(unsafe { Box::from_raw(value.as_ptr()) })
    }
}

impl Drop for ThreadBound {
    fn drop(&mut self) {
        if let Some(value) = self.as_ptr() {
            // SAFETY: the pointer came from a box, and this is its thread.
            drop(unsafe { Box::from_raw(value.as_ptr()) });
        }
    }
}
