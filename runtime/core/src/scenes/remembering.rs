//! Working out a section's [`Memory`] from the values that it had when it was unloaded. This needs no world.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::{Buffer, Child, ComponentType, EntityGuid, ObjectId, Prefab, Registry, SiblingRank};
use crate::diff::Precedence;
use crate::entity_scene::{Baseline, Edition, Ending, Memory, Notes, SceneSection, Sections, Source};
use crate::packing::{BakedRecord, Blobs, CarriedOut, Cell, Key, Packer, Recorder, Records};
use crate::storage::{ColumnRows, ColumnValues, ComponentRef, ComponentValue, SleepingRows};
use crate::transform::{LocalToWorld, LocalTransform};

/// A section as it left the world.
pub(super) struct Departed {
    pub(super) section: SceneSection,
    pub(super) tables: Vec<SleepingRows>,
    /// The entities that are referred to from outside.
    pub(super) referred_to: Vec<Entity>,
    /// The key and the present section of each baked entity outside that the section refers to.
    pub(super) outward_keys: HashMap<Entity, (Key, SceneSection)>,
    pub(super) sceneless: Vec<Entity>,
    pub(super) was_seen: bool,
    /// `PutAway` if the whole scene leaves, and its baseline with it.
    pub(super) ending: Option<Ending>,
    pub(super) baseline: Baseline,
    pub(super) registry: Registry,
}

/// The value of one row, unless it is a sparse component that is absent.
fn value_at(column: &ColumnRows, row: usize) -> Option<ComponentRef<'_>> {
    match &column.values {
        ColumnValues::Shared(value) => Some(value.as_ref()),
        ColumnValues::Each(_) if column.ty().can_be_vacant() && column.sides.disabled.get(row) => None,
        ColumnValues::Each(values) => Some(values.as_slice().get(row)),
    }
}

/// All that `types` require, directly or not.
pub(super) fn required_by(types: &[ComponentType]) -> Vec<(ComponentType, ComponentValue)> {
    let mut required: Vec<(ComponentType, ComponentValue)> = Vec::new();
    let mut pending = types.to_vec();
    while let Some(ty) = pending.pop() {
        for needed in ty.required() {
            if required.iter().all(|known| known.0 != needed.ty()) {
                required.push((needed.ty(), ComponentValue::required(needed)));
                pending.push(needed.ty());
            }
        }
    }
    required
}

/// Whether a difference in `ty` makes an entity one that the game has changed.
fn is_compared(ty: ComponentType) -> bool {
    ty.is_remembered() && !ty.is_attached()
}

/// Compares the rows of one table with their baked records.
pub(super) struct Comparer<'t> {
    columns: Vec<&'t ColumnRows>,
    /// The components that a load adds by itself, with their defaults.
    required: Vec<(ComponentType, ComponentValue)>,
    /// Whether the transform system writes the rows' matrices, which then say nothing of their own.
    has_derived_matrix: bool,
    bytes: Vec<u8>,
    blobs: Blobs,
}

impl<'t> Comparer<'t> {
    pub(super) fn new(table: &'t SleepingRows) -> Self {
        let columns: Vec<_> = table.columns.iter().filter(|column| is_compared(column.ty())).collect();
        let types: Vec<_> = columns.iter().map(|column| column.ty()).collect();
        let has_derived_matrix = types.contains(&ComponentType::of::<LocalTransform>())
            && !types.iter().any(|ty| ty.is_in_write_group_of(ComponentType::of::<LocalToWorld>()));
        let mut required = required_by(&types);
        required.retain(|(ty, _)| is_compared(*ty));
        Self { columns, required, has_derived_matrix, bytes: Vec::new(), blobs: Blobs::default() }
    }

    /// Whether loading `baked` would give the row again.
    pub(super) fn is_as_baked(
        &mut self,
        row: usize,
        baked: &BakedRecord,
        key_of: &dyn Fn(Entity) -> Key,
    ) -> bool {
        if self.removed(row).next().is_some() {
            return false;
        }
        // Both are in order of type.
        let mut cells =
            baked.cells().filter(|cell| !cell.ty.is::<ObjectId>() && is_compared(cell.ty)).peekable();
        for column in &self.columns {
            let (ty, is_enabled) = (column.ty(), !column.sides.disabled.get(row));
            let Some(value) = value_at(column, row) else { continue };
            let cell = cells.next_if(|cell| cell.ty == ty);
            let is_same = match cell {
                _ if self.has_derived_matrix && ty.is::<LocalToWorld>() || ty.is::<EntityGuid>() => true,
                Some(cell) => {
                    self.bytes.clear();
                    let tokens = &mut Packer { entity: |entity| key_of(entity).0, blobs: &mut self.blobs };
                    value.encode(&mut Encoder::new(&mut self.bytes, tokens));
                    cell.is_enabled == is_enabled && cell.value == self.bytes
                }
                None => {
                    is_enabled
                        && self
                            .required
                            .iter()
                            .any(|(own, default)| *own == ty && default.as_ref().same(value))
                }
            };
            if !is_same {
                return false;
            }
        }
        cells.next().is_none()
    }

    /// The required components that the row lacks.
    fn removed(&self, row: usize) -> impl Iterator<Item = ComponentType> {
        let has =
            move |ty| self.columns.iter().any(|column| column.ty() == ty && value_at(column, row).is_some());
        self.required.iter().map(|required| required.0).filter(move |&ty| !has(ty))
    }
}

impl Departed {
    pub(super) fn into_memory(self) -> Result<Memory> {
        let sections = Sections::only(self.section);
        let baked = self.baseline.records(&sections, &self.registry)?;
        let mut unclaimed = HashSet::default();
        self.baseline.each_key(&sections, &self.registry, &mut |key, _| _ = unclaimed.insert(key))?;
        let originals = self.claim_originals(&baked, &mut unclaimed);
        let stored_key = |entity| originals.get(&entity).copied().unwrap_or_else(|| Key::of_handle(entity));
        let outward: Vec<_> = self.outward_keys.values().map(|outward| outward.0).collect();
        let homes = self.baseline.sections_of(&outward, &self.registry)?;
        // A load looks for a baked reference's target in the target's baked section, which the game may have changed.
        let baked_key = |entity| match self.outward_keys.get(&entity) {
            Some((key, section)) if homes.get(key) == Some(section) => *key,
            _ => stored_key(entity),
        };

        let mut memory = Memory {
            sources: Vec::new(),
            entities: Vec::new(),
            opaque: Vec::new(),
            view: Vec::new(),
            notes: Notes {
                handles: self
                    .referred_to
                    .iter()
                    .map(|&entity| (stored_key(entity), entity.to_bits()))
                    .collect(),
                places: self.places_of_children(&stored_key),
                sceneless: self.sceneless.iter().map(|&entity| stored_key(entity)).collect(),
                was_seen: self.was_seen,
                ..Notes::default()
            },
        };
        let mut replaced: Vec<_> = unclaimed.into_iter().collect();
        let mut needed: Vec<_> = memory.notes.handles.iter().map(|handle| handle.0).collect();
        needed.extend(memory.notes.places.iter().map(|place| place.0));
        // The templates of instances, and the objects that the game has copied or has moved here from another section.
        let mut models = HashSet::default();
        let mut recorder = RowRecorder::default();
        let (mut own, mut strangers) = (HashSet::default(), Vec::new());
        for table in &self.tables {
            let mut comparer = Comparer::new(table);
            let is_of_view = |column: &&ColumnRows| column.ty().is_attached() && column.ty().is_remembered();
            let view: Vec<_> = table.columns.iter().filter(is_of_view).collect();
            for (row, &entity) in table.entities.iter().enumerate() {
                let original = originals.get(&entity).and_then(|&key| baked.get(key));
                let unchanged = original.filter(|record| comparer.is_as_baked(row, record, &baked_key));
                for ty in view.iter().filter_map(|column| value_at(column, row)).map(|value| value.ty()) {
                    if !unchanged.is_some_and(|record| record.types().any(|baked| baked == ty)) {
                        memory.view.push((stored_key(entity), ty));
                    }
                }
                if unchanged.is_some() {
                    continue;
                }
                let key = stored_key(entity);
                let record = recorder.record(&comparer.columns, row, &mut |target| {
                    strangers.extend((!originals.contains_key(&target)).then_some(target));
                    stored_key(target)
                });
                own.insert(entity);
                match record.get::<EntityGuid>() {
                    Some(_) if original.is_some() => replaced.push(key),
                    Some(guid) if !record.has::<CarriedOut>() => _ = models.insert(Key::of(guid.0)),
                    _ => {}
                }
                needed.extend(record.references());
                memory.notes.removed.extend(comparer.removed(row).map(|ty| (key, ty.name().to_owned())));
                for column in comparer.columns.iter().filter(|column| column.ty().is_opaque()) {
                    if let Some(value) = value_at(column, row) {
                        memory.opaque.push((key, Arc::new(value.to_value()?)));
                    }
                }
                memory.entities.push((key, record));
            }
        }

        strangers.retain(|stranger| !own.contains(stranger));
        strangers.sort_unstable();
        strangers.dedup();
        memory.notes.strangers = strangers.into_iter().map(Entity::to_bits).collect();

        // An object is paired within its family, so a namesake of any ancestor could be mistaken for its own.
        let mut ancestors = HashSet::default();
        for &key in replaced.iter().chain(&needed) {
            let mut at = key;
            while let Some(above) =
                baked.get(at).and_then(BakedRecord::above).filter(|&above| ancestors.insert(above))
            {
                at = above;
            }
        }
        needed.extend(ancestors);
        let mut add = |records: &Records, key, is_replaced| {
            let source = |then: &BakedRecord| Source {
                then: then.clone(),
                now: Edition::Same,
                precedence: Precedence::Game,
                is_replaced,
            };
            memory.sources.extend(records.get(key).map(source));
        };
        // Sorting keeps the first of each key.
        replaced.into_iter().for_each(|key| add(&baked, key, true));
        needed.into_iter().for_each(|key| add(&baked, key, false));
        models.iter().for_each(|&key| add(&baked, key, false));
        let elsewhere: Vec<_> = models.into_iter().filter(|&key| baked.get(key).is_none()).collect();
        if !elsewhere.is_empty() {
            let homes = self.baseline.sections_of(&elsewhere, &self.registry)?.into_values().collect();
            let records = self.baseline.records(&Sections::Only(homes), &self.registry)?;
            elsewhere.into_iter().for_each(|key| add(&records, key, false));
        }
        memory.sort();
        if self.ending.is_some() {
            memory.notes.known = memory.known_without(&self.baseline, self.section, &self.registry)?;
        }
        memory.sources.shrink_to_fit();
        memory.entities.shrink_to_fit();
        Ok(memory)
    }

    /// Finds the entity that each baked record of the section became. Any other with its guid is an instance.
    fn claim_originals(&self, baked: &Records, unclaimed: &mut HashSet<Key>) -> HashMap<Entity, Key> {
        let mut originals = HashMap::default();
        originals.reserve(unclaimed.len());
        let is_baked_here =
            |table: &&SleepingRows| !table.columns.iter().any(|column| column.ty().is::<CarriedOut>());
        for table in self.tables.iter().filter(is_baked_here) {
            let is_template = table.columns.iter().any(|column| column.ty().is::<Prefab>());
            let guids = ColumnRows::find::<EntityGuid>(&table.columns).unwrap_or_default();
            for (guid, &entity) in guids.iter().zip(table.entities.iter()) {
                let key = Key::of(guid.0);
                let is_alike = |record: &BakedRecord| record.has::<Prefab>() == is_template;
                if unclaimed.contains(&key) && baked.get(key).is_some_and(is_alike) {
                    unclaimed.remove(&key);
                    originals.insert(entity, key);
                }
            }
        }
        originals
    }

    /// The index of each child that comes after its list has left the order of the file.
    fn places_of_children(&self, key_of: &dyn Fn(Entity) -> Key) -> Vec<(Key, u32)> {
        let mut ranks = HashMap::default();
        for table in &self.tables {
            let own = ColumnRows::find::<SiblingRank>(&table.columns).unwrap_or_default();
            ranks.extend(table.entities.iter().copied().zip(own.iter().copied()));
        }
        let mut places = Vec::new();
        for table in &self.tables {
            for children in ColumnRows::find::<Buffer<Child>>(&table.columns).unwrap_or_default() {
                let mut last = None;
                let is_in_order = |child: &&Child| {
                    let rank = ranks.get(&child.0);
                    rank > std::mem::replace(&mut last, rank)
                };
                let first = children.iter().take_while(is_in_order).count();
                for (child, place) in children[first..].iter().zip(first as u32..) {
                    places.push((key_of(child.0), place));
                }
            }
        }
        places
    }
}

/// Encodes rows as records, reusing its buffers.
#[derive(Default)]
struct RowRecorder {
    recorder: Recorder,
    /// Those of the last record, which the next one mostly shares.
    types: Arc<[ComponentType]>,
    bytes: Vec<u8>,
}

impl RowRecorder {
    fn record(
        &mut self,
        columns: &[&ColumnRows],
        row: usize,
        key_of: &mut dyn FnMut(Entity) -> Key,
    ) -> BakedRecord {
        let mut blobs = Blobs::default();
        let mut guid = None;
        let mut parts = Vec::new();
        self.bytes.clear();
        for column in columns.iter().filter(|column| !column.ty().is_opaque()) {
            let Some(value) = value_at(column, row) else { continue };
            let start = self.bytes.len();
            let tokens = &mut Packer { entity: |entity| key_of(entity).0, blobs: &mut blobs };
            value.encode(&mut Encoder::new(&mut self.bytes, tokens));
            parts.push((column.ty(), !column.sides.disabled.get(row), start..self.bytes.len()));
            guid = guid.or(value.downcast::<EntityGuid>().map(|guid| guid.0));
        }
        if !self.types.iter().eq(parts.iter().map(|part| &part.0)) {
            self.types = parts.iter().map(|part| part.0).collect();
        }
        let cells = parts.into_iter().map(|(ty, is_enabled, range)| Cell {
            ty,
            is_enabled,
            value: &self.bytes[range],
        });
        let mut record = self.recorder.assemble(guid.unwrap_or_default(), self.types.clone(), cells);
        record.keep_blobs(&Arc::new(blobs));
        record
    }
}
