//! Parameters that lend what one of the system's watchers has found.

use std::ops::Range;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;

use super::{Context, Setup, SystemParam};
use crate::component::{DataComponent, Resource};
use crate::query::{Changes, Index, QueryFilter, ResourceChange, Term, Watcher};

impl<'r> Context<'r> {
    /// # Safety
    /// `places` are among the watchers of this context's system.
    #[inline(always)]
    pub(super) unsafe fn watchers(self, places: &Range<usize>) -> &'r [Watcher] {
        // SAFETY: watchers are written only before the parameters are fetched, and after they are gone.
        unsafe { (*self.own).watchers.get(places.clone()) }
    }
}

macro_rules! watching {
    ($([$($generics:tt)*] $param:ident<$($argument:ident),*>;)*) => {$(
        // SAFETY: it lends only its watcher, whose own term is among the system's uses.
        unsafe impl<$($generics)*> SystemParam for $param<'_, $($argument),*> {
            type State = Range<usize>;
            type Item<'r> = $param<'r, $($argument),*>;
            const TERM: Term = Term::watcher::<$param<'static, $($argument),*>>($param::<$($argument),*>::watcher);

            fn prepare(setup: &mut Setup) -> Range<usize> {
                setup.own.watchers.add(&Self::TERM)
            }

            unsafe fn fetch<'r>(places: &'r mut Range<usize>, context: Context<'r>) -> Result<Self::Item<'r>> {
                // SAFETY: `prepare` gave the places.
                Ok($param::new(&unsafe { context.watchers(places) }[0]))
            }
        }
    )*};
}

watching! {
    [T: DataComponent, F: QueryFilter] Changes<T, F>;
    [T: DataComponent, F: QueryFilter] Index<T, F>;
    [T: Resource + Data] ResourceChange<T>;
}
