//! The secret that lets a player in.

use std::fmt;
use std::str::FromStr;

use kiln_ecs::{Error, Result};

use crate::network_error;

/// The secret of one match, written as 32 hex digits. Whoever has it can join.
///
/// ```
/// let key = kiln_net::Key::generate();
/// assert_eq!(key.to_string().parse::<kiln_net::Key>()?, key);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Key(u128);

impl Key {
    /// A new key, from the operating system's random numbers.
    pub fn generate() -> Self {
        Self(u128::from_le_bytes(renetcode::generate_random_bytes()))
    }

    /// Noise takes 256 bits, so it gets these twice over.
    pub(crate) fn to_cipher_key(&self) -> [u8; renetcode::NETCODE_KEY_BYTES] {
        std::array::from_fn(|at| self.0.to_le_bytes()[at % size_of::<u128>()])
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = Some(text.trim())
            .filter(|text| text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let bits = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        bits.map(Self)
            .ok_or_else(|| network_error("a key has 32 hex digits").with_help("copy it from the host"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// It leaves the secret out, so that no log has it.
impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
