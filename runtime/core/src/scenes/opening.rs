//! Opening a scene, and loading its sections. A scene that was put away comes back as it was left.

use std::sync::Arc;

use kiln_ecs_base::diagnostic::Result;

use super::catch_up::{CatchUpReport, KnownChanges, catch_up};
use super::streaming::{Arrival, Shipment};
use super::update::Update;
use crate::component::Registry;
use crate::diff::{ChangeSet, Moves, PatchReport, Patcher, Precedence};
use crate::entity_scene::{
    Baseline, EntityScene, OpenScene, SceneId, SceneOrigin, SceneSection, ScenesPutAway, Sections,
};
use crate::packing::{BakedRecord, BakedTables, Records};
use crate::world::World;

/// A scene that is about to be opened. Making one needs no world, so it can be done on another thread.
pub struct Opening {
    /// With the sections that are to be loaded.
    scene: OpenScene,
    /// If it was put away: the id that it had, and how it has changed since.
    earlier: Option<(SceneId, Update)>,
    report: PatchReport,
}

impl World {
    /// The oldest scene from `origin` that was put away.
    #[doc(hidden)]
    pub fn find_put_away(&self, origin: &SceneOrigin) -> Option<(SceneId, OpenScene)> {
        let mut scenes = self.resource::<ScenesPutAway>()?.0.iter();
        scenes.find(|(_, scene)| scene.origin == *origin).map(|(&id, scene)| (id, scene.clone()))
    }
}

impl Opening {
    /// Catches the memories of the `earlier` scene, if there is one, up with the baseline of `scene`.
    pub fn new(
        mut scene: OpenScene,
        earlier: Option<(SceneId, OpenScene)>,
        precedence: Precedence,
        registry: &Registry,
    ) -> Result<Self> {
        let mut report = PatchReport::default();
        let Some((id, mut earlier)) = earlier else { return Ok(Self { scene, earlier: None, report }) };
        let sections_as_left = std::mem::replace(&mut earlier.sections, Sections::NONE);
        if scene.sections == Sections::ALL {
            scene.sections = sections_as_left;
        }
        let mut update = Update::new(&earlier, &scene.baseline, registry)?;
        let memories = update.follow(&earlier.memories, &Sections::NONE, precedence, &mut report.unplaced)?;
        scene.memories = memories.unwrap_or_default();
        report.pairs = std::mem::take(&mut update.pairs);
        Ok(Self { scene, earlier: Some((id, update)), report })
    }

    /// What has to arrive.
    pub fn shipment(&self, registry: &Registry) -> Shipment {
        Shipment::new(&self.scene, self.scene.sections.clone(), registry)
    }

    /// Records the scene as open under `id`, just before its entities are woken. Returns the pairs and the unplaced
    /// progress of a scene that was put away.
    pub fn enter(&mut self, world: &mut World, id: SceneId) -> PatchReport {
        let mut scene = OpenScene { sections: Sections::NONE, ..self.scene.clone() };
        if let Some((earlier, update)) = &self.earlier {
            let put_away = world.resource_or_default::<ScenesPutAway>().0.remove(earlier);
            // What its memories refer to may have been redirected while it was being read.
            for (section, latest) in put_away.iter().flat_map(|put_away| put_away.memories.0.iter()) {
                scene.memories.edit().entry(*section).and_modify(|memory| {
                    memory.outward.iter_mut().zip(&latest.outward).for_each(|(own, latest)| *own = *latest);
                });
            }
            earlier.update_absences(world, id, &update.moves, &|key| {
                update.new.get(key).map(BakedRecord::section)
            });
        }
        world.enter_scene(id, scene);
        std::mem::take(&mut self.report)
    }
}

/// Opens `scene` under `id`, or else a new one. A scene that was baked from its source can bring the `patcher` for `id`,
/// and the `changes` that create all of it. If it was put away and has changed since, `precedence` decides.
pub fn open(
    world: &mut World,
    id: Option<SceneId>,
    scene: OpenScene,
    (patcher, changes): (Option<&mut Patcher>, Option<ChangeSet>),
    precedence: Precedence,
) -> Result<(SceneId, CatchUpReport)> {
    let earlier = world.find_put_away(&scene.origin);
    let is_plain = earlier.is_none() && scene.sections == Sections::ALL;
    let mut report = CatchUpReport::default();
    if let (true, Baseline::File(file)) = (is_plain, &scene.baseline) {
        return Ok((file.spawn_all(world, id, scene.origin)?, report));
    }
    let id = id.unwrap_or_else(|| world.new_scene_id(&scene.origin));
    if is_plain {
        // Opening a scene that was baked from its source is catching up from nothing.
        let nothing = Records::default();
        world.enter_scene(id, OpenScene::new(scene.origin, Sections::ALL, Baseline::Baked(nothing.clone())));
        world.note_unseen(id, Sections::ALL);
        let known = changes.map(|changes| KnownChanges { from: nothing, changes });
        let mut own = Patcher::for_scene(id);
        let report =
            catch_up(world, (id, patcher.unwrap_or(&mut own)), &scene.baseline, known, Precedence::Scene);
        return Ok((id, report.inspect_err(|_| id.unload(world))?));
    }
    let mut opening = Opening::new(scene, earlier, precedence, world.registry())?;
    let shipment = opening.shipment(world.registry());
    Arrival::at_once(world, id, shipment, &mut |world| report.patch = opening.enter(world, id))?;
    Ok((id, report))
}

/// Loads a section from the scene's baseline and the section's memory. `scene` is its [current](SceneId::current) id.
pub fn load_section(world: &mut World, scene: SceneId, section: SceneSection) -> Result<()> {
    let state = scene.require_state(world)?;
    state.check_loadable(section)?;
    if state.sections.contains(section) {
        return Ok(());
    }
    Arrival::at_once(
        world,
        scene,
        Shipment::new(state, Sections::only(section), world.registry()),
        &mut |_| {},
    )
}

impl EntityScene {
    /// Loads every section, as a new copy of the scene. If a copy from the same file was
    /// [put away](SceneId::put_away), that comes back as it was left.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let level = EntityScene::read("level.entities")?.load(&mut world)?;
    /// level.unload(&mut world);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a type is unknown or has changed too much, or a value is damaged. The world is then untouched.
    pub fn load(&self, world: &mut World) -> Result<SceneId> {
        let scene = OpenScene::new(self.origin(), Sections::ALL, Baseline::File(self.clone()));
        Ok(open(world, None, scene, (None, None), Precedence::Game)?.0)
    }

    /// Loads one section into the copy `scene`, unless it is there. A section that was unloaded comes back as it was
    /// left. Start a copy with [`SceneId::new`].
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let file = EntityScene::read("island.entities")?;
    /// let island = SceneId::new(&mut world);
    /// file.load_section(&mut world, island, SceneSection(0))?;
    /// file.load_section(&mut world, island, SceneSection(1))?;
    /// island.unload_section(&mut world, SceneSection(1))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`load`](Self::load); also if there is no such section, or if section 0 is not loaded first.
    pub fn load_section(&self, world: &mut World, scene: SceneId, section: SceneSection) -> Result<()> {
        let id = scene.current(world);
        let own = Baseline::File(self.clone());
        if id.state(world).is_some_and(|state| state.baseline.is(&own)) {
            return load_section(world, id, section);
        }
        let mut state = id.state(world).cloned().unwrap_or_else(|| {
            let mut loaded = Sections::NONE;
            id.sections_from_files(world).into_iter().for_each(|section| loaded.set(section, true));
            OpenScene::new(self.origin(), loaded, own.clone())
        });
        if !state.memories.0.contains_key(&section) {
            section.check_in(self)?;
        }
        section.check_turn(&state.sections)?;
        if state.sections.contains(section) {
            return Ok(());
        }
        let registry = &world.registry().clone();
        let mut moves = Moves::default();
        let mut baseline = own.clone();
        if !state.baseline.is(&own) {
            // The scene came from another edition of the file. The memories follow this one.
            let earlier = OpenScene { sections: Sections::NONE, ..state.clone() };
            let update = Update::new(&earlier, &own, registry)?;
            let memories =
                update.follow(&state.memories, &Sections::NONE, Precedence::Game, &mut Vec::new())?;
            state.memories = memories.unwrap_or(state.memories);
            moves = update.moves;
            if state.sections != Sections::NONE {
                // The loaded sections keep their baseline.
                let mut tables = BakedTables::default();
                tables.append(state.baseline.tables(&state.sections, registry)?);
                tables.append(own.tables(&Sections::only(section), registry)?);
                baseline = Baseline::Resumed(Arc::new(tables));
            }
        }
        state.baseline = own;
        let shipment = Shipment::new(&state, Sections::only(section), registry);
        state.baseline = baseline;
        let mut state = Some(state);
        Arrival::at_once(world, id, shipment, &mut |world| {
            id.update_absences(world, id, &moves, &|_| None);
            state.take().into_iter().for_each(|state| world.enter_scene(id, state));
        })
    }
}
