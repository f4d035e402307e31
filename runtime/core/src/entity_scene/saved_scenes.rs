//! The open scenes, as a saved game holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, SceneBits};
use kiln_ecs_base::diagnostic::{Error, Result};

use super::saved_baseline::{self, ClaimedRows, SavedBaseline};
use super::saved_memory::NoteLosses;
use super::{
    Baseline, Memories, OpenScene, OpenScenes, SceneId, SceneOrigin, ScenesPutAway, Sections, UnseenSections,
    saved_memory,
};
use crate::component::Registry;
use crate::packing::{Blobs, Records};
use crate::storage::SlotState;
use crate::world::{AbsentEntities, Returns, World};

pub(super) enum SavedScenes {
    Stored {
        open: Vec<SavedScene>,
        put_away: Vec<SavedScene>,
        has_memories: bool,
    },
    /// A version 1 save does not list its scenes. Each is assumed to be the scene with the same serial in the world
    /// that the save replaces.
    Assumed(OpenScenes),
}

pub(super) struct SavedScene {
    id: SceneId,
    origin: SceneOrigin,
    sections: Sections,
    baseline: SavedBaseline,
    memories: Memories,
}

impl SavedScenes {
    pub(super) fn write(world: &World, blobs: &mut Blobs, out: &mut Encoder) -> Result<()> {
        let none = BTreeMap::new();
        let open = world.resource::<OpenScenes>().map_or(&none, |open| &open.0);
        let put_away = world.resource::<ScenesPutAway>().map_or(&none, |put_away| &put_away.0);
        for scenes in [open, put_away] {
            out.put_count(scenes.len());
            for (&id, scene) in scenes {
                id.encode(out);
                scene.origin.encode(out);
                scene.sections.encode(out);
                let baseline = scene.baseline.tables(&scene.sections, world.registry())?;
                saved_baseline::write(&baseline, world, id, blobs, out)?;
                saved_memory::write(scene, world.registry(), blobs, out)?;
            }
        }
        Ok(())
    }

    pub(super) fn read(
        bytes: &mut Decoder,
        format_version: u32,
        registry: &Registry,
        slots: &SlotState,
        blobs: &mut Blobs,
        note_losses: NoteLosses,
    ) -> Result<Self> {
        let has_memories = format_version >= 3;
        let mut read_list = || {
            let scenes = bytes.take_each(|bytes| -> Result<_> {
                let (id, origin, sections) = Data::decode(bytes)?;
                let baseline = SavedBaseline::read(bytes, registry, slots, blobs)?;
                let memories = has_memories
                    .then(|| saved_memory::read(bytes, registry, blobs, note_losses))
                    .transpose()?;
                Ok(SavedScene { id, origin, sections, baseline, memories: memories.unwrap_or_default() })
            })?;
            if scenes.is_sorted_by(|a, b| a.id < b.id) {
                Ok(scenes)
            } else {
                Err(Error::from(Malformed::Value))
            }
        };
        let open = read_list()?;
        let put_away = if has_memories { read_list()? } else { Vec::new() };
        Ok(Self::Stored { open, put_away, has_memories })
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
        world.remove_resource::<ScenesPutAway>();
        world.remove_resource::<UnseenSections>();
        world.remove_resource::<Returns>();
        if !matches!(self, Self::Stored { has_memories: true, .. }) {
            world.remove_resource::<AbsentEntities>();
        }
        match self {
            Self::Stored { open, put_away, .. } => {
                let mut claimed = ClaimedRows::default();
                for SavedScene { id, origin, sections, baseline, memories } in open {
                    let baseline = Baseline::Resumed(Arc::new(baseline.complete(world, &mut claimed)));
                    world.enter_scene(
                        id,
                        OpenScene { memories, ..OpenScene::new(origin, sections, baseline) },
                    );
                }
                for SavedScene { id, origin, sections, memories, .. } in put_away {
                    let scene = OpenScene { memories, ..OpenScene::new(origin, sections, Baseline::none()) };
                    world.resource_or_default::<ScenesPutAway>().0.insert(id, scene);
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
                    world.enter_scene(id, OpenScene { memories: Memories::default(), ..scene });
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
        && saved
            .baseline
            .records_against(&old.baseline, &saved.sections, world.registry())
            .is_ok_and(is_equal)
}
