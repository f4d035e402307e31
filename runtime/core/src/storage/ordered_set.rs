//! A set that numbers its members, and allocates nothing while they are few.

use std::hash::Hash;
use std::ops::Deref;

use foldhash::HashMap;
use smallvec::SmallVec;

/// Up to this many members are searched linearly.
const FEW: usize = 16;

/// Dereferences to a slice of its members, in insertion order.
pub(crate) struct OrderedSet<T> {
    members: SmallVec<[T; FEW]>,
    /// Each member's index, once there are more than [`FEW`].
    places: Option<HashMap<T, usize>>,
}

impl<T: Copy + Eq + Hash> OrderedSet<T> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { members: SmallVec::new(), places: None }
    }

    #[inline(always)]
    pub(crate) fn place_of(&self, member: T) -> Option<usize> {
        #[inline(never)]
        fn look_up<T: Eq + Hash>(places: &HashMap<T, usize>, member: T) -> Option<usize> {
            places.get(&member).copied()
        }
        match &self.places {
            Some(places) => look_up(places, member),
            None => self.members.iter().position(|own| *own == member),
        }
    }

    /// Returns the member's index, whether or not it is new.
    #[inline]
    pub(crate) fn insert(&mut self, member: T) -> usize {
        self.place_of(member).unwrap_or_else(|| self.push_new(member))
    }

    /// As [`OrderedSet::insert`], for one that is not yet a member.
    #[inline(always)]
    pub(crate) fn push_new(&mut self, member: T) -> usize {
        let place = self.members.len();
        if place >= FEW {
            self.note_place(member);
        }
        self.members.push(member);
        place
    }

    #[inline(never)]
    fn note_place(&mut self, member: T) {
        let places = self.places.get_or_insert_with(|| self.members.iter().copied().zip(0..).collect());
        places.insert(member, self.members.len());
    }
}

impl<T> Deref for OrderedSet<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.members
    }
}
