//! From what the operating system reports to which of a scene's files were saved.
//!
//! Folders are watched, not files, because editors save by putting a new file in the place of the old.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use notify::event::{EventKind, ModifyKind};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::diagnostic::{Error, ErrorKind, Result};

pub(super) type Notice = notify::Result<Event>;

pub(super) struct Watch {
    watcher: RecommendedWatcher,
    folders: BTreeSet<PathBuf>,
    /// Each file as the scene names it, by the entries of watched folders that lead to it.
    files: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot watch the scene's files: {error}"))
}

/// The folder entries whose change is a change of `file`: the deepest that exists of the way to it, and where
/// it leads if it is a link.
fn entries_of(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let absolute = std::path::absolute(file).unwrap_or_default();
    let nearest = absolute
        .ancestors()
        .find_map(|entry| Some(entry.parent()?.canonicalize().ok()?.join(entry.file_name()?)));
    nearest.into_iter().chain(file.canonicalize().ok())
}

impl Watch {
    pub(super) fn new(on_notice: impl FnMut(Notice) + Send + 'static) -> Result<Self> {
        let watcher = notify::recommended_watcher(on_notice).map_err(cannot_watch)?;
        Ok(Self { watcher, folders: BTreeSet::new(), files: BTreeMap::new() })
    }

    /// Watches `files` and no others. Gives those that could have changed unseen until now, and how it went.
    pub(super) fn follow(&mut self, files: Vec<PathBuf>) -> (BTreeSet<PathBuf>, Result<()>) {
        let before = std::mem::take(&mut self.files);
        let mut unseen = BTreeSet::new();
        let mut folders = BTreeSet::new();
        let mut outcome = Ok(());
        for (entry, file) in files.iter().flat_map(|file| entries_of(file).map(move |entry| (entry, file))) {
            let Some(folder) = entry.parent() else { continue };
            if !self.folders.contains(folder) || !before.get(&entry).is_some_and(|files| files.contains(file))
            {
                unseen.insert(file.clone());
            }
            if folders.insert(folder.to_owned())
                && !self.folders.contains(folder)
                && let Err(error) = self.watcher.watch(folder, RecursiveMode::NonRecursive)
            {
                outcome = Err(cannot_watch(error));
            }
            self.files.entry(entry).or_default().insert(file.clone());
        }
        for folder in self.folders.difference(&folders) {
            // A folder that is gone has taken its watch with it.
            self.watcher.unwatch(folder).ok();
        }
        self.folders = folders;
        (unseen, outcome)
    }

    /// The files that `notice` concerns.
    pub(super) fn saved(&mut self, notice: Notice) -> Vec<PathBuf> {
        let Some(event) = notice.ok().filter(|event| !event.need_rescan()) else {
            return self.files.values().flatten().cloned().collect();
        };
        // Reading a file is reported too.
        if event.kind.is_access() {
            return Vec::new();
        }
        let mut saved = Vec::new();
        for path in &event.paths {
            saved.extend(self.files.get(path).into_iter().flatten().cloned());
            let is_gone = matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            if is_gone && self.folders.remove(path) {
                self.watcher.unwatch(path).ok();
                let inside = self.files.iter().filter(|(entry, _)| entry.parent() == Some(path));
                saved.extend(inside.flat_map(|(_, files)| files).cloned());
            }
        }
        saved
    }
}
