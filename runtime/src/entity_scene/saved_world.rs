//! A whole world as bytes.

use std::fmt;
use std::path::Path;

use crate::data::{Data, Decoder, Encoder, Malformed};
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::packing::{
    Blobs, Content, FittedTypes, PackedColumn, PackedTable, Packer, Sealed, StoredType, TypeList, Unpacker,
    decode_value,
};
use crate::storage::{Rows, SlotState, Table};
use crate::world::{Snapshot, World};

/// A running game as bytes: every entity with its handle and place, the handles to come, and the resources.
///
/// Opaque and thread-bound resources are not saved, and resuming leaves them alone.
#[derive(Clone)]
pub struct SavedWorld(Sealed);

impl SavedWorld {
    /// Saves `world`.
    ///
    /// # Errors
    /// If an entity has an opaque component, or two types have one name.
    pub fn from_world(world: &World) -> Result<Self> {
        let tables: Vec<_> = world.store.tables_in_order().map(|(_, table)| table).collect();
        let resources: Vec<_> = world.resources().filter(|value| !value.ty().is_opaque()).collect();
        let components = tables.iter().flat_map(|table| table.columns()).map(|column| column.ty());
        let types = TypeList::new(components.chain(resources.iter().map(|value| value.ty())))?;

        // The blobs come before the values in the file, but are known only after them.
        let (mut values, mut blobs) = (Vec::new(), Blobs::default());
        let (out, packer) =
            (&mut Encoder::plain(&mut values), &mut Packer { entity: Entity::to_bits, blobs: &mut blobs });
        let SlotState { generations, free } = world.store.slot_state();
        (generations, free).encode(out);
        out.put_count(tables.len());
        for table in tables {
            table.entities().iter().map(|entity| entity.to_bits()).collect::<Vec<_>>().encode(out);
            pack(table, packer).write(&types, out);
        }
        out.put_count(resources.len());
        for resource in resources {
            let mut bytes = Vec::new();
            resource.encode(&mut Encoder::new(&mut bytes, packer));
            types.put_type(resource.ty(), out);
            out.put_counted(&bytes);
        }
        Ok(Self(Sealed::new(Content::SavedWorld, |out| {
            types.write(out);
            blobs.write(out);
            out.put(&values);
        })))
    }

    /// Replaces the entities and resources of `world` by the saved ones. Every component then counts as changed.
    ///
    /// # Errors
    /// If a type is unknown or has changed too much, or a value is damaged. The world is then untouched.
    pub fn resume(&self, world: &mut World) -> Result<()> {
        self.0.parse(|body| {
            let snapshot = decode(&mut Decoder::plain(body), world)?;
            world.become_snapshot(snapshot, |ty| ty.is_opaque())
        })
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or has another format version.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Sealed::read(Content::SavedWorld, path.as_ref()).map(Self)
    }

    /// Takes the content of a file.
    ///
    /// # Errors
    /// If it is damaged, or has another format version.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Sealed::open(Content::SavedWorld, bytes.into()).map(Self)
    }

    /// Writes a file, so that a reader or a crash finds either its old content or all of the new.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.write(path.as_ref())
    }

    /// The content of the file.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The content of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

fn pack(table: &Table, packer: &mut Packer<impl FnMut(Entity) -> u64>) -> PackedTable<'static> {
    let columns = table.columns().iter().map(|column| {
        let mut packed = PackedColumn::new(column.ty());
        let values = table.values(column.ty()).expect("it is a column here");
        values.encode(&mut Encoder::new(packed.values.to_mut(), packer));
        if column.ty().is_enableable() {
            packed.disabled.extend((0..table.len()).filter(|&row| column.disabled.get(row)));
        }
        packed
    });
    PackedTable { rows: table.len(), columns: columns.collect() }
}

fn decode(bytes: &mut Decoder, world: &World) -> Result<Snapshot> {
    let handle = |bits| Entity::from_bits(bits).ok_or(Malformed::Reference);
    let stored = StoredType::read_all(bytes)?;
    let (types, mut blobs) = (FittedTypes::new(&stored, world.registry())?, Blobs::read(bytes)?);
    let (generations, free) = Data::decode(bytes)?;
    let tables = bytes.take_each(|bytes| -> Result<_> {
        let entities = bytes.take_each(|bytes| handle(u64::decode(bytes)?))?;
        let table = PackedTable::read(bytes, &types, &mut blobs, entities.len())?;
        if table.rows == entities.len() { Ok((entities, table)) } else { Err(Malformed::Count.into()) }
    })?;
    let resources = bytes.take_each(|bytes| -> Result<_> {
        let fitted = types.take_resource(bytes)?;
        Ok((fitted.ty, fitted.update(bytes.take_counted()?, 1, &mut blobs)?))
    })?;
    bytes.finish()?;

    let tokens = &mut Unpacker::new(&blobs, handle);
    let tables = tables
        .into_iter()
        .map(|(entities, table)| Ok(Rows { entities, order: None, columns: table.decode(tokens)? }));
    Ok(Snapshot {
        slots: SlotState { generations, free },
        tables: tables.collect::<Result<_>>()?,
        resources: resources
            .iter()
            .map(|(ty, bytes)| decode_value(*ty, bytes, tokens))
            .collect::<Result<_>>()?,
        now: world.store.now(),
        systems: None,
    })
}

impl fmt::Debug for SavedWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedWorld").field("bytes", &self.as_bytes().len()).finish_non_exhaustive()
    }
}
