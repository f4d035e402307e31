//! System parameters: the trait, and what parameters are prepared with and fetched from.
#![allow(unsafe_code)]

mod dice;
mod local;
mod lookups;
mod set;
mod single;
mod world;

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;

pub use dice::Dice;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
pub use local::{Local, Scratch};
pub use lookups::{Everything, Lookups};
pub use set::ParamSet;
pub use single::Single;
pub use world::{NonSend, NonSendMut, Res, ResMut};

use super::locals::Locals;
use super::watchers::Watchers;
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::query::Term;
use crate::simd::SimdLevel;
use crate::storage::Version;
use crate::world::{Lifecycle, SharedWorld, World};

/// Something that a system function can take. For a struct of these, derive it; it cannot be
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
/// | [`Near<T, F>`](crate::Near), [`Sorted<K, F>`](crate::Sorted) | entities by place, or in order |
/// | [`Dice`](crate::Dice) | random numbers |
/// | [`Inputs<I>`](crate::Inputs) | what each player presses |
/// | [`Local<T>`], [`Scratch<T>`] | the system's own state, and its working memory |
/// | [`NonSend<T>`], [`NonSendMut<T>`] | a thread-bound resource; the system stays on the main thread |
/// | [`&Workers`](crate::Workers), [`SimdLevel`] | the world's threads and instruction set |
/// | `&World`, `&mut World` | everything; the system runs alone, or with `&World` beside others that only read it |
/// | [`Single<D, F>`] | the one matching entity |
/// | [`ParamSet<(A, B)>`] | parameters that conflict, one at a time |
/// | `baking::Derived`, `baking::DerivedFrom<T>` | in a baking system, writes that are withdrawn when their reason goes |
/// | a tuple of these | each |
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(SystemParam)]
/// struct Labels<'w> {
///     names: Query<'w, &'w Name>,
/// }
///
/// #[system]
/// fn count(labels: Labels) {
///     println!("{}", labels.names.count());
/// }
/// ```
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
    /// `state` was prepared with the setup that made the context's [`ParamStorage`]. During `'r` nothing else makes an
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

    /// Called once the function has returned.
    ///
    /// # Safety
    /// As for `fetch`, and no parameter is in use.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn finish(_state: &mut Self::State, _context: Context<'_>) {}
}

/// What the parameters of a system, its hooks and its conditions hold between runs.
#[derive(Default)]
pub(super) struct ParamStorage {
    pub(super) commands: Commands,
    pub(super) locals: Locals,
    pub(super) watchers: Watchers,
    /// The input of the observer that is running.
    pub(super) observer_input: Option<ObserverInput>,
    scratch: Vec<Box<dyn Any + Send>>,
    /// Makes the default of each of `scratch`.
    fresh_scratch: Vec<fn() -> Box<dyn Any + Send>>,
}

impl ParamStorage {
    pub(super) fn clear_scratch(&mut self) {
        self.scratch = self.fresh_scratch.iter().map(|fresh| fresh()).collect();
    }
}

/// Gathers what the parameters of a system and its hooks need.
#[derive(Default)]
pub struct Setup {
    /// The system's path.
    pub(super) name: String,
    /// Tells the next `Dice` apart from the others under this path: those of conditions, and of closures that share it.
    pub(super) next_dice: u64,
    pub(super) storage: ParamStorage,
    pub(super) queries: Vec<Term>,
    /// What the `On` parameters ask for.
    pub(super) subscriptions: Vec<Subscription>,
    /// Resources that must exist, and can start as their defaults.
    pub(super) resources: Vec<ComponentType>,
    /// Whether a parameter can skip its function, as `Single` does.
    pub(super) can_skip: bool,
}

/// What parameters are fetched from, for one run of one function.
#[derive(Clone, Copy)]
#[repr(C)] // Side by side, the versions would be read as one, which stalls until both have been written out.
pub struct Context<'r> {
    pub(super) since: Version,
    pub(super) world: *mut World,
    pub(super) storage: *mut ParamStorage,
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

/// Implements `Deref`, and optionally `DerefMut`, for a wrapper of a reference.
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

/// What an observer waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subscription {
    /// A change to a component of this type.
    Lifecycle(Lifecycle, ComponentType),
    /// An event of this type, at an entity that has the component if one is named.
    Event(TypeId, Option<ComponentType>),
}

/// What an observer's `On` parameter is made from. The pointers are valid while the observer runs.
#[derive(Clone, Copy)]
pub(super) struct ObserverInput {
    pub(super) entity: Entity,
    /// The subscribed component, or `()`. The observer's other parameters do not write it.
    pub(super) value: NonNull<dyn Any>,
    /// The replaced value.
    pub(super) previous: Option<NonNull<dyn Any>>,
    pub(super) event: Option<Delivery>,
}

/// An event that is being delivered to observers.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    /// Only the running observer borrows the event.
    pub(super) event: NonNull<dyn Any>,
    /// The entity that the event was aimed at.
    pub(super) origin: Entity,
    pub(super) is_stopped: NonNull<Cell<bool>>,
}

// SAFETY: the input is read only on the thread that made it, during the call that it was made for.
unsafe impl Send for ObserverInput {}
