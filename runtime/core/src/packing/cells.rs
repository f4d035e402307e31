//! Finding single values in an encoded column, and rewriting the references in them.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::ops::Range;

use kiln_ecs_base::data::dynamic::{Token, Walk};
use kiln_ecs_base::data::{Decoder, Encoder, Malformed, Schema, Shape, ShapeId};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::{Blobs, Key, NULL_TOKEN, Packer, Unpacker, bad_value};
use crate::component::ComponentType;
use crate::storage::ComponentVec;

/// Encoded values of one type, with the place of each.
pub(crate) struct Cells<'a> {
    bytes: &'a [u8],
    bounds: Bounds,
}

enum Bounds {
    /// Every value has this size.
    Fixed(usize),
    /// Where each value starts, and the last one ends.
    Offsets(Vec<usize>),
}

impl<'a> Cells<'a> {
    /// Fails unless `bytes` are exactly `count` values.
    pub(crate) fn new(ty: ComponentType, bytes: &'a [u8], count: usize) -> Result<Self> {
        let data = ty.data()?;
        if let Some(size) = fixed_size(&data.schema, data.shape) {
            return match size.checked_mul(count) == Some(bytes.len()) {
                true => Ok(Self { bytes, bounds: Bounds::Fixed(size) }),
                false => Err(bad_value(ty, Malformed::Count)),
            };
        }
        let mut walk = Walk::new(&data.schema, bytes);
        let mut starts = vec![0];
        for _ in 0..count {
            walk.take(data.shape).map_err(|fault| bad_value(ty, fault))?;
            starts.push(bytes.len() - walk.bytes.rest().len());
        }
        walk.bytes.finish().map_err(|fault| bad_value(ty, fault))?;
        Ok(Self { bytes, bounds: Bounds::Offsets(starts) })
    }

    #[inline]
    pub(crate) fn bytes(&self, values: Range<usize>) -> &'a [u8] {
        match &self.bounds {
            Bounds::Fixed(size) => &self.bytes[values.start * size..values.end * size],
            Bounds::Offsets(starts) => &self.bytes[starts[values.start]..starts[values.end]],
        }
    }
}

/// The encoded size, if all values of `shape` have the same. The schema must be the program's own, since a stored one
/// could recurse without end.
fn fixed_size(schema: &Schema, shape: ShapeId) -> Option<usize> {
    match &schema[shape] {
        Shape::Scalar(scalar) => Some(scalar.size()),
        Shape::Vector { scalar, len, .. } => Some(scalar.size() * len),
        Shape::Entity | Shape::Blob(_) => Some(size_of::<u64>()),
        Shape::Tuple(members) => members.iter().map(|&member| fixed_size(schema, member)).sum(),
        Shape::Struct { fields, .. } => fields.iter().map(|field| fixed_size(schema, field.shape)).sum(),
        Shape::Array(_, 0) => Some(0),
        Shape::Array(element, len) => fixed_size(schema, *element).map(|size| size * len),
        _ => None,
    }
}

pub(crate) fn holds_blobs(ty: ComponentType) -> bool {
    let is_blob = |shape: &Shape| matches!(shape, Shape::Blob(_));
    ty.try_data().is_some_and(|data| data.schema.shapes.iter().any(is_blob))
}

/// Calls `visit` with each reference in `count` encoded values.
pub(crate) fn visit_references(ty: ComponentType, bytes: &[u8], count: usize, visit: &mut dyn FnMut(Token)) {
    let data = ty.data().expect("opaque types are never encoded");
    let mut walk = Walk::new(&data.schema, bytes);
    // A value that is too deep to walk is also too deep to decode, and decoding reports the error.
    let _ = (0..count).try_for_each(|_| walk.visit(data.shape, visit));
}

impl Blobs {
    /// Copies from `other` the blobs that `count` encoded values refer to.
    pub(crate) fn copy_referenced(&mut self, other: &Self, ty: ComponentType, bytes: &[u8], count: usize) {
        if holds_blobs(ty) {
            visit_references(ty, bytes, count, &mut |token| {
                if let Token::Blob(token) = token {
                    self.copy_from(other, token);
                }
            });
        }
    }
}

/// Encodes each column (type, bytes, count) again in place, applying `map` to its keys and giving its blobs this
/// program's tokens. Returns the blobs.
pub(crate) fn recode(
    columns: Vec<(ComponentType, &mut Vec<u8>, usize)>,
    blobs: &Blobs,
    map: &dyn Fn(Key) -> Key,
) -> Result<Blobs> {
    // While a value is decoded, each of its keys is a handle that indexes this list.
    let keys = RefCell::new(Vec::new());
    let mut unpacker = Unpacker::new(blobs, |token| {
        let mut keys = keys.borrow_mut();
        keys.push(map(Key(token)));
        let index = u32::try_from(keys.len() - 1).map_err(|_| Malformed::Count)?;
        Ok(Entity::new(index, NonZeroU32::MIN))
    });
    let mut recoded = Blobs::default();
    let key_of = |entity: Entity| keys.borrow().get(entity.index() as usize).map_or(NULL_TOKEN, |key| key.0);
    let mut packer = Packer { entity: key_of, blobs: &mut recoded };
    for (ty, bytes, count) in columns {
        let values = Decoder::read_all(bytes, &mut unpacker, |bytes| ComponentVec::decode(ty, count, bytes));
        let values = values.map_err(|fault| bad_value(ty, fault))?;
        bytes.clear();
        values.as_slice().encode(&mut Encoder::new(bytes, &mut packer));
    }
    Ok(recoded)
}
