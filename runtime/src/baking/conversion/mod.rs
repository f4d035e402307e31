//! The conversion world, and what is remembered so that a pass costs only what changed.

mod generated;
mod groups;
mod invalidation;
mod lifetimes;
mod placement;
mod provenance;
mod runs;
mod systems;
mod watchers;

use std::collections::BTreeSet;

pub use provenance::{Contribution, Provenance};
pub use runs::BakerRun;
pub(super) use systems::Observer;

use super::bake::BakeOptions;
use super::markers::{BakingOnly, Unused};
use super::registry::{BakerIndex, Bakers};
use super::usage::Requests;
use crate::authoring::{Changes, FileId, Object, Reach, Report, Scene};
use crate::diagnostic::{Error, Result};
use crate::diff::OutputFilter;
use crate::entity::Entity;
use crate::system::{BakingGroup, PostBakingGroup, PreBakingGroup, Schedule, TransformBakingGroup};
use crate::world::World;

/// One baker on one object.
pub(super) type RunId = (Object, BakerIndex);

pub(super) struct Conversion {
    pub(super) world: World,
    schedule: Schedule,
    bakers: Bakers,
    keeps_all_objects: bool,
    /// By the index of the object.
    slots: Vec<Slot>,
    watchers: watchers::Watchers,
    /// Runs that are new, out of date, failed or no longer called for.
    due: Vec<RunId>,
    /// Objects whose generated components may be out of date.
    unsettled: Vec<Object>,
    template_references: Reach,
    /// The prefabs that have been baked, and those that should be.
    baked_templates: BTreeSet<FileId>,
    wanted_templates: BTreeSet<FileId>,
    /// How many entities had a guid before the baking systems last ran.
    baked_entities: usize,
}

/// What is kept about one object.
#[derive(Default)]
struct Slot {
    /// Null unless the object is being baked.
    entity: Entity,
    runs: Vec<runs::Run>,
    /// Set if no run has additional entities or adds a built-in type, so that settling need not look at them.
    has_plain_runs: bool,
    requests: Requests,
    placement: placement::Placement,
    generated: generated::Generated,
    is_unsettled: bool,
}

pub(super) enum Failure {
    /// What failed is due again, and the rest is in order.
    Bakers,
    /// Nobody knows what the system left half done, so the conversion must not be used again.
    System(Error),
}

impl Conversion {
    pub(super) fn new(scene: &Scene, options: &BakeOptions) -> Result<Self> {
        let mut world = World::with_selection(scene.selection().clone());
        world.set_workers(options.workers.clone());
        Ok(Self {
            schedule: Schedule::for_baking(&mut world)?,
            world,
            bakers: Bakers::for_scene(scene),
            keeps_all_objects: options.keeps_all_objects,
            slots: Vec::new(),
            watchers: Default::default(),
            due: Vec::new(),
            unsettled: Vec::new(),
            template_references: Reach::default(),
            baked_templates: BTreeSet::new(),
            wanted_templates: BTreeSet::new(),
            baked_entities: 0,
        })
    }

    pub(super) fn output_filter(&self) -> OutputFilter {
        let filter = OutputFilter::new().hide_entities_with::<Unused>();
        if self.keeps_all_objects { filter } else { filter.hide_entities_with::<BakingOnly>() }
    }

    /// Catches up with `changes`, or on the first pass bakes every object. The scene must have no errors.
    pub(super) fn pass(
        &mut self,
        scene: &Scene,
        changes: Changes,
        report: &mut Report,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<RunId>, Failure> {
        self.run_group(PreBakingGroup, &mut observer)?;
        let is_first = self.slots.is_empty();
        self.slots.resize_with(scene.objects().capacity(), Slot::default);
        if is_first {
            let in_scene =
                scene.objects().all().filter(|&object| scene.objects()[object].realm == FileId::SCENE);
            self.start_baking(scene, in_scene.collect());
        } else {
            self.restore_lost_entities(scene, report);
            self.invalidate(scene, changes);
        }
        let bakers_run = self.run_bakers(scene, report);
        let grouped = (!report.has_errors()).then(|| self.settle(scene, report));
        self.baked_entities = self.count_baked_entities();
        let grouped = grouped.ok_or(Failure::Bakers)?;
        self.run_group(TransformBakingGroup, &mut observer)?;
        self.run_group(BakingGroup, &mut observer)?;
        self.assemble_groups(scene, &grouped);
        self.run_group(PostBakingGroup, &mut observer)?;
        self.clear_up();
        Ok(bakers_run)
    }

    fn slot(&self, object: Object) -> &Slot {
        &self.slots[object.index()]
    }

    fn slot_mut(&mut self, object: Object) -> &mut Slot {
        &mut self.slots[object.index()]
    }

    fn is_baking(&self, object: Object) -> bool {
        !self.slot(object).entity.is_null()
    }

    fn unsettle(&mut self, object: Object) {
        if !std::mem::replace(&mut self.slot_mut(object).is_unsettled, true) {
            self.unsettled.push(object);
        }
    }
}
