//! Applying a change set to a world that has a life of its own.
//!
//! A patch decodes its values, and finds the *holders* of each guid that it mentions: an original and its instances.
//! Nothing can fail after that. It then takes members out of groups, despawns, spawns, adds members to groups, and
//! last writes components, when every entity that they may refer to is there.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;

use super::change_set::{ChangeSet, ComponentChange};
use super::conflict::{Conflict, Dispute, Precedence, absent_targets};
use super::display::label;
use super::guid_index::GuidIndex;
use super::holders::{Holders, key_of};
use super::moves::Move;
use super::regroup;
use super::staged::{Staged, StandIns, merged};
use crate::component::{Buffer, Component, ComponentType, EntityGuid, Linked, Prefab};
use crate::packing::{Key, SceneId};
use crate::storage::{ColumnRows, ColumnValues, ComponentRef, ComponentValue};
use crate::world::World;

/// Applies change sets to a world, one after another.
///
/// A change reaches every entity that has the guid, so the instances of a template follow it. What the game has
/// changed, added or despawned is left alone.
///
/// ```
/// use kiln_ecs::diff::{Differ, Patcher};
/// use kiln_ecs::guid::Guid;
/// use kiln_ecs::{EntityGuid, Name, World};
///
/// let mut source = World::new();
/// source.spawn((EntityGuid(Guid::from_bits(1)), Name::new("Door")));
/// let mut game = World::new();
/// let report = Patcher::new().apply(&Differ::new().diff(&source)?, &mut game)?;
/// assert_eq!(report.created, 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Default)]
pub struct Patcher {
    scene: Option<SceneId>,
    poses: Vec<Pose>,
    index: GuidIndex,
}

/// A component that says where an entity is.
struct Pose {
    ty: ComponentType,
    /// If it also holds a size: makes of the encoded values before and after a change the one in which only that changed.
    resized: Option<fn(&[u8], &[u8]) -> Option<Vec<u8>>>,
}

/// What a patch did. The counts include instances.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PatchReport {
    /// Entities that were spawned.
    pub created: usize,
    /// Entities that were despawned.
    pub destroyed: usize,
    /// Entities whose components were patched.
    pub edited: usize,
    /// Where the patch met something that the game had done.
    pub warnings: Vec<Diagnostic>,
    /// The fields that the game had changed too. Where the scene has precedence, instances are not looked at.
    pub conflicts: Vec<Conflict>,
    /// Instances whose template is gone. They went with it, unless the game has precedence.
    pub orphans: usize,
}

impl PatchReport {
    /// The entities that were created, destroyed or edited.
    pub fn entities(&self) -> usize {
        self.created + self.destroyed + self.edited
    }
}

impl Patcher {
    /// A patcher for the entities that belong to no scene. It knows of no [pose](Self::with_pose).
    pub fn new() -> Self {
        Self::default()
    }

    /// [`for_scene`](Self::for_scene) without the transform components, which belong to a higher floor.
    pub(crate) fn within(scene: SceneId) -> Self {
        Self { scene: Some(scene), ..Self::default() }
    }

    /// Declares that `T` says where an entity is. A template's `T` is then not written to the root of an instance,
    /// nor to an instance that has a component of `T`'s write group.
    #[must_use]
    pub fn with_pose<T: Component>(mut self) -> Self {
        self.poses.push(Pose { ty: ComponentType::of::<T>(), resized: None });
        self
    }

    /// As [`with_pose`](Self::with_pose), for a `T` that also holds a size, which does reach the root of an instance.
    pub(crate) fn with_sized_pose<T: Component>(
        mut self,
        resized: fn(&[u8], &[u8]) -> Option<Vec<u8>>,
    ) -> Self {
        self.poses.push(Pose { ty: ComponentType::of::<T>(), resized: Some(resized) });
        self
    }

    /// Applies the changes.
    ///
    /// # Errors
    /// If a value cannot be decoded. The world is then untouched.
    pub fn apply(&mut self, changes: &ChangeSet, world: &mut World) -> Result<PatchReport> {
        self.apply_with(changes, &[], Precedence::Scene, world)
    }

    /// Applies changes that take the `moves` as made.
    pub(crate) fn apply_with(
        &mut self,
        changes: &ChangeSet,
        moves: &[Move],
        precedence: Precedence,
        world: &mut World,
    ) -> Result<PatchReport> {
        world.catch_up_lent();
        let report = world.baked_batch(|world| self.patch(changes, moves, precedence, world))?;
        // Otherwise the first small patch would pay for indexing a large one.
        self.index.refresh(world, self.scene);
        Ok(report)
    }

    fn patch(
        &mut self,
        changes: &ChangeSet,
        moves: &[Move],
        precedence: Precedence,
        world: &mut World,
    ) -> Result<PatchReport> {
        let Staged { created, values, stand_ins } = Staged::decode(changes)?;
        self.index.refresh(world, self.scene);
        self.rename(moves, world);
        let replaced = changes.created().filter(|&guid| !self.index.find(world, Key::of(guid)).is_empty());
        let doomed: Vec<_> = changes.destroyed().chain(replaced).map(Key::of).collect();
        let joined = regroupings(changes).flat_map(|(_, _, joined, _)| joined);
        let keys =
            doomed.iter().chain(stand_ins.keys()).chain(joined).copied().chain(changes.edited().map(Key::of));
        let holders = Holders::find(world, &self.index, self.scene, keys);
        let absent_targets = absent_targets(changes, |key| !self.index.find(world, key).is_empty());
        let report = PatchReport::default();
        let mut patch = Patch {
            world,
            changes,
            holders,
            absent_targets,
            stand_ins,
            poses: &self.poses,
            precedence,
            report,
        };

        // A member that has left its group would be taken for a template of its own.
        patch.orphan_instances();
        regroupings(changes)
            .for_each(|(key, _, _, left)| regroup::leave(patch.world, patch.holders.of(key), left));
        patch.destroy(&doomed);
        patch.create(created, self.scene)?;
        regroupings(changes).try_for_each(|(key, is_new, joined, _)| patch.join(key, is_new, joined))?;
        let mut values = values.into_iter();
        for edit in &changes.edited {
            let key = Key::of(edit.guid);
            patch.report.edited += patch.holders.of(key).len();
            for ((ty, change), value) in edit.changes.iter().zip(&mut values) {
                patch.change(key, *ty, change, value.as_ref().map(ComponentValue::as_ref))?;
            }
        }
        Ok(patch.report)
    }

    fn rename(&mut self, moves: &[Move], world: &mut World) {
        if moves.is_empty() {
            return;
        }
        let holders: Vec<_> = moves.iter().map(|moved| self.index.find(world, Key::of(moved.from))).collect();
        for (moved, holders) in moves.iter().zip(holders) {
            for holder in holders {
                *world.get_mut(holder).expect("it was found by its guid") = EntityGuid(moved.to);
            }
        }
        self.index.refresh(world, self.scene);
    }
}

/// For each group that changes: its root, whether it is new, and the members that join and leave.
fn regroupings(changes: &ChangeSet) -> impl Iterator<Item = (Key, bool, &[Key], &[Key])> {
    changes.edited.iter().flat_map(|edit| {
        edit.changes.iter().filter_map(|(_, change)| match change {
            ComponentChange::Regroup { is_new, joined, left } => {
                Some((Key::of(edit.guid), *is_new, &joined[..], &left[..]))
            }
            _ => None,
        })
    })
}

/// One application of a change set.
struct Patch<'a> {
    world: &'a mut World,
    changes: &'a ChangeSet,
    holders: Holders,
    absent_targets: HashSet<Key>,
    stand_ins: StandIns,
    poses: &'a [Pose],
    precedence: Precedence,
    report: PatchReport,
}

const REMOVED: &str = "the game has removed it, so it stays absent";
const AMBIGUOUS: &str =
    "it refers to an entity that has several instances and is no template, so the reference is null";

impl Patch<'_> {
    fn warn(&mut self, key: Key, ty: ComponentType, problem: &str) {
        let entity = label(key, self.changes.names.get(&key));
        self.report.warnings.push(Diagnostic::warning(format!("`{ty}` of {entity}: {problem}")));
    }

    /// Counts the instances of the templates that go. If the game has precedence, they lose their guids, and so
    /// become its own.
    fn orphan_instances(&mut self) {
        let mut members = HashSet::default();
        for key in self.changes.destroyed().map(Key::of) {
            let &[template, ref instances @ ..] = self.holders.of(key) else { continue };
            if instances.is_empty()
                || !self.world.has::<Prefab>(template)
                || !self.holders.is_template_root(self.world, template)
            {
                continue;
            }
            members.extend(
                self.world.group_of(template).iter().copied().filter_map(|member| key_of(self.world, member)),
            );
            self.report.orphans += instances.len();
            // A template that goes as another comes has probably been moved.
            if self.changes.created.iter().all(|table| table.column::<Prefab>().is_none()) {
                continue;
            }
            let name = label(key, self.changes.names.get(&key));
            let fate = if self.precedence == Precedence::Game { "stay as they are" } else { "go with it" };
            let message =
                format!("the template {name} is gone, and its instances ({}) {fate}", instances.len());
            let help = "if its file was only moved, give the prefab's root an `id` before moving it";
            self.report.warnings.push(Diagnostic::warning(message).with_help(help));
        }
        self.holders.forget_groups();
        if self.precedence == Precedence::Game {
            for key in self.changes.destroyed().map(Key::of).filter(|key| members.contains(key)) {
                for holder in self.holders.take(key) {
                    match self.world.has::<Prefab>(holder) {
                        true => self.holders.add(key, holder),
                        false => self.world.remove::<EntityGuid>(holder),
                    }
                }
            }
        }
    }

    fn destroy(&mut self, keys: &[Key]) {
        let holders: Vec<_> = keys.iter().flat_map(|&key| self.holders.take(key)).collect();
        self.world.despawn_each(&holders);
        self.report.destroyed += holders.len();
    }

    fn create(&mut self, tables: Vec<Vec<ColumnRows>>, scene: Option<SceneId>) -> Result<()> {
        for (guid, entity) in self.changes.created().zip(self.world.store.upcoming_entities()) {
            self.holders.add(Key::of(guid), entity);
        }
        for (mut columns, packed) in tables.into_iter().zip(&self.changes.created) {
            for column in columns.iter_mut().filter(|column| column.ty().has_entities()) {
                let ColumnValues::Each(values) = &mut column.values else { continue };
                for (row, guid) in packed.guids().enumerate() {
                    let mut is_ambiguous = false;
                    let mut original =
                        |key| self.holders.original(self.world, key).inspect_err(|_| is_ambiguous = true);
                    values.map_entities(row..row + 1, &mut |entity| {
                        self.stand_ins
                            .key_of(entity)
                            .map_or(entity, |key| original(key).unwrap_or(Entity::NULL))
                    });
                    if is_ambiguous {
                        self.warn(Key::of(guid), values.ty(), AMBIGUOUS);
                    }
                }
            }
            columns.extend(scene.map(SceneId::column));
            self.world.spawn_rows(columns, packed.rows)?;
            self.report.created += packed.rows;
        }
        Ok(())
    }

    fn join(&mut self, key: Key, is_new: bool, joined: &[Key]) -> Result<()> {
        let entities_before = self.world.len();
        let mut is_missing = false;
        for (at, root) in self.holders.of(key).to_vec().into_iter().enumerate() {
            if is_new {
                self.world.add_default::<Buffer<Linked>>(root)?;
            }
            match self.world.has::<Buffer<Linked>>(root) {
                true => regroup::join(self.world, &mut self.holders, root, at == 0, joined)?,
                false => is_missing = true,
            }
        }
        if is_missing {
            self.warn(key, ComponentType::of::<Buffer<Linked>>(), REMOVED);
        }
        self.report.created += self.world.len() - entities_before;
        Ok(())
    }

    fn change(
        &mut self,
        key: Key,
        ty: ComponentType,
        change: &ComponentChange,
        new: Option<ComponentRef>,
    ) -> Result<()> {
        // Only an original is ever a template.
        let holders = self.holders.of(key).iter().take(if ty.stays_with_template() { 1 } else { usize::MAX });
        let (mut having, lacking): (Vec<_>, Vec<_>) =
            holders.partition(|&&holder| self.world.get_value(holder, ty).is_some());
        match change {
            ComponentChange::Regroup { .. } => return Ok(()),
            ComponentChange::Add { .. } if !having.is_empty() && self.precedence == Precedence::Scene => {
                self.warn(key, ty, "the game had added it already, and the baked value replaces that")
            }
            ComponentChange::Add { .. } => {}
            _ if !lacking.is_empty() => self.warn(key, ty, REMOVED),
            _ => {}
        }
        match (change, new) {
            (ComponentChange::Remove, _) => {
                having.into_iter().for_each(|holder| self.world.remove_type(holder, ty))
            }
            (&ComponentChange::SetEnabled(is_enabled), _) if ty.is_enableable() => {
                having
                    .into_iter()
                    .try_for_each(|holder| self.world.set_type_enabled(holder, ty, is_enabled))?;
            }
            (&ComponentChange::Add { is_enabled, ref value }, Some(new)) => {
                if self.precedence == Precedence::Game {
                    self.weigh((key, ty), None, value, std::mem::take(&mut having));
                }
                having.extend(lacking);
                self.write(key, ty, &having, |_| new.to_value())?;
                having
                    .into_iter()
                    .try_for_each(|holder| self.world.set_type_enabled(holder, ty, is_enabled))?;
            }
            (ComponentChange::Set { before, after }, Some(new)) => {
                let mut posed = Vec::new();
                let mut resized = None;
                if let Some(pose) = self.poses.iter().find(|pose| pose.ty == ty) {
                    (posed, having) =
                        having.into_iter().partition(|&holder| self.keeps_pose(key, holder, ty));
                    resized = pose
                        .resized
                        .and_then(|resized| resized(before, after))
                        .filter(|after| **after != **before);
                }
                self.set_fields(key, new, [before, after], having)?;
                if let Some(resized) = resized {
                    self.set_fields(key, new, [before, &resized], posed)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives `holders` those fields of `new` that differ between the two baked values.
    fn set_fields(
        &mut self,
        key: Key,
        new: ComponentRef,
        [before, after]: [&[u8]; 2],
        holders: Vec<Entity>,
    ) -> Result<()> {
        for (after, holders) in self.weigh((key, new.ty()), Some(before), after, holders) {
            // A value that is beyond the decoder's limits cannot be taken apart, and is written whole.
            let value = |current: Option<ComponentRef>| {
                merged(current.unwrap_or(new), new, [before, &after]).or_else(|_| new.to_value())
            };
            self.write(key, new.ty(), &holders, value)?;
        }
        Ok(())
    }

    /// Reports the conflicts among `holders`. Sorts those that are to be written by the baked value that says which
    /// of their fields are.
    fn weigh(
        &mut self,
        (key, ty): (Key, ComponentType),
        before: Option<&[u8]>,
        after: &[u8],
        holders: Vec<Entity>,
    ) -> BTreeMap<Vec<u8>, Vec<Entity>> {
        let mut dispute =
            Dispute::new(self.changes, (key, ty), before, after, self.precedence, &self.absent_targets);
        let mut sorted: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut undisputed = holders;
        match self.precedence {
            // There may be a million instances, and a reload should not wait for a report on each.
            Precedence::Scene => drop(undisputed.first().and_then(|&first| dispute.weigh(self.world, first))),
            Precedence::Game => undisputed.retain(|&holder| match dispute.weigh(self.world, holder) {
                Some(partial) if partial != after => {
                    sorted.entry(partial).or_default().push(holder);
                    false
                }
                _ => true,
            }),
        }
        sorted.insert(after.to_vec(), undisputed);
        sorted.retain(|written, _| Some(&written[..]) != before);
        self.report.conflicts.append(&mut dispute.conflicts);
        sorted
    }

    fn keeps_pose(&self, key: Key, holder: Entity, pose: ComponentType) -> bool {
        let world = &*self.world;
        let template = self.holders.of(key)[0];
        holder != template
            && world.has::<Prefab>(template)
            && (self.holders.is_template_root(world, template)
                || world.components(holder).any(|value| value.ty().is_in_write_group_of(pose)))
    }

    /// Gives each of `holders` the value that `value_for` makes of the one that it has.
    fn write(
        &mut self,
        key: Key,
        ty: ComponentType,
        holders: &[Entity],
        value_for: impl Fn(Option<ComponentRef>) -> Result<ComponentValue>,
    ) -> Result<()> {
        let rest = if ty.is_shared() { &self.move_whole_tables(ty, holders, &value_for)? } else { holders };
        let mut is_ambiguous = false;
        for &holder in rest {
            let mut value = value_for(self.world.get_value(holder, ty))?;
            value.map_entities(&mut |entity| {
                let target = self
                    .stand_ins
                    .key_of(entity)
                    .map_or(Ok(entity), |key| self.holders.resolve(self.world, holder, key));
                is_ambiguous |= target.is_err();
                target.unwrap_or(Entity::NULL)
            });
            self.world.add_value(holder, value)?;
        }
        if is_ambiguous {
            self.warn(key, ty, AMBIGUOUS);
        }
        Ok(())
    }

    /// Relabels the tables that hold nothing but `holders`, and gives the holders that lie elsewhere.
    fn move_whole_tables(
        &mut self,
        ty: ComponentType,
        holders: &[Entity],
        value_for: impl Fn(Option<ComponentRef>) -> Result<ComponentValue>,
    ) -> Result<Vec<Entity>> {
        let mut places = HashMap::default();
        let mut tables = Vec::new();
        let table_of = |holder: &Entity| self.world.store.locate(*holder).map(|location| location.table);
        // Instances that were made together lie together, so runs are long.
        for run in holders.chunk_by(|a, b| table_of(a) == table_of(b)) {
            let Some(table) = table_of(&run[0]) else { continue };
            let at = *places.entry(table).or_insert(tables.len());
            if at == tables.len() {
                tables.push((table, Vec::new()));
            }
            tables[at].1.extend_from_slice(run);
        }
        let mut rest = Vec::new();
        for (table, holders) in tables {
            if self.world.store.table(table).len() == holders.len() {
                let value = value_for(self.world.get_value(holders[0], ty))?;
                self.world.reshape_table(table, vec![ColumnRows::of_value(value)], |_| false)?;
            } else {
                rest.extend(holders);
            }
        }
        Ok(rest)
    }
}

impl fmt::Debug for Patcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patcher").field("scene", &self.scene).finish_non_exhaustive()
    }
}
