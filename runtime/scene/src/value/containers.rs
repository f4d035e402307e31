//! Options, lists, tuples and vectors.

use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, Quat, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};

use super::decoder::without_name;
use super::schema::{any_of, of_type, or_by_axis};
use super::{Authoring, Decoder, Layers, Schemas, encode_tuple};
use crate::syntax::{Kind, Value};

impl<T: Authoring> Authoring for Option<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        match &layers[0].kind {
            Kind::Null => Some(None),
            Kind::Named("Some", Some(_)) => decoder.newtype(T::decode, &layers[..1], "Some").map(Some),
            _ => decoder.value(layers[0]).map(Some),
        }
    }

    fn encode(&self) -> Value<'static> {
        let Some(value) = self.as_ref().map(T::encode) else { return Kind::Null.into() };
        // Only a value that could be taken for this option's own needs the wrapping.
        match value.kind {
            Kind::Null | Kind::Named("Some" | "None", _) => {
                super::encode_variant("Some", Some(encode_tuple(vec![value])))
            }
            _ => value,
        }
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self.as_slice(), other.as_slice())
    }

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        any_of([T::schema(schemas), of_type("null", [])])
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Authoring> Authoring for Box<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        T::decode(layers, decoder).map(Box::new)
    }

    fn encode(&self) -> Value<'static> {
        T::encode(self)
    }

    fn same(&self, other: &Self) -> bool {
        T::same(self, other)
    }

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        T::schema(schemas)
    }
}

fn same_items<T: Authoring>(left: &[T], right: &[T]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.same(right))
}

/// Goes on after a bad item, so that all are reported.
fn decode_items<T: Authoring>(items: &[Value<'_>], decoder: &mut Decoder<'_>) -> Option<Vec<T>> {
    let mut decoded = Vec::with_capacity(items.len());
    decoded.extend(items.iter().filter_map(|item| decoder.value(item)));
    (decoded.len() == items.len()).then_some(decoded)
}

impl<T: Authoring> Authoring for Vec<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        decode_items(layers[0].items().or_else(|| decoder.mismatch("a list", layers[0]))?, decoder)
    }

    fn encode(&self) -> Value<'static> {
        Value::list(self.iter().map(T::encode))
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self, other)
    }

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        of_type("array", [("items", T::schema(schemas))])
    }
}

impl<T: Authoring, const N: usize> Authoring for [T; N] {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        decode_items(decoder.items(layers[0], "", N)?, decoder)?.try_into().ok()
    }

    fn encode(&self) -> Value<'static> {
        encode_tuple(self.iter().map(T::encode).collect())
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self, other)
    }

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        of_type("array", [("items", T::schema(schemas)), ("minItems", N.encode()), ("maxItems", N.encode())])
    }
}

macro_rules! tuples {
    ($($length:literal: $($item:ident $index:tt)*;)*) => {$(
        impl<$($item: Authoring),*> Authoring for ($($item,)*) {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let items = decoder.items(layers[0], "", $length)?;
                let decoded = ($(decoder.value::<$item>(&items[$index]),)*);
                Some(($(decoded.$index?,)*))
            }

            fn encode(&self) -> Value<'static> {
                encode_tuple(vec![$(self.$index.encode()),*])
            }

            fn same(&self, other: &Self) -> bool {
                $(self.$index.same(&other.$index))&&*
            }

            fn schema(schemas: &mut Schemas) -> Value<'static> {
                Schemas::tuple(vec![$($item::schema(schemas)),*])
            }
        }
    )*};
}
tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
}

/// `(1, 2, 3)`, or `(x: 1, y: 2, z: 3)` as other tools write it.
fn decode_vector<T: Authoring + Default, const N: usize>(
    layers: Layers<'_>,
    decoder: &mut Decoder<'_>,
    name: &str,
) -> Option<[T; N]> {
    let value = &layers[..1];
    let axes = &["x", "y", "z", "w"][..N];
    let lanes: [Option<T>; N] =
        if without_name(layers[0], name).entries().is_some_and(|entries| !entries.is_empty()) {
            decoder.check_fields(value, name, axes)?;
            std::array::from_fn(|lane| decoder.field(T::decode, value, name, axes[lane], || None))
        } else {
            let items = decoder.items(layers[0], name, N)?;
            std::array::from_fn(|lane| decoder.value(&items[lane]))
        };
    lanes.iter().all(Option::is_some).then(|| lanes.map(Option::unwrap_or_default))
}

macro_rules! vectors {
    ($($($vector:ident)+: $lanes:ty;)*) => {$($(
        impl Authoring for $vector {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                decode_vector(layers, decoder, stringify!($vector)).map(Self::from_array)
            }

            fn encode(&self) -> Value<'static> {
                self.to_array().encode()
            }

            fn same(&self, other: &Self) -> bool {
                self.to_array().same(&other.to_array())
            }

            fn schema(schemas: &mut Schemas) -> Value<'static> {
                or_by_axis(<$lanes>::schema(schemas))
            }
        }
    )+)*};
}
vectors! {
    Vec2: [f32; 2]; Vec3 Vec3A: [f32; 3]; Vec4 Quat: [f32; 4];
    DVec2: [f64; 2]; DVec3: [f64; 3]; DVec4: [f64; 4];
    IVec2: [i32; 2]; IVec3: [i32; 3]; IVec4: [i32; 4];
    UVec2: [u32; 2]; UVec3: [u32; 3]; UVec4: [u32; 4];
}
