//! Which prefabs are baked as templates.
//!
//! A template is *wanted* while a chain of runs that ask for one another's entities leads to it from the scene.
//! It is baked as soon as a run asks for it, and dropped at the end of a good pass in which it is not wanted.

use std::collections::BTreeSet;

use kiln_ecs_scene::{FileId, Reach};

#[derive(Default)]
pub(super) struct Templates {
    references: Reach,
    baked: BTreeSet<FileId>,
    wanted: BTreeSet<FileId>,
    /// Spares most passes the comparison of the two sets.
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

    /// Says whether the template `to` has yet to be baked, which the caller then sees to.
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

    /// The baked templates that are not wanted, which the caller then drops.
    pub(super) fn take_unwanted(&mut self) -> Vec<FileId> {
        if !std::mem::take(&mut self.may_have_unwanted) {
            return Vec::new();
        }
        self.baked.extract_if(.., |file| !self.wanted.contains(file)).collect()
    }
}
