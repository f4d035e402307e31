//! What `#[data(serde)]` expands to.
//!
//! The field is serialised to a [`SerdeValue`], which is ordinary `Data` and says what it holds. So serde's own rules
//! for names, defaults, tags and flattening apply when it is read. Older files hold the field as postcard bytes,
//! which are read as an earlier type.

mod serializer;
mod value;

use serde::Serialize;
use serde::de::DeserializeOwned;
pub use serializer::to_value as to_serde_value;
pub use value::SerdeValue;

use super::shape::Converted;
use super::{
    Data, Decoder, EarlierType, Encoder, Field, Foreign, Malformed, Mismatch, Schema, Shape, ShapeId,
};

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> Foreign for T {
    fn describe(schema: &mut Schema) -> ShapeId {
        describe::<Self>(schema)
    }

    fn same(&self, other: &Self) -> bool {
        serializer::to_value(self).same(&serializer::to_value(other))
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        serializer::to_value(self).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let remedy = "it must read what it wrote; after a change, use serde's own `default` and `alias`";
        Self::deserialize(SerdeValue::decode(decoder)?)
            .map_err(|error| refuse::<Self>(decoder, &error, remedy))
    }
}

fn describe<T: Foreign + DeserializeOwned + 'static>(schema: &mut Schema) -> ShapeId {
    /// Keeps the field's shape apart from the shape that `T` may have as `Data`.
    struct FieldOf<T>(T);

    let is_new = !schema.knows::<FieldOf<T>>();
    let of = schema.define::<FieldOf<T>>(field_shape);
    if is_new {
        // A stored value is always read as a `T` and written again, so that equal values have equal bytes.
        schema.earlier_types.push(EarlierType {
            of,
            describe: |schema| schema.define::<FieldOf<SerdeValue>>(field_shape),
            convert: |decoder| T::decode(decoder).map(converted),
            always_converts: true,
        });
        schema.earlier_types.push(EarlierType {
            of,
            describe: |schema| schema.define::<FieldOf<postcard::Error>>(|_| Shape::Foreign),
            convert: |decoder| decode_postcard::<T>(decoder).map(converted),
            always_converts: true,
        });
    }
    of
}

fn field_shape(schema: &mut Schema) -> Shape {
    let value = Field::new("0", SerdeValue::describe(schema));
    Shape::of_struct(Shape::SERDE_FIELD, vec![value])
}

fn converted<T: Foreign + 'static>(value: T) -> Converted {
    Box::new(move |encoder| value.encode(encoder))
}

fn decode_postcard<T: DeserializeOwned>(decoder: &mut Decoder<'_>) -> Result<T, Malformed> {
    let remedy = "this file holds it without names, so the type must be as it was; or write the file again";
    postcard::from_bytes(decoder.take_counted()?).map_err(|error| refuse::<T>(decoder, &error, remedy))
}

fn refuse<T>(decoder: &mut Decoder<'_>, error: &dyn std::fmt::Display, remedy: &'static str) -> Malformed {
    let problem = format!("holds a serde value that is no `{}`: {error}", std::any::type_name::<T>());
    decoder.refuse(Mismatch::new(problem, remedy).into())
}
