//! Every file that a scene or its bakers have asked for.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::budget::{Account, Budget};
use super::handles::FileId;
use super::limits::MAX_FILE_BYTES;

/// A file's bytes, or why they cannot be had.
pub(crate) type Contents = Result<Arc<[u8]>, Arc<str>>;

/// What each further name of a file is charged beyond its bytes. Links can give one file countless names, and each is
/// read and parsed by itself.
const ALIAS_COST: u64 = 512 << 10;
const ALIAS_COST_PER_BYTE: u64 = 16;

/// When a file was written, and its length.
pub type Stamp = Option<(SystemTime, u64)>;

/// The stamp of `file`, or `None` if it is missing.
pub fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Files by their path from the scene's folder. Each is read once and kept until it is refreshed or released,
/// so that all of a pass sees one version of it.
pub(crate) struct Files {
    scene: PathBuf,
    /// The working directory when `scene` was set, so that a later `set_current_dir` does not move the files.
    working_folder: PathBuf,
    table: Mutex<FileTable>,
    pub(crate) budget: Budget,
}

#[derive(Clone, Default)]
struct FileTable {
    ids: HashMap<Arc<str>, FileId>,
    records: Vec<FileEntry>,
    /// The files on disk that have been read, by their paths without links.
    real_paths: HashSet<Arc<Path>>,
    /// Files that may have no user left. Whatever stops using a file adds it here.
    maybe_unused: BTreeSet<FileId>,
    /// Files whose path on disk has changed, or that have started or stopped coming from the disk. The watcher takes
    /// this set.
    watch_changes: BTreeSet<FileId>,
}

#[derive(Clone, Default)]
struct FileEntry {
    path: Arc<str>,
    contents: Option<Contents>,
    in_memory: bool,
    /// Its entry in `real_paths`, if it is the first name under which its file was read.
    real_path: Option<Arc<Path>>,
    /// Whether it is a further name of a file that had been read already.
    is_alias: bool,
    /// What it has been charged, and how many bytes of input it counts as.
    cost: u64,
    input: u64,
}

impl FileTable {
    fn refund(&mut self, file: FileId, budget: &Budget) {
        let record = &mut self.records[file.0 as usize];
        budget.refund(Account::Files, std::mem::take(&mut record.cost));
        budget.replace_input(std::mem::take(&mut record.input), 0);
        if let Some(real_path) = record.real_path.take() {
            self.real_paths.remove(&real_path);
        }
    }

    /// Charges for a new version of `file`. Only a further name of a file can be refused here. Any other file is in
    /// memory already, and the next charge notices if it is too much.
    fn charge(
        &mut self,
        file: FileId,
        length: usize,
        real_path: Option<PathBuf>,
        budget: &Budget,
    ) -> Result<(), String> {
        self.refund(file, budget);
        let length = length as u64;
        let record = &mut self.records[file.0 as usize];
        record.is_alias = real_path.as_deref().is_some_and(|real_path| self.real_paths.contains(real_path));
        if record.is_alias {
            let cost = ALIAS_COST + length * ALIAS_COST_PER_BYTE;
            return budget.spend(Account::Files, cost).map(|()| record.cost = cost);
        }
        record.real_path = real_path.map(Arc::from);
        self.real_paths.extend(record.real_path.clone());
        (record.cost, record.input) = (length, length);
        budget.record(Account::Files, length);
        budget.replace_input(0, length);
        Ok(())
    }
}

impl Files {
    pub(crate) fn new(scene: PathBuf) -> Self {
        // The scene's own record is not in `ids`: named as a prefab, the file is another document.
        let records = vec![FileEntry::default()];
        let table = FileTable { records, watch_changes: [FileId::SCENE].into(), ..FileTable::default() };
        Self {
            scene,
            working_folder: std::env::current_dir().unwrap_or_default(),
            table: Mutex::new(table),
            budget: Budget::default(),
        }
    }

    fn table(&self) -> MutexGuard<'_, FileTable> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn scene_path(&self) -> &Path {
        &self.scene
    }

    pub(crate) fn set_scene_path(&mut self, path: PathBuf) {
        self.scene = path;
        self.working_folder = std::env::current_dir().unwrap_or_default();
        let moved = self.on_disk();
        self.table().watch_changes.extend(moved.into_iter().chain([FileId::SCENE]));
    }

    /// The file that `written` means in the file `from`.
    pub(crate) fn named(&self, from: FileId, written: &str) -> FileId {
        let table = &mut *self.table();
        let path = join(&table.records[from.0 as usize].path, written);
        if let Some(&file) = table.ids.get(path.as_str()) {
            return file;
        }
        let path = Arc::<str>::from(path);
        let file = FileId(table.records.len() as u32);
        table.records.push(FileEntry { path: path.clone(), ..FileEntry::default() });
        table.ids.insert(path, file);
        file
    }

    /// The path from the scene's folder, with `/` between its parts.
    pub(crate) fn relative_path(&self, file: FileId) -> Arc<str> {
        self.table().records[file.0 as usize].path.clone()
    }

    pub(crate) fn path(&self, file: FileId) -> PathBuf {
        if file == FileId::SCENE { self.scene.clone() } else { self.beside_scene(&self.relative_path(file)) }
    }

    /// Where `file` is read from. [`Self::path`] is the form that messages show.
    pub(crate) fn absolute_path(&self, file: FileId) -> PathBuf {
        self.resolve(&self.path(file))
    }

    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        self.working_folder.join(path)
    }

    /// Reads the whole file into `bytes`, whose allocation is kept. The error is a whole message.
    pub(crate) fn read_into(&self, file: FileId, bytes: &mut Vec<u8>) -> Result<(), String> {
        read_regular_file(&self.absolute_path(file), bytes)
            .map_err(|error| format!("cannot read `{}`: {error}", self.path(file).display()))
    }

    fn load(&self, file: FileId) -> Contents {
        let mut bytes = Vec::new();
        self.read_into(file, &mut bytes)?;
        let real_path = self.absolute_path(file).canonicalize().ok();
        self.table().charge(file, bytes.len(), real_path, &self.budget)?;
        Ok(bytes.into())
    }

    /// Charges for a file that is in memory, or for the scene's own.
    pub(crate) fn charge_for(&self, file: FileId, length: usize) {
        let outcome = self.table().charge(file, length, None, &self.budget);
        debug_assert!(outcome.is_ok());
    }

    /// The path of `file` without links among its folders. Two files that have the same one name the same prefabs.
    pub(crate) fn identity(&self, file: FileId) -> PathBuf {
        let path = self.absolute_path(file);
        let real = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
        real.unwrap_or(path)
    }

    /// The file with this extension in the folder of `file`, or else in the nearest folder above that has one. Of
    /// several, it is the first by name. The result is its path from `file`.
    #[cfg(feature = "tiled")]
    pub(crate) fn find_above(&self, file: FileId, extension: &str) -> Option<String> {
        let from = self.relative_path(file);
        let has_extension = |name: &str| Path::new(name).extension().is_some_and(|found| found == extension);
        let in_memory: Vec<_> = (self.table().records.iter())
            .filter(|record| record.in_memory && has_extension(&record.path))
            .map(|record| record.path.clone())
            .collect();
        (0..self.absolute_path(file).ancestors().count() - 1).find_map(|levels| {
            let up = "../".repeat(levels);
            let entries =
                self.resolve(&self.beside_scene(&join(&from, &up))).read_dir().into_iter().flatten();
            let on_disk = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
            let given = in_memory.iter().filter_map(|path| {
                let name = path.rsplit('/').next()?;
                (join(&from, &format!("{up}{name}")) == **path).then(|| name.to_owned())
            });
            // macOS keeps a file's attributes in a hidden twin on some drives.
            let names = on_disk.chain(given).filter(|name| has_extension(name) && !name.starts_with("._"));
            names.min().map(|name| up + &name)
        })
    }

    fn beside_scene(&self, path: &str) -> PathBuf {
        self.scene.parent().unwrap_or(Path::new("")).join(path)
    }

    pub(crate) fn read(&self, file: FileId) -> Contents {
        if let Some(contents) = &self.table().records[file.0 as usize].contents {
            return contents.clone();
        }
        // The lock is not held while reading, since other bakers need it. If two threads race, both get the bytes
        // that were stored first.
        let loaded = self.load(file);
        let table = &mut *self.table();
        table.maybe_unused.insert(file);
        table.watch_changes.insert(file);
        table.records[file.0 as usize].contents.get_or_insert(loaded).clone()
    }

    pub(crate) fn mark_maybe_unused(&self, files: impl IntoIterator<Item = FileId>) {
        self.table().maybe_unused.extend(files);
    }

    pub(crate) fn next_maybe_unused(&mut self) -> Option<FileId> {
        self.table().maybe_unused.pop_first()
    }

    /// Drops the bytes that were read from the disk. The file is read again if it is asked for again.
    pub(crate) fn release(&mut self, file: FileId) {
        let table = &mut *self.table();
        let record = &mut table.records[file.0 as usize];
        if !record.in_memory && record.contents.take().is_some() {
            table.refund(file, &self.budget);
            table.watch_changes.insert(file);
        }
    }

    pub(crate) fn take_watch_changes(&mut self) -> BTreeSet<FileId> {
        std::mem::take(&mut self.table().watch_changes)
    }

    pub(crate) fn is_alias(&self, file: FileId) -> bool {
        self.table().records[file.0 as usize].is_alias
    }

    pub(crate) fn is_on_disk(&self, file: FileId) -> bool {
        let record = &self.table().records[file.0 as usize];
        record.contents.is_some() && !record.in_memory
    }

    /// The files, other than the scene's own, that were read from disk or found missing there.
    pub(crate) fn on_disk(&self) -> Vec<FileId> {
        let table = self.table();
        let records = table.records.iter().zip(0..);
        records
            .filter(|(record, _)| record.contents.is_some() && !record.in_memory)
            .map(|(_, id)| FileId(id))
            .collect()
    }

    /// Reads `file` from disk again, and says whether it changed.
    pub(crate) fn refresh(&mut self, file: FileId) -> bool {
        self.store(file, self.load(file), false)
    }

    /// Replaces the contents of `file` with `bytes`, and returns whether they differ.
    pub(crate) fn set_in_memory(&mut self, file: FileId, bytes: Arc<[u8]>) -> bool {
        self.table().watch_changes.insert(file);
        self.charge_for(file, bytes.len());
        self.store(file, Ok(bytes), true)
    }

    fn store(&mut self, file: FileId, contents: Contents, in_memory: bool) -> bool {
        let record = &mut self.table().records[file.0 as usize];
        record.in_memory = in_memory;
        let changed = record.contents.as_ref() != Some(&contents);
        record.contents = Some(contents);
        changed
    }
}

impl Clone for Files {
    fn clone(&self) -> Self {
        Self {
            scene: self.scene.clone(),
            working_folder: self.working_folder.clone(),
            table: Mutex::new(self.table().clone()),
            budget: self.budget.for_copy(),
        }
    }
}

fn read_regular_file(path: &Path, bytes: &mut Vec<u8>) -> io::Result<()> {
    let too_large = || io::Error::other("it is larger than the limit of 1 GiB a file");
    // Opening a pipe would wait for ever, so the kind of file is checked first.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    bytes.clear();
    bytes.try_reserve(metadata.len() as usize).map_err(io::Error::other)?;
    let length = File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(bytes)?;
    if length as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(()) }
}

/// The path `written` in the file `from`, with `/` throughout and no needless `.` or `..`.
pub(crate) fn join(from: &str, written: &str) -> String {
    let is_separator = |c| c == '/' || c == '\\';
    let is_absolute = written.starts_with(is_separator) || Path::new(written).is_absolute();
    let folder = if is_absolute { "" } else { &from[..from.rfind('/').map_or(0, |slash| slash + 1)] };
    let whole = format!("{folder}{written}");
    let mut parts = Vec::new();
    for part in whole.split(is_separator) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let leading_separators = whole.len() - whole.trim_start_matches(is_separator).len();
    "/".repeat(leading_separators.min(2)) + &parts.join("/")
}
