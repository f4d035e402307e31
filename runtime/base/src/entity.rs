//! Entity handles.

use std::fmt;
use std::num::NonZeroU32;

/// A handle to an entity: a slot's index in a world, and a generation that tells apart the entities that use that slot.
///
/// Once an entity is despawned its handle stays dead, even when the slot is used again.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let ghost = world.spawn(Name::new("Ghost"));
/// world.despawn(ghost);
/// let knight = world.spawn(Name::new("Knight"));
/// assert!(ghost != knight && !world.is_alive(ghost));
/// ```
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

    /// A slot that reaches this generation is retired. Higher generations mark placeholders.
    #[doc(hidden)]
    pub const LAST_GENERATION: u32 = u32::MAX >> 1;

    /// The indexes from here up belong to `Transient` entities, which take them from the top down.
    #[doc(hidden)]
    pub const FIRST_TRANSIENT_INDEX: u32 = 1 << 31;

    /// The handle with this slot and generation.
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

    /// Whether this is the handle of an entity with the `Transient` tag.
    #[inline]
    pub const fn is_transient(self) -> bool {
        self.index >= Self::FIRST_TRANSIENT_INDEX && self.index != u32::MAX
    }

    /// The slot's index. No two living entities of a world share a slot, so this can index a side table. A
    /// [transient](Self::is_transient) entity's is near `u32::MAX`.
    #[inline]
    pub const fn index(self) -> u32 {
        self.index
    }

    /// Which use of the slot this handle refers to.
    #[inline]
    #[doc(hidden)]
    pub const fn generation(self) -> NonZeroU32 {
        self.generation
    }

    /// The handle as one number: the generation in the high half and the slot in the low half.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let crate_ = world.spawn(());
    /// let user_data = crate_.to_bits(); // to keep in a physics engine's body
    /// assert_eq!(Entity::from_bits(user_data), Some(crate_));
    /// ```
    #[inline]
    pub const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.index as u64
    }

    /// The inverse of [`to_bits`](Self::to_bits), or `None` if the bits are not a valid handle.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU32::new((bits >> 32) as u32) {
            Some(generation) => Some(Self { index: bits as u32, generation }),
            None => None,
        }
    }
}

/// What a placeholder handle stands for until its entity exists. Each kind has its own generations, above
/// [`Entity::LAST_GENERATION`], so kinds cannot be confused.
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

    /// The serial for `number`, wrapped into the range of generations that is reserved for commands.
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

    /// The kind of a placeholder, or `None` for an ordinary handle.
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
