//! One scene or prefab file: its objects as written, kept up to date as it is saved or edited.
//!
//! A [`Document`] is a tree of *nodes*, one for each object in the file. Each node has a [`Definition`]: its keys,
//! with its components still as ranges of the file's text. The document logs which nodes change, and `objects`
//! follows that log.
//!
//! An entry of `overrides` is a node too. It hangs from its instance in a list of its own, and can have children.
//!
//! Reading a new version of the file has three steps:
//!
//! 1. `reader` parses the text, or `importing` runs an importer. `unchanged` lets it skip objects whose text is as before, and
//!    `parallel` shares a long first reading among threads.
//! 2. That gives a *revision*: the objects that were read, and the ranges of old ones that stay. If the text cannot
//!    be read to its end there is none, and the document stays as it was.
//! 3. `revision` applies it to the tree.

mod counting;
mod definition;
mod importing;
mod parallel;
mod reader;
mod revision;

mod tree;
mod unchanged;
mod writer;

pub(crate) use definition::{ComponentText, Definition, FileContext, path_of_names};
use kiln_ecs_base::diagnostic::Place;
pub use reader::RESOURCES_ID;
#[cfg(feature = "json")]
pub(crate) use reader::VERSION;
use revision::Revision;
pub(crate) use tree::{Document, NameKey, NodeId};

use super::handles::FileId;
use super::import::{account_of, importer_for};
use super::report::Report;
use super::syntax::into_text;

/// A document, and how reading its file last went.
#[derive(Clone, Debug, Default)]
pub(crate) struct SceneFile {
    /// The last version that could be read to the end.
    pub(crate) document: Document,
    pub(crate) report: Report,
    /// Whether the latest version could not be read, so that `document` is older.
    pub(crate) is_outdated: bool,
    /// The other files that the importer opened.
    pub(crate) companions: Vec<FileId>,
    /// What the importer was charged for `document`.
    pub(crate) cost: u64,
}

impl SceneFile {
    /// Reads a new version of the file. Returns a buffer that is worth using again.
    pub(crate) fn read(&mut self, bytes: Vec<u8>, source: FileContext<'_>) -> Vec<u8> {
        self.companions.clear();
        let budget = &source.files.budget;
        let account = account_of(source.file);
        // The new version takes the place of the old one, so it need not fit beside it.
        budget.refund(account, self.cost);
        let (revision, text) = self.revision(bytes, source);
        self.cost = revision.as_ref().map_or(self.cost, |revision| revision.cost);
        budget.record(account, self.cost);
        match revision {
            Ok(revision) => {
                let (old_text, report) = self.document.revise(revision, text, source.path);
                self.report = report;
                self.is_outdated = false;
                old_text.into_bytes()
            }
            Err(report) => {
                self.fail(report);
                text.into_bytes()
            }
        }
    }

    /// Returns the file's text too, unless an importer has read it.
    fn revision(&mut self, bytes: Vec<u8>, source: FileContext<'_>) -> (Result<Revision, Report>, String) {
        match importer_for(source.path, &bytes, source.registry.selection()) {
            Ok(Some(importer)) => {
                (importing::read(importer, bytes, source, &mut self.companions), String::new())
            }
            Ok(None) => match into_text(bytes, source.path) {
                Ok(text) => (reader::read(&text, &self.document, source), text),
                Err(diagnostic) => (Err((*diagnostic).into()), String::new()),
            },
            Err(error) => {
                let problem = error.diagnostics()[0].clone().at(Place::whole_file(source.path));
                (Err(problem.into()), String::new())
            }
        }
    }

    pub(crate) fn fail(&mut self, report: Report) {
        self.report = report;
        self.is_outdated = true;
    }
}
