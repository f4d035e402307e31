//! The conversion world, and what is remembered so that a pass costs only what changed.
//!
//! # Data
//!
//! | Type | Remembers |
//! |---|---|
//! | [`ObjectEntities`] | the entity of each object that is being baked |
//! | [`Runs`] | what each run read and made |
//! | [`Agenda`] | the runs that are *due*: new, out of date, failed, or no longer called for |
//! | [`Templates`] | which prefabs are baked as templates, and which are still asked for |
//! | [`Placements`] | what each object gets from the hierarchy, and which objects are *dirty*: may need that anew |
//!
//! A [`Ledger`] borrows these, and is the only thing that adds or takes back an object or a run. So they agree with
//! one another and with the world at all times, and a pass whose bakers fail leaves nothing half done.
//!
//! # A pass
//!
//! 1. `PreBakingGroup` runs.
//! 2. New objects get entities and removed ones lose them. `invalidation` finds the runs that the edits concern.
//! 3. The agenda runs what is due. That may ask for templates, whose runs are then due. If bakers have placed
//!    prefabs, the scene expands those, and steps 2 and 3 are repeated for them. Errors end the pass here.
//! 4. The placements of dirty objects are worked out, and `generated` writes the components that follow from them.
//! 5. `Overlays::lay_lifted` puts back what baking systems had derived on the entities that steps 2 to 4 touched.
//!    It was lifted from each, so that bakers and generated components found the entity as they had left it.
//! 6. `TransformBakingGroup` and `BakingGroup` run.
//! 7. `groups` rebuilds the linked groups that were touched. It waits for the systems, which can hide members.
//! 8. `PostBakingGroup` runs, and temporary components are removed.

mod agenda;
mod entities;
mod generated;
mod generator;
mod groups;
mod invalidation;
mod ledger;
mod placement;
mod provenance;
mod readers;
mod runs;
mod systems;
mod templates;

use agenda::{Agenda, Tally};
use entities::ObjectEntities;
use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::diff::OutputFilter;
use kiln_ecs_core::system::{BakingGroup, PostBakingGroup, PreBakingGroup, TransformBakingGroup};
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Changes, FileId, Report, Scene};
use ledger::Ledger;
use placement::Placements;
pub use provenance::{BakerRun, Contribution, Provenance};
pub(super) use readers::RunId;
use runs::Runs;
use systems::BakingSystems;
pub(super) use systems::SystemProbe;
use templates::Templates;

use super::derived::Overlays;
use super::markers::{BakingOnly, Unused};
use super::options::BakeOptions;
use super::reads::{Answers, Dependency};
use super::registry::Bakers;

pub(super) struct Conversion {
    world: World,
    systems: BakingSystems,
    bakers: Bakers,
    entities: ObjectEntities,
    runs: Runs,
    agenda: Agenda,
    templates: Templates,
    placements: Placements,
    has_had_a_pass: bool,
}

pub(super) enum PassFailure {
    /// What failed is due again, and the rest is in order.
    Bakers,
    /// Nobody knows what the system left half done, so the conversion must not be used again.
    System(Error),
}

impl From<Error> for PassFailure {
    fn from(error: Error) -> Self {
        Self::System(error)
    }
}

impl Conversion {
    pub(super) fn new(scene: &Scene, options: &BakeOptions) -> Result<Self> {
        let mut world = World::with_selection(scene.selection().clone());
        world.switch_reactions_off();
        world.insert_resource(Overlays::default());
        world.set_workers(options.workers.clone());
        Ok(Self {
            systems: BakingSystems::new(&mut world)?,
            world,
            bakers: Bakers::for_scene(scene),
            entities: ObjectEntities::default(),
            runs: Runs::default(),
            agenda: Agenda::default(),
            templates: Templates::default(),
            placements: Placements::new(scene, options.keeps_all_objects),
            has_had_a_pass: false,
        })
    }

    pub(super) fn world(&self) -> &World {
        &self.world
    }

    #[cfg(feature = "live")]
    pub(super) fn set_workers(&mut self, workers: kiln_ecs_base::workers::Workers) {
        self.world.set_workers(workers);
    }

    pub(super) fn reads_file(&self, file: FileId) -> bool {
        let read = Dependency::File(file);
        self.runs.readers().of(read, |dependency| dependency == read).next().is_some()
    }

    pub(super) fn output_filter(&self) -> OutputFilter {
        let filter = OutputFilter::new().hide_entities_with::<Unused>();
        if self.placements.keeps_all_objects() { filter } else { filter.hide_entities_with::<BakingOnly>() }
    }

    /// Catches up with `changes`, or on the first pass bakes every object. The scene must have no errors.
    pub(super) fn pass(
        &mut self,
        scene: &mut Scene,
        changes: Changes,
        report: &mut Report,
        mut probe: Option<&mut dyn SystemProbe>,
    ) -> Result<Vec<RunId>, PassFailure> {
        let is_first = !self.has_had_a_pass;
        self.systems.run(PreBakingGroup, &mut self.world, &mut probe)?;
        let bakers_run = self.run_bakers(scene, changes, report);
        let scene = &*scene;
        self.entities.take_census(&self.world);
        if report.has_errors() {
            return Err(PassFailure::Bakers);
        }
        let mut placed = self.placements.update(scene, &self.entities, &self.runs, report);
        for &object in &placed {
            generated::update(
                scene.objects(),
                object,
                &self.placements,
                &mut self.entities,
                &mut self.runs,
                &mut self.world,
            );
        }
        Overlays::lay_lifted(&mut self.world);
        self.systems.run(TransformBakingGroup, &mut self.world, &mut probe)?;
        self.systems.run(BakingGroup, &mut self.world, &mut probe)?;
        for guid in Overlays::take_hidden_or_shown(&mut self.world) {
            let maker = self.runs.additional_with_guid(guid).map(|((object, _), _)| object);
            placed.extend(scene.objects().with_guid(guid).or(maker));
        }
        let filter = self.output_filter();
        for root in groups::touched_roots(scene.objects(), &placed, &self.placements, &self.entities) {
            let is_root = self.placements[root].is_group_root;
            let group = is_root.then(|| {
                groups::members(scene.objects(), root, &self.entities, &self.runs, &self.world, &filter)
            });
            groups::set(root, group, &mut self.entities, &self.runs, &mut self.world);
        }
        self.systems.run(PostBakingGroup, &mut self.world, &mut probe)?;
        systems::clear_up(&mut self.world);
        if is_first {
            // Every entity has passed through tables that no crowd will come back to.
            self.world.release_spare_memory();
        }
        Ok(bakers_run)
    }

    /// Steps 2 and 3 of a pass.
    fn run_bakers(&mut self, scene: &mut Scene, mut changes: Changes, report: &mut Report) -> Vec<RunId> {
        if !self.has_had_a_pass {
            // An earlier conversion may have left something there.
            let placed = scene.objects().placers().map(|object| (object, Vec::new())).collect();
            scene.place_prefabs(placed, report);
            scene.take_changes();
        }
        let mut tally = Tally::default();
        let mut rounds = 0;
        let refused = loop {
            self.run_round(scene, &changes, &mut tally, (rounds == 0).then_some(report));
            rounds += 1;
            let placings = self.runs.take_placings();
            if placings.is_empty() {
                break Vec::new();
            }
            let refused = scene.place_prefabs(placings, report);
            for &(object, _) in &refused {
                self.runs.review_placed(object);
            }
            changes = scene.take_changes();
            if changes.objects.is_empty() && changes.components.is_empty() {
                break refused;
            }
        };
        for (object, reason) in refused {
            tally.refuse_placed(&self.runs, object, reason);
        }
        let Self { world, bakers, entities, runs, templates, placements, .. } = self;
        let mut ledger = Ledger::open(scene, bakers, world, entities, runs, templates, placements);
        tally.conclude(scene, bakers, &mut ledger, report)
    }

    /// The first round of a pass is given the report, and looks for entities that systems have despawned.
    fn run_round(
        &mut self,
        scene: &Scene,
        changes: &Changes,
        tally: &mut Tally,
        report: Option<&mut Report>,
    ) {
        let Self { world, bakers, entities, runs, agenda, templates, placements, .. } = self;
        let objects = scene.objects();
        let answers = Answers::new(objects);
        let mut ledger = Ledger::open(scene, bakers, world, entities, runs, templates, placements);
        if self.has_had_a_pass {
            if let Some(report) = report {
                agenda.add(ledger.restore_lost_entities(report));
            }
            agenda.add(invalidation::stale_runs(objects, changes, bakers, ledger.runs(), &answers));
            ledger.follow(changes);
        } else {
            ledger.start_objects(
                objects.all().filter(|&object| objects[object].root_file == FileId::SCENE).collect(),
            );
        }
        self.has_had_a_pass = true;
        agenda.run_all(scene, bakers, &answers, &mut ledger, tally);
    }

    pub(super) fn describe_run(&self, scene: &Scene, run: RunId) -> BakerRun {
        BakerRun::new(scene, &self.bakers, run)
    }

    pub(super) fn provenance(&self, scene: &Scene, guid: Guid) -> Option<Provenance> {
        Provenance::find(scene, &self.bakers, &self.runs, guid)
    }
}

impl Drop for Conversion {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.systems.destroy(&mut self.world);
        }
    }
}
