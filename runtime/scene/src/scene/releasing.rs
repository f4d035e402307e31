//! Letting go of the files that a scene no longer uses.
//!
//! Whatever stops using a file *doubts* it. After a good pass each doubted file is looked for among all who could use it.

use std::collections::BTreeSet;

use super::Scene;
use crate::handles::FileId;
use crate::sources::Sources;

impl Scene {
    #[doc(hidden)]
    pub fn doubt_file(&self, file: FileId) {
        self.sources.files.doubt([file]);
    }

    #[doc(hidden)]
    pub fn doubt_all_files(&self) {
        self.sources.files.doubt(self.sources.files.on_disk());
    }

    /// The scene must be up to date, and have no errors.
    #[doc(hidden)]
    pub fn release_files(&mut self, is_read_by_baker: impl Fn(FileId) -> bool) {
        let Sources { files, scene, prefabs, .. } = &mut self.sources;
        files.doubt(self.objects.take_dropped_files());
        let mut released = BTreeSet::new();
        while let Some(file) = files.next_doubted() {
            let is_used = scene.document.instances().contains_key(&file)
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
