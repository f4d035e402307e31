//! Identity that stays the same across edits, runs and machines.

use std::fmt;

use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The stable identity of a baked entity: 128 bits, derived from where the entity was authored.
///
/// Guids are made with XXH3-128 over little-endian bytes. That will never change, because baked files and change sets
/// store guids.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid {
    // Two halves keep the alignment at 8, and this order sorts like the 128-bit number.
    high: u64,
    low: u64,
}

impl Guid {
    /// The guid with these bits.
    pub const fn from_bits(bits: u128) -> Self {
        Self { high: (bits >> 64) as u64, low: bits as u64 }
    }

    /// The bits of this guid.
    pub const fn to_bits(self) -> u128 {
        (self.high as u128) << 64 | self.low as u128
    }

    /// The guid of a child of `self` called `name`. `ordinal` tells apart children with the same name.
    ///
    /// ```
    /// # use kiln_ecs::guid::Guid;
    /// let level = Guid::default().derive("level", 0);
    /// assert_eq!(level.derive("door", 1), level.derive("door", 1));
    /// assert_ne!(level.derive("door", 1), level.derive("door", 2));
    /// ```
    #[must_use]
    pub fn derive(self, name: impl AsRef<[u8]>, ordinal: u64) -> Self {
        let mut input = [0; 40];
        input[..16].copy_from_slice(&self.to_bits().to_le_bytes());
        input[16..32].copy_from_slice(&xxh3_128_with_seed(name.as_ref(), 0).to_le_bytes());
        input[32..].copy_from_slice(&ordinal.to_le_bytes());
        Self::from_bits(xxh3_128_with_seed(&input, 0))
    }

    /// The guid of the root of a prefab's template, by the prefab's path from the scene's folder.
    #[doc(hidden)]
    pub fn of_template(path: &str) -> Self {
        Self::default().derive("template", 0).derive(path, 0)
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.to_bits())
    }
}

impl fmt::Debug for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Guid({self})")
    }
}
