//! References to absent entities: making them in a patch, and ending them when a section arrives or a scene is closed.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::streaming::find_keys;
use crate::diff::{ChangeSet, Moves, PatchReport, Patcher, Precedence};
use crate::entity_scene::{Baseline, OpenScenes, SceneId, SceneSection, ScenesPutAway, Sections};
use crate::packing::Key;
use crate::world::{Absence, World};

impl World {
    /// Lets `map` replace each reference that leads out of a memory.
    pub(super) fn map_remembered_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        let mut map_in =
            |scenes: &mut std::collections::BTreeMap<SceneId, crate::entity_scene::OpenScene>| {
                for scene in scenes.values_mut() {
                    let mut changed = Vec::new();
                    for (&section, memory) in scene.memories.0.iter() {
                        for (at, &(_, old)) in memory.outward.iter().enumerate() {
                            changed.extend(Some((section, at, map(old))).filter(|change| change.2 != old));
                        }
                    }
                    for (section, at, new) in changed {
                        scene.memories.edit().entry(section).and_modify(|memory| memory.outward[at].1 = new);
                    }
                }
            };
        self.resource_mut::<OpenScenes>().into_iter().for_each(|open| map_in(&mut open.0));
        self.resource_mut::<ScenesPutAway>().into_iter().for_each(|put_away| map_in(&mut put_away.0));
    }

    /// Redirects the references in the world and in its memories.
    pub(super) fn redirect_everywhere(&mut self, targets: &HashMap<Entity, Entity>) {
        if !targets.is_empty() {
            self.map_remembered_references(&mut |entity| targets.get(&entity).copied().unwrap_or(entity));
            self.redirect(targets);
        }
    }
}

impl SceneId {
    /// Redirects the references to the absent entities of the sections that are loaded, or of all if the scene is not open.
    /// An entity is found in `returned` by the bits of its old handle, or else by its key. One that is not found counts
    /// as despawned.
    pub(super) fn end_absences(self, world: &mut World, returned: &HashMap<u64, Entity>) {
        let state = self.state(world);
        let is_ending = |absence: &Absence| {
            absence.scene == self.0
                && state.is_none_or(|state| state.sections.contains(SceneSection(absence.section)))
        };
        let (ending, mut rest): (Vec<_>, Vec<_>) = world.absences().iter().copied().partition(is_ending);
        if ending.is_empty() {
            return;
        }
        world.edit_absences(&mut |all| std::mem::swap(all, &mut rest));
        let mut wanted = HashMap::<_, HashSet<_>>::default();
        for absence in ending.iter().filter(|absence| !returned.contains_key(&absence.handle)) {
            wanted.entry(SceneSection(absence.section)).or_default().extend(absence.key.map(Key));
        }
        let mut found = HashMap::default();
        for (section, keys) in wanted {
            found.extend(find_keys(world, self, section, keys));
        }
        let mut targets = HashMap::default();
        for Absence { handle, key, .. } in ending {
            let entity = returned.get(&handle).or_else(|| found.get(&Key(key?)));
            targets.extend(Entity::from_bits(handle).map(|old| (old, entity.copied().unwrap_or(old))));
        }
        world.redirect_everywhere(&targets);
    }

    /// Makes the scene's absences those of `successor`, after an update that made `moves`. `section_of` gives the new
    /// section of an entity that has changed.
    pub(super) fn update_absences(
        self,
        world: &mut World,
        successor: Self,
        moves: &Moves,
        section_of: &dyn Fn(Key) -> Option<SceneSection>,
    ) {
        world.edit_absences(&mut |all| {
            for absence in all.iter_mut().filter(|absence| absence.scene == self.0) {
                let key = absence.key.map(|key| moves.key(Key(key)));
                absence.scene = successor.0;
                absence.key = key.map(|key| key.0);
                absence.section = key.and_then(section_of).map_or(absence.section, |section| section.0);
            }
        });
    }
}

/// Patches a scene with changes that lead to `baseline`, and may refer to sections that are not loaded. The memories
/// of those learn which of the entities that they refer to the patch has deleted.
pub(super) fn patch(
    world: &mut World,
    (scene, patcher): (SceneId, &mut Patcher),
    (changes, moves): (&ChangeSet, &Moves),
    baseline: &Baseline,
    precedence: Precedence,
) -> Result<PatchReport> {
    let mut outward = Vec::new();
    if changes.destroyed().len() > 0 {
        outward
            .extend(scene.require_state(world)?.memories.outward().filter(|&entity| world.is_alive(entity)));
    }
    patcher.stand_ins = stand_ins(world, scene, changes, baseline)?;
    let report = patcher.apply_with(changes, moves, precedence, world)?;
    outward.retain(|&entity| !world.is_alive(entity) && world.absence(entity).is_none());
    if !outward.is_empty()
        && let Some(state) = scene.state_mut(world)
    {
        state.memories.note_deleted(&outward.into_iter().collect())?;
    }
    Ok(report)
}

/// A stand-in for each entity that `changes` refer to, in a section that is not loaded.
fn stand_ins(
    world: &mut World,
    scene: SceneId,
    changes: &ChangeSet,
    baseline: &Baseline,
) -> Result<HashMap<Key, Entity>> {
    let mut stand_ins = HashMap::default();
    let loaded = scene.require_state(world)?.sections.clone();
    if loaded == Sections::ALL {
        return Ok(stand_ins);
    }
    let keys = changes.references();
    let sections = baseline.sections_of(&keys, world.registry())?;
    let mut absences = Vec::new();
    for key in keys {
        if let Some(section) = sections.get(&key).filter(|&&section| !loaded.contains(section)) {
            let handle = stand_ins.entry(key).or_insert_with(|| world.new_stand_in()).to_bits();
            absences.push(Absence { handle, scene: scene.0, section: section.0, key: Some(key.0) });
        }
    }
    world.edit_absences(&mut |all| all.append(&mut absences));
    Ok(stand_ins)
}
