//! Bringing a scene's entities up to what it bakes to now.
//!
//! The steps: compare the world's baseline with the target, within the loaded sections; recognise templates that
//! have only moved; patch the world; and make the target its baseline. If any step fails, the world and its baseline
//! stay as they were, so the next catch-up has the lost changes too.

use std::path::PathBuf;

use kiln_ecs_base::diagnostic::Result;

use crate::component::ComponentType;
use crate::diff::{ChangeSet, PatchReport, Patcher, Precedence, moved_templates};
use crate::entity_scene::{Baseline, EntityScene, OpenScene, SceneId, SceneOrigin, SceneSection, Sections};
use crate::packing::{BakedRecord, Records};
use crate::transform::{LocalToWorld, LocalTransform};
use crate::world::World;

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
}

impl CatchUpReport {
    /// Whether the scene is as it was. A save from before scenes had owners gains them, which does not count.
    pub fn is_unchanged(&self) -> bool {
        self.changes.only_gives_owners()
    }
}

/// The changes to a target from an earlier output, which spare the comparison if that is the world's baseline.
pub struct KnownChanges {
    pub from: Records,
    pub changes: ChangeSet,
}

/// `patcher` is for `scene`, which is no alias.
pub fn catch_up(
    world: &mut World,
    (scene, patcher): (SceneId, &mut Patcher),
    target: &Baseline,
    known: Option<KnownChanges>,
    precedence: Precedence,
) -> Result<CatchUpReport> {
    let state = scene.require_state(world)?;
    let mut report = CatchUpReport::default();
    if !state.baseline.is(target) {
        let [mut old, new] = state.baseline.records_against(target, &state.sections, world)?;
        report.changes = match known {
            Some(known) if known.from.ptr_eq(&old) && state.sections == Sections::ALL => known.changes,
            _ => changes_within(&state.sections, &old, &new),
        };
        let moves = moved_templates(&report.changes, &mut old, &new)?;
        if !moves.is_empty() {
            report.changes = changes_within(&state.sections, &old, &new);
        }
        if !report.changes.is_empty() || !moves.is_empty() {
            patcher.lacks_sections = state.sections != Sections::ALL;
            report.patch = patcher.apply_with(&report.changes, &moves, precedence, world)?;
        }
    }
    // A matrix that is worked out from a local transform says nothing that the latter does not.
    report.patch.conflicts.retain(|conflict| {
        conflict.component != ComponentType::of::<LocalToWorld>()
            || !world.has::<LocalTransform>(conflict.entity)
    });
    if let Some(state) = scene.state_mut(world) {
        state.baseline = target.clone();
    }
    if let Baseline::File(file) = target {
        file.list_sections(world, scene);
    }
    Ok(report)
}

/// Opens a scene that was baked from its source, which is catching up from nothing. `changes` create all of `output`.
pub fn open_baked(
    world: &mut World,
    (scene, patcher): (SceneId, &mut Patcher),
    (origin, sections): (SceneOrigin, Sections),
    output: &Baseline,
    changes: Option<ChangeSet>,
) -> Result<CatchUpReport> {
    let nothing = Records::default();
    world.enter_scene(scene, OpenScene::new(origin, sections, Baseline::Baked(nothing.clone())));
    let known = changes.map(|changes| KnownChanges { from: nothing, changes });
    catch_up(world, (scene, patcher), output, known, Precedence::Scene).inspect_err(|_| scene.unload(world))
}

/// An entity that moves into an unloaded section goes, and one that comes out of it is new.
fn changes_within(sections: &Sections, old: &Records, new: &Records) -> ChangeSet {
    let is_loaded = |record: &&BakedRecord| *sections == Sections::ALL || sections.contains(record.section());
    ChangeSet::of_pairs(old, old.differences(new).map(|pair| pair.map(|record| record.filter(is_loaded))))
}

/// Loads a section from the scene's baseline, so that it fits the others. `scene` is no alias.
pub fn load_section(world: &mut World, scene: SceneId, section: SceneSection) -> Result<()> {
    let state = scene.require_state(world)?;
    state.check_loadable(section)?;
    if state.sections.contains(section) {
        return Ok(());
    }
    let records = match state.baseline.clone() {
        Baseline::File(file) => return file.load_section(world, scene, section),
        Baseline::Baked(records) => records,
        Baseline::Resumed(_) => unreachable!("it has only the sections that are loaded"),
    };
    let created = records.iter().filter(|record| record.section() == section);
    let changes = ChangeSet::of_pairs(&Records::default(), created.map(|record| [None, Some(record)]));
    // Observers are told when the batch ends, and then find the section loaded.
    world.scene_batch(|world| {
        let mut patcher = Patcher::for_scene(scene);
        patcher.lacks_sections = true;
        patcher.apply(&changes, world)?;
        scene.note_loaded(world, section);
        Ok(())
    })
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
