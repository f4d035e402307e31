//! A scene in memory.

mod editing;
mod reading;
#[cfg(feature = "explorer")]
mod rewriting;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use editing::SceneObject;
use kiln_ecs_base::diagnostic::{Diagnostic, Place, Result};
use kiln_ecs_base::selection::Selection;
use kiln_ecs_base::workers::Workers;
#[cfg(feature = "explorer")]
pub use rewriting::{Edit, FileChange, NewObject, Rewritten, revision_of};

use super::budget::Budget;
use super::document::SceneFile;
use super::files::{Contents, Files, Stamp};
use super::handles::{FileId, Object};
use super::limits::ObjectLimit;
use super::objects::{Changes, Objects, Placing};
use super::prefabs::Prefabs;
use super::report::Report;
use super::sources::Sources;
use super::value::{AuthoringIndex, AuthoringTypes};

/// A scene file and the files that it names, as they were last read and with the edits made since.
///
/// A scene may be broken, as a file that is being typed is. So reading one never fails:
/// [`check`](Self::check) and each pass of baking report all its problems together.
///
/// ```
/// use kiln_ecs::authoring::Scene;
/// use kiln_ecs::Selection;
///
/// let mut scene = Scene::from_text("level.ron", r#"(objects: [(name: "Door")])"#, &Selection::all());
/// let door = scene.find("Door").unwrap();
/// scene.set_position(door, [1.0, 0.0, 4.0].into())?;
/// assert!(scene.to_ron().contains("position: (1.0, 0.0, 4.0)"));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// # Editing
///
/// A `Scene` has the operations of a level editor, and the next pass bakes what they touched. Each `set_` method has a
/// getter, which gives what the file says. `pose` and `component` give the value with the prefab's merged in.
///
/// Edits reach the objects and overrides of the scene's own file. To edit a prefab, open it as a `Scene` of its own,
/// and either save its `to_ron` or hand that to `set_file`.
pub struct Scene {
    sources: Sources,
    objects: Objects,
    /// Files that differ from what the objects were made from.
    changed_files: BTreeSet<FileId>,
    /// The bytes of the scene's own file, if they did not come from the disk.
    in_memory: Option<Arc<[u8]>>,
    stamp: Stamp,
    /// A hash of the scene's own file, as last read from the disk.
    fingerprint: Option<u128>,
    /// The buffer of an earlier version of the file, which the next version is read into.
    spare: Vec<u8>,
    /// Goes up whenever the objects are discarded.
    generation: u64,
    /// What earlier versions had been charged when the last update began.
    charged_before: u64,
    /// Whether the files in memory are those of a version that the budget refused.
    holds_refused_files: bool,
}

impl Scene {
    fn empty(path: PathBuf, selection: &Selection, workers: Workers) -> Self {
        Self::with_sources(Sources {
            files: Files::new(path),
            registry: Arc::new(AuthoringTypes::new(selection)),
            scene: SceneFile::default(),
            prefabs: Prefabs::default(),
            workers,
            object_limit: ObjectLimit::default(),
        })
    }

    fn with_sources(sources: Sources) -> Self {
        Self {
            sources,
            objects: Objects::default(),
            changed_files: BTreeSet::new(),
            in_memory: None,
            stamp: None,
            fingerprint: None,
            spare: Vec::new(),
            generation: 0,
            charged_before: 0,
            holds_refused_files: false,
        }
    }

    /// The path of the scene's own file.
    pub fn path(&self) -> &Path {
        self.sources.files.scene_path()
    }

    /// Reads the prefabs and data files that the scene names, decodes its components, and gives the warnings.
    ///
    /// These are errors: an unknown key, field, variant or type, for which the nearest name is offered; a repeated key
    /// or `id`; a number that is not finite; an ambiguous path of names; a missing prefab; a prefab cycle; and a newer
    /// `version`. The first hundred are reported together, each with its file, line, column and object.
    ///
    /// | Limit | |
    /// |---|---|
    /// | A file | 1 GiB |
    /// | Levels of objects, and of prefabs in prefabs | 256 |
    /// | Objects, once prefabs are expanded | 10 million, or what `set_object_limit` says |
    /// | Levels within a value | 128 |
    /// | Data files that name data files | 16 deep |
    ///
    /// # Errors
    /// Everything that is wrong with it, short of what only bakers can tell.
    ///
    /// ```
    /// use kiln_ecs::Selection;
    /// use kiln_ecs::authoring::Scene;
    ///
    /// let mut scene = Scene::from_text("level.ron", "(objects: [\n(nmae: \"Door\")])", &Selection::all());
    /// let error = scene.check().unwrap_err();
    /// let problem = &error.diagnostics()[0];
    /// assert_eq!(problem.place().unwrap().line(), Some(2));
    /// assert!(problem.to_string().contains("did you mean `name`?"));
    /// ```
    pub fn check(&mut self) -> Result<Vec<Diagnostic>> {
        loop {
            let outcome = self.update().finish();
            if !self.recover_from_refusal() {
                return outcome;
            }
        }
    }

    /// The scene's own objects as the text of a RON file. Comments and layout are not kept.
    pub fn to_ron(&self) -> String {
        self.sources.scene.document.to_ron(&self.sources.files, &self.sources.registry)
    }

    /// Lowers the limit of 10 million objects, for a game that opens scenes which it did not write. Templates and the
    /// prefabs that bakers place count too. A scene over the limit is an error, before any memory is spent on
    /// expanding it.
    pub fn set_object_limit(&mut self, objects: u64) {
        self.sources.object_limit = ObjectLimit(objects);
        self.objects.count_again();
    }

    /// Sets how much memory the scene may take: its files, what importers make of them, its objects, what bakers make
    /// of those, and the entities in the game. A scene that needs more is an error, before the memory is spent.
    ///
    /// The default is 1 GiB, and 16 bytes more for each byte of the scene's files. What is charged is an estimate.
    ///
    /// ```
    /// use kiln_ecs::Selection;
    /// use kiln_ecs::authoring::Scene;
    ///
    /// let crowd = format!("(objects: [{}])", "(),".repeat(10_000));
    /// let mut scene = Scene::from_text("crowd.ron", crowd, &Selection::all());
    /// scene.set_memory_budget(1 << 20);
    /// assert!(scene.check().unwrap_err().to_string().contains("budget of 1 MiB"));
    /// ```
    ///
    /// The charges estimate all copies, from the file to the running world:
    ///
    /// | What | Is charged |
    /// |---|--:|
    /// | An object, also in a template or placed by a baker | 640 B |
    /// | An authoring component | 384 B, and 4 B for each byte of its text |
    /// | An additional entity | 512 B, or 4 B for each byte of a long key |
    /// | A baked string, list or buffer | 4 B for each byte |
    /// | A blob that a baker makes | 2 B for each byte |
    /// | A file | Its size |
    /// | A painted tile | 132 B |
    ///
    /// Data that many objects get from one Tiled template, tileset or glTF mesh is shared, and charged once. What
    /// baking systems make is not charged. As a scene grows, Kiln also asks the operating system for the memory, and a
    /// refusal is an error too.
    pub fn set_memory_budget(&mut self, bytes: u64) {
        self.sources.files.budget.choose(bytes);
        if self.sources.scene.is_outdated {
            self.read_own_file();
        }
    }
}

/// For baking.
#[doc(hidden)]
impl Scene {
    /// A copy with the same files and edits, and with no objects expanded yet.
    pub fn fresh_copy(&self) -> Self {
        let Sources { files, registry, scene, workers, object_limit, .. } = &self.sources;
        Self::with_sources(Sources {
            files: files.clone(),
            registry: registry.clone(),
            scene: scene.clone(),
            prefabs: Prefabs::default(),
            workers: workers.clone(),
            object_limit: *object_limit,
        })
    }

    /// Discards the expanded objects, which a panic may have left half updated. They are leaked, since dropping them
    /// could panic again.
    pub fn start_over(&mut self) {
        std::mem::forget(std::mem::take(&mut self.objects));
        self.discard_objects();
    }

    fn discard_objects(&mut self) {
        self.objects = Objects::default();
        self.sources.prefabs = Prefabs::default();
        self.sources.files.budget.clear_derived();
        self.generation += 1;
    }

    /// If the budget has refused something since the last update began, frees all that was made from the files. Returns
    /// whether to try again at once, because earlier versions may have held the memory that was lacking.
    pub fn recover_from_refusal(&mut self) -> bool {
        const NOTABLE_SHARE: u64 = 16;
        if !self.budget().is_exhausted() {
            return false;
        }
        self.discard_objects();
        // A file is watched under its first name. Reading a refused name again would look like a save.
        self.release_files_if(Files::is_alias);
        self.holds_refused_files = true;
        self.charged_before > self.budget().limit() / NOTABLE_SHARE
    }

    /// Spares the files that the scene's own was imported from, which are not read again by an update.
    fn release_files_if(&mut self, is_chosen: fn(&Files, FileId) -> bool) {
        let Sources { files, scene, .. } = &mut self.sources;
        for file in files.on_disk() {
            if is_chosen(files, file) && scene.companions.binary_search(&file).is_err() {
                files.release(file);
            }
        }
    }

    /// Changes whenever the objects are discarded. Their handles then mean nothing.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The memory budget.
    pub fn budget(&self) -> &Budget {
        &self.sources.files.budget
    }

    /// What one placed copy of `prefab` is charged.
    pub fn cost_of_copy(&self, prefab: FileId) -> u64 {
        self.sources.prefabs.size(prefab).map_or(0, |size| size.footprint.bytes)
    }

    /// Brings the objects up to date with the files and edits, and returns the problems.
    pub fn update(&mut self) -> Report {
        // They were kept until now so that they are watched, since saving one of them may mend the scene.
        if std::mem::take(&mut self.holds_refused_files) {
            self.release_files_if(|_, _| true);
        }
        self.charged_before = if self.objects.capacity() > 1 { self.budget().total() } else { 0 };
        let mut report = self.sources.scene.report.clone();
        if !self.sources.scene.is_outdated {
            self.objects.update(&mut self.sources, std::mem::take(&mut self.changed_files), &mut report);
        }
        if self.budget().is_exhausted() && !report.has_errors() {
            report.add(Diagnostic::error(self.budget().excess()).at(Place::whole_file(self.path())));
        }
        report
    }

    /// Replaces the placed prefabs under each listed object. Returns the objects whose lists were refused, and why.
    pub fn place_prefabs(
        &mut self,
        lists: Vec<(Object, Vec<Placing>)>,
        report: &mut Report,
    ) -> Vec<(Object, String)> {
        let mut refused = Vec::new();
        for (parent, placings) in lists {
            if self.objects.is_alive(parent)
                && let Err(reason) = self.objects.place_under(&self.sources, parent, &placings)
            {
                refused.push((parent, reason));
            }
        }
        self.objects.decode_pending(&self.sources);
        self.objects.report_faults(&self.sources, report);
        refused
    }

    /// Sets the threads to read and decode on.
    pub fn set_workers(&mut self, workers: Workers) {
        self.sources.workers = workers;
    }

    /// The selection that the scene was opened with.
    pub fn selection(&self) -> &Selection {
        self.sources.registry.selection()
    }

    /// The authoring types that the scene may hold.
    pub fn registry(&self) -> &AuthoringTypes {
        &self.sources.registry
    }

    /// The expanded objects, as of the last update.
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// What has changed since the last call.
    pub fn take_changes(&mut self) -> Changes {
        self.objects.take_changes()
    }

    /// The bytes of `file`, which is read if it has not been.
    pub fn contents(&self, file: FileId) -> Contents {
        self.sources.files.read(file)
    }

    /// The path of `file`.
    pub fn path_of(&self, file: FileId) -> PathBuf {
        self.sources.files.path(file)
    }

    /// Where `object` was written, or its component of the given type.
    pub fn place(&self, object: Object, of_type: Option<AuthoringIndex>) -> Place {
        self.objects.place(&self.sources, object, of_type)
    }

    /// Points `diagnostic` at `object`.
    pub fn blame(
        &self,
        diagnostic: Diagnostic,
        object: Object,
        of_type: Option<AuthoringIndex>,
    ) -> Diagnostic {
        let place = diagnostic.place().cloned().unwrap_or_else(|| self.place(object, of_type));
        diagnostic.at(place).in_object(self.objects.path(object))
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scene").field("path", &self.path()).finish_non_exhaustive()
    }
}
