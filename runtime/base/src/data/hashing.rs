//! What the state hash needs to know of a type.

use std::marker::PhantomData;

use super::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};

/// Whether a `T` lies in memory exactly as it is encoded for hashing, unless it holds a NaN. A column of such values can
/// be hashed as it lies.
pub struct Plainness<T>(bool, PhantomData<fn(T) -> T>);

impl<T> Plainness<T> {
    /// It has to be encoded.
    pub const NO: Self = Self(false, PhantomData);

    /// # Safety
    /// If `is_plain`, every byte of a `T` is initialised, and none changes behind a shared reference.
    #[allow(unsafe_code)]
    pub const unsafe fn new(is_plain: bool) -> Self {
        Self(is_plain && cfg!(target_endian = "little"), PhantomData)
    }

    /// The answer.
    pub const fn is_plain(&self) -> bool {
        self.0
    }
}

/// Whether these fields are plain, and fill `size` bytes in their order. Each has its plainness, offset and size.
pub const fn fill_plainly(mut fields: &[(bool, usize, usize)], size: usize) -> bool {
    let mut end = 0;
    while let [(is_plain, offset, len), rest @ ..] = fields {
        if !*is_plain || *offset != end {
            return false;
        }
        end += *len;
        fields = rest;
    }
    end == size
}

/// A field that is saved and restored as a `T`, but that the state hash passes over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unhashed<T>(pub T);

impl<T: Data> Data for Unhashed<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        T::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.0.same(&other.0)
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        if !encoder.is_hashing {
            self.0.encode(encoder);
        }
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        T::decode(decoder).map(Self)
    }
}
