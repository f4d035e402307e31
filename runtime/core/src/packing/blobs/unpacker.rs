//! Turning tokens back into references, and migrating values that hold some.
//!
//! The two need each other: a blob that was stored in an older shape is migrated when it is decoded, and a
//! migration through one of the program's earlier types decodes the blobs in it.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::num::NonZeroU32;
use std::rc::Rc;

use foldhash::HashMap;
use kiln_ecs_base::data::dynamic::{Migration, MigrationTokens, Walk};
use kiln_ecs_base::data::{
    AnyBlob, BlobKind, DecodeTokens, Decoder, EncodeTokens, Malformed, Schema, Unreadable,
};
use kiln_ecs_base::entity::Entity;

use super::{Blobs, Body, Packer};
use crate::packing::NULL_TOKEN;

/// Decodes references: entities as a function says, and each blob once.
pub struct Unpacker<'a> {
    entity: Box<dyn FnMut(u64) -> Result<Entity, Malformed> + 'a>,
    blobs: &'a Blobs,
    /// Blobs that were made while migrating.
    added: Blobs,
    decoded: HashMap<(u64, TypeId), AnyBlob>,
    migrations: HashMap<(u64, TypeId), Migration>,
    /// Rewrites the content of blobs that were stored in another shape.
    migrator: Option<Box<Migrator<'a>>>,
    /// Whether a blob that is still in memory is passed on as it is.
    shares_blobs: bool,
    depth: u32,
}

impl<'a> Unpacker<'a> {
    /// Stops a cycle among damaged blobs.
    const MAX_DEPTH: u32 = 16;

    pub(crate) fn new(blobs: &'a Blobs, entity: impl FnMut(u64) -> Result<Entity, Malformed> + 'a) -> Self {
        Self {
            entity: Box::new(entity),
            blobs,
            added: Blobs::default(),
            decoded: HashMap::default(),
            migrations: HashMap::default(),
            migrator: None,
            shares_blobs: true,
            depth: 0,
        }
    }

    /// Decodes even the blobs that are in memory, as a reader in another process would.
    pub(in crate::packing) fn decoding_every_blob(self) -> Self {
        Self { shares_blobs: false, ..self }
    }

    fn decode_blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable> {
        let entry = self.blobs.entries.get(&token).or(self.added.entries.get(&token));
        let (stored, body) = entry.ok_or(Malformed::Reference)?.clone();
        if let Body::Shared(blob) = &body
            && blob.kind().type_id == kind.type_id
            && self.shares_blobs
        {
            return Ok(blob.clone());
        }
        let own = self.added.shape_of(kind);
        let mut bytes = self.added.bytes_of(&body);
        if own.fingerprint != stored.fingerprint {
            let migration = match self.migrations.entry((stored.fingerprint, kind.type_id)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(Migration::plan((&stored.schema, stored.root), (&own.schema, own.root))?)
                }
            };
            let migrator = self.migrator.get_or_insert_with(|| Box::new(Migrator::new(self.blobs)));
            migrator.unpacker.depth = self.depth;
            bytes = migrator.migrate(migration, &stored.schema, &bytes, 1)?.into();
            self.added.append(std::mem::take(&mut migrator.unpacker.added));
        }
        Decoder::read_all(&bytes, self, kind.decode)
    }
}

impl DecodeTokens for Unpacker<'_> {
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed> {
        if token == NULL_TOKEN { Ok(Entity::NULL) } else { (self.entity)(token) }
    }

    fn blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable> {
        if let Some(blob) = self.decoded.get(&(token, kind.type_id)) {
            return Ok(blob.clone());
        }
        if self.depth == Self::MAX_DEPTH {
            return Err(Malformed::TooDeep.into());
        }
        self.depth += 1;
        let blob = self.decode_blob(token, kind);
        self.depth -= 1;
        blob.inspect(|blob| drop(self.decoded.insert((token, kind.type_id), blob.clone())))
    }
}

/// Entity handles that stand for tokens while the program's conversion functions run.
///
/// A token that is a valid handle is used as it is, so a conversion in a saved world sees the real entities. Any
/// other token is stored in the list, and its handle is the index.
#[derive(Default)]
struct TemporaryHandles(RefCell<Vec<u64>>);

impl TemporaryHandles {
    const LISTED: NonZeroU32 = NonZeroU32::MAX;

    fn handle(&self, token: u64) -> Result<Entity, Malformed> {
        let is_plain = |entity: &Entity| !entity.is_null() && entity.generation() != Self::LISTED;
        if let Some(entity) = Entity::from_bits(token).filter(is_plain) {
            return Ok(entity);
        }
        let mut listed = self.0.borrow_mut();
        let index = u32::try_from(listed.len()).map_err(|_| Malformed::Count)?;
        listed.push(token);
        Ok(Entity::new(index, Self::LISTED))
    }

    fn token(&self, entity: Entity) -> u64 {
        match entity.generation() == Self::LISTED {
            true => self.0.borrow().get(entity.index() as usize).copied().unwrap_or(NULL_TOKEN),
            false => entity.to_bits(),
        }
    }
}

/// Runs migrations. Blobs that defaults and conversions create are added to the unpacker.
struct Migrator<'a> {
    handles: Rc<TemporaryHandles>,
    unpacker: Unpacker<'a>,
}

impl<'a> Migrator<'a> {
    fn new(blobs: &'a Blobs) -> Self {
        let handles = Rc::<TemporaryHandles>::default();
        let shared = handles.clone();
        Self { handles, unpacker: Unpacker::new(blobs, move |token| shared.handle(token)) }
    }

    fn migrate(
        &mut self,
        migration: &Migration,
        stored: &Schema,
        bytes: &[u8],
        count: usize,
    ) -> Result<Vec<u8>, Unreadable> {
        let mut walk = Walk::new(stored, bytes);
        let mut migrated = Vec::with_capacity(bytes.len());
        for _ in 0..count {
            migration.apply(&mut walk, self, &mut migrated)?;
        }
        walk.bytes.finish()?;
        Ok(migrated)
    }

    fn packer(&mut self) -> impl EncodeTokens {
        Packer { entity: |entity| self.handles.token(entity), blobs: &mut self.unpacker.added }
    }
}

impl MigrationTokens for Migrator<'_> {}

impl EncodeTokens for Migrator<'_> {
    fn entity(&mut self, entity: Entity) -> u64 {
        self.packer().entity(entity)
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        self.packer().blob(blob)
    }
}

impl DecodeTokens for Migrator<'_> {
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed> {
        self.unpacker.entity(token)
    }

    fn blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable> {
        self.unpacker.blob(token, kind)
    }
}

/// Rewrites `count` values, which must be all of `bytes`. The blobs that this makes are added to `blobs`.
pub(in crate::packing) fn migrate(
    migration: &Migration,
    stored: &Schema,
    bytes: &[u8],
    count: usize,
    blobs: &mut Blobs,
) -> Result<Vec<u8>, Unreadable> {
    let mut migrator = Migrator::new(blobs);
    let migrated = migrator.migrate(migration, stored, bytes, count)?;
    let added = std::mem::take(&mut migrator.unpacker.added);
    drop(migrator);
    blobs.append(added);
    Ok(migrated)
}
