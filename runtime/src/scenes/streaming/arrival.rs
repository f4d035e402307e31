//! Bringing sections into a world over several frames.
//!
//! | Stage | Where | Does |
//! |---|---|---|
//! | decoding | background | turns the sections into columns |
//! | reserving | between frames | makes a dormant table for each, and gives its rows their handles |
//! | searching | between frames | finds the entities of other sections that they refer to |
//! | linking | background | fills in the references |
//! | waking | between two frames | hands each table its columns |
//!
//! Searching and linking are left out if there are no references. Nothing shows in the world before the last stage.

use std::mem;
use std::task::{Poll, ready};

use super::search::GuidSearch;
use super::shipment::{DecodedSections, DecodedTable};
use super::{Background, Deadline, HANDLES_IN_A_STEP, Shipment, Task};
use crate::component::ComponentType;
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::entity_scene::{Baseline, SceneId, SceneSection};
use crate::storage::{ColumnRows, TableId};
use crate::world::World;

/// It belongs to one world, until that is restored.
pub(crate) struct Arrival {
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
    Linking(Task<Vec<DecodedTable>>),
    Ready,
}

impl Arrival {
    pub(crate) fn start(scene: SceneId, shipment: Shipment, background: &mut Background) -> Self {
        let copy = shipment.clone();
        let stage = ArrivalStage::Decoding(background.start(move || copy.decode()));
        let decoded = DecodedSections::default();
        Self { scene, shipment, stage, decoded, dormant: Vec::new(), rows_left: 0, handles: Vec::new() }
    }

    pub(crate) fn baseline(&self) -> &Baseline {
        &self.shipment.baseline
    }

    /// Goes on until it can [wake](Self::wake).
    pub(crate) fn advance(
        &mut self,
        world: &mut World,
        background: &mut Background,
        deadline: Deadline,
    ) -> Poll<Result<()>> {
        while !deadline.has_passed() {
            match &mut self.stage {
                ArrivalStage::Decoding(task) => {
                    self.decoded = ready!(task.poll(deadline))?;
                    let rows = self.decoded.tables.iter().map(|table| table.rows).sum();
                    world.expect_entities(rows);
                    if self.decoded.has_references {
                        self.handles.reserve_exact(rows);
                    }
                    self.stage = ArrivalStage::Reserving;
                }
                ArrivalStage::Reserving => self.reserve_some(world, background)?,
                ArrivalStage::Searching(search) => {
                    let outside = ready!(search.advance(world, deadline));
                    let shipment = self.shipment.clone();
                    let tables = mem::take(&mut self.decoded.tables);
                    let own = mem::take(&mut self.handles);
                    self.stage =
                        ArrivalStage::Linking(background.start(move || shipment.link(tables, own, outside)));
                }
                ArrivalStage::Linking(task) => {
                    self.decoded.tables = ready!(task.poll(deadline))?;
                    self.stage = ArrivalStage::Ready;
                }
                ArrivalStage::Ready => return Poll::Ready(Ok(())),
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
            let (table, old_memory) = world.open_dormant_table(types.collect(), next.rows)?;
            self.dormant.push(table);
            self.rows_left = next.rows;
            if let Some(old_memory) = old_memory {
                background.discard(old_memory);
            }
        } else if self.decoded.has_references {
            // A file keeps no reference into any other section.
            let section = matches!(self.shipment.baseline, Baseline::File(_)).then_some(SceneSection::MAIN);
            let wanted = mem::take(&mut self.decoded.outside_keys);
            self.stage = ArrivalStage::Searching(GuidSearch::new(world, self.scene, section, wanted));
        } else {
            self.stage = ArrivalStage::Ready;
        }
        Ok(())
    }

    /// Makes all the entities appear.
    pub(crate) fn wake(&mut self, world: &mut World) {
        let columns = self.decoded.tables.drain(..).map(|DecodedTable { mut columns, .. }| {
            columns.push(self.scene.column());
            columns
        });
        world.wake_tables(self.dormant.drain(..).zip(columns));
    }

    /// Gives up the handles of the entities that have not appeared.
    pub(crate) fn abandon(&mut self, world: &mut World) {
        self.dormant.drain(..).for_each(|table| world.abandon_dormant_table(table));
    }
}
