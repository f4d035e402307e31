//! What goes with a scene's entities when they are unloaded, and what is spared.
//!
//! What the game has attached to them goes too. An entity of the scene that hangs under another scene's entity is
//! spared, and leaves its scene. Another scene's entity that hangs under one of them is a *guest*, and is detached where it
//! stands.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_macros::Component;

use super::waiting_links::detach_for_now;
use crate::component::{Buffer, EntityGuid, Linked, Prefab};
use crate::entity_scene::{Ending, SceneId, SceneSection};
use crate::packing::CarriedOut;
use crate::world::World;

/// On a child that has left this scene, and so does not count as something that the game attached to it.
#[derive(Component, Clone, Copy)]
pub(super) struct LeftScene(pub(super) SceneId);

/// Takes one entity out of its scene.
pub(super) fn take_out(world: &mut World, entity: Entity) {
    if world.has::<SceneId>(entity) && world.has::<EntityGuid>(entity) {
        // It fails only for an entity that an observer has despawned meanwhile.
        world.add(entity, CarriedOut).ok();
    }
    world.remove::<(SceneId, SceneSection)>(entity);
}

impl SceneId {
    /// Spares and detaches what must outlast a section, or the whole scene. Returns the entities without a scene that go
    /// with it, each after the entity above it.
    pub(super) fn untie(
        self,
        world: &mut World,
        section: Option<SceneSection>,
        ending: Ending,
    ) -> Vec<Entity> {
        world.relink_borrowed();
        let tables = |world: &World| self.tables(world, section).map(|table| table.id()).collect::<Vec<_>>();
        let is_leaving = |world: &World, entity| {
            world.get(entity) == Some(&self)
                && section.is_none_or(|section| world.get(entity).unwrap_or(&SceneSection::MAIN) == &section)
        };
        let crossing = |world: &World| world.crossing_links(&tables(world).into_iter().collect());

        let mut links = crossing(world);
        let mut is_carried = HashMap::default();
        let carried = links
            .iter()
            .map(|link| link.0)
            .filter(|&below| is_leaving(world, below) && self.is_carried(world, below, &mut is_carried));
        let carried: Vec<_> = carried.collect();
        if !carried.is_empty() {
            carried.into_iter().for_each(|entity| self.spare(world, entity));
            links = crossing(world);
        }
        let mut attached: Vec<_> =
            links.iter().filter(|link| is_leaving(world, link.1)).map(|link| link.0).collect();
        let groups =
            self.tables(world, section).flat_map(|table| table.slice::<Buffer<Linked>>().unwrap_or_default());
        attached.extend(groups.flatten().map(|member| member.0).filter(|&member| !is_leaving(world, member)));
        let is_guest = |world: &World, entity| world.has::<SceneId>(entity) && !is_leaving(world, entity);
        self.detach_guests(world, attached, HashSet::default(), &is_guest, ending)
    }

    /// Whether an entity of another scene is above this one. `known` remembers the answers along the way.
    fn is_carried(self, world: &World, entity: Entity, known: &mut HashMap<Entity, bool>) -> bool {
        let mut path = Vec::new();
        let mut above = world.entity_above(entity);
        let answer = loop {
            let Some(entity) = above else { break false };
            if world.get::<SceneId>(entity).is_some_and(|&scene| scene != self) {
                break true;
            }
            if let Some(&answer) = known.get(&entity) {
                break answer;
            }
            // Also ends a cycle of owners, which only a made-up file can hold.
            known.insert(entity, false);
            path.push(entity);
            above = world.entity_above(entity);
        };
        known.extend(path.into_iter().map(|entity| (entity, answer)));
        answer
    }

    /// Takes the entities of this scene in a tree out of the scene.
    fn spare(self, world: &mut World, root: Entity) {
        for &member in world.tree_of(root).iter().flat_map(|tree| tree.iter()) {
            if world.get(member) == Some(&self) {
                take_out(world, member);
            }
        }
    }

    /// Goes through `attached` and their trees, and detaches what must outlast this scene's entities. Gives those that
    /// have no scene, and so go with it. The trees of the entities in `seen` are left alone.
    pub(super) fn detach_guests(
        self,
        world: &mut World,
        mut attached: Vec<Entity>,
        mut seen: HashSet<Entity>,
        is_guest: &dyn Fn(&World, Entity) -> bool,
        ending: Ending,
    ) -> Vec<Entity> {
        let mut guests = Vec::new();
        let mut without_scene = Vec::new();
        while let Some(entity) = attached.pop() {
            if !world.is_alive(entity) || !seen.insert(entity) {
                continue;
            }
            if is_guest(world, entity) || world.get::<LeftScene>(entity).is_some_and(|left| left.0 == self) {
                guests.push(entity);
                continue;
            }
            without_scene.extend((!world.has::<SceneId>(entity)).then_some(entity));
            let members = world.get::<Buffer<Linked>>(entity).into_iter().flatten().map(|member| member.0);
            attached.extend(world.entities_below(entity).chain(members));
        }
        guests.sort_unstable();
        if ending == Ending::PutAway {
            let waiting: Vec<_> = guests.extract_if(.., |guest| is_guest(world, *guest)).collect();
            detach_for_now(world, &waiting);
        }
        for guest in guests {
            // It fails only for an entity that an observer has despawned meanwhile.
            world.detach(guest).ok();
            world.remove::<LeftScene>(guest);
        }
        without_scene
    }

    /// Detaches what must outlast the entities that a patch is about to remove: other scenes' entities, and
    /// [objects](Self::object_test). The patch gives the `relinked` entities another place, so their guests stay.
    pub(crate) fn detach_guests_of(self, world: &mut World, removed: &[Entity], relinked: &[Entity]) {
        let attached: Vec<_> = removed.iter().flat_map(|&entity| world.entities_below(entity)).collect();
        if attached.is_empty() {
            return;
        }
        let is_object = self.object_test(world);
        let is_guest = |world: &World, entity| {
            world.get::<SceneId>(entity).is_some_and(|&scene| scene != self) || is_object(world, entity)
        };
        let seen = removed.iter().chain(relinked).copied().collect();
        self.detach_guests(world, attached, seen, &is_guest, Ending::Close);
    }

    /// Tells an object that this scene has placed, or that was carried out of any, from what the game has spawned or
    /// instantiated. An object outlasts a parent that an update deletes.
    pub(super) fn object_test(self, world: &World) -> impl Fn(&World, Entity) -> bool + use<> {
        let templates = self.tables(world, None).filter(|table| table.column::<Prefab>().is_some());
        let templates: HashSet<Guid> =
            templates.flat_map(|table| self.guids_in(table).unwrap_or_default()).map(|guid| guid.0).collect();
        move |world, entity| {
            world.has::<CarriedOut>(entity)
                || self.guid_of(world, entity).is_some_and(|guid| !templates.contains(&guid))
        }
    }
}
