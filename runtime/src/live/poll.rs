//! Finding saves by polling, for file systems that report no changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_scene::FileId;
use notify::{Config, EventHandler, PollWatcher, RecursiveMode, Watcher};

use super::watch::{WatchEvent, cannot_watch};

pub(super) struct Poll {
    /// Compares contents, because a coarse clock can give two saves the same modification time.
    files: PollWatcher,
    /// Lists the nearest existing folder of each missing file, since only what exists can be watched.
    folders: PollWatcher,
    /// For each scene file, the path that is watched: the file itself, or that folder.
    watched: BTreeMap<FileId, PathBuf>,
}

impl Poll {
    pub(super) fn new(interval: Duration, on_event: impl EventHandler + Clone) -> Result<Self> {
        let config = Config::default().with_poll_interval(interval);
        Ok(Self {
            files: PollWatcher::new(on_event.clone(), config.clone().with_compare_contents(true))
                .map_err(cannot_watch)?,
            folders: PollWatcher::new(on_event, config).map_err(cannot_watch)?,
            watched: BTreeMap::new(),
        })
    }

    /// Polls `file` at `path`. With no path, stops polling the file.
    pub(super) fn follow(&mut self, file: FileId, path: Option<&Path>) -> Result<()> {
        let existing = path.and_then(|path| path.ancestors().find(|path| path.exists()));
        if self.watched.get(&file).map(PathBuf::as_path) == existing {
            return Ok(());
        }
        let is_shared =
            |watched: &BTreeMap<_, PathBuf>, path: &Path| watched.values().any(|other| other == path);
        if let Some(old) = self.watched.remove(&file).filter(|old| !is_shared(&self.watched, old)) {
            self.files.unwatch(&old).or_else(|_| self.folders.unwatch(&old)).ok();
        }
        let Some(existing) = existing else { return Ok(()) };
        // Watching a path again would forget the changes to it that have yet to be reported.
        if !is_shared(&self.watched, existing) {
            let watcher = if existing.is_dir() { &mut self.folders } else { &mut self.files };
            watcher.watch(existing, RecursiveMode::NonRecursive).map_err(cannot_watch)?;
        }
        self.watched.insert(file, existing.to_owned());
        Ok(())
    }

    /// The files that `event` may concern. Errors are ignored: a file that disappears is also reported as removed.
    pub(super) fn saved(&self, event: WatchEvent) -> Vec<FileId> {
        let paths = event.map(|event| event.paths).unwrap_or_default();
        let concerned =
            self.watched.iter().filter(|(_, watched)| paths.iter().any(|path| path.starts_with(watched)));
        concerned.map(|(&file, _)| file).collect()
    }
}
