//! Descriptions of types, by which encoded values can be walked without the types themselves.

use std::any::TypeId;
use std::borrow::Cow;
use std::ops::Index;

use foldhash::HashMap;

use super::{Data, Decoder, Encoder, Malformed};

/// A name from the program, or from a file.
pub(crate) type Label = Cow<'static, str>;

/// The place of a shape in its [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub u32);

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
    #[doc(hidden)]
    pub fn size(self) -> usize {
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
    /// A count of bytes, then a serde value in the postcard format. Only old files have it.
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

impl Shape {
    /// The name of the struct that stands for a `#[data(serde)]` field.
    pub(crate) const SERDE_FIELD: &str = "kiln.Serde";
}

/// A field of a struct or variant.
#[derive(Clone, Debug)]
pub struct Field {
    #[doc(hidden)]
    pub name: Label,
    #[doc(hidden)]
    pub shape: ShapeId,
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
    #[doc(hidden)]
    pub name: Label,
    pub(crate) aliases: &'static [&'static str],
    #[doc(hidden)]
    pub fields: Vec<Field>,
}

#[doc(hidden)]
impl Variant {
    pub fn new(name: &'static str, aliases: &'static [&'static str], fields: Vec<Field>) -> Self {
        Self { name: name.into(), aliases, fields }
    }
}

/// A type that stored values may have had, and the way from it to a type of today.
#[derive(Clone, Copy, Debug)]
pub struct EarlierType {
    /// The shape of today's type.
    pub(crate) of: ShapeId,
    /// Called only when stored data is read, so that the earlier type is in no schema that is written.
    pub(crate) describe: fn(&mut Schema) -> ShapeId,
    pub(crate) convert: Convert,
    /// Whether even values of today's shape go this way.
    pub(crate) is_obligatory: bool,
}

/// Decodes a value of an earlier type.
pub type Convert = fn(&mut Decoder<'_>) -> Result<Converted, Malformed>;

/// Encodes what a [`Convert`] has made.
pub(crate) type Converted = Box<dyn FnOnce(&mut Encoder<'_>)>;

/// Shapes that refer to one another, in cycles where types are recursive.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    #[doc(hidden)]
    pub shapes: Vec<Shape>,
    described: HashMap<TypeId, ShapeId>,
    pub(crate) earlier_types: Vec<EarlierType>,
    /// The shapes that are being built, outermost first.
    unfinished: Vec<ShapeId>,
    is_recursive: bool,
}

#[doc(hidden)]
impl Schema {
    /// The shape of `T`, which `build` makes on first use.
    pub(crate) fn define<T: 'static>(&mut self, build: impl FnOnce(&mut Self) -> Shape) -> ShapeId {
        self.define_by_id(TypeId::of::<T>(), build)
    }

    fn define_by_id(&mut self, ty: TypeId, build: impl FnOnce(&mut Self) -> Shape) -> ShapeId {
        if let Some(&id) = self.described.get(&ty) {
            self.is_recursive |= self.unfinished.contains(&id);
            return id;
        }
        // The slot is taken first, so that a recursive type finds itself.
        let id = self.push(Shape::Foreign);
        self.described.insert(ty, id);
        self.unfinished.push(id);
        self.shapes[id.0 as usize] = build(self);
        self.unfinished.pop();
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
        self.define_struct_by_id(TypeId::of::<T>(), name, fields)
    }

    /// It is compiled once, and not for every struct.
    fn define_struct_by_id(
        &mut self,
        ty: TypeId,
        name: &'static str,
        fields: fn(&mut Self) -> Vec<Field>,
    ) -> ShapeId {
        self.define_by_id(ty, |schema| Shape::Struct { name: name.into(), fields: fields(schema) })
    }

    pub fn define_enum<T: Data>(
        &mut self,
        name: &'static str,
        variants: fn(&mut Self) -> Vec<Variant>,
    ) -> ShapeId {
        self.define::<T>(|schema| Shape::Enum { name: name.into(), variants: variants(schema) })
    }

    /// Lets stored values of `Old` load as `New`, whose shape is `of`.
    pub fn migrate_from<Old: Data, New: Data + From<Old>>(&mut self, of: ShapeId) {
        let convert: Convert = |decoder| {
            let value = New::from(Old::decode(decoder)?);
            Ok(Box::new(move |encoder| value.encode(encoder)))
        };
        self.earlier_types.push(EarlierType { of, describe: Old::describe, convert, is_obligatory: false });
    }

    /// Whether `T` has a shape here, or is being given one.
    pub fn knows<T: 'static>(&self) -> bool {
        self.described.contains_key(&TypeId::of::<T>())
    }

    /// Whether some value of the program's types here could be too deep or too long for a reader to take.
    #[doc(hidden)]
    pub fn can_pass_limits(&self) -> bool {
        /// Fewer shapes cannot nest as deep as any limit, unless they are recursive or blobs.
        const MANY_SHAPES: usize = 128;
        const MANY_BLOBS: usize = 8;
        let blobs = self.shapes.iter().filter(|shape| matches!(shape, Shape::Blob(_))).count();
        let is_list_of_nothing = |shape: &Shape| match *shape {
            Shape::List(element) => self.takes_no_bytes(element),
            Shape::Map(key, value) => self.takes_no_bytes(key) && self.takes_no_bytes(value),
            _ => false,
        };
        self.is_recursive
            || self.shapes.len() > MANY_SHAPES
            || blobs > MANY_BLOBS
            || self.shapes.iter().any(is_list_of_nothing)
    }

    fn takes_no_bytes(&self, shape: ShapeId) -> bool {
        match &self[shape] {
            Shape::Tuple(members) => members.iter().all(|&member| self.takes_no_bytes(member)),
            Shape::Struct { fields, .. } => fields.iter().all(|field| self.takes_no_bytes(field.shape)),
            Shape::Array(element, len) => *len == 0 || self.takes_no_bytes(*element),
            _ => false,
        }
    }

    #[doc(hidden)]
    pub fn mentions_entities(&self) -> bool {
        self.shapes.iter().any(|shape| matches!(shape, Shape::Entity))
    }
}

impl Index<ShapeId> for Schema {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0 as usize]
    }
}
