//! Bringing sections into a world over several frames.
//!
//! | Stage | Where | Does |
//! |---|---|---|
//! | decoding | background | turns the sections into columns, with their child lists and matrices |
//! | reserving | between frames | makes a dormant table for each, and gives its rows their handles |
//! | searching | between frames | finds the entities of other sections that they refer to |
//! | linking | background | fills in the references |
//! | indexing | between frames | notes the parent or owner of each entity |
//! | waking | between two frames | hands each table its columns |
//!
//! Searching, linking and indexing are left out if there are no references. Nothing shows in the world before the last stage.

use std::mem;
use std::task::{Poll, ready};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::decoded::DecodedSections;
use super::search::GuidSearch;
use super::{Background, Deadline, HANDLES_IN_A_STEP, Shipment, Task};
use crate::component::ComponentType;
use crate::entity_scene::{Baseline, SceneId, SceneSection, Sections};
use crate::storage::{ColumnRows, TableId};
use crate::world::World;

/// It belongs to one world, until that is restored.
pub struct Arrival {
    scene: SceneId,
    shipment: Shipment,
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
        Self { scene, shipment, stage, decoded, dormant: Vec::new(), rows_left: 0, handles: Vec::new() }
    }

    pub fn baseline(&self) -> &Baseline {
        &self.shipment.baseline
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
                    let outside = ready!(search.advance(world, deadline));
                    let decoded = mem::take(&mut self.decoded);
                    let own = mem::take(&mut self.handles);
                    self.stage =
                        ArrivalStage::Linking(background.start(move || Ok(decoded.link(own, outside))));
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
            // A file keeps no reference into any other section.
            let section = matches!(self.shipment.baseline, Baseline::File(_)).then_some(SceneSection::MAIN);
            let wanted = mem::take(&mut self.decoded.wanted_keys);
            self.stage = ArrivalStage::Searching(GuidSearch::new(world, self.scene, section, wanted));
        } else {
            self.stage = ArrivalStage::Indexing;
        }
        Ok(())
    }

    /// Makes all the entities appear.
    pub fn wake(&mut self, world: &mut World) {
        let columns = self.decoded.tables.iter_mut().map(|table| {
            table.columns.push(self.scene.column());
            mem::take(&mut table.columns)
        });
        let woken = world.wake_tables(self.dormant.drain(..).zip(columns), &mut self.decoded.links);
        if let Some(tables) = self.decoded.right_matrices.take() {
            world.note_right_matrices(&woken, tables);
        }
        if let Sections::Only(sections) = &self.shipment.sections {
            sections.iter().for_each(|&section| self.scene.despawn_ownerless(world, section));
        }
    }

    /// Gives up the handles of the entities that have not appeared.
    pub fn abandon(&mut self, world: &mut World) {
        self.dormant.drain(..).for_each(|table| world.abandon_dormant_table(table));
    }
}
