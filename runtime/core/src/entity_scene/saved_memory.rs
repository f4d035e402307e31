//! The memories of a scene's sections, as a saved game holds them.

use std::collections::BTreeMap;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::memory::{Edition, Memories, Memory, Notes, Source, StoredMemory};
use super::{OpenScene, SceneSection};
use crate::component::{ComponentType, EntityGuid, Registry};
use crate::diff::Precedence;
use crate::packing::{
    BakedRecord, BakedTables, Blobs, Cell, Key, PackedTable, Recorder, ResolvedTypes, StoredType, TypeList,
    damaged,
};

/// What a stored record is to its memory. The key of a source is its guid's.
#[derive(kiln_ecs_macros::Data, Clone, Copy)]
enum Role {
    Source {
        is_replaced: bool,
        is_gone: bool,
        scene_wins: bool,
    },
    /// The latest edition of the source with the same guid.
    Edition,
    Entity(Key),
    /// A component of the view that this entity had.
    View(Key),
}

/// A record for each type of the memory's view. Those have no stored fields.
fn view_records(memory: &Memory) -> BTreeMap<ComponentType, BakedRecord> {
    let mut records = BTreeMap::new();
    for &(_, ty) in &memory.view {
        let cells = [Cell { ty, is_enabled: true, value: &[] }].into_iter();
        records
            .entry(ty)
            .or_insert_with(|| Recorder::default().assemble(Default::default(), [ty].into(), cells));
    }
    records
}

fn records<'a>(
    memory: &'a Memory,
    view: &'a BTreeMap<ComponentType, BakedRecord>,
) -> Vec<(Role, &'a BakedRecord)> {
    let mut records = Vec::new();
    for Source { then, now, precedence, is_replaced } in &memory.sources {
        let (is_gone, scene_wins) = (matches!(now, Edition::Gone), *precedence == Precedence::Scene);
        records.push((Role::Source { is_replaced: *is_replaced, is_gone, scene_wins }, then));
        if let Edition::Changed(record) = now {
            records.push((Role::Edition, record));
        }
    }
    records.extend(memory.entities.iter().map(|(key, record)| (Role::Entity(*key), record)));
    records.extend(memory.view.iter().map(|(key, ty)| (Role::View(*key), &view[ty])));
    records
}

/// Writes the memories of `scene`, and adds their blobs to `blobs`.
pub(super) fn write(
    scene: &OpenScene,
    registry: &Registry,
    blobs: &mut Blobs,
    out: &mut Encoder,
) -> Result<()> {
    let mut types = Vec::new();
    let mut sections = Vec::new();
    for (&section, stored) in scene.memories.0.iter() {
        let memory = stored.get()?;
        memory.opaque.iter().try_for_each(|(_, value)| value.ty().data().map(drop))?;
        let view = view_records(memory);
        let (roles, records): (Vec<_>, Vec<_>) = records(memory, &view).into_iter().unzip();
        records.iter().for_each(|record| record.copy_blobs_to(blobs));
        let mut rest = roles.into_iter();
        let mut placed = Vec::new();
        let tables = BakedRecord::into_tables_with(records, &mut |table| placed.push((table, rest.next())));
        placed.stable_sort_by_key(|role| role.0);
        let roles: Vec<_> = placed.into_iter().filter_map(|role| role.1).collect();
        for table in &tables {
            table.check_readable(blobs)?;
            types.extend(table.types());
        }
        let known = memory.known_without(&scene.baseline, section, registry)?;
        let outward: Vec<_> = stored.outward.iter().map(|&(key, entity)| (key, entity.to_bits())).collect();
        sections.push(((section, Notes { known, ..memory.notes.clone() }, outward, roles), tables));
    }
    let types = TypeList::new(types)?;
    types.write_for_save(out);
    out.put_count(sections.len());
    for (head, tables) in sections {
        head.encode(out);
        out.put_count(tables.len());
        tables.iter().for_each(|table| table.write(&types, out));
    }
    Ok(())
}

/// Reports what the program drops of the given types.
pub(super) type NoteLosses<'a> = &'a mut dyn FnMut(&ResolvedTypes, &mut Blobs) -> Result<()>;

pub(super) fn read(
    bytes: &mut Decoder,
    registry: &Registry,
    blobs: &mut Blobs,
    note_losses: NoteLosses,
) -> Result<Memories> {
    let stored = StoredType::read_all(bytes)?;
    let types = ResolvedTypes::new(&stored, registry)?;
    note_losses(&types, blobs)?;
    let mut memories = Memories::default();
    for _ in 0..bytes.take_count()? {
        let (section, notes, outward, roles): (SceneSection, _, Vec<(Key, u64)>, Vec<Role>) =
            Data::decode(bytes)?;
        let mut rows_left = roles.len();
        let tables = bytes.take_each(|bytes| -> Result<_> {
            let (mut table, _) = PackedTable::read(bytes, &types, blobs, rows_left)?;
            rows_left -= table.rows;
            table.columns.retain(|column| column.ty.is_remembered());
            Ok(table)
        })?;
        if rows_left > 0 {
            return Err(Malformed::Count.into());
        }
        let records = BakedTables::from_stored(tables, blobs)?.rows()?;
        let handle = |(key, bits)| Ok((key, Entity::from_bits(bits).ok_or(Malformed::Reference)?));
        let outward = outward.into_iter().map(handle).collect::<Result<_, Malformed>>()?;
        memories.edit().insert(section, StoredMemory::new(assemble(roles, records, notes)?, outward));
    }
    Ok(memories)
}

fn assemble(roles: Vec<Role>, records: Vec<BakedRecord>, notes: Notes) -> Result<Memory> {
    let mut memory =
        Memory { sources: Vec::new(), entities: Vec::new(), opaque: Vec::new(), view: Vec::new(), notes };
    let mut editions = Vec::new();
    for (role, record) in roles.into_iter().zip(records) {
        match role {
            Role::Entity(key) => memory.entities.push((key, record)),
            Role::View(key) => {
                memory.view.extend(record.types().filter(|ty| ty.is_attached()).map(|ty| (key, ty)))
            }
            _ if record.get::<EntityGuid>().is_none() => return Err(damaged("a baked entity has no guid")),
            Role::Edition => editions.push(record),
            Role::Source { is_replaced, is_gone, scene_wins } => {
                let precedence = if scene_wins { Precedence::Scene } else { Precedence::Game };
                let now = if is_gone { Edition::Gone } else { Edition::Same };
                memory.sources.push(Source { then: record, now, precedence, is_replaced });
            }
        }
    }
    memory.sort();
    for edition in editions {
        let at = memory.sources.binary_search_by_key(&Key::of(edition.guid()), Source::key);
        memory.sources[at.map_err(|_| Malformed::Reference)?].now = Edition::Changed(Box::new(edition));
    }
    Ok(memory)
}
