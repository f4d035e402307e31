//! Functions as systems.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use kiln_ecs_base::diagnostic::{Error, Result};

use super::param::{Context, Setup, SystemParam};
use super::watchers::Role;
use crate::query::{Term, Verdict};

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

/// A function or closure that takes up to 16 [`SystemParam`]s which only read, and returns a `bool`.
///
/// `Marker` is inferred. The trait cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a condition",
    label = "not a function of system parameters that returns `bool`",
    note = "write one such as `fn is_night(clock: Res<Clock>) -> bool`; to wait for a type, use `require_for_update`"
)]
pub trait Condition<Marker>: sealed::Test<Marker> {}

impl<F: sealed::Test<Marker>, Marker> Condition<Marker> for F {}

/// Checks a condition's parameters at compile time.
#[doc(hidden)]
pub const fn check_condition<F: Condition<Marker>, Marker>(_condition: &F) -> Verdict {
    Verdict::on_condition(F::Params::TERM)
}

/// Adapts a condition to the calling convention of systems.
#[derive(Clone)]
struct AsSystem<F>(F);

impl<F: sealed::Test<Marker>, Marker> sealed::Call<AsSystem<Marker>> for AsSystem<F> {
    type Params = F::Params;

    #[inline(always)]
    fn call(&self, params: <F::Params as SystemParam>::Item<'_>) -> Result<bool> {
        Ok(self.0.test(params))
    }
}

mod sealed {
    /// How a system function is called.
    pub trait Call<Marker>: Clone + Send + Sync + 'static {
        type Params: super::SystemParam;

        /// Returns a condition's answer, or `true` for a system.
        fn call(&self, params: <Self::Params as super::SystemParam>::Item<'_>) -> super::Result<bool>;
    }

    /// How a condition is called.
    pub trait Test<Marker>: Clone + Send + Sync + 'static {
        type Params: super::SystemParam;

        fn test(&self, params: <Self::Params as super::SystemParam>::Item<'_>) -> bool;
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
            fn call(&self, params: ($($param::Item<'_>,)*)) -> Result<bool> {
                // Picks the second of the two bounds.
                #[inline(always)]
                fn call<Output, $($param),*>(function: impl Fn($($param),*) -> Output, params: ($($param,)*)) -> Output {
                    function($(params.$at),*)
                }
                call(self, params).into_result()?;
                Ok(true)
            }
        }

        #[diagnostic::do_not_recommend]
        #[allow(unused, reason = "a condition may have no parameters")]
        impl<Function, $($param: SystemParam),*> sealed::Test<fn($($param),*)> for Function
        where
            Function: Clone + Send + Sync + 'static,
            for<'f> &'f Function: Fn($($param),*) -> bool + Fn($($param::Item<'_>),*) -> bool,
        {
            type Params = ($($param,)*);

            #[inline(always)]
            fn test(&self, params: ($($param::Item<'_>,)*)) -> bool {
                // Picks the second of the two bounds.
                #[inline(always)]
                fn test<$($param),*>(function: impl Fn($($param),*) -> bool, params: ($($param,)*)) -> bool {
                    function($(params.$at),*)
                }
                test(self, params)
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(function);

/// Why a run of a function failed.
pub(super) enum Failure {
    /// A parameter could not be fetched, so the function was not called.
    MissingParameter(Error),
    Returned(Error),
}

impl Failure {
    /// `None` if a parameter only asked to skip the run, as an empty `Single` does.
    pub(super) fn into_error(self) -> Option<Error> {
        match self {
            Self::MissingParameter(error) if error.is_skip() => None,
            Self::MissingParameter(error) | Self::Returned(error) => Some(error),
        }
    }
}

/// A system function together with the state of its parameters, with the types erased.
pub(super) trait ErasedFunction: Send {
    /// # Safety
    /// As for [`SystemParam::fetch`] of all its parameters; and nothing else writes what their watchers read.
    unsafe fn run(&mut self, context: Context<'_>) -> Result<bool, Failure>;
}

struct Prepared<F: sealed::Call<Marker>, Marker> {
    function: F,
    state: <F::Params as SystemParam>::State,
    /// The indexes of the parameters' watchers.
    watchers: Range<usize>,
    marker: PhantomData<fn() -> Marker>,
}

impl<F: sealed::Call<Marker>, Marker> ErasedFunction for Prepared<F, Marker> {
    unsafe fn run(&mut self, context: Context<'_>) -> Result<bool, Failure> {
        // SAFETY: the caller gives the access of the parameters and of their watchers. No parameter is in use while
        // the watchers look at the world.
        unsafe {
            if const { F::Params::TERM.has_watchers() } {
                catch_up(self.watchers.clone(), context, &mut || F::Params::check(&mut self.state, context))?;
            }
            let mut recording = if const { F::Params::TERM.takes_commands() } {
                Some(Recording::begin(context))
            } else {
                None
            };
            let outcome = match F::Params::fetch(&mut self.state, context) {
                Ok(params) => self.function.call(params),
                Err(error) => return Err(Failure::MissingParameter(error)),
            };
            if let Some(recording) = &mut recording {
                recording.has_finished = true;
            }
            F::Params::finish(&mut self.state, context);
            if const { F::Params::TERM.has_watchers() } {
                (*context.storage).watchers.absorb(self.watchers.clone(), context.world());
            }
            outcome.map_err(Failure::Returned)
        }
    }
}

/// One run of a function that takes commands. If the run does not finish, its commands are dropped.
struct Recording<'r> {
    context: Context<'r>,
    has_finished: bool,
}

impl<'r> Recording<'r> {
    /// # Safety
    /// No parameter is in use, now or when the result is dropped.
    #[inline]
    unsafe fn begin(context: Context<'r>) -> Self {
        // SAFETY: nothing else borrows the commands, and no `&mut World` exists yet.
        unsafe { (*context.storage).commands.begin_run(context.world().store().handle_pool()) };
        Self { context, has_finished: false }
    }
}

impl Drop for Recording<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `begin` was promised that the parameters are gone by now.
        unsafe { (*self.context.storage).commands.end_run(self.has_finished) };
    }
}

/// Lets the watchers at `indexes` catch up. Catching up uses their changes up, so it is skipped if a `trial` of the
/// parameters shows that the function cannot run.
///
/// # Safety
/// As for [`ErasedFunction::run`].
unsafe fn catch_up(
    indexes: Range<usize>,
    context: Context<'_>,
    trial: &mut dyn FnMut() -> Result<()>,
) -> Result<(), Failure> {
    // SAFETY: the caller gives the access of the watchers, and no parameter is in use outside a trial.
    unsafe {
        (*context.storage).watchers.have_decided = false;
        trial().map_err(Failure::MissingParameter)?;
        if (*context.storage).watchers.has_deciding() {
            (*context.storage).watchers.catch_up(
                indexes.clone(),
                Role::Deciding,
                context.world(),
                context.now,
            );
            (*context.storage).watchers.have_decided = true;
            trial().map_err(Failure::MissingParameter)?;
        }
        (*context.storage).watchers.catch_up(indexes, Role::Other, context.world(), context.now);
    }
    Ok(())
}

/// Makes a fresh [`ErasedFunction`] for each schedule that has the function.
#[derive(Clone)]
pub(super) struct FunctionFactory {
    /// What a report calls the function, or what it tests.
    pub(super) label: &'static str,
    pub(super) term: Term,
    pub(super) prepare: Arc<dyn Fn(&mut Setup) -> Box<dyn ErasedFunction> + Send + Sync>,
}

impl FunctionFactory {
    pub(super) fn of_condition<F: Condition<Marker>, Marker: 'static>(condition: F) -> Self {
        Self::of::<_, AsSystem<Marker>>(AsSystem(condition)).labelled::<F>()
    }

    pub(super) fn labelled<T>(self) -> Self {
        Self { label: std::any::type_name::<T>(), ..self }
    }

    pub(super) fn of<F: SystemFunction<Marker>, Marker: 'static>(function: F) -> Self {
        let prepare = move |setup: &mut Setup| -> Box<dyn ErasedFunction> {
            let first_watcher = setup.storage.watchers.len();
            let state = F::Params::prepare(setup);
            let watchers = first_watcher..setup.storage.watchers.len();
            Box::new(Prepared { function: function.clone(), state, watchers, marker: PhantomData })
        };
        Self { label: std::any::type_name::<F>(), term: F::Params::TERM, prepare: Arc::new(prepare) }
    }
}
