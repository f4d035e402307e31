//! The one description of a type, which `Data` and `Authoring` both produce.
//!
//! The schema in a stored file, the JSON Schema of scene files and the explorer's editors are all derived from it,
//! and it lets encoded values be walked without their types.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::ops::Index;

use foldhash::HashMap;

use super::{Data, Decoder, Encoder, Malformed};

/// A name from the program, or from a file.
pub(crate) type Label = Cow<'static, str>;

/// The index of a shape in its [`Schema`].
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
    /// Whether this is a signed or unsigned integer.
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::Char | Self::F32 | Self::F64)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128)
    }

    /// The minimum and maximum of an integer type.
    pub fn range(self) -> (i128, u128) {
        let spare_bits = 128 - 8 * self.size();
        match self.is_signed() {
            true => (i128::MIN >> spare_bits, u128::MAX >> (spare_bits + 1)),
            false => (0, u128::MAX >> spare_bits),
        }
    }

    /// The encoded size in bytes.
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

/// The structure of a type. Each variant says how `Data` encodes it, where a *count* is an unsigned LEB128 number in
/// its shortest form.
#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    /// A count of bytes, then UTF-8.
    Text,
    /// A 64-bit token.
    Entity,
    /// A serde value of unknown structure. Old stored files hold it as a count of bytes, then postcard.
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
    /// A fixed number of elements.
    Array(ShapeId, usize),
    /// A count, then the elements.
    List(ShapeId),
    /// A count, then each key and its value.
    Map(ShapeId, ShapeId),
    /// A 64-bit token; the content, of the given shape, is kept elsewhere.
    Blob(ShapeId),
    /// The fields in order. A tuple struct's fields are named `0`, `1` and so on.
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

    /// The shape of a struct.
    pub fn of_struct(name: &'static str, fields: Vec<Field>) -> Self {
        Self::Struct { name: name.into(), fields }
    }

    /// The shape of an enum.
    pub fn of_enum(name: &'static str, variants: Vec<Variant>) -> Self {
        Self::Enum { name: name.into(), variants }
    }

    /// Whether this is a `Duration`: one number, kept in two fields.
    pub fn is_duration(&self) -> bool {
        let Self::Struct { name, fields } = self else { return false };
        name == "Duration"
            && matches!(&fields[..], [secs, nanos] if secs.name == "secs" && nanos.name == "nanos")
    }
}

/// A field of a struct or variant.
#[derive(Clone, Debug)]
pub struct Field {
    /// The field's name, or its index in a tuple struct.
    pub name: Label,
    /// The field's type.
    pub shape: ShapeId,
    /// The doc comment, in an authoring type.
    pub doc: &'static str,
    /// Gives the value that the field has when a scene file leaves it out, as the scene crate's syntax tree.
    pub scene_default: Option<fn() -> Option<Box<dyn Any>>>,
    /// Earlier names, which stored data may still use.
    pub(crate) aliases: &'static [&'static str],
    /// Encodes the value to use when stored data lacks the field.
    pub(crate) default: Option<fn(&mut Encoder<'_>)>,
    /// Whether that is only the `Default` of the field's type, which counts after a code reload alone.
    pub(crate) is_type_default: bool,
}

impl Field {
    /// A field with no doc comment, alias or default.
    pub fn new(name: &'static str, shape: ShapeId) -> Self {
        Self {
            name: name.into(),
            shape,
            doc: "",
            scene_default: None,
            aliases: &[],
            default: None,
            is_type_default: false,
        }
    }

    /// Adds what `#[data(…)]` says of the field.
    pub fn stored(self, aliases: &'static [&'static str], default: Option<fn(&mut Encoder<'_>)>) -> Self {
        Self { aliases, default, ..self }
    }

    /// Adds the `Default` of the field's type, if it `exists`.
    pub fn with_type_default(self, exists: bool, encode: fn(&mut Encoder<'_>)) -> Self {
        Self { default: exists.then_some(encode), is_type_default: true, ..self }
    }

    /// Encodes the value to use when stored data lacks the field.
    pub(crate) fn value_if_new(&self) -> Option<fn(&mut Encoder<'_>)> {
        self.default.filter(|_| !self.is_type_default || super::type_default::are_type_defaults_allowed())
    }

    /// Adds what `#[derive(Authoring)]` knows of the field.
    pub fn authored(self, doc: &'static str, default: fn() -> Option<Box<dyn Any>>) -> Self {
        Self { doc, scene_default: Some(default), ..self }
    }
}

/// How the fields of a struct or variant are written as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldStyle {
    /// One unnamed field, which stands for the whole.
    Newtype(ShapeId),
    /// Several unnamed fields.
    Tuple,
    /// Named fields, or none.
    Named,
}

impl FieldStyle {
    /// The style of `fields`.
    #[inline]
    pub fn of(fields: &[Field]) -> Self {
        match fields {
            [only] if only.name == "0" => Self::Newtype(only.shape),
            [first, ..] if first.name == "0" => Self::Tuple,
            _ => Self::Named,
        }
    }
}

/// A variant of an enum.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The variant's name.
    pub name: Label,
    /// The doc comment, in an authoring type.
    pub doc: &'static str,
    /// Earlier names, which stored data may still use.
    pub(crate) aliases: &'static [&'static str],
    /// The variant's fields.
    pub fields: Vec<Field>,
}

impl Variant {
    /// Describes a variant.
    pub fn new(
        name: &'static str,
        doc: &'static str,
        aliases: &'static [&'static str],
        fields: Vec<Field>,
    ) -> Self {
        Self { name: name.into(), doc, aliases, fields }
    }
}

/// A type that stored values may have had, and how to convert it to a current type.
#[derive(Clone, Copy, Debug)]
pub struct EarlierType {
    /// The shape of the current type.
    pub(crate) of: ShapeId,
    /// Called only when stored data is read, so that the earlier type is in no schema that is written.
    pub(crate) describe: fn(&mut Schema) -> ShapeId,
    pub(crate) convert: Convert,
    /// Whether values that already have the current shape are converted too.
    pub(crate) always_converts: bool,
}

/// Decodes a value of an earlier type.
pub type Convert = fn(&mut Decoder<'_>) -> Result<Converted, Malformed>;

/// Encodes what a [`Convert`] has made.
pub(crate) type Converted = Box<dyn FnOnce(&mut Encoder<'_>)>;

/// Shapes that refer to one another, in cycles where types are recursive.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// The shapes, indexed by [`ShapeId`].
    pub shapes: Vec<Shape>,
    /// The doc comment of each shape. Only authoring types have any.
    docs: Vec<&'static str>,
    described: HashMap<TypeId, ShapeId>,
    pub(crate) earlier_types: Vec<EarlierType>,
    /// The fields that a struct or enum has dropped on purpose.
    pub(crate) retired_fields: Vec<(ShapeId, &'static str)>,
    /// The shapes that are being built, outermost first.
    unfinished: Vec<ShapeId>,
    is_recursive: bool,
}

#[doc(hidden)]
impl Schema {
    /// The shape of `T`, which `build` makes on first use.
    pub fn define<T: 'static>(&mut self, build: fn(&mut Self) -> Shape) -> ShapeId {
        self.define_by_id(TypeId::of::<T>(), build)
    }

    /// Not generic, so that it is compiled once rather than for every type.
    fn define_by_id(&mut self, ty: TypeId, build: fn(&mut Self) -> Shape) -> ShapeId {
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

    /// Attaches a doc comment to `shape`, and returns `shape`.
    pub fn document(&mut self, shape: ShapeId, doc: &'static str) -> ShapeId {
        self.docs.resize(self.shapes.len(), "");
        self.docs[shape.0 as usize] = doc;
        shape
    }

    /// The doc comment of `shape`, which may be empty.
    pub fn doc(&self, shape: ShapeId) -> &'static str {
        self.docs.get(shape.0 as usize).copied().unwrap_or_default()
    }

    /// Whether `shape` is an option, perhaps inside newtypes, so that `null` is one of its values in JSON.
    pub fn can_be_null(&self, shape: ShapeId) -> bool {
        match &self[shape] {
            Shape::Option(_) => true,
            Shape::Struct { fields, .. } => {
                matches!(FieldStyle::of(fields), FieldStyle::Newtype(inner) if self.can_be_null(inner))
            }
            _ => false,
        }
    }

    /// Lets stored values of `Old` load as `New`, whose shape is `of`.
    pub fn migrate_from<Old: Data, New: Data + From<Old>>(&mut self, of: ShapeId) {
        let convert: Convert = |decoder| {
            let value = New::from(Old::decode(decoder)?);
            Ok(Box::new(move |encoder| value.encode(encoder)))
        };
        self.earlier_types.push(EarlierType { of, describe: Old::describe, convert, always_converts: false });
    }

    /// Says that the type of shape `of` has dropped this field on purpose.
    pub fn retire_field(&mut self, of: ShapeId, name: &'static str) {
        self.retired_fields.push((of, name));
    }

    /// Whether `T` has a shape here, or is being given one.
    pub fn knows<T: 'static>(&self) -> bool {
        self.described.contains_key(&TypeId::of::<T>())
    }

    /// Whether a value of one of these types could exceed the decoder's limits on depth or length.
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

    /// Whether a value of one of these types can hold an entity.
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
