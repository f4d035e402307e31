//! What an authoring type expects to be written, going by its shape.
//!
//! A map editor's property is only text or a colour. Whether "12" is a number or a name, and a colour three numbers or
//! four, depends on the field that it is for.

use kiln_ecs_base::data::{FieldStyle, Scalar, Schema, Shape, ShapeId};

/// Stops the unwrapping of a type that is its own option.
const MAX_WRAPPERS: usize = 8;

const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// The type that a property is for, without the options and newtypes around it.
#[derive(Clone, Copy)]
pub(super) enum Expected<'s> {
    Unknown,
    Scalar(Scalar),
    Shape(&'s Schema, &'s Shape),
}

impl<'s> Expected<'s> {
    pub(super) fn new(schema: &'s Schema, mut id: ShapeId) -> Self {
        for _ in 0..MAX_WRAPPERS {
            id = match &schema[id] {
                Shape::Option(inner) => *inner,
                Shape::Scalar(scalar) => return Self::Scalar(*scalar),
                // It is written as a number of seconds.
                shape if shape.is_duration() => return Self::Scalar(Scalar::F64),
                Shape::Struct { fields, .. } if let FieldStyle::Newtype(inner) = FieldStyle::of(fields) => {
                    inner
                }
                shape => return Self::Shape(schema, shape),
            };
        }
        Self::Unknown
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Scalar(Scalar::Char) | Self::Shape(_, Shape::Text))
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.is_integer())
    }

    pub(super) fn is_struct(self) -> bool {
        matches!(self, Self::Shape(_, Shape::Struct { fields, .. }) if FieldStyle::of(fields) == FieldStyle::Named)
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self, Self::Shape(_, Shape::List(_))) || self.length().is_some()
    }

    /// How many items a vector, an array or a tuple has.
    pub(super) fn length(self) -> Option<usize> {
        match self {
            Self::Shape(_, Shape::Vector { len, .. } | Shape::Array(_, len)) => Some(*len),
            Self::Shape(_, Shape::Tuple(members)) => Some(members.len()),
            Self::Shape(_, Shape::Struct { fields, .. }) if !self.is_struct() => Some(fields.len()),
            _ => None,
        }
    }

    pub(super) fn item(self, index: usize) -> Self {
        let Self::Shape(schema, shape) = self else { return Self::Unknown };
        let item = match shape {
            Shape::Vector { scalar, .. } => return Self::Scalar(*scalar),
            Shape::Array(element, _) | Shape::List(element) => Some(*element),
            Shape::Tuple(members) => members.get(index).copied(),
            Shape::Struct { fields, .. } if !self.is_struct() => fields.get(index).map(|field| field.shape),
            _ => None,
        };
        item.map_or(Self::Unknown, |item| Self::new(schema, item))
    }

    pub(super) fn field_names(self) -> impl Iterator<Item = &'s str> {
        let (fields, axes) = match self {
            Self::Shape(_, Shape::Struct { fields, .. }) if self.is_struct() => (&fields[..], &[][..]),
            Self::Shape(_, Shape::Vector { len, .. }) => (&[][..], &AXES[..*len]),
            _ => (&[][..], &[][..]),
        };
        fields.iter().map(|field| &*field.name).chain(axes.iter().copied())
    }

    /// A field of a struct, an axis of a vector, or a value of a map.
    pub(super) fn field(self, name: &str) -> Self {
        match (self, self.field_names().position(|field| field == name)) {
            (Self::Shape(schema, Shape::Map(_, value)), _) => Self::new(schema, *value),
            (Self::Shape(schema, Shape::Struct { fields, .. }), Some(at)) => {
                Self::new(schema, fields[at].shape)
            }
            (_, Some(axis)) => self.item(axis),
            _ => Self::Unknown,
        }
    }
}
