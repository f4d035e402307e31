//! A value as bytes, which another thread can turn into JSON at leisure.

use std::num::NonZeroU32;

use kiln_ecs_base::data::{
    AnyBlob, BlobKind, DecodeTokens, Decoder, EncodeTokens, Encoder, Malformed, Unreadable,
};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use serde_json::Value;

use super::from_json::FromJson;
use super::to_json::ToJson;
use crate::component::{ComponentType, DataOps};
use crate::storage::{ComponentRef, ComponentValue};
use crate::world::World;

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

/// Reads what `Display` writes.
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

impl Packed {
    pub fn of(value: ComponentRef) -> Result<Self> {
        let mut packed = Self::nothing(value.ty())?;
        value.encode(&mut Encoder::new(&mut packed.bytes, &mut packed.references));
        Ok(packed)
    }

    /// Only to [`read`](Self::read) from.
    pub(super) fn nothing(ty: ComponentType) -> Result<Self> {
        Ok(Self { ty, data: ty.data()?, bytes: Vec::new(), references: References::default() })
    }

    pub fn entities(&self) -> &[Entity] {
        &self.references.entities
    }

    pub fn to_json(&self) -> Value {
        self.to_json_by(&mut ToJson::new(usize::MAX, &entity_text))
    }

    /// With at most `longest` elements of each list, and the paths and lengths of those that have more.
    pub fn to_short_json(&self, longest: usize) -> (Value, Value) {
        let mut writer = ToJson::new(longest, &entity_text);
        (self.to_json_by(&mut writer), writer.cut.into())
    }

    fn to_json_by(&self, writer: &mut ToJson) -> Value {
        writer.write(self.data, &self.bytes)
    }

    /// A value to replace this one. It may refer to what this one does, and to entities that exist.
    pub(super) fn read(mut self, json: &Value, world: &World) -> Result<ComponentValue> {
        let References { entities, .. } = &mut self.references;
        entities.sort_unstable();
        let is_known = |entity: Entity| {
            entity.is_null() || world.contains(entity) || entities.binary_search(&entity).is_ok()
        };
        let read_entity = |text: &str| parse_entity(text).filter(|&entity| is_known(entity));
        let refuse = |reason: String| Error::new(ErrorKind::InvalidOperation, reason);
        let bytes = FromJson::new(self.data, &read_entity)
            .read(json)
            .map_err(|misfit| refuse(format!("`{}{}` {}", self.ty, misfit.path, misfit.problem)))?;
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
