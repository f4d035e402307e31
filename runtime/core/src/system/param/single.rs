//! The parameter for the one entity that matches.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use kiln_ecs_base::diagnostic::{Error, Result};

use super::{Context, Setup, SystemParam};
use crate::query::{Query, QueryData, QueryFilter, Term};

/// A system parameter: the data of the one entity that matches. If no entity matches, the run is skipped, unless the
/// parameter is an `Option<Single<…>>`. Several matches are an error. A start-up, `on_enter` or `on_exit` system that is
/// skipped prints a warning, once.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Player;
///
/// #[derive(Component, Clone)]
/// struct Camera;
///
/// #[system]
/// fn follow(
///     player: Single<&LocalTransform, (With<Player>, Without<Camera>)>,
///     mut camera: Single<&mut LocalTransform, With<Camera>>,
/// ) {
///     camera.position = player.position + Vec3::Y;
/// }
/// ```
pub struct Single<'r, D: QueryData, F = ()>(D::Item<'r>, PhantomData<fn() -> F>);

impl<'r, D: QueryData, F> Single<'r, D, F> {
    /// The data itself, for destructuring.
    pub fn into_inner(self) -> D::Item<'r> {
        self.0
    }
}

impl<'r, D: QueryData, F> Deref for Single<'r, D, F> {
    type Target = D::Item<'r>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<D: QueryData, F> DerefMut for Single<'_, D, F> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'r, D: QueryData<Item<'r>: fmt::Debug>, F> fmt::Debug for Single<'r, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Single").field(&self.0).finish()
    }
}

/// Whether the exact filters in `F`, if there are any, have caught up.
///
/// # Safety
/// As for [`SystemParam::check`].
unsafe fn can_be_tried<F: QueryFilter>(context: Context<'_>) -> bool {
    // SAFETY: nothing writes the system's watchers during a trial.
    !F::TERM.has_watchers() || unsafe { (*context.storage).watchers.have_decided }
}

// SAFETY: it lends one item of its query.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Option<Single<'_, D, F>> {
    type State = <Query<'static, D, F> as SystemParam>::State;
    type Item<'r> = Option<Single<'r, D, F>>;
    const TERM: Term = <Query<D, F> as SystemParam>::TERM;

    fn prepare(setup: &mut Setup) -> Self::State {
        let (plan, watchers) = Query::<D, F>::prepare(setup);
        setup.storage.watchers.note_deciding(watchers.clone());
        (plan, watchers)
    }

    unsafe fn fetch<'r>(state: &'r mut Self::State, context: Context<'r>) -> Result<Self::Item<'r>> {
        // SAFETY: the caller's promise is passed on.
        let item = unsafe { Query::<D, F>::fetch(state, context) }?.into_single()?;
        Ok(item.map(|item| Single(item, PhantomData)))
    }

    unsafe fn check(state: &mut Self::State, context: Context<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { if can_be_tried::<F>(context) { Self::fetch(state, context).map(drop) } else { Ok(()) } }
    }
}

// SAFETY: as above.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Single<'_, D, F> {
    type State = <Option<Self> as SystemParam>::State;
    type Item<'r> = Single<'r, D, F>;
    const TERM: Term = Option::<Self>::TERM;

    fn prepare(setup: &mut Setup) -> Self::State {
        setup.can_skip = true;
        Option::<Self>::prepare(setup)
    }

    unsafe fn fetch<'r>(state: &'r mut Self::State, context: Context<'r>) -> Result<Self::Item<'r>> {
        // SAFETY: the caller's promise is passed on.
        unsafe { Option::<Self>::fetch(state, context) }?.ok_or_else(Error::skip_system)
    }

    unsafe fn check(state: &mut Self::State, context: Context<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { if can_be_tried::<F>(context) { Self::fetch(state, context).map(drop) } else { Ok(()) } }
    }
}
