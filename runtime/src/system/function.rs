//! Functions as systems.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::param::{Context, Setup, SystemParam};
use crate::diagnostic::{Error, Result};
use crate::query::Term;

/// What a system may return.
#[diagnostic::on_unimplemented(
    message = "a system cannot return `{Self}`",
    label = "neither `()` nor a `Result<()>`",
    note = "return nothing, or `kiln_ecs::Result<()>`; pass values on in a resource or an event"
)]
#[doc(hidden)]
pub trait SystemOutput {
    const IS_OUTPUT: bool = true;

    fn into_result(self) -> Result<()>;
}

impl SystemOutput for () {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl<E: Into<Error>> SystemOutput for Result<(), E> {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        self.map_err(Into::into)
    }
}

/// A function or closure that takes up to 16 [`SystemParam`]s, and returns nothing or a `Result<()>`.
///
/// `Marker` is inferred. The trait cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a system or a hook",
    label = "not a function of system parameters",
    note = "every parameter must be a `SystemParam`, and it must return nothing or a `Result<()>`",
    note = "it takes at most 16 parameters; for more, put some of them in a tuple"
)]
pub trait SystemFunction<Marker>: sealed::Call<Marker> {}

impl<F: sealed::Call<Marker>, Marker> SystemFunction<Marker> for F {}

mod sealed {
    pub trait Call<Marker>: Clone + Send + Sync + 'static {
        type Params: super::SystemParam;

        fn call(&self, params: <Self::Params as super::SystemParam>::Item<'_>) -> super::Result<()>;
    }
}

macro_rules! function {
    ($($param:ident $at:tt),*) => {
        #[diagnostic::do_not_recommend]
        #[allow(unused, reason = "a system may have no parameters")]
        impl<Function, Output: SystemOutput, $($param: SystemParam),*> sealed::Call<fn($($param),*) -> Output> for Function
        where
            Function: Clone + Send + Sync + 'static,
            for<'f> &'f Function: Fn($($param),*) -> Output + Fn($($param::Item<'_>),*) -> Output,
        {
            type Params = ($($param,)*);

            #[inline(always)]
            fn call(&self, params: ($($param::Item<'_>,)*)) -> Result<()> {
                // Picks the second of the two bounds.
                #[inline(always)]
                fn call<Output, $($param),*>(function: impl Fn($($param),*) -> Output, params: ($($param,)*)) -> Output {
                    function($(params.$at),*)
                }
                call(self, params).into_result()
            }
        }
    };
}

crate::tuples::for_each_tuple!(function);

/// Why a run of a function failed.
pub(super) enum Failure {
    /// A parameter could not be fetched, so the function was not called.
    MissingParameter(Error),
    Returned(Error),
}

impl From<Failure> for Error {
    fn from((Failure::MissingParameter(error) | Failure::Returned(error)): Failure) -> Self {
        error
    }
}

/// A function with the state of its parameters.
pub(super) trait Routine: Send {
    /// # Safety
    /// As for [`SystemParam::fetch`] of all its parameters; and nothing else writes what their watchers read.
    unsafe fn run(&mut self, context: Context<'_>) -> Result<(), Failure>;
}

struct Prepared<F: sealed::Call<Marker>, Marker> {
    function: F,
    state: <F::Params as SystemParam>::State,
    /// The places of its parameters' watchers.
    watchers: Range<usize>,
    marker: PhantomData<fn() -> Marker>,
}

impl<F: sealed::Call<Marker>, Marker> Routine for Prepared<F, Marker> {
    unsafe fn run(&mut self, context: Context<'_>) -> Result<(), Failure> {
        let has_watchers = const { F::Params::TERM.has_watchers() };
        // SAFETY: the caller gives the access of the parameters and of their watchers. No parameter is in use while
        // the watchers look at the world.
        unsafe {
            if has_watchers {
                // A trial, so that changes are not used up on a run that cannot happen.
                F::Params::fetch(&mut self.state, context).map_err(Failure::MissingParameter)?;
                (*context.own).watchers.catch_up(self.watchers.clone(), context.world(), context.now);
            }
            let params = F::Params::fetch(&mut self.state, context).map_err(Failure::MissingParameter)?;
            let outcome = self.function.call(params);
            if has_watchers {
                (*context.own).watchers.absorb(self.watchers.clone(), context.world());
            }
            outcome.map_err(Failure::Returned)
        }
    }
}

/// Makes a [`Routine`] for each schedule that has the system.
#[derive(Clone)]
pub(super) struct Blueprint {
    pub(super) term: Term,
    pub(super) prepare: Arc<dyn Fn(&mut Setup) -> Box<dyn Routine> + Send + Sync>,
}

impl Blueprint {
    pub(super) fn of<F: SystemFunction<Marker>, Marker: 'static>(function: F) -> Self {
        let prepare = move |setup: &mut Setup| -> Box<dyn Routine> {
            let first_watcher = setup.own.watchers.len();
            let state = F::Params::prepare(setup);
            let watchers = first_watcher..setup.own.watchers.len();
            Box::new(Prepared { function: function.clone(), state, watchers, marker: PhantomData })
        };
        Self { term: F::Params::TERM, prepare: Arc::new(prepare) }
    }
}
