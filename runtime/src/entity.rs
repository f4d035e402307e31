//! Entity handles.

use std::fmt;
use std::num::NonZeroU32;

/// A handle to an entity: a slot in a world, and which of the slot's tenants is meant.
///
/// Once an entity is despawned its handle stays dead, even when the slot is used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, align(8))]
pub struct Entity {
    index: u32,
    generation: NonZeroU32,
}

impl Entity {
    /// The handle that refers to nothing.
    pub const NULL: Self = Self { index: u32::MAX, generation: NonZeroU32::MIN };

    /// A slot that reaches this generation is retired. Higher ones mark placeholders.
    pub(crate) const LAST_GENERATION: u32 = u32::MAX >> 1;

    #[inline]
    pub(crate) const fn new(index: u32, generation: NonZeroU32) -> Self {
        Self { index, generation }
    }

    /// Whether this is [`Entity::NULL`].
    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// Whether this stands for an entity that a command buffer has yet to spawn.
    #[inline]
    pub fn is_placeholder(self) -> bool {
        self.generation.get() > Self::LAST_GENERATION
    }

    /// The slot. No two living entities of a world share one, so it can index a side table.
    #[inline]
    pub const fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub(crate) const fn generation(self) -> NonZeroU32 {
        self.generation
    }

    /// The handle as one number: the generation in the high half and the slot in the low half.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.index as u64
    }

    /// The handle that gave `bits`, or `None` if none could have.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU32::new((bits >> 32) as u32) {
            Some(generation) => Some(Self { index: bits as u32, generation }),
            None => None,
        }
    }
}

impl Default for Entity {
    fn default() -> Self {
        Self::NULL
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() {
            f.write_str("null")
        } else if self.is_placeholder() {
            write!(f, "placeholder {}", self.index)
        } else {
            write!(f, "{}v{}", self.index, self.generation)
        }
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entity({self})")
    }
}
