//! What change sets, entity scenes and saved worlds have in common: entities as encoded columns, with the types
//! and blobs that those need, and the rules for what leaves a world.
//!
//! | Word | Meaning |
//! |---|---|
//! | token | The 64 bits that stand for an entity or a blob in an encoded value. |
//! | key | The token of a baked entity, made from its guid. In a saved world a token is a handle instead. |
//! | cell | One encoded component of one entity. |
//! | record | The cells of one baked entity, for finding by key. |
//! | packed table | The cells of many entities, column by column, for storing and spawning. |

mod atomic_write;
mod baked_tables;
mod blobs;
mod cells;
mod envelope;
mod filter;
mod readable;
mod record;
mod records;
mod scene_tags;
mod table;
mod types;

pub use atomic_write::{create_anew, write_atomically_if};
pub(crate) use baked_tables::BakedTables;
pub use blobs::{Blobs, Packer, Unpacker};
pub(crate) use cells::{Cells, holds_blobs, recode, visit_references};
pub use envelope::{FileKind, cannot, in_file};
pub(crate) use envelope::{Sealed, format_version};
pub(crate) use filter::Output;
pub use filter::OutputFilter;
pub(crate) use kiln_ecs_base::data::damaged;
use kiln_ecs_base::data::{DecodeTokens, Decoder, Mismatch, Unreadable};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
pub(crate) use readable::{check_bytes_readable, check_readable};
pub use record::{BakedRecord, Cell, Key, Recorder, describe, duplicate_guid};
pub use records::Records;
pub(crate) use scene_tags::CarriedOut;
pub use scene_tags::{SceneId, SceneSection};
pub(crate) use table::{PackedColumn, PackedResource, PackedTable, take_rows};
pub(crate) use types::{ResolvedTypes, StoredType, TypeList};

use crate::component::ComponentType;
use crate::storage::ComponentValue;

/// The token of [`Entity::NULL`](crate::Entity::NULL), and of a reference that cannot be kept.
pub const NULL_TOKEN: u64 = u64::MAX;

/// The error for a stored value of `ty` that cannot be read.
pub(crate) fn bad_value(ty: ComponentType, reason: impl Into<Unreadable>) -> Error {
    match reason.into() {
        Unreadable::Damaged(fault) => damaged(format_args!("in a value of `{ty}`, {fault}")),
        Unreadable::Unfit(mismatch) => unfit(ty, *mismatch),
    }
}

fn unfit(ty: ComponentType, mismatch: Mismatch) -> Error {
    Error::new(ErrorKind::Format, format!("`{ty}{}` {}", mismatch.path, mismatch.problem))
        .with_help(mismatch.remedy)
}

/// Decodes one value, which must be all of `bytes`.
pub(crate) fn decode_value(
    ty: ComponentType,
    bytes: &[u8],
    tokens: &mut dyn DecodeTokens,
) -> Result<ComponentValue> {
    Decoder::read_all(bytes, tokens, |bytes| ComponentValue::decode(ty, bytes))
        .map_err(|reason| bad_value(ty, reason))
}
