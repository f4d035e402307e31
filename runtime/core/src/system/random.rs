//! Random numbers that are part of the state. Every result is frozen: no release may change one.

use std::convert::Infallible;
use std::ops::{Range, RangeInclusive};

use kiln_ecs_macros::{Component, Resource};
use rand_core::{SeedableRng, TryRng};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The seed of every system's [`Dice`](crate::Dice). Without this resource the seed is 0, so every game gets the same
/// numbers.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut app = App::with_selection(Selection::none())?;
/// app.world_mut().insert_resource(kiln_ecs::Seed(2024));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seed(pub u64);

/// A stream of random numbers, which can be a component or a field. It gives the same on every platform and in every release,
/// and is no good for secrets.
///
/// It implements the traits of `rand_core`, so `rand`'s distributions take it; those are not frozen.
///
/// ```
/// let mut random = kiln_ecs::Random::new(7);
/// let damage = random.range(2..=12);
/// let is_critical = random.chance(0.05);
/// assert_eq!(kiln_ecs::Random::new(7).range(2..=12), damage);
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct Random {
    key: u64,
    /// A number is the XXH3 of how many came before it, with the key as the seed.
    drawn: u64,
}

impl Random {
    /// The stream of this seed.
    pub fn new(seed: u64) -> Self {
        Self::default().split(seed)
    }

    /// A separate stream for each `number`. This stream is left as it is.
    #[must_use]
    #[inline]
    pub fn split(&self, number: u64) -> Self {
        let input = u128::from(self.drawn) << 64 | u128::from(number);
        Self { key: xxh3_64_with_seed(&input.to_le_bytes(), self.key), drawn: 0 }
    }

    /// Any 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.drawn = self.drawn.wrapping_add(1);
        xxh3_64_with_seed(&self.drawn.to_le_bytes(), self.key)
    }

    /// A number in `0.0..1.0`.
    #[inline]
    pub fn fraction(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    /// True with this probability.
    #[inline]
    pub fn chance(&mut self, probability: f32) -> bool {
        self.wide_fraction() < probability.into()
    }

    /// A number in a range of integers or floats, each as likely as any other. An empty range gives its start.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let mut random = kiln_ecs::Random::new(7);
    /// assert!((1..=6).contains(&random.range(1..=6)));
    /// assert!(random.range(-1.0..1.0) < 1.0);
    /// ```
    #[inline]
    pub fn range<R: RandomRange>(&mut self, range: R) -> R::Number {
        range.draw(self)
    }

    /// A random element of `items`, or `None` if the slice is empty.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let prize = kiln_ecs::Random::new(7).choose(&["sword", "shield"]);
    /// assert!(prize.is_some());
    /// ```
    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.range(0..items.len()))
    }

    /// Puts `items` in a random order.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(startup)]
    /// fn deal(mut dice: Dice) {
    ///     let mut cards: Vec<u8> = (0..52).collect();
    ///     dice.shuffle(&mut cards);
    /// }
    /// ```
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.range(0..=last)));
    }

    #[inline]
    fn wide_fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A number from 0 to `most`, by Lemire's multiplication with rejection.
    #[inline]
    fn up_to(&mut self, most: u64) -> u64 {
        let Some(count) = most.checked_add(1) else { return self.bits() };
        loop {
            let product = u128::from(self.bits()) * u128::from(count);
            if product as u64 >= count || product as u64 >= count.wrapping_neg() % count {
                return (product >> 64) as u64;
            }
        }
    }
}

/// A range that [`Random::range`] can draw from: `a..b` or `a..=b`, of integers or floats.
pub trait RandomRange {
    /// What it holds.
    type Number;

    #[doc(hidden)]
    fn draw(self, random: &mut Random) -> Self::Number;
}

/// A number that has [`RandomRange`]s.
pub trait RandomNumber: Copy + PartialOrd {
    /// `start` is below `end`.
    #[doc(hidden)]
    fn between(start: Self, end: Self, has_end: bool, random: &mut Random) -> Self;
}

impl<N: RandomNumber> RandomRange for Range<N> {
    type Number = N;

    #[inline]
    fn draw(self, random: &mut Random) -> N {
        if self.start < self.end { N::between(self.start, self.end, false, random) } else { self.start }
    }
}

impl<N: RandomNumber> RandomRange for RangeInclusive<N> {
    type Number = N;

    #[inline]
    fn draw(self, random: &mut Random) -> N {
        let (start, end) = self.into_inner();
        if start < end { N::between(start, end, true, random) } else { start }
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl RandomNumber for $integer {
            #[inline]
            fn between(start: Self, end: Self, has_end: bool, random: &mut Random) -> Self {
                start.wrapping_add(random.up_to(end.abs_diff(start) as u64 - u64::from(!has_end)) as Self)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl RandomNumber for $float {
            #[inline]
            fn between(start: Self, end: Self, has_end: bool, random: &mut Random) -> Self {
                let fraction = random.wide_fraction();
                let [low, high] = [start.max(Self::MIN), end.min(Self::MAX)].map(f64::from);
                let number = (low * (1.0 - fraction) + high * fraction) as Self;
                // Rounding can reach either end.
                number.clamp(start, if has_end { end } else { end.next_down() })
            }
        }
    )*};
}

floats!(f32 f64);

impl TryRng for Random {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.bits() >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

impl SeedableRng for Random {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }
}
