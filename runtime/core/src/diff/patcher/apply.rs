//! The third step of a patch: changing the world.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::check::Plan;
use super::conflict::ConflictCheck;
use super::decode::{Decoded, Placeholders, merged};
use super::groups::{self, GroupChange, group_changes};
use super::recipients::Recipients;
use super::report::{Outcome, Precedence, Warning};
use super::{Patcher, trees};
use crate::component::{Buffer, ComponentType, EntityGuid, Linked, PartOf, Prefab};
use crate::diff::change_set::{ChangeSet, ComponentChange};
use crate::packing::{Key, SceneId};
use crate::storage::{ColumnRows, ColumnValues, ComponentRef, ComponentValue};
use crate::world::World;

/// Carries out `plan`. Components are written last, when every entity that they may refer to exists.
pub(super) fn apply(
    changes: &ChangeSet,
    decoded: Decoded,
    plan: Plan,
    patcher: &Patcher,
    precedence: Precedence,
    world: &mut World,
) -> Result<Outcome> {
    let Decoded { created, values, placeholders } = decoded;
    let Plan { recipients, despawned, lost_templates, absent_targets } = plan;
    let outcome = Outcome { lost_templates, ..Outcome::default() };
    let mut relinked = trees::relinked(changes, &recipients);
    relinked.retain(|&entity| patcher.reaches(entity));
    let mut poses = patcher.poses_in_world.map_or_else(HashMap::default, |find| find(world, &relinked));
    trees::baked_without_parent(changes, &recipients).iter().for_each(|entity| _ = poses.remove(entity));
    let mut patch =
        Patch { world, changes, patcher, precedence, recipients, absent_targets, placeholders, outcome };

    if precedence == Precedence::Game {
        patch.release_instances();
    }
    for group in group_changes(changes) {
        groups::leave(patch.world, patch.recipients.of(group.root), group.left);
    }
    patch.destroy(&despawned, &relinked);
    patch.create(created)?;
    for group in group_changes(changes) {
        patch.join(group)?;
    }
    let mut values = values.into_iter();
    for edit in &changes.edited {
        let key = Key::of(edit.guid);
        if !edit.only_gives_owner() {
            patch.outcome.report.edited += patch.recipients.of(key).len();
        }
        for ((ty, change), value) in edit.changes.iter().zip(&mut values) {
            patch.change(key, *ty, change, value.as_ref().map(ComponentValue::as_ref))?;
        }
    }
    patch.outcome.inside_despawned.sort_unstable();
    patch.outcome.inside_despawned.dedup();
    trees::drop_stray_links(patch.world, &relinked, poses, &patch.outcome.inside_despawned)?;
    patch.outcome.report.created -= patch.outcome.inside_despawned.len();
    Ok(patch.outcome)
}

/// One application of a change set.
struct Patch<'a> {
    world: &'a mut World,
    changes: &'a ChangeSet,
    patcher: &'a Patcher,
    precedence: Precedence,
    recipients: Recipients,
    absent_targets: HashSet<Key>,
    placeholders: Placeholders,
    outcome: Outcome,
}

impl Patch<'_> {
    fn warn(&mut self, key: Key, ty: ComponentType, warning: Warning) {
        // Nobody writes an owner in a scene, so a warning about one would have no remedy.
        if !ty.is::<PartOf>() {
            self.outcome.warnings.push((key, ty, warning));
        }
    }

    /// Takes the guids off the instances of destroyed templates, so that the game keeps them as its own entities.
    fn release_instances(&mut self) {
        for &key in &self.changes.dropped_templates {
            for recipient in self.recipients.take(key) {
                match self.world.has::<Prefab>(recipient) || !self.patcher.reaches(recipient) {
                    true => self.recipients.add(key, recipient),
                    false => self.world.remove::<EntityGuid>(recipient),
                }
            }
        }
    }

    fn destroy(&mut self, keys: &[Key], relinked: &[Entity]) {
        let mut recipients: Vec<_> = keys.iter().flat_map(|&key| self.recipients.take(key)).collect();
        recipients.retain(|&recipient| self.patcher.reaches(recipient));
        if let Some(scene) = self.patcher.scene {
            scene.detach_guests_of(self.world, &recipients, relinked);
        }
        self.world.despawn_each(&recipients);
        self.outcome.report.destroyed += recipients.len();
    }

    fn create(&mut self, tables: Vec<Vec<ColumnRows>>) -> Result<()> {
        for (guid, entity) in self.changes.created().zip(self.world.store.upcoming_entities()) {
            self.recipients.add(Key::of(guid), entity);
        }
        for (mut columns, packed) in tables.into_iter().zip(&self.changes.created) {
            let mut lost_rows = Vec::new();
            for column in columns.iter_mut().filter(|column| column.ty().has_entities()) {
                let ColumnValues::Each(values) = &mut column.values else { continue };
                let needs_target = values.ty().is_tree_link();
                for (row, guid) in packed.guids().enumerate() {
                    let mut is_ambiguous = false;
                    let mut original = |key| {
                        let target = self.recipients.original(self.world, key);
                        lost_rows.extend((needs_target && matches!(target, Ok(Entity::NULL))).then_some(row));
                        target.inspect_err(|_| is_ambiguous = true)
                    };
                    values.map_entities(row..row + 1, &mut |entity| {
                        self.placeholders
                            .key_of(entity)
                            .map_or(entity, |key| original(key).unwrap_or(Entity::NULL))
                    });
                    if is_ambiguous {
                        self.warn(Key::of(guid), values.ty(), Warning::AmbiguousReference);
                    }
                }
            }
            if !lost_rows.is_empty() {
                let entities: Vec<_> = self.world.store.upcoming_entities().take(packed.rows).collect();
                self.outcome.inside_despawned.extend(lost_rows.into_iter().map(|row| entities[row]));
            }
            columns.extend(self.patcher.scene.map(SceneId::column));
            self.world.spawn_rows(columns, packed.rows)?;
            self.outcome.report.created += packed.rows;
        }
        Ok(())
    }

    fn join(&mut self, GroupChange { root: key, is_new, joined, .. }: GroupChange) -> Result<()> {
        let entities_before = self.world.len();
        let mut is_missing = false;
        for (at, root) in self.recipients.of(key).to_vec().into_iter().enumerate() {
            if !self.patcher.reaches(root) {
                continue;
            }
            if is_new {
                self.world.add_default::<Buffer<Linked>>(root)?;
            }
            if !self.world.has::<Buffer<Linked>>(root) {
                is_missing = true;
                continue;
            }
            let copies = groups::join(self.world, &mut self.recipients, root, at == 0, joined)?;
            self.outcome
                .inside_despawned
                .extend(copies.into_iter().filter(|&copy| trees::is_inside_lost_member(self.world, copy)));
        }
        if is_missing {
            self.warn(key, ComponentType::of::<Buffer<Linked>>(), Warning::RemovedByGame);
        }
        self.outcome.report.created += self.world.len() - entities_before;
        Ok(())
    }

    /// Applies one component's change to every recipient of `key`.
    fn change(
        &mut self,
        key: Key,
        ty: ComponentType,
        change: &ComponentChange,
        new: Option<ComponentRef>,
    ) -> Result<()> {
        // Components that mark a template go to the template alone, which comes first.
        let recipients =
            self.recipients.of(key).iter().take(if ty.stays_with_template() { 1 } else { usize::MAX });
        let recipients = recipients.filter(|&&recipient| self.patcher.reaches(recipient));
        let (mut present, absent): (Vec<_>, Vec<_>) =
            recipients.partition(|&&recipient| self.world.get_value(recipient, ty).is_some());
        match change {
            ComponentChange::Regroup { .. } => return Ok(()),
            ComponentChange::Add { .. } if !present.is_empty() && self.precedence == Precedence::Scene => {
                self.warn(key, ty, Warning::AddedByGame)
            }
            ComponentChange::Add { .. } => {}
            _ if !absent.is_empty() => self.warn(key, ty, Warning::RemovedByGame),
            _ => {}
        }
        match (change, new) {
            (ComponentChange::Remove, _) => {
                present.into_iter().for_each(|recipient| self.world.remove_type(recipient, ty))
            }
            (&ComponentChange::SetEnabled(is_enabled), _) if ty.is_enableable() => {
                present
                    .into_iter()
                    .try_for_each(|recipient| self.world.set_type_enabled(recipient, ty, is_enabled))?;
            }
            (&ComponentChange::Add { is_enabled, ref value }, Some(new)) => {
                if self.precedence == Precedence::Game {
                    self.resolve_conflicts((key, ty), None, value, std::mem::take(&mut present));
                }
                present.extend(absent);
                self.write(key, ty, &present, &|_| new.to_value())?;
                present
                    .into_iter()
                    .try_for_each(|recipient| self.world.set_type_enabled(recipient, ty, is_enabled))?;
            }
            (ComponentChange::Set { before, after }, Some(new)) => {
                let mut posed = Vec::new();
                let mut resized = None;
                if let Some(pose) = self.patcher.poses.iter().find(|pose| pose.ty == ty) {
                    (posed, present) =
                        present.into_iter().partition(|&recipient| self.keeps_pose(key, recipient, ty));
                    resized = pose
                        .resized
                        .and_then(|resized| resized(before, after))
                        .filter(|after| **after != **before);
                }
                self.set_fields(key, new, [before, after], present)?;
                if let Some(resized) = resized {
                    self.set_fields(key, new, [before, &resized], posed)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes the fields of `new` that differ between the baked values `before` and `after`.
    fn set_fields(
        &mut self,
        key: Key,
        new: ComponentRef,
        [before, after]: [&[u8]; 2],
        recipients: Vec<Entity>,
    ) -> Result<()> {
        for (after, recipients) in self.resolve_conflicts((key, new.ty()), Some(before), after, recipients) {
            // A value that is beyond the decoder's limits cannot be taken apart, and is written whole.
            let value = |current: Option<ComponentRef>| {
                merged(current.unwrap_or(new), new, [before, &after]).or_else(|_| new.to_value())
            };
            self.write(key, new.ty(), &recipients, &value)?;
        }
        Ok(())
    }

    /// Reports the fields that the game has changed too. Groups the recipients by the baked value to patch them
    /// towards: `after`, less any fields that the game gets to keep.
    fn resolve_conflicts(
        &mut self,
        (key, ty): (Key, ComponentType),
        before: Option<&[u8]>,
        after: &[u8],
        recipients: Vec<Entity>,
    ) -> Vec<(Vec<u8>, Vec<Entity>)> {
        let mut check =
            ConflictCheck::new(self.changes, (key, ty), before, after, self.precedence, &self.absent_targets);
        let mut batches: Vec<(Vec<u8>, Vec<Entity>)> = Vec::new();
        let mut add = |written: Vec<u8>, recipients: &[Entity]| match batches
            .binary_search_by(|batch| batch.0.cmp(&written))
        {
            _ if Some(&written[..]) == before => {}
            Ok(at) => batches[at].1.extend_from_slice(recipients),
            Err(at) => batches.insert(at, (written, recipients.to_vec())),
        };
        let mut unaffected = recipients;
        match self.precedence {
            // There may be a million instances, and a reload should not wait for a report on each.
            Precedence::Scene => drop(unaffected.first().and_then(|&first| check.compare(self.world, first))),
            Precedence::Game => unaffected.retain(|&recipient| match check.compare(self.world, recipient) {
                Some(partial) if partial != after => {
                    add(partial, &[recipient]);
                    false
                }
                _ => true,
            }),
        }
        add(after.to_vec(), &unaffected);
        self.outcome.report.conflicts.append(&mut check.conflicts);
        batches
    }

    /// Whether `recipient` is an instance that must not take its template's pose.
    fn keeps_pose(&self, key: Key, recipient: Entity, pose: ComponentType) -> bool {
        let world = &*self.world;
        let template = self.recipients.of(key)[0];
        recipient != template
            && world.has::<Prefab>(template)
            && (self.recipients.is_template_root(world, template)
                || world.components(recipient).any(|value| value.ty().is_in_write_group_of(pose)))
    }

    /// Sets the component of each recipient to what `value_for` makes of its current value.
    fn write(
        &mut self,
        key: Key,
        ty: ComponentType,
        recipients: &[Entity],
        value_for: &dyn Fn(Option<ComponentRef>) -> Result<ComponentValue>,
    ) -> Result<()> {
        let rest =
            if ty.is_shared() { &self.move_whole_tables(ty, recipients, value_for)? } else { recipients };
        let mut is_ambiguous = false;
        for &recipient in rest {
            let mut value = value_for(self.world.get_value(recipient, ty))?;
            value.map_entities(&mut |entity| {
                let target = self
                    .placeholders
                    .key_of(entity)
                    .map_or(Ok(entity), |key| self.recipients.resolve(self.world, recipient, key));
                is_ambiguous |= target.is_err();
                target.unwrap_or(Entity::NULL)
            });
            self.world.add_value(recipient, value)?;
        }
        if is_ambiguous {
            self.warn(key, ty, Warning::AmbiguousReference);
        }
        Ok(())
    }

    /// Changes the shared value of each table that holds only recipients, and returns the recipients in other tables.
    fn move_whole_tables(
        &mut self,
        ty: ComponentType,
        recipients: &[Entity],
        value_for: &dyn Fn(Option<ComponentRef>) -> Result<ComponentValue>,
    ) -> Result<Vec<Entity>> {
        let mut places = HashMap::default();
        let mut tables = Vec::new();
        let table_of =
            |recipient: &Entity| self.world.store.locate(*recipient).map(|location| location.table);
        // Instances that were made together lie together, so runs are long.
        for run in recipients.chunk_by(|a, b| table_of(a) == table_of(b)) {
            let Some(table) = table_of(&run[0]) else { continue };
            let at = *places.entry(table).or_insert(tables.len());
            if at == tables.len() {
                tables.push((table, Vec::new()));
            }
            tables[at].1.extend_from_slice(run);
        }
        let mut rest = Vec::new();
        for (table, recipients) in tables {
            if self.world.store.table(table).len() == recipients.len() {
                let value = value_for(self.world.get_value(recipients[0], ty))?;
                self.world.reshape_table(table, vec![ColumnRows::of_value(value)], |_| false)?;
            } else {
                rest.extend(recipients);
            }
        }
        Ok(rest)
    }
}
