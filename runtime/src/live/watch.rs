//! Turning the operating system's file events into the list of a scene's files that were saved.
//!
//! Folders are watched rather than files, because editors save by replacing the file. A watch sticks to a folder even
//! if the folder is moved. So every *entry* on a file's *route* is watched, in the folder that holds the entry: each
//! parent folder, each symbolic link, and the entries that a link leads through. A change to any of them counts as a
//! save of the file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_scene::FileId;
use notify::event::{EventKind, ModifyKind};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// More symbolic links than any system follows.
const MAX_LINKS: usize = 64;

pub(super) type WatchEvent = notify::Result<Event>;

#[derive(Default)]
struct Folder {
    /// How many of the folder's entries are on the route to some file.
    entries: usize,
    is_watched: bool,
}

pub(super) struct Watch {
    watcher: RecommendedWatcher,
    routes: HashMap<FileId, BTreeSet<PathBuf>>,
    /// For each entry, the files whose routes pass through it.
    entries: HashMap<PathBuf, BTreeSet<FileId>>,
    folders: BTreeMap<PathBuf, Folder>,
}

pub(super) fn cannot_watch(error: notify::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot watch the scene's files: {error}"))
        .with_help("`BakeOptions::poll_every` does without watching")
}

impl Watch {
    pub(super) fn new(on_event: impl FnMut(WatchEvent) + Send + 'static) -> Result<Self> {
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, config).map_err(cannot_watch)?;
        Ok(Self {
            watcher,
            routes: HashMap::default(),
            entries: HashMap::default(),
            folders: BTreeMap::new(),
        })
    }

    /// Watches the current route to `path`, as far as it exists. With no path, stops watching the file.
    pub(super) fn follow(&mut self, file: FileId, path: Option<&Path>) -> Result<()> {
        let mut route = BTreeSet::new();
        let outcome = path.map_or(Ok(()), |path| self.walk(file, path, &mut route));
        for entry in self.routes.remove(&file).unwrap_or_default().difference(&route) {
            self.remove_entry(file, entry);
        }
        if !route.is_empty() {
            self.routes.insert(file, route);
        }
        outcome
    }

    /// Each entry is watched before it is inspected, so that no change slips in between. Only a failure to watch the
    /// last folder is an error, since this user may have no access to the folders above.
    fn walk(&mut self, file: FileId, path: &Path, route: &mut BTreeSet<PathBuf>) -> Result<()> {
        let mut rest = std::path::absolute(path)?;
        let mut reached = PathBuf::new();
        let mut links = 0;
        let mut outcome = Ok(());
        while let Some(next) = rest.components().next() {
            let mut after: PathBuf = rest.components().skip(1).collect();
            match next {
                Component::CurDir => {}
                Component::ParentDir => drop(reached.pop()),
                Component::Prefix(_) | Component::RootDir => reached.push(next),
                Component::Normal(name) => {
                    let entry = reached.join(name);
                    outcome = self.add_entry(file, &entry, &reached);
                    route.insert(entry.clone());
                    match entry.read_link() {
                        Ok(target) if links < MAX_LINKS => {
                            links += 1;
                            after = target.join(after);
                        }
                        Err(_) if entry.is_dir() => reached = entry,
                        _ => break,
                    }
                }
            }
            rest = after;
        }
        outcome
    }

    fn add_entry(&mut self, file: FileId, entry: &Path, folder: &Path) -> Result<()> {
        let files = self.entries.entry(entry.to_owned()).or_default();
        let state = self.folders.entry(folder.to_owned()).or_default();
        state.entries += usize::from(files.is_empty());
        files.insert(file);
        if !state.is_watched {
            self.watcher.watch(folder, RecursiveMode::NonRecursive).map_err(cannot_watch)?;
            state.is_watched = true;
        }
        Ok(())
    }

    fn remove_entry(&mut self, file: FileId, entry: &Path) {
        let Some(files) = self.entries.get_mut(entry) else { return };
        files.remove(&file);
        if !files.is_empty() {
            return;
        }
        self.entries.remove(entry);
        let folder = entry.parent().expect("an entry is a name in a folder");
        let Some(state) = self.folders.get_mut(folder) else { return };
        state.entries -= 1;
        if state.entries == 0 {
            self.folders.remove(folder);
            // Fails if the folder was deleted, which has removed the watch already.
            self.watcher.unwatch(folder).ok();
        }
    }

    /// The files that `event` concerns. Each has to be [followed](Self::follow) again before it is read.
    pub(super) fn saved(&mut self, event: WatchEvent) -> Vec<FileId> {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.drop_watches_within(Path::new(""));
            return self.routes.keys().copied().collect();
        };
        let is_write = matches!(event.kind, EventKind::Modify(ModifyKind::Any | ModifyKind::Data(_)));
        let mut saved = Vec::new();
        for path in &event.paths {
            // Some systems report a write in a folder as a write to it.
            if event.kind.is_access() || is_write && self.folders.contains_key(path) {
                continue;
            }
            if let Some(files) = self.entries.get(path) {
                saved.extend(files);
                self.drop_watches_within(path);
            }
        }
        saved
    }

    /// Drops the watches at and below `path`, since their folders may have been moved away.
    fn drop_watches_within(&mut self, path: &Path) {
        let from = self.folders.range_mut(path.to_owned()..);
        for (folder, state) in from.take_while(|(folder, _)| folder.starts_with(path)) {
            if std::mem::take(&mut state.is_watched) {
                self.watcher.unwatch(folder).ok();
            }
        }
    }
}
