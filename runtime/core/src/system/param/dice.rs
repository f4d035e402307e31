//! Each system's own random numbers.

use std::ops::{Deref, DerefMut};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Data;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Context, Local, Res, Setup, SystemParam};
use crate::query::Term;
use crate::system::random::{Random, Seed};

/// A system parameter: a [`Random`] stream that is new in each run.
///
/// It follows from the [`Seed`], the system's path, and how often the system has run. So it is saved and rolled back, and no
/// other system changes it. Closures in one function share a path, so they are told apart by their order. Each call of
/// [`World::run_system`](crate::World::run_system) is a first run, and gets the same numbers.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[system]
/// fn scatter(mut leaves: Query<(Entity, &mut LocalTransform)>, mut dice: Dice) {
///     let gust = dice.range(0.0..2.0);
///     leaves.par_for_each(|(leaf, place)| place.position.x += gust * dice.of(leaf).fraction());
/// }
/// ```
#[derive(Debug)]
pub struct Dice {
    own: Random,
    of_entities: Random,
}

impl Dice {
    /// A random stream for one entity in this run. It does not depend on what else is drawn, or on the thread, so
    /// parallel loops can use it. Calling this again in the same run gives the same stream.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// #[system]
    /// fn storm(mut sailors: Query<(Entity, &mut Health)>, dice: Dice) {
    ///     sailors.par_for_each(|(sailor, health)| health.0 = dice.of(sailor).range(1..=6));
    /// }
    /// ```
    #[inline]
    pub fn of(&self, entity: Entity) -> Random {
        self.of_entities.split(entity.to_bits())
    }
}

impl Deref for Dice {
    type Target = Random;

    #[inline]
    fn deref(&self) -> &Random {
        &self.own
    }
}

impl DerefMut for Dice {
    #[inline]
    fn deref_mut(&mut self) -> &mut Random {
        &mut self.own
    }
}

/// How often a system has had its dice. Saves contain this type's name.
#[derive(Data, Clone, Default)]
pub struct DiceRuns(u64);

type Sources<'r> = (Option<Res<'r, Seed>>, Local<'r, DiceRuns>);

// SAFETY: it lends nothing, and uses what `Sources` does.
unsafe impl SystemParam for Dice {
    type State = (<Sources<'static> as SystemParam>::State, u64);
    type Item<'r> = Self;
    const TERM: Term = Sources::TERM;

    fn prepare(setup: &mut Setup) -> Self::State {
        let stream = xxh3_64_with_seed(setup.name.as_bytes(), setup.next_dice);
        setup.next_dice += 1;
        (Sources::prepare(setup), stream)
    }

    unsafe fn fetch<'r>((sources, system): &'r mut Self::State, context: Context<'r>) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let (seed, mut runs) = unsafe { Sources::fetch(sources, context) }?;
        runs.0 = runs.0.wrapping_add(1);
        let run = Random::new(seed.map_or(0, |seed| seed.0)).split(*system).split(runs.0);
        Ok(Self { own: run.split(0), of_entities: run.split(1) })
    }

    unsafe fn check(_: &mut Self::State, _: Context<'_>) -> Result<()> {
        Ok(())
    }
}
