//! Resources that an update moves from one object of a scene to another.
//!
//! To a patch, one object loses a [carrier](ComponentType::carrier) and another gains a fresh one. So the new carrier is
//! then given the old one's value, and is patched from the old baked value to its own.

use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::references::patch;
use crate::component::{ComponentType, EntityGuid, Prefab};
use crate::diff::{ChangeSet, Moves, PatchReport, Patcher, Precedence, Unplaced};
use crate::entity_scene::{Baseline, SceneId, SceneSection, Sections};
use crate::packing::{BakedRecord, Blobs, Key, NULL_TOKEN, Packer};
use crate::storage::ComponentValue;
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
    pub(super) fn finish(
        self,
        world: &mut World,
        (scene, patcher): (SceneId, &mut Patcher),
        baseline: &Baseline,
        report: &mut PatchReport,
    ) -> Result<()> {
        for Handover { carrier, from, value, later_providers, precedence } in self.0 {
            let Some((entity, key)) = provider(world, scene, carrier) else {
                let is_changed = !value.is_some_and(|value| is_as_baked(world, &value, &from));
                if is_changed && is_still_baked(world, baseline, carrier)? {
                    report.unplaced.retain(|unplaced| unplaced.guid != from.guid());
                    report.unplaced.push(Unplaced { guid: from.guid(), name: from.get() });
                }
                continue;
            };
            let section: SceneSection = world.get(entity).copied().unwrap_or_default();
            let records = baseline.records(&Sections::only(section), world.registry())?;
            let Some((to, before)) = records.get(key).zip(from.cell(carrier)) else { continue };
            let Some(value) = value else {
                world.scene_batch(|world| world.remove_type(entity, carrier));
                continue;
            };
            world.scene_batch(|world| {
                world.put_provider_before(entity, &later_providers);
                world.add_value(entity, value)
            })?;
            let changes =
                ChangeSet::of_pairs(&records, &mut [[Some(&to.with_cell(before)), Some(to)]].into_iter());
            let mut outcome =
                patch(world, (scene, patcher), (&changes, &Moves::default()), baseline, precedence)?;
            report.conflicts.append(&mut outcome.conflicts);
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

fn is_as_baked(world: &World, value: &ComponentValue, record: &BakedRecord) -> bool {
    let key_of = |entity| world.get::<EntityGuid>(entity).map_or(NULL_TOKEN, |guid| Key::of(guid.0).0);
    let (mut bytes, blobs) = (Vec::new(), &mut Blobs::default());
    value.as_ref().encode(&mut Encoder::new(&mut bytes, &mut Packer { entity: key_of, blobs }));
    record.cell(value.ty()).is_some_and(|cell| cell.value == bytes)
}

/// Whether any object has the carrier, such as one in a section that is not loaded.
fn is_still_baked(world: &World, baseline: &Baseline, carrier: ComponentType) -> Result<bool> {
    let baked = baseline.tables(&Sections::ALL, world.registry())?;
    Ok(baked.tables.iter().any(|table| table.types().any(|ty| ty == carrier)))
}
