//! What an importer is given.

use std::fmt;

use kiln_ecs_base::diagnostic::{Diagnostic, Result};

use super::source::{Source, Spot};
use crate::files::Files;
use crate::handles::FileId;
use crate::report::Report;
use crate::value::AuthoringTypes;

/// One run of an importer on one file.
pub struct Import<'s> {
    source: Source,
    files: &'s Files,
    pub(crate) types: &'s AuthoringTypes,
    /// Every file that was asked for, found or not.
    pub(crate) opened: Vec<FileId>,
    pub(crate) report: Report,
}

impl<'s> Import<'s> {
    pub(crate) fn new(source: Source, files: &'s Files, types: &'s AuthoringTypes) -> Self {
        Self { source, files, types, opened: Vec::new(), report: Report::default() }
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
