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

    /// Sorts before every other handle.
    #[doc(hidden)]
    pub const LOWEST: Self = Self { index: 0, generation: NonZeroU32::MIN };

    /// A slot that reaches this generation is retired. Higher ones mark placeholders.
    #[doc(hidden)]
    pub const LAST_GENERATION: u32 = u32::MAX >> 1;

    #[inline]
    #[doc(hidden)]
    pub const fn new(index: u32, generation: NonZeroU32) -> Self {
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
    #[doc(hidden)]
    pub const fn generation(self) -> NonZeroU32 {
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

/// What a handle stands for while its entity does not exist. Each kind has generations of its own, above
/// [`Entity::LAST_GENERATION`], so none can be taken for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceholderKind {
    /// A spawn that the segment of commands with this serial has recorded.
    Command(SegmentSerial),
    /// An entity that a baker adds to its object's own.
    Additional,
    /// The entity of an object of a template that is not baked yet.
    Template,
    /// A reference in a change set, whose target depends on the instance that receives it.
    Patched,
}

/// Tells one segment of commands from those that were recorded around the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SegmentSerial(u32);

impl SegmentSerial {
    const COUNT: u32 = PlaceholderKind::PATCHED - PlaceholderKind::FIRST_COMMAND;

    pub fn wrapping(number: u32) -> Self {
        Self(number % Self::COUNT)
    }
}

impl PlaceholderKind {
    const FIRST_COMMAND: u32 = Entity::LAST_GENERATION + 1;
    const PATCHED: u32 = u32::MAX - 2;
    const TEMPLATE: u32 = u32::MAX - 1;
    const ADDITIONAL: u32 = u32::MAX;

    /// The placeholder of this kind with number `index`.
    #[inline]
    pub fn handle(self, index: u32) -> Entity {
        let generation = match self {
            Self::Command(serial) => Self::FIRST_COMMAND + serial.0,
            Self::Patched => Self::PATCHED,
            Self::Template => Self::TEMPLATE,
            Self::Additional => Self::ADDITIONAL,
        };
        Entity::new(index, NonZeroU32::new(generation).expect("it is above the last generation"))
    }

    /// `None` for an ordinary handle.
    #[inline]
    pub fn of(entity: Entity) -> Option<Self> {
        match entity.generation.get() {
            ..Self::FIRST_COMMAND => None,
            Self::PATCHED => Some(Self::Patched),
            Self::TEMPLATE => Some(Self::Template),
            Self::ADDITIONAL => Some(Self::Additional),
            generation => Some(Self::Command(SegmentSerial(generation - Self::FIRST_COMMAND))),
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
