//! Everything that a scene's objects are made from.

use std::sync::Arc;

use kiln_ecs_base::workers::Workers;

use super::budget::{Account, Footprint};
use super::document::{Definition, Document, NodeId, SceneFile};
use super::files::Files;
use super::handles::{FileId, Object};
use super::limits::ObjectLimit;
use super::prefabs::Prefabs;
use super::value::{AuthoringIndex, AuthoringTypes};

pub(crate) struct Sources {
    pub(crate) files: Files,
    pub(crate) registry: Arc<AuthoringTypes>,
    pub(crate) scene: SceneFile,
    pub(crate) prefabs: Prefabs,
    pub(crate) workers: Workers,
    pub(crate) object_limit: ObjectLimit,
}

/// One instantiation of a file, within which its ids and paths are resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    /// The object that the file's root became, or [`Object::TOP`] for the scene's own file.
    pub(crate) root: Object,
    /// Which prefab in the chain this is, when the root of a prefab is itself an instance of another.
    pub(crate) layer: u16,
}

/// Where an object, or one layer of it, was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) file: FileId,
    pub(crate) node: NodeId,
    pub(crate) scope: Scope,
}

impl Origin {
    pub(crate) const TOP: Self =
        Self { file: FileId::SCENE, node: NodeId::TOP, scope: Scope { root: Object::TOP, layer: 0 } };
}

impl Sources {
    /// Whether the scene and its templates may be this large. If so, they are charged. The error is a whole message.
    pub(crate) fn admit(&self, wanted: Footprint) -> Result<(), String> {
        self.object_limit.admit(wanted.objects)?;
        self.files.budget.resize(Account::Objects, wanted.bytes)
    }

    pub(crate) fn document(&self, file: FileId) -> &Document {
        if file == FileId::SCENE { &self.scene.document } else { self.prefabs.document(file) }
    }

    pub(crate) fn definition(&self, origin: Origin) -> &Definition {
        &self.document(origin.file).node(origin.node).definition
    }

    /// The text that one layer has for a component.
    pub(crate) fn component_text(&self, origin: Origin, of_type: AuthoringIndex) -> Option<&str> {
        let written = self.definition(origin).component(of_type)?;
        Some(self.document(origin.file).text_of(origin.node, written))
    }

    /// The node that defines `object`, then the root of each prefab that it inherits from.
    pub(crate) fn layers(&self, object: Object, origin: Origin) -> impl Iterator<Item = Origin> + Clone {
        std::iter::successors(Some(origin), move |&above| {
            let file = self.definition(above).prefab_file()?;
            let layer = if above.scope.root == object { above.scope.layer + 1 } else { 1 };
            Some(Origin { file, node: self.prefabs.root(file)?, scope: Scope { root: object, layer } })
        })
    }
}
