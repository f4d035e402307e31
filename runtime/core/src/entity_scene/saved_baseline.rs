//! A scene's baseline in a saved game, stored as its difference from that game's own entities.
//!
//! Each baked row is matched with the *live* entity that has its guid, unless the game has despawned it. Live
//! entities that are adjacent in a table form a *run*. A baked value that the live entity still has is left out of
//! the file, and encoded from that entity again after resuming. The other values are stored as *literals*. So a level
//! that was hardly touched adds hardly anything, and a baseline is migrated exactly as its entities are.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use kiln_ecs_base::data::{Decoder, Encoder, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;

use super::SceneId;
use crate::component::{ComponentType, EntityGuid, Registry};
use crate::packing::{
    BakedTables, Blobs, Cells, Key, NULL_TOKEN, OutputFilter, PackedColumn, PackedTable, Packer,
    ResolvedTypes, StoredType, TypeList, damaged, holds_blobs, recode, take_rows,
};
use crate::storage::{SlotState, Table};
use crate::world::World;

/// Values are compared in blocks of this many, and one by one only in a block that differs.
const BLOCK_ROWS: usize = 32;

/// Baked rows whose live entities are adjacent in a table.
#[derive(Clone, Copy)]
struct Run {
    /// `None` for rows whose entities were despawned.
    first: Option<Entity>,
    len: usize,
}

/// A stretch of a column: rows whose live entities still have the baked value, then rows with literals.
#[derive(Clone, Copy, Default)]
struct Segment {
    unchanged: usize,
    literal: usize,
}

/// Encodes `rows` of a world's table as baked values are encoded.
fn encode_live(
    world: &World,
    table: &Table,
    ty: ComponentType,
    rows: Range<usize>,
    blobs: &mut Blobs,
    bytes: &mut Vec<u8>,
) {
    let key_of = |entity| world.get::<EntityGuid>(entity).map_or(NULL_TOKEN, |guid| Key::of(guid.0).0);
    let values = table.values(ty).expect("it is a column here");
    values.range(rows).encode(&mut Encoder::new(bytes, &mut Packer { entity: key_of, blobs }));
}

/// The table and first row of a run, if its entities have a `ty` that is not shared.
fn place_of(world: &World, run: Run, ty: ComponentType) -> Option<(&Table, usize)> {
    let (table, row) = world.store.row_of(run.first?)?;
    (!ty.is_shared() && table.column_of(ty).is_some() && run.len <= table.len() - row).then_some((table, row))
}

/// Writes `baseline`, and adds the blobs of its literals to `blobs`.
pub(super) fn write(
    baseline: &BakedTables,
    world: &World,
    scene: SceneId,
    blobs: &mut Blobs,
    out: &mut Encoder,
) -> Result<()> {
    let types = TypeList::new(baseline.tables.iter().flat_map(PackedTable::types).collect())?;
    let mut finder = RunFinder::new(world, scene);
    types.write_for_save(out);
    out.put_count(baseline.tables.len());
    for table in &baseline.tables {
        let runs = finder.runs_of(&table.guids().collect::<Vec<_>>());
        out.put_count(runs.len());
        for run in &runs {
            out.put_count(run.first.map_or(0, |first| first.index() as usize + 1));
            out.put_count(run.len);
        }
        out.put_count(table.columns.len());
        for column in &table.columns {
            let (segments, literals) = compare(column, table.rows, &runs, world)?;
            types.put_type(column.ty, out);
            out.put_count(column.disabled.len());
            column.disabled.iter().for_each(|&row| out.put_count(row));
            out.put_count(segments.len());
            for segment in &segments {
                out.put_count(segment.unchanged);
                out.put_count(segment.literal);
            }
            out.put_counted(&literals);
            let count = segments.iter().map(|segment| segment.literal).sum();
            blobs.copy_referenced(&baseline.blobs, column.ty, &literals, count);
        }
    }
    Ok(())
}

/// Finds live entities by guid.
struct RunFinder<'w> {
    /// The guids and entities of each table of the scene.
    tables: Vec<(&'w [EntityGuid], &'w [Entity])>,
    /// The table and row of one entity with each guid.
    places: HashMap<Guid, (u32, u32)>,
}

impl<'w> RunFinder<'w> {
    fn new(world: &'w World, scene: SceneId) -> Self {
        let tables = scene.tables(world, None).filter_map(|table| Some((table.slice()?, table.entities())));
        let tables: Vec<(&[EntityGuid], _)> = tables.collect();
        let mut places = HashMap::default();
        // Instances that were made together lie together, and one of them is enough.
        let distinct = |guids: &'w [EntityGuid]| guids.chunk_by(|a, b| a == b);
        places.reserve(tables.iter().map(|(guids, _)| distinct(guids).count()).sum());
        for ((guids, _), table) in tables.iter().zip(0..) {
            let mut row = 0;
            for equal in distinct(guids) {
                places.entry(equal[0].0).or_insert((table, row));
                row += equal.len() as u32;
            }
        }
        Self { tables, places }
    }

    fn runs_of(&mut self, mut guids: &[Guid]) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        while let Some(guid) = guids.first() {
            let run = self.places.get(guid).map_or(Run { first: None, len: 1 }, |&(table, row)| {
                let (live, entities) = self.tables[table as usize];
                let len = live[row as usize..]
                    .iter()
                    .zip(guids)
                    .take_while(|(live, guid)| live.0 == **guid)
                    .count();
                Run { first: Some(entities[row as usize]), len }
            });
            guids = &guids[run.len..];
            match runs.last_mut() {
                Some(last) if last.first.is_none() && run.first.is_none() => last.len += 1,
                _ => runs.push(run),
            }
        }
        runs
    }
}

/// The segments of a column, and its literals. The one value of a shared type is always a literal.
fn compare(
    column: &PackedColumn,
    rows: usize,
    runs: &[Run],
    world: &World,
) -> Result<(Vec<Segment>, Vec<u8>)> {
    if column.ty.is_shared() {
        return Ok((vec![Segment { unchanged: 0, literal: 1 }], column.values.to_vec()));
    }
    let cells = Cells::new(column.ty, &column.values, rows)?;
    let mut segments = vec![Segment::default()];
    let mut literals = Vec::new();
    let mut push = |rows: Range<usize>, is_unchanged: bool| {
        let last = segments.last_mut().expect("there is always one");
        if !is_unchanged {
            last.literal += rows.len();
            literals.extend_from_slice(cells.bytes(rows));
        } else if last.literal == 0 {
            last.unchanged += rows.len();
        } else {
            segments.push(Segment { unchanged: rows.len(), literal: 0 });
        }
    };
    let mut blobs = Blobs::default();
    let mut live = Vec::new();
    let mut end = 0;
    for &run in runs {
        let start = end;
        end += run.len;
        let Some((table, first_row)) = place_of(world, run, column.ty) else {
            push(start..end, false);
            continue;
        };
        let mut is_unchanged = |rows: Range<usize>| {
            live.clear();
            let in_world = rows.start - start + first_row..rows.end - start + first_row;
            encode_live(world, table, column.ty, in_world, &mut blobs, &mut live);
            live == cells.bytes(rows)
        };
        for from in (start..end).step_by(BLOCK_ROWS) {
            let rows = from..end.min(from + BLOCK_ROWS);
            match is_unchanged(rows.clone()) {
                true => push(rows, true),
                false => rows.for_each(|row| push(row..row + 1, is_unchanged(row..row + 1))),
            }
        }
    }
    Ok((segments, literals))
}

/// A baseline that was read and checked, and waits for its world.
pub(super) struct SavedBaseline {
    tables: Vec<BaselineTable>,
    /// The blobs that the literals refer to.
    blobs: Blobs,
}

struct BaselineTable {
    rows: usize,
    runs: Vec<Run>,
    columns: Vec<BaselineColumn>,
}

struct BaselineColumn {
    /// With only the literals as its values.
    packed: PackedColumn<'static>,
    segments: Vec<Segment>,
}

impl BaselineColumn {
    fn literal_count(&self) -> usize {
        self.segments.iter().map(|segment| segment.literal).sum()
    }
}

impl SavedBaseline {
    /// A type that no longer fits the program is left out: no entity of the game can have it either.
    pub(super) fn read(
        bytes: &mut Decoder,
        registry: &Registry,
        slots: &SlotState,
        blobs: &mut Blobs,
    ) -> Result<Self> {
        let stored = StoredType::read_all(bytes)?;
        let types: Vec<_> = stored.chunks(1).map(|one| ResolvedTypes::new(one, registry).ok()).collect();
        let mut tables = bytes.take_each(|bytes| BaselineTable::read(bytes, &types, slots, blobs))?;
        let columns = tables.iter_mut().flat_map(|table| &mut table.columns);
        let with_blobs = columns.filter(|column| holds_blobs(column.packed.ty)).map(|column| {
            let count = column.literal_count();
            (column.packed.ty, column.packed.values.to_mut(), count)
        });
        let blobs = recode(with_blobs.collect(), blobs, &|key| key)?;
        Ok(Self { tables, blobs })
    }

    /// Fills in the values that were left out, from the entities of the resumed world.
    pub(super) fn complete(self, world: &World, claimed: &mut ClaimedRows) -> BakedTables<'static> {
        let Self { tables, mut blobs } = self;
        let tables =
            tables.into_iter().filter(|table| table.runs.iter().all(|&run| claimed.claim(world, run)));
        let tables = tables.map(|BaselineTable { rows, runs, columns }| {
            let columns = columns.into_iter().filter_map(|column| column.complete(&runs, world, &mut blobs));
            PackedTable { rows, columns: columns.collect() }
        });
        let tables = tables.filter(|table| table.guids().len() == table.rows).collect();
        BakedTables { tables, blobs }
    }
}

/// The entities that are already matched with a baked row. Only a damaged file matches one twice, which could use
/// unbounded memory.
#[derive(Default)]
pub(super) struct ClaimedRows(Vec<bool>);

impl ClaimedRows {
    fn claim(&mut self, world: &World, run: Run) -> bool {
        let Some(first) = run.first else { return true };
        let rows = world.store.row_of(first).and_then(|(table, row)| table.entities()[row..].get(..run.len));
        self.0.resize(world.store.slot_count(), false);
        let mut claim = |entity: &Entity| !std::mem::replace(&mut self.0[entity.index() as usize], true);
        rows.is_some_and(|entities| entities.iter().all(&mut claim))
    }
}

impl BaselineTable {
    fn read(
        bytes: &mut Decoder,
        types: &[Option<ResolvedTypes>],
        slots: &SlotState,
        blobs: &mut Blobs,
    ) -> Result<Self> {
        let runs = bytes.take_each(|bytes| {
            let first = bytes.take_count()?.checked_sub(1).map(|index| {
                let generation = slots.generations.get(index).ok_or(Malformed::Reference)?;
                Ok::<_, Malformed>(Entity::new(index as u32, *generation))
            });
            Ok::<_, Malformed>(Run { first: first.transpose()?, len: bytes.take_count()? })
        })?;
        // Each row has either a live entity or a guid among the literals.
        let max_rows = slots.generations.len() + bytes.rest().len() / size_of::<Guid>();
        let rows = checked_sum(runs.iter().map(|run| run.len)).filter(|&rows| rows <= max_rows);
        let rows = rows.ok_or(Malformed::Count)?;
        let columns = bytes.take_each(|bytes| BaselineColumn::read(bytes, types, rows, blobs))?;
        let mut columns: Vec<_> = columns.into_iter().flatten().collect();
        columns.stable_sort_by_key(|column| column.packed.ty);
        let has_repeat = columns.windows(2).any(|pair| pair[0].packed.ty == pair[1].packed.ty);
        if has_repeat || !columns.iter().any(|column| column.packed.ty.is::<EntityGuid>()) {
            return Err(damaged("a baked entity has no guid, or has a component twice"));
        }
        Ok(Self { rows, runs, columns })
    }
}

fn checked_sum(mut counts: impl Iterator<Item = usize>) -> Option<usize> {
    counts.try_fold(0, usize::checked_add)
}

impl BaselineColumn {
    fn read(
        bytes: &mut Decoder,
        types: &[Option<ResolvedTypes>],
        rows: usize,
        blobs: &mut Blobs,
    ) -> Result<Option<Self>> {
        let resolved = types.get(bytes.take_count()?).ok_or(Malformed::Reference)?;
        let mut disabled = take_rows(bytes, rows)?;
        let segments = bytes.take_each(|bytes| {
            Ok::<_, Malformed>(Segment { unchanged: bytes.take_count()?, literal: bytes.take_count()? })
        })?;
        let literals = bytes.take_counted()?;
        let Some(resolved) = resolved.as_ref().and_then(ResolvedTypes::first_component) else {
            return Ok(None);
        };
        let ty = resolved.ty;
        if !OutputFilter::new().output_types(vec![ty]).is_ok_and(|output| output == [ty]) {
            return Ok(None);
        }
        if !ty.is_enableable() {
            disabled.clear();
        }
        let mut column = Self { packed: PackedColumn { disabled, ..PackedColumn::new(ty) }, segments };
        let counts = column.segments.iter().flat_map(|segment| [segment.unchanged, segment.literal]);
        if checked_sum(counts) != Some(column.packed.len(rows)) {
            return Err(Malformed::Count.into());
        }
        let literals = resolved.update(literals, column.literal_count(), blobs)?;
        Cells::new(ty, &literals, column.literal_count())?;
        column.packed.values = Cow::Owned(literals.into_owned());
        Ok(Some(column))
    }

    /// Returns `None` if a live entity lacks the component, as when its type was retired.
    fn complete(self, runs: &[Run], world: &World, blobs: &mut Blobs) -> Option<PackedColumn<'static>> {
        let ty = self.packed.ty;
        // An attached type has no stored fields.
        if ty.is_attached() || self.segments.iter().all(|segment| segment.unchanged == 0) {
            return Some(self.packed);
        }
        let literals = Cells::new(ty, &self.packed.values, self.literal_count()).ok()?;
        let mut values = Vec::new();
        let mut runs = runs.iter();
        let mut run = Run { first: None, len: 0 };
        let mut run_start = 0;
        let mut row = 0;
        let mut literal = 0;
        for segment in &self.segments {
            let held_end = row + segment.unchanged;
            while row < held_end {
                while row >= run_start + run.len {
                    run_start += run.len;
                    run = *runs.next()?;
                }
                let (table, first_row) = place_of(world, run, ty)?;
                let end = held_end.min(run_start + run.len);
                let in_world = row - run_start + first_row..end - run_start + first_row;
                encode_live(world, table, ty, in_world, blobs, &mut values);
                row = end;
            }
            values.extend_from_slice(literals.bytes(literal..literal + segment.literal));
            literal += segment.literal;
            row += segment.literal;
        }
        Some(PackedColumn { values: values.into(), ..self.packed })
    }
}
