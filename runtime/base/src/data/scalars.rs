//! `Data` for numbers, text and references.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::{Data, Decoder, Encoder, EntityMap, Field, Malformed, Scalar, Schema, Shape, ShapeId};
use crate::entity::Entity;
use crate::guid::Guid;

macro_rules! numbers {
    ($($number:ty => $scalar:ident, |$value:ident, $encoder:pat_param| $written:expr;)*) => {$(
        impl Data for $number {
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
    f32 => F32, |n, encoder| if encoder.merges_nans && n.is_nan() { f32::from_bits(u32::MAX) } else { n };
    f64 => F64, |n, encoder| if encoder.merges_nans && n.is_nan() { f64::from_bits(u64::MAX) } else { n };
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
        schema.define_struct::<Self>("Duration", |schema| {
            vec![
                Field::new("secs", u64::describe(schema), &[], None),
                Field::new("nanos", u32::describe(schema), &[], None),
            ]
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
