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

    #[inline]
    pub(crate) fn place_of(&self, member: T) -> Option<usize> {
        match &self.places {
            Some(places) => places.get(&member).copied(),
            None => self.members.iter().position(|own| *own == member),
        }
    }

    /// Returns the member's index, whether or not it is new.
    #[inline]
    pub(crate) fn insert(&mut self, member: T) -> usize {
        self.place_of(member).unwrap_or_else(|| {
            let place = self.members.len();
            if place >= FEW {
                let places =
                    self.places.get_or_insert_with(|| self.members.iter().copied().zip(0..).collect());
                places.insert(member, place);
            }
            self.members.push(member);
            place
        })
    }
}

impl<T> Deref for OrderedSet<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.members
    }
}
