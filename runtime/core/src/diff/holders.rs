//! The entities that hold each guid of a patch: an original, and the instances made from it.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::guid_index::GuidIndex;
use crate::component::{Buffer, EntityGuid, Linked, Prefab};
use crate::packing::{Key, SceneId};
use crate::storage::Table;
use crate::world::World;

pub(super) fn key_of(world: &World, entity: Entity) -> Option<Key> {
    world.get::<EntityGuid>(entity).map(|guid| Key::of(guid.0))
}

/// A guid has several holders, and none of them is the one that is meant.
pub(super) struct Ambiguous;

pub(super) struct Holders {
    scene: Option<SceneId>,
    /// A template comes first.
    by_key: HashMap<Key, Vec<Entity>>,
    groups: OnceCell<Groups>,
    inner_templates: OnceCell<HashSet<Entity>>,
}

/// The linked groups of instances.
#[derive(Default)]
struct Groups {
    roots: HashMap<Entity, Vec<Entity>>,
    members: HashMap<(Entity, Key), Entity>,
}

impl Holders {
    pub(super) fn find(
        world: &World,
        index: &GuidIndex,
        scene: Option<SceneId>,
        keys: impl Iterator<Item = Key>,
    ) -> Self {
        let mut by_key = HashMap::default();
        for key in keys {
            by_key.entry(key).or_insert_with(|| {
                let mut holders = index.find(world, key);
                if let Some(template) = holders.iter().position(|&holder| world.has::<Prefab>(holder)) {
                    holders[..=template].rotate_right(1);
                }
                holders
            });
        }
        Self { scene, by_key, groups: OnceCell::new(), inner_templates: OnceCell::new() }
    }

    pub(super) fn of(&self, key: Key) -> &[Entity] {
        self.by_key.get(&key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn take(&mut self, key: Key) -> Vec<Entity> {
        self.by_key.get_mut(&key).map(std::mem::take).unwrap_or_default()
    }

    /// Notes a new holder, if the patch has a use for its key.
    pub(super) fn add(&mut self, key: Key, entity: Entity) {
        if let Some(holders) = self.by_key.get_mut(&key) {
            holders.push(entity);
        }
    }

    /// The holder that is meant where no instance is.
    pub(super) fn original(&self, world: &World, key: Key) -> Result<Entity, Ambiguous> {
        match *self.of(key) {
            [] => Ok(Entity::NULL),
            [only] => Ok(only),
            [first, ..] => {
                if world.has::<Prefab>(first) {
                    Ok(first)
                } else {
                    Err(Ambiguous)
                }
            }
        }
    }

    /// The holder that `referrer` means. Groups must not change after the first call.
    pub(super) fn resolve(&self, world: &World, referrer: Entity, key: Key) -> Result<Entity, Ambiguous> {
        if key_of(world, referrer) == Some(key) {
            return Ok(referrer);
        }
        if self.of(key).len() < 2 || world.has::<Prefab>(referrer) {
            return self.original(world, key);
        }
        let groups = self.groups.get_or_init(|| self.instance_groups(world));
        let mut roots = groups.roots.get(&referrer).into_iter().flatten();
        roots
            .find_map(|&root| groups.members.get(&(root, key)))
            .map_or_else(|| self.original(world, key), |&member| Ok(member))
    }

    /// Whether instantiating starts at this template, as opposed to one in whose group it is.
    pub(super) fn is_template_root(&self, world: &World, template: Entity) -> bool {
        let inner = self.inner_templates.get_or_init(|| {
            let groups = self.groups_in(world, true);
            groups
                .flat_map(|(root, group)| {
                    group.iter().map(|member| member.0).filter(move |&member| member != root)
                })
                .collect()
        });
        !inner.contains(&template)
    }

    /// To be called when groups are about to change.
    pub(super) fn forget_groups(&mut self) {
        self.groups.take();
        self.inner_templates.take();
    }

    fn instance_groups(&self, world: &World) -> Groups {
        let mut groups = Groups::default();
        for (root, group) in self.groups_in(world, false) {
            for &Linked(member) in group {
                groups.roots.entry(member).or_default().push(root);
                groups.members.extend(key_of(world, member).map(|key| ((root, key), member)));
            }
        }
        groups
    }

    /// The scene's groups that hold more than their root.
    fn groups_in<'a>(
        &self,
        world: &'a World,
        are_templates: bool,
    ) -> impl Iterator<Item = (Entity, &'a Buffer<Linked>)> + use<'a> {
        let scene = self.scene;
        let is_wanted = move |table: &&Table| {
            SceneId::of_table(table) == scene && table.column::<Prefab>().is_some() == are_templates
        };
        let tables = world.store.tables_in_order().map(|(_, table)| table).filter(is_wanted);
        let groups = tables.flat_map(|table| {
            table.entities().iter().copied().zip(table.slice::<Buffer<Linked>>().unwrap_or(&[]))
        });
        groups.filter(|(_, group)| group.len() > 1)
    }
}
