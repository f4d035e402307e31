//! Resources that an update moves from one object of a scene to another.
//!
//! To a patch, one object loses a [carrier](ComponentType::carrier) and another gains a fresh one. So the new carrier is
//! then given the old one's value, and is patched from the old baked value to its own. If the new object is not
//! loaded, the old carrier waits in the memory of that object's section.

use std::sync::Arc;

use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use super::references::patch;
use crate::component::{ComponentType, EntityGuid, Prefab};
use crate::diff::{ChangeSet, Conflict, Moves, Patcher, Precedence};
use crate::entity_scene::{Baseline, Edition, SceneId, SceneSection, Sections, Source, StoredMemory};
use crate::packing::{BakedRecord, Blobs, Cell, Key, NULL_TOKEN, PackedTable, Packer};
use crate::storage::{ComponentRef, ComponentValue};
use crate::world::World;

/// The carriers that a patch is about to take away.
#[derive(Default)]
pub(super) struct Handovers(Vec<Handover>);

struct Handover {
    carrier: ComponentType,
    /// The old record of the object that had it.
    from: BakedRecord,
    /// `None` if the game has removed the resource.
    value: Option<ComponentValue>,
    /// The providers that count before that object, as they came later.
    later_providers: Vec<Entity>,
    precedence: Precedence,
}

fn carriers(record: &BakedRecord) -> impl Iterator<Item = ComponentType> {
    record.types().filter(|ty| ty.carried().is_some() && !record.has::<Prefab>())
}

impl Handovers {
    /// Whether an object provides a resource.
    pub(super) fn concern(record: &BakedRecord) -> bool {
        carriers(record).next().is_some()
    }

    /// Notes the carriers that `entity` loses as its record goes from `old` to `new`.
    pub(super) fn note(
        &mut self,
        world: &mut World,
        entity: Entity,
        old: &BakedRecord,
        new: Option<&BakedRecord>,
        precedence: Precedence,
    ) {
        for carrier in carriers(old).filter(|&ty| new.is_none_or(|new| new.cell(ty).is_none())) {
            world.store_scene_resources();
            self.0.push(Handover {
                carrier,
                from: old.clone(),
                value: world.get_value(entity, carrier).and_then(|value| value.to_value().ok()),
                later_providers: world.providers_after(entity),
                precedence,
            });
        }
    }

    /// Passes each value to the object that has the carrier in `baseline`, which the scene has been patched up to.
    /// Outside the `fresh` sections, the game may have changed that carrier already, and then the later change stays.
    pub(super) fn finish(
        self,
        world: &mut World,
        (scene, patcher): (SceneId, &mut Patcher),
        baseline: &Baseline,
        fresh: &Sections,
    ) -> Result<Vec<Conflict>> {
        let mut conflicts = Vec::new();
        for handover in self.0 {
            let Some((entity, key)) = provider(world, scene, handover.carrier) else {
                handover.leave_in_memory(world, scene, baseline)?;
                continue;
            };
            let Handover { carrier, from, value, later_providers, precedence } = handover;
            let section: SceneSection = world.get(entity).copied().unwrap_or_default();
            let records = baseline.records(&Sections::only(section), world.registry())?;
            let Some(to) = records.get(key).filter(|to| to.cell(carrier).is_some()) else { continue };
            if !fresh.contains(section) && !is_as_baked(world, world.get_value(entity, carrier), to) {
                continue;
            }
            let Some(value) = value else {
                world.scene_batch(|world| world.remove_type(entity, carrier));
                continue;
            };
            world.scene_batch(|world| {
                world.put_provider_before(entity, &later_providers);
                world.add_value(entity, value)
            })?;
            let mut blobs = Blobs::default();
            to.copy_blobs_to(&mut blobs);
            let blobs = Arc::new(blobs);
            let [old, new] =
                [&from, to].map(|record| BakedRecord::of_cell(to.guid(), record.cell(carrier), &blobs));
            let changes = ChangeSet::of_pairs(&records, &mut [[Some(&old), Some(&new)]].into_iter());
            let mut outcome =
                patch(world, (scene, patcher), (&changes, &Moves::default()), baseline, precedence)?;
            conflicts.append(&mut outcome.conflicts);
        }
        Ok(conflicts)
    }
}

impl Handover {
    /// If an object of an unloaded section has the carrier now, gives that section's memory a deleted object that had it.
    fn leave_in_memory(self, world: &mut World, scene: SceneId, baseline: &Baseline) -> Result<()> {
        let value = self.value.as_ref().map(ComponentValue::as_ref);
        let state = scene.require_state(world)?;
        if state.sections == Sections::ALL || is_as_baked(world, value, &self.from) {
            return Ok(());
        }
        let baked = baseline.tables(&Sections::ALL, world.registry())?;
        let mut tables = baked.tables.iter().filter(|table| table.column::<Prefab>().is_none());
        let section =
            tables.find(|table| table.types().any(|ty| ty == self.carrier)).map(PackedTable::section);
        let Some(section) = section.filter(|&section| !state.sections.contains(section)) else {
            return Ok(());
        };
        let (mut memory, mut outward) = state.memories.copy_of(section)?;

        let guid = Guid::default().derive("\0handover", 0).derive(self.carrier.name(), 0);
        let key = Key::of(guid);
        let mut blobs = Blobs::default();
        self.from.copy_blobs_to(&mut blobs);
        let mut token_of = |target| {
            outward.push((Key::of_handle(target), target));
            Key::of_handle(target)
        };
        let bytes = value.map(|value| encoded(value, &mut token_of, &mut blobs));
        let cell = bytes.as_deref().map(|value| Cell { ty: self.carrier, is_enabled: true, value });
        let blobs = Arc::new(blobs);
        let then = BakedRecord::of_cell(guid, self.from.cell(self.carrier), &blobs);
        memory.sources.retain(|source| source.key() != key);
        memory.entities.retain(|entity| entity.0 != key);
        memory.sources.push(Source {
            then,
            now: Edition::Gone,
            precedence: self.precedence,
            is_replaced: true,
        });
        memory.entities.push((key, BakedRecord::of_cell(guid, cell, &blobs)));
        memory.sort();
        if let Some(state) = scene.state_mut(world) {
            state.memories.edit().insert(section, StoredMemory::new(memory, outward));
        }
        Ok(())
    }
}

/// The scene's loaded object that has the carrier.
fn provider(world: &World, scene: SceneId, carrier: ComponentType) -> Option<(Entity, Key)> {
    let mut tables =
        world.store.tables_in_order_with(carrier).filter(|table| table.column::<Prefab>().is_none());
    tables.find_map(|table| Some((*table.entities().first()?, Key::of(scene.guids_in(table)?.first()?.0))))
}

fn is_as_baked(world: &World, value: Option<ComponentRef>, record: &BakedRecord) -> bool {
    let mut key_of = |entity| world.get::<EntityGuid>(entity).map_or(Key(NULL_TOKEN), |guid| Key::of(guid.0));
    value.is_some_and(|value| {
        record
            .cell(value.ty())
            .is_some_and(|cell| cell.value == encoded(value, &mut key_of, &mut Blobs::default()))
    })
}

fn encoded(value: ComponentRef, key_of: &mut dyn FnMut(Entity) -> Key, blobs: &mut Blobs) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut Encoder::new(&mut bytes, &mut Packer { entity: |entity| key_of(entity).0, blobs }));
    bytes
}
