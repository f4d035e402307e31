//! Ending the absence of entities: when their section arrives, or their scene is closed.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::streaming::find_keys;
use crate::diff::Moves;
use crate::entity_scene::{OpenScenes, SceneId, SceneSection, ScenesPutAway};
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
