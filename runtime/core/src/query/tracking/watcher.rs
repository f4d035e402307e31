//! What a system, or a prepared query, remembers of the world in order to tell what has changed.
//!
//! A watcher reads the world just before its system's body, and again just after if the system writes what it watches.
//! In between, the system sees only the watcher's own copies. So a watcher's reads conflict with other systems, and
//! never with its own system's parameters.
#![allow(unsafe_code)]

use std::any::Any;

use super::marks::Marks;
use crate::query::access::term::Term;
use crate::storage::{ComponentRef, ComponentValue, Strangers, Version};
use crate::world::SharedWorld;

pub(crate) trait Watching: Any + Send + Sync {
    /// Everything that the watcher reads.
    fn term(&self) -> Term;

    /// Tells a filter which query it is part of.
    fn set_query(&mut self, _query: &Term) {}

    /// Finds what has changed. Next time, chunks that were written after `seen` are compared.
    ///
    /// # Safety
    /// Nothing writes what its term reads meanwhile.
    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version, marks: &mut Marks);

    /// Records the values that were written since it caught up, so that they are not reported.
    ///
    /// # Safety
    /// As for `catch_up`.
    unsafe fn absorb(&mut self, _world: SharedWorld<'_>) {}

    /// A copy of what it remembers, if that affects what it reports.
    fn memory(&self) -> Option<ComponentValue> {
        None
    }

    /// Restores a memory. Returns false if that is of another type.
    fn recall(&mut self, _memory: ComponentRef<'_>) -> bool {
        false
    }

    /// Makes it report these entities as new, even if their handles and values are as it last saw them.
    fn estrange(&mut self, _strangers: &Strangers) {}

    /// Says that its system changes the state, so that entities which come back from a memory are not new to it.
    fn skip_returns(&mut self) {}

    /// Says when its system last ran, after the system's state was replaced.
    fn set_last_run(&mut self, _last_run: Version) {}

    /// Called when the system's state was replaced by one that has no memory for this watcher.
    fn assume_seen(&mut self, _last_run: Version) {}
}

pub struct Watcher {
    pub(crate) watching: Box<dyn Watching>,
    pub(in crate::query) marks: Marks,
}

impl Watcher {
    pub(crate) fn new(watching: impl Watching) -> Self {
        Self { watching: Box::new(watching), marks: Marks::default() }
    }

    /// # Safety
    /// As for [`Watching::catch_up`].
    pub(crate) unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version) {
        self.marks.clear();
        // SAFETY: the caller's promise is passed on.
        unsafe { self.watching.catch_up(world, seen, &mut self.marks) }
    }

    /// Panics if it is of another type.
    pub(crate) fn downcast<W: Watching>(&self) -> &W {
        (&*self.watching as &dyn Any).downcast_ref().expect("a parameter knows the type of its watcher")
    }
}
