//! Bringing sections into a world over several frames.
//!
//! | Stage | Where | Does |
//! |---|---|---|
//! | decoding | background | turns the sections into columns, with their child lists and matrices |
//! | reserving | between frames | makes a dormant table for each, and gives its rows their handles |
//! | searching | between frames | finds the entities of other sections that they refer to |
//! | linking | background | fills in the references |
//! | indexing | between frames | notes the parent or owner of each entity |
//! | waking | between two frames | hands each table its columns, and redirects the references to absent entities |
//!
//! Searching, linking and indexing are left out if there are no references. Nothing shows in the world before the last stage.

use std::mem;
use std::sync::Arc;
use std::task::{Poll, ready};

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::decoded::DecodedSections;
use super::orphans::{Stranded, cut_deleted_links};
use super::search::GuidSearch;
use super::{Background, Deadline, HANDLES_IN_A_STEP, Shipment, Task, release_handles};
use crate::component::ComponentType;
use crate::diff::{ChangeSet, Moves, Patcher, Precedence};
use crate::entity_scene::{Edition, Memory, OpenScene, SceneId, SceneSection, Sections, StoredMemory};
use crate::packing::Records;
use crate::scenes::handover::Handovers;
use crate::scenes::references::patch;
use crate::scenes::waiting_links::end_waiting_links;
use crate::storage::{ColumnRows, ComponentValue, TableId};
use crate::world::{Absence, Return, Returns, World};

/// Sections that are being loaded. It is invalid once its world has been restored.
pub struct Arrival {
    scene: SceneId,
    shipment: Shipment,
    is_streamed: bool,
    stage: ArrivalStage,
    decoded: DecodedSections,
    /// One for each of the first decoded tables.
    dormant: Vec<TableId>,
    /// The rows of the last of those that have no handle yet.
    rows_left: usize,
    /// Of all rows so far, if there are references.
    handles: Vec<Entity>,
}

enum ArrivalStage {
    Decoding(Task<DecodedSections>),
    Reserving,
    Searching(GuidSearch),
    Linking(Task<DecodedSections>),
    Indexing,
}

impl Arrival {
    pub fn start(world: &World, scene: SceneId, shipment: Shipment, background: &mut Background) -> Self {
        let copy = shipment.clone();
        let with_matrices = world.has_transform_system();
        let stage = ArrivalStage::Decoding(background.start(move || copy.decode(with_matrices)));
        let decoded = DecodedSections::default();
        Self {
            scene,
            shipment,
            is_streamed: true,
            stage,
            decoded,
            dormant: Vec::new(),
            rows_left: 0,
            handles: Vec::new(),
        }
    }

    /// Brings the sections into `world` now. `enter` is called once nothing can fail.
    pub(in crate::scenes) fn at_once(
        world: &mut World,
        scene: SceneId,
        shipment: Shipment,
        enter: &mut dyn FnMut(&mut World),
    ) -> Result<()> {
        let background = &mut Background::inline();
        let mut arrival = Self { is_streamed: false, ..Self::start(world, scene, shipment, background) };
        if let Poll::Ready(Err(error)) = arrival.advance(world, background, Deadline::Never) {
            arrival.abandon(world);
            release_handles(world, background, Deadline::Never);
            return Err(error);
        }
        enter(world);
        arrival.wake(world)
    }

    /// Whether its sections would still be loaded from the same baseline and memories.
    pub fn is_of(&self, scene: &OpenScene) -> bool {
        self.shipment.is_of(scene)
    }

    /// Goes on until it can [wake](Self::wake).
    pub fn advance(
        &mut self,
        world: &mut World,
        background: &mut Background,
        deadline: Deadline,
    ) -> Poll<Result<()>> {
        while !deadline.has_passed() {
            match &mut self.stage {
                ArrivalStage::Decoding(task) => {
                    self.decoded = ready!(task.poll(deadline))?;
                    let rows = self.decoded.rows();
                    world.expect_entities(rows);
                    if self.decoded.has_references {
                        self.handles.reserve_exact(rows);
                    }
                    self.stage = ArrivalStage::Reserving;
                }
                ArrivalStage::Reserving => self.reserve_some(world, background)?,
                ArrivalStage::Searching(search) => {
                    let found = ready!(search.advance(world, deadline));
                    let mut decoded = mem::take(&mut self.decoded);
                    for outside in decoded.outside.iter_mut().filter(|outside| outside.handle.is_null()) {
                        outside.handle = found.get(&outside.key).copied().unwrap_or(Entity::NULL);
                    }
                    let own = mem::take(&mut self.handles);
                    let (scene, memories) = (self.scene, self.shipment.memories.clone());
                    let link = move || decoded.link(own).list_returns(scene, &memories);
                    self.stage = ArrivalStage::Linking(background.start(link));
                }
                ArrivalStage::Linking(task) => {
                    self.decoded = ready!(task.poll(deadline))?;
                    self.stage = ArrivalStage::Indexing;
                }
                ArrivalStage::Indexing => {
                    if world.index_arriving_links(&mut self.decoded.links, HANDLES_IN_A_STEP) {
                        return Poll::Ready(Ok(()));
                    }
                }
            }
        }
        Poll::Pending
    }

    fn reserve_some(&mut self, world: &mut World, background: &mut Background) -> Result<()> {
        if let Some(&table) = self.dormant.last().filter(|_| self.rows_left > 0) {
            let handles = world.reserve_dormant_rows(table, self.rows_left.min(HANDLES_IN_A_STEP));
            self.rows_left -= handles.len();
            if self.decoded.has_references {
                self.handles.extend_from_slice(handles);
            }
        } else if let Some(next) = self.decoded.tables.get(self.dormant.len()) {
            let types = next.columns.iter().map(ColumnRows::ty).chain([ComponentType::of::<SceneId>()]);
            let (table, old_memory) = world.open_dormant_table(types.collect(), next.ordinals.len())?;
            self.dormant.push(table);
            self.rows_left = next.ordinals.len();
            if let Some(old_memory) = old_memory {
                background.discard(old_memory);
            }
        } else if self.decoded.has_references {
            let mut sections = Sections::NONE;
            let mut wanted = HashSet::default();
            for outside in &mut self.decoded.outside {
                let Some(section) =
                    outside.section.filter(|&section| !self.shipment.sections.contains(section))
                else {
                    continue;
                };
                if self.scene.is_section_loaded(world, section) {
                    sections.set(section, true);
                    wanted.insert(outside.key);
                } else {
                    outside.handle = world.new_stand_in();
                }
            }
            self.stage = ArrivalStage::Searching(GuidSearch::new(world, self.scene, sections, wanted));
        } else {
            self.stage = ArrivalStage::Indexing;
        }
        Ok(())
    }

    /// Makes all the entities appear. The scene is open by now.
    pub fn wake(&mut self, world: &mut World) -> Result<()> {
        let Self { scene, shipment, .. } = &*self;
        let (scene, shipment) = (*scene, shipment.clone());
        let retargeted = self.note_absent_targets(world);
        scene.note_loaded(world, &shipment.sections);
        self.note_returns(world)?;
        let outcome = world.scene_batch(|world| {
            let columns = self.decoded.tables.iter_mut().map(|table| {
                table.columns.push(scene.column());
                mem::take(&mut table.columns)
            });
            let woken = world.wake_tables(self.dormant.drain(..).zip(columns), &mut self.decoded.links);
            let mut outward = mem::take(&mut self.decoded.outward).into_iter();
            for &table in &woken.tables {
                let targets = outward.next().unwrap_or_default();
                // Such a list says more than the table does later on, so a deterministic load must not leave one.
                if let Some(table) = table {
                    world.note_streamed_references(table, self.is_streamed.then_some(targets));
                }
            }
            if let Some(tables) = self.decoded.right_matrices.take() {
                world.note_right_matrices(&woken, tables);
            }
            let mut returned = HashMap::default();
            for memory in shipment.memories.0.values() {
                self.complete(world, memory.get()?, &mut returned)?;
                cut_deleted_links(world, &mut self.decoded, memory.get()?);
            }
            world.redirect_everywhere(&retargeted);
            scene.end_absences(world, &returned);
            Ok(())
        });
        if let Some(returns) = world.resource_mut::<Returns>() {
            returns.arriving = 0;
        }
        let memories: Vec<_> = shipment.memories.0.values().map(StoredMemory::get).collect::<Result<_>>()?;
        let stranded = Stranded::sort_out(world, &self.decoded, &memories);
        let caught_up = self.catch_up(world, &memories);
        stranded.settle(world, scene);
        end_waiting_links(world);
        caught_up.and(outcome)
    }

    /// Lists the dead handles that the sections refer to as absent. Other sections may have come or gone since they
    /// were looked for, so it also returns those that the memories now have another handle for.
    fn note_absent_targets(&self, world: &mut World) -> HashMap<Entity, Entity> {
        let mut outward = HashMap::default();
        let memories = self.scene.state(world).map(|state| state.memories.of(&self.shipment.sections));
        memories
            .unwrap_or_default()
            .0
            .values()
            .for_each(|memory| outward.extend(memory.outward.iter().copied()));
        let mut retargeted = HashMap::default();
        let mut absences = Vec::new();
        for outside in self.decoded.outside.iter().filter(|outside| !outside.handle.is_null()) {
            let handle = outside.handle;
            retargeted
                .extend(outward.get(&outside.key).filter(|&&now| now != handle).map(|&now| (handle, now)));
            if let Some(SceneSection(section)) = outside.section.filter(|_| !world.is_alive(handle)) {
                absences.push(Absence {
                    handle: handle.to_bits(),
                    scene: self.scene.0,
                    section,
                    key: Some(outside.key.0),
                });
            }
        }
        if !absences.is_empty() {
            world.edit_absences(&mut |all| all.append(&mut absences));
        }
        retargeted
    }

    fn note_returns(&mut self, world: &mut World) -> Result<()> {
        let mut unseen = self.shipment.sections.clone();
        for (&section, memory) in self.shipment.memories.0.iter() {
            unseen.set(section, !memory.get()?.notes.was_seen);
        }
        world.note_unseen(self.scene, unseen);
        if !self.decoded.returns.is_empty() {
            world.checkpoint();
            let version = world.store.now();
            let returns = world.resource_or_default::<Returns>();
            returns.arriving = self.decoded.returns.len();
            returns
                .list
                .extend(self.decoded.returns.drain(..).map(|own| Arc::new(Return { version, ..own })));
        }
        Ok(())
    }

    /// Gives the entities what their records do not say, and lists those that were referred to in `returned`.
    fn complete(
        &self,
        world: &mut World,
        memory: &Memory,
        returned: &mut HashMap<u64, Entity>,
    ) -> Result<()> {
        for (key, value) in &memory.opaque {
            if let Some(entity) = self.decoded.entity(*key) {
                world.add_value(entity, value.as_ref().as_ref().to_value()?)?;
            }
        }
        for &(key, ty) in &memory.view {
            // It must not bring a component of the state along.
            let is_ready = |entity: &Entity| {
                ty.required().iter().all(|required| world.get_value(*entity, required.ty()).is_some())
            };
            if let Some((entity, value)) =
                self.decoded.entity(key).filter(is_ready).zip(ComponentValue::vacant(ty))
            {
                world.add_value(entity, value)?;
            }
        }
        for &key in &memory.notes.sceneless {
            self.decoded.entity(key).into_iter().for_each(|entity| world.remove::<SceneId>(entity));
        }
        for &(key, handle) in &memory.notes.handles {
            returned.extend(self.decoded.entity(key).map(|entity| (handle, entity)));
        }
        Ok(())
    }

    /// Patches the remembered entities with the updates that came while they were away.
    fn catch_up(&self, world: &mut World, memories: &[&Memory]) -> Result<()> {
        let baseline = &self.shipment.baseline;
        let mut handovers = Handovers::default();
        for memory in memories {
            for (key, name) in &memory.notes.removed {
                if let Some((entity, ty)) =
                    self.decoded.entity(*key).zip(world.registry().find_component(name).ok())
                {
                    world.remove_type(entity, ty);
                }
            }
            let changed = || memory.sources.iter().filter(|source| !matches!(source.now, Edition::Same));
            for source in changed().filter(|source| source.is_replaced) {
                if let Some(entity) = self.decoded.entity(source.key()) {
                    handovers.note(world, entity, &source.then, source.latest(), source.precedence);
                }
            }
            for precedence in [Precedence::Game, Precedence::Scene] {
                let sources = changed().filter(|source| source.precedence == precedence);
                let mut updates = sources.map(|source| [Some(&source.then), source.latest()]);
                let changes = ChangeSet::of_pairs(&Records::default(), &mut updates);
                if !changes.is_empty() {
                    let patcher = &mut Patcher::for_scene(self.scene);
                    patcher.only = Some(
                        memory.entities.iter().filter_map(|entity| self.decoded.entity(entity.0)).collect(),
                    );
                    patch(world, (self.scene, patcher), (&changes, &Moves::default()), baseline, precedence)?;
                }
            }
        }
        let patcher = &mut Patcher::for_scene(self.scene);
        handovers.finish(world, (self.scene, patcher), baseline, &self.shipment.sections).map(drop)
    }

    /// Gives up the handles of the entities that have not appeared.
    pub fn abandon(&mut self, world: &mut World) {
        self.dormant.drain(..).for_each(|table| world.abandon_dormant_table(table));
    }
}
