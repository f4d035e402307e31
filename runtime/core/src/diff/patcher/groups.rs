//! Patching linked groups.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::recipients::{Recipients, key_of};
use crate::component::{Buffer, Linked};
use crate::diff::change_set::{ChangeSet, ComponentChange};
use crate::packing::Key;
use crate::storage::{ColumnRows, ColumnValues};
use crate::world::World;

/// A change to the members of one linked group.
#[derive(Clone, Copy)]
pub(super) struct GroupChange<'a> {
    pub(super) root: Key,
    /// Whether the root had no group before.
    pub(super) is_new: bool,
    pub(super) joined: &'a [Key],
    pub(super) left: &'a [Key],
}

pub(super) fn group_changes(changes: &ChangeSet) -> Vec<GroupChange<'_>> {
    let mut groups = Vec::new();
    for edit in &changes.edited {
        for (_, change) in &edit.changes {
            if let ComponentChange::Regroup { is_new, joined, left } = change {
                groups.push(GroupChange { root: Key::of(edit.guid), is_new: *is_new, joined, left });
            }
        }
    }
    groups
}

/// Takes members out of the group of each root. Call it before despawning the members, whose guids it reads.
pub(super) fn leave(world: &mut World, roots: &[Entity], left: &[Key]) {
    if left.is_empty() {
        return;
    }
    let left: HashSet<_> = left.iter().collect();
    for &root in roots {
        let Some(group) = world.get::<Buffer<Linked>>(root) else { continue };
        let staying =
            group.iter().filter(|member| key_of(world, member.0).is_none_or(|key| !left.contains(&key)));
        let staying = staying.copied().collect();
        *world.get_mut::<Buffer<Linked>>(root).expect("it was just read") = staying;
    }
}

/// Adds members to the group of `root`. An original root gets the original members; an instance gets copies of them.
/// Returns the copies.
pub(super) fn join(
    world: &mut World,
    recipients: &mut Recipients,
    root: Entity,
    is_original: bool,
    joined: &[Key],
) -> Result<Vec<Entity>> {
    let mut members: HashMap<_, _> = world
        .group_of(root)
        .iter()
        .copied()
        .filter_map(|member| Some((key_of(world, member)?, member)))
        .collect();
    let mut added = Vec::new();
    let mut originals = Vec::new();
    let mut upcoming = world.store.upcoming_entities();
    for &key in joined {
        let Some(&original) = recipients.of(key).first() else { continue };
        let member = match members.get(&key) {
            Some(&member) if member == root && !lists_itself(world, root) => root,
            Some(_) => continue,
            None if is_original => original,
            None => {
                originals.push((key, original));
                upcoming.next().expect("a world has room for more")
            }
        };
        members.insert(key, member);
        added.push(Linked(member));
    }
    drop(upcoming);
    let in_instance =
        |target: Entity| key_of(world, target).and_then(|key| members.get(&key).copied()).unwrap_or(target);
    let copies: Vec<_> = originals
        .iter()
        .map(|&(_, original)| copy_of(world, original, in_instance))
        .collect::<Result<_>>()?;
    for (&(key, _), columns) in originals.iter().zip(copies) {
        world.spawn_rows(columns, 1)?;
        recipients.add(key, members[&key]);
    }
    if let Some(group) = world.get_mut::<Buffer<Linked>>(root) {
        group.extend(added);
    }
    Ok(originals.iter().map(|(key, _)| members[key]).collect())
}

fn lists_itself(world: &World, root: Entity) -> bool {
    world.get::<Buffer<Linked>>(root).is_some_and(|group| group.contains(&Linked(root)))
}

/// Copies an entity's components for an instance, leaving out any that cannot be cloned.
fn copy_of(
    world: &World,
    original: Entity,
    mut map: impl FnMut(Entity) -> Entity,
) -> Result<Vec<ColumnRows>> {
    let copied = world
        .components(original)
        .filter(|value| !value.ty().is_bound_to_entity() && !value.ty().stays_with_template());
    let copy = copied.filter(|value| value.ty().clone_ops().is_ok()).map(|value| {
        let mut column = ColumnRows::of_value(value.to_value()?);
        if let ColumnValues::Each(values) = &mut column.values {
            values.map_entities(0..1, &mut map);
        }
        column.sides.disabled =
            (!world.is_type_enabled(original, value.ty())).then_some(1).into_iter().collect();
        Ok(column)
    });
    copy.collect()
}
