//! `Data` for numbers, text, glam's types, entities and scene ids.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use glam::*;

use super::{Data, Decoder, Encoder, EntityMap, Field, Malformed, Plainness, Scalar, Schema, Shape, ShapeId};
use crate::entity::Entity;
use crate::guid::Guid;

macro_rules! numbers {
    ($($number:ty => $scalar:ident, |$value:ident, $encoder:pat_param| $written:expr;)*) => {$(
        impl Data for $number {
            // SAFETY: a number has no padding.
            const PLAINNESS: Plainness<Self> = unsafe { Plainness::new(true) };

            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|_| Shape::Scalar(Scalar::$scalar))
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                self.to_le_bytes() == other.to_le_bytes()
            }

            #[inline]
            fn encode(&self, encoder: &mut Encoder<'_>) {
                let $value = *self;
                let $encoder = &*encoder;
                let written: Self = $written;
                encoder.put(&written.to_le_bytes());
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                decoder.take_array().map(|bytes| Self::from_le_bytes(*bytes))
            }
        }
    )*};
}

numbers! {
    u8 => U8, |n, _| n;
    u16 => U16, |n, _| n;
    u32 => U32, |n, _| n;
    u64 => U64, |n, _| n;
    u128 => U128, |n, _| n;
    i8 => I8, |n, _| n;
    i16 => I16, |n, _| n;
    i32 => I32, |n, _| n;
    i64 => I64, |n, _| n;
    i128 => I128, |n, _| n;
    f32 => F32, |n, encoder| if encoder.is_hashing && n.is_nan() { f32::from_bits(u32::MAX) } else { n };
    f64 => F64, |n, encoder| if encoder.is_hashing && n.is_nan() { f64::from_bits(u64::MAX) } else { n };
}

/// Types that are stored as a number, of which not every value need be valid.
macro_rules! stored_as {
    ($($own:ty => $stored:ty, $scalar:ident, $to:expr, $from:expr;)*) => {$(
        impl Data for $own {
            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|_| Shape::Scalar(Scalar::$scalar))
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                self == other
            }

            #[inline]
            fn encode(&self, encoder: &mut Encoder<'_>) {
                let to: fn(Self) -> $stored = $to;
                to(*self).encode(encoder);
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                let from: fn($stored) -> Option<Self> = $from;
                from(<$stored>::decode(decoder)?).ok_or(Malformed::Value)
            }
        }
    )*};
}

stored_as! {
    bool => u8, Bool, u8::from, |n| (n < 2).then_some(n == 1);
    char => u32, Char, u32::from, char::from_u32;
    usize => u64, U64, |n| n as u64, |n| n.try_into().ok();
    isize => i64, I64, |n| n as i64, |n| n.try_into().ok();
    std::num::NonZeroU8 => u8, U8, Self::get, Self::new;
    std::num::NonZeroU16 => u16, U16, Self::get, Self::new;
    std::num::NonZeroU32 => u32, U32, Self::get, Self::new;
    std::num::NonZeroU64 => u64, U64, Self::get, Self::new;
    Guid => u128, U128, |guid| guid.to_bits(), |bits| Some(Guid::from_bits(bits));
}

macro_rules! texts {
    ($($text:ty),*) => {$(
        impl Data for $text {
            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|_| Shape::Text)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }

            fn encode(&self, encoder: &mut Encoder<'_>) {
                encoder.put_counted(self.as_bytes());
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                let text = str::from_utf8(decoder.take_counted()?).map_err(|_| Malformed::Value)?;
                Ok(Self::from(text))
            }
        }
    )*};
}

texts!(String, Box<str>, Arc<str>);

impl Data for Entity {
    // SAFETY: it is two `u32`s.
    const PLAINNESS: Plainness<Self> = unsafe { Plainness::new(true) };

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|_| Shape::Entity)
    }

    #[inline]
    fn same(&self, other: &Self) -> bool {
        self == other
    }

    #[inline]
    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        *self = map(*self);
    }

    #[inline]
    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.put_entity(*self);
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        decoder.take_entity()
    }
}

impl Data for Duration {
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| {
            let fields =
                vec![Field::new("secs", u64::describe(schema)), Field::new("nanos", u32::describe(schema))];
            Shape::of_struct("Duration", fields)
        })
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        (self.as_secs(), self.subsec_nanos()).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let (secs, nanos) = <(u64, u32)>::decode(decoder)?;
        if nanos < 1_000_000_000 { Ok(Self::new(secs, nanos)) } else { Err(Malformed::Value) }
    }
}

impl<T: ?Sized + Send + Sync + 'static> Data for PhantomData<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        <()>::describe(schema)
    }

    fn same(&self, _: &Self) -> bool {
        true
    }

    fn encode(&self, _: &mut Encoder<'_>) {}

    fn decode(_: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Self)
    }
}

macro_rules! vectors {
    ($number:ty, $scalar:ident, $to:ident, $from:ident: $($vector:ident $len:literal),*) => {$(
        impl Data for $vector {
            const PLAINNESS: Plainness<Self> =
                // SAFETY: with this size it holds its numbers and no padding.
                unsafe { Plainness::new(size_of::<Self>() == $len * size_of::<$number>()) };

            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|_| Shape::Vector {
                    name: stringify!($vector).into(),
                    scalar: Scalar::$scalar,
                    len: $len,
                })
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                // Without an early exit, so that it is a few vector instructions and no call.
                let pairs = self.$to().into_iter().zip(other.$to());
                pairs.fold(true, |same, (own, theirs)| same & (own.to_le_bytes() == theirs.to_le_bytes()))
            }

            #[inline]
            fn encode(&self, encoder: &mut Encoder<'_>) {
                if encoder.is_hashing {
                    self.$to().encode(encoder);
                } else {
                    encoder.put(self.$to().map(<$number>::to_le_bytes).as_flattened());
                }
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                let (numbers, _) = decoder.take_array::<{ $len * size_of::<$number>() }>()?.as_chunks();
                let numbers: [$number; $len] = std::array::from_fn(|at| <$number>::from_le_bytes(numbers[at]));
                Ok(Self::$from(&numbers))
            }
        }
    )*};
}

vectors!(f32, F32, to_array, from_slice: Vec2 2, Vec3 3, Vec3A 3, Vec4 4, Quat 4);
vectors!(f64, F64, to_array, from_slice: DVec2 2, DVec3 3, DVec4 4, DQuat 4);
vectors!(i32, I32, to_array, from_slice: IVec2 2, IVec3 3, IVec4 4);
vectors!(u32, U32, to_array, from_slice: UVec2 2, UVec3 3, UVec4 4);
vectors!(f32, F32, to_cols_array, from_cols_array: Mat2 4, Mat3 9, Mat3A 9, Mat4 16, Affine2 6, Affine3A 12);
vectors!(f64, F64, to_cols_array, from_cols_array: DMat2 4, DMat3 9, DMat4 16, DAffine2 6, DAffine3 12);

/// The content of a scene's id. It is stored as one `u64`, with the serial in its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SceneBits {
    /// Counts the scenes that a world has opened. It is state, so it goes back when the world does.
    pub serial: u32,
    /// Tells apart scenes that got one serial in different runs, or before and after a restore. It comes from the
    /// scene's path, which differs between machines, so the state hash leaves it out.
    pub tag: u32,
}

impl Data for SceneBits {
    fn describe(schema: &mut Schema) -> ShapeId {
        u64::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        (self.serial, if encoder.is_hashing { 0 } else { self.tag }).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let (serial, tag) = Data::decode(decoder)?;
        Ok(decoder.scene(Self { serial, tag }))
    }
}
