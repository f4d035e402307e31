//! The open scenes, as a saved game holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, SceneBits};
use kiln_ecs_base::diagnostic::Result;

use super::saved_baseline::{self, ClaimedRows, SavedBaseline};
use super::{Baseline, OpenScene, OpenScenes, SceneId, SceneOrigin, Sections};
use crate::component::Registry;
use crate::packing::{Blobs, Records};
use crate::storage::SlotState;
use crate::world::World;

pub(super) enum SavedScenes {
    Stored(Vec<SavedScene>),
    /// A version 1 save does not list its scenes. Each is assumed to be the scene with the same serial in the world
    /// that the save replaces.
    Assumed(OpenScenes),
}

pub(super) struct SavedScene {
    id: SceneId,
    origin: SceneOrigin,
    sections: Sections,
    baseline: SavedBaseline,
}

impl SavedScenes {
    pub(super) fn write(world: &World, blobs: &mut Blobs, out: &mut Encoder) -> Result<()> {
        let none = BTreeMap::new();
        let open = world.resource::<OpenScenes>().map_or(&none, |open| &open.0);
        out.put_count(open.len());
        for (&id, scene) in open {
            id.encode(out);
            scene.origin.encode(out);
            scene.sections.encode(out);
            saved_baseline::write(
                &scene.baseline.tables(&scene.sections, world.registry())?,
                world,
                id,
                blobs,
                out,
            )?;
        }
        Ok(())
    }

    pub(super) fn read(
        bytes: &mut Decoder,
        registry: &Registry,
        slots: &SlotState,
        blobs: &mut Blobs,
    ) -> Result<Self> {
        let scenes = bytes.take_each(|bytes| -> Result<_> {
            let (id, origin, sections) = Data::decode(bytes)?;
            Ok(SavedScene {
                id,
                origin,
                sections,
                baseline: SavedBaseline::read(bytes, registry, slots, blobs)?,
            })
        })?;
        if !scenes.is_sorted_by(|a, b| a.id < b.id) {
            return Err(Malformed::Value.into());
        }
        Ok(Self::Stored(scenes))
    }

    pub(super) fn assumed_from(world: &World) -> Self {
        Self::Assumed(world.resource::<OpenScenes>().cloned().unwrap_or_default())
    }

    /// The id that a stored scene id is read as.
    pub(super) fn id_of(&self, stored: SceneBits) -> SceneBits {
        let Self::Assumed(OpenScenes(open)) = self else { return stored };
        open.keys().map(|id| id.0).find(|id| id.serial == stored.serial).unwrap_or(stored)
    }

    /// Makes these the open scenes of a world that was just resumed.
    pub(super) fn enter(self, world: &mut World) {
        let replaced = world.remove_resource::<OpenScenes>().unwrap_or_default();
        match self {
            Self::Stored(scenes) => {
                let mut claimed = ClaimedRows::default();
                for SavedScene { id, origin, sections, baseline } in scenes {
                    let baseline = Baseline::Resumed(Arc::new(baseline.complete(world, &mut claimed)));
                    world.enter_scene(id, OpenScene::new(origin, sections, baseline));
                }
                keep_ids(&replaced, world);
            }
            Self::Assumed(OpenScenes(open)) => {
                let opened = SceneId::count_opened(world);
                for (id, mut scene) in open.into_iter().filter(|(id, _)| u64::from(id.0.serial) < opened) {
                    let loaded = id.sections_from_files(world);
                    scene.sections = match &scene.baseline {
                        Baseline::File(file)
                            if !file.sections().eq(loaded.iter().copied()) && !loaded.is_empty() =>
                        {
                            Sections::Only(loaded.into_iter().collect())
                        }
                        _ => Sections::ALL,
                    };
                    world.enter_scene(id, scene);
                }
            }
        }
    }
}

/// Keeps the ids of the `replaced` scenes working: where the resumed world has the same scene under another id, the
/// old id becomes an alias.
fn keep_ids(replaced: &OpenScenes, world: &mut World) {
    for (&old_id, old) in &replaced.0 {
        let Some(OpenScenes(open)) = world.resource().filter(|_| !old_id.is_open(world)) else { continue };
        let mut unclaimed =
            open.iter().filter(|(id, scene)| !replaced.0.contains_key(id) && scene.aliases.is_empty());
        let same = unclaimed.find(|(id, scene)| {
            scene.origin == old.origin
                || (id.0.serial == old_id.0.serial && has_only_moved(old, scene, world))
        });
        if let Some(scene) = same.map(|(&id, _)| id).and_then(|id| id.state_mut(world)) {
            scene.aliases.push(old_id);
        }
    }
}

/// Whether both scenes come from files with the same name and content, as when a game without a scene folder has been
/// moved.
fn has_only_moved(old: &OpenScene, saved: &OpenScene, world: &World) -> bool {
    let file_name = |scene: &OpenScene| Some(scene.origin.path()?.file_name()?.to_owned());
    let is_equal = |[saved_records, old_records]: [Records; 2]| {
        let mut unequal = saved_records.differences(&old_records).flatten().flatten();
        !unequal.any(|record| saved.sections.contains(record.section()))
    };
    file_name(old).is_some_and(|name| Some(name) == file_name(saved))
        && saved.baseline.records_against(&old.baseline, &saved.sections, world).is_ok_and(is_equal)
}
