//! Blobs, kept once each beside the values that refer to them.

mod unpacker;

use std::any::TypeId;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::data::dynamic::{Token, Walk, read_schema, take_shape_id, write_schema};
use kiln_ecs_base::data::{
    AnyBlob, BlobKind, Data, Decoder, EncodeTokens, Encoder, Malformed, Schema, ShapeId,
};
use kiln_ecs_base::entity::Entity;
pub use unpacker::Unpacker;
pub(super) use unpacker::migrate;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::NULL_TOKEN;

/// The shape of a blob's content.
struct BlobShape {
    schema: Schema,
    root: ShapeId,
    fingerprint: u64,
}

impl BlobShape {
    fn new(schema: Schema, root: ShapeId) -> Arc<Self> {
        let mut shape = Self { schema, root, fingerprint: 0 };
        let mut bytes = Vec::new();
        shape.write(&mut Encoder::plain(&mut bytes));
        shape.fingerprint = xxh3_64(&bytes);
        Arc::new(shape)
    }

    fn write(&self, out: &mut Encoder) {
        write_schema(&self.schema, out);
        out.put_count(self.root.0 as usize);
    }
}

#[derive(Clone)]
enum Body {
    /// A blob without entity references, which can be shared as it is.
    Shared(AnyBlob),
    Encoded(Arc<[u8]>),
}

/// Blobs by token. A token is a hash of shape and content, so equal blobs have equal tokens everywhere.
#[derive(Clone, Default)]
pub struct Blobs {
    /// Copy-on-write, since each load of a section starts from a clone of its file's blobs.
    entries: Arc<HashMap<u64, (Arc<BlobShape>, Body)>>,
    shapes: HashMap<TypeId, Arc<BlobShape>>,
}

impl Blobs {
    /// Forgets the blobs, but not the shapes that have been worked out.
    pub(crate) fn clear(&mut self) {
        if !self.is_empty() {
            self.entries = Arc::default();
        }
    }

    fn entries_mut(&mut self) -> &mut HashMap<u64, (Arc<BlobShape>, Body)> {
        Arc::make_mut(&mut self.entries)
    }

    fn append(&mut self, other: Self) {
        if !other.is_empty() {
            self.entries_mut().extend(Arc::unwrap_or_clone(other.entries));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Copies a blob from `other`, with the ones that it refers to.
    pub(crate) fn copy_from(&mut self, other: &Self, token: u64) {
        let Some(entry) = other.entries.get(&token) else { return };
        let is_new = self.entries_mut().insert(token, entry.clone()).is_none();
        if is_new && let (shape, Body::Encoded(bytes)) = entry {
            // These bytes were encoded by this program, so the walk can stop only at its limits.
            let _ = Walk::new(&shape.schema, bytes).visit(shape.root, &mut |inner| {
                if let Token::Blob(inner) = inner {
                    self.copy_from(other, inner);
                }
            });
        }
    }

    fn shape_of(&mut self, kind: BlobKind) -> Arc<BlobShape> {
        let describe = || {
            let mut schema = Schema::default();
            let root = (kind.describe)(&mut schema);
            BlobShape::new(schema, root)
        };
        self.shapes.entry(kind.type_id).or_insert_with(describe).clone()
    }

    /// Encodes a body, and adds the blobs inside it.
    fn bytes_of(&mut self, body: &Body) -> Arc<[u8]> {
        match body {
            Body::Encoded(bytes) => bytes.clone(),
            Body::Shared(blob) => {
                let mut bytes = Vec::new();
                blob.encode_content(&mut Encoder::new(&mut bytes, &mut Packer::without_entities(self)));
                bytes.into()
            }
        }
    }

    pub(crate) fn write(&self, out: &mut Encoder) {
        // Encoding a body adds the blobs inside it, which are encoded in the next round.
        let mut encoded = Self::default();
        let mut pending = self.clone();
        while !pending.is_empty() {
            for (token, (shape, body)) in std::mem::take(pending.entries_mut()) {
                if !encoded.entries.contains_key(&token) {
                    encoded.entries_mut().insert(token, (shape, Body::Encoded(pending.bytes_of(&body))));
                }
            }
        }
        let mut tokens: Vec<_> = encoded.entries.keys().copied().collect();
        tokens.sort_unstable();
        let mut shapes: Vec<&BlobShape> = Vec::new();
        for (shape, _) in encoded.entries.values() {
            if let Err(at) = shapes.binary_search_by_key(&shape.fingerprint, |known| known.fingerprint) {
                shapes.insert(at, shape);
            }
        }
        out.put_count(shapes.len());
        shapes.iter().for_each(|shape| shape.write(out));
        out.put_count(tokens.len());
        for token in tokens {
            let (shape, body) = &encoded.entries[&token];
            token.encode(out);
            out.put_count(shapes.partition_point(|known| known.fingerprint < shape.fingerprint));
            out.put_counted(&pending.bytes_of(body));
        }
    }

    pub(crate) fn read(bytes: &mut Decoder) -> Result<Self, Malformed> {
        let shapes = bytes.take_each(|bytes| {
            let schema = read_schema(bytes)?;
            let root = take_shape_id(bytes, schema.shapes.len())?;
            Ok(BlobShape::new(schema, root))
        })?;
        let entries = bytes.take_each(|bytes| {
            let token = u64::decode(bytes)?;
            let shape = shapes.get(bytes.take_count()?).ok_or(Malformed::Reference)?;
            Ok((token, (shape.clone(), Body::Encoded(bytes.take_counted()?.into()))))
        })?;
        Ok(Self { entries: Arc::new(entries.into_iter().collect()), shapes: HashMap::default() })
    }
}

/// Encodes references: entities as a function says, and blobs into a table.
pub struct Packer<'a, F> {
    /// Gives the token of an entity that is not null.
    pub entity: F,
    /// Receives the blobs.
    pub blobs: &'a mut Blobs,
}

impl<'a> Packer<'a, fn(Entity) -> u64> {
    pub(crate) fn without_entities(blobs: &'a mut Blobs) -> Self {
        Self { entity: |_| NULL_TOKEN, blobs }
    }
}

impl<F: FnMut(Entity) -> u64> EncodeTokens for Packer<'_, F> {
    fn entity(&mut self, entity: Entity) -> u64 {
        if entity.is_null() { NULL_TOKEN } else { (self.entity)(entity) }
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        let (hash, body) = if blob.holds_entities() {
            let mut bytes = Vec::new();
            blob.encode_content(&mut Encoder::new(&mut bytes, self));
            (xxh3_128(&bytes), Body::Encoded(bytes.into()))
        } else {
            (blob.content_hash(), Body::Shared(blob.clone()))
        };
        let shape = self.blobs.shape_of(blob.kind());
        let token = xxh3_64_with_seed(&hash.to_le_bytes(), shape.fingerprint);
        self.blobs.entries_mut().entry(token).or_insert((shape, body));
        token
    }
}
