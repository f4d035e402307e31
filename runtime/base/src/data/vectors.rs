//! `Data` for glam's vectors, quaternions and matrices.

use glam::*;

use super::{Data, Decoder, Encoder, Malformed, Scalar, Schema, Shape, ShapeId};

macro_rules! vectors {
    ($number:ty, $scalar:ident, $to:ident, $from:ident: $($vector:ident $len:literal),*) => {$(
        impl Data for $vector {
            fn describe(schema: &mut Schema) -> ShapeId {
                let name = stringify!($vector).into();
                schema.define::<Self>(|_| Shape::Vector { name, scalar: Scalar::$scalar, len: $len })
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                // Without an early exit, so that it is a few vector instructions and no call.
                let pairs = self.$to().into_iter().zip(other.$to());
                pairs.fold(true, |same, (own, theirs)| same & (own.to_le_bytes() == theirs.to_le_bytes()))
            }

            #[inline]
            fn encode(&self, encoder: &mut Encoder<'_>) {
                if encoder.merges_nans {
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
