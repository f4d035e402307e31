//! From what the operating system reports to which of a scene's files were saved.
//!
//! Folders are watched, not files, because editors save by putting a new file in the place of the old. And a watch
//! follows a folder and not its path, so every *entry* on the *way* to a file is watched in the folder that holds it: each
//! folder, each link, and the entries that a link leads through. A change to any of them is a change of the file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_scene::FileId;
use notify::event::{EventKind, ModifyKind};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// More than any system follows.
const MAX_LINKS: usize = 64;

pub(super) type WatchEvent = notify::Result<Event>;

#[derive(Default)]
struct Folder {
    /// How many of its entries lie on a way.
    entries: usize,
    is_watched: bool,
}

pub(super) struct Watch {
    watcher: RecommendedWatcher,
    ways: HashMap<FileId, BTreeSet<PathBuf>>,
    /// The files whose ways each entry lies on.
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
        Ok(Self { watcher, ways: HashMap::default(), entries: HashMap::default(), folders: BTreeMap::new() })
    }

    /// Watches the way that `path` takes now, as far as it exists. With no path, it stops watching the file.
    pub(super) fn follow(&mut self, file: FileId, path: Option<&Path>) -> Result<()> {
        let mut way = BTreeSet::new();
        let outcome = path.map_or(Ok(()), |path| self.walk(file, path, &mut way));
        for entry in self.ways.remove(&file).unwrap_or_default().difference(&way) {
            self.leave(file, entry);
        }
        if !way.is_empty() {
            self.ways.insert(file, way);
        }
        outcome
    }

    /// Each entry is watched before it is looked at, so that no change falls between the two. Only the last folder
    /// must be watched: those above it may be closed to this user.
    fn walk(&mut self, file: FileId, path: &Path, way: &mut BTreeSet<PathBuf>) -> Result<()> {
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
                    outcome = self.enter(file, &entry, &reached);
                    way.insert(entry.clone());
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

    fn enter(&mut self, file: FileId, entry: &Path, folder: &Path) -> Result<()> {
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

    fn leave(&mut self, file: FileId, entry: &Path) {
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
            // A folder that is gone has taken its watch with it.
            self.watcher.unwatch(folder).ok();
        }
    }

    /// The files that `event` concerns. Each has to be [followed](Self::follow) again before it is read.
    pub(super) fn saved(&mut self, event: WatchEvent) -> Vec<FileId> {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.drop_watches_within(Path::new(""));
            return self.ways.keys().copied().collect();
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

    /// They may be on folders that are elsewhere by now.
    fn drop_watches_within(&mut self, path: &Path) {
        let from = self.folders.range_mut(path.to_owned()..);
        for (folder, state) in from.take_while(|(folder, _)| folder.starts_with(path)) {
            if std::mem::take(&mut state.is_watched) {
                self.watcher.unwatch(folder).ok();
            }
        }
    }
}
