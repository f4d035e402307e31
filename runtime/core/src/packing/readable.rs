//! Refusing to write what could not be read.
//!
//! The decoder limits depth and length, to guard against damaged files. Few types can exceed the limits, and their
//! values are decoded once as they are written, so the writer need not repeat the rules.

use kiln_ecs_base::data::dynamic::Walk;
use kiln_ecs_base::data::{Decoder, Encoder, Malformed, Unreadable};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::{Blobs, Packer, Unpacker};
use crate::component::ComponentType;
use crate::storage::{ComponentSlice, ComponentVec};

/// Checks values that a saved world stores as one column.
pub(crate) fn check_readable(ty: ComponentType, values: ComponentSlice<'_>) -> Result<()> {
    if !ty.data()?.can_pass_limits {
        return Ok(());
    }
    let mut blobs = Blobs::default();
    let mut bytes = Vec::new();
    values.encode(&mut Encoder::new(&mut bytes, &mut Packer { entity: Entity::to_bits, blobs: &mut blobs }));
    decode(ty, &bytes, values.len(), &blobs)
}

/// Checks `count` encoded values of baked entities, which must also be walkable for diffs and patches.
pub(crate) fn check_bytes_readable(
    ty: ComponentType,
    bytes: &[u8],
    count: usize,
    blobs: &Blobs,
) -> Result<()> {
    let data = ty.data()?;
    if !data.can_pass_limits {
        return Ok(());
    }
    let mut walk = Walk::new(&data.schema, bytes);
    for _ in 0..count {
        walk.take(data.shape).map_err(|fault| unreadable_error(ty, fault.into()))?;
    }
    decode(ty, bytes, count, blobs)
}

fn decode(ty: ComponentType, bytes: &[u8], count: usize, blobs: &Blobs) -> Result<()> {
    let mut tokens = Unpacker::new(blobs, |_| Ok(Entity::NULL)).decoding_every_blob();
    let values = Decoder::read_all(bytes, &mut tokens, |bytes| ComponentVec::decode(ty, count, bytes));
    values.map(drop).map_err(|reason| unreadable_error(ty, reason))
}

fn unreadable_error(ty: ComponentType, reason: Unreadable) -> Error {
    let (problem, remedy) = match reason {
        Unreadable::Unfit(mismatch) => (mismatch.problem, mismatch.remedy),
        Unreadable::Damaged(Malformed::TooDeep) => (
            "is nested too deeply".to_owned(),
            "boxes and lists nest at most 256 deep, and blobs 16: keep the nodes in one list, and link them by index",
        ),
        Unreadable::Damaged(_) => (
            "has too many list elements that hold no data".to_owned(),
            "keep a count in place of such a list",
        ),
    };
    let message = format!("a value of `{ty}` {problem}, so it could not be read again, and is not written");
    Error::new(ErrorKind::InvalidOperation, message).with_help(remedy)
}
