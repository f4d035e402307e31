//! What a file says about one object, and the context in which the file is read.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use glam::Vec3;
use kiln_ecs_base::workers::Workers;
use smallvec::SmallVec;

use crate::budget::cost;
use crate::files::Files;
use crate::handles::FileId;
use crate::import::{ImportedComponent, Spot};
use crate::imported::Imported;
use crate::lazy_box::{LazyBox, StaticDefault};
use crate::pose::Rotation;
use crate::value::{AuthoringIndex, AuthoringTypes};

/// Bytes from the start of an object's text; none for what did not come from text.
pub(crate) type Offset = Option<u32>;

/// An object's own keys, without its children. A key that is `None` comes from the prefab, or has its default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) position: Option<Vec3>,
    pub(crate) rotation: Option<Rotation>,
    pub(crate) scale: Option<Vec3>,
    pub(crate) active: Option<bool>,
    pub(crate) is_static: Option<bool>,
    pub(crate) components: ComponentTexts,
    pub(crate) extra: LazyBox<ExtraKeys>,
}

/// The keys of a [`Definition`] that most objects leave out.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExtraKeys {
    pub(crate) id: Option<Arc<str>>,
    /// Where the object's parts were written, if it came from an importer.
    pub(crate) spots: Option<Box<Spots>>,
    pub(crate) prefab: Option<(FileId, Offset)>,
    pub(crate) without: Box<[AuthoringIndex]>,
    pub(crate) disabled: Option<Box<[AuthoringIndex]>>,
    pub(crate) imported: Option<Arc<Imported>>,
    /// Set if this is an entry in the `overrides` of an instance, rather than an object.
    pub(crate) as_override: Option<Box<Override>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Override {
    /// An id or a path of names in the prefab.
    pub(crate) target: Box<str>,
    pub(crate) is_removed: bool,
}

impl StaticDefault for ExtraKeys {
    fn static_default() -> &'static Self {
        static NONE: LazyLock<ExtraKeys> = LazyLock::new(ExtraKeys::default);
        &NONE
    }
}

/// Most objects have one or two components, which then need no allocation.
pub(crate) type ComponentTexts = SmallVec<[ComponentText; 2]>;

/// A component as text, which is smaller than its tree and is parsed again when it is decoded.
#[derive(Clone, Debug)]
pub(crate) enum ComponentText {
    /// The text lies in the document, `offset` bytes into its object's text.
    InFile { of_type: AuthoringIndex, offset: u32, length: u32 },
    /// The text is stored separately, since the component was imported or set in memory, or its object was moved.
    Owned(Box<OwnedText>),
}

#[derive(Clone, Debug)]
pub(crate) struct OwnedText {
    of_type: AuthoringIndex,
    pub(super) text: Box<str>,
    offset: Offset,
}

impl ComponentText {
    pub(crate) fn owned(of_type: AuthoringIndex, text: impl Into<Box<str>>, offset: Offset) -> Self {
        Self::Owned(Box::new(OwnedText { of_type, text: text.into(), offset }))
    }

    pub(crate) fn of_type(&self) -> AuthoringIndex {
        match self {
            Self::InFile { of_type, .. } => *of_type,
            Self::Owned(owned) => owned.of_type,
        }
    }

    pub(crate) fn offset(&self) -> Offset {
        match self {
            Self::InFile { offset, .. } => Some(*offset),
            Self::Owned(owned) => owned.offset,
        }
    }
}

impl Definition {
    pub(crate) fn overriding(target: &str) -> Self {
        let mut definition = Self::default();
        definition.extra.edit().as_override =
            Some(Box::new(Override { target: target.into(), is_removed: false }));
        definition
    }

    pub(crate) fn is_override(&self) -> bool {
        self.extra.as_override.is_some()
    }

    /// The target of an override. It is empty for an object.
    pub(crate) fn target(&self) -> &str {
        self.extra.as_override.as_ref().map_or("", |entry| &entry.target)
    }

    pub(crate) fn is_removed(&self) -> bool {
        self.extra.as_override.as_ref().is_some_and(|entry| entry.is_removed)
    }

    /// The name to show in messages.
    pub(crate) fn label(&self) -> Option<&str> {
        if self.is_override() { Some(self.target()) } else { self.name.as_deref() }
    }

    /// The name that the guid is derived from.
    pub(crate) fn own_name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// What one copy of the object is charged beyond an empty one.
    pub(crate) fn cost_of_contents(&self) -> u64 {
        let length = |written: &ComponentText| match written {
            ComponentText::InFile { length, .. } => u64::from(*length),
            ComponentText::Owned(owned) => owned.text.len() as u64,
        };
        self.components
            .iter()
            .map(|written| cost::COMPONENT + length(written) * cost::VALUE_BYTE)
            .sum::<u64>()
            + (self.own_name().len() + self.extra.id.as_ref().map_or(0, |id| id.len())) as u64
    }

    pub(crate) fn prefab_file(&self) -> Option<FileId> {
        self.extra.prefab.map(|(file, _)| file)
    }

    pub(crate) fn component(&self, of_type: AuthoringIndex) -> Option<&ComponentText> {
        self.components.iter().find(|written| written.of_type() == of_type)
    }
}

/// Where the parts of an imported object were written. The object has no text, so each part is assigned a range of
/// offsets.
#[derive(Clone, Debug)]
pub(crate) struct Spots {
    /// Where the object itself was written. Its offset is zero.
    object: Spot,
    /// Components and their fields, each with the start of its range, in order.
    parts: Vec<(u32, Spot)>,
    next: u32,
}

impl Spots {
    pub(crate) fn new(object: Spot) -> Self {
        Self { object, parts: Vec::new(), next: 1 }
    }

    /// Assigns a range to `component`, and returns its start.
    pub(crate) fn add(&mut self, component: &ImportedComponent) -> u32 {
        let start = self.next;
        let after = |bytes: usize| start.saturating_add(bytes as u32);
        self.parts.push((start, component.spot.clone()));
        self.parts.extend(component.fields.iter().map(|(offset, spot)| (after(*offset), spot.clone())));
        self.next = after(component.text.len() + 1);
        start
    }

    pub(crate) fn at(&self, offset: u32) -> &Spot {
        let part = self.parts.iter().rfind(|(start, _)| *start <= offset);
        part.map_or(&self.object, |(_, spot)| spot)
    }
}

/// A path of names for messages, from the names of an object and its ancestors, innermost first.
pub(crate) fn path_of_names<'n>(names: impl Iterator<Item = Option<&'n str>>) -> String {
    let mut names: Vec<_> = names.map(|name| crate::syntax::shortened(name.unwrap_or("(unnamed)"))).collect();
    names.reverse();
    names.join("/")
}

/// The file that is being read, and what its names can mean.
#[derive(Clone, Copy)]
pub(crate) struct FileContext<'s> {
    pub(crate) file: FileId,
    pub(crate) path: &'s Path,
    pub(crate) files: &'s Files,
    pub(crate) registry: &'s AuthoringTypes,
    /// The threads to read on, if the file may be long.
    pub(crate) workers: Option<&'s Workers>,
}
