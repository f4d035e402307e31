//! What an authoring type expects to be written, going by its shape.
//!
//! A map editor's property is only text or a colour. Whether "12" is a number or a name, and a colour three numbers or
//! four, depends on the field that it is for.

use kiln_ecs_base::data::{FieldStyle, Scalar, Schema, Shape, ShapeId};

use crate::syntax::AXES;

/// Stops the unwrapping of a type that is its own option.
const MAX_WRAPPERS: usize = 8;

/// The type that a property is for.
#[derive(Clone, Copy, Default)]
pub(super) struct Expected<'s> {
    /// The type without the options and newtypes around it.
    form: Form<'s>,
    pub(super) is_optional: bool,
}

#[derive(Clone, Copy, Default)]
enum Form<'s> {
    #[default]
    Unknown,
    Scalar(Scalar),
    Shape(&'s Schema, &'s Shape),
}

impl<'s> Expected<'s> {
    pub(super) fn new(schema: &'s Schema, mut id: ShapeId) -> Self {
        let mut is_optional = false;
        for _ in 0..MAX_WRAPPERS {
            id = match &schema[id] {
                Shape::Option(inner) => {
                    is_optional = true;
                    *inner
                }
                Shape::Scalar(scalar) => return Self { form: Form::Scalar(*scalar), is_optional },
                // It is written as a number of seconds.
                shape if shape.is_duration() => return Self { form: Form::Scalar(Scalar::F64), is_optional },
                Shape::Struct { fields, .. } if let FieldStyle::Newtype(inner) = FieldStyle::of(fields) => {
                    inner
                }
                shape => return Self { form: Form::Shape(schema, shape), is_optional },
            };
        }
        Self::default()
    }

    pub(super) fn is_known(self) -> bool {
        !matches!(self.form, Form::Unknown)
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self.form, Form::Scalar(Scalar::Char) | Form::Shape(_, Shape::Text))
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.form, Form::Scalar(scalar) if scalar.is_integer())
    }

    pub(super) fn is_struct(self) -> bool {
        matches!(self.form, Form::Shape(_, Shape::Struct { fields, .. }) if FieldStyle::of(fields) == FieldStyle::Named)
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self.form, Form::Shape(_, Shape::List(_))) || self.length().is_some()
    }

    /// How many items a vector, an array or a tuple has.
    pub(super) fn length(self) -> Option<usize> {
        match self.form {
            Form::Shape(_, Shape::Vector { len, .. } | Shape::Array(_, len)) => Some(*len),
            Form::Shape(_, Shape::Tuple(members)) => Some(members.len()),
            Form::Shape(_, Shape::Struct { fields, .. }) if !self.is_struct() => Some(fields.len()),
            _ => None,
        }
    }

    pub(super) fn item(self, index: usize) -> Self {
        let Form::Shape(schema, shape) = self.form else { return Self::default() };
        let item = match shape {
            Shape::Vector { scalar, .. } => return Self { form: Form::Scalar(*scalar), is_optional: false },
            Shape::Array(element, _) | Shape::List(element) => Some(*element),
            Shape::Tuple(members) => members.get(index).copied(),
            Shape::Struct { fields, .. } if !self.is_struct() => fields.get(index).map(|field| field.shape),
            _ => None,
        };
        item.map(|item| Self::new(schema, item)).unwrap_or_default()
    }

    pub(super) fn field_names(self) -> impl Iterator<Item = &'s str> {
        let (fields, axes) = match self.form {
            Form::Shape(_, Shape::Struct { fields, .. }) if self.is_struct() => (&fields[..], &[][..]),
            Form::Shape(_, Shape::Vector { len, .. }) => (&[][..], &AXES[..*len]),
            _ => (&[][..], &[][..]),
        };
        fields.iter().map(|field| &*field.name).chain(axes.iter().copied())
    }

    /// The name of the field that is called `name`, or else of one that differs only in case.
    pub(super) fn field_in_any_case(self, name: &str) -> Option<&'s str> {
        let exact = self.field_names().find(|field| *field == name);
        exact.or_else(|| self.field_names().find(|field| field.eq_ignore_ascii_case(name)))
    }

    /// A field of a struct, an axis of a vector, or a value of a map.
    pub(super) fn field(self, name: &str) -> Self {
        match (self.form, self.field_names().position(|field| field == name)) {
            (Form::Shape(schema, Shape::Map(_, value)), _) => Self::new(schema, *value),
            (Form::Shape(schema, Shape::Struct { fields, .. }), Some(at)) => {
                Self::new(schema, fields[at].shape)
            }
            (_, Some(axis)) => self.item(axis),
            _ => Self::default(),
        }
    }
}
