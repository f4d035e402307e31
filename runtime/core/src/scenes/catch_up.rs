//! Bringing a scene's entities up to what it bakes to now.
//!
//! The steps: compare the world's baseline with the target; pair the objects whose guids have changed; update the memories
//! of the sections that are not loaded; patch the others; and make the target the baseline. If any step fails, the world and its
//! baseline stay as they were, so the next catch-up has the lost changes too.

use std::path::PathBuf;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::handover::Handovers;
use super::references::patch;
use super::remembering::Comparer;
use super::unloading::row_of;
use super::update::Update;
use super::waiting_links::end_waiting_links;
use crate::component::{ComponentType, EntityGuid};
use crate::diff::{ChangeSet, PatchReport, Patcher, Precedence, Unplaced};
use crate::entity_scene::{Baseline, EntityScene, Memories, SceneId, Sections};
use crate::packing::{BakedRecord, Key, Records};
use crate::transform::{LocalToWorld, LocalTransform};
use crate::world::{Absence, World};

/// What became of one scene after a restore or a resume.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CatchUp {
    /// The scene, by the id that its entities carry.
    pub scene: SceneId,
    /// As [`SceneId::path`].
    pub path: Option<PathBuf>,
    /// What was done; or why the scene could not be read or patched, and then its entities are as they were saved.
    pub outcome: Result<CatchUpReport>,
}

impl CatchUp {
    #[doc(hidden)]
    pub fn new(scene: SceneId, path: Option<PathBuf>, outcome: Result<CatchUpReport>) -> Self {
        Self { scene, path, outcome }
    }
}

/// What catching up did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CatchUpReport {
    /// How the scene had changed. `Display` lists that.
    #[doc(hidden)]
    pub changes: ChangeSet,
    /// What that came to in the world, with each conflict.
    pub patch: PatchReport,
    has_changed_memories: bool,
}

impl CatchUpReport {
    /// Whether the scene is as it was. A save from before scenes had owners gains them, which does not count.
    pub fn is_unchanged(&self) -> bool {
        self.changes.only_gives_owners() && self.patch.pairs.is_empty() && !self.has_changed_memories
    }
}

/// The changes to a target from an earlier output, which spare the comparison if that is the world's baseline.
pub struct KnownChanges {
    pub from: Records,
    pub changes: ChangeSet,
}

/// Brings a scene up to `target`. `scene` is its [current](SceneId::current) id, and `patcher` is for that id.
pub fn catch_up(
    world: &mut World,
    (scene, patcher): (SceneId, &mut Patcher),
    target: &Baseline,
    known: Option<KnownChanges>,
    precedence: Precedence,
) -> Result<CatchUpReport> {
    let state = scene.require_state(world)?.clone();
    let mut report = CatchUpReport::default();
    let mut handovers = Handovers::default();
    if !state.baseline.is(target) {
        let update = Update::new(&state, target, world.registry())?;
        let loaded = &state.sections;
        report.changes = match known {
            Some(known) if known.from.ptr_eq(&update.old) && *loaded == Sections::ALL => known.changes,
            _ => {
                let missing = update.missing_from(&state.memories)?;
                let astray = entities_of(world, patcher, &update, missing).map(|found| found.0).collect();
                update.changes_within(loaded, &astray)
            }
        };
        let mut unplaced = unplaced(world, patcher, &update, &report.changes)?;
        let memories = update.follow(&state.memories, loaded, precedence, &mut unplaced)?;
        let leaving = leaving_for_other_sections(world, (scene, patcher), &update, &report.changes);
        let changed = report.changes.destroyed().chain(report.changes.edited()).map(Key::of);
        let providers = changed.filter(|&key| update.old.get(key).is_some_and(Handovers::concern)).collect();
        for (key, entity) in entities_of(world, patcher, &update, providers).collect::<Vec<_>>() {
            if let Some(old) = update.old.get(key) {
                handovers.note(world, entity, old, update.new.get(key), precedence);
            }
        }
        let absences = world.absences().to_vec();
        scene.update_absences(world, scene, &update.moves, &|key| {
            update.new.get(key).map(BakedRecord::section)
        });
        world.edit_absences(&mut |all| all.extend_from_slice(&leaving));
        report.has_changed_memories = memories.is_some() && update.has_changed_unloaded(&state);
        set_memories(world, scene, memories.as_ref().unwrap_or(&state.memories));
        if !report.changes.is_empty() || !update.moves.is_empty() {
            report.patch =
                patch(world, (scene, patcher), (&report.changes, &update.moves), target, precedence)
                    .inspect_err(|_| {
                        world.edit_absences(&mut |all| all.clone_from(&absences));
                        set_memories(world, scene, &state.memories);
                    })?;
        }
        report.patch.pairs = update.pairs;
        report.patch.unplaced = unplaced;
        scene.end_absences(world, &HashMap::default());
        end_waiting_links(world);
    }
    if let Some(state) = scene.state_mut(world) {
        state.baseline = target.clone();
    }
    if let Baseline::File(file) = target {
        file.list_sections(world, scene);
    }
    report.patch.conflicts.extend(handovers.finish(world, (scene, patcher), target, &Sections::ALL)?);
    // A matrix that is worked out from a local transform says nothing that the latter does not.
    report.patch.conflicts.retain(|conflict| {
        conflict.component != ComponentType::of::<LocalToWorld>()
            || !world.has::<LocalTransform>(conflict.entity)
    });
    Ok(report)
}

/// The objects that `changes` destroy, and that the game had changed. One that the game has despawned counts only if
/// it may have come back as another.
fn unplaced(
    world: &World,
    patcher: &mut Patcher,
    update: &Update,
    changes: &ChangeSet,
) -> Result<Vec<Unplaced>> {
    let records: Vec<_> = changes.destroyed().filter_map(|guid| update.old.get(Key::of(guid))).collect();
    let keys: Vec<_> = records.iter().map(|record| update.key_before(Key::of(record.guid()))).collect();
    let key_of = |entity| match world.get::<EntityGuid>(entity) {
        Some(guid) => update.moves.key(Key::of(guid.0)),
        None => world
            .absence(entity)
            .and_then(|absence| absence.key)
            .map_or(Key(0), |key| update.moves.key(Key(key))),
    };
    let mut unplaced = Vec::new();
    for (record, entity) in records.into_iter().zip(patcher.find(world, &keys)) {
        let has_progress = match entity.map(|entity| row_of(world, entity)) {
            Some(row) => !row.is_ok_and(|row| Comparer::new(&row).is_as_baked(0, record, &key_of)),
            None => update.has_new_objects || update.new.get(Key::of(record.guid())).is_some(),
        };
        unplaced.extend(has_progress.then(|| update.unplaced(record)));
    }
    Ok(unplaced)
}

fn set_memories(world: &mut World, scene: SceneId, memories: &Memories) {
    if let Some(state) = scene.state_mut(world) {
        state.memories = memories.clone();
    }
}

/// The entities that the update moves into a section that is not loaded.
fn leaving_for_other_sections(
    world: &World,
    (scene, patcher): (SceneId, &mut Patcher),
    update: &Update,
    changes: &ChangeSet,
) -> Vec<Absence> {
    let keys = changes.destroyed().map(Key::of).filter(|&key| update.new.get(key).is_some()).collect();
    let absence = |(key, entity): (Key, Entity)| {
        let section = update.new.get(key)?.section().0;
        Some(Absence { handle: entity.to_bits(), scene: scene.0, section, key: Some(key.0) })
    };
    entities_of(world, patcher, update, keys).filter_map(absence).collect()
}

/// The entities of those objects that have one. `keys` are the objects' new keys.
fn entities_of(
    world: &World,
    patcher: &mut Patcher,
    update: &Update,
    keys: Vec<Key>,
) -> impl Iterator<Item = (Key, Entity)> + use<> {
    let old_keys: Vec<_> = keys.iter().map(|&key| update.key_before(key)).collect();
    keys.into_iter().zip(patcher.find(world, &old_keys)).filter_map(|(key, entity)| Some((key, entity?)))
}

impl EntityScene {
    /// Brings a scene that is open in `world` up to this edition of it: new objects appear, removed ones go, and
    /// changed fields are written. What the game has despawned stays gone.
    ///
    /// ```standalone_crate
    /// use kiln_ecs::diff::{OutputFilter, Precedence};
    /// use kiln_ecs::guid::Guid;
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone, Debug, PartialEq)]
    /// struct Chest { capacity: u32, coins: u32 }
    ///
    /// let level = |capacity, coins| {
    ///     let mut baked = World::new();
    ///     baked.spawn((kiln_ecs::EntityGuid(Guid::from_bits(1)), Chest { capacity, coins }));
    ///     EntityScene::from_world(&baked, &OutputFilter::new())
    /// };
    /// let mut game = World::new();
    /// let scene = level(10, 10)?.load(&mut game)?;
    /// game.query::<&mut Chest, ()>().single_mut()?.coins = 0;
    ///
    /// let report = level(20, 20)?.catch_up(&mut game, scene, Precedence::Game)?;
    /// assert_eq!(game.read::<&Chest, ()>().single()?, &Chest { capacity: 20, coins: 0 });
    /// assert_eq!(report.patch.conflicts[0].field, ".coins");
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the scene is not open, a type is unknown or has changed too much, or a value is damaged. The world is then
    /// untouched.
    pub fn catch_up(
        &self,
        world: &mut World,
        scene: SceneId,
        precedence: Precedence,
    ) -> Result<CatchUpReport> {
        let scene = scene.current(world);
        catch_up(
            world,
            (scene, &mut Patcher::for_scene(scene)),
            &Baseline::File(self.clone()),
            None,
            precedence,
        )
    }
}
