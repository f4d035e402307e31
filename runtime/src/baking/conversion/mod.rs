//! The conversion world, and what is remembered so that a pass costs only what changed.
//!
//! # Data
//!
//! | Type | Remembers |
//! |---|---|
//! | [`ObjectEntities`] | the entity of each object that is being baked |
//! | [`Runs`] | what each run read and made |
//! | [`RunQueue`] | the runs that are *due*: new, out of date, failed, or to be withdrawn |
//! | [`Templates`] | which prefabs are baked as templates, and which are still asked for |
//! | [`Hierarchy`] | what each object gets from the hierarchy, and which objects are *dirty* and need an update |
//!
//! Only a [`ConversionMut`], which borrows these tables together, adds or removes an object or a run. So the tables always
//! agree with each other and with the world, and a pass whose bakers fail leaves nothing half done.
//!
//! # A pass
//!
//! 1. `PreBakingGroup` runs.
//! 2. New objects get entities and removed ones lose them. `invalidation` finds the runs that the edits concern.
//! 3. The bakers that are due run. They may ask for templates, whose bakers then run too. If bakers have placed
//!    prefabs, the scene expands the copies, and steps 2 and 3 are repeated for them. Errors end the pass here.
//! 4. The hierarchy updates the dirty objects, and `generated` writes their names, tags and transforms. `lints`
//!    warns of what they say to no effect.
//! 5. The overlays that steps 2 to 4 suspended, on each entity that they changed, are applied again.
//! 6. `TransformBakingGroup` and `BakingGroup` run.
//! 7. The affected linked groups are rebuilt. This comes after the systems, which can hide members.
//! 8. `PostBakingGroup` runs, and temporary components are removed.
//! 9. [`Owners`] ties each entity that has no parent to the object that it lies in.

mod apply;
mod entities;
mod generated;
mod generator;
mod hierarchy;
mod invalidation;
mod lints;
mod owners;
mod provenance;
mod queue;
mod runs;
mod systems;
mod templates;

use apply::ConversionMut;
use entities::ObjectEntities;
use hierarchy::Hierarchy;
use kiln_ecs_base::diagnostic::{Diagnostic, Error, Place, Result};
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::diff::OutputFilter;
use kiln_ecs_core::system::{BakingGroup, PostBakingGroup, PreBakingGroup, TransformBakingGroup};
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{AuthoringIndex, Changes, FileId, Report, Scene};
use lints::Lints;
use owners::Owners;
pub use provenance::{BakerRun, Contribution, Provenance};
use queue::{RunQueue, RunResults};
pub(super) use runs::RunId;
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
    without_baker: Vec<AuthoringIndex>,
    entities: ObjectEntities,
    runs: Runs,
    queue: RunQueue,
    templates: Templates,
    hierarchy: Hierarchy,
    owners: Owners,
    has_had_a_pass: bool,
}

pub(super) enum PassFailure {
    /// The failed runs are due again, and everything else is consistent.
    Bakers,
    /// The system may have left the world half changed, so the conversion must not be used again.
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
        let bakers = Bakers::for_scene(scene);
        Ok(Self {
            systems: BakingSystems::new(&mut world)?,
            without_baker: lints::types_without_baker(scene, &world, &bakers),
            world,
            bakers,
            entities: ObjectEntities::default(),
            runs: Runs::default(),
            queue: RunQueue::default(),
            templates: Templates::default(),
            hierarchy: Hierarchy::new(scene, options.keeps_all_objects),
            owners: Owners::default(),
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

    pub(super) fn restructuring_systems(&self) -> impl Iterator<Item = &str> {
        self.systems.restructuring()
    }

    pub(super) fn reads_file(&self, file: FileId) -> bool {
        let read = Dependency::File(file);
        self.runs.readers().of(read, |dependency| dependency == read).next().is_some()
    }

    pub(super) fn output_filter(&self) -> OutputFilter {
        let filter = OutputFilter::new().hide_entities_with::<Unused>();
        if self.hierarchy.keeps_all_objects() { filter } else { filter.hide_entities_with::<BakingOnly>() }
    }

    /// Applies `changes`, or on the first pass bakes every object. The scene must have no errors.
    pub(super) fn pass(
        &mut self,
        scene: &mut Scene,
        changes: Changes,
        report: &mut Report,
        mut probe: Option<&mut dyn SystemProbe>,
    ) -> Result<Vec<RunId>, PassFailure> {
        let is_first = !self.has_had_a_pass;
        self.systems.run(PreBakingGroup, &mut self.world, &mut probe)?;
        // A component without a baker changes no entity, so its object is not among those that the pass updates.
        let unbaked = changes.components.iter().filter(|(_, of_type)| self.without_baker.contains(of_type));
        let mut unbaked: Vec<_> = unbaked.map(|&(object, _)| object).collect();
        let bakers_run = self.run_bakers(scene, changes, report);
        let scene = &*scene;
        self.entities.count_entities(&self.world);
        if scene.budget().is_exhausted() && !report.has_errors() {
            report
                .add_error(|| Diagnostic::error(scene.budget().excess()).at(Place::whole_file(scene.path())));
        }
        if report.has_errors() {
            return Err(PassFailure::Bakers);
        }
        let mut updated = self.hierarchy.update(scene, &self.entities, &self.runs, report);
        unbaked.retain(|&object| self.entities.is_baking(object));
        let Self { bakers, runs, hierarchy, without_baker, .. } = &*self;
        Lints { scene, bakers, runs, hierarchy, without_baker }
            .check(updated.iter().copied().chain(unbaked), report);
        for &object in &updated {
            generated::update(
                scene.objects(),
                object,
                &self.hierarchy,
                &mut self.entities,
                &mut self.runs,
                &mut self.world,
            );
        }
        Overlays::apply_suspended(&mut self.world);
        self.systems.run(TransformBakingGroup, &mut self.world, &mut probe)?;
        self.systems.run(BakingGroup, &mut self.world, &mut probe)?;
        for guid in Overlays::take_hidden_or_shown(&mut self.world) {
            updated.extend(scene.objects().with_guid(guid).or(self.runs.maker_of(guid)));
        }
        let filter = self.output_filter();
        for root in generated::touched_group_roots(scene.objects(), &updated, &self.hierarchy, &self.entities)
        {
            let is_root = self.hierarchy[root].is_group_root;
            let group = is_root.then(|| {
                generated::group_members(
                    scene.objects(),
                    root,
                    &self.entities,
                    &self.runs,
                    &self.world,
                    &filter,
                )
            });
            generated::set_group(root, group, &mut self.entities, &self.runs, &mut self.world);
        }
        self.systems.run(PostBakingGroup, &mut self.world, &mut probe)?;
        systems::clean_up(&mut self.world);
        self.owners.update(
            scene.objects(),
            updated,
            &mut self.entities,
            &mut self.runs,
            &mut self.world,
            &filter,
        );
        if is_first {
            // The first pass moves every entity through intermediate tables, which will not fill up again.
            self.world.release_spare_memory();
        }
        Ok(bakers_run)
    }

    /// Steps 2 and 3 of a pass.
    fn run_bakers(&mut self, scene: &mut Scene, mut changes: Changes, report: &mut Report) -> Vec<RunId> {
        if !self.has_had_a_pass {
            // Removes any prefab copies that an earlier conversion placed in the scene.
            let placed = scene.objects().placers().map(|object| (object, Vec::new())).collect();
            scene.place_prefabs(placed, report);
            scene.take_changes();
        }
        let mut results = RunResults::default();
        let mut rounds = 0;
        let refused = loop {
            self.run_round(scene, &changes, &mut results, (rounds == 0).then_some(report));
            rounds += 1;
            let placings = self.runs.take_placings();
            if placings.is_empty() || scene.budget().is_exhausted() {
                break Vec::new();
            }
            let refused = scene.place_prefabs(placings, report);
            for &(object, _) in &refused {
                self.runs.mark_placings_stale(object);
            }
            changes = scene.take_changes();
            if changes.objects.is_empty() && changes.components.is_empty() {
                break refused;
            }
        };
        for (object, reason) in refused {
            results.refuse_placed(&self.runs, object, reason);
        }
        let Self { world, bakers, entities, runs, templates, hierarchy, .. } = self;
        let mut conversion = ConversionMut::open(scene, bakers, world, entities, runs, templates, hierarchy);
        results.finish(scene, bakers, &mut conversion, report)
    }

    /// Runs the bakers that `changes` affect. Only the first round of a pass gets the `report`, and restores entities
    /// that baking systems have despawned.
    fn run_round(
        &mut self,
        scene: &Scene,
        changes: &Changes,
        results: &mut RunResults,
        report: Option<&mut Report>,
    ) {
        let Self { world, bakers, entities, runs, queue, templates, hierarchy, .. } = self;
        let objects = scene.objects();
        let answers = Answers::new(objects);
        let mut conversion = ConversionMut::open(scene, bakers, world, entities, runs, templates, hierarchy);
        if self.has_had_a_pass {
            if let Some(report) = report {
                queue.add(conversion.restore_lost_entities(report));
            }
            queue.add(invalidation::stale_runs(objects, changes, bakers, conversion.runs(), &answers));
            conversion.follow(changes);
        } else {
            conversion.start_objects(
                objects.all().filter(|&object| objects[object].root_file == FileId::SCENE).collect(),
            );
        }
        self.has_had_a_pass = true;
        queue.run_all(scene, bakers, &answers, &mut conversion, results);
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
