//! A scene that is baked incrementally, one pass after each edit.
//!
//! A pass has four stages, and stops at the first stage that has errors:
//!
//! 1. `Scene::update` expands and decodes what was edited, and records which objects, components and files changed.
//! 2. `Conversion::pass` takes that record and brings the conversion world up to date. While the scene has errors, the
//!    record keeps growing instead.
//! 3. In verify mode, `verify` compares the conversion world with a fresh bake.
//! 4. The differ compares the output with the last good output. It never sees a failed pass, so the next good pass
//!    reports every change since.

use std::fmt;

use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::component::Prefab;
use kiln_ecs_core::diff::{ChangeSet, Differ, OutputFilter, Patcher};
use kiln_ecs_core::entity_scene::EntityScene;
use kiln_ecs_core::packing::describe;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Account, Scene};

use super::conversion::{BakerRun, Conversion, PassFailure, Provenance, RunId, SystemProbe};
use super::options::BakeOptions;
use super::verify::{WriteTracker, verify};

/// What one pass did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// How the output has changed since the last [`Bake::pass`] that succeeded.
    pub changes: ChangeSet,
    /// The bakers that ran.
    pub bakers_run: Vec<BakerRun>,
    /// The warnings about the scene's files, and from the bakers that ran.
    pub warnings: Vec<Diagnostic>,
}

/// A scene with its conversion world, and a record of what each baker read and made.
///
/// ```
/// use kiln_ecs::authoring::Scene;
/// use kiln_ecs::baking::{Bake, BakeOptions};
/// use kiln_ecs::prelude::*;
///
/// let scene = Scene::from_text("level.ron", r#"(objects: [(name: "Door")])"#, &Selection::all());
/// let mut bake = Bake::new(scene, BakeOptions::new().all_objects(true))?;
/// bake.pass()?;
///
/// let door = bake.scene().find("Door").unwrap();
/// bake.scene_mut().set_position(door, Vec3::X)?;
/// assert_eq!(bake.pass()?.changes.edited().count(), 1);
///
/// let guid = bake.scene().guid(door).unwrap();
/// assert_eq!(bake.provenance(guid).unwrap().object, "Door");
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct Bake {
    scene: Scene,
    options: BakeOptions,
    conversion: Conversion,
    tracker: Option<WriteTracker>,
    /// Holds the last output.
    differ: Differ,
    progress: Progress,
    /// The generation of the scene's objects that the conversion was made for.
    generation: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// The conversion world holds the last output.
    Complete,
    /// No pass has run, or bakers failed in the last pass.
    Unfinished,
    /// A baking system failed or a pass panicked, so the next pass starts from scratch.
    Poisoned,
}

impl Bake {
    /// Gets ready to bake `scene` with the bakers and baking systems of its selection. Nothing runs before
    /// [`pass`](Self::pass).
    ///
    /// # Errors
    /// If the baking systems cannot be put in order.
    pub fn new(mut scene: Scene, options: BakeOptions) -> Result<Self> {
        scene.set_workers(options.workers.clone());
        let conversion = Conversion::new(&scene, &options)?;
        let differ = Differ::for_objects(conversion.output_filter());
        Ok(Self {
            generation: scene.generation(),
            scene,
            options,
            conversion,
            tracker: None,
            differ,
            progress: Progress::Unfinished,
        })
    }

    /// The scene.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The scene, to edit or to read again. The next pass bakes the changes.
    pub fn scene_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }

    /// Bakes what changed since the last pass. The first pass bakes everything.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// use kiln_ecs::authoring::Scene;
    /// use kiln_ecs::baking::{Bake, BakeOptions};
    ///
    /// let mut bake = Bake::new(Scene::open("level.ron", &Selection::all()), BakeOptions::new())?;
    /// bake.pass()?;
    /// bake.scene_mut().switch_to("level_edited.ron");
    /// let pass = bake.pass()?;
    /// println!("{} bakers ran\n{}", pass.bakers_run.len(), pass.changes);
    /// bake.entity_scene()?.write("level.entities")?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// After a baking system fails, the next pass starts from scratch, and still reports only the difference.
    ///
    /// # Errors
    /// Every error of the first stage that fails: reading the scene's files, running bakers, or running baking systems.
    /// The output then stays as it was, and the next pass that succeeds catches up.
    pub fn pass(&mut self) -> Result<Pass> {
        let (runs, warnings) = self.convert()?;
        let changes =
            self.differ.diff(self.conversion.world()).inspect_err(|_| self.progress = Progress::Poisoned)?;
        // Built after the diff, so that the list can reuse the memory that the diff has freed.
        let bakers_run = runs.into_iter().map(|run| self.conversion.describe_run(&self.scene, run)).collect();
        Ok(Pass { changes, bakers_run, warnings })
    }

    /// As [`pass`](Self::pass), for a tool that wants the whole [`output`](Self::output) or the
    /// [file](Self::entity_scene). It returns only the warnings, and saves the time and memory of a diff.
    ///
    /// # Errors
    /// As for `pass`; but a component that cannot be output is found only when the output is asked for.
    pub fn build(&mut self) -> Result<Vec<Diagnostic>> {
        self.convert().map(|(_, warnings)| warnings)
    }

    fn convert(&mut self) -> Result<(Vec<RunId>, Vec<Diagnostic>)> {
        loop {
            let outcome = self.try_to_convert();
            let may_fit_now = self.scene.recover_from_refusal();
            if self.generation != self.scene.generation() {
                self.reset_conversion()?;
            }
            if !may_fit_now {
                return outcome;
            }
        }
    }

    fn reset_conversion(&mut self) -> Result<()> {
        self.conversion = Conversion::new(&self.scene, &self.options)?;
        self.generation = self.scene.generation();
        self.progress = Progress::Unfinished;
        self.tracker = None;
        self.scene.budget().settle(Account::Baked, 0);
        self.scene.mark_all_files_maybe_unused();
        Ok(())
    }

    fn try_to_convert(&mut self) -> Result<(Vec<RunId>, Vec<Diagnostic>)> {
        let mut report = self.scene.update();
        if report.has_errors() {
            return Err(report.into_error());
        }
        if self.progress == Progress::Poisoned || self.generation != self.scene.generation() {
            self.reset_conversion()?;
        }
        self.progress = Progress::Poisoned;
        if self.options.verifies && self.tracker.is_none() {
            self.tracker = Some(WriteTracker::new(self.conversion.output_filter()));
        }
        let changes = self.scene.take_changes();
        let probe = self.tracker.as_mut().map(|tracker| tracker as &mut dyn SystemProbe);
        let bakers_run = match self.conversion.pass(&mut self.scene, changes, &mut report, probe) {
            Ok(bakers_run) => bakers_run,
            Err(PassFailure::System(error)) => return Err(error),
            Err(PassFailure::Bakers) => {
                self.progress = Progress::Unfinished;
                return Err(report.into_error());
            }
        };
        check_resources(self.conversion.world(), &self.conversion.output_filter())?;
        if let Some(tracker) = &self.tracker {
            verify(&self.scene, &self.options, &self.conversion, tracker)?;
        }
        self.progress = Progress::Complete;
        self.scene.release_files(|file| self.conversion.reads_file(file));
        Ok((bakers_run, report.finish()?))
    }

    /// A pass whose changes create the whole output, whatever passes came before. Later passes pair no objects, since
    /// catching up does that.
    pub(crate) fn first_pass(&mut self) -> Result<Pass> {
        self.differ = Differ::with_filter(self.conversion.output_filter());
        self.pass()
    }

    /// The output of the last good pass, in encoded form.
    pub(crate) fn records(&self) -> kiln_ecs_core::packing::Records {
        self.differ.output()
    }

    /// The world that bakers and baking systems work in, with baking types and the entities that are not output.
    pub fn conversion_world(&self) -> &World {
        self.conversion.world()
    }

    /// The output of the last pass, in a world of its own.
    ///
    /// # Errors
    /// If no pass has succeeded, or bakers or baking systems have failed since.
    pub fn output(&self) -> Result<World> {
        let changes = Differ::with_filter(self.conversion.output_filter()).diff(self.complete_world()?)?;
        let mut world = World::with_selection(self.scene.selection().clone());
        Patcher::new().apply(&changes, &mut world)?;
        Ok(world)
    }

    /// The output of the last pass, as a file to ship.
    ///
    /// # Errors
    /// As for [`output`](Self::output).
    pub fn entity_scene(&self) -> Result<EntityScene> {
        EntityScene::from_world(self.complete_world()?, &self.conversion.output_filter())
    }

    fn complete_world(&self) -> Result<&World> {
        match self.progress {
            Progress::Complete => Ok(self.conversion.world()),
            _ => Err(Error::new(ErrorKind::InvalidOperation, "the scene is not baked")
                .with_help("call `pass` until it succeeds")),
        }
    }

    /// The object, file and bakers behind the entity with this guid.
    pub fn provenance(&self, guid: Guid) -> Option<Provenance> {
        self.conversion.provenance(&self.scene, guid)
    }
}

#[cfg(feature = "live")]
impl Bake {
    pub(crate) fn poll_interval(&self) -> Option<std::time::Duration> {
        self.options.poll_interval
    }

    /// Switches to a separate thread pool, so that a long pass cannot hold up the threads that a frame needs.
    pub(crate) fn use_workers_of_its_own(&mut self) {
        let workers = kiln_ecs_base::workers::Workers::new(self.options.workers.threads());
        self.scene.set_workers(workers.clone());
        self.conversion.set_workers(workers.clone());
        self.options.workers = workers;
    }

    /// Whether a baking system could leave stale work behind, which no pass would notice.
    pub(crate) fn can_go_stale(&self) -> bool {
        !self.options.verifies && self.conversion.restructuring_systems().next().is_some()
    }

    /// Compares the output with a fresh bake, and returns a warning for each difference. If there is any, the next pass
    /// starts from scratch, and so corrects it.
    pub(crate) fn find_stale_work(&mut self) -> Vec<Diagnostic> {
        // The scene may just have been edited. If that fails, the edit's own pass reports it.
        let Ok((runs, mut warnings)) = self.convert() else { return Vec::new() };
        if runs.is_empty() {
            warnings.clear();
        }
        let untracked = WriteTracker::new(self.conversion.output_filter());
        if let Err(error) = verify(&self.scene, &self.options, &self.conversion, &untracked) {
            self.progress = Progress::Poisoned;
            warnings.extend(error.diagnostics().iter().cloned().map(Diagnostic::into_warning));
        }
        warnings
    }

    /// Resets everything except the files and edits, after a panic. The next pass creates the whole output again.
    ///
    /// The old state is leaked: it may be half updated, and a panic while dropping it would abort the game.
    pub(crate) fn start_over(&mut self) {
        self.progress = Progress::Poisoned;
        self.scene.start_over();
        std::mem::forget(self.tracker.take());
        std::mem::forget(std::mem::replace(
            &mut self.differ,
            Differ::with_filter(self.conversion.output_filter()),
        ));
        if let Ok(conversion) = Conversion::new(&self.scene, &self.options) {
            std::mem::forget(std::mem::replace(&mut self.conversion, conversion));
        }
    }
}

#[cfg(feature = "explorer")]
impl Bake {
    /// Bakes another version of the scene, only to see whether it can be.
    pub(crate) fn try_out(&self, scene: Scene) -> Result<()> {
        let build =
            std::panic::AssertUnwindSafe(|| Self::new(scene, self.options.clone())?.build().map(drop));
        std::panic::catch_unwind(build).unwrap_or_else(|panic| Err(super::baking_panicked(&*panic)))
    }
}

impl fmt::Debug for Bake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bake").field("scene", &self.scene).finish_non_exhaustive()
    }
}

/// Fails if two objects of the output give one resource.
fn check_resources(world: &World, filter: &OutputFilter) -> Result<()> {
    let mut givers = Vec::new();
    for (_, table) in world.store().all_tables().filter(|(_, table)| table.slice::<Prefab>().is_none()) {
        for ty in table.columns().iter().filter_map(|column| column.ty().carried()) {
            let shown = table.entities().iter().filter(|&&entity| filter.guid_of(world, entity).is_some());
            givers.extend(shown.map(|&entity| (ty, describe(world, entity))));
        }
    }
    givers.stable_sort();
    let Some([(ty, first), (_, second)]) = givers.array_windows().find(|[first, second]| first.0 == second.0)
    else {
        return Ok(());
    };
    let error = Error::new(ErrorKind::Scene, format!("{first} and {second} both give the resource `{ty}`"));
    Err(error.with_help("a scene has one value of a resource, so keep only one"))
}
