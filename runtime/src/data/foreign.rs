//! What `#[data(serde)]` expands to: a field kept as the bytes of its serde form.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Decoder, Encoder, Malformed, Schema, Shape, ShapeId};

pub fn describe<T: 'static>(schema: &mut Schema) -> ShapeId {
    schema.define::<Foreign<T>>(|_| Shape::Foreign)
}

/// Keeps a foreign field's shape apart from the shape that `T` may have as `Data`.
struct Foreign<T>(T);

pub fn same<T: Serialize>(left: &T, right: &T) -> bool {
    bytes(left) == bytes(right)
}

pub fn encode<T: Serialize>(value: &T, encoder: &mut Encoder<'_>) {
    encoder.put_counted(&bytes(value));
}

pub fn decode<T: DeserializeOwned>(decoder: &mut Decoder<'_>) -> Result<T, Malformed> {
    postcard::from_bytes(decoder.take_counted()?).map_err(|_| Malformed::Value)
}

fn bytes<T: Serialize>(value: &T) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap_or_else(|error| {
        panic!(
            "the `#[data(serde)]` field of type `{}` refused to serialise: {error}",
            std::any::type_name::<T>()
        )
    })
}
