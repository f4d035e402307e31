//! What a system can take.
#![allow(unsafe_code)]

mod lookups;
mod own;
mod set;
mod shared;
mod single;
mod watching;

use std::any::Any;
use std::marker::PhantomData;

use kiln_ecs_base::diagnostic::Result;
pub use lookups::{Everything, Lookups};
pub use own::{Local, Scratch};
pub use set::ParamSet;
pub use shared::{NonSend, NonSendMut, Res, ResMut};
pub use single::Single;

use super::kept::KeptValues;
use super::occasion::{Occasion, Subscription};
use super::watchers::Watchers;
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::query::Term;
use crate::simd::SimdLevel;
use crate::storage::Version;
use crate::world::{SharedWorld, World};

/// Something that a system function can take. For a struct of these, [derive](macro@crate::SystemParam) it; it cannot be
/// implemented by hand.
///
/// | Parameter | Gives |
/// |---|---|
/// | [`Query<D, F>`](crate::Query) | entities |
/// | [`Res<T>`], [`ResMut<T>`], or an `Option` of one | a resource |
/// | [`&mut Commands`](Commands) | structural changes, played back later |
/// | [`EventReader<E>`](crate::EventReader), [`EventWriter<E>`](crate::EventWriter) | events |
/// | [`Changes<T, F>`](crate::Changes), [`ResourceChange<T>`](crate::ResourceChange) | what has changed, with the old values |
/// | [`Index<T, F>`](crate::Index), [`Related<R>`](crate::Related) | entities by a value, or by a relation |
/// | [`Local<T>`], [`Scratch<T>`] | the system's own state, and its working memory |
/// | [`NonSend<T>`], [`NonSendMut<T>`] | a thread-bound resource; the system stays on the main thread |
/// | [`&Workers`](crate::Workers), [`SimdLevel`] | the world's threads and instruction set |
/// | `&World`, `&mut World` | everything; the system runs alone, or with `&World` beside others that only read it |
/// | [`Single<D, F>`] | the one matching entity |
/// | [`ParamSet<(A, B)>`] | parameters that conflict, one at a time |
/// | `baking::Derived`, `baking::DerivedFrom<T>` | in a baking system, writes that are withdrawn when their reason goes |
/// | a tuple of these | each |
///
/// # Safety
/// `TERM` lists all that `fetch` lends.
#[diagnostic::on_unimplemented(
    message = "a system cannot take `{Self}`",
    label = "not a system parameter",
    note = "a system takes `Query<…>`, `Res<T>`, `ResMut<T>`, `&mut Commands`, `EventReader<E>`, `EventWriter<E>`, \
            `Local<T>`, `Scratch<T>` or `&mut World`",
    note = "for a struct of those, add `#[derive(SystemParam)]`",
    note = "a tuple holds at most 16 parameters; for more, put tuples inside it"
)]
pub unsafe trait SystemParam {
    #[doc(hidden)]
    type State: Send + 'static;

    #[doc(hidden)]
    type Item<'r>;

    #[doc(hidden)]
    const TERM: Term;

    #[doc(hidden)]
    fn prepare(setup: &mut Setup) -> Self::State;

    /// # Safety
    /// `state` was prepared with the setup that made the context's [`Own`]. During `'r` nothing else makes an
    /// access that conflicts with `TERM`.
    #[doc(hidden)]
    unsafe fn fetch<'r>(state: &'r mut Self::State, context: Context<'r>) -> Result<Self::Item<'r>>;

    /// Fails if `fetch` would, as far as that can be told before the watchers have caught up.
    ///
    /// # Safety
    /// As for `fetch`.
    #[doc(hidden)]
    unsafe fn check(state: &mut Self::State, context: Context<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::fetch(state, context) }.map(drop)
    }

    /// Does what is left to do once the function has returned.
    ///
    /// # Safety
    /// As for `fetch`, and no parameter is in use.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn finish(_state: &mut Self::State, _context: Context<'_>) {}
}

/// What a system and its hooks hold between runs.
#[derive(Default)]
pub(super) struct Own {
    pub(super) commands: Commands,
    pub(super) kept: KeptValues,
    pub(super) watchers: Watchers,
    /// What an observer is being told, while it runs.
    pub(super) occasion: Option<Occasion>,
    scratch: Vec<Box<dyn Any + Send>>,
}

/// Gathers what the parameters of a system and its hooks need.
#[derive(Default)]
pub struct Setup {
    pub(super) own: Own,
    pub(super) queries: Vec<Term>,
    /// What the `On` parameters ask for.
    pub(super) subscriptions: Vec<Subscription>,
    /// Resources that must exist, and can start as their defaults.
    pub(super) resources: Vec<ComponentType>,
    /// Whether a parameter can skip its function, as `Single` does.
    pub(super) can_skip: bool,
}

/// One run of one function.
#[derive(Clone, Copy)]
#[repr(C)] // Side by side, the versions would be read as one, which stalls until both have been written out.
pub struct Context<'r> {
    pub(super) since: Version,
    pub(super) world: *mut World,
    pub(super) own: *mut Own,
    pub(super) now: Version,
    pub(super) simd: SimdLevel,
    pub(super) run: PhantomData<&'r ()>,
}

impl<'r> Context<'r> {
    /// # Safety
    /// No `&mut World` is in use meanwhile. A parameter whose term uses anything of the world can rely on that.
    #[inline(always)]
    pub(super) unsafe fn world(self) -> SharedWorld<'r> {
        // SAFETY: without `&mut World`, writes go only to memory that lies outside the world's own.
        unsafe { &*self.world }.shared()
    }
}

// SAFETY: it lends nothing.
unsafe impl SystemParam for SimdLevel {
    type State = ();
    type Item<'r> = Self;
    const TERM: Term = Term::NOTHING;

    fn prepare(_: &mut Setup) {}

    #[inline(always)]
    unsafe fn fetch<'r>((): &'r mut (), context: Context<'r>) -> Result<Self::Item<'r>> {
        Ok(context.simd)
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        // SAFETY: it lends what its members do, whose terms are checked against each other.
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no members")]
        unsafe impl<$($member: SystemParam),*> SystemParam for ($($member,)*) {
            type State = ($($member::State,)*);
            type Item<'r> = ($($member::Item<'r>,)*);
            const TERM: Term = Term::all(&[$($member::TERM),*]);

            fn prepare(setup: &mut Setup) -> Self::State {
                ($($member::prepare(setup),)*)
            }

            #[inline(always)]
            unsafe fn fetch<'r>(state: &'r mut Self::State, context: Context<'r>) -> Result<Self::Item<'r>> {
                // SAFETY: the caller's promise covers each member.
                Ok(unsafe { ($($member::fetch(&mut state.$at, context)?,)*) })
            }

            unsafe fn check(state: &mut Self::State, context: Context<'_>) -> Result<()> {
                // SAFETY: as above.
                unsafe { $($member::check(&mut state.$at, context)?;)* }
                Ok(())
            }

            #[inline(always)]
            unsafe fn finish(state: &mut Self::State, context: Context<'_>) {
                // SAFETY: as above.
                unsafe { $($member::finish(&mut state.$at, context);)* }
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);

/// Gives a wrapper of a reference the target's methods.
macro_rules! dereferences {
    ($wrapper:ident $(, $mutably:ident)?) => {
        impl<T> std::ops::Deref for $wrapper<'_, T> {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                self.0
            }
        }

        $(impl<T> std::ops::$mutably for $wrapper<'_, T> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut T {
                self.0
            }
        })?
    };
}

use dereferences;
