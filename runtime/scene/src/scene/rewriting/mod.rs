//! For the explorer: reading an object as JSON, and editing it by changing as little of its file's text as possible.
//!
//! `layers` finds where an object is written. `values` and `structure` make the new text, and read it as a *trial* scene,
//! so that a bad edit is refused before anything is written.

mod draft;
mod layers;
mod structure;
mod values;

use std::path::{Path, PathBuf};

use draft::Draft;
use glam::Vec3;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::guid::Guid;
use serde_json::Value as Json;
use xxhash_rust::xxh3::xxh3_64;

use super::Scene;
use crate::handles::{FileId, Object};

/// A change to one object. A `path` is a JSON pointer into its [values](Scene::values_of).
pub enum Edit {
    /// Replaces a value, or appends to a list if the path ends in `/-`.
    Set {
        path: String,
        value: Json,
    },
    /// Takes an element out of its list.
    Erase {
        path: String,
    },
    /// Drops an override, so that the prefab's value holds.
    Revert {
        path: String,
    },
    /// Drops an override, and gives its value to the prefab.
    MoveToPrefab {
        path: String,
    },
    AddComponent {
        name: String,
        value: Json,
    },
    RemoveComponent {
        name: String,
    },
    /// Moves the object to a position in the world.
    Place(Vec3),
    Rename(String),
    /// Adds a last child.
    Create(NewObject),
    Duplicate,
    /// Makes the object the last child of another, or of the scene. It stays where it is in the world.
    Reparent(Option<Guid>),
    Delete,
}

/// What [`Edit::Create`] makes.
pub struct NewObject {
    /// A number is added if a sibling has this name.
    pub name: String,
    /// A path from the scene's folder.
    pub prefab: Option<String>,
    /// In the world.
    pub position: Option<Vec3>,
}

/// A file's text before and after an edit.
pub struct FileChange {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

/// An edit that has been checked to give a valid scene, and has yet to be written.
pub struct Rewritten {
    pub changes: Vec<FileChange>,
    /// The scene as it is with the changes.
    pub trial: Scene,
    /// The object that was edited or made, in `trial`.
    pub object: Option<Guid>,
}

/// The hash by which a request names the version of a file that it has seen.
pub fn revision_of(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// Scenes in different folders, and links, give one file several paths.
fn is_same_file(left: &Path, right: &Path) -> bool {
    left == right
        || left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

fn refuse(message: &str, help: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, message).with_help(help)
}

#[doc(hidden)]
impl Scene {
    /// The object with `guid`, or with `None` the top of the scene.
    pub fn object_with(&self, guid: Option<Guid>) -> Result<Object> {
        let found = guid.map_or(Some(Object::TOP), |guid| self.objects.with_guid(guid));
        found.ok_or_else(|| refuse("the scene has no such object", "choose it again"))
    }

    /// Makes `edit` in the text of one of an object's [layers](Self::layers_of). Edits to the tree go to the first.
    pub fn rewrite(&self, guid: Option<Guid>, layer: usize, edit: Edit) -> Result<Rewritten> {
        let object = self.object_with(guid)?;
        let draft = || self.draft(object, layer);
        match edit {
            Edit::Create(new) => self.create(object, new),
            _ if object == Object::TOP => Err(refuse("that takes an object", "choose one")),
            Edit::Set { path, value } => self.set(object, layer, &path, value),
            Edit::Erase { path } => self.erase_element(object, layer, &path),
            Edit::Revert { path } => self.tried(vec![self.reverted(object, layer, &path)?], guid),
            Edit::MoveToPrefab { path } => self.move_to_prefab(object, layer, &path),
            Edit::AddComponent { name, value } => self.add_component(object, layer, &name, &value),
            Edit::RemoveComponent { name } => self.drop_component(object, layer, &name),
            Edit::Place(position) => self.tried(vec![self.placed(draft()?, object, position)?], guid),
            Edit::Rename(name) => self.rename(object, &name),
            Edit::Duplicate => self.duplicate(object),
            Edit::Reparent(parent) => self.reparent(object, self.object_with(parent)?),
            Edit::Delete => self.delete(object),
        }
    }

    /// The revision of the file at `path` as it was last read, if the scene has it.
    pub fn revision_at(&self, path: &Path) -> Option<u64> {
        self.text_files()
            .find(|(_, own)| is_same_file(own, path))
            .map(|(file, _)| revision_of(self.sources.document(file).text()))
    }

    fn text_files(&self) -> impl Iterator<Item = (FileId, PathBuf)> {
        let prefabs = self
            .sources
            .files
            .on_disk()
            .into_iter()
            .filter(|&file| self.sources.prefabs.root(file).is_some());
        std::iter::once(FileId::SCENE)
            .chain(prefabs)
            .filter_map(|file| Some((file, self.path_on_disk(file)?)))
    }

    /// A copy of the scene as it would be after `changes`.
    ///
    /// # Errors
    /// If that does not read well.
    pub fn with_changes(&self, changes: &[FileChange]) -> Result<Self> {
        let mut trial = self.fresh_copy();
        for (file, path) in self.text_files() {
            match changes.iter().find(|change| is_same_file(&change.path, &path)) {
                Some(change) if file == FileId::SCENE => trial.set_text(&change.after),
                Some(change) => trial.set_file(&self.sources.files.relative_path(file), &change.after),
                None => {}
            }
        }
        trial.check()?;
        Ok(trial)
    }

    fn tried(&self, drafts: Vec<Draft>, object: Option<Guid>) -> Result<Rewritten> {
        let change = |Draft { file, path, text, .. }| FileChange {
            path,
            before: self.sources.document(file).text().to_owned(),
            after: text,
        };
        let changes: Vec<_> = drafts.into_iter().map(change).collect();
        Ok(Rewritten { trial: self.with_changes(&changes)?, changes, object })
    }
}
