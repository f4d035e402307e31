//! A whole world as bytes.

use std::fmt;
use std::path::Path;

use super::SavedSystem;
use crate::data::{Data, DecodeTokens, Decoder, Encoder, Malformed};
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::packing::{
    Blobs, Content, FittedTypes, PackedColumn, PackedResource, PackedTable, Packer, Sealed, StoredType,
    TypeList, Unpacker,
};
use crate::storage::{Rows, SlotState, Table, Version, Versions, chunks_of};
use crate::world::{Snapshot, World};

/// A running game as bytes: every entity with its handle and place, the handles to come, and the resources.
///
/// Opaque and thread-bound resources are not saved, and resuming leaves them alone. To save the state of systems
/// too, use [`App::save`](crate::App::save).
#[derive(Clone)]
pub struct SavedWorld(Sealed);

impl SavedWorld {
    /// Saves `world`.
    ///
    /// # Errors
    /// If an entity has an opaque component, or two types have one name.
    pub fn from_world(world: &World) -> Result<Self> {
        Self::with_systems(world, &[])
    }

    pub(crate) fn with_systems(world: &World, systems: &[SavedSystem]) -> Result<Self> {
        let tables: Vec<_> = world.store.tables_in_order().map(|(_, table)| table).collect();
        let resources: Vec<_> = world.resources().filter(|value| !value.ty().is_opaque()).collect();
        let components = tables.iter().flat_map(|table| table.columns()).map(|column| column.ty());
        let types = TypeList::new(components.chain(resources.iter().map(|value| value.ty())))?;

        // The blobs come before the values in the file, but are known only after them.
        let (mut values, mut blobs) = (Vec::new(), Blobs::default());
        let (out, packer) =
            (&mut Encoder::plain(&mut values), &mut Packer { entity: Entity::to_bits, blobs: &mut blobs });
        let SlotState { generations, free } = world.store.slot_state();
        (world.store.now().0, generations, free).encode(out);
        out.put_count(tables.len());
        for table in tables {
            table.entities().iter().map(|entity| entity.to_bits()).collect::<Vec<_>>().encode(out);
            pack(table, packer).write(&types, out);
            for versions in
                std::iter::once(&table.order).chain(table.columns().iter().map(|column| &column.versions))
            {
                versions.of_rows(table.len()).for_each(|version| version.0.encode(out));
            }
        }
        out.put_count(resources.len());
        resources.into_iter().for_each(|resource| PackedResource::write(resource, &types, out, packer));
        out.put_count(systems.len());
        systems.iter().try_for_each(|system| system.write(out, packer))?;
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
        self.resume_systems(world, &[]).map(drop)
    }

    /// Also gives the saved state of those systems that are `known`. If there is any, change filters see what they
    /// would have seen.
    pub(crate) fn resume_systems(
        &self,
        world: &mut World,
        known: &[SavedSystem],
    ) -> Result<Vec<SavedSystem>> {
        self.0.parse(|body| {
            let (snapshot, systems) = decode(&mut Decoder::plain(body), world, known)?;
            world.become_snapshot(snapshot, |ty| ty.is_opaque()).map(|()| systems)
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

fn decode(bytes: &mut Decoder, world: &World, known: &[SavedSystem]) -> Result<(Snapshot, Vec<SavedSystem>)> {
    let stored = StoredType::read_all(bytes)?;
    let (types, mut blobs) = (FittedTypes::new(&stored, world.registry())?, Blobs::read(bytes)?);
    let (now, generations, free): (u64, _, _) = Data::decode(bytes)?;
    // A clock that is about to wrap was not reached by running.
    let now = Some(Version(now)).filter(|_| now < u64::MAX / 2).ok_or(Malformed::Value)?;
    let tables = bytes.take_each(|bytes| SavedTable::read(bytes, &types, &mut blobs, now))?;
    let resources = bytes.take_each(|bytes| PackedResource::read(bytes, &types, &mut blobs))?;
    let systems = bytes.take_each(|bytes| SavedSystem::read(bytes, known, &mut blobs))?;
    bytes.finish()?;

    let tokens = &mut Unpacker::new(&blobs, handle);
    let systems: Vec<_> =
        systems.into_iter().flatten().map(|system| system.decode(now, tokens)).collect::<Result<_>>()?;
    let snapshot = Snapshot {
        slots: SlotState { generations, free },
        tables: tables
            .into_iter()
            .map(|table| table.decode(tokens, !systems.is_empty()))
            .collect::<Result<_>>()?,
        resources: resources.iter().map(|resource| resource.decode(tokens)).collect::<Result<_>>()?,
        now,
        systems: None,
    };
    Ok((snapshot, systems))
}

fn handle(bits: u64) -> Result<Entity, Malformed> {
    Entity::from_bits(bits).ok_or(Malformed::Reference)
}

struct SavedTable<'a> {
    entities: Vec<Entity>,
    values: PackedTable<'a>,
    /// Of the order, then of each column.
    versions: Vec<Versions>,
}

impl<'a> SavedTable<'a> {
    fn read(bytes: &mut Decoder<'a>, types: &FittedTypes, blobs: &mut Blobs, now: Version) -> Result<Self> {
        let entities = bytes.take_each(|bytes| handle(u64::decode(bytes)?))?;
        let values = PackedTable::read(bytes, types, blobs, entities.len())?;
        if values.rows != entities.len() {
            return Err(Malformed::Count.into());
        }
        let mut version = || u64::decode(bytes).map(|version| Version(version).min(now));
        let of_chunks = |_| chunks_of(0..values.rows).map(|_| version()).collect();
        let versions = (0..=values.columns.len()).map(of_chunks).collect::<Result<_, _>>()?;
        Ok(Self { entities, values, versions })
    }

    fn decode(self, tokens: &mut dyn DecodeTokens, keeps_versions: bool) -> Result<Rows> {
        let mut versions = self.versions.into_iter().take_while(|_| keeps_versions);
        let (order, mut columns) = (versions.next(), self.values.decode(tokens)?);
        columns.iter_mut().for_each(|column| column.versions = versions.next());
        Ok(Rows { entities: self.entities, order, columns })
    }
}

impl fmt::Debug for SavedWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedWorld").field("bytes", &self.as_bytes().len()).finish_non_exhaustive()
    }
}
