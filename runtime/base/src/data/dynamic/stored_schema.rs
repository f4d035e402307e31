//! A schema as bytes.

use std::borrow::Cow;

use crate::data::{Data, Decoder, Encoder, Field, Malformed, Scalar, Schema, Shape, ShapeId, Variant};

/// A scalar's code is its place here. Files depend on the order.
const SCALARS: [Scalar; 14] = {
    use Scalar::*;
    [Bool, Char, U8, U16, U32, U64, U128, I8, I16, I32, I64, I128, F32, F64]
};

const SCALAR: u8 = 0;
const TEXT: u8 = 1;
const ENTITY: u8 = 2;
const FOREIGN: u8 = 3;
const VECTOR: u8 = 4;
const OPTION: u8 = 5;
const TUPLE: u8 = 6;
const ARRAY: u8 = 7;
const LIST: u8 = 8;
const MAP: u8 = 9;
const BLOB: u8 = 10;
const STRUCT: u8 = 11;
const ENUM: u8 = 12;

/// Writes the shapes, without doc comments, aliases or defaults.
pub fn write_schema(schema: &Schema, out: &mut Encoder) {
    out.put_count(schema.shapes.len());
    for shape in &schema.shapes {
        write_shape(shape, out);
    }
}

fn write_shape(shape: &Shape, out: &mut Encoder) {
    let code_of = |scalar| SCALARS.iter().position(|known| known == scalar).expect("every scalar is listed");
    let mut put = |code: u8, name: Option<&str>, counts: &[usize]| {
        code.encode(out);
        name.inspect(|name| out.put_counted(name.as_bytes()));
        counts.iter().for_each(|&count| out.put_count(count));
    };
    let id = |shape: &ShapeId| shape.0 as usize;
    match shape {
        Shape::Scalar(scalar) => put(SCALAR, None, &[code_of(scalar)]),
        Shape::Text => put(TEXT, None, &[]),
        Shape::Entity => put(ENTITY, None, &[]),
        Shape::Foreign => put(FOREIGN, None, &[]),
        Shape::Vector { name, scalar, len } => put(VECTOR, Some(name), &[code_of(scalar), *len]),
        Shape::Option(inner) => put(OPTION, None, &[id(inner)]),
        Shape::Tuple(members) => {
            put(TUPLE, None, &[members.len()].into_iter().chain(members.iter().map(id)).collect::<Vec<_>>())
        }
        Shape::Array(element, len) => put(ARRAY, None, &[id(element), *len]),
        Shape::List(element) => put(LIST, None, &[id(element)]),
        Shape::Map(key, value) => put(MAP, None, &[id(key), id(value)]),
        Shape::Blob(content) => put(BLOB, None, &[id(content)]),
        Shape::Struct { name, fields } => {
            put(STRUCT, Some(name), &[]);
            write_fields(fields, out);
        }
        Shape::Enum { name, variants } => {
            put(ENUM, Some(name), &[variants.len()]);
            for variant in variants {
                out.put_counted(variant.name.as_bytes());
                write_fields(&variant.fields, out);
            }
        }
    }
}

fn write_fields(fields: &[Field], out: &mut Encoder) {
    out.put_count(fields.len());
    for field in fields {
        out.put_counted(field.name.as_bytes());
        out.put_count(field.shape.0 as usize);
    }
}

/// Reads a schema. Every shape id in the result is valid, but a damaged file can make the shapes form any cycle.
pub fn read_schema(bytes: &mut Decoder) -> Result<Schema, Malformed> {
    let count = bytes.take_count()?;
    let mut schema = Schema::default();
    for _ in 0..count {
        schema.push(read_shape(bytes, count)?);
    }
    Ok(schema)
}

/// Reads a shape id, which must be below `shapes`.
pub fn take_shape_id(bytes: &mut Decoder, shapes: usize) -> Result<ShapeId, Malformed> {
    let id = bytes.take_count()?;
    u32::try_from(id).ok().filter(|_| id < shapes).map(ShapeId).ok_or(Malformed::Reference)
}

fn read_shape(bytes: &mut Decoder, shapes: usize) -> Result<Shape, Malformed> {
    let id = |bytes: &mut Decoder| take_shape_id(bytes, shapes);
    let name = |bytes: &mut Decoder| String::decode(bytes).map(Cow::Owned);
    let scalar = |bytes: &mut Decoder| SCALARS.get(bytes.take_count()?).copied().ok_or(Malformed::Value);
    let fields = |bytes: &mut Decoder| {
        bytes.take_each(|bytes| {
            let name = name(bytes)?;
            Ok(Field { name, ..Field::new("", id(bytes)?) })
        })
    };
    Ok(match u8::decode(bytes)? {
        SCALAR => Shape::Scalar(scalar(bytes)?),
        TEXT => Shape::Text,
        ENTITY => Shape::Entity,
        FOREIGN => Shape::Foreign,
        VECTOR => Shape::Vector { name: name(bytes)?, scalar: scalar(bytes)?, len: bytes.take_count()? },
        OPTION => Shape::Option(id(bytes)?),
        TUPLE => Shape::Tuple(bytes.take_each(id)?),
        ARRAY => Shape::Array(id(bytes)?, bytes.take_count()?),
        LIST => Shape::List(id(bytes)?),
        MAP => Shape::Map(id(bytes)?, id(bytes)?),
        BLOB => Shape::Blob(id(bytes)?),
        STRUCT => Shape::Struct { name: name(bytes)?, fields: fields(bytes)? },
        ENUM => Shape::Enum {
            name: name(bytes)?,
            variants: bytes.take_each(|bytes| {
                Ok(Variant { name: name(bytes)?, doc: "", aliases: &[], fields: fields(bytes)? })
            })?,
        },
        _ => return Err(Malformed::Variant),
    })
}
