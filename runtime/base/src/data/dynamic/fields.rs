//! Comparing and merging values field by field.
//!
//! Structs and tuples are opened, to any depth. Anything else counts as one field.

use super::Walk;
use crate::data::{FieldStyle, Malformed, Schema, Shape, ShapeId};

/// A field that differs between two values.
pub struct ChangedField<'a> {
    /// Such as `.stats.speed`; empty for a value that has no fields.
    pub path: String,
    /// The field's type.
    pub shape: ShapeId,
    /// The field's old encoded value.
    pub before: &'a [u8],
    /// The field's new encoded value.
    pub after: &'a [u8],
}

/// The fields that differ between an old and a new encoded value.
pub fn changed_fields<'a>(
    schema: &'a Schema,
    shape: ShapeId,
    values: [&'a [u8]; 2],
) -> Result<Vec<ChangedField<'a>>, Malformed> {
    let [mut before, mut after] = values.map(|bytes| Walk::new(schema, bytes));
    let mut changed = Vec::new();
    for_each_field(schema, shape, &mut Vec::new(), &mut |path, shape| {
        let before = before.take(shape)?;
        let after = after.take(shape)?;
        if before != after {
            changed.push(ChangedField { path: path_text(path), shape, before, after });
        }
        Ok(())
    })?;
    Ok(changed)
}

/// Writes `current`, with each field that differs between `before` and `after` taken from `new`.
///
/// `new` is `after` with its references written the way that `current` writes them.
pub fn merge(
    schema: &Schema,
    shape: ShapeId,
    [before, after]: [&[u8]; 2],
    [current, new]: [&[u8]; 2],
    merged: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let [mut before, mut after, mut current, mut new] =
        [before, after, current, new].map(|bytes| Walk::new(schema, bytes));
    for_each_field(schema, shape, &mut Vec::new(), &mut |_, shape| {
        let kept = current.take(shape)?;
        let replacement = new.take(shape)?;
        merged.extend_from_slice(if before.take(shape)? == after.take(shape)? { kept } else { replacement });
        Ok(())
    })
}

#[derive(Clone, Copy)]
enum PathPart<'a> {
    Field(&'a str),
    Member(usize),
    /// The only field of a newtype, which paths leave out.
    Inside,
}

fn path_text(path: &[PathPart]) -> String {
    let text = |step: &PathPart| match step {
        PathPart::Field(name) => format!(".{name}"),
        PathPart::Member(index) => format!(".{index}"),
        PathPart::Inside => String::new(),
    };
    path.iter().map(text).collect()
}

/// The shape must be the program's own, where a struct cannot contain itself directly.
fn for_each_field<'a>(
    schema: &'a Schema,
    shape: ShapeId,
    path: &mut Vec<PathPart<'a>>,
    visit: &mut dyn FnMut(&[PathPart], ShapeId) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    let mut descend = |step, shape| {
        path.push(step);
        for_each_field(schema, shape, path, visit)?;
        path.pop();
        Ok(())
    };
    match &schema[shape] {
        whole if whole.is_duration() => visit(path, shape),
        Shape::Struct { fields, .. } => match FieldStyle::of(fields) {
            FieldStyle::Newtype(inner) => descend(PathPart::Inside, inner),
            _ => fields.iter().try_for_each(|field| descend(PathPart::Field(&field.name), field.shape)),
        },
        Shape::Tuple(members) => {
            members.iter().enumerate().try_for_each(|(at, &member)| descend(PathPart::Member(at), member))
        }
        _ => visit(path, shape),
    }
}
