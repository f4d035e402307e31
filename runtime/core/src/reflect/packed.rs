//! A copy of a value as bytes, which another thread can turn into JSON later.

use std::num::NonZeroU32;

use kiln_ecs_base::data::dynamic::{AsJson, JsonStyle};
use kiln_ecs_base::data::{
    AnyBlob, BlobKind, DecodeTokens, Decoder, EncodeTokens, Encoder, Malformed, Unreadable,
};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use serde_json::{Value, json};

use super::from_json::FromJson;
use crate::component::{ComponentType, DataOps};
use crate::storage::{ComponentRef, ComponentValue};
use crate::world::World;

/// An encoded copy of a component or resource.
pub struct Packed {
    ty: ComponentType,
    data: &'static DataOps,
    bytes: Vec<u8>,
    references: References,
}

/// What a value refers to. An entity's token is its bits, and a blob's is its hash.
#[derive(Default)]
struct References {
    entities: Vec<Entity>,
    blobs: Vec<AnyBlob>,
}

impl EncodeTokens for References {
    fn entity(&mut self, entity: Entity) -> u64 {
        self.entities.push(entity);
        entity.to_bits()
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        self.blobs.push(blob.clone());
        blob.content_hash() as u64
    }
}

impl DecodeTokens for References {
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed> {
        Entity::from_bits(token).ok_or(Malformed::Reference)
    }

    fn blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable> {
        let is_meant =
            |blob: &&AnyBlob| blob.content_hash() as u64 == token && blob.kind().type_id == kind.type_id;
        Ok(self.blobs.iter().find(is_meant).ok_or(Malformed::Reference)?.clone())
    }
}

/// Parses an entity as `Display` writes it: `12v1` or `null`.
pub fn parse_entity(text: &str) -> Option<Entity> {
    if text == "null" {
        return Some(Entity::NULL);
    }
    let (index, generation) = text.split_once('v')?;
    let generation: NonZeroU32 = generation.parse().ok()?;
    Some(Entity::new(index.parse().ok()?, generation)).filter(|entity| !entity.is_placeholder())
}

fn entity_text(token: u64) -> String {
    Entity::from_bits(token).unwrap_or_default().to_string()
}

/// An encoded value as JSON, with `entity_text` naming its entity tokens.
pub fn to_json(data: &DataOps, bytes: &[u8], entity_text: &dyn Fn(u64) -> String) -> Value {
    to_tree(&AsJson::new(
        &data.schema,
        data.shape,
        bytes,
        JsonStyle::Lossless { entity_text, max_list_len: usize::MAX },
    ))
}

/// A value that is nested too deeply to store gives the reason instead, which cannot be read back.
fn to_tree(value: &AsJson) -> Value {
    serde_json::to_value(value).unwrap_or_else(|error| json!({ "unreadable": error.to_string() }))
}

impl Packed {
    /// Copies `value`. Fails for an opaque type.
    pub fn of(value: ComponentRef) -> Result<Self> {
        let mut packed = Self::empty(value.ty())?;
        value.encode(&mut Encoder::new(&mut packed.bytes, &mut packed.references));
        Ok(packed)
    }

    /// An empty value, from which to [`read`](Self::read) a component that the entity lacks.
    pub(super) fn empty(ty: ComponentType) -> Result<Self> {
        Ok(Self { ty, data: ty.data()?, bytes: Vec::new(), references: References::default() })
    }

    /// The entities that the value refers to.
    pub fn entities(&self) -> &[Entity] {
        &self.references.entities
    }

    /// The whole value as JSON.
    pub fn to_json(&self) -> Value {
        to_json(self.data, &self.bytes, &entity_text)
    }

    /// The value with at most `max_list_len` elements of each list, and the full length of each longer list by its path.
    pub fn to_short_json(&self, max_list_len: usize) -> (Value, Value) {
        let style = JsonStyle::Lossless { entity_text: &entity_text, max_list_len };
        let value = AsJson::new(&self.data.schema, self.data.shape, &self.bytes, style);
        (to_tree(&value), value.into_cut_lists().into_iter().collect())
    }

    /// Builds a replacement from `json`. It may refer to entities that exist, and to whatever the old value refers to.
    pub(super) fn read(mut self, json: &Value, world: &World) -> Result<ComponentValue> {
        let References { entities, .. } = &mut self.references;
        entities.sort_unstable();
        let is_known = |entity: Entity| {
            entity.is_null() || world.contains(entity) || entities.binary_search(&entity).is_ok()
        };
        let read_entity = |text: &str| parse_entity(text).filter(|&entity| is_known(entity));
        let refuse = |reason: String| Error::new(ErrorKind::InvalidOperation, reason);
        let bytes = FromJson::new(self.data, &read_entity).read(json).map_err(|json_error| {
            refuse(format!("`{}{}` {}", self.ty, json_error.path, json_error.problem))
        })?;
        let ty = self.ty;
        Decoder::read_all(&bytes, &mut self.references, |bytes| ComponentValue::decode(ty, bytes)).map_err(
            |fault| {
                refuse(match fault {
                    Unreadable::Damaged(fault) => format!("that is no `{ty}`: {fault}"),
                    Unreadable::Unfit(mismatch) => format!("`{ty}{}` {}", mismatch.path, mismatch.problem),
                })
            },
        )
    }
}
