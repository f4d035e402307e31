//! Descriptions of types, by which encoded values can be walked without the types themselves.

use std::any::TypeId;
use std::borrow::Cow;
use std::ops::Index;

use foldhash::HashMap;

use super::{Data, Encoder};

/// A name from the program, or from a file.
pub(crate) type Label = Cow<'static, str>;

/// The place of a shape in its [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub(crate) u32);

/// A number, stored little-endian. `usize` and `isize` are stored as 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Char,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
}

impl Scalar {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::Char | Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
            Self::U128 | Self::I128 => 16,
        }
    }
}

/// How a type is encoded. A *count* is an unsigned LEB128 number in its shortest form.
#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    /// A count of bytes, then UTF-8.
    Text,
    /// A 64-bit token.
    Entity,
    /// A count of bytes, then a serde value in the postcard format.
    Foreign,
    /// A vector, quaternion or matrix (by column): `len` scalars that change as one.
    Vector {
        name: Label,
        scalar: Scalar,
        len: usize,
    },
    /// A byte 0, or a byte 1 and the value.
    Option(ShapeId),
    /// The members in order.
    Tuple(Vec<ShapeId>),
    /// So many elements.
    Array(ShapeId, usize),
    /// A count, then the elements.
    List(ShapeId),
    /// A count, then each key and its value.
    Map(ShapeId, ShapeId),
    /// A 64-bit token; the content, of the given shape, is kept elsewhere.
    Blob(ShapeId),
    /// The fields in order. Those of a tuple struct are named `0`, `1` and so on.
    Struct {
        name: Label,
        fields: Vec<Field>,
    },
    /// The variant's index as a count, then its fields.
    Enum {
        name: Label,
        variants: Vec<Variant>,
    },
}

/// A field of a struct or variant.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: Label,
    pub(crate) shape: ShapeId,
    /// Earlier names, which stored data may still use.
    pub(crate) aliases: &'static [&'static str],
    /// Encodes the value to use when stored data lacks the field.
    pub(crate) default: Option<fn(&mut Encoder<'_>)>,
}

#[doc(hidden)]
impl Field {
    pub fn new(
        name: &'static str,
        shape: ShapeId,
        aliases: &'static [&'static str],
        default: Option<fn(&mut Encoder<'_>)>,
    ) -> Self {
        Self { name: name.into(), shape, aliases, default }
    }
}

/// A variant of an enum.
#[derive(Clone, Debug)]
pub struct Variant {
    pub(crate) name: Label,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) fields: Vec<Field>,
}

#[doc(hidden)]
impl Variant {
    pub fn new(name: &'static str, aliases: &'static [&'static str], fields: Vec<Field>) -> Self {
        Self { name: name.into(), aliases, fields }
    }
}

/// Shapes that refer to one another, in cycles where types are recursive.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) shapes: Vec<Shape>,
    described: HashMap<TypeId, ShapeId>,
}

#[doc(hidden)]
impl Schema {
    /// The shape of `T`, which `build` makes on first use.
    pub(crate) fn define<T: 'static>(&mut self, build: impl FnOnce(&mut Self) -> Shape) -> ShapeId {
        if let Some(&id) = self.described.get(&TypeId::of::<T>()) {
            return id;
        }
        // The slot is taken first, so that a recursive type finds itself.
        let id = self.push(Shape::Foreign);
        self.described.insert(TypeId::of::<T>(), id);
        self.shapes[id.0 as usize] = build(self);
        id
    }

    pub(crate) fn push(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() as u32 - 1)
    }

    pub fn define_struct<T: Data>(
        &mut self,
        name: &'static str,
        fields: fn(&mut Self) -> Vec<Field>,
    ) -> ShapeId {
        self.define::<T>(|schema| Shape::Struct { name: name.into(), fields: fields(schema) })
    }

    pub fn define_enum<T: Data>(
        &mut self,
        name: &'static str,
        variants: fn(&mut Self) -> Vec<Variant>,
    ) -> ShapeId {
        self.define::<T>(|schema| Shape::Enum { name: name.into(), variants: variants(schema) })
    }

    pub(crate) fn mentions_entities(&self) -> bool {
        self.shapes.iter().any(|shape| matches!(shape, Shape::Entity))
    }
}

impl Index<ShapeId> for Schema {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0 as usize]
    }
}
