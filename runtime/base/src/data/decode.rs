//! Reading values from bytes that may be damaged.

use std::fmt;

use super::{AnyBlob, BlobKind, Data, SceneBits};
use crate::diagnostic::{Error, ErrorKind};
use crate::entity::Entity;

/// Why bytes are not a value of the expected type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Malformed {
    Truncated,
    Count,
    TooDeep,
    Value,
    Variant,
    Reference,
}

/// The error for stored bytes that are not what was written.
pub fn damaged(how: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Format, format!("the data is damaged: {how}")).with_help("write or copy it again")
}

impl From<Malformed> for Error {
    fn from(fault: Malformed) -> Self {
        damaged(fault)
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Truncated => "the data ends too early",
            Self::Count => "a length is larger than the data",
            Self::TooDeep => "a value is nested too deeply",
            Self::Value => "a value is out of range for its type",
            Self::Variant => "an enum has no such variant",
            Self::Reference => "a reference leads nowhere",
        })
    }
}

/// Turns tokens back into references.
pub trait DecodeTokens {
    /// The entity that `token` stands for.
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed>;
    /// The blob that `token` stands for, which must be of `kind`.
    fn blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable>;

    /// The id that a stored scene goes by now.
    fn scene(&mut self, stored: SceneBits) -> SceneBits {
        stored
    }
}

/// Reads values from the front of a byte slice.
pub struct Decoder<'a> {
    rest: &'a [u8],
    tokens: &'a mut dyn DecodeTokens,
    depth: u32,
    /// Bounds the work that lists of empty elements can ask for.
    elements_left: usize,
    /// The real cause of the last error, if the bytes were not damaged. It is kept here so that [`Malformed`] stays
    /// one byte, for speed.
    mismatch: Option<Box<Mismatch>>,
}

#[doc(hidden)]
impl<'a> Decoder<'a> {
    pub(crate) const MAX_DEPTH: u32 = 256;
    const ELEMENTS_ALWAYS_ALLOWED: usize = 1 << 20;
    const ELEMENTS_PER_BYTE: usize = 256;

    pub(crate) fn new(bytes: &'a [u8], tokens: &'a mut dyn DecodeTokens) -> Self {
        let elements_left =
            bytes.len().saturating_mul(Self::ELEMENTS_PER_BYTE).saturating_add(Self::ELEMENTS_ALWAYS_ALLOWED);
        Self { rest: bytes, tokens, depth: 0, elements_left, mismatch: None }
    }

    /// Runs `read`, which must take all of `bytes`.
    pub fn read_all<T>(
        bytes: &'a [u8],
        tokens: &'a mut dyn DecodeTokens,
        read: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Unreadable> {
        let mut decoder = Self::new(bytes, tokens);
        let outcome = read(&mut decoder).and_then(|value| decoder.finish().map(|()| value));
        outcome.map_err(|fault| decoder.mismatch.map_or(Unreadable::Damaged(fault), Unreadable::Unfit))
    }

    /// Turns `reason` into a [`Malformed`], and keeps the details for [`Self::read_all`] to return.
    #[cold]
    pub(super) fn refuse(&mut self, reason: Unreadable) -> Malformed {
        match reason {
            Unreadable::Damaged(fault) => fault,
            Unreadable::Unfit(mismatch) => {
                self.mismatch = Some(mismatch);
                Malformed::Value
            }
        }
    }

    /// Refuses bytes that are left over.
    pub fn finish(&self) -> Result<(), Malformed> {
        if self.rest.is_empty() { Ok(()) } else { Err(Malformed::Count) }
    }

    /// The bytes that have not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.rest.split_off(..len).ok_or(Malformed::Truncated)
    }

    #[inline]
    pub(crate) fn take_array<const N: usize>(&mut self) -> Result<&'a [u8; N], Malformed> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or(Malformed::Truncated)?;
        self.rest = rest;
        Ok(taken)
    }

    /// Reads a count: an unsigned LEB128 number in its shortest form.
    #[inline]
    pub fn take_count(&mut self) -> Result<usize, Malformed> {
        let mut count = 0_u64;
        for shift in (0..63).step_by(7) {
            let [byte] = *self.take_array()?;
            count |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                let is_shortest = byte != 0 || shift == 0;
                return usize::try_from(count).ok().filter(|_| is_shortest).ok_or(Malformed::Count);
            }
        }
        Err(Malformed::Count)
    }

    /// Reads a count, then that many bytes.
    #[inline]
    pub fn take_counted(&mut self) -> Result<&'a [u8], Malformed> {
        let len = self.take_count()?;
        self.take(len)
    }

    /// The count of a list's elements, refused if the data cannot hold so many.
    pub(crate) fn take_list_len(&mut self) -> Result<usize, Malformed> {
        let len = self.take_count()?;
        self.elements_left = self.elements_left.checked_sub(len).ok_or(Malformed::Count)?;
        Ok(len)
    }

    /// Runs `read` one level down, so that a recursive type cannot overflow the stack.
    pub(crate) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        if self.depth == Self::MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    pub(crate) fn take_values<T: Data>(&mut self, len: usize) -> Result<Vec<T>, Malformed> {
        self.nested(|decoder| {
            // `len` is only a claim, so the first allocation is bounded by the bytes that are there.
            let mut values = Vec::with_capacity(len.min(decoder.rest.len() / size_of::<T>().max(1) + 1));
            for _ in 0..len {
                values.push(T::decode(decoder)?);
            }
            Ok(values)
        })
    }

    #[inline]
    pub(crate) fn take_entity(&mut self) -> Result<Entity, Malformed> {
        let token = u64::decode(self)?;
        self.tokens.entity(token)
    }

    pub(super) fn scene(&mut self, stored: SceneBits) -> SceneBits {
        self.tokens.scene(stored)
    }

    pub(crate) fn take_blob(&mut self, kind: BlobKind) -> Result<AnyBlob, Malformed> {
        let token = u64::decode(self)?;
        self.tokens.blob(token, kind).map_err(|reason| self.refuse(reason))
    }
}

/// Undamaged data that does not fit the type as it is now.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The path to the field, such as `.stats.speed`.
    pub path: String,
    /// The rest of a sentence that starts with the path: "was stored as…".
    pub problem: String,
    /// What the user can do about it.
    pub remedy: &'static str,
}

impl Mismatch {
    pub(super) fn new(problem: String, remedy: &'static str) -> Self {
        Self { path: String::new(), problem, remedy }
    }

    /// Puts the field or variant `name` in front of the path.
    pub(super) fn under(mut self, name: &str) -> Self {
        self.path.insert_str(0, &format!(".{name}"));
        self
    }
}

/// Why stored bytes cannot be read: they are damaged, or the type has changed.
#[derive(Debug)]
pub enum Unreadable {
    Damaged(Malformed),
    Unfit(Box<Mismatch>),
}

impl Unreadable {
    pub(super) fn under(self, name: &str) -> Self {
        match self {
            Self::Damaged(_) => self,
            Self::Unfit(mismatch) => mismatch.under(name).into(),
        }
    }
}

impl From<Malformed> for Unreadable {
    fn from(fault: Malformed) -> Self {
        Self::Damaged(fault)
    }
}

impl From<Mismatch> for Unreadable {
    fn from(mismatch: Mismatch) -> Self {
        Self::Unfit(Box::new(mismatch))
    }
}
