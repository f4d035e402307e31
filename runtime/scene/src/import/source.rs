//! What an importer is given: its run, the files that it reads, and points in those files.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, LineIndex, Place, Result};

use crate::budget::Account;
use crate::files::{Files, join};
use crate::handles::FileId;
use crate::report::Report;
use crate::syntax::into_text;
use crate::value::AuthoringTypes;

/// One version of a file that an importer reads. Cloning it copies a pointer.
#[derive(Clone)]
pub struct Source(Arc<Contents>);

struct Contents {
    file: FileId,
    path: PathBuf,
    /// Its path from the scene's folder.
    from_scene: Arc<str>,
    /// Its path from the folder of the file that is being imported.
    from_import: String,
    bytes: Arc<[u8]>,
    text: OnceLock<Result<String>>,
    lines: OnceLock<LineIndex>,
}

impl Source {
    pub(crate) fn new(files: &Files, file: FileId, from_import: String, bytes: Arc<[u8]>) -> Self {
        Self(Arc::new(Contents {
            file,
            path: files.path(file),
            from_scene: files.relative_path(file),
            from_import,
            bytes,
            text: OnceLock::new(),
            lines: OnceLock::new(),
        }))
    }

    pub(crate) fn file(&self) -> FileId {
        self.0.file
    }

    /// The file as it is on disk.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    #[cfg(feature = "gltf")]
    pub(crate) fn shared_bytes(&self) -> Arc<[u8]> {
        self.0.bytes.clone()
    }

    /// Its path from the scene's folder. For the scene's own file, that is its name.
    #[cfg(feature = "gltf")]
    pub(crate) fn own_path_from_scene(&self) -> Arc<str> {
        match self.0.path.file_name() {
            Some(name) if self.0.file == FileId::SCENE => name.to_string_lossy().into(),
            _ => self.0.from_scene.clone(),
        }
    }

    /// The file as text, without its byte-order mark.
    ///
    /// # Errors
    /// If it is neither UTF-8 nor UTF-16.
    pub fn text(&self) -> Result<&str> {
        let decode = || into_text(self.0.bytes.to_vec(), &self.0.path).map_err(|problem| (*problem).into());
        self.0.text.get_or_init(decode).as_deref().map_err(Error::clone)
    }

    /// The point `offset` bytes into the [text](Self::text).
    pub fn at(&self, offset: usize) -> Spot {
        Spot { source: self.clone(), offset: u32::try_from(offset).ok() }
    }

    /// The file as a whole, for a format that has no lines.
    pub fn whole(&self) -> Spot {
        Spot { source: self.clone(), offset: None }
    }

    /// A path that is written in this file, as the imported file would write it. Paths in components need that form.
    pub fn path_from_import(&self, written: &str) -> String {
        join(&self.0.from_import, written)
    }

    /// A path that is written in this file, from the scene's folder and with `/` between its parts.
    pub fn path_from_scene(&self, written: &str) -> String {
        join(&self.0.from_scene, written)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.0.path).finish()
    }
}

/// A point in a [`Source`]. It is cheap to make, since its line and column are found only for a message.
#[derive(Clone, Debug)]
pub struct Spot {
    source: Source,
    offset: Option<u32>,
}

impl Spot {
    /// The file that it is in.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// An error that points here.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        self.blame(Diagnostic::error(message.to_string()))
    }

    /// A warning that points here, to [report](super::Import::report).
    pub fn warning(&self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::warning(message.to_string()).at(self.place())
    }

    pub(crate) fn blame(&self, problem: Diagnostic) -> Error {
        Error::from_diagnostics(ErrorKind::Scene, vec![problem.at(self.place())])
    }

    pub(crate) fn place(&self) -> Place {
        let contents = &self.source.0;
        let Some(offset) = self.offset else { return Place::whole_file(&contents.path) };
        let Ok(text) = self.source.text() else { return Place::whole_file(&contents.path) };
        contents.lines.get_or_init(|| LineIndex::new(text)).place(&contents.path, text, offset as usize)
    }
}

/// The account that importing `file` is charged to.
pub(crate) fn account_of(file: FileId) -> Account {
    if file == FileId::SCENE { Account::Scene } else { Account::Prefabs }
}

/// One run of an importer on one file.
pub struct Import<'s> {
    source: Source,
    files: &'s Files,
    pub(crate) types: &'s AuthoringTypes,
    /// Every file that was asked for, found or not.
    pub(crate) opened: Vec<FileId>,
    pub(crate) report: Report,
    charged: Cell<u64>,
}

impl<'s> Import<'s> {
    pub(crate) fn new(source: Source, files: &'s Files, types: &'s AuthoringTypes) -> Self {
        Self { source, files, types, opened: Vec::new(), report: Report::default(), charged: Cell::new(0) }
    }

    /// The file that is being imported.
    pub fn source(&self) -> Source {
        self.source.clone()
    }

    /// Reads another file, whose `path` is written at `named_at` and is relative to the file there. The importer runs
    /// again when it is saved, removed or, if it is missing, created.
    ///
    /// # Errors
    /// If it cannot be read. The error points at `named_at`.
    pub fn open(&mut self, path: &str, named_at: &Spot) -> Result<Source> {
        let file = self.files.named(named_at.source().file(), path);
        self.opened.push(file);
        let bytes = self.files.read(file).map_err(|reason| named_at.error(reason))?;
        Ok(Source::new(self.files, file, named_at.source().path_from_import(path), bytes))
    }

    /// Opens the nearest file with this extension, in the imported file's folder or above it.
    #[cfg(feature = "tiled")]
    pub(crate) fn open_above(&mut self, extension: &str) -> Result<Option<Source>> {
        let path = self.files.find_above(self.source.file(), extension);
        path.map(|path| self.open(&path, &self.source.whole())).transpose()
    }

    /// Charges `bytes` to the scene's [memory budget](crate::Scene::set_memory_budget). Call it before making whatever
    /// can be far larger than the file, such as decompressed data or copies.
    ///
    /// # Errors
    /// If they do not fit. The error points at `wanted_at`.
    pub fn reserve(&self, bytes: u64, wanted_at: &Spot) -> Result<()> {
        self.files
            .budget
            .spend(account_of(self.source.file()), bytes)
            .map_err(|excess| wanted_at.error(excess))?;
        self.charged.set(self.charged.get() + bytes);
        Ok(())
    }

    /// Refunds all that this run has been charged, and returns the sum.
    pub(crate) fn take_back_charges(&self) -> u64 {
        self.files.budget.refund(account_of(self.source.file()), self.charged.get());
        self.charged.take()
    }

    /// Whether the program has an authoring type of this name.
    pub fn is_component(&self, name: &str) -> bool {
        self.types.knows(name)
    }

    /// Reports a warning, or an error after which reading can go on. An error fails the pass.
    pub fn report(&mut self, problem: Diagnostic) {
        match problem.place() {
            Some(_) => self.report.add(problem),
            None => self.report.add(problem.at(self.source.whole().place())),
        }
    }
}

impl fmt::Debug for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("source", &self.source).finish_non_exhaustive()
    }
}
