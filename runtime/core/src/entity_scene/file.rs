//! An entity scene as checked bytes.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kiln_ecs_base::data::{Data, Decoder, Malformed};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};

use super::{SceneOrigin, SceneSection, Sections};
use crate::component::Registry;
use crate::packing::{BakedTables, Blobs, FileKind, PackedTable, ResolvedTypes, Sealed, StoredType};

/// Baked entities in the form that a game ships: columns of values, with their types, blobs and sections.
///
/// Reading one needs no world, so it can be done on another thread. A clone shares the bytes, and so does a world
/// that has loaded them, for as long as the scene is open.
///
/// ```no_run
/// use kiln_ecs::prelude::*;
///
/// let file = EntityScene::read("level.entities")?;
/// let mut world = World::new();
/// let level = SceneId::new(&mut world);
/// for section in file.sections().take(2) {
///     file.load_section(&mut world, level, section)?;
/// }
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone)]
pub struct EntityScene(Arc<Indexed>);

/// The file, with all but the sections parsed.
struct Indexed {
    sealed: Sealed,
    types: Vec<StoredType>,
    blobs: Blobs,
    /// Where each section's tables lie in the body, in order of section.
    sections: Vec<(SceneSection, Range<usize>)>,
    warnings: Vec<Diagnostic>,
}

impl EntityScene {
    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or has another format version.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::index(Sealed::read(FileKind::EntityScene, path.as_ref())?, Vec::new())
    }

    /// Takes the content of a file.
    ///
    /// # Errors
    /// If it is damaged, or has another format version.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::index(Sealed::open(FileKind::EntityScene, bytes.into())?, Vec::new())
    }

    pub(super) fn index(sealed: Sealed, warnings: Vec<Diagnostic>) -> Result<Self> {
        let (types, blobs, sections) = sealed.parse(|body| {
            let mut bytes = Decoder::plain(body);
            let types = StoredType::read_all(&mut bytes)?;
            let blobs = Blobs::read(&mut bytes)?;
            let sections = bytes.take_each(|bytes| -> Result<_, Malformed> {
                let section = SceneSection::decode(bytes)?;
                let len = bytes.take_counted()?.len();
                let end = body.len() - bytes.rest().len();
                Ok((section, end - len..end))
            })?;
            let starts_at_zero = sections.first().is_some_and(|first| first.0 == SceneSection(0));
            if !starts_at_zero || !sections.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(Malformed::Value.into());
            }
            bytes.finish()?;
            Ok((types, blobs, sections))
        })?;
        Ok(Self(Arc::new(Indexed { sealed, types, blobs, sections, warnings })))
    }

    pub(crate) fn sealed(&self) -> &Sealed {
        &self.0.sealed
    }

    pub(crate) fn origin(&self) -> SceneOrigin {
        self.sealed().file().map_or(SceneOrigin::Bytes(self.sealed().checksum()), SceneOrigin::of_path)
    }

    /// Whether the two scenes have the same bytes, going by checksum and length.
    #[doc(hidden)]
    pub fn is(&self, other: &Self) -> bool {
        let identity = |scene: &Self| (scene.sealed().checksum(), scene.as_bytes().len());
        identity(self) == identity(other)
    }

    /// Reads the tables of `sections`, migrated to the registry's types. Other sections are not parsed.
    pub(crate) fn packed_tables(
        &self,
        sections: &Sections,
        registry: &Registry,
    ) -> Result<(Vec<PackedTable<'_>>, Blobs)> {
        self.sealed().parse(|body| {
            let types = ResolvedTypes::new(&self.0.types, registry)?;
            let mut blobs = self.0.blobs.clone();
            let mut tables = Vec::new();
            for range in self.ranges_of(sections) {
                let mut bytes = Decoder::plain(&body[range.clone()]);
                tables.extend(bytes.take_each(|bytes| PackedTable::read_baked(bytes, &types, &mut blobs))?);
                bytes.finish()?;
            }
            Ok((tables, blobs))
        })
    }

    /// The byte ranges of the `sections` that the file has, in order.
    fn ranges_of(&self, sections: &Sections) -> Vec<&Range<usize>> {
        let all = &self.0.sections;
        match sections {
            Sections::Only(listed) => listed.iter().filter_map(|&section| self.range_of(section)).collect(),
            Sections::AllBut(left_out) => all
                .iter()
                .filter(|(section, _)| !left_out.contains(section))
                .map(|(_, range)| range)
                .collect(),
        }
    }

    pub(super) fn has_section(&self, section: SceneSection) -> bool {
        self.range_of(section).is_some()
    }

    fn range_of(&self, section: SceneSection) -> Option<&Range<usize>> {
        let at = self.0.sections.binary_search_by_key(&section, |entry| entry.0).ok()?;
        Some(&self.0.sections[at].1)
    }

    pub(super) fn baked_tables(&self, sections: &Sections, registry: &Registry) -> Result<BakedTables<'_>> {
        let (tables, blobs) = self.packed_tables(sections, registry)?;
        self.sealed().parse(|_| BakedTables::from_stored(tables, &blobs))
    }

    /// Writes a file, so that a reader or a crash finds either its old content or all of the new.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.sealed().write(path.as_ref())
    }

    /// The content of the file.
    pub fn as_bytes(&self) -> &[u8] {
        self.sealed().as_bytes()
    }

    /// The content of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        Arc::try_unwrap(self.0)
            .map_or_else(|shared| shared.sealed.as_bytes().to_vec(), |own| own.sealed.into_bytes())
    }

    /// Section 0, and each other section that has entities, in order.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = SceneSection> {
        self.0.sections.iter().map(|entry| entry.0)
    }

    /// What was left out when the scene was made from a world. A scene that was read has no warnings.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }
}

impl fmt::Debug for EntityScene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityScene")
            .field("bytes", &self.as_bytes().len())
            .field("sections", &self.sections().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
