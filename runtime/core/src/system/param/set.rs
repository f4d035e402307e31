//! Parameters that conflict, lent one at a time.

use std::fmt;

use kiln_ecs_base::diagnostic::Result;

use super::{Context, Setup, SystemParam};
use crate::query::Term;

/// A system parameter that holds a tuple of parameters which may conflict with each other, and lends one at a time.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Leader;
///
/// #[system]
/// fn gather(mut places: ParamSet<(Query<&LocalTransform, With<Leader>>, Query<&mut LocalTransform>)>) {
///     let Ok(&goal) = places.get::<0>().single() else { return };
///     places.get::<1>().for_each(|place| place.position = goal.position);
/// }
/// ```
pub struct ParamSet<'r, P: SystemParam> {
    states: &'r mut P::State,
    context: Context<'r>,
}

/// A tuple of system parameters.
#[diagnostic::on_unimplemented(
    message = "`ParamSet` takes a tuple of parameters, and `{Self}` is none",
    label = "not a tuple of system parameters"
)]
pub trait ParamList: SystemParam {
    /// The accesses of each member.
    const TERMS: &'static [Term];
}

/// A tuple of system parameters that has a member at `INDEX`.
#[diagnostic::on_unimplemented(
    message = "this `ParamSet` has no parameter number {INDEX}",
    note = "the first is `get::<0>()`"
)]
pub trait HasParam<const INDEX: usize>: SystemParam {
    /// The member at `INDEX`.
    type Param: SystemParam;

    /// Picks that member's state.
    fn state(states: &mut Self::State) -> &mut <Self::Param as SystemParam>::State;
}

impl<P: SystemParam> ParamSet<'_, P> {
    /// The parameter at `INDEX`, counted from zero.
    ///
    /// # Panics
    /// If the parameter is a [`Single`](super::Single), and another member of the set has changed which entities match it.
    #[track_caller]
    pub fn get<const INDEX: usize>(&mut self) -> <P::Param as SystemParam>::Item<'_>
    where
        P: HasParam<INDEX>,
    {
        // SAFETY: the set has the access of all its members, and is exclusively borrowed for as long as this one lasts.
        match unsafe { P::Param::fetch(P::state(self.states), self.context) } {
            Ok(param) => param,
            Err(error) => panic!("parameter {INDEX} of a `ParamSet` no longer matches one entity\n{error}"),
        }
    }
}

impl<P: SystemParam> fmt::Debug for ParamSet<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParamSet").finish_non_exhaustive()
    }
}

// SAFETY: it lends what its members do, and never two of them at once.
unsafe impl<P: ParamList> SystemParam for ParamSet<'_, P> {
    type State = P::State;
    type Item<'r> = ParamSet<'r, P>;
    const TERM: Term = Term::in_turn(P::TERMS);

    fn prepare(setup: &mut Setup) -> P::State {
        P::prepare(setup)
    }

    unsafe fn fetch<'r>(states: &'r mut P::State, context: Context<'r>) -> Result<ParamSet<'r, P>> {
        // SAFETY: a tuple checks its members one after another.
        unsafe { P::check(states, context) }?;
        Ok(ParamSet { states, context })
    }

    unsafe fn finish(states: &mut P::State, context: Context<'_>) {
        // SAFETY: the caller's promise is passed on.
        unsafe { P::finish(states, context) }
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[diagnostic::do_not_recommend]
        impl<$($member: SystemParam),*> ParamList for ($($member,)*) {
            const TERMS: &'static [Term] = &[$($member::TERM),*];
        }

        tuple!(@each [$($member)*] $($member $at)*);
    };
    (@each $all:tt $($member:ident $at:tt)*) => { $(tuple!(@one $all $member $at);)* };
    (@one [$($all:ident)*] $member:ident $at:tt) => {
        #[diagnostic::do_not_recommend]
        impl<$($all: SystemParam),*> HasParam<$at> for ($($all,)*) {
            type Param = $member;

            fn state(states: &mut Self::State) -> &mut $member::State {
                &mut states.$at
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
