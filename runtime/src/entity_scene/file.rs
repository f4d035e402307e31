//! An entity scene as checked bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use super::SceneSection;
use crate::data::{Data, Decoder, Malformed};
use crate::diagnostic::{Diagnostic, Result};
use crate::packing::{Blobs, Content, Sealed, StoredType};

/// Baked entities in the form that a game ships: columns of values, with their types, blobs and sections.
///
/// Reading one needs no world, so it can be done on another thread.
#[derive(Clone)]
pub struct EntityScene {
    pub(super) sealed: Sealed,
    pub(super) types: Vec<StoredType>,
    pub(super) blobs: Blobs,
    /// Where each section's tables lie in the body.
    pub(super) sections: BTreeMap<SceneSection, Range<usize>>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl EntityScene {
    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or has another format version.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::index(Sealed::read(Content::EntityScene, path.as_ref())?)
    }

    /// Takes the content of a file.
    ///
    /// # Errors
    /// If it is damaged, or has another format version.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::index(Sealed::open(Content::EntityScene, bytes.into())?)
    }

    pub(super) fn index(sealed: Sealed) -> Result<Self> {
        let (types, blobs, sections) = sealed.parse(|body| {
            let mut bytes = Decoder::plain(body);
            let (types, blobs) = (StoredType::read_all(&mut bytes)?, Blobs::read(&mut bytes)?);
            let sections = bytes.take_each(|bytes| -> Result<_, Malformed> {
                let (section, len) = (SceneSection::decode(bytes)?, bytes.take_counted()?.len());
                let end = body.len() - bytes.rest().len();
                Ok((section, end - len..end))
            })?;
            let starts_at_zero = sections.first().is_some_and(|first| first.0 == SceneSection(0));
            if !starts_at_zero || !sections.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(Malformed::Value.into());
            }
            bytes.finish()?;
            Ok((types, blobs, sections.into_iter().collect()))
        })?;
        Ok(Self { sealed, types, blobs, sections, warnings: Vec::new() })
    }

    /// Writes a file, so that a reader or a crash finds either its old content or all of the new.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.sealed.write(path.as_ref())
    }

    /// The content of the file.
    pub fn as_bytes(&self) -> &[u8] {
        self.sealed.as_bytes()
    }

    /// The content of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.sealed.into_bytes()
    }

    /// Section 0, and each other section that has entities, in order.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = SceneSection> {
        self.sections.keys().copied()
    }

    /// What was left out when the scene was made from a world. A scene that was read has no warnings.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl fmt::Debug for EntityScene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityScene")
            .field("bytes", &self.as_bytes().len())
            .field("sections", &self.sections.keys())
            .finish_non_exhaustive()
    }
}
