//! A watcher that keeps a structure for searching in step with a component.
#![allow(unsafe_code)]

use super::changes::Tracked;
use super::marks::Marks;
use super::tracker::Tracker;
use super::watcher::{Watcher, Watching};
use crate::component::DataComponent;
use crate::query::access::term::Term;
use crate::query::filter::QueryFilter;
use crate::storage::Version;
use crate::world::SharedWorld;

/// A structure that is made from the values of `T`. Its answers may depend on those alone, and not on the order in which they
/// came. So no snapshot needs to hold it: a rollback reaches it as changes.
pub(super) trait Follower<T>: Default + Send + Sync + 'static {
    const NEEDS_OLD_VALUES: bool;

    /// Takes in what the tracker has just found.
    fn follow(&mut self, tracker: &Tracker<T>);
}

pub(super) struct Following<T, S> {
    tracker: Tracker<T>,
    pub(super) follower: S,
    /// Still set after a panic, which may leave the two out of step.
    is_catching_up: bool,
}

impl<T: DataComponent, S: Follower<T>> Following<T, S> {
    pub(super) fn new<F: QueryFilter>() -> Self {
        let tracker = Tracker::of_values(Tracked::<T, F>::TERM);
        let tracker = if S::NEEDS_OLD_VALUES { tracker } else { tracker.without_old_values() };
        Self { tracker, follower: S::default(), is_catching_up: false }
    }

    pub(super) fn follower_of(watcher: &Watcher) -> &S {
        &watcher.downcast::<Self>().follower
    }
}

impl<T: DataComponent, S: Follower<T>> Watching for Following<T, S> {
    fn term(&self) -> Term {
        self.tracker.term()
    }

    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version, _: &mut Marks) {
        if std::mem::replace(&mut self.is_catching_up, true) {
            self.tracker.forget();
            self.follower = S::default();
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.tracker.catch_up(world, seen) };
        self.follower.follow(&self.tracker);
        self.is_catching_up = false;
    }
}
