//! What a file says about one object.

use std::sync::{Arc, LazyLock};

use glam::Vec3;
use smallvec::SmallVec;

use crate::handles::FileId;
use crate::import::{ImportedComponent, Spot};
use crate::imported::Imported;
use crate::pose::Rotation;
use crate::rare::{Rare, Usual};
use crate::value::AuthoringIndex;

/// Bytes from the start of an object's text; none for what did not come from text.
pub(crate) type Offset = Option<u32>;

/// An object's own keys, without its children. What is `None` comes from its prefab or the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) position: Option<Vec3>,
    pub(crate) rotation: Option<Rotation>,
    pub(crate) scale: Option<Vec3>,
    pub(crate) active: Option<bool>,
    pub(crate) is_static: Option<bool>,
    pub(crate) components: WrittenList,
    pub(crate) rare: Rare<RareKeys>,
}

/// The part of a [`Definition`] that a plain object goes without.
#[derive(Clone, Debug, Default)]
pub(crate) struct RareKeys {
    pub(crate) id: Option<Arc<str>>,
    /// Set if it came from an importer.
    pub(crate) spots: Option<Box<Spots>>,
    pub(crate) prefab: Option<(FileId, Offset)>,
    pub(crate) without: Box<[AuthoringIndex]>,
    pub(crate) disabled: Option<Box<[AuthoringIndex]>>,
    pub(crate) imported: Option<Arc<Imported>>,
    /// Set if this is no object, but an entry in the `overrides` of an instance.
    pub(crate) as_override: Option<Box<Override>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Override {
    /// An id or a path of names in the prefab.
    pub(crate) target: Box<str>,
    pub(crate) is_removed: bool,
}

impl Usual for RareKeys {
    fn usual() -> &'static Self {
        static NONE: LazyLock<RareKeys> = LazyLock::new(RareKeys::default);
        &NONE
    }
}

/// Most objects have one or two, which are then spared an allocation.
pub(crate) type WrittenList = SmallVec<[Written; 2]>;

/// A component as text, which is smaller than its tree and is parsed again when it is decoded.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    /// Its text is that of the document, from `offset` bytes into its object's.
    InFile { of_type: AuthoringIndex, offset: u32, length: u32 },
    /// It was imported or set in memory, or its object has been moved.
    Apart(Box<TextApart>),
}

#[derive(Clone, Debug)]
pub(crate) struct TextApart {
    of_type: AuthoringIndex,
    pub(super) text: Box<str>,
    offset: Offset,
}

impl Written {
    pub(crate) fn apart(of_type: AuthoringIndex, text: impl Into<Box<str>>, offset: Offset) -> Self {
        Self::Apart(Box::new(TextApart { of_type, text: text.into(), offset }))
    }

    pub(crate) fn of_type(&self) -> AuthoringIndex {
        match self {
            Self::InFile { of_type, .. } => *of_type,
            Self::Apart(apart) => apart.of_type,
        }
    }

    pub(crate) fn offset(&self) -> Offset {
        match self {
            Self::InFile { offset, .. } => Some(*offset),
            Self::Apart(apart) => apart.offset,
        }
    }
}

impl Definition {
    pub(crate) fn overriding(target: &str) -> Self {
        let mut definition = Self::default();
        definition.rare.edit().as_override =
            Some(Box::new(Override { target: target.into(), is_removed: false }));
        definition
    }

    pub(crate) fn is_override(&self) -> bool {
        self.rare.as_override.is_some()
    }

    /// What an override is aimed at. It is empty for an object.
    pub(crate) fn target(&self) -> &str {
        self.rare.as_override.as_ref().map_or("", |entry| &entry.target)
    }

    pub(crate) fn is_removed(&self) -> bool {
        self.rare.as_override.as_ref().is_some_and(|entry| entry.is_removed)
    }

    /// What messages call it.
    pub(crate) fn label(&self) -> Option<&str> {
        if self.is_override() { Some(self.target()) } else { self.name.as_deref() }
    }

    /// The name that identity goes by.
    pub(crate) fn own_name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn prefab_file(&self) -> Option<FileId> {
        self.rare.prefab.map(|(file, _)| file)
    }

    pub(crate) fn component(&self, of_type: AuthoringIndex) -> Option<&Written> {
        self.components.iter().find(|written| written.of_type() == of_type)
    }
}

/// Where the parts of an imported object were written. It has no text, so each part is dealt a range of offsets.
#[derive(Clone, Debug)]
pub(crate) struct Spots {
    /// It has the offset zero.
    object: Spot,
    /// Components and their fields, each with the start of its range, in order.
    parts: Vec<(u32, Spot)>,
    next: u32,
}

impl Spots {
    pub(crate) fn new(object: Spot) -> Self {
        Self { object, parts: Vec::new(), next: 1 }
    }

    /// Deals a range to `component`, and gives its start.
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
