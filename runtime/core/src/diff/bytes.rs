//! A change set as bytes, for another process.

use kiln_ecs_base::data::dynamic::Walk;
use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;

use super::Moves;
use super::change_set::{ChangeSet, ComponentChange, EntityEdit};
use crate::component::{Buffer, ComponentType, EntityGuid, Linked, Name};
use crate::packing::{
    Blobs, FileKind, Key, OutputFilter, PackedTable, ResolvedTypes, StoredType, TypeList, bad_value,
    check_bytes_readable, damaged, format_version,
};
use crate::world::World;

/// The moves of a change set, and the bytes of the changes that are left after them.
type StoredPairs = (Vec<(Guid, Guid)>, Vec<u8>);

const REMOVE: u8 = 0;
const ADD: u8 = 1;
const SET: u8 = 2;
const SET_ENABLED: u8 = 3;
const REGROUP: u8 = 4;

impl ChangeSet {
    /// The change set in the encoding of entity scene files, with the shapes of its types and a checksum.
    ///
    /// # Errors
    ///
    /// If two of its types are stored under one name, or a value is beyond what a reader takes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let edited = self.edited.iter().flat_map(|edit| &edit.changes).map(|(ty, _)| *ty);
        let types = TypeList::new(self.created.iter().flat_map(PackedTable::types).chain(edited).collect())?;
        self.created.iter().try_for_each(|table| table.check_readable(&self.blobs))?;
        for (ty, change) in self.edited.iter().flat_map(|edit| &edit.changes) {
            change.values().try_for_each(|value| check_bytes_readable(*ty, value, 1, &self.blobs))?;
        }
        let paired = self
            .paired
            .as_ref()
            .map(|paired| paired.1.to_bytes().map(|rest| (paired.0.list().to_vec(), rest)));
        let paired = paired.transpose()?;
        Ok(FileKind::ChangeSet.seal(|out| {
            types.write(out);
            self.blobs.write(out);
            self.destroyed.encode(out);
            out.put_count(self.created.len());
            self.created.iter().for_each(|table| table.write(&types, out));
            out.put_count(self.edited.len());
            for edit in &self.edited {
                edit.guid.encode(out);
                out.put_count(edit.changes.len());
                for (ty, change) in &edit.changes {
                    types.put_type(*ty, out);
                    write_change(change, out);
                }
            }
            let mut named: Vec<_> = self.names.keys().copied().collect();
            named.stable_sort();
            out.put_count(named.len());
            for key in named {
                key.0.encode(out);
                self.names[&key].encode(out);
            }
            (self.states, paired).encode(out);
        }))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, for the types that `world` knows.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, or a type is unknown or has changed in a way that cannot be migrated.
    pub fn from_bytes(bytes: &[u8], world: &World) -> Result<Self> {
        let (mut changes, paired) = Self::read(bytes, world)?;
        if let Some((moves, rest)) = paired {
            changes.paired = Some(Box::new((Moves::new(moves), Self::read(&rest, world)?.0)));
        }
        Ok(changes)
    }

    fn read(file: &[u8], world: &World) -> Result<(Self, Option<StoredPairs>)> {
        let bytes = &mut Decoder::plain(FileKind::ChangeSet.open(file)?);
        let stored = StoredType::read_all(bytes)?;
        let types = ResolvedTypes::new(&stored, world.registry())?;
        let mut blobs = Blobs::read(bytes)?;
        let destroyed = Vec::decode(bytes)?;
        let created = bytes.take_each(|bytes| {
            PackedTable::read_baked(bytes, &types, &mut blobs).map(PackedTable::into_owned)
        })?;
        let edited = bytes.take_each(|bytes| -> Result<_> {
            let guid = Guid::decode(bytes)?;
            let changes = bytes.take_each(|bytes| read_change(bytes, &types, &mut blobs))?;
            Ok(EntityEdit { guid, changes: changes.into_iter().flatten().collect() })
        })?;
        let names =
            Vec::<(u64, Name)>::decode(bytes)?.into_iter().map(|(key, name)| (Key(key), name)).collect();
        let (states, paired) = if format_version(file) >= 2 { Data::decode(bytes)? } else { (None, None) };
        bytes.finish()?;
        Ok((Self { destroyed, created, edited, blobs, names, states, ..Self::default() }, paired))
    }
}

fn write_change(change: &ComponentChange, out: &mut Encoder) {
    match change {
        ComponentChange::Remove => REMOVE.encode(out),
        ComponentChange::Add { is_enabled, .. } => (ADD, *is_enabled).encode(out),
        ComponentChange::Set { .. } => SET.encode(out),
        ComponentChange::SetEnabled(is_enabled) => (SET_ENABLED, *is_enabled).encode(out),
        ComponentChange::Regroup { is_new, joined, left } => {
            (REGROUP, *is_new, [joined, left].map(|keys| keys.iter().map(|key| key.0).collect::<Vec<_>>()))
                .encode(out);
        }
    }
    change.values().for_each(|value| out.put_counted(value));
}

/// Steps over the change of a type that the program no longer keeps.
fn skip_change(bytes: &mut Decoder) -> Result<(), Malformed> {
    match u8::decode(bytes)? {
        REMOVE => Ok(()),
        ADD => bool::decode(bytes).and_then(|_| bytes.take_counted()).map(drop),
        SET => bytes.take_counted().and_then(|_| bytes.take_counted()).map(drop),
        SET_ENABLED => bool::decode(bytes).map(drop),
        _ => Err(Malformed::Variant),
    }
}

fn read_change(
    bytes: &mut Decoder,
    types: &ResolvedTypes,
    blobs: &mut Blobs,
) -> Result<Option<(ComponentType, ComponentChange)>> {
    let Some(resolved) = types.take_component(bytes)? else { return Ok(skip_change(bytes).map(|()| None)?) };
    let ty = resolved.ty;
    let data = ty.data()?;
    let mut value = |bytes: &mut Decoder| -> Result<_> {
        let value = resolved.update(bytes.take_counted()?, 1, blobs)?.into_owned();
        let mut walk = Walk::new(&data.schema, &value);
        walk.take(data.shape).and_then(|_| walk.bytes.finish()).map_err(|fault| bad_value(ty, fault))?;
        Ok(value)
    };
    let keys = |bytes: &mut Decoder| bytes.take_each(|bytes| u64::decode(bytes).map(Key));
    let change = match (u8::decode(bytes)?, ty.is::<Buffer<Linked>>()) {
        (REMOVE, _) => ComponentChange::Remove,
        (ADD, false) => ComponentChange::Add {
            is_enabled: bool::decode(bytes)? || !ty.is_enableable(),
            value: value(bytes)?,
        },
        (SET, false) => ComponentChange::Set { before: value(bytes)?, after: value(bytes)? },
        (SET_ENABLED, false) => ComponentChange::SetEnabled(bool::decode(bytes)?),
        (REGROUP, true) => ComponentChange::Regroup {
            is_new: bool::decode(bytes)?,
            joined: keys(bytes)?,
            left: keys(bytes)?,
        },
        _ => return Err(Malformed::Variant.into()),
    };
    if ty.is::<EntityGuid>() || OutputFilter::new().output_types(vec![ty])?.is_empty() {
        return Err(damaged(format_args!("`{ty}` cannot be patched")));
    }
    Ok(Some((ty, change)))
}
