//! Reading a scene's files, reading them again after a save, and releasing the files that it no longer uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::selection::Selection;
use kiln_ecs_base::workers::Workers;
use xxhash_rust::xxh3::xxh3_128;

use super::Scene;
use crate::document::FileContext;
use crate::files::stamp;
use crate::handles::FileId;
use crate::sources::Sources;

impl Scene {
    /// Reads a RON or JSON file, or one that has an [importer](crate::import).
    /// It may hold the selected authoring types.
    pub fn open(path: impl AsRef<Path>, selection: &Selection) -> Self {
        Self::open_on(path.as_ref(), selection, Workers::default())
    }

    /// Takes `text` for the contents of the file `path`, which need not exist.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let text = r#"(objects: [(name: "Hall")])"#;
    /// let scene = kiln_ecs::authoring::Scene::from_text("level.ron", text, &Selection::all());
    /// assert!(scene.find("Hall").is_some());
    /// ```
    pub fn from_text(path: impl AsRef<Path>, text: impl AsRef<[u8]>, selection: &Selection) -> Self {
        let mut scene = Self::empty(path.as_ref().to_owned(), selection, Workers::default());
        scene.set_text(text);
        scene
    }

    /// Replaces the scene as saving `text` over its file would. Edits are lost, and the disk is not touched.
    pub fn set_text(&mut self, text: impl AsRef<[u8]>) {
        self.in_memory = Some(text.as_ref().into());
        self.read_own_file();
    }

    /// Takes `contents` for the file that the scene names as `path`, whatever the disk holds.
    pub fn set_file(&mut self, path: &str, contents: impl AsRef<[u8]>) {
        let file = self.sources.files.named(FileId::SCENE, path);
        if self.sources.files.set_in_memory(file, contents.as_ref().into()) {
            self.changed_files.insert(file);
        }
        self.reimport_if_needed();
    }

    /// Makes this the scene in another file, as though that had been saved over this one.
    pub fn switch_to(&mut self, path: impl AsRef<Path>) {
        self.sources.files.set_scene_path(path.as_ref().to_owned());
        self.in_memory = None;
        self.reload();
    }

    /// Reads again every file that came from the disk. If the scene's own did, edits are lost.
    pub fn reload(&mut self) {
        let files = &mut self.sources.files;
        self.changed_files.extend(files.on_disk().into_iter().filter(|&file| files.refresh(file)));
        if self.in_memory.is_none() { self.read_own_file() } else { self.reimport_if_needed() }
    }

    /// The files on disk that the scene and its bakers have read, or have looked for and not found. A successful pass
    /// drops the files that are no longer used.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = self.in_memory.is_none().then_some(FileId::SCENE);
        own.into_iter().chain(self.sources.files.on_disk()).map(|file| self.path_of(file)).collect()
    }

    /// A file has to be imported again when another that its importer opened changes.
    fn reimport_if_needed(&mut self) {
        if self.sources.scene.companions.iter().any(|file| self.changed_files.contains(file)) {
            self.read_own_file();
        }
    }

    pub(super) fn read_own_file(&mut self) {
        let loaded = self.load_own_file();
        self.parse_own_file(loaded);
    }

    fn load_own_file(&mut self) -> Result<Vec<u8>, String> {
        let mut bytes = std::mem::take(&mut self.spare);
        bytes.clear();
        self.stamp = stamp(&self.sources.files.absolute_path(FileId::SCENE));
        self.fingerprint = None;
        if let Some(text) = &self.in_memory {
            bytes.extend_from_slice(text);
        } else {
            self.sources.files.read_into(FileId::SCENE, &mut bytes)?;
            self.fingerprint = Some(xxh3_128(&bytes));
        }
        self.sources.files.charge_for(FileId::SCENE, bytes.len());
        Ok(bytes)
    }

    fn parse_own_file(&mut self, loaded: Result<Vec<u8>, String>) {
        let Sources { files, registry, scene, workers, .. } = &mut self.sources;
        files.mark_maybe_unused(scene.companions.iter().copied());
        let source = FileContext {
            file: FileId::SCENE,
            path: files.scene_path(),
            files,
            registry,
            workers: Some(workers),
        };
        match loaded {
            Ok(bytes) => self.spare = scene.read(bytes, source),
            Err(reason) => scene.fail(Diagnostic::error(reason).into()),
        }
    }
}

/// For baking and the file watcher. Whatever stops using a file marks it as maybe unused, and after a good pass each
/// marked file is looked up among all its possible users.
#[doc(hidden)]
impl Scene {
    /// As [`open`](Self::open), reading on the threads of `workers`.
    pub fn open_on(path: &Path, selection: &Selection, workers: Workers) -> Self {
        let mut scene = Self::empty(path.to_owned(), selection, workers);
        scene.read_own_file();
        scene
    }

    /// Where a path from [`files`](Self::files) or from a diagnostic leads, whatever the working directory is now.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.sources.files.resolve(path)
    }

    /// The files whose [`path_on_disk`](Self::path_on_disk) may have changed since the last call.
    pub fn take_files_to_follow(&mut self) -> std::collections::BTreeSet<FileId> {
        self.sources.files.take_watch_changes()
    }

    /// The path of `file`, or `None` if it is not in use or does not come from the disk.
    pub fn path_on_disk(&self, file: FileId) -> Option<PathBuf> {
        let is_on_disk = if file == FileId::SCENE {
            self.in_memory.is_none()
        } else {
            self.sources.files.is_on_disk(file)
        };
        is_on_disk.then(|| self.sources.files.absolute_path(file))
    }

    /// Whether reading `file` again could find something new. Only the scene's own file is worth ruling out.
    pub fn may_differ_from_disk(&self, file: FileId) -> bool {
        self.path_on_disk(file).is_some_and(|path| file != FileId::SCENE || stamp(&path) != self.stamp)
    }

    /// Reads the `saved` files again, and returns whether a pass is needed. Edits are lost only if the scene's own
    /// file has new content.
    pub fn reload_saved(&mut self, saved: &std::collections::BTreeSet<FileId>) -> bool {
        let mut any_differs = false;
        for &file in saved {
            if self.sources.files.is_on_disk(file) && self.sources.files.refresh(file) {
                self.changed_files.insert(file);
                any_differs = true;
            }
        }
        let last_stamp = self.stamp;
        if self.in_memory.is_none() && saved.contains(&FileId::SCENE) {
            let last_fingerprint = self.fingerprint;
            let loaded = self.load_own_file();
            if self.fingerprint != last_fingerprint {
                self.parse_own_file(loaded);
                return true;
            }
            self.spare = loaded.unwrap_or_default();
        }
        // A save that changed nothing is answered too, with an empty pass.
        let was_written = self.stamp != last_stamp;
        self.reimport_if_needed();
        any_differs || was_written
    }

    /// Notes that a baker has stopped reading `file`.
    pub fn mark_file_maybe_unused(&self, file: FileId) {
        self.sources.files.mark_maybe_unused([file]);
    }

    /// Marks every file as maybe unused.
    pub fn mark_all_files_maybe_unused(&self) {
        self.sources.files.mark_maybe_unused(self.sources.files.on_disk());
    }

    /// Releases the marked files that nothing uses. The scene must be up to date, and have no errors.
    pub fn release_files(&mut self, is_read_by_baker: impl Fn(FileId) -> bool) {
        let Sources { files, scene, prefabs, .. } = &mut self.sources;
        files.mark_maybe_unused(self.objects.take_dropped_files());
        let mut released = BTreeSet::new();
        while let Some(file) = files.next_maybe_unused() {
            let is_used = scene.document.instances().count(file) > 0
                || scene.companions.contains(&file)
                || prefabs.uses(file)
                || self.objects.uses(file)
                || is_read_by_baker(file);
            if !is_used {
                files.release(file);
                prefabs.release(file, files);
                released.insert(file);
            }
        }
        self.objects.release(&released);
    }
}
