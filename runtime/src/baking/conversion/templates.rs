//! Which prefabs are baked as templates.
//!
//! A template is *wanted* if it can be reached from the scene through bakers' requests for entities. It is baked as
//! soon as a baker asks for it, and dropped at the end of the first good pass in which it is not wanted.

use std::collections::BTreeSet;

use kiln_ecs_scene::{FileId, PrefabGraph};

#[derive(Default)]
pub(super) struct Templates {
    references: PrefabGraph,
    baked: BTreeSet<FileId>,
    wanted: BTreeSet<FileId>,
    /// Lets most passes skip comparing the two sets.
    may_have_unwanted: bool,
}

impl Templates {
    /// Whether the objects under this root file have entities.
    pub(super) fn is_baked(&self, file: FileId) -> bool {
        file == FileId::SCENE || self.baked.contains(&file)
    }

    /// As of the last [`Self::find_wanted`].
    pub(super) fn is_wanted(&self, file: FileId) -> bool {
        file == FileId::SCENE || self.wanted.contains(&file)
    }

    /// Returns whether the template `to` is new, in which case the caller must bake it.
    #[must_use]
    pub(super) fn add_reference(&mut self, from: FileId, to: FileId) -> bool {
        self.references.add(from, to);
        self.baked.insert(to)
    }

    pub(super) fn remove_reference(&mut self, from: FileId, to: FileId) {
        self.references.remove(from, to);
    }

    pub(super) fn find_wanted(&mut self) {
        if let Some(wanted) = self.references.take_reachable() {
            self.wanted = wanted;
            self.may_have_unwanted = true;
        }
    }

    /// Removes and returns the templates that are no longer wanted. The caller despawns their entities.
    pub(super) fn take_unwanted(&mut self) -> Vec<FileId> {
        if !std::mem::take(&mut self.may_have_unwanted) {
            return Vec::new();
        }
        self.baked.extract_if(.., |file| !self.wanted.contains(file)).collect()
    }
}
